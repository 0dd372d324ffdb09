"""Doubts about tasks that a model wrote, where that model is related to a judge or to an arm."""

from collections import Counter
from collections.abc import Iterator, Mapping

from judge.analysis.doubts.judging import labels_show_lead
from judge.analysis.wording import some_of
from judge.readers.run_folder import RunFolder
from judge.results.comparison import Comparison
from judge.results.doubts import SELF_JUDGING, Doubt, DoubtKind, Gravity
from judge.results.report import Report
from judge.study.lineage import WRITTEN_BY, Risk, self_judging_risk

_OWN_REFERENCES = DoubtKind(
    "own_references",
    "blocks",
    "The model in the tasks' `written_by` column wrote over a fifth of the references, and is "
    "closer to the author of the arm that would win than to the other. Labels can clear it.",
    Gravity.GRAVE,
)
_MOST_OWN_REFERENCES = 0.2
_CLOSENESS: Mapping[Risk, int] = {"same_model": 2, "same_family": 1, "unknown": 0, "none": 0}
_ADVICE = "Write the tasks with a model of another family, or give --labels."


def with_task_writers(report: Report, run: RunFolder) -> Report:
    """Return the report with what it must say about the models that wrote its tasks."""
    writers = Counter(str(task.columns.get(WRITTEN_BY) or "") for task in run.tasks.values())
    del writers[""]
    if not writers:
        return report
    related = {f"the judge {m.name}": [m.name] for m in run.study.judge.model_specs}
    related |= {f"the author of {arm}": run.served_authors(arm) for arm in run.study.arms}
    finding = " ".join(
        f"{writer} wrote {count:,} of the {len(run.tasks):,} tasks, and is of the family of "
        f"{some_of(kin)}, so a mistake that they share would go unseen."
        for writer, count in writers.items()
        if (kin := [who for who, models in related.items() if _closeness(writer, models)])
    )
    if not finding:
        return report

    def doubted(result: Comparison) -> Comparison:
        checks = [
            _with_finding(each, finding) if each.code == SELF_JUDGING.code else each
            for each in result.checks
        ]
        return result.model_copy(update={"checks": [*checks, *_own_references(result, run)]})

    report = report.model_copy(update={"comparisons": list(map(doubted, report.comparisons))})
    if report.has_verdicts:
        return report
    return report.with_doubts(SELF_JUDGING.note(f"Self-judging: {finding}", _ADVICE))


def _closeness(writer: str, models: list[str]) -> int:
    return _CLOSENESS[self_judging_risk([writer], models)]


def _with_finding(doubt: Doubt, finding: str) -> Doubt:
    if doubt.status == "warning":
        return SELF_JUDGING.warning(f"{doubt.finding} {finding}", doubt.advice)
    return SELF_JUDGING.warning(f"Self-judging: {finding} {doubt.finding}", _ADVICE)


def _own_references(result: Comparison, run: RunFolder) -> Iterator[Doubt]:
    """Yield a doubt if an arm that must prove itself is held to its own family's references."""
    writers = Counter(str(t.columns.get(WRITTEN_BY)) for t in run.tasks.values() if t.reference)
    pair, is_race = (result.candidate, result.baseline), run.study.decision.goal == "best"
    for (arm, other), sign in ((pair, 1), (pair[::-1], -1))[: 1 + is_race]:
        ours, theirs = run.served_authors(arm), run.served_authors(other)
        own = [each for each in writers if _closeness(each, ours) > _closeness(each, theirs)]
        share = sum(writers[each] for each in own) / len(run.tasks)
        if share > _MOST_OWN_REFERENCES and not labels_show_lead(result, sign):
            finding = (
                f"The references may favour {arm}: its own family wrote them ({some_of(own)})."
            )
            yield _OWN_REFERENCES.unknown(finding, _ADVICE).against(arm)
