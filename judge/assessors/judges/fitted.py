"""Applies what `judge align` fitted: additions to a judge's prompt, and a calibration."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from judge.assessors.base import Draw, Preference, RepeatableJudge
from judge.assessors.rendering import pair_texts
from judge.records.tasks import Task
from judge.records.verdicts import SMALLEST_SHARE
from judge.stats.intervals import Floats
from judge.stats.length import log_ratio
from judge.study.fitted import Calibration, Example, Fitted, Weights
from judge.study.rubric import Rubric
from synthesis.core.models import combined
from synthesis.core.quoting import enclose
from synthesis.core.response import Response

_OUTCOMES = {"A": "preferred answer A", "B": "preferred answer B", "tie": "called it a tie"}
_LEADS = {"A": 1.0, "B": -1.0, "tie": 0.0}


def length_lead(chars_first: Floats, chars_second: Floats) -> Floats:
    """Return how much longer the first answer is, from -1 to 1. Twice as long gives 0.6."""
    return np.tanh(log_ratio(chars_first, chars_second))


def example_text(example: Example) -> str:
    """Return a labelled pair as a prompt shows it."""
    answers = enclose("answer_a", example.answer_a), enclose("answer_b", example.answer_b)
    return "\n".join([example.task, *answers, f"People {_OUTCOMES[example.winner]}."])


def additions(fitted: Fitted | None) -> str:
    """Return the fitted guidance and examples, as text to put before a judge's prompt.

    They come first so that the form of the reply stays the last thing that is asked for.
    """
    parts = []
    if fitted and fitted.guidance:
        # A model wrote it from users' text, so it must not be able to open one of our tags.
        guidance = fitted.guidance.replace("<", "&lt;")
        parts.append(f"This guidance comes from how people judged other pairs:\n{guidance}")
    if fitted and fitted.examples:
        parts.append("People judged these other pairs. Apply their standards.")
        parts += [*map(example_text, fitted.examples), "That was the last example."]
    return "".join(f"{part}\n\n" for part in parts)


class CalibratedJudge:
    """Asks one judge, or each member of a panel, and weighs the replies into one verdict.

    It gives no overall scores, since they would not show the calibration.
    """

    def __init__(
        self, members: Sequence[RepeatableJudge], calibration: Calibration, rubric: Rubric
    ) -> None:
        self._members, self._calibration = members, calibration
        self._span = rubric.bounds[1] - rubric.bounds[0]

    async def compare(
        self, task: Task, first: Response, second: Response, draw: Draw
    ) -> Preference:
        calibration = self._calibration
        replies = [await _reply(member, task, first, second, draw) for member in self._members]
        call = combined([reply.call for reply in replies if reply.call])
        if failed := next((reply for reply in replies if reply.failure), None):
            return failed.model_copy(update={"call": call})
        leads = list(map(self._lead, replies, calibration.weights))
        if None in leads:
            detail = "the reply lacks a score that the judge's calibration weighs"
            return Preference(failure="unreadable", detail=detail, call=call)
        chars = (np.array(float(len(text))) for text in pair_texts(first, second))
        lean = sum(filter(None, leads)) + calibration.slot
        lean += calibration.length * float(length_lead(*chars))
        is_tie = round(abs(lean), 9) <= calibration.tie_within
        alone = replies[0] if len(replies) == 1 else None
        return Preference(
            winner="tie" if is_tie else "A" if lean > 0 else "B",
            reasoning="\n\n".join(reply.reasoning for reply in replies if reply.reasoning) or None,
            criteria_a=alone.criteria_a if alone else None,
            criteria_b=alone.criteria_b if alone else None,
            call=call,
        )

    def _lead(self, reply: Preference, weights: Weights) -> float | None:
        """Return one reply's part of the sum, or None if it lacks a score that has a weight."""
        share = reply.probability
        lead = weights.verdict * (_LEADS[reply.winner or "tie"] if share is None else 2 * share - 1)
        a, b = reply.criteria_a or {}, reply.criteria_b or {}
        gaps = [(weight, a.get(name), b.get(name)) for name, weight in weights.criteria.items()]
        for weight, score_a, score_b in [(weights.score, reply.score_a, reply.score_b), *gaps]:
            if score_a is not None and score_b is not None:
                lead += weight * (score_a - score_b) / self._span
            elif weight:
                return None
        return lead


async def _reply(
    judge: RepeatableJudge, task: Task, first: Response, second: Response, draw: Draw
) -> Preference:
    """Return a judge's reply. Token probabilities are averaged over both orders, as in a report.

    One order alone says little for such a judge, and its calibration was fitted on the average.
    """
    reply = await judge(task, first, second, draw)
    if not reply.from_logprobs or reply.probability is None:
        return reply
    swapped = await judge(task, second, first, (*draw, "swapped"))
    call = combined([each.call for each in (reply, swapped) if each.call])
    if swapped.probability is None:
        return swapped.model_copy(update={"call": call})
    odds = logit(
        np.clip([reply.probability, swapped.probability], SMALLEST_SHARE, 1 - SMALLEST_SHARE)
    )
    return Preference(probability=float(expit(round((odds[0] - odds[1]) / 2, 6))), call=call)
