"""The drift folder: anchors, what the judge said in each round, and the history, all as text."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel

from judge.records.grades import GradeRecord
from judge.records.jobs import Job
from judge.records.journal import Journal, read_document, read_lines, write_whole
from judge.records.units import Unit, unit_of
from judge.records.verdicts import Verdict
from judge.results.drift import Baseline, Drift, RoundResult
from judge.study.judges import JudgeEntry
from judge.study.schedule import shuffled
from synthesis.core.errors import InputError
from synthesis.core.outputs import Outcome
from synthesis.llm.client import Client

DEFAULT_REPEATS = 3
PAIRS_FORMAT, ANSWERS_FORMAT = 1, 2
"""The `format` in setup.json says whether a folder's anchors are pairs or single answers."""
_SETUP = "setup.json"
_ANCHORS = "anchors.jsonl"
HISTORY = "history.jsonl"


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

    @property
    @abstractmethod
    def orders(self) -> list[tuple[str, str]]:
        """The first and the second arm of each of its prompts, as a `Job` names them."""


Kind = TypeVar("Kind", bound=Anchor)


def spread_over_tasks(anchors: Iterable[Kind], count: int, seed: int) -> list[Kind]:
    """Choose anchors that are spread over the tasks, labelled ones first and otherwise at random.

    Their verdicts play no part: anchors that were picked for being steady would seem to drift.
    """
    taken: Counter[Unit] = Counter()

    def turn(anchor: Anchor) -> int:
        taken[anchor.unit] += 1
        return taken[anchor.unit]

    in_order = sorted(shuffled(anchors, seed), key=lambda anchor: anchor.label is None)
    return sorted(in_order, key=turn)[:count]


class Setup(BaseModel):
    """What every folder's setup.json holds."""

    format: int = PAIRS_FORMAT
    name: str
    repeats: int
    concurrency: int
    timeout_s: float | None = None


class Entry(Outcome):
    """A line of the history."""

    event: Literal["baseline", "check"]
    round: int
    """Its verdicts or grades are in `rounds/<round>.jsonl`."""
    judge: JudgeEntry
    prompt: str | None = None
    """For a grader, the hash of a prompt that it was sent. Another prompt is a change of setup."""
    result: RoundResult | None = None

    @property
    def key(self) -> tuple[str, int]:
        return self.event, self.round


class RepeatedGrade(GradeRecord):
    """One of a grader's several grades of the same answer."""

    judge: str
    repeat: int

    @property
    def key(self) -> Job:
        return Job.on_answer((self.task, self.arm, self.sample), self.check, self.repeat)


Record = TypeVar("Record", Verdict, RepeatedGrade)


@dataclass(frozen=True)
class Source(Generic[Record]):
    """What a run supplies to a new drift folder."""

    setup: Setup
    judge: JudgeEntry
    anchors: Sequence[Anchor]
    """All that could be chosen."""
    record_of: Callable[[Job], Record | None]
    """Returns what the run already knows about one of the folder's jobs."""


def read_setup(path: Path) -> Setup:
    """Read what every drift folder says of itself. Raises InputError if this is none."""
    if not (path / _SETUP).is_file():
        raise InputError(f"{path}: it has no {_SETUP}. Make it with `judge drift record`.")
    return read_document(path / _SETUP, Setup, ANSWERS_FORMAT)


def write_anchors(path: Path, setup: Setup, anchors: Iterable[Anchor]) -> None:
    """Begin a drift folder."""
    (path / "rounds").mkdir(exist_ok=True)
    lines = (anchor.model_dump_json(exclude_none=True) + "\n" for anchor in anchors)
    write_whole(path / _ANCHORS, "".join(lines))
    write_whole(path / _SETUP, setup.model_dump_json(indent=2) + "\n")


class DriftFolder(ABC, Generic[Record]):
    """A folder's rounds and history. A subclass knows how to ask about its kind of anchor."""

    record_kind: type[Record]
    setup: Setup
    anchors: Sequence[Anchor]
    graded_check: str | None = None
    """The check whose grader is watched. None for a judge of pairs."""

    def __init__(self, path: Path, setup: type[Setup], anchor: type[Anchor]) -> None:
        self.path = path
        self.setup = read_document(path / _SETUP, setup, ANSWERS_FORMAT)
        self.anchors = read_lines(path / _ANCHORS, anchor)[0]
        self.history = Journal(path / HISTORY, Entry)

    def since_baseline(self) -> list[Entry]:
        """Return the current baseline, then the drift checks against it."""
        entries = self.history.records
        starts = [place for place, entry in enumerate(entries) if entry.event == "baseline"]
        if not starts:
            raise InputError(f"{self.path}: recording did not finish. Run it again.")
        return entries[starts[-1] :]

    @property
    def next_round(self) -> int:
        return 1 + max((entry.round for entry in self.history.records), default=0)

    def round_path(self, number: int) -> Path:
        return self.path / "rounds" / f"{number:04}.jsonl"

    def records(self, number: int) -> list[Record]:
        """Return what was said in a finished round."""
        path = self.round_path(number)
        if not (records := read_lines(path, self.record_kind)[0] if path.exists() else []):
            raise InputError(f"{path}: its verdicts are gone. Restore the file.")
        return records

    def jobs(self, judge: str) -> dict[Job, Any]:
        """Return the jobs of a whole round, each with its anchor."""
        assessor = self.graded_check or judge
        return {
            Job(anchor.task, first, second, assessor, repeat, anchor.sample): anchor
            for anchor in self.anchors
            for first, second in anchor.orders
            for repeat in range(1, self.setup.repeats + 1)
        }

    def describe_baseline(self) -> Baseline:
        """Return the size of the current baseline."""
        judge = self.since_baseline()[0].judge
        return Baseline(
            judge=judge.name,
            graded_check=self.graded_check,
            anchors=len(self.anchors),
            labelled=sum(anchor.label is not None for anchor in self.anchors),
            repeats=self.setup.repeats,
            calls_per_check=len(self.jobs(judge.name)) * judge.calls_per_verdict,
        )

    def prompt_hash(self, model: JudgeEntry) -> str | None:
        """Return the hash of a prompt, where the folder does not hold the prompt itself."""
        return None

    @abstractmethod
    def assessor(self, model: JudgeEntry, client: Client) -> Callable[[Job], Awaitable[Record]]:
        """Return the function that asks this judge or grader about one job."""

    @abstractmethod
    def drift(self, baseline: Entry, later: Entry, changes: list[str], number: int) -> Drift:
        """Compare two rounds. `changes` are those known, and `number` counts the drift checks."""
