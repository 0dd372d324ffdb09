"""False alarms and power of daily drift checks, with a simulated judge.

100 anchors are judged in both orders, three times. For a grader, they are single answers.

Usage: python benchmarks/drift_errors.py [grader]
"""

import sys

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from judge.readers.verdicts.table import VerdictTable
from judge.records.tasks import Task
from judge.study.checks import CheckSpec
from judge.workflows.drift.answers import AnswerAnchor, AnswerSetup, build_grade_drift
from judge.workflows.drift.detection import measure
from judge.workflows.drift.measures import FAILED, Aligned
from judge.workflows.drift.permutation import Layout, alpha_for_check
from judge.workflows.drift.store import RepeatedGrade
from synthesis.core.response import Response

Floats = NDArray[np.float64]
ANCHORS, REPEATS = 100, 3
UNITS = np.repeat(np.arange(ANCHORS), 2)
LAYOUT = Layout(UNITS, np.full(ANCHORS, REPEATS), np.full(ANCHORS, REPEATS))
PROMPTS = pd.DataFrame(
    {"task": UNITS, "arm": 1, "opponent": 0, "sample": 1, "is_first": np.arange(2 * ANCHORS) % 2}
).assign(unit=UNITS, order_known=True, chars=100 + UNITS % 7, opponent_chars=103)
STUDY = VerdictTable("simulated", pd.DataFrame(), ["a", "b"], {}, scale=(0, 3))


def judge_all(truth: Floats, disagreement: float, random: np.random.Generator) -> Floats:
    """Outcomes such that two repeats differ about this often. One slip in ten is a tie or fails."""
    slip, draws = (1 - np.sqrt(1 - 2 * disagreement)) / 2, random.random((len(UNITS), REPEATS))
    right = truth[UNITS, None]
    return np.select(
        [draws < slip / 20, draws < slip / 10, draws < slip], [FAILED, 0, -right], right
    )


def lined_up(old: Floats, new: Floats) -> Aligned:
    outcomes = np.hstack([old, new])
    lead = np.where(outcomes == FAILED, np.nan, outcomes)
    columns = {"outcome": outcomes, "win": (lead + 1) / 2, "delta": lead, "level": 2 + lead / 2}
    return Aligned(PROMPTS, LAYOUT, columns)


def alarm_rates(
    disagreement: float, reversed_share: float, checks: int, histories: int
) -> tuple[float, float]:
    """The share of histories with any alarm: as checks are made, and if each spent all of alpha."""
    random, alarms = np.random.default_rng(checks), []
    levels = [alpha_for_check(number, 0.05) for number in range(1, checks + 1)]
    for _ in range(histories):
        truth = random.choice([-1.0, 1.0], ANCHORS)
        baseline = judge_all(truth, disagreement, random)
        truth[: round(reversed_share * ANCHORS)] *= -1
        rounds = (lined_up(baseline, judge_all(truth, disagreement, random)) for _ in levels)
        p = np.array([min(s.change.p_holm for s in measure(r, STUDY).values()) for r in rounds])
        alarms.append([(p < levels).any(), (p < 0.05).any()])
    spending, uncorrected = np.mean(alarms, axis=0)
    return float(spending), float(uncorrected)


def stated_limit(disagreement: float) -> float:
    """What a quiet first check says that it would have caught four times in five."""
    random = np.random.default_rng(0)
    truth, limits = random.choice([-1.0, 1.0], ANCHORS), []
    for _ in range(11):
        quiet = lined_up(*(judge_all(truth, disagreement, random) for _ in range(2)))
        limits.append(quiet.detectable_reversal(0.025 / len(measure(quiet, STUDY))))
    return float(np.median(limits))


def grader_alarm_rate(now_passed: float, checks: int, histories: int) -> float:
    """The share of histories with any alarm, where this share of the answers went on to pass.

    Those answers used to fail. At either time, the grader slips on one grade in twenty.
    """
    random, alarms = np.random.default_rng(checks), 0
    setup = AnswerSetup(
        name="simulated",
        repeats=REPEATS,
        concurrency=1,
        check="c",
        spec=CheckSpec(ask="?"),
        alpha=0.05,
    )
    texts = {"task_text": "", "given": Task(id="", question=""), "response": Response(answer="")}
    anchors = [AnswerAnchor(task=str(n), arm="a", **texts) for n in range(ANCHORS)]

    def grade_all(fails: int) -> list[RepeatedGrade]:
        passes = (np.arange(ANCHORS) >= fails)[:, None] ^ (random.random((ANCHORS, REPEATS)) < 0.05)
        return [
            RepeatedGrade(task=str(n), arm="a", check="c", judge="j", repeat=repeat, passed=passed)
            for (n, repeat), passed in np.ndenumerate(passes)
        ]

    for _ in range(histories):
        old, fails = grade_all(30), 30 - round(now_passed * ANCHORS)
        alarms += any(
            build_grade_drift(setup, anchors, old, grade_all(fails), number=number).drifted
            for number in range(1, checks + 1)
        )
    return alarms / histories


if __name__ == "__main__" and sys.argv[1:] == ["grader"]:
    print(f"Steady: any alarm in 5 checks {grader_alarm_rate(0, 5, 400):.1%}")
    print(f"A tenth went on to pass: caught in one {grader_alarm_rate(0.1, 1, 400):.1%}")
elif __name__ == "__main__":
    print(
        "| The judge's repeats disagree | Unchanged judge: any alarm in 50 checks "
        "| The same, with alpha on every check "
        "| A fifth of verdicts reversed: caught within two checks "
        "| `detectable_reversal` | A reversal of that size: caught |\n" + "|---" * 6 + "|"
    )
    for noise in (0.05, 0.25):
        steady, uncorrected = alarm_rates(noise, 0, 50, 400)
        caught, limit = alarm_rates(noise, 0.2, 2, 1000)[0], stated_limit(noise)
        rates = noise, steady, uncorrected, caught, limit, alarm_rates(noise, limit, 1, 1000)[0]
        print("| " + " | ".join(f"{rate:.1%}" for rate in rates) + " |")
