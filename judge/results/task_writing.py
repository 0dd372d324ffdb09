"""The result of writing a task file."""

from pathlib import Path
from typing import ClassVar, Literal

from judge.results.figures import FORMAT, Number, Result


class TagShare(Result):
    """How much of a task file has one tag, and how much of the traffic behind it."""

    tag: str
    tasks: int
    share: Number
    """The share of the tasks that have the tag."""
    traffic_share: Number | None = None
    """The share of the requests that have it. None for tasks that come from documents."""


class WrittenTasks(Result):
    """A task file that was written, and how its tasks differ from their source."""

    _ROWS: ClassVar = "tags"

    format: int = FORMAT
    file: Path
    source: Literal["traffic", "documents"]
    seed: int
    read: int
    """The number of requests, or of documents, that were read."""
    tasks: int
    units: int
    """The n that the tasks give a result, in which a group counts once."""
    tags: list[TagShare]
    dropped: dict[str, int]
    """By reason, how many requests or questions did not become a task."""
    redacted: dict[str, int] = {}
    """By kind, how many secrets and pieces of personal data in the tasks were replaced by marks."""
    model: str | None = None
    """The model that wrote the tasks. None for tasks that come from traffic."""
    calls: int = 0
    """The requests that it was sent, without those that the cache answered."""
    cost_usd: Number | None = 0.0
    """What those cost. None if the model's price is not known."""
    unread: dict[str, list[str]] = {}
    """By reason, the files and pages among the documents that were not read."""
    notes: list[str] = []
