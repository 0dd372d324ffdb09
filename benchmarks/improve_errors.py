"""How often ten tries of equal prompts end in "adopt", and how often `improve` says `improved`.

Every run is a whole call of `compare` or `improve`, in a project of its own. The model and the
judge are simulated: an answer's quality is a digit, which the judge reads.

Usage: python benchmarks/improve_errors.py [tries|improve] [RUNS]
"""

import os
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, closing, contextmanager
from pathlib import Path

import judge

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback import Provider

QUESTIONS = [f"Question {number}?" for number in range(90)]
PLANTED = "Check your work."


def by_last_digit(question: str, a: str, b: str) -> str:
    return "A" if a[-1] > b[-1] else "B" if a[-1] < b[-1] else "tie"


@contextmanager
def new_project() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["JUDGE_CACHE_DIR"] = str(Path(folder, ".cache"))
        yield


def ten_tries(seed: int) -> tuple[bool, bool]:
    """Return whether any of ten equal candidates was found better, and whether any was adopted."""
    draw = random.Random(seed)
    baseline, *candidates = ([f"{q} {draw.randrange(10)}" for q in QUESTIONS] for _ in range(11))
    with new_project():
        options = {"tasks": QUESTIONS, "judge": by_last_digit, "repeats": 1}
        results = [judge.compare(baseline, each, **options).comparisons[0] for each in candidates]
    is_adopted = any(each.decision.action == "adopt" for each in results)
    return any(each.verdict == "better" for each in results), is_adopted


def search(seed: int, gain: int, provider: Provider) -> judge.Improvement:
    """Return the result of a search in which one edit of four raises the quality by `gain`."""

    def model(asked: object) -> str:
        text = getattr(asked, "text", "")
        quality = random.Random(f"{seed} {text}").randrange(6) + gain * (PLANTED in text)
        return f"{text.rpartition(': ')[2]} {quality}"

    draw = random.Random(seed)
    edits = [PLANTED, "Be clear.", "Be kind.", "Take your time."]
    provider.models["writer"] = model
    with new_project():
        Path("start.txt").write_text("Answer this: {{ question }}")
        return judge.improve(
            "start.txt",
            tasks=QUESTIONS,
            model="openai/writer",
            api_base=provider.url,
            judge=by_last_digit,
            proposer=lambda prompt, failures: f"{draw.choice(edits)} {prompt}",
            max_calls=320,
            out="improved",
        )


def share(name: str, outcomes: list[bool]) -> None:
    print(
        f"{name}: {sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / len(outcomes):.1%})",
        flush=True,
    )


def measure_tries(runs: int) -> None:
    better, adopted = zip(*map(ten_tries, range(runs)), strict=True)
    share("Ten tries of equal prompts, some verdict is 'better'", list(better))
    share("Ten tries of equal prompts, some decision is 'adopt'", list(adopted))


def measure_improve(runs: int) -> None:
    os.environ["OPENAI_API_KEY"] = "not-a-real-key"
    with closing(Provider()) as provider:
        for name, gain, count in (("No edit matters", 0, runs), ("One edit helps", 2, runs // 4)):
            results = [search(seed, gain, provider) for seed in range(count)]
            share(f"{name}, a winner on dev", [each.candidate is not None for each in results])
            share(f"{name}, 'improved'", [each.verdict == "improved" for each in results])


if __name__ == "__main__":
    measures: dict[str, Callable[[int], None]] = {
        "tries": measure_tries,
        "improve": measure_improve,
    }
    for chosen in sys.argv[1:2] or measures:
        measures[chosen](int(sys.argv[2]) if sys.argv[2:] else 200)
