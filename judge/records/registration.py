"""Pre-registers a study, by keeping the hashes of its protocol in a file beside it."""

from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from judge.records.journal import read_document, write_whole
from synthesis.core.errors import InputError

FROZEN_FORMAT = 1
# These parts of the hashes are not frozen. Most describe the answers, which are under test and need
# not exist yet.
_NOT_PROTOCOL = (
    "answers",
    "responses",
    "samples",
    "answer_details",
    "stored_answers",
    "cut",
    "cut_off_answers",
    "copies",
    "registration",
    "audit",
)

Repeats = tuple[int, int | None]
"""How often a study judges a pair, and on how many tasks it does so, or None for all."""


class Registration(BaseModel):
    """Whether a run followed the protocol that was pre-registered for its study."""

    model_config = ConfigDict(frozen=True)

    frozen_at: str
    """When the study was pre-registered, in ISO 8601."""
    exploratory: bool
    """Whether the run departs from the protocol."""
    changed: list[str]
    """The parts of the protocol that differ from the frozen ones."""
    earlier_runs: int
    """How many runs on these tasks lay beside the study when it was frozen."""


class Frozen(BaseModel):
    """A study's pre-registration, as it is stored in the .frozen.json file beside the study."""

    format: int = FROZEN_FORMAT
    """The version of the file's format."""
    frozen_at: str
    """When the study was pre-registered, in ISO 8601."""
    hashes: dict[str, str]
    """A hash of each part of the protocol."""
    earlier_runs: int = 0
    """How many runs on these tasks lay beside the study when it was frozen."""
    repeats: int | None = None
    """How often each pair is judged. The hashes cannot tell 3 from unset, which is 1 with
    `stop_early`. Null where the file does not record it."""
    repeated_tasks: int | None = None
    """How many tasks are repeated. Null where all are."""

    def changes_in(
        self, hashes: dict[str, str], repeats: int | None = None, repeated_tasks: int | None = None
    ) -> list[str]:
        """Return the parts of the protocol that differ from the frozen ones."""
        parts = (part for part in self.hashes | hashes if part not in _NOT_PROTOCOL)
        changed = [part for part in parts if self.hashes.get(part) != hashes.get(part)]
        is_known = None not in (repeats, self.repeats)
        differ = is_known and (repeats, repeated_tasks) != (self.repeats, self.repeated_tasks)
        return changed or ["repeats"] * differ


def frozen_path(study: Path) -> Path:
    """Return the path of a study file's pre-registration."""
    return study.with_suffix(".frozen.json")


def read_frozen(study: Path | None) -> Frozen | None:
    """Return a study file's pre-registration, or None if it has none."""
    if study is None or not frozen_path(study).exists():
        return None
    return read_document(frozen_path(study), Frozen, FROZEN_FORMAT)


def write_frozen(
    study: Path, hashes: dict[str, str], repeats: Repeats, earlier_runs: int, replace: bool
) -> Frozen:
    """Pre-register a study, or return its pre-registration if nothing has changed since.

    A study that has changed raises InputError, unless `replace` is set.
    """
    if not replace and (frozen := read_frozen(study)):
        if changed := frozen.changes_in(hashes, *repeats):
            raise InputError(
                f"{study} was frozen at {frozen.frozen_at}, and has changed since "
                f"({', '.join(changed)}). --replace registers it anew."
            )
        return frozen
    frozen = Frozen(
        frozen_at=datetime.now(UTC).isoformat(timespec="seconds"),
        hashes={part: value for part, value in hashes.items() if part not in _NOT_PROTOCOL},
        earlier_runs=earlier_runs,
        repeats=repeats[0],
        repeated_tasks=repeats[1],
    )
    write_whole(frozen_path(study), frozen.model_dump_json(indent=2) + "\n")
    return frozen


def registration_of(
    study: Path | None, hashes: dict[str, str], repeats: Repeats
) -> Registration | None:
    """Compare a run's hashes with its study's pre-registration, or return None if there is none."""
    if (frozen := read_frozen(study)) is None:
        return None
    changed = frozen.changes_in(hashes, *repeats)
    return Registration(
        frozen_at=frozen.frozen_at,
        exploratory=bool(changed),
        changed=changed,
        earlier_runs=frozen.earlier_runs,
    )
