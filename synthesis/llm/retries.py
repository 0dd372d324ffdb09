"""Retries, pauses and rate limits for the calls to one model or service."""

import asyncio
import math
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from synthesis.core.errors import Halt
from synthesis.core.models import Value
from synthesis.llm.meter import Meter
from synthesis.llm.transport import AttemptError

FIRST_BACKOFF_S = 0.25
# A rate limit costs nothing and always clears. A call that timed out may still be billed.
_MAX_ATTEMPTS = {"rate_limit": 20, "server": 8, "timeout": 3}
_MAX_WHILE_FLAKY = {"rate_limit": 40, "server": 14, "timeout": 8}
_BACKOFF_DOUBLINGS = 5
_LONGEST_RETRY_AFTER_S = 600
_ENDS_THE_RUN = ("key", "model", "quota", "rate_limit")


class RetryAtOnce(Exception):
    """The request was changed after a refusal, so the next attempt need not wait."""


class Retrier:
    """Decides when each attempt at one server may start, and whether a failed one is repeated."""

    def __init__(
        self, meter: Meter, *, one_at_a_time: bool = False, trusts_earlier_replies: bool = False
    ) -> None:
        """Make a retrier that follows the meter's rate limits, and stops with its run.

        A server that answers other calls while one keeps failing is flaky and not down, so that
        call gets more attempts. With `trusts_earlier_replies`, any earlier reply counts for this.
        """
        self.replies = 0
        self._meter, self._one_at_a_time = meter, one_at_a_time
        self._trusts_earlier_replies = trusts_earlier_replies
        self._turn = asyncio.Lock()
        self._per_request_s = 60 / (meter.caps.requests_per_minute or math.inf)
        self._per_token_s = 60 / (meter.caps.tokens_per_minute or math.inf)
        self._next_request_at = self._next_tokens_at = 0.0

    def count_tokens(self, beyond_estimate: int) -> None:
        """Count under the rate limit what a request used beyond its estimate."""
        self._next_tokens_at += beyond_estimate * self._per_token_s

    async def run(
        self,
        attempt: Callable[[], Awaitable[Value]],
        tokens: int,
        halt_for: Callable[[AttemptError], Halt],
    ) -> Value:
        """Call `attempt`, which sends about `tokens`, until it succeeds, and return its result.

        Raises the last AttemptError when no attempt is left. An error that every other call would
        meet too stops the run with the Halt that `halt_for` makes of it.
        """
        errors: Counter[str] = Counter()
        replies_before = 0 if self._trusts_earlier_replies else self.replies
        while True:
            async with AsyncExitStack() as held:
                await self._wait_for_turn(held, tokens)
                try:
                    result = await attempt()
                except RetryAtOnce:
                    continue
                except AttemptError as caught:
                    error = caught
                else:
                    self.replies += 1
                    return result
                errors[error.kind] += 1
                too_far_off = (error.retry_after_s or 0) > _LONGEST_RETRY_AFTER_S
                limits = _MAX_ATTEMPTS if self.replies == replies_before else _MAX_WHILE_FLAKY
                if errors[error.kind] >= limits.get(error.kind, 1) or too_far_off:
                    if error.kind in _ENDS_THE_RUN:  # before the next call gets its turn
                        raise self._meter.stop(halt_for(error))
                    raise error
            if error.retry_after_s:  # it applies to every call to this server
                resume_at = time.monotonic() + error.retry_after_s
                self._next_request_at = max(self._next_request_at, resume_at)
            doublings = min(errors.total() - 1, _BACKOFF_DOUBLINGS)
            await self._meter.pause(FIRST_BACKOFF_S * 2**doublings * random.uniform(0.5, 1))

    async def _wait_for_turn(self, held: AsyncExitStack, tokens: int) -> None:
        """Wait until an attempt may start. Under a rate limit, attempts are spaced evenly.

        Until the server has answered once, calls go one at a time, so a wrong key costs one call.
        """
        if self._one_at_a_time or not self.replies:
            await held.enter_async_context(self._turn)
            if self.replies and not self._one_at_a_time:
                await held.aclose()
        while (wait_s := max(self._next_request_at, self._next_tokens_at) - time.monotonic()) > 0:
            await self._meter.pause(wait_s)
        now = time.monotonic()
        self._next_request_at = now + self._per_request_s
        self._next_tokens_at = now + tokens * self._per_token_s
        self._meter.check()
