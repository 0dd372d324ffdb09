"""Lays out a race: its answer, how each arm stands, and each pair that met."""

from collections.abc import Iterator

from rich.cells import cell_len

from judge.analysis.wording import counted, decimal, dollars, rate_range, signed_range, some_of
from judge.results.figures import Estimate
from judge.results.report import Best, Report
from judge.views.document import TEXT_COLUMNS, Block, Chart, Charts, Paragraph, Prose, Table
from judge.views.layouts.shared import forest


def headline(best: Best) -> Prose:
    """Return the answer. The short form also ends with it, in `last_line`, for scripts."""
    tone = "adopt" if best.arm else "undecided"
    return Prose([Paragraph(best.summary, "headline", most_lines=3)], "essential", tone=tone)


def standings(report: Report, best: Best) -> Prose:
    """Return a line for each arm: first those that are not ruled out, then who beat the others."""
    lines = []
    for arm in dict.fromkeys([*best.contenders, *best.arms]):
        standing, sentences = best.arms[arm], []
        if arm in best.contenders and arm != best.arm:
            cost = standing.cost_usd
            price = "" if cost is None else f", {dollars(1000 * cost)} per 1,000"
            size = f"{decimal(standing.mean_chars, 0)} characters an answer{price}"
            sentences.append(f"{arm} is not ruled out ({size}, n={standing.answers:,}).")
        if (by := standing.beaten_by) and (best.is_cycle or arm not in best.contenders):
            sentences.append(f"{by} beat {arm}{_lead(report, by, arm)}.")
        lines += [Paragraph(" ".join(sentences), "item", most_lines=3)] if sentences else []
    return Prose(lines, "summary", noun="arm", least=2, is_joined=True)


def _lead(report: Report, winner: str, loser: str) -> str:
    """Return the winner's lead on the estimate that decided, whose interval shows the win."""
    result = next(c for c in report.comparisons if {c.baseline, c.candidate} == {winner, loser})
    if (lead := result.lead) is None:
        return ""
    is_delta = lead is result.delta
    if winner != result.candidate:
        top = 0 if is_delta else 1
        low, high = top - lead.high, top - lead.low
        lead = Estimate(estimate=top - lead.estimate, low=low, high=high, n=lead.n)
    over = f" over {counted(lead.n, 'task')}"
    if is_delta:
        return f"{over}, by {signed_range(lead)} points"
    return f"{over}, with a win rate of {rate_range(lead)}"


def last_line(best: Best) -> Paragraph:
    """Return the race's answer in one line of a terminal."""
    if cell_len(best.summary) <= TEXT_COLUMNS:
        return Paragraph(best.summary, "strong")
    if not best.is_valid:
        return Paragraph("Invalid: the race did not finish, or lost too many pairs.", "strong")
    if best.arm:
        return Paragraph(
            f"The best of {len(best.arms)} arms is {best.arm}.", "strong", most_lines=1
        )
    if best.is_cycle:
        opening = "No arm is the best, as these beat each other in a cycle:"
    elif best.doubts:
        opening = "No arm is shown to be the best. It is one of"
    else:
        opening = f"These {len(best.contenders)} of {len(best.arms)} arms cannot be told apart:"
    return Paragraph(f"{opening} {some_of(best.contenders)}.", "strong", most_lines=1)


def details(report: Report, best: Best) -> Iterator[Block]:
    """Yield a row for each arm, those that are not ruled out first, and a chart of the pairs."""
    rows = []
    for arm in dict.fromkeys([*best.contenders, *best.arms]):
        own = best.arms[arm]
        if arm in best.contenders:
            standing = "The best" if arm == best.arm else "Not ruled out"
        else:
            standing = f"Beaten by {own.beaten_by}" if own.beaten_by else "Ruled out"
        cost = dollars(None if own.cost_usd is None else 1000 * own.cost_usd)
        rows.append([arm, standing, decimal(own.mean_chars, 0), cost, own.answers])
    yield Table(["Arm", "Standing", "Mean characters", "Cost of 1,000 answers", "Answers"], rows)
    rates = [(f"{c.candidate} against {c.baseline}", c.win_rate) for c in report.comparisons]
    spec = forest(rates, "Win rate of the arm named first", True, line=0.5)
    for place, row in enumerate(spec["rows"]):
        row["chooses"] = {"comparison": str(place), "judge": ""}
    caption = "A beaten arm leaves the race, so pairs meet on different numbers of tasks."
    caption += " Click a pair's bar to choose it below." * (len(rates) > 1)
    yield Charts(lambda: [Chart("Each pair that met", caption, spec)])


def final_place(report: Report, best: Best) -> int:
    """Return the place, among the comparisons, of the leader's longest. The page opens on it."""
    leader = best.contenders[:1]
    lengths = [
        each.tasks.scored * (leader in ([each.baseline], [each.candidate]))
        for each in report.comparisons
    ]
    return max(range(len(lengths)), key=lengths.__getitem__, default=0)
