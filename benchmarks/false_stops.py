"""How often `--fail-on worse` stops a harmless change, and a harmful one, with simulated judges.

Each study goes through the product's own analysis and gate. As by default, every pair is judged in
both orders, and those of 30 tasks three times.

Usage: python benchmarks/false_stops.py [harmless | harmful] [STUDIES]
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

import numpy as np
import pandas as pd

from judge.analysis.claims.gate import decided
from judge.analysis.reports.verdicts import build_report
from judge.readers.verdicts.table import VerdictTable, as_frame
from judge.records.verdicts import VerdictRow
from judge.study.claim import ClaimSpec

SIZES = (30, 100, 300)
ARMS = ("old", "new")


@dataclass(frozen=True)
class World:
    """Qualities have a standard deviation of 1, and the judge rounds what it sees to 0-3."""

    loss: float = 0.0
    """How far the candidate's quality is below the baseline's."""
    tags: int = 0
    is_loss_on_one_tag: bool = False
    noise: float = 0.45
    """How far the judge misreads an answer."""
    slot_bias: float = 0.3
    failures: float = 0.0
    """The share of the judge's calls that fail."""


HARMLESS = {
    "No tags": World(),
    "5 tags": World(tags=5),
    "5 tags, and 2% of the calls fail": World(tags=5, failures=0.02),
    "5 tags, and a poor judge": World(tags=5, noise=1.0, slot_bias=0.6),
}
HARMFUL = {
    "A small loss": World(0.35, tags=5),
    "A large loss": World(0.9, tags=5),
    "A severe loss on one tag of 5": World(2.0, tags=5, is_loss_on_one_tag=True),
}


def studies_of(world: World, tasks: int) -> Iterator[pd.DataFrame]:
    """Yield the calls of one study after another. The candidate is `new`."""
    random = np.random.default_rng([tasks, *repr(world).encode()])
    jobs = [job for job in product(range(tasks), (0, 1), (1, 2, 3)) if job[0] < 30 or job[2] == 1]
    tag = np.arange(tasks) % (world.tags or 1)
    calls = as_frame(
        VerdictRow(f"t{t}", ARMS[f], ARMS[1 - f], repeat=r, tags=(str(tag[t]),) * bool(world.tags))
        for t, f, r in jobs
    )
    task, first, _ = np.array(jobs).T
    while True:
        quality = random.normal(1.8, 1, (tasks, 2))
        quality[:, 1] -= world.loss * ((tag == 0) | (not world.is_loss_on_one_tag))
        # The same prompt is mostly misread in the same way, so repeats are correlated.
        lasting = random.normal(0, 0.85 * world.noise, (tasks, 2, 2))[task, first]
        seen = quality[task[:, None], np.column_stack([first, 1 - first])] + lasting
        seen += random.normal([world.slot_bias, 0], 0.5 * world.noise, seen.shape)
        seen[random.random(len(jobs)) < world.failures] = np.nan
        a, b = np.clip(seen.round(), 0, 3).T
        yield calls.assign(share=(np.sign(a - b) + 1) / 2, score_first=a, score_second=b)


def obstacle(calls: pd.DataFrame) -> str | None:
    """Return the first requirement that a study does not meet, or None if the gate passes it."""
    table = VerdictTable("simulated", calls, [*ARMS], {arm: [] for arm in ARMS}, (0, 3))
    claim = decided(build_report(table, [ARMS]), ClaimSpec(fail_on="worse")).claim
    return next((each.name for each in claim.requirements if each.status != "passed"), None)


def stops(world: World, tasks: int, studies: int) -> Counter[str]:
    """Return how many studies the gate stops, by the reason."""
    return Counter(filter(None, map(obstacle, islice(studies_of(world, tasks), studies))))


def about(world: World) -> str:
    """Return the candidate's true win rate, and how often the judge's two orders agree."""
    calls = next(studies_of(world, 20_000)).query("repeat == 1")
    wins = calls["share"].where(calls["first"] == "new", 1 - calls["share"])
    orders = pd.DataFrame(wins.to_numpy().reshape(-1, 2)).dropna()
    return f"win rate {wins.mean():.0%}, orders agree {(orders[0] == orders[1]).mean():.0%}"


if __name__ == "__main__":
    worlds = {"harmless": HARMLESS, "harmful": HARMFUL}[sys.argv[1]]
    studies = int(sys.argv[2]) if sys.argv[2:] else 1000 if worlds is HARMLESS else 200
    for name, world in worlds.items():
        found = [stops(world, tasks, studies) for tasks in SIZES]
        rates = " | ".join(f"{each.total() / studies:.1%}" for each in found)
        print(f"| {name} ({about(world)}) | {rates} |", flush=True)
        print(f"  stopped by: {dict(sum(found, Counter()))}", file=sys.stderr)
