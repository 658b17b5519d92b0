"""Turning the fields of option models into typer options, so that each option is declared once."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from itertools import chain
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer
from pydantic.fields import FieldInfo
from typer.core import TyperCommand, TyperGroup

from splitlock.errors import OptionError
from splitlock.options import Options, Role
from splitlock.phrases import names, shell_flag

Command = TypeVar("Command", bound=Callable[..., None])
Group = tuple[str | None, Iterable[type[Options]]]

_GROUPS: dict[Callable[..., None], tuple[Sequence[Group], Callable[[str], str]]] = {}


def _without_types(parameters: list[Any]) -> list[Any]:
    """Typer would show <bool> beside a shell_flag, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class Program(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))


class Subcommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))


def help_of(field: FieldInfo) -> str:
    has_default = not field.is_required() and field.default not in (None, ()) and not isinstance(field.default, bool)
    return f"{field.description or ''}{f' Default: {field.default}.' if has_default else ''}"


def _is_switch(field: FieldInfo) -> bool:
    return field.annotation is bool or bool in get_args(field.annotation)


def _value(name: str, field: FieldInfo, typed: Any) -> Any:
    if not isinstance(typed, list) or not typed or get_origin(field.annotation) is tuple:
        return typed
    if len(set(typed)) > 1:
        raise OptionError(f"{shell_flag(name)} takes one value here, and was given {names(typed)}. Give it once.")
    if not typed[0] and any(isinstance(mark, Role) for mark in field.metadata):
        raise OptionError(f"{shell_flag(name)} is empty. Name a column, or leave it out.")
    return typed[0]


def _spelling(name: str, field: FieldInfo) -> list[str]:
    return [shell_flag(name), *[shell_flag(f"no_{name}")] * (_is_switch(field) and field.default is not False)]


def _parameter(name: str, field: FieldInfo, panel: str | None, note: str) -> inspect.Parameter:
    # Every value is taken, so that `_value` can refuse a second one where typer would drop the first.
    kind: Any = bool | None if _is_switch(field) else list[str] | None
    # Values stay text here: the model parses them, for the CLI and for Python alike.
    option = typer.Option(
        "/".join(_spelling(name, field)),
        help=help_of(field) + note,
        metavar=field.title or None,
        rich_help_panel=panel,
        show_default=False,
    )
    default = inspect.Parameter.empty if field.is_required() else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])


def with_options(*groups: Group, notes: Callable[[str], str] = lambda _: "") -> Callable[[Command], Command]:
    """Have `declared` give a command's `**options` one option for each field. A group is a help panel's models."""

    def decorate(function: Command) -> Command:
        _GROUPS[function] = groups, notes
        return function

    return decorate


def declared(function: Callable[..., None], words: Sequence[str]) -> Callable[..., None]:
    """The command with its options. Typer takes long over each, so those that `words` do not use are left out.

    All are there for the help, for completion, and for the suggestion that follows a word that is no option.
    """
    groups, notes = _GROUPS.get(function, ((), str))
    own = [item for item in inspect.signature(function).parameters.values() if item.kind != item.VAR_KEYWORD]
    fields: dict[str, tuple[FieldInfo, str | None]] = {}
    for panel, models in groups:
        for name, field in (item for model in models for item in model.model_fields.items()):
            fields.setdefault(name, (field, panel))
    typed = {word.partition("=")[0] for word in words if word.startswith("-")}
    spellings = {name: _spelling(name, field) for name, (field, _) in fields.items()}
    known = {"-o", "--json", *(shell_flag(item.name) for item in own), *chain.from_iterable(spellings.values())}
    added = [
        _parameter(name, field, panel, notes(name))
        for name, (field, panel) in fields.items()
        if not words or not typed <= known or field.is_required() or not typed.isdisjoint(spellings[name])
    ]

    @wraps(function)
    def command(**arguments: Any) -> None:
        options = {name: _value(name, fields[name][0], arguments[name]) for name in fields if name in arguments}
        function(**arguments | options)

    command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    command.__annotations__ = {item.name: item.annotation for item in [*own, *added]}
    return command


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != []}
