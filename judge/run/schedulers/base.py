"""The interface of a scheduler, which says which jobs a study does and when it stops."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from judge.records.jobs import Job
from judge.records.verdicts import VerdictRow


class Records(Protocol):
    """What a scheduler may know about a run so far."""

    def is_settled(self, job: Job) -> bool:
        """Return whether a job was done, or cannot be because one of its answers failed."""

    def rows(self, jobs: Iterable[Job]) -> list[VerdictRow]:
        """Return these jobs' verdicts, leaving out the tasks that an arm declined."""


class Scheduler(Protocol):
    """Says which jobs are to be done, and which of them the result rests on.

    It depends on the records alone, so a resumed run goes on exactly as an undisturbed one would,
    and a rule can be replayed on recorded verdicts.
    """

    def next(self, done: Records) -> list[Job]:
        """Return every job that is wanted so far, in the order in which to do them.

        That includes the jobs in `done`, so that failed ones are tried again. The run ends when
        nothing new is wanted.
        """

    def counted(self, done: Records) -> list[Job]:
        """Return the jobs that the result rests on, whether or not `done` has them all yet."""


class FixedSchedule:
    """Wants the same jobs whatever their results are."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = list(jobs)

    def next(self, done: Records) -> list[Job]:
        return self._jobs

    def counted(self, done: Records) -> list[Job]:
        return self._jobs
