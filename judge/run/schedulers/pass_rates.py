"""The scheduler that stops grading one arm once its claimed pass rates are settled."""

from collections.abc import Iterable
from itertools import accumulate, takewhile

from judge.analysis.claims.on_grades import is_often_excused
from judge.analysis.comparison.pass_rates import check_result
from judge.analysis.observations.grades import GradeTable, grades_on
from judge.readers.run_folder import RunFolder
from judge.records.jobs import BY_CODE, Job
from judge.records.units import in_units
from judge.run.schedulers.base import Records
from judge.run.schedulers.retired import where_settled
from judge.stats.retired_stops import HorizonBets
from judge.stats.stopping import Look, Standing, Stop, follow, looks_of
from judge.study.schedule import answers_to, shuffled


class PassRateStop:
    """Takes the tasks of a study with one arm and `claim.min_pass_rate` in a seeded order."""

    def __init__(self, run: RunFolder) -> None:
        study, self._run = run.study, run
        if study.claim is None or len(study.arms) > 1:
            raise ValueError("Only a claim about one arm can be settled by its pass rates.")
        (self._arm,), self._claim = study.arms, study.claim
        units = [[task.id for task in unit] for unit in in_units(run.tasks.values())]
        # Tasks that the arm's file lacks take their turn too, or a stop would overlook them.
        left_out = [[key] for key in run.manifest.one_sided.get(self._arm, ())]
        self._units = shuffled([*units, *left_out], study.seed)
        self.horizon, self._finished = len(self._units), 0
        self._looks = looks_of(self.horizon, study.decision.alpha)

    def first(self, units: int) -> list[str]:
        """Return the ids of the tasks in the first `units` units of the order."""
        return [key for unit in self._units[:units] for key in unit]

    def next(self, done: Records) -> list[Job]:
        return self.jobs_on(self.first(self.progress().units))

    counted = next

    def jobs_on(self, tasks: Iterable[str]) -> list[Job]:
        """Return the jobs that grade each answer to these tasks on every check."""
        study = self._run.study
        checks = [*study.paid_checks, *[BY_CODE] * (len(study.paid_checks) < len(study.checks))]
        answers = answers_to(study, (key for key in tasks if key in self._run.tasks))
        return [Job.on_answer(answer, check) for check in checks for answer in answers]

    def grades(self, units: int) -> GradeTable:
        """Return the grades of the first `units` units, with intervals that allow for a stop."""
        stops = {
            check: self._stop(units, rate) for check, rate in self._claim.min_pass_rate.items()
        }
        return grades_on(self._run, self.first(units), stops, units < self.horizon)

    def progress(self) -> Standing:
        """Return where the study stands."""
        now = follow(self._looks, self._finished_units(), self._outcome_at)
        self._looks = [look for look in self._looks if look.units >= now.units]  # the rest are past
        return now

    def _stop(self, units: int, floor: float) -> Stop:
        # Claimed rates do not share alpha: a false claim passes only if its false part does.
        return Look(units, self.horizon, self._run.study.decision.alpha)

    def _outcome_at(self, look: Look) -> str | None:
        """Return whether the claim is met or fails, however the unsure answers would have gone."""
        claim, found, is_met = self._claim, self.grades(look.units), True
        checks = found.grades[self._arm]
        if min(len(each.passes.by_unit()) for each in checks.values()) < (claim.min_tasks or 0):
            return None
        for check, floor in claim.min_pass_rate.items():
            passes = checks[check].passes
            cases = [passes, *([] if passes.is_sure else map(passes.unsure_as, (0, 1)))]
            rates = [case.estimate() for case in cases]
            if all(rate and rate.high < floor for rate in rates):
                return "claim_failed"
            is_met &= all(rate and rate.low >= floor for rate in rates)
        if not is_met:
            return None
        results = (check_result(found, self._arm, check) for check in claim.min_pass_rate)
        return None if any(is_often_excused(r, claim.min_tasks) for r in results) else "claim_met"

    def _finished_units(self) -> int:
        """Return how many of the first units have all their answers, and every check tried."""
        for unit in self._units[self._finished :]:  # a unit that is finished stays so
            if not all(map(self._run.is_settled, self.jobs_on(unit))):
                break
            self._finished += 1
        return self._finished


class RetiredPassRateStop(PassRateStop):
    """Wants no more than the jobs that counted in a stored run, as `RetiredStop` does."""

    def progress(self) -> Standing:
        run, finished = self._run, self._finished_units()
        if ending := run.ending:
            tasks = ending.answers // run.study.samples_of(self._arm)
            sizes = accumulate(map(len, self._units))
            units = len([*takewhile(lambda size: size <= tasks, sizes)])
            return Standing(units, "gave_up" if ending.gave_up else "inconclusive")
        if run.stop or len(run.answers.latest) > len(answers_to(run.study, self.first(finished))):
            return Standing(self.horizon, None)
        grades = self.grades(finished).grades[self._arm]
        ends = [where_settled(grades[c].passes, finished)[0] for c in self._claim.min_pass_rate]
        return Standing(max(ends), "inconclusive")

    def _stop(self, units: int, floor: float) -> Stop:
        alpha = self._run.study.decision.alpha
        return HorizonBets(alpha, alpha, self.horizon, floor, (0,), (0,), True)


def pass_rate_stop(run: RunFolder) -> PassRateStop:
    """Return the scheduler of a study that stops on its pass rates."""
    return (PassRateStop if run.manifest.stopping == "looks" else RetiredPassRateStop)(run)


def counted_grades(run: RunFolder) -> GradeTable:
    """Return the grades that the result of a study which stops on its pass rates rests on."""
    scheduler = pass_rate_stop(run)
    return scheduler.grades(scheduler.progress().units)
