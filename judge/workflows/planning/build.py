"""Builds a Plan: a study's calls, cost and power, and the design that would reach a goal."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from judge.analysis.wording import counted, percent
from judge.readers.study.inputs import Inputs
from judge.readers.tables.text import AnyPath
from judge.records.units import in_units
from judge.results.doubts import METHOD, DoubtKind
from judge.results.plan import Design, Plan
from judge.stats.decision import thresholds_for
from judge.stats.forecast import forecast_pass_rate
from judge.stats.pass_rates import pass_rate, tasks_to_settle
from judge.stats.power import rate_to_show, typical_variance
from judge.stats.stopping import looks_of
from judge.study.spec import Study
from judge.workflows.planning.estimate import ASSUMED_OUTPUT_TOKENS, estimate_work, total_cost
from judge.workflows.planning.gates import too_few_tasks
from judge.workflows.planning.sizing import (
    MOST_SIMULATED,
    Sizer,
    TaskVariance,
    measure_pilot,
    repeats_of_all,
    ways_to_run,
)
from synthesis.core.errors import InputError
from synthesis.llm.prices import notes_on_lifetimes

_LARGEST_VARIANCE_OF_A_RATE = 0.25
_SMALLEST = 1e-6

_MODEL_LIFETIME = DoubtKind(
    "model_lifetime",
    "informs",
    "A model is about to end. This is said in a plan, which decides nothing.",
)


@dataclass(frozen=True)
class PlanOptions:
    """The goal and the assumptions of a plan, as `judge.plan` documents them."""

    pilot: AnyPath | None
    effect: float | None
    budget_usd: float | None
    budget_calls: int | None
    variance: float | None
    power: float

    def __post_init__(self) -> None:
        goals = [g for g in (self.effect, self.budget_usd, self.budget_calls) if g is not None]
        if len(goals) > 1 or (self.pilot and self.variance is not None):
            raise InputError(
                "Give one of --effect, --budget and --budget-calls, and one of --pilot and "
                "--variance."
            )
        amounts = [*goals, 1 if self.variance is None else self.variance]
        if not (0.5 <= self.power < 1 and all(_SMALLEST <= n < 1e12 for n in amounts)):
            raise InputError(
                f"An effect, budget or variance must be above 0 ({_SMALLEST:g} to 1e12), "
                "and power from 0.5 to 1."
            )


def build_plan(inputs: Inputs, options: PlanOptions) -> Plan:
    """Return the plan for a study whose files have been read."""
    if inputs.study.is_pairwise:
        return _plan_with_verdicts(inputs, options)
    if any(value for name, value in asdict(options).items() if name != "power"):
        raise InputError("An effect, budget, pilot or variance needs a judge to compare arms.")
    units = len(in_units(inputs.planned))
    notes = [
        *_notes_on_pass_rates(inputs.study, units),
        *_ways_to_settle(inputs.study, units, options.power),
        "Tokens are estimates, for a first run. Your own code is not counted.",
    ]
    return _plan(
        inputs,
        ASSUMED_OUTPUT_TOKENS,
        notes,
        "No judge compares two arms, so there is no effect to find.",
        metric="win_rate",
        power=options.power,
        variance=_LARGEST_VARIANCE_OF_A_RATE,
        detectable_effect=None,
    )


def _plan(
    inputs: Inputs,
    output_tokens: Mapping[str, float],
    notes: list[str],
    why_no_effect: str,
    **sensitivity: Any,
) -> Plan:
    """Return a study's calls and cost, beside the fields that say what it can show."""
    stages, unknown = list(estimate_work(inputs, output_tokens)), {}
    if unpriced := dict.fromkeys(each.model for each in stages if each.cost_usd is None):
        unknown["cost_usd"] = f"Give a `price` for {', '.join(unpriced)} to see the cost."
    if sensitivity["detectable_effect"] is None:
        unknown["detectable_effect"] = why_no_effect
    if inputs.study.user:
        notes.append("Each conversation is counted up to max_turns. The user may end it sooner.")
    if cached := sum(each.cached_input_tokens for each in stages):
        notes.append(f"{cached:,} input tokens are priced as hits in the provider's prompt cache.")
    lifetimes = _MODEL_LIFETIME.notes(notes_on_lifetimes(inputs.study.every_model()))
    return Plan(
        name=inputs.study.name,
        tasks=len(in_units(inputs.planned)),
        calls=sum(each.calls for each in stages),
        judge_calls=sum(each.calls for each in stages if each.stage in ("judging", "grading")),
        input_tokens=sum(each.input_tokens for each in stages),
        output_tokens=sum(each.output_tokens for each in stages),
        cost_usd=total_cost(stages),
        stages=stages,
        doubts=[*lifetimes, *METHOD.notes(notes)],
        unknown=unknown,
        **sensitivity,
    )


def _plan_with_verdicts(inputs: Inputs, options: PlanOptions) -> Plan:
    spec, decision = inputs.study, inputs.study.decision
    scale = inputs.rubric.bounds if decision.metric == "delta" else None
    limits = thresholds_for(scale, decision.alpha / len(spec.pairs()), 0, decision.margin)
    reach, lengths = limits.bounds[1] - limits.no_effect, dict[str, float](ASSUMED_OUTPUT_TOKENS)
    if options.effect and options.effect > reach:
        raise InputError(f"An effect is a distance from no difference, and at most {reach:g} here.")
    if options.pilot:
        spread, measured = measure_pilot(options.pilot, inputs)
        lengths |= measured
    elif options.variance:
        spread = TaskVariance(options.variance, None, "The variance is the one that you gave.")
    else:
        note = "The variance is a typical one. --pilot RUN measures it, and the replies' lengths."
        spread = TaskVariance(typical_variance(limits), None, note)
    sizer = Sizer(inputs, lengths, spread, limits, options.power)
    designs, notes = _designs(sizer, options, default_effect=decision.min_effect or limits.margin)
    if designs and spread.of_one_repeat is None:
        notes.append("The repeats are the study's: choosing needs a pilot with two or more.")
    repeats = repeats_of_all(spec)
    is_known = bool(options.pilot or options.variance)
    advice = too_few_tasks(inputs, spread.at(repeats) if is_known else None, options.power)
    detectable = sizer.design(sizer.units, repeats).detectable_effect
    return _plan(
        inputs,
        lengths,
        [spread.note, *notes, *_caveats(inputs, sizer.units, bool(options.pilot))],
        "So few tasks cannot be relied on to show any effect.",
        metric=decision.metric,
        power=options.power,
        variance=spread.at(repeats),
        detectable_effect=detectable,
        gate_advice=advice,
        ways=ways_to_run(inputs, sizer, options.effect or detectable),
        recommendation=designs[0] if designs else None,
        alternatives=designs[1:],
    )


def _designs(
    sizer: Sizer, options: PlanOptions, default_effect: float
) -> tuple[list[Design], list[str]]:
    """Return the designs that meet the goal, the best first, and notes on them."""
    if budget := options.budget_usd or options.budget_calls:
        return sizer.for_budget(budget, bool(options.budget_usd)), []
    if not (options.effect or options.pilot):
        return [], []
    if (target := options.effect or default_effect) < _SMALLEST:
        raise InputError(f"No study can show an effect of {target:g}. Give a larger --effect.")
    designs = sizer.for_effect(target)
    return designs, [
        f"The target is an effect of {target:g}. The textbook formula gives "
        f"{designs[0].textbook_tasks:,} tasks; the report's interval can need more."
    ]


def _caveats(inputs: Inputs, units: int, has_pilot: bool) -> Iterator[str]:
    thinking = "" if has_pilot else " A reasoning model may write several times as many."
    yield f"Tokens are estimates, for a first run.{thinking}"
    yield from _notes_on_pass_rates(inputs.study, units)
    if (sample := inputs.study.repeated_tasks) is not None:
        yield (
            f"The calls include {counted(inputs.study.repeats, 'repeat')} of up to "
            f"{counted(sample, 'task')}, which measure the judge's noise."
        )
    if units < len(inputs.planned):
        yield f"A group counts as one task here; the file has {len(inputs.planned):,}."
    if inputs.study.decision.is_sequential:
        yield (
            "The study stops early, so these calls are the most that it can make. The smallest "
            "effect is for judging every task, which finds it slightly more often."
        )
    if units > MOST_SIMULATED:
        yield f"Stopping early is not simulated for more than {MOST_SIMULATED:,} tasks."
    if any(arm.is_program for arm in inputs.study.arms.values()):
        yield "The calls and cost of your own command, function or service are not counted."


def _notes_on_pass_rates(study: Study, units: int) -> Iterator[str]:
    """Yield what so many independent tasks can show about a pass rate."""
    alpha = study.decision.alpha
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


def _ways_to_settle(study: Study, units: int, power: float) -> Iterator[str]:
    """Yield the power and the tasks of grading every task, and of stopping early, on each claim."""
    alpha = study.decision.alpha
    if study.decision.stop_early:
        yield "The study stops early, so these calls are the most that it can make."
    if study.claim is None or len(study.arms) > 1 or units > MOST_SIMULATED:
        return
    for check, least in study.claim.min_pass_rate.items():
        if (rate := rate_to_show(least, units, alpha, power)) is not None:
            early = forecast_pass_rate(looks_of(units, alpha), least, rate)
            yield (
                f"If {rate:.1%} of answers pass {check}, grading all {units:,} tasks shows "
                f"{percent(least)} in {power:.0%} of studies. Stopping early does in "
                f"{early.power:.0%}, after {counted(round(early.mean_units), 'task')} on average."
            )
