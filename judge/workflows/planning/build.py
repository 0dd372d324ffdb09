"""Builds a Plan: a study's calls, cost and power, and the design that would reach a goal."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from judge.readers.study.inputs import Inputs
from judge.readers.tables.text import AnyPath
from judge.results.doubts import METHOD, DoubtKind
from judge.results.plan import Design, Plan, Stage
from judge.stats.decision import thresholds_for
from judge.workflows.planning.estimate import ASSUMED_OUTPUT_TOKENS, Work, estimate_work, total_cost
from judge.workflows.planning.grading import grading_notes, plan_without_verdicts
from judge.workflows.planning.pilot import measure_pilot
from judge.workflows.planning.sizing import MOST_SIMULATED, Sizer, TaskVariance, ways_to_run
from synthesis.core.errors import InputError
from synthesis.llm.prices import notes_on_lifetimes

# As a share of the squared distance from no effect to the end of the scale. Real studies of close
# arms come near these: a standard deviation of 1.5 points on a 0-3 scale, or 0.4 of win rate.
_ASSUMED_VARIANCE = {"delta": 0.25, "win_rate": 0.64}
_SMALLEST = 1e-6

_MODEL_LIFETIME = DoubtKind("model_lifetime", "informs")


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
        plan = _plan_with_verdicts(inputs, options)
    elif any(value for name, value in asdict(options).items() if name != "power"):
        raise InputError("An effect, budget, pilot or variance needs a judge to compare arms.")
    else:
        plan = plan_without_verdicts(inputs, options.power)
    doubts = [*_MODEL_LIFETIME.notes(notes_on_lifetimes(inputs.study.every_model())), *plan.doubts]
    if cached := sum(stage.cached_input_tokens for stage in plan.stages):
        finding = f"{cached:,} input tokens are priced as hits in the provider's prompt cache."
        doubts.append(METHOD.note(finding))
    return plan.model_copy(update={"doubts": doubts})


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
        spread = TaskVariance(_ASSUMED_VARIANCE[decision.metric] * reach**2, None, note)
    work = list(estimate_work(inputs, lengths))
    sizer = Sizer(inputs, lengths, spread, limits, options.power)
    designs, notes = _designs(sizer, options, default_effect=decision.min_effect or limits.margin)
    if designs and spread.of_one_repeat is None:
        notes.append("The repeats are the study's: choosing needs a pilot with two or more.")
    repeats = spec.repeats
    detectable = sizer.design(sizer.units, repeats).detectable_effect
    return Plan(
        name=spec.name,
        tasks=sizer.units,
        calls=sum(each.calls for each in work),
        judge_calls=sum(each.calls for each in work if each.stage in ("judging", "grading")),
        input_tokens=sum(each.input_tokens for each in work),
        output_tokens=sum(each.output_tokens for each in work),
        cost_usd=total_cost(work),
        stages=[Stage(**asdict(each)) for each in work],
        metric=decision.metric,
        power=options.power,
        variance=spread.at(repeats),
        detectable_effect=detectable,
        ways=ways_to_run(inputs, sizer, options.effect or detectable),
        recommendation=designs[0] if designs else None,
        alternatives=designs[1:],
        doubts=METHOD.notes(
            [spread.note, *notes, *_caveats(inputs, sizer.units, bool(options.pilot))]
        ),
        unknown=_reasons_for_nulls(work, detectable),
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
    yield from grading_notes(inputs, units)
    if units < len(inputs.planned):
        yield f"A group counts as one task here; the file has {len(inputs.planned):,}."
    if inputs.study.decision.is_sequential:
        yield (
            "The study stops early, so these calls are the most that it can make. The smallest "
            "effect is for judging every task, which finds small effects more often."
        )
    if units > MOST_SIMULATED:
        yield f"Stopping early is not simulated for more than {MOST_SIMULATED:,} tasks."
    if any(arm.is_program for arm in inputs.study.arms.values()):
        yield ("The calls and cost of your own command, function or service are not counted.")


def _reasons_for_nulls(work: list[Work], detectable_effect: float | None) -> dict[str, str]:
    unknown = {}
    if unpriced := dict.fromkeys(each.model for each in work if each.cost_usd is None):
        unknown["cost_usd"] = f"Give a `price` for {', '.join(unpriced)} to see the cost."
    if detectable_effect is None:
        unknown["detectable_effect"] = "So few tasks cannot be relied on to show any effect."
    return unknown
