"""Which format a file is in, and whether a folder holds shards of a table or one row a file."""

import json
from urllib.parse import unquote

from splitlock.dataset.formats import BY_EXTENSION, FILES, READERS, Reader
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.revisions import Revisions, Rule
from splitlock.dataset.sources.files import File, natural_order, shown
from splitlock.errors import DataError
from splitlock.phrases import counted, flag, names, quoted, without_credentials

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2"}
_EITHER = {extension for reader in READERS.values() for extension in reader.sample_extensions}
_NOTES = ("readme", "license", "licence", "_")


def split_name(name: str) -> tuple[str, str, str | None]:
    """A file name's stem, extension and compression."""
    stem, dot, extension = name.rpartition("/")[2].rpartition(".")
    if not stem:
        return dot + extension, "", None
    if compression := COMPRESSIONS.get(extension := "." + extension.lower()):
        return *split_name(stem)[:2], compression
    return stem, extension, None


def _split_location(file: File) -> tuple[str, str, str | None]:
    # In a chain such as zip://a.csv::s3://b.zip, the first link is the file.
    return split_name(without_credentials(file.location.partition("::")[0] if file.is_remote else file.location))


def extension_of(file: File) -> str:
    return _split_location(file)[1]


def compression_of(file: File) -> str | None:
    return _split_location(file)[2]


def reader_of(file: File, options: ReadOptions, recorded: ReadOptions | None = None) -> Reader:
    """An extension that says nothing leaves the format as it was recorded, or else means delimited text."""
    fallback = READERS["lines" if recorded and recorded.format == "lines" else "csv"]
    return READERS[options.format] if options.format else BY_EXTENSION.get(extension_of(file), fallback)


def partitions_of(file: File) -> dict[str, str]:
    """The hive partition values in a shard's path."""
    pairs = (folder.partition("=") for folder in file.name.split("/")[:-1])
    return {
        unquote(key): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def in_natural_order(files: list[File]) -> list[File]:
    return sorted(files, key=lambda file: natural_order(file.name))


def _saved_dataset(location: str, files: list[File]) -> list[File] | None:
    """The shards of a Hugging Face `save_to_disk` folder, which may also hold caches."""
    at_top = {file.name for file in files if "/" not in file.name}
    if "dataset_dict.json" in at_top:
        parts = sorted({file.name.split("/")[0] for file in files if "/" in file.name})
        raise DataError(
            f"{shown(location)} holds several datasets: {names(parts)}. Give one of its folders, "
            "or lock its parts with `create predefined`."
        )
    if not {"state.json", "dataset_info.json"} <= at_top:
        return None
    by_name = {file.name: file for file in files}
    with by_name["state.json"].open() as stream:
        return [by_name[entry["filename"]] for entry in json.load(stream)["_data_files"]]


def _is_beside_the_data(file: File) -> bool:
    """Notes, and what Spark and its kind leave: _SUCCESS, _temporary/."""
    *folders, name = file.name.lower().split("/")
    is_hidden = any(folder.startswith("_") and "=" not in folder for folder in folders)
    return is_hidden or (name.startswith(_NOTES) and extension_of(file) not in BY_EXTENSION)


def _tables_among_files(location: str, files: list[File]) -> list[File]:
    """The tables in a folder that may also hold the files that they name. Those could be tables too."""
    tables = [file for file in files if extension_of(file) in BY_EXTENSION and not _is_beside_the_data(file)]
    tables = [file for file in tables if extension_of(file) not in _EITHER] or tables
    if not tables:
        raise DataError(f"{flag('files')} names a column, and {shown(location)} holds no table. Name the table itself.")
    return tables


def shards_in(location: str, files: list[File], options: ReadOptions, revisions: Revisions) -> list[File] | None:
    """The shards of the table at `location`, in order. None if each file is a row."""
    shards = _shards(location, files, options)
    if shards and not any(glob.startswith("_") for glob in options.glob):
        visible = [file for file in shards if not _is_hidden_shard(file, options)]
        if 0 < len(visible) < len(shards) and revisions.apply(Rule.HIDDEN_SHARDS):
            return visible
    return shards


def _is_hidden_shard(file: File, options: ReadOptions) -> bool:
    """pandas, Arrow and Spark all pass over such a file."""
    return file.name.rpartition("/")[2].startswith("_") and reader_of(file, options).name == "parquet"


def _shards(location: str, files: list[File], options: ReadOptions) -> list[File] | None:
    has_subject = options.files or (options.format and READERS[options.format].pattern_column)
    if options.format == FILES.name or (options.pattern and not has_subject):
        return None
    if not files[0].name:
        return files
    if saved := _saved_dataset(location, files):
        return saved
    if options.files and not options.glob and "*" not in location:
        return in_natural_order(_tables_among_files(location, files))
    endings = {file.name.rpartition("/")[2].partition(".")[2] for file in files}
    if not options.format and not any(split_name(f"name.{ending}")[1] in BY_EXTENSION for ending in endings):
        return None
    data = [file for file in files if not _is_beside_the_data(file)]
    tables = [file for file in data if extension_of(file) in BY_EXTENSION]
    if options.format:
        fitting = [file for file in tables if BY_EXTENSION[extension_of(file)].name == options.format]
        if 0 < len(fitting) < len(data) and not options.glob and "*" not in location:
            others = [file.name for file in data if BY_EXTENSION.get(extension_of(file)) != READERS[options.format]]
            raise DataError(
                f"{shown(location)} holds {names(others, 3)} beside its {options.format} files. Select the shards "
                f"with {flag('glob')}, which can be repeated."
            )
        return in_natural_order(data or files)
    extensions = {extension_of(file) for file in tables}
    if not tables or (len(tables) < len(data) and extensions <= _EITHER):
        return None
    table = next((file for file in tables if extension_of(file) not in _EITHER), tables[0])
    reader = BY_EXTENSION[extension_of(table)]
    by_class = reader.has_class_trees and any(file.name.count("/") > len(partitions_of(file)) for file in tables)
    if len(tables) < len(data) or extensions & _EITHER or by_class:
        raise DataError(
            f"{shown(location)} could be one table in shards, such as {quoted(table.name)}, or "
            f"{counted(len(files), 'file')} of one row each. Pass {flag('format', reader.name)} or "
            f"{flag('format', 'files')}; {flag('glob')} selects among the files."
        )
    return in_natural_order(tables)
