"""Tests whether a judge has changed, from two sets of its verdicts on the same pairs."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from judge.analysis.comparison.self_judging import served_models
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.selection import MOST_COMPARISONS, judged_pairs
from judge.readers.verdicts.table import VerdictTable, on_codes_of, with_codes
from judge.results.drift import Drift, Moved, StudyResult, VerdictChange
from judge.stats.decision import conclude
from judge.stats.intervals import Interval
from judge.workflows.drift import permutation as drift
from judge.workflows.drift.conclusion import Findings, conclude_on, served_changes
from judge.workflows.drift.measures import FAILED, Aligned, align, changed_rows, measure
from synthesis.core.errors import InputError

_KEY = ["task", "first", "second", "sample"]
_MEAN_SHARES = ("slot_preference", "length_preference", "win_rate")


def build_drift(
    old: VerdictTable,
    new: VerdictTable,
    setup_changes: Sequence[str] = (),
    check: int | None = None,
    study: Sequence[StudyResult] = (),
) -> Drift:
    """Return whether one judge's `new` verdicts differ from its `old` ones by more than noise.

    `study` is the whole study's result, where `old` is a sample of it.
    """
    both = _on_shared_prompts(old, new)
    alpha = drift.alpha_for_check(check, old.decision.alpha) if check else old.decision.alpha
    aligned = align(both, "old")
    found = Findings(
        name=f"{old.name} against {new.name}" if old.name != new.name else old.name,
        aligned=aligned,
        shifts=measure(aligned, both),
        moved=_moved(aligned, both.calls),
        from_logprobs=_MEAN_SHARES if both.calls["from_logprobs"].any() else (),
        setup_changes=[*served_changes(_served(old), _served(new)), *setup_changes],
        notes=both.notes,
        verdicts=_verdict_changes(both, study),
    )
    return conclude_on(found, alpha, check)


def _on_shared_prompts(old: VerdictTable, new: VerdictTable) -> VerdictTable:
    """Return the calls on prompts that both sides have, as judges named `old` and `new`."""
    spelling = {arm.casefold(): arm for arm in old.arms}
    sides = []
    for name, side in (("old", old), ("new", new)):
        calls = side.calls[side.calls["called"]].astype(dict.fromkeys(_KEY[:3], str))
        for slot in ("first", "second"):
            calls[slot] = calls[slot].map(lambda arm: spelling.get(arm.casefold(), arm))
        sides.append(_unordered_calls_pooled(calls).assign(judge=name))
    calls = pd.concat(sides, ignore_index=True)
    is_shared = calls.groupby(_KEY)["judge"].transform("nunique") == 2
    if not is_shared.any():
        raise InputError(
            "No pair of answers was judged afresh at both times. Drift needs the same tasks, arms "
            "and answers on both sides. " + " ".join(new.notes)
        )
    notes = list(dict.fromkeys([*old.notes, *new.notes]))
    if alone := len(calls[~is_shared].drop_duplicates(_KEY)):
        notes.append(f"Ordered pairs that were judged at one time only are left out: {alone:,}.")
    calls = with_codes(calls[is_shared])
    if (
        calls.groupby(["unit", "judge"], observed=True)["repeat"].nunique().max()
        > drift.MOST_REPEATS
    ):
        notes.append(f"The tests use the first {drift.MOST_REPEATS} repeats of each side.")
    scales = [bound for side in (old, new) for bound in side.scale or ()]
    return replace(
        old,
        calls=calls,
        arms=[arm for arm in old.arms if arm in calls["first"].cat.categories],
        scale=(min(scales), max(scales)) if scales else None,
        sequences=0,
        labels=None if old.labels is None else on_codes_of(calls, old.labels),
        notes=notes,
    )


def _unordered_calls_pooled(calls: pd.DataFrame) -> pd.DataFrame:
    """Return the calls, with those of unknown order averaged into one for each prompt.

    Such rows may be two orders, or one strong verdict thrice, so they are no repeats.
    """
    unordered = calls[~calls["order_known"]]
    pooled = unordered.assign(share=unordered.groupby(_KEY)["share"].transform("mean"), repeat=1)
    return pd.concat([calls[calls["order_known"]], pooled.drop_duplicates(_KEY)])


def _served(side: VerdictTable) -> list[str]:
    has_replies = side.calls["share"].notna().any()
    return next(iter(served_models(side.calls).values())) if has_replies else []


def _moved(aligned: Aligned, calls: pd.DataFrame) -> list[Moved]:
    rows = changed_rows(aligned)
    tasks, arms = list(calls["task"].cat.categories), list(calls["first"].cat.categories)
    moved = []
    for row, prompt in zip(rows, aligned.prompts.iloc[rows].itertuples(), strict=True):
        arm, opponent = arms[prompt.arm], arms[prompt.opponent]
        was, now = aligned.in_words(row, {1.0: arm, 0.0: "tie", -1.0: opponent, FAILED: "failed"})
        first, second = (arm, opponent) if prompt.is_first else (opponent, arm)
        moved.append(Moved(task=tasks[prompt.task], first=first, second=second, old=was, new=now))
    return moved


def _verdict_changes(both: VerdictTable, study: Sequence[StudyResult]) -> list[VerdictChange]:
    whole = {(each.baseline, each.candidate): each for each in study}
    pairs, changes = judged_pairs(both), []
    for baseline, candidate in pairs if len(pairs) <= MOST_COMPARISONS else []:
        matchup = Matchup(both, baseline, candidate)
        is_old = matchup.pairs["judge"] == both.calls["judge"].cat.categories.get_loc("old")
        old, new = matchup.finding(matchup.pairs[is_old]), matchup.finding(matchup.pairs[~is_old])
        before, after = old.verdict, new.verdict
        was, now = (f.delta if matchup.metric == "delta" else f.win_rate for f in (old, new))
        full = whole.get((baseline, candidate))
        if full and full.effect and was and now and full.effect.n > was.n:
            shift, effect = now.estimate - was.estimate, full.effect
            moved = Interval(effect.estimate + shift, effect.low + shift, effect.high + shift, 0)
            before = full.verdict
            if after != "invalid":
                # Shares that were squeezed toward a half are no evidence of equivalence.
                is_odds = matchup.pairs["from_logprobs"].any()
                can_tell = before == "equivalent" if is_odds else before != "inconclusive"
                after = conclude(moved, 0, matchup.thresholds, can_tell)
                after = after if shift else before
        changes.append(
            VerdictChange(
                baseline=baseline,
                candidate=candidate,
                old=old,
                new=new,
                study_verdict=before,
                study_verdict_now=after,
            )
        )
    return changes
