"""The hash rule as a SQL expression, for data too large to list."""

from collections.abc import Callable
from dataclasses import dataclass

from splitlock.dataset.canonical.cells import SPACES
from splitlock.dataset.canonical.values import ITEM_SEPARATOR
from splitlock.errors import OptionError
from splitlock.locking.roles import roles_of
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import printable, quoted
from splitlock.strategies.registry import recorded_strategy


@dataclass(frozen=True)
class SqlDialect:
    name: Callable[[str], str]
    character: str
    text: str
    """A column as trimmed text in NFC."""
    digest: str


def _double_quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


DIALECTS = {
    "duckdb": SqlDialect(
        _double_quoted, "chr({})", "nfc_normalize(trim(CAST({column} AS VARCHAR), {spaces}))", "sha256({})"
    ),
    "postgres": SqlDialect(
        _double_quoted,
        "chr({})",
        "normalize(btrim(CAST({column} AS text), {spaces}), NFC)",
        "encode(sha256(convert_to({}, 'UTF8')), 'hex') COLLATE \"C\"",
    ),
    # Spark cannot normalise, so decomposed accents, Hangul and kana stop the query instead of going astray.
    "spark": SqlDialect(
        lambda name: "`" + name.replace("`", "``") + "`",
        "chr({})",
        r"if(CAST({column} AS STRING) RLIKE '[\u0300-\u036f\u1160-\u11ff\u3099\u309a]', "
        "raise_error('splitlock: an id is not in Unicode NFC'), btrim(CAST({column} AS STRING), {spaces}))",
        "sha2({}, 256)",
    ),
}


def hash_expression(stored: StoredManifest, dialect_name: str | None) -> str:
    if dialect_name not in DIALECTS:
        raise OptionError(f"--to sql needs --dialect: one of {', '.join(DIALECTS)}.")
    document, dialect = stored.document, DIALECTS[dialect_name]
    strategy, params = recorded_strategy(document.strategy)
    if strategy.hash_ranges is None or document.origin.pool is not None:
        raise OptionError("Only a hash split of a whole dataset is a rule that SQL can apply. Use --to table.")
    roles = roles_of(document)
    columns = roles.groups[0] if roles.groups else roles.identity.key_columns or (roles.identity.id or "",)
    kinds = document.dataset.content.kinds
    for name in columns:
        if kinds.get(name) not in ("number", "digits", "text") or printable(name) != name or "${" in name:
            raise OptionError(
                f"Column {quoted(name)} cannot be used in SQL: it must hold whole numbers or text, and have a plain "
                "name. Use --to table."
            )
    spaces = " || ".join(dialect.character.format(ord(space)) for space in SPACES)
    texts = [f"coalesce({dialect.text.format(column=dialect.name(name), spaces=spaces)}, '')" for name in columns]
    joined = f" || {dialect.character.format(ord(ITEM_SEPARATOR))} || ".join(texts)
    # Hexadecimal digits compare as the numbers do, which spares each dialect's own integer casts.
    digest = dialect.digest.format(f"'{document.seed}:' || {joined}")
    lines = ["CASE"]
    for part, stop in strategy.hash_ranges(params):
        result = part if isinstance(part, int) else f"'{part}'"
        lines.append(f"  ELSE {result}" if stop == 2**64 else f"  WHEN {digest} < '{stop:016x}' THEN {result}")
    return "\n".join([*lines, "END"]) + "\n"
