"""Texts against a brute-force oracle that shares no code with the search."""

import hashlib
import random
import subprocess
import sys
import unicodedata
from fractions import Fraction
from itertools import combinations, groupby

import numpy as np
import pyarrow as pa
import pytest

from splitlock import progress
from splitlock.errors import OptionError
from splitlock.similarity import text
from splitlock.similarity.identical import distinct_values
from splitlock.similarity.normal_form import normal_form
from splitlock.similarity.scope import involving
from splitlock.similarity.unicode14 import UNASSIGNED

LATIN = "etaoinshrdlucmfw019"
SCRIPTS = [LATIN, "абвгдежзиклéüß", "的一是不了人我在有他あいうカキ한국어", "कखगचजािीु", "𐐀𐐁𐐂𐐃𠀀𠀁ab"]
TEMPLATE = (
    "Below is an instruction that describes a task, paired with an input that provides further context. Write a "
    "response that appropriately completes the request.\n### Instruction:\n{}\nThink step by step, and then answer in "
    "one short sentence.\n### Response:"
)


def similar_texts(texts, *arguments, **options):
    return text.similar_texts([texts], *arguments, **options)


def plain_form(value):
    def spaced(character):
        if unicodedata.category(character)[0] not in "LMN":
            return " "
        cjk = unicodedata.name(character, "").startswith(("CJK", "HIRAGANA", "KATAKANA", "HANGUL"))
        return f" {character} " if cjk else character

    words = "".join(map(spaced, unicodedata.normalize("NFKC", value or "").lower())).split()
    return f" {' '.join(words)} " if words else None


def grams(value):
    form = plain_form(value)
    return {form[start : start + 5] for start in range(max(1, len(form) - 4))} if form else set()


def brute_force(texts, threshold):
    sets = list(map(grams, texts))
    found = {}
    for left, right in combinations(range(len(sets)), 2):
        if shared := len(sets[left] & sets[right]):
            either = len(sets[left]) + len(sets[right]) - shared
            if shared * threshold.denominator >= either * threshold.numerator:
                found[left, right] = shared / either
    return found


def pairs_of(matches):
    listed = [((left, right), score) for batch in matches.pairs() for left, right, score in zip(*batch, strict=True)]
    assert len(dict(listed)) == len(listed)
    return dict(listed)


def sentence(rng, words, letters=LATIN):
    return " ".join("".join(rng.choices(letters, k=rng.randint(1, 7))) for _ in range(words))


def families(seed, count, size):
    """Texts of many lengths and scripts, each with copies that have a few characters changed."""
    rng, texts = random.Random(seed), []
    for _ in range(count):
        letters = rng.choice(SCRIPTS)
        first = sentence(rng, rng.choice([1, 2, 4, 10, 40]), letters)
        for _ in range(size):
            copy = list(first)
            for _ in range(rng.randint(0, 1 + len(copy) // 30)):
                copy[rng.randrange(len(copy))] = rng.choice([*letters, "!", "", letters[:2]])
            texts.append("".join(copy))
    rng.shuffle(texts)
    return texts


@pytest.mark.parametrize("threshold", ["0.3", "0.5", "0.65", "0.8", "0.9", "1"])
def test_every_pair_is_true_and_next_to_none_is_missed(threshold):
    texts = families(1, 25, 20)
    matches = similar_texts(pa.array(texts), Fraction(threshold))
    found, expected = pairs_of(matches), brute_force(texts, Fraction(threshold))
    assert not matches.crowded.any()
    assert found.items() <= expected.items()
    assert len(found) >= 0.999 * len(expected) > 300


@pytest.mark.parametrize(("shared", "either"), [(4, 8), (7, 10), (8, 10), (48, 60), (30, 60), (90, 100), (320, 400)])
def test_pairs_exactly_at_the_threshold_are_found_and_those_under_it_are_not(shared, either):
    rng = np.random.default_rng(shared)
    letters = rng.integers(ord("a"), ord("z") + 1, (3000, either + 3), np.uint8)
    longer = [row.tobytes().decode() for row in letters]
    # The shorter text is the first word of the longer, so all its grams are shared.
    shorter = [value[: shared + 2] for value in longer]
    longer = [f"{value[: shared + 2]} {value[shared + 4 :]}" for value in longer]
    threshold = Fraction(shared, either)
    at = {
        (row, row + len(longer))
        for row, (one, other) in enumerate(zip(longer, shorter, strict=True))
        if len({f" {one} "[start : start + 5] for start in range(either)}) == either and len(one) == either + 2
    }
    assert len(at) > 2900
    texts = pa.array(longer + shorter)
    assert len(at & pairs_of(similar_texts(texts, threshold)).keys()) >= 0.999 * len(at)
    assert not at & pairs_of(similar_texts(texts, threshold + Fraction(1, 10**30))).keys()


def test_the_normal_form_follows_its_definition():
    texts = [
        "Hello,  WORLD_!",
        "\uff26\uff55ll ﬁt ²",
        "Cafe\u0301",
        "a\nb\x00c",
        "東京tower",
        "ΟΔΟΣ İ",
        "ｶﾞ",
        "\u0301",
        "—",
        "",
        None,
    ]
    texts += families(2, 30, 1)
    assert normal_form(pa.array(texts)).to_pylist() == list(map(plain_form, texts))
    assert [normal_form(pa.array([value], pa.string()))[0].as_py() for value in texts] == list(map(plain_form, texts))


def test_every_python_gives_every_character_the_same_normal_form():
    characters = [chr(point) for point in range(0x32400) if not 0xD800 <= point < 0xE000]
    # Each character comes between a letter and a mark, with which it might compose or be reordered.
    texts = ["".join(f"A{one}\u0323" for one in characters[at : at + 500]) for at in range(0, len(characters), 500)]
    forms = "".join(normal_form(pa.array(texts)).to_pylist())
    assert hashlib.sha256(forms.encode()).hexdigest()[:16] == "04f8fc757ee9e18f"


@pytest.mark.skipif(unicodedata.unidata_version != "14.0.0", reason="needs the tables of Python 3.11")
def test_the_frozen_list_is_that_of_unicode_14():
    runs = groupby(range(0x110000), lambda point: unicodedata.category(chr(point)) == "Cn")
    spans = [list(points) for unassigned, points in runs if unassigned]
    assert UNASSIGNED.split() == [f"{span[0]:X}-{span[-1]:X}" if span[1:] else f"{span[0]:X}" for span in spans]


def test_short_texts_compare_whole_and_empty_ones_match_nothing():
    matches = similar_texts(pa.array(["ok", "OK!", "on", "", "", None, None, "?!", "?!", "中", "中。"]), Fraction(1, 2))
    assert pairs_of(matches) == {(0, 1): 1, (9, 10): 1}
    assert np.flatnonzero(matches.blank).tolist() == [3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize("texts", [[], [None], ["", "."], ["a"], ["only one text"]])
def test_too_few_texts_give_no_pairs(texts):
    matches = similar_texts(pa.array(texts, pa.string()))
    assert pairs_of(matches) == {}
    assert matches.groups().tolist() == list(range(len(texts)))


def test_every_layout_of_a_string_column_gives_the_same_pairs():
    texts = [*families(3, 10, 5), None]
    array = pa.array(texts)
    layouts = [
        pa.array(["before", *texts, "after"])[1:-1],
        pa.chunked_array([array[:7], array[:0], array[7:]]),
        array.cast(pa.large_string()),
        array.cast(pa.string_view()),
        array.dictionary_encode(),
    ]
    for layout in layouts:
        assert pairs_of(similar_texts(layout)) == brute_force(texts, Fraction(4, 5))


def test_a_restricted_search_gives_just_the_pairs_asked_for():
    texts = families(4, 15, 12)
    expected = brute_force(texts, Fraction(4, 5))
    sides = np.random.default_rng(0).integers(3, size=len(texts))
    crossing = {(left, right) for left, right in expected if sides[left] != sides[right]}
    assert pairs_of(similar_texts(pa.array(texts), sides=sides)).keys() == crossing
    new = sides == 0
    with_new = {(left, right) for left, right in expected if new[left] or new[right]}
    assert pairs_of(similar_texts(pa.array(texts), sides=involving(new))).keys() == with_new


def test_a_shared_template_is_left_out_and_named():
    rng = random.Random(5)
    questions = [sentence(rng, 6) for _ in range(300)]
    questions += [questions[0] + "s", "", ""]
    texts = pa.array(list(map(TEMPLATE.format, questions)))
    matches = similar_texts(texts, Fraction(7, 10))
    assert pairs_of(matches).keys() == {(0, 300), (301, 302)}
    assert [passage[:14] for passage in matches.template] == ["below is an in", "think step by "]


def test_near_copies_and_short_footers_are_no_template():
    rng = random.Random(6)
    numbered = [TEMPLATE.format(number) for number in range(100)]
    signed = [sentence(rng, 60) + " sent from my phone so please excuse the typing" for _ in range(100)]
    minority = [TEMPLATE.format(sentence(rng, 6)) if row % 3 == 0 else sentence(rng, 9) for row in range(150)]
    for texts in (numbered, signed, minority):
        matches = similar_texts(pa.array(texts))
        assert matches.template == ()
        assert pairs_of(matches) == brute_force(texts, Fraction(4, 5))


def boilerplate(count):
    return [f"Your order has been shipped and will arrive within three days. Its number is {n}" for n in range(count)]


@pytest.mark.parametrize(("bound", "value"), [("BASE_LOOKS", 3000), ("BASE_READS", 1_000_000)])
def test_boilerplate_meets_a_reported_bound_and_still_gets_its_answers(monkeypatch, bound, value):
    others = families(7, 10, 6)
    texts = pa.array(others + boilerplate(400))
    monkeypatch.setattr(text, bound, value)
    matches = similar_texts(texts)
    assert matches.crowded.any()
    assert matches.crowded[len(others) :].sum() > 350
    assert not matches.crowded[: len(others)].any()
    found = pairs_of(matches)
    assert len(found) < 400 * 399 // 2
    assert {pair for pair in found if pair[0] < len(others)} == brute_force(others, Fraction(4, 5)).keys()
    assert len(set(matches.groups()[len(others) :])) == 1

    train = np.arange(len(texts)) % 3 > 0
    near = similar_texts(texts, sides=train).neighbours(train).left
    assert set(near) >= set(np.flatnonzero(~train)) - set(range(len(others)))

    monkeypatch.setattr(text, bound, 10**12)
    unbounded = similar_texts(texts)
    assert not unbounded.crowded.any()
    assert len(pairs_of(unbounded)) > 400 * 399 // 2


def test_identical_texts_cost_no_pairs():
    matches = similar_texts(pa.array(["The same long text"] * 100_000 + ["the same long texts"]), Fraction(7, 10))
    assert not matches.crowded.any()
    assert len(matches.links.left) == 1
    assert not matches.groups().any()
    assert len(next(matches.pairs()).left) <= 1 << 18


def test_threads_and_pythons_agree_even_at_a_bound(monkeypatch):
    texts = pa.array(families(8, 100, 10) + boilerplate(600))
    for bound in ("BASE_LOOKS", "LOOKS_PER_TEXT", "BASE_READS", "READS_PER_CHARACTER"):
        monkeypatch.setattr(text, bound, getattr(text, bound) * 0.002)
    for threads in ("1", "5"):
        monkeypatch.setenv("SPLITLOCK_THREADS", threads)
        matches = similar_texts(texts)
        assert matches.crowded.any()
        found = repr([matches.links.left.tolist(), matches.links.right.tolist(), matches.groups().tolist()])
        assert hashlib.sha256(found.encode()).hexdigest()[:16] == "aa48e37052a20f46"


@pytest.mark.parametrize("threshold", ["0", "0.1", "1.01"])
def test_a_threshold_out_of_range_is_refused(threshold):
    with pytest.raises(OptionError, match=f"threshold {threshold} .* from 0.3 to 1"):
        similar_texts(pa.array(["a"]), Fraction(threshold))


def test_each_stage_reports_progress_to_its_end():
    heard = {}
    token = progress.listener.set(heard.__setitem__)
    try:
        similar_texts(pa.array(families(9, 5, 10)))
    finally:
        progress.listener.reset(token)
    assert heard == dict.fromkeys(["Reading texts", "Hashing texts", "Comparing texts", "Checking texts"], 1)


def test_a_search_imports_neither_pandas_nor_pillow():
    program = f"""
import sys
from splitlock.dataset.canonical.buffers import strings
from splitlock.similarity import images, text, vectors
matches = text.similar_texts([strings([{TEMPLATE!r}.format(f"é{{row}} " * 9) for row in range(60)])])
sys.exit(not matches.template or "pandas" in sys.modules or "PIL" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_last_word_of_a_template_is_cut_only_at_the_end():
    rng = random.Random(9)
    questions = ["what is the response time", "what is the time", *(sentence(rng, 6) for _ in range(60))]
    form = "Below is an instruction that describes a task, so read it with care. {} Response:"
    matches = similar_texts(pa.array([*map(form.format, questions), questions[0]]))
    assert pairs_of(matches) == {(0, 62): 1}


def test_texts_that_differ_only_where_they_are_not_glanced_at_stay_apart():
    texts = ["x" * 20 + letter + "x" * 200 for letter in "abab"]
    items, distinct = distinct_values(pa.array(["skipped", *texts, None, "", "short", "", None])[1:])
    assert (items.tolist(), distinct.to_pylist()) == ([0, 1, 0, 1, -1, 2, 3, 2, -1], [*texts[:2], "", "short"])
