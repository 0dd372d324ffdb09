"""Writes a page on which people label answers without seeing whose they are."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from judge.options.analysing import LabelOptions
from judge.options.option import with_options
from judge.readers.run_folder import RunFolder
from judge.readers.tables.text import AnyPath
from judge.records.journal import write_whole
from judge.results.stages import LabelPage
from judge.run.sources import run_folder_of
from judge.views.label_page import label_page
from judge.workflows.labelling.sample import answers_to_label, pairs_to_label, run_key
from synthesis.core.errors import InputError


@with_options
def label(run: AnyPath, **options: Unpack[LabelOptions]) -> LabelPage:
    """Write a page on which people label a random sample of a run's pairs or answers, blind.

    A larger sample with the same seed begins with the smaller one, and a browser keeps its labels.

    Args:
        run: A run folder.

    Returns:
        The page's path, and the number of pairs or answers on it.

    Raises:
        InputError: `run` is not a run folder, or it has no such check or arm, or no answers.
    """
    check, arms = options["check"], options["arms"]
    sample, seed = options["sample"], options["seed"]
    folder = _opened(run, check, arms)
    if sample < 1:
        raise InputError("A sample needs at least one task.")
    study, criteria = folder.study, []
    chosen = [arm for arm in study.arms if arm in arms or not arms]
    if single := check is not None or not study.is_pairwise:
        items = answers_to_label(folder, chosen, check, sample, seed)
    elif pairs := [pair for pair in study.pairs() if set(pair) <= set(chosen)]:
        items = pairs_to_label(folder, pairs, sample, seed)
        criteria = [criterion.description for criterion in folder.rubric.criteria.values()]
    else:
        compared = "; ".join(map(" and ".join, study.pairs()))
        raise InputError(f"{run}: name two arms that were compared: {compared}.")
    if not items:
        raise InputError(
            f"{run}: there is no {'answer' if single else 'pair of answers'} to label."
        )
    file = Path(options["out"] or folder.path)
    if file.suffix.lower() != ".html":
        file /= "label.html"
        # Only such a folder's own page can export the labels that a browser keeps for it.
        if folder.manifest.has_retired_rules and file.exists():
            file = file.with_name("label-2.html")
    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, label_page(run_key(folder), items, criteria, options["arm_names"]))
    return LabelPage(file=file, pairs=len(items))


def _opened(run: AnyPath, check: str | None, arms: Sequence[str]) -> RunFolder:
    folder = run_folder_of(run)
    if folder is None:
        raise InputError(f"{run}: labelling needs the answers' text, so give a run folder.")
    if folder.audited_rubrics:
        raise InputError(f"{run} holds a live audit of judges: use `judge audit` on it.")
    if check is not None and check not in folder.study.checks:
        known = ", ".join(folder.study.checks) or "none"
        raise InputError(f"{run}: there is no check '{check}'. The checks are: {known}.")
    if unknown := [arm for arm in arms if arm not in folder.study.arms]:
        known = ", ".join(folder.study.arms)
        raise InputError(f"{run}: there is no arm '{unknown[0]}'. The arms are: {known}.")
    return folder
