"""Asks a judge or a grader about one job, and returns the record.

Studies, live audits, the fitting of a judge and drift checks all go through these functions.
"""

from typing import NamedTuple, cast

from judge.assessors.base import Draw, RepeatableGrader, RepeatableJudge
from judge.assessors.showing import CheckShowing, Showing, Shown
from judge.readers.run_folder import RunFolder
from judge.records.grades import GradeRecord
from judge.records.jobs import Job
from judge.records.tasks import Task
from judge.records.verdicts import SHARE_OF_FIRST, Verdict, Winner, contradicts
from judge.study.checks import CheckSpec
from synthesis.core.outputs import Answer
from synthesis.core.response import Response

_MOSTLY_ERASED = 1 / 4
_WINNERS: dict[str, Winner] = {"A": "first", "B": "second", "tie": "tie"}


class ShownPair(NamedTuple):
    """What a judge is given in one call."""

    task: Task
    first: Shown
    second: Shown


class ShownAnswer(NamedTuple):
    """What a grader is given in one call."""

    task: Task
    response: Response
    damage: str | None = None
    """How the grader was kept from seeing the whole answer: `cut` or `scrubbed`."""


def shown_pair(showing: Showing, job: Job) -> ShownPair:
    """Return the blinded answers of a job, both of which must exist."""
    return ShownPair(showing.task(job.task), *cast(tuple[Shown, Shown], showing.pair(job)))


def shown_answer(
    check: CheckSpec, answer: Answer, run: RunFolder, showing: CheckShowing
) -> ShownAnswer:
    """Return an answer as a check's grader gets it. Only a model's view of it is blinded."""
    if not check.needs_a_model:
        return ShownAnswer(run.tasks[answer.task], whole_response(answer))
    shown = showing.answer(answer)
    is_erased = shown.erased > _MOSTLY_ERASED * len(shown.text)
    damage = "cut" if shown.cut else "scrubbed" if is_erased else None
    return ShownAnswer(showing.task_of(answer), shown.response, damage)


def whole_response(answer: Answer) -> Response:
    """Return all that the arm gave. It was validated when it was stored."""
    return Response.model_construct(
        answer=answer.answer or "",
        context=answer.passages or ([answer.context] if answer.context else []),
        tool_calls=answer.tool_calls or [],
        messages=answer.messages or [],
        cost_usd=answer.cost_usd,
        latency_s=answer.latency_s,
        tokens=answer.tokens,
        files=answer.files or [],
    )


async def grade_on(
    job: Job, grader: RepeatableGrader, shown: ShownAnswer, draw: Draw
) -> GradeRecord:
    """Ask a grader about one answer. Equal answers with the same `draw` share a cached grade."""
    grade = await grader(shown.task, shown.response, draw)
    answer = {"task": job.task, "arm": job.first, "sample": job.sample}
    found = grade.model_dump(exclude={"claims"})
    return GradeRecord(**answer, **found, check=job.judge, damage=shown.damage)


async def verdict_on(job: Job, judge: RepeatableJudge, pair: ShownPair) -> Verdict:
    """Ask a judge about a pair of answers."""
    task, first, second = pair
    preference = await judge(task, first.response, second.response, job)
    winner, share = _WINNERS.get(preference.winner or ""), preference.probability
    if share is not None:
        winner = "tie" if share == 0.5 else "first" if share > 0.5 else "second"
    flags = ("cut_first",) * first.cut + ("cut_second",) * second.cut
    if winner and preference.score_a is not None and preference.score_b is not None:
        goes_against = contradicts(SHARE_OF_FIRST[winner], preference.score_a, preference.score_b)
        flags += ("contradiction",) * goes_against
    is_odds = preference.from_logprobs and share is not None
    return Verdict(
        **job._asdict(),
        group=task.group,
        tags=task.tags,
        chars_first=len(first.text),
        chars_second=len(second.text),
        scrubs_first=first.scrubs,
        scrubs_second=second.scrubs,
        flags=flags,
        winner=winner,
        share_first=share,
        from_logprobs=is_odds or None,
        same_text=(is_odds and first.text == second.text) or None,
        score_first=preference.score_a,
        score_second=preference.score_b,
        criteria_first=preference.criteria_a,
        criteria_second=preference.criteria_b,
        reasoning=preference.reasoning,
        call=preference.call,
        failure=preference.failure,
        detail=preference.detail,
    )
