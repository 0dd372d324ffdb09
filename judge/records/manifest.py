"""What a run was: its study, its rules, and the hashes that tell it from any other."""

from typing import Any, Literal

from pydantic import BaseModel

from judge.records.registration import Registration
from synthesis.context.evidence.record import Provenance
from synthesis.core.hashing import digest

ReasonField = Literal["explanation", "reasoning"]
"""The field of a judge's reply that says why. Some models refuse to be asked for `reasoning`."""


def reason_field_of(instructions: str | None) -> ReasonField:
    """Return the field in which a judge's instructions ask it to say why."""
    reply_form = (instructions or "").rpartition("\n")[2]
    return "explanation" if reply_form.startswith('{"explanation"') else "reasoning"


class LedgerEntry(BaseModel):
    """What is None was not scored, and is no zero."""

    correct: float | None = None
    facts_found: float | None = None
    tokens: float | None = None
    cost_usd: float | None = None
    declined: bool = False


RUN_FORMAT = 1

# The first release recorded none of these, so its folders cannot differ in them.
_LATER_PARTS = ("cut", "answer_details")
# The kinds of check that `Methods.code_checks` makes a difference to.
_REVISED_CHECKS = {"equals", "contains", "number", "json_schema", "tool_calls"}


class Methods(BaseModel):
    """The rules that a run was made under. The defaults are those of the first release."""

    scrub_names: Literal["everywhere", "self_reference"] = "everywhere"
    """Where the names of the authors' models and vendors are replaced."""
    strips_thinking: bool = False
    """Whether thinking is taken off the answers of files, commands and functions."""
    checks_input_tokens: bool = False
    """Whether a reply to a prompt that the server shortened is a failure."""
    judge_temperature: Literal["zero", "advised"] = "zero"
    """With `advised`, judges whose makers advise against temperature 0 are not asked at 0."""
    stopping: Literal["confidence_sequence", "horizon"] = "confidence_sequence"
    """The rule by which a study stops early. `horizon` bets with the number of tasks in mind."""
    synthesis: Literal["notes_only", "notes_and_evidence"] = "notes_only"
    """Whether a synthesis arm's context also holds retrieved evidence, in the same budget."""
    code_checks: Literal["words_only", "words_and_signs"] = "words_only"
    """The rules of the checks by code. Only `words_and_signs` can still be applied."""


CURRENT_METHODS = Methods(
    scrub_names="self_reference",
    strips_thinking=True,
    checks_input_tokens=True,
    judge_temperature="advised",
    stopping="horizon",
    synthesis="notes_and_evidence",
    code_checks="words_and_signs",
)


class Manifest(BaseModel):
    """The content of manifest.json."""

    format: int = RUN_FORMAT
    methods: Methods = Methods()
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
    first_look: str | None = None
    """The relative path of a stopped run that this study repeats with more tasks."""
    audited_rubrics: list[dict[str, Any]] | None = None
    """Set where the folder holds a live audit, whose verdicts are on probes."""
    instructions: str | None = None
    """The part of the judge's prompt that every call shares."""
    registration: Registration | None = None
    one_sided: dict[str, list[str]] = {}
    """By arm, the tasks that were skipped because its file lacks them."""
    stray_answers: dict[str, list[str]] = {}
    """By arm, the ids in its file that no task has."""
    notes: list[str] = []
    """What the readers of other tools' logs left out."""
    evidence: Provenance | None = None
    ledgers: dict[str, dict[str, LedgerEntry]] = {}
    """By arm, then by task."""
    packages: dict[str, str]
    platform: str

    @property
    def short_hash(self) -> str:
        return digest({k: v for k, v in self.hashes.items() if k not in _LATER_PARTS})[:8]

    @property
    def reason_field(self) -> ReasonField:
        """The field in which this run's judges and graders are asked to say why."""
        return reason_field_of(self.instructions)

    @property
    def is_sequential(self) -> bool:
        """Whether the study could stop before its last task."""
        decision = self.study.get("decision", {})
        return bool(decision.get("stop_early")) or decision.get("goal") == "best"

    @property
    def has_outdated_checks(self) -> bool:
        """Whether one of its checks by code followed rules that today's grading does not."""
        kinds = {key for check in self.study.get("checks", {}).values() for key in check}
        is_current = self.methods.code_checks == CURRENT_METHODS.code_checks
        return not is_current and not kinds.isdisjoint(_REVISED_CHECKS)

    def changes_from(self, earlier: "Manifest") -> list[str]:
        """Return the parts of the study in which two runs differ."""
        unknown = _LATER_PARTS if Methods() in (self.methods, earlier.methods) else ()
        parts = (part for part in earlier.hashes | self.hashes if part not in unknown)
        changed = [part for part in parts if earlier.hashes.get(part) != self.hashes.get(part)]
        # This is in no hash, so that a frozen study stays frozen.
        if self.has_outdated_checks != earlier.has_outdated_checks and "checks" not in changed:
            changed.append("the rules of its checks by code, in this version of blind-judge")
        # Unset repeats hash as 3 does, but the horizon rule takes them as 1.
        if not changed and self.methods.stopping == earlier.methods.stopping == "horizon":
            ours, theirs = (each.study["judge"].get("repeats") for each in (self, earlier))
            return ["repeats"] if ours != theirs else []
        return changed

    def knows_more_than(self, earlier: "Manifest") -> bool:
        """Return whether the answer files hold details that the earlier run did not read."""
        return "answer_details" in self.hashes and "answer_details" not in earlier.hashes
