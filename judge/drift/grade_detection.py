"""Tests whether a grader has changed, from two sets of its grades of the same answers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from judge.drift.answer_anchors import AnswerAnchor, AnswerSetup
from judge.drift.conclusion import Findings, conclude_on, served_changes
from judge.drift.measures import FAILED, Aligned, changed_rows, shifts_in
from judge.drift.permutation import Layout, alpha_for_check
from judge.drift.store import RepeatedGrade
from judge.records.units import numbered
from judge.report.drift import Drift, Moved
from judge.stats.intervals import Floats
from synthesis.errors import InputError

_OUTCOMES = {True: 1.0, False: -1.0, None: 0.0}
_WORDS = {1.0: "pass", -1.0: "fail", 0.0: "does not apply", FAILED: "no grade"}


def build_grade_drift(
    setup: AnswerSetup,
    anchors: Sequence[AnswerAnchor],
    old: Sequence[RepeatedGrade],
    new: Sequence[RepeatedGrade],
    setup_changes: Sequence[str] = (),
    check: int | None = None,
    notes: Sequence[str] = (),
) -> Drift:
    """Return whether a grader's `new` grades differ from its `old` ones by more than noise."""
    before, after = _by_answer(old), _by_answer(new)
    if not (shared := [each for each in anchors if before[each.key] and after[each.key]]):
        problem = "No answer was graded afresh at both times. Drift needs the same answers in both."
        raise InputError(" ".join([problem, *notes]))
    aligned = _lined_up(shared, [(before[each.key], after[each.key]) for each in shared])
    scores = [grade.score for grade in (*old, *new) if grade.score is not None]
    spans = {"score_level": max([1, *scores]) - min([0, *scores])}
    found = Findings(
        name=setup.name,
        aligned=aligned,
        shifts=shifts_in(aligned, _measures(aligned, shared), spans, setup.alpha),
        moved=[
            Moved(task=shared[row].task, first=shared[row].arm, second=None, old=was, new=now)
            for row in changed_rows(aligned)
            for was, now in [aligned.in_words(row, _WORDS)]
        ],
        # The score of a yes-or-no question is a token's probability.
        from_logprobs=["score_level"] if setup.spec.ask else [],
        setup_changes=[*served_changes(_served(old), _served(new)), *setup_changes],
        notes=list(notes),
        graded_check=setup.check,
    )
    return conclude_on(found, alpha_for_check(check, setup.alpha) if check else setup.alpha, check)


def _by_answer(grades: Iterable[RepeatedGrade]) -> dict[tuple[str, str, int], list[RepeatedGrade]]:
    found = defaultdict(list)
    for grade in sorted(grades, key=lambda each: each.repeat):
        found[grade.task, grade.arm, grade.sample].append(grade)
    return found


def _lined_up(
    anchors: Sequence[AnswerAnchor], rows: Sequence[tuple[list[RepeatedGrade], list[RepeatedGrade]]]
) -> Aligned:
    """Return a row for each answer, with its old grades and then its new ones."""
    units = np.array(numbered(anchor.unit for anchor in anchors))
    old, new = np.array([[len(side) for side in row] for row in rows]).T
    # Only repeats that an answer has can be dealt, so a unit is split where its counts differ.
    kinds, strata = np.unique([units, old, new], axis=1, return_inverse=True)
    outcomes, scores = np.full((2, len(rows), (old + new).max()), np.nan)
    for row, (before, after) in enumerate(rows):
        for column, grade in enumerate([*before, *after]):
            outcomes[row, column] = FAILED if grade.failure else _OUTCOMES[grade.passed]
            scores[row, column] = np.nan if grade.score is None else grade.score
    layout = Layout(strata.ravel(), kinds[1], kinds[2])
    return Aligned(pd.DataFrame({"unit": units}), layout, {"outcome": outcomes, "level": scores})


def _measures(aligned: Aligned, anchors: Sequence[AnswerAnchor]) -> dict[str, Floats]:
    outcomes = aligned.outcomes
    passed = np.where(np.abs(outcomes) == 1, outcomes == 1, np.nan)
    labels = np.array([anchor.label for anchor in anchors], dtype=float)
    return {
        "pass_rate": passed,
        "score_level": aligned.columns["level"],
        "not_applicable": np.where(np.abs(outcomes) <= 1, outcomes == 0, np.nan),
        "failures": np.where(np.isnan(outcomes), np.nan, outcomes == FAILED),
        "accuracy": 1 - np.abs(passed - labels[:, None]),
    }


def _served(grades: Iterable[RepeatedGrade]) -> list[str]:
    calls = ((grade.judge, grade.call) for grade in grades if not grade.failure)
    return sorted({(call and call.served) or judge for judge, call in calls})
