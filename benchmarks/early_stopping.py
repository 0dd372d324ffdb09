"""Replays real verdicts through the schedulers that stop early, and counts calls and errors.

Run: python benchmarks/early_stopping.py DATA [PART...] [--draws N] [--seed N]

DATA holds vicuna80/verdicts.csv and qlora_oa/verdicts.csv. The parts are stopping, fixed, nulls
and races. With none named, all are run.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from judge.analysis.observations.verdicts import StoppingRules
from judge.records.jobs import Job
from judge.records.tasks import Task
from judge.records.verdicts import VerdictRow
from judge.run.schedulers.comparisons import HorizonStop, RaceSchedule
from judge.stats.decision import conclude, thresholds_for
from judge.stats.horizon import outlook_of
from judge.stats.horizon_progress import Standing, progress_of_each
from judge.stats.intervals import RATE, Floats, mean_interval
from judge.stats.race import Pair, Race
from judge.stats.significance import sign_flip_p
from judge.study.schedule import schedule
from judge.study.spec import Study

NULLS_A_DRAW, RACE_TASKS, FIRST_LOOK = 50, 200, 40
SKEWS = (0.02, 0.1, 0.3)


class Case(NamedTuple):
    """One row of the result. Each pair has a row for each task, and a column for each order."""

    name: str
    pairs: list[Floats]
    tasks: int


class Recorded:
    """Recorded verdicts as a run: by the order shown, the first arm's share on each task.

    A scheduler replays its waves from the start, so what it asks for does not depend on how far
    ahead the verdicts are known. Revealing many waves at once only saves time.
    """

    def __init__(self, shares: Mapping[Pair, Floats]) -> None:
        self._shares = {order: own.tolist() for order, own in shares.items()}
        self._known = dict.fromkeys(shares, 0)

    def reveal(self, pair: Pair, units: int) -> None:
        self._known[pair] = self._known[pair[::-1]] = max(FIRST_LOOK, 2 * units)

    def is_settled(self, job: Job) -> bool:
        return int(job.task) < self._known[job.first, job.second]

    def rows(self, jobs: Iterable[Job]) -> list[VerdictRow]:
        return [VerdictRow(*s[:3], self._shares[s.first, s.second][int(s.task)]) for s in jobs]


def design(arms: Sequence[str], tasks: int, goal: str) -> tuple[StoppingRules, list[Job]]:
    """Return the rules and the calls of a study on the win rate, with every other default."""
    study = Study.model_validate(
        {
            "tasks": "tasks.jsonl",
            "arms": {arm: {"answers": f"{arm}.jsonl"} for arm in arms},
            "judge": "recorded",
            "decision": {"metric": "win_rate", "stop_early": True, "goal": goal},
        }
    )
    jobs = schedule(study, [Task(id=str(place), question="?") for place in range(tasks)])
    return StoppingRules(study, (0, 3), {str(place): place for place in range(tasks)}), jobs


def shares_of(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Return the first arm's share, with a row for each task and a column for each order shown."""
    shares = verdicts.assign(share=verdicts["winner"].map({"first": 1, "tie": 0.5, "second": 0}))
    return shares.pivot_table(index="task", columns=["first", "second"], values="share")


def pairs_of(verdicts: pd.DataFrame) -> list[Floats]:
    """Return, for each two arms, the shares in both orders on the tasks that have both."""
    table, arms = shares_of(verdicts), sorted(set(verdicts["first"]))
    return [table[[(a, b), (b, a)]].dropna().to_numpy() for a, b in combinations(arms, 2)]


def cases_in(data: Path) -> list[Case]:
    vicuna, qlora = (pd.read_csv(data / name / "verdicts.csv") for name in ("vicuna80", "qlora_oa"))
    by_judge = {name: pairs_of(rows) for name, rows in vicuna.groupby("judge")}
    return [
        Case("vicuna80, gpt-4", by_judge["gpt-4"], 80),
        Case("vicuna80, each of five judges", [p for own in by_judge.values() for p in own], 80),
        *(Case(f"qlora_oa, {tasks} tasks", pairs_of(qlora), tasks) for tasks in (50, 200, 500)),
    ]


def win_rates(shares: Floats) -> Floats:
    """Return the second arm's win rate on each task."""
    return (1 - shares[..., 0] + shares[..., 1]) / 2


def drawn_from(case: Case, draws: int, seed: int) -> Iterator[tuple[Floats, str | None]]:
    """Yield each study's shares, and the verdict in the direction of all its pair's tasks."""
    random = np.random.default_rng(seed)
    for shares in case.pairs:
        lean = {1: "better", -1: "worse", 0: None}[int(np.sign(win_rates(shares).mean() - 0.5))]
        for _ in range(draws):
            yield random.choice(shares, case.tasks, replace=case.tasks != len(shares)), lean


def stops_of(studies: Iterable[Floats], tasks: int) -> Iterator[Standing]:
    """Yield where the scheduler ends each study of two arms."""
    pair, scheduler = ("a", "b"), HorizonStop(*design("ab", tasks, "compare"))
    for shares in studies:
        done = Recorded({pair: shares[:, 0], pair[::-1]: shares[:, 1]})
        done.reveal(pair, 0)
        while not (now := scheduler.progress(done)[pair]).reason:
            done.reveal(pair, now.asked)
        yield now


def stopping(case: Case, draws: int, seed: int) -> tuple[float, float]:
    """Return the mean calls, those past the stop included, and the share called rightly."""
    studies, leans = zip(*drawn_from(case, draws, seed), strict=True)
    ends = list(stops_of(studies, case.tasks))
    right = [end.shown == lean for end, lean in zip(ends, leans, strict=True)]
    return float(np.mean([2 * end.asked for end in ends])), float(np.mean(right))


def fixed_power(case: Case, draws: int, seed: int) -> float:
    """Return the share called rightly by studies that judge every task."""
    limits, right = thresholds_for(None, 0.05, 0, None), []
    for shares, lean in drawn_from(case, draws, seed):
        rates = win_rates(shares)
        p = sign_flip_p(rates - 0.5, 0)
        right.append(conclude(mean_interval(rates, RATE), p, limits, True) == lean)
    return float(np.mean(right))


def flipped_nulls(case: Case, count: int, seed: int) -> Floats:
    """Return studies' win rates, in which each real task's lead is given a random sign."""
    random, size = np.random.default_rng(seed), (-(-count // len(case.pairs)), case.tasks)
    leads = np.vstack([random.choice(win_rates(shares) - 0.5, size) for shares in case.pairs])
    return np.asarray(0.5 + leads * random.choice([-1, 1], leads.shape))


def skewed_nulls(chance: float, count: int, seed: int) -> Floats:
    """Return studies' win rates, in which rare outright losses just cancel many small gains."""
    return np.where(np.random.default_rng(seed).random((count, 80)) < chance, 0, 0.5 / (1 - chance))


def false_calls(nulls: Floats) -> float:
    """Return the share of these studies that the scheduler calls better or worse."""
    ends = stops_of(np.stack([1 - nulls, nulls], axis=-1), nulls.shape[1])
    return float(np.mean([end.shown in ("better", "worse") for end in ends]))


def most_false_calls(nulls: Floats) -> float:
    """Return the share in which the bets ever show a lead. No way of stopping can call more."""
    rule = design("ab", nulls.shape[1], "compare")[0].by_pair["a", "b"]
    rule = replace(rule, margin=0, least_chance=0)
    parts = np.array_split(nulls, 1 + nulls.size // 20_000)
    ends = (end for part in parts for end in progress_of_each(outlook_of(part, rule), rule))
    return float(np.mean([end.shown is not None for end in ends]))


def races(table: pd.DataFrame, arms: Sequence[str], draws: int, seed: int) -> Iterator[Race]:
    """Yield the scheduler's races on random tasks, with the arms listed in a random order."""
    random, places = np.random.default_rng(seed), [str(place) for place in range(len(arms))]
    scheduler = RaceSchedule(*design(places, RACE_TASKS, "best"))
    shares = table[orders := list(permutations(arms, 2))].to_numpy()
    for _ in range(draws):
        place_of = dict(zip(random.permutation(arms).tolist(), places, strict=True))
        drawn = random.choice(shares, RACE_TASKS, replace=False)
        named = ((place_of[a], place_of[b]) for a, b in orders)
        done = Recorded(dict(zip(named, drawn.T, strict=True)))
        while (state := scheduler.state(done)).next_pairs:
            for pair in state.next_pairs:
                done.reveal(pair, state.asked[pair])
        left = (arm for arm in arms if place_of[arm] in state.contenders)
        yield replace(state, contenders=tuple(left))


def describe_races(ends: Sequence[Race]) -> str:
    calls = [2 * sum(end.asked.values()) for end in ends]
    left = Counter(" + ".join(end.contenders) for end in ends)
    error = np.std(calls) / np.sqrt(len(calls))
    return f"{np.mean(calls):.0f} calls (SE {error:.0f}), contenders: {dict(left.most_common())}"


def results(data: Path, parts: Sequence[str], draws: int, seed: int) -> Iterator[str]:
    cases, nulls = cases_in(data), NULLS_A_DRAW * draws
    for case in cases if "stopping" in parts else ():
        calls, right = stopping(case, draws, seed)
        yield f"{case.name}: {calls:.1f} calls, {right:.1%} right (n={draws * len(case.pairs)})"
    for case in cases if "fixed" in parts else ():
        yield f"{case.name}, every task: {fixed_power(case, -(-draws // 5), seed):.1%} right"
    if "nulls" in parts:
        by_name = {f"{c.name}, signs flipped": flipped_nulls(c, nulls, seed) for c in cases}
        by_name |= {f"{c:.0%} outright losses": skewed_nulls(c, nulls, seed) for c in SKEWS}
        for name, studies in by_name.items():
            some = studies[:: len(by_name)]
            yield (
                f"{name}: at most {most_false_calls(studies):.2%} false calls (n={len(studies)}), "
                f"and {false_calls(some):.2%} by the scheduler (n={len(some)})"
            )
    if "races" in parts:
        table = shares_of(verdicts := pd.read_csv(data / "qlora_oa" / "verdicts.csv"))
        arms = sorted(set(verdicts["first"]))
        for entered in (arms, [arm for arm in arms if arm != "gpt-4"]):
            ends = list(races(table, entered, draws, seed))
            yield f"A race of {len(entered)} arms (n={draws}): {describe_races(ends)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["stopping", "fixed", "nulls", "races"])
    parser.add_argument("--draws", type=int, default=200, help="for each pair of arms, or race")
    parser.add_argument("--seed", type=int, default=0)
    for line in results(**vars(parser.parse_args())):
        print(line, flush=True)
