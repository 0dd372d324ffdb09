"""The scheduler that stops grading one arm once its claimed pass rates are settled."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from judge.analysis.claims.on_grades import is_often_excused
from judge.analysis.comparison.pass_rates import check_result
from judge.analysis.observations.grades import (
    GradeTable,
    grades_on,
)
from judge.readers.run_folder import RunFolder
from judge.records.jobs import BY_CODE, Job
from judge.records.units import in_units
from judge.run.schedulers.base import Records
from judge.stats.horizon import Settled, StoppingRule, all_claims, outlook_of
from judge.stats.horizon_progress import Standing, progress_of_each
from judge.study.schedule import answers_to, shuffled


class PassRateStop:
    """Takes the tasks of a study with one arm and `claim.min_pass_rate` in a seeded order."""

    def __init__(self, run: RunFolder) -> None:
        study, self._run = run.study, run
        if study.claim is None or len(study.arms) > 1:
            raise ValueError("Only a claim about one arm can be settled by its pass rates.")
        (self._arm,), self._fewest = study.arms, study.claim.min_tasks
        units = [[task.id for task in unit] for unit in in_units(run.tasks.values())]
        # Tasks that the arm's file lacks take their turn too, or a stop would overlook them.
        left_out = [[key] for key in run.manifest.one_sided.get(self._arm, ())]
        self._units = shuffled([*units, *left_out], study.seed)
        self.horizon, self._finished = len(self._units), 0
        self._rules = {
            check: StoppingRule.for_pass_rate(floor, self.horizon, study.decision.alpha)
            for check, floor in study.claim.min_pass_rate.items()
        }

    def first(self, units: int) -> list[str]:
        """Return the ids of the tasks in the first `units` units of the order."""
        return [key for unit in self._units[:units] for key in unit]

    def next(self, done: Records) -> list[Job]:
        return self.jobs_on(self.first(self.progress().asked))

    def counted(self, done: Records) -> list[Job]:
        return self.jobs_on(self.first(self.counted_units()))

    def counted_units(self) -> int:
        """Return how many units the result rests on: those up to the stop, or all asked for."""
        now = self.progress()
        return now.units if now.reason else now.asked

    def jobs_on(self, tasks: Iterable[str]) -> list[Job]:
        """Return the jobs that grade each answer to these tasks on every check."""
        study = self._run.study
        checks = [*study.paid_checks, *[BY_CODE] * (len(study.paid_checks) < len(study.checks))]
        answers = answers_to(study, (key for key in tasks if key in self._run.tasks))
        return [Job.on_answer(answer, check) for check in checks for answer in answers]

    def grades(self, units: int) -> GradeTable:
        """Return the grades of the first `units` units, with the rules behind their intervals."""
        return grades_on(self._run, self.first(units), self._rules)

    def progress(self) -> Standing:
        """Return where the study stands."""
        found = self.grades(self._finished_units())
        grades, parts = found.grades[self._arm], []
        for check, rule in self._rules.items():
            # As in the report, the outcome must hold whether the answers that are ungraded or in
            # doubt all failed or all passed.
            passes = grades[check].passes
            cases = [passes, *([] if passes.is_sure else map(passes.unsure_as, (0, 1)))]
            values = np.array([case.in_order() for case in cases])
            parts.append(outlook_of(values, rule).in_every_row())
        graded = [np.cumsum(~np.isnan(each.passes.in_order())) for each in grades.values()]
        may_stop = np.min(graded, axis=0) >= (self._fewest or 0)
        # The rules differ only in the claimed rate, which plays no part in this step.
        any_rule = next(iter(self._rules.values()))
        return progress_of_each(all_claims(parts), any_rule, may_stop, self._is_too_soon)[0]

    def _is_too_soon(self, units: int, shown: Settled | None) -> bool:
        """Return whether the stop must wait because a grader said "does not apply" too often.

        The report would not pass the claim on these units, although its pass rates are met.
        """
        result_on = partial(check_result, self.grades(units), self._arm)
        results = map(result_on, self._rules if shown == "claim_met" else ())
        return any(is_often_excused(each, self._fewest) for each in results)

    def _finished_units(self) -> int:
        """Return how many of the first units have all their answers, and every check tried."""
        for unit in self._units[self._finished :]:  # a unit that is finished stays so
            if not all(map(self._run.is_settled, self.jobs_on(unit))):
                break
            self._finished += 1
        return self._finished


def counted_grades(run: RunFolder) -> GradeTable:
    """Return the grades that the result of a study which stops on its pass rates rests on."""
    scheduler = PassRateStop(run)
    return scheduler.grades(scheduler.counted_units())
