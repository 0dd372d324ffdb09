"""Reads the values that several tools' logs have in common. Each function may raise ValueError."""

import json
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_uppercase
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from judge.readers.logs.builder import Failure
from judge.readers.tables import cells
from synthesis.core.prompts import column_name
from synthesis.core.quoting import storable

REFERENCE_NAMES = (
    *("reference", "reference_answer", "ground_truth"),
    *("expected", "expected_answer", "expected_output", "expected_outcome"),
)
TAG_NAMES = ("tags", "tag", "category")
AUTHOR_NAMES = ("generator", "model", "model_id", "model_name")

_LONGEST_DETAIL = 500


class Shape(BaseModel):
    """The fields that are read from one of a tool's objects. A wrong type is never converted."""

    model_config = ConfigDict(strict=True, protected_namespaces=())


def task_id(cell: Any) -> str:
    """Return the id that a log gives to a task, spelt as it would be in a table."""
    if isinstance(cell, list | dict) or not (written := cells.identifier(cell)):
        raise ValueError("the id must be text or a number, and not empty")
    return written


TaskId = Annotated[Any, AfterValidator(task_id)]
Count = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def in_snake_case(objects: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Return objects from inside a file with their keys spelt as a row's columns are."""
    return [{column_name(name): cell for name, cell in each.items()} for each in objects]


def lettered(choices: Sequence[str]) -> dict[str, str]:
    """Return each choice as a line such as `B) Oslo`, by its letter. Numbers follow after Z."""
    letters = [*ascii_uppercase, *map(str, range(1, len(choices)))]
    return {key: f"{key}) {text}" for key, text in zip(letters, choices, strict=False)}


def question_of_fields(fields: Mapping[str, Any]) -> str:
    """Return a dataset's only input field, or else each of its input fields under its name."""
    filled = {name: text for name, cell in sorted(fields.items()) if (text := cells.text(cell))}
    if not filled:
        raise ValueError("the question is empty")
    if len(filled) == 1:
        return next(iter(filled.values()))
    return storable("\n\n".join(f"{name}: {text}" for name, text in filled.items()))


def columns_of(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return a dataset's fields as a task's columns."""
    named = {column_name(name): cell for name, cell in sorted(fields.items())}
    written = storable(json.dumps(named, ensure_ascii=False))
    return dict(json.loads(written, parse_constant=lambda _: None))


def failure(cause: Any) -> Failure:
    """Return a failure from a tool's error, which is text or an object around a message."""
    while isinstance(cause, dict) and (inner := cause.get("error") or cause.get("message")):
        cause = inner
    detail = cells.text(cause) or "The log gives no cause."
    return Failure(detail if len(detail) <= _LONGEST_DETAIL else detail[:_LONGEST_DETAIL] + "…")
