"""How often `judge explain` finds planted causes, and how often it blames one of two equal arms.

The judge is simulated: its reasons are the sentences below, which are model-written. The grouping
is done by the real embedder, whose settings were chosen on other sentences, in theme_tuning.py.
Those are measured too, since their causes are closer together and so harder to tell apart.

Usage: python benchmarks/theme_errors.py [RUNS]
"""

import asyncio
import random
import sys
from collections.abc import Sequence
from itertools import product

import theme_tuning

import judge
from judge.analysis.observations.matchup import Matchup
from judge.analysis.tasks.details import PerTaskDetails, texts_of
from judge.readers.verdicts.formats import table
from judge.readers.verdicts.table import VerdictTable, as_frame
from judge.workflows.explain.build import Explainer

CAUSES = {
    "sources": (
        "{loser} quotes a source that cannot be found.",
        "The link in {loser} points to an article that does not exist.",
        "{winner} cites real work, while {loser} fakes its references.",
        "{loser} backs its claims about {topic} with a bogus citation.",
        "{loser} is fluent, but the paper that it refers to is invented.",
    ),
    "query": (
        "The SQL in {loser} is invalid.",
        "{loser} joins the wrong tables in its query.",
        "{winner} works, whereas the database query from {loser} returns no rows.",
        "{loser} selects a column on {topic} that is not in the schema.",
        "The query of {loser} lacks a WHERE clause.",
    ),
    "refund": (
        "{loser} misstates the refund policy.",
        "{loser} promises money back that the terms do not allow.",
        "{winner} keeps to the rules, but {loser} offers an unauthorised refund.",
        "{loser} gives the wrong return period for {topic}.",
        "The reimbursement that {loser} describes is against policy.",
    ),
    "dose": (
        "{loser} recommends the wrong dose.",
        "The dosage in {loser} is dangerously high.",
        "{loser} advises too many milligrams of the drug for {topic}.",
        "{winner} has the right amount, while {loser} doubles the medication.",
        "{loser} could cause an overdose.",
    ),
    "steps": (
        "{loser} skips a step.",
        "One of the steps for {topic} is missing from {loser}.",
        "{loser} leaves out part of the procedure, so {winner} is better.",
        "The instructions in {loser} are incomplete.",
        "Both are clear. However, {loser} omits the last stage of the process.",
    ),
    "casual": (
        "{loser} is too informal.",
        "{loser} is full of slang and emojis.",
        "The tone of {loser} is unprofessional.",
        "{winner} is businesslike, but {loser} sounds chatty and casual.",
        "{loser} jokes about {topic} in a flippant tone.",
    ),
    "conflict": (
        "{loser} contradicts itself.",
        "{loser} is internally inconsistent.",
        "The conclusion of {loser} conflicts with what it said earlier about {topic}.",
        "{winner} is coherent, whereas {loser} makes contradictory statements.",
        "{loser} first says one thing and then the opposite.",
    ),
    "limit": (
        "{loser} exceeds the word limit.",
        "{loser} is far too long.",
        "{winner} is concise, while {loser} is verbose.",
        "{loser} rambles on about {topic} at excessive length.",
        "{loser} is padded with needless words.",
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


def planted(seed: int, others: int, is_tuning: bool = False) -> tuple[list[dict], list[set[str]]]:
    """Return 200 tasks, and those of each cause. Either arm loses `others` more, over trifles."""
    draw = random.Random(seed)
    known, trifles = (
        (theme_tuning.CAUSES, theme_tuning.SMALL_TALK) if is_tuning else (CAUSES, SMALL_TALK)
    )
    causes = [known[name] for name in draw.sample(sorted(known), len(SIZES))]
    losses = [("new", each) for each, size in zip(causes, SIZES, strict=True) for _ in range(size)]
    losses += [(draw.choice(["old", "new"]), trifles) for _ in range(others)]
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


def themes_of(rows: list[dict], by_word: bool = False) -> list[judge.Theme]:
    """Return what `judge.explain` would, without its reading of a table or its other figures."""
    calls = as_frame(call for row in rows for call in table.calls(row, 0))
    matchup = Matchup(VerdictTable("planted", calls, ["old", "new"], {}), "old", "new")
    report = judge.Report(name="planted", judges=[], scale=None, comparisons=[])
    report = report.with_details(PerTaskDetails([matchup], *texts_of(calls)))
    return asyncio.run(Explainer(report, ["old", "new"], [], by_word).explanation(None)).themes


def main(runs: int) -> None:
    for by_word in (False, True):
        print("By word:" if by_word else "By meaning:")
        false = sum(any(t.favours for t in themes_of(equal(s), by_word)) for s in range(runs))
        print(f"  With equal arms, some theme favours one in {false} of {runs} runs.")
        for is_tuning, others in product((False, True), (0, 40)):
            found = []
            for seed in range(runs // 4):
                rows, causes = planted(seed, others, is_tuning)
                themes = themes_of(rows, by_word)
                found.append([theme_on(cause, themes) for cause in causes])
            wordings = "the tuning wordings" if is_tuning else "other wordings"
            print(f"  In {wordings}, with {others} other losses, in {len(found)} runs:")
            for size, themes in zip(SIZES, zip(*found, strict=True), strict=True):
                shown = sum(bool(theme and theme.favours) for theme in themes)
                print(f"    {size} losses: found in {sum(map(bool, themes))}, favouring in {shown}")
            print(f"    all three: found in {sum(map(all, found))}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
