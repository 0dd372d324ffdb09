"""Runs a study's built-in code checks, each on all the answers at once."""

from collections.abc import Sequence

from judge.assessors.checks.code import CodeGrader, TaskAndAnswer, places_with_marks
from judge.readers.run_folder import RunFolder
from judge.records.grades import CodeGrades
from judge.run.assessments import whole_response
from judge.study.code_checks.base import CodeGrade
from judge.study.spec import Study
from synthesis.core.outputs import Answer


def grade_by_code(run: RunFolder, study: Study) -> None:
    """Run each built-in code check on all the answers, unless it has a result for them all."""
    graders = {
        name: CodeGrader(spec, list(run.tasks.values()), study.limits.timeout_s)
        for name, spec in study.checks.items()
        if spec.is_built_in_code
    }
    columns: dict[tuple[str, int], list[Answer]] = {}
    for answer in run.answers.latest.values() if graders else ():
        if not answer.failure:
            columns.setdefault((answer.arm, answer.sample), []).append(answer)
    known = {(each.arm, each.sample, each.check): each for each in run.code_grades}
    found = []
    for (arm, sample), answers in sorted(columns.items()):
        batches = {name: known.get((arm, sample, name)) for name in graders}
        done = {name: b for name, b in batches.items() if b and b.settled == len(answers)}
        if len(done) < len(graders):
            cases = [(run.tasks[each.task], whole_response(each)) for each in answers]
            with_marks = places_with_marks(cases)
            for name in (name for name in graders if name not in done):
                batch = CodeGrades(arm=arm, sample=sample, check=name)
                done[name] = _filled(batch, cases, graders[name].grade_all(cases, with_marks))
        found += [done[name] for name in graders]
    if found != run.code_grades:
        run.replace_code_grades(found)


def _filled(
    batch: CodeGrades, cases: Sequence[TaskAndAnswer], grades: list[CodeGrade]
) -> CodeGrades:
    for (task, _), (passed, reason, failure) in zip(cases, grades, strict=True):
        if failure:
            batch.errors[task.id] = failure, reason
        elif passed is False:
            batch.failed[task.id] = reason
        else:
            (batch.passed if passed else batch.not_applicable).append(task.id)
    return batch
