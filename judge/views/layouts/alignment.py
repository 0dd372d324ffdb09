"""The layout of the result of fitting a judge to labels."""

from collections.abc import Iterator

from judge.analysis.wording import counted, dollars, percent, shorten
from judge.results.alignment import Alignment, AlignmentCost, Disagreement, Trial
from judge.results.figures import Estimate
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
from judge.views.layouts.cautions import cautions, note
from judge.views.layouts.shared import forest, spent_on


def lay_out(result: Alignment) -> Document:
    return Document(result.name, [*_blocks(result)], stem="alignment")


def cost_line(cost: AlignmentCost) -> str:
    """Return the sentence that is shown before anything is spent."""
    price = "an unknown price" if cost.estimated_usd is None else dollars(cost.estimated_usd)
    return (
        f"Trying examples and guidance takes up to {counted(cost.planned_calls, 'call')}, "
        f"estimated at {price}. --no-calls leaves them out."
    )


def _blocks(result: Alignment) -> Iterator[Block]:
    held_out, has_changes = result.held_out, bool(result.changes or result.unproven_changes)
    verdict = f"{'Improved' if result.verdict == 'improved' else 'No gain shown'}: {result.why}"
    agreement = f"The judge agrees with {percent(held_out.before)} of the labels"
    if has_changes:  # the verdict gives the agreement before and after
        agreement = f"The gain is {_points(held_out.gain)} points"
    agreement += f", on {counted(held_out.tasks, 'held-out task')}."
    yield Prose([Paragraph(verdict, "headline"), Paragraph(agreement)], "essential")
    if has_changes:
        gains = [("Gain", held_out.gain), ("Beyond chance", held_out.gain_beyond_chance)]
        caption = "On the held-out tasks. The changes are made only if both bars clear the line."
        chart = Chart("Agreement with the labels", caption, forest(gains, "Gain", True, line=0))
        yield Charts(lambda: [chart])
    changes = [Paragraph(each, "item", 2) for each in result.changes]
    yield Prose(changes, "summary", title="Changes made", noun="change", is_joined=True)
    yield bullets(result.unproven_changes, "Changes chosen, and not made")
    yield cautions(result, milder=_labels_needed(result))
    title = f"Changes tried on {counted(result.fitting_tasks, 'task')}"
    trials = [*map(_trial, result.trials)]
    yield Table(["Change", "Gain in points", "n", "Outcome"], trials, title=title)
    rows = [["Agreement with the labels before", percent(held_out.before)]]
    if has_changes:
        rows += [
            ["Agreement after", percent(held_out.after)],
            ["Gain in points", _points(held_out.gain)],
            ["Gain beyond chance", _points(held_out.gain_beyond_chance)],
            ["Verdicts that changed", percent(held_out.changed)],
        ]
    title = f"Measured once on {counted(held_out.tasks, 'other task')}"
    yield Table(["", f"n = {held_out.gain.n:,}"], rows, title=title)
    if found := [*map(_disagreement, result.disagreements)]:
        lead = f"Judge and people disagree on {len(found):,} of {result.labels:,}:"
        yield Prose(found, "example", title="Disagreements", lead=lead)
    else:
        yield sentence(f"Judge and people disagree on none of {counted(result.labels, 'pair')}.")
    if (cost := result.cost) and cost.calls:
        yield sentence(f"Cost: {spent_on(cost.calls, cost.spent_usd)}.", priority="closing")


def _labels_needed(result: Alignment) -> Iterator[Paragraph]:
    """Yield the note on how many labels would show a gain, unless one is already shown."""
    if needed := result.labels_needed:
        yield note(
            f"About {needed.labels:,} labels in all would show a gain of {100 * needed.gain:.1f} "
            f"points four times in five. There are {result.labels:,}."
        )


def _disagreement(pair: Disagreement) -> Paragraph:
    question = f" {shorten(pair.question, 80)}" if pair.question else ""
    text = (
        f"Task {shorten(pair.task, 30)}, {' against '.join(pair.arms)}: people chose "
        f"{pair.people or 'neither'}, and the judge {pair.judge or 'neither'}.{question}"
    )
    return Paragraph(text, "item", 2, quote=_reason_for(pair))


def _reason_for(pair: Disagreement) -> str:
    """Return one of the judge's reasons, from the order in which the pair's arms are named."""
    in_order = (each for each in pair.reasons if f"A is {pair.arms[0]}) " in each)
    if reason := next(in_order, None):
        return f"Its reason: {shorten(reason, 300)}"
    return f"From the other order only: {shorten(pair.reasons[0], 300)}" if pair.reasons else ""


def _trial(trial: Trial) -> list[object]:
    if trial.gain is None:
        return [trial.change, "", "", f"not tried. {trial.why_not_tried}"]
    outcome = "chosen" if trial.kept else "not chosen"
    return [trial.change, f"{100 * trial.gain:+.1f}", trial.tasks, outcome]


def _points(gain: Estimate) -> str:
    return f"{100 * gain.estimate:+.1f} [{100 * gain.low:+.1f}, {100 * gain.high:+.1f}]"
