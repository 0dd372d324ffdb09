"""Measures, on a small earlier run, the variance and reply lengths that a plan needs."""

from dataclasses import replace

from judge.analysis.comparison.run_facts import RunFacts
from judge.analysis.observations.selection import judged_pairs
from judge.analysis.reports.run_summary import summarize
from judge.analysis.reports.verdicts import build_comparisons, matchups_of
from judge.readers.study.inputs import Inputs
from judge.readers.tables.text import AnyPath
from judge.run.sources import load
from judge.workflows.planning.sizing import TaskVariance
from synthesis.core.errors import InputError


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
