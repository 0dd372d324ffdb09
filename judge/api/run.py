"""Runs a study, or one task of it."""

from judge.analysis.observations.grades import grades_of_run
from judge.analysis.reports.grades import results_on
from judge.api.aborting import aborting
from judge.readers.labels.files import LabelFiles
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.readers.study.study_files import locate
from judge.readers.study.yaml_files import validated
from judge.readers.tables.text import AnyPath
from judge.results.report import Report
from judge.results.stages import TaskDetail
from judge.run.event_loop import document_as_async
from judge.run.loop import execute
from judge.run.reporting import report_on_run
from judge.run.runner import RunOptions, find_task, open_run, prepare
from judge.run.work import OnProgress
from judge.study.spec import Study
from judge.views.files import save
from synthesis.core.event_loop import wait_for


def run_study(
    study: AnyPath | Study,
    *,
    out: AnyPath | None = None,
    fresh: bool = False,
    executor: str | None = None,
    wait: bool = False,
    on_progress: OnProgress | None = None,
) -> Report:
    """Run or resume a study, and write its report into the run folder.

    Args:
        study: A study file, the folder that holds its `study.yaml`, or a `Study`.
        out: The run folder. Unset: one under `runs/`, beside the study.
        fresh: Make an independent rerun, in a new folder, that reuses no cached reply.
        executor: `plain`, `batch` or `ray`, in place of the study's own.
        wait: Stay until the provider's batches have ended.
        on_progress: Called with a `Progress` after each call.

    Returns:
        The report. Its `folder` is the run folder.

    Raises:
        InputError: The study or one of its files is wrong. Nothing was spent.
        RunAborted: The gate, a cap or a provider stopped the run. Calling again resumes it.
    """
    return wait_for(
        run_study_async(
            study, out=out, fresh=fresh, executor=executor, wait=wait, on_progress=on_progress
        )
    )


async def run_study_async(
    study: AnyPath | Study,
    *,
    out: AnyPath | None = None,
    fresh: bool = False,
    executor: str | None = None,
    wait: bool = False,
    on_progress: OnProgress | None = None,
) -> Report:
    spec, folder, file = locate(study)
    if executor or wait:
        chosen = spec.executor.model_dump() | {"kind": executor or spec.executor.kind, "wait": wait}
        spec = validated(Study, dict(spec) | {"executor": chosen})
    return await run_inputs(prepare(spec, folder, file), RunOptions(out, fresh, on_progress))


document_as_async(run_study_async, run_study)


def run_task(
    study: AnyPath | Study,
    task: str,
    *,
    out: AnyPath | None = None,
    fresh: bool = False,
    on_progress: OnProgress | None = None,
) -> TaskDetail:
    """Answer and judge one task of a study, to see how the study works before paying for it all.

    A later full run reuses the models' replies.

    Args:
        study: A study file, the folder that holds its `study.yaml`, or a `Study`.
        task: The task's id.
        out: The run folder. Unset: the one that the full run would use.
        fresh: Use a new folder, and no cached reply.
        on_progress: Called with a `Progress` after each call.

    Returns:
        The task, with each answer and each verdict.

    Raises:
        InputError: The study is wrong, or has no such task.
        RunAborted: A cap or a provider stopped the work.
    """
    inputs = prepare(*locate(study))
    only = find_task(inputs, task)
    with open_run(inputs, RunOptions(out, fresh, is_trial=True)) as run:
        with aborting(run, _saved_report):
            wait_for(execute(inputs, run, on_progress, only))
        if (run.path / "report.json").exists():
            _saved_report(run)
    arms = list(inputs.study.arms)
    answers = (answer for answer in run.answers.latest.values() if answer.task == task)
    verdicts = (verdict for verdict in run.verdicts.latest.values() if verdict.task == task)
    return TaskDetail(
        task=only,
        answers=sorted(answers, key=lambda answer: (arms.index(answer.arm), answer.sample)),
        verdicts=sorted(verdicts, key=lambda v: (v.judge, v.sample, v.repeat, v.first, v.second)),
        grades=results_on(grades_of_run(run, task=task)) if inputs.study.checks else {},
    )


async def run_inputs(
    inputs: Inputs, options: RunOptions, labels: LabelFiles | None = None
) -> Report:
    """Run a study whose files have been read, and write its report. `labels` are for its checks."""
    with open_run(inputs, options) as run:
        with aborting(run, _saved_report):
            await execute(inputs, run, options.on_progress)
        return _saved_report(run, labels)


def _saved_report(run: RunFolder, labels: LabelFiles | None = None) -> Report:
    report = report_on_run(run, labels=labels)
    save(report, run.path)
    return report
