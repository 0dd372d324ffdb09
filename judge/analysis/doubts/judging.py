"""Doubts about the judge: its skill, its habits and its steadiness."""

from dataclasses import replace

from judge.analysis.doubts.case import Case
from judge.analysis.wording import counted, p_value, percent, rate_range, signed_range
from judge.results.comparison import ComparisonFigures
from judge.results.doubts import SLOT_BIAS, Doubt, DoubtKind, Gravity
from judge.results.figures import Estimate

_NOISY_FLIP_RATE = 0.25
_MANY_CONTRADICTIONS = 0.1
_NOTABLE_SHIFT = 0.02
_FEWEST_TO_CALL_POOR = 5
_OTHER_JUDGE = "Use a more capable judge."

_CONSISTENCY = DoubtKind("consistency", "informs", Gravity.GRAVE)
_CONTRADICTIONS = DoubtKind("contradictions", "informs", Gravity.MILD)
_SCORES = DoubtKind("scores", "marks_rows")
_METRICS = DoubtKind("metrics", "informs")
_PAIRS_WON = DoubtKind("pairs_won", "informs")
_NOISE = DoubtKind("noise", "informs", Gravity.MILD)
_LENGTH = DoubtKind("length", "informs")
_PANEL = DoubtKind("panel", "informs")
_SERVED_MODEL = DoubtKind("served_model", "informs")


def consistency(case: Case) -> Doubt | None:
    """Say whether the judge's two orders agree more often than guessing would."""
    result = case.figures
    position = result.position
    if position.consistency is None:
        return None
    figures = (
        f"the same outcome in both orders on {percent(position.consistency)} of "
        f"{counted(result.pairs.scored - result.pairs.one_order, 'pair')}, where guessing with "
        f"the same ties and slot habits gives {percent(position.consistency_by_chance)}"
    )
    figures += " (probabilities are compared without the usual lean)" * bool(result.pairs_won)
    if position.beats_chance:
        return _CONSISTENCY.ok(f"The judge gave {figures}.")
    if judge_is_poor(result):
        finding = f"The judge is poor at this comparison: it gave {figures}."
        return _CONSISTENCY.warning(finding, _OTHER_JUDGE)
    if not position.first and not position.second:
        finding = "The judge called every pair a tie, so it has not shown that it can see a gap."
        return _CONSISTENCY.warning(finding, "Check that the arms' answers differ.")
    finding = f"The judge gave {figures}: too few tasks have a winner to rule chance out."
    return _CONSISTENCY.unknown(finding, "Add tasks.")


def judge_is_poor(result: ComparisonFigures) -> bool:
    """Return whether the judge is clearly inconsistent, and not merely short of tasks.

    It is poor if its consistency closes under a third of the gap between chance and 100%.
    """
    rate, chance = result.position.consistency, result.position.consistency_by_chance
    if rate is None or chance is None or result.position.beats_chance:
        return False
    if result.tasks.independent < _FEWEST_TO_CALL_POOR:
        return False
    return rate - chance < (1 - chance) / 3


def slot_bias(case: Case) -> Doubt | None:
    """Say whether the judge leans to a position, or some pairs were never swapped."""
    result = case.figures
    if result.pairs.one_order:
        finding = (
            f"{result.pairs.one_order:,} of {counted(result.pairs.scored, 'pair')} have one order "
            "only, or an unknown one, so any slot bias is still in the estimate."
        )
        grave = replace(SLOT_BIAS, gravity=Gravity.GRAVE)
        return grave.warning(finding, "Judge every pair in both orders.")
    rate = result.position.slot_preference
    if rate is None or rate.p is None:
        return None
    finding = f"the first position won {rate_range(rate)} of the calls that were not ties."
    biased = rate.p < result.rule.alpha
    opening = "Slot bias" if biased else f"No clear lean to a slot (p = {p_value(rate.p)})"
    return SLOT_BIAS.warning_if(
        biased,
        f"{opening}: {finding}",
        "Averaging the log-odds of both orders cancels a steady lean. Never trust one order."
        if result.pairs_won
        else "Swapping cancels it in the estimate, but it blunts the judge. Never trust one order.",
    )


def contradictions(case: Case) -> Doubt | None:
    """Say how often the judge's winner has the lower score."""
    result = case.figures
    calls = result.calls
    if not calls.contradictory:
        return None
    finding = f"In {calls.contradictory:,} of {calls.ok:,} calls the winner has the lower score."
    many = calls.contradictory > _MANY_CONTRADICTIONS * calls.ok
    return _CONTRADICTIONS.warning_if(many, finding, _OTHER_JUDGE)


def missing_scores(case: Case) -> Doubt | None:
    """Warn if some verdicts have no scores."""
    result = case.figures
    if not result.calls.unscored:
        return None
    finding = f"Scores are missing from {result.calls.unscored:,} of {result.calls.ok:,} calls, so "
    finding += (
        "their pairs count as lost."
        if result.rule.metric == "delta"
        else "the verdict rests on the win rate and not on the delta."
    )
    return _SCORES.warning(finding, "Fill in score_first and score_second.")


def opposed_metrics(case: Case) -> Doubt | None:
    """Warn if the delta and the win rate point opposite ways."""
    result = case.figures
    delta, rate = result.delta, result.win_rate
    if delta is None or ((delta.low > 0) - (delta.high < 0)) * side_of_half(rate) >= 0:
        return None
    finding = (
        f"The delta, {signed_range(delta)}, and the win rate, {rate_range(rate)}, point opposite "
        "ways: one arm wins more often, and the other by more."
    )
    return _METRICS.warning(finding, "Decide which matters, and read the worst tasks.")


def timid_probabilities(case: Case) -> Doubt | None:
    """Say whether a mean of probabilities hides how many pairs an arm wins."""
    result = case.figures
    rate, won = result.win_rate, result.pairs_won
    if rate is None or won is None:
        return None
    finding = (
        f"The win rate, {percent(rate.estimate)}, is a mean of probabilities. Counted whole, "
        f"{result.candidate} wins {rate_range(won)} of the pairs."
    )
    differs = not won.low <= rate.estimate <= won.high
    return _PAIRS_WON.warning_if(
        differs, finding, "Take the size of the effect from the pairs won."
    )


def noise(case: Case) -> Doubt | None:
    """Say how often the judge changes its mind about the same prompt."""
    result = case.figures
    rate = result.noise.flip_rate
    if rate is None and result.pairs_won and not result.panel:
        return None  # token probabilities are not sampled, so they need no repeats
    if rate is None:
        finding = "No prompt was judged twice, so the judge's noise is not measured."
        return _NOISE.unknown(finding, "Use 2 or more repeats.")
    finding = f"Asked again, the judge changed its winner on {percent(rate)} of prompts."
    advice = "Lower the judge's temperature, or make the rubric more specific."
    return _NOISE.warning_if(rate > _NOISY_FLIP_RATE, finding, advice)


def side_of_half(rate: Estimate | None) -> int:
    """Return 1 or -1 where the interval is all above or all below 50%, else 0."""
    return (rate.low > 0.5) - (rate.high < 0.5) if rate else 0


def length(case: Case) -> Doubt | None:
    """Say whether the result would differ if the answers were equally long."""
    result = case.figures
    raw, controlled = result.win_rate, result.length_controlled_win_rate
    if raw is None:
        return None
    advice = "If length should not count, cap both arms alike, or check with human labels."
    if controlled is None:
        finding = case.unknown["length_controlled_win_rate"]
        advice = "Read a few pairs, to see whether the longer answer wins for its length alone."
        return _LENGTH.unknown(finding, advice)
    finding = (
        f"At equal length the win rate would be {rate_range(controlled)}, "
        f"against {percent(raw.estimate)} as judged."
    )
    moved = abs(controlled.estimate - raw.estimate) > _NOTABLE_SHIFT
    differs = (
        side_of_half(raw) != side_of_half(controlled)
        or not controlled.low < raw.estimate < controlled.high
    )
    return _LENGTH.warning_if(moved and differs, finding, advice)


def panel(case: Case) -> Doubt | None:
    """Say whether the verdict depends on one judge of several."""
    result = case.figures
    if result.panel is None:
        return None
    needed = [name for name, each in result.panel.without.items() if each.verdict != result.verdict]
    finding = "The verdict is the same without any one judge."
    if needed:
        finding = f"The verdict changes without the judge {' or '.join(needed)}."
    return _PANEL.warning_if(bool(needed), finding, "Use `judge audit` to see which to trust.")


def served_model(case: Case) -> Doubt | None:
    """Warn if more than one model answered under a judge's name."""
    changed = [
        f"{judge} ({', '.join(names)})" for judge, names in case.served.items() if len(names) > 1
    ]
    if not changed:
        return None
    finding = f"More than one model answered for the judge {'; '.join(changed)}."
    return _SERVED_MODEL.warning(finding, "Name a dated version of the judge.")
