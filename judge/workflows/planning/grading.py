"""How narrow a study's pass rates will be, and the plan of a study that only grades."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from judge.analysis.wording import counted, percent
from judge.readers.study.inputs import Inputs
from judge.records.units import in_units
from judge.results.doubts import METHOD
from judge.results.plan import Plan, Stage
from judge.stats.horizon import StoppingRule
from judge.stats.horizon_power import forecast
from judge.stats.pass_rates import pass_rate, tasks_to_settle
from judge.workflows.planning.estimate import ASSUMED_OUTPUT_TOKENS, estimate_work, total_cost
from judge.workflows.planning.sizing import MOST_SIMULATED, rate_to_show

_LARGEST_VARIANCE_OF_A_RATE = 0.25


def grading_notes(inputs: Inputs, units: int) -> Iterator[str]:
    """Yield what so many independent tasks can show about a pass rate."""
    study, alpha = inputs.study, inputs.study.decision.alpha
    if not study.checks:
        return
    half = pass_rate((np.arange(units) % 2).astype(float), alpha)
    yield (
        f"With {counted(units, 'task')}, a pass rate is known to within about "
        f"{percent((half.high - half.low) / 2)} at worst, and passing them all shows "
        f"{percent(pass_rate(np.ones(units), alpha).low)}."
    )
    for check, least in study.claim.min_pass_rate.items() if study.claim else ():
        if (needed := tasks_to_settle(1, least, alpha) or 0) > units:
            yield f"The claim on {check} cannot pass: {percent(least)} needs {needed:,} tasks."


def _ways_to_settle(inputs: Inputs, units: int, power: float) -> Iterator[str]:
    """Yield the power and the tasks of grading every task, and of stopping early, on each claim."""
    study, alpha = inputs.study, inputs.study.decision.alpha
    if study.decision.stop_early:
        yield "The study stops early, so these calls are the most that it can make."
    if study.claim is None or len(study.arms) > 1 or units > MOST_SIMULATED:
        return
    for check, least in study.claim.min_pass_rate.items():
        if (rate := rate_to_show(least, units, alpha, power)) is not None:
            rule = StoppingRule.for_pass_rate(least, units, alpha)
            early = forecast(rule, rate - least, rate * (1 - rate), study.seed)
            yield (
                f"If {rate:.1%} of answers pass {check}, grading all {units:,} tasks shows "
                f"{percent(least)} in {power:.0%} of studies. Stopping early does in "
                f"{early.power:.0%}, after {counted(round(early.mean_units), 'task')} on average."
            )


def plan_without_verdicts(inputs: Inputs, power: float) -> Plan:
    """Return the plan for a study in which only checks assess the answers."""
    study = inputs.study
    work = list(estimate_work(inputs, ASSUMED_OUTPUT_TOKENS))
    units = len(in_units(inputs.planned))
    unknown = {"detectable_effect": "No judge compares two arms, so there is no effect to find."}
    if unpriced := dict.fromkeys(each.model for each in work if each.cost_usd is None):
        unknown["cost_usd"] = f"Give a `price` for {', '.join(unpriced)} to see the cost."
    return Plan(
        name=study.name,
        tasks=units,
        calls=sum(each.calls for each in work),
        judge_calls=sum(each.calls for each in work if each.stage == "grading"),
        input_tokens=sum(each.input_tokens for each in work),
        output_tokens=sum(each.output_tokens for each in work),
        cost_usd=total_cost(work),
        stages=[Stage(**asdict(each)) for each in work],
        metric="win_rate",
        power=power,
        variance=_LARGEST_VARIANCE_OF_A_RATE,
        detectable_effect=None,
        doubts=METHOD.notes(
            [
                *grading_notes(inputs, units),
                *_ways_to_settle(inputs, units, power),
                "Tokens are estimates, for a first run. Your own code is not counted.",
            ]
        ),
        unknown=unknown,
    )
