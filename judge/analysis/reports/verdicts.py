"""Builds the Report on a file of verdicts, or on a run."""

from collections.abc import Iterator, Sequence

from judge.analysis.claims.gate import decided
from judge.analysis.comparison.run_facts import RunFacts, run_facts
from judge.analysis.comparison.self_judging import SelfPreferenceFinder
from judge.analysis.doubts.conversations import uneven_faults
from judge.analysis.doubts.inputs import old_answers, uncounted_copies
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.run_measures import measures_of
from judge.analysis.observations.table import correct_together, with_p_holm
from judge.analysis.reports.comparison import build_comparison
from judge.analysis.reports.run_summary import summarize
from judge.analysis.tasks.details import PerTaskDetails, texts_of
from judge.analysis.themes.weighing import with_themes
from judge.analysis.wording import counted, some_of
from judge.readers.run_folder import RunFolder
from judge.readers.verdicts.table import VerdictTable
from judge.records.jobs import Job
from judge.results.comparison import Comparison
from judge.results.doubts import INPUT, LEFT_OUT, Doubt
from judge.results.figures import Estimate
from judge.results.report import Report


def build_report(verdicts: VerdictTable, pairs: Sequence[tuple[str, str]]) -> Report:
    """Return the report on verdicts alone, with a comparison for each (baseline, candidate)."""
    matchups = matchups_of(verdicts, pairs)
    report = Report(
        name=verdicts.name,
        judges=sorted(verdicts.calls["judge"].unique()),
        scale=verdicts.scale,
        comparisons=build_comparisons(verdicts, matchups, [RunFacts()] * len(matchups)),
        doubts=INPUT.notes(verdicts.notes),
    )
    details = PerTaskDetails(matchups, *texts_of(verdicts.calls))
    return decided(with_themes(report.with_details(details)))


def matchups_of(verdicts: VerdictTable, pairs: Sequence[tuple[str, str]]) -> list[Matchup]:
    """Return a matchup for each (baseline, candidate), whose test allows for all the others."""
    alone = [Matchup(verdicts, baseline, candidate) for baseline, candidate in pairs]
    effects = [matchup.estimate(matchup.lead_column) for matchup in alone]
    return [
        matchup.with_rivals([e.p for e in effects if e and e is not own and e.p is not None])
        for matchup, own in zip(alone, effects, strict=True)
    ]


def build_comparisons(
    verdicts: VerdictTable, matchups: Sequence[Matchup], facts: Sequence[RunFacts]
) -> list[Comparison]:
    """Return the comparisons of one report, given each one's matchup and its run's facts."""
    self_judging = SelfPreferenceFinder(verdicts)
    parts = zip(
        matchups, _estimates(matchups, "delta"), _estimates(matchups, "win"), facts, strict=True
    )
    return [build_comparison(*each, self_judging) for each in parts]


def _estimates(matchups: Sequence[Matchup], column: str) -> Iterator[Estimate | None]:
    """Yield each matchup's estimate of a column, with its p-value corrected for the others."""
    estimates = correct_together({matchup: matchup.estimate(column) for matchup in matchups})
    for matchup, estimate in estimates.items():
        if estimate and estimate.p is not None and column == matchup.lead_column:
            # This is the verdict's own test, and the other verdicts may rest on another metric.
            yield with_p_holm(estimate, matchup.corrected_p(estimate.p))
        else:
            yield estimate


def run_report(
    run: RunFolder,
    verdicts: VerdictTable,
    pairs: Sequence[tuple[str, str]],
    counted_jobs: Sequence[Job],
) -> Report:
    """Return the report on a run's verdicts for these pairs of arms, with no decision made."""
    summary, matchups = summarize(run, counted_jobs), matchups_of(verdicts, pairs)
    measured = {arm: measures_of(run, arm) for arm in {arm for pair in pairs for arm in pair}}
    facts = [run_facts(run, summary, matchup, measured, counted_jobs) for matchup in matchups]
    answers = {answer.key: answer for answer in run.answers.latest.values()}
    report = Report(
        name=verdicts.name,
        judges=sorted(verdicts.calls["judge"].unique()),
        scale=verdicts.scale,
        comparisons=build_comparisons(verdicts, matchups, facts),
        doubts=[*INPUT.notes(verdicts.notes), *_on_its_inputs(run)],
        baseline_from_rows=run.manifest.baseline_from_rows,
        one_sided=run.manifest.one_sided,
        registration=run.manifest.registration,
        run=summary,
        folder=run.path,
    )
    return with_themes(report.with_details(PerTaskDetails(matchups, run.tasks, answers, run=run)))


def report_without_verdicts(run: RunFolder, counted_jobs: Sequence[Job]) -> Report:
    """Return the report on a run in which no judge compared arms, before its grades are added."""
    study, judge = run.study, run.study.grading_judge
    is_used = any(check.needs_a_model for check in study.checks.values())
    return Report(
        name=study.name,
        judges=[judge.name] if judge and is_used else [],
        scale=None,
        comparisons=[],
        doubts=list(_on_its_inputs(run)),
        baseline_from_rows=run.manifest.baseline_from_rows,
        one_sided=run.manifest.one_sided,
        registration=run.manifest.registration,
        run=summarize(run, counted_jobs),
        folder=run.path,
    ).with_details(PerTaskDetails([], run=run))


def _on_its_inputs(run: RunFolder) -> Iterator[Doubt]:
    """Yield the doubts about what the run left out, counted twice, or took from an earlier day."""
    yield from uncounted_copies(run)
    yield from old_answers(run)
    yield from uneven_faults(run)
    yield from INPUT.notes(run.manifest.notes)
    for arm, ids in run.manifest.one_sided.items():
        finding = (
            f"{counted(len(ids), 'task')} left out, with no answer from {arm}: {some_of(ids)}."
        )
        yield LEFT_OUT.note(finding)
    for arm, ids in run.manifest.stray_answers.items():
        answers = counted(len(ids), "answer")
        yield INPUT.note(f"{answers} of {arm} left out, with no such task: {some_of(ids)}.")
    for arm, ledger in run.manifest.ledgers.items():
        if stray := [key for key in ledger if key not in run.tasks]:
            yield INPUT.note(f"The ledger of {arm} has ids that are no task's: {some_of(stray)}.")
