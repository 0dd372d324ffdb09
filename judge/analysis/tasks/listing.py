"""Lists a report's tasks, each marked by its verdicts, labels, grades and answers."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

import numpy as np
import pandas as pd

from judge.analysis.doubts.damage import damage_in_words
from judge.analysis.observations.grades import (
    Grades,
    GradeTable,
)
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.pairs import between, facing
from judge.analysis.observations.table import Mask, Status
from judge.analysis.tasks.answers import TaskAnswers
from judge.analysis.wording import counted, shorten
from judge.readers.labels.votes import notes_on
from judge.readers.run_folder import RunFolder
from judge.results.details import Listing, TaskRow
from synthesis.core.outputs import DECLINED

Judged = tuple[Matchup, pd.DataFrame]
"""A comparison's calls, and its table with a row for each task."""

Rows = Mapping[str, TaskRow]
_LONGEST_REASON = 200


def listing_of(
    arms: Sequence[str],
    most: int,
    answers: TaskAnswers,
    judged: Judged | None,
    run: RunFolder | None,
    grades: GradeTable | None,
) -> Listing:
    """Return up to `most` tasks. Those that went worst come first, and so are never left off."""
    one_sided = run.manifest.one_sided if run and not (judged and judged[0].verdicts.tag) else {}
    lacking = (task for ids in one_sided.values() for task in ids)
    every = list(dict.fromkeys([*_tasks_of(judged, run, grades), *lacking]))
    rows = {task: TaskRow(task) for task in _worst_first(every, arms, judged, grades)[:most]}
    for task, tags in _tags_of(rows.keys(), judged, run, grades):
        rows[task].tags = tuple(dict.fromkeys([*rows[task].tags, *tags]))
    for arm, ids in one_sided.items():
        for task in rows.keys() & ids:
            rows[task].mark(
                "left_out", f"The file of {arm} has no answer to this task.", "left_out"
            )
    if judged:
        mark_verdicts(rows, *judged)
        mark_doubts(rows, judged[0])
        mark_labels(rows, *judged)
    mark_answers(rows, answers, arms)
    if grades:
        mark_grades(rows, grades, arms)
    for task in rows.keys() - set(judged[1]["task"].tolist()) if judged else ():
        if "left_out" not in rows[task].marks:
            rows[task].mark("not_needed", "The comparison stopped before it came to this task.")
    return Listing(list(rows.values()), len(every) - len(rows))


def _tasks_of(
    judged: Judged | None, run: RunFolder | None, grades: GradeTable | None
) -> Sequence[str]:
    if judged is None:
        return grades.ids if grades else []
    if run is None:
        return list(judged[1]["task"].tolist())
    return [key for key, task in run.tasks.items() if judged[0].verdicts.tag in (None, *task.tags)]


def _tags_of(
    tasks: Set[str], judged: Judged | None, run: RunFolder | None, grades: GradeTable | None
) -> Iterable[tuple[str, Sequence[str]]]:
    """Return these tasks with their tags. A verdict file may give one task several sets of them."""
    if run:
        return [(task, run.tasks[task].tags) for task in tasks if task in run.tasks]
    if judged:
        calls = judged[0].calls
        tagged = calls.loc[calls["task"].isin(tasks), ["task", "tags"]].drop_duplicates()
        return list(tagged.itertuples(index=False))
    return [(task, grades.tags[grades.numbers[task]]) for task in tasks] if grades else []


def _worst_first(
    tasks: list[str], arms: Sequence[str], judged: Judged | None, grades: GradeTable | None
) -> list[str]:
    """Order tasks by the metric, and then by how many checks they fail or have no sure grade on."""
    keys = pd.DataFrame({"metric": np.nan, "faults": 0}, index=tasks)
    if judged:
        matchup, table = judged
        keys["metric"] = table.set_index("task")[matchup.metric].round(9)
    if grades:
        faults = sum(
            np.bincount(each.tasks, each.passes.unsure_as(0).values == 0) > 0
            for each in grades.grades[arms[-1]].values()
        )
        keys["faults"] = -pd.Series(faults, grades.ids)
    return list(keys.sort_values(["metric", "faults"], kind="stable").index)


def mark_verdicts(rows: Rows, matchup: Matchup, table: pd.DataFrame) -> None:
    """Give the rows their results from a comparison's per-task table."""
    names = ["task", "delta", "win_rate", "order_flips", "judges_disagree", "calls_lost"]
    listed = table.loc[table["task"].isin(rows.keys()), [*names, "calls_ok"]]
    for task, delta, win_rate, flips, disagree, lost, ok in listed.itertuples(index=False):
        row = rows[task]
        row.delta, row.win_rate = (None if np.isnan(each) else each for each in (delta, win_rate))
        if round(delta if matchup.metric == "delta" else win_rate - 0.5, 9) < 0:
            row.mark("regression", f"The judge found {matchup.candidate} worse on this task.")
        if flips:
            row.mark(
                "flips", f"Swapping the answers changed the outcome of {counted(flips, 'pair')}."
            )
        if disagree:
            row.mark("judges_disagree", "The judges came to different outcomes.")
        if lost:
            calls = counted(lost + ok, "judge call")
            row.mark("lost", f"{lost:,} of {calls} gave no verdict.", "failures")


def mark_doubts(rows: Rows, matchup: Matchup) -> None:
    """Mark the tasks whose verdicts are damaged, lack the other order, or lack their scores."""
    calls = matchup.calls
    damaged = calls.loc[matchup.counted_calls.index, ["task", "damage"]].dropna().drop_duplicates()
    found = [(task, kind, damage_in_words(kind)) for task, kind in damaged.itertuples(index=False)]
    unswapped = calls.loc[matchup.unswapped_calls, "task"].unique()
    found += [(task, "one_order", "a pair was not judged in both orders") for task in unswapped]
    if matchup.unscored_calls:
        lacks_scores = calls[["score_first", "score_second"]].isna().any(axis=1)
        unscored = calls.loc[lacks_scores & calls["share"].notna(), "task"].unique()
        found += [(task, "scores", "a call gave no scores") for task in unscored]
    for task, code, why in found:
        if task in rows:
            rows[task].mark("doubtful", f"The verdict is in doubt: {why}.", code)


def mark_labels(rows: Rows, matchup: Matchup, table: pd.DataFrame) -> None:
    """Say of each labelled pair whether the judge's calls on it, taken together, agree."""
    if (labels := matchup.verdicts.labels) is None or "label_notes" not in table:
        return
    labelled = facing(between(labels, matchup.baseline, matchup.candidate), matchup.candidate)
    judged = matchup.observed("win").by_task("sample").to_dict()
    names = matchup.calls["task"].cat.categories
    sides = {1: matchup.candidate, 0: "neither", -1: matchup.baseline}
    for code, sample, win in labelled[["task", "sample", "win"]].itertuples(index=False):
        if names[code] in rows and (sample, code) in judged:
            by_label, by_judge = (np.sign(round(w - 0.5, 9)) for w in (win, judged[sample, code]))
            said = f"The label{_of(sample)} prefers {sides[by_label]}, and "
            if by_label == by_judge:
                rows[names[code]].mark("label_agrees", said + "so does the judge.")
            else:
                rows[names[code]].mark("label_differs", said + f"the judge {sides[by_judge]}.")
    for task, notes in table[["task", "label_notes"]].dropna().itertuples(index=False):
        if task in rows:
            rows[task].mark("label_note", notes)


def mark_answers(rows: Rows, answers: TaskAnswers, arms: Sequence[str]) -> None:
    """Mark the tasks on which one of these arms gave no answer, or one that was altered."""
    for task, row in rows.items():
        for answer in (each for each in answers.given(task) if each.arm in arms):
            whose = f"{answer.arm}{_of(answer.sample)}"
            if answer.failure == DECLINED:
                row.mark("left_out", f"{whose} declined to answer.", "declined")
            elif answer.failure:
                row.mark("lost", f"{whose} gave no answer ({answer.failure}).", "failures")
            elif answer.cut_off:
                row.mark("cut", f"The answer of {whose} ran into max_tokens.")
            if (shown := answers.altered(answer)) and shown.cut:
                row.mark("cut", f"What {whose} gave was cut before the judge saw it.")
            if shown and shown.scrubs:
                names = counted(shown.scrubs, "name")
                row.mark("scrubbed", f"The judge did not see {names} in what {whose} gave.")


def mark_grades(rows: Rows, found: GradeTable, arms: Sequence[str]) -> None:
    """Give the rows their grades. A task is failing if the last of the arms fails a check."""
    listed = {found.numbers[task]: row for task, row in rows.items() if task in found.numbers}
    for check in found.grades[arms[0]]:
        by_arm = [found.grades[arm][check] for arm in arms]
        shares = [grades.passes.per_task().values.tolist() for grades in by_arm]
        for place, row in listed.items():
            row.passes[check] = [None if math.isnan(s[place]) else s[place] for s in shares]
            if shares[-1][place] < shares[0][place]:
                row.mark("pass_to_fail", f"{arms[-1]} passes {check} less often than {arms[0]}.")
        for arm, grades in zip(arms, by_arm, strict=True):
            _mark_outcomes(listed, grades, arm, check, may_fail=arm == arms[-1])


def _mark_outcomes(
    listed: Mapping[int, TaskRow], grades: Grades, arm: str, check: str, may_fail: bool
) -> None:
    passes, is_listed = grades.passes, np.isin(grades.tasks, list(listed))

    def first_of_each_task(chosen: Mask) -> Iterator[tuple[TaskRow, str]]:
        rows = np.flatnonzero(chosen & is_listed)
        for row in rows[np.unique(grades.tasks[rows], return_index=True)[1]]:
            why = shorten(grades.reasons.get(row, ""), _LONGEST_REASON).rstrip(".")
            yield listed[grades.tasks[row]], f": {why}." if why else "."

    for task, why in first_of_each_task(passes.values == 0) if may_fail else ():
        task.mark("failing", f"{arm} fails {check}{why}")
    for task, why in first_of_each_task(passes.status == Status.LOST):
        if "left_out" not in task.marks:
            task.mark("ungraded", f"{arm} has no grade on {check}{why}", "failures")
    for row in (row for row in passes.doubts if is_listed[row]):
        doubt = f"The grade of {arm}{_of(grades.samples[row])} on {check} is in doubt"
        why = f"{doubt} ({passes.doubts[row]})."
        listed[grades.tasks[row]].mark("doubtful", why, "doubtful_grades")
    for row in (row for row in grades.labels if is_listed[row]):
        task, (label, votes) = listed[grades.tasks[row]], grades.labels[row]
        if notes := notes_on(votes):
            task.mark("label_note", f"On {check} of {arm}: {notes}")
        if passes.status[row] == Status.OBSERVED and label.share in (0, 1):  # a split takes no side
            outcome = "passes" if label.share else "fails"
            said = f"By its label, {arm}{_of(grades.samples[row])} {outcome} {check}"
            if label.share == passes.values[row]:
                task.mark("label_agrees", f"{said}, as the check found.")
            else:
                task.mark("label_differs", f"{said}. The check found otherwise.")


def _of(sample: int) -> str:
    return f" (sample {sample})" if sample > 1 else ""
