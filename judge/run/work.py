"""Runs a stage's jobs, a limited number at a time, and reports the progress."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from synthesis.core.errors import Halt
from synthesis.core.outputs import DECLINED, Outcome
from synthesis.llm.batches.queue import Batches, Deferred
from synthesis.llm.meter import Meter

Item = TypeVar("Item")
Record = TypeVar("Record", bound=Outcome)


@dataclass(frozen=True)
class Progress:
    """How far a stage of a run has come."""

    stage: str
    done: int
    total: int
    failed: int
    spent_usd: float | None
    """What the whole run has spent so far. None once a call has had no known price."""
    oldest_call_at: float | None = None
    """When the longest-running call in flight began, by time.monotonic."""


OnProgress = Callable[[Progress], None]


class Workers:
    """Runs jobs a bounded number at a time, and reports the progress."""

    def __init__(
        self,
        meter: Meter,
        concurrency: int,
        on_progress: OnProgress | None,
        batches: Batches | None = None,
    ) -> None:
        self._meter = meter
        self._concurrency = concurrency
        self._on_progress = on_progress or (lambda progress: None)
        self._batches = batches
        self._all_priced = True
        self._done, self._failed = Counter[str](), Counter[str]()
        self.at_most: dict[str, int] = {}
        """By stage, the total that progress is shown against, where the jobs come in several
        waves."""

    async def run(
        self,
        stage: str,
        items: Sequence[Item],
        do: Callable[[Item], Awaitable[Record]],
        keep: Callable[[Record], None] = lambda record: None,
    ) -> None:
        """Do each item of work, and hand its record to `keep`. Either may raise Halt.

        After a Halt no item starts, but those in flight are paid for, so they finish.
        """

        async def do_and_keep(item: Item) -> Outcome:
            keep(record := await do(item))
            return record

        total = max(self.at_most.get(stage, 0), self._done[stage] + len(items))
        while items:
            items = await self._run_once(stage, items, do_and_keep, total)
            if items and self._batches:
                await self._batches.flush()

    async def _run_once(
        self,
        stage: str,
        items: Sequence[Item],
        do: Callable[[Item], Awaitable[Outcome]],
        total: int,
    ) -> list[Item]:
        """Try each item once, and return those that have joined a batch."""
        waiting, deferred = enumerate(items), []
        started: dict[int, float] = {}  # in the order of starting

        def report() -> None:
            spent = self._meter.spent_usd if self._all_priced else None
            done, oldest = self._done[stage], next(iter(started.values()), None)
            self._on_progress(Progress(stage, done, total, self._failed[stage], spent, oldest))

        async def worker() -> None:
            for place, item in waiting:
                if self._meter.halt:
                    return
                started[place] = time.monotonic()
                try:
                    outcome = await do(item)
                except Deferred:
                    deferred.append(item)
                    continue
                except Halt as halt:
                    self._meter.stop(halt)
                    return
                finally:
                    del started[place]
                self._done[stage] += 1
                self._failed[stage] += outcome.failure not in (None, DECLINED)
                self._all_priced &= not (outcome.call and outcome.call.is_unpriced)
                report()

        report()
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(self._concurrency, len(items))):
                    group.create_task(worker())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        if self._meter.halt:
            raise self._meter.halt
        return deferred
