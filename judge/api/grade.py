"""Gives the pass rates of one system's answers, with no study file."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Unpack

from judge.analysis.claims.gate import decided
from judge.analysis.observations.grades import grades_of_file
from judge.analysis.reports.grades import report_on_grades
from judge.api.run import run_inputs, run_options
from judge.options.option import with_options
from judge.options.running import GradeOptions
from judge.readers.grades import read_grades
from judge.readers.labels.files import LabelFiles, read_labels
from judge.readers.labels.matching import match_labels
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.readers.study.yaml_files import validated
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.in_memory import as_table
from judge.readers.traces import is_traces
from judge.records.labels import Label
from judge.results.report import Report
from judge.run.arguments import ArmSource, StudyBuilder, trace_settings
from judge.run.reporting import report_on_run
from judge.run.runner import prepare
from judge.study.claim import ClaimSpec
from judge.views.files import save, save_in_run
from synthesis.core.errors import InputError
from synthesis.core.event_loop import wait_for


@with_options
def grade(answers: ArmSource, **options: Unpack[GradeOptions]) -> Report:
    """Grade each of a system's answers alone, and give the pass rate of each check.

    `labels` are rows of `task`, `arm` and `passed`, with `check` where there are several. For
    grades that already exist, `out` is a folder to write the report to.

    Args:
        answers: The system, in any form that `compare` takes for an arm. With neither `ask` nor
            `checks`, grades that already exist: a run folder, a table of them, or MT-Bench's
            single-answer judgments.

    Returns:
        The report. `report.grades[arm][check].pass_rate` is a pass rate with its interval.

    Raises:
        InputError: An argument or a file is wrong. Nothing was spent.
        RunAborted: The gate or a provider stopped the run. Calling again resumes it.
    """
    return wait_for(grade_async(answers, **options))


@with_options
async def grade_async(answers: ArmSource, **options: Unpack[GradeOptions]) -> Report:
    """Do what `grade` does, with the same arguments, in the caller's event loop."""
    ask, checks, stop_early = options["ask"], options["checks"], options["stop_early"]
    require, out = options["require"], options["out"]
    paths, traces = ColumnPaths(options["columns"]), trace_settings(options)
    labelled = read_labels(options["labels"], paths, traces)
    claim = validated(ClaimSpec, {"min_pass_rate": dict(require)}) if require else None
    if stop_early and (options["labels"] is not None or (ask is None and checks is None)):
        raise InputError(
            "--stop-early needs --ask or --checks, and takes no --labels: recorded grades leave "
            "nothing to save, and labels correct only a run that graded every task."
        )
    is_production = isinstance(answers, str | PathLike) and is_traces(Path(answers))
    if ask is None and checks is None:
        only_for_checks = options["tasks"], options["judge"], options["user"], options["max_turns"]
        if is_production or any(each is not None for each in only_for_checks):
            raise InputError("Say what to check, with --ask QUESTION or --checks FILE.")
        if flag := next((name for name in ("part", "sample") if options[name]), None):
            raise InputError(f"--{flag} needs --ask or --checks. Recorded grades are read whole.")
        report = _on_recorded_grades(answers, options, labelled, claim, paths)
        paths.check_all_found()
        if labelled and not out and isinstance(answers, str | PathLike) and Path(answers).is_dir():
            return save_in_run(report, Path(answers), has_labels=True)
        save(report, out)
        return report
    if options["threshold"] is not None:
        raise InputError("--threshold is for recorded scores. A check has its own `threshold`.")
    builder = StudyBuilder(options["tasks"], options["model"], options["max_tokens"], paths, traces)
    builder.set_user(options["user"], options["max_turns"])
    builder.add_graded_arm(answers, options["name"])
    builder.add_checks(checks or {}, ask)
    builder.add_judges(options["judge"])
    builder.set_addresses(options["api_base"], None, None)
    # A task that the file lacks is listed, and counts against a claim.
    decision = {"stop_early": stop_early}
    chosen = {"part": options["part"], "task_sample": options["sample"], "seed": options["seed"]}
    # Production cannot be asked again, and its worst day is the one that most needs a report.
    gate = {"max_empty": 1} if is_production else {}
    study = builder.study(1, pairwise=False, claim=claim, decision=decision, gate=gate, **chosen)
    inputs = prepare(study, Path(), files=builder.files)
    _refuse_claim_on_several(claim, inputs.study.arms)
    if labelled is not None:
        _refuse_unusable_labels(labelled, inputs)
    running = run_options(options, writes_study_file=not builder.supplied)
    return await run_inputs(inputs, running, labelled)


def _refuse_claim_on_several(claim: ClaimSpec | None, arms: Collection[str]) -> None:
    if claim and len(arms) > 1:
        raise InputError(f"--require is about one system. Choose a --name from: {', '.join(arms)}.")


def _refuse_unusable_labels(labels: LabelFiles, inputs: Inputs) -> None:
    """Raise InputError, before anything is spent, for labels that this run could not use."""
    study, ids = inputs.study, {task.id for task in inputs.planned}

    def samples_of(label: Label) -> range:
        return range(1, study.samples_of(label.arms[0]) + 1 if label.task in ids else 1)

    match_labels(labels, list(study.arms), list(study.checks), samples_of)


def _on_recorded_grades(
    source: object,
    options: GradeOptions,
    labels: LabelFiles | None,
    claim: ClaimSpec | None,
    paths: ColumnPaths,
) -> Report:
    name, threshold = options["name"], options["threshold"]
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        if not (run := RunFolder(Path(source))).study.checks:
            raise InputError(f"{source}: this run has no checks. Use `judge report` on it.")
        if name or threshold is not None:
            raise InputError("--name and --threshold do not apply to a run folder.")
        if claim and (own := run.study.claim):
            rates = own.min_pass_rate | claim.min_pass_rate
            every = (*own.all_pass, *claim.all_pass)
            claim = own.model_copy(update={"min_pass_rate": rates, "all_pass": every})
        report = report_on_run(run, labels=labels, claim=claim)
        return report.model_copy(update={"folder": None})  # its own report stays as it is
    table = as_table(source, "grades", index_is_id=False)
    title = table.stem if isinstance(table, Path) else "system"
    found = grades_of_file(read_grades(table, name or title, name, threshold, paths))
    _refuse_claim_on_several(claim, found.grades)
    if labels is not None:
        found.add_labels(labels.beside([table]))
    return decided(report_on_grades(title, found), claim)
