"""Reads an earlier run's folder as a log, so that its stored answers can be an arm."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from judge.readers.logs.common import Log, Read
from judge.readers.run_folder import RunFolder
from judge.readers.tables.answers import AnswerFile, Failure
from judge.readers.tables.formats import Format
from judge.records.folder import MANIFEST
from judge.records.tasks import Task
from synthesis.core.errors import InputError
from synthesis.core.outputs import DECLINE_MARK, DECLINED, Answer
from synthesis.core.response import Response

# A run is known by its manifest and not by its rows, so this format is not among the LOGS.
_RUN = Format[Read]("a run folder", lambda rows, log: None, frozenset(), frozenset(), bool)


def is_run(path: Path) -> bool:
    """Return whether a path is a run's folder."""
    return (path / MANIFEST).is_file()


class RunLog(Log):
    """A run's tasks and answers."""

    def __init__(self, run: RunFolder) -> None:
        super().__init__(run.path, _RUN)
        self._arms = run.study.arms

    def check_inputs(self, arm: str, tasks: Sequence[Task], ids: Mapping[str, str]) -> None:
        """Raise InputError if a column that an arm was sent has changed since it answered.

        `ids` gives the id among `tasks` of each of the run's tasks, where that is another.
        """
        spec, columns = self._arms[arm], {task.id: task.columns for task in tasks}
        sent = spec.variables
        for task in self.tasks:
            today = columns.get(key := ids.get(task.id, task.id), {})
            for name, cell in task.columns.items():
                if (name in sent or spec.is_program) and today.get(name, cell) != cell:
                    raise InputError(
                        f"{self.path}: {arm} answered the task '{key}' when its column '{name}' "
                        "had another value. Use the run's own tasks, or ask that arm again."
                    )


def read_run(path: Path) -> RunLog:
    """Return a run's tasks, and the answers of each arm that has any. Raises InputError."""
    log = RunLog(run := RunFolder(path))
    if run.study.user:
        raise InputError(
            f"{path}: this run holds conversations with a simulated user, which answer no fixed "
            f"question. To judge them again, use `judge run {path} --judge MODEL`."
        )
    for task in run.tasks.values():
        log.add_task(task)
    for arm in run.study.arms:
        system = AnswerFile(authors=run.served_authors(arm))
        given = [answer for answer in run.answers.latest.values() if answer.arm == arm]
        for answer in sorted(given, key=lambda answer: answer.sample):
            system.add(answer.task, _response(answer))
            if answer.unused:
                system.unused.setdefault(answer.task, answer.unused)
        if given:
            log.systems[arm] = system
    if not log.systems:
        raise InputError(f"{path}: this run holds no answers, so it cannot be an arm.")
    return log


def _response(answer: Answer) -> Response | Failure:
    if answer.failure == DECLINED:
        return Response(answer=DECLINE_MARK)
    if answer.failure:
        return Failure(f"It failed in the earlier run ({answer.failure}: {answer.detail}).")
    return Response.model_construct(
        answer=answer.answer or "",
        context=answer.passages or [],
        tool_calls=answer.tool_calls or [],
        messages=answer.messages or [],
        cost_usd=answer.dollars,
        latency_s=answer.seconds,
        tokens=answer.tokens,
        cut_off=answer.cut_off,
        files=answer.files or [],
    )
