"""Reads what a system was asked in production, and which requests went wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from judge.readers.study.arm_files import StudyFiles
from judge.readers.tables import cells
from judge.readers.tables.answers import AnswerFile, read_answer_file
from judge.readers.tables.columns import ANSWER_COLUMNS, ColumnPaths
from judge.readers.tables.copies import may_be_an_input
from judge.readers.tables.tasks import read_tasks
from judge.records.tasks import Task
from synthesis.core.response import Response
from synthesis.core.system_errors import is_system_error, looks_like_an_error

_SESSION_COLUMNS = ("session_id", "session", "conversation_id", "thread_id")


@dataclass
class Traffic:
    """A system's requests, each as a task. A session's turns are in the order they were asked."""

    requests: list[Task] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)
    """By id, the answer to each turn of a session, which is history to the later turns."""
    passages: dict[str, list[str]] = field(default_factory=dict)
    """By id, what the system retrieved."""
    failed: set[str] = field(default_factory=set)
    disliked: set[str] = field(default_factory=set)
    unreadable: int = 0
    """The number of further requests, whose question or answer could not be told."""
    notes: list[str] = field(default_factory=list)


def read_traffic(path: Path, columns: Mapping[str, str] | None) -> Traffic:
    """Read traces, a log, or a table of questions with or without answers. Raises InputError."""
    files, name = StudyFiles(Path(), {}), str(path)
    if log := files.log(name, columns):
        tasks = files.tasks(name, gives_answers=True)
        return _traffic(tasks, list(log.systems.values()), log.notes())
    tasks = read_tasks(path, paths=(paths := ColumnPaths(columns)))
    has_answers = "answer" in paths.given or not tasks[0].columns.keys().isdisjoint(ANSWER_COLUMNS)
    systems = [read_answer_file(path, tasks, paths, tasks_are_apart=False)] if has_answers else []
    paths.check_all_found()
    return _traffic(tasks, systems, [])


def _traffic(tasks: list[Task], systems: list[AnswerFile], notes: list[str]) -> Traffic:
    traffic, left_out = Traffic(notes=notes), set[str]()
    for task in tasks:
        samples = [sample for system in systems for sample in system.samples_of(task.id)]
        answers = [each for each in samples if isinstance(each, Response) and _is_one(each, task)]
        if len(answers) < len(samples):
            traffic.failed.add(task.id)
        if answers and answers[0].context and "context" not in task.columns:
            traffic.passages[task.id] = answers[0].context
        if session := cells.identifier(cells.first_of(task.columns, _SESSION_COLUMNS)):
            traffic.answers[task.id] = answers[0].answer if answers else ""
        inputs = {name: cell for name, cell in task.columns.items() if _is_input(name)}
        left_out |= task.columns.keys() - inputs.keys()
        update = {"columns": inputs, "group": task.group or session or None}
        traffic.requests.append(task.model_copy(update=update))
    if left_out:
        notes.append(
            f"These columns are no input, and are left out: {', '.join(sorted(left_out))}."
        )
    return traffic


def _is_one(response: Response, task: Task) -> bool:
    """Tell an answer from an empty one, and from the text of a system's error."""
    text = response.answer
    if looks_like_an_error(text) and is_system_error(text, task.question_text(), task.reference):
        return False
    return bool(text or response.tool_calls)


def _is_input(column: str) -> bool:
    return may_be_an_input(column) and column not in (*_SESSION_COLUMNS, *ANSWER_COLUMNS)
