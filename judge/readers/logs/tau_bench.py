"""Reads tau-bench's results: each row is one trial of a task, with its trajectory and reward."""

from collections.abc import Collection, Iterator
from typing import Any

from judge.readers.logs.common import LOGS, Count, Log, Shape, TaskId, columns_of, failure
from judge.readers.tables import cells
from judge.readers.tables.cells import Cells, object_in, objects_in
from judge.records.tasks import Task
from synthesis.core.transcripts import Fields, final_text, neutral_messages

_FIELDS = ("task_id", "reward", "traj")
_FULL_REWARD_WITHIN = 1e-6  # as in tau-bench's own pass rate


class _Task(Shape):
    instruction: str
    actions: list[Fields] = []
    outputs: list[str] = []


class _Info(Shape):
    task: _Task | None = None
    error: Any = None


class _Trial(Shape):
    task_id: TaskId
    trial: Count = 0
    info: _Info
    traj: list[Fields]


def recognises(names: Collection[str]) -> bool:
    return all(name in names for name in _FIELDS)


@LOGS.register("tau-bench results", _FIELDS)
def read(rows: Iterator[Cells], log: Log) -> None:
    """Add each trial as a sample. The question is the instruction of the simulated user."""
    trials = []
    for row in rows:
        trials.append((log.place, trial := _Trial.model_validate(row)))
        log.claim_id(trial.task_id, within=str(trial.trial))
    # Trials are written as they finish.
    trials.sort(key=lambda each: (len(each[1].task_id), each[1].task_id, each[1].trial))
    for trial in log.each(trials):
        if task := trial.info.task:
            messages = neutral_messages(trial.traj)
            exchange = log.exchange_of_messages(messages, cells.text(task.instruction))
            calls = [{"name": a.get("name"), "arguments": a.get("kwargs")} for a in task.actions]
            columns = columns_of({"actions": calls, "outputs": task.outputs})
            log.add_task(Task(id=trial.task_id, question=exchange.question, columns=columns))
            log.add_answer(trial.task_id, exchange.answer)
        elif "error" in trial.info.model_fields_set:
            log.add_answer(trial.task_id, failure(trial.info.error))
        else:
            raise ValueError("its 'info' has no 'task' and no 'error'")
    log.name(
        "The file has no instruction for these tasks, because each of their trials crashed",
        {trial.task_id for _, trial in trials} - {t.task_id for _, t in trials if t.info.task},
    )


def as_grade(row: Cells) -> Cells:
    """Return a trial as a row of recorded grades. Raises ValueError.

    tau-bench gives the reward 0 to a trial that crashed. That is a failure, so it gets no grade.
    """
    info = object_in(row, "info")
    reward = None if "error" in info else cells.number(row.get("reward"), "reward")
    return {
        "task": row.get("task_id"),
        "sample": (cells.count(row.get("trial"), "trial") or 0) + 1,
        "passed": None if reward is None else abs(reward - 1) <= _FULL_REWARD_WITHIN,
        "question": object_in(info, "task").get("instruction"),
        "answer": final_text(neutral_messages(objects_in(row, "traj"))),
    }
