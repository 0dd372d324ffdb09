"""Doubts about the judge: its skill, its habits and its steadiness."""

from dataclasses import replace

from judge.analysis.doubts.case import Case
from judge.analysis.wording import counted, p_value, percent, rate_range, shorten, signed_range
from judge.results.comparison import ComparisonFigures
from judge.results.doubts import SLOT_BIAS, Doubt, DoubtKind, Gravity
from judge.results.figures import Estimate

_NOISY_FLIP_RATE = 0.25
_MANY_CONTRADICTIONS = 0.1
_NOTABLE_SHIFT = 0.02
_SOME_TIES = 0.04
_OTHER_JUDGE = "Use a more capable judge."

_CONSISTENCY = DoubtKind(
    "consistency",
    "blocks",
    "When the two answers change places, the judge is not shown to give the same outcome more "
    "often than guessing would. People's labels that show the same winner clear this doubt.",
    Gravity.GRAVE,
    scope="the_judge",
)
TAG_LOSS = DoubtKind(
    "tag_loss",
    "blocks",
    "The candidate is shown to lose on one tag, after correcting for the number of tags.",
    Gravity.DECISIVE,
)
_METRICS = DoubtKind(
    "metrics",
    "blocks",
    "One arm wins more pairs, and the other has the higher mean score or probability.",
    Gravity.DECISIVE,
)
_LOSS_AT_EQUAL_LENGTH = DoubtKind(
    "loss_at_equal_length",
    "blocks",
    "The candidate is shown to lose where both answers are equally long, so its result may come "
    "from length alone. People's labels that show its lead clear this doubt.",
    Gravity.DECISIVE,
)
_SCORES = DoubtKind("scores", "marks_rows", "Some verdicts lack the scores that the others have.")
_CONTRADICTIONS = DoubtKind(
    "contradictions",
    "informs",
    "The judge sometimes gave the lower score to the answer that it named as the winner. If that "
    "changes which arm leads, `metrics` blocks.",
    Gravity.MILD,
)
_PAIRS_WON = DoubtKind(
    "pairs_won",
    "informs",
    "The mean probability differs from the share of pairs won. A claim must hold on both.",
)
_NOISE = DoubtKind(
    "noise",
    "informs",
    "The judge changes its mind when it is asked again. That noise already widens the interval.",
    Gravity.MILD,
)
_LENGTH = DoubtKind(
    "length",
    "informs",
    "This gives the win rate if both answers were equally long. A longer answer can really be the "
    "better one, so length counts against an arm only if it loses at equal length, as "
    "`loss_at_equal_length`.",
)
_PANEL = DoubtKind(
    "panel",
    "informs",
    "The verdict changes without one of several judges. The study declared all of them, and their "
    "disagreement already widens the interval.",
)
_SERVED_NAMES = DoubtKind(
    "served_names",
    "informs",
    "This lists the model names that the judge's server reported. Calls that another model "
    "answered are marked by `served_model`.",
)


def labels_show_lead(result: ComparisonFigures, sign: int) -> bool:
    """Return whether people's labels prove a lead of the candidate (+1) or the baseline (-1).

    That proof holds however poor or partial the judge is, so it clears the doubts about the judge.
    """
    labels = result.labels
    are_sound = labels is not None and not (labels.look_chosen or labels.untied)
    return are_sound and side_of_half(result.corrected_win_rate) == sign


def consistency(case: Case) -> Doubt | None:
    """Say whether the judge's two orders agree more often than guessing would."""
    result = case.figures
    position = result.position
    if position.consistency is None:
        return None
    figures = (
        f"the same outcome in both orders on {percent(position.consistency)} of "
        f"{counted(result.pairs.scored - result.pairs.one_order, 'pair')}, where a judge that "
        f"only guessed would reach {percent(position.consistency_by_chance)}"
    )
    figures += " (after removing its lean to one position)" * bool(result.pairs_won)
    if position.beats_chance:
        return _CONSISTENCY.ok(f"The judge gave {figures}.")
    if labels_show_lead(result, {"better": 1, "worse": -1}.get(result.verdict, 1)):
        return _CONSISTENCY.note(f"The labels decide, since the judge only gave {figures}.")
    if position.guesses:
        finding = f"The judge is poor at this comparison, and near chance: it gave {figures}."
        # A good judge guesses too where the answers are equally good, but it then sees some ties.
        ties, others = position.tie or 0, (position.first or 0) + (position.second or 0)
        if result.verdict == "inconclusive" and ties >= _SOME_TIES * (ties + others):
            return _CONSISTENCY.unknown(finding, _OTHER_JUDGE)
        return _CONSISTENCY.warning(finding, _OTHER_JUDGE)
    if not position.first and not position.second:
        finding = "The judge called every pair a tie, so it has not shown that it beats chance."
        return _CONSISTENCY.unknown(finding, "Add tasks on which one arm's answer is the better.")
    finding = f"The judge has not shown that it beats chance: it gave {figures}."
    return _CONSISTENCY.unknown(finding, "Add tasks, or use a more capable judge.")


def lost_tags(case: Case) -> list[Doubt]:
    """Warn of each tag on which a contender is shown to lose."""
    result, found = case.figures, []
    for arm, sign in case.contenders.items():
        # An arm that is far behind overall loses on most tags, which is no news.
        size = sign * (result.effect.estimate - result.rule.no_effect) if result.effect else 0
        is_behind = result.verdict in ("better", "worse") and size < -result.rule.margin
        kind = replace(TAG_LOSS, gravity=Gravity.DETAIL) if is_behind else TAG_LOSS
        for tag in result.tags_that_show(-sign):
            rate = result.by_tag[tag].win_rate
            finding = (
                f"{arm} is worse on the tag '{shorten(tag, 60)}', where the win rate of "
                f"{result.candidate} is {rate_range(rate)} (n={rate and rate.n:,})."
            )
            advice = "Mend those tasks, or allow that loss with claim.min_effect_by_tag."
            found.append(kind.warning(finding, advice).against(arm, tag))
    return found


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
        "Each pair was judged in both orders, which cancels a steady lean."
        if result.pairs_won
        else "Judging both orders cancels this, but it makes a real difference harder to see.",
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
    """Warn if the pairs won or the mean shows a direction, and the other points the other way."""
    result = case.figures
    won = result.pairs_won or result.win_rate
    mean, even = (result.delta, 0.0) if result.delta else (result.win_rate, 0.5)
    if won is None or mean is None or (won.estimate - 0.5) * (mean.estimate - even) >= 0:
        return None
    if not (side_of_half(won) or mean.interval.excludes(even)):
        return None
    size = f"delta, {signed_range(mean)}" if result.delta else f"mean share, {rate_range(mean)}"
    finding = (
        f"The pairs won, {rate_range(won)}, and the {size}, point opposite ways: one arm wins "
        "more often, and the other by more."
    )
    return _METRICS.warning(finding, "Read the worst tasks, and mend the kind of loss they show.")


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


def loss_at_equal_length(case: Case) -> list[Doubt]:
    """Warn if a contender is shown to lose at equal length, and to do better as judged."""
    result = case.figures
    raw, controlled = result.win_rate, result.length_controlled_win_rate
    if not (raw and controlled and controlled.interval.excludes(raw.estimate)):
        return []
    return [
        _LOSS_AT_EQUAL_LENGTH.warning(
            f"{arm} loses where the answers are equally long: the win rate of {result.candidate} "
            f"is then {rate_range(controlled)}, against {percent(raw.estimate)} as judged.",
            "If the longer answers really are better, show it with --labels.",
        ).against(arm)
        for arm, sign in case.contenders.items()
        if side_of_half(controlled) == -sign != side_of_half(raw)
        and not labels_show_lead(result, sign)
    ]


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


def served_models(case: Case) -> Doubt | None:
    """Warn if more than one model answered under a judge's name."""
    changed = [
        f"{judge} ({', '.join(names)})" for judge, names in case.served.items() if len(names) > 1
    ]
    if not changed:
        return None
    finding = f"More than one model answered for the judge {'; '.join(changed)}."
    return _SERVED_NAMES.warning(finding, "Name a dated version of the judge.")
