"""Every strategy. The CLI, replay, the reference and the contract tests all start from this list."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from splitlock.errors import OptionError
from splitlock.phrases import flag, quoted
from splitlock.rows import Draw
from splitlock.strategies.bootstrap import Bootstrap, draw_bootstrap
from splitlock.strategies.hash import Hash, draw_hash
from splitlock.strategies.holdout import Holdout, draw_holdout
from splitlock.strategies.kfold import KFold, draw_kfold
from splitlock.strategies.leave_out import LeaveOut, draw_leave_out
from splitlock.strategies.params import Params
from splitlock.strategies.predefined import Predefined, draw_predefined
from splitlock.strategies.sample import Context, Sample
from splitlock.strategies.time import Time, draw_time


@dataclass(frozen=True)
class Strategy:
    name: str
    version: int
    """Raised whenever the output would change. A released version never changes its output."""
    params: type[Params]
    draw: Callable[[Any, Sample, Context], list[Draw]]
    cover: Callable[[Any], str | None] = lambda _: None
    """The part that holds each row once in each repeat."""
    resampled: Callable[[Any], bool] = lambda _: False

    def parse(self, options: Mapping[str, object]) -> Params:
        given = {name: value for name, value in options.items() if value is not None}
        own = self.params.extract(given)
        for name, value in given.items():
            option = name.removeprefix("no_")
            takers = [other.name for other in STRATEGIES.values() if option in other.params.model_fields]
            if not takers:
                raise OptionError(f"There is no option {quoted(flag(name))}. See `splitlock create --help`.")
            shown = flag(f"no_{name}" if value is False and name == option else name)
            raise OptionError(f"{self.name} cannot honour {shown}. It is an option of {', '.join(takers)}.")
        return self.params.parse(own)


STRATEGIES = {
    strategy.name: strategy
    for strategy in (
        Strategy("holdout", 1, Holdout, draw_holdout),
        Strategy("kfold", 1, KFold, draw_kfold, cover=lambda params: "val" if params.test else "test"),
        Strategy("leave-out", 1, LeaveOut, draw_leave_out, cover=lambda params: "test" if params.p == 1 else None),
        Strategy("predefined", 1, Predefined, draw_predefined),
        Strategy("bootstrap", 1, Bootstrap, draw_bootstrap, resampled=lambda params: params.replace),
        Strategy("time", 1, Time, draw_time),
        Strategy("hash", 1, Hash, draw_hash, cover=lambda params: "test" if params.folds else None),
    )
}


def strategy_named(name: str) -> Strategy:
    found = STRATEGIES.get(str(name).lower().replace("_", "-"))
    if found is None:
        raise OptionError(f"There is no strategy {quoted(name)}. Choose from {', '.join(STRATEGIES)}.")
    return found
