"""The scheduler that stops each comparison once a confidence sequence settles its verdict.

Only the run folders whose manifest names this rule use it.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from judge.analysis.observations.matchup import Matchup
from judge.readers.verdicts.table import VerdictTable, as_frame
from judge.records.jobs import Job
from judge.records.tasks import Task
from judge.run.schedulers.base import Records
from judge.stats.decision import MAX_LOST_SHARE
from judge.stats.intervals import Bounds
from judge.stats.sequential import first_settled
from judge.study.schedule import shuffled, unit_numbers
from judge.study.spec import Study

_UNITS_REPEATED = 20  # enough to measure the noise
_SMALLEST_WAVE = 10
_WAVES_TO_DOUBLE = 16  # so at most a sixteenth more is judged than was needed

Pair = tuple[str, str]


@dataclass(frozen=True)
class StoppingPoint:
    """How far into the shuffled tasks one comparison has come."""

    units: int
    """The units up to the one that settled the verdict, or else all that are finished."""
    is_final: bool


class ConfidenceSequenceStop:
    """Judges tasks in a seeded order and in waves, until each comparison is settled."""

    def __init__(
        self, study: Study, scale: Bounds, tasks: Iterable[Task], jobs: Iterable[Job]
    ) -> None:
        self._study, self._scale = study, scale
        self._numbers = unit_numbers(study, tasks)
        self._total = max(self._numbers.values()) + 1
        self._jobs: dict[tuple[frozenset[str], int], list[Job]] = defaultdict(list)
        claimed = (study.claim and study.claim.min_repeats) or 1
        for job in jobs:
            unit = self._numbers[job.task]
            if job.repeat <= claimed or unit < _UNITS_REPEATED:
                self._jobs[frozenset(job[1:3]), unit].append(job)

    def next(self, done: Records) -> list[Job]:
        jobs = []
        for pair in self._study.pairs():
            point = self._stopping_point(pair, done)
            more = 0 if point.is_final else max(_SMALLEST_WAVE, point.units // _WAVES_TO_DOUBLE)
            jobs += self._first(pair, min(self._total, point.units + more))
        return shuffled(jobs, self._study.seed)

    def counted(self, done: Records) -> list[Job]:
        # Calls that overran the stop are left out, so the result does not depend on timing.
        points = {pair: self._stopping_point(pair, done) for pair in self._study.pairs()}
        ends = {pair: each.units if each.is_final else self._total for pair, each in points.items()}
        return [job for pair, units in ends.items() for job in self._first(pair, units)]

    def _first(self, pair: Pair, units: int) -> list[Job]:
        return [job for unit in range(units) for job in self._jobs[frozenset(pair), unit]]

    def _stopping_point(self, pair: Pair, done: Records) -> StoppingPoint:
        """Return how far a comparison has come, by the same estimator that its report uses."""
        study, finished = self._study, 0
        while finished < self._total:
            if not all(map(done.is_settled, self._jobs[frozenset(pair), finished])):
                break
            finished += 1
        so_far = StoppingPoint(finished, finished == self._total)
        if not (rows := done.rows(self._first(pair, finished))):
            return so_far
        calls, sequences = as_frame(rows), len(study.pairs())
        calls["unit"] = calls["task"].map(self._numbers).astype("int64")
        verdicts = VerdictTable("", calls, [*pair], {}, self._scale, study.decision)
        matchup = Matchup(replace(verdicts, sequences=sequences), *pair)
        values = matchup.observed(matchup.column).by_unit()
        limits = replace(matchup.thresholds, alpha=matchup.alpha / sequences)
        if study.claim and study.claim.min_effect:
            limits = replace(limits, min_effect=max(limits.min_effect, study.claim.min_effect))
        # A few tasks may lose many pairs by chance, and stopping there would be invalid.
        lost = matchup.pairs.groupby("unit")["lost"].agg(["sum", "size"]).cumsum()
        is_valid = (lost["sum"] / lost["size"] <= MAX_LOST_SHARE)[values.index].to_numpy()
        fewest = study.claim.min_tasks or 1 if study.claim else 1
        count = first_settled(values.to_numpy(), limits, fewest, is_valid)
        return StoppingPoint(int(values.index[count - 1]) + 1, True) if count else so_far
