"""Says why a candidate won and lost, or why a system's answers failed their checks."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Unpack, cast

from judge.analysis.observations.grades import grades_of_file
from judge.analysis.observations.selection import choose_pairs, narrow
from judge.analysis.reports.grades import report_on_grades
from judge.analysis.tasks.details import PerTaskDetails
from judge.analysis.wording import some_of
from judge.options.explaining import ExplainOptions
from judge.options.option import with_options
from judge.readers.grades import read_grades
from judge.readers.study.yaml_files import validated
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.rows import MissingColumnsError
from judge.results.report import Report
from judge.results.themes import Explanation
from judge.run.aborted import RunAborted
from judge.run.connection import caps_for, load_keys
from judge.run.reporting import report_for, report_on_run
from judge.run.sources import Source, run_folder_of, tables_of, verdicts_of
from judge.study.judges import JudgeEntry
from judge.study.spec import Limits
from judge.views.files import save
from judge.workflows.explain.build import Checking, Explainer
from judge.workflows.explain.saving import save_as_check
from synthesis.core.errors import Halt, InputError
from synthesis.core.event_loop import wait_for


@with_options
def explain(source: Source | Report, **options: Unpack[ExplainOptions]) -> Explanation:
    """Find the few themes behind an arm's wins and losses, or behind its failed grades.

    It groups the stored reasons by meaning, with an embedder that runs in this process, and
    measures traits of the answers, such as length and refusals. That needs no key. With `model`,
    the groups come from a third of the tasks. The model names each, and is then asked about both
    arms' answers to the other tasks, blind. A theme that does not hold there is dropped.

    Args:
        source: A run folder, a `Report`, one or several verdict files, a table of grades, or
            verdicts or grades as a DataFrame or a list of rows.

    Returns:
        The themes, the weightiest first. A theme `favours` an arm only where chance is ruled out.

    Raises:
        InputError: The input cannot be read, or an option names something that it lacks.
        RunAborted: A cap or the provider stopped the model's calls. Their replies are cached.
    """
    report, arms = _report_on(source, options)
    checking, number = _checking(options, report), options["save"]
    checks = _checks_in(report, arms[0], options["check"])
    explainer = Explainer(report, arms, checks, options["by_word"])
    try:
        result = wait_for(explainer.explanation(checking))
    except Halt as halt:
        fix = f"{halt.fix} A smaller --sample takes fewer calls."
        raise RunAborted(Halt(halt.cause, fix), Path(options["out"] or ""), None) from None
    if number is not None:
        if not 1 <= number <= len(result.themes):
            raise InputError(
                f"There is no theme {number} to save: {len(result.themes)} were found."
            )
        name = save_as_check(result.themes[number - 1], Path(options["save_to"]))
        result = result.model_copy(update={"saved_check": name})
    save(result, options["out"])
    return result


def _checking(options: ExplainOptions, report: Report) -> Checking | None:
    model, address = options["model"], options["api_base"]
    if model is None:
        if address:
            raise InputError("--api-base is the address of a --model. Name the model too.")
        return None
    if options["sample"] < 1:
        raise InputError("--sample is a number of tasks, from 1 up.")
    load_keys(Path())
    settings = {"name": model} if isinstance(model, str) else dict(model)
    entry = validated(JudgeEntry, settings | ({"api_base": address} if address else {}))
    run = cast(PerTaskDetails, report.details).run
    limits = run.study.limits if run else Limits()
    caps = caps_for(options, [entry.model], limits)
    return Checking(entry, options["sample"], limits, caps, options["on_progress"])


def _report_on(source: Source | Report, options: ExplainOptions) -> tuple[Report, list[str]]:
    """Return the report on a source, and the one or two arms in it that are to be explained."""
    if isinstance(source, Report):
        return source, _arms_in(source, options)
    run, paths = run_folder_of(source), ColumnPaths(options["columns"])
    if run and not run.study.is_pairwise:
        return _report_on(report_on_run(run, with_claim=False), options)
    try:
        verdicts = verdicts_of(source, run, None, None, paths)
    except MissingColumnsError as no_verdicts:
        table, *others = tables_of(source)
        name = table.stem if isinstance(table, Path) else "system"
        with suppress(MissingColumnsError):
            if not others:
                grades = grades_of_file(read_grades(table, name, None, options["threshold"], paths))
                paths.check_all_found()
                return _report_on(report_on_grades(name, grades), options)
        raise no_verdicts
    paths.check_all_found()
    verdicts = narrow(verdicts, options["judge"], None, None)
    pairs = choose_pairs(verdicts, options["baseline"], options["candidate"], any_number=True)
    arms = _the_only(pairs, verdicts.arms)
    return report_for(run, verdicts, pairs, with_claim=False), arms


def _arms_in(report: Report, options: ExplainOptions) -> list[str]:
    choices = [[each.baseline, each.candidate] for each in report.comparisons] or [[*report.grades]]
    fitting = [
        arms
        for arms in choices
        if options["baseline"] in (None, arms[0]) and options["candidate"] in (None, arms[-1])
    ]
    return _the_only(fitting, list(dict.fromkeys(arm for arms in choices for arm in arms)))


def _the_only(choices: Sequence[Sequence[str]], arms: Sequence[str]) -> list[str]:
    if len(choices) != 1:
        raise InputError(
            f"One comparison is explained at a time, and {len(choices):,} fit. Choose a --baseline "
            f"and a --candidate from: {some_of(arms)}."
        )
    return list(choices[0])


def _checks_in(report: Report, arm: str, chosen: str | None) -> list[str]:
    """Return the checks whose failures are explained. With none, the judge's verdicts are."""
    checks = list(report.grades.get(arm, ()))
    if chosen is None:
        return [] if report.has_verdicts else checks
    if chosen not in checks:
        raise InputError(f"There is no check '{chosen}'. Choose from: {some_of(checks) or 'none'}.")
    return [chosen]
