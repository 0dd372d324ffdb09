"""The layout of scored retrieval."""

from collections.abc import Iterator

from judge.analysis.reports.retrieval import PERCENTILES
from judge.analysis.wording import decimal, percent, rate_range, signed_range
from judge.results.retrieval import RetrievalReport
from judge.views.document import Block, Chart, Charts, Document, Paragraph, Prose, Table
from judge.views.layouts.cautions import cautions, unmet_conditions
from judge.views.layouts.shared import claim_blocks, forest, measure_value, p_and_n


def lay_out(report: RetrievalReport) -> Document:
    firsts = (
        f"{name} {percent(system.top1)}"
        + (f" (on {percent(system.coverage)} of the tasks)" if system.missing else "")
        for name, system in report.systems.items()
    )
    headline = Paragraph(f"A relevant item comes first for: {', '.join(firsts)}.", "headline", 3)
    blocks = (
        Prose([headline], "essential"),
        *claim_blocks(report.claim),
        Charts(lambda: _charts(report)),
        *_digests(report),
        cautions(report, unmet_conditions(report.claim)),
        *_details(report),
    )
    return Document(report.name, blocks, stem="retrieval")


def _digests(report: RetrievalReport) -> Iterator[Block]:
    rows = []
    for name, system in report.systems.items():
        top1, top5, mrr = (system.intervals.get(each) for each in ("top1", "top5", "mrr"))
        reciprocal = decimal(mrr.estimate if mrr else None, 3)
        rows.append([name, rate_range(top1), rate_range(top5), reciprocal, top1.n if top1 else 0])
    header = ["System", "In the top 1", "In the top 5", "MRR", "n"]
    yield Table(header, rows, "summary", noun="system", is_digest=True)
    gaps = [
        f"MRR of {each.candidate} minus {each.baseline}: {signed_range(gap)}, n={gap.n:,}."
        for each in report.comparisons
        if (gap := each.differences.get("mrr"))
    ]
    yield Prose([Paragraph(g, "item") for g in gaps], "summary", noun="comparison", is_digest=True)


def _details(report: RetrievalReport) -> Iterator[Block]:
    systems = report.systems.values()
    names = list(dict.fromkeys(name for system in systems for name in system.intervals))
    rows = [[n, *(measure_value(n, s.intervals.get(n)) for s in systems)] for n in names]
    rows.append(["coverage", *(percent(system.coverage) for system in systems)])
    if "latency_s" in names:
        rows += [[n, *(decimal(getattr(s, n), 3) for s in systems)] for n in PERCENTILES]
    yield Table(["Measure", *report.systems], rows)
    for each in report.comparisons:
        gaps = [[name, signed_range(gap), *p_and_n(gap)] for name, gap in each.differences.items()]
        title = f"{each.candidate} minus {each.baseline}"
        yield Table(["Measure", "Difference", "p, corrected", "n"], gaps, title=title)
    if tags := next(iter(systems)).by_tag:
        rows = [[t, *(measure_value("mrr", s.by_tag[t].get("mrr")) for s in systems)] for t in tags]
        yield Table(["Tag", *report.systems], rows, title="MRR by tag")


def _charts(report: RetrievalReport) -> Iterator[Chart]:
    rows = (
        (f"{measure}: {name}", system.intervals.get(measure))
        for measure in ("top1", "top5", "mrr", "recall")
        for name, system in report.systems.items()
    )
    yield Chart("Finding the relevant items", "Higher is better.", forest(rows, "Score", True))
