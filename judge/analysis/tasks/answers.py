"""Each task's answers in full: what the judge saw of them, and how they were graded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Final

import numpy as np

from judge.analysis.observations.grades import Grades, GradeTable
from judge.analysis.observations.table import Observations, Status
from judge.assessors.blinding import CUT_MARK, REPLACEMENT, Blinded
from judge.assessors.rendering import steps_of
from judge.assessors.showing import Showing, Shown
from judge.readers.run_folder import RunFolder
from judge.results.details import AnswerGrade, AnswerInFull, Piece
from judge.study.schedule import answer_keys
from synthesis.core.outputs import Answer
from synthesis.core.response import Response

_OUTCOMES: Final = ("passed", "failed", "no grade", "does not apply")
_SEVERAL = "The file has more than one text for this answer. A verdict may be on any of them."


class TaskAnswers:
    """The answers of a run or a file, by task."""

    def __init__(
        self, answers: Iterable[Answer], run: RunFolder | None, grades: GradeTable | None
    ) -> None:
        self._run, self._grades = run, grades
        self._showing = Showing(run) if run else None
        self._by_task: dict[str, list[Answer]] = defaultdict(list)
        for answer in answers:
            self._by_task[answer.task].append(answer)

    def given(self, task: str) -> list[Answer]:
        """Return what each arm gave for a task, by arm and sample."""
        return sorted(self._by_task.get(task, ()), key=lambda answer: answer.key)

    def altered(self, answer: Answer) -> Shown | None:
        """Return an answer as a judge saw it, or None unless it was scrubbed or cut."""
        if not (self._showing and self._may_be_altered.get(answer.key)):
            return None
        shown = self._showing.answer(answer)
        return shown if shown.cut or shown.scrubs else None

    def in_full(self, task: str) -> list[AnswerInFull]:
        """Return a task's answers. One that has grades and no text is among them."""
        given, grades = self.given(task), self._grades_on(task)
        keys = [answer.key for answer in given]
        given += [
            Answer(task=task, arm=arm, sample=sample)
            for arm, sample in grades
            if (task, arm, sample) not in keys
        ]
        found = [self._as_seen(answer) for answer in given]
        for each in found:
            each.grades = grades.get((each.given.arm, each.given.sample), [])
            each.note = _SEVERAL if keys.count(each.given.key) > 1 else ""
        return found

    @cached_property
    def _may_be_altered(self) -> dict[tuple[str, str, int], bool]:
        """For each answer that a judge was shown, whether blinding may have changed it."""
        if (run := self._run) is None:
            return {}
        found: dict[tuple[str, str, int], bool] = {}
        for verdict in run.verdicts.latest.values():
            is_altered = bool(verdict.flags or verdict.scrubs_first or verdict.scrubs_second)
            for key in answer_keys(run.study, verdict.key):
                found[key] = is_altered or found.get(key, False)
        by_a_model = {name for name, check in run.study.checks.items() if check.needs_a_model}
        graded = (grade for grade in run.grades.latest.values() if grade.check in by_a_model)
        return found | {(grade.task, grade.arm, grade.sample): True for grade in graded}

    def _as_seen(self, answer: Answer) -> AnswerInFull:
        passages = answer.passages or ([answer.context] if answer.context else [])
        found = AnswerInFull(answer, passages=[[Piece(text)] for text in passages])
        if answer.tool_calls or answer.steps:
            steps = {"tool_calls": answer.tool_calls or [], "messages": answer.steps}
            found.steps = steps_of(Response(answer=answer.answer or "", **steps))
        if (showing := self._showing) is None or answer.key not in self._may_be_altered:
            return found
        found.context_was_hidden = bool(passages) and not showing.visible(answer).context
        if shown := self.altered(answer):

            def pieces(text: str) -> list[Piece]:
                return list(_pieces(text, showing.blind(text, answer.task)))

            if shown.text != answer.answer:
                found.pieces = pieces(answer.answer or "")
            if not found.context_was_hidden:
                found.passages = [*map(pieces, passages)]
            whole, seen = showing.visible(answer), shown.response
            if (whole.tool_calls, whole.messages) != (seen.tool_calls, seen.messages):
                found.steps_as_seen = steps_of(seen)
        return found

    def _grades_on(self, task: str) -> dict[tuple[str, int], list[AnswerGrade]]:
        """Return the grades of a task's answers, by arm and sample."""
        found: dict[tuple[str, int], list[AnswerGrade]] = defaultdict(list)
        if self._grades is None or (number := self._grades.numbers.get(task)) is None:
            return found
        for arm, grades, outcomes, bare in self._columns:
            for row in grades.rows_of(number):
                grade = bare[outcomes[row]]
                if row in grades.reasons or row in grades.scores or row in grades.labels:
                    label = grades.labels[row].label.share if row in grades.labels else None
                    said = grades.reasons.get(row), grades.scores.get(row), label
                    grade = AnswerGrade(grade.check, grade.outcome, *said)
                found[arm, grades.samples.item(row)].append(grade)
        return found

    @cached_property
    def _columns(self) -> list[tuple[str, Grades, bytes, list[AnswerGrade]]]:
        """For each arm and check, its grades, their outcomes, and a grade with each outcome alone.

        A page may hold a million grades, and most of them say no more than that.
        """
        return [
            (
                arm,
                grades,
                _outcomes(grades.passes),
                [AnswerGrade(check, o, None, None, None) for o in _OUTCOMES],
            )
            for arm, check, grades in (self._grades.each() if self._grades else ())
        ]


def _outcomes(passes: Observations) -> bytes:
    """Return the place in `_OUTCOMES` of each row's outcome."""
    is_observed = passes.status == Status.OBSERVED
    cases = [is_observed & (passes.values != 0), is_observed, passes.status == Status.LOST]
    return np.select(cases, [0, 1, 2], default=3).astype(np.uint8).tobytes()


def _pieces(text: str, blinded: Blinded) -> Iterator[Piece]:
    """Yield a text in pieces, by what blinding did to each."""
    room = len(blinded.text) - len(CUT_MARK) * blinded.cut  # for the characters that the judge saw
    position = 0
    for start, end in [*blinded.replaced, (len(text), len(text))]:
        if seen := text[position:start][:room]:
            yield Piece(seen)
        room, position = room - len(seen), position + len(seen)
        if room == 0 or start == end:
            break
        yield Piece(text[start:end], "scrubbed")
        room, position = max(0, room - len(REPLACEMENT)), end
    if blinded.cut:
        yield Piece(text[position:], "cut")
