"""Chooses which of a run's pairs or answers become anchors."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from pydantic import BaseModel

from judge.records.units import Unit, unit_of
from judge.study.schedule import shuffled


class Anchor(BaseModel):
    """What an anchor holds, be it a pair of answers or a single one."""

    task: str
    sample: int = 1
    group: str | None = None
    task_text: str
    """The task as the default prompt shows it."""
    label: float | None = None
    """The share that people gave to a pair's first answer, or 1 if they passed a single one."""

    @property
    def unit(self) -> Unit:
        return unit_of(self.task, self.group)


Kind = TypeVar("Kind", bound=Anchor)


def spread_over_tasks(anchors: Iterable[Kind], count: int, seed: int) -> list[Kind]:
    """Choose anchors that are spread over the tasks, labelled ones first and otherwise at random.

    Their verdicts play no part, since those that were picked for being steady would seem to drift.
    """
    taken: Counter[Unit] = Counter()

    def turn(anchor: Anchor) -> int:
        taken[anchor.unit] += 1
        return taken[anchor.unit]

    in_order = sorted(shuffled(anchors, seed), key=lambda anchor: anchor.label is None)
    return sorted(in_order, key=turn)[:count]
