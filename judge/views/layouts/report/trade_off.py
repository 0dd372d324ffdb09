"""Lays out each arm's quality against its cost and its time."""

from collections.abc import Iterator

from judge.analysis.wording import UNKNOWN, decimal, dollars, rate_range, signed_range
from judge.results.trade_off import ArmCost, TradeOff
from judge.views.document import Block, Chart, Charts, Paragraph, Prose, Table, bullets
from judge.views.layouts.shared import change_range, forest

_TITLES = {"delta": "Points", "win_rate": "Win rate", "pass_rate": "Pass rate"}
_RANGES = {"delta": signed_range, "win_rate": rate_range, "pass_rate": change_range}


def summary(found: TradeOff) -> Iterator[Block]:
    """Yield the arm that is named, and a line for each arm, the cheapest first."""
    yield Prose([Paragraph(found.summary, "strong")], "essential", is_joined=True)
    lines = []
    for arm, own in found.arms.items():
        marks = f", n={own.quality.n:,}" if own.quality else ""
        marks += ", worse" * bool(own.worse_than)
        text = f"{arm}: {_price(own)}, {_time(own)}, {_quality(found, arm)}{marks}"
        lines.append(Paragraph(text, "item", 2))
    lead = f"Cost of 1,000 answers, median time, and {_TITLES[found.metric].lower()}:"
    yield Prose(lines, "summary", lead=lead, noun="arm", least=2, is_joined=True, is_digest=True)


def details(found: TradeOff) -> Iterator[Block]:
    """Yield the table, the chart, what the figures mean, and why any is unknown."""
    arms = found.arms.values()
    yield Table.of_columns(
        {
            "Arm": list(found.arms),
            _TITLES[found.metric]: [_quality(found, arm) for arm in found.arms],
            "n": [each.quality.n if each.quality else "" for each in arms],
            "Worse than": [each.worse_than or "" for each in arms],
            "Cost of 1,000": [*map(_price, arms)],
            "Time": [*map(_time, arms)],
            "Answers": [each.answers for each in arms],
        }
    )
    rows = [
        (f"{arm} ({_price(own)}, {_time(own)})", own.quality)
        for arm, own in found.arms.items()
        if arm != found.reference
    ]
    own, axis = found.arms[found.reference], f"{_TITLES[found.metric]} against {found.reference}"
    spec = forest(rows, axis, found.metric != "delta", line=0.5 * (found.metric == "win_rate"))
    caption = f"The line is {found.reference} ({_price(own)}, {_time(own)})."
    yield Charts(lambda: [Chart("Quality, from the cheapest arm down", caption, spec, "wide")])
    meaning = (
        f"Quality is measured against {found.reference}. The cost is that of 1,000 answers, "
        "without the judge's, and the time is the median for one answer."
    )
    reasons = (
        f"{arm}: {why}"
        for arm, each in found.arms.items()
        for figure, why in each.unknown.items()
        if (arm, figure) != (found.reference, "quality")
    )
    yield bullets([meaning, *reasons])


def _quality(found: TradeOff, arm: str) -> str:
    is_reference = arm == found.reference
    return "the reference" if is_reference else _RANGES[found.metric](found.arms[arm].quality)


def _price(own: ArmCost) -> str:
    return dollars(None if own.cost_usd is None else 1000 * own.cost_usd)


def _time(own: ArmCost) -> str:
    return UNKNOWN if own.latency_s is None else f"{decimal(own.latency_s)} s"
