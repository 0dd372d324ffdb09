"""Reads the files that a study's checks name, and refuses a check that could not run."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import RootModel, model_validator

from judge.readers import expected
from judge.readers.answer_files import AnswerFile
from judge.readers.column_names import ANSWER_COLUMNS, CONTEXT_COLUMNS
from judge.readers.prompt_files import text_or_file
from judge.readers.study_files import load_rubric
from judge.readers.text import read_text
from judge.readers.yaml_files import read_yaml, validated
from judge.records.tasks import Task
from judge.study.checks import CheckName, CheckSpec
from judge.study.spec import Study
from synthesis.errors import InputError, at_line
from synthesis.nesting import TOO_DEEP, check_depth
from synthesis.prompts import column_name

_MAX_SCHEMA_BYTES = 1_000_000
_CELL_READERS: dict[str, Callable[[Any], object]] = {
    "checklist": expected.checklist_items,
    "number": expected.expected_number,
    "tool_calls": expected.expected_calls,
}


class _ChecksFile(RootModel[dict[CheckName, CheckSpec]]):
    @model_validator(mode="before")
    @classmethod
    def _with_or_without_its_key(cls, given: dict[str, Any]) -> Any:
        return given["checks"] if list(given) == ["checks"] else given


def read_checks(path: Path) -> dict[str, CheckSpec]:
    """Read a YAML file that holds a study's `checks` block, together with the files it names."""
    checks = read_yaml(path, _ChecksFile, {}).root
    return {name: _with_its_file(name, spec, path.parent) for name, spec in checks.items()}


def resolve_checks(
    checks: Mapping[str, CheckSpec], folder: Path, tasks: Sequence[Task]
) -> dict[str, CheckSpec]:
    """Return the checks with their schemas and rubrics inside, so that a run needs no such file.

    Raises InputError for a bad schema, and for a check that does not fit the tasks.
    """
    resolved = {name: _with_its_file(name, spec, folder) for name, spec in checks.items()}
    for name, spec in resolved.items():
        _check_against_tasks(name, spec, tasks)
    return resolved


def check_columns(study: Study, tasks: Sequence[Task], files: Collection[AnswerFile]) -> None:
    """Raise InputError for a check that shows an unknown column, or expects the answer itself."""
    graded = next((name for name in ANSWER_COLUMNS if name in tasks[0].columns), None)
    for name, spec in study.checks.items():
        if study.tasks_come_from_answers and spec.column and column_name(spec.column) == graded:
            raise InputError(
                f"The check '{name}' reads the column '{graded}', which holds the very answers "
                "that are graded. If it holds the right ones, rename it to 'reference'."
            )
        if spec.show:
            rows = [task.columns for task in tasks]
            rows += [row for file in files for row in file.unused.values()]
            known = {column for row in rows for column in row}
            if unknown := set(map(column_name, spec.show)) - known - {*CONTEXT_COLUMNS}:
                raise InputError(
                    f"The check '{name}' shows the column '{min(unknown)}', which no row has. "
                    f"Choose from: {', '.join(sorted({*known, 'context'} - {graded or ''}))}."
                )


def _with_its_file(name: str, spec: CheckSpec, folder: Path) -> CheckSpec:
    if spec.ask and (ask := text_or_file(spec.ask, folder, f"The check '{name}'")) != spec.ask:
        return validated(CheckSpec, dict(spec) | {"ask": ask})
    if spec.json_schema:
        return spec.model_copy(update={"json_schema": _schema_text(name, spec.json_schema, folder)})
    if isinstance(spec.rubric, str):
        return spec.model_copy(update={"rubric": load_rubric(spec.rubric, folder)})
    return spec


def _check_against_tasks(name: str, spec: CheckSpec, tasks: Sequence[Task]) -> None:
    if spec.rubric and not isinstance(spec.rubric, str):
        low, high = spec.rubric.bounds
        if not low < (spec.threshold or 0) <= high:
            raise InputError(f"The check '{name}' needs a threshold above {low}, up to {high}.")
        lacking = (task.id for task in tasks if not (task.reference or task.key_facts))
        if spec.rubric.needs_reference and (key := next(lacking, None)):
            raise InputError(f"Task '{key}': the rubric of check '{name}' needs a 'reference'.")
    if spec.column is None or spec.contains:
        return
    column = column_name(spec.column)
    if all(expected.cell_of(task, column) is None for task in tasks):
        known = ", ".join(["reference"] * bool(tasks[0].reference) + list(tasks[0].columns))
        raise InputError(
            f"The check '{name}' reads the column '{spec.column}', which no task fills. "
            f"The tasks' columns are: {known or 'only the question'}."
        )
    if read := _CELL_READERS.get(spec.kind):
        for task in tasks:
            try:
                if (cell := expected.cell_of(task, column)) is not None:
                    read(cell)
            except ValueError as error:
                raise InputError(f"Task '{task.id}', for the check '{name}': {error}.") from None


def _schema_text(name: str, given: str, folder: Path) -> str:
    is_inline = given.lstrip().startswith("{")
    where = f"The schema of the check '{name}'" if is_inline else folder / given
    try:
        schema = json.loads(given if is_inline else read_text(folder / given, _MAX_SCHEMA_BYTES))
        check_depth(schema)
        _check_schema(schema)
    except json.JSONDecodeError as error:
        raise at_line(Path(where), error.lineno, f"not valid JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{where}: {TOO_DEEP}.") from None
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None
    return json.dumps(schema)


def _check_schema(schema: Any) -> None:
    """Raise ValueError unless the schema is valid, and every `$ref` points inside it."""
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise ValueError("a schema is a JSON object, whose $schema is text")
    kind = validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"not a valid schema at {error.json_path} ({error.message})") from None
    # Such as OpenAI's {"name": ..., "schema": ...}, which as a schema would accept everything.
    if not schema.keys() & kind.VALIDATORS.keys() and any(key[:1] != "$" for key in schema):
        raise ValueError("it has no keyword such as 'type', so any JSON would pass")
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    registry: Registry[Any] = Registry()  # it is empty, and cannot fetch
    waiting = [(root, registry.resolver_with_root(root))]
    while waiting:
        part, resolver = waiting.pop()
        if isinstance(part.contents, dict) and isinstance(ref := part.contents.get("$ref"), str):
            try:
                resolver.lookup(ref)
            except Unresolvable:
                raise ValueError(
                    f"the $ref '{ref}' is not in the schema, and nothing is fetched. "
                    "Put what it names under $defs"
                ) from None
        waiting += [(sub, resolver.in_subresource(sub)) for sub in part.subresources()]
