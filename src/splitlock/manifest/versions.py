"""The lowest format version that holds a manifest. Writing that one lets older releases read all that they can."""

from splitlock.columns import id_columns, is_array_name, split_field
from splitlock.manifest.text import Json
from splitlock.rows import FOLD

_NEW_KEYS = {"origin": ("updates", "serials", "issued", "carved_from", "anchor", "similar"), "dataset": ("ledger",)}
_OLD_READ_OPTIONS = {"format", "sep", "encoding", "skip_rows", "header", "quote", "decimal", "missing"}
_OLD_READ_OPTIONS |= {"time_format", "sheet", "glob", "pattern"}
_NEW_OPTIONS = {"per", "test_groups", "val_groups", "test_folds", "sizes", "per_class", "group_similar", "rest"}
"""A reader of version 1 goes by a strategy's name, and would take a recipe with one of these for another."""
_OLD_FORMATS = ("csv", "parquet", "json", "arrow", "npy", "npz", "xlsx", "files")


def new_key(raw: Json) -> str | None:
    """The first key of a manifest that version 1 does not have."""
    return next((f"{block}.{key}" for block, keys in _NEW_KEYS.items() for key in keys if key in raw[block]), None)


def lowest_version(raw: Json) -> int:
    dataset, read = raw["dataset"], raw["dataset"]["read"]
    columns = {column["name"] for column in dataset["content"]["columns"]}
    reads_as_before = read.keys() <= _OLD_READ_OPTIONS and read.get("format", "csv") in _OLD_FORMATS
    is_old = reads_as_before and len(read.get("sep", "")) <= 2 and dataset.get("key") in (None, *columns)
    recipes = [raw["strategy"], *raw["origin"].get("rules", [])]
    is_old &= not any(_NEW_OPTIONS & recipe["params"].keys() for recipe in recipes)
    is_old &= not (FOLD in raw["splits"][0]["sizes"] and raw["origin"].get("inherited"))
    named = [*dataset.get("ignore", []), *dataset.get("drop_missing", [])]
    for value in (value for recipe in recipes for value in recipe["params"].values()):
        named += value if isinstance(value, list) else [str(value)]
    # Version 1 has no nested fields, and no arrays in place of columns.
    is_old &= not any(is_array_name(name, columns) for name in named)
    is_old &= not any(split_field(column, columns) for name in named for column in id_columns(name, columns))
    return 1 if is_old and new_key(raw) is None else 2
