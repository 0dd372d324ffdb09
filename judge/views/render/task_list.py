"""Turns a report's tasks into the data that assets/task_list.js and task_dialog.js show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from judge.assessors.rendering import ending_of, question_parts
from judge.results.details import AnswerInFull, Details, Mark, Piece
from judge.results.report import Report
from judge.results.themes import Explanation
from judge.views import reasons
from judge.views.document import TaskList, View
from judge.views.layouts.cautions import doubt_title
from judge.views.render.page_texts import PageTexts
from judge.views.render.pictures import Pictures
from synthesis.core.content import unplaced
from synthesis.core.outputs import DECLINED

MOST_TASKS = 20_000
MOST_CALLS = 200_000
MOST_FORMATTED = 2_000_000
"""The characters of Markdown that one page formats, which is the slowest part of writing it."""

MARKS: dict[Mark, str] = {
    "regression": "Worse",
    "failing": "Fails a check",
    "pass_to_fail": "From pass to fail",
    "label_differs": "Label disagrees",
    "label_agrees": "Label agrees",
    "label_note": "Labeller's note",
    "flips": "Order mattered",
    "judges_disagree": "Judges disagree",
    "lost": "Failed call",
    "ungraded": "No grade",
    "left_out": "Left out",
    "not_needed": "Not needed",
    "cut": "Cut",
    "scrubbed": "Names hidden",
    "doubtful": "In doubt",
}
"""What the page calls each mark, in the order of its filters."""

_CALL = ["first", "second", "order_known", "judge", "repeat", "sample", "share"]
_CALL += ["score_first", "score_second", "reasoning", "failure"]


def tasks_of_a_list(block: TaskList) -> dict[str, Any]:
    """Return the tasks of a report's one comparison, or of the arms that were graded."""
    report, explained = block.report, block.explanation
    compared = ([each.baseline, each.candidate] for each in report.comparisons)
    arms = next((a for a in compared if not explained or explained.arms == a), list(report.grades))
    return _with_texts([_listing(report, arms, explained)], report.details)


def tasks_of_views(views: Sequence[View]) -> dict[str, Any]:
    """Return the tasks of each view. The first view's report is the whole one."""
    assert views[0].report
    listings = [_listing(view.report, list(view.arms)) | {"judge": view.judge} for view in views]
    return _with_texts(listings, views[0].report.details)


def _with_texts(listings: list[dict[str, Any]], details: Details) -> dict[str, Any]:
    listed = dict.fromkeys(row["task"] for listing in listings for row in listing["rows"])
    texts = PageTexts(MOST_FORMATTED)
    return {
        "marks": MARKS,
        "pictures": texts.pictures,  # they are gathered as the texts are written, the worst first
        "listings": listings,
        "texts": _task_texts(details, list(listed), texts),
        "calls_left_out": None if _has_room_for_calls(details) else MOST_CALLS,
    }


def _listing(
    report: Report | None, arms: list[str], explained: Explanation | None = None
) -> dict[str, Any]:
    if report is None:
        return {"arms": arms, "unlisted": 0, "rows": [], "themes": [], "doubts": {}}
    result = next((c for c in report.comparisons if [c.baseline, c.candidate] == arms), None)
    rows, unlisted = report.details.listing(arms, MOST_TASKS)
    listing = {"arms": arms, "unlisted": unlisted, "rows": [dict(vars(row)) for row in rows]}
    themes = source.themes if (source := explained or result) else []
    listing["themes"] = [[theme.name, theme.tasks] for theme in themes]
    listing["doubts"] = {code: doubt_title(code) for row in rows for code in row.doubts}
    if result is None or not report.has_verdicts:
        return listing
    lost = [row.task for row in rows if "regression" in row.marks]
    return listing | {
        "metric": result.rule.metric,
        "reasons": list(reasons.reasons_on_lost_tasks(report, result, lost).items()),
        "legend": reasons.legend(*arms),
        "otherOrder": reasons.other_order(result.candidate),
    }


def _has_room_for_calls(details: Details) -> bool:
    """Tell whether a page can hold every single verdict."""
    return sum(map(len, details.calls)) <= MOST_CALLS


def _task_texts(
    details: Details, tasks: Sequence[str], text: PageTexts
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each task that has any, with its question, answers and calls."""
    calls = _calls_by_task(details, tasks)
    for key in tasks:
        task = details.tasks.get(key)
        found = _present(
            question=task and text.parts(question_parts(task)),
            reference=task and task.reference,
            answers=[_answer(each, text) for each in details.answers_to(key)],
            calls=calls.get(key),
        )
        if found:
            yield key, found


def _answer(answer: AnswerInFull, text: PageTexts) -> dict[str, Any]:
    given, missing = answer.given, None
    if given.failure:
        why = f"No answer ({given.failure}). {given.detail or ''}"
        missing = "It declined to answer." if given.failure == DECLINED else why
    spent = {"dollars": given.cost_usd, "seconds": given.latency_s, "tokens": given.tokens}
    return _present(
        arm=given.arm,
        sample=given.sample,
        **(text(given.answer) if given.answer else {}),
        files=_files_with_no_place(answer, text.pictures),
        missing=missing,
        ending=ending_of(given),
        cutOff=given.cut_off,
        pieces=answer.pieces,
        passages=answer.passages,
        contextWasHidden=answer.context_was_hidden,
        steps=text.parts(answer.steps),
        stepsAsSeen=text.parts(answer.steps_as_seen),
        thinking=given.thinking,
        spent=", ".join(f"{n:,g} {unit}" for unit, n in spent.items() if n is not None),
        grades=answer.grades,
        note=answer.note,
    )


def _files_with_no_place(answer: AnswerInFull, pictures: Pictures) -> str:
    """Take in an answer's files, and return the marks of those that none of its texts holds."""
    if not (files := answer.given.every_file):
        return ""
    pictures.add(file.mark for file in files)
    body = answer.pieces or [Piece(answer.given.answer or "")]
    texts = [piece.text for pieces in (body, *answer.passages) for piece in pieces]
    return unplaced(files, *texts, *(text for _, text in answer.steps))


def _calls_by_task(details: Details, tasks: Sequence[str]) -> dict[str, list[list[Any]]]:
    found = defaultdict(list)
    for table in details.calls if _has_room_for_calls(details) else ():
        made = table.loc[table["called"] & table["task"].isin(tasks), ["task", *_CALL]]
        for task, *call in made.astype(object).where(made.notna(), None).to_numpy().tolist():
            found[task].append(call)
    return found


def _present(**parts: Any) -> dict[str, Any]:
    return {name: part for name, part in parts.items() if part}
