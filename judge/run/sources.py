"""Opens the verdicts that a user gives: a run folder, files, a DataFrame or a list of rows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from judge.analysis.comparison.corrections import FITTED
from judge.analysis.observations.selection import JudgeNames, side_by_side
from judge.analysis.observations.verdicts import verdict_table, with_labels
from judge.analysis.tasks.details import texts_of
from judge.readers.labels.files import LabelFiles, Labels, LabelTable, read_labels
from judge.readers.labels.matching import Answers
from judge.readers.run_folder import RunFolder
from judge.readers.study.judge_files import fitted_tasks
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.in_memory import Table, as_table
from judge.readers.tables.text import AnyPath
from judge.readers.verdicts.files import read_verdicts
from judge.readers.verdicts.table import VerdictTable
from judge.records.folder import MANIFEST
from judge.run.schedulers import counted_jobs
from synthesis.core.errors import InputError

Source: TypeAlias = LabelTable | Sequence[AnyPath]
"""A run folder, one or several verdict files, or verdicts as a DataFrame or a list of rows."""


def load(
    source: Source, labels: Labels | None = None, columns: Mapping[str, str] | None = None
) -> tuple[RunFolder | None, VerdictTable]:
    """Return the source's run folder, if it is one, and its verdicts with any labels attached."""
    run, paths = run_folder_of(source), ColumnPaths(columns)
    verdicts = verdicts_of(source, run, None, read_labels(labels, paths), paths)
    paths.check_all_found()
    return run, verdicts


def run_folder_of(source: Source) -> RunFolder | None:
    """Open the source as a run folder, or return None if it is not one folder."""
    match _paths(source):
        case [path] if path.is_dir():
            return RunFolder(path)
    return None


def _paths(source: object) -> list[Path] | None:
    """Return the paths that a source names, or None if it holds rows."""
    if isinstance(source, str | PathLike):
        return [Path(source)]
    if isinstance(source, list | tuple | set) and all(
        isinstance(s, str | PathLike) for s in source
    ):
        return [*map(Path, source)]
    return None


def tables_of(source: object) -> Sequence[Table]:
    """Return the files that a source names, or its rows as one table."""
    source = list(source) if isinstance(source, Iterator) else source
    if (paths := _paths(source)) is None:
        return [as_table(source, "verdicts", index_is_id=False)]
    if not paths or len({path.resolve() for path in paths}) < len(paths):
        raise InputError("Give a run folder, or each verdict file once, or rows of verdicts.")
    return paths


def _is_part_of_a_run(table: Table) -> bool:
    return (
        isinstance(table, Path)
        and table.name == "verdicts.jsonl"
        and table.with_name(MANIFEST).exists()
    )


def verdicts_of(
    source: Source,
    run: RunFolder | None,
    scale: tuple[float, float] | None,
    labels: Labels | None,
    paths: ColumnPaths | None = None,
) -> VerdictTable:
    """Read the verdicts of a source whose run folder, if it is one, is already open."""
    if scale and not (scale[0] < scale[1] and math.isfinite(scale[1] - scale[0])):
        raise InputError("The scale is two numbers, the lowest score first.")
    if run is None:
        tables = tables_of(source)
        verdicts = read_verdicts(tables, scale, paths)
        if any(map(_is_part_of_a_run, tables)):
            verdicts.notes.append(
                "This file alone lacks its run's scale and any early stop. Give the folder."
            )
    elif run.audited_rubrics:
        raise InputError(f"{run.path} holds a live audit of judges: use `judge audit` on it.")
    elif run.is_unchanged:
        raise InputError(f"{run.path} has no verdicts, as its arms are the same request.")
    elif not run.study.is_pairwise:
        raise InputError(f"{run.path} has grades and no verdicts: use `judge report` on it.")
    elif scale and tuple(scale) != run.rubric.bounds:
        raise InputError(f"{run.path}: a run's scale is its rubric's, and cannot be changed.")
    else:
        verdicts = verdict_table(run, counted_jobs(run))
    if (files := read_labels(labels)) is None:
        return verdicts
    if run:
        return _labelled(verdicts, files, [run])
    runs = [RunFolder(t.parent) for t in tables if isinstance(t, Path) and _is_part_of_a_run(t)]
    return _labelled(verdicts, files.beside(tables), runs)


def run_folders_of(source: Source) -> list[RunFolder]:
    """Open a source that names several run folders. Any other source gives an empty list."""
    paths = _paths(source) or []
    if len(paths) < 2 or not any(path.is_dir() for path in paths):
        return []
    if not all(path.is_dir() for path in paths) or len({*map(Path.resolve, paths)}) < len(paths):
        raise InputError("Give each run folder once, and no verdict file beside them.")
    return [*map(RunFolder, paths)]


def verdicts_of_runs(
    runs: Sequence[RunFolder], labels: Labels | None
) -> tuple[VerdictTable, JudgeNames]:
    """Return several runs' verdicts as one set, and the names that their judges have in it."""
    sets = [verdicts_of(run.path, run, None, None) for run in runs]
    files = read_labels(labels)
    verdicts, names = side_by_side(runs, sets, has_labels=files is not None)
    return _labelled(verdicts, files, runs) if files else verdicts, names


def _labelled(verdicts: VerdictTable, files: LabelFiles, runs: Sequence[RunFolder]) -> VerdictTable:
    """Attach labels, apart from those of the tasks that fitted one of these runs' judges."""
    sources = [
        Answers(run.tasks, run.answers.latest, {a: run.study.samples_of(a) for a in run.study.arms})
        for run in runs
    ]
    if not runs:  # a file's texts can tie a label, but its question may not be the hashed one
        sources = [Answers({}, {a.key: a for a in texts_of(verdicts.calls).answers.values()})]
    verdicts = with_labels(verdicts, files, sources)
    fitted = {task for run in runs for task in fitted_tasks(run)}
    if not fitted or verdicts.labels is None or verdicts.votes is None:
        return verdicts
    is_aside = verdicts.labels["task"].isin(fitted)
    note = (
        f"Labels that fitted the judge are set aside: {is_aside.sum():,} of {len(is_aside):,}. "
        "They neither correct its win rate nor count toward its accuracy."
    )
    return replace(
        verdicts,
        calls=verdicts.calls.assign(**{FITTED: verdicts.calls["task"].isin(fitted)}),
        labels=verdicts.labels[~is_aside],
        votes=verdicts.votes[~verdicts.votes["task"].isin(fitted)],
        notes=[*verdicts.notes, note] if is_aside.any() else verdicts.notes,
    )
