"""Scores retrieval against known relevant items, with no judge."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from judge.analysis.observations.run_measures import ranked_lists
from judge.analysis.reports.retrieval import build_retrieval
from judge.options.analysing import RetrievalOptions
from judge.options.option import with_options
from judge.readers.run_folder import RunFolder
from judge.readers.study.corpus import check_gold, load_corpus, names_in
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.outside_scores import RankedList, read_ranked
from judge.readers.tables.tasks import read_evidence, read_gold
from judge.readers.tables.text import AnyPath
from judge.records.folder import EVIDENCE
from judge.results.retrieval import RetrievalReport
from judge.views.files import save
from synthesis.arms.specs import EvidenceSpec
from synthesis.context.evidence.git import Repository
from synthesis.core.errors import InputError
from synthesis.core.secrets import Redactor


@with_options
def score_retrieval(
    tasks: AnyPath, ranked: Sequence[AnyPath], **options: Unpack[RetrievalOptions]
) -> RetrievalReport:
    """Score ranked lists against the items that each task names as `relevant`.

    Args:
        tasks: A file of tasks with a `relevant` column.
        ranked: Files of ranked lists, or run folders with contexts. The first is the baseline.

    Returns:
        Each system's scores, its differences from the baseline, and the claim's outcome.

    Raises:
        InputError: The input cannot be read, or an option names something that it lacks.
    """
    paths = ColumnPaths(options["columns"])
    listed, notes = read_gold(Path(tasks), paths), []
    if not any(task.relevant for task in listed):
        notes.append("No task has a 'relevant' column, so nothing can be found.")
    corpora = [Path(options["corpus"])] if options["corpus"] else []
    systems: dict[str, dict[str, RankedList]] = {}
    for path in map(Path, ranked):
        if path.is_dir():
            run = RunFolder(path)
            arms = [name for name, arm in run.study.arms.items() if arm.context]
            found = {arm: ranked_lists(run, arm) for arm in arms}
            corpora += [path / EVIDENCE] if arms else []
        else:
            found = {path.stem: read_ranked(path, paths)}
        if not any(task.id in lists for lists in found.values() for task in listed):
            raise InputError(
                f"{path}: it has no ranked list for any task, such as '{listed[0].id}'."
            )
        systems |= {f"{path}:{n}" if n in systems else n: lists for n, lists in found.items()}
    paths.check_all_found()
    if not systems or min(options["depths"], default=1) < 1:
        raise InputError("Give at least one file of ranked lists, and depths of 1 or more.")
    for path in corpora:
        check_gold(listed, _names(path, options["ref"]), Path(tasks))
    if not corpora:
        notes.append("Without --corpus, the relevant items are not checked to exist.")
    result = build_retrieval(
        Path(tasks).stem,
        {t.id: t for t in listed},
        systems,
        options["depths"],
        notes,
        options["at_least"] or {},
        options["at_most"] or {},
    )
    save(result, options["out"])
    return result


def _names(corpus: Path, ref: str) -> set[str]:
    """Return every name by which a task may refer to an item of the corpus."""
    if not corpus.is_dir():
        return names_in(read_evidence(corpus))
    records = load_corpus(EvidenceSpec(path=str(corpus), ref=ref), Path(), Redactor()).records
    # Not the records' paths: commits also name files that are gone.
    ids = (record.model_copy(update={"paths": ()}) for record in records)
    return names_in(ids) | set(Repository(corpus, ref).files)
