"""Named groups make up their part exactly, today and after every update."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli, lock, noted, write

import splitlock

SITES = ["Leeds", "York", "Korea, Rep.", "Bath", "Hull", "Ely", "Wells", "Derby"]


def visits(sites=SITES, each=10, first=0):
    rows = np.arange(first, first + len(sites) * each)
    return pd.DataFrame(
        {"id": [f"v{row * 7}" for row in rows], "site": sites * each, "x": np.sin(rows), "ward": rows % 2}
    )


def sites_in(manifest, data, part):
    return set(data.site.iloc[manifest[part]])


@pytest.mark.parametrize("typed", ["York,Korea, Rep.", "Korea, Rep., York,", ["York", "Korea, Rep."]])
def test_the_named_groups_are_held_out_whole(typed):
    data = visits()
    manifest = lock(data, group="site", test_groups=typed, val_groups="Ely")
    assert (sites_in(manifest, data, "test"), sites_in(manifest, data, "val")) == ({"York", "Korea, Rep."}, {"Ely"})
    assert (len(manifest.train), len(manifest.val), len(manifest.test)) == (50, 10, 20)
    assert [len(rows) for rows in next(iter(manifest.cv.split(manifest.cv.take(data))))] == [50, 10]
    assert splitlock.audit("m.json", data)["groups"].code == "groups_whole"
    assert "Leeds" not in Path("m.json").read_text("utf-8")


def test_sizes_divide_the_other_groups():
    data = visits()
    manifest = lock(data, group="site", test_groups="York,Ely", val="1/3", repeats=3)
    assert [(len(split.train), len(split.val)) for split in manifest.splits] == [(40, 20)] * 3
    assert sites_in(manifest, data, "test") == {"York", "Ely"}
    half = lock(data, group="site", test_groups="York,Ely", train=0.5)
    assert (len(half.train), len(half.test)) == (30, 20)


def test_numbers_and_ids_of_two_columns_can_be_named():
    assert lock(visits(), group="ward", test_groups=1).test.tolist() == list(range(1, 80, 2))
    assert lock(visits(), group="site+ward", test_groups="York+1").test.tolist() == list(range(1, 80, 8))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"test_groups": "york"}, "no group 'york' in 'site'. Did you mean 'York'"),
        ({"test_groups": "Zzz"}, "They have 'Bath', 'Derby'"),
        ({"test_groups": ","}, "at least one name"),
        ({"test_groups": "York", "group": None}, "Name the column"),
        ({"test_groups": "York", "test": 0.2}, "leave out"),
        ({"test_groups": "York", "val_groups": "York"}, "in both"),
        ({"test_groups": SITES}, "no row for train"),
        ({"test_groups": "York", "repeats": 2}, "same in every repeat"),
        ({"test_groups": "York", "group": ["site", "ward"]}, "tied to a held-out group"),
    ],
)
def test_names_that_cannot_be_honoured_are_an_error(options, said):
    with pytest.raises(splitlock.OptionError, match=said):
        splitlock.create(visits(), "holdout", **{"group": "site", **options})


def test_a_copy_of_a_held_out_file_at_another_site_is_left_out():
    for number in range(12):
        write(f"scans/{'abc'[number // 4]}/{number:02}.png", f"picture {number % 11}")
    manifest, said = noted("scans", group="folder", test_groups="c")
    assert (manifest.train.tolist(), manifest.test.tolist()) == ([1, 2, 3, 4, 5, 6, 7], [8, 9, 10, 11])
    assert "left unused" in said
    assert len(lock("scans", group="folder", test_groups="c", group_duplicates=False).train) == 8
    manifest.save("m.json", force=True)
    write("scans/a/new.png", "another picture")
    splitlock.update("m.json").require()
    assert len(splitlock.load("m.json").train) == 8
    write("scans/d/new.png", "picture 9")
    assert splitlock.update("m.json")["update"].code == "group_would_cross"


def followed(data, **options):
    splitlock.update("m.json", data := data.reset_index(drop=True), **options).require()
    return splitlock.load("m.json", data)


@pytest.mark.parametrize("sizes", [{}, {"val": 0.3}])
def test_new_rows_follow_their_group_and_new_groups_never_join_a_named_part(sizes):
    lock(visits(), group="site", test_groups="York", key="id", **sizes)
    today = pd.concat([visits(), visits(["York", "Leeds", *"abcdefghij"], 10, 100)], ignore_index=True)
    manifest = followed(today)
    assert manifest.test.tolist() == np.flatnonzero(today.site == "York").tolist()
    assert len(manifest.train) == pytest.approx(180 * (1 - sizes.get("val", 0)), abs=10)
    assert splitlock.audit("m.json", today)["groups"].code == "groups_whole"


def test_a_named_group_keeps_its_part_after_all_its_rows_were_forgotten():
    data = visits()
    lock(data, group="site", test_groups="York,Ely", key="id")
    followed(data[data.site != "York"], forget_removed=True)
    today = pd.concat([data[data.site != "York"], visits(["York", "new"], 2, 100)], ignore_index=True)
    manifest = followed(today, new_to="train")
    assert (sites_in(manifest, today, "test"), "new" in sites_in(manifest, today, "train")) == ({"York", "Ely"}, True)


@pytest.mark.parametrize(("row", "site"), [(0, "York"), (1, "Leeds"), (1, "elsewhere")])
def test_a_row_cannot_be_edited_into_or_out_of_a_named_group(row, site):
    data = visits()
    lock(data, group="site", test_groups="York", key="id")
    data.loc[row, "site"] = site
    assert splitlock.update("m.json", data)["update"].code == "group_would_cross"


def test_a_carved_manifest_follows_its_parent():
    visits().to_csv("d.csv", index=False)
    lock("d.csv", path="m/parent.json", group="site", test_groups="York", key="id")
    lock("d.csv", path="m/child.json", from_="m/parent.json:train", val_groups="Ely")
    (today := pd.concat([visits(), visits(["York", "Ely", "new"], 2, 100)])).to_csv("d.csv", index=False)
    assert splitlock.update("m").ok
    child = splitlock.load("m/child.json")
    assert (sites_in(child, today, "val"), len(child.val), len(child.test), len(child.train)) == ({"Ely"}, 12, 12, 62)


def test_show_names_the_groups_of_each_leave_out_fold_only_from_the_locked_data():
    visits().to_csv("d.csv", index=False)
    lock("d.csv", "leave-out", group="site")
    assert "Bath" not in Path("m.json").read_text("utf-8")
    assert "fold-0  'Bath'" in cli("show", "m.json").stdout
    Path("d.csv").rename("moved.csv")
    shown = json.loads(cli("show", "m.json", "--data", "moved.csv", "--json").stdout)
    assert [split["groups"] for split in shown["splits"]] == [[site] for site in sorted(SITES)]
    visits(SITES[::-1]).to_csv("d.csv", index=False)
    done = cli("show", "m.json")
    assert (done.returncode, "Bath" in done.stdout, "not as it was locked" in done.stderr) == (0, False, True)


def test_a_name_with_two_meanings_is_not_chosen_silently():
    manifest, said = noted(visits(["A", "B", "A,B", "C"], 2), "holdout", group="site", test_groups="A,B")
    assert manifest.test.tolist() == [2, 6]
    assert "is one group's name" in said
    with pytest.raises(splitlock.OptionError, match="Several groups are spelled"):
        splitlock.create({"a": ["C+", "C", "Go"], "b": ["x", "+x", "y"]}, "holdout", group="a+b", test_groups="C++x")
