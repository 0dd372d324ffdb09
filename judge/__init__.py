"""Is B really better than A, or is the judge only noisy, biased or flattering itself?"""

import ast
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# The public names. A type checker follows these imports; Python runs each one on first use.
if TYPE_CHECKING:
    from judge import drift as drift
    from judge.api.align import align as align
    from judge.api.analyze import analyze as analyze
    from judge.api.analyze import rank as rank
    from judge.api.audit import audit as audit
    from judge.api.audit import audit_study as audit_study
    from judge.api.compare import compare as compare
    from judge.api.compare import compare_async as compare_async
    from judge.api.compare import pick as pick
    from judge.api.compare import pick_async as pick_async
    from judge.api.demo import run_demo as run_demo
    from judge.api.explain import explain as explain
    from judge.api.grade import grade as grade
    from judge.api.grade import grade_async as grade_async
    from judge.api.history import history as history
    from judge.api.improve import improve as improve
    from judge.api.label import label as label
    from judge.api.plan import plan as plan
    from judge.api.run import run_study as run_study
    from judge.api.run import run_study_async as run_study_async
    from judge.api.run import run_task as run_task
    from judge.api.run import synthesize as synthesize
    from judge.api.score_retrieval import score_retrieval as score_retrieval
    from judge.api.studies import collect as collect
    from judge.api.studies import freeze as freeze
    from judge.api.studies import init_study as init_study
    from judge.api.tasks import tasks as tasks
    from judge.api.watch import watch as watch
    from judge.assessors.base import Grade as Grade
    from judge.assessors.base import Grader as Grader
    from judge.assessors.base import Judge as Judge
    from judge.assessors.base import Preference as Preference
    from judge.records.jobs import Job as Job
    from judge.records.jobs import Slot as Slot
    from judge.records.registration import Frozen as Frozen
    from judge.records.tasks import Task as Task
    from judge.results.alignment import Alignment as Alignment
    from judge.results.audit import Audit as Audit
    from judge.results.comparison import Comparison as Comparison
    from judge.results.doubts import Doubt as Doubt
    from judge.results.drift import Baseline as Baseline
    from judge.results.drift import Drift as Drift
    from judge.results.figures import Estimate as Estimate
    from judge.results.history import History as History
    from judge.results.improvement import Improvement as Improvement
    from judge.results.plan import Plan as Plan
    from judge.results.ranking import Ranking as Ranking
    from judge.results.report import Report as Report
    from judge.results.retrieval import RetrievalReport as RetrievalReport
    from judge.results.stages import Collected as Collected
    from judge.results.stages import LabelPage as LabelPage
    from judge.results.stages import Synthesized as Synthesized
    from judge.results.stages import TaskDetail as TaskDetail
    from judge.results.task_writing import WrittenTasks as WrittenTasks
    from judge.results.themes import Explanation as Explanation
    from judge.results.themes import Theme as Theme
    from judge.results.watch import Alarm as Alarm
    from judge.results.watch import Watch as Watch
    from judge.run.aborted import RunAborted as RunAborted
    from judge.run.schedulers.base import Records as Records
    from judge.run.schedulers.base import Scheduler as Scheduler
    from judge.run.work import Progress as Progress
    from judge.study.spec import Study as Study
    from synthesis.core.content import Content as Content
    from synthesis.core.errors import InputError as InputError
    from synthesis.core.response import Message as Message
    from synthesis.core.response import Response as Response
    from synthesis.core.response import ToolCall as ToolCall

_HOMES = {
    node.names[0].name: str(node.module)
    for node in ast.walk(ast.parse(Path(__file__).read_bytes()))
    if isinstance(node, ast.ImportFrom) and node.names[0].asname
}
"""The module of each public name, as the imports above give it."""

if not TYPE_CHECKING:  # a type checker cannot read a computed list
    __all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    """Load a name on first use, so that `judge --help` does not wait for numpy and pandas."""
    if name == "drift":
        return import_module("judge.drift")
    if name not in _HOMES:
        raise AttributeError(f"module 'judge' has no attribute '{name}'")
    if _HOMES[name].startswith("judge.results."):
        import_module("judge.api")  # it lets a result that is read from JSON show in a notebook
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
