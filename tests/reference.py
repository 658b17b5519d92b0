"""A second implementation of docs/format.md: plain, slow, and sharing no code with the package.

Reading a manifest takes the standard library alone. The content digest also needs BLAKE3.
"""

import base64
import datetime as dt
import hashlib
import json
import math
import re
import struct
from decimal import Decimal


def canonical(value):
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be"))
        return "{" + ",".join(f"{canonical(key)}:{canonical(value[key])}" for key in keys) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def manifest_digest(manifest):
    body = {key: value for key, value in manifest.items() if key != "digest"}
    body["dataset"] = {key: value for key, value in body["dataset"].items() if key != "path"}
    return "sha256:" + hashlib.sha256(canonical(body).encode()).hexdigest()


def unpack(text, bits, count):
    raw = base64.b64decode(text, validate=True)
    assert len(raw) == math.ceil(count * bits / 8)
    windows = (int.from_bytes(raw[place * bits // 8 : place * bits // 8 + 5], "little") for place in range(count))
    return [window >> (place * bits % 8) & (2**bits - 1) for place, window in enumerate(windows)]


def row_list(form, rows):
    if isinstance(form, list):
        return form
    if "ranges" in form:
        return [row for start, stop in form["ranges"] for row in range(start, stop)]
    if "mask" in form:
        return [row for row, bit in enumerate(unpack(form["mask"], 1, rows)) if bit]
    return unpack(form["packed"], form["bits"], form["count"])


def part_of(splits, position, part, rows, available):
    form = splits[position]["indices"][part]
    if form == "rest":
        others = [
            part_of(splits, position, other, rows, available) for other in splits[position]["indices"] if other != part
        ]
        return sorted(set(available).difference(*others))
    if isinstance(form, dict) and "same_as" in form:
        return part_of(splits, form["same_as"], part, rows, available)
    if isinstance(form, dict) and "label" in form:
        labels = splits[form["of"]]["labels"]
        return [
            row for row, label in enumerate(unpack(labels["packed"], labels["bits"], rows)) if label == form["label"]
        ]
    return row_list(form, rows)


def read_splits(manifest):
    """Each split and inner split, by name."""
    rows = manifest["dataset"]["rows"]
    available = set(range(rows)) - set(row_list(manifest["dataset"].get("dropped", []), rows))
    found = {}
    for position, split in enumerate(manifest["splits"]):
        parts = found[split["name"]] = {
            part: part_of(manifest["splits"], position, part, rows, available) for part in split["indices"]
        }
        for place, inner in enumerate(split.get("inner", [])):
            found[f"{split['name']}/{inner['name']}"] = {
                part: part_of(split["inner"], place, part, rows, parts["train"]) for part in inner["indices"]
            }
    return found


MISSING = (0, 0, b"")
MASK = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15
NA = {
    "",
    "NA",
    "N/A",
    "n/a",
    "<NA>",
    "#NA",
    "#N/A",
    "#N/A N/A",
    "NULL",
    "null",
    "None",
    "NaN",
    "nan",
    "-NaN",
    "-nan",
    "1.#IND",
    "-1.#IND",
    "1.#QNAN",
    "-1.#QNAN",
}
NUMBER = re.compile(r"[+-]?(((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)", re.I | re.A)
TIME = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d)(?::(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?)?(Z|[+-]\d\d(?::?\d\d)?)?)?",
    re.A,
)


def with_bytes(tag, raw):
    return tag, len(raw), raw


def text(value):
    return with_bytes(2, value.replace("\r\n", "\n").replace("\r", "\n").encode()) if value else MISSING


def number(value):
    return MISSING if value != value else (1, struct.unpack("<Q", struct.pack("<d", value + 0.0))[0], b"")


def number_in(spelled):
    if not NUMBER.fullmatch(spelled):
        return None
    value = float(spelled)
    digits = re.sub(r"\D", "", spelled.lower().split("e")[0]).lstrip("0")
    if "inf" in spelled.lower() or (abs(value) < 2**53 and len(digits) <= 17):
        return number(value)
    if math.isinf(value) or re.fullmatch(r"[+-]?\d+", spelled):
        return None
    prints = [repr(value), f"{value:.{len(digits) - 1}e}"]
    return number(value) if value and Decimal(spelled) in map(Decimal, prints) else None


def instant(nanoseconds, zoned):
    if nanoseconds % 1000 == 0:
        return 4 + 2 * zoned, nanoseconds // 1000 & MASK, b""
    return 5 + 2 * zoned, nanoseconds & MASK, b""


def since_1970(moment):
    return (moment - dt.datetime(1970, 1, 1, tzinfo=moment.tzinfo and dt.UTC)) // dt.timedelta(microseconds=1) * 1000


def time_in(spelled):
    if not (match := TIME.fullmatch(spelled)):
        return None
    *fields, fraction, zone = match.groups()
    hours, minutes = divmod(int((zone or "Z")[1:].replace(":", "").ljust(4, "0")), 100)
    try:
        moment = dt.datetime(*(int(field or 0) for field in fields))
    except ValueError:
        return None
    east = (hours * 60 + minutes) * 60 * 10**9 * (-1 if zone and zone[0] == "-" else 1)
    nanoseconds = since_1970(moment) + int((fraction or "").ljust(9, "0")) - east
    if hours > 23 or minutes > 59 or (nanoseconds % 1000 and not 1678 <= moment.year <= 2261):
        return None
    return instant(nanoseconds, zone is not None)


def from_text(value, kind):
    trimmed = value.strip(" \t")
    boolean = {"false": (3, 0, b""), "true": (3, 1, b"")}
    parse = {
        "number": number_in,
        "digits": lambda _: number_in(value) if re.fullmatch("0|-?[1-9][0-9]*", value) else None,
        "time": time_in,
        "boolean": lambda cell: boolean.get(cell.lower()),
    }.get(kind)
    if parse is None:
        return text(value)
    return MISSING if trimmed in NA else parse(trimmed) or text(value)


def serialised(found):
    return struct.pack("<BQ", *found[:2]) + found[2]


def cell(value, kind="text"):
    """A value whose type fits its column's kind, or text."""
    if value is None:
        return MISSING
    if isinstance(value, str):
        return from_text(value, kind)
    if isinstance(value, bool):
        return 3, int(value), b""
    if isinstance(value, int):
        return number(value) if abs(value) < 2**53 else text(str(value))
    if isinstance(value, float):
        return number(value)
    if isinstance(value, dt.datetime):
        return instant(since_1970(value), value.tzinfo is not None)
    if isinstance(value, dt.date):
        return cell(dt.datetime(value.year, value.month, value.day))
    if isinstance(value, bytes):
        return with_bytes(8, value)
    if isinstance(value, list):
        return with_bytes(9, b"".join(serialised(cell(item)) for item in value))
    fields = [(name, cell(value[name])) for name in sorted(value)]
    return with_bytes(
        10, b"".join(serialised(text(name)) + serialised(found) for name, found in fields if found != MISSING)
    )


def blake3(raw):
    from blake3 import blake3 as hasher

    return hasher(raw).digest()


def column_digest(cells):
    digests = b""
    for start in range(0, len(cells), 4096):
        tags, words, raws = zip(*cells[start : start + 4096], strict=True)
        digests += blake3(struct.pack(f"<{len(words)}Q", *words) + bytes(tags) + b"".join(raws))
    return blake3(digests)


def mix(x):
    x &= MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def cell_hash(found):
    tag, word, raw = found
    pieces = [int.from_bytes(raw[start : start + 8], "little") for start in range(0, len(raw), 8)]
    return mix(tag * GOLDEN + word + sum(mix(piece * (2 * place + 1) * GOLDEN) for place, piece in enumerate(pieces)))


def coarse(found):
    value = struct.unpack("<d", struct.pack("<Q", found[1]))[0]
    if found[0] != 1 or math.isinf(value) or value.is_integer():
        return found
    return number(struct.unpack("<f", struct.pack("<f", value))[0])


def top(total):
    return f"{(total & MASK) >> 32:08x}"


def sequence(hashes):
    return top(sum(found * pow(GOLDEN, place, 2**64) for place, found in enumerate(hashes)))


def fingerprint(columns, kinds):
    """The manifest's `dataset.content`, for a dict of lists of values."""
    cells = {name: [cell(value, kinds[name]) for value in values] for name, values in columns.items()}
    count = len(next(iter(cells.values())))
    entries, rows = [], [0] * count
    for name, found in cells.items():
        rows = [row + factor(name) * cell_hash(one) for row, one in zip(rows, found, strict=True)]
        hashes = [cell_hash(coarse(one)) for one in found]
        entries.append(
            {
                "name": name,
                "kind": kinds[name],
                "missing": found.count(MISSING),
                "digest": column_digest(found).hex(),
                "order": top(sum(hashes)) + sequence(hashes),
            }
        )
    named = (
        struct.pack("<Q", len(name.encode())) + name.encode() + column_digest(cells[name]) for name in sorted(cells)
    )
    size = next(2**power for power in range(3, 64) if 64 * 2**power >= count)
    return {
        "digest": blake3(struct.pack("<Q", count) + b"".join(named)).hex(),
        "columns": entries,
        "unordered": f"{sum(map(mix, rows)) & MASK:016x}",
        "ranges": "".join(sequence(rows[start : start + size]) for start in range(0, count, size)),
    }


def factor(name):
    return int.from_bytes(blake3(name.encode())[:8], "little") | 1


def id_hash(id):
    return cell_hash(text(id))


def group_hash(ids):
    """The mark of a group, given each of its columns' ids by name."""
    return (1 + sum(factor(name) * id_hash(id) for name, id in ids.items())) & MASK


def serials(manifest):
    rows, origin = manifest["dataset"]["rows"], manifest["origin"]
    return row_list(origin.get("serials", list(range(rows))), origin.get("issued", rows))


def stream(secret, length):
    from blake3 import blake3 as hasher

    return hasher(secret, derive_key_context="splitlock 2 paths").digest(length)


def xor(one, other):
    return bytes(a ^ b for a, b in zip(one, other, strict=True))


def read_side_file(manifest, raw, contents=()):
    """The marks of the rows and then of the former rows, the former rows' serials and sides, and the paths.

    `contents` are the BLAKE3 digests, in hex, of some of the dataset's files.
    """
    assert blake3(raw).hex() == manifest["dataset"]["tracked"]
    rows = manifest["dataset"]["rows"]

    def arrays(source, names, count, code):
        size = struct.calcsize(f"<{count}{code}")
        found = {name: list(struct.unpack_from(f"<{count}{code}", source, at * size)) for at, name in enumerate(names)}
        return found, source[size * len(names) :]

    if raw[:16] == b"splitlock rows 1":
        names = ["values", "key" if "key" in manifest["dataset"] else "path"][: struct.unpack_from("<I", raw, 24)[0]]
        return {"marks": arrays(raw[32:], names, rows, "Q")[0], "serials": [], "sides": {}, "paths": None}
    end = 24 + struct.unpack_from("<Q", raw, 16)[0]
    table = json.loads(raw[24:end])
    marks, rest = arrays(raw[end:], table["open"], rows + table["former"], "Q")
    sides, rest = arrays(rest, [None, *table["axes"]], table["former"], "i")
    locks, rest, paths = [rest[40 * at :][:40] for at in range(table["locks"])], rest[40 * table["locks"] :], None
    for opened in (xor(lock, stream(content.encode(), 40)) for lock in locks for content in contents):
        if opened[:8] == bytes(8) and paths is None:
            hidden, names = arrays(
                xor(rest, stream(opened[8:], len(rest))), table["masked"], rows + table["former"], "Q"
            )
            marks, paths = marks | hidden, names.decode().split("\0")
    return {"marks": marks, "serials": sides.pop(None), "sides": sides, "paths": paths}
