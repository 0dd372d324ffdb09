"""Reports on a study's comparisons again, as each of its judges alone found them."""

from dataclasses import replace

from judge.analysis.observations.selection import judged_pairs, narrow
from judge.analysis.tasks.details import PerTaskDetails
from judge.results.report import Report
from judge.run.reporting import report_for


def report_by(judge: str, report: Report) -> Report | None:
    """Return what `--judge` would make of a report, or None if that judge has no part in it."""
    whole = report.details
    assert isinstance(whole, PerTaskDetails)
    every = whole.matchups[0].verdicts
    verdicts = narrow(every, judge, every.tag, None)
    judged = set(map(frozenset, judged_pairs(verdicts)))
    arms = ((each.baseline, each.candidate) for each in report.comparisons)
    if not (pairs := [pair for pair in arms if frozenset(pair) in judged]):
        return None
    own = report_for(whole.run, verdicts, pairs, with_claim=False)
    assert isinstance(own.details, PerTaskDetails)
    # The grades do not depend on the judge, and the whole report's carry people's labels.
    return own.with_details(replace(own.details, grades=whole.grades))
