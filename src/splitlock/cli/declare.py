"""Turning the fields of option models into typer options, so that each option is declared once."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer
from pydantic.fields import FieldInfo
from typer.core import TyperCommand, TyperGroup

from splitlock.options import Options
from splitlock.phrases import shell_flag

Command = TypeVar("Command", bound=Callable[..., None])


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


def _parameter(name: str, field: FieldInfo, panel: str | None, note: str) -> inspect.Parameter:
    kind: Any = str | None
    spelling = shell_flag(name)
    if field.annotation is bool or bool in get_args(field.annotation):
        kind = bool | None
        spelling += "" if field.default is False else f"/{shell_flag('no_' + name)}"
    elif get_origin(field.annotation) is tuple:
        kind = list[str] | None
    # Values stay text here: the model parses them, for the CLI and for Python alike.
    option = typer.Option(
        spelling, help=help_of(field) + note, metavar=field.title or None, rich_help_panel=panel, show_default=False
    )
    default = inspect.Parameter.empty if field.is_required() else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])


def with_options(
    *groups: tuple[str | None, Iterable[type[Options]]], notes: Callable[[str], str] = lambda _: ""
) -> Callable[[Command], Command]:
    """Give a command's `**options` one option for each field. Each group is a help panel and its models."""

    def decorate(function: Command) -> Command:
        own = [item for item in inspect.signature(function).parameters.values() if item.kind != item.VAR_KEYWORD]
        added: dict[str, inspect.Parameter] = {}
        for panel, models in groups:
            for model in models:
                for name, field in model.model_fields.items():
                    if name not in added:
                        added[name] = _parameter(name, field, panel, notes(name))
        function.__signature__ = inspect.Signature([*own, *added.values()])  # type: ignore[attr-defined]
        function.__annotations__ = {item.name: item.annotation for item in [*own, *added.values()]}
        return function

    return decorate


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != []}
