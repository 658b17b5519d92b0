import csv
import gzip
import io

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import content, lists, noted, write

import splitlock
from splitlock import DataError
from splitlock.dataset.readers import pieces
from splitlock.dataset.readers.quotes import Dialect, Quotes

ROWS = [["id", "species", "mass"], *([str(row), "abc"[row % 3] + "é", f"{row}.5"] for row in range(1, 31))]


def table(sep=",", end="\n", cell=str):
    return "".join(sep.join(map(cell, row)) + end for row in ROWS)


CLEAN = table()


def rows_of(text, name="d.csv", **options):
    return splitlock.create(write(name, text), "holdout", test=1, **options).rows


def result(path, **options):
    manifest = splitlock.create(path, "holdout", stratify="Species", **options)
    return lists(manifest), manifest.to_dict()["dataset"]["content"]["digest"]


@pytest.fixture(params=[1 << 20, 7], ids=["whole", "in small chunks"])
def chunks(request, monkeypatch):
    monkeypatch.setattr(pieces, "CHUNK_BYTES", request.param)
    monkeypatch.setattr("splitlock.dataset.readers.delimited._SAMPLE_BYTES", max(request.param, 128))


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("d.csv", CLEAN.replace("\n5,", "\n\n   \n5,") + "\n  \n", {}),
        ("d.csv", "\n \n" + CLEAN, {}),
        ("d.csv", table(end="\r\n"), {}),
        ("d.csv", table(end="\r"), {}),
        ("d.csv", CLEAN.replace("\n1", "\r\n1").replace("\n2", "\r2"), {}),
        ("d.csv", "\ufeff" + CLEAN, {}),
        ("d.csv", CLEAN.rstrip(), {}),
        ("d.csv", table(";"), {}),
        ("d.txt", table("\t"), {}),
        ("d.csv", table("|"), {}),
        ("d.csv", table(cell='"{}"'.format), {}),
        ("d.csv", table(", "), {}),
        ("d.csv", table(", ", cell='"{}"'.format), {}),
        ("d.csv", table(end=",\n"), {}),
        ("d.csv", table(end=",\n").replace("mass,", "mass"), {}),
        ("D.CSV", CLEAN, {}),
        ("d.csv", CLEAN.replace("species", "species "), {}),
        ("d.csv.gz", gzip.compress(CLEAN.encode()), {}),
        ("d.tsv.zst", pa.compress(table("\t").encode(), "zstd", asbytes=True), {}),
        ("d.csv", "Penguins, 2024\n\n" + CLEAN, {"skip_rows": 2}),
        ("d.csv", CLEAN.encode("latin-1"), {"encoding": "latin-1"}),
        ("d.csv", CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        ("d.csv", table(";").replace(".", ","), {"decimal": ","}),
        ("d.csv", table(cell="'{}'".format), {"quote": "'"}),
        ("d.csv", table(" "), {"sep": " "}),
    ],
    ids=range(25),
)
def test_a_file_as_people_save_it_gives_the_same_split_and_content(name, text, options, chunks):
    assert result(write(name, text), **options) == result(write("clean.csv", CLEAN))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Penguins\n" + CLEAN, "skip_rows=1"),
        ("Penguins,,\n,,\n" + CLEAN, "skip_rows=2"),
        ("Penguins, by island\nexported today\n\n" + CLEAN, "skip_rows=3"),
        ("# exported, today, by me\n" + CLEAN, "skip_rows=1"),
        ("0,1,a\n1,0,b\n1,1,c\n", "header=False"),
        ("A5,1,?\n12,3,2.1\n13,4,2.2\n", "header=False"),
        ("sep=;\n" + table(";"), "skip_rows=1"),
        (CLEAN.split("\n", 1)[1], "header=False"),
        ("some text,yes\nmore text,no\nother,yes\nlast,yes\n", "header=False"),
        (CLEAN.encode("latin-1"), "Line 2 .* encoding="),
        ((CLEAN.replace("é", "e") * 3 + "9,é,1\n").encode("latin-1"), "Line 94 .* encoding="),
        (CLEAN.encode("utf-16"), "encoding="),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", "Line 4 of d.csv has 3 cells"),
        ('a,b\r\n"x\r\n\r\ny",2\r\n\r\n3\r\n4,5\r\n', "Line 6 of d.csv has 1 cell"),
        ('a,b\n1,2\n3,"open\n5,6\n', "Line 3 .* never closes"),
        (CLEAN + '1,"open,2\n' + CLEAN, "Line 32 .* never closes"),
        ('t\ty\n"one\t1\ntwo\t0\nthree"\t1\nfour\t0\n', "line 2 .* quote="),
        ('t\ty\n"Great" film\t1\nbad\t0\n', "Line 2 .* quote='none'"),
        ("", "is empty"),
        ("\n  \n", "is empty"),
        ("a,b\n", "header but no rows"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:abc\nsize 12\n", "Git LFS pointer"),
    ],
    ids=range(22),
)
def test_what_would_take_a_guess_is_an_error_that_names_the_cause(text, said, chunks):
    with pytest.raises(DataError, match=said):
        rows_of(text)


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ("id,y\n1,a\n#2,b\n3,c\n", {}, 3),
        ("t,y\n'tis,a\nok',b\n", {}, 2),
        ('t,y\n5" disk,a\n3" disk,b\n', {}, 2),
        ('t\ty\n"one\t1\ntwo\t0\nthree"\t1\nfour\t0\n', {"quote": "none"}, 4),
        ('t\ty\n"one\t1\ntwo\t0\nthree"\t1\nfour\t0\n', {"quote": '"'}, 2),
        ("y\na\n\n  \nb\n", {}, 2),
        (",a\n0,x\n1,y\n", {}, 2),
        ("a\tb\nr1\t1\t2\nr2\t3\t4\n", {"header": True}, 2),
        ("0,1\n5.5,6\n7,8\n", {}, 2),
        ("country,2019,2020\na,5,6\nb,7,8\n", {}, 2),
        ("2019,2020\n5,6\n7,8\n", {"header": True}, 2),
        ("5,6\n7,8\n", {"no_header": True}, 2),
        ("id,text\n1," + "x" * 3_000_000 + "\n2,b\n", {}, 2),
        ('id,text\n1,"' + "line\n" * 2_000_000 + '"\n2,b\n', {}, 2),
        (",".join(f"c{place}" for place in range(10_000)) + ("\n" + ",".join("1" * 10_000)) * 2, {}, 2),
    ],
    ids=range(15),
)
def test_no_row_is_lost(text, options, rows):
    assert rows_of(text, **options) == rows


def test_rows_of_bare_separators_keep_their_positions_and_are_dropped():
    manifest, notes = noted(write("d.csv", "a,b\n1,x\n,\n2,y\n,\n3,z\n"))
    assert (manifest.rows, manifest.dropped.tolist()) == (5, [1, 3])
    assert sorted([*manifest.train, *manifest.test]) == [0, 2, 4]
    assert "2 rows with no values" in notes


def test_an_unknown_column_gets_the_nearest_names():
    with pytest.raises(splitlock.OptionError, match="Did you mean 'species'"):
        splitlock.create(write("d.csv", CLEAN), "holdout", stratify="specie")


def test_long_and_zero_led_keys_stay_distinct():
    keys = [
        "7",
        "007",
        "12345678901234567890123",
        "12345678901234567890124",
        "9007199254740993",
        "9007199254740992",
    ]
    late = "id\n" + "".join(f"{row}\n" for row in range(10, 1100))
    for text in ("id\n", late):
        assert rows_of(text + "\n".join(keys), key="id") == text.count("\n") + 5


def test_one_word_after_a_million_integers_is_read_as_text():
    write("d.csv", "y\n" + "1\n2\n" * 500_000 + "word\n")
    manifest, notes = noted("d.csv", stratify="y")
    assert (manifest.rows, "'word'" in notes) == (1_000_001, True)
    assert manifest.read("train")["y"].type == pa.string()


def test_na_is_a_value_in_text_and_missing_in_numbers_and_dates():
    def digest(text, number, day):
        return content(write("d.csv", f"t,n,d\nx,1,2024-01-01\n{text},{number},{day}\ny,2,2024-01-02\n"))["digest"]

    assert digest("z", "NA", "null") == digest("z", "", "") == digest("z", "nan", "N/A")
    assert len({digest(text, 1, "") for text in ("NA", "None", "null", "")}) == 4
    digest("NA", 1, "2024-01-01")
    assert splitlock.create("d.csv", "holdout", drop_missing="t").dropped.tolist() == [1]


def test_another_spelling_of_missing_can_be_named():
    marked = content(write("a.csv", "x,y\n1.0,a\n?,b\n-999.0,?\n4,c\n"), missing=["?", "-999"])
    assert marked == content(write("b.csv", "x,y\n1,a\n,b\n,\n4,c\n"))


@given(st.text('ab,"\n', max_size=30))
def test_records_end_where_python_s_own_reader_ends_them(text):
    quotes = Quotes(text.encode(), Dialect(",", '"'))
    assert quotes.records()[2].tolist() == [len(row) for row in csv.reader(io.StringIO(text)) if row]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CLEAN + "Total,,480\n", "last row starts with 'Total'"),
        (CLEAN.replace("mass\n", "mass\n,,kg\n"), "Row 0 has text in 'mass'"),
        (CLEAN.replace("bé", "Bé", 2), "'Bé' and 'bé'"),
        (CLEAN.replace("bé", "bé.", 2), "'bé' and 'bé.'"),
        (CLEAN.replace("bé", "\uff42é", 2), "differ only in"),
    ],
    ids=range(5),
)
def test_what_is_read_as_it_stands_but_seldom_meant_gets_a_warning(text, said):
    assert said in noted(write("d.csv", text), stratify="species")[1]
    assert noted(write("d.csv", CLEAN), stratify="species")[1] == ""


@given(st.lists(st.lists(st.text('a,"\n', max_size=3), min_size=1, max_size=3), max_size=4))
def test_cells_that_a_writer_has_quoted_are_found_with_or_without_escapes(rows):
    csv.writer(written := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    quotes = Quotes(written.getvalue().encode(), Dialect(",", '"'))
    starts, stops, _ = quotes.records()
    assert [[cell.decode() for cell in quotes.cells(*ends)] for ends in zip(starts, stops, strict=True)] == rows
    assert (quotes.stray, quotes.unclosed) == (None, None)
