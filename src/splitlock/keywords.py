"""Turning the fields of option models into keywords of the public functions, so that each option is declared once.

Notebooks complete the keywords from the signature that is set here. Editors and type checkers read `signatures.pyi`,
which is generated from the same signatures.
"""

import inspect
from collections.abc import Callable, Collection, Iterable, MutableSequence
from functools import wraps
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from pydantic import BeforeValidator
from pydantic.fields import FieldInfo

from splitlock.errors import OptionError
from splitlock.options import Options
from splitlock.phrases import flag, keyword_of, quoted

Function = TypeVar("Function", bound=Callable[..., Any])

# What scikit-learn and Hugging Face call our options.
_OTHER_NAMES = {
    "test_size": "test",
    "train_size": "train",
    "val_size": "val",
    "n_splits": "folds",
    "n_repeats": "repeats",
    "random_state": "seed",
    "groups": "group",
    "y": "stratify",
    "stratify_by_column": "stratify",
    "max_train_size": "window",
}


def _accepted(field: FieldInfo) -> str:
    """The type of what a caller may pass, which is wider than the one that the model holds."""
    kinds = [field.annotation] if get_origin(field.annotation) in (tuple, Literal) else get_args(field.annotation)
    kind = next(one for one in (*kinds, field.annotation) if one is not type(None))
    kind, *marks = (get_args(kind) if hasattr(kind, "__metadata__") else (kind,)) + tuple(field.metadata)
    if get_origin(kind) is Literal:
        return f"Literal[{', '.join(map(repr, get_args(kind)))}]"
    if get_origin(kind) is tuple:
        return "Several"
    if any(isinstance(mark, BeforeValidator) for mark in marks):
        return "Amount"
    return {str: "Text", int: "Whole"}.get(kind, kind.__name__)


def parameters_of(models: Iterable[type[Options]]) -> list[inspect.Parameter]:
    found: dict[str, inspect.Parameter] = {}
    for name, field in (item for model in models for item in model.model_fields.items()):
        parameter = inspect.Parameter(keyword_of(name), inspect.Parameter.KEYWORD_ONLY, annotation=_accepted(field))
        if not field.is_required():
            parameter = parameter.replace(default=None, annotation=f"{parameter.annotation} | None")
        found.setdefault(parameter.name, parameter)
    return list(found.values())


def _unknown(function: str, name: str, known: Collection[str]) -> OptionError:
    from difflib import get_close_matches

    ours = [_OTHER_NAMES[name]] if _OTHER_NAMES.get(name) in known else get_close_matches(name, known, 1)
    remedy = f"Did you mean {flag(ours[0])}?" if ours else f"See help(splitlock.{function})."
    return OptionError(f"{function} has no keyword {quoted(name)}. {remedy}")


def _plain(value: Any) -> Any:
    """A list of paths or names in another type, such as Hydra's, as a list."""
    is_other = isinstance(value, MutableSequence) and not isinstance(value, list | bytearray)
    return list(value) if is_other else value


def with_keywords(models: Callable[[], Iterable[type[Options]]]) -> Callable[[Function], Function]:
    """Give a function's `**options` one keyword for each field, and refuse any other.

    `models` is called anew each time, since strategies can be registered later.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = {name: one for name, one in signature.parameters.items() if one.kind != one.VAR_KEYWORD}

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            known = {*own, *(keyword_of(name) for model in models() for name in model.model_fields)}
            for name in keywords:
                if name not in known and keyword_of(name.removeprefix("no_")) not in known:
                    raise _unknown(function.__name__, name, known)
            return function(*map(_plain, arguments), **{name: _plain(value) for name, value in keywords.items()})

        added = [parameter for parameter in parameters_of(models()) if parameter.name not in own]
        checked.__signature__ = signature.replace(parameters=[*own.values(), *added])  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate
