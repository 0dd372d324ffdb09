"""Draws a study's `task_sample`, so that a file of any size costs the same number of calls."""

import heapq
from dataclasses import dataclass, replace
from typing import Any

from judge.readers.study.arm_files import StudyFiles
from judge.readers.tables.answers import AnswerFile
from judge.readers.tables.copies import with_copies_grouped
from judge.readers.traces.log import TraceLog
from judge.records.tasks import Task
from judge.records.units import in_units, seeded_place
from judge.study.spec import Study
from synthesis.core.errors import InputError


@dataclass(frozen=True)
class TaskSample:
    """The tasks that were drawn, and what is needed to leave out the answers to the others."""

    tasks: list[Task]
    to_match: list[Task]
    """The tasks to which a file's answers may belong."""
    left_out: frozenset[str]
    note: str

    def narrowed(self, file: AnswerFile) -> AnswerFile:
        """Return a file of answers without those to the tasks that were not drawn."""
        parts: dict[str, Any] = {
            name: {k: v for k, v in getattr(file, name).items() if k not in self.left_out}
            for name in ("responses", "samples", "unused")
        }
        return replace(file, **parts)


def draw_sample(study: Study, files: StudyFiles, tasks: list[Task]) -> TaskSample | None:
    """Return the study's sample, or None if it asks for none or has no more tasks than that.

    Every unit has the same chance, and gives one random task before any gives a second. So the
    sample's mean estimates that of the whole file, and each call adds as much to n as it can.
    """
    if (size := study.task_sample) is None:
        return None
    log = files.log(study.tasks, study.columns)
    traces = log if isinstance(log, TraceLog) else None
    # A request that cannot be read counts against a claim, so it must keep its share.
    lost = list(traces.traces.lost) if traces else []
    if (total := len(tasks) + len(lost)) <= size:
        return None
    grouped = with_copies_grouped(tasks, study)
    name_of = _id_of if traces else _content_of
    units = [{task.id: name_of(task) for task in unit} for unit in in_units(grouped)]
    drawn = _drawn([*units, *({key: key} for key in lost)], size, study.seed)
    chosen = [task for task in grouped if task.id in drawn]
    if not chosen:
        raise InputError(f"{study.tasks}: none of the requests that were drawn can be read.")
    # One task stands for its copies, and so needs their group only where a second was drawn.
    own = {task.id: task for task in tasks if task.id in drawn}
    chosen = chosen if len(units) + len(lost) < size else [own[task.id] for task in chosen]
    note = f"This is a random sample of {size:,} of {total:,} tasks, with the seed {study.seed}."
    if traces and all(arm.answers in (None, study.tasks) for arm in study.arms.values()):
        traces.keep_only(drawn)
        return TaskSample(chosen, chosen, frozenset(), note)
    left_out = frozenset([*(task.id for task in tasks), *lost]) - drawn
    return TaskSample(chosen, tasks, left_out, note)


def _id_of(task: Task) -> str:
    return task.id


def _content_of(task: Task) -> str:
    """Return a name that does not depend on the row, as a table's id may."""
    return repr((task.question, task.reference, task.columns))


def _drawn(units: list[dict[str, str]], size: int, seed: int) -> set[str]:
    """Return the ids of `size` tasks. A unit maps its tasks' ids to the names to shuffle by."""
    places = []
    for unit in units:
        # The best of its tasks' places would favour a large unit.
        place = seeded_place(f"unit {min(unit.values())}", seed)
        turns = sorted(
            unit, key=lambda key: (seeded_place(unit[key], seed), seeded_place(key, seed))
        )
        places += [(turn, place, key) for turn, key in enumerate(turns[:size])]
    return {key for _, _, key in heapq.nsmallest(size, places)}
