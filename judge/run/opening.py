"""Chooses a study's run folder, and decides whether to resume it or to ask the arms again."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from judge.analysis.observations.damage import DamageFinder
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.records.folder import (
    CODE_GRADES,
    EVIDENCE,
    GRADES,
    LABELLED,
    MANIFEST,
    RECORDS,
    RESULTS,
    TASKS,
    read_manifest,
    runs_in,
    write_evidence,
)
from judge.records.journal import locked, write_whole
from judge.records.manifest import Manifest
from judge.run.schedulers import counted_jobs
from judge.study.spec import Study
from synthesis.core.errors import InputError
from synthesis.core.secrets import has_marks, may_need_redaction, redacted

EARLIER = "earlier"
"""The subfolder that keeps a folder's records from before its arms were asked again."""

_SAME_QUESTION = ("prompts", "models", "judge_kinds", "rubric", "judge_prompt")


def choose_folder(parent: Path, study: Study, manifest: Manifest) -> tuple[Path, Path | None]:
    """Return the folder for a run that names none, and the earlier run that it follows, if any.

    Folders are named after the study's content, so a changed study gets one of its own.
    """
    runs, same_study = parent / "runs", []
    if (parent / MANIFEST).is_file():  # the study is one that a run wrote into its own folder
        runs, same_study = parent.resolve().parent, [(parent, read_manifest(parent))]
    name = re.sub(r"[^\w-]+", "-", study.name).strip("-")[:50] or "study"
    first = runs / f"{name}{'-audit' * bool(manifest.audited_rubrics)}-{manifest.short_hash}"
    later = (first.with_name(f"{first.name}-{number}") for number in count(2))
    unused = next(path for path in later if not (path / MANIFEST).exists())
    if manifest.salt:
        return unused, None
    if (first / MANIFEST).exists():
        same_study.append((first, read_manifest(first)))
    else:
        unused = first
    numbered = runs_in(runs, f"{first.name}-*")
    same_study += sorted(numbered, key=lambda run: (len(run[0].name), run[0].name))
    for path, earlier in reversed(same_study):
        if not earlier.salt and not manifest.changes_from(earlier):
            return (unused, path) if _is_outdated(path, study, manifest) else (path, None)
    return unused, None


def _is_outdated(path: Path, study: Study, manifest: Manifest) -> bool:
    """Return whether running the study now could give another result than this folder holds."""
    earlier = read_manifest(path)
    if earlier.methods.strips_thinking and not study.has_changeable_arms:
        return False
    run = RunFolder(path)
    if is_finished(run) and (study.has_changeable_arms or manifest.knows_more_than(earlier)):
        return True
    if earlier.methods.strips_thinking or earlier.audited_rubrics:
        return False
    # The first release's defaults cut and scrubbed what is now shown whole.
    damage = set(map(DamageFinder(run).kind, run.verdicts.latest.values())) - {None, "stale"}
    return bool(damage - ({"cut"} if study.blind.max_chars else set()))


def is_finished(run: RunFolder) -> bool:
    """Return whether a run came to its end, as opposed to being stopped or killed on the way."""
    if run.audited_rubrics:
        return not run.stop and (run.path / "audit.json").exists()
    return run.is_complete(counted_jobs(run))


@contextmanager
def open_for_writing(
    path: Path, manifest: Manifest, inputs: Inputs, is_trial: bool = False
) -> Iterator[RunFolder]:
    """Create the folder, or open it if it holds this very study.

    A system that may have changed unseen is asked again, unless an unfinished run is resumed.
    A trial of one task neither resumes a run nor starts one.
    """
    _refuse_marks(inputs.study)
    is_ours = (path / MANIFEST).exists() or (path / ".lock").exists()
    names = (TASKS, EVIDENCE, GRADES, CODE_GRADES, *RECORDS, *RESULTS)
    if not is_ours and (taken := [name for name in names if (path / name).exists()]):
        raise InputError(f"{path} is no run folder, and has a {taken[0]}. Choose another --out.")
    with locked(path):
        if not (path / MANIFEST).exists():
            _refuse_secret_names(inputs)
            _create(path, manifest, inputs)
        elif manifest.salt:
            raise InputError(f"{path} already holds a run. --fresh needs a new folder.")
        elif changed := manifest.changes_from(read_manifest(path)):
            raise InputError(
                f"{path} holds a run of a different study (changed: {', '.join(changed)}). "
                "Choose another --out, or leave it out. Cached replies are reused either way."
            )
        run = RunFolder(path)
        has_old_answers = inputs.study.has_changeable_arms and run.answers.records
        if has_old_answers and (is_trial or run.ends_with_a_trial or is_finished(run)):
            update = {"salt": run.manifest.salt, "follows": _set_aside(path)}
            _create(path, manifest.model_copy(update=update), inputs)
            run = RunFolder(path)
        if inputs.study.checks and has_marks([*run.tasks.values(), *run.answers.records]):
            # Code grades what was really said, so this process must meet the files' secrets again.
            files = inputs.answer_files.values()
            redacted([inputs.planned, *([file.responses, file.samples] for file in files)])
        yield run


def _refuse_marks(study: Study) -> None:
    """Raise InputError for a study that was read back from a run which replaced its secrets."""
    blocks = {f"The arm '{name}'": arm for name, arm in study.arms.items()}
    checks = {f"The check '{n}'": c for n, c in study.checks.items() if c.is_built_in_code}
    addresses = {f"The address of {model.name}": model.api_base for model in study.every_model()}
    for name, settings in (blocks | checks | addresses).items():
        if has_marks(settings):
            raise InputError(
                f"{name} holds a mark, [secret:...], where a secret was left out of a stored run. "
                "Write the secret back in its place. A command can also read it from an "
                "environment variable, which may be set in .env."
            )


def _refuse_secret_names(inputs: Inputs) -> None:
    """Raise InputError for a secret in a name by which records refer to each other."""
    study = inputs.study
    names = [*study.arms, *study.checks, *(task.id for task in inputs.planned)]
    for name in names if may_need_redaction("\n".join(names)) else ():
        if (clean := redacted(name)) != name:
            raise InputError(
                f"The id or name '{clean}' holds a secret, and ids are stored as they are. "
                "Give it another."
            )


def _create(path: Path, manifest: Manifest, inputs: Inputs) -> None:
    lines = (task.model_dump_json(exclude_defaults=True) + "\n" for task in inputs.planned)
    write_whole(path / TASKS, "".join(lines))
    if inputs.corpus.records:
        write_evidence(path / EVIDENCE, inputs.corpus.records)
    write_whole(path / MANIFEST, manifest.model_dump_json(indent=2) + "\n")


def _set_aside(path: Path) -> str:
    """Move a folder's records into a run folder inside it, and return that one's relative path."""
    name = next(f"{EARLIER}/{n}" for n in count(1) if not (path / EARLIER / str(n)).exists())
    (path / name).mkdir(parents=True)
    for file in (path / each for each in (TASKS, EVIDENCE, MANIFEST)):
        if file.exists():
            (path / name / file.name).write_bytes(file.read_bytes())
    # Verdicts go first: a kill must never leave them behind without the answers that they are on.
    assessments = ("verdicts.jsonl", "verifications.jsonl", GRADES, CODE_GRADES)
    for file in (path / each for each in (*assessments, *RECORDS)):
        if file.exists():
            file.replace(path / name / file.name)
    for file in (path / each for each in (*RESULTS, LABELLED, "audit.json", "batches.jsonl")):
        if file.exists():
            file.replace(path / name / file.name)
    return name


def first_look(path: Path, manifest: Manifest, inputs: Inputs) -> str | None:
    """Return the relative path of a stopped run of the same arms on a part of these tasks.

    It is looked for beside the new run's folder `path`, and under the study's `runs/`.
    """
    if (path / MANIFEST).exists():
        return None
    for parent in dict.fromkeys([path.resolve().parent, (inputs.folder / "runs").resolve()]):
        for folder, earlier in runs_in(parent):
            is_alike = all(earlier.hashes.get(p) == manifest.hashes.get(p) for p in _SAME_QUESTION)
            if not inputs.study.is_pairwise:
                is_alike &= earlier.hashes.get("checks") == manifest.hashes.get("checks")
            with suppress(InputError, OSError):
                if is_alike and earlier.is_sequential and _is_extended(RunFolder(folder), inputs):
                    return Path(os.path.relpath(folder, path.resolve())).as_posix()
    return None


def _is_extended(run: RunFolder, inputs: Inputs) -> bool:
    """Return whether the new study has the run's arms, tasks and answers, and further tasks."""
    questions = {task.id: task.for_arms().text for task in inputs.planned}
    has_its_tasks = all(questions.get(k) == task.for_arms().text for k, task in run.tasks.items())
    has_looked = run.verdicts.latest or (run.study.stops_on_pass_rates and run.answers.latest)
    if not (has_its_tasks and len(questions) > len(run.tasks) and has_looked):
        return False
    files = inputs.file_answers
    return set(run.study.arms) == set(inputs.study.arms) and all(
        (files[each.arm].get(each.task) or "").strip().endswith(each.answer.strip())
        for each in run.answers.latest.values()
        if each.arm in files and each.answer and each.sample == 1
    )
