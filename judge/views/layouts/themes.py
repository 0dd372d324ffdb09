"""The layout of an explanation, and of the themes that a comparison shows."""

from collections.abc import Iterator, Sequence

from judge.analysis.wording import counted, p_value, percent, rate_range, shorten
from judge.results.themes import Explanation, Theme, ThemeExample
from judge.views.document import (
    Block,
    Chart,
    Charts,
    Document,
    Paragraph,
    Prose,
    Table,
    TaskList,
    bullets,
    sentence,
)
from judge.views.layouts.cautions import cautions
from judge.views.layouts.shared import change_range, forest, spent_on

_THEMES_IN_A_LINE = 3
_KINDS = {"reasons": "reasons", "trait": "measured", "checked": "checked by a model"}


def lay_out(result: Explanation) -> Document:
    return Document(result.name, [*_blocks(result)], stem="explanation", names=result.arms)


def _blocks(result: Explanation) -> Iterator[Block]:
    yield sentence(_finding(result), "headline", "essential")
    lines = [_line(number, theme) for number, theme in enumerate(result.themes, 1)]
    yield Prose(lines, "summary", noun="theme", least=3, is_digest=True)
    if result.dropped:
        names = "; ".join(theme.name for theme in result.dropped)
        yield sentence(
            f"Dropped, as the other tasks did not confirm it: {names}.", "plain", "summary"
        )
    yield cautions(result)
    if result.calls:
        yield sentence(f"Cost: {spent_on(result.calls, result.cost_usd)}.", "plain", "closing")
    if result.themes:
        yield Charts(lambda: [_chart(result.themes)])
        yield table_of(result.themes, "Themes")
    for number, theme in enumerate(result.themes, 1):
        asked = [Paragraph(f"As a check (--save {number}): {theme.ask}")] * bool(theme.ask)
        yield Prose([*map(_example, theme.examples), *asked], title=f"{number}. {theme.name}")
    if result.dropped:
        yield table_of(result.dropped, "Dropped themes", lists_tasks=False)
    yield bullets(_how_to_read(result))
    if result.report:
        yield TaskList(result.report, result)


def _finding(result: Explanation) -> str:
    baseline, candidate = result.arms[0], result.arms[-1]
    lost, tasks = result.lost, counted(result.tasks, "task")
    if result.source == "verdicts":
        said = f"{candidate} lost {lost[candidate]:,} and won {lost[baseline]:,} of {tasks}"
        said += f" against {baseline}."
    elif baseline == candidate:
        said = f"{candidate} failed a check on {lost[candidate]:,} of {tasks}."
    else:
        said = f"{candidate} failed a check on {lost[candidate]:,} of {tasks}, and {baseline} on "
        said += f"{lost[baseline]:,}."
    if not result.themes:
        return f"{said} No theme was found."
    is_shown = baseline == candidate or any(theme.favours for theme in result.themes)
    return said if is_shown else f"{said} No theme is shown to favour either arm."


def _line(number: int, theme: Theme) -> Paragraph:
    side = f"favours {theme.favours}" if theme.favours else "may be chance"
    rates = ", ".join(f"{arm} {rate_range(rate)}" for arm, rate in reversed(theme.rates.items()))
    n = next(iter(theme.rates.values())).n
    tasks = counted(len(theme.tasks), "task") + f", {side}" * (theme.difference is not None)
    shown = theme.examples[0] if theme.examples else None
    quote = f"{shorten(shown.task, 40)}: {shown.reason or shown.answer or ''}" if shown else ""
    text = f"{number}. {theme.name} ({tasks}): {rates}, n={n:,}."
    return Paragraph(text, most_lines=3, quote=quote.rstrip(": "))


def _example(example: ThemeExample) -> Paragraph:
    parts = [shorten(example.task, 100)]
    parts += (
        [example.question] if example.question and example.question[:90] != parts[0][:90] else []
    )
    said = [f"Held against {example.arm}: {example.reason}."] * bool(example.reason)
    said += [f'{example.arm} answered: "{example.answer}"'] * bool(example.answer)
    return Paragraph(": ".join(parts), "item", quote=" ".join(said))


def _how_to_read(result: Explanation) -> Iterator[str]:
    kinds = {theme.kind for theme in result.themes}
    if "reasons" in kinds:
        yield (
            "A theme from reasons is named after its most typical one. Its rate is the share of "
            "the tasks that the arm lost or failed for such a reason."
        )
    if kinds - {"reasons"}:
        yield (
            "The rate of a measured or checked theme is the share of the arm's answers that have "
            "it. A trait that goes with the losses need not be their cause."
        )


def _chart(themes: Sequence[Theme]) -> Chart:
    rates = [(n, t.name, arm, r) for n, t in enumerate(themes, 1) for arm, r in t.rates.items()]
    rows = [(f"{number}. {shorten(name, 40)}: {arm}", rate) for number, name, arm, rate in rates]
    spec = forest(rows, "Rate", True, line=0, plain=True)
    for row, (number, *_) in zip(spec["rows"], rates, strict=True):
        row["chooses"] = {"theme": str(number)}
    caption = "The share of the tasks on which each arm has a theme. Click a bar to list them."
    return Chart("Themes by arm", caption, spec)


def table_of(themes: Sequence[Theme], title: str, lists_tasks: bool = True) -> Table:
    """Return a table with a row for each theme, which gives its rate in each arm."""
    header = ["Theme", "From", "Tasks", *themes[0].rates, "n"]
    header += ["Difference", "p, corrected", "Favours"] * (themes[0].difference is not None)
    rows = []
    for number, theme in enumerate(themes, 1):
        rates = list(theme.rates.values())
        row = [f"{number}. {theme.name}", _KINDS[theme.kind], len(theme.tasks)]
        row += [*map(rate_range, rates), rates[0].n]
        if gap := theme.difference:
            row += [change_range(gap), p_value(gap.p_holm), theme.favours or "neither"]
        rows.append(row)
    chooses = [{"theme": str(number)} for number in range(1, len(rows) + 1)]
    return Table(header, rows, title=title, chooses=chooses * lists_tasks)


def top_themes(themes: Sequence[Theme]) -> Prose:
    """Return a comparison's weightiest themes as one paragraph of the short form."""

    def said(theme: Theme) -> str:
        rates = (f"{arm} {percent(rate.estimate)}" for arm, rate in reversed(theme.rates.items()))
        return f"{theme.name} ({', '.join(rates)})"

    text = f"Themes: {'; '.join(map(said, themes[:_THEMES_IN_A_LINE]))}."
    lines = [Paragraph(text, most_lines=2, advice="`judge explain` says more.", spare_lines=1)]
    return Prose(lines * bool(themes), "summary", is_joined=True, is_digest=True)
