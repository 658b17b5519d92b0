"""A channel from long work to whoever shows progress. Nothing listens by default."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str, float], None]
listener: ContextVar[Listener] = ContextVar("listener", default=lambda _task, _share: None)


def report(task: str, done: float, total: float) -> None:
    listener.get()(task, min(1.0, done / total) if total else 1.0)
