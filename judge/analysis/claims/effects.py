"""Tests a comparison's verdict and effects against a claim."""

from collections.abc import Iterator

from judge.analysis.claims.on_grades import Outcome, requirement
from judge.analysis.doubts.people import labels_disagree, labels_fall_short
from judge.analysis.wording import percent, rate_range, signed
from judge.results.claim import ClaimStatus, Requirement
from judge.results.comparison import Comparison
from judge.results.figures import Estimate
from judge.stats.decision import DEFAULT_MARGIN_SHARE
from judge.stats.power import tasks_to_clear
from judge.study.claim import ClaimSpec


def of_effects(claim: ClaimSpec, result: Comparison) -> Iterator[Requirement]:
    """Yield each effect that the claim asks of the judge's verdicts."""
    if result.verdict == "invalid":
        yield requirement(
            "valid", ("pending_evidence", "The run is invalid, so it shows no effect.")
        )
        return
    if claim.verdict == "not_worse":
        yield requirement("verdict", _not_worse(result, result.rule.margin))
    elif claim.verdict:
        unmet: ClaimStatus = "pending_evidence" if result.verdict == "inconclusive" else "failed"
        status = "passed" if result.verdict == claim.verdict else unmet
        yield requirement(
            "verdict", (status, f"The verdict must be {claim.verdict}; it is {result.verdict}.")
        )
    if claim.fail_on:
        yield requirement("fail_on", _no_loss_shown(result))
    if claim.min_effect is not None:
        yield requirement(
            "min_effect", _reaches(result, result.effect, claim.min_effect, "The effect")
        )
    by_tag = {tag: getattr(part, result.rule.metric) for tag, part in result.by_tag.items()}
    for tag, least in claim.min_effect_by_tag.items():
        subject = f"On the tag '{tag}', the effect"
        yield requirement(
            "min_effect_by_tag", _reaches(result, by_tag.get(tag), least, subject), tag
        )
    if claim.max_regression is not None:
        yield requirement("max_regression", _not_worse(result, claim.max_regression))
        for tag, effect in by_tag.items():
            outcome = _reaches(result, effect, -claim.max_regression, f"On '{tag}', the effect")
            if outcome[0] == "failed" and effect.p_holm < result.rule.alpha:
                yield requirement("max_regression", outcome, tag)


def needs_no_judge(claim: ClaimSpec, result: Comparison) -> bool:
    """Return whether so few answers differ that the claim holds even if all of those are losses."""
    if result.tasks.identical == result.tasks.planned:
        return True
    floors = claim.floors(result.rule.margin) or [-result.rule.margin] * bool(claim.fail_on)
    loss = result.worst_case_loss
    is_about_losses = bool(floors) and not claim.min_effect_by_tag
    return is_about_losses and loss is not None and loss <= -max(floors)


def hides_a_large_loss(result: Comparison, at_worst: Comparison) -> bool:
    """Return whether marked rows could hide a loss that exceeds the margin, overall or on a tag.

    Chance alone often puts a small tag that far behind, so there the rows must account for it.
    """
    rule = result.rule
    overall = (at_worst.effect, at_worst.pairs_won)
    losses = [rule.no_effect - each.estimate for each in overall if each]
    for tag in at_worst.tags_that_show(-1):
        judged, worst = (getattr(case.by_tag[tag], rule.metric) for case in (result, at_worst))
        losses.append((judged.estimate if judged else rule.no_effect) - worst.estimate)
    return max(losses, default=0) > rule.margin


def allows_the_loss_on(
    tag: str, claim: ClaimSpec, result: Comparison, check: str | None = None
) -> bool:
    """Return whether a claim accepts the loss that the judge, or else a check, shows on a tag."""
    if check:
        loss = abs(result.by_check[check].shown_on_tags[tag].estimate)
        return loss <= claim.max_check_regression.get(check, 0)
    if (effect := getattr(result.by_tag[tag], result.rule.metric)) is None:
        return False
    if (floor := claim.floor_on(tag)) is not None:
        return bool(effect.estimate - result.rule.no_effect >= floor)
    floors = claim.floors(result.rule.margin)
    return claim.allows_a_loss and bool(effect.low - result.rule.no_effect >= max(floors))


def against_by_labels(claim: ClaimSpec, result: Comparison) -> str | None:
    """Return why the human labels leave the claimed effects open, or None if they do not."""
    human, lead = result.corrected_win_rate, _lead(claim, result)
    if human is None or lead is None or labels_disagree(result):  # `overruled` says that
        return None
    if not labels_fall_short(result, lead):
        return None
    return (
        f"The human labels show that the judge overrates {result.candidate}. So the win rate by "
        f"them must be above {percent(0.5 + lead)}, and it is {rate_range(human)}. More labels "
        "would narrow that."
    )


def _lead(claim: ClaimSpec, result: Comparison) -> float | None:
    """Return the lead in win rate that a claim asks of the candidate, or None if it asks none.

    Labels have no scores, so a claim in points must be translated. A gain in points becomes any
    lead at all, and an allowed loss in points becomes the default margin of the win rate.
    """
    margin = result.rule.margin
    leads = claim.floors(margin) + [-margin] * (claim.verdict == "equivalent")
    most = max(leads, default=None)
    if most is None or result.rule.metric != "delta":
        return most
    return 0.0 if most >= 0 else -DEFAULT_MARGIN_SHARE


def _reaches(result: Comparison, effect: Estimate | None, least: float, subject: str) -> Outcome:
    wanted = f"{subject} must be at least {least + 0.0:+.3g}"
    if effect is None:
        return "pending_evidence", f"{wanted}; no such task was scored."
    centre = result.rule.no_effect
    low, high = effect.low - centre, effect.high - centre
    finding = f"{wanted}; its interval runs from {low:+.3f} to {high:+.3f} (n={effect.n})."
    if high < least:
        return "failed", finding
    if low < least:
        return "pending_evidence", f"{_why_open(result, effect, least)} {finding}"
    # Probabilities that stay near 50% would hide a real loss, so whole wins must hold too.
    if least < 0 and (won := result.pairs_won) and not _is_within(result, -least):
        if effect is not result.effect:
            return "pending_evidence", f"{finding} But a mean of probabilities can hide a loss."
        if won.low - centre < least:
            status: ClaimStatus = "failed" if won.high - centre < least else "pending_evidence"
            return status, f"{finding} But counted whole, it wins {rate_range(won)} of the pairs."
    return "passed", finding


def _why_open(result: Comparison, effect: Estimate, least: float) -> str:
    """Say that an effect's interval is too wide, and how many tasks would narrow it enough."""
    if result.early_stop and result.early_stop.stopped:
        return "The study stopped early; claim.min_tasks makes it go further."
    # A loss that is allowed is sized for an equal candidate, and a gain for the one that was seen.
    gap = -least if least < 0 else effect.estimate - result.rule.no_effect - least
    needed = 0
    if gap > 0 and effect.se is not None:
        needed = tasks_to_clear(effect.se**2 * effect.n, gap, result.rule.thresholds)
    who = "an equally good candidate" if least < 0 else "this lead"
    about = f": {who} needs about {needed:,}" * (needed > effect.n)
    return f"There are too few tasks to show it{about}."


def _is_within(result: Comparison, margin: float) -> bool:
    """Return whether the candidate stays in the margin if it loses wherever the answers differ."""
    return result.worst_case_loss is not None and result.worst_case_loss <= margin


def _not_worse(result: Comparison, margin: float) -> Outcome:
    if result.tasks.identical == result.tasks.planned:
        return "passed", "The arms gave the same answer to every task."
    status, finding = _reaches(result, result.effect, -margin, "To rule out a loss, the effect")
    if status == "pending_evidence" and result.verdict == "worse":
        return "failed", f"A loss is shown, and one of over {margin:.3g} is not ruled out."
    return status, finding


def _no_loss_shown(result: Comparison) -> Outcome:
    """Return whether a loss is shown in the pairs won or the metric, and what could be missed."""
    if result.tasks.identical == result.tasks.planned:
        return "passed", "The arms gave the same answer to every task."
    size, won, rule = result.effect, result.pairs_won or result.win_rate, result.rule
    if size is None or won is None:
        return "pending_evidence", "No pair was scored."
    is_large = rule.no_effect - size.estimate >= rule.min_effect
    # The pairs won and the tags each use up nearly half of alpha, so this third test gets little.
    is_sure = (size.p_holm or size.p or 1) < rule.alpha / 5
    is_loss = size.high < rule.no_effect and is_sure and is_large
    if result.verdict == "worse" or is_loss:
        points = f", by {signed(size.estimate)} points" * (rule.metric == "delta")
        return "failed", f"A loss is shown: the win rate is {rate_range(won)}{points}."
    if case := result.worst_case:
        size, won = getattr(case, rule.metric) or size, case.pairs_won or case.win_rate or won
    if min(won.low - 0.5, size.low - rule.no_effect) >= 0:
        return "passed", "No loss is shown, and any loss overall is ruled out."
    missed = [f"a win rate as low as {percent(won.low)}"] * (won.low < 0.5)
    missed += [f"a loss of {-size.low:.2f} points"] * (rule.metric == "delta" and size.low < 0)
    missed = missed or [f"a mean probability as low as {percent(size.low)}"]
    finding = f"No loss is shown, but these tasks (n={won.n:,}) could miss {', or '.join(missed)}."
    if not result.position.beats_chance:
        finding += " That holds only if the judge can see a loss, which it has not shown."
    return "passed", finding
