"""The layout of an audit, with the judges side by side."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from judge.analysis.doubts.people import self_preference_finding
from judge.analysis.reports.audit import audit_summary
from judge.analysis.reports.next_steps import after_audit
from judge.analysis.wording import UNKNOWN, counted, decimal, dollars, percent, rate_range
from judge.results.audit import Audit, JudgeAudit
from judge.results.figures import Estimate
from judge.views.document import Block, Chart, Charts, Document, Paragraph, Table, bullets, sentence
from judge.views.layouts.cautions import cautions, note, warning
from judge.views.layouts.shared import agreement_table, forest

_Columns = Mapping[str, Callable[[JudgeAudit], str]]


def lay_out(audit: Audit) -> Document:
    return Document(audit.title, [*_blocks(audit)], stem="audit", is_part=audit.part is not None)


def _blocks(audit: Audit) -> Iterator[Block]:
    judges = sorted(
        audit.judges.items(), key=lambda each: -each[1].accuracy.estimate if each[1].accuracy else 0
    )
    yield sentence(after_audit(audit), "headline")
    yield sentence(audit_summary(audit), "strong", "essential")
    yield Charts(lambda: _charts(audit))
    yield from _overview(dict(judges))
    yield cautions(audit, (found for name, each in judges for found in _warnings(name, each)))
    yield from _details(audit)
    costs = [each.cost_usd for _, each in judges if each.cost_usd is not None]
    if len(costs) == len(judges):
        calls = counted(sum(each.calls.ok + each.calls.failed for _, each in judges), "call")
        yield sentence(f"Cost: {dollars(sum(costs))} for {calls}.", priority="closing")


def _overview(judges: Mapping[str, JudgeAudit]) -> Iterator[Table]:
    """Yield the few figures of each judge that fit on one line, if any is known."""
    columns: dict[str, Callable[[JudgeAudit], str]] = {
        "Accuracy": lambda j: _with_n(j.accuracy),
        "Orders agree": lambda j: _rounded(j.consistency, j.swapped_pairs),
        "First wins": lambda j: _rounded_rate(j.slot_preference),
    }
    if not any(each.accuracy for each in judges.values()):
        columns["Longer wins"] = lambda j: _rounded_rate(j.longer_rate)
    if len((table := _table(judges, columns)).header) > 1:
        yield replace(table, priority="summary", noun="judge", is_digest=True)


def _warnings(name: str, judge: JudgeAudit) -> Iterator[Paragraph]:
    yield from (warning(self_preference_finding(j)) for j in judge.self_judging.judges if j.accused)
    if rates := {probe: rate for probe, rate in judge.probes.items() if rate and rate.estimate < 1}:
        weakest = min(rates, key=lambda probe: rates[probe].estimate)
        yield warning(f"{name} is weakest on the test '{weakest}': {_with_n(rates[weakest])}.")
    if failed := judge.calls.failed:
        yield note(f"{failed:,} of {counted(judge.calls.ok + failed, 'call')} of {name} failed.")


def _details(audit: Audit) -> Iterator[Block]:
    judges = audit.judges
    probes = list(dict.fromkeys(probe for each in judges.values() for probe in each.probes))
    skill: _Columns = {
        "Probes passed" if probes else "Accuracy": lambda j: _with_n(j.accuracy),
        "Both orders together": lambda j: _with_n(j.pair_accuracy),
        "On shared prompts": lambda j: _with_n(j.shared_accuracy),
        "Kappa": lambda j: decimal(j.kappa),
        "Orders agree (by chance)": _consistency,
        "Calls ok / failed": lambda j: f"{j.calls.ok} / {j.calls.failed}",
        "Cost": lambda j: dollars(j.cost_usd),
        "Seconds a call": lambda j: decimal(j.median_latency_s),
    }
    yield _table(judges, skill)
    if probes:
        rows = [[name, *(_with_n(j.probes.get(name)) for j in judges.values())] for name in probes]
        title = "Probes passed: pairs whose right verdict is known"
        yield Table(["Probe", *judges], rows, title=title)
    habits: _Columns = {
        "First slot wins": lambda j: _with_n(j.slot_preference),
        "Longer answer wins": lambda j: _with_n(j.longer_rate),
        "Ties": lambda j: percent(j.tie_rate),
        "Flips on repeat": lambda j: percent(j.flip_rate),
    }
    yield _table(judges, habits, "Habits")
    own = (each for judge in judges.values() for each in judge.self_judging.judges)
    yield bullets(map(self_preference_finding, own), "Self-preference")
    if audit.agreement:
        yield agreement_table(audit.agreement, "Agreement")
    yield sentence(
        "Rates are shares of the calls that succeeded. n counts tasks, since calls on one task "
        "are not independent."
    )


def _table(judges: Mapping[str, JudgeAudit], columns: _Columns, title: str = "") -> Table:
    """Return a row for each judge, without the columns that are unknown for them all."""
    cells = {name: [*map(show, judges.values())] for name, show in columns.items()}
    known = {name: column for name, column in cells.items() if set(column) != {UNKNOWN}}
    return Table.of_columns({"Judge": list(judges)} | known, title=title)


def _with_n(rate: Estimate | None) -> str:
    return f"{rate_range(rate)} n={rate.n}" if rate else UNKNOWN


def _rounded_rate(rate: Estimate | None) -> str:
    return _rounded(rate.estimate, rate.n) if rate else UNKNOWN


def _rounded(share: float | None, n: int) -> str:
    return UNKNOWN if share is None else f"{share:.0%} n={n}"


def _consistency(judge: JudgeAudit) -> str:
    if judge.consistency is None:
        return UNKNOWN
    rates = f"{percent(judge.consistency)} ({percent(judge.consistency_by_chance)})"
    return f"{rates} of {judge.swapped_pairs} pairs"


def _charts(audit: Audit) -> Iterator[Chart]:
    def chart(field: str, title: str, caption: str, line: float | None) -> Chart:
        rows = ((name, getattr(judged, field)) for name, judged in audit.judges.items())
        return Chart(title, caption, forest(rows, title, True, line=line))

    caption = "How often the judge agrees with the labels, or passes a probe."
    yield chart("accuracy", "Accuracy", caption, None)
    caption = "The slot is an answer's place in the prompt. A fair judge is on the line."
    yield chart("slot_preference", "First slot wins", caption, 0.5)
    yield chart("longer_rate", "Longer answer wins", "Length may be a merit or a bias.", 0.5)
    caption = "The win rate that a judge adds to its own family's answers."
    yield chart("self_preference", "Self-preference", caption, 0)
    probes = (
        (f"{probe}: {name}", rate)
        for name, judged in audit.judges.items()
        for probe, rate in judged.probes.items()
    )
    caption = "A probe is a pair whose right verdict is known. A good judge passes nearly all."
    yield Chart("Probes", caption, forest(sorted(probes, key=lambda row: row[0]), "Passed", True))
