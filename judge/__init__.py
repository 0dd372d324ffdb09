"""Is B really better than A, or is the judge only noisy, biased or flattering itself?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from judge import drift as drift
    from judge.api.align import align as align
    from judge.api.analyze import analyze as analyze
    from judge.api.audit import audit as audit
    from judge.api.audit import audit_study as audit_study
    from judge.api.collect import collect as collect
    from judge.api.compare import compare as compare
    from judge.api.compare import compare_async as compare_async
    from judge.api.demo import run_demo as run_demo
    from judge.api.freeze import freeze as freeze
    from judge.api.grade import grade as grade
    from judge.api.grade import grade_async as grade_async
    from judge.api.history import history as history
    from judge.api.init_study import init_study as init_study
    from judge.api.label import label as label
    from judge.api.pick import pick as pick
    from judge.api.pick import pick_async as pick_async
    from judge.api.plan import plan as plan
    from judge.api.rank import rank as rank
    from judge.api.run import run_study as run_study
    from judge.api.run import run_study_async as run_study_async
    from judge.api.run import run_task as run_task
    from judge.api.score_retrieval import score_retrieval as score_retrieval
    from judge.api.synthesize import synthesize as synthesize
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
    from judge.results.plan import Plan as Plan
    from judge.results.ranking import Ranking as Ranking
    from judge.results.report import Report as Report
    from judge.results.retrieval import RetrievalReport as RetrievalReport
    from judge.results.stages import Collected as Collected
    from judge.results.stages import LabelPage as LabelPage
    from judge.results.stages import Synthesized as Synthesized
    from judge.results.stages import TaskDetail as TaskDetail
    from judge.run.aborted import RunAborted as RunAborted
    from judge.run.schedulers.base import Records as Records
    from judge.run.schedulers.base import Scheduler as Scheduler
    from judge.run.work import Progress as Progress
    from judge.study.spec import Study as Study
    from synthesis.core.errors import InputError as InputError
    from synthesis.core.response import Message as Message
    from synthesis.core.response import Response as Response
    from synthesis.core.response import ToolCall as ToolCall

_NAMES_BY_MODULE = {
    "judge.api.align": ["align"],
    "judge.api.analyze": ["analyze"],
    "judge.api.audit": ["audit", "audit_study"],
    "judge.api.collect": ["collect"],
    "judge.api.compare": ["compare", "compare_async"],
    "judge.api.demo": ["run_demo"],
    "judge.api.freeze": ["freeze"],
    "judge.api.grade": ["grade", "grade_async"],
    "judge.api.history": ["history"],
    "judge.api.init_study": ["init_study"],
    "judge.api.label": ["label"],
    "judge.api.pick": ["pick", "pick_async"],
    "judge.api.plan": ["plan"],
    "judge.api.rank": ["rank"],
    "judge.api.run": ["run_study", "run_study_async", "run_task"],
    "judge.api.score_retrieval": ["score_retrieval"],
    "judge.api.synthesize": ["synthesize"],
    "judge.assessors.base": ["Grade", "Grader", "Judge", "Preference"],
    "judge.records.jobs": ["Job", "Slot"],
    "judge.records.registration": ["Frozen"],
    "judge.records.tasks": ["Task"],
    "judge.results.alignment": ["Alignment"],
    "judge.results.audit": ["Audit"],
    "judge.results.comparison": ["Comparison"],
    "judge.results.doubts": ["Doubt"],
    "judge.results.drift": ["Baseline", "Drift"],
    "judge.results.figures": ["Estimate"],
    "judge.results.history": ["History"],
    "judge.results.report": ["Report"],
    "judge.results.plan": ["Plan"],
    "judge.results.ranking": ["Ranking"],
    "judge.results.retrieval": ["RetrievalReport"],
    "judge.results.stages": ["Collected", "LabelPage", "Synthesized", "TaskDetail"],
    "judge.run.aborted": ["RunAborted"],
    "judge.run.schedulers.base": ["Records", "Scheduler"],
    "judge.run.work": ["Progress"],
    "judge.study.spec": ["Study"],
    "synthesis.core.errors": ["InputError"],
    "synthesis.core.response": ["Message", "Response", "ToolCall"],
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

if not TYPE_CHECKING:  # a type checker takes the public names from the imports above
    __all__ = sorted([*_HOMES, "drift"])


def __getattr__(name: str) -> Any:
    """Load a name on first use, so that `judge --help` does not wait for numpy and pandas."""
    if name == "drift":
        return import_module("judge.drift")
    if name not in _HOMES:
        raise AttributeError(f"module 'judge' has no attribute '{name}'")
    if _HOMES[name].startswith("judge.report."):
        import_module("judge.api")  # it lets a result that is read from JSON show in a notebook
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "drift"])
