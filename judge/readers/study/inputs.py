"""`Inputs`: a study with the content of its files, and which of its tasks can be judged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from judge.readers.run_folder import RunFolder
from judge.readers.study.sample import TaskSample
from judge.readers.tables.answers import AnswerFile
from judge.readers.tables.copies import with_copies_grouped
from judge.records.manifest import LedgerEntry
from judge.records.tasks import Task
from judge.study.rubric import Rubric
from judge.study.spec import Study
from synthesis.arms.programs.user_object import UserObject
from synthesis.context.evidence.record import Corpus
from synthesis.core.content import Content
from synthesis.core.models import ModelSpec, can_move
from synthesis.core.response import Response


@dataclass(frozen=True)
class Inputs:
    """A study together with the content of every file that it names."""

    study: Study
    folder: Path
    """What the study's paths are relative to."""
    tasks: list[Task]
    rubric: Rubric
    corpus: Corpus
    answer_files: dict[str, AnswerFile]
    """By arm."""
    watched: dict[str, dict[str, str]]
    """By arm, the hash of each file of the user's system."""
    ledgers: dict[str, dict[str, LedgerEntry]] = field(default_factory=dict)
    """By arm, then by task."""
    file: Path | None = None
    """The study's own file, where it has one."""
    declared: Study | None = None
    """The study before its answer files added arms or samples to it."""
    code: dict[str, UserObject] = field(default_factory=dict)
    """The user's own judges, checks and simulated user, and arms in memory, by their `callable`."""
    other_part: frozenset[str] = frozenset()
    """The ids of the tasks that the study's `part` leaves out."""
    sample: TaskSample | None = None
    """How `tasks` were drawn, where the study has a `task_sample`."""
    baseline_from_rows: bool = False
    """Whether the first arm is the baseline only by the order of a log's rows."""
    is_asserted: bool = False
    """Whether a test will hold the result to a claim that the study does not declare."""
    commits: dict[str, str] = field(default_factory=dict)
    """By each `REV:PATH` that was read, the commit that it was read from."""
    caps: Mapping[str, float | None] = field(default_factory=dict)
    """The options `max_cost` and `max_calls`. They hold for one command, and are not stored."""
    stored: RunFolder | None = None
    """The run whose answers are to be judged again."""
    can_answer: bool = True
    """False where the study is known only from that run, so that no arm can be asked."""

    @cached_property
    def arms_to_ask_afresh(self) -> set[str]:
        """The arms whose answers a gate may not take from another run, as their names can move."""
        models = {name: arm.model for name, arm in self.study.arms.items() if arm.model}
        is_gated = (self.study.claim or self.is_asserted) and not self.stored
        return {name for name, model in models.items() if is_gated and can_move(model.name)}

    @property
    def may_answer_differently(self) -> bool:
        """Whether a new run could get other answers with nothing in the study to show it."""
        return self.study.has_changeable_arms and not self.stored

    @property
    def models(self) -> list[ModelSpec]:
        """The models that may be asked."""
        return self.study.every_model() if self.can_answer else self.study.judge.model_specs

    @cached_property
    def file_answers(self) -> dict[str, dict[str, str]]:
        """The text of the answers in files, by arm and then by task."""
        return {
            arm: {task: response.answer for task, response in file.responses.items()}
            for arm, file in self.answer_files.items()
        }

    def files_to_assess(self, tasks: Sequence[Task]) -> set[Content]:
        """Return the pictures and PDFs of these tasks, and of the answers that are known so far."""
        found = {file for task in tasks for file in task.files}
        for given in self.answer_files.values():
            responses = (given.responses.get(task.id) for task in tasks)
            found.update(file for each in responses if each for file in each.files)
        return found

    def authors_of(self, arm: str) -> list[str]:
        """Return the models behind an arm: those that the study names, else its file's."""
        file = self.answer_files.get(arm)
        return self.study.authors_of(arm) or (file.authors if file else [])

    @cached_property
    def one_sided(self) -> dict[str, list[str]]:
        """By arm, the tasks that are skipped because its file lacks them."""
        files = self.file_answers
        wanted = [task.id for task in self.tasks] if self.study.skip_unanswered else []
        if wanted and self.study.tasks_come_from_answers:
            wanted = list(dict.fromkeys([*wanted, *(key for f in files.values() for key in f)]))
        lacking = {
            arm: [key for key in wanted if key not in files[arm]] + self._lost_with_question(arm)
            for arm in files
        }
        lacking = {
            arm: [k for k in ids if k not in self.other_part] for arm, ids in lacking.items()
        }
        return {arm: ids for arm, ids in lacking.items() if ids}

    def _lost_with_question(self, arm: str) -> list[str]:
        """Return the ids on which an arm failed so early that its log lacks the question too."""
        if self.study.arms[arm].answers != self.study.tasks:
            return []
        known = {task.id for task in self.tasks}
        return [
            key
            for key, samples in self.answer_files[arm].samples.items()
            if key not in known and not any(isinstance(each, Response) for each in samples)
        ]

    @cached_property
    def planned(self) -> list[Task]:
        """The tasks to judge, with the copies of each in one group."""
        skipped = self.other_part.union(*self.one_sided.values())
        tasks = with_copies_grouped(self.tasks, self.study)
        return [task for task in tasks if task.id not in skipped]

    @cached_property
    def stray_answers(self) -> dict[str, list[str]]:
        """By arm, the ids in its file that no task has."""
        known = {task.id for task in self.tasks}.union(*self.one_sided.values())
        stray = {arm: [k for k in ids if k not in known] for arm, ids in self.file_answers.items()}
        return {arm: ids for arm, ids in stray.items() if ids}
