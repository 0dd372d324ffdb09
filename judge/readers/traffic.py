"""Reads what a system was asked in production, and which requests went wrong."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from judge.readers.study.arm_files import StudyFiles
from judge.readers.study.inputs import Inputs
from judge.readers.tables import cells
from judge.readers.tables.answers import AnswerFile, read_answer_file
from judge.readers.tables.columns import ANSWER_COLUMNS, CONTEXT_COLUMNS, TASK_FIELDS, ColumnPaths
from judge.readers.tables.copies import may_be_an_input
from judge.readers.tables.reading import Reading
from judge.readers.tables.tasks import read_tasks
from judge.readers.traces import Request
from judge.readers.traces.feedback import add_feedback
from judge.readers.traces.log import TraceLog
from judge.readers.traces.spans import Feedback, seconds
from judge.records.tasks import Task
from judge.study.spec import TraceSpec
from synthesis.core.errors import InputError
from synthesis.core.prompts import column_name
from synthesis.core.response import Response
from synthesis.core.system_errors import is_system_error, looks_like_an_error

FAILED, COMPLAINT, TOPIC = "failed", "complaint", "topic:"
"""The tags of tasks that were drawn from traffic. The last is followed by a topic's name."""

_SESSION_COLUMNS = ("session_id", "session", "conversation_id", "thread_id")
_TIME_COLUMNS = ("timestamp", "time", "created_at", "created", "start_time", "datetime", "date")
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


def read_traffic(path: Path, columns: Mapping[str, str] | None, traces: TraceSpec) -> Traffic:
    """Read traces, a log, or a table of questions with or without answers. Raises InputError."""
    files, name = StudyFiles(Path(), {}, traces), str(path)
    if isinstance(log := files.log(name, columns), TraceLog):
        return _of_traces(log)
    if log:
        tasks = files.tasks(name, gives_answers=True)
        return _traffic(tasks, list(log.systems.values()), log.notes())
    tasks = read_tasks(path, paths=(paths := ColumnPaths(columns)))
    has_answers = "answer" in paths.given or not tasks[0].columns.keys().isdisjoint(ANSWER_COLUMNS)
    systems = [read_answer_file(path, tasks, paths, tasks_are_apart=False)] if has_answers else []
    paths.check_all_found()
    # A path such as `res.text` leaves the whole of `res` among the task's columns.
    of_answers = [path for name, path in paths.given.items() if name not in TASK_FIELDS]
    holders = {
        column_name(part) for each in of_answers for part in (each, *re.findall(r"\w+", each))
    }
    return _traffic(tasks, systems, [], holders)


def refuse_answers_that_chose_tasks(inputs: Inputs, files: StudyFiles) -> None:
    """Raise InputError if a comparison holds the very answers that drew its tasks' complaints.

    Those tasks were drawn because these answers were bad, so even an equal system would beat them.
    """
    study = inputs.study
    drawn = (task for task in inputs.planned if any(tag.startswith(TOPIC) for tag in task.tags))
    if len(study.arms) < 2 or not (chosen := {task.id for task in drawn if COMPLAINT in task.tags}):
        return
    for arm, file in inputs.answer_files.items():
        name = study.arms[arm].answers or ""
        if isinstance(log := files.log(name, study.answer_columns(arm)), TraceLog):
            disliked = {request.id for request in log.traces.requests if request.liked is False}
        else:
            disliked = _disliked(file.unused)
        if both := chosen & disliked:
            raise InputError(
                f"{name}: {len(both):,} of the tasks were chosen because these answers drew "
                "complaints, so even an equal system would seem better. Have the same system "
                f"answer the tasks again, or remove the tasks with the tag '{COMPLAINT}'."
            )


def _of_traces(log: TraceLog) -> Traffic:
    traffic = Traffic(unreadable=len(log.traces.lost), notes=log.notes())
    for request, task in zip(log.traces.requests, log.tasks, strict=True):
        # A later turn gets its whole history, and so needs no column for the previous question.
        traffic.requests.append(task.model_copy(update={"columns": {}}) if task.columns else task)
        if request.session:
            traffic.answers[request.id] = request.answer or ""
        if request.passages:
            traffic.passages[request.id] = request.passages
        if not _is_an_answer(request.answer or "", request.tool_calls, task):
            traffic.failed.add(request.id)
        if request.liked is False:
            traffic.disliked.add(request.id)
    return traffic


def _traffic(
    tasks: list[Task], systems: list[AnswerFile], notes: list[str], no_inputs: Collection[str] = ()
) -> Traffic:
    traffic, columns = Traffic(notes=notes), {name for task in tasks for name in task.columns}
    kept = {name for name in columns if _is_input(name) and name not in no_inputs}
    if not columns.isdisjoint(_SESSION_COLUMNS):
        tasks = _oldest_first(tasks, notes)
    traffic.disliked = _disliked({task.id: task.columns for task in tasks})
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
        inputs = {name: cell for name, cell in task.columns.items() if name in kept}
        update = {"columns": inputs, "group": task.group or session or None}
        traffic.requests.append(task.model_copy(update=update))
    for names, fate in ((kept, "kept, for prompts to use"), (columns - kept, "left out")):
        notes += [f"These columns are {fate}: {', '.join(sorted(names))}."] * bool(names)
    return traffic


def _oldest_first(tasks: list[Task], notes: list[str]) -> list[Task]:
    """Return a table's rows by their times, since many exports begin with the newest."""
    with suppress(ValueError):
        times = {task.id: seconds(cells.first_of(task.columns, _TIME_COLUMNS)) for task in tasks}
        if None not in times.values():
            return sorted(tasks, key=lambda task: times[task.id] or 0)
    notes.append(
        "A session's turns are taken in the order of the rows. To order them by time, give every "
        "row a `timestamp`, such as 2026-03-14T10:30:00."
    )
    return tasks


def _is_an_answer(text: str, tool_calls: Sequence[object], task: Task) -> bool:
    """Tell an answer from an empty one, and from the text of a system's error."""
    if looks_like_an_error(text) and is_system_error(text, task.question_text(), task.reference):
        return False
    return bool(text or tool_calls)


def _reports_an_error(task: Task) -> bool:
    error, status = (cells.text(task.columns.get(name)).lower() for name in ("error", "status"))
    return error not in _NO_ERROR or status in ("error", "failed", "timeout")


def _disliked(rows: Mapping[str, Mapping[str, object]]) -> set[str]:
    """Return the ids of the rows whose rating is a complaint, by the rules that traces have."""
    rated = []
    for key, row in rows.items():
        given = [Feedback(key, name, cell) for name, cell in row.items() if _RATING.search(name)]
        rated += [(Request(key, 0, ""), given)] if given else []
    add_feedback(rated, Reading("ratings"))
    return {request.id for request, _ in rated if request.liked is False}


def _is_input(column: str) -> bool:
    """Tell a column that the system may have been given from one on the asker or the outcome."""
    is_outcome = column in (*ANSWER_COLUMNS, "error", "comment") or _RATING.search(column)
    is_bookkeeping = column in (*_SESSION_COLUMNS, *_TIME_COLUMNS, "user", "username", "ip")
    return column in CONTEXT_COLUMNS or (
        may_be_an_input(column) and not (is_outcome or is_bookkeeping)
    )
