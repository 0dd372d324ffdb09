"""Builds the comparison of two arms that only checks have assessed."""

from collections.abc import Mapping

import numpy as np

from judge.analysis.grades.rates import Pair, gaps_of
from judge.analysis.observations.grades import (
    GradeTable,
)
from judge.analysis.wording import counted
from judge.report import comparison as parts
from judge.report.comparison import Comparison
from judge.report.grades import CheckDifference
from judge.stats.decision import Conclusion

_NO_JUDGE = "No judge compared the arms' answers. by_check has their differences."
_PAIRWISE_FIGURES = ("delta", "relative_delta", "win_rate", "scores", "position", "noise")


def comparison_on_checks(
    found: GradeTable, pair: Pair, by_check: dict[str, CheckDifference], is_valid: bool
) -> Comparison:
    """Return a comparison whose verdict rests on its checks, with no decision made yet."""
    observed = [gaps_of(found, pair, check) for check in by_check]
    gaps = np.array([each.values for each in observed])
    is_scored = ~np.isnan(gaps).all(axis=0)
    verdict, summary = _verdict(pair, by_check, found.alpha)
    if not (is_valid and is_scored.any()):
        verdict, summary = "invalid", f"The comparison of {pair[1]} with {pair[0]} is invalid"
    return Comparison(
        baseline=pair[0],
        candidate=pair[1],
        verdict=verdict,
        summary=f"{summary} ({counted(int(is_scored.sum()), 'task')}).",
        rule=parts.Rule(metric="delta", alpha=found.alpha, min_effect=0, margin=0),
        tasks=parts.TaskCounts(
            planned=len(found.ids),
            scored=is_scored.sum(),
            independent=len(set(observed[0].jobs["unit"][is_scored])),
            worse=(gaps < 0).any(axis=0).sum(),
        ),
        pairs=parts.PairCounts(planned=0, scored=0, one_order=0),
        calls=parts.CallCounts(ok=0, failed=0, not_made=0, contradictory=0),
        scores=parts.Scores(),
        delta=None,
        win_rate=None,
        survives_missing=_survives_missing(by_check, found.alpha),
        preferences=parts.Preferences(candidate=0, baseline=0, tie=0),
        position=parts.Position(),
        noise=parts.Noise(),
        self_judging=parts.SelfJudging(risk="none"),
        by_check=by_check,
        unknown=dict.fromkeys(_PAIRWISE_FIGURES, _NO_JUDGE),
    )


def _verdict(
    pair: Pair, by_check: Mapping[str, CheckDifference], alpha: float
) -> tuple[Conclusion, str]:
    baseline, candidate = pair
    gains, losses = (
        ", ".join(name for name, each in by_check.items() if each.shows(sign, alpha))
        for sign in (1, -1)
    )
    if gains and losses:
        return "inconclusive", f"{candidate} beats {baseline} on {gains}, and loses on {losses}"
    if losses:
        return "worse", f"{candidate} is worse than {baseline} on {losses}"
    if gains:
        return "better", f"{candidate} is better than {baseline} on {gains}"
    return "inconclusive", f"No check shows a difference between {candidate} and {baseline}"


def _survives_missing(by_check: Mapping[str, CheckDifference], alpha: float) -> bool:
    """Tell whether some gain stands if every answer without a sure grade goes against it."""
    cases = [each.worst_case for each in by_check.values() if each.shows(1, alpha)]
    return not cases or any(case is None or case.low > 0 for case in cases)
