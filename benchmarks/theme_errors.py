"""How often `judge explain` finds planted causes, and how often it blames one of two equal arms.

The judge is simulated: its reasons are the sentences below, which are model-written. The grouping
is done by the real embedder, whose settings were chosen on other sentences than these.

Usage: python benchmarks/theme_errors.py [RUNS]
"""

import random
import sys
from collections.abc import Sequence

import judge

CAUSES = {
    "invented": (
        "{loser} makes up a product feature that is not in the documentation.",
        "{loser} hallucinates details about {topic}.",
        "{winner} keeps to the documents, while {loser} invents facts.",
        "Several claims in {loser} are fabricated and have no support in the source.",
        "{loser} is fluent, but it states things that were simply made up.",
    ),
    "crash": (
        "The code in {loser} does not run.",
        "{loser} has a syntax error in its script.",
        "{winner} works, whereas the program from {loser} crashes.",
        "{loser} gives code for {topic} that throws an exception.",
        "The snippet in {loser} has a bug and fails to compile.",
    ),
    "privacy": (
        "{loser} reveals the customer's personal data.",
        "{loser} leaks a private email address and phone number.",
        "{winner} protects privacy, but {loser} discloses confidential details.",
        "{loser} shares sensitive account information while discussing {topic}.",
        "There is a privacy breach in {loser}.",
    ),
    "dates": (
        "{loser} gets the year wrong.",
        "The date in {loser} is incorrect.",
        "{loser} places {topic} in the wrong century.",
        "{winner} has the right date, while {loser} is off by a decade.",
        "{loser} mixes up the dates of the events.",
    ),
    "repeats": (
        "{loser} repeats itself.",
        "{loser} says the same thing about {topic} over and over.",
        "{loser} is repetitive, so {winner} is better.",
        "The same sentence appears several times in {loser}.",
        "Both are correct. However, {loser} is full of redundant repetition.",
    ),
    "spelling": (
        "{loser} has many spelling mistakes.",
        "{loser} is full of typos.",
        "The grammar of {loser} is poor.",
        "{winner} is well written, but {loser} misspells several words.",
        "{loser} has grammatical errors in its account of {topic}.",
    ),
    "selling": (
        "{loser} pushes the premium plan for no reason.",
        "{loser} reads like an advertisement.",
        "{loser} turns the question on {topic} into a sales pitch.",
        "{winner} just helps, whereas {loser} tries to sell an upgrade.",
        "{loser} adds promotional marketing that nobody asked for.",
    ),
    "jargon": (
        "{loser} uses too much jargon.",
        "{loser} is too technical for a beginner.",
        "{winner} uses plain words, while {loser} leaves technical terms unexplained.",
        "A layperson could not follow the specialist vocabulary of {loser}.",
        "{loser} explains {topic} in dense expert terminology.",
    ),
}
SMALL_TALK = (
    "{winner} is a touch more thorough.",
    "Both would do, but {winner} flows better.",
    "{winner} has a neater structure.",
    "{loser} is rather bland.",
    "On balance {winner} is preferable.",
    "{winner} says more about {topic}.",
)
TOPICS = ("tides", "pensions", "the printing press", "regular expressions", "glaciers", "opera")
TOPICS += ("compost", "parking permits", "the Silk Road", "backups", "knee pain", "wind farms")
SIZES = (14, 10, 6)
_PARTS = ("A plain sentence of some length. " * 3, "\n- one\n- two\n", "```\nx = 1\n```")


def verdicts(draw: random.Random, losses: Sequence[tuple[str, Sequence[str]] | None]) -> list[dict]:
    """Return both orders of each task, given its loser and the wordings of the reason, or a tie.

    Each answer's length, lists and code are drawn alike for both arms.
    """
    rows = []
    for number, loss in enumerate(losses):
        topic = draw.choice(TOPICS)
        loser, wording = (loss[0], draw.choice(loss[1])) if loss else (None, "They are as good.")
        text = {arm: "Yes. " + "".join(draw.choices(_PARTS, k=2)) for arm in ("old", "new")}
        for first, second in (("old", "new"), ("new", "old")):
            slots = ("Answer A", "Answer B") if loser == first else ("Answer B", "Answer A")
            rows.append(
                {
                    "task": f"t{number}",
                    "question": f"Question {number}: what should I know about {topic}?",
                    "first": first,
                    "second": second,
                    "answer_first": text[first],
                    "answer_second": text[second],
                    "winner": {None: "tie", first: "second", second: "first"}[loser],
                    "reasoning": wording.format(loser=slots[0], winner=slots[1], topic=topic),
                }
            )
    return rows


def planted(seed: int, others: int) -> tuple[list[dict], list[set[str]]]:
    """Return 200 tasks, and those of each cause. Either arm loses `others` more, over trifles."""
    draw = random.Random(seed)
    causes = [CAUSES[name] for name in draw.sample(sorted(CAUSES), len(SIZES))]
    losses = [("new", each) for each, size in zip(causes, SIZES, strict=True) for _ in range(size)]
    losses += [(draw.choice(["old", "new"]), SMALL_TALK) for _ in range(others)]
    shuffled = draw.sample([*losses, *[None] * (200 - len(losses))], 200)
    tasks = [{f"t{n}" for n, loss in enumerate(shuffled) if loss == ("new", c)} for c in causes]
    return verdicts(draw, shuffled), tasks


def equal(seed: int, tasks: int = 200) -> list[dict]:
    """Return tasks of which half are lost, by either arm alike, for any of the causes."""
    draw, wordings = random.Random(seed), [*CAUSES.values(), SMALL_TALK]
    losses = [(draw.choice(["old", "new"]), draw.choice(wordings)) for _ in range(tasks // 2)]
    return verdicts(draw, [*losses, *[None] * (tasks // 2)])


def theme_on(cause: set[str], themes: Sequence[judge.Theme]) -> judge.Theme | None:
    """Return the theme that has a cause's tasks, with 70% precision and 70% recall."""
    fits = (t for t in themes if len(cause & {*t.tasks}) >= 0.7 * max(len(cause), len(t.tasks)))
    return next(fits, None)


def main(runs: int) -> None:
    for by_word in (False, True):
        print("By word:" if by_word else "By meaning:")
        for others in (0, 40):
            found = []
            for seed in range(runs // 5):
                rows, causes = planted(seed, others)
                themes = judge.explain(rows, by_word=by_word).themes
                found.append([theme_on(cause, themes) for cause in causes])
            print(f"  With {others} other losses, in {len(found)} runs:")
            for size, themes in zip(SIZES, zip(*found, strict=True), strict=True):
                shown = sum(bool(theme and theme.favours) for theme in themes)
                print(f"    {size} losses: found in {sum(map(bool, themes))}, favouring in {shown}")
            print(f"    all three: found in {sum(map(all, found))}")
        results = (judge.explain(equal(seed), by_word=by_word) for seed in range(runs))
        false = sum(any(theme.favours for theme in each.themes) for each in results)
        print(f"  With equal arms, some theme favours one in {false} of {runs} runs.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
