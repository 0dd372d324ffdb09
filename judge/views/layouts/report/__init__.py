"""The layout of a Report: the decision, the warnings, the worst tasks, and then every detail."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from judge.analysis.wording import counted, rate_range, signed_range
from judge.results.comparison import Comparison
from judge.results.report import Report
from judge.views.document import (
    Block,
    Document,
    Paragraph,
    Priority,
    Prose,
    Section,
    Tabs,
    TaskList,
    sentence,
)
from judge.views.layouts.cautions import report_cautions
from judge.views.layouts.report import choices, comparison, grades, race, run, trade_off
from judge.views.layouts.shared import claim_blocks
from judge.views.layouts.themes import top_themes


def lay_out(report: Report) -> Document:
    compared = {arm for each in report.comparisons for arm in (each.baseline, each.candidate)}
    return Document(
        report.title,
        [*_summary(report), *_details(report)],
        stem="report",
        names=compared | set(report.grades),
        is_part=report.tag is not None,
        last_line=race.last_line(report.best) if report.best else None,
    )


def _summary(report: Report) -> Iterator[Block]:
    said = ""
    if report.best:
        if report.best.is_valid and report.best.doubts:
            said = f"Blocked: {report.best.doubts[0]}"
            yield Prose([Paragraph(said, "headline")], "essential", tone="undecided")
        yield race.headline(report.best)
    elif report.comparisons:
        yield (opening := _opening(report))
        said = " ".join(each.text for each in opening.paragraphs)
        yield _comparisons(report) if len(report.comparisons) > 1 else _kinds_of_question(report)
        yield grades.changes(report)
    else:
        yield from grades.opening(report, said := grades.obstacle(report))
    if (frozen := report.registration) and not frozen.exploratory:
        runs = f", after {counted(frozen.earlier_runs, 'run')} on these tasks"
        yield sentence(f"Pre-registered at {frozen.frozen_at}{runs * bool(frozen.earlier_runs)}.")
    yield from claim_blocks(report.claim)
    if report.trade_off:
        yield from trade_off.summary(report.trade_off)
    if report.best:
        yield race.standings(report, report.best)
    yield run.conversations(report)
    yield run.feedback(report)
    yield report_cautions(report, said)
    if not report.best:
        yield top_themes(next((c.themes for c in _by_urgency(report) if c.themes), []))
        yield _examples(report)


def _details(report: Report) -> Iterator[Block]:
    if report.unchanged:
        yield from run.sections(report)
        return
    if found := report.trade_off:
        yield Section("Quality against cost", partial(trade_off.details, found), "trade-off")
    if report.best:
        yield Section("", partial(race.details, report, report.best), "opening")
    sections = [
        Section(_outcome(each), partial(comparison.details, report, place))
        for place, each in enumerate(report.comparisons)
    ]
    if has_choices := choices.has_choices(report):
        first = race.final_place(report, report.best) if report.best else 0
        yield Tabs(sections, partial(choices.views, report), choices.whole_run(report), first)
    else:
        yield from (replace(each, title="") for each in sections)
    if any(report.grades.values()):
        is_repeat = len(sections) > 1  # each view of the page has the checks on its two arms
        title = "Checks on each answer" + ", for all the arms" * is_repeat
        yield Section(title, partial(grades.details, report), "grades", is_folded=is_repeat)
    if not has_choices:
        yield TaskList(report)
    yield from run.sections(report)


def _opening(report: Report) -> Prose:
    """Return the verdict and what to do about it, or else a count of the decisions."""
    if len(results := report.comparisons) == 1:
        return comparison.verdict(results[0], "essential")
    actions = Counter(result.decision.action for result in results)
    counts = ", ".join(f"{count:,} {action}" for action, count in actions.most_common())
    lines = [Paragraph(f"{len(results)} comparisons. The decisions: {counts}.", "headline")]
    if report.has_verdicts and len({result.baseline for result in results}) > 1:
        tip = "`judge rank` puts the arms in order, and --baseline ARM compares with one."
        lines.append(Paragraph(tip))
    return Prose(lines, "essential")


def _by_urgency(report: Report) -> list[Comparison]:
    """Return the comparisons, with those that fail the command first."""
    return sorted(
        report.comparisons,
        key=lambda each: (each.verdict != "invalid", each.decision.claim_passed is not False),
    )


def _outcome(result: Comparison) -> str:
    return f"{result.candidate} against {result.baseline}: {result.verdict}"


def _comparisons(report: Report) -> Prose:
    """Return a line for each of several comparisons."""
    lines = []
    for result in _by_urgency(report):
        found, (advice, stop, why) = _outcome(result), result.decision.why.partition(". ")
        if result.verdict != "invalid" and (effect := result.effect):
            is_delta = result.rule.metric == "delta"
            size = f"{signed_range(effect)} points" if is_delta else f"wins {rate_range(effect)}"
            found += f", {size}, n={effect.n:,}"
        lines.append(Paragraph(f"{found}. {advice}{stop}", "item", 3, advice=why))
    # With nothing to gate, the trade-off's lines give the same figures, and the costs too.
    is_told = report.trade_off and not report.claim and report.is_valid
    priority: Priority = "detail" if is_told else "essential"
    return Prose(lines, priority, noun="comparison", least=2, is_joined=True)


def _kinds_of_question(report: Report) -> Prose:
    """Return the two slices that a study of retrieval against synthesis is about."""
    (result,), lines = report.comparisons, []
    slices = {"Cross-source": result.cross_source_advantage, "Off-schema": result.off_schema}
    for name, part in slices.items():
        if part and part.delta and result.verdict != "invalid":
            relative = "" if part.relative_delta is None else f" ({part.relative_delta:+.1%})"
            size = f"{signed_range(part.delta)} points{relative}, n={part.delta.n:,}"
            lines.append(Paragraph(f"{name} questions: {size}.", "item"))
    return Prose(lines, "summary", noun="figure", least=0, is_joined=True, is_digest=True)


def _examples(report: Report) -> Prose:
    """Return the worst tasks of one comparison, so that A means one arm in all the reasons.

    Where the candidate lost no task, the examples are answers that failed a check.
    """
    for result in _by_urgency(report):
        if result.verdict != "invalid" and result.regressions:
            worst = comparison.worst_tasks(report, result)
            return replace(worst, priority="example", is_digest=True)
    return grades.worst_answers(report)
