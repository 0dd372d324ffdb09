"""Draws the pairs, or the single answers, that people are asked to label.

Each draw depends on the seed and the task alone, so a larger sample begins with a smaller one.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from pydantic_core import to_json

from judge.assessors.prompts import material_of
from judge.assessors.rendering import Part, ending_of, pair_parts, question_parts
from judge.assessors.showing import CheckShowing, Showing
from judge.readers.run_folder import RunFolder
from judge.readers.tables.expected import cell_of, checklist_items
from judge.records.jobs import Job
from judge.records.labels import answer_hash
from judge.records.tasks import Task
from judge.records.units import in_units
from judge.run.schedulers import counted_jobs
from judge.study.checks import CheckSpec
from judge.study.rubric import Rubric
from judge.study.schedule import answer_keys, shuffled
from synthesis.core.hashing import digest
from synthesis.core.prompts import column_name


@dataclass(frozen=True)
class Item:
    """A pair or a single answer to label, as the judge saw it."""

    task: str
    sample: int
    arms: tuple[str, ...]
    """In the order shown, like `hashes` and `answers`."""
    hashes: tuple[str, ...]
    answers: tuple[list[Part], ...]
    endings: tuple[str, ...]
    """How each conversation with a simulated user ended."""
    question: list[Part]
    reference: str
    check: str = ""
    ask: str = ""
    """What people are to decide of a single answer."""
    guidance: str = ""

    @property
    def id(self) -> str:
        """The key under which a browser keeps its label. It is the same for either order."""
        answers = sorted(zip(self.arms, self.hashes, strict=True))
        return digest([self.task, self.sample, self.check, answers])[:16]


def run_key(folder: RunFolder) -> str:
    """Return the key of this run's labels in a browser. Resuming or moving the run keeps it."""
    started = next((event.at for event in folder.events.records), None)
    return digest([folder.manifest.short_hash, folder.manifest.salt, started])[:16]


def pairs_to_label(
    folder: RunFolder, pairs: Sequence[tuple[str, str]], size: int, seed: int
) -> list[Item]:
    """Return one judged pair of answers for each task of a seeded sample, on random sides.

    A second pair on the same task would repeat an answer, and so show which is the baseline's.
    The comparisons take turns in a random order, so each gets a random sample of the tasks.
    """
    showing, judged = Showing(folder), dict[tuple[str, str, str], set[int]]()
    for job in counted_jobs(folder):
        judged.setdefault((job.task, job.first, job.second), set()).add(job.sample)

    def pair_of(task: Task, pair: tuple[str, str]) -> Item | None:
        draw = random.Random(f"{seed} {task.id}")
        first, second = draw.sample(pair, 2)
        samples = sorted(judged.get((task.id, *pair), ()))
        draw.shuffle(samples)
        items = (pair_item(folder, showing, Job(task.id, first, second, "", 1, s)) for s in samples)
        return next(filter(None, items), None)

    def drawn() -> Iterator[list[Item]]:
        for place, tasks in enumerate(_units(folder, seed)):
            block, turn = divmod(place, len(pairs))
            pair = random.Random(f"{seed}/{block}").sample(pairs, len(pairs))[turn]
            yield [item for task in tasks if (item := pair_of(task, pair))]

    return _first(size, drawn())


def pair_item(folder: RunFolder, showing: Showing, job: Job) -> Item | None:
    """Return the two answers of a judge call, or None if either is missing."""
    if (shown := showing.pair(job)) is None:
        return None
    task, keys = folder.tasks[job.task], answer_keys(folder.study, job)
    return Item(
        task=task.id,
        sample=job.sample,
        arms=(job.first, job.second),
        hashes=tuple(answer_hash(task, folder.answers.latest[key]) for key in keys),
        answers=pair_parts(*(each.response for each in shown)),
        endings=tuple(ending_of(folder.answers.latest[key]) for key in keys),
        question=_question(task, folder.study.judge.show),
        reference=_reference(task),
    )


def answers_to_label(
    folder: RunFolder, arms: Sequence[str], check: str | None, size: int, seed: int
) -> list[Item]:
    """Return one answer of each arm to a seeded sample of tasks, with the arms in a random order.

    With no `check`, they are to be labelled on each check that the judge graded, or else the first.
    """
    study = folder.study
    by_a_model = [name for name, spec in study.checks.items() if spec.needs_a_model]
    checks = [check] if check else by_a_model or list(study.checks)[:1]
    showings = {name: CheckShowing(folder, study.checks[name]) for name in checks}

    def answers_to(task: Task) -> Iterator[Item]:
        for arm in random.Random(f"{seed} {task.id}").sample(arms, len(arms)):
            keys = [(task.id, arm, sample) for sample in range(1, study.samples_of(arm) + 1)]
            if given := list(filter(None, map(folder.answers.succeeded, keys))):
                answer = random.Random(f"{seed} {task.id} {arm}").choice(given)
                for name, showing in showings.items():
                    shown = showing.answer(answer).response
                    yield Item(
                        task=task.id,
                        sample=answer.sample,
                        arms=(arm,),
                        hashes=(answer_hash(task, answer),),
                        answers=pair_parts(shown, shown)[:1],
                        endings=(ending_of(answer),),
                        question=_question(showing.task_of(answer), showing.columns),
                        reference=_reference(task),
                        check=name,
                        ask=study.checks[name].ask
                        or f"Should this answer pass the check '{name}'?",
                        guidance="\n".join(_guidance(study.checks[name], task)),
                    )

    units = _units(folder, seed)
    return _first(size, ([item for task in tasks for item in answers_to(task)] for tasks in units))


def _units(folder: RunFolder, seed: int) -> list[list[Task]]:
    """Return the groups and lone tasks in a random order, in which any start is a random sample."""
    return shuffled(in_units(folder.tasks.values()), seed)


def _first(size: int, units: Iterator[list[Item]]) -> list[Item]:
    return [item for unit in islice(filter(None, units), size) for item in unit]


def _question(task: Task, show: Sequence[str]) -> list[Part]:
    return [*question_parts(task), *(Part("", text) for text in material_of(task, show))]


def _reference(task: Task) -> str:
    """Return a task's reference and key facts as one text."""
    return "\n".join(filter(None, [task.reference, *task.key_facts]))


def _guidance(spec: CheckSpec, task: Task) -> Iterator[str]:
    """Yield what a person must know of a check, a line at a time. The reference is shown anyway."""
    cell = cell_of(task, column_name(spec.column)) if spec.column else None
    if isinstance(spec.rubric, Rubric):
        yield from (criterion.description for criterion in spec.rubric.criteria.values())
        yield from spec.rubric.scale_lines
    elif spec.checklist and cell is not None:
        yield from (f"{item.weight:+g}: {item.text}" for item in checklist_items(cell))
    elif cell is not None and cell != task.reference:
        yield f"{spec.column}: {cell if isinstance(cell, str) else to_json(cell).decode()}"
    elif cell is None and spec.is_built_in_code:
        wanted = spec.model_dump(exclude_none=True)[spec.kind]
        settings = wanted if isinstance(wanted, dict) else {spec.kind: wanted}
        yield from (f"{name}: {value}" for name, value in settings.items())
    if spec.threshold is not None:
        yield f"A score of {spec.threshold:g} passes."
