"""Lays out one comparison of a report: its verdict, its worst tasks and all its figures."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from judge.analysis.observations.measures import AMOUNTS
from judge.analysis.wording import (
    UNKNOWN,
    counted,
    decimal,
    dollars,
    percent,
    rate_range,
    signed,
    signed_range,
)
from judge.records import tasks
from judge.results.comparison import Comparison, Measure, Slice
from judge.results.judging import Panel, PartResult
from judge.results.report import Report
from judge.study.claim import MEASURES
from judge.views.document import (
    Block,
    Charts,
    Paragraph,
    Priority,
    Prose,
    Section,
    Table,
    bullets,
    sentence,
)
from judge.views.layouts.cautions import check_cards, other_reasons
from judge.views.layouts.report.charts import comparison_charts, effect_chart
from judge.views.layouts.shared import agreement_table, measure_value, p_and_n
from judge.views.layouts.themes import table_of
from judge.views.reasons import legend, quoted_reasons, task_line

_WORST_TASKS_SHOWN = 5
_KINDS = {
    tasks.CROSS_SOURCE: "Needing several sources (the cross-source advantage)",
    tasks.SINGLE_SOURCE: "Needing one source",
    tasks.ON_SCHEMA: "On-schema: synthesis has a field for the answer",
    tasks.OFF_SCHEMA: "Off-schema: it has none",
    tasks.OWN_WORDS: "In the project's own words",
    tasks.PARAPHRASE: "In paraphrase",
}


def verdict(result: Comparison, priority: Priority = "detail") -> Prose:
    """Return the answer in one sentence, and what to do about it. A gate's news comes first."""
    first, second = result.summary, result.decision.why
    only_passes = result.decision.claim_passed and result.decision.action == "undecided"
    if result.decision.blocked_by or only_passes:
        first, second = second, first
    return Prose(
        [Paragraph(first, "headline"), Paragraph(second)], priority, tone=result.decision.action
    )


def worst_tasks(report: Report, result: Comparison) -> Prose:
    """Return the tasks that the candidate lost most clearly, each with the judge's reason."""
    worst = result.regressions[:_WORST_TASKS_SHOWN]
    reasons, subject = quoted_reasons(report, result) if worst else {}, "Worse"
    if len(report.comparisons) > 1:
        subject = f"{result.candidate} is worse than {result.baseline}"
    lead = f"{subject} on {result.tasks.worse:,} of {counted(result.tasks.scored, 'task')}."
    lines = [
        Paragraph(task_line(each), "item", 1, quote=reasons.get(each.task, ""), spare_lines=2)
        for each in worst
    ]
    who = legend(result.baseline, result.candidate)
    return Prose(lines, title="The worst tasks", lead=lead, legend=who)


def details(report: Report, place: int, judge: str = "") -> Iterator[Block]:
    """Yield all that the long forms show of the report's comparison at this place.

    `judge` is given where the report is one judge's part of a larger one.
    """
    result = report.comparisons[place]
    if judge:
        yield sentence(f"By {judge} alone: {result.summary}", "headline")
        yield sentence("The decision at the top of the page rests on all the judges together.")
    elif report.best:  # the race decides what to do, and not any one of its pairs
        yield sentence(result.summary, "headline")
    elif len(report.comparisons) > 1:
        yield verdict(result)
    if report.has_verdicts:
        yield Charts(lambda: [effect_chart(result)])
    if result.themes:
        yield table_of(result.themes, "Themes")
    if not report.has_verdicts:
        return
    yield check_cards(result)
    if _has_kinds(result):
        yield _kinds(result)
    if result.measures:
        yield _measures(result)
    yield Charts(lambda: comparison_charts(result, report.details.tables[place]))
    yield Section("All figures", partial(_all_figures, report, result), is_folded=True)


def _all_figures(report: Report, result: Comparison) -> Iterator[Block]:
    yield bullets(other_reasons(result), "Why this verdict")
    yield worst_tasks(report, result)
    header = ["Figure", f"Value [{percent(1 - result.rule.alpha)} interval]", "n"]
    yield Table(header, [*_figures(result, report.scale)], title="Figures")
    if result.noise.variance:
        yield bullets(_noise(result), "Noise")
    if result.panel:
        yield from _panel(result.panel)
    if len(result.by_criterion) > 1:
        yield _slices("Criterion", result.by_criterion, is_delta=True)
    kinds = _KINDS if _has_kinds(result) else {}
    if tags := {tag: part for tag, part in result.by_tag.items() if tag not in kinds}:
        yield _slices("Tag", tags, is_delta=result.rule.metric == "delta")


def _figures(result: Comparison, scale: tuple[float, float] | None) -> Iterator[list[object]]:
    position, noise, preferences = result.position, result.noise, result.preferences
    judged = result.win_rate.estimate if result.win_rate else None
    if (delta := result.delta) and scale:
        name = f"Difference in score (delta), of {scale[0]:g} to {scale[1]:g}"
        yield [name, signed_range(delta), delta.n]
        yield [f"Score of {result.baseline}", decimal(result.scores.baseline), delta.n]
        yield [f"Score of {result.candidate}", decimal(result.scores.candidate), delta.n]
    rates = {f"Win rate of {result.candidate}": result.win_rate}
    if (pooled := result.pooled_win_rate) and percent(pooled.estimate) != percent(judged):
        rates["Win rate over calls, not tasks"] = pooled
    rates["Win rate at equal length"] = result.length_controlled_win_rate
    rates["Win rate corrected by labels"] = result.corrected_win_rate
    if labels := result.labels:
        rates["Win rate by labels alone"] = labels.win_rate
        rates[f"Accuracy of the judge (kappa {decimal(labels.kappa)})"] = labels.accuracy
    yield from ([name, rate_range(rate), rate.n] for name, rate in rates.items() if rate)
    won = [preferences.candidate, preferences.baseline, preferences.tie]
    name = f"Calls that {result.candidate} won / lost / tied"
    yield [name, " / ".join(map(str, won)), counted(sum(won), "call")]
    if position.first is not None:
        name = "Calls won by the first shown / second / tied"
        slots = f"{position.first} / {position.second} / {position.tie}"
        yield [name, slots, counted(result.calls.ok, "call")]
    n = noise.repeated_tasks
    if noise.delta_by_repeat and len(noise.delta_by_repeat) > 1:
        yield ["Delta by repeat", ", ".join(map(signed, noise.delta_by_repeat)), n]
        yield ["Mean spread of a task's repeats", decimal(noise.repeat_spread), n]
    elif noise.win_rate_by_repeat and len(noise.win_rate_by_repeat) > 1:
        yield ["Win rate by repeat", ", ".join(map(percent, noise.win_rate_by_repeat)), n]
    yield ["Tasks scored", f"{result.tasks.scored:,} of {result.tasks.planned:,}", ""]


def _noise(result: Comparison) -> Iterator[str]:
    noise, show = result.noise, signed if result.rule.metric == "delta" else percent
    if noise.variance_shares:
        shares = ", ".join(f"{name} {share:.0%}" for name, share in noise.variance_shares.items())
        yield f"The variance of single calls comes from: {shares}."
    if noise.least_stable:
        named = (f"{t.task[:40]} ({show(t.low)} to {show(t.high)})" for t in noise.least_stable)
        yield f"The least stable tasks: {', '.join(named)}."
    if most := noise.influence:
        stays = "stays" if most.verdict_without == result.verdict else "becomes"
        yield (
            f"One task moves the result by at most {show(abs(most.shift)).lstrip('+')}: "
            f"without {most.task[:40]}, the verdict {stays} {most.verdict_without}."
            + (f" But it would change without {most.hinges_on[:40]}." if most.hinges_on else "")
        )
    ways = (
        f"the {way.double} narrows it by {way.narrows_by:.0%}"
        + (f" for {dollars(way.cost_usd)}" if way.cost_usd else "")
        for way in noise.narrowing
    )
    best = noise.narrowing[0]
    yield (
        f"More {best.double} would narrow the interval most for the money. With another "
        f"{counted(best.judge_calls, 'judge call')}, doubling {', or doubling '.join(ways)}."
    )


def _panel(panel: Panel) -> Iterator[Block]:
    def cell(finding: PartResult) -> str:
        effect = finding.delta or finding.win_rate
        shown = signed_range(effect) if finding.delta else rate_range(effect)
        return f"{finding.verdict}, {shown} n={effect.n if effect else 0}"

    rows = [[name, cell(alone), cell(panel.without[name])] for name, alone in panel.alone.items()]
    yield Table(["Judge", "Alone", "The others without it"], rows, title="By judge")
    if panel.agreement:
        yield agreement_table(panel.agreement)


def _slices(kind: str, slices: Mapping[str, Slice], is_delta: bool) -> Table:
    show = signed_range if is_delta else rate_range
    effects = {name: part.delta if is_delta else part.win_rate for name, part in slices.items()}
    rows = [[name, show(effect), *p_and_n(effect)] for name, effect in effects.items()]
    title = f"By {kind.lower()}" + " (exploratory)" * any(s.exploratory for s in slices.values())
    header = [kind, "Delta" if is_delta else "Win rate", "p, corrected", "n"]
    return Table(header, rows, title=title)


def _has_kinds(result: Comparison) -> bool:
    return bool(result.cross_source_advantage or result.off_schema)


def _kinds(result: Comparison) -> Table:
    whole = Slice(
        delta=result.delta, win_rate=result.win_rate, relative_delta=result.relative_delta
    )
    parts = {"All": whole} | {n: result.by_tag[t] for t, n in _KINDS.items() if t in result.by_tag}
    title = "By kind of question" + " (exploratory)" * result.rule.sequential
    if result.delta is None:  # the judge gives no scores
        return replace(_slices("Tasks", parts, is_delta=False), title=title)
    rows = []
    for name, part in parts.items():
        relative = UNKNOWN if part.relative_delta is None else f"{part.relative_delta:+.1%}"
        rows.append([name, signed_range(part.delta), relative, *p_and_n(part.delta)])
    header = ["Tasks", "Delta in points", "In percent of the baseline", "p, corrected", "n"]
    return Table(header, rows, title=title)


def _measures(result: Comparison) -> Table:
    def row(name: str, each: Measure) -> list[str]:
        difference = signed_range(each.difference)
        if (gap := each.difference) and name in AMOUNTS:  # a cost may be tiny
            difference = f"{gap.estimate:+,.4g} [{gap.low:+,.4g}, {gap.high:+,.4g}]"
        means = (measure_value(name, side) for side in (each.baseline, each.candidate))
        agrees = measure_value("", each.agreement_with_judge) if each.agreement_with_judge else ""
        return [MEASURES.get(name, name), *means, difference, agrees]

    left_out = ("top1", "top3", "top5", "latency_s")
    rows = [row(name, each) for name, each in result.measures.items() if name not in left_out]
    header = ["Measure", result.baseline, result.candidate, "Difference", "Agrees with the judge"]
    return Table(header, rows, title="Measures that need no judge")
