"""Replays real verdicts under the rule for stopping early, and counts calls, power and errors.

Run: python benchmarks/early_stopping.py DATA [PART...] [--size N] [--seed N]

DATA holds vicuna80/verdicts.csv and qlora_oa/verdicts.csv. The parts are studies, nulls, races and
plans. With none named, all are run.

The scheduler builds tables for each study, which is too slow for tens of thousands. So each row is
replayed twice. All its studies go through the scheduler's rule alone, as arrays. One in 50 also
goes through the whole scheduler, from single verdicts, and the row says how that differed.
One in ten is also decided on every task. The default size takes about three minutes.
"""

import argparse
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd

from judge.analysis.observations.verdicts import StoppingRules
from judge.records.jobs import Job
from judge.records.tasks import Task
from judge.records.verdicts import VerdictRow
from judge.run.schedulers.comparisons import ComparisonStop, RaceSchedule
from judge.stats.decision import conclude, thresholds_for
from judge.stats.forecast import forecast, replay
from judge.stats.intervals import RATE, Floats, mean_interval
from judge.stats.race import Pair, Race, alpha_of_a_pair, race
from judge.stats.significance import sign_flip_p
from judge.stats.stopping import Goal, Standing, looks_of
from judge.study.schedule import schedule, unit_numbers
from judge.study.spec import Study

ALPHA, RACE_TASKS, ONE_IN = 0.05, 200, 50
GOAL = Goal(thresholds_for(None, ALPHA, 0, None))
Random = np.random.Generator
Shares = Floats
"""The second arm's share of each call. The last axis has it shown second, and then shown first."""


class Recorded:
    """Recorded verdicts as a finished run. A scheduler ignores those that it would not ask for."""

    def __init__(self, by_pair: Mapping[Pair, Shares], tasks: Sequence[str]) -> None:
        self._shares = {}
        for (one, other), shares in by_pair.items():
            self._shares[one, other] = dict(zip(tasks, (1 - shares[:, 0]).tolist(), strict=True))
            self._shares[other, one] = dict(zip(tasks, shares[:, 1].tolist(), strict=True))

    def is_settled(self, job: Job) -> bool:
        return True

    def rows(self, jobs: Iterable[Job]) -> list[VerdictRow]:
        return [VerdictRow(*job[:3], self._shares[job[1:3]][job.task]) for job in jobs]


@cache
def design(arms: int, count: int, group_size: int = 1) -> tuple[ComparisonStop, list[str]]:
    """Return the scheduler of a study with every default, and its tasks in their order."""
    study = Study.model_validate(
        {
            "tasks": "tasks.jsonl",
            "arms": {str(arm): {"answers": f"{arm}.jsonl"} for arm in range(arms)},
            "judge": "recorded",
            "decision": {"metric": "win_rate", "stop_early": True}
            | {"goal": "best" if arms > 2 else "compare"},
        }
    )
    tasks = [Task(id=str(n), question="?", group=f"g{n // group_size}") for n in range(count)]
    numbers, kind = unit_numbers(study, tasks), RaceSchedule if arms > 2 else ComparisonStop
    scheduler = kind(StoppingRules(study, (0, 3), numbers), schedule(study, tasks))
    return scheduler, sorted(numbers, key=numbers.__getitem__)


def by_the_scheduler(studies: Shares, group_size: int = 1) -> list[Standing]:
    """Return where the scheduler ends each study of two arms."""
    (scheduler, tasks), pair = design(2, studies.shape[1], group_size), ("0", "1")
    return [scheduler.progress(Recorded({pair: each}, tasks))[pair] for each in studies]


def by_the_rule(studies: Shares, goal: Goal = GOAL, alpha: float = ALPHA) -> list[Standing]:
    """Return where the rule ends each study, with nothing to put a stop off."""
    wins = studies.mean(axis=-1)
    return replay(looks_of(wins.shape[1], alpha), goal, wins, wins)


def by_every_task(studies: Shares) -> float:
    """Return the share of studies that call the second arm better, if they judge every task."""
    found = (
        conclude(mean_interval(wins, RATE), sign_flip_p(wins - 0.5), GOAL.limits, True)
        for wins in studies.mean(axis=-1)
    )
    return float(np.mean([verdict == "better" for verdict in found]))


def calls(ends: Sequence[Standing]) -> float:
    return float(np.mean([2 * end.units for end in ends]))


def share(ends: Sequence[Standing], *outcomes: str) -> float:
    return float(np.mean([end.outcome in outcomes for end in ends]))


def table_of(data: Path, name: str) -> pd.DataFrame:
    """Return GPT-4's share for the first arm, by task and then by the order shown."""
    rows = pd.read_csv(data / name / "verdicts.csv")
    rows = rows[rows["judge"] == "gpt-4"] if name == "vicuna80" else rows
    shares = rows.assign(share=rows["winner"].map({"first": 1, "tie": 0.5, "second": 0}))
    return shares.pivot_table(index="task", columns=["first", "second"], values="share")


def shares_of(table: pd.DataFrame, one: str, other: str) -> Shares:
    return np.column_stack([1 - table[one, other], table[other, one]])


def pairs_of(table: pd.DataFrame) -> list[Shares]:
    """Return each two arms' tasks that have both orders, with the truly better arm second."""
    every = (shares_of(table, *pair) for pair in combinations(table.columns.unique(0), 2))
    whole = (each[~np.isnan(each).any(axis=1)] for each in every)
    return [each if each.mean() >= 0.5 else 1 - each[:, ::-1] for each in whole]


def tilted(pair: Shares, lead: float, shape: tuple[int, ...], random: Random) -> Shares:
    """Return a real pair's tasks, each given to either arm so that the win rate is 0.5 + lead."""
    won = np.where(pair.mean(axis=1, keepdims=True) >= 0.5, pair, 1 - pair[:, ::-1])
    drawn, chance = random.choice(won, shape), 0.5 + lead / (won.mean() - 0.5) / 2
    return np.where(random.random((*shape, 1)) < chance, drawn, 1 - drawn[..., ::-1])


def studies_in(data: Path, size: int, random: Random) -> Iterator[tuple[str, Shares]]:
    """Yield each row's name and studies, whose tasks are drawn with replacement."""
    vicuna, qlora = (pairs_of(table_of(data, name)) for name in ("vicuna80", "qlora_oa"))
    for name, pairs, tasks in ("Vicuna-80", vicuna, 80), ("QLoRA", qlora, 200):
        drawn = [random.choice(pair, (-(-size // len(pairs)), tasks)) for pair in pairs]
        yield f"{name}, {tasks} tasks", np.vstack(drawn)
    closest = min(qlora, key=lambda pair: pair.mean())
    for tasks in (80, 400):
        # At 2.8 standard errors, the textbook's fixed study has a power of 80%.
        lead = 2.8 * np.sqrt(np.mean((closest.mean(axis=1) - 0.5) ** 2) / (tasks + 2.8**2))
        yield f"A close call, {tasks} tasks", tilted(closest, lead, (size, tasks), random)


def studies(data: Path, size: int, random: Random) -> Iterator[str]:
    for name, drawn in studies_in(data, size, random):
        ends, whole = by_the_rule(drawn), by_the_scheduler(drawn[::ONE_IN])
        right, some = share(ends, "better"), ends[::ONE_IN]
        gained = by_every_task(drawn[::10]) - share(ends[::10], "better")
        yield (
            f"{name}: {calls(ends):.0f} calls, {right:.1%} right (n={len(ends)}). Every task: "
            f"{2 * drawn.shape[1]} calls, {gained:+.1%}. The scheduler: "
            f"{calls(whole) - calls(some):+.1f} calls, "
            f"{share(whole, 'better') - share(some, 'better'):+.1%} (n={len(some)})."
        )


def nulls_in(data: Path, size: int, random: Random) -> Iterator[tuple[str, Shares]]:
    """Yield studies in which neither arm is better."""
    real = np.vstack(pairs_of(table_of(data, "qlora_oa")))
    for tasks in (30, 80, 400):
        yield (
            f"Real verdicts given to either arm, {tasks} tasks",
            tilted(real, 0, (size, tasks), random),
        )
        for chance in (0.02, 0.05, 0.1, 0.2, 0.3, 0.5):
            wins = np.where(random.random((size, tasks, 1)) < chance, 0, 0.5 / (1 - chance))
            yield f"{chance:.0%} outright losses cancel even gains, {tasks} tasks", wins
    wins = random.choice([0, 0.5, 1], (size, 200, 1), p=[0.025, 0.95, 0.025])
    yield "Nearly all ties, 200 tasks", wins


def nulls(data: Path, size: int, random: Random) -> Iterator[str]:
    for name, drawn in nulls_in(data, size, random):
        # Under a claim a study never gives up, which leaves the most room for a false call.
        ends = by_the_rule(drawn, replace(GOAL, may_give_up=False))
        yield f"{name}: {share(ends, 'better', 'worse'):.1%} false calls (n={size})."
    real, few = np.vstack(pairs_of(table_of(data, "qlora_oa"))), max(1, size // ONE_IN)
    # The five tasks of a group lean the same way.
    leans = random.choice([-0.3, 0.3], (few, 40)).repeat(5, axis=1)
    clustered = 1.0 * (random.random((few, 200)) < 0.5 + leans)[..., None].repeat(2, axis=-1)
    at_random, when_losing = tilted(real, 0, (few, 80), random), tilted(real, 0, (few, 80), random)
    at_random[random.random(at_random.shape) < 0.05] = np.nan
    when_losing[(when_losing == 0) & (random.random(when_losing.shape) < 0.15)] = np.nan
    for name, drawn, group_size in (
        ("40 groups of five like tasks", clustered, 5),
        ("5% of the calls fail, 80 tasks", at_random, 1),
        ("15% of the calls that the candidate loses fail, 80 tasks", when_losing, 1),
    ):
        false = share(by_the_scheduler(drawn, group_size), "better", "worse")
        yield f"{name}, by the scheduler: {false:.1%} false calls (n={few})."


def races_of(arms: int, by_pair: Mapping[Pair, Shares]) -> list[Race]:
    """Return the end of each race, given every pair's studies."""
    alpha, names = alpha_of_a_pair(arms, ALPHA), [str(arm) for arm in range(arms)]
    ends = {pair: by_the_rule(each, alpha=alpha) for pair, each in by_pair.items()}
    wins, looks = (
        {p: each.mean(axis=-1) for p, each in by_pair.items()},
        looks_of(RACE_TASKS, alpha),
    )
    return [
        race(names, looks, {p: ends[p][n] for p in ends}, {p: wins[p][n] for p in ends})
        for n in range(len(wins["0", "1"]))
    ]


def race_by_the_scheduler(arms: int, by_pair: Mapping[Pair, Shares], number: int) -> Race:
    scheduler, tasks = design(arms, RACE_TASKS)
    assert isinstance(scheduler, RaceSchedule)
    return scheduler.state(Recorded({p: each[number] for p, each in by_pair.items()}, tasks))


def best_of_seven(
    table: pd.DataFrame, size: int, random: Random
) -> tuple[dict[Pair, Shares], list[str]]:
    """Return races of the real arms in random orders, and the place of GPT-4 in each."""
    real = {pair: shares_of(table, *pair) for pair in permutations(table.columns.unique(0), 2)}
    orders = [random.permutation(table.columns.unique(0)).tolist() for _ in range(size)]
    draws = list(zip(orders, random.choice(len(table), (size, RACE_TASKS)), strict=True))
    by_pair = {
        (str(a), str(b)): np.array([real[order[a], order[b]][tasks] for order, tasks in draws])
        for a, b in combinations(range(7), 2)
    }
    return by_pair, [str(order.index("gpt-4")) for order in orders]


def five_arms(
    pair: Shares, lead: float, size: int, random: Random
) -> tuple[dict[Pair, Shares], list[str]]:
    """Return races in which one arm has this lead over four equal ones, and that arm in each."""
    best, by_pair = random.integers(5, size=size), {}
    for a, b in combinations(range(5), 2):
        leads = lead * (1.0 * (best == b) - (best == a))
        drawn = [tilted(pair, each, (RACE_TASKS,), random) for each in leads]
        by_pair[str(a), str(b)] = np.array(drawn)
    return by_pair, list(map(str, best))


def in_words(ends: Sequence[Race], best: Sequence[str]) -> str:
    found = list(zip(best, (end.contenders for end in ends), strict=True))
    return (
        f"{np.mean([2 * sum(end.asked.values()) for end in ends]):.0f} calls, the best alone in "
        f"{np.mean([left == (arm,) for arm, left in found]):.1%} and dropped in "
        f"{np.mean([arm not in left for arm, left in found]):.1%} (n={len(ends)})"
    )


def races(data: Path, size: int, random: Random) -> Iterator[str]:
    table, size = table_of(data, "qlora_oa"), max(1, size // 5)
    closest = min(pairs_of(table), key=lambda pair: pair.mean())
    for name, arms, (by_pair, best) in (
        ("Best of seven", 7, best_of_seven(table.dropna(), size, random)),
        ("Five arms, one wins 60%", 5, five_arms(closest, 0.1, size, random)),
        ("Five equal arms", 5, five_arms(closest, 0, size, random)),
    ):
        ends, some = races_of(arms, by_pair), range(0, size, 4 * ONE_IN)
        same = sum(race_by_the_scheduler(arms, by_pair, n) == ends[n] for n in some)
        yield f"{name}: {in_words(ends, best)}. The scheduler: the same in {same} of {len(some)}."
    by_pair, best = best_of_seven(table, max(1, size // (4 * ONE_IN)), random)
    ends = [race_by_the_scheduler(7, by_pair, n) for n in range(len(best))]
    yield f"Best of seven with its failed calls, by the scheduler: {in_words(ends, best)}."


def plans(data: Path, size: int, random: Random) -> Iterator[str]:
    """Yield what a plan predicts from a real pair's lead and variance, beside its replay."""
    pairs = sorted(pairs_of(table_of(data, "qlora_oa")), key=lambda pair: pair.mean())
    for pair in pairs[::4]:
        wins, ends = pair.mean(axis=1), by_the_rule(random.choice(pair, (size, 200)))
        power, units = forecast(looks_of(200, ALPHA), GOAL, wins.mean() - 0.5, wins.var())
        yield (
            f"A win rate of {wins.mean():.1%}, 200 tasks: planned {2 * units:.0f} calls and "
            f"{power:.1%}, replayed {calls(ends):.0f} and {share(ends, 'better'):.1%}."
        )


PARTS = {part.__name__: part for part in (studies, nulls, races, plans)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--size", type=int, default=10_000, help="the studies of each row")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for part in given.parts:
        for line in PARTS[part](given.data, given.size, np.random.default_rng(given.seed)):
            print(line, flush=True)
