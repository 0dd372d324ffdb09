"""The blocks and wordings that the layouts of several results share."""

from collections.abc import Iterable, Iterator
from typing import Any

from judge.analysis.observations.measures import AMOUNTS, FEEDBACK
from judge.analysis.wording import UNKNOWN, counted, decimal, dollars, p_value, percent, rate_range
from judge.results.claim import Claim
from judge.results.figures import Estimate
from judge.results.judging import JudgeAgreement
from judge.views.document import Block, Paragraph, Prose, Table, bullets

_SUPPORT = {"passed": "Supported", "failed": "Refuted", "pending_evidence": "Not supported"}


def claim_blocks(claim: Claim | None) -> Iterator[Block]:
    """Yield a claim's status, and its conditions. The status names them if several are unmet."""
    if claim is None:
        return
    text = f"Claim: {claim.status}."
    unmet = [each for each in claim.requirements if each.status != "passed"]
    if len(unmet) > 1:
        for status, opening in (("failed", "Refuted"), ("pending_evidence", "Not yet shown")):
            names = dict.fromkeys(each.name for each in unmet if each.status == status)
            text += f" {opening}: {', '.join(names)}." * bool(names)
    elif claim.status == "pending_evidence":
        text += " It is neither shown nor refuted."
    yield Prose([Paragraph(text, "strong")], "essential", is_joined=True)
    yield bullets(f"{_SUPPORT[each.status]}: {each.finding}" for each in claim.requirements)


def agreement_table(agreement: list[JudgeAgreement], title: str = "") -> Table:
    """Return how often each pair of judges came to the same outcome."""
    rows = [
        [", ".join(each.judges), rate_range(each.agreement), decimal(each.kappa), each.agreement.n]
        for each in agreement
    ]
    return Table(["Judges", "Same outcome", "Kappa", "n"], rows, title=title)


def forest(
    rows: Iterable[tuple[str, Estimate | None]], axis: str, percent: bool, **marks: Any
) -> dict[str, Any]:
    """Describe a forest plot: a labelled interval for each row, or a note that it has none."""
    shown = [{"label": label, **(row.model_dump() if row else {})} for label, row in rows]
    return {"kind": "forest", "rows": shown, "axis": axis, "percent": percent, **marks}


def p_and_n(estimate: Estimate | None) -> tuple[str, int]:
    """Return a table's cells for the columns "p, corrected" and "n"."""
    return (p_value(estimate.p_holm), estimate.n) if estimate else ("", 0)


def change_range(delta: Estimate | None) -> str:
    """Return a change in a rate, with its interval."""
    return f"{delta.estimate:+.1%} [{delta.low:+.1%}, {delta.high:+.1%}]" if delta else UNKNOWN


def measure_value(name: str, mean: Estimate | None) -> str:
    """Return a measure's mean with its n, as an amount or as a percentage."""
    if mean is None:
        return UNKNOWN
    is_amount = name in AMOUNTS or name == "mrr" or name.startswith(FEEDBACK)
    shown = f"{mean.estimate:,.4g}" if is_amount else percent(mean.estimate)
    return f"{shown} n={mean.n}"


def spent_on(calls: int, usd: float | None) -> str:
    """Return what so many new model calls cost, as it follows "Cost:"."""
    if not calls:
        return "no new model call"
    made = counted(calls, "call")
    return f"{made} with no known price" if usd is None else f"{dollars(usd)} for {made}"


def short_time(timestamp: str) -> str:
    """Return an ISO time's date, hour and minute."""
    return timestamp[:16].replace("T", " ")
