"""Reads a verdict or a grade from the probabilities of the first token of a reply."""

import math
import re
from collections.abc import Callable, Mapping

from judge.records.verdicts import SMALLEST_SHARE
from synthesis.core.models import Reply, Request
from synthesis.llm.client import Client

_LEAST_ON_THE_CHOICES = 0.25
"""With less probability on both choices together, the model was about to write something else."""
# Tokenizers mark a leading space in their own ways, and join punctuation to a word.
_LETTER = re.compile(r"[\W_\u0120]*([AaBb])\W*")
_WORD = re.compile(r"[\W_\u0120]*(yes|no)\W*", re.IGNORECASE)


async def ask_for_share(
    client: Client, request: Request, read: Callable[[Mapping[str, float]], float]
) -> Reply[float]:
    """Ask for one token, and return the share that `read` finds in its log-probabilities."""
    reply = await client.first_token(request)
    if reply.value is None:
        return Reply(None, reply.call, reply.failure, reply.detail)
    try:
        return Reply(read(reply.value), reply.call)
    except ValueError as error:
        return Reply(None, reply.call, "unreadable", str(error))


def share_of_a(logprobs: Mapping[str, float]) -> float:
    """Return P(A) / (P(A) + P(B)), from the likeliest tokens. Raises ValueError if both are small.

    A letter that is not among those tokens gets the most that it could have.
    """
    a, b = (_chance_of(letter, _LETTER, logprobs) for letter in "ab")
    chances = {token: math.exp(logprob) for token, logprob in logprobs.items()}
    if a + b < _LEAST_ON_THE_CHOICES:
        likeliest = max(chances, key=chances.__getitem__)
        raise ValueError(
            f"A and B together had a probability of {a + b:.2g}, "
            f"and the likeliest token was {likeliest!r}"
        )
    unlisted = max(0.0, min(*chances.values(), 1 - sum(chances.values())))
    a, b = a or unlisted, b or unlisted
    return min(max(a / (a + b), SMALLEST_SHARE), 1 - SMALLEST_SHARE)


def share_of_yes(logprobs: Mapping[str, float]) -> float:
    """Return P(yes) / (P(yes) + P(no)). Raises ValueError if both are small, or they are equal."""
    yes, no = (_chance_of(word, _WORD, logprobs) for word in ("yes", "no"))
    if yes + no < _LEAST_ON_THE_CHOICES:
        raise ValueError(f"yes and no together had a probability of {yes + no:.2g}")
    if yes == no:
        raise ValueError("yes and no were equally likely")
    return yes / (yes + no)


def _chance_of(choice: str, spelling: re.Pattern[str], logprobs: Mapping[str, float]) -> float:
    """Return the probability of all the tokens that spell one choice."""
    chance = 0.0
    for token, logprob in logprobs.items():
        if (found := spelling.fullmatch(token)) and found[1].casefold() == choice:
            chance += math.exp(logprob)
    return chance
