"""Pieces of messages."""

import keyword
import re
import shlex
from collections.abc import Iterable, Sequence

# Control characters, and the marks that reorder or hide the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_OTHER_KEYWORDS = {"output": "path", "scheduler": "executor"}
_speaks_in_flags = False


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


def speak_in_flags(is_on: bool = True) -> None:
    """From here on, messages name options as the command line does. In Python they name keywords."""
    global _speaks_in_flags
    _speaks_in_flags = is_on


def speaks_in_flags() -> bool:
    return _speaks_in_flags


def shell_flag(option: str, value: object = None) -> str:
    if isinstance(value, list):
        return " ".join(shell_flag(option, item) for item in value)
    name = "--" + ("no-" if value is False else "") + option.rstrip("_").replace("_", "-")
    return name if value is None or isinstance(value, bool) else f"{name} {shlex.quote(printable(str(value)))}"


def flag(option: str, value: object = None) -> str:
    """An option in the caller's language, with the value or the list of values to give it."""
    if _speaks_in_flags:
        return shell_flag(option, value)
    name = _OTHER_KEYWORDS.get(option) or keyword_of(option)
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return f"`{name}=`" if value is None else f"{name}={printable(repr(value))}"


def command(name: str, *arguments: str) -> str:
    """A command in the caller's language. Its arguments are words in capitals, or what `typed` and `flag` give."""
    if _speaks_in_flags:
        return f"`{' '.join(['splitlock', name, *arguments])}`"
    return f"`splitlock.{name}({', '.join(arguments)})`"


def typed(text: str) -> str:
    """A path or a name as the caller would type it."""
    return shlex.quote(printable(text)) if _speaks_in_flags else printable(repr(text))


def without_credentials(location: str) -> str:
    """A URL without its user, password, query and fragment. A path is left as it is."""
    if "://" not in location:
        return location
    return re.sub(r"[?#].*", "", re.sub(r"://[^?#]*@", "://", location), flags=re.DOTALL)
