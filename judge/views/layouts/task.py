"""The layout of one task: its answers, their grades and each verdict."""

from collections.abc import Iterator

from judge.records.verdicts import Verdict
from judge.results.stages import TaskDetail
from judge.views.document import Block, Document, Paragraph, Prose, sentence
from judge.views.reasons import legend, other_order
from synthesis.core.outputs import DECLINED, Answer

_NO_EVIDENCE = "One task shows how the study works. It is no evidence about the arms."


def lay_out(detail: TaskDetail) -> Document:
    return Document(f"Task {detail.task.id}", [*_blocks(detail)])


def _blocks(detail: TaskDetail) -> Iterator[Block]:
    task, arms = detail.task, _arms(detail)
    yield Prose([Paragraph(f"Task {task.id}: {task.question_text()}", "headline", 2)], "essential")
    answers = sorted(detail.answers, key=lambda answer: answer.sample)
    texts = {"Reference:": task.reference}
    texts |= {f"Context of {_name(detail, each)}:": each.context for each in answers}
    yield Prose([Paragraph(name, quote=text) for name, text in texts.items() if text])
    most = 6 if task.has_user else 3
    lines = [Paragraph(f"{_name(detail, each)}: {_text(each)}", "item", most) for each in answers]
    yield Prose(lines, "summary", title="Answers", noun="answer", least=2, is_joined=True)
    yield Prose([*_grades(detail)], "summary", title="Checks", noun="check")
    who = "In the judge's reasons, A is the arm that was shown first."
    who = legend(*arms) if len(arms) == 2 else who
    verdicts = [*_verdicts(detail, arms)]
    yield Prose(verdicts, "summary", lead="Verdicts.", legend=who, noun="verdict", least=2)
    if verdicts:
        yield sentence("--json also has the judge's reasons in the other order.")
    if any(verdict.from_logprobs for verdict in detail.verdicts):
        yield sentence("A pair's winner comes from the mean log-odds of its two orders.")
    yield sentence(_NO_EVIDENCE, priority="closing")


def _name(detail: TaskDetail, answer: Answer) -> str:
    return answer.arm + f", sample {answer.sample}" * _is_sampled(detail)


def _text(answer: Answer) -> str:
    if answer.failure == DECLINED:
        return "Declined."
    if answer.ended_by and not answer.failure:
        turns = (f"[{turn.role}] {turn.content}" for turn in answer.steps)
        return " ".join([*turns, f"[ended by {answer.ended_by}]"])
    return answer.answer or f"Failed ({answer.failure}): {answer.detail}"


def _grades(detail: TaskDetail) -> Iterator[Paragraph]:
    for arm, results in detail.grades.items():
        for check, each in results.items():
            counts = f"{each.answers.passed} passed and {each.answers.failed} failed."
            reasons = " ".join(answer.reason or "" for answer in (*each.failing, *each.ungraded))
            yield Paragraph(f"{arm}, {check}: {counts} {reasons}", "item", 2)


def _verdicts(detail: TaskDetail, arms: list[str]) -> Iterator[Paragraph]:
    """Yield each call's outcome. Its reason is quoted if it calls the study's earlier arm A.

    A swapped call's reason is quoted only where the judge gave none in the study's order.
    """

    def is_swapped(verdict: Verdict) -> bool:
        return arms.index(verdict.first) > arms.index(verdict.second)

    explained = {(v.judge, v.first, v.second) for v in detail.verdicts if v.reasoning}
    for verdict in sorted(
        detail.verdicts, key=lambda v: (v.judge, v.sample, v.repeat, is_swapped(v))
    ):
        reason = verdict.reasoning or verdict.detail or ""
        if verdict.reasoning and is_swapped(verdict):
            is_alone = (verdict.judge, verdict.second, verdict.first) not in explained
            reason = f"{other_order(verdict.first)} {reason}" * is_alone
        sample = f", sample {verdict.sample}" * _is_sampled(detail)
        call = f"{verdict.judge}, repeat {verdict.repeat}{sample}"
        text = f"{verdict.first} before {verdict.second}: {_outcome(verdict)} ({call})."
        yield Paragraph(text, "item", 4, quote=reason)


def _arms(detail: TaskDetail) -> list[str]:
    """Return the arms in the study's order, which is that of their answers."""
    judged = (arm for verdict in detail.verdicts for arm in (verdict.first, verdict.second))
    return list(dict.fromkeys([*(answer.arm for answer in detail.answers), *judged]))


def _is_sampled(detail: TaskDetail) -> bool:
    return any(answer.sample > 1 for answer in detail.answers)


def _outcome(verdict: Verdict) -> str:
    if verdict.winner is None:
        return f"failed ({verdict.failure})"
    first, second = verdict.first, verdict.second
    parts = [{"first": f"{first} wins", "second": f"{second} wins", "tie": "tie"}[verdict.winner]]
    if verdict.share_first is not None:
        parts.append(f"probability of {first} {verdict.share_first:.3f}")
    if verdict.score_first is not None and verdict.score_second is not None:
        parts += [f"{first} {verdict.score_first:.3g}", f"{second} {verdict.score_second:.3g}"]
    return ", ".join([*parts, *verdict.flags])
