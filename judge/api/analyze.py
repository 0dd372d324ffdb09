"""Computes a report or a ranking from stored verdicts, with no key and no network."""

from typing import Unpack

from judge.analysis.observations.selection import choose_pairs, narrow, note_arms_left_out
from judge.analysis.reports.ranking import build_ranking
from judge.options.analysing import AnalyzeOptions, RankOptions
from judge.options.option import with_options
from judge.readers.labels.files import read_labels
from judge.readers.tables.columns import ColumnPaths
from judge.results.ranking import Ranking
from judge.results.report import Report
from judge.run.reporting import report_for, report_on_run
from judge.run.sources import Source, load, run_folder_of, verdicts_of
from judge.views.files import save, save_in_run
from synthesis.core.errors import InputError


@with_options
def analyze(source: Source, **options: Unpack[AnalyzeOptions]) -> Report:
    """Compare arms from verdicts that already exist, with no model call.

    With no option, a run folder's own report is rewritten. With `labels` and no `out`, a run's
    report goes to its folder `labelled`.

    Args:
        source: A run folder, one or several verdict files, or the verdicts as a DataFrame or a
            list of rows.

    Returns:
        A report with a comparison for each judged pair of arms that fits the options.

    Raises:
        InputError: The input cannot be read, or an option names something that it lacks.
    """
    baseline, candidate, out = options["baseline"], options["candidate"], options["out"]
    judge, tag = options["judge"], options["tag"]
    scale, authors = options["scale"], options["authors"]
    run, is_part = run_folder_of(source), any([baseline, candidate, judge, tag])
    files = read_labels(options["labels"], paths := ColumnPaths(options["columns"]))
    if run and (run.is_unchanged or not run.study.is_pairwise):
        if is_part or scale or authors:
            raise InputError(f"{run.path} has no verdicts: only --labels applies.")
        report = report_on_run(run, labels=files)
    else:
        of_answers = files.of_answers() if files and run and run.study.checks else None
        of_pairs = files.of_pairs() if files and of_answers else files
        verdicts = narrow(verdicts_of(source, run, scale, of_pairs, paths), judge, tag, authors)
        pairs = choose_pairs(verdicts, baseline, candidate, any_number=run is not None)
        report = report_for(run, verdicts, pairs, with_claim=not is_part, labels=of_answers)
        report = report.with_notes(*note_arms_left_out(verdicts, pairs))
        is_guessed = verdicts.arms_in_row_order or report.baseline_from_rows
        from_rows = is_guessed and not (baseline or candidate)
        report = report.model_copy(update={"tag": verdicts.tag, "baseline_from_rows": from_rows})
    paths.check_all_found()
    is_its_own = not any([is_part, scale, authors])
    if run and not out and (files or is_its_own):
        return save_in_run(report, run.path, has_labels=files is not None)
    save(report, out)
    return report


@with_options
def rank(source: Source, **options: Unpack[RankOptions]) -> Ranking:
    """Put arms in order, with win rates and Bradley-Terry ratings.

    Args:
        source: A run folder, one or several verdict files, or the verdicts as a DataFrame or a
            list of rows.

    Returns:
        The arms, best first, and whether each can be told apart from the next.

    Raises:
        InputError: The input cannot be read, or an option names something that it lacks.
    """
    _, verdicts = load(source, columns=options["columns"])
    ranking = build_ranking(narrow(verdicts, options["judge"], options["tag"], None))
    save(ranking, options["out"])
    return ranking
