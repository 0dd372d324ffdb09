"""The rules that say which jobs a study does. A new one is a file here and a line below."""

from judge.analysis.observations.verdicts import stopping_rules_of
from judge.readers.run_folder import RunFolder
from judge.records.jobs import Job
from judge.run.schedulers.base import FixedSchedule, Scheduler
from judge.run.schedulers.comparisons import ComparisonStop, RaceSchedule
from judge.run.schedulers.pair_sequence import caveats_of
from judge.run.schedulers.pass_rates import pass_rate_stop
from judge.run.schedulers.retired import RetiredStop


def scheduler_for(run: RunFolder) -> Scheduler:
    """Return the scheduler that a run was made with."""
    if run.study.stops_on_pass_rates:
        return pass_rate_stop(run)
    if not (run.study.decision.is_sequential and run.study.is_pairwise):
        return FixedSchedule(run.pair_jobs)
    if run.manifest.stopping != "looks":
        return RetiredStop(run)
    kind = RaceSchedule if run.study.decision.goal == "best" else ComparisonStop
    return kind(stopping_rules_of(run), run.pair_jobs, caveats_of(run))


def counted_jobs(run: RunFolder) -> list[Job]:
    """Return the jobs that a run's result rests on."""
    return scheduler_for(run).counted(run)
