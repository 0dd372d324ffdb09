"""Counts what a run's calls use, and keeps them within its limits."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from synthesis.core.errors import Halt
from synthesis.core.models import Call, Completion, ModelSpec, PromptMessage, known_sum
from synthesis.llm.call_params import as_recorded, as_sent
from synthesis.llm.prices import estimated_tokens, price_of

_UNBOUNDED_REPLY = 32_000


@dataclass(frozen=True)
class Caps:
    """A run's limits on cost, calls and rate. None means no limit."""

    max_cost_usd: float | None = None
    max_calls: int | None = None
    requests_per_minute: float | None = None
    """Like `tokens_per_minute`, this applies to each model separately."""
    tokens_per_minute: float | None = None


class CapReached(Halt):
    """The next call would go over a cap."""


class Meter:
    """Keeps all the calls of a run within its caps, and stops them when the run must stop."""

    def __init__(
        self,
        caps: Caps | None = None,
        earlier: Sequence[Call] = (),
        on_probe: Callable[[Call], None] = lambda call: None,
    ) -> None:
        """Start counting from `earlier`, the calls that the run paid for before it was resumed.

        `on_probe` gets each call that no record holds: a test call, or one that a stop cut short.
        """
        self.caps = caps or Caps()
        self.on_probe = on_probe
        self.spent_usd = sum(call.cost_usd or 0.0 for call in earlier)
        self.halt: Halt | None = None
        self._calls = sum(call.attempts for call in earlier if is_counted(call.sent))
        self._costliest_usd = max((call.cost_usd or 0.0 for call in earlier), default=0.0)
        self._reserved_usd: list[float] = []
        self._halted, self._released = asyncio.Event(), asyncio.Event()

    def stop(self, halt: Halt) -> Halt:
        """Refuse every further call, and return the first Halt that was given."""
        self.halt = self.halt or halt
        self._halted.set()
        return self.halt

    def check(self) -> None:
        """Raise Halt if no further call may start."""
        if self.halt:
            raise self.halt

    async def reserve(
        self, model: ModelSpec, messages: list[PromptMessage], sent: dict[str, Any]
    ) -> float:
        """Wait until a call fits under the caps. Return the reserved sum, to pass to `release`."""
        while not self.reserve_now(model, messages, sent):
            self._released.clear()
            await self._released.wait()
        return self._reserved_usd[-1]

    def reserve_now(
        self,
        model: ModelSpec,
        messages: list[PromptMessage],
        sent: dict[str, Any],
        factor: float = 1.0,
    ) -> bool:
        """Reserve a call's highest likely cost, or return False if it must wait for other calls.

        Calls run together only if their worst case fits under the cap. Near the cap they run one
        at a time, while the costliest call so far would fit. After that, this raises Halt.
        """
        self.check()
        cap, most, worst = self.caps.max_cost_usd, self.caps.max_calls, 0.0
        if cap is not None and (price := price_of(model)):
            # Twice the usual count, since code and other scripts take more tokens than English.
            read = 2 * estimated_tokens(messages, sent.get("tools", ()), model.name)
            tokens = read, sent.get("max_tokens", _UNBOUNDED_REPLY)
            worst = max(self._costliest_usd, factor * price.of(*tokens))
        counts = is_counted(sent)
        out_of_calls = counts and most is not None and self._calls >= most
        if not worst:
            needed = 0.0
        else:
            needed = sum(self._reserved_usd) + worst if self._reserved_usd else self._costliest_usd
        is_spent = cap is not None and bool(worst) and self.spent_usd >= cap
        if out_of_calls or is_spent or (cap is not None and self.spent_usd + needed > cap + 1e-12):
            if self._reserved_usd:
                return False
            flag, key = ("calls", "calls") if out_of_calls else ("cost", "cost_usd")
            cause = f"The run has spent ${self.spent_usd:.4f} of its ${cap or 0:g} cap."
            if out_of_calls:
                cause = f"The run has made the {most:,} calls of its cap."
            fix = f"Raise limits.max_{key} in a study, or --max-{flag}, and run it again to resume."
            raise self.stop(CapReached(cause, fix))
        self._calls += counts
        self._reserved_usd.append(worst)
        return True

    def release(self, reserved_usd: float) -> None:
        self._reserved_usd.remove(reserved_usd)
        self._released.set()

    def release_all(self) -> None:
        self._reserved_usd.clear()

    def refund(self, calls: int) -> None:
        """Stop counting the calls of a batch that was refused before any of them ran."""
        self._calls -= calls

    def charge(self, cost_usd: float) -> None:
        self.spent_usd += cost_usd
        self._costliest_usd = max(self._costliest_usd, cost_usd)

    async def pause(self, seconds: float) -> None:
        """Sleep for this long, but raise Halt as soon as the run is stopped."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._halted.wait(), seconds)
        self.check()


def is_counted(sent: dict[str, Any]) -> bool:
    """Say whether a call counts under `max_calls`. An embedding, sent only params, does not."""
    return bool(sent.keys() - {"params"})


class AttemptLog:
    """Adds up the time, tokens and cost of the attempts of one request."""

    def __init__(self, model: ModelSpec) -> None:
        self._model = model
        self._completions: list[Completion] = []
        self._sent: dict[str, Any] = {}
        self._seconds = 0.0
        self.count = 0

    def add(self, settings: dict[str, Any], completion: Completion | None, seconds: float) -> float:
        """Count an attempt, failed or not, and return the part of its cost that is known."""
        self.count += 1
        self._seconds += seconds
        changes = completion.sent_instead if completion else None
        self._sent = as_recorded(as_sent(settings, changes))
        if completion is None:
            return 0.0
        price, cost = self._model.price, completion.cost_usd
        if price and completion.input_tokens is not None and completion.output_tokens is not None:
            of_the_cache = completion.cached_tokens, completion.cache_write_tokens
            cost = price.of(completion.input_tokens, completion.output_tokens, *of_the_cache)
        if cost is not None:
            completion = replace(completion, cost_usd=cost * completion.price_factor)
        self._completions.append(completion)
        return completion.cost_usd or 0.0

    @property
    def is_priced(self) -> bool:
        return all(part.cost_usd is not None for part in self._completions)

    def total(self) -> Call:
        """Return the record of all the attempts so far."""
        done = self._completions
        return Call(
            model=self._model.name,
            served=done[-1].served if done else None,
            sent=self._sent,
            finish_reason=done[-1].finish_reason if done else None,
            attempts=self.count,
            input_tokens=known_sum(part.input_tokens for part in done),
            cached_tokens=sum(part.cached_tokens for part in done) or None,
            cache_write_tokens=sum(part.cache_write_tokens for part in done) or None,
            output_tokens=known_sum(part.output_tokens for part in done),
            reasoning_tokens=known_sum(part.reasoning_tokens for part in done),
            cost_usd=known_sum(part.cost_usd for part in done),
            latency_s=round(self._seconds, 4),
        )
