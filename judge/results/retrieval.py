"""How well ranked lists find their gold items."""

from typing import ClassVar

from judge.results.claim import Claim
from judge.results.doubts import Doubt, ResultWithDoubts
from judge.results.figures import FORMAT, Estimate, Number, Result


class System(Result):
    """How well one retrieval system finds the relevant items."""

    tasks: int
    """The number of tasks that it has a ranked list for."""
    missing: list[str]
    """The tasks that it has no list for. They are left out, and count against `coverage`."""
    coverage: Number
    top1: Number | None = None
    """The share of tasks with a relevant item in first place; likewise `top3` and `top5`."""
    top3: Number | None = None
    top5: Number | None = None
    mrr: Number | None = None
    """The mean reciprocal rank of the first relevant item."""
    recall: Number | None = None
    precision: Number | None = None
    tokens: Number | None = None
    truncation_rate: Number | None = None
    latency_p50_s: Number | None = None
    latency_p95_s: Number | None = None
    latency_p99_s: Number | None = None
    intervals: dict[str, Estimate] = {}
    """Each mean with its interval, by measure."""
    by_tag: dict[str, dict[str, Estimate]] = {}
    unknown: dict[str, str] = {}


class SystemComparison(Result):
    """One retrieval system against the baseline system."""

    baseline: str
    candidate: str
    differences: dict[str, Estimate]
    """Candidate minus baseline, on the tasks that both have."""


class RetrievalReport(ResultWithDoubts):
    """The scores of one or more retrieval systems on the same tasks."""

    _ROWS: ClassVar = "systems"

    format: int = FORMAT
    name: str
    systems: dict[str, System]
    comparisons: list[SystemComparison]
    doubts: list[Doubt] = []
    claim: Claim | None = None
