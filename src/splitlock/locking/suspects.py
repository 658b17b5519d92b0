"""Things in the data that are read as they stand, but are seldom meant. Each gets a warning."""

import re

import numpy as np
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.encoding import encode, is_blank_or_na, spell
from splitlock.dataset.canonical.numbers import parse_numbers
from splitlock.dataset.canonical.values import Levels
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.phrases import names, quoted
from splitlock.rows import Array

_TOTAL = re.compile(r"\s*(grand\s+)?(totals?|sum)\s*:?\s*", re.IGNORECASE)


def twin_codes(levels: Levels) -> Array | None:
    """A code for each level, which near twins share. None if folding changes no value."""
    if levels.numbers is not None:
        return None
    text = levels.text
    is_ascii = buffers.to_bytes(text)[1].max(initial=0) < 128
    folded = pc.utf8_rtrim(pc.utf8_lower(text if is_ascii else pc.utf8_normalize(text, "NFKD")), ".")
    if pc.any(pc.ends_with(folded, ".0")).as_py():
        folded = pc.replace_substring_regex(folded, r"^(-?[0-9]+)\.0$", r"\1")
    if pc.any(pc.starts_with(folded, "0")).as_py():
        folded = pc.replace_substring_regex(folded, r"^0+([0-9]+)$", r"\1")
    return None if folded.equals(text) else buffers.to_numpy(folded.dictionary_encode().indices, np.int32)


def near_twins(levels: Levels, noun: str, column: str) -> list[str]:
    """Values that differ only in letter case or width, or by a full stop, or as 7 from 7.0 and 007."""
    if (codes := twin_codes(levels)) is None:
        return []
    twins = [np.flatnonzero(codes == code) for code in np.flatnonzero(np.bincount(codes) > 1)[:1]]
    return [
        f"The {noun} {quoted(levels.name(int(one)))} and {quoted(levels.name(int(other)))} in {quoted(column)} "
        "differ only in letter case, punctuation or leading zeros. They count as two; if they are one, mend the data."
        for one, other, *_ in twins
    ]


def odd_rows(scan: Scan) -> list[str]:
    """Rows in an order, or of a sort, that the user may not expect. A row of totals is a row to pandas."""
    notes = []
    source = scan.dataset.source
    shards = list(zip(source.origins, (file.name for file in source.files), strict=True))
    if shards != sorted(shards):
        notes.append(
            "The shards are read in natural order (2 before 10), and pandas and pyarrow list them alphabetically. "
            "Read the parts with split.read, or pad the numbers in the names."
        )
    table, _ = scan.dataset.head[0]
    wordy = []
    for name in [name for name, column in scan.columns.items() if column.kind == "text"][:100]:
        if name in table.column_names and len(table) > 5:
            cells = spell(encode(buffers.whole(table[name][:50]), "text", scan.dataset.spelling))
            is_number = parse_numbers(cells, scan.dataset.spelling.decimal)[1]
            is_word = ~is_number & ~is_blank_or_na(cells)
            if is_word[0] and not is_word[1:].any() and is_number.any():
                wordy.append(name)
    if wordy:
        notes.append(
            f"Row 0 has text in {names(wordy)}, where the rows below have numbers. It is split as a row; "
            "if it holds units or a second header, remove it."
        )
    if _TOTAL.fullmatch(scan.last_label):
        notes.append(
            f"The last row starts with {quoted(scan.last_label)}. It is split as a row; if it holds totals, remove it."
        )
    return notes
