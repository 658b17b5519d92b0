"""How a dataset is read, and which of its columns are locked."""

import os
import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal, Self

from pydantic import field_validator

from splitlock.dataset.formats import READERS
from splitlock.errors import ManifestError, OptionError
from splitlock.options import Options, Role, Texts, option

WHITESPACE = "whitespace"
_SEPARATOR_NAMES = {
    "\\s+": WHITESPACE,
    WHITESPACE: WHITESPACE,
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
}


class ReadOptions(Options):
    format: Annotated[str | None, option("NAME", f"One of {', '.join(READERS)}. Default: by file extension.")] = None
    sep: Annotated[str | None, option("CHAR", "The separator, such as ';', tab or whitespace. Default: sniffed.")] = (
        None
    )
    encoding: Annotated[str | None, option("NAME", "The text encoding, if it is not UTF-8.")] = None
    skip_rows: Annotated[int | None, option("N", "Lines above the header to skip.", ge=0, le=10**6)] = None
    header: Annotated[
        bool | None, option("", "Whether the first row names the columns. If not, they are 0, 1, ...")
    ] = None
    quote: Annotated[str | None, option("CHAR", "The quote character, or none. Default: a double quote.")] = None
    decimal: Annotated[Literal[".", ","] | None, option("CHAR", "The decimal mark: '.' or ','.")] = None
    missing: Annotated[Texts, option("TEXT", "One more spelling of a missing value. Repeatable.")] = ()
    time_format: Annotated[str | None, option("FORMAT", "How times are spelled, such as %d/%m/%Y.")] = None
    sheet: Annotated[str | None, option("NAME", "The sheet of a workbook.")] = None
    records: Annotated[
        str | None, option("PATH", "The list of records inside a JSON object, such as training or data.items.")
    ] = None
    glob: Annotated[Texts, option("GLOB", "Which files of a folder to take, such as '*.png'. Repeatable.")] = ()
    pattern: Annotated[
        str | None, option("REGEX", "Adds a column for each named group that it finds in a file's path.")
    ] = None

    files: Annotated[
        Texts, option("COL", "A column that names files, whose bytes are locked with the row. Repeatable.")
    ] = ()
    root: Annotated[str | None, option("DIR", "The folder that those names start from. Default: the table's.")] = None

    images: Annotated[bool | None, option("", "Whether to lock the images of COCO annotations too. Default: yes.")] = (
        None
    )

    @classmethod
    def extract(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A root that the user gives is relative to the working folder, and a recorded one to the table."""
        found = super().extract(given)
        if isinstance(root := found.get("root"), str | os.PathLike) and "://" not in os.fspath(root):
            found["root"] = os.path.abspath(os.path.expanduser(root))  # noqa: PTH100, PTH111
        return found

    @classmethod
    def of_record(cls, read: Mapping[str, object]) -> Self:
        """The options in a manifest's `dataset.read`."""
        try:
            options = cls.parse({name: value for name, value in read.items() if name != "revised"})
        except OptionError as error:
            raise ManifestError(f"The manifest's dataset.read is not valid: {error}") from None
        # A manifest may come from a stranger, and on Windows an absolute path can reach the network.
        if options.root and (PureWindowsPath(options.root).anchor or re.search("://|::|\0", options.root)):
            raise ManifestError("The manifest's dataset.read is not valid: its root must be a relative path.")
        return options

    @field_validator("format")
    @classmethod
    def _format(cls, name: str) -> str:
        for reader in READERS.values():
            if name.lower() in (reader.name, *reader.aliases):
                return reader.name
        raise ValueError(f"give one of {', '.join(READERS)}")

    @field_validator("sep")
    @classmethod
    def _sep(cls, sep: str) -> str:
        sep = _SEPARATOR_NAMES.get(sep.lower(), sep)
        if sep != WHITESPACE and not (re.fullmatch(r'[^\r\n"\0] ?', sep) and sep.isascii()):
            raise ValueError("give one ASCII character, such as ';', or tab or whitespace")
        return sep

    @field_validator("quote")
    @classmethod
    def _quote(cls, quote: str) -> str:
        if quote.lower() in ("", "none"):
            return "none"
        if quote not in ('"', "'", "`", "~", "^"):
            raise ValueError("give a quote character, or none")
        return quote

    @field_validator("encoding")
    @classmethod
    def _encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except (LookupError, ValueError):
            raise ValueError("give a text encoding, such as latin-1, cp1252 or utf-16") from None
        return name

    @field_validator("pattern")
    @classmethod
    def _pattern(cls, pattern: str) -> str:
        try:
            groups = re.compile(pattern).groupindex.keys()
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"it is not a regular expression ({error})") from None
        if not groups or groups & {"path", "folder", "stem", "content"}:
            raise ValueError("it needs a named group with a new column name, as in (?P<patient>P\\d+)_")
        return pattern


class LockOptions(Options):
    key: Annotated[str | None, Role.KEY, option("COL", "The column that identifies a row; A+B for several.")] = None
    ignore: Annotated[Texts, option("COL", "A column to leave unlocked. Repeatable.")] = ()
    drop_missing: Annotated[
        Texts, Role.VALUES, option("COL", "Leave out rows where this column is missing; '*' for any. Repeatable.")
    ] = ()
    track_rows: Annotated[
        bool | None,
        option(
            "",
            "Keep the ledger of row hashes in a side file, for git. It lets a reader of that file confirm a guessed "
            "key. Default: a masked ledger, for datasets of files only.",
        ),
    ] = None
