"""Gives a study another judge, and finds the stored answers that this judge is to see."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.readers.study.judge_files import resolve_judges
from judge.readers.study.loading import with_a_metric
from judge.readers.study.yaml_files import validated
from judge.readers.tables.tasks import read_evidence
from judge.records.folder import EARLIER, EVIDENCE, runs_in
from judge.run.connection import load_keys
from judge.run.describing import JUDGE_PARTS, hashes_of
from judge.study.judges import JudgeEntry
from judge.study.schedule import answers_to
from judge.study.spec import DecisionSpec, Study
from synthesis.arms.programs.user_object import UserObject
from synthesis.context.evidence.record import Corpus
from synthesis.core.errors import InputError
from synthesis.core.logprobs import why_no_logprobs
from synthesis.core.models import LOCAL_PREFIX


def with_judge(study: Study, judge: str | Mapping[str, Any], api_base: str | None) -> Study:
    """Return the study with this one judge in the place of its own. Raises InputError.

    A model that is only named is asked what the first of the study's models was asked, at that
    one's address if it has the same provider.
    """
    if not isinstance(judge, str | Mapping):
        raise InputError("judge takes a model's name, or a mapping of its settings.")
    settings = dict(judge) if isinstance(judge, Mapping) else {"name": _from_anywhere(judge)}
    old = study.grading_judge
    if old and isinstance(judge, str) and not judge.lower().endswith((".yaml", ".yml")):
        like = old.replaced(settings["name"])
        kept = {"api_base", "api_key_env", "price", "prompt", "pattern"}
        kept |= set() if why_no_logprobs(like) else {"mode"}
        settings |= like.model_dump(include=kept, exclude_defaults=True)
    entry = validated(JudgeEntry, settings | ({"api_base": api_base} if api_base else {}))
    study = study.model_copy(update={"judge": study.judge.model_copy(update={"models": (entry,)})})
    is_graded = any(check.needs_a_model for check in study.checks.values())
    if not (is_graded or (study.pairwise and len(study.arms) > 1) or not study.checks):
        raise InputError("--judge has no use: code grades every check, and no arms are compared.")
    if is_graded and not study.grading_judge:
        raise InputError("The study has checks that need a judge that is a model.")
    return study


def _from_anywhere(name: str) -> str:
    """Return a judge's name with any path in it made absolute, as the study may lie elsewhere."""
    prefix = LOCAL_PREFIX * name.startswith(LOCAL_PREFIX)
    path = Path(name.removeprefix(prefix))
    is_a_path = path.is_dir() if prefix else path.suffix.lower() in (".yaml", ".yml")
    return f"{prefix}{path.resolve()}" if is_a_path else name


def inputs_from_run(run: RunFolder, study: Study) -> Inputs:
    """Return all that a run stored as the inputs of `study`, which is its own with a new judge.

    No file of the first study is read, and no arm can be asked.
    """
    if run.audited_rubrics or not run.answers.records:
        raise InputError(f"{run.path} holds no study's answers, so there is nothing to judge.")
    wanted = answers_to(study, run.tasks)
    if not study.decision.is_sequential and not run.answers.latest.keys() >= set(wanted):
        raise InputError(
            f"{run.path} has {len(run.answers.latest):,} of its {len(wanted):,} answers. Resume it "
            "first, or give --judge with its study file, which can ask for the others."
        )
    load_keys(Path())
    tasks = list(run.tasks.values())
    study = resolve_judges(study, Path(), tasks)
    if any(entry.callable for entry in study.judge.members):
        raise InputError("A judge that is your own code needs the study's file, and not its run.")
    # The stored study names every setting, but a default may not suit the new judge.
    decision = DecisionSpec(**study.decision.model_dump(exclude_defaults=True))
    study = with_a_metric(study.model_copy(update={"decision": decision}))
    evidence = run.path / EVIDENCE
    corpus = Corpus(records=read_evidence(evidence)) if evidence.exists() else Corpus()
    targets = filter(None, (check.callable for check in study.checks.values()))
    played = [study.user.callable] if study.user and study.user.callable else []
    code = dict.fromkeys([*targets, *played], UserObject(_not_stored, ""))
    return Inputs(
        study, Path(), tasks, run.rubric, corpus, {}, {}, code=code, stored=run, can_answer=False
    )


def _not_stored(question: str, answer: str) -> bool:
    """Stand in for a check by the user's code, whose grades are copied from the first run."""
    raise LookupError("the first run has no grade for this answer, and does not hold your code")


def with_stored_answers(inputs: Inputs, out: Path | None) -> Inputs:
    """Return the inputs with the last run of the same study under another judge, if one exists."""
    hashes, found = hashes_of(inputs), []
    runs = list(runs_in(inputs.folder / "runs"))
    if out:
        runs += [*runs_in(out.resolve().parent), *runs_in(out / EARLIER)]
    for path, manifest in runs:
        parts = (hashes.keys() | manifest.hashes.keys()) - {"registration", *manifest.unrecorded}
        changed = {part for part in parts if hashes.get(part) != manifest.hashes.get(part)}
        if changed <= JUDGE_PARTS and changed & {"models", "judge_kinds", "judge_templates"}:
            with suppress(InputError, OSError):
                found += [run] if _has_answers_of(inputs.study, run := RunFolder(path)) else []
    last = max(found, key=lambda run: run.last_started, default=None)
    changeable = [name for name, arm in inputs.study.arms.items() if arm.may_change]
    if last and changeable and inputs.study.claim:
        raise InputError(
            f"The claim could be about what {changeable[0]} answers today, or about its answers "
            f"in {last.path}. Add --fresh to ask it again, or give that folder in the place of "
            "the study."
        )
    return replace(inputs, stored=last)


def _has_answers_of(study: Study, run: RunFolder) -> bool:
    """Return whether a run has answers from the study's models, which share a hash with judges."""
    no_judge = {"judge": study.judge.model_copy(update={"models": ()})}
    ours, theirs = (
        [model.reply_settings() for model in each.model_copy(update=no_judge).every_model()]
        for each in (study, run.study)
    )
    return ours == theirs and bool(run.answers.records) and not run.ends_with_a_trial
