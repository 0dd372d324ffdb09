"""One layout for each kind of result. A layout words the result as a Document."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from judge.report.alignment import Alignment
from judge.report.audit import Audit
from judge.report.drift import Drift
from judge.report.history import History
from judge.report.model import Report
from judge.report.plan import Plan
from judge.report.ranking import Ranking
from judge.report.retrieval import RetrievalReport
from judge.report.stages import Collected, Synthesized
from judge.report.task import TaskDetail
from judge.views.document import Document
from judge.views.layouts import (
    alignment,
    audit,
    drift,
    history,
    plan,
    ranking,
    report,
    retrieval,
    stages,
    task,
)

LAYOUTS: dict[type[BaseModel], Callable[[Any], Document]] = {
    Alignment: alignment.lay_out,
    Audit: audit.lay_out,
    Collected: stages.lay_out_evidence,
    Drift: drift.lay_out,
    History: history.lay_out,
    Plan: plan.lay_out,
    Ranking: ranking.lay_out,
    Report: report.lay_out,
    RetrievalReport: retrieval.lay_out,
    Synthesized: stages.lay_out_notes,
    TaskDetail: task.lay_out,
}


def document_of(result: BaseModel) -> Document:
    """Return everything that is shown of a result."""
    return LAYOUTS[type(result)](result)
