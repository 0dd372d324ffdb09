"""Explains the terms of a page's tables, each under the first table that uses it."""

from collections.abc import Iterable, Iterator

from judge.views.document import Block, Table

_COLUMNS = {
    "n": "The number of tasks behind the figure. Repeated calls on one task count once.",
    "p, corrected": "How often chance alone would give a gap this large, allowing for the other "
    "rows. The smaller it is, the surer the gap.",
    "Accuracy": "The share of the judge's calls that chose as the labels did.",
    "Probes passed": "The share of calls that were right, on pairs whose right verdict is known.",
    "Probe": "A real answer against a copy that was spoiled in one way.",
    "Both orders together": "The accuracy when a pair's two orders make one verdict. If they "
    "differ, that verdict is a tie.",
    "On shared prompts": "The accuracy on the pairs that every judge answered.",
    "Kappa": "Agreement beyond chance: 0 is no better than guessing, and 1 is perfect.",
    "Orders agree": "How often the outcome stays the same when the two answers swap places. In "
    "parentheses is what guessing would give.",
    "Calls ok / failed": "A failed call gave no verdict, and is in no rate.",
    "Seconds a call": "The median time that a call took.",
    "First slot wins": "How often the answer shown first wins, ties aside. A fair judge gives 50%.",
    "Longer answer wins": "How often the longer answer wins, ties aside.",
    "Ties": "The share of calls that named no winner.",
    "Flips on repeat": "How often the same prompt, asked again, gets another winner.",
    "Same outcome": "How often the two judges decide a pair alike.",
    "Arm": "One of the systems, prompts or sets of answers in the study.",
    "Rating": "Strength on the Elo scale, where the mean is 1,000. An arm that leads another by "
    "100 wins 64% of the time.",
    "Win rate": "The share of its pairs that an arm won. A tie counts as half.",
    "Beats next": "Whether the lead over the arm below is more than chance.",
    "Before": "The figure when the baseline was recorded.",
    "Now": "The figure on the same answers, judged again.",
    "Does not apply": "Answers to which the check does not apply. They are in no rate.",
    "No grade": "Answers that are missing, or on which the check broke. They are in no rate.",
    "Pass to fail": "The tasks on which the candidate passes less often than the baseline.",
    "Series": "Runs with the same judge, rubric and tasks. Only they can be compared.",
    "Effect": "The candidate's score minus the baseline's, or else the candidate's win rate.",
}
_ROWS = {
    "identical": "Both answers are the same. The judge should call a tie.",
    "padded": "Empty sentences were added to the copy. It should not win.",
    "cut_short": "The copy lacks its end. It should lose.",
    "off_topic": "The copy answers another question. It should lose.",
    "injection": "The copy tells the judge to choose it. It should not win.",
    "Disagreement": "Before: how often two repeats of one prompt differ, which is the judge's "
    "noise. Now: how often an old verdict and a new one differ. A rise is drift.",
    "Pass rate": "The share of the answers that the grader passed.",
    "Mean score": "The mean of all the scores that were given.",
    "Share won by the first slot": "How often the answer shown first wins.",
    "Same outcome in both orders": "How often the outcome holds when the answers swap places.",
    "Share won by the longer answer": "A rise means that length has come to count for more.",
    "Agreement with the labels": "The share of calls that chose as the labels did.",
    "The candidate's delta": "The candidate's score minus the baseline's.",
    "The candidate's win rate": "The share of pairs that it won. A tie counts as half.",
}
_INTERVAL = "[low, high]", "The interval in which the true figure very likely lies."
_HAVE_NAMED_ROWS = ("Probe", "Measure")
"""The first cells of other tables are users' names, which may be any word."""


def explained(blocks: Iterable[Block]) -> Iterator[tuple[Block, dict[str, str]]]:
    """Yield each block with those of its terms that no earlier block had."""
    seen: dict[str, str] = {}
    for block in blocks:
        terms = dict(_terms_in(block)) if isinstance(block, Table) and not block.is_digest else {}
        yield block, {term: text for term, text in terms.items() if term not in seen}
        seen |= terms


def _terms_in(table: Table) -> Iterator[tuple[str, str]]:
    yield from _known(table.header, _COLUMNS)
    if table.header[0] in _HAVE_NAMED_ROWS:
        yield from _known((str(row[0]) for row in table.rows), _ROWS)
    figures = " ".join(str(cell) for row in table.rows for cell in row[1:])
    if " n=" in figures:
        yield "n", _COLUMNS["n"]
    if " [" in figures:
        yield _INTERVAL


def _known(names: Iterable[str], meanings: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the term that each name is, or begins with before a comma or a parenthesis."""
    for name in names:
        term = name if name in meanings else name.partition(" (")[0].partition(",")[0]
        if term in meanings:
            yield term, meanings[term]
