"""The layout of a drift check."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from judge.analysis.reports.next_steps import after_drift_check
from judge.analysis.wording import shorten, signed_range, tally
from judge.results.drift import Drift, Moved, Shift
from judge.views.document import (
    Block,
    Chart,
    Charts,
    Document,
    Paragraph,
    Prose,
    Table,
    bullets,
    sentence,
)
from judge.views.layouts.cautions import cautions
from judge.views.layouts.shared import change_range, forest, p_and_n
from judge.workflows.drift.conclusion import MEASURES, level

_MOVED_SHOWN = 10
_IN_POINTS = ("score_level", "delta")
"""The other measures are shares."""


def lay_out(result: Drift) -> Document:
    return Document(result.name, [*_blocks(result)], stem="drift")


def _blocks(result: Drift) -> Iterator[Block]:
    # The reason that a measure raised an alarm begins with that measure's name.
    alarms = {
        n: r for n in result.shifts for r in result.reasons if r.startswith(f"{MEASURES[n]}:")
    }
    others = [Paragraph(reason) for reason in result.reasons if reason not in alarms.values()]
    yield sentence(after_drift_check(result), "headline")
    yield sentence(result.summary, "strong", "essential")
    yield Charts(lambda: _charts(result))
    yield _main_changes(result, list(alarms))
    yield bullets(alarms.values())
    yield replace(cautions(result, others), noun="finding", least=2)
    rows = [
        [MEASURES[n], level(n, s.old), level(n, s.new), _change(n, s), *p_and_n(s.change)]
        for n, s in result.shifts.items()
    ]
    yield Table(["Measure", "Before", "Now", "Change", "p, corrected", "n"], rows)
    moved = [*map(_moved, result.moved[:_MOVED_SHOWN])]
    things, outcome = ("Answers", "grade") if result.graded_check else ("Pairs", "winner")
    title = f"{things} that moved ({len(moved)} of {result.changed:,})"
    yield Prose(moved, "example", title=title, lead=f"The clearest changes of {outcome}:")
    this = f"This is check {result.check} against this baseline. " if result.check else ""
    yield sentence(
        f"{this}A corrected p below {result.alpha:.2g} counts as drift. The intervals are about "
        "all tasks like these, and not only these pairs, so they may include 0 even then."
    )


def _change(name: str, shift: Shift) -> str:
    return (signed_range if name in _IN_POINTS else change_range)(shift.change)


def _main_changes(result: Drift, alarms: list[str]) -> Prose:
    """Return the measures that raised an alarm, the surest first, or else the main measure."""

    def p(name: str) -> float:
        return 1.0 if (value := result.shifts[name].change.p_holm) is None else value

    main = [n for n in ("accuracy", "disagreement", "win_rate") if n in result.shifts][:1]
    lines = []
    for name in sorted(alarms, key=p) or main:
        shift = result.shifts[name]
        levels = f"from {level(name, shift.old)} to {level(name, shift.new)}"
        text = f"{MEASURES[name]}: {levels}, change {_change(name, shift)}, n={shift.change.n:,}."
        lines.append(Paragraph(text, "item"))
    return Prose(lines, "summary", noun="change", is_joined=True, is_digest=True)


def _moved(moved: Moved) -> Paragraph:
    old, new = Counter(moved.old), Counter(moved.new)
    where = f"with {moved.first} shown first" if moved.second else f"in {moved.first}"
    text = f"{shorten(moved.task, 30)}: from {' or '.join(old)} to {' or '.join(new)}, {where}"
    second = f"and {moved.second} second " if moved.second else ""
    return Paragraph(text, "item", 1, detail=f"{second}(before: {tally(old)}; now: {tally(new)})")


def _charts(result: Drift) -> Iterator[Chart]:
    shares = {name: s.change for name, s in result.shifts.items() if name not in _IN_POINTS}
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
