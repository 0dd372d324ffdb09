"""Gives a study's simulated user what it may know of each task, and no more."""

from collections.abc import Sequence

from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.readers.tables.columns import ANSWER_COLUMNS
from judge.readers.tables.tasks import REFERENCE_COLUMNS
from judge.records.tasks import Task
from synthesis.arms.simulated_user import SimulatedUser
from synthesis.core.prompts import column_name


def simulated_user(inputs: Inputs, tasks: Sequence[Task], run: RunFolder) -> SimulatedUser:
    """Return the one user whom all of a run's arms meet.

    It gets no column that holds an answer, or that a check, a judge or an arm's prompt reads.
    """
    study, user = inputs.study, inputs.study.user
    assert user is not None
    hidden = {*study.columns_used(), *REFERENCE_COLUMNS, *ANSWER_COLUMNS}
    for check in study.checks.values():
        hidden |= {column_name(check.column or ""), *check.columns_shown}
    roles = {
        task.id: {name: cell for name, cell in task.columns.items() if name not in hidden}
        | {"id": task.id, "goal": task.goal, "persona": task.persona}
        | {"question": task.for_arms().text}
        for task in tasks
    }
    player = user.model or inputs.code[user.callable or ""].value
    return SimulatedUser(player, roles, study.seed, run.turns.records, run.turns.append)
