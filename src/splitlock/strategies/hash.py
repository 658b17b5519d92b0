"""A row's part from SHA-256 of the seed and its key or group, so that it never moves as the data grows."""

import hashlib
from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from splitlock.errors import OptionError
from splitlock.phrases import flag
from splitlock.rows import REST, Array, Draw, Labelled, Labelling, Rows, label_type
from splitlock.strategies.declaration import Linking, NewRows, Strategy
from splitlock.strategies.params import FOLDS, Grouped, Parted
from splitlock.strategies.sample import Context, Named, Sample
from splitlock.strategies.sizes import is_count

_BATCH = 1 << 14


class Hash(Grouped, Parted):
    example = "data.csv --key id --test 0.1 --val 0.1"

    folds: Annotated[int | None, FOLDS] = None

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        if len(self.group) > 1 or self.group_duplicates:
            raise ValueError(
                f"hash takes one {flag('group')} (A+B is one) and no {flag('group_duplicates', True)}: a new row "
                "could link two groups, and one of them would have to move."
            )
        if self.folds == 1 or (self.folds and self.sizes()):
            raise ValueError(f"hash takes sizes, or {flag('folds')} of 2 or more. Give one of the two.")
        if any(is_count(size) or not 0 < Fraction(size) < 1 for size in self.sizes().values()):
            raise ValueError("hash takes fractions above 0 and below 1: a count cannot hold as the data grows.")
        if (total := sum(map(Fraction, self.sizes().values()))) > 1 or (total == 1 and not self.train):
            raise ValueError(f"The sizes add up to {float(total):g} and leave nothing for train. Lower them.")
        return self

    @property
    def cover(self) -> str | None:
        return "test" if self.folds else None

    def completed(self, inherited: Collection[str]) -> Self:
        return self if self.folds else super().completed(inherited)

    def bounds(self) -> list[tuple[str, int]]:
        """Each part or fold, with the hash that its range stops before. Test starts at 0, and train is last."""
        shares = {part: Fraction(size) for part, size in reversed(self.sizes().items())}
        if self.folds:
            shares = {str(fold): Fraction(1, self.folds) for fold in range(self.folds)}
        elif (left := 1 - sum(shares.values(), Fraction())) and not (self.train and self.test):
            shares = {"test": left, **shares} if self.train else {**shares, "train": left}
        bounds, total = [], Fraction()
        for part, share in shares.items():
            total += share
            bounds.append((part, int(total * 2**64)))
        return bounds


def hash_labels(params: Hash, ids: Named, seed: int) -> Array:
    """For each row, its place in `params.bounds()`."""
    hashes, digest = np.empty(len(ids.names), np.uint64), type(hashlib.sha256()).digest
    for start in range(0, len(hashes), _BATCH):
        texts = map(str.encode, map(f"{seed}:".__add__, ids.names[start : start + _BATCH]))
        hashes[start : start + _BATCH] = np.frombuffer(b"".join(map(digest, map(hashlib.sha256, texts))), ">u8")[::4]
    lasts = np.array([max(stop, 1) - 1 for _, stop in params.bounds()], np.uint64)
    places = np.searchsorted(lasts, hashes)
    return places.astype(label_type(len(lasts)))[ids.codes.values]


def draw_hash(params: Hash, sample: Sample, context: Context) -> list[Draw]:
    if sample.ids is None:
        raise OptionError(f"hash needs {flag('key')}, the column that identifies a row, or {flag('group')}.")
    labels, bounds = Labelling(hash_labels(params, sample.ids, context.seed)), params.bounds()
    for place in np.flatnonzero(np.bincount(labels.labels, minlength=len(bounds))[: len(bounds)] == 0)[:1]:
        name = f"fold {place}" if params.folds else bounds[place][0]
        raise OptionError(
            f"None of the {sample.ids.codes.count:,} ids hashes into {name}. With so few, use holdout or kfold."
        )
    if params.folds:
        return [
            Draw(f"fold-{fold}", {"train": REST, "test": Labelled(labels, fold)}, fold=fold)
            for fold in range(params.folds)
        ]
    context.asked = {part: round(Fraction(size) * sample.rows) for part, size in params.sizes().items()}
    parts: dict[str, Rows] = {part: Labelled(labels, place) for place, (part, _) in enumerate(bounds)}
    return [Draw("hash", parts)]


HASH = Strategy(
    "hash",
    1,
    Hash,
    draw_hash,
    lambda _: NewRows.DRAWN_AGAIN,
    unlisted_are_unused=True,
    needs_ids=True,
    hash_ranges=lambda params: [(int(part) if params.folds else part, stop) for part, stop in params.bounds()],
)
HASH_2 = replace(HASH, version=2, refines=1, links=Linking.AS_IDS)
