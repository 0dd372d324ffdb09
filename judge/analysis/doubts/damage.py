"""Doubts about pairs that were lost, declined or damaged, and how far they could matter.

A pair is damaged if the judge did not see its answers as they really are.
"""

from collections import Counter

from judge.analysis.comparison.slices import by_tag
from judge.analysis.doubts.case import Case
from judge.analysis.observations.matchup import Matchup
from judge.analysis.wording import counted, shorten
from judge.records.verdicts import DamageKind
from judge.results.comparison import Comparison, Damage, Scenario
from judge.results.doubts import FAILURES, Doubt, DoubtKind, Gravity

_LONGEST_DETAIL = 200
_DECLINED = DoubtKind("declined", "marks_rows", Gravity.GRAVE)
# For each kind: what happened, and what to do about it.
_KINDS: dict[DamageKind, tuple[str, str]] = {
    "cut": (
        "an answer was cut to blind.max_chars",
        "Leave blind.max_chars unset, and run the study again in a new folder.",
    ),
    "scrubbed": (
        "scrubbing names removed a part of an answer's content",
        "Keep blind.scrub to terms that only name an arm, and run it again in a new folder.",
    ),
    "unseen": (
        "the answers differ only in a context or column that the judge was not shown",
        "Put what matters into the answer, or remove the columns that do not matter.",
    ),
    "stale": (
        "an answer is a day or more older than the run, and its system may have changed since",
        "Run the study again. Answers that are unchanged cost no judge call.",
    ),
    "thinking": (
        "the judge was shown an answer's private thinking",
        "Run the study again in a new folder.",
    ),
    "dropped": (
        "the judge's server reported far fewer tokens than were sent",
        "Run the study again in a new folder.",
    ),
}


def damage_in_words(kind: DamageKind) -> str:
    """Return what happened to a pair with this kind of damage, as a clause."""
    return _KINDS[kind][0]


def damage_of(matchup: Matchup, verdict: str) -> Damage | None:
    """Return the comparison as it would be if every damaged pair had gone to one arm."""
    calls = matchup.calls.loc[matchup.counted_calls.index]
    damaged = calls[calls["damage"].notna()]
    if damaged.empty:
        return None
    at_worst, at_best = (_scenario(matchup, arm) for arm in (matchup.baseline, matchup.candidate))
    return Damage(
        tasks=damaged["task"].nunique(),
        kinds=damaged.groupby("damage")["task"].nunique().to_dict(),
        at_worst=at_worst,
        at_best=at_best,
        could_change_verdict=not at_worst.verdict == verdict == at_best.verdict,
    )


def _scenario(matchup: Matchup, winner: str) -> Scenario:
    changed = matchup.with_damaged_calls_won_by(winner)
    return Scenario(**dict(changed.finding(changed.pairs)), by_tag=by_tag(changed))


def under_each_scenario(result: Comparison) -> list[Comparison]:
    """Return a damaged comparison at its worst and at its best for the candidate."""
    scenarios = [result.damage.at_worst, result.damage.at_best] if result.damage else []
    return [result.model_copy(update=dict(scenario)) for scenario in scenarios]


def damaged_pairs(case: Case) -> list[Doubt]:
    """Return one warning for each kind of damage that a comparison has."""
    result = case.figures
    if (damage := result.damage) is None:
        return []
    outcome = (
        "That could have changed the verdict."
        if damage.could_change_verdict
        else "The verdict stands whichever arm those tasks would have gone to."
    )
    scored = counted(result.tasks.scored, "task")
    gravity = Gravity.DECISIVE if damage.could_change_verdict else Gravity.USUAL
    return [
        DoubtKind(kind, "marks_rows", gravity).warning(
            f"On {tasks:,} of {scored}, {_KINDS[kind][0]}. {outcome}", _KINDS[kind][1]
        )
        for kind, tasks in damage.kinds.items()
    ]


def damage_warning(result: Comparison) -> Doubt:
    """Return the first warning about the damaged pairs of a comparison that has some."""
    return next(each for each in result.doubts if each.code in _KINDS)


def lost_pairs(case: Case) -> Doubt | None:
    """Say how many pairs gave no verdict, and whether they could change the result."""
    result = case.figures
    pairs = result.pairs
    lost = pairs.planned - pairs.scored
    if not lost:
        return FAILURES.ok(f"No pair was lost, of {pairs.planned:,}.")
    finding = f"{lost:,} of {counted(pairs.planned, 'pair')} were lost, and are left out."
    finding += _commonest_refusal(case)
    if result.survives_missing is not None:
        stands = "would stand" if result.survives_missing else "could change"
        finding += f" The verdict {stands} if they had all gone one way."
    advice = "Fix the cause, then run the study again: only what failed is asked again."
    return FAILURES.warning(finding, advice)


def _commonest_refusal(case: Case) -> str:
    """Return a sentence on why the judge refused, if it did. Asking again would not help."""
    arms = {case.figures.baseline, case.figures.candidate}
    verdicts = case.run.verdicts.latest.values() if case.run else ()
    refused = (v for v in verdicts if v.failure == "refused" and {v.first, v.second} == arms)
    if not (details := Counter(each.detail or "" for each in refused)):
        return ""
    detail = shorten(details.most_common(1)[0][0], _LONGEST_DETAIL).rstrip(".")
    return f" The judge refused {counted(details.total(), 'call')}: {detail}."


def declined_tasks(case: Case) -> Doubt | None:
    """Warn if the verdict leaves out tasks that an arm declined."""
    result = case.figures
    if not (result.tasks.declined and result.pairs.scored):
        return None
    finding = (
        f"An arm declined {result.tasks.declined:,} of {counted(result.tasks.planned, 'task')}"
        ". The verdict is about the others alone."
    )
    advice = "Weigh it against the tasks not declined: an arm can win by skipping hard ones."
    return _DECLINED.warning(finding, advice)
