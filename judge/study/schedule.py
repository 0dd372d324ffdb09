"""Lists a study's jobs in their seeded order, and the answers that each job needs."""

import random
from collections.abc import Collection, Iterable
from itertools import product
from typing import TypeVar

from judge.records.jobs import AnswerKey, Job
from judge.records.tasks import Task
from judge.records.units import in_units
from judge.study.spec import Study
from synthesis.core.hashing import digest

Item = TypeVar("Item")


def schedule(study: Study, tasks: Collection[Task]) -> list[Job]:
    """Return every job that a study's judges could have: both orders of every pair, shuffled.

    The shuffle keeps a change in the judge over time from favouring an arm or a slot.
    """
    orders = [
        (first, second, sample)
        for pair, samples in samples_by_pair(study).items()
        for sample in range(1, samples + 1)
        for first, second in (pair, pair[::-1])
    ]
    repeated = _repeated(study, [task.id for task in tasks])
    jobs = [
        Job(task.id, first, second, judge, repeat, sample)
        for task, (first, second, sample), judge in product(tasks, orders, study.judge.by_label())
        for repeat in range(1, (study.repeats if task.id in repeated else 1) + 1)
    ]
    return shuffled(jobs, study.seed)


def _repeated(study: Study, ids: list[str]) -> set[str]:
    """Return the ids of the tasks that are repeated.

    A sample is drawn by a hash of each id, so that adding tasks keeps most of its cached verdicts.
    """
    if study.repeated_tasks is None:
        return set(ids)
    return set(sorted(ids, key=lambda key: digest([study.seed, key]))[: study.repeated_tasks])


def count_rounds(study: Study, tasks: int) -> int:
    """Return the number of tasks, with each repeat of a task counted once more."""
    return tasks + min(tasks, study.repeated_tasks or tasks) * (study.repeats - 1)


def count_judge_calls(study: Study, tasks: Collection[Task]) -> int:
    """Return how many judge calls `schedule` would list, without listing them."""
    rounds = count_rounds(study, len(tasks))
    return rounds * 2 * sum(samples_by_pair(study).values()) * len(study.judge.models)


def samples_by_pair(study: Study) -> dict[tuple[str, str], int]:
    """Return how many pairs of answers each two arms have on one task."""
    return {pair: max(map(study.samples_of, pair)) for pair in study.pairs()}


def unit_numbers(study: Study, tasks: Iterable[Task]) -> dict[str, int]:
    """Return, by task, the place of its unit in a seeded shuffled order."""
    units = shuffled(in_units(tasks), study.seed)
    return {task.id: place for place, unit in enumerate(units) for task in unit}


def shuffled(items: Iterable[Item], seed: int) -> list[Item]:
    """Return the items in a random order that the seed fixes."""
    order = list(items)
    random.Random(seed).shuffle(order)
    return order


def answer_keys(study: Study, job: Job) -> list[AnswerKey]:
    """Return the keys of the answers that a job shows, the first-shown first.

    An arm with fewer samples than its opponent reuses them.
    """
    return [(job.task, arm, (job.sample - 1) % study.samples_of(arm) + 1) for arm in job.arms]


def answers_to(study: Study, tasks: Iterable[str]) -> list[AnswerKey]:
    """Return the key of each sample of each arm's answer to these tasks."""
    samples = [(arm, n + 1) for arm in study.arms for n in range(study.samples_of(arm))]
    return [(task, arm, sample) for task in tasks for arm, sample in samples]
