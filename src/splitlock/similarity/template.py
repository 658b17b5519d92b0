"""Finding a prompt template, which would make every text similar to every other."""

from collections import Counter
from itertools import takewhile
from statistics import median

import numpy as np
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.rows import Indices

_FEWEST_TEXTS = 50
_SAMPLE = 101
_RUN = 5
"""Passages are pieced together from runs of this many words."""
_SHORTEST_PASSAGE = 24
_SHORTEST_REST = 16
_WORDS_AT_EACH_END = 2000


def _runs(text: str) -> list[tuple[str, ...]]:
    words = text.split()
    if len(words) > 2 * _WORDS_AT_EACH_END:
        # The empty word keeps a run that spans the cut from being found in any text.
        words[_WORDS_AT_EACH_END:-_WORDS_AT_EACH_END] = [""]
    return list(zip(*(words[start:] for start in range(_RUN)), strict=False))


def _shared_passages(sample: list[str]) -> list[str]:
    """Return the commonest stretches in which every run of words occurs in most of the sample."""
    runs = list(map(_runs, sample))
    holders = Counter(run for of_text in runs for run in set(of_text))
    if 2 * max(holders.values(), default=0) <= len(sample):
        return []
    passages: Counter[str] = Counter()
    for of_text in runs:
        words: list[str] = []
        for run in [*of_text, ()]:
            if 2 * holders.get(run, 0) > len(sample):
                words += run[-1:] if words else run
            elif words:
                passages.update(f" {part.strip()} " for part in " ".join(words).split("  "))
                words = []
    return [passage for passage, _ in passages.most_common(100) if len(passage) >= _SHORTEST_PASSAGE]


def _shared_ends(texts: list[str]) -> list[str]:
    """Return the words that all these texts start with, and those that they end with, such as "Answer:".

    These are too short to be cut wherever they occur, so they are anchored as in a regular expression.
    """
    words = [text.split() for text in texts]
    start = list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False)))
    end = list(takewhile(lambda column: len(set(column)) == 1, zip(*map(reversed, words), strict=False)))
    ends = ("^ {} ", start), (" {} $", end[::-1])
    return [form.format(" ".join(column[0] for column in shared)) for form, shared in ends if shared]


def find_template(texts: Arrow, among: Indices, known: tuple[str, ...]) -> tuple[str, ...]:
    """Return the passages beyond the `known` ones that most of the texts `among` share, if they amount to a template.

    The texts are distinct and in normal form. Passages are a template when they are at least a third of a typical
    text, and that text still says something without them. Texts that differ only in a number or a word are near-copies
    of each other, and have no template.
    """
    if len(among) < _FEWEST_TEXTS:
        return ()
    # The steps of the golden ratio do not fall in with data whose kinds of text take turns.
    chosen = among[np.unique((np.arange(_SAMPLE) * 40503 % 65536) * len(among) // 65536)]
    sample = rests = without_template(buffers.take(texts, chosen), known).to_pylist()
    template = []
    for passage in sorted(_shared_passages(sample), key=len, reverse=True):
        if 2 * sum(passage in text for text in rests) > len(sample):
            template.append(passage)
            rests = [text.replace(passage, " ") for text in rests]
    cut = [(len(text), len(rest)) for text, rest in zip(sample, rests, strict=True) if rest != text]
    if not cut or median(rest for _, rest in cut) < _SHORTEST_REST:
        return ()
    if median(3 * rest - 2 * whole for whole, rest in cut) > 0:
        return ()
    return (*template, *_shared_ends([rest for text, rest in zip(sample, rests, strict=True) if rest != text]))


def without_template(texts: Arrow, template: tuple[str, ...]) -> Arrow:
    """Cut the passages out of texts in normal form. A text that is nothing but the template stays whole."""
    if not template:
        return texts
    rests = texts
    for passage in template:
        # The normal form has no character that means something in a regular expression.
        is_anchored = passage != passage.strip("^$")
        rests = (pc.replace_substring_regex if is_anchored else pc.replace_substring)(rests, passage, " ")
    return pc.if_else(buffers.from_numpy(buffers.lengths(rests) > 1), rests, texts)
