"""Reads the files that a study's checks name, and refuses a check that could not run."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import RootModel, model_validator

from judge.readers.study.prompt_files import text_or_file
from judge.readers.study.study_files import load_rubric
from judge.readers.study.yaml_files import read_yaml, validated
from judge.readers.tables import expected
from judge.readers.tables.answers import AnswerFile
from judge.readers.tables.columns import ANSWER_COLUMNS, CONTEXT_COLUMNS
from judge.readers.tables.reading import Reading
from judge.readers.tables.tasks import reference_advice
from judge.readers.tables.text import read_text
from judge.records.tasks import Task
from judge.study.checks import CheckName, CheckSpec
from judge.study.spec import Study
from synthesis.core.errors import InputError
from synthesis.core.prompts import column_name

_MAX_FILE_BYTES = 1_000_000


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
    """Raise InputError for a check whose `show` names a column that no task or answer has."""
    graded = next((name for name in ANSWER_COLUMNS if name in tasks[0].columns), None)
    for name, spec in study.checks.items():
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
    if check := spec.code_check:
        with Reading(f"The check '{name}'"):
            whole = check.with_files(lambda file: read_text(folder / file, _MAX_FILE_BYTES))
        return spec.model_copy(update=dict(whole))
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
            raise InputError(
                f"Task '{key}': the rubric of check '{name}' needs a 'reference'."
                + reference_advice(tasks[0])
            )
    if check := spec.code_check:
        with Reading(f"The check '{name}'"):
            check = expected.adapted_to_tasks(check, tasks)
    if (column := check.column if check else spec.column) is None:
        return
    standard, is_filled = column_name(column), False
    for task in tasks:
        try:
            if cell := expected.read_cell(task, standard):
                is_filled = True
                check.expected(cell) if check else expected.checklist_items(cell.value)
        except ValueError as error:
            raise InputError(f"Task '{task.id}', for the check '{name}': {error}.") from None
    if not is_filled:
        known = ", ".join(["reference"] * bool(tasks[0].reference) + list(tasks[0].columns))
        raise InputError(
            f"The check '{name}' reads the column '{column}', which no task fills. "
            f"The tasks' columns are: {known or 'only the question'}."
            + reference_advice(tasks[0])
            * (standard == "reference")
        )
