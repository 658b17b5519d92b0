"""Finding a prompt template, which would make every text similar to every other."""

from collections import Counter
from statistics import median

import numpy as np
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow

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


def find_template(texts: Arrow) -> tuple[str, ...]:
    """Return the passages that most of these distinct texts in normal form share, if they amount to a template.

    They do when they are at least a third of a typical text, and that text still says something without them.
    Texts that differ only in a number or a word are near-copies of each other, and have no template.
    """
    if len(texts) < _FEWEST_TEXTS:
        return ()
    # The steps of the golden ratio do not fall in with data whose kinds of text take turns.
    chosen = np.unique((np.arange(_SAMPLE) * 40503 % 65536) * len(texts) // 65536)
    sample = rests = buffers.take(texts, chosen).to_pylist()
    template = []
    for passage in sorted(_shared_passages(sample), key=len, reverse=True):
        if 2 * sum(passage in text for text in rests) > len(sample):
            template.append(passage)
            rests = [text.replace(passage, " ") for text in rests]
    cut = [(len(text), len(rest)) for text, rest in zip(sample, rests, strict=True) if rest != text]
    if not cut or median(rest for _, rest in cut) < _SHORTEST_REST:
        return ()
    return tuple(template) if median(3 * rest - 2 * whole for whole, rest in cut) <= 0 else ()


def without_template(texts: Arrow, template: tuple[str, ...]) -> Arrow:
    """Cut the passages out of texts in normal form. A text that is nothing but the template stays whole."""
    rests = texts
    for passage in template:
        rests = pc.replace_substring(rests, passage, " ")
    return pc.if_else(buffers.from_numpy(np.diff(buffers.to_bytes(rests)[0]) > 1), rests, texts)
