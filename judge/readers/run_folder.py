"""Opens a run folder, which is the only thing that a report needs."""

import json
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from judge.records.folder import (
    BATCHES,
    CODE_GRADES,
    GRADES,
    MANIFEST,
    RECORDS,
    TASKS,
    TRIES,
    TURNS,
    Event,
    read_manifest,
)
from judge.records.grades import CodeGrades, GradeRecord, Verification
from judge.records.jobs import BY_CODE, VERIFIER, AnswerKey, Job
from judge.records.journal import Journal, read_document, read_lines, write_whole
from judge.records.migrate import Ending, ending_in
from judge.records.tasks import Task
from judge.records.tries import TRIES_FORMAT, Tries
from judge.records.verdicts import DamageKind, Verdict, VerdictRow
from judge.study.rubric import Rubric
from judge.study.schedule import answer_keys, schedule
from judge.study.spec import Study
from synthesis.core.errors import InputError
from synthesis.core.outputs import DECLINED, Answer, BatchEvent, Note, Turn, unfinished


class RunFolder:
    """A run's study and records, which can be read and added to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path)
        try:
            self.study = Study.model_validate(self.manifest.study)
            self.rubric = Rubric.model_validate(self.manifest.rubric)
            self.audited_rubrics = [
                *map(Rubric.model_validate, self.manifest.audited_rubrics or ())
            ]
        except ValidationError as error:
            raise InputError(f"{path / MANIFEST}: damaged ({error.errors()[0]['msg']}).") from None
        self.tasks = {task.id: task for task in read_lines(path / TASKS, Task)[0]}
        notes, answers, verifications, verdicts, events = (path / name for name in RECORDS)
        self.notes = Journal(notes, Note)
        self.answers = Journal(answers, Answer)
        self.turns = Journal(path / TURNS, Turn)
        self.verifications = Journal(verifications, Verification)
        self.verdicts = Journal(verdicts, Verdict)
        self.grades = Journal(path / GRADES, GradeRecord)
        self._code_grades_file = file = (path / CODE_GRADES).absolute()
        self.code_grades = read_lines(file, CodeGrades)[0] if file.exists() else []
        self.events = Journal(events, Event)
        self.batches = Journal(path / BATCHES, BatchEvent)
        # A run that waits on batches goes on where it was, and does not start on its failures.
        began = next((event.at for event in unfinished(self.batches.records)), None)
        self.began = began or round(time.time(), 3)
        self.is_shown_again = False
        """Whether the study was run once more, and this folder already held all of it."""

    @cached_property
    def pair_jobs(self) -> list[Job]:
        """Every judge call that the study could need, in the order of asking."""
        return schedule(self.study, self.tasks.values()) if self.study.is_pairwise else []

    @cached_property
    def tries(self) -> Tries | None:
        """The count of the candidates that were tried up to this run, if it was made."""
        file = self.path / TRIES
        return read_document(file, Tries, TRIES_FORMAT) if file.exists() else None

    @cached_property
    def ending(self) -> Ending | None:
        """For a run from before today's stopping rule, where its report says that it ended."""
        with suppress(OSError, ValueError, KeyError, TypeError):  # the records must then do
            return ending_in(json.loads((self.path / "report.json").read_bytes()))
        return None

    def replace_code_grades(self, grades: list[CodeGrades]) -> None:
        """Store all the grades of the built-in code checks, in one write."""
        lines = (each.model_dump_json(exclude_defaults=True) + "\n" for each in grades)
        write_whole(self._code_grades_file, lines)
        self.code_grades = grades
        vars(self).pop("_tried_by_code", None)

    @cached_property
    def _tried_by_code(self) -> Counter[AnswerKey]:
        """By answer, the number of built-in code checks that have been tried on it."""
        return Counter(
            (task, batch.arm, batch.sample)
            for batch in self.code_grades
            for task in (*batch.passed, *batch.failed, *batch.not_applicable, *batch.errors)
        )

    def journal_of(self, job: Job) -> Journal[Any]:
        """Return the journal that holds a job's record, under the job as its key."""
        if job.second:
            return self.verdicts
        return self.verifications if job.judge == VERIFIER else self.grades

    def is_complete(self, counted: Iterable[Job]) -> bool:
        """Return whether the run came to its end, given the jobs that its result rests on."""
        if self.is_unchanged:
            return True
        return self.stop is None and self._is_graded and all(map(self.is_settled, counted))

    @property
    def is_unchanged(self) -> bool:
        """Whether its arms are the same request to the same model, so that it makes no call."""
        return "unchanged" in self.manifest.hashes

    @property
    def _is_graded(self) -> bool:
        """Whether every check has been tried on each answer that no scheduler decides about."""
        study, answers = self.study, self.answers.latest
        if not study.checks or study.stops_on_pass_rates:
            return True
        tried = len(self.grades.latest) + sum(g.settled + len(g.errors) for g in self.code_grades)
        given = sum(answer.failure is None for answer in answers.values())
        planned = len(self.tasks) * sum(map(study.samples_of, study.arms))
        return len(answers) >= planned and tried >= given * len(study.checks)

    def is_settled(self, job: Job) -> bool:
        """Return whether a job was done, or cannot be because one of its answers failed."""
        study = self.study
        if job.judge == BY_CODE:
            tried = self._tried_by_code[job.task, job.first, job.sample]
            is_done = tried >= len(study.checks) - len(study.paid_checks)
        else:
            is_done = job in self.journal_of(job).latest
        answers = () if is_done else map(self.answers.latest.get, answer_keys(study, job))
        return is_done or any(answer and answer.failure for answer in answers)

    def row(self, job: Job, damage: DamageKind | None = None) -> VerdictRow:
        """Return a planned call as a row of the verdict table, whether or not it was made."""
        if verdict := self.verdicts.latest.get(job):
            return verdict.as_row(damage)
        task = self.tasks[job.task]
        return VerdictRow(**job._asdict(), group=task.group, tags=task.tags, called=False)

    def rows(self, jobs: Iterable[Job]) -> list[VerdictRow]:
        """Return these calls as rows, leaving out the tasks that an arm declined."""
        return [self.row(job) for job in self.undeclined(jobs)]

    def undeclined(self, jobs: Iterable[Job]) -> list[Job]:
        """Return the calls on tasks that neither arm declined. Declining is no failure."""
        declined = {key for key, each in self.answers.latest.items() if each.failure == DECLINED}
        study = self.study
        return [s for s in jobs if not declined or declined.isdisjoint(answer_keys(study, s))]

    @property
    def stop(self) -> Event | None:
        """Why the run was aborted, unless it has been resumed since."""
        last = self.events.records[-1] if self.events.records else None
        return last if last and last.event == "stop" else None

    @property
    def ends_with_a_trial(self) -> bool:
        """Whether the last work in this folder was one task tried alone."""
        return any(event.event == "trial" for event in self.events.records[-1:])

    @property
    def has_outdated_grades(self) -> bool:
        """Whether today's rules would give some of its answers other grades."""
        grades = self.grades.latest.values() if self.manifest.let_every_grader_excuse else ()
        return self.manifest.has_outdated_checks or any(each.is_excused for each in grades)

    @property
    def first_started(self) -> float:
        """When the run was begun, in seconds since 1970."""
        return next((event.at for event in self.events.records if event.at), self.began)

    @property
    def last_started(self) -> float:
        """When the run was last started or resumed, in seconds since 1970."""
        starts = (event for event in reversed(self.events.records) if event.event == "start")
        return next((event.at or 0.0 for event in starts), 0.0)

    @cached_property
    def previous(self) -> "RunFolder | None":
        """The earlier run of this study that this one follows, while it can still be read."""
        with suppress(InputError, OSError):
            return RunFolder(self.path / self.manifest.follows) if self.manifest.follows else None
        return None

    @property
    def served_users(self) -> list[str]:
        """The models that played the simulated user. There are none where a function did."""
        if not (self.study.user and (model := self.study.user.model)):
            return []
        calls = (turn.call for turn in self.turns.records if not turn.arm)
        return sorted({model.name, *(call.served for call in calls if call and call.served)})

    def served_authors(self, arm: str) -> list[str]:
        """Return the models that really wrote an arm's answers and context, else those declared."""
        declared = self.manifest.authors[arm]
        if self.study.arms[arm].model is None:
            return declared
        written: list[Note | Answer] = [*self.notes.latest.values(), *self.answers.latest.values()]
        calls = [r.call for r in written if r.arm == arm and r.call and not r.failure]
        return sorted({call.served or call.model for call in calls}) or declared
