"""Loads a study's evidence from a repository or a frozen file, with any exported issues."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from pathlib import Path

from judge.readers.tables.columns import Columns
from judge.readers.tables.reading import Reading
from judge.readers.tables.rows import read_rows
from judge.readers.tables.tasks import read_evidence
from judge.records.tasks import Task
from synthesis.arms.specs import EvidenceSpec
from synthesis.context.evidence.collection import as_corpus, cleaner, collect
from synthesis.context.evidence.git import Repository
from synthesis.context.evidence.github import records_of
from synthesis.context.evidence.privacy import cleaned, without_keys
from synthesis.context.evidence.record import Corpus, Evidence, gold_name, names_of
from synthesis.core.errors import InputError
from synthesis.core.secrets import Redactor

_EXPORT = Columns(lambda names: {"number", "title"} <= set(names), "the fields number and title")


def load_corpus(
    spec: EvidenceSpec,
    folder: Path,
    redactor: Redactor,
    own_files: Iterable[Path] = (),
    refresh: bool = False,
) -> Corpus:
    """Load the evidence that `spec` describes, with secrets redacted. Raises InputError.

    Paths are relative to `folder`. The study's `own_files` are never evidence. With `refresh`,
    GitHub is read again in place of the cache.
    """
    path, clean = folder / spec.path, cleaner(redactor)
    if path.is_dir():
        exported = [record for name in spec.issues for record in _export(folder / name, clean)]
        corpus = collect(spec, Repository(path, spec.ref), redactor, own_files, exported, refresh)
        # The environment may hold keys that it did not hold when the evidence was cached.
        corpus.records = cleaned(corpus.records, partial(without_keys, redactor.keys))
    elif bounds := spec.model_dump(exclude_defaults=True, exclude={"path"}):
        raise InputError(f"{path} is frozen evidence, so evidence.{min(bounds)} does not apply.")
    else:
        corpus = as_corpus(cleaned(read_evidence(path), clean), [])
    if not corpus.records:
        raise InputError(f"{path}: it holds no commit or document to use as evidence.")
    return corpus


def names_in(records: Iterable[Evidence]) -> set[str]:
    """Return every id and path by which a task may name one of these records as relevant."""
    return {name for record in records for name in (*names_of(record.id), *record.paths)}


def check_gold(tasks: Sequence[Task], names: Collection[str], path: Path) -> None:
    """Raise InputError if a task's relevant item is not among the corpus's names.

    No system could return such an item, so it would count as a miss for all of them.
    """
    absent = [(t.id, item) for t in tasks for item in t.relevant if gold_name(item) not in names]
    if absent:
        more = f" Nor are {len(absent) - 1:,} more." if len(absent) > 1 else ""
        raise InputError(
            f"{path}, task '{absent[0][0]}': the relevant item '{absent[0][1]}' is not in the "
            f"corpus.{more} Pin the commit that the tasks were written for, or correct them."
        )


def _export(path: Path, clean: Callable[[str], str]) -> list[Evidence]:
    with Reading(path) as reading:
        issues = reading.each(read_rows(path, _EXPORT, may_be_empty=True))
        return [record for issue in issues for record in records_of(issue, clean)]
