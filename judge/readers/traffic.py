"""Reads what a system was asked in production, and which requests went wrong."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from judge.readers.study.arm_files import StudyFiles
from judge.readers.tables import cells
from judge.readers.tables.answers import AnswerFile, read_answer_file
from judge.readers.tables.columns import ANSWER_COLUMNS, CONTEXT_COLUMNS, ColumnPaths
from judge.readers.tables.copies import may_be_an_input
from judge.readers.tables.reading import Reading
from judge.readers.tables.tasks import read_tasks
from judge.readers.traces import Request
from judge.readers.traces.feedback import add_feedback
from judge.readers.traces.log import TraceLog
from judge.readers.traces.spans import Feedback
from judge.records.tasks import Task
from synthesis.core.response import Response
from synthesis.core.system_errors import is_system_error, looks_like_an_error

_SESSION_COLUMNS = ("session_id", "session", "conversation_id", "thread_id")
_RATING = re.compile(
    r"(?:^|_)(?:feedback|thumbs?|rating|stars|liked?|vote|satisfaction|csat)(?:_|$)"
)
_NO_ERROR = ("", "false", "no", "0", "none", "null", "nan")


@dataclass
class Traffic:
    """A system's requests, each as a task. A session's turns are in the order they were asked."""

    requests: list[Task] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)
    """By id, the answer to each turn of a session, which is history to the later turns."""
    passages: dict[str, Sequence[str]] = field(default_factory=dict)
    """By id, what the system retrieved."""
    failed: set[str] = field(default_factory=set)
    disliked: set[str] = field(default_factory=set)
    unreadable: int = 0
    """The number of further requests, whose question or answer could not be told."""
    notes: list[str] = field(default_factory=list)


def read_traffic(path: Path, columns: Mapping[str, str] | None) -> Traffic:
    """Read traces, a log, or a table of questions with or without answers. Raises InputError."""
    files, name = StudyFiles(Path(), {}), str(path)
    if isinstance(log := files.log(name, columns), TraceLog):
        return _of_traces(log)
    if log:
        tasks = files.tasks(name, gives_answers=True)
        return _traffic(tasks, list(log.systems.values()), log.notes())
    tasks = read_tasks(path, paths=(paths := ColumnPaths(columns)))
    has_answers = "answer" in paths.given or not tasks[0].columns.keys().isdisjoint(ANSWER_COLUMNS)
    systems = [read_answer_file(path, tasks, paths, tasks_are_apart=False)] if has_answers else []
    paths.check_all_found()
    return _traffic(tasks, systems, [])


def _of_traces(log: TraceLog) -> Traffic:
    traffic = Traffic(unreadable=len(log.traces.lost), notes=log.notes())
    for request in log.traces.requests:
        # A later turn gets its whole history, and so needs no column for the previous question.
        traffic.requests.append(
            Task(id=request.id, question=request.question, group=request.session)
        )
        if request.session:
            traffic.answers[request.id] = request.answer or ""
        if request.passages:
            traffic.passages[request.id] = request.passages
        if not _is_an_answer(request.answer or "", request.tool_calls, traffic.requests[-1]):
            traffic.failed.add(request.id)
        if request.liked is False:
            traffic.disliked.add(request.id)
    return traffic


def _traffic(tasks: list[Task], systems: list[AnswerFile], notes: list[str]) -> Traffic:
    traffic, left_out = Traffic(disliked=_disliked(tasks), notes=notes), set[str]()
    for task in tasks:
        samples = [sample for system in systems for sample in system.samples_of(task.id)]
        given = [each for each in samples if isinstance(each, Response)]
        answers = [each for each in given if _is_an_answer(each.answer, each.tool_calls, task)]
        if len(answers) < len(samples) or _reports_an_error(task):
            traffic.failed.add(task.id)
        if answers and answers[0].context and task.columns.keys().isdisjoint(CONTEXT_COLUMNS):
            traffic.passages[task.id] = answers[0].context
        session = cells.identifier(cells.first_of(task.columns, _SESSION_COLUMNS))
        if session and task.group in (None, session):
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


def _is_an_answer(text: str, tool_calls: Sequence[object], task: Task) -> bool:
    """Tell an answer from an empty one, and from the text of a system's error."""
    if looks_like_an_error(text) and is_system_error(text, task.question_text(), task.reference):
        return False
    return bool(text or tool_calls)


def _reports_an_error(task: Task) -> bool:
    error, status = (cells.text(task.columns.get(name)).lower() for name in ("error", "status"))
    return error not in _NO_ERROR or status in ("error", "failed", "timeout")


def _disliked(tasks: list[Task]) -> set[str]:
    """Return the ids of the rows whose rating is a complaint, by the rules that traces have."""
    rated = []
    for task in tasks:
        given = [Feedback(task.id, k, v) for k, v in task.columns.items() if _RATING.search(k)]
        rated += [(Request(task.id, 0, ""), given)] if given else []
    add_feedback(rated, Reading("ratings"))
    return {request.id for request, _ in rated if request.liked is False}


@cache
def _is_input(column: str) -> bool:
    """Tell a column that the system may have been given from one on the asker or the outcome."""
    is_outcome = column in (*ANSWER_COLUMNS, "error", "comment") or _RATING.search(column)
    is_bookkeeping = column in (*_SESSION_COLUMNS, "time", "date", "user", "username", "ip")
    return column in CONTEXT_COLUMNS or (
        may_be_an_input(column) and not (is_outcome or is_bookkeeping)
    )
