"""Chooses a study's run folder, and decides whether to resume it or to begin a new one."""

import os
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from judge.analysis.observations.damage import STALE_AFTER_S, DamageFinder
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.records.folder import (
    AUDIT,
    BATCHES,
    CODE_GRADES,
    DOUBTS,
    EARLIER,
    EVIDENCE,
    GRADES,
    LABELLED,
    MANIFEST,
    RECORDS,
    RESULTS,
    TASKS,
    TRIES,
    TURNS,
    read_manifest,
    runs_in,
    write_evidence,
)
from judge.records.journal import Journal, locked, write_whole
from judge.records.manifest import Manifest
from judge.run.schedulers import counted_jobs
from judge.run.study_file import STUDY_FILE, move_study_file
from judge.run.tries import write_tries
from judge.stats.decision import MAX_LOST_SHARE
from synthesis.core.content import STORE, open_store
from synthesis.core.errors import InputError
from synthesis.core.outputs import DECLINED, Outcome
from synthesis.core.secrets import has_marks, may_need_redaction, redacted
from synthesis.core.thinking import split_thinking

_SAME_QUESTION = ("prompts", "models", "judge_kinds", "rubric", "judge_prompt")
# Why a run is followed by a new one, in the words of the new run's report.
_REFUSED = "whose judge refused its prompt. The judge is asked again, in other words"
_REGRADED = "whose checks had other rules. Its records are kept, and are graded by today's rules"
_RETIRED = "which was made under other rules. Each reply that today's rules allow is reused"


def choose_folder(
    parent: Path, inputs: Inputs, manifest: Manifest, is_trial: bool
) -> tuple[Path, Path | None]:
    """Return the folder for a run that names none, and the earlier run that it follows, if any.

    Folders are named after the study's content, so a changed study gets one of its own.
    """
    runs, same_study = parent / "runs", []
    if (parent / MANIFEST).is_file():  # the study is one that a run wrote into its own folder
        runs, same_study = parent.resolve().parent, [(parent, read_manifest(parent))]
    name = re.sub(r"[^\w-]+", "-", inputs.study.name).strip("-")[:50] or "study"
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
            is_outdated = _is_outdated(path, inputs, manifest, is_trial)
            return (unused, path) if is_outdated else (path, None)
    return unused, None


def _is_outdated(path: Path, inputs: Inputs, manifest: Manifest, is_trial: bool) -> bool:
    """Return whether running the study now could give another result than this folder holds."""
    is_changeable = inputs.may_answer_differently
    has_other_rules = _has_other_rules(read_manifest(path), manifest)
    if not (is_changeable or inputs.arms_to_ask_afresh or has_other_rules):
        return False
    run = RunFolder(path)
    asks_again = (is_changeable and _is_finished(run)) or _is_a_past_gate(run, inputs, is_trial)
    return asks_again or _why_closed(run, manifest, is_trial) is not None


def _has_old_answers(run: RunFolder, inputs: Inputs, is_trial: bool) -> bool:
    """Return whether a system that may have changed since it answered is to be asked again."""
    has_answered = inputs.may_answer_differently and bool(run.answers.records)
    is_over = has_answered and (is_trial or run.ends_with_a_trial or _is_finished(run))
    return is_over or _is_a_past_gate(run, inputs, is_trial)


def _is_a_past_gate(run: RunFolder, inputs: Inputs, is_trial: bool) -> bool:
    """Return whether a gate must begin anew, since a model may have been replaced after this run.

    Within a day, a run that has failed calls is resumed instead, so that only those are paid for.
    """
    if is_trial or not (inputs.arms_to_ask_afresh and run.answers.records and _is_finished(run)):
        return False
    calls = (each for j in (run.answers, run.verdicts, run.grades) for each in j.latest.values())
    has_failed_calls = any(each.call and each.failure not in (None, DECLINED) for each in calls)
    return not (has_failed_calls and time.time() - run.first_started < STALE_AFTER_S)


def _has_other_rules(earlier: Manifest, manifest: Manifest) -> bool:
    is_reworded = earlier.reason_field != manifest.reason_field
    is_graded_otherwise = earlier.has_outdated_checks or earlier.let_every_grader_excuse
    return earlier.has_retired_rules or is_graded_otherwise or is_reworded


def _why_closed(run: RunFolder, manifest: Manifest, is_trial: bool) -> str | None:
    """Return why more work on a run needs a new folder, or None if this folder will do.

    No folder mixes two sets of rules, or two wordings of the judge's prompt.
    """
    if run.manifest.reason_field != manifest.reason_field and _was_refused(run):
        return _REFUSED
    if run.manifest.has_retired_rules and (is_trial or _can_be_improved(run, manifest)):
        return _RETIRED
    return _REGRADED if run.has_outdated_grades else None


def _was_refused(run: RunFolder) -> bool:
    """Return whether a judge or a grader refused so many calls that its result cannot stand."""
    outcomes = [(each.judge, each.failure) for each in run.verdicts.latest.values()]
    outcomes += [(each.check, each.failure) for each in run.grades.latest.values()]
    asked = Counter(judge for judge, _ in outcomes)
    refused = Counter(judge for judge, failure in outcomes if failure == "refused")
    return any(refused[judge] > MAX_LOST_SHARE * asked[judge] for judge in refused)


def _can_be_improved(run: RunFolder, manifest: Manifest) -> bool:
    """Return whether a run has calls left to make, or hid something that today's rules show."""
    asked = (each for each in run.answers.latest.values() if not run.study.arms[each.arm].answers)
    outcomes = [*asked, *run.verdicts.latest.values(), *run.verifications.latest.values()]
    if not _is_finished(run) or any(each.failure not in (None, DECLINED) for each in outcomes):
        return True
    # The run did not store its answer files' other columns. A new run gets them at no cost, unless
    # it stops early: today's rule could then need other tasks, and so new calls.
    lacks_details = "answer_details" in manifest.hashes.keys() - run.manifest.hashes.keys()
    if lacks_details and not manifest.is_sequential:
        return True
    verdicts = () if run.audited_rubrics else run.verdicts.latest.values()
    damage = set(map(DamageFinder(run).kind, verdicts)) - {None, "stale"}
    return bool(damage - ({"cut"} if manifest.study["blind"].get("max_chars") else set()))


def _is_finished(run: RunFolder) -> bool:
    """Return whether a run came to its end, as opposed to being stopped or killed on the way."""
    if run.audited_rubrics:
        return not run.stop and (run.path / AUDIT).exists()
    return run.is_complete(counted_jobs(run))


@contextmanager
def open_for_writing(
    path: Path, manifest: Manifest, inputs: Inputs, is_trial: bool = False
) -> Iterator[RunFolder]:
    """Create the folder, or open it if it holds this very study. Any other run there is kept.

    A system that may have changed unseen is asked again, unless an unfinished run is resumed.
    A trial of one task neither resumes a run nor starts one.
    """
    _refuse_marks(inputs)
    is_ours = (path / MANIFEST).exists() or (path / ".lock").exists()
    names = (TASKS, EVIDENCE, GRADES, CODE_GRADES, TURNS, *RECORDS, *RESULTS)
    if not is_ours and (taken := [name for name in names if (path / name).exists()]):
        raise InputError(f"{path} is no run folder, and has a {taken[0]}. Choose another --out.")
    with locked(path):
        held = read_manifest(path) if (path / MANIFEST).exists() else None
        if held is None or manifest.salt or manifest.changes_from(held):
            _refuse_secret_names(inputs)
            if held:
                is_ours = held.has_study_file or manifest.has_study_file
                manifest.replaces = _make_room(path, inputs.file, moves_study_file=is_ours)
            manifest.first_look = _first_look(path, manifest, inputs)
            _create(path, manifest, inputs, is_trial)
        run = RunFolder(path)
        # A run that was made under other rules, and is asked for by its folder, is read as it is.
        stays = _has_other_rules(run.manifest, manifest) and not inputs.study.has_changeable_arms
        asks_again = not stays and _has_old_answers(run, inputs, is_trial)
        if asks_again or _why_closed(run, manifest, is_trial):
            kept = run.manifest.model_dump(include={"salt", "first_look", "has_study_file"})
            manifest = manifest.model_copy(update=kept | {"follows": _set_aside(path)})
            _create(path, manifest, inputs, is_trial)
            run = RunFolder(path)
        if inputs.study.checks and has_marks([*run.tasks.values(), *run.answers.records]):
            # Code checks grade the real text, and the records hold marks in the place of secrets.
            # Redacting the files again tells this process which secret each mark stands for.
            files = inputs.answer_files.values()
            redacted([inputs.planned, *([file.responses, file.samples] for file in files)])
        yield run


def _refuse_marks(inputs: Inputs) -> None:
    """Raise InputError for a study that was read back from a run which replaced its secrets."""
    study = inputs.study
    blocks = {f"The arm '{name}'": arm for name, arm in study.arms.items() if inputs.can_answer}
    checks = {f"The check '{n}'": c for n, c in study.checks.items() if c.is_built_in_code}
    addresses = {f"The address of {model.name}": model.api_base for model in inputs.models}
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


def _create(path: Path, manifest: Manifest, inputs: Inputs, is_trial: bool) -> None:
    if manifest.follows and _has_other_rules(read_manifest(path / manifest.follows), manifest):
        previous = RunFolder(path / manifest.follows)
        if not _has_old_answers(previous, inputs, is_trial):
            manifest = _take_over(previous, path, manifest, is_trial)
    if inputs.stored:
        manifest = _with_stored_answers(inputs.stored, path, manifest)
    lines = (task.model_dump_json(exclude_defaults=True) + "\n" for task in inputs.planned)
    write_whole(path / TASKS, "".join(lines))
    if inputs.corpus.records:
        write_evidence(path / EVIDENCE, inputs.corpus.records)
    write_whole(path / MANIFEST, manifest.model_dump_json(indent=2) + "\n")


def _with_stored_answers(source: RunFolder, path: Path, manifest: Manifest) -> Manifest:
    """Copy all that a run holds apart from its judge's work, and return the manifest."""
    answers = [answer.as_reused() for answer in source.answers.latest.values()]
    for answer in answers if "thinking" in source.manifest.possible_damage else ():
        if answer.answer:
            answer.thinking, text = split_thinking(answer.answer)
            answer.answer = text.strip()
    by_code = {name for name, check in source.study.checks.items() if check.callable}
    copies: dict[str, Iterable[Outcome]] = {
        "notes.jsonl": source.notes.latest.values(),
        "answers.jsonl": answers,
        TURNS: source.turns.records,
        "verifications.jsonl": source.verifications.latest.values(),
        GRADES: (grade for grade in source.grades.latest.values() if grade.check in by_code),
    }
    for name, records in copies.items():
        (path / name).unlink(missing_ok=True)  # what a kill left of an earlier copy
        if reused := [record.as_reused() for record in records]:
            Journal(path / name, Outcome).extend(reused)
    if source.code_grades and not source.has_outdated_grades:
        lines = (each.model_dump_json(exclude_defaults=True) + "\n" for each in source.code_grades)
        write_whole(path / CODE_GRADES, lines)
    if source.tries:  # the answers are the same try as before
        write_tries(path, source.tries)
    where = Path(os.path.relpath(source.path.resolve(), path.resolve())).as_posix()
    where = manifest.replaces or where if where == "." else where
    judges = ", ".join(source.study.judge.by_label()) or "no judge"
    note = f"The answers are those of the run in {where}, which keeps the work of {judges}."
    return manifest.model_copy(update={"notes": [*manifest.notes, note]})


def _take_over(previous: RunFolder, path: Path, manifest: Manifest, is_trial: bool) -> Manifest:
    """Carry over what is still valid from a run that cannot be resumed, and return the manifest."""
    why = _why_closed(previous, manifest, is_trial)
    if why == _REGRADED:
        for name in (*RECORDS, GRADES, BATCHES):
            with suppress(FileNotFoundError):
                shutil.copyfile(previous.path / name, path / name)
        with suppress(FileNotFoundError):
            shutil.copytree(previous.path / STORE, path / STORE, dirs_exist_ok=True)
    # The earlier wording of the judge's prompt is kept unless the judge refused it, since a new
    # wording would have every verdict paid for again.
    wording = manifest.instructions if why == _REFUSED else previous.manifest.instructions
    note = f"This run follows the one in {manifest.follows}, {why}."
    return manifest.model_copy(update={"instructions": wording, "notes": [*manifest.notes, note]})


def _set_aside(path: Path) -> str:
    """Move a folder's records into a run folder inside it, and return that one's relative path."""
    name = next(f"{EARLIER}/{n}" for n in count(1) if not (path / EARLIER / str(n)).exists())
    (path / name).mkdir(parents=True)
    for file in (path / each for each in (TASKS, EVIDENCE, MANIFEST)):
        if file.exists():
            (path / name / file.name).write_bytes(file.read_bytes())
    # Verdicts go first: a kill must never leave them behind without the answers that they are on.
    assessments = ("verdicts.jsonl", "verifications.jsonl", GRADES, CODE_GRADES)
    for file in (path / each for each in (*assessments, *RECORDS, TURNS)):
        if file.exists():
            file.replace(path / name / file.name)
    for file in (
        path / each for each in (*RESULTS, LABELLED, AUDIT, BATCHES, TRIES, DOUBTS, STORE)
    ):
        if file.exists():
            file.replace(path / name / file.name)
    open_store(path / name)
    return name


def _make_room(path: Path, study_file: Path | None, moves_study_file: bool) -> str:
    """Set a folder's run aside for another study, and return the relative path that keeps it."""
    kept = path / (name := _set_aside(path))
    for page in path.glob("label*.html"):  # its labels are about the earlier run's answers
        page.replace(kept / page.name)
    is_being_run = study_file and study_file.resolve() == (path / STUDY_FILE).resolve()
    if moves_study_file and not is_being_run and (path / STUDY_FILE).exists():
        move_study_file(path, kept)
    # The manifest goes first, so that a kill never leaves it beside the other study's tasks.
    for copied in (MANIFEST, TASKS, EVIDENCE):
        (path / copied).unlink(missing_ok=True)
    return name


def _first_look(path: Path, manifest: Manifest, inputs: Inputs) -> str | None:
    """Return the relative path of a stopped run of the same arms on a part of these tasks.

    The new run is then a second look at the same question, of which its report warns. The earlier
    run is looked for in and beside the new run's folder `path`, and under the study's `runs/`.
    """
    places = (path / EARLIER, path.resolve().parent, inputs.folder / "runs")
    for parent in dict.fromkeys(place.resolve() for place in places):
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
    questions = {task.id: task.subject for task in inputs.planned}
    has_its_tasks = all(questions.get(k) == task.subject for k, task in run.tasks.items())
    has_looked = run.verdicts.latest or (run.study.stops_on_pass_rates and run.answers.latest)
    if not (has_its_tasks and len(questions) > len(run.tasks) and has_looked):
        return False
    files = inputs.file_answers
    return set(run.study.arms) == set(inputs.study.arms) and all(
        (files[each.arm].get(each.task) or "").strip().endswith(each.answer.strip())
        for each in run.answers.latest.values()
        if each.arm in files and each.answer and each.sample == 1
    )
