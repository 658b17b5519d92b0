"""An update that cannot be shown to be sound."""

from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import command, quoted
from splitlock.strategies.registry import recorded_strategy

REDRAW = f"Draw new splits with {command('create')}, and treat earlier results as not comparable."


class RefusedError(Exception):
    """It becomes a failed check, and nothing is written."""

    def __init__(self, code: str, message: str, next_step: str) -> None:
        super().__init__(message)
        self.code, self.message, self.next_step = code, message, next_step


def no_sound_update(stored: StoredManifest, why: str) -> RefusedError:
    title = recorded_strategy(stored.document.strategy)[0].title
    return RefusedError("no_sound_update", f"{quoted(title)} has no sound update here: {why}.", REDRAW)
