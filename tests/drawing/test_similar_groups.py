"""Near-copies stay on one side, in a draw and through updates."""

import io
import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import cli, forge, lists, lock, noted, write

import splitlock
from splitlock import DataError, OptionError

WORDS = ["".join(letters) for letters in np.random.default_rng(0).choice(list("abcdefghijklmnop"), (3000, 6))]


def sentence(rng, length=24):
    return list(rng.choice(WORDS, length))


def edited(words, rng):
    words = list(words)
    words[rng.integers(len(words))] = rng.choice(WORDS)
    return words


def texts(count=150, seed=0, start=0):
    """Sentences, each with up to three near-copies."""
    rng, rows = np.random.default_rng(seed), []
    for source in range(count):
        words = sentence(rng)
        for variant in [words, *(edited(words, rng) for _ in range(source % 4))]:
            rows.append({"text": " ".join(variant), "label": "ab"[source % 2], "user": f"u{seed}-{rng.integers(900)}"})
    frame = pd.DataFrame(rows).sample(frac=1, random_state=0, ignore_index=True)
    return frame.assign(id=[f"r{start + row}" for row in range(len(frame))])


def similar_pairs(frame, threshold=0.8):
    grams = [{f" {text} "[at : at + 5] for at in range(len(text) - 2)} for text in frame["text"]]
    pairs = combinations(range(len(frame)), 2)
    return [(a, b) for a, b in pairs if len(grams[a] & grams[b]) >= threshold * len(grams[a] | grams[b])]


def parted(manifest, frame, pairs):
    sides = [split.part_of(frame) for split in manifest.splits]
    return sum(own[a] != own[b] for own in sides for a, b in pairs)


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        ("holdout", {"val": 0.1, "stratify": "label"}),
        ("holdout", {"group": "user"}),
        ("kfold", {"folds": 3, "test": 0.2, "stratify": "label"}),
        ("bootstrap", {"repeats": 2}),
    ],
)
def test_no_two_near_copies_are_parted(strategy, options):
    frame = texts()
    frame.to_csv("d.csv", index=False)
    pairs = similar_pairs(frame)
    assert parted(splitlock.create("d.csv", strategy, **options), frame, pairs) > 20
    manifest = lock("d.csv", strategy, group_similar="text", **options)
    assert parted(manifest, frame, pairs) == 0
    assert manifest.recipe["threshold"] == "0.8"
    report = splitlock.audit("m.json")
    assert (report["replay"].code, report["similar"].code) == ("replay_matches", "none_similar")
    assert "group" not in options or report["groups"].code == "groups_whole"


def test_the_audit_s_own_advice_clears_its_finding():
    texts().to_csv("d.csv", index=False)
    lock("d.csv")
    advice = re.search(r"--group-similar \w+", cli("audit", "m.json").stdout)[0]
    created = cli("create", "holdout", "d.csv", *advice.split(), "-o", "m.json", "--force")
    assert "Near-copies were kept together" in created.stdout
    assert cli("audit", "m.json", "--fail-on", "similar").returncode == 0


def test_the_groups_are_the_same_for_any_thread_count():
    texts(600).to_csv("d.csv", index=False)
    for threads in "1", "5":
        cli("create", "kfold", "d.csv", "--group-similar", "text", "-o", threads, env={"SPLITLOCK_THREADS": threads})
    assert Path("1").read_bytes() == Path("5").read_bytes()


def test_a_replay_goes_by_the_recorded_groups_and_the_format_checks_them():
    lock(frame := texts(), group_similar="text")
    forge(lambda document: document["origin"].update(similar={"rows": [], "lowest": []}))
    assert splitlock.verify("m.json", frame, replay=True)["replay"].status == "failed"
    for rows, lowest in ([5], [5]), ([5], []), ([9999], [0]), ([6, 5], [0, 0]):
        forge(lambda document: document["origin"].update(similar={"rows": rows, "lowest": lowest}))  # noqa: B023
        assert splitlock.verify("m.json", frame)["invariants"].status == "failed"


def chain(length=60):
    """Each sentence resembles the next, and the last shares little with the first."""
    rng = np.random.default_rng(1)
    rows = [sentence(rng)]
    for step in range(length - 1):
        rows.append([*rows[-1][1:], WORDS[step]])
    return pd.DataFrame({"text": [" ".join(words) for words in rows]})


@pytest.mark.parametrize("strategy", ["holdout", "kfold"])
@pytest.mark.parametrize("others", [0, 6])
def test_a_chain_that_is_too_large_names_a_threshold_that_works(strategy, others):
    frame = pd.concat([chain(), texts(9)[["text"]].head(others)], ignore_index=True)
    try:
        said = noted(frame, strategy, group_similar="text")[1]
    except OptionError as error:
        said = str(error)
    threshold = re.search(r"too large for these sizes. With \W*threshold[ =]([0-9.]+) ", said)[1]
    assert "too large" not in noted(frame, strategy, group_similar="text", threshold=threshold)[1]


def test_a_column_without_content_is_refused(visits):
    with pytest.raises(DataError, match="no text, images or vectors"):
        splitlock.create({"x": [None, ""] * 20, "y": range(40)}, "holdout", group_similar="x")
    with pytest.raises(OptionError, match="says how alike"):
        splitlock.create(visits, "holdout", threshold=0.9)
    with pytest.raises(OptionError, match="above 0 and up to 1"):
        splitlock.create(visits, "holdout", group_similar="patient", threshold=80)


def test_vectors_are_grouped_by_cosine():
    rng = np.random.default_rng(0)
    vectors = np.repeat(rng.normal(size=(60, 32)), 2, axis=0) + rng.normal(size=(120, 32)) / 20
    manifest = splitlock.create({"vector": vectors.tolist()}, "kfold", group_similar="vector")
    assert [set(rows) == {row ^ 1 for row in rows} for rows in lists(manifest)] == [True] * 5


def photograph(seed, size=96):
    coarse = np.random.default_rng(seed).integers(0, 255, (6, 6, 3), np.uint8)
    Image.fromarray(coarse).resize((size, size), Image.BICUBIC).save(content := io.BytesIO(), "JPEG")
    return content.getvalue()


def test_images_are_grouped_and_new_ones_follow():
    for seed in range(30):
        write(f"tree/a{seed:02}.jpg", photograph(seed))
        write(f"tree/b{seed:02}.jpg", photograph(seed, 64))
    write("tree/broken.jpg", "not an image")
    manifest, said = noted("tree", test=0.3, group_similar="content")
    assert "1 file could not be decoded" in said
    manifest.save("m.json")

    def held():
        return sorted(name for path in splitlock.load("m.json").paths("test") if (name := Path(path).stem) != "broken")

    seeds = sorted({name[1:] for name in held()})
    assert held() == [letter + seed for letter in "ab" for seed in seeds]
    for seed in range(30):
        write(f"tree/c{seed:02}.jpg", photograph(seed, 128))
    assert splitlock.update("m.json").ok
    assert held() == [letter + seed for letter in "abc" for seed in seeds]


def near_copies(frame, rows, start):
    rng = np.random.default_rng(start)
    found = frame.iloc[rows].assign(text=lambda own: [" ".join(edited(text.split(), rng)) for text in own["text"]])
    return found.assign(id=[f"r{start + place}" for place in range(len(found))], user="new")


@pytest.mark.parametrize(("strategy", "options"), [("holdout", {"val": 0.2}), ("kfold", {"folds": 3, "test": 0.2})])
def test_updates_place_new_rows_beside_those_that_they_resemble(strategy, options):
    frame = texts(100)
    frame.to_csv("d.csv", index=False)
    lock("d.csv", strategy, key="id", group_similar="text", track_rows=True, **options)
    for step in 1, 2:
        added = [near_copies(frame, range(0, 200, 3), 1000 * step), texts(20, step, 1000 * step + 500)]
        frame = pd.concat([frame[5:], *added]).sample(frac=1, random_state=step, ignore_index=True)
        frame.to_csv("d.csv", index=False)
        assert splitlock.update("m.json").ok
        assert parted(splitlock.load("m.json"), frame, similar_pairs(frame)) == 0


def test_a_row_that_would_join_two_sides_is_refused():
    first, middle, last = chain(5)["text"][[0, 2, 4]]
    frame = pd.DataFrame({"text": [first, *texts(12)["text"], last]})
    frame = frame.assign(id=[f"r{row}" for row in range(len(frame))])
    frame.to_csv("d.csv", index=False)
    drawn = (splitlock.create("d.csv", "holdout", key="id", group_similar="text", seed=seed) for seed in range(99))
    next(one for one in drawn if parted(one, frame, [(0, len(frame) - 1)])).save("m.json")
    pd.concat([frame, pd.DataFrame({"text": [middle], "id": "new"})]).to_csv("d.csv", index=False)
    refusal = splitlock.update("m.json")["update"]
    assert (refusal.code, f"row {len(frame)}." in refusal.message) == ("similar_would_cross", True)
    frame.loc[0, "text"] = middle
    frame.to_csv("d.csv", index=False)
    assert splitlock.update("m.json", changed="text")["update"].code == "similar_would_cross"


@pytest.mark.parametrize("parent_groups", [True, False])
def test_a_carved_manifest_keeps_them_together_too(parent_groups):
    frame, similar = texts(80), {"group_similar": "text"}
    frame.to_csv("d.csv", index=False)
    lock("d.csv", path="all/parent.json", key="id", **(similar if parent_groups else {}))
    lock(None, "kfold", "all/child.json", from_="all/parent.json:train", folds=3, **({} if parent_groups else similar))
    again = frame[::2].assign(text=frame["text"] + " !", id=frame["id"] + "b")
    frame = pd.concat([frame, again], ignore_index=True)
    frame.to_csv("d.csv", index=False)
    assert splitlock.update("all").ok
    child = splitlock.load("all/child.json")
    pool = set(splitlock.load("all/parent.json").train)
    pairs = [pair for pair in similar_pairs(frame) if parent_groups or set(pair) <= pool]
    assert (len(pairs) > 50, parted(child, frame, pairs)) == (True, 0)
    assert "similar" in json.loads(Path("all/child.json").read_bytes())["origin"]
