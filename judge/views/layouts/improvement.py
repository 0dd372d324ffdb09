"""The layout of the result of a search for a better prompt."""

from collections.abc import Iterator

from judge.analysis.wording import counted, shorten
from judge.results.improvement import Improvement
from judge.views.document import Block, Charts, Document, Paragraph, Prose, Table, sentence
from judge.views.layouts.cautions import cautions, check_cards, warning
from judge.views.layouts.report.charts import effect_chart
from judge.views.layouts.shared import change_range, spent_on


def lay_out(result: Improvement) -> Document:
    return Document(result.name, [*_blocks(result)], stem="improvement")


def _blocks(result: Improvement) -> Iterator[Block]:
    is_improved, sealed = result.verdict == "improved", result.sealed
    verdict = "Improved." if is_improved else "No gain shown."
    lines = [Paragraph(f"{verdict} {result.why}", "headline")]
    if sealed:
        lines.append(Paragraph(f"On the sealed part: {sealed.summary}"))
        for name, check in sealed.by_check.items():
            if delta := check.delta:
                change = f"{name}: {change_range(delta)} in pass rate, n={delta.n:,}."
                lines.append(Paragraph(change, "item"))
    yield Prose(lines, "essential", tone=sealed.decision.action if sealed else "keep")
    warnings = [warning(d.finding, d.advice) for d in result.doubts if d.status == "warning"]
    notes = [doubt for doubt in result.doubts if doubt.status != "warning"]
    yield cautions(result.model_copy(update={"doubts": notes}), warnings)
    if result.diff:
        changed = [line for line in result.diff.splitlines()[2:] if line.startswith(("+", "-"))]
        edits = [Paragraph(line, "verbatim") for line in changed]
        yield Prose(edits, "summary", title="The change", noun="changed line", least=0)
    if sealed and sealed.has_verdicts:
        yield Charts(lambda: [effect_chart(sealed)])
        yield check_cards(sealed)
    rows = [[each.prompt or "", each.rejected or "Tried."] for each in result.proposals]
    yield Table(["Prompt", "Outcome"], rows, title="Proposals")
    rejected = [each.rejected for each in result.proposals if each.rejected]
    effort = f"Tried {counted(result.tried, 'prompt')} on {counted(result.dev_tasks, 'dev task')}."
    if rejected:
        usual = shorten(max(rejected, key=rejected.count), 100)
        effort += f" Rejected {len(rejected):,}, such as: {usual}"
    yield sentence(f"{effort} Cost: {spent_on(result.calls, result.cost_usd)}.", priority="closing")
