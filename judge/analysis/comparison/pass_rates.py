"""Computes what checks say of one arm alone, and of a candidate against a baseline."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from judge.analysis.comparison.agreement import agreement_on_answers
from judge.analysis.observations.grades import Grades, GradeTable
from judge.analysis.observations.table import Observations, Status, correct_together
from judge.readers.labels.votes import was_skipped
from judge.results.figures import Estimate
from judge.results.grades import (
    AnswerCounts,
    CheckDifference,
    CheckResult,
    FailingAnswer,
    GraderAccuracy,
)
from judge.stats.intervals import Floats, Interval
from judge.stats.pass_rates import pass_all_k, pass_at_k
from judge.study.lineage import self_judging_risk

Pair = tuple[str, str]

_ANSWERS_LISTED = 20
_LONGEST_QUOTED = 500
_NO_LABELS = "No graded answer has a label. Give some with --labels."
_NOT_RANDOM = (
    "The labels are no random sample: the check passes the labelled answers at another rate than "
    "the rest. `judge label` draws one."
)
_STOPPED = (
    "The study stopped where its grades looked decisive, so labels cannot correct them. Run it "
    "without stop_early, which reuses the grades so far."
)
_USUAL_K = (1, 2, 3, 4, 5, 10, 25, 50, 100)


def check_result(found: GradeTable, arm: str, check: str) -> CheckResult:
    """Return an arm's pass rate on a check, with all that qualifies it."""
    grades = found.grades[arm][check]
    passes = grades.passes
    rate, (corrected, accuracy) = passes.estimate(), _with_labels(found, grades)
    by_tag = {tag: each.estimate() for tag, each in passes.by_tag(found.tagged).items()}
    any_of_k, all_of_k = _over_samples(grades)
    unknown = {} if rate else {"pass_rate": "No answer passed or failed this check."}
    if corrected is None:
        why = _STOPPED if found.has_stopped else _NOT_RANDOM
        unknown["corrected_pass_rate"] = why if accuracy else _NO_LABELS
    return CheckResult(
        pass_rate=rate,
        counts_groups=passes.has_groups,
        corrected_pass_rate=corrected,
        worst_case=None if passes.is_sure else passes.unsure_as(0).estimate(),
        best_case=None if passes.is_sure else passes.unsure_as(1).estimate(),
        alpha=found.alpha,
        answers=AnswerCounts(
            passed=(passes.values == 1).sum(),
            failed=(passes.values == 0).sum(),
            not_applicable=grades.count(Status.NOT_APPLICABLE) + grades.count(Status.EXCUSED),
            excused=grades.count(Status.EXCUSED),
            ungraded=grades.ungraded(),
            doubtful=dict(sorted(Counter(passes.doubts.values()).items())),
        ),
        lacks_references=grades.lacks_references,
        mean_score=_mean_score(grades),
        pass_at_k=any_of_k,
        pass_all_k=all_of_k,
        always_passes=all_of_k.get(grades.samples.max(initial=1)),
        by_tag={tag: each for tag, each in by_tag.items() if each},
        grader=grades.graders[0] if grades.graders else None,
        self_judging=self_judging_risk(grades.graders, found.authors[arm])
        if grades.graders
        else "none",
        labels=accuracy,
        failing=_listed(found, arm, check, np.flatnonzero(passes.values == 0)),
        ungraded=_listed(found, arm, check, np.flatnonzero(passes.status == Status.LOST)),
        unknown=unknown,
    )


def _listed(found: GradeTable, arm: str, check: str, rows: Iterable[int]) -> list[FailingAnswer]:
    """Return the first of an arm's answers in these rows, each with its question and reason."""
    answers, grades = [], found.grades[arm][check]
    for row in islice(rows, _ANSWERS_LISTED):
        key, sample = found.ids[grades.tasks[row]], int(grades.samples[row])
        task, answer = found.tasks.get(key), found.answers.get((key, arm, sample))
        answers.append(
            FailingAnswer(
                task=key,
                sample=sample,
                question=task.question_text()[:_LONGEST_QUOTED] if task else None,
                answer=answer.answer[:_LONGEST_QUOTED] if answer and answer.answer else None,
                reason=grades.reasons.get(row),
            )
        )
    return answers


def _mean_score(grades: Grades) -> Estimate | None:
    if not (scores := grades.scores):
        return None
    scale = grades.scale or (min(0, *scores.values()), max(1, *scores.values()))
    return replace(grades.observed(scores), bounds=scale, counts_passes=False).estimate()


def _over_samples(grades: Grades) -> tuple[dict[int, Estimate], dict[int, Estimate]]:
    """Return, by k, the chances that any and that all of k answers to a task pass.

    Only the tasks that have k samples or more, all of them graded, count.
    """
    if (most := int(grades.samples.max(initial=1))) == 1:
        return {}, {}
    values, tasks = grades.passes.values, grades.passes.per_task()
    passed, drawn = np.bincount(grades.tasks, values), np.bincount(grades.tasks)
    found: tuple[dict[int, Estimate], dict[int, Estimate]] = {}, {}
    for k in [*(k for k in _USUAL_K if k < most), most]:
        counts = (drawn >= k) & ~np.isnan(passed)
        for by_k, chance in zip(found, (pass_at_k, pass_all_k), strict=True):
            chances = chance(np.nan_to_num(passed), np.maximum(drawn, k), k)
            if rate := tasks.with_values(chances).where(counts).estimate():
                by_k[k] = rate
    return found


def _with_labels(
    found: GradeTable, grades: Grades
) -> tuple[Estimate | None, GraderAccuracy | None]:
    """Return the corrected pass rate and the grader's accuracy, where there are labels."""
    if not grades.labels:
        return None, None
    passes, labels = grades.passes, grades.passes_by_labels
    # People passed or failed these, so the grader was wrong to say that the check does not apply.
    is_overruled = (passes.status == Status.EXCUSED) & ~np.isnan(labels.values)
    has_both = ~np.isnan(passes.values + labels.values)
    agrees = passes.with_values(np.where(is_overruled, 0, 1 - abs(passes.values - labels.values)))
    agreement, by_labels = agrees.estimate(), labels.where(has_both | is_overruled).estimate()
    if agreement is None or by_labels is None:
        return None, None
    units = passes.jobs["unit"]
    graded = passes.where(has_both | ~np.isin(units, units[has_both]))
    correction = graded.corrected_by(labels.where(has_both))
    # The grades say nothing of the answers that were wrongly excused, so the labels stand alone.
    corrected = correction.estimate if correction and not is_overruled.any() else by_labels
    can_correct = not (found.has_stopped or (correction and correction.labels_look_chosen))
    skipped = [row for row, each in grades.labels.items() if was_skipped(each.votes)]
    return corrected if can_correct else None, GraderAccuracy(
        answers=(has_both | is_overruled).sum(),
        agreement=agreement,
        true_positive_rate=agrees.where(labels.values == 1).estimate(),
        true_negative_rate=agrees.where(labels.values == 0).estimate(),
        pass_rate_by_labels=by_labels,
        skipped=(passes.status[skipped] == Status.OBSERVED).sum(),
        untied=sum(each.is_untied for each in grades.labels.values()),
        labellers=agreement_on_answers(grades),
    )


def differences(found: GradeTable, pairs: list[Pair]) -> dict[Pair, dict[str, CheckDifference]]:
    """Return each pair's difference on each check. All their p-values are corrected together."""
    keys = [(pair, check) for pair in pairs for check in found.grades[pair[0]]]
    deltas = correct_together({key: gaps_of(found, *key).estimate(tested=True) for key in keys})
    by_pair: dict[Pair, dict[str, CheckDifference]] = {pair: {} for pair in pairs}
    for (pair, check), delta in deltas.items():
        by_pair[pair][check] = _difference(found, pair, check, delta)
    return by_pair


def gaps_of(found: GradeTable, pair: Pair, check: str, at_worst: bool = False) -> Observations:
    """Return each task's share of passes for the candidate minus that for the baseline.

    With `at_worst`, every ungraded or doubtful answer goes against the candidate. The candidate
    also fails a task on which the check applied only to the baseline's answer.
    """
    baseline, candidate = (found.grades[arm][check].passes for arm in pair)
    if not at_worst:
        return candidate.minus(baseline)
    lowest = candidate.unsure_as(0).per_task()
    return lowest.with_values(np.nan_to_num(lowest.values)).minus(baseline.unsure_as(1))


def gap_by_labels(found: GradeTable, pair: Pair, check: str) -> Interval | None:
    """Return the candidate's pass rate minus the baseline's by people's labels, if there are any.

    Where the arms were mostly labelled on different tasks, their two intervals are combined by the
    method of variance estimates recovery (Newcombe, 1998). An arm with no label keeps its grades.
    """
    arms = [found.grades[arm][check] for arm in pair]
    if not any(each.labels for each in arms):
        return None
    labelled = [each.passes_by_labels for each in arms]
    paired = labelled[1].minus(labelled[0]).estimate()
    if paired and 2 * paired.n > max(len(each.by_unit()) for each in labelled):
        return paired.interval
    old, new = (
        _with_labels(found, grades)[0] or labels.estimate() or grades.passes.estimate()
        for grades, labels in zip(arms, labelled, strict=True)
    )
    if old is None or new is None:
        return None
    gap = new.estimate - old.estimate
    below = math.hypot(new.estimate - new.low, old.high - old.estimate)
    above = math.hypot(new.high - new.estimate, old.estimate - old.low)
    return Interval(gap, gap - below, gap + above, min(old.n, new.n))


def _difference(
    found: GradeTable, pair: Pair, check: str, delta: Estimate | None
) -> CheckDifference:
    observed = gaps_of(found, pair, check)
    gaps: Floats = observed.values
    worst, grades = gaps_of(found, pair, check, at_worst=True), found.grades[pair[1]][check]
    is_sure = np.array_equal(gaps, worst.values, equal_nan=True)
    failing = np.flatnonzero((grades.passes.values == 0) & (gaps < 0)[grades.tasks])
    first_of_each_task = np.unique(grades.tasks[failing], return_index=True)[1]
    return CheckDifference(
        delta=delta,
        worst_case=None if is_sure else worst.estimate(tested=True),
        worse=(gaps < 0).sum(),
        better=(gaps > 0).sum(),
        at_risk=((worst.values < 0) & ~(gaps < 0)).sum(),
        pass_to_fail=_listed(found, pair[1], check, failing[first_of_each_task]),
        shown_on_tags=_shown_on_tags(found, observed, len(found.grades[pair[1]])),
    )


def _shown_on_tags(found: GradeTable, gaps: Observations, checks: int) -> dict[str, Estimate]:
    """Return the difference on each tag that shows one, with Bonferroni's correction."""
    level = found.alpha / max(1, len(found.tagged) * checks)
    # With k tasks that differ, p is at least 2 / 2^k, so most tags need no test.
    differs, fewest = np.nan_to_num(gaps.values) != 0, 1 - math.log2(level)
    tagged = {tag: tasks for tag, tasks in found.tagged.items() if differs[tasks].sum() > fewest}
    estimates = {tag: each.estimate(tested=True) for tag, each in gaps.by_tag(tagged).items()}
    return {tag: each for tag, each in estimates.items() if each and (each.p or 1) < level}
