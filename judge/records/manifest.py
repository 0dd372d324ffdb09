"""A run's manifest: its study, and the hashes that tell that study apart from any other."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from judge.records.registration import Registration
from judge.records.verdicts import DamageKind
from synthesis.context.evidence.record import Provenance
from synthesis.core.hashing import digest

RUN_FORMAT = 2
# The short hash names stored run folders and labelling pages, so it must not change. It leaves out
# these parts.
_NOT_IN_SHORT_HASH = ("cut", "answer_details")

ReasonField = Literal["explanation", "reasoning"]
"""The field of a judge's reply that says why. Some models refuse to be asked for `reasoning`."""


def reason_field_of(instructions: str | None) -> ReasonField:
    """Return the field in which a judge's instructions ask it to say why."""
    reply_form = (instructions or "").rpartition("\n")[2]
    return "explanation" if reply_form.startswith('{"explanation"') else "reasoning"


class LedgerEntry(BaseModel):
    """Scores from an outside ledger. None means that the field was not scored."""

    correct: float | None = None
    facts_found: float | None = None
    tokens: float | None = None
    cost_usd: float | None = None
    declined: bool = False
    # It is written only where there is some, so that stored hashes stay as they are.
    feedback: dict[str, float] = Field(default={}, exclude_if=lambda feedback: not feedback)
    """By name, the rating that the answer got in production."""


class Checkout(BaseModel):
    """The state of the git repository in which a run was begun."""

    commit: str | None = None
    has_changes: bool | None = None
    """Whether a tracked file differed from that commit."""
    why_unknown: str | None = None


class Manifest(BaseModel):
    """The content of manifest.json."""

    format: int = RUN_FORMAT
    study: dict[str, Any]
    """The study with every default filled in, in the form of a study file."""
    rubric: dict[str, Any]
    hashes: dict[str, str]
    """SHA-256 by part of the study. Runs with equal hashes are the same study."""
    authors: dict[str, list[str]]
    salt: str = ""
    """Runs with different salts share no cached reply."""
    follows: str | None = None
    """The relative path of an earlier run of this study, whose replies this one may reuse."""
    replaces: str | None = None
    """The relative path at which another run is kept that this folder held before."""
    has_study_file: bool = False
    """Whether the run wrote the study.yaml in its folder."""
    first_look: str | None = None
    """The relative path of a stopped run that this study repeats with more tasks."""
    audited_rubrics: list[dict[str, Any]] | None = None
    """Set where the folder holds a live audit, whose verdicts are on probes."""
    instructions: str | None = None
    """The part of the judge's prompt that every call shares."""
    registration: Registration | None = None
    baseline_from_rows: bool = False
    """Whether the first arm is the baseline only by the order of a log's rows."""
    one_sided: dict[str, list[str]] = {}
    """By arm, the tasks that were skipped because its file lacks them."""
    stray_answers: dict[str, list[str]] = {}
    """By arm, the ids in its file that no task has."""
    notes: list[str] = []
    """What the report is to say about the inputs, such as the rows that a reader left out."""
    evidence: Provenance | None = None
    ledgers: dict[str, dict[str, LedgerEntry]] = {}
    """By arm, then by task."""
    commits: dict[str, str] = {}
    """By each `REV:PATH` that the study names, the commit that it was read from."""
    packages: dict[str, str]
    platform: str
    checkout: Checkout = Checkout(why_unknown="The run did not record its commit.")
    """It is in no hash, so the same study at a later commit resumes the same run."""

    # These are never written. `migrate` sets them for a run that was made under other rules.
    has_retired_rules: bool = Field(False, exclude=True)
    """Whether the run was made under older rules of blinding, stopping or synthesis. No further
    call is made in such a run's folder."""
    has_outdated_checks: bool = Field(False, exclude=True)
    """Whether one of its code checks would grade the same answers differently today."""
    let_every_grader_excuse: bool = Field(False, exclude=True)
    """Whether its checks have `may_not_apply` only because every check then did."""
    scrub_names: Literal["self_reference", "everywhere"] = Field("self_reference", exclude=True)
    """Where the names of the authors' models and vendors were replaced in what the judge saw."""
    stopping: Literal["looks", "horizon", "confidence_sequence"] = Field("looks", exclude=True)
    """The rule by which it stopped early, on which the validity of its intervals rests."""
    decided_by_size: bool = Field(False, exclude=True)
    """Whether its metric gives the direction of a verdict, in place of the pairs won."""
    has_narrow_corrections: bool = Field(False, exclude=True)
    """Whether its corrections for labels and for length take the narrower intervals that it was
    reported with, which do not allow for a judge's rare errors or for a fit of the wrong shape."""
    possible_damage: list[DamageKind] = Field([], exclude=True)
    """The kinds of damage that the run did not prevent, so that its report must look for them."""
    unrecorded: list[str] = Field([], exclude=True)
    """The parts of the study that the run did not record. They are skipped when runs are
    compared."""

    @property
    def short_hash(self) -> str:
        return digest({k: v for k, v in self.hashes.items() if k not in _NOT_IN_SHORT_HASH})[:8]

    @property
    def reason_field(self) -> ReasonField:
        """The field in which this run's judges and graders are asked to say why."""
        return reason_field_of(self.instructions)

    @property
    def is_sequential(self) -> bool:
        """Whether the study could stop before its last task."""
        decision = self.study.get("decision", {})
        return bool(decision.get("stop_early")) or decision.get("goal") == "best"

    def changes_from(self, earlier: "Manifest") -> list[str]:
        """Return the parts of the study in which two runs differ."""
        unknown = {*self.unrecorded, *earlier.unrecorded}
        parts = (part for part in earlier.hashes | self.hashes if part not in unknown)
        changed = [part for part in parts if earlier.hashes.get(part) != self.hashes.get(part)]
        if changed or "repeats" in unknown:
            return changed
        # The hashes cannot tell unset repeats from 3, so they are compared as they were made. A run
        # that repeats every task also serves a study that asks for only a sample of them.
        ours, theirs = self.study["judge"], earlier.study["judge"]
        covers = theirs.get("repeated_tasks") in (None, ours.get("repeated_tasks"))
        return [] if covers and ours.get("repeats") == theirs.get("repeats") else ["repeats"]
