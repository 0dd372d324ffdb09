"""Finds where a stored run ended that stopped early under a retired rule.

Such a run's report says which tasks counted. If the report is gone, the bets are replayed. That
finds where they settled the question, but in a run that gave up, every finished task counts.
"""

from collections.abc import Sequence
from itertools import takewhile

from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.table import Observations
from judge.analysis.observations.verdicts import verdict_table
from judge.readers.run_folder import RunFolder
from judge.records.jobs import Job
from judge.run.schedulers.base import FixedSchedule, Records
from judge.stats.race import Pair, Race
from judge.stats.retired_stops import HorizonBets
from judge.study.schedule import unit_numbers

_UNITS_REPEATED = 20
"""Under the confidence sequence, later units had only the repeats that a claim demanded."""


class RetiredStop(FixedSchedule):
    """Wants no more than the jobs that counted in a stored run of comparisons."""

    def __init__(self, run: RunFolder) -> None:
        study, jobs = run.study, run.pair_jobs
        self._run, self._units = run, unit_numbers(study, run.tasks.values())
        if run.manifest.stopping == "confidence_sequence":
            claimed = (study.claim and study.claim.min_repeats) or 1
            jobs = [j for j in jobs if j.repeat <= claimed or self._units[j.task] < _UNITS_REPEATED]
        self._beaten_by: dict[str, str] = {}
        super().__init__([])
        for pair in study.pairs():
            own = [job for job in jobs if {job.first, job.second} == set(pair)]
            end = self._end(pair, sorted(own, key=lambda job: self._units[job.task]))
            self._jobs += [job for job in own if self._units[job.task] < end]

    def state(self, done: Records) -> Race:
        """Return how its race ended."""
        ending, arms = self._run.ending, self._run.study.arms
        beaten_by = ending.beaten_by if ending else self._beaten_by
        listed = ending.contenders if ending else list(arms)
        standing = [arm for arm in listed if arm not in beaten_by]
        return Race({}, (), beaten_by, tuple(standing or listed))

    def _end(self, pair: Pair, jobs: Sequence[Job]) -> int:
        """Return the number of units that counted, given a comparison's jobs in their order."""
        run, units = self._run, self._units
        if run.ending:
            calls, given = 2 * run.ending.pairs.get(pair, 0), run.undeclined(jobs) or jobs
            last = len(units) if calls >= len(given) else units[given[calls - 1].task] + 1
            return last if calls else 0
        settled = [*map(run.is_settled, jobs)]
        done = jobs[: len([*takewhile(bool, settled)])]
        if not done:
            return len(units) * (run.study.decision.goal != "best" or any(settled))
        end = units[done[-1].task] + 1
        if any(settled[len(done) :]) or run.stop:
            return len(units)
        matchup = Matchup(verdict_table(run, done), *pair)
        end, side = where_settled(matchup.observed(matchup.column), end)
        if side:
            self._beaten_by.setdefault(pair[side < 0], pair[side > 0])
        return end


def where_settled(values: Observations, finished: int) -> tuple[int, int]:
    """Return the units at which the bets settled, if that was in the last wave, and the side."""
    stop = values.sampling.stop
    found = (
        stop.settled(values.in_order(), values.bounds) if isinstance(stop, HorizonBets) else None
    )
    units, side = found or (finished, 0)
    return units if finished - units <= max(4, units // 6) else finished, side
