"""Says what to do about a result that is not a comparison, which has its own `decision`."""

from judge.analysis.wording import counted, some_of
from judge.results.audit import Audit, JudgeAudit
from judge.results.drift import Drift
from judge.results.ranking import Ranking
from judge.results.report import Report

_NEARLY_ALL = 0.9


def after_audit(audit: Audit) -> str:
    """Return which judge to use, or what is needed before one can be chosen."""
    if not audit.valid:
        return "Do not rely on this audit. Fix what made its calls fail, and run it again."
    rates = {name: j.shared_accuracy or j.accuracy for name, j in audit.judges.items()}
    if not (known := {name: rate for name, rate in rates.items() if rate}):
        return (
            "Label some pairs before you trust a judge: run judge label, and give its file to "
            "this audit with --labels."
        )
    failed = {name: _failed_probes(audit.judges[name]) for name in known}
    sound = {name: rate for name, rate in known.items() if not failed[name] and rate.low > 0.5}
    if not sound:
        best = max(known, key=lambda name: known[name].estimate)
        which = best if len(known) == 1 else f"any of these judges, not even {best}"
        if failed[best]:
            return f"Do not rely on {which}: it fails the probes {', '.join(failed[best])}."
        more = " Audit more tasks, or try another judge." * (known[best].high > 0.5)
        return f"Do not rely on {which}: it is not shown to be right more often than not.{more}"
    best = max(sound, key=lambda name: sound[name].estimate)
    close = [name for name, rate in sound.items() if name != best and rate.high >= sound[best].low]
    advice = f"Use {best} as the judge."
    if close:
        advice += f" If it is cheaper, {' or '.join(close)} may do as well."
    if audit.judges[best].probes:
        advice += " Check it against labels too: probes are easier than real pairs."
    for name in (best, *close):
        if any(own.accused for own in audit.judges[name].self_judging.judges):
            advice += f" Do not let {name} judge its own family's answers, which it favours."
    return advice


def _failed_probes(judge: JudgeAudit) -> list[str]:
    """Return the probes that a judge fails more often than not, or clearly over once in ten."""
    rates = {probe: rate for probe, rate in judge.probes.items() if rate}
    return [name for name, rate in rates.items() if rate.estimate < 0.5 or rate.high < _NEARLY_ALL]


def after_ranking(ranking: Ranking) -> str:
    """Return which arm to choose, or among which the choice is still open."""
    if not ranking.valid:
        return "Do not rely on this ranking. Judge the pairs that were lost, and rank again."
    if not ranking.neighbours:
        return "Judge more pairs, so that every arm is linked to the others, and rank again."
    leaders = [ranking.neighbours[0].higher]
    for gap in ranking.neighbours:
        if gap.distinguishable:
            break
        leaders.append(gap.lower)
    if len(leaders) == 1:
        return f"Choose {leaders[0]}, if you trust the judge."
    return f"Do not choose by this order yet. Judge more tasks to separate {some_of(leaders)}."


def after_drift_check(result: Drift) -> str:
    """Return whether the judge's old and new results can still be compared."""
    if result.drifted is None:
        return "Do not assume that the judge is unchanged. Check again with more repeats or labels."
    if not result.drifted:
        return "Keep using this judge, and check it again when its model or prompt changes."
    if any(each.study_verdict != each.study_verdict_now for each in result.verdicts):
        return "Run the study again before you act on it: today's judge would change its verdict."
    return (
        "Do not compare this judge's new results with its old ones. Go back to the earlier "
        "version, or judge the answers again and record a new baseline."
    )


def after_grading(report: Report) -> str:
    """Return what to do about the pass rates of one arm."""
    (results,) = report.grades.values()
    counts = [each.answers for each in results.values()]
    if not report.is_valid:
        return "Do not rely on these rates. Fix what failed, and run the study again."
    if report.claim:
        if report.blocks_release:
            return "Do not release it: the claim is not shown to hold."
        return "The claim holds, so these checks do not stand in the way of a release."
    if failed := sum(each.failed for each in counts):
        return f"Read the reasons for the {counted(failed, 'failed grade')}, under Tasks."
    if any(each.ungraded for each in counts):
        return "No graded answer failed, but some have no grade. Read why, under Tasks."
    return "No answer failed. Read a few, to see that the checks are strict enough."
