"""Typed settings, and checking what a user or a stored file gives for them."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from extsum.common.errors import UserError

FORMAT = 3  # of stored models, checkpoints and params

Count = Annotated[int, Field(ge=1, le=10**12)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(gt=0, le=1)]
Name = Annotated[str, Field(min_length=1)]
Auto = Literal["auto"]


@dataclass(frozen=True)
class Added:
    """Marks a setting that files of an earlier format lack, with the value that they meant."""

    format: int
    before: Any


class Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; allowed: {', '.join(cls.model_fields)}")
        return given


S = TypeVar("S", bound=BaseModel)


def migrated(kind: type[BaseModel], given: Any, format: int) -> Any:
    """A section stored in an earlier format, with each later setting at the value it meant."""
    if not isinstance(given, dict):
        return given
    filled = dict(given)
    for key, field in kind.model_fields.items():
        if isinstance(field.default, Section) and key in given:
            filled[key] = migrated(type(field.default), given[key], format)
        for mark in field.metadata:
            if isinstance(mark, Added) and mark.format > format:
                filled.setdefault(key, mark.before)
    return filled


def parse(kind: type[S], given: Any, source: object, prefix: str = "") -> S:
    """Check a section, with one line for each bad key that says what is allowed."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        problems: dict[str, list[str]] = {}
        for problem in error.errors():
            # pydantic reports each branch of a union apart, under a name that is no key.
            keys, value = [prefix] if prefix else [], given
            for part in problem["loc"]:
                if not isinstance(value, dict):
                    break
                keys.append(str(part))
                value = value.get(part, "missing")
            found = "" if problem["type"] in ("missing", "value_error") else f" is {value!r}"
            message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
            message = message.replace("Field required", "is missing")
            problems.setdefault(".".join(keys) + found, []).append(message)
        lines = [f"{key}: {', or '.join(why)}".lstrip(": ") for key, why in problems.items()]
        raise UserError("\n".join(f"{source}: {line}" for line in lines)) from None
