"""The pages of a ranking, an audit, a fitted judge, a drift check and scored retrieval."""

from collections.abc import Iterator

from judge.analysis.next_steps import after_audit, after_drift_check, after_ranking
from judge.drift.explain import MEASURES
from judge.report.alignment import Alignment
from judge.report.audit import Audit
from judge.report.drift import Drift
from judge.report.ranking import Ranking
from judge.report.retrieval import RetrievalReport
from judge.views.layout import blocks_of, title_of
from judge.views.page.charts import Chart, forest
from judge.views.page.render import render


def summary_page(result: Alignment | Audit | Ranking | Drift | RetrievalReport) -> Iterator[str]:
    """Return a result's page, in pieces: what to do, its headline, its charts, and the rest."""
    advice = None
    match result:
        case Alignment():
            drawn = _alignment(result)
        case Audit():
            drawn, advice = _audit(result), after_audit(result)
        case Ranking():
            drawn, advice = _ranking(result), after_ranking(result)
        case Drift():
            drawn, advice = _drift(result), after_drift_check(result)
        case RetrievalReport():
            drawn = _retrieval(result)
    headline, *blocks = blocks_of(result)
    charts = [chart for chart in drawn if not chart.is_empty]
    return render(
        "summary.html",
        title=title_of(result),
        advice=advice,
        headline=headline,
        charts=charts,
        rest=blocks,
    )


def _alignment(result: Alignment) -> Iterator[Chart]:
    if result.changes or result.unproven_changes:
        held_out = result.held_out
        rows = [("Gain", held_out.gain), ("Beyond chance", held_out.gain_beyond_chance)]
        caption = "On the held-out tasks. The changes are made only if both bars clear the line."
        yield Chart("Agreement with the labels", caption, forest(rows, "Gain", True, line=0))


def _ranking(ranking: Ranking) -> Iterator[Chart]:
    ratings = ((name, arm.rating) for name, arm in ranking.arms.items())
    caption = "A lead of 100 is winning 64% of the time. The table says which gaps are clear."
    yield Chart("Ratings", caption, forest(ratings, "Rating", False, line=1000, plain=True))
    rates = ((name, arm.win_rate) for name, arm in ranking.arms.items())
    caption = "The share of its pairs that each arm won, against the opponents that it met."
    yield Chart("Win rates", caption, forest(rates, "Win rate", True, line=0.5))


def _audit(audit: Audit) -> Iterator[Chart]:
    for field, title, caption, line in (
        (
            "accuracy",
            "Accuracy",
            "How often the judge agrees with the labels, or passes a probe.",
            None,
        ),
        (
            "slot_preference",
            "First slot wins",
            "The slot is an answer's place in the prompt. A fair judge is on the line.",
            0.5,
        ),
        ("longer_rate", "Longer answer wins", "Length may be a merit or a bias.", 0.5),
        (
            "self_preference",
            "Self-preference",
            "The win rate that a judge adds to its own family's answers.",
            0,
        ),
    ):
        rows = ((name, getattr(judged, field)) for name, judged in audit.judges.items())
        yield Chart(title, caption, forest(rows, title, True, line=line))
    probes = (
        (f"{probe}: {name}", rate)
        for name, judged in audit.judges.items()
        for probe, rate in judged.probes.items()
    )
    caption = "A probe is a pair whose right verdict is known. A good judge passes nearly all."
    yield Chart("Probes", caption, forest(sorted(probes, key=lambda row: row[0]), "Passed", True))


def _drift(result: Drift) -> Iterator[Chart]:
    shares = {
        name: s.change for name, s in result.shifts.items() if name not in ("score_level", "delta")
    }
    rows = ((MEASURES[name].partition(",")[0], change) for name, change in shares.items())
    caption = (
        "Now minus before, on the same answers. A bar shows what the change could be on "
        "other tasks. Whether the judge changed on these is the table's p."
    )
    if len(shares) < len(result.shifts):
        caption += " Changes in points are only in the table."
    yield Chart("What changed", caption, forest(rows, "Change", True, line=0))
    if checks := result.history:
        spec = {
            "kind": "history",
            "x": list(range(1, len(checks) + 1)),
            "y": [each.changed / each.compared for each in checks],
            "alarms": [bool(each.drifted) for each in checks],
            "axes": ["Check against this baseline", "Verdicts that changed"],
            "percent": [False, True],
        }
        yield Chart("History", "A cross marks a check that found drift.", spec)


def _retrieval(result: RetrievalReport) -> Iterator[Chart]:
    rows = (
        (f"{measure}: {name}", system.intervals.get(measure))
        for measure in ("top1", "top5", "mrr", "recall")
        for name, system in result.systems.items()
    )
    yield Chart("Finding the relevant items", "Higher is better.", forest(rows, "Score", True))
