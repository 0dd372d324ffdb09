"""Lays out what a report's page shows for each choice of a comparison and a judge."""

from collections.abc import Iterator
from functools import partial

from judge.analysis.wording import counted
from judge.results.comparison import Comparison
from judge.results.report import Report
from judge.run.each_judge import report_by
from judge.views.document import Block, Section, View, sentence
from judge.views.layouts.report import comparison, grades

_MOST_VIEWS = 40
_MOST_CALLS = 50_000
"""Past either limit, working out each judge's own figures would make a page slow to write."""


def has_choices(report: Report) -> bool:
    """Tell whether a report has several comparisons, or one that several judges made."""
    return len(report.comparisons) > 1 or _is_by_a_panel(report)


def whole_run(report: Report) -> str:
    """Return the words for the parts of a page that no choice changes."""
    arms = {arm for each in report.comparisons for arm in (each.baseline, each.candidate)}
    judges = f" and {len(report.judges)} judges" * _is_by_a_panel(report)
    return (
        f"The whole {'run' if report.run else 'report'}, with {counted(len(arms), 'arm')}{judges}"
    )


def views(report: Report) -> Iterator[View]:
    """Yield each comparison by all the judges together, and then by each one alone."""
    is_panel = _is_by_a_panel(report)
    size, calls = len(report.judges) * len(report.comparisons), sum(map(len, report.details.calls))
    offered = report.judges if is_panel and size <= _MOST_VIEWS and calls <= _MOST_CALLS else []
    for judge in ["", *offered]:
        own = report_by(judge, report) if judge else report
        results = {(c.baseline, c.candidate): c for c in own.comparisons} if own else {}
        for place, whole in enumerate(report.comparisons):
            result = results.get((whole.baseline, whole.candidate))
            title = f"{whole.candidate} against {whole.baseline}"
            by = f"{judge} alone" if judge else f"all {len(report.judges)} judges"
            blocks: list[Block] = []
            if own and result:
                blocks += comparison.details(own, own.comparisons.index(result), judge)
            else:
                blocks.append(sentence(f"{judge} did not judge {title}.", "headline"))
            if is_panel and not offered:
                tip = "This report is too large to show each judge alone. --judge NAME does that."
                blocks.append(sentence(tip))
            blocks += _checks(report, whole, title)
            about = f"{title}, by {by}" if is_panel else title
            arms = whole.baseline, whole.candidate
            yield View(place, title, judge, about, blocks, arms, own if result else None)


def _is_by_a_panel(report: Report) -> bool:
    return bool(report.comparisons) and report.has_verdicts and len(report.judges) > 1


def _checks(report: Report, result: Comparison, title: str) -> Iterator[Block]:
    """Yield the checks on the two arms of one comparison, where a report has more arms."""
    if len(report.comparisons) > 1 and any(report.grades.values()):
        own = {arm: report.grades[arm] for arm in (result.baseline, result.candidate)}
        part = report.model_copy(update={"comparisons": [result], "grades": own})
        about = title + ", whichever judge is chosen" * _is_by_a_panel(report)
        yield Section("Checks on each answer", partial(grades.details, part), about=about)
