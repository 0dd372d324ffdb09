"""Says a comparison's verdict, its reasons and its gaps in words."""

from judge.analysis.doubts.people import labels_disagree, labels_fall_short
from judge.analysis.wording import counted, p_value, percent, rate_range, signed, signed_range
from judge.results.comparison import ComparisonFigures
from judge.stats.decision import MAX_LOST_SHARE

_OPENINGS = {
    "better": "{candidate} is better than {baseline}",
    "worse": "{candidate} is worse than {baseline}",
    "equivalent": "{candidate} and {baseline} are equivalent",
    "inconclusive": "Inconclusive: these verdicts do not show whether {candidate} is better or "
    "worse than {baseline}",
}


def summary(result: ComparisonFigures) -> str:
    """Return a comparison's answer in one sentence."""
    effect, by_pairs = result.lead, result.rule.direction == "pairs_won"
    if result.verdict == "invalid" or effect is None:
        return f"Invalid: this run says nothing about {result.candidate} against {result.baseline}."
    is_delta = result.rule.metric == "delta" and not by_pairs

    def show(end: float) -> str:
        """Write an end of the interval, with more digits if it would round to no difference."""
        short = signed(end) if is_delta else percent(end)
        if short not in ("+0.00", "50%") or result.verdict not in ("better", "worse"):
            return short
        return f"{end:+.4f}" if is_delta else f"{end:.3%}"

    # With token probabilities, `win_rate` is their mean, so the pairs won go by their own name.
    rate = "pairs won" if effect is result.pairs_won else "win rate"
    size = f"{signed(effect.estimate)} points" if is_delta else f"{rate} {percent(effect.estimate)}"
    opening = _OPENINGS[result.verdict].format(candidate=result.candidate, baseline=result.baseline)
    return (
        f"{opening} ({size}, {percent(1 - result.rule.alpha)} interval {show(effect.low)} to "
        f"{show(effect.high)}, {counted(effect.n, result.tasks.unit)}"
        f"{_size(result) * by_pairs}){_caveat(result)}."
    )


def _size(result: ComparisonFigures) -> str:
    """Return the clause that gives the metric, to follow the share of the pairs won."""
    if result.rule.metric == "delta":
        return f"; {signed_range(result.delta)} points"
    return f"; mean probability {rate_range(result.win_rate)}"


def _caveat(result: ComparisonFigures) -> str:
    """Return the warning that someone who reads only the summary must still get, if any."""
    if labels_disagree(result):
        return ", but the human labels point the other way"
    if result.verdict == "better" and labels_fall_short(result):
        return ", but the human labels do not bear that out"
    if result.damage and result.damage.could_change_verdict:
        return (
            f", but {counted(result.damage.tasks, 'task')} with damaged evidence could change that"
        )
    return ", and the judge did no better than chance" if result.position.guesses else ""


def verdict_reasons(result: ComparisonFigures) -> list[str]:
    """Return sentences that say how the interval and the test led to the verdict."""
    effect, size, rule, pairs = result.lead, result.effect, result.rule, result.pairs
    if result.verdict == "invalid" or size is None or effect is None or effect.p_holm is None:
        return [
            f"Only {pairs.scored:,} of {counted(pairs.planned, 'pair')} were scored; "
            f"at most {percent(MAX_LOST_SHARE)} may be lost."
        ]
    margin = f"{rule.margin:g} points" if rule.metric == "delta" else percent(rule.margin)
    excludes = effect.interval.excludes(rule.no_lead)
    level = "50%" if rule.no_lead else "0"
    kind = "sequential" if rule.sequential else "permutation"
    test = (
        f"The interval {'lies clear of' if excludes else 'includes'} {level}, and the "
        f"{kind} test gives p {'' if effect.p_holm < 0.001 else '= '}{p_value(effect.p_holm)}"
        + (", corrected for the other comparisons" if effect.p_holm != effect.p else "")
    )
    if result.verdict in ("better", "worse"):
        return [f"{test}."]
    if excludes and effect.p_holm < rule.alpha:
        reasons = [
            f"{test}, but the effect is not shown to reach min_effect ({rule.min_effect:g})."
        ]
    elif excludes:
        reasons = [f"{test}, which is not below {rule.alpha:g}."]
    else:
        reasons = [f"{test}."]
    if result.verdict == "equivalent":
        reasons.append(f"The difference lies within {margin} of no difference.")
    elif rule.thresholds.within_margin(size.interval):
        why = (
            f"counted whole, {result.candidate} wins {rate_range(result.pairs_won)} of the pairs"
            if result.pairs_won and result.position.beats_chance
            else "the judge has not shown more order consistency than chance"
        )
        reasons.append(
            f"The difference lies within {margin} of no difference, but that is not equivalence: "
            f"{why}."
        )
    else:
        reasons.append(
            f"A difference of over {margin} is not ruled out. More tasks would narrow it."
        )
    return reasons


def noise_floor_reasons(result: ComparisonFigures) -> list[str]:
    """Return the sentence that opens the reasons where both arms are the same system."""
    if result.noise_floor is None:
        return []
    unit = "points" if result.rule.metric == "delta" else "of win rate"
    return [
        "Both arms are the same, so every gap here is chance. The noise floor is "
        f"{result.noise_floor:.2f} {unit}: a study of this size cannot show a smaller effect."
    ]


def reasons_for_nulls(result: ComparisonFigures) -> dict[str, str]:
    """Return why each figure that is null could not be measured, by its path."""
    no_scores = "The verdicts have no scores."
    one_order = "No pair was judged in both orders."
    once = "No prompt was judged twice."
    candidates: dict[str, tuple[object, str]] = {
        "tasks.identical": (result.tasks.identical, "The answers' text is not known."),
        "delta": (result.delta, no_scores),
        "relative_delta": (
            result.relative_delta,
            "The baseline scored the least that it could." if result.delta else no_scores,
        ),
        "cross_source_advantage": (
            result.cross_source_advantage,
            "No task is tagged cross-source.",
        ),
        "off_schema": (result.off_schema, "No task is tagged off-schema."),
        "win_rate": (result.win_rate, ""),
        "scores": (result.scores.baseline, no_scores),
        "survives_missing": (
            result.survives_missing,
            "There is no verdict to test."
            if result.verdict == "invalid"
            else "A study that may stop early ends where its verdict only just holds, and would "
            "have gone on had the lost pairs been against it.",
        ),
        "position.first": (result.position.first, "The order shown is not known."),
        "position.consistency": (result.position.consistency, one_order),
        "position.slot_preference": (
            result.position.slot_preference,
            one_order if result.position.consistency is None else "Every call was a tie.",
        ),
        "noise.delta_by_repeat": (result.noise.delta_by_repeat, no_scores),
        "noise.repeat_spread": (result.noise.repeat_spread, once if result.delta else no_scores),
        "noise.flip_rate": (result.noise.flip_rate, once),
        "noise.win_rate_by_repeat": (result.noise.win_rate_by_repeat, ""),
        "noise.variance": (result.noise.variance, "It needs two tasks."),
        "noise.influence": (result.noise.influence, "It needs two tasks."),
        "pooled_win_rate": (result.pooled_win_rate, ""),
        "self_judging.bias": (result.self_judging.bias, result.self_judging.why_unmeasured),
        "panel": (result.panel, "There is one judge."),
    }
    for source, variance in (result.noise.variance or {}).items():
        reason = f"Each task has one {source} only, so this is a part of the other sources."
        candidates[f"noise.variance.{source}"] = (variance, reason)
    return {
        path: reason if result.pairs.scored else "No pair was scored."
        for path, (value, reason) in candidates.items()
        if value is None
    }
