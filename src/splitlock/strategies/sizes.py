"""Sizes, in exact arithmetic."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Annotated

from pydantic import BeforeValidator

from splitlock.errors import OptionError
from splitlock.phrases import flag

_SIZE = re.compile(r"(?P<number>[0-9]{1,16}(\.[0-9]{0,30})?|\.[0-9]{1,30}) ?(?P<percent>%)?|[0-9]{1,9}/[1-9][0-9]{0,8}")


def _spell(share: Fraction) -> str:
    for places in range(1, 33):
        if (scaled := share * 10**places).denominator == 1:
            digits = str(scaled.numerator).rjust(places + 1, "0")
            return f"{digits[:-places]}.{digits[-places:]}"
    return str(share)


def parse_size(size: object) -> str:
    """A size in its one spelling: a count in digits, a fraction with a point or a slash."""
    if isinstance(size, Real) and not isinstance(size, Integral) and math.isfinite(size):
        # The float 1/3 stands for a third, not for 0.3333333333333333.
        simple = Fraction(float(size)).limit_denominator(1000)
        size = _spell(simple) if 0 <= float(simple) == float(size) else f"{Decimal(str(size)):f}"
    text = str(size).strip()
    if not (match := _SIZE.fullmatch(text)):
        raise ValueError("give a fraction (0.2 or 20%) or a count (200)")
    if text.isdigit():
        return str(int(text))
    return _spell(Fraction(match["number"] or text) / (100 if match["percent"] else 1))


Size = Annotated[str, BeforeValidator(parse_size)]


def is_count(size: str) -> bool:
    return size.isdigit()


def exact(size: str, total: int) -> Fraction:
    return Fraction(size) * (1 if is_count(size) else total)


def apportion(weights: Sequence[int | Fraction], total: int) -> list[int]:
    """Share `total` by largest remainder. A tie goes to the earlier weight."""
    whole = sum(weights)
    shares = [divmod(weight * total, whole) for weight in weights]
    counts = [int(count) for count, _ in shares]
    for place in sorted(range(len(shares)), key=lambda place: -shares[place][1])[: total - sum(counts)]:
        counts[place] += 1
    return counts


def _option(part: str, size: str) -> str:
    number = int(size) if is_count(size) else float(size) if size == str(float(Fraction(size))) else size
    return flag(part, number) if part in ("train", "val", "test") else flag("part", f"{part}={size}")


def resolve(sizes: Mapping[str, str], total: int, unit: str, notes: list[str]) -> dict[str, int]:
    """Counts for each part. Train, if not given, takes what is left; so does test, if only it is not given."""
    wanted = {part: exact(size, total) for part, size in sizes.items()}
    asked = " ".join(_option(part, size) for part, size in sizes.items())
    for part, amount in wanted.items():
        if not 0 < amount < total:
            raise OptionError(
                f"{_option(part, sizes[part])} asks for {float(amount):,.10g} of {total:,} {unit}. "
                "Give a size above 0 and below the whole."
            )
    left = total - sum(wanted.values())
    # The floats 0.7 and 1 - 0.7 add up to a hair over the whole.
    if left < -Fraction(total, 10**15):
        raise OptionError(f"{asked} ask for {float(total - left):,.10g} of {total:,} {unit}. Give smaller sizes.")
    counts = {part: math.floor(n) if part == "train" else math.ceil(n) for part, n in wanted.items()}
    if "train" in sizes and ((left <= 0 and len(sizes) > 2) or sum(counts.values()) > total):
        counts = dict(zip(wanted, apportion([*wanted.values(), max(left, 0)], total), strict=False))
    elif sizes.keys() <= {"train", "test"}:
        _note_float_rounding(sizes, counts, total, unit, notes)
    spare = total - sum(counts.values())
    if "train" not in counts:
        counts["train"] = spare
    elif "test" not in counts and left > 0:
        counts["test"] = spare
    for part, count in counts.items():
        if count <= 0:
            others = sum(counts.values()) - count
            raise OptionError(
                f"With {asked}, the other parts take {others:,} of {total:,} {unit} and {part} is empty. "
                "Change the sizes."
            )
    return counts


def _note_float_rounding(
    sizes: Mapping[str, str], counts: Mapping[str, int], total: int, unit: str, notes: list[str]
) -> None:
    for part, size in sizes.items():
        rounded = (math.floor if part == "train" else math.ceil)(float(Fraction(size)) * total)
        if not is_count(size) and rounded != counts[part]:
            notes.append(
                f"{_option(part, size)} of {total:,} {unit} is {counts[part]:,}. scikit-learn's float rounding "
                f"gives {rounded:,}: pass {flag(part, rounded)} to match it."
            )
