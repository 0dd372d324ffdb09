"""Reads tau-bench's results: each row is one trial of a task, with its trajectory and reward."""

from collections.abc import Collection, Iterator
from typing import Any

from judge.readers import cells
from judge.readers.logs.builder import LogBuilder
from judge.readers.logs.conversations import response_of_conversation
from judge.readers.logs.fields import Count, Shape, TaskId, columns_of, failure
from judge.readers.tables import Cells, Row
from judge.records.tasks import Task
from synthesis.transcripts import Fields, final_text, neutral_calls, neutral_messages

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
    return all(name in names for name in ("task_id", "reward", "traj"))


def read(rows: Iterator[Row], log: LogBuilder) -> None:
    """Add each trial as a sample. The question is the instruction of the simulated user.

    That user words its first message anew in each trial, so the message is part of the response.
    """
    trials: dict[tuple[str, int], tuple[int, _Trial]] = {}
    for line, row in rows:
        with log.reading(f"line {line}"):
            trial = _Trial.model_validate(row)
            if earlier := trials.get(key := (trial.task_id, trial.trial)):
                raise ValueError(f"this trial of the task is already on line {earlier[0]}")
            trials[key] = line, trial
    # Trials are written as they finish.
    for line, trial in (trials[key] for key in sorted(trials, key=lambda k: (len(k[0]), k))):
        with log.reading(f"line {line}"):
            if task := trial.info.task:
                calls = [{"name": a.get("name"), "args": a.get("kwargs")} for a in task.actions]
                columns = columns_of({"actions": neutral_calls(calls), "outputs": task.outputs})
                question = cells.text(task.instruction)
                log.add_task(Task(id=trial.task_id, question=question, columns=columns))
            elif "error" not in trial.info.model_fields_set:
                raise ValueError("its 'info' has no 'task' and no 'error'")
            answer = response_of_conversation(neutral_messages(trial.traj), log) if task else None
            log.add_answer(trial.task_id, answer or failure(trial.info.error))
    described = {trial.task_id for _, trial in trials.values() if trial.info.task}
    log.name(
        "The file has no instruction for these tasks, because each of their trials crashed",
        {key for key, _ in trials} - described,
    )


def as_grade(row: Cells) -> Cells:
    """Return a trial as a row of recorded grades. Raises ValueError.

    tau-bench gives the reward 0 to a trial that crashed. That is a failure, so it gets no grade.
    """
    info, messages = (cells.structured(row.get(name)) for name in ("info", "traj"))
    reward, question = cells.number(row.get("reward"), "reward"), None
    match info:
        case {"task": {"instruction": question}}:
            pass
        case {"error": _}:
            reward = None
    return {
        "task": row.get("task_id"),
        "sample": (cells.count(row.get("trial"), "trial") or 0) + 1,
        "passed": None if reward is None else abs(reward - 1) <= _FULL_REWARD_WITHIN,
        "question": question,
        "answer": final_text(neutral_messages(messages)),
    }
