"""Reads the tasks and answers that a study names, from tables or from other tools' logs."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge.readers.logs import Log, read_log
from judge.readers.logs.runs import RunLog
from judge.readers.study.revisions import FileFromGit, from_git, is_in_git
from judge.readers.tables import cells
from judge.readers.tables.answers import AnswerFile, Failure, read_answer_file
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.in_memory import Table
from judge.readers.tables.task_matching import another_question
from judge.readers.tables.tasks import read_tasks
from judge.readers.traces import is_traces, read_traces
from judge.readers.traces.log import TraceLog
from judge.records.tasks import Task
from judge.study.spec import TraceSpec
from synthesis.core.content import collecting, keys_in, unplaced
from synthesis.core.errors import InputError
from synthesis.core.response import Message


class StudyFiles:
    """Finds a study's files by name, and reads each log and each table of tasks only once."""

    def __init__(
        self, folder: Path, supplied: Mapping[str, Any], traces: TraceSpec | None = None
    ) -> None:
        self.folder, self.supplied, self.traces = folder, supplied, traces or TraceSpec()
        self._files: dict[str, Path] = {}
        self._logs: dict[Path, Log | None] = {}
        self.baseline_from_rows = False
        """Whether the study's first arm is first only by the order of a log's rows."""
        self.has_user = False
        """Whether the tasks are for a simulated user. It is set before any of them is read."""
        self._tasks: dict[tuple[object, ...], list[Task]] = {}
        self._given: set[str] = set()
        """The pictures and PDFs that the study's tables and logs really hold or name."""

    def file(self, name: str) -> Path:
        """Return the file that a path or `REV:PATH` names."""
        if name not in self._files:
            is_copy = is_in_git(name, self.folder)
            self._files[name] = from_git(name, self.folder) if is_copy else self.folder / name
        return self._files[name]

    @property
    def commits(self) -> dict[str, str]:
        """By each `REV:PATH` that was read, the commit that it was read from."""
        files = self._files.items()
        return {name: f.repository.commit for name, f in files if isinstance(f, FileFromGit)}

    def table(self, name: str) -> Table:
        """Return the file of this name, or the table that was supplied under it."""
        table: Table = self.supplied.get(name) or self.file(name)
        return table

    def log(self, name: str, columns: Mapping[str, str] | None = None) -> Log | None:
        """Return a file's content if it is a log. One with `columns` is always read as a table."""
        if columns or not isinstance(path := self.table(name), Path):
            return None
        with collecting(self._given):
            if path not in self._logs and is_traces(path):
                self._logs[path] = TraceLog(path, read_traces([path], **dict(self.traces)))
            elif path not in self._logs:
                self._logs[path] = read_log(path)
        return self._logs[path]

    def tasks(
        self,
        name: str,
        variables: Collection[str] = (),
        columns: Mapping[str, str] | None = None,
        gives_answers: bool = False,
    ) -> list[Task]:
        """Return the tasks in a table or a log. `gives_answers` says that an arm reads it too."""
        log = self.log(name, columns)
        if log is None or (log.is_task_table and not gives_answers):
            paths = ColumnPaths(columns)
            if (key := (name, frozenset(variables), *paths.given.items())) not in self._tasks:
                self._tasks[key] = read_tasks(self.table(name), variables, paths, self.has_user)
                paths.check_all_found()
            return self._tasks[key]
        if not log.tasks:
            raise InputError(f"{self.table(name)}: {log.format.name} holds no questions.")
        if self.has_user:
            return [task.model_copy(update={"has_user": True}) for task in log.tasks]
        return log.tasks

    def answers(
        self,
        name: str,
        system_name: str | None,
        tasks: Sequence[Task],
        columns: Mapping[str, str] | None = None,
        tasks_are_apart: bool = True,
    ) -> AnswerFile:
        """Return one system's answers from a table or a log."""
        with collecting(self._given):
            file = self._answers(name, system_name, tasks, columns, tasks_are_apart)
        self._given |= keys_in(unplaced([each for task in tasks for each in task.files]))
        return file.with_only_files(self._given)

    def _answers(
        self,
        name: str,
        system_name: str | None,
        tasks: Sequence[Task],
        columns: Mapping[str, str] | None,
        tasks_are_apart: bool,
    ) -> AnswerFile:
        table = self.table(name)
        if (log := self.log(name, columns)) is None:
            if system_name is not None:
                raise InputError(f"{table}: it holds one system, so system_name does not apply.")
            file = read_answer_file(table, tasks, paths := ColumnPaths(columns), tasks_are_apart)
            paths.check_all_found()
            return file
        if (system := log.systems.get(arm := system_name or next(iter(log.systems)))) is None:
            known = ", ".join(log.systems)
            raise InputError(f"{table}: it has no system '{system_name}'. Choose from: {known}.")
        if isinstance(log, TraceLog):
            ids = log.ids_among(tasks)
            log.label_passages(tasks)
            log.hide_as_in(tasks)
        else:
            ids = _ids_among(tasks, log.tasks, table)
        if isinstance(log, RunLog):
            log.check_inputs(arm, tasks, ids)
        responses = {ids.get(key, key): first for key, first in system.responses.items()}
        samples = {ids.get(key, key): each for key, each in system.samples.items()}
        feedback = {ids.get(key, key): each for key, each in system.feedback.items()}
        return replace(
            system, responses=responses, samples=samples, feedback=feedback, notes=log.notes()
        )


def _ids_among(tasks: Sequence[Task], own: Sequence[Task], table: Table) -> dict[str, str]:
    """Return the study's id for each of a log's tasks, by its id or else by its question."""
    asked, ids = {task.id: cells.gist(task.question_text()) for task in tasks}, {}
    # A question that several tasks ask cannot say which task it is.
    times_asked = Counter(asked.values())
    by_question = {question: key for key, question in asked.items() if times_asked[question] == 1}
    for task in own:
        if (question := cells.gist(task.question_text())) in by_question:
            ids[task.id] = by_question[question]
        elif asked.get(task.id, question) != question:
            other = next(each for each in tasks if each.id == task.id)
            raise InputError(f"{table}: {another_question(other, task.question, 'here it')}.")
    if len({ids.get(task.id, task.id) for task in own}) < len(own):
        raise InputError(
            f"{table}: two of its tasks have the question of one of the study's tasks."
        )
    return ids


def as_conversations(given: AnswerFile, tasks: Sequence[Task]) -> AnswerFile:
    """Return a file's answers as whole conversations. One that lacks a turn is a failure."""
    responses, samples, unused = dict(given.responses), dict(given.samples), dict(given.unused)
    for task in (task for task in tasks if task.later_turns and task.id in responses):
        response, rest = responses[task.id], dict(unused.pop(task.id, {}))
        replies = cells.structured(rest.pop("later_turns", "[]"))
        unused |= {task.id: rest} if rest else {}
        if len(replies) == len(task.later_turns):  # as in MT-Bench's answer files
            turns = [Message(role="assistant", content=response.answer)]
            for asked, reply in zip(task.later_turns, replies, strict=True):
                turns.append(Message(role="user", content=asked))
                turns.append(Message(role="assistant", content=cells.text(reply)))
            update = {"answer": turns[-1].content, "messages": turns}
            responses[task.id] = response.model_copy(update=update)
        elif sum(turn.role == "user" for turn in response.messages) < len(task.later_turns):
            samples[task.id] = [Failure("the file does not answer each of the task's turns")]
    return replace(given, responses=responses, unused=unused, samples=samples)
