"""The layout of a project's history."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from judge.analysis.wording import counted, dollars, rate_range, signed_range
from judge.results.figures import Estimate
from judge.results.history import History, PastRun
from judge.views.document import Chart, Charts, Document, Paragraph, Prose, Table, bullets, sentence
from judge.views.layouts.cautions import cautions
from judge.views.layouts.shared import short_time

_CAPTION = (
    "A line joins runs only if they have the same judge, rubric and tasks. A grey dot cannot be "
    "compared with the latest run of its kind."
)


def lay_out(history: History) -> Document:
    folders = dict.fromkeys(run.folder for run in history.runs)
    numbers = {folder: number for number, folder in enumerate(folders, 1)}
    comparable = "All have the same judge, rubric and tasks."
    if (series := max(run.series for run in history.runs)) > 1:
        comparable = (
            f"They form {series} series, which differ in judge, rubric or tasks. "
            "Compare runs only within a series."
        )
    headline = f"{counted(len(numbers), 'run')}, oldest first. {comparable}"
    blocks = (
        sentence(headline, "headline", "essential"),
        Charts(lambda: _charts(history, numbers)),
        _latest_runs(history, numbers),
        _table(history, numbers, has_several_series=series > 1),
        bullets(f"Run {number}: {folder}" for folder, number in numbers.items()),
        cautions(history),
    )
    arms = {arm for r in history.runs for arm in (r.baseline, r.candidate, *r.pass_rates) if arm}
    return Document(history.name, blocks, stem="history", names=arms)


def _latest_runs(history: History, numbers: dict[str, int]) -> Prose:
    """Return the table's rows as sentences, of which the short form keeps the latest."""
    firsts = {run.folder: run for run in reversed(history.runs)}  # a run may have several rows
    lines = []
    for run in reversed(history.runs):
        found = ", ".join(filter(None, [run.verdict, _effect(run)]))
        parts = [": ".join(filter(None, [_arms(run), found])), _pass_rates(run)]
        parts += [f"claim: {run.claim}"] if run.claim else []
        parts += [] if run.cost_usd is None else [dollars(run.cost_usd)]
        start = f"Run {numbers[run.folder]}, {short_time(run.time)} UTC"
        start += f", at {_commit(run)}" if run.commit else ""
        start += f", {_change(run)}" if run.changed and run is firsts[run.folder] else ""
        text = f"{start}: {'; '.join(filter(None, parts))}."
        lines.append(Paragraph(text, "item", 3, advice=f"({run.folder})"))
    return Prose(lines, "summary", noun="result", least=2, is_reversed=True, is_digest=True)


def _table(history: History, numbers: dict[str, int], has_several_series: bool) -> Table:
    runs = history.runs
    series = [f"{run.series}: {_change(run)}" if run.changed else run.series for run in runs]
    columns: dict[str, Sequence[object]] = {
        "Run": [numbers[run.folder] for run in runs],
        "Time (UTC)": [short_time(run.time) for run in runs],
        "Commit": list(map(_commit, runs)) if any(run.commit for run in runs) else [],
        "Arms": list(map(_arms, runs)),
        "Verdict": [run.verdict or "" for run in runs],
        "Effect": list(map(_effect, runs)),
        "Pass rates": list(map(_pass_rates, runs)),
        "Claim": [run.claim or "" for run in runs],
        "Cost of the run": [dollars(run.cost_usd) for run in runs],
        "Series": series if has_several_series else [],
    }
    return Table.of_columns({name: cells for name, cells in columns.items() if any(cells)})


def _commit(run: PastRun) -> str:
    return run.commit[:7] + " with changes" * bool(run.has_changes) if run.commit else "unknown"


def _arms(run: PastRun) -> str:
    if run.contenders:
        return f"best: {' or '.join(run.contenders)}"
    return f"{run.candidate} against {run.baseline}" if run.baseline else ""


def _effect(run: PastRun) -> str:
    if run.verdict == "invalid" or run.win_rate is None:
        return ""
    size = signed_range(run.delta) if run.delta else f"win rate {rate_range(run.win_rate)}"
    return f"{size}, n={(run.delta or run.win_rate).n:,}"


def _pass_rates(run: PastRun) -> str:
    return "; ".join(
        f"{arm}, {check}: {rate_range(rate)}, n={rate.n:,}"
        for arm, checks in run.pass_rates.items()
        if run.verdict != "invalid"
        for check, rate in checks.items()
    )


def _change(run: PastRun) -> str:
    return f"not comparable with the {run.kind} before (other {', '.join(run.changed)})"


def _charts(history: History, numbers: dict[str, int]) -> Iterator[Chart]:
    """Yield a chart of each figure that any valid run has. Each of its lines is of one series."""
    entries = Counter(run.folder for run in history.runs)
    lines: dict[str, dict[Hashable, dict[int, Any]]] = defaultdict(lambda: defaultdict(dict))
    # A line that passed over a run of another series would seem to join it, so each change ends it.
    changes: Counter[str] = Counter()
    stretches = {}
    for run in {run.folder: run for run in history.runs}.values():
        changes[run.kind] += bool(run.changed)
        stretches[run.folder] = run.kind, changes[run.kind]
    latest_series = {run.kind: run.series for run in history.runs}

    def add(title: str, line: Hashable, run: PastRun, label: str, value: Estimate) -> None:
        number, is_current = numbers[run.folder], run.series == latest_series[run.kind]
        point = {"x": number, "label": f"Run {number}, {label}", "current": is_current}
        lines[title][stretches[run.folder], line][number] = point | value.model_dump()

    for run in (run for run in history.runs if run.verdict != "invalid"):
        # A lone candidate is followed from run to run even if its name changes.
        arms = run.baseline, run.candidate if entries[run.folder] > 1 else None
        for title, effect in (("Delta", run.delta), ("Win rate", run.win_rate)):
            if effect:
                add(title, arms, run, f"{run.candidate} against {run.baseline}", effect)
        for arm, checks in run.pass_rates.items():
            for check, rate in checks.items():
                add(f"Pass rate: {check}", arm, run, arm, rate)
    for title, own in lines.items():
        spec = {
            "kind": "timeline",
            "lines": [list(points.values()) for points in own.values()],
            "runs": len(numbers),
            "axis": "Points: candidate minus baseline" if title == "Delta" else title,
            "percent": title != "Delta",
            "level": {"Delta": 0, "Win rate": 0.5}.get(title),
        }
        yield Chart(title, _CAPTION, spec)
