"""Chooses the layout for each kind of result."""

from collections.abc import Callable, Iterable
from typing import Any

from judge.report.alignment import Alignment
from judge.report.audit import Audit
from judge.report.drift import Drift
from judge.report.figures import Result
from judge.report.history import History
from judge.report.model import Report
from judge.report.plan import Plan
from judge.report.ranking import Ranking
from judge.report.retrieval import RetrievalReport
from judge.views.alignment import alignment_blocks
from judge.views.audit import audit_blocks
from judge.views.blocks import Block, to_html
from judge.views.drift import drift_blocks
from judge.views.history import history_blocks
from judge.views.plan import plan_blocks
from judge.views.ranking import ranking_blocks
from judge.views.report import report_blocks
from judge.views.retrieval import retrieval_blocks

_LAYOUTS: dict[type[Result], Callable[[Any], Iterable[Block]]] = {
    Alignment: alignment_blocks,
    Audit: audit_blocks,
    Drift: drift_blocks,
    History: history_blocks,
    Plan: plan_blocks,
    Ranking: ranking_blocks,
    Report: report_blocks,
    RetrievalReport: retrieval_blocks,
}


def blocks_of(result: Result) -> Iterable[Block]:
    """Return a result as headings, paragraphs, lists and tables."""
    return _LAYOUTS[type(result)](result)


def title_of(result: Any) -> str:
    """Return a result's name, with the tag and its number of tasks where it covers only those."""
    return str(result.title if isinstance(result, Report | Audit | Ranking) else result.name)


def notebook_html(result: Result) -> str | None:
    """Return a result as HTML for a notebook's cell, or None if it has no layout."""
    if type(result) not in _LAYOUTS:
        return None
    # The classes keep a notebook from setting text between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{to_html(blocks_of(result))}</div>'
