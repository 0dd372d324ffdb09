"""Says where a comparison that may stop early ended, why, and what that saved."""

from collections.abc import Sequence

import numpy as np

from judge.analysis.matchup import Matchup
from judge.analysis.wording import percent, signed
from judge.readers.run_folder import RunFolder
from judge.records.verdicts import Slot
from judge.report.comparison import EarlyStop
from judge.stats.horizon import is_settled


def early_stop_of(
    run: RunFolder, matchup: Matchup, counted_slots: Sequence[Slot]
) -> tuple[EarlyStop | None, list[str]]:
    """Return what stopping early saved on a comparison, as figures and in words."""
    study, arms = run.study, {matchup.baseline, matchup.candidate}
    if not study.decision.is_sequential:
        return None, []
    samples, judges = max(map(study.samples_of, arms)), len(study.judge.models)
    every = len(run.tasks) * samples * judges * 2 * study.repeats
    made = sum({each.first, each.second} == arms for each in run.verdicts.latest.values())
    own = [slot for slot in counted_slots if {slot.first, slot.second} == arms]
    used, is_final = len({slot.task for slot in own}), all(map(run.is_settled, own))
    stopped = is_final and used < len(run.tasks)
    figures = EarlyStop(
        stopped=stopped,
        # In a race, a pair also ends when a third arm beats one of its two.
        gave_up=stopped and study.decision.goal == "compare" and _is_unsettled(matchup),
        tasks_available=len(run.tasks),
        calls_made=made,
        calls_saved=every - made if is_final else 0,
    )
    saving = f"{made:,} judge calls" + f" in place of {every:,}" * (made < every)
    where = f"after {used:,} of {len(run.tasks):,} tasks: {saving}."
    if figures.gave_up:
        why = "The remaining tasks were unlikely to settle it."
        return figures, [f"It gave up {where} {why} {_still_possible(matchup)}"]
    if stopped:
        advice = "A stopped estimate runs high, so rely on the interval, which allows for stopping."
        return figures, [f"It stopped early, {where} {advice}"]
    reason = f"It used every task, with {saving}. The interval allows for stopping."
    return figures, [reason] if is_final else []


def _is_unsettled(matchup: Matchup) -> bool:
    """Return whether the rule has no answer on these calls, where they are all that it saw."""
    if matchup.rule is None or matchup.verdicts.other_judges is not None:
        return False
    values = matchup.observed(matchup.column).in_order()
    return not np.isnan(values).all() and not is_settled(values, matchup.rule)


def _still_possible(matchup: Matchup) -> str:
    effect = matchup.estimate(matchup.column)
    if effect is None:
        return "Any effect is still possible."
    if matchup.metric == "delta":
        return f"An effect from {signed(effect.low)} to {signed(effect.high)} is still possible."
    return f"A win rate from {percent(effect.low)} to {percent(effect.high)} is still possible."
