"""`Observations`: the one form in which values are averaged to units and become estimates.

A verdict on a pair, the grade of an answer, a measure and a person's label are each a value for a
task. So they share the rule that a unit counts once, the choice of interval, and the worst case, in
which every value that is missing goes against the result.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple, Self, TypeVar, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from judge.records.units import Unit, numbered
from judge.results.figures import Estimate, as_estimate
from judge.stats.intervals import RATE, Bounds, Floats, mean_interval
from judge.stats.labels import corrected_win_rate
from judge.stats.pass_rates import corrected_pass_rate, p_of_a_random_sample, pass_rate
from judge.stats.position import Codes
from judge.stats.significance import holm, sign_flip_p
from judge.stats.stopping import Stop

Mask = NDArray[np.bool_]
_JOB_COLUMNS = ("unit", "task", "judge", "sample", "repeat", "arm", "opponent")
_HARDLY_CHANCE = 0.001

Key = TypeVar("Key")


class Status(IntEnum):
    """What became of a job. Only an observed one has a value."""

    OBSERVED = 0
    LOST = 1
    """The job failed, or was never done. Its value could have been anything."""
    NOT_APPLICABLE = 2
    """The task lacks what the check needs."""
    EXCUSED = 3
    """The grader saw the answer, and said that the check does not apply to it."""


@dataclass(frozen=True)
class Sampling:
    """How the rows were collected, which decides what interval is valid for them."""

    alpha: float = 0.05
    seed: int = 0
    stop: Stop | None = None
    """Where the study could stop early, how it ended. The units are then numbered in the order in
    which they were taken."""
    has_narrow_corrections: bool = False
    """Whether the rows are of a stored run that keeps its narrower corrected intervals."""


class Correction(NamedTuple):
    """A rate that people's labels have corrected for the mistakes of a judge or a grader."""

    estimate: Estimate
    labels_alone: Estimate
    labels_saved: float
    """How many more labelled units the labels alone would need for as narrow an interval."""
    labels_look_chosen: bool
    """Whether the labelled units differ from the rest by more than a random sample would."""


@dataclass(frozen=True, eq=False)
class Observations:
    """One quantity, with a row for each job or pair of jobs that should have given a value."""

    jobs: Mapping[str, Codes]
    """Each row's `unit` and `task` as numbers, and any other parts of its job, such as `judge`."""
    values: Floats
    """NaN where a row has no value."""
    status: NDArray[np.int8]
    doubts: Mapping[int, str] = field(default_factory=dict)
    """By row, why its value may not hold for what the arm really gave."""
    bounds: Bounds = RATE
    sampling: Sampling = Sampling()
    counts_passes: bool = False
    """Whether the values are shares of answers that passed, which have an exact interval."""

    @classmethod
    def of_pairs(
        cls,
        pairs: pd.DataFrame,
        column: str,
        bounds: Bounds = RATE,
        sampling: Sampling = Sampling(),
    ) -> Self:
        """Return one column of a table that `pair_up` made."""
        jobs = {name: pairs[name].to_numpy("int64") for name in _JOB_COLUMNS}
        lost = pairs["lost"].to_numpy("int8")
        return cls(jobs, pairs[column].to_numpy(), lost, bounds=bounds, sampling=sampling)

    @classmethod
    def of_tasks(
        cls, units: Iterable[Unit], values: Iterable[float], bounds: Bounds, sampling: Sampling
    ) -> Self:
        """Return one value for each task, given the unit of each."""
        found = np.fromiter(values, float)
        jobs = {"unit": np.array(numbered(units), np.int64), "task": np.arange(len(found))}
        return cls(jobs, found, np.zeros(len(found), np.int8), bounds=bounds, sampling=sampling)

    def with_values(self, values: Floats) -> Self:
        """Return another quantity on the same rows, which no stopping rule watched."""
        stop = self.sampling.stop and self.sampling.stop.for_other_values
        return replace(self, values=values, sampling=replace(self.sampling, stop=stop))

    def where(self, is_kept: Mask) -> Self:
        """Return the observations with the value of every other row left out."""
        return self.with_values(np.where(is_kept, self.values, np.nan))

    @property
    def is_sure(self) -> bool:
        """Whether no row is lost or in doubt."""
        return not self.doubts and not (self.status == Status.LOST).any()

    @property
    def has_groups(self) -> bool:
        """Whether some tasks that have a value share a unit, so that n counts groups."""
        known = ~np.isnan(self.values)
        units, tasks = (np.bincount(self.jobs[level][known]) for level in ("unit", "task"))
        return bool(np.count_nonzero(units) < np.count_nonzero(tasks))

    def unsure_as(self, value: float) -> Self:
        """Return the observations as if every row that is lost or in doubt had this value."""
        values = np.where(self.status == Status.LOST, value, self.values)
        values[list(self.doubts)] = value
        return replace(self, values=values)

    def by_task(self, *by: str) -> pd.Series:
        """Return the mean of each task that has a value, indexed by `by` and then by task.

        Each judge has an equal say, however many of its calls there are.
        """
        return self._means(by, "task")

    def by_unit(self, *by: str) -> pd.Series:
        """Return the mean of the tasks of each unit that has a value, indexed by `by` and unit."""
        return self._means(by, "unit")

    def in_order(self) -> Floats:
        """Return each unit's mean as a stopping rule sees it: in order, with NaN where lost."""
        means, values = self.by_unit(), np.full(self.jobs["unit"].max(initial=-1) + 1, np.nan)
        values[means.index] = means
        return values

    def per_task(self) -> Self:
        """Return a row for each task, in the order of their numbers, with the task's mean."""
        tasks, first_rows = np.unique(self.jobs["task"], return_index=True)
        values = self.by_task().reindex(tasks).to_numpy()
        jobs = {"unit": self.jobs["unit"][first_rows], "task": tasks}
        return self._on_other_rows(jobs, values)

    def by_tag(self, tagged: Mapping[str, Sequence[int]]) -> dict[str, Self]:
        """Return the observations on each tag's tasks, given the numbers of those tasks."""
        tasks, found = self.per_task() if tagged else self, {}
        for tag, numbers in tagged.items():
            rows = np.searchsorted(tasks.jobs["task"], numbers)
            jobs = {name: column[rows] for name, column in tasks.jobs.items()}
            found[tag] = self._on_other_rows(jobs, tasks.values[rows])
        return found

    def minus(self, other: "Observations") -> Self:
        """Return each task's mean less its mean in `other`, which has the same tasks."""
        ours, span = self.per_task(), self.bounds[1] - self.bounds[0]
        gaps = np.round(ours.values - other.per_task().values, 12)
        return replace(ours, values=gaps, bounds=(-span, span), counts_passes=False)

    def estimate(self, *, tested: bool = False) -> Estimate | None:
        """Return the mean over units with its interval, or None if no row has a value.

        A `tested` estimate also has a p-value against the middle of the bounds, which is no effect.
        """
        bounds, how = self.bounds, self.sampling
        if not len(units := self.by_unit().to_numpy()):
            return None
        if how.stop:
            interval, p = how.stop.effect(self.in_order(), bounds, self.counts_passes)
            se = mean_interval(units, bounds).se
            return as_estimate(replace(interval, se=se), p if tested else None)
        if self.counts_passes:
            return as_estimate(pass_rate(units, how.alpha))
        interval, centred = mean_interval(units, bounds, how.alpha), units - np.mean(bounds)
        return as_estimate(interval, sign_flip_p(centred, how.seed) if tested else None)

    def corrected_by(self, labels: "Observations") -> Correction | None:
        """Return the rate that people would give, or None if there is no label.

        Each unit that has a label must have a value here, from the same answers as its labels.
        """
        if (human := labels.by_unit()).empty:
            return None
        judged, alpha = self.by_unit(), self.sampling.alpha
        labelled, others = judged[human.index].to_numpy(), judged.drop(human.index).to_numpy()
        is_narrow = self.sampling.has_narrow_corrections
        found = corrected_win_rate(
            human.to_numpy(), labelled, others, alpha, allows_for_rare_errors=not is_narrow
        )
        rate = found.win_rate
        if self.counts_passes:
            rate = corrected_pass_rate(human.to_numpy(), found, alpha)
        look_chosen = p_of_a_random_sample(labelled, others) < _HARDLY_CHANCE
        alone = as_estimate(found.labels_alone)
        return Correction(as_estimate(rate), alone, found.labels_saved, look_chosen)

    def _on_other_rows(self, jobs: Mapping[str, Codes], values: Floats) -> Self:
        status = np.zeros(len(values), np.int8)
        return replace(self.with_values(values), jobs=jobs, status=status, doubts={})

    def _means(self, by: Sequence[str], level: str) -> pd.Series:
        """Average within each judge, then over the judges of a task, and so on up to `level`.

        This uses numpy, because a report does it hundreds of times and a groupby starts slowly.
        """
        keys = [*by, "unit", "task", *["judge"] * ("judge" in self.jobs)]
        known = ~np.isnan(self.values)
        codes = np.stack([self.jobs[key][known] for key in keys])
        order = np.lexsort(codes[::-1])
        codes, values = codes[:, order], self.values[known][order]
        for kept in range(len(keys), keys.index(level), -1):
            starts = np.diff(codes[:kept], prepend=codes[:kept, :1] - 1).any(axis=0)
            group = np.cumsum(starts) - 1
            codes, values = codes[:kept, starts], np.bincount(group, values) / np.bincount(group)
        if not by:
            return pd.Series(values, pd.Index(codes[-1], name=level))
        index = pd.MultiIndex.from_arrays([*codes[: len(by)], codes[-1]], names=[*by, level])
        return pd.Series(values, index)


@overload
def correct_together(estimates: Mapping[Key, Estimate]) -> Mapping[Key, Estimate]: ...
@overload
def correct_together(estimates: Mapping[Key, Estimate | None]) -> Mapping[Key, Estimate | None]: ...
def correct_together(estimates: Mapping[Key, Estimate | None]) -> Mapping[Key, Estimate | None]:
    """Return new estimates, under the same keys, with `p_holm` from Holm's method over them all."""
    tested = {key: each.p for key, each in estimates.items() if each and each.p is not None}
    corrected = dict(zip(tested, holm(list(tested.values())), strict=True))
    return {
        key: with_p_holm(each, corrected[key]) if each and key in corrected else each
        for key, each in estimates.items()
    }


def with_p_holm(estimate: Estimate, p_holm: float) -> Estimate:
    """Return a new estimate that has this corrected p-value, rounded as every p-value is."""
    return Estimate.model_validate(dict(estimate) | {"p_holm": p_holm})
