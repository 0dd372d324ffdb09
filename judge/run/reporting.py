"""Builds the report on a run: its verdicts and grades, where it stopped, and its claim."""

from judge.analysis.claims.gate import decided
from judge.analysis.doubts.inputs import OLD_ANSWERS
from judge.analysis.doubts.task_writers import with_task_writers
from judge.analysis.doubts.tries import with_tries
from judge.analysis.observations.grades import grades_of_run
from judge.analysis.observations.verdicts import stopping_rules_of, verdict_table
from judge.analysis.reports.best import with_best
from judge.analysis.reports.grades import with_grades
from judge.analysis.reports.trade_off import with_trade_off
from judge.analysis.reports.unchanged import report_on_unchanged
from judge.analysis.reports.verdicts import build_report, report_without_verdicts, run_report
from judge.analysis.wording import counted
from judge.readers.labels.files import LabelFiles
from judge.readers.run_folder import RunFolder
from judge.readers.verdicts.table import VerdictTable
from judge.records.folder import DOUBTS, runs_in
from judge.records.journal import read_lines
from judge.results.comparison import EarlyStop
from judge.results.doubts import METHOD, Doubt, DoubtKind
from judge.results.report import PossibleSaving, Report
from judge.run.schedulers import counted_jobs, scheduler_for
from judge.run.schedulers.comparisons import ComparisonStop, RaceSchedule
from judge.run.schedulers.pair_sequence import caveats_of
from judge.run.schedulers.pass_rates import PassRateStop, counted_grades, pass_rate_stop
from judge.run.schedulers.retired import RetiredStop
from judge.stats.stopping import Standing
from judge.study.claim import ClaimSpec

_SECOND_LOOK = DoubtKind(
    "second_look",
    "informs",
    "Tasks were added to a study that had already stopped early. That gives luck a second chance, "
    "so it is counted as one more try, which `tries` allows for.",
)
_OUTDATED_CHECKS = DoubtKind(
    "outdated_checks",
    "blocks",
    "A stored run was graded under other rules than the installed ones, which would grade its "
    "answers differently. This blocks any new claim, and is only a note on the run's own result.",
)


def report_on_run(
    run: RunFolder,
    with_claim: bool = True,
    labels: LabelFiles | None = None,
    claim: ClaimSpec | None = None,
) -> Report:
    """Return the report on a whole run, as `analyze` would give it for the folder.

    `labels` are people's labels of single answers, which correct the pass rates. A `claim` takes
    the place of the study's own.
    """
    if run.is_unchanged:
        return decided(report_on_unchanged(run), (claim or run.study.claim) if with_claim else None)
    if not run.study.is_pairwise:
        report = report_without_verdicts(run, counted_jobs(run))
        report = _graded(report, run, run.study.pairs(), None, labels)
        return _finished(report, run, claim or run.study.claim, with_claim)
    counted = counted_jobs(run)
    met = {(job.first, job.second) for job in counted}  # in a race, not all arms meet
    pairs = [pair for pair in run.study.pairs() if pair in met]
    return report_for(run, verdict_table(run, counted), pairs, with_claim, labels, claim)


def report_for(
    run: RunFolder | None,
    verdicts: VerdictTable,
    pairs: list[tuple[str, str]],
    with_claim: bool,
    labels: LabelFiles | None = None,
    claim: ClaimSpec | None = None,
) -> Report:
    """Return the report on these pairs of arms. `with_claim` is False for a part of a run."""
    if run is None:
        return build_report(verdicts, pairs)
    report = run_report(run, verdicts, pairs, counted_jobs(run))
    if run.study.checks:
        # The verdicts chose which pairs of a race met, so the checks' p-values allow for all.
        could_meet = run.study.pairs() if run.study.decision.goal == "best" else []
        unmet = [pair for pair in could_meet if pair not in pairs and pair[::-1] not in pairs]
        report = _graded(report, run, [*pairs, *unmet], verdicts.tag, labels)
    return _finished(report, run, claim or run.study.claim, with_claim)


def _graded(
    report: Report,
    run: RunFolder,
    pairs: list[tuple[str, str]],
    tag: str | None,
    labels: LabelFiles | None,
) -> Report:
    grades = counted_grades(run) if run.study.stops_on_pass_rates else grades_of_run(run, tag)
    if labels is not None:
        grades.add_labels(labels)
    report = with_grades(report, grades, pairs)
    if not run.has_outdated_grades:
        return report
    finding = "These grades were stored under earlier rules"
    if run.manifest.has_outdated_checks:
        finding += (
            " of the checks by code, which passed some wrong answers and failed some right ones."
        )
    else:
        finding += ", by which a grader could excuse an answer on a check without `may_not_apply`."
    advice = "Run the study again to grade the same answers by today's rules."
    return report.with_doubts(_OUTDATED_CHECKS.note(finding, advice))


def for_a_new_claim(report: Report) -> Report:
    """Return the report with the doubts that are notes on a past result, but stop a claim today."""
    codes = OLD_ANSWERS.code, _OUTDATED_CHECKS.code
    doubts = [
        each.model_copy(update={"status": "warning"}) if each.code in codes else each
        for each in report.doubts
    ]
    return report.model_copy(update={"doubts": doubts})


def _finished(report: Report, run: RunFolder, claim: ClaimSpec | None, is_whole: bool) -> Report:
    """Return the report with its decisions, and with what it says about stopping and cost."""
    if first := run.manifest.first_look:
        finding = (
            f"This is a second look: tasks were added to the stopped study in {first}. The "
            "interval and p allow for one study only, so a false call is likelier than they say."
        )
        report = report.with_doubts(_SECOND_LOOK.note(finding))
    if claim and (claim is not run.study.claim or run.is_shown_again):
        report = for_a_new_claim(report)
    report = _with_stored_doubts(with_tries(with_task_writers(report, run), run), run)
    reruns = reruns_of(run) if claim and claim.independent_runs and is_whole else []
    report = _with_stopping(decided(report, claim, reruns, is_whole), run, is_whole)
    return with_trade_off(report, run) if is_whole else report


def _with_stored_doubts(report: Report, run: RunFolder) -> Report:
    if not (file := run.path / DOUBTS).exists():
        return report
    stored = read_lines(file, Doubt)[0]
    doubted = [c.model_copy(update={"checks": [*c.checks, *stored]}) for c in report.comparisons]
    return report.model_copy(update={"comparisons": doubted})


def reruns_of(run: RunFolder) -> list[Report]:
    """Return reports on the valid, independent runs of the same study beside this one.

    Runs with the same salt share their cached replies, so they count as one run.
    """
    by_salt: dict[str, Report] = {}
    for path, manifest in runs_in(run.path.resolve().parent):
        is_new = manifest.salt != run.manifest.salt and manifest.salt not in by_salt
        is_graded_alike = manifest.has_outdated_checks == run.manifest.has_outdated_checks
        if is_new and is_graded_alike and not manifest.changes_from(run.manifest):
            report = report_on_run(RunFolder(path), with_claim=False)
            if report.is_valid:
                by_salt[manifest.salt] = report
    return list(by_salt.values())


def _with_stopping(report: Report, run: RunFolder, is_whole: bool) -> Report:
    """Return the report with a race's result, with where it stopped, or with a possible saving."""
    if run.study.stops_on_pass_rates:
        return _with_its_stop(report, run)
    if not is_whole:
        return report
    if run.study.decision.goal == "best":
        scheduler = scheduler_for(run)
        assert isinstance(scheduler, RaceSchedule | RetiredStop)
        return with_best(report, run, scheduler.state(run))
    if report.is_valid and not run.study.decision.is_sequential:
        if run.manifest.stopping != "looks" and run.ending:
            stored = run.ending.possible_saving
            return report.model_copy(
                update={"possible_saving": stored and PossibleSaving(**stored)}
            )
        saving = _possible_saving(run) if run.study.is_pairwise else _saving_of_grades(run)
        return report.model_copy(update={"possible_saving": saving})
    return report


def _possible_saving(run: RunFolder) -> PossibleSaving | None:
    """Replay a fixed run under the stopping rule. Return None if that would not have stopped."""
    repeats = (run.study.claim and run.study.claim.min_repeats) or 1
    jobs = [job for job in run.pair_jobs if job.repeat <= repeats]
    scheduler = ComparisonStop(stopping_rules_of(run), jobs, caveats_of(run))
    ends = scheduler.progress(run)
    needed = scheduler.calls_up_to(scheduler.asked(run))
    if len(needed) == len(jobs):
        return None
    return PossibleSaving(
        calls_made=len(run.verdicts.latest),
        calls_needed=sum(job in run.verdicts.latest for job in needed),
        outcomes=[_in_a_word(end) for end in ends.values()],
    )


def _with_its_stop(report: Report, run: RunFolder) -> Report:
    """Return the report on one arm's grades, with where the study stopped and what that saved."""
    scheduler, study = pass_rate_stop(run), run.study
    end, (arm,) = scheduler.progress(), study.arms
    if end.outcome is None or run.stop:
        return report
    used, every = len(scheduler.first(end.units)), len(scheduler.first(scheduler.horizon))
    paid_checks = len(study.paid_checks)
    made, most = len(run.grades.latest), len(run.tasks) * study.samples_of(arm) * paid_checks
    figures = EarlyStop(
        stopped=used < every,
        gave_up=end.outcome == "gave_up",
        tasks_available=every,
        calls_made=made,
        calls_saved=most - made if used < every else 0,
    )
    where = f"after {used:,} of {counted(every, 'task')}"
    where += f": {counted(made, 'grade')} in place of {most:,}." if paid_checks else "."
    if figures.gave_up:
        note = (
            f"It gave up {where} The remaining tasks were unlikely to settle the claim. Any rate "
            "within the interval is still possible."
        )
    elif figures.stopped:
        note = f"It stopped early, {where} Rely on the interval, which allows for stopping."
    else:
        note = "It used every task. The interval allows for stopping."
    return report.model_copy(update={"early_stop": figures}).with_doubts(METHOD.note(note))


def _saving_of_grades(run: RunFolder) -> PossibleSaving | None:
    """Replay a run that graded every task. Return None if stopping would have spared no call."""
    claim, made = run.study.claim, run.grades.latest
    if not (made and claim and claim.min_pass_rate and len(run.study.arms) == 1):
        return None
    scheduler = PassRateStop(run)
    end = scheduler.progress()
    asked = set(scheduler.first(end.units))
    if (needed := sum(grade.task in asked for grade in made.values())) == len(made):
        return None
    return PossibleSaving(calls_made=len(made), calls_needed=needed, outcomes=[_in_a_word(end)])


def _in_a_word(end: Standing) -> str:
    return "inconclusive" if end.outcome in (None, "gave_up") else str(end.outcome)
