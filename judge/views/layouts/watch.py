"""The layout of a watch over pass rates."""

from collections.abc import Iterator
from typing import Any

from judge.analysis.wording import counted, percent, rate_range, shorten
from judge.results.figures import Estimate
from judge.results.watch import Alarm, Watch
from judge.views.document import (
    Block,
    Chart,
    Charts,
    Document,
    Paragraph,
    Prose,
    Section,
    Table,
    TaskList,
    sentence,
)
from judge.views.layouts.cautions import cautions
from judge.views.layouts.shared import change_range

_CAUSES = {"system": "The system changed.", "judge": "The judge changed."}


def lay_out(result: Watch) -> Document:
    names = [period.name for period in result.periods]
    title = f"{names[0]} to {names[-1]}" if names[1:] else names[0]
    return Document(title, [*_blocks(result)], stem="watch")


def _blocks(result: Watch) -> Iterator[Block]:
    current = [alarm for alarm in result.alarms if alarm.state == "open"]
    past = [alarm for alarm in result.alarms if alarm.state != "open"]
    if current:
        first, *others = current
        yield Prose([Paragraph(f"Alarm: {_fall(first)}", "headline")], "essential", tone="keep")
        yield Prose([*map(Paragraph, _about(first))], "essential", is_joined=True)
        more = [Paragraph(f"Also, {_fall(a)}", "item", detail=" ".join(_about(a))) for a in others]
        yield Prose(more, "summary", noun="alarm")
    else:
        yield sentence(_without_an_alarm(result), "headline", "essential")
    latest = result.periods[-1]
    rows = [[name, _rate(c.pass_rate), c.ungraded] for name, c in latest.checks.items()]
    yield Table(["Check", "Latest pass rate", "No sure grade"], rows, "summary", noun="check")
    is_said = result.status == "blocked"
    yield cautions(result.model_copy(update={"doubts": result.doubts[is_said:]}))
    earlier = [
        Paragraph(f"{a.state.title()} in {a.until}: {_fall(a)}", "item", detail=" ".join(_about(a)))
        for a in past
    ]
    yield Prose(earlier, "summary", title="Earlier alarms", noun="earlier alarm")
    if current:
        yield _examples(current[0])
        advice = f"The alarm ends when the rate is back, or with --accept {latest.name}"
        yield Prose([Paragraph(advice, "verbatim")], "closing")
    yield Charts(lambda: _charts(result))
    yield Section("Every period", lambda: [_periods(result)], is_folded=True)
    if report := result.report_at_alarm:
        at = result.alarms[0].at
        yield sentence(f"The page lists the tasks of {at}, which raised the alarm.", "strong")
        yield TaskList(report)


def _without_an_alarm(result: Watch) -> str:
    name = result.periods[-1].name
    if result.status == "blocked":
        return f"Blocked: {result.doubts[0].in_words}"
    if result.status == "first_period":
        return f"{name} is the only period, so there is nothing to compare it with yet."
    found = "No alarm is open" if result.alarms else "No alarm"
    return f"{found} after {counted(len(result.periods), 'period')}, up to {name}."


def _rate(rate: Estimate | None) -> str:
    return f"{rate_range(rate)} n={rate.n:,}" if rate else "unknown"


def _fall(alarm: Alarm) -> str:
    what = f"the pass rate of {shorten(alarm.check, 60)}"
    what += ", with ungraded answers as failures," * alarm.counts_ungraded
    was, now = (f"{percent(r.estimate)} (n={r.n:,})" for r in (alarm.before, alarm.after))
    when = f"in {alarm.at}" if alarm.at == alarm.since else f"from {alarm.since} on"
    return f"{what} fell from {was} to {now} {when}."


def _about(alarm: Alarm) -> Iterator[str]:
    """Yield the sentences on an alarm's cause."""
    mix = alarm.mix
    opening = _CAUSES.get(alarm.cause, "The cause is unknown.")
    if alarm.counts_ungraded:
        opening = {"system": "Requests failed.", "judge": "Grading failed."}.get(
            alarm.cause, opening
        )
    yield alarm.reason if mix and mix.explains_the_fall else f"{opening} {alarm.reason}"
    if mix:
        shares = f"from {percent(mix.share_before)} to {percent(mix.share_after)} of the tasks"
        within = "Too few are on earlier topics to compare within them."
        if change := mix.within_topics:
            within = f"Within topics, the rate changed by {change_range(change)}, n={change.n:,}."
        yield f"The topic '{mix.topic}' grew {shares}. {within}"


def _examples(alarm: Alarm) -> Prose:
    lines = [
        Paragraph(f"{shorten(each.question or each.task, 36)}: {shorten(said, 200)}", "item", 1)
        for each in alarm.failing
        if (said := each.answer or each.reason)
    ]
    return Prose(lines, "example", lead=f"Answers that did not pass in {alarm.at}:", is_digest=True)


def _periods(result: Watch) -> Table:
    rows = [
        [number, period.name, name, _rate(check.pass_rate), check.ungraded]
        for number, period in enumerate(result.periods, 1)
        for name, check in period.checks.items()
    ]
    return Table(["Period", "Name", "Check", "Pass rate", "No sure grade"], rows)


def _charts(result: Watch) -> Iterator[Chart]:
    """Yield each check's rate over time, those with an alarm first."""
    numbers = {period.name: number for number, period in enumerate(result.periods, 1)}
    checks = (check for period in result.periods for check in period.checks)
    for check in dict.fromkeys([*(alarm.check for alarm in result.alarms), *checks]):
        alarms = [alarm for alarm in result.alarms if alarm.check == check]
        spans = [
            range(numbers[a.since], numbers.get(a.until or "", len(numbers)) + (a.state != "ended"))
            for a in alarms
        ]
        lines: list[list[dict[str, Any]]] = [[]]
        for period, number in zip(result.periods, numbers.values(), strict=True):
            if rate := check in period.checks and period.checks[check].pass_rate:
                point = {"x": number, "label": period.name, "current": True}
                lines[-1].append(
                    point | rate.model_dump() | {"alarm": any(number in s for s in spans)}
                )
            else:
                lines.append([])
        level = next((a.before.estimate for a in alarms if not a.counts_ungraded), None)
        caption = f"Period 1 is {result.periods[0].name}. A gap is a period with no grade."
        caption += " Red marks the periods of an alarm." * bool(alarms)
        caption += " The line is the rate before it." * (level is not None)
        spec = {"kind": "timeline", "lines": lines, "runs": len(numbers), "level": level}
        if any(lines):
            axes = {"axis": "Pass rate", "across": "Period, oldest first", "percent": True}
            yield Chart(check, caption, spec | axes)
