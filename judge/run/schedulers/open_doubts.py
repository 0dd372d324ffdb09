"""Finds out whether a stop would leave a doubt in the report that more tasks could remove.

A study stops where its result only just holds, so one lost or damaged pair can undo it there.
Putting a stop off adds no errors, since the interval is valid at any stop.
"""

from collections.abc import Collection, Sequence

from judge.analysis.comparison.slices import by_tag
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.pairs import consistency_of
from judge.study.claim import ClaimSpec


def more_tasks_could_help(matchup: Matchup, claim: ClaimSpec | None, unanswered: float) -> bool:
    """Return whether the verdict, or the claim, is still open on these calls.

    If so many pairs are lost or damaged that no number of tasks would settle it, it is not open.
    `unanswered` is the share of the tasks that were declined or left out.
    """
    cases = [matchup]
    if matchup.calls["damage"].notna().any():
        cases += map(matchup.with_damaged_calls_won_by, (matchup.baseline, matchup.candidate))
    minds_losses = claim is not None and claim.max_failure_rate is None
    if matchup.rule and not matchup.rule.is_claim:
        # The rule sees only the interval. The report also refuses equivalence if the judge does not
        # beat chance, or if its whole wins show a gap that its probabilities hide.
        tables = [case.pairs for case in cases]
        if claim and minds_losses and claim.verdict in ("equivalent", "worse"):
            tables += matchup.with_lost_pairs_filled()
        if any(matchup.decide(pairs)[0] == "inconclusive" for pairs in tables):
            return True
    floors = claim.floors(matchup.thresholds.margin) if claim else []
    lost = 1 - (1 - float(matchup.pairs["lost"].mean())) * (1 - unanswered)
    return bool(floors) and _is_open(max(floors), cases, lost * minds_losses)


def a_tag_is_open(matchup: Matchup, claim: ClaimSpec, tags: Collection[str]) -> bool:
    """Return whether the claim holds overall, and is still open on one of the study's tags.

    `max_regression` asks only that no tag shows a loss, and a few tasks could show none. So before
    the last task, each tag must have ruled the loss out.
    """
    floors = {tag: floor for tag in tags if (floor := claim.floor_on(tag)) is not None}
    if not floors or not _holds_overall(matchup, claim):
        return False
    centre, parts = matchup.thresholds.no_effect, by_tag(matchup)
    effects = [(getattr(parts.get(tag), matchup.metric, None), f) for tag, f in floors.items()]
    if any(e and e.high - centre < floor and e.p_holm < matchup.alpha for e, floor in effects):
        return False
    return any(effect is None or effect.low - centre < floor for effect, floor in effects)


def _holds_overall(matchup: Matchup, claim: ClaimSpec) -> bool:
    (verdict, effect), limits = matchup.decide(matchup.pairs), matchup.thresholds
    if effect is None or claim.verdict not in (None, "not_worse", verdict):
        return False
    return all(effect.low - limits.no_effect >= floor for floor in claim.floors(limits.margin))


def _is_open(floor: float, cases: Sequence[Matchup], lost: float) -> bool:
    """Return whether, in any of the cases, the candidate's lead may lie on either side of `floor`.

    The first case is the comparison as judged. `lost` is the share of the pairs that must also be
    counted as outright losses.
    """
    limits = cases[0].thresholds
    worst = limits.bounds[0] - limits.no_effect
    for case in cases:
        if (effect := case.estimate(case.column)) is None:
            return True
        low, high = effect.low - limits.no_effect, effect.high - limits.no_effect
        if low < floor <= high:
            return True
        if low + lost * (worst - low) < floor <= high + lost * (worst - high):
            return True
        won = case.pairs_won(case.pairs) if floor < 0 and floor <= low else None
        if won and won.low - limits.no_effect < floor <= won.high - limits.no_effect:
            return True
        # A judge that only guesses would find no loss either, so it must first beat chance.
        if case is cases[0] and floor <= low <= 0 and not _beats_chance(case):
            return True
    return False


def _beats_chance(matchup: Matchup) -> bool:
    consistency = consistency_of(matchup.pairs, matchup.alpha)
    return consistency is not None and consistency.beats_chance
