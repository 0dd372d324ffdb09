"""Looks for drift between two runs or verdict files, without making any call."""

from dataclasses import replace

import numpy as np

from judge.analysis.observations.selection import narrow, one_judge
from judge.assessors.showing import prompts_shown
from judge.readers.labels.files import Labels
from judge.readers.run_folder import RunFolder
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.text import AnyPath
from judge.readers.verdicts.table import VerdictTable
from judge.records.jobs import Job
from judge.results.drift import Drift
from judge.run.sources import verdicts_of
from judge.study.judges import JudgeEntry
from judge.workflows.drift.answers import (
    answer_setup,
    build_grade_drift,
    graded_answers,
    grader_of,
    watched_check,
)
from judge.workflows.drift.detection import build_drift
from synthesis.core.outputs import Outcome

_PARTS = {"rubric": "The rubric changed.", "judge_prompt": "The judge's prompt changed."}


def compare_verdicts(
    old: AnyPath,
    new: AnyPath,
    runs: tuple[RunFolder | None, RunFolder | None],
    labels: Labels | None,
    judge: str | None,
    paths: ColumnPaths,
) -> Drift:
    """Compare the verdicts that both have on the same pairs. `judge` picks one of a panel.

    `runs` holds each source as an open run folder, where it is one.
    """
    old_run, new_run = runs
    before = verdicts_of(old, old_run, None, labels, paths)
    after = verdicts_of(new, new_run, None, None, paths)
    names = one_judge(before, judge), one_judge(after, judge)
    before, after = narrow(before, names[0], None, None), narrow(after, names[1], None, None)
    changes = []
    if old_run and new_run:
        was, now = old_run.manifest, new_run.manifest
        changes = [_PARTS[part] for part in now.changes_from(was) if part in _PARTS][:1]
        models = old_run.study.judge.by_label()[names[0]], new_run.study.judge.by_label()[names[1]]
        changes += _setting_changes(*models) + _rewording(old_run, new_run, models[1])
        after = _judged_afresh(after, old_run, new_run, names[0])
    return build_drift(before, after, changes)


def compare_grades(
    old: RunFolder, new: RunFolder, labels: Labels | None, check: str | None
) -> Drift:
    """Compare one check's grades of the answers that both runs have, in whichever arm."""
    check = watched_check(new, watched_check(old, check))
    before = graded_answers(old, check, labels)
    later = {anchor.content: grade for anchor, grade in graded_answers(new, check, None)}
    shared = [(was, later[anchor.content]) for anchor, was in before if anchor.content in later]
    fresh = [(was, now) for was, now in shared if not _is_one_reply(was, now)]
    notes = []
    if other := len(before) + len(later) - 2 * len(shared):
        notes.append(f"Answers that only one run graded are left out: {other:,}.")
    if copied := len(shared) - len(fresh):
        notes.append(_on_copies(copied))
    changes = _setting_changes(grader_of(old, check), grader_of(new, check))
    changes += _rewording(old, new, grader_of(new, check))
    if old.study.checks[check] != new.study.checks[check]:
        changes.append(f"The check {check} changed.")
    return build_grade_drift(
        answer_setup(old, check, repeats=1),
        [anchor for anchor, _ in before],
        [was for was, _ in fresh],
        [now.model_copy(update={"arm": was.arm, "sample": was.sample}) for was, now in fresh],
        changes,
        notes=notes,
    )


def _setting_changes(was: JudgeEntry, now: JudgeEntry) -> list[str]:
    return [
        f"The judge's {setting} changed."
        for setting in ("temperature", "max_tokens", "reasoning_effort", "api_base", "params")
        if getattr(was, setting) != getattr(now, setting)
    ]


def _rewording(old: RunFolder, new: RunFolder, judge: JudgeEntry) -> list[str]:
    was, now = old.manifest.reason_field, new.manifest.reason_field
    if was == now or judge.callable or judge.reads_probabilities:
        return []
    return [f"blind-judge's own prompts asked for `{was}` in one run, and `{now}` in the other."]


def _on_copies(count: int) -> str:
    return (
        f"Replies that both runs share through the cache are left out: {count:,}. "
        "`judge drift check` and `judge run --fresh` ask again."
    )


def _judged_afresh(
    verdicts: VerdictTable, old: RunFolder, new: RunFolder, was: str
) -> VerdictTable:
    """Return the new verdicts that were asked for afresh, on the texts that the old run showed.

    Verdicts on other texts would look like drift, and replies from the cache would hide it. `was`
    is the label of the old run's judge.
    """
    old_prompts, new_prompts, calls = prompts_shown(old), prompts_shown(new), verdicts.calls
    other_text, copied = np.zeros((2, len(calls)), dtype=bool)
    for row, job in enumerate(map(Job._make, calls[list(Job._fields)].itertuples(index=False))):
        key = job.task, job.first, job.second, job.sample
        other_text[row] = key in old_prompts and old_prompts[key] != new_prompts.get(key)
        earlier = old.verdicts.latest.get(job._replace(judge=was))
        copied[row] = _is_one_reply(earlier, new.verdicts.latest.get(job))
    notes = list(verdicts.notes)
    if other_text.any():
        notes.append(f"Calls on other answers or questions are left out: {other_text.sum():,}.")
    if copied.any():
        notes.append(_on_copies(copied.sum()))
    return replace(verdicts, calls=calls[~other_text & ~copied], notes=notes)


def _is_one_reply(one: Outcome | None, other: Outcome | None) -> bool:
    """Say whether two records hold the same reply, which one of them took from the cache."""
    if not (one and other and one.call and other.call):
        return False
    is_reused = one.call.cached or other.call.cached or one.at == other.at
    return is_reused and one.call.latency_s == other.call.latency_s
