"""Where read and hash tasks run: local threads, or an executor that the user passes."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from splitlock.errors import DataError, import_extra
from splitlock.phrases import flag, speak_in_flags, speaks_in_flags, without_credentials

T = TypeVar("T")
Future = Any

_KEPT_BY_MALLOC = 24 << 20


def thread_count() -> int:
    asked = os.environ.get("SPLITLOCK_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 16)


def _in_language(in_flags: bool, task: Callable[..., T], *arguments: Any) -> T:
    """Run a task on a worker, so that its errors name options as the caller does."""
    speak_in_flags(in_flags)
    return task(*arguments)


class Runner:
    def __init__(self, executor: Any) -> None:
        self.executor = executor
        # A Dask client keeps results on its workers and accepts a future in place of an argument.
        self.is_cluster = hasattr(executor, "nthreads")
        self.width = max(2, sum(executor.nthreads().values())) if self.is_cluster else thread_count()

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future:
        if self.is_cluster:
            return self.executor.submit(partial(_in_language, speaks_in_flags(), task), *arguments, pure=False)
        return self.executor.submit(task, *arguments)

    def argument(self, future: Future) -> Any:
        """A task's result, to hand to another task without fetching it from a cluster."""
        return future if self.is_cluster else future.result()

    def apply(self, cheap: Callable[[Any], T], future: Future) -> T:
        result: T = self.submit(cheap, future).result() if self.is_cluster else cheap(future.result())
        return result

    def ahead(self, submitted: Iterable[T]) -> Iterator[T]:
        """Keep the workers busy with a bounded number of tasks in flight, in order."""
        window: deque[T] = deque()
        for item in submitted:
            window.append(item)
            if len(window) > self.width:
                yield window.popleft()
        while window:
            yield window.popleft()


def in_threads(task: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """`map` on local threads. A single item is not worth one."""
    items = iter(items)
    if len(first := list(islice(items, 2))) < 2:
        yield from map(task, first)
        return
    with running(None) as runner:
        yield from (done.result() for done in runner.ahead(runner.submit(task, item) for item in chain(first, items)))


@contextmanager
def running(executor: Any) -> Iterator[Runner]:
    """`executor` is None, a `concurrent.futures` executor, a Dask client or a scheduler's address."""
    from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor

    if executor is None:
        # Once it has freed a block this large, glibc keeps the memory of a batch's arrays for the next batch.
        bytes(_KEPT_BY_MALLOC)
        pool = ThreadPoolExecutor(thread_count())
        try:
            yield Runner(pool)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    elif isinstance(executor, str):
        distributed = import_extra("distributed", "dask", flag("scheduler"))
        try:
            client = distributed.Client(executor, timeout=10, set_as_default=False)
        except (OSError, ValueError):
            raise DataError(
                f"No Dask scheduler answers at {without_credentials(executor)}. Check the address, or leave out "
                f"{flag('scheduler')}."
            ) from None
        with client, running(client) as runner:
            yield runner
    else:
        try:
            yield Runner(executor)
        except Exception as error:
            lost = isinstance(error, BrokenExecutor | CancelledError)
            if lost or type(error).__module__.startswith("distributed"):
                raise DataError(
                    f"The workers could not finish ({type(error).__name__}). Check that they are up, "
                    "have splitlock installed and can read the data at the same path."
                ) from None
            raise
