"""The run folder on disk: the only thing that a report needs."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from judge.records.journal import read_document, write_whole
from judge.records.manifest import RUN_FORMAT, Manifest
from judge.records.migrate import manifest_of_today
from synthesis.context.evidence.record import Evidence
from synthesis.core.errors import InputError
from synthesis.core.outputs import Outcome

MANIFEST = "manifest.json"

DIAGNOSTIC = "diagnostic.md"

EVIDENCE = "evidence.jsonl"

TASKS = "tasks.jsonl"

RECORDS = ("notes.jsonl", "answers.jsonl", "verifications.jsonl", "verdicts.jsonl", "events.jsonl")

GRADES = "grades.jsonl"
"""The grades by a model or by the user's code."""

TURNS = "turns.jsonl"
"""Each call in the conversations with a simulated user."""

CODE_GRADES = "code_grades.jsonl"
"""The grades by the built-in code checks."""

LABELLED = "labelled"
"""The folder inside a run that holds its latest report with labels."""

RESULTS = (DIAGNOSTIC, "report.json", "report.md", "report.html", "per_task.csv")

BATCHES = "batches.jsonl"

AUDIT = "audit.json"

TRIES = "tries.json"

DOUBTS = "doubts.jsonl"
"""Doubts about a run's comparison that its own records cannot show, such as those of a search."""

EARLIER = "earlier"
"""The folder inside a run that keeps the runs whose place it took, as 1, 2 and so on."""


class Event(Outcome):
    """Something that happened in a run, other than an answer or a verdict.

    `start`: work began or resumed. `probe`: a test call. `embedding`: a call to the embedder.
    `trial`: one task was tried alone. `stop`: the run was aborted.
    """

    event: Literal["start", "probe", "embedding", "trial", "stop"]
    fix: str | None = None

    @property
    def key(self) -> tuple[str, float | None]:
        return self.event, self.at


def write_evidence(path: Path, records: list[Evidence]) -> None:
    write_whole(path, "".join(r.model_dump_json(exclude_defaults=True) + "\n" for r in records))


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder}: not a run folder, as it has no {MANIFEST}.")
    return read_document(path, Manifest, RUN_FORMAT, manifest_of_today)


def folders_with(parent: Path, file: str, deepest: int | None = None) -> Iterator[Path]:
    """Yield each folder that holds this file, down to `deepest` levels under `parent`."""
    for name, inner, files in os.walk(parent):
        is_last = len(Path(name).relative_to(parent).parts) == deepest
        inner[:] = sorted(n for n in inner if not (is_last or n[0] == "." or n == "node_modules"))
        if file in files:
            yield Path(name)


def runs_in(parent: Path, pattern: str | None = None) -> Iterator[tuple[Path, Manifest]]:
    """Yield each run folder in `parent` that can be read, with its manifest.

    Without a `pattern` for their names, the earlier runs that they keep come after them.
    """
    for folders in [pattern] if pattern else ["*", f"*/{EARLIER}/*"]:
        for path in sorted(parent.glob(f"{folders}/{MANIFEST}")):
            with suppress(InputError, OSError):
                yield path.parent, read_manifest(path.parent)
