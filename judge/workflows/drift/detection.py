"""Tests whether a judge has changed, from two sets of its verdicts on the same pairs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from judge.analysis.comparison.self_judging import served_models
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.pairs import facing, settled
from judge.analysis.observations.selection import MOST_COMPARISONS, judged_pairs
from judge.readers.verdicts.table import VerdictTable, on_codes_of, with_codes
from judge.results.drift import Drift, Moved, Shift, StudyResult, VerdictChange
from judge.results.figures import Estimate
from judge.stats.decision import conclude
from judge.stats.intervals import Floats, Interval
from judge.workflows.drift.conclusion import Findings, conclude_on
from judge.workflows.drift.measures import FAILED, Aligned
from judge.workflows.drift.permutation import MOST_REPEATS
from synthesis.core.errors import InputError

_KEY = ["task", "first", "second", "sample"]
_PAIR = ["task", "arm", "opponent", "sample"]
_PROMPT = [*_PAIR, "is_first"]
_MEAN_SHARES = ("slot_preference", "length_preference", "win_rate")


def build_drift(
    old: VerdictTable,
    new: VerdictTable,
    setup_changes: Sequence[str] = (),
    number: int | None = None,
    study: Sequence[StudyResult] = (),
) -> Drift:
    """Return whether one judge's `new` verdicts differ from its `old` ones by more than noise.

    `number` counts the drift checks of a history. `study` is the whole study's result, where `old`
    is a sample of it.
    """
    both = _on_shared_prompts(old, new)
    aligned = _lined_up(both)
    found = Findings(
        name=f"{old.name} against {new.name}" if old.name != new.name else old.name,
        aligned=aligned,
        shifts=measure(aligned, both),
        moved=_moved(aligned, both.calls),
        from_logprobs=_MEAN_SHARES if both.calls["from_logprobs"].any() else (),
        served=(_served(old), _served(new)),
        setup_changes=setup_changes,
        notes=both.notes,
        verdicts=_verdict_changes(both, study),
    )
    return conclude_on(found, old.decision.alpha, number)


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
    if calls.groupby(["unit", "judge"], observed=True)["repeat"].nunique().max() > MOST_REPEATS:
        notes.append(f"The tests use the first {MOST_REPEATS} repeats of each side.")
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

    Several such rows are not repeats: they may be the two orders, or a strong verdict that a file
    lists three times.
    """
    unordered = calls[~calls["order_known"]]
    pooled = unordered.assign(share=unordered.groupby(_KEY)["share"].transform("mean"), repeat=1)
    return pd.concat([calls[calls["order_known"]], pooled.drop_duplicates(_KEY)])


def _lined_up(both: VerdictTable) -> Aligned:
    """Return a row for each ordered pair, with its old verdicts and then its new ones."""
    calls = settled(each_alone := facing(both.calls)).assign(call_win=each_alone["win"])
    calls["is_new"] = both.calls["judge"] != "old"
    calls["unit"] = np.unique(calls["unit"], return_inverse=True)[1]
    turn = calls.groupby([*_PROMPT, "is_new"])["repeat"].rank(method="first")
    # The two orders of a pair are permuted together, so they must have as many repeats.
    own = calls.groupby([*_PROMPT, "is_new"])["repeat"].transform("size").clip(upper=MOST_REPEATS)
    turns = own.groupby([calls[name] for name in (*_PAIR, "is_new")]).transform("min")
    calls = calls[turn <= turns]
    by_prompt = calls.groupby(_PROMPT)
    prompts = by_prompt[["unit", "order_known", "chars", "opponent_chars"]].first().reset_index()
    calls["row"] = by_prompt.ngroup()
    calls["outcome"] = np.sign(calls["win"] - 0.5).fillna(FAILED)
    calls["level"] = (calls["score"] + calls["opponent_score"]) / 2
    # With token probabilities `win` is the pair's share, and `call_win` that of the call alone.
    alone = ["call_win"] if calls["from_logprobs"].any() else []
    in_order = calls.sort_values("repeat", kind="stable")
    return Aligned.of(prompts, in_order, ["outcome", "win", "delta", "level", *alone])


def measure(aligned: Aligned, both: VerdictTable) -> dict[str, Shift]:
    """Return the shift in every measure that the data allow, with p-values corrected together."""
    span = both.scale[1] - both.scale[0] if both.scale else 1.0
    spans = {"score_level": span, "delta": 2 * span}
    return aligned.shifts(_measures(aligned, both), spans, both.decision.alpha)


def _measures(aligned: Aligned, both: VerdictTable) -> dict[str, Floats]:
    prompts, win, decided = aligned.prompts, aligned.columns["win"], aligned.decided

    def toward(side: pd.Series, win: Floats) -> Floats:
        """Return the share won by the arm where `side` is 1, and by its opponent where it is -1."""
        return np.asarray(0.5 + (win - 0.5) * side.replace(0, np.nan).to_numpy(float)[:, None])

    slot = (2 * prompts["is_first"].astype(int) - 1) * prompts["order_known"].astype(int)
    measures = {
        "score_level": aligned.columns["level"],
        "slot_preference": toward(slot, aligned.columns.get("call_win", win)),
        "consistency": _consistency(prompts, decided),
        "length_preference": toward(np.sign(prompts["chars"] - prompts["opponent_chars"]), win),
        "ties": 1 - np.abs(decided),
        "failures": aligned.failures,
    }
    if "call_win" in aligned.columns:  # both orders then have their pair's outcome
        del measures["consistency"]
    if both.labels is not None:
        labels = facing(both.labels)[[*_PAIR, "win"]]
        label = np.sign(prompts.merge(labels, how="left")["win"].to_numpy() - 0.5)
        measures["accuracy"] = 1 - np.abs(np.sign(decided - label[:, None]))
    if len(both.arms) == 2:  # with more, a shift toward one arm is a shift away from another
        side = 1 if both.arms[1] > both.arms[0] else -1
        is_scored = (np.isnan(aligned.columns["delta"]) == np.isnan(win)).all()
        if is_scored and both.decision.metric == "delta":
            measures["delta"] = side * aligned.columns["delta"]
        else:
            measures["win_rate"] = 0.5 + side * (win - 0.5)
    return measures


def _consistency(prompts: pd.DataFrame, decided: Floats) -> Floats:
    """Return whether each pair's two orders agree, on the pair's first row; NaN elsewhere."""
    swapped = prompts.duplicated(_PAIR, keep="last") & prompts["order_known"]
    same = 1 - np.abs(np.sign(decided - np.roll(decided, -1, axis=0)))
    return np.where(swapped.to_numpy(bool)[:, None], same, np.nan)


def _served(side: VerdictTable) -> list[str]:
    has_replies = side.calls["share"].notna().any()
    return next(iter(served_models(side.calls).values())) if has_replies else []


def _moved(aligned: Aligned, calls: pd.DataFrame) -> list[Moved]:
    rows = aligned.changed_rows()
    tasks, arms = list(calls["task"].cat.categories), list(calls["first"].cat.categories)
    moved = []
    for row, prompt in zip(rows, aligned.prompts.iloc[rows].itertuples(), strict=True):
        arm, opponent = arms[prompt.arm], arms[prompt.opponent]
        was, now = aligned.in_words(row, {1.0: arm, 0.0: "tie", -1.0: opponent, FAILED: "failed"})
        first, second = (arm, opponent) if prompt.is_first else (opponent, arm)
        moved.append(Moved(task=tasks[prompt.task], first=first, second=second, old=was, new=now))
    return moved


def _verdict_changes(both: VerdictTable, study: Sequence[StudyResult]) -> list[VerdictChange]:
    """Return, for each comparison, the study's verdict under the old and the new judge."""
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
            moved = _shifted(full.effect, was, now)
            then, today = (f.pairs_won or f.win_rate for f in (old, new))
            won = (
                _shifted(full.pairs_won, then, today) if full.pairs_won and then and today else None
            )
            before = full.verdict
            if after != "invalid":
                # Probabilities that all moved toward 50% would look like equivalent arms.
                is_odds = matchup.pairs["from_logprobs"].any()
                can_tell = before == "equivalent" if is_odds else before != "inconclusive"
                after = conclude(moved, 0, matchup.thresholds, can_tell, won)
                is_unmoved = moved == full.effect.interval and (
                    full.pairs_won is None or won == full.pairs_won.interval
                )
                after = before if is_unmoved else after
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


def _shifted(whole: Estimate, was: Estimate, now: Estimate) -> Interval:
    """Return a study's interval, moved by as much as the estimate on its anchors has moved."""
    shift = now.estimate - was.estimate
    return Interval(whole.estimate + shift, whole.low + shift, whole.high + shift, whole.n)
