"""Reads the JSON file of LLM Comparator, which holds the verdicts on two models."""

import math
from collections import Counter
from collections.abc import Iterator

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells, objects_in
from judge.readers.verdicts.formats.common import UNNUMBERED, VERDICTS, judge_in, pair_texts
from judge.records.verdicts import VerdictRow

_TIE_WITHIN = 0.25  # the default of LLM Comparator's own win rate
_LARGEST_SIGNED_SCORE = 1.5


@VERDICTS.register("LLM Comparator", fields={"models", "examples"}, optional={"metadata"})
def calls(document: Cells, line: int) -> Iterator[VerdictRow]:
    """Yield one call for each individual rating, or for an example's score where it has none.

    A score above the middle of the scale favours model A, even where the order was flipped.
    """
    names = [cells.identifier(model.get("name")) for model in objects_in(document, "models")]
    if len(names) != 2 or not all(names):
        raise ValueError("models must be two objects, each with a name")
    examples = objects_in(document, "examples")
    ratings = [_ratings(example, number) for number, example in enumerate(examples, start=1)]
    middle = _middle([score for rated in ratings for _, score in rated if score is not None])
    samples: Counter[str] = Counter()
    for number, (example, rated) in enumerate(zip(examples, ratings, strict=True), start=1):
        task = cells.identifier(example.get("input_text")) or f"example {number}"
        samples[task] += 1  # an input that comes again has other answers, but is no new task
        texts = [example.get(f"output_text_{letter}") for letter in "ab"]
        lengths = [len(text) if isinstance(text, str) else None for text in texts]
        for rating, score in rated:
            is_flipped = cells.flag(rating.get("is_flipped"), "is_flipped")
            first, second = (1, 0) if is_flipped else (0, 1)
            share_of_a = math.nan if score is None else _share(score - middle)
            yield VerdictRow(
                task=task,
                first=names[first],
                second=names[second],
                share=1 - share_of_a if is_flipped else share_of_a,
                judge=judge_in(document),
                repeat=UNNUMBERED,
                sample=samples[task],
                chars_first=lengths[first],
                chars_second=lengths[second],
                tags=cells.tags(example.get("tags")),
                order_known=is_flipped is not None,
                reasoning=cells.text(rating.get("rationale")) or None,
                texts=pair_texts(example.get("input_text"), texts[first], texts[second]),
            )


def _ratings(example: Cells, number: int) -> list[tuple[Cells, float | None]]:
    try:
        rated = objects_in(example, "individual_rater_scores") or [example]
        if not all("score" in rating for rating in rated):
            raise ValueError("a score is missing. Write null for a call that failed")
        return [(rating, cells.number(rating["score"], "score")) for rating in rated]
    except ValueError as error:
        raise ValueError(f"in example {number}, {error}") from None


def _middle(scores: list[float]) -> float:
    """Return the score of a tie: 0, or 3 on the scale from 1 to 5 that the tool also takes."""
    low, high = min(scores, default=0), max(scores, default=0)
    if low < 1 or high <= _LARGEST_SIGNED_SCORE:
        return 0
    if (low, high) == (1, 5):
        return 3
    raise ValueError(
        f"the scores run from {low:g} to {high:g}, so it is not clear which one is a tie. "
        "Use scores from -1.5 to 1.5, where 0 is a tie"
    )


def _share(lead: float) -> float:
    return 0.5 if abs(lead) <= _TIE_WITHIN else float(lead > 0)
