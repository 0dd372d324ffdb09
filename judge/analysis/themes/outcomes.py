"""`Outcomes`: how each task came out, with the answers and with what was held against them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from judge.analysis.observations.grades import GradeTable
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.table import Mask, Observations
from judge.analysis.tasks.details import PerTaskDetails
from judge.analysis.themes.reasons import Remark, remarks_in
from judge.stats.intervals import Floats
from judge.stats.position import Codes
from synthesis.core.outputs import Answer


class Fault(NamedTuple):
    """What the judge or a check held against one arm's answer to one task."""

    row: int
    """The task's place in the outcomes."""
    side: int
    """The arm's place in the outcomes."""
    remarks: tuple[Remark, ...]
    check: str = ""
    is_by_code: bool = False
    """Whether its one remark is a code check's fixed sentence, with the task's values filled in."""

    @property
    def in_words(self) -> str:
        return "; ".join(remark.as_name for remark in self.remarks)


@dataclass(frozen=True)
class Outcomes:
    """The tasks of one comparison, or of one graded arm. Each array has a value for each task."""

    arms: Sequence[str]
    ids: Sequence[str]
    lead: Observations
    """From -1 where the last arm lost or failed, to 1 where it won. NaN without a result."""
    lost: Sequence[Mask]
    """For each arm, whether it lost the task, or failed a check on it."""
    faults: Sequence[Fault]
    lengths: Sequence[Floats]
    """For each arm, the characters in its answers. A verdict file may give these and no text."""
    answers: Mapping[tuple[str, str], Sequence[Answer]] = field(default_factory=dict)
    """By task and arm, the answers that the source holds."""
    questions: Mapping[str, str] = field(default_factory=dict)

    @property
    def has_result(self) -> Mask:
        return ~np.isnan(self.lead.values)

    def only(self, is_kept: Mask) -> Self:
        """Return the outcomes as if the other tasks had no result."""
        faults = [fault for fault in self.faults if is_kept[fault.row]]
        lost = [each & is_kept for each in self.lost]
        return replace(self, lead=self.lead.where(is_kept), lost=lost, faults=faults)

    def answers_of(self, row: int, side: int) -> Sequence[Answer]:
        """Return one arm's answers to one task."""
        return self.answers.get((self.ids[row], self.arms[side]), ())


def outcomes_of(details: PerTaskDetails, arms: Sequence[str], checks: Sequence[str]) -> Outcomes:
    """Return the outcomes by these checks or, if none is named, by the judge's verdicts."""
    answers: dict[tuple[str, str], list[Answer]] = {}
    for answer in details.answers.values():
        if answer.arm in arms and not answer.failure:
            answers.setdefault((answer.task, answer.arm), []).append(answer)
    if checks and details.grades:
        declared = details.run.study.checks if details.run else {}
        by_code = {name for name, check in declared.items() if check.is_built_in_code}
        found = _by_grades(details.grades, arms, checks, by_code)
    else:
        found = _by_judge(next(m for m in details.matchups if [m.baseline, m.candidate] == [*arms]))
    for arm, lengths in zip(arms, found.lengths, strict=True):
        for row in np.flatnonzero(np.isnan(lengths)).tolist():
            if given := answers.get((found.ids[row], arm)):
                lengths[row] = fmean(len("".join(each.replies)) for each in given)
    questions = {key: task.subject for key, task in details.tasks.items()}
    lead = replace(found.lead, bounds=(-1, 1), counts_passes=False)
    return replace(found, lead=lead, answers=answers, questions=questions)


def _by_judge(matchup: Matchup) -> Outcomes:
    won = matchup.observed("won").per_task()
    lead, codes = np.round(2 * won.values - 1, 9), won.jobs["task"]
    chars = (matchup.observed(column).per_task() for column in ("opponent_chars", "chars"))
    return Outcomes(
        arms=[matchup.baseline, matchup.candidate],
        ids=list(matchup.calls["task"].cat.categories[codes]),
        lead=won.with_values(lead),
        lost=[lead > 0, lead < 0],
        faults=list(_faults_by_judge(matchup, codes, lead)),
        lengths=[each.values.copy() for each in chars],
    )


def _faults_by_judge(matchup: Matchup, codes: Codes, lead: Floats) -> Iterator[Fault]:
    """Yield what was said against each task's loser, in one call of each order that it lost.

    Both orders are read, since a judge's words for the second slot may differ from those for the
    first, and that must not pass for a difference between the arms.
    """
    calls, arms = matchup.calls, (matchup.baseline, matchup.candidate)
    if calls["reasoning"].nunique() < 2:  # a reason that never varies explains nothing
        return
    calls = calls[calls["reasoning"].notna() & ((calls["share"] - 0.5).abs() > 0)]
    rows, first_lost = np.searchsorted(codes, calls["task"].cat.codes), calls["share"] < 0.5
    candidate_lost = first_lost == (calls["first"] == matchup.candidate)
    said = calls[["reasoning", "order_known"]].assign(
        row=rows, first_lost=first_lost, side=candidate_lost.astype(int)
    )
    said = said[np.where(candidate_lost, lead[rows] < 0, lead[rows] > 0)]
    said = said.drop_duplicates(["row", "first_lost"]).sort_values(["row", "first_lost"])
    found: dict[tuple[int, int], list[Remark]] = defaultdict(list)
    for reason, is_known, row, is_first, side in said.itertuples(index=False):
        names = arms[side], arms[1 - side]
        found[row, side] += remarks_in(reason, is_first if is_known else None, names)
    for (row, side), remarks in found.items():
        if remarks:
            yield Fault(row, side, tuple(dict.fromkeys(remarks)))


def _by_grades(
    found: GradeTable, arms: Sequence[str], checks: Sequence[str], by_code: set[str]
) -> Outcomes:
    """Return the outcomes on the tasks and checks for which each of these arms has a grade."""
    passes = [[found.grades[arm][check].passes.per_task() for check in checks] for arm in arms]
    failed = 1 - np.array([[each.values for each in of_arm] for of_arm in passes])
    is_graded = ~np.isnan(failed).any(axis=0)
    worst = np.where(is_graded, failed, 0).max(axis=1)
    lead = np.where(is_graded.any(axis=0), worst[:-1].sum(axis=0) - worst[-1], np.nan)
    faults: dict[tuple[int, int, str], Fault] = {}
    for side, arm in enumerate(arms):
        for check, has_grade in zip(checks, is_graded, strict=True):
            grades = found.grades[arm][check]
            has_failed = (grades.passes.values == 0) & has_grade[grades.tasks]
            for place in np.flatnonzero(has_failed).tolist():
                row, reason = int(grades.tasks[place]), grades.reasons.get(place, "")
                is_by_code = check in by_code and bool(reason)
                remarks = [Remark(reason.rstrip("."))] if is_by_code else remarks_in(reason)
                fault = Fault(row, side, tuple(remarks) or (Remark("fails"),), check, is_by_code)
                faults.setdefault((row, side, check), fault)
    return Outcomes(
        arms=list(arms),
        ids=found.ids,
        lead=passes[0][0].with_values(lead),
        lost=[*(worst > 0)],
        faults=[faults[key] for key in sorted(faults)],
        lengths=[np.full(len(lead), np.nan) for _ in arms],
    )
