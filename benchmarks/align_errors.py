"""How often `judge align` says `improved`, with simulated judges and labels.

Each task is one pair, judged in both orders on three criteria from 0 to 3. The split, the choice
and the measurement are the command's own.

Usage: python benchmarks/align_errors.py [recorded FOLDER_OF_VICUNA80_AND_LLMBAR]
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import judge
from judge.analysis.wording import percent
from judge.stats.intervals import Floats
from judge.workflows.align.calibrating import LabelledCalls, choose_calibration
from judge.workflows.align.gain import gain_of
from judge.workflows.align.labelled import fitting_part

CRITERIA = ("correctness", "completeness", "style")
PEOPLE = (0.6, 0.3, 0.1)
"""How people weigh the criteria, before noise of their own is added."""


def simulate(
    random: np.random.Generator,
    tasks: int = 200,
    judge_weights: tuple[float, float, float] = PEOPLE,
    label_rates: tuple[float, float, float] | None = None,
    group_size: int = 1,
    ties_within: float = 0.05,
) -> LabelledCalls:
    """Return a judge's calls. With `label_rates` (B, tie, A), the labels are drawn blindly.

    The tasks of a group are copies of one pair, with one label.
    """
    units = tasks // group_size
    quality = random.normal(1.5, 0.9, (units, 2, 3))
    labels = np.sign((quality[:, 0] - quality[:, 1]) @ PEOPLE + random.normal(0, 0.35, units))
    if label_rates:
        labels = random.choice([-1.0, 0.0, 1.0], units, p=label_rates)
    unit, side = np.repeat(np.arange(units), 2 * group_size), np.tile([1, -1], units * group_size)
    seen = quality[unit] + random.normal(0, 0.3, (len(unit), 2, 3))
    scores = np.clip(seen.round(), 0, 3)
    gaps = (scores[:, 0] - scores[:, 1]) * side[:, None] / 3
    lead = (gaps @ judge_weights).round(9)
    votes: Floats = np.sign(lead) * (np.abs(lead) > ties_within)
    return LabelledCalls(
        labels=labels[unit] * side,
        units=unit,
        replies=np.column_stack([votes, gaps.mean(axis=1), gaps])[:, None, :],
        has_scores=True,
        criteria=CRITERIA,
        length=np.tanh(random.normal(0, 0.5, units))[unit] * side,
    )


def outcomes(runs: int, seed: int = 0, **settings: object) -> tuple[float, float, float]:
    """Return the share of runs that say `improved`, and the mean agreement before and after."""
    random, found = np.random.default_rng(seed), []
    for _ in range(runs):
        calls = simulate(random, **settings)  # type: ignore[arg-type]
        is_fitting = fitting_part(calls)
        calibration, rest = choose_calibration(calls[is_fitting]).calibration, calls[~is_fitting]
        gain = gain_of(rest.verdicts(), rest.verdicts(calibration), rest.labels, rest.units, 0.05)
        found.append((gain.is_shown, gain.before, gain.after))
    improved, before, after = np.mean(found, axis=0)
    return float(improved), float(before), float(after)


CASES: dict[str, dict[str, object]] = {
    "coin flips": {"label_rates": (0.5, 0, 0.5)},
    "style gets 70% of the weight": {"judge_weights": (0.2, 0.1, 0.7)},
    "random, half of them ties": {"label_rates": (0.25, 0.5, 0.25)},
    "style gets 50% of the weight": {"judge_weights": (1 / 3, 1 / 6, 0.5)},
    "random, 80% for one arm, in groups of 5": {"label_rates": (0.1, 0.1, 0.8), "group_size": 5},
    "coin flips, and a judge that often ties": {
        "label_rates": (0.5, 0, 0.5),
        "ties_within": 0.2,
    },
}
VICUNA80 = {
    "GPT-4": "gpt-4",
    "Claude": "claude",
    "GPT-3.5 Turbo": "gpt-3.5-turbo",
    "Bard": "bard",
    "Vicuna 13B": "vicuna-13b",
    "all 5": None,
}
LLMBAR = {
    "GPT-4": "gpt-4",
    "PaLM 2": "palm-2",
    "Falcon": "falcon",
    "GPT-3.5 Turbo, 0301": "gpt-3.5-turbo-0301",
    "GPT-3.5 Turbo, 0613": "gpt-3.5-turbo-0613",
    "Llama 2": "llama-2",
}


def recorded(folder: Path) -> Iterator[str]:
    """Yield a table's row for each recorded judge."""
    for title, name in VICUNA80.items():
        files = folder / "vicuna80/verdicts.csv", folder / "vicuna80/human.csv"
        yield f"| Vicuna80 | {title} | {_row(*files, name)} |"
    alone = {title: [folder / f"llmbar/{name}.csv"] for title, name in LLMBAR.items()}
    for title, paths in (alone | {"all 6": [path for [path] in alone.values()]}).items():
        yield f"| LLMBar | {title} | {_row(paths, folder / 'llmbar/gold.csv')} |"


def _row(verdicts: Path | list[Path], labels: Path, name: str | None = None) -> str:
    with tempfile.TemporaryDirectory() as out:
        result = judge.align(verdicts, labels=labels, judge=name, out=out)
    chosen, found = ", ".join(each.change for each in result.trials if each.kept), result.held_out
    gains = (
        f"{100 * gain.estimate:+.1f} [{100 * gain.low:+.1f}, {100 * gain.high:+.1f}]"
        for gain in (found.gain, found.gain_beyond_chance)
    )
    after = [percent(found.after), *gains] if chosen else [""] * 3
    verdict = f"`{result.verdict}`" + ", with the warning on length" * ("picks the" in result.why)
    return " | ".join([chosen or "nothing", percent(found.before), *after, verdict])


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["recorded", data]:
            print(*recorded(Path(data)), sep="\n")
        case []:
            for seed, (name, case) in enumerate(CASES.items()):
                share, before, after = outcomes(1000, seed, **case)
                print(f"{name}: improved {share:.1%}, agreement {before:.1%} to {after:.1%}")
        case _:
            sys.exit(__doc__)
