"""Runs a study, one task of it, or only the writing of its synthesis notes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from judge.analysis.observations.grades import grades_of_run
from judge.analysis.reports.grades import results_on
from judge.options.option import with_options
from judge.options.running import RunningOptions, RunStudyOptions, SynthesizeOptions
from judge.readers.labels.files import LabelFiles
from judge.readers.logs.runs import is_run
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.readers.study.study_files import locate
from judge.readers.study.yaml_files import validated
from judge.readers.tables.text import AnyPath
from judge.records.folder import DIAGNOSTIC
from judge.records.journal import write_whole
from judge.results.report import Report
from judge.results.stages import Synthesized, TaskDetail
from judge.run.aborted import RunAborted
from judge.run.answering import Answering
from judge.run.connection import connected, with_caps
from judge.run.loop import execute
from judge.run.rejudging import inputs_from_run, with_judge, with_stored_answers
from judge.run.reporting import report_on_run
from judge.run.runner import RunOptions, find_task, open_run, prepare
from judge.run.tries import counting_tries
from judge.study.spec import Study
from judge.views.document import Paragraph
from judge.views.files import save
from judge.views.render.markdown import to_markdown
from judge.workflows.planning.gates import warn_of_too_few_tasks
from synthesis.core.errors import Halt, InputError
from synthesis.core.event_loop import wait_for


@with_options
def run_study(study: AnyPath | Study, **options: Unpack[RunStudyOptions]) -> Report:
    """Run or resume a study, and write its report into the run folder.

    Args:
        study: A study file, the folder that holds its `study.yaml`, or a `Study`. With `judge`, it
            may also be a run folder.

    Returns:
        The report. Its `folder` is the run folder.

    Raises:
        InputError: The study or one of its files is wrong. Nothing was spent.
        RunAborted: The gate, a cap or a provider stopped the run. Calling again resumes it.
    """
    return wait_for(run_study_async(study, **options))


@with_options
async def run_study_async(study: AnyPath | Study, **options: Unpack[RunStudyOptions]) -> Report:
    """Do what `run_study` does, with the same arguments, in the caller's event loop."""
    inputs = _prepared(study, options)
    return await run_inputs(inputs, run_options(options, skips_unchanged=bool(inputs.commits)))


def _prepared(study: AnyPath | Study, options: RunStudyOptions) -> Inputs:
    """Return a study's inputs, with the judge, executor and part that the options choose."""
    judge, out = options["judge"], options["out"]
    run = None
    if judge is not None and not isinstance(study, Study) and is_run(Path(study)):
        run = RunFolder(Path(study))
    spec, folder, file = (run.study, run.path, None) if run else locate(study)
    if judge is not None:
        spec = with_judge(spec, judge, options["judge_api_base"])
    elif options["judge_api_base"]:
        raise InputError("--judge-api-base needs --judge. A study's own judge has an `api_base`.")
    if options["executor"] or options["wait"]:
        chosen = {"kind": options["executor"] or spec.executor.kind, "wait": options["wait"]}
        spec = validated(Study, dict(spec) | {"executor": spec.executor.model_dump() | chosen})
    if options["part"] not in (None, spec.part):
        if run:
            raise InputError("--part needs a study file. A run folder is judged again whole.")
        spec = validated(Study, dict(spec) | {"part": options["part"]})
    if run:
        return inputs_from_run(run, spec)
    inputs = prepare(spec, folder, file)
    if judge is None or options["fresh"]:
        return inputs
    return with_stored_answers(inputs, Path(out) if out else None)


def run_to_assert(study: AnyPath | Study) -> Report:
    """Run a study as a gate, for a test that will hold its report to a claim."""
    inputs = replace(prepare(*locate(study)), is_asserted=True)
    return wait_for(run_inputs(inputs, RunOptions(skips_unchanged=bool(inputs.commits))))


@with_options
def run_task(study: AnyPath | Study, task: str, **options: Unpack[RunStudyOptions]) -> TaskDetail:
    """Answer and judge one task of a study, to see how the study works before paying for it all.

    A later full run uses the same folder by default, and reuses the models' replies.

    Args:
        study: A study file, the folder that holds its `study.yaml`, or a `Study`.
        task: The task's id.

    Returns:
        The task, with each answer and each verdict.

    Raises:
        InputError: The study is wrong, or has no such task.
        RunAborted: A cap or a provider stopped the work.
    """
    if options["judge"] is not None:
        raise InputError("--judge is for a whole run. To try it on a --task, name it in the study.")
    inputs = with_caps(_prepared(study, options), options)
    only = find_task(inputs, task)
    with open_run(inputs, run_options(options, is_trial=True)) as run:
        with aborting(run, _saved_report):
            wait_for(execute(inputs, run, options["on_progress"], only))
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


@with_options
def synthesize(study: AnyPath | Study, **options: Unpack[SynthesizeOptions]) -> Synthesized:
    """Write the synthesis notes that a study's tasks need into its run folder, and stop there.

    A later full run uses the same folder by default.

    Args:
        study: A study file, the folder that holds its `study.yaml`, or a `Study`.

    Returns:
        The notes, and the folder that holds them.

    Raises:
        InputError: The study is wrong, or has no arm with `context: synthesis`.
        RunAborted: The gate or a provider stopped the work. Calling again resumes it.
    """
    inputs = with_caps(prepare(*locate(study)), options)
    if not any(arm.context == "synthesis" for arm in inputs.study.arms.values()):
        raise InputError("The study has no arm with 'context: synthesis'.")

    async def write(run: RunFolder) -> None:
        answering = Answering(inputs, inputs.planned, run, inputs.study.gate)
        async with connected(inputs, run, options["on_progress"]) as (client, workers):
            await answering.check_before_spending(client)
            await answering.write_notes(client, workers)

    with open_run(inputs, RunOptions(options["out"])) as run, aborting(run):
        wait_for(write(run))
    return Synthesized(
        folder=run.path, notes=sorted(run.notes.latest.values(), key=lambda n: n.key)
    )


def run_options(options: RunningOptions, **more: Any) -> RunOptions:
    """Return the options that every run takes, together with `more` that the user does not set."""
    caps = {"max_cost": options["max_cost"], "max_calls": options["max_calls"]}
    return RunOptions(options["out"], options["fresh"], options["on_progress"], caps=caps, **more)


async def run_inputs(
    inputs: Inputs, options: RunOptions, labels: LabelFiles | None = None
) -> Report:
    """Run a study whose files have been read, and write its report. `labels` are for its checks."""
    inputs = with_caps(inputs, options.caps)
    with open_run(inputs, options) as run:
        if run.is_unchanged:
            return _saved_report(run)
        if not run.verdicts.latest:
            warn_of_too_few_tasks(inputs)
        with aborting(run, _saved_report), counting_tries(inputs, run):
            await execute(inputs, run, options.on_progress)
        run.is_shown_again = run.last_started < run.began
        return _saved_report(run, labels)


def _saved_report(run: RunFolder, labels: LabelFiles | None = None) -> Report:
    report = report_on_run(run, labels=labels)
    save(report, run.path)
    return report


@contextmanager
def aborting(run: RunFolder, report: Callable[[RunFolder], Report] | None = None) -> Iterator[None]:
    """Raise RunAborted for a Halt, with the `report` on what was done until then."""
    try:
        yield
    except Halt as halt:
        cause = Paragraph("Cause", "heading"), Paragraph(halt.cause)
        fix = Paragraph("Fix", "heading"), Paragraph(halt.fix)
        write_whole(run.path / DIAGNOSTIC, to_markdown("The run was stopped", [*cause, *fix]))
        raise RunAborted(halt, run.path, report(run) if report else None) from None
