"""The hash rule as a SQL expression, for data too large to list."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from splitlock.dataset.canonical.cells import SPACES
from splitlock.dataset.canonical.numbers import EXACT_BELOW
from splitlock.dataset.canonical.values import ITEM_SEPARATOR
from splitlock.errors import OptionError
from splitlock.locking.roles import roles_of
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import flag, printable, quoted
from splitlock.strategies.declaration import Linking
from splitlock.strategies.registry import recorded_strategy


@dataclass(frozen=True)
class SqlDialect:
    name: Callable[[str], str]
    character: str
    text: str
    """A column as trimmed text in NFC."""
    digest: str
    printed: str
    matches: str
    """Whether a text matches a regular expression."""
    number: str
    whole: str
    """A number as the digits of an integer."""


_NUMBER = "^[+-]?(0|[1-9][0-9]*)([.][0-9]*)?([eE][+-]?[0-9]{1,2})?$"


def _character_class(codes: set[int]) -> str:
    """In the escapes of a Spark string, which its parser turns into the characters themselves."""

    def escaped(code: int) -> str:
        return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"

    starts, stops = (
        sorted(code for code in codes if code - 1 not in codes),
        sorted(code for code in codes if code + 1 not in codes),
    )
    runs = (escaped(a) if a == b else f"{escaped(a)}-{escaped(b)}" for a, b in zip(starts, stops, strict=True))
    return f"[{''.join(runs)}]"


def _maybe_not_nfc() -> str:
    """A pattern for all text that NFC could change: a character that it replaces or joins to the one before, or two
    marks in a row, which it may reorder."""
    changing, marks = {*range(0x1161, 0x1176), *range(0x11A8, 0x11C3)}, set()  # Hangul joins by a formula.
    for code in range(0x300, 0x30000):
        if unicodedata.combining(character := chr(code)):
            marks.add(code)
        if not unicodedata.is_normalized("NFC", character):
            changing.add(code)
    for code in set(range(0xC0, 0x30000)) - changing:
        if len(steps := unicodedata.decomposition(chr(code)).split()) == 2 and not steps[0].startswith("<"):
            changing.add(int(steps[1], 16))
    return f"{_character_class(changing)}|{_character_class(marks)}{{2}}"


def _double_quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


DIALECTS = {
    "duckdb": SqlDialect(
        _double_quoted,
        "chr({})",
        "nfc_normalize(trim(CAST({column} AS VARCHAR), {spaces}))",
        "sha256({})",
        "trim(CAST({} AS VARCHAR))",
        "regexp_matches({}, '{}')",
        "TRY_CAST({} AS DOUBLE)",
        "CAST(CAST({} AS BIGINT) AS VARCHAR)",
    ),
    "postgres": SqlDialect(
        _double_quoted,
        "chr({})",
        "normalize(btrim(CAST({column} AS text), {spaces}), NFC)",
        "encode(sha256(convert_to({}, 'UTF8')), 'hex') COLLATE \"C\"",
        "btrim(CAST({} AS text))",
        "{} ~ '{}'",
        "CAST({} AS double precision)",
        "CAST(CAST({} AS bigint) AS text)",
    ),
    # Spark cannot normalise, so text that may need it stops the query instead of going astray.
    "spark": SqlDialect(
        lambda name: "`" + name.replace("`", "``") + "`",
        "chr({})",
        "if(CAST({column} AS STRING) RLIKE '{not_nfc}', "
        "raise_error('splitlock: an id is not in Unicode NFC'), btrim(CAST({column} AS STRING), {spaces}))",
        "sha2({}, 256)",
        "trim(CAST({} AS STRING))",
        "{} RLIKE '{}'",
        "CAST({} AS DOUBLE)",
        "CAST(CAST({} AS BIGINT) AS STRING)",
    ),
}


def _id_text(dialect: SqlDialect, column: str, is_number: bool) -> str:
    spaces = " || ".join(dialect.character.format(ord(space)) for space in SPACES)
    not_nfc = _maybe_not_nfc() if "{not_nfc}" in dialect.text else ""
    text = dialect.text.format(column=dialect.name(column), spaces=spaces, not_nfc=not_nfc)
    if not is_number:
        return f"coalesce({text}, '')"
    # A whole number is hashed as its digits, and an engine prints one that is stored as a double as 7.0 or 1.0E7.
    plain = dialect.printed.format(dialect.name(column))
    number = dialect.number.format(plain)
    is_whole = f"{number} = floor({number}) AND abs({number}) < {EXACT_BELOW:.0f}"
    digits = f"CASE WHEN {is_whole} THEN {dialect.whole.format(number)} END"
    return f"coalesce(CASE WHEN {dialect.matches.format(plain, _NUMBER)} THEN {digits} END, {text}, '')"


def hash_expression(stored: StoredManifest, dialect_name: str | None) -> str:
    if dialect_name not in DIALECTS:
        raise OptionError(f"{flag('to', 'sql')} needs {flag('dialect')}: one of {', '.join(DIALECTS)}.")
    document, dialect = stored.document, DIALECTS[dialect_name]
    strategy, params = recorded_strategy(document.strategy)
    if strategy.hash_ranges is None or document.origin.pool is not None:
        raise OptionError(
            f"Only a hash split of a whole dataset is a rule that SQL can apply. Use {flag('to', 'table')}."
        )
    roles = roles_of(document)
    if strategy.links is Linking.AS_IDS and not roles.groups:
        raise OptionError(
            f"The rows are hashed by their files' samples, which SQL cannot tell. Use {flag('to', 'table')}."
        )
    columns = roles.groups[0] if roles.groups else roles.identity.key_columns or (roles.identity.id or "",)
    kinds = document.dataset.content.kinds
    for name in columns:
        if kinds.get(name) not in ("number", "digits", "text") or printable(name) != name or "${" in name:
            raise OptionError(
                f"Column {quoted(name)} cannot be used in SQL: it must hold whole numbers or text, and have a plain "
                f"name. Use {flag('to', 'table')}."
            )
    texts = [_id_text(dialect, name, kinds[name] == "number") for name in columns]
    joined = f" || {dialect.character.format(ord(ITEM_SEPARATOR))} || ".join(texts)
    # Hexadecimal digits compare as the numbers do, which spares each dialect's own integer casts.
    digest = dialect.digest.format(f"'{document.seed}:' || {joined}")
    lines = ["CASE"]
    for part, stop in strategy.hash_ranges(params):
        result = part if isinstance(part, int) else f"'{part}'"
        lines.append(f"  ELSE {result}" if stop == 2**64 else f"  WHEN {digest} < '{stop:016x}' THEN {result}")
    return "\n".join([*lines, "END"]) + "\n"
