"""A run's report: the verdicts' figures, and what only the run folder knows."""

from collections.abc import Iterator, Sequence

from judge.analysis.build import build_comparisons, matchups_of
from judge.analysis.per_task import PerTaskDetails
from judge.analysis.run_facts import run_facts
from judge.analysis.run_measures import measures_of
from judge.analysis.run_summary import summarize
from judge.analysis.wording import counted, some_of
from judge.readers.run_folder import RunFolder
from judge.readers.verdict_table import VerdictSet
from judge.records.verdicts import Slot
from judge.report.doubts import (
    INPUT,
)
from judge.report.model import Report


def run_report(
    run: RunFolder,
    verdicts: VerdictSet,
    pairs: Sequence[tuple[str, str]],
    counted_slots: Sequence[Slot],
) -> Report:
    """Return the report on a run's verdicts for these pairs of arms, with no claim assessed."""
    summary, matchups = summarize(run, counted_slots), matchups_of(verdicts, pairs)
    measured = {arm: measures_of(run, arm) for arm in {arm for pair in pairs for arm in pair}}
    facts = [run_facts(run, summary, matchup, measured, counted_slots) for matchup in matchups]
    answers = {answer.key: answer for answer in run.answers.latest.values()}
    return Report(
        name=verdicts.name,
        judges=sorted(verdicts.calls["judge"].unique()),
        scale=verdicts.scale,
        comparisons=build_comparisons(verdicts, matchups, facts),
        doubts=INPUT.notes([*verdicts.notes, *_left_out(run)]),
        one_sided=run.manifest.one_sided,
        registration=run.manifest.registration,
        run=summary,
        folder=run.path,
    ).with_details(PerTaskDetails(matchups, run.tasks, answers, run=run))


def report_without_verdicts(run: RunFolder, counted_slots: Sequence[Slot]) -> Report:
    """Return the report on a run in which no judge compared arms, before its grades are added."""
    study, judge = run.study, run.study.grading_judge
    is_used = any(check.needs_a_model for check in study.checks.values())
    return Report(
        name=study.name,
        judges=[judge.name] if judge and is_used else [],
        scale=None,
        comparisons=[],
        doubts=INPUT.notes(_left_out(run)),
        one_sided=run.manifest.one_sided,
        registration=run.manifest.registration,
        run=summarize(run, counted_slots),
        folder=run.path,
    ).with_details(PerTaskDetails([], run=run))


def _left_out(run: RunFolder) -> Iterator[str]:
    """Yield a note on each group of tasks, answers or ledger rows that the run could not use."""
    yield from run.manifest.notes
    for arm, ids in run.manifest.one_sided.items():
        yield f"{counted(len(ids), 'task')} left out, with no answer from {arm}: {some_of(ids)}."
    for arm, ids in run.manifest.stray_answers.items():
        yield f"{counted(len(ids), 'answer')} of {arm} left out, with no such task: {some_of(ids)}."
    for arm, ledger in run.manifest.ledgers.items():
        if stray := [key for key in ledger if key not in run.tasks]:
            yield f"The ledger of {arm} has ids that are no task's: {some_of(stray)}."
