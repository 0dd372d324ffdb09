"""Makes the requests in traces an arm's answers, and pairs them with tasks by their questions."""

from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from judge.readers.logs.common import Log, Read
from judge.readers.tables import cells
from judge.readers.tables.answers import AnswerFile, Failure
from judge.readers.tables.formats import Format
from judge.readers.traces import Traces
from judge.readers.traces.requests import PREVIOUS
from judge.records.tasks import Task
from synthesis.core.errors import InputError
from synthesis.core.personal_data import PERSONAL_MARK, anonymised

# Traces are known by `is_traces`, and may be many files, so this format is not among the LOGS.
_TRACES = Format[Read]("traces", lambda rows, log: None, frozenset(), frozenset(), bool)
_HIDDEN = "Answers whose personal data is replaced by marks, as it is in their tasks"


class TraceLog(Log):
    """One task and one answer for each request."""

    def __init__(self, path: Path, traces: Traces) -> None:
        super().__init__(path, _TRACES)
        self.traces = traces
        self._tasks = {request.id: request.task() for request in traces.requests}

    @cached_property
    def systems(self) -> dict[str, AnswerFile]:
        """The one system's answers. They are made late, so that a sample pays only for its own."""
        requests = [request for request in self.traces.requests if request.id in self._tasks]
        file = AnswerFile(authors=list(dict.fromkeys(r.model for r in requests if r.model)))
        for request in requests:
            file.add(request.id, request.response())
            if request.feedback:
                file.feedback[request.id] = request.feedback
        # These have no task, and count against a claim like any answer that a file lacks.
        for key, reason in self.traces.lost.items():
            file.add(key, Failure(f"The request is not known, because {reason}."))
        return {self.path.stem: file}

    def keep_only(self, ids: Collection[str]) -> None:
        """Leave out every request but these."""
        self._tasks = {key: task for key, task in self._tasks.items() if key in ids}
        self.traces.lost = {key: why for key, why in self.traces.lost.items() if key in ids}
        vars(self).pop("systems", None)

    def hide_as_in(self, tasks: Sequence[Task]) -> None:
        """Hide personal data in the answers to the tasks that hide it. It would look made up."""
        (file,) = self.systems.values()
        for task in tasks:
            given = file.responses.get(task.id)
            if given and PERSONAL_MARK.search(task.question_text()):
                file.responses[task.id] = hidden = anonymised(given)
                self.traces.count(_HIDDEN, hidden is not given)

    def label_passages(self, tasks: Sequence[Task]) -> None:
        """Put its id before each passage, if the tasks name the items that should be retrieved."""
        (file,) = self.systems.values()
        for request in self.traces.requests if any(task.relevant for task in tasks) else ():
            if request.passages and (given := file.responses.get(request.id)):
                pairs = zip(request.sources, request.passages, strict=True)
                labelled = [f"[{name}] {text}" if name else text for name, text in pairs]
                file.responses[request.id] = given.model_copy(update={"context": labelled})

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

        def is_its_own(key: str) -> bool:
            # `judge tasks` keeps a request's id, but adds its history and hides its personal data.
            said = [anonymised(each[key].for_arms().text) for each in (own, wanted)]
            return not has_turns and cells.gist(said[0]) == cells.gist(said[1])

        shared = own.keys() & wanted.keys()
        ids = {k: k for k in shared if asked(own[k]) == asked(wanted[k]) or is_its_own(k)}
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
