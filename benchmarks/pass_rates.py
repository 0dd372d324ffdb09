"""Measures the coverage of pass-rate intervals, and the time that a million code checks take.

Usage: python benchmarks/pass_rates.py coverage | corrected | speed [ANSWERS [CHECKS]]
       python benchmarks/pass_rates.py labels | rules FOLDER_OF_NQ301
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import binom

from judge.assessors.checks.code import CodeGrader
from judge.readers.tables.tasks import read_tasks
from judge.stats.labels import corrected_win_rate
from judge.stats.pass_rates import corrected_pass_rate, pass_rate
from judge.study.checks import CheckSpec
from synthesis.core.response import Response

SIZES = (10, 20, 30, 50, 100, 300, 1000)
RATES = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
SYSTEMS = ("zeroshot", "fewshot", "dpr", "fid_kd")


def exact_coverage(tasks: int, rates: np.ndarray) -> np.ndarray:
    """Return the chance that the interval holds each rate, with one answer a task."""
    counts = np.arange(tasks + 1)
    found = [pass_rate((np.arange(tasks) < count).astype(float)) for count in counts]
    low, high = (np.array([[getattr(each, end)] for each in found]) for end in ("low", "high"))
    return (binom.pmf(counts[:, None], tasks, rates) * ((low <= rates) & (rates <= high))).sum(0)


def clustered_coverage(tasks: int, rate: float, correlation: float, draws: int) -> float:
    """Return how often the interval holds the rate, with five correlated answers a task."""
    random, weight = np.random.default_rng(tasks), 1 / correlation - 1
    chances = random.beta(rate * weight, (1 - rate) * weight, (draws, tasks))
    shares = random.binomial(5, chances) / 5
    return float(np.mean([not pass_rate(each).excludes(rate) for each in shares]))


def corrected_coverage(
    labelled: int, tasks: int, rate: float, passes_bad: float, fails_good: float, draws: int
) -> tuple[float, float, float]:
    """Return the corrected rate's coverage, how often it lies wholly too high, and its mean width.

    `passes_bad` and `fails_good` are the shares of all answers on which the grader errs each way.
    """
    random, found = np.random.default_rng(labelled), []
    for _ in range(draws):
        luck = random.random(tasks)
        truth = (luck < rate).astype(float)
        graded = ((fails_good <= luck) & (luck < rate + passes_bad)).astype(float)
        both = corrected_win_rate(truth[:labelled], graded[:labelled], graded[labelled:])
        found.append(corrected_pass_rate(truth[:labelled], both))
    low, high = np.array([(each.low, each.high) for each in found]).T
    covered = np.mean((low <= rate) & (rate <= high))
    return float(covered), float(np.mean(low > rate)), float(np.mean(high - low))


def graded_nq301(folder: Path, system: str, **check: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a check's grade and people's label for each answer. A missing label is NaN."""

    def rows(name: str) -> list[dict[str, str]]:
        return list(csv.DictReader((folder / name).read_text("utf-8").splitlines()))

    tasks = read_tasks(folder / "tasks.csv")
    answers = {row["id"]: Response(answer=row["answer"]) for row in rows(f"answers_{system}.csv")}
    labels = {r["task"]: float(r["passed"]) for r in rows("human.csv") if r["arm"] == system}
    grader = CodeGrader(CheckSpec(**check), tasks)
    findings = grader.grade_all([(task, answers[task.id]) for task in tasks])
    graded = np.array([each.passed for each in findings], dtype=float)
    return graded, np.array([labels.get(task.id, np.nan) for task in tasks])


def compare_rules(folder: Path) -> None:
    """Print how often `equals` and `contains` pass under each rule, and agree with people."""
    for kind, rule in product(("equals", "contains"), (None, "squad")):
        each = [graded_nq301(folder, s, **{kind: "reference"}, normalize=rule) for s in SYSTEMS]
        graded, human = map(np.concatenate, zip(*each, strict=True))
        print(
            f"{kind}, {rule or 'default'}: passes {[int(grades.sum()) for grades, _ in each]}, "
            f"agrees on {np.sum(graded == human)} of {np.sum(~np.isnan(human))}, "
            f"passes {np.sum(graded > human)} that people refused"
        )


def corrected_on_nq301(folder: Path, system: str, draws: int = 200) -> tuple[float, float, float]:
    """Return exact match's rate, people's, and how often a third of the labels recovers theirs."""
    graded, human = graded_nq301(folder, system, equals="reference", normalize="squad")
    held = 0
    for seed in range(draws):
        is_drawn = np.random.default_rng(seed).permutation(len(graded)) < len(graded) // 3
        has = is_drawn & ~np.isnan(human)
        both = corrected_win_rate(human[has], graded[has], graded[~has])
        interval = corrected_pass_rate(human[has], both)
        held += not interval.excludes(float(np.nanmean(human)))
    return float(graded.mean()), float(np.nanmean(human)), held / draws


def seconds_to_grade(answers: int = 100_000, checks_each: int | None = None) -> float:
    """Return the CPU time of `judge grade` on these answers, by default for a million grades."""
    kinds = [
        {"equals": "reference"},
        {"regex": r"\d+"},
        {"contains": "reference"},
        {"length": {"max_words": 2}},
        {"number": "reference"},
        {"json_schema": '{"type": "integer"}'},
    ]
    checks = {f"c{i}": kinds[i % len(kinds)] for i in range(checks_each or 1_000_000 // answers)}
    with tempfile.TemporaryDirectory() as folder:
        rows = (f"{i},What is {i} + 1?,{i + 1},{i + (i % 10 > 0)}\n" for i in range(answers))
        Path(folder, "a.csv").write_text("id,question,reference,answer\n" + "".join(rows))
        Path(folder, "checks.yaml").write_text(json.dumps(checks))
        command = [sys.executable, "-m", "judge", "grade", "a.csv", "--checks", "checks.yaml"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return os.times().children_user + os.times().children_system


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["coverage"]:
            for size in SIZES:
                one = exact_coverage(size, np.linspace(0.5, 0.99, 50)).min()
                five = min(clustered_coverage(size, r, c, 1000) for r in RATES for c in (0.1, 0.6))
                print(f"{size} tasks: at least {one:.3f} with one answer, {five:.3f} with five")
        case ["corrected"]:
            for size, rate, wrong in product((20, 50, 100), (0.7, 0.85), (0.04, 0.08, 0.12)):
                for errors in ((wrong, 0), (0, wrong), (wrong / 2, wrong / 2)):
                    held, over, width = corrected_coverage(size, 2000, rate, *errors, 1000)
                    print(
                        f"{size} labels, {rate=}, {errors=}: {held=:.3f} {over=:.3f} {width=:.3f}"
                    )
        case ["labels", data]:
            for name in SYSTEMS:
                exact, people, coverage = corrected_on_nq301(Path(data), name)
                print(f"{name}: exact {exact:.3f}, people {people:.3f}, coverage {coverage:.3f}")
        case ["rules", data]:
            compare_rules(Path(data))
        case ["speed", *sizes]:
            print(f"{seconds_to_grade(*map(int, sizes)):.1f} CPU-seconds")
        case _:
            sys.exit(__doc__)
