"""The layout of a task file that was written."""

from judge.analysis.wording import counted, dollars, percent, tally
from judge.results.task_writing import WrittenTasks
from judge.views.document import Document, Paragraph, Prose, Table, sentence

_NOT_THE_TRAFFIC = (
    "The tasks favour rare topics, failures and complaints, so a pass rate on them is not "
    "production's. `judge grade --sample N` measures that."
)


def lay_out(result: WrittenTasks) -> Document:
    is_traffic, tags = result.source == "traffic", result.tags
    source = counted(result.read, "request" if is_traffic else "document")
    headline = f"Wrote {counted(result.tasks, 'task')} to {result.file}, from {source}."
    if result.units < result.tasks:
        headline += (
            f" A {'session' if is_traffic else 'document'} counts once, so n is {result.units:,}."
        )
    columns = {
        "Tag": [each.tag for each in tags],
        "Tasks": [f"{each.tasks:,}" for each in tags],
        "Of the tasks": [percent(each.share) for each in tags],
    }
    if is_traffic:
        columns["Of the traffic"] = [percent(each.traffic_share) for each in tags]
    dropped = "Left out" if is_traffic else "Questions dropped"
    lines = [f"{dropped}: {tally(result.dropped)}."] * bool(result.dropped)
    if result.model:
        lines.append(
            f"{result.model} wrote and checked them ({counted(result.calls, 'call')}, cost "
            f"{dollars(result.cost_usd)}). Read some before you rely on them."
        )
    lines += [f"Replaced by marks: {tally(result.redacted)}."] * bool(result.redacted)
    lines += [_NOT_THE_TRAFFIC] * (is_traffic and bool(result.dropped))
    blocks = (
        sentence(headline, "headline", "essential"),
        Table.of_columns(columns, priority="summary", noun="tag"),
        Prose(
            [Paragraph(line, "item") for line in [*lines, *result.notes]], "summary", noun="note"
        ),
    )
    return Document("Tasks", blocks)
