"""Chooses the verdicts to analyse: those of one judge, tag or pair of arms, or of several runs."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import pandas as pd

from judge.analysis.wording import counted, some_of
from judge.readers.run_folder import RunFolder
from judge.readers.verdicts.table import VerdictTable, with_codes
from judge.results.figures import Part
from synthesis.core.errors import InputError

MOST_COMPARISONS = 50
_MOST_ARMS_NAMED = 10

JudgeNames = list[dict[str, str]]
"""For each run, the name that each of its judges has in the joined verdicts."""


def narrow(
    verdicts: VerdictTable, judge: str | None, tag: str | None, authors: Mapping[str, str] | None
) -> VerdictTable:
    """Return the verdicts of one judge or tag, with any declared authors added."""
    calls, others = verdicts.calls, None
    if tag is not None:
        tag = _choose(
            "judged task with the tag", tag, {name for tags in set(calls["tags"]) for name in tags}
        )
        tasks = calls.loc[calls["tags"].map(lambda tags: tag in tags), "task"]
        calls = calls[calls["task"].isin(tasks)]
    if judge is not None:
        is_chosen = calls["judge"] == _choose("judge", judge, set(calls["judge"].unique()))
        calls, others = calls[is_chosen], calls[~is_chosen]
    declared = {
        _choose("arm", arm, verdicts.arms): [name.strip() for name in models.split(",")]
        for arm, models in (authors or {}).items()
    }
    authored = verdicts.authors | declared
    return replace(verdicts, calls=calls, other_judges=others, authors=authored, tag=tag)


def part_of(verdicts: VerdictTable) -> Part | None:
    """Return the tag to which verdicts were narrowed, if any, with its number of tasks."""
    if verdicts.tag is None:
        return None
    return Part(tag=verdicts.tag, tasks=verdicts.calls["task"].nunique())


def one_judge(verdicts: VerdictTable, name: str | None) -> str:
    """Return the only judge's name, or else the name that was chosen from several."""
    judges = set(verdicts.calls["judge"].unique())
    if len(judges) == 1:
        return str(judges.pop())
    if name is None:
        raise InputError(
            f"{verdicts.name} has several judges. Choose a --judge: {_listed(judges)}."
        )
    return _choose("judge", name, judges)


def judged_pairs(verdicts: VerdictTable) -> list[tuple[str, str]]:
    orders = verdicts.calls[["first", "second"]].drop_duplicates()
    judged = {frozenset(order) for order in orders.itertuples(index=False)}
    return [pair for pair in combinations(verdicts.arms, 2) if frozenset(pair) in judged]


def choose_pairs(
    verdicts: VerdictTable, baseline: str | None, candidate: str | None, any_number: bool = False
) -> list[tuple[str, str]]:
    """Return every judged pair of arms that fits the choice, as baseline and candidate."""
    pairs = judged_pairs(verdicts)
    for role, name in enumerate([baseline, candidate]):
        if name is not None:
            arm = _choose("arm", name, verdicts.arms)
            turned = role == 0 or baseline is None
            pairs = [p[::-1] if turned and p[1 - role] == arm else p for p in pairs]
            pairs = [pair for pair in pairs if pair[role] == arm]
    if not pairs:
        raise InputError(f"No verdict compares those arms. The arms are: {_listed(verdicts.arms)}.")
    if len(pairs) > MOST_COMPARISONS and not (any_number or baseline or candidate):
        raise InputError(
            f"There are {len(pairs):,} comparisons. Use `judge rank`, or choose a --baseline or "
            f"--candidate from: {_listed(verdicts.arms)}."
        )
    return pairs


def note_arms_left_out(verdicts: VerdictTable, pairs: list[tuple[str, str]]) -> list[str]:
    """Return a note on the arms that no comparison covers, if there are any.

    A mistyped name makes an arm of its own, whose calls would otherwise be dropped unseen.
    """
    compared = {arm for pair in pairs for arm in pair}
    calls = verdicts.calls["first"].value_counts() + verdicts.calls["second"].value_counts()
    others = sorted((n, str(arm)) for arm, n in calls.items() if n and arm not in compared)
    if not others:
        return []
    rarest = ", ".join(f"{arm!r} ({n:,})" for n, arm in others[:_MOST_ARMS_NAMED])
    more = ", ..." if len(others) > _MOST_ARMS_NAMED else ""
    return [f"The calls of other arms are left out: {rarest}{more}."]


def _choose(kind: str, name: str, choices: Collection[str]) -> str:
    """Return the choice that a name means, in any letter case and with or without a provider."""
    if name in choices:
        return name
    close = [c for c in choices if name.casefold() in (c.casefold(), c.casefold().split("/")[-1])]
    if len(close) != 1:
        raise InputError(f"There is no {kind} '{name}'. Choose from: {_listed(choices) or 'none'}.")
    return close[0]


def _listed(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:100]) + (", ..." if len(names) > 100 else "")


def side_by_side(
    runs: Sequence[RunFolder], sets: Sequence[VerdictTable], has_labels: bool
) -> tuple[VerdictTable, JudgeNames]:
    """Return the runs' verdicts as one set. A judge that several have is named with its folder.

    Where a later run has other texts under a task's id, that is a task of its own. With labels,
    which could be of either, this raises InputError.
    """
    folders = [run.path.resolve().name for run in runs]
    if len(set(folders)) < len(folders):
        folders = [str(run.path) for run in runs]
    uses = Counter(judge for run in runs for judge in run.study.judge.by_label())
    names = [
        {j: f"{j} ({folder})" if uses[j] > 1 else j for j in run.study.judge.by_label()}
        for run, folder in zip(runs, folders, strict=True)
    ]
    seen: dict[tuple[str, str, int], object] = {}
    frames, notes = [], [note for each in sets for note in each.notes]
    for run, verdicts, folder, own in zip(runs, sets, folders, names, strict=True):
        differing = _tasks_that_differ(run, seen)
        if differing and has_labels:
            raise InputError(
                f"{run.path} has other questions or answers than an earlier run on "
                f"{counted(len(differing), 'task')} ({some_of(differing, 3)}), so the same labels "
                "cannot be of both. Audit each run with its own labels."
            )
        if differing:
            notes.append(
                f"{folder} has other questions or answers on {counted(len(differing), 'task')}, "
                "which do not count toward its judges' agreement with the others."
            )
        calls = verdicts.calls.astype(dict.fromkeys(["task", "first", "second", "judge"], str))
        tasks = calls["task"].mask(calls["task"].isin(differing), calls["task"] + f" ({folder})")
        frames.append(calls.assign(task=tasks, judge=calls["judge"].map(own)))
    arms = list(dict.fromkeys(arm for each in sets for arm in each.arms))
    joined = replace(
        sets[0],
        name=", ".join(folders),
        calls=with_codes(pd.concat(frames, ignore_index=True)),
        arms=arms,
        authors={a: sorted({m for each in sets for m in each.authors.get(a, ())}) for a in arms},
        scale=sets[0].scale if len({each.scale for each in sets}) == 1 else None,
        notes=notes,
        sequences=0,
    )
    return joined, names


def _tasks_that_differ(run: RunFolder, seen: dict[tuple[str, str, int], object]) -> list[str]:
    """Return the tasks on which this run's texts differ from those in `seen`, and add its own."""
    differing = set()
    for answer in run.answers.latest.values():
        task = run.tasks[answer.task]
        texts = task.question, task.files, answer.answer, answer.tool_calls or [], answer.files
        if not answer.failure and seen.setdefault(answer.key, texts) != texts:
            differing.add(answer.task)
    return sorted(differing)
