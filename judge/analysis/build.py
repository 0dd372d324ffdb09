"""Computes a Report from verdicts."""

from collections.abc import Iterator, Sequence

from judge.analysis.comparison import build_comparison
from judge.analysis.file_texts import texts_of
from judge.analysis.matchup import Matchup
from judge.analysis.multiple_testing import correct_together, with_p_holm
from judge.analysis.per_task import PerTaskDetails
from judge.analysis.run_facts import RunFacts
from judge.analysis.self_judging import SelfJudgingCheck
from judge.readers.verdict_table import VerdictSet
from judge.report.comparison import (
    Comparison,
)
from judge.report.doubts import (
    INPUT,
)
from judge.report.figures import Estimate
from judge.report.model import Report


def build_report(verdicts: VerdictSet, pairs: Sequence[tuple[str, str]]) -> Report:
    """Return the report on verdicts alone, with a comparison for each (baseline, candidate)."""
    matchups = matchups_of(verdicts, pairs)
    return Report(
        name=verdicts.name,
        judges=sorted(verdicts.calls["judge"].unique()),
        scale=verdicts.scale,
        comparisons=build_comparisons(verdicts, matchups, [RunFacts()] * len(matchups)),
        doubts=INPUT.notes(verdicts.notes),
    ).with_details(PerTaskDetails(matchups, *texts_of(verdicts.calls)))


def matchups_of(verdicts: VerdictSet, pairs: Sequence[tuple[str, str]]) -> list[Matchup]:
    """Return a matchup for each (baseline, candidate), whose test allows for all the others."""
    alone = [Matchup(verdicts, baseline, candidate) for baseline, candidate in pairs]
    effects = [matchup.estimate(matchup.column) for matchup in alone]
    return [
        matchup.with_rivals([e.p for e in effects if e and e is not own and e.p is not None])
        for matchup, own in zip(alone, effects, strict=True)
    ]


def build_comparisons(
    verdicts: VerdictSet, matchups: Sequence[Matchup], facts: Sequence[RunFacts]
) -> list[Comparison]:
    """Return the comparisons of one report, given each one's matchup and its run's facts."""
    self_judging = SelfJudgingCheck(verdicts)
    parts = zip(
        matchups, _estimates(matchups, "delta"), _estimates(matchups, "win"), facts, strict=True
    )
    return [build_comparison(*each, self_judging) for each in parts]


def _estimates(matchups: Sequence[Matchup], column: str) -> Iterator[Estimate | None]:
    """Yield each matchup's estimate of a column, with its p-value corrected for the others."""
    estimates = correct_together({matchup: matchup.estimate(column) for matchup in matchups})
    for matchup, estimate in estimates.items():
        if estimate and estimate.p is not None and column == matchup.column:
            # This is the verdict's own test, and the other verdicts may rest on another metric.
            yield with_p_holm(estimate, matchup.corrected_p(estimate.p))
        else:
            yield estimate
