"""Reads and checks every file that a study names, before anything is spent."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from judge.readers.study.arm_files import StudyFiles, as_conversations
from judge.readers.study.check_files import check_columns, resolve_checks
from judge.readers.study.corpus import check_gold, load_corpus, names_in
from judge.readers.study.inputs import Inputs
from judge.readers.study.judge_files import resolve_judges
from judge.readers.study.prompt_files import check_prompts, resolve_prompts
from judge.readers.study.sample import draw_sample
from judge.readers.study.study_files import load_rubric
from judge.readers.study.whose_files import with_files_assigned
from judge.readers.study.yaml_files import validated
from judge.readers.tables.answers import AnswerFile
from judge.readers.tables.columns import ANSWER_COLUMNS
from judge.readers.tables.in_memory import Table
from judge.readers.tables.outside_scores import read_ledger
from judge.readers.tables.tasks import REFERENCE_COLUMNS, reference_advice
from judge.readers.traces.requests import PREVIOUS
from judge.records.manifest import LedgerEntry
from judge.records.tasks import Task
from judge.study.parts import parts_of
from judge.study.rubric import Rubric
from judge.study.spec import Study
from synthesis.arms import programs
from synthesis.arms.programs.user_object import UserObject
from synthesis.arms.specs import ArmSpec
from synthesis.context.entities import check_listed
from synthesis.context.evidence.record import Corpus
from synthesis.core.errors import InputError
from synthesis.core.prompts import column_name
from synthesis.core.secrets import Redactor

Row = TypeVar("Row")
Supplied = Mapping[str, Any]
"""Tables and code that exist only in memory, by the name that the study has for them."""
_NOTHING: Supplied = {}


def load_protocol(
    study: Study, folder: Path, redactor: Redactor, files: StudyFiles | None = None
) -> Inputs:
    """Read a study's files, apart from its arms' answers and the files of the user's system."""
    files = files or StudyFiles(folder, _NOTHING, study.traces)
    supplied, files.has_user = files.supplied, bool(study.user)
    # The prompts are read first, because they say which columns are in use.
    study = resolve_judges(resolve_prompts(study, files), folder)
    table = files.table(study.tasks)
    tasks = files.tasks(
        study.tasks, study.columns_used(), study.columns, study.tasks_come_from_answers
    )
    if sample := draw_sample(study, files, tasks):
        tasks = sample.tasks
    if study.turns == "all":
        if not any(task.later_turns for task in tasks):
            raise InputError(f"{table}: the study has 'turns: all', but no task has several turns.")
        tasks = [task.with_every_reference() for task in tasks]
    study, rubric = resolve_judges(study, folder, tasks), load_rubric(study.rubric, folder)
    check_tasks(study, tasks, rubric, table)
    if study.claim:
        tags = {tag for task in tasks for tag in task.tags}
        if unknown := study.claim.min_effect_by_tag.keys() - tags:
            known = ", ".join(sorted(tags)) or "none"
            raise InputError(f"The claim names the tag '{min(unknown)}'. The tasks have: {known}.")
    if not study.tasks_come_from_answers:
        study = _showing(study, rubric, tasks)
    check_prompts(study, tasks, table)
    corpus = Corpus()
    study = study.model_copy(update={"checks": resolve_checks(study.checks, folder, tasks)})
    if study.evidence and study.uses_evidence:
        corpus = load_corpus(study.evidence, folder, redactor, own_files(study, folder))
        corpus.provenance.embedder = study.context.embedder.name
        check_gold(tasks, names_in(corpus.records), folder / study.tasks)
        check_listed(study.synthesis.entities, corpus.records)
    targets = [entry.callable for entry in study.judge.members if entry.callable]
    targets += [spec.callable for spec in study.checks.values() if spec.callable]
    targets += [study.user.callable] if study.user and study.user.callable else []
    targets += [
        arm.callable for arm in study.arms.values() if arm.callable in supplied and arm.callable
    ]
    code = {target: load_code(target, folder, supplied) for target in targets}
    study, other = with_a_metric(study), _other_part(study, tasks, table)
    return Inputs(
        study, folder, tasks, rubric, corpus, {}, {}, code=code, other_part=other, sample=sample
    )


def _other_part(study: Study, tasks: list[Task], table: Table) -> frozenset[str]:
    """Return the ids outside the study's part. Raises InputError if the part would be empty."""
    if study.part is None:
        return frozenset()
    parts = parts_of(tasks, study.columns_used())
    if study.part not in parts.values():
        raise InputError(
            f"{table}: none of its tasks falls in the {study.part} part. Add more tasks. A group "
            "stays in one part, and so do the copies of a question."
        )
    return frozenset(key for key, part in parts.items() if part != study.part)


def load_code(target: str, folder: Path, supplied: Supplied = _NOTHING) -> UserObject:
    """Return the user's function or object that `module:name` stands for. A class is built."""
    value = supplied[target] if target in supplied else programs.load_function(target, folder, [])
    try:
        return UserObject.of(value() if isinstance(value, type) else value)
    except Exception as error:
        raise InputError(f"{target} cannot be built: {type(error).__name__}: {error}") from None


def with_a_metric(study: Study) -> Study:
    """Make the win rate the metric, where the study names none and a judge gives no scores."""
    has_scores = all(entry.gives_scores for entry in study.judge.models)
    if has_scores or "metric" in study.decision.model_fields_set:
        return study
    decision = study.decision.model_copy(update={"metric": "win_rate"})
    return study.model_copy(update={"decision": decision})


def own_files(study: Study, folder: Path) -> list[Path]:
    """Return the files that hold the tasks' answers, and so must never be evidence."""
    names = (name for arm in study.arms.values() for name in (arm.answers, arm.ledger))
    return [folder / name for name in (study.tasks, *names) if name]


def load_inputs(
    study: Study, folder: Path, redactor: Redactor, tables: StudyFiles | None = None
) -> Inputs:
    """Read and check everything that a study names. `tables` may hold some of it already."""
    tables = tables or StudyFiles(folder, _NOTHING, study.traces)
    protocol = load_protocol(study, folder, redactor, tables)
    tasks = protocol.tasks
    study = _with_an_arm_for_each_system(protocol.study, tables)
    sample = protocol.sample
    files = _answer_files(study, tables, sample.to_match if sample else tasks)
    files = {arm: sample.narrowed(file) if sample else file for arm, file in files.items()}
    tasks, files = with_files_assigned(tasks, files, study.tasks_come_from_answers)
    study = _with_every_sample(study, files)
    _check_answers_are_not_expected(study, tasks)
    check_columns(study, tasks, files.values())
    contexts = (
        {tuple(file.responses[t.id].context) for file in files.values() if t.id in file.responses}
        for t in tasks
    )
    # The judge is shown a context as part of the task only if every arm's file has the same one.
    if study.tasks_come_from_answers and all(len(each) == 1 for each in contexts):
        study = _showing(study, protocol.rubric, tasks)
    inputs = replace(
        protocol,
        study=study,
        tasks=tasks,
        declared=protocol.study,
        baseline_from_rows=tables.baseline_from_rows,
        answer_files=files,
        commits=tables.commits,
        ledgers=_ledgers(study, folder, files, tasks),
        watched={
            name: {"code": protocol.code[arm.callable].fingerprint}
            if arm.callable and arm.callable in tables.supplied
            else programs.file_hashes(_watched_files(name, arm, folder), folder)
            for name, arm in study.arms.items()
            if arm.is_program
        },
    )
    if not inputs.planned:
        raise InputError("No task has an answer in every file, so there is nothing to compare.")
    return inputs


def _ledgers(
    study: Study, folder: Path, files: Mapping[str, AnswerFile], tasks: list[Task]
) -> dict[str, dict[str, LedgerEntry]]:
    """Return, by arm and task, the scores from elsewhere: a ledger's, and feedback in traces."""
    ledgers = {
        name: _for_tasks(read_ledger(folder / arm.ledger), folder / arm.ledger, tasks)
        for name, arm in study.arms.items()
        if arm.ledger
    }
    for name, file in files.items():
        for task in (task.id for task in tasks if task.id in file.feedback):
            entry = ledgers.setdefault(name, {}).setdefault(task, LedgerEntry())
            entry.feedback = file.feedback[task]
    return ledgers


def _showing(study: Study, rubric: Rubric, tasks: list[Task]) -> Study:
    """Return the study with the judge also shown the columns that its rubric asks for."""
    shown = {column_name(name) for name in study.judge.show}
    wanted = (name for name in map(column_name, rubric.show) if name not in shown)
    more = [name for name in wanted if any(task.columns.get(name) for task in tasks)]
    judge = study.judge.model_copy(update={"show": (*study.judge.show, *more)})
    return study.model_copy(update={"judge": judge})


def _with_an_arm_for_each_system(study: Study, tables: StudyFiles) -> Study:
    """Return the study with one arm for each system of a log that holds several."""
    arms: dict[str, ArmSpec] = {}
    for name, arm in study.arms.items():
        file = arm.answers if arm.system_name is None else None
        log = tables.log(file, study.answer_columns(name)) if file else None
        if log is None or len(log.systems) == 1:
            arms[name] = arm
            continue
        tables.baseline_from_rows |= log.has_systems_in_row_order and not arms
        for system in log.systems:
            is_taken = system in arms or (system != name and system in study.arms)
            own = arm.model_copy(update={"system_name": system})
            arms[f"{name}/{system}" if is_taken else system] = own
    if len(arms) < 2 and not study.checks:
        (only,) = arms.values()
        raise InputError(
            f"{only.answers} holds one system, and a comparison needs at least 2 arms. "
            "To grade one, give the study `checks`."
        )
    study = study if arms == study.arms else validated(Study, dict(study) | {"arms": arms})
    if study.claim and tables.baseline_from_rows:
        (first, own), (second, _), *_ = arms.items()
        raise InputError(
            f"{own.answers} does not say whether {first} or {second} is the baseline, and a claim "
            "does not take that from the order of its rows. Give the baseline first, as in "
            f"{own.answers}#{first} {own.answers}#{second}, or the other way round. In a study, "
            "give each arm a `system_name`."
        )
    if study.claim and (problem := study.claim.cannot_be_tested(study.is_pairwise, list(arms))):
        raise InputError(f"{problem}.")
    if problem := study.cannot_stop():
        raise InputError(f"{problem}.")
    return study


def _with_every_sample(study: Study, files: Mapping[str, AnswerFile]) -> Study:
    """Return the study with each log's epochs or repeats as that arm's samples."""
    counts = {arm: max(map(len, file.samples.values()), default=1) for arm, file in files.items()}
    sampled = {
        a: study.arms[a].model_copy(update={"samples": n}) for a, n in counts.items() if n > 1
    }
    return study.model_copy(update={"arms": study.arms | sampled})


def _answer_files(study: Study, tables: StudyFiles, tasks: list[Task]) -> dict[str, AnswerFile]:
    if study.tasks_come_from_answers:  # its other columns are then that arm's, not the tasks'
        kept = ({n: t.columns[n] for n in ("input", PREVIOUS) if n in t.columns} for t in tasks)
        tasks = [t.model_copy(update={"columns": c}) for t, c in zip(tasks, kept, strict=True)]
    files = {}
    for name, arm in study.arms.items():
        if arm.answers:
            columns, are_apart = study.answer_columns(name), not study.tasks_come_from_answers
            file = tables.answers(arm.answers, arm.system_name, tasks, columns, are_apart)
            _for_tasks(file.responses, tables.table(arm.answers), tasks)
            files[name] = as_conversations(file, tasks) if study.turns == "all" else file
    return files


def _check_answers_are_not_expected(study: Study, tasks: list[Task]) -> None:
    """Raise InputError where an arm's answers are also the tasks' reference, or a check's."""
    usual = next((name for name in ANSWER_COLUMNS if name in tasks[0].columns), "")
    expected = {column_name(spec.column or ""): name for name, spec in study.checks.items()}
    reference = (study.columns or {}).get("reference")
    references = [column_name(reference)] if reference else REFERENCE_COLUMNS
    for arm in (name for name, arm in study.arms.items() if arm.answers == study.tasks):
        graded = column_name(study.answer_columns(arm).get("answer", usual))
        is_reference = graded in references and graded not in tasks[0].columns
        if graded and (is_reference or graded in expected):
            reader = "The reference" if is_reference else f"The check '{expected[graded]}'"
            raise InputError(
                f"{reader} reads the column '{graded}', which holds the very answers that are "
                "graded. Add --column answer=COLUMN --column reference=COLUMN to tell them apart."
            )


def check_tasks(study: Study, tasks: list[Task], rubric: Rubric, path: Table) -> None:
    """Raise InputError for a task that lacks what the rubric or the judge needs."""
    for task in tasks:
        where = f"{path}, task '{task.id}'"
        if rubric.needs_reference and not (task.reference or task.key_facts):
            problem = f"{where}: the rubric '{rubric.name}' needs a 'reference'."
            raise InputError(problem + reference_advice(task))
        if study.user and study.user.model and not task.goal:
            raise InputError(f"{where}: the simulated user needs a 'goal' to pursue.")
        for column in study.judge.show:
            if column_name(column) not in task.columns:
                raise InputError(f"{where}: judge.show names '{column}', which it does not have.")


def _for_tasks(rows: dict[str, Row], path: Table, tasks: list[Task]) -> dict[str, Row]:
    """Return a file's rows. Raises InputError if none of them belongs to a task."""
    if not any(task.id in rows for task in tasks):
        raise InputError(
            f"{path}: none of its ids is a task's. "
            f"It has '{next(iter(rows))}'; the tasks have '{tasks[0].id}'. "
            "If another column holds the ids, add --column id=COLUMN to say so."
        )
    return rows


def _watched_files(name: str, arm: ArmSpec, folder: Path) -> list[Path]:
    """Return the files that `watch` lists, and the script or module that the arm names."""
    paths = [folder / path for path in arm.watch]
    for path in paths:
        if not path.exists():
            raise InputError(f"The arm '{name}' watches {path}, which does not exist.")
    if arm.callable:
        paths += programs.module_file(arm.callable, folder)
    if arm.command:
        program = arm.command[0]
        if not (shutil.which(program) or shutil.which(folder.absolute() / program)):
            raise InputError(f"The arm '{name}' runs '{program}', which was not found.")
        paths += programs.script_of(arm.command, folder)
    return programs.files_under(paths)
