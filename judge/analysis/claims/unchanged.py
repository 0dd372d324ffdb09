"""Settles a claim about arms that are the same request, whose true difference is exactly zero."""

from collections.abc import Iterator

from judge.analysis.claims.assessment import claim_of, of_the_run
from judge.results.claim import ClaimStatus, Requirement
from judge.results.comparison import Decision
from judge.results.report import Report
from judge.study.claim import ClaimSpec

_FINDINGS: dict[ClaimStatus, str] = {
    "passed": "The arms are the same request, so nothing can have got worse.",
    "failed": "The arms are the same request, so neither can be better.",
    "pending_evidence": "The arms are the same request, so the answers for this were never made.",
}


def decided_without_calls(report: Report, claim: ClaimSpec | None) -> Report:
    """Return the report on unchanged arms with its decisions, and the outcome of any claim."""
    outcome = None
    if claim:
        found = list(of_the_run(claim.model_copy(update={"independent_runs": None}), report, []))
        found += [Requirement(name=n, status=s, finding=_FINDINGS[s]) for n, s in _statuses(claim)]
        outcome = claim_of(found)
    passed = outcome.status == "passed" if outcome else None
    why = "There is nothing to choose between, so no call was made."
    if outcome and not passed:
        why += f" {outcome.reasons[0]}"
    action = "keep" if passed is False else "either"
    decision = Decision.model_validate({"action": action, "why": why, "claim_passed": passed})
    comparisons = [each.model_copy(update={"decision": decision}) for each in report.comparisons]
    return report.model_copy(update={"comparisons": comparisons, "claim": outcome})


def _statuses(claim: ClaimSpec) -> Iterator[tuple[str, ClaimStatus]]:
    """Yield the status of each key. Those on the amount of evidence hold, as none is needed."""
    asks_a_lead = {
        "verdict": claim.verdict in ("better", "worse"),
        "min_effect": (claim.min_effect or 0) > 0,
        "min_effect_by_tag": max(claim.min_effect_by_tag.values(), default=0) > 0,
    }
    for key in claim.model_dump(exclude_defaults=True, exclude={"candidate", "frozen"}):
        if key in claim.needs_answers:
            yield key, "pending_evidence"
        else:
            yield key, "failed" if asks_a_lead.get(key) else "passed"
