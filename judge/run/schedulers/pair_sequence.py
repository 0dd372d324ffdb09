"""Follows one comparison's jobs in the order of judging, to say whether it can stop.

A report computes the same values with pandas, for the whole table at once. Here they are computed
unit by unit, so that each wave costs only as much as its new calls. A test keeps the two equal.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from judge.analysis.observations.damage import DamageFinder
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.verdicts import StoppingRules, claim_on
from judge.readers.run_folder import RunFolder
from judge.records.jobs import Job
from judge.records.verdicts import SMALLEST_SHARE, DamageKind, VerdictRow
from judge.run.schedulers.base import Records
from judge.run.schedulers.open_doubts import a_tag_is_open, more_tasks_could_help
from judge.stats.decision import MAX_LOST_SHARE
from judge.stats.horizon import Settled, outlook_of
from judge.stats.horizon_progress import Standing, progress_of_each
from judge.stats.intervals import Floats
from judge.stats.race import Pair
from judge.study.schedule import answer_keys


@dataclass(frozen=True)
class Caveats:
    """What a run knows beyond its verdicts that could put off a stop.

    The defaults suit recorded verdicts, about which nothing else is known.
    """

    damage: Callable[[Job], DamageKind | None] = lambda job: None
    is_identical: Callable[[Job], bool] = lambda job: False
    """Says whether a job's two answers are the same."""
    tags: Collection[str] = ()
    """The tags of all the study's tasks, judged or not."""
    left_out: Mapping[str, float] = field(default_factory=dict)
    """By arm, the share of the tasks that were left out because its file lacks them."""


def caveats_of(run: RunFolder) -> Caveats:
    """Return the caveats of a run. Their functions read its records anew as those grow."""
    finder, lacking = DamageFinder(run), run.manifest.one_sided

    # Every wave asks about the same jobs again, and a successful verdict is never replaced.
    @cache
    def damage_of_success(job: Job) -> DamageKind | None:
        return finder.kind(run.verdicts.latest[job])

    def damage(job: Job) -> DamageKind | None:
        return damage_of_success(job) if run.verdicts.succeeded(job) else None

    def is_identical(job: Job) -> bool:
        one, other = map(run.answers.succeeded, answer_keys(run.study, job))
        return one is not None and other is not None and one.content == other.content

    tasks = len(run.tasks) + len({task for ids in lacking.values() for task in ids})
    tags = {tag for task in run.tasks.values() for tag in task.tags}
    return Caveats(damage, is_identical, tags, {a: len(ids) / tasks for a, ids in lacking.items()})


class UnitValue(NamedTuple):
    """The metric on one group of tasks, or on one lone task. It is NaN where nothing is known."""

    value: float
    lowest: float
    """The value if the baseline had won every lost call outright."""
    highest: float
    lost: int
    """The number of pairs with a call that gave no verdict."""
    planned: int


def unit_value(rows: Iterable[VerdictRow], candidate: str, rules: StoppingRules) -> UnitValue:
    """Return the candidate's value on the unit that these calls make up."""
    pairs: dict[tuple[str, str, int, int], list[VerdictRow]] = defaultdict(list)
    for row in rows:
        pairs[row.task, row.judge, row.sample, row.repeat].append(row)

    def of_pairs(lost_as: float) -> dict[tuple[str, str, int, int], float]:
        return {key: _of_pair(calls, candidate, rules, lost_as) for key, calls in pairs.items()}

    seen = of_pairs(math.nan)
    value, lost = _over_tasks(seen), sum(map(math.isnan, seen.values()))
    ends = [_over_tasks(of_pairs(end)) for end in rules.limits.bounds] if lost else [value, value]
    return UnitValue(value, ends[0], ends[1], lost, len(pairs))


def _of_pair(
    calls: Sequence[VerdictRow], candidate: str, rules: StoppingRules, lost_as: float
) -> float:
    seen = [_of_call(call, candidate, rules.metric == "delta") for call in calls]
    values = [lost_as if math.isnan(value) else value for value in seen]
    mean = _mean(values)
    if rules.metric == "delta" or math.isnan(mean) or not any(c.from_logprobs for c in calls):
        return mean
    shares = [min(max(value, SMALLEST_SHARE), 1 - SMALLEST_SHARE) for value in values]
    log_odds = round(_mean([math.log(share / (1 - share)) for share in shares]), 6)
    if rules.is_race:
        return 1.0 if log_odds > 0 else 0.0 if log_odds < 0 else 0.5
    return 1 / (1 + math.exp(-log_odds))


def _of_call(call: VerdictRow, candidate: str, by_scores: bool) -> float:
    is_first = call.first == candidate
    if not by_scores:
        return call.share if is_first else 1 - call.share
    if call.score_first is None or call.score_second is None or math.isnan(call.share):
        return math.nan
    return (call.score_first - call.score_second) * (1 if is_first else -1)


def _over_tasks(pairs: dict[tuple[str, str, int, int], float]) -> float:
    """Return the mean of the scored pairs, in which each task and each judge has an equal say."""
    by_task: dict[str, dict[str, list[float]]] = {}
    for (task, judge, _, _), value in pairs.items():
        if not math.isnan(value):
            by_task.setdefault(task, {}).setdefault(judge, []).append(value)
    return _mean([_mean(list(map(_mean, judges.values()))) for judges in by_task.values()])


def _mean(values: Collection[float]) -> float:
    return sum(values) / len(values) if values else math.nan


class PairSequence:
    """The jobs that compare two arms, unit by unit.

    It remembers what it has read from the records, so `progress` reads only the new verdicts.
    """

    def __init__(
        self, rules: StoppingRules, pair: Pair, jobs: Mapping[int, list[Job]], caveats: Caveats
    ) -> None:
        self._rules, self._pair, self._jobs, self._caveats = rules, pair, jobs, caveats
        self._claim = claim_on(rules.study, pair)
        self._start_on(None)

    def _start_on(self, done: Records | None) -> None:
        self._done = done
        self._values: list[UnitValue] = []
        self._differs: list[bool] = []
        self._with_losses: list[int] = []
        self._is_too_soon_at: dict[int, bool] = {}
        self._progress: Standing | None = None

    @property
    def values(self) -> Floats:
        """The metric on each unit that `progress` has read, or NaN where it was lost."""
        return np.array([each.value for each in self._values])

    def first(self, units: int) -> list[Job]:
        """Return the jobs of the first `units` units."""
        return [job for unit in range(units) for job in self._jobs[unit]]

    def progress(self, done: Records) -> Standing:
        """Return where the comparison stands."""
        if done is not self._done:
            self._start_on(done)
        self._read_retries(done)
        self._read_new_units(done)
        self._progress = self._progress or self._replay(done)
        return self._progress

    def _read_retries(self, done: Records) -> None:
        """Start again if a lost call has been retried with success. No other verdict can change."""
        now = self._rows_by_unit(done, self._with_losses)
        for unit in self._with_losses:
            found = unit_value(now[unit], self._pair[1], self._rules)
            if not np.array_equal(found, self._values[unit], equal_nan=True):
                self._start_on(done)
                return

    def _read_new_units(self, done: Records) -> None:
        start = end = len(self._values)
        while end < self._rules.horizon and all(map(done.is_settled, self._jobs[end])):
            end += 1
        for unit, rows in self._rows_by_unit(done, range(start, end)).items():
            self._values.append(found := unit_value(rows, self._pair[1], self._rules))
            self._with_losses += [unit] * bool(found.lost)
            self._differs.append(
                any(self._differs[-1:]) or not all(map(self._caveats.is_identical, _jobs_of(rows)))
            )
            self._progress = None

    def _rows_by_unit(self, done: Records, units: Sequence[int]) -> dict[int, list[VerdictRow]]:
        found: dict[int, list[VerdictRow]] = {unit: [] for unit in units}
        for row in done.rows(job for unit in units for job in self._jobs[unit]) if units else ():
            found[self._rules.numbers[row.task]].append(row)
        return found

    def _replay(self, done: Records) -> Standing:
        table = np.array(self._values, float).reshape(-1, len(UnitValue._fields)).T
        rule, (lost, planned) = self._rules.by_pair[self._pair], table[3:].cumsum(axis=1)
        # A race drops an arm only if it is beaten however the lost calls would have gone.
        cases = table[: 3 if self._rules.is_race and self._with_losses else 1]
        # A few tasks may lose many pairs by chance, and a report on those would be invalid.
        may_stop = lost / np.maximum(planned, 1) <= self._most_lost()
        # A report calls two arms the same if none of their answers differ. Only all the tasks can
        # show that, so no stop comes before the first difference.
        may_stop &= np.array(self._differs, bool)
        outlook = outlook_of(cases, rule).in_every_row()
        return progress_of_each(outlook, rule, may_stop, partial(self._is_too_soon, done))[0]

    def _most_lost(self) -> float:
        allowed = self._claim.max_failure_rate if self._claim else None
        # A claim that allows no lost pair has failed for good at the first one, so its limit of 0
        # does not put off the stop.
        return min(MAX_LOST_SHARE, allowed or MAX_LOST_SHARE)

    def _is_too_soon(self, done: Records, units: int, shown: Settled | None) -> bool:
        if units not in self._is_too_soon_at:
            self._is_too_soon_at[units] = self._leaves_a_doubt(done, units, shown)
        return self._is_too_soon_at[units]

    def _leaves_a_doubt(self, done: Records, units: int, shown: Settled | None) -> bool:
        """Return whether a report on these units would have a doubt that more could remove."""
        claim, caveats, jobs = self._claim, self._caveats, self.first(units)
        may_be_undone = shown == "equivalent" or (shown and any(map(caveats.damage, jobs)))
        if not (claim or may_be_undone):
            return False
        rows = done.rows(jobs)
        marked = (
            row._replace(damage=caveats.damage(job) or row.damage)
            for row, job in zip(rows, _jobs_of(rows), strict=True)
        )
        matchup = Matchup(self._rules.verdicts(marked), *self._pair)
        if claim and a_tag_is_open(matchup, claim, caveats.tags):
            return True
        answered = len(rows) / len(jobs) * (1 - caveats.left_out.get(self._pair[1], 0))
        return shown is not None and more_tasks_could_help(matchup, claim, 1 - answered)


def sequences_of(
    rules: StoppingRules, jobs: Iterable[Job], caveats: Caveats
) -> dict[Pair, PairSequence]:
    """Return each comparison's sequence, given all the jobs that the study could have."""
    calls = {pair: defaultdict[int, list[Job]](list) for pair in rules.by_pair}
    by_order = calls | {(second, first): own for (first, second), own in calls.items()}
    for job in jobs:
        by_order[job.first, job.second][rules.numbers[job.task]].append(job)
    return {pair: PairSequence(rules, pair, own, caveats) for pair, own in calls.items()}


def _jobs_of(rows: Iterable[VerdictRow]) -> Iterable[Job]:
    return (Job(r.task, r.first, r.second, r.judge, r.repeat, r.sample) for r in rows)
