"""A judge that reads its verdict from the probabilities of one token."""

import math
import re
from collections.abc import Callable, Mapping

from judge.assessors.base import Draw, Preference
from judge.assessors.prompts import TEMPLATE, material_in, probability_prompt
from judge.assessors.rendering import pair_texts
from judge.records.tasks import Task
from judge.records.verdicts import SMALLEST_SHARE
from synthesis.core.hashing import digest
from synthesis.core.logprobs import continues_replies
from synthesis.core.models import ModelSpec, Request
from synthesis.core.response import Response
from synthesis.llm.client import Client

LEAST_ON_THE_LETTERS = 0.25
"""With less probability on A and B together, the model was about to write something else."""
# Tokenizers mark a leading space in their own ways, and join punctuation to a letter.
_LETTER = re.compile(r"[\W_\u0120]*([AaBb])\W*")


class ProbabilityJudge:
    """Asks which answer is better, and gives the probability of A against that of B."""

    def __init__(
        self,
        client: Client,
        model: ModelSpec,
        template: str | None,
        task_text: Callable[[Task], str],
    ) -> None:
        """Make the judge. `template` is the user's own prompt, or None for the built-in one."""
        self._client, self._model = client, model
        self._template, self._task_text = template, task_text
        self.fingerprint = digest([model, "probability", template or TEMPLATE])

    async def compare(
        self, task: Task, first: Response, second: Response, draw: Draw = ()
    ) -> Preference:
        if self._template is None:
            columns = {"material": material_in(self._task_text(task))}
            task = task.model_copy(update={"columns": columns})
        try:
            messages = probability_prompt(
                self._template, task, *pair_texts(first, second), continues_replies(self._model)
            )
        except ValueError as error:
            return Preference(failure="prompt", detail=f"in the judge's prompt, {error}")
        is_shared = self._template is None
        request = Request(self._model, "judge", messages, draw, shares_instructions=is_shared)
        reply = await self._client.first_token(request)
        if reply.value is None:
            return Preference(call=reply.call, failure=reply.failure, detail=reply.detail)
        try:
            share = share_of_a(reply.value)
        except ValueError as error:
            return Preference(call=reply.call, failure="unreadable", detail=str(error))
        return Preference(probability=share, from_logprobs=True, call=reply.call)


def share_of_a(logprobs: Mapping[str, float]) -> float:
    """Return P(A) / (P(A) + P(B)), from the likeliest tokens. Raises ValueError if both are small.

    A letter's spellings are added up. One that is not listed gets the most that it could have.
    """
    chances = {token: math.exp(logprob) for token, logprob in logprobs.items()}
    letters = {"A": 0.0, "B": 0.0}
    for token, chance in chances.items():
        if found := _LETTER.fullmatch(token):
            letters[found[1].upper()] += chance
    if (both := sum(letters.values())) < LEAST_ON_THE_LETTERS:
        likeliest = max(chances, key=chances.__getitem__)
        raise ValueError(
            f"A and B together had a probability of {both:.2g}, "
            f"and the likeliest token was {likeliest!r}"
        )
    unlisted = max(0.0, min(*chances.values(), 1 - sum(chances.values())))
    a, b = (chance or unlisted for chance in letters.values())
    return min(max(a / (a + b), SMALLEST_SHARE), 1 - SMALLEST_SHARE)
