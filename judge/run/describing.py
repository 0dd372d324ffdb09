"""Describes a study as a manifest, with the hashes that tell it apart from any other study."""

import platform
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from judge.assessors.prompts import fixed_text, instructions
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.readers.tables.answers import AnswerFile
from judge.readers.tables.copies import note_on_copies
from judge.records.manifest import Checkout, Manifest
from judge.records.registration import registration_of
from judge.records.tasks import Task
from judge.records.units import in_units
from judge.study.rubric import Rubric
from synthesis.arms import simulated_user
from synthesis.context import notes
from synthesis.context.evidence.git import Repository
from synthesis.core.errors import InputError
from synthesis.core.hashing import digest
from synthesis.core.models import ModelSpec

_PACKAGES = ("blind-judge", "litellm", "instructor", "mistralrs", "pydantic", "numpy", "scipy")
# These settings are not hashed, so a run can resume with other values of them. `answers` and
# `ledger` are paths, and their files are hashed by content instead. The others change no reply.
_OPERATIONAL = {"api_key_env", "price", "sees_files", "answers", "ledger"}
# Stored hashes must stay valid. They hold this one value of blind.max_chars as a part of its own,
# `cut`, and any other value in the part `blind`.
_CUT_HASHED_APART = 12_000
JUDGE_PARTS = {"judge", "judge_prompt", "judge_kinds", "judge_templates", "models", "decision"}
"""The parts of the hashes that another judge can change."""
_FROM_THE_FILES = ("authors", "one_sided", "stray_answers", "notes", "evidence", "ledgers")


def describe(inputs: Inputs, salt: str, audited_rubrics: list[Rubric] | None) -> Manifest:
    """Return the manifest of a new run of a study."""
    study, hashes = inputs.study, hashes_of(inputs)
    if audited_rubrics:
        hashes["audit"] = digest([_chosen(rubric, "show") for rubric in audited_rubrics])
    if registration := registration_of(inputs.file, hashes, (study.repeats, study.repeated_tasks)):
        hashes["registration"] = digest(registration)
    manifest = Manifest(
        study=study.model_dump(mode="json", exclude_none=True),
        rubric=inputs.rubric.model_dump(mode="json"),
        hashes=hashes,
        authors={arm: inputs.authors_of(arm) for arm in study.arms},
        salt=salt,
        audited_rubrics=[r.model_dump(mode="json") for r in audited_rubrics or ()] or None,
        instructions=instructions(inputs.rubric),
        registration=registration,
        baseline_from_rows=inputs.baseline_from_rows,
        one_sided=inputs.one_sided,
        stray_answers=inputs.stray_answers,
        notes=list(dict.fromkeys(_notes_on_files(inputs))),
        evidence=inputs.corpus.provenance if study.uses_evidence else None,
        ledgers=inputs.ledgers,
        commits=inputs.commits,
        packages=_installed_versions(),
        platform=f"Python {platform.python_version()}, {platform.system()} {platform.machine()}",
        checkout=_checkout_of(inputs.folder),
    )
    return _on_stored_answers(manifest, inputs, inputs.stored) if inputs.stored else manifest


def _on_stored_answers(manifest: Manifest, inputs: Inputs, run: RunFolder) -> Manifest:
    """Return the manifest of a run that gives another run's answers to a new judge."""
    answers = [(key, each.content, each.failure) for key, each in run.answers.latest.items()]
    own = {"stored_answers": digest(repr(sorted(answers, key=lambda each: each[0])))}
    # The commit that counts is the one at which the answers were made.
    kept: dict[str, Any] = {"checkout": run.manifest.checkout, "commits": run.manifest.commits}
    if inputs.can_answer:
        return manifest.model_copy(update=kept | {"hashes": manifest.hashes | own})
    # What the study's files held is known only to the first run.
    kept |= {name: getattr(run.manifest, name) for name in _FROM_THE_FILES}
    own |= {part: value for part, value in manifest.hashes.items() if part in JUDGE_PARTS}
    theirs = {part: value for part, value in run.manifest.hashes.items() if part not in JUDGE_PARTS}
    if frozen := run.manifest.registration:
        changed = list(dict.fromkeys([*frozen.changed, "judge"]))
        kept["registration"] = frozen.model_copy(update={"exploratory": True, "changed": changed})
    return manifest.model_copy(update=kept | {"hashes": theirs | own})


def _checkout_of(folder: Path) -> Checkout:
    try:
        repository = Repository(folder)
        return Checkout(commit=repository.commit, has_changes=repository.has_changes)
    except InputError:  # git's own message is not stored, since it holds this machine's paths
        return Checkout(why_unknown="Git found no commit in the folder of the study.")


def _regrouped(inputs: Inputs) -> list[Task]:
    """Return the planned tasks that were put in a group with their copies."""
    declared = {task.id: task.group for task in inputs.tasks}
    return [task for task in inputs.planned if task.group != declared[task.id]]


def _notes_on_files(inputs: Inputs) -> Iterator[str]:
    if inputs.sample:
        yield inputs.sample.note
    if part := inputs.study.part:
        count = len(inputs.tasks)
        note = f"This is the {part} part: {count - len(inputs.other_part):,} of {count:,} tasks."
        yield note + " Confirm your final choice once, with --part sealed." * (part == "dev")
    if _regrouped(inputs):
        ids = {task.id for task in inputs.planned}
        declared = in_units(task for task in inputs.tasks if task.id in ids)
        yield from note_on_copies(len(declared) - len(in_units(inputs.planned)))
    for arm, file in inputs.answer_files.items():
        yield from file.notes
        if inputs.study.checks and (most := inputs.study.samples_of(arm)) > 1:
            short = sum(len(file.samples_of(task)) < most for task in file.responses)
            if short:
                yield (
                    f"{arm} has fewer than {most} samples on {short:,} of its tasks, which reuse "
                    "theirs. So its pass@k runs low, and its share that always passes high."
                )


def hashes_of(inputs: Inputs) -> dict[str, str]:
    """Return a hash of each part of a study. Stored runs and frozen studies rely on them."""
    # The arms are hashed as the user declared them. What was learnt from their files is no part of
    # the protocol, and is hashed with the answers.
    study = inputs.study
    arms = (inputs.declared or study).arms
    synthesizes = any(arm.context == "synthesis" for arm in arms.values())
    files, has_cut_apart = inputs.answer_files, study.blind.max_chars == _CUT_HASHED_APART
    parts: dict[str, object] = {
        "tasks": [
            _chosen(task, "tags", "later_turns", "later_references") for task in inputs.tasks
        ],
        "slices": [(task.id, task.tags) for task in inputs.tasks if task.tags],
        "rubric": _chosen(inputs.rubric, "show"),
        # A prompt may ask for `reasoning` or for an `explanation`, and the study is the same. So
        # the hash always uses one of the two wordings.
        "judge_prompt": [instructions(inputs.rubric, "reasoning"), study.judge.show],
        "prompts": [
            notes.INSTRUCTIONS[study.synthesis.about] if synthesizes else None,
            [(arm.system, arm.template) for arm in arms.values() if arm.model],
        ],
        "evidence": [_chosen(item) for item in inputs.corpus.records],
        "models": [_chosen(model) for model in study.every_model()],
        "arms": [
            # An arm's `columns` are left out here, since the text that they select is hashed.
            [(n, _chosen(arm, "model", "system", "prompt", "columns")) for n, arm in arms.items()],
            [study.samples, study.skip_unanswered],
            [_chosen(study.context, "embedder"), _chosen(study.synthesis, "model")],
            study.verifier and _chosen(study.verifier, "model"),
        ],
        "answers": [
            {arm: _by_task(file, "answer") for arm, file in files.items()},
            inputs.watched,
            inputs.ledgers,
        ],
        "judge": [_chosen(study.judge, "models", "show", "repeated_tasks"), study.seed],
        "blind": _chosen(study.blind, *["max_chars"] * has_cut_apart),
        "decision": _chosen(study.decision),
        "gate": _chosen(study.gate),
        "claim": study.claim and _chosen(study.claim),
    }
    # These count only where a study has them, so that other studies keep their hashes.
    kinds = [_chosen(entry, *ModelSpec.model_fields) for entry in study.judge.models]
    if any(kinds):
        targets = (entry.callable for entry in study.judge.members if entry.callable)
        parts["judge_kinds"] = [kinds, [inputs.code[target].fingerprint for target in targets]]
    if study.checks:
        checks = [(name, _chosen(spec)) for name, spec in study.checks.items()]
        own = [inputs.code[c.callable].fingerprint for c in study.checks.values() if c.callable]
        parts["checks"] = [checks, own, study.is_pairwise]
    if study.turns == "all":
        parts["turns"] = [task.later_turns for task in inputs.tasks]
    if user := study.user:
        player = inputs.code[user.callable].fingerprint if user.callable else None
        parts["user"] = [_chosen(user), player or simulated_user.INSTRUCTIONS, study.seed]
    if any(entry.prompt or entry.reads_probabilities for entry in study.judge.models):
        parts["judge_templates"] = [
            (entry.mode, fixed_text(entry, ""), entry.pattern) for entry in study.judge.models
        ]
    if study.part:
        parts["part"] = study.part
    if inputs.sample:
        parts["task_sample"] = inputs.sample.note
    if has_cut_apart:
        parts["cut"] = _CUT_HASHED_APART
    given = files.values()
    actions, usage = ("context", "tool_calls", "messages"), ("cost_usd", "latency_s", "tokens")
    if any(_values_in(given, actions)):
        parts["responses"] = [_by_task(file, name) for file in given for name in actions]
    if any(_values_in(given, ["files"])):
        parts["answer_files"] = [_by_task(file, "files") for file in given]
    if any(file.samples for file in given):
        parts["samples"] = [sorted(file.samples.items()) for file in given]
    cut_off = [sorted(task for task, r in file.responses.items() if r.cut_off) for file in given]
    if any(cut_off):
        parts["cut_off_answers"] = cut_off
    if copies := _regrouped(inputs):
        parts["copies"] = [(task.id, task.group) for task in copies]
    details = [(file.authors, sorted(file.unused.items())) for file in files.values()]
    if any(value is not None for value in _values_in(given, usage)) or any(map(any, details)):
        parts["answer_details"] = [[_by_task(f, name) for f in given for name in usage], details]
    return {part: digest(value) for part, value in parts.items()}


def _values_in(files: Iterable[AnswerFile], fields: Sequence[str]) -> Iterator[Any]:
    return (getattr(each, name) for f in files for each in f.responses.values() for name in fields)


def _by_task(file: AnswerFile, field: str) -> list[tuple[str, Any]]:
    return [(task, getattr(file.responses[task], field)) for task in sorted(file.responses)]


def _chosen(block: BaseModel, *elsewhere: str) -> dict[str, Any]:
    """Return the settings that differ from their defaults, apart from those hashed `elsewhere`.

    Defaults are left out so that adding a setting to blind-judge changes no stored hash.
    """
    return {
        name: value if isinstance(value, str) else _plain(value)
        for name, default in _defaults(type(block), elsewhere)
        if (value := getattr(block, name)) != default
    }


@cache
def _defaults(kind: type[BaseModel], elsewhere: tuple[str, ...]) -> list[tuple[str, Any]]:
    left_out = {*_OPERATIONAL, *elsewhere}
    return [(name, f.default) for name, f in kind.model_fields.items() if name not in left_out]


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return _chosen(value) if isinstance(value, BaseModel) else value


@cache
def _installed_versions() -> dict[str, str]:
    versions = {}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
