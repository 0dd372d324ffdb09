"""The doubt that a candidate won because so many were tried."""

from judge.readers.run_folder import RunFolder
from judge.records.tries import Tries
from judge.results.comparison import Comparison
from judge.results.doubts import Doubt, DoubtKind, Gravity
from judge.results.report import Report

_TRIES = DoubtKind(
    "tries",
    "blocks",
    "Other candidates were tried against this baseline on these tasks, and the gain is too weak to "
    "rule out luck among them. It blocks only a claim of a gain.",
    Gravity.GRAVE,
    scope="a_gain",
)
_WAY_OUT = {
    None: "Iterate with --part dev, and confirm once with --part sealed, on new tasks.",
    "dev": "Confirm your final choice once, with --part sealed.",
    "sealed": "Iterate with --part dev, and add new tasks to confirm on with --part sealed.",
}


def with_tries(report: Report, run: RunFolder) -> Report:
    """Return the report with the tries on each comparison with the baseline, and their doubt."""
    if (tries := run.tries) is None:
        return report
    baseline, comparisons = next(iter(run.study.arms)), []
    # A race makes no decision to adopt. Its arms count as tries for the comparison that does.
    decides = tries.turn > 1 and run.study.decision.goal != "best"
    for result in report.comparisons:
        if result.baseline == baseline:
            doubts = [_doubt(result, tries, run.study.part)] if decides else []
            checks = [*result.checks, *doubts]
            result = result.model_copy(update={"tries": tries.count, "checks": checks})
        comparisons.append(result)
    return report.model_copy(update={"comparisons": comparisons})


def _doubt(result: Comparison, tries: Tries, part: str | None) -> Doubt:
    level, advice = tries.level(result.rule.alpha), _WAY_OUT[part]
    tasks = f"the {part} part" if part else "these tasks"
    finding = (
        f"This is try {tries.count:,} against {result.baseline} on {tasks}, so a gain needs "
        f"p < {level:.2g}"
    )
    by_check = (result.by_check[name].delta for name in result.checks_that_show(1))
    gains = [result.lead] if result.has_verdicts else by_check
    found = [each.p if each.p_holm is None else each.p_holm for each in gains if each]
    p = min((each for each in found if each is not None), default=1.0)
    if result.verdict == "better" and p >= level:
        return _TRIES.warning(f"{finding}, and has p = {p:.2g}.", advice).against(result.candidate)
    if result.verdict == "better":
        return _TRIES.note(f"{finding}, which this one has.")
    return _TRIES.note(f"{finding}.", advice if part != "dev" else None)
