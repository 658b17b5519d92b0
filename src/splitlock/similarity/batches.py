"""Cutting work into batches of bounded size, and running them on threads."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from splitlock import progress
from splitlock.dataset.tasks import thread_count
from splitlock.rows import Array, Indices, runs_of

T = TypeVar("T")
R = TypeVar("R")


def batches(weights: Array, size: int) -> list[slice]:
    """Cut a sequence into runs that weigh about `size`. An element that weighs more is not divided."""
    ends = np.cumsum(weights, dtype=np.int64)
    found, start = [], 0
    while start < len(ends):
        stop = max(start + 1, int(np.searchsorted(ends, ends[start] - weights[start] + size, side="right")))
        found.append(slice(start, stop))
        start = stop
    return found


def even_batches(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def members_of_ranges(starts: Array, lengths: Array, size: int) -> Iterator[tuple[Indices, Indices]]:
    """Yield every member of every range, with the number of its range, about `size` at a time."""
    for batch in batches(lengths, size):
        ranges = np.repeat(np.arange(batch.start, batch.stop), lengths[batch])
        yield ranges, runs_of(starts[batch], lengths[batch])


def in_threads(task: str, function: Callable[[T], R], inputs: Sequence[T]) -> Iterator[R]:
    """Yield the result for each input, and report progress.

    Results come in the order of the inputs, so nothing that is built from them depends on the number of threads.
    """
    threads = thread_count()
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[R]] = deque()
    try:
        for done in range(len(inputs)):
            for ahead in range(done + len(running), min(done + 2 * threads, len(inputs))):
                running.append(pool.submit(function, inputs[ahead]))
            yield running.popleft().result()
            progress.report(task, done + 1, len(inputs))
    finally:
        pool.shutdown(cancel_futures=True)
