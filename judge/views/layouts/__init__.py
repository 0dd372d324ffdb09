"""One layout for each kind of result. A layout words the result as a Document."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from judge.results.alignment import Alignment
from judge.results.audit import Audit
from judge.results.drift import Drift
from judge.results.history import History
from judge.results.improvement import Improvement
from judge.results.plan import Plan
from judge.results.ranking import Ranking
from judge.results.report import Report
from judge.results.retrieval import RetrievalReport
from judge.results.stages import Collected, Synthesized, TaskDetail
from judge.results.task_writing import WrittenTasks
from judge.results.themes import Explanation
from judge.results.watch import Watch
from judge.views.document import Document
from judge.views.layouts import (
    alignment,
    audit,
    drift,
    history,
    improvement,
    plan,
    ranking,
    report,
    retrieval,
    stages,
    task,
    task_writing,
    themes,
    watch,
)

LAYOUTS: dict[type[BaseModel], Callable[[Any], Document]] = {
    Alignment: alignment.lay_out,
    Audit: audit.lay_out,
    Collected: stages.lay_out_evidence,
    Drift: drift.lay_out,
    Explanation: themes.lay_out,
    History: history.lay_out,
    Improvement: improvement.lay_out,
    Plan: plan.lay_out,
    Ranking: ranking.lay_out,
    Report: report.lay_out,
    RetrievalReport: retrieval.lay_out,
    Synthesized: stages.lay_out_notes,
    TaskDetail: task.lay_out,
    Watch: watch.lay_out,
    WrittenTasks: task_writing.lay_out,
}


def document_of(result: BaseModel) -> Document:
    """Return everything that is shown of a result."""
    return LAYOUTS[type(result)](result)
