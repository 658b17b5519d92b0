"""Pieces of messages."""

import keyword
import re
import shlex
from collections.abc import Iterable, Sequence

# Control characters, and the marks that reorder or hide the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def quoted(value: object) -> str:
    text = str(value)
    return f"'{printable(text if len(text) <= 80 else text[:77] + '...')}'"


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def listed(items: Iterable[object], total: int, most: int = 5) -> str:
    """The first few of `total` items."""
    shown = [str(item) for _, item in zip(range(most), items, strict=False)]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def names(items: Sequence[object], most: int = 5) -> str:
    return listed(map(quoted, items), len(items), most)


def keyword_of(option: str) -> str:
    """An option's name in Python, which ends in an underscore only if Python has taken the word."""
    name = option.rstrip("_")
    return f"{name}_" if keyword.iskeyword(name) else name


def flag(option: str, value: object = None) -> str:
    """An option as a message names it, with the value to give it if there is one."""
    name = "--" + ("no-" if value is False else "") + option.rstrip("_").replace("_", "-")
    return name if value is None or isinstance(value, bool) else f"{name} {shlex.quote(printable(str(value)))}"


def without_credentials(location: str) -> str:
    """A URL without its user, password, query and fragment. A path is left as it is."""
    if "://" not in location:
        return location
    return re.sub(r"[?#].*", "", re.sub(r"://[^?#]*@", "://", location), flags=re.DOTALL)
