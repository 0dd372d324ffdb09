"""Adds to a run's report what only its scheduler knows."""

from judge.analysis.best import with_best
from judge.analysis.run_verdicts import stopping_rules_of
from judge.analysis.wording import counted
from judge.readers.run_folder import RunFolder
from judge.report.comparison import EarlyStop
from judge.report.doubts import METHOD, DoubtKind
from judge.report.model import Report
from judge.report.stopping import PossibleSaving
from judge.run.schedulers import scheduler_for
from judge.run.schedulers.caveats import caveats_of
from judge.run.schedulers.horizon import HorizonStop
from judge.run.schedulers.pass_rates import PassRateStop
from judge.run.schedulers.race import RaceSchedule

_SECOND_LOOK = DoubtKind("second_look", "informs")


def with_stopping(report: Report, run: RunFolder, is_whole: bool) -> Report:
    """Return the report with a race's result, a possible saving, or a note on a second look."""
    if first := run.manifest.first_look:
        finding = (
            f"This is a second look: tasks were added to the stopped study in {first}. The "
            "interval and p allow for one study only, so a false call is likelier than they say."
        )
        report = report.with_doubts(_SECOND_LOOK.note(finding))
    if run.study.stops_on_pass_rates:
        return _with_its_stop(report, run)
    if not is_whole:
        return report
    if isinstance(scheduler := scheduler_for(run), RaceSchedule):
        return with_best(report, run, scheduler.state(run))
    could_have_stopped = run.manifest.methods.stopping == "horizon" and report.is_valid
    if could_have_stopped and not run.study.decision.is_sequential:
        saving = _possible_saving(run) if run.study.is_pairwise else _saving_of_grades(run)
        return report.model_copy(update={"possible_saving": saving})
    return report


def _possible_saving(run: RunFolder) -> PossibleSaving | None:
    """Replay a fixed run under the stopping rule. Return None if that would not have stopped."""
    repeats = (run.study.claim and run.study.claim.min_repeats) or 1
    slots = [slot for slot in run.pair_jobs if slot.repeat <= repeats]
    scheduler = HorizonStop(stopping_rules_of(run), slots, caveats_of(run))
    ends = scheduler.progress(run)
    needed = scheduler.calls_up_to({pair: end.asked for pair, end in ends.items()})
    if len(needed) == len(slots):
        return None
    return PossibleSaving(
        calls_made=len(run.verdicts.latest),
        calls_needed=sum(slot in run.verdicts.latest for slot in needed),
        outcomes=[end.shown or "inconclusive" for end in ends.values()],
    )


def _with_its_stop(report: Report, run: RunFolder) -> Report:
    """Return the report on one arm's grades, with where the study stopped and what that saved."""
    scheduler, study = PassRateStop(run), run.study
    end, (arm,) = scheduler.progress(), study.arms
    if end.reason is None or run.stop:
        return report
    used, every = len(scheduler.first(end.units)), len(scheduler.first(scheduler.horizon))
    paid_checks = len(study.paid_checks)
    made, most = len(run.grades.latest), len(run.tasks) * study.samples_of(arm) * paid_checks
    figures = EarlyStop(
        stopped=used < every,
        gave_up=end.reason == "gave_up",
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
    asked = set(scheduler.first(end.asked))
    if (needed := sum(grade.task in asked for grade in made.values())) == len(made):
        return None
    outcomes = [end.shown or "inconclusive"]
    return PossibleSaving(calls_made=len(made), calls_needed=needed, outcomes=outcomes)
