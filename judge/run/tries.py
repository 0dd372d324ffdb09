"""Counts the candidates that a project's runs have tried against one baseline on the same tasks."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.records.folder import EARLIER, TRIES, folders_with
from judge.records.journal import read_document, write_whole
from judge.records.tasks import Task
from judge.records.tries import TRIES_FORMAT, Tried, Tries
from judge.study.parts import task_keys
from synthesis.arms.specs import ArmSpec
from synthesis.core.content import unplaced
from synthesis.core.errors import InputError
from synthesis.core.hashing import digest

_DEEPEST_RUN = 4
_LEAST_SHARED = 0.1
"""Another run was on "these tasks" if it had this share of them."""


class _Arm(NamedTuple):
    source: str | None
    recipe: str | None
    answers: dict[int, int]

    def is_same(self, other: "_Arm") -> bool:
        """Tell whether two arms are made alike or, where that is unknown, answered alike."""
        if self.recipe and self.recipe == other.recipe:
            return True
        if self.recipe and other.recipe and self.source and other.source:
            return False
        # A file is still the same arm after answers to new tasks were added to it.
        shared = self.answers.keys() & other.answers.keys()
        return bool(shared) and all(self.answers[task] == other.answers[task] for task in shared)


@contextmanager
def counting_tries(inputs: Inputs, run: RunFolder) -> Iterator[None]:
    """Count the tries for a run whose work is done in this block.

    They are counted afterwards, when a program's answers show whether it was tried before. Only a
    study that stops early must know beforehand, since the count moves its goal.
    """
    was_reported = (run.path / "report.json").exists() and not run.stop
    # A report that was made with no count keeps its figures.
    is_a_try = len(inputs.study.arms) > 1 and "unchanged" not in run.manifest.hashes
    is_counted = is_a_try and (run.tries is not None or not was_reported)
    if is_counted and inputs.study.decision.is_sequential and not run.answers.records:
        _store(inputs, run)
    yield
    if is_counted:
        _store(inputs, run)


def _store(inputs: Inputs, run: RunFolder) -> None:
    """Store what the run tried, as far as that is known by now. The first count of it stays."""
    answers: dict[str, dict[str, str]] = {arm: {} for arm in inputs.study.arms}
    for arm, file in inputs.answer_files.items():
        answers[arm] = {task: r.answer + unplaced(r.files) for task, r in file.responses.items()}
    for answer in run.answers.latest.values():
        if answer.sample == 1 and not answer.failure and answer.arm not in inputs.file_answers:
            made = f"{answer.tool_calls or ''}{unplaced(answer.files or ())}"
            answers[answer.arm][answer.task] = "".join(answer.replies) + made
    tries = tries_of(inputs, inputs.planned, answers)
    if stored := run.tries:
        tries.count, tries.turn = stored.count, stored.turn
    else:
        _count(tries, _history(inputs.folder.resolve(), run.path.resolve()))
        if run.manifest.first_look:  # giving a stopped study more tasks gives it another chance
            tries.count, tries.turn = tries.count + 1, tries.turn + 1
    if tries != stored:
        write_tries(run.path, tries)
        run.tries = tries


def write_tries(folder: Path, tries: Tries) -> None:
    write_whole(folder / TRIES, tries.model_dump_json() + "\n")


def tries_of(
    inputs: Inputs, tasks: Sequence[Task], answers: Mapping[str, Mapping[str, str]]
) -> Tries:
    """Return the uncounted record of a study's arms on these tasks. `answers` are by arm and id."""
    study, arms = inputs.study, []
    for name, arm in study.arms.items():
        given, code = answers.get(name, {}), inputs.watched.get(name)
        settings = _settings(arm)
        recipe = digest([settings, code, [study.context, study.synthesis] if arm.context else None])
        # Every lambda has the same kind of made-up name, so only its code tells it from another.
        is_nameless = (arm.callable or "").startswith("in_memory:")
        arms.append(
            Tried(
                source=None if arm.answers else digest(code if is_nameless else settings),
                recipe=None if arm.may_change else digest(given) if arm.answers else recipe,
                answers=[_checksum(given[t.id]) if t.id in given else None for t in tasks],
            )
        )
    keys = task_keys(tasks, study.columns_used()).values()
    all_meet = len(study.pairs()) >= len(arms)
    return Tries(tasks=[*map(_checksum, keys)], arms=arms, all_meet=all_meet)


def _settings(arm: ArmSpec) -> object:
    model = arm.model and [arm.model.name, arm.model.api_base, arm.model.reply_settings()]
    return [model, arm.model_dump(exclude={"model", "author", "samples"}, exclude_defaults=True)]


def _checksum(text: str) -> int:
    return zlib.crc32(text.strip().encode(errors="replace"))


def _history(project: Path, own: Path) -> Iterator[Tries]:
    """Yield the records of the other runs in the project, and of those beside a run outside it."""
    found = folders_with(project, TRIES, _DEEPEST_RUN)
    beside = folders_with(own.parent, TRIES, 1) if own != project else ()
    folders = {*found, *beside, own}
    folders |= {path.parent for each in folders for path in each.glob(f"{EARLIER}/*/{TRIES}")}
    for folder in sorted(folders - {own}):
        with suppress(InputError, OSError):  # it may be another program's file
            yield read_document(folder / TRIES, Tries, TRIES_FORMAT)


def _arms(tries: Tries) -> list[_Arm]:
    return [
        _Arm(
            arm.source,
            arm.recipe,
            {t: a for t, a in zip(tries.tasks, arm.answers, strict=False) if a is not None},
        )
        for arm in tries.arms
    ]


def _count(tries: Tries, history: Iterator[Tries]) -> None:
    """Fill in a run's `count` and `turn`, from the other runs with its baseline and tasks."""
    (baseline, *candidates), tasks = _arms(tries), set(tries.tasks)
    distinct: list[_Arm] = []

    def number_of(arm: _Arm) -> int:
        same = (number for number, known in enumerate(distinct) if arm.is_same(known))
        if (number := next(same, len(distinct))) == len(distinct):
            distinct.append(arm)
        return number

    def is_baseline(arm: _Arm) -> bool:
        # A program stays the baseline when its file is edited, which may hold the candidate too.
        return arm.is_same(baseline) or (arm.source is not None and arm.source == baseline.source)

    line_ups = {own := frozenset(map(number_of, candidates))}
    for other in history:
        if len(tasks.intersection(other.tasks)) < _LEAST_SHARED * len(tasks):
            continue
        arms = _arms(other)
        if met := next(filter(is_baseline, arms if other.all_meet else arms[:1]), None):
            rivals = (a for a in arms if a is not met and (a.recipe or a.answers))
            # Comparing the baseline with itself only measures the noise.
            if line_up := frozenset(number_of(a) for a in rivals if not a.is_same(baseline)):
                line_ups.add(line_up)
    tries.count = len(distinct)
    tries.turn = max(len(distinct) - len(own) + 1, len(line_ups))
