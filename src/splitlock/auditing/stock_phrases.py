"""Stock phrases that are in two parts. They do not count as copies, but a much repeated question looks the same."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from splitlock.auditing.crossings import MOST_EXAMPLES, clusters_of_lowest, splits_that_part
from splitlock.auditing.scanning import Scanned
from splitlock.phrases import counted, listed, quoted
from splitlock.rows import Hashes
from splitlock.similarity.row_matches import rows_joined_by
from splitlock.similarity.text_fields import TextField


def _described(phrase: Hashes, stocks: Sequence[TextField], scanned: Scanned) -> dict[str, Any]:
    stock = next(stock for stock in stocks if (stock.folded == phrase).any())
    first = int((stock.folded == phrase).argmax())
    text = None if stock.texts is None else stock.texts[first].as_py()[:600]
    return {"on": stock.name, "text": text, "place": scanned.places.name(int(stock.rows[first]))}


def shared_stock_phrases(fields: Sequence[TextField], scanned: Scanned) -> tuple[list[dict[str, Any]], int]:
    """For the first split that parts any: those with the most held-out rows, in detail, and how many there are."""
    if not (stocks := [field.stock for field in fields if field.stock]):
        return [], 0
    phrases = np.unique(np.concatenate([stock.folded for stock in stocks]))
    # A phrase that is stock in one field may be an ordinary text in another.
    rows, hashes = (np.concatenate([getattr(one, name) for one in (*stocks, *fields)]) for name in ("rows", "folded"))
    is_stock = np.isin(hashes, phrases, kind="sort")
    total = scanned.scan.rows
    codes, rows = np.divmod(np.unique(np.searchsorted(phrases, hashes[is_stock]) * total + rows[is_stock]), total)
    for split, parts, sides in splits_that_part(clusters_of_lowest(rows_joined_by(codes, rows, total)), scanned.splits):
        width = len(parts) + 1
        counts = np.bincount(codes * width + sides[rows], minlength=len(phrases) * width).reshape(-1, width)[:, :-1]
        if len(shared := np.flatnonzero(np.count_nonzero(counts, axis=1) > 1)):
            worst = shared[np.argsort(-counts[shared, 1:].sum(axis=1), kind="stable")[:MOST_EXAMPLES]]
            return [
                _described(phrases[code], stocks, scanned)
                | {"split": split, "rows": dict(zip(parts, counts[code].tolist(), strict=True))}
                for code in worst
            ], len(shared)
    return [], 0


def stock_warning(found: Sequence[dict[str, Any]], total: int, is_several: bool) -> str:
    def said(phrase: dict[str, Any]) -> str:
        text = quoted(phrase["text"]) if phrase["text"] else f"that of {phrase['place']}"
        rows = ", ".join(f"{count:,} in {part}" for part, count in phrase["rows"].items() if count)
        return f"{text} in {quoted(phrase['on'])} (rows: {rows})"

    where = f" in {found[0]['split']}" if is_several else ""
    return (
        f"{counted(total, 'much repeated text')} shared between parts{where}: {listed(map(said, found), total, 3)}. "
        "Such stock phrases are not counted as copies. If one is a question, and not boilerplate, it is a leak."
    )
