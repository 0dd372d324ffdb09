"""The one loop of a run: ask the scheduler for jobs, get their answers, and assess them."""

from collections.abc import Sequence

from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.records.folder import Event
from judge.records.jobs import VERIFIER, AnswerKey, Job
from judge.records.tasks import Task
from judge.run.answering import Answering
from judge.run.assessing import Assessing
from judge.run.connection import connected
from judge.run.gate import AllAlike
from judge.run.schedulers import scheduler_for
from judge.run.schedulers.base import FixedSchedule
from judge.run.work import OnProgress
from judge.study.schedule import answer_keys, answers_to, shuffled
from judge.study.spec import Gate, Study
from synthesis.core.models import ModelSpec, Role
from synthesis.llm.client import Client

# The gate for a trial of one task lets everything through. A share means nothing on one task, and
# any failures are what the user asked to see.
_OPEN_GATE = Gate(max_empty=1, max_cut_off=1, max_uncovered=1, max_uncited=1)
_TASKS_TO_CALL_ALIKE = 100


async def execute(
    inputs: Inputs, run: RunFolder, on_progress: OnProgress | None, only: Task | None = None
) -> None:
    """Do whatever the folder still lacks, for the study or for `only` one of its tasks.

    A Halt is recorded, then raised.
    """
    study, tasks = inputs.study, [only] if only else inputs.planned
    answering = Answering(inputs, tasks, run, _OPEN_GATE if only else study.gate)
    assessing = Assessing(inputs, run, answering.contexts)
    scheduler = scheduler_for(run)
    if only:
        scheduler = FixedSchedule([job for job in run.pair_jobs if job.task == only.id])
    stops_grading = study.stops_on_pass_rates and not only
    # A study that stops early gets only the answers that its jobs need. But one with both a judge
    # and checks gets them all, since a pass rate's interval does not allow for the judge's stop.
    answers_in_waves = stops_grading or (
        study.decision.is_sequential and not study.checks and not only
    )

    def answers_for(jobs: Sequence[Job]) -> set[AnswerKey] | None:
        return {k for job in jobs for k in answer_keys(study, job)} if answers_in_waves else None

    def unscheduled() -> list[Job]:
        """Return the jobs that no scheduler decides on: each answer's checks and verification."""
        ids, checks = {task.id for task in tasks}, [] if stops_grading else study.paid_checks
        given = [answer for answer in run.answers.latest.values() if answer.task in ids]
        # An answer that only calls tools has no statement to verify.
        to_verify = [answer for answer in given if study.verifier and answer.answer]
        grading = [Job.on_answer(answer.key, check) for check in checks for answer in given]
        return grading + [Job.on_answer(answer.key, VERIFIER) for answer in to_verify]

    if stops_grading:
        assessing.grade_by_code()  # a killed run may have answers that lack only these grades
    jobs = scheduler.next(run)
    answering.focus(answers_for(jobs))
    has_work = answering.pending or assessing.pending([*jobs, *unscheduled()])
    if not has_work and (only or not run.stop):
        assessing.grade_by_code()
        if not run.stop and any(arm.is_program for arm in study.arms.values()):
            # The report counts a program's answers as reused if they are older than the last start.
            run.events.append(Event(event="start"))
        return
    async with connected(inputs, run, on_progress) as (client, workers):
        # The judge is prepared first. A local one is the largest model, and needs the most memory
        # while it loads.
        await assessing.check_before_spending(client, tasks)
        files = inputs.files_to_assess(tasks)
        for model, _ in _assessing_models(study):
            await client.endpoint(model).expect_files(model, files)
        await answering.check_before_spending(client)
        # The judges of a previous run have shown that they answer, and may not be needed again.
        client.expect([*answering.models(), *([] if run.previous else _assessing_models(study))])
        if study.decision.is_sequential and not only:
            workers.at_most = _most_jobs(run)
        while True:
            try:
                await answering.write(client, workers)
            except AllAlike:
                # The few answers of a first wave may all be the same refusal by chance. So more
                # answers are fetched, and the run halts only if those are all alike too.
                if (wanted := answers_for(jobs)) is None:
                    raise
                wider = shuffled(run.tasks, study.seed)[:_TASKS_TO_CALL_ALIKE]
                answering.focus(wanted.union(answers_to(study, wider)))
                await answering.write(client, workers)
            _expect_a_panel(client, study)
            await assessing.assess(client, workers, jobs)
            done, jobs = jobs, scheduler.next(run)
            if jobs == done:
                break
            answering.focus(answers_for(jobs))
        await assessing.assess(client, workers, unscheduled())
    if only:
        run.events.append(Event(event="trial"))


def _assessing_models(study: Study) -> list[tuple[ModelSpec, Role]]:
    judges = study.judge.model_specs
    if not study.is_pairwise:
        judges = judges[: any(check.needs_a_model for check in study.checks.values())]
    verifiers = [study.verifier.model] if study.verifier else []
    return [(model, "judge") for model in (*judges, *verifiers)]


def _expect_a_panel(client: Client, study: Study) -> None:
    """Have each of several judges get a test call before any of them is paid for real work.

    A lone judge needs none, since its first real call shows whether it answers.
    """
    models = _assessing_models(study)
    client.expect(models if len(models) > 1 else [])


def _most_jobs(run: RunFolder) -> dict[str, int]:
    """Return, by stage, how much there is to do if the study does not stop early."""
    answers = len(run.tasks) * sum(map(run.study.samples_of, run.study.arms))
    grades = answers * len(run.study.paid_checks)
    return {"answers": answers, "judging": len(run.pair_jobs), "grading": grades}
