"""Describes the charts of a comparison. assets/charts.js draws the descriptions as SVG."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from judge.analysis.tasks.details import length_ratios, length_trend
from judge.analysis.wording import rate_range
from judge.results.comparison import Comparison
from judge.results.figures import Estimate
from judge.views.document import Chart
from judge.views.layouts.shared import forest

_MOST_DOTS = 300
_MOST_TAGS_UNFOLDED = 12


def effect_chart(result: Comparison) -> Chart:
    """Describe the effect beside no difference, the margin and the smallest effect that counts."""
    spec = _effects(result, [("", result.effect)]) | {
        "kind": "headline",
        "margin": result.rule.margin,
        "least": result.rule.min_effect,
        "sides": [f"{result.baseline} is better", f"{result.candidate} is better"],
    }
    reading = "If the bar crosses the line, either arm may be the better one."
    if result.rule.direction == "pairs_won":
        reading = f"The verdict rests on the share of pairs won, {rate_range(result.lead)}."
    caption = (
        f"The true difference very likely lies on the bar. {reading} The shaded band is too small "
        "a difference to matter."
    ) + " The dotted lines mark the smallest effect that counts." * bool(result.rule.min_effect)
    return Chart(result.summary, caption, spec, "wide")


def comparison_charts(result: Comparison, table: pd.DataFrame) -> Iterator[Chart]:
    """Yield the other charts of a comparison. `table` has a row for each of its tasks."""
    metric = result.rule.metric
    yield from _parts(result)
    if not (scored := table.dropna(subset=metric)).empty:
        yield _by_task(result, scored, len(table))
        swapped = scored.dropna(subset=["win_rate_as_first", "win_rate_as_second"])
        yield from _orders(result, swapped, len(table))
        yield from _variance(result)
        measured = scored.dropna(subset=["chars_baseline", "chars_candidate"])
        yield from _length(result, measured, len(table))


def _parts(result: Comparison) -> Iterator[Chart]:
    """Yield the result by criterion, judge and tag. Of many tags, a second chart has them all."""

    def effects(parts: Mapping[str, Any]) -> dict[str, Estimate | None]:
        return {name: getattr(part, result.rule.metric) for name, part in parts.items()}

    criteria = effects(result.by_criterion if len(result.by_criterion) > 1 else {})
    judges, tags = effects(result.panel.alone if result.panel else {}), effects(result.by_tag)
    others = [(f"Criterion: {name}", effect) for name, effect in criteria.items()]
    others += [(f"Judge: {name}", effect) for name, effect in judges.items()]

    def spec(rows: list[tuple[str, Estimate | None]], shown: list[str]) -> dict[str, Any]:
        named = [("All tasks", result.effect), *rows, *((f"Tag: {t}", tags[t]) for t in shown)]
        described = _effects(result, named)
        for row in described["rows"]:
            kind, _, name = row["label"].partition(": ")
            if kind in ("Tag", "Judge"):
                row["chooses"] = {kind.lower(): name}
        return described

    caption = "A bar that crosses the line could be chance. Of many bars, one may miss it by luck."
    caption += " Click a tag's bar to list its tasks." * bool(tags)
    exploratory, shown, note = " (exploratory)" * result.rule.sequential, list(tags), ""
    if len(tags) > _MOST_TAGS_UNFOLDED:
        estimates = {tag: effect.estimate for tag, effect in tags.items() if effect}
        shown = sorted(estimates, key=estimates.__getitem__)[:_MOST_TAGS_UNFOLDED]
        note = f" These are the {len(shown)} lowest of {len(tags):,} tags."
    if any([*criteria.values(), *judges.values(), *tags.values()]):
        yield Chart(f"The result in parts{exploratory}", caption + note, spec(others, shown))
    if note:
        yield Chart(f"All {len(tags):,} tags{exploratory}", caption, spec([], list(tags)), "folded")


def _drawn_note(drawn: int, tasks: int) -> str:
    """Return the sentence that a caption needs when its chart leaves tasks out."""
    return f" {drawn:,} of {tasks:,} tasks are drawn." if drawn < tasks else ""


def _axis(result: Comparison) -> str:
    if result.rule.metric == "delta":
        return f"Points: {result.candidate} minus {result.baseline}"
    return f"Win rate of {result.candidate}"


def _effects(result: Comparison, rows: list[tuple[str, Estimate | None]]) -> dict[str, Any]:
    is_rate = result.rule.metric == "win_rate"
    return forest(rows, _axis(result), is_rate, line=0.5 * is_rate)


def _by_task(result: Comparison, scored: pd.DataFrame, tasks: int) -> Chart:
    metric, is_rate = result.rule.metric, result.rule.metric == "win_rate"
    ordered = scored.sort_values([metric, "lowest_repeat"], kind="stable")
    places = np.unique(np.linspace(0, len(ordered) - 1, _MOST_DOTS).round().astype(int))
    shown = ordered.iloc[places]
    spec = {
        "kind": "dots",
        "x": (places + 1).tolist(),
        "y": shown[metric].tolist(),
        "low": shown["lowest_repeat"].tolist(),
        "high": shown["highest_repeat"].tolist(),
        "tasks": shown["task"].tolist(),
        "axes": ["Tasks, from worst to best", _axis(result)],
        "percent": [False, is_rate],
        "line": 0.5 * is_rate,
    }
    caption = "A dot is a task; its bar spans the repeats. Click one to open it."
    return Chart("Task by task", caption + _drawn_note(len(shown), tasks), spec)


def _orders(result: Comparison, swapped: pd.DataFrame, tasks: int) -> Iterator[Chart]:
    if not swapped.empty:
        rates = swapped[["win_rate_as_second", "win_rate_as_first"]]
        counts = ((12 * rates).round() / 12).value_counts()
        spec = {
            "kind": "bubbles",
            "x": counts.index.get_level_values(0).tolist(),
            "y": counts.index.get_level_values(1).tolist(),
            "counts": counts.tolist(),
            "axes": [
                f"Wins of {result.candidate} when shown {slot}" for slot in ("second", "first")
            ],
            "percent": [True, True],
        }
        caption = (
            "Larger circles hold more tasks. On the diagonal the order made no difference; "
            "above it the judge favoured the first slot."
        ) + _drawn_note(len(swapped), tasks)
        yield Chart("The two orders against each other", caption, spec)


def _variance(result: Comparison) -> Iterator[Chart]:
    if parts := result.noise.variance_shares:
        shares = list(parts.values())
        spec = {"kind": "bars", "labels": list(parts), "x": shares, "axis": "Share of the variance"}
        caption = "Only more tasks make up for the variance between tasks."
        yield Chart("Where the variance comes from", caption, spec)


def _length(result: Comparison, known: pd.DataFrame, tasks: int) -> Iterator[Chart]:
    ratios = length_ratios(known)
    if ratios.nunique() < 2:
        return
    known = known.assign(ratio=ratios)
    trend = length_trend(known)
    shown = known.sample(min(_MOST_DOTS, len(known)), random_state=0)
    spec = {
        "kind": "dots",
        "x": shown["ratio"].tolist(),
        "y": shown["win_rate"].tolist(),
        "tasks": shown["task"].tolist(),
        "trend": [trend["ratio"].tolist(), trend["win_rate"].tolist()],
        "axes": [
            f"Length of {result.candidate} ÷ {result.baseline}",
            f"Win rate of {result.candidate}",
        ],
        "percent": [False, True],
        "line": 0.5,
        "log": True,
    }
    caption = "The line joins the means of tasks of like length. If it rises, longer answers win."
    yield Chart("Length against preference", caption + _drawn_note(len(shown), tasks), spec)
