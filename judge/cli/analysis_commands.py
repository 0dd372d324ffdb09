"""The commands that analyse and label stored verdicts, and those about evidence and retrieval."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Unpack

import typer

import judge as api
from judge.cli.flags import Json, RunDir, StudyFile, Verbose, only, with_flags
from judge.cli.gating import gating_command
from judge.cli.output import (
    NOT_PASSED,
    exit_unless_valid,
    finish_report,
    running,
    say,
    show,
    show_result,
)
from judge.options.analysing import (
    AlignOptions,
    AnalyzeOptions,
    AuditStudyOptions,
    LabelledVerdictOptions,
    LabelOptions,
    RankOptions,
    RetrievalOptions,
)
from judge.options.explaining import ExplainOptions
from judge.options.running import SynthesizeOptions
from judge.options.studies import CollectOptions
from judge.options.watching import WatchOptions
from synthesis.core.errors import InputError

app = typer.Typer()

Sources = Annotated[
    list[Path],
    typer.Argument(metavar="SOURCE...", help="A run folder, or files of a judge's verdicts."),
]


@gating_command(app)
def report(
    sources: Sources,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[AnalyzeOptions],
) -> None:
    """Say which system is better, from a run or a verdict file."""
    result = api.analyze(sources, **options)
    # Any of these makes it another report than the one that the run folder keeps.
    changes = "baseline", "candidate", "judge", "labels", "tag", "scale", "authors"
    own_folder = None if any(map(options.get, changes)) else result.folder
    finish_report(result, as_json, verbose, options["out"] or own_folder)


@app.command()
@with_flags
def explain(
    sources: Sources,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[ExplainOptions],
) -> None:
    """Say why a system won, lost or failed its checks."""
    with running(options, as_json):
        result = api.explain(sources, **options)
    saved = result.saved_check and f"Saved in {options['save_to']} as {result.saved_check}."
    show_result(result, as_json, verbose, options["out"], also=saved)


class _EitherAuditOptions(AuditStudyOptions, LabelledVerdictOptions):
    """The options of `audit_study` and of `audit`, whose `judge` is the first of `judges`."""


@app.command()
@with_flags
def audit(
    sources: Sources,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[_EitherAuditOptions],
) -> None:
    """How good is each judge?

    Give verdict files or run folders to set their judges side by side, or a study file to test
    its judges live, on pairs whose right verdict is known.
    """
    from judge.readers.study.study_files import is_study

    of_verdicts, judges = only(LabelledVerdictOptions, options), options["judges"]
    if is_study(sources[0]):
        if any(of_verdicts.values()) or len(sources) > 1:
            raise InputError(
                "A live audit takes one study, and no --labels, --tag, --author or --column."
            )
        with running(options, as_json):
            result = api.audit_study(sources[0], **only(AuditStudyOptions, options))
    elif options["rubrics"] or options["fresh"] or len(judges) > 1:
        raise InputError("--rubric, --fresh and a second --judge need a study file.")
    else:
        judge = judges[0] if judges else None
        result = api.audit(sources, judge=judge, out=options["out"], **of_verdicts)
    show_result(result, as_json, verbose, options["out"] or result.folder)
    exit_unless_valid(result.valid)


@app.command()
@with_flags
def rank(
    sources: Sources,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[RankOptions],
) -> None:
    """Put three or more systems in order, from their verdicts."""
    result = api.rank(sources, **options)
    show_result(result, as_json, verbose, options["out"])
    exit_unless_valid(result.valid)


@app.command()
@with_flags
def label(run: RunDir, as_json: Json = False, **options: Unpack[LabelOptions]) -> None:
    """Write a page for labelling pairs or answers blind."""
    page = api.label(run, **options)
    text = (
        f"Open {page.file} in a browser, label its {page.pairs} items and export them. "
        f"Then: judge report {run} --labels labels.csv"
    )
    show(page, text, as_json)


@app.command()
@with_flags
def align(
    sources: Sources,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[AlignOptions],
) -> None:
    """Fit the judge to your labels, and measure the gain."""
    from judge.views.layouts.alignment import cost_line

    options["on_cost"] = lambda cost: say(cost_line(cost))
    with running(options, as_json):
        result = api.align(sources, **options)
    which = "fitted" if result.verdict == "improved" else "old"
    also = f"The {which} judge: --judge {result.judge_file}"
    show_result(result, as_json, verbose, options["out"], also=also)


@app.command()
@with_flags
def collect(
    study: StudyFile,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[CollectOptions],
) -> None:
    """Read a study's repository into an evidence file."""
    show_result(api.collect(study, **options), as_json, verbose)


@app.command()
@with_flags
def synthesize(
    study: StudyFile,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[SynthesizeOptions],
) -> None:
    """Have the model write its notes on the evidence, and show them."""
    with running(options, as_json):
        result = api.synthesize(study, **options)
    show_result(result, as_json, verbose, also=f"Run folder: {result.folder}")


@gating_command(app)
def retrieval(
    tasks: Annotated[Path, typer.Argument(help="Tasks with a `relevant` column.")],
    ranked: Annotated[list[Path], typer.Argument(help="Files of ranked lists, or run folders.")],
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[RetrievalOptions],
) -> None:
    """Score how well search results find the relevant items."""
    result = api.score_retrieval(tasks, ranked, **options)
    show_result(result, as_json, verbose, options["out"])
    if result.claim and result.claim.status != "passed":
        raise typer.Exit(NOT_PASSED)


@gating_command(app)
def watch(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE...", help="Graded runs or tables of grades, oldest first."),
    ],
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[WatchOptions],
) -> None:
    """Has a pass rate fallen over time? Exits 1 on an alarm.

    It also exits 1 where an outage, or a check that is gone or changed, could hide a fall.
    """
    with running(options, as_json) if options["anchors"] else nullcontext():
        result = api.watch(sources, **options)
    show_result(result, as_json, verbose, options["out"])
    if result.needs_attention:
        raise typer.Exit(NOT_PASSED)
