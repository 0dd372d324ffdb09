"""Makes the requests in traces an arm's answers, and pairs them with tasks by their questions."""

from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path

from judge.readers.logs.common import Log, Read
from judge.readers.tables import cells
from judge.readers.tables.answers import Failure
from judge.readers.tables.formats import Format
from judge.readers.traces import Traces
from judge.readers.traces.requests import PREVIOUS
from judge.records.tasks import Task
from synthesis.core.errors import InputError

# Traces are known by `is_traces`, and may be many files, so this format is not among the LOGS.
_TRACES = Format[Read]("traces", lambda rows, log: None, frozenset(), frozenset(), bool)


class TraceLog(Log):
    """One task and one answer for each request."""

    def __init__(self, path: Path, traces: Traces) -> None:
        super().__init__(path, _TRACES)
        self.traces = traces
        for request in traces.requests:
            self.add_task(request.task())
            self.add_answer(request.id, request.response(), request.model)
        # These have no task, and count against a claim like any answer that a file lacks.
        for key, reason in traces.lost.items():
            self.add_answer(key, Failure(f"The request is not known, because {reason}."))

    def notes(self) -> list[str]:
        return self.traces.notes()

    def ids_among(self, tasks: Sequence[Task]) -> dict[str, str]:
        """Return the id of the task that each request answers. Raises InputError if none does.

        Two systems' trace ids never match. So the first request with a question answers the first
        task with it, the second the second, and so on. Where the tasks say what was asked before
        in the session, that must match too.
        """
        own, wanted = {task.id: task for task in self.tasks}, {task.id: task for task in tasks}
        has_turns = any(task.columns.get(PREVIOUS) for task in tasks)

        def asked(task: Task) -> tuple[str, str]:
            previous = cells.text(task.columns.get(PREVIOUS)) if has_turns else ""
            return cells.gist(task.question_text()), cells.gist(previous)

        ids = {k: k for k in own.keys() & wanted.keys() if asked(own[k]) == asked(wanted[k])}
        waiting: dict[tuple[str, str], deque[str]] = defaultdict(deque)
        for task in (task for task in tasks if task.id not in ids):
            waiting[asked(task)].append(task.id)
        for key, task in own.items():
            if key not in ids and (free := waiting.get(asked(task))):
                ids[key] = free.popleft()
        if not ids:
            raise InputError(
                f"{self.path}: none of its requests asks one of the tasks' questions. Traces are "
                "paired by question, so both systems must have been asked the same ones."
            )
        # A request with another question must not pass for a task that happens to have its id.
        unpaired = (own.keys() | self.traces.lost.keys()) - ids.keys()
        return ids | {key: f"{key} in {self.path.name}" for key in unpaired & wanted.keys()}
