"""The layout of a plan."""

from collections.abc import Iterator

from judge.analysis.wording import counted, decimal, dollars, percent
from judge.results.plan import Plan
from judge.views.document import Block, Document, Paragraph, Prose, Table
from judge.views.layouts.cautions import cautions, note


def lay_out(plan: Plan) -> Document:
    return Document("Plan", [*_blocks(plan)])


def _blocks(plan: Plan) -> Iterator[Block]:
    yield Prose([*_opening(plan)], "essential")
    yield Prose([*_stages(plan)], "summary", noun="stage", is_joined=True)
    if plan.ways:
        lead = f"If the true effect is {_effect(plan, plan.ways[0].effect)}:"
        yield Prose([*_ways(plan)], "summary", lead=lead, noun="way", least=2)
    if plan.recommendation:
        rows = [
            [
                d.tasks,
                d.repeats,
                d.judge_calls,
                dollars(d.cost_usd),
                _effect(plan, d.detectable_effect),
            ]
            for d in (plan.recommendation, *plan.alternatives)
        ]
        header = ["Tasks", "Repeats", "Judge calls", "Cost", "Smallest effect found"]
        yield Table(header, rows, title="The recommended design, and its alternatives")
    yield cautions(plan, milder=map(note, plan.unknown.values()))


def _opening(plan: Plan) -> Iterator[Paragraph]:
    cost = "at an unknown cost" if plan.cost_usd is None else f"for about {dollars(plan.cost_usd)}"
    finds = (
        f" With {counted(plan.tasks, 'task')}, the smallest effect that is found "
        f"{percent(plan.power)} of the time is {_effect(plan, plan.detectable_effect)}."
    )
    compares = any(stage.stage == "judging" for stage in plan.stages)
    yield Paragraph(f"{counted(plan.calls, 'call')}, {cost}.{finds * compares}", "headline")
    if plan.gate_advice:
        yield Paragraph(plan.gate_advice, "strong")
    if best := plan.recommendation:
        design = f"{counted(best.tasks, 'task')} and {counted(best.repeats, 'repeat')}"
        calls = counted(best.judge_calls, "judge call")
        cost = "" if best.cost_usd is None else f" for {dollars(best.cost_usd)}"
        finds = _effect(plan, best.detectable_effect)
        yield Paragraph(f"Use {design}: {calls}{cost}, enough to find {finds}.", "strong")


def _stages(plan: Plan) -> Iterator[Paragraph]:
    for each in plan.stages:
        cost = "with no known price" if each.cost_usd is None else dollars(each.cost_usd)
        text = f"{each.stage}: {counted(each.calls, 'call')} to {each.model}, {cost}."
        tokens = (
            f"Tokens: {decimal(each.input_tokens, 0)} in, {decimal(each.output_tokens, 0)} out."
        )
        yield Paragraph(text, "item", 2, detail=tokens)


def _ways(plan: Plan) -> Iterator[Paragraph]:
    for way in plan.ways:
        method = "Stopping early" if way.stop_early else "Judging every task"
        calls = counted(way.judge_calls, "judge call") + " on average" * way.stop_early
        cost = calls + f" ({way.repeats} repeats of every task)" * (way.repeats > 1)
        yield Paragraph(f"{method} finds it {way.power:.0%} of the time, with {cost}.", "item")


def _effect(plan: Plan, size: float | None) -> str:
    if size is None:
        return "beyond the scale"
    return (
        f"{size:.2f} points" if plan.metric == "delta" else f"a win rate of {percent(0.5 + size)}"
    )
