"""Tests a study's judges before they are trusted."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from judge.analysis.observations.selection import narrow
from judge.analysis.reports.audit import build_audit, probe_audit
from judge.analysis.reports.run_summary import judge_usage
from judge.api.run import aborting, run_options
from judge.options.analysing import AuditOptions, AuditStudyOptions
from judge.options.option import with_options
from judge.readers.labels.files import read_labels
from judge.readers.study.loading import check_tasks
from judge.readers.study.study_files import load_rubric, locate
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.text import AnyPath
from judge.results.audit import Audit
from judge.run.connection import with_caps
from judge.run.probing import run_probes
from judge.run.runner import open_run, prepare
from judge.run.sources import Source, run_folder_of, run_folders_of, verdicts_of, verdicts_of_runs
from judge.study.judges import JudgeEntry
from judge.study.schedule import shuffled
from judge.study.spec import Study
from judge.views.files import save
from synthesis.core.errors import InputError
from synthesis.core.event_loop import wait_for


@with_options
def audit_study(study: AnyPath | Study, **options: Unpack[AuditStudyOptions]) -> Audit:
    """Test a study's judges on its own answers, altered so that the right verdict is known.

    Each judge makes at most nine calls a task under each rubric. The answers are cached, so the
    study's own run does not pay for them again.

    Args:
        study: A study file, or a `Study`.

    Returns:
        Each judge's pass rate on each probe, with its habits and cost.

    Raises:
        InputError: The study, a rubric or `sample` is not valid.
        RunAborted: The work was stopped before it finished. Calling again resumes it.
    """
    if options["sample"] < 1:
        raise InputError("An audit needs at least one task.")
    spec, folder, _ = locate(study)
    if spec.checks and not spec.is_pairwise:
        raise InputError("An audit probes a judge that compares arms. For checks, give --labels.")
    named = {model.name for model in spec.judge.models}
    given = dict.fromkeys(options["judges"])
    more = [JudgeEntry(name=name) for name in given if name and name not in named]
    panel = spec.judge.model_copy(update={"models": (*spec.judge.models, *more)})
    inputs = with_caps(prepare(spec.model_copy(update={"judge": panel}), folder), options)
    inputs = replace(inputs, tasks=shuffled(inputs.planned, spec.seed)[: options["sample"]])
    tried = {inputs.rubric.name: inputs.rubric}
    for rubric in (load_rubric(name, Path()) for name in options["rubrics"]):
        check_tasks(spec, inputs.tasks, rubric, folder / spec.tasks)
        if tried.setdefault(rubric.name, rubric) != rubric:
            raise InputError(f"Two different rubrics are named '{rubric.name}'. Rename one.")
    with open_run(inputs, run_options(options, audited_rubrics=list(tried.values()))) as run:
        with aborting(run):
            wait_for(run_probes(inputs, run, options["on_progress"]))
        result = probe_audit(run)
        save(result, run.path)
    return result


@with_options
def audit(source: Source, **options: Unpack[AuditOptions]) -> Audit:
    """Measure each judge's accuracy, consistency and biases from verdicts that already exist.

    Accuracy needs `labels`.

    Args:
        source: One or several run folders, one or several verdict files, or the verdicts as a
            DataFrame or a list of rows. Several runs' judges are set side by side.

    Returns:
        Each judge's figures, and how often the judges agree with each other.

    Raises:
        InputError: The input cannot be read, or an option names something that it lacks.
    """
    judge, tag, authors = options["judge"], options["tag"], options["authors"]
    run, paths = run_folder_of(source), ColumnPaths(options["columns"])
    labels = read_labels(options["labels"], paths)
    if run and run.audited_rubrics:
        if any([labels is not None, judge, tag, authors]):
            raise InputError(f"{run.path} holds a live audit, which is always shown whole.")
        result = probe_audit(run)
    elif runs := run_folders_of(source):
        verdicts, names = verdicts_of_runs(runs, labels)
        usage = {
            own[name]: used
            for each, own in zip(runs, names, strict=True)
            for name, used in judge_usage(each).items()
        }
        result = build_audit(narrow(verdicts, judge, tag, authors), usage if tag is None else {})
    else:
        verdicts = narrow(verdicts_of(source, run, None, labels, paths), judge, tag, authors)
        result = build_audit(verdicts, judge_usage(run) if run and tag is None else {})
    paths.check_all_found()
    save(result, options["out"])
    return result
