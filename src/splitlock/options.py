"""The base of every set of options. A field here is a CLI option and a Python keyword at once."""

from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from numbers import Integral
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from splitlock.errors import OptionError
from splitlock.phrases import flag, quoted


class Role(Enum):
    """What an option does with the columns that it names. A field declares this in its `Annotated`."""

    STRATA = auto()
    GROUP = auto()
    KEY = auto()
    TIME = auto()
    UNTIL = auto()
    PARTS = auto()
    """The column says which part a row is in, so two rows that differ only there are still copies."""
    SIMILAR = auto()
    """Rows whose texts, images or vectors are near-copies form a group. The values are read by the search itself."""
    VALUES = auto()
    """Any other use. A strategy finds the column in `Sample.columns`, under the option's name."""


def option(metavar: str, description: str, **limits: Any) -> Any:
    return Field(title=metavar, description=description, **limits)


def items_of(value: Any) -> list[Any]:
    """The items of any sequence, such as a list from Hydra or a pandas Index. A single value is a list of one."""
    is_single = isinstance(value, str | bytes | Mapping | set | frozenset) or not isinstance(value, Iterable)
    return [value] if is_single else list(value)


def _as_texts(value: object) -> object:
    items = items_of(value)
    if not all(isinstance(item, str | Integral) and not isinstance(item, bool) for item in items):
        raise ValueError("give a name or a list of names")
    return tuple(map(str, items))


Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
Plain = Annotated[bool, option("", "Write plain JSON arrays however many indices there are.")]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            problem = str(first.get("ctx", {}).get("error", first["msg"]))
            if not first["loc"]:
                raise OptionError(problem) from None
            name = flag(str(first["loc"][0]))
            if first["type"] == "extra_forbidden":
                raise OptionError(f"There is no option {name} here.") from None
            value = ", ".join(map(str, first["input"])) if isinstance(first["input"], list | tuple) else first["input"]
            raise OptionError(f"{name} cannot be {quoted(value)}: {problem[0].lower()}{problem[1:]}.") from None

    @classmethod
    def extract(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Remove this model's options from `given` and return those that are set."""
        found = {name: given.pop(name) for name in cls.model_fields if name in given}
        for name, field in cls.model_fields.items():
            if isinstance(field.default, bool | None) and given.pop(f"no_{name}", False):
                found[name] = False
        return {name: value for name, value in found.items() if value is not None}

    def column_options(self) -> Iterator[tuple[str, Role, tuple[str, ...]]]:
        """Each option that names columns and is set: its name, its role and the columns."""
        for name, field in type(self).model_fields.items():
            for role in field.metadata:
                if isinstance(role, Role) and (value := getattr(self, name)):
                    yield name, role, (value,) if isinstance(value, str) else value

    def recorded(self) -> dict[str, Any]:
        """The options as a manifest holds them: defaults filled in, unset ones left out."""
        values = self.model_dump(mode="json", exclude_none=True, by_alias=True)
        return {name: value for name, value in values.items() if value != []}


class DrawOptions(Options):
    seed: Annotated[int, option("N", "The seed. It is always recorded.", ge=0, lt=2**32)] = 0
    from_: Annotated[
        str | None, option("MANIFEST:PART", "Split one part of another manifest, and inherit its other parts.")
    ] = None
    plain: Plain = False
