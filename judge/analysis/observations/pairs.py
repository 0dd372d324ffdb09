"""Averages the two orders of judge calls into pairs, and measures how often they agree."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from judge.records.verdicts import SMALLEST_SHARE
from judge.stats.intervals import Floats
from judge.stats.position import Consistency, order_consistency

PAIR_KEY = ["unit", "task", "arm", "opponent", "sample", "judge", "repeat"]


def between(calls: pd.DataFrame, one: str, other: str) -> pd.DataFrame:
    """Return the calls that compare these two arms, in either order."""
    return calls[calls["first"].isin([one, other]) & calls["second"].isin([one, other])]


def facing(calls: pd.DataFrame, candidate: str | None = None) -> pd.DataFrame:
    """Return the calls as seen from one arm's side, whichever slot that arm had.

    The arm is `candidate`, or else whichever of a call's two arms is later in the alphabet. `win`
    and `delta` are that arm's. Tasks, arms and judges become the codes of their categories.
    """
    first, second = (calls[slot].cat.codes.to_numpy("int64") for slot in ("first", "second"))
    is_first = first > second if candidate is None else (calls["first"] == candidate).to_numpy()

    def own_and_other(column: str) -> tuple[Floats, Floats]:
        a, b = calls[f"{column}_first"].to_numpy(), calls[f"{column}_second"].to_numpy()
        return np.where(is_first, a, b), np.where(is_first, b, a)

    score, opponent_score = own_and_other("score")
    chars, opponent_chars = own_and_other("chars")
    win = np.where(is_first, calls["share"], 1 - calls["share"])
    scored = np.where(np.isnan(win + score + opponent_score), np.nan, 1.0)
    return pd.DataFrame(
        {
            **{name: calls[name].cat.codes.astype("int64") for name in ("task", "judge")},
            **{name: calls[name] for name in ("unit", "sample", "repeat", "weight", "order_known")},
            **{name: calls[name].astype(bool) for name in ("from_logprobs", "same_text")},
            "arm": np.where(is_first, first, second),
            "opponent": np.where(is_first, second, first),
            "is_first": is_first,
            "win": win,
            "delta": (score - opponent_score) * scored,
            "score": score * scored,
            "opponent_score": opponent_score * scored,
            "chars": chars,
            "opponent_chars": opponent_chars,
        }
    )


def pair_up(faced: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table with one row for each pair, and the calls of the pairs that were scored.

    If one order failed, the pair is `lost` and its figures are NaN: the other order alone would
    carry the judge's slot bias into the estimate. Shares from token probabilities are averaged as
    log-odds, and each of their calls gets its pair's share, since one order alone says little.
    `won` counts such a pair as a whole win, tie or loss. For any other pair it equals `win`.
    """
    pair = faced.groupby(PAIR_KEY).ngroup().to_numpy()
    weight, win = faced["weight"].to_numpy(), faced["win"].to_numpy()
    known, is_first = faced["order_known"].to_numpy(), faced["is_first"].to_numpy()
    lost = np.bincount(pair, np.isnan(win)) > 0
    order = 2 * pair + (known & is_first)
    weight = weight / np.bincount(order)[order]  # an order counts once, however many its calls

    def mean(values: Floats, weights: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray(np.bincount(pair, values * weights) / np.bincount(pair, weights))

    columns = {
        name: mean(faced[name].to_numpy(), weight)
        for name in faced.columns.difference([*PAIR_KEY, "weight", "order_known", "is_first"])
    }
    is_odds = columns.pop("from_logprobs") > 0
    if is_odds.any():
        columns["win"] = np.where(is_odds, _share(mean(_log_odds(win), weight)), columns["win"])
        faced = faced.assign(win=np.where(is_odds[pair], columns["win"][pair], win))
    columns["won"] = np.where(is_odds, (np.sign(columns["win"] - 0.5) + 1) / 2, columns["win"])
    columns["win_as_first"] = mean(win, weight * (known & is_first))
    columns["win_as_second"] = mean(win, weight * (known & ~is_first))
    columns["swapped"] = ~np.isnan(columns["win_as_first"] + columns["win_as_second"])
    keys = faced[PAIR_KEY].iloc[np.unique(pair, return_index=True)[1]].reset_index(drop=True)
    flags = {"lost": lost, "from_logprobs": is_odds}
    pairs = pd.concat([keys, pd.DataFrame({**columns, **flags})], axis=1)
    return pairs, faced.assign(swapped=columns["swapped"][pair])[~lost[pair]]


def settled(faced: pd.DataFrame) -> pd.DataFrame:
    """Return the calls, where each share from token probabilities has become its pair's share.

    Such a judge may find the first slot likelier in every call, and still rank each pair rightly.
    Where the other order failed, the share is NaN.
    """
    if not (is_odds := faced["from_logprobs"]).any():
        return faced
    of_pairs = pair_up(faced)[1]["win"].reindex(faced.index)
    return faced.assign(win=of_pairs.where(is_odds, faced["win"]))


def without_slot_lean(pairs: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return each pair's share as first and as second, less its judge's usual lean to a slot.

    Only shares from token probabilities change. The lean is the median over the judge's pairs.
    Such a judge cannot say "tie", so two answers with the same text become a tie in both orders.
    """
    as_first, as_second = (pairs[name].to_numpy() for name in ("win_as_first", "win_as_second"))
    if not (is_odds := pairs["from_logprobs"].to_numpy()).any():
        return as_first, as_second
    first, second = _log_odds(as_first), _log_odds(as_second)
    leans = pd.Series((first - second) / 2).groupby(pairs["judge"].to_numpy())
    lean = leans.transform("median").to_numpy()
    differs = pairs["same_text"].to_numpy() == 0
    return (
        np.where(is_odds, _share((first - lean) * differs), as_first),
        np.where(is_odds, _share((second + lean) * differs), as_second),
    )


def _log_odds(shares: Floats) -> Floats:
    return np.asarray(logit(np.clip(shares, SMALLEST_SHARE, 1 - SMALLEST_SHARE)))


def _share(log_odds: Floats) -> Floats:
    # Rounded, so that two orders that cancel give an exact tie.
    return np.asarray(expit(np.round(log_odds, 6)))


def consistency_of(pairs: pd.DataFrame, alpha: float) -> Consistency | None:
    """Return how often the two orders of a pair agree, or None if no pair has both."""
    swapped = pairs[pairs["swapped"]]
    units, judges = (swapped[name].to_numpy() for name in ("unit", "judge"))
    return order_consistency(*without_slot_lean(swapped), units, judges, alpha)
