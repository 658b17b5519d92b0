"""Every strategy, by name and version. The CLI, replay, audit, update and the contract tests all start from here."""

from collections.abc import Callable, Mapping

from splitlock.errors import ManifestError, OptionError
from splitlock.manifest.models import StrategyRecord
from splitlock.phrases import flag, quoted
from splitlock.strategies.bootstrap import BOOTSTRAP, BOOTSTRAP_2
from splitlock.strategies.declaration import Strategy
from splitlock.strategies.hash import HASH, HASH_2
from splitlock.strategies.holdout import HOLDOUT, HOLDOUT_2
from splitlock.strategies.imported import FROM_SPLITTER, IMPORTED
from splitlock.strategies.kfold import KFOLD, KFOLD_2
from splitlock.strategies.leave_out import LEAVE_OUT, LEAVE_OUT_2
from splitlock.strategies.params import Params
from splitlock.strategies.predefined import PREDEFINED, PREDEFINED_2
from splitlock.strategies.subsets import SUBSETS
from splitlock.strategies.time import TIME_SPLIT, TIME_SPLIT_2

REGISTRY: dict[tuple[str, int], Strategy] = {}
STRATEGIES: dict[str, Strategy] = {}
"""The newest version of each strategy that can be drawn."""


def register(*strategies: Strategy) -> None:
    for strategy in strategies:
        REGISTRY[strategy.name, strategy.version] = strategy
        if strategy.draw and strategy.version >= STRATEGIES.get(strategy.name, strategy).version:
            STRATEGIES[strategy.name] = strategy


register(HOLDOUT, KFOLD, LEAVE_OUT, PREDEFINED, BOOTSTRAP, TIME_SPLIT, HASH, IMPORTED, FROM_SPLITTER)
register(HOLDOUT_2, KFOLD_2, LEAVE_OUT_2, PREDEFINED_2, BOOTSTRAP_2, TIME_SPLIT_2, HASH_2, SUBSETS)


def strategy_named(name: str, version: int | None = None) -> Strategy:
    found = STRATEGIES.get(str(name).lower().replace("_", "-"))
    if found is None:
        raise OptionError(f"There is no strategy {quoted(name)}. Choose from {', '.join(STRATEGIES)}.")
    return found if version is None else REGISTRY[found.name, version]


def with_variants() -> list[Strategy]:
    """Everything that `create` can draw."""
    return [found for strategy in STRATEGIES.values() for found in (strategy, *strategy.variants)]


def _field_of(strategy: Strategy, option: str) -> str | None:
    """A field ends in an underscore where the option's own name is taken."""
    return next((name for name in (option, f"{option}_") if name in strategy.params.model_fields), None)


def takers_of(option: str, spell: Callable[[str], str] = flag) -> list[str]:
    """A variant is named only for the options that its strategy does not take by itself."""
    return [
        " ".join([found.name, *map(spell, [] if option in found.chosen_by else found.chosen_by[:1])])
        for strategy in STRATEGIES.values()
        for found in ([strategy] if _field_of(strategy, option) else strategy.variants)
        if _field_of(found, option)
    ]


def parse_params(strategy: Strategy, options: Mapping[str, object]) -> Params:
    """The parameters that a user gave. An option of another strategy is an error that says whose it is."""
    given = {_field_of(strategy, name) or name: value for name, value in options.items() if value is not None}
    own = strategy.params.extract(given)
    for name, value in given.items():
        option = name.removeprefix("no_")
        if not (takers := takers_of(option)):
            raise OptionError(f"{strategy.name} has no option {flag(name)}.")
        shown = flag(option, False if value is False or name != option else None)
        if chosen := [flag(choice) for choice in strategy.chosen_by if choice in own]:
            raise OptionError(f"{strategy.name} with {chosen[0]} cannot honour {shown}. Leave out one of the two.")
        raise OptionError(f"{strategy.name} cannot honour {shown}. It is an option of {', '.join(takers)}.")
    return strategy.params.parse(own)


def recorded_strategy(record: StrategyRecord) -> tuple[Strategy, Params]:
    """A manifest's strategy and parameters. A strategy that this release lacks declares nothing."""
    if (strategy := REGISTRY.get((record.name, record.version))) is None:
        return Strategy(record.name, record.version, Params), Params()
    strategy = strategy.variant_for(record.params)
    try:
        return strategy, strategy.params.parse(record.params)
    except OptionError as error:
        raise ManifestError(f"The manifest's recipe is not valid: {error} Restore it from git.") from None
