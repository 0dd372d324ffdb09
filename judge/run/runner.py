"""Gets a study ready to run: reads its files, and opens the folder for its records."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

from judge.readers.run_folder import RunFolder
from judge.readers.study.arm_files import StudyFiles
from judge.readers.study.inputs import Inputs
from judge.readers.study.loading import load_inputs
from judge.readers.traffic import refuse_answers_that_chose_tasks
from judge.records.folder import MANIFEST
from judge.records.journal import write_whole
from judge.records.tasks import Task
from judge.run.connection import load_keys, redactor_for
from judge.run.describing import describe
from judge.run.opening import choose_folder, open_for_writing
from judge.run.study_file import STUDY_FILE, as_yaml
from judge.run.unchanged import is_unchanged
from judge.run.work import OnProgress
from judge.study.rubric import Rubric
from judge.study.schedule import count_judge_calls
from judge.study.spec import Study
from synthesis.core.errors import InputError
from synthesis.core.hashing import digest

_MOST_JUDGE_CALLS = 2_000_000


@dataclass(frozen=True)
class RunOptions:
    """How to run a study, apart from what the study itself says."""

    out: str | PathLike[str] | None = None
    fresh: bool = False
    on_progress: OnProgress | None = None
    runs_beside: Path | None = None
    """Where `runs/` goes, if not beside the study."""
    audited_rubrics: list[Rubric] | None = None
    writes_study_file: bool = False
    """Whether the run folder gets a study.yaml, since the user has none."""
    is_trial: bool = False
    """Whether one task is tried alone, as by `judge run --task`."""
    skips_unchanged: bool = False
    """Whether arms that are the same request make no call, in place of measuring the noise."""
    caps: Mapping[str, float | None] = field(default_factory=dict)
    """The options `max_cost` and `max_calls`."""


def prepare(
    study: Study, folder: Path, file: Path | None = None, files: StudyFiles | None = None
) -> Inputs:
    """Load keys, then read and check every file."""
    load_keys(folder)
    files = files or StudyFiles(folder, {}, study.traces)
    inputs = load_inputs(study, folder, redactor_for(study), files)
    refuse_answers_that_chose_tasks(inputs, files)
    return replace(inputs, file=file)


@contextmanager
def open_run(inputs: Inputs, options: RunOptions) -> Iterator[RunFolder]:
    """Yield the study's run folder, locked against other processes."""
    _check_size(inputs)
    manifest = describe(
        inputs, secrets.token_hex(8) if options.fresh else "", options.audited_rubrics
    )
    if options.skips_unchanged and is_unchanged(inputs):
        manifest.hashes["unchanged"] = digest(True)
    if options.out:
        path = Path(options.out)
    else:
        parent = options.runs_beside or inputs.folder
        if inputs.stored and not inputs.can_answer:
            parent = inputs.stored.path
        path, previous = choose_folder(parent, inputs, manifest, options.is_trial)
        manifest.follows = Path(os.path.relpath(previous, path)).as_posix() if previous else None
    manifest.has_study_file, study_file = options.writes_study_file, path / STUDY_FILE
    if manifest.has_study_file and study_file.exists() and not (path / MANIFEST).exists():
        raise InputError(f"{path} already has a study.yaml. Choose another --out.")
    with open_for_writing(path, manifest, inputs, options.is_trial) as run:
        # The file may have been edited since. That of unchanged arms would measure their noise.
        if options.writes_study_file and not (study_file.exists() or run.is_unchanged):
            write_whole(study_file, as_yaml(inputs.study, path, run.manifest.replaces))
        try:
            yield run
        finally:
            for code in inputs.code.values():
                code.note_that_it_ran()


def _check_size(inputs: Inputs) -> None:
    study = inputs.study
    calls = count_judge_calls(study, inputs.planned) if study.is_pairwise else 0
    answers = len(inputs.planned) * sum(map(study.samples_of, study.arms))
    calls += answers * len(study.paid_checks)
    if calls > _MOST_JUDGE_CALLS:
        raise InputError(
            f"The study has {calls:,} judge calls, and a run can hold {_MOST_JUDGE_CALLS:,}. "
            "Lower its repeats or samples. `judge plan --effect` says how many tasks it needs."
        )


def find_task(inputs: Inputs, task_id: str) -> Task:
    tasks = {task.id: task for task in inputs.planned}
    if task_id not in tasks:
        near = get_close_matches(task_id, tasks, n=3) or list(tasks)[:3]
        raise InputError(f"There is no task '{task_id}'. Some ids: {', '.join(near)}.")
    return tasks[task_id]
