"""Lists a report's tasks, those that were never judged included."""

from collections.abc import Iterable, Sequence, Set

import numpy as np
import pandas as pd

from judge.analysis import task_marks
from judge.analysis.matchup import Matchup
from judge.analysis.observations.grades import (
    GradeTable,
)
from judge.analysis.task_answers import TaskAnswers
from judge.readers.run_folder import RunFolder
from judge.report.details import Listing, TaskRow

Judged = tuple[Matchup, pd.DataFrame]
"""A comparison's calls, and its table with a row for each task."""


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
            rows[task].mark("left_out", f"The file of {arm} has no answer to this task.")
    if judged:
        task_marks.mark_verdicts(rows, *judged)
        task_marks.mark_labels(rows, *judged)
    task_marks.mark_answers(rows, answers, arms)
    if grades:
        task_marks.mark_grades(rows, grades, arms)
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
