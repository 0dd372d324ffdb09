"""Builds a Comparison: first its figures, then the doubts and words that follow."""

from judge.analysis.comparison.agreement import panel_of
from judge.analysis.comparison.corrections import Unknown, label_corrected, length_controlled
from judge.analysis.comparison.noise import noise_of, position_of
from judge.analysis.comparison.run_facts import RunFacts
from judge.analysis.comparison.self_judging import SelfPreferenceFinder, served_models
from judge.analysis.comparison.slices import (
    by_criterion,
    by_tag,
    regressions_of,
    wholly_declined_tags,
)
from judge.analysis.doubts import doubts_about
from judge.analysis.doubts.case import Case
from judge.analysis.doubts.damage import damage_of, extreme_cases
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.table import with_p_holm
from judge.analysis.reports import sentences
from judge.records.tasks import CROSS_SOURCE, OFF_SCHEMA
from judge.records.verdicts import contradicts
from judge.results.comparison import (
    CallCounts,
    Comparison,
    ComparisonFigures,
    PairCounts,
    Preferences,
    Rule,
    Scores,
    TaskCounts,
)
from judge.results.figures import Estimate


def build_comparison(
    matchup: Matchup,
    delta: Estimate | None,
    win_rate: Estimate | None,
    facts: RunFacts,
    self_judging: SelfPreferenceFinder,
) -> Comparison:
    """Return one comparison, with its figures, doubts and words. The gate decides later.

    The p-values of `delta` and `win_rate` already allow for the report's other comparisons. A new
    part of a comparison is a field of `ComparisonFigures`, which `_figures` fills in.
    """
    figures, unknown = _figures(matchup, delta, win_rate, facts, self_judging)
    served, authors = served_models(matchup.calls), matchup.verdicts.authors
    doubts = doubts_about(Case(figures, unknown, served, authors, facts.run, facts.summary))
    stop = facts.summary.stopped if facts.summary else None
    reasons = [
        *sentences.noise_floor_reasons(figures),
        *([stop.cause] if stop and stop.cause else sentences.verdict_reasons(figures)),
        *(doubt.finding for doubt in doubts if doubt.status == "warning"),
        *facts.closing_reasons,
    ]
    return Comparison(
        **dict(figures),
        summary=sentences.summary(figures),
        reasons=reasons,
        checks=doubts,
        unknown=sentences.reasons_for_nulls(figures) | unknown,
    )


def _figures(
    matchup: Matchup,
    delta: Estimate | None,
    win_rate: Estimate | None,
    facts: RunFacts,
    self_judging: SelfPreferenceFinder,
) -> tuple[ComparisonFigures, Unknown]:
    """Return all that is measured, and the reasons for nulls that only the measuring reveals."""
    calls, pairs, scored, limits = matchup.calls, matchup.pairs, matchup.scored, matchup.thresholds
    verdict = "invalid" if facts.summary and facts.summary.stopped else matchup.decide(pairs)[0]
    effect, wins = delta if matchup.metric == "delta" else win_rate, matchup.counted_calls["win"]
    scores = Scores(
        baseline=delta and matchup.observed("opponent_score", scored).by_unit().mean(),
        candidate=delta and matchup.observed("score", scored).by_unit().mean(),
    )
    controlled, length_unknown = length_controlled(matchup, win_rate)
    corrected, labels, labels_unknown = label_corrected(matchup)
    worse, regressions = regressions_of(matchup)
    if (won := matchup.pairs_won(pairs)) and won.p is not None and matchup.lead_column == "won":
        won = with_p_holm(won, matchup.corrected_p(won.p))
    worst_case, best_case = (None, None) if verdict == "invalid" else extreme_cases(matchup, facts)
    is_exploratory = facts.early_stop is not None
    judged_tags = by_tag(matchup, facts.declined, is_exploratory)
    figures = ComparisonFigures(
        baseline=matchup.baseline,
        candidate=matchup.candidate,
        verdict=verdict,
        rule=Rule(
            metric=matchup.metric,
            direction="metric" if matchup.lead_column == matchup.column else "pairs_won",
            alpha=limits.alpha,
            min_effect=limits.min_effect,
            margin=limits.margin,
            reach=limits.bounds[1] - limits.no_effect,
            sequential=bool(matchup.verdicts.sequences),
        ),
        tasks=TaskCounts(
            planned=pairs["task"].nunique() + (0 if scored.empty else len(facts.declined)),
            scored=scored["task"].nunique(),
            independent=scored["unit"].nunique(),
            worse=worse,
            declined=len(facts.declined),
            identical=facts.identical,
        ),
        pairs=PairCounts(
            planned=len(pairs), scored=len(scored), one_order=(~scored["swapped"]).sum()
        ),
        calls=_call_counts(matchup),
        scores=scores,
        delta=delta,
        relative_delta=delta and matchup.relative(delta.estimate, scores.baseline or 0.0),
        win_rate=win_rate,
        damage=damage_of(matchup, verdict) if verdict != "invalid" else None,
        worst_case=worst_case,
        best_case=best_case,
        pairs_won=won,
        pooled_win_rate=matchup.pooled_win_rate(),
        survives_missing=matchup.survives_missing(verdict),
        preferences=Preferences(
            candidate=(wins > 0.5).sum(), baseline=(wins < 0.5).sum(), tie=(wins == 0.5).sum()
        ),
        position=position_of(matchup),
        noise=noise_of(matchup, verdict, facts.summary),
        self_judging=self_judging.assess(
            sorted(calls["judge"].unique()),
            [matchup.baseline, matchup.candidate],
            facts.run.served_users if facts.run else (),
        ),
        panel=panel_of(matchup, verdict),
        length_controlled_win_rate=controlled,
        corrected_win_rate=corrected,
        labels=labels,
        by_criterion=by_criterion(matchup, is_exploratory),
        by_tag=judged_tags | wholly_declined_tags(matchup, facts.declined, is_exploratory),
        cross_source_advantage=judged_tags.get(CROSS_SOURCE),
        off_schema=judged_tags.get(OFF_SCHEMA),
        measures=facts.measures,
        early_stop=facts.early_stop,
        regressions=regressions,
        noise_floor=(effect.high - effect.low) / 2 if effect and facts.arms_are_the_same else None,
        worst_case_loss=facts.worst_case_loss,
    )
    unknown = length_unknown | labels_unknown
    if facts.measures:
        unknown["measures"] = "A figure there is null where no task has it."
    return figures, unknown


def _call_counts(matchup: Matchup) -> CallCounts:
    calls, ok = matchup.calls, matchup.calls["share"].notna()
    return CallCounts(
        ok=ok.sum(),
        failed=(calls["called"] & ~ok).sum(),
        not_made=(~calls["called"]).sum(),
        contradictory=calls.pipe(
            lambda c: contradicts(c["share"], c["score_first"], c["score_second"])
        ).sum(),
        unscored=matchup.unscored_calls,
    )
