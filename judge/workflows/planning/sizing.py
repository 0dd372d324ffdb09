"""Works out how many tasks and repeats can show an effect, with and without stopping early."""

import math
import sys
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import partial

from scipy.special import ndtr

from judge.analysis.comparison.run_facts import RunFacts
from judge.analysis.observations.selection import judged_pairs
from judge.analysis.observations.verdicts import alpha_of_a_comparison, claim_on, limits_of
from judge.analysis.reports.run_summary import summarize
from judge.analysis.reports.verdicts import build_comparisons, matchups_of
from judge.readers.study.inputs import Inputs
from judge.readers.tables.text import AnyPath
from judge.records.units import in_units
from judge.results.plan import Design, Way
from judge.run.schedulers.pair_sequence import goal_of
from judge.run.sources import load
from judge.stats.decision import Thresholds
from judge.stats.forecast import forecast, size_of_a_win
from judge.stats.power import (
    detectable_effect,
    least_significant_lead,
    tasks_needed,
    tasks_to_detect,
)
from judge.stats.stopping import looks_of
from judge.study.schedule import count_rounds
from judge.study.spec import Study
from judge.workflows.planning.estimate import estimate_work, total_cost
from synthesis.core.errors import InputError

_REPEATS_TRIED = range(1, 6)

MOST_SIMULATED = 5000
"""Past this many tasks, simulating the stopping rule would make a plan slow."""


@dataclass(frozen=True)
class TaskVariance:
    """The variance of one task's metric: `between_tasks + of_one_repeat / repeats`."""

    between_tasks: float
    of_one_repeat: float | None
    note: str

    def at(self, repeats: int) -> float:
        return self.between_tasks + (self.of_one_repeat or 0) / repeats


def measure_pilot(pilot: AnyPath, inputs: Inputs) -> tuple[TaskVariance, dict[str, float]]:
    """Return the noisiest comparison's variance, and the mean tokens of a reply by stage."""
    run, verdicts = load(pilot)
    decision = inputs.study.decision
    verdicts = replace(verdicts, decision=decision, sequences=0)
    matchups = matchups_of(verdicts, judged_pairs(verdicts))
    results = build_comparisons(verdicts, matchups, [RunFacts()] * len(matchups))
    spreads = []
    for result, matchup in zip(results, matchups, strict=True):
        if (effect := result.effect) and effect.se and result.rule.metric == decision.metric:
            of_a_call = (result.noise.variance or {}).get("repeat")
            calls = matchup.counted_calls.groupby("unit")
            of_one = of_a_call and of_a_call * (calls["repeat"].nunique() / calls.size()).mean()
            between_tasks = effect.se**2 * effect.n - (of_a_call or 0) * (1 / calls.size()).mean()
            note = f"The variance is measured on the pilot's {effect.n:,} tasks."
            spreads.append(TaskVariance(max(0.0, between_tasks), of_one, note))
    if not spreads:
        raise InputError(
            f"{pilot}: it shows no spread in {decision.metric}. A pilot needs more tasks."
        )
    usage = summarize(run).usage if run else {}
    lengths = {stage: u.output_tokens / u.calls for stage, u in usage.items() if u.output_tokens}
    return max(spreads, key=lambda spread: spread.at(1)), lengths


def repeats_of_all(study: Study) -> int:
    """Return how often every pair is judged. A sample of the tasks may be judged more often."""
    return 1 if study.repeated_tasks else study.repeats


class Sizer:
    """Works out the cost and sensitivity of a study at other numbers of tasks and repeats."""

    def __init__(
        self,
        inputs: Inputs,
        lengths: dict[str, float],
        spread: TaskVariance,
        limits: Thresholds,
        power: float,
    ) -> None:
        study, self.spread, self.limits = inputs.study, spread, limits
        self._min_effect = study.decision.min_effect
        # The pairs won give the direction, so the interval's pseudo-tasks weigh as one win does.
        reach = limits.bounds[1] - limits.no_effect
        self._test = size_of_a_win(limits, 0, spread.at(1)) or reach, limits.alpha, power
        self._study = study
        self._repeats = [repeats_of_all(study)] if spread.of_one_repeat is None else _REPEATS_TRIED
        self.units = len(in_units(inputs.planned))
        self._group_size = len(inputs.planned) / self.units
        work = list(estimate_work(replace(inputs, study=study.with_repeats(1)), lengths))
        self._judging = [each for each in work if each.stage == "judging"]
        self._others = [each for each in work if each.stage != "judging"]

    def design(
        self,
        tasks: int,
        repeats: int,
        textbook_tasks: int | None = None,
        study: Study | None = None,
    ) -> Design:
        """Return a design. With one repeat, the study's sample of tasks is still repeated."""
        study, rows = study or self._study, max(1, round(tasks * self._group_size))
        is_own = repeats == repeats_of_all(study)
        rounds = count_rounds(study, rows) / rows if is_own else repeats
        share, cost = tasks / self.units, total_cost(self._others + self._judging)
        cost = cost and cost + (rounds - 1) * (total_cost(self._judging) or 0)
        return Design(
            tasks=tasks,
            repeats=repeats,
            judge_calls=round(share * rounds * sum(each.calls for each in self._judging)),
            cost_usd=None if cost is None else share * cost,
            detectable_effect=detectable_effect(self.spread.at(repeats), tasks, *self._test),
            textbook_tasks=textbook_tasks,
        )

    def power_at(self, effect: float, repeats: int) -> float:
        """Return the chance that judging every task finds a true effect of this size."""
        variance = self.spread.at(repeats)
        least = least_significant_lead(variance, self.units, *self._test[:2])
        beyond = effect - max(least, self._min_effect)
        return float(ndtr(beyond / math.sqrt(variance / self.units)) if variance else beyond > 0)

    def for_effect(self, effect: float) -> list[Design]:
        """Return designs that can show an effect, the cheapest first: in dollars, else in calls."""
        designs, other_calls = [], sum(each.calls for each in self._others) / self.units
        for repeats in self._repeats:
            variance = self.spread.at(repeats)
            tasks = tasks_to_detect(variance, effect, *self._test)
            textbook = tasks_needed(variance, effect, *self._test[1:])
            designs.append(self.design(tasks, repeats, textbook))
        return sorted(designs, key=lambda d: d.cost_usd or d.judge_calls + other_calls * d.tasks)

    def for_budget(self, budget: float, in_dollars: bool) -> list[Design]:
        """Return designs that spend a budget, the most sensitive first."""

        def price(tasks: int, repeats: int) -> float:
            design = self.design(tasks, repeats)
            return (design.cost_usd or 0) if in_dollars else design.judge_calls

        if not price(1, 1):
            raise InputError("A budget in dollars needs prices above 0. Or give --budget-calls.")
        designs = []
        for repeats in self._repeats:
            # A task costs least once the sample of repeated tasks is full.
            most = min(int(budget / price(1, repeats) * self._study.repeats) + 2, sys.maxsize)
            tasks = bisect_right(range(1, most), budget, key=partial(price, repeats=repeats))
            designs += [self.design(tasks, repeats)] if tasks else []
        if not designs:
            raise InputError("The budget does not buy one task.")
        return sorted(designs, key=lambda d: self.spread.at(d.repeats) / d.tasks)


def ways_to_run(inputs: Inputs, sizer: Sizer, effect: float | None) -> list[Way]:
    """Return both ways of running the study, if the first candidate truly leads by `effect`."""
    study, units = inputs.study, sizer.units
    limits = limits_of(study, inputs.rubric.bounds)
    is_plannable = study.decision.goal == "compare" and len(study.arms) > 1
    if effect is None or not is_plannable or limits.bounds != sizer.limits.bounds:
        return []
    decisions = (study.decision.model_copy(update={"stop_early": each}) for each in (False, True))
    whole, early = (study.model_copy(update={"decision": each}) for each in decisions)
    repeats = repeats_of_all(whole)
    fixed = Way(
        stop_early=False,
        effect=effect,
        repeats=repeats,
        power=sizer.power_at(effect, repeats),
        judge_calls=sizer.design(units, repeats, study=whole).judge_calls,
    )
    if units > MOST_SIMULATED:
        return [fixed]
    repeats, goal = repeats_of_all(early), goal_of(claim_on(study, study.pairs()[0]), limits)
    looks = looks_of(units, alpha_of_a_comparison(study))
    found = forecast(looks, goal, effect, sizer.spread.at(repeats))
    calls = round(sizer.design(units, repeats, study=early).judge_calls * found.mean_units / units)
    return [
        fixed,
        Way(stop_early=True, effect=effect, repeats=repeats, power=found.power, judge_calls=calls),
    ]
