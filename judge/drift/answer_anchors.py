"""Freezes a run's single answers, as the grader of one check saw them."""

from judge.analysis.observations.grades import grades_of_run
from judge.drift.sampling import Anchor
from judge.drift.store import ANSWERS_FORMAT, RepeatedGrade, Setup
from judge.judges.checks.showing import CheckShowing
from judge.readers.label_files import Labels, read_labels
from judge.readers.run_folder import RunFolder
from judge.records.jobs import Job
from judge.records.migrate import ReasonField
from judge.records.tasks import Task
from judge.run.assessments import shown_answer
from judge.study.checks import CheckSpec
from judge.study.judges import JudgeEntry
from synthesis.errors import InputError
from synthesis.hashing import digest
from synthesis.response import Response


class AnswerAnchor(Anchor):
    """One answer, exactly as the grader saw it."""

    arm: str
    given: Task
    response: Response

    @property
    def key(self) -> tuple[str, str, int]:
        return self.task, self.arm, self.sample

    @property
    def content(self) -> str:
        """The hash of what was graded, whichever arm and sample it came from."""
        return digest([self.task, self.task_text, self.response])


class AnswerSetup(Setup):
    """The setup.json of a folder that watches a grader."""

    format: int = ANSWERS_FORMAT
    check: str
    spec: CheckSpec
    alpha: float
    reason_field: ReasonField = "reasoning"
    """Every round asks for the field that the run asked for. Another could look like drift."""


def watched_check(run: RunFolder, name: str | None) -> str:
    """Return the named check, or the only one that can drift. Raises InputError."""
    names = run.study.paid_checks
    if not names:
        raise InputError(
            f"{run.path}: neither a model nor your own code grades a check of this run, so no "
            "grader can drift."
        )
    if name not in names and (name or len(names) > 1):
        raise InputError(f"{run.path}: choose a --check to watch from: {', '.join(names)}.")
    return name or names[0]


def grader_of(run: RunFolder, check: str) -> JudgeEntry:
    """Return who grades a check. What was fitted to a judge applies to pairs alone."""
    spec, judge = run.study.checks[check], run.study.grading_judge
    if spec.callable or judge is None:
        return JudgeEntry(name=spec.callable, callable=spec.callable)
    return judge.model_copy(update={"fitted": None})


def graded_answers(
    run: RunFolder, check: str, labels: Labels | None
) -> list[tuple[AnswerAnchor, RepeatedGrade]]:
    """Return each distinct answer that the grader was asked about, with its grade.

    Equal answers to a task share one grade through the cache, so they count once.
    """
    found = grades_of_run(run)
    if files := read_labels(labels):
        found.add_labels(files)
    spec, judge = run.study.checks[check], grader_of(run, check).name
    showing = CheckShowing(run, spec)
    distinct: dict[str, tuple[AnswerAnchor, RepeatedGrade]] = {}
    for _, answer in sorted(run.answers.latest.items()):
        record = run.grades.latest.get(Job.on_answer(answer.key, check))
        if record is None or not (record.call or record.failure):
            continue
        task, response, _ = shown_answer(spec, answer, run, showing)
        grades = found.grades[answer.arm][check]
        labelled = grades.labels.get(grades.row(found.numbers[task.id], answer.sample))
        label = labelled.label.share if labelled else None
        anchor = AnswerAnchor(
            task=task.id,
            arm=answer.arm,
            sample=answer.sample,
            group=task.group,
            task_text=showing.task_text(task),
            given=task,
            response=response,
            label=None if label == 0.5 else label,
        )
        grade = RepeatedGrade(**dict(record), judge=judge, repeat=1)
        first, _ = distinct.setdefault(anchor.content, (anchor, grade))
        first.label = anchor.label if first.label is None else first.label
    return list(distinct.values())


def answer_setup(run: RunFolder, check: str, repeats: int) -> AnswerSetup:
    """Return all that a later round needs of the run, apart from the anchors."""
    study = run.study
    return AnswerSetup(
        name=study.name,
        repeats=repeats,
        concurrency=study.limits.concurrency,
        timeout_s=study.limits.timeout_s,
        check=check,
        spec=study.checks[check],
        alpha=study.decision.alpha,
        reason_field=run.manifest.reason_field,
    )
