"""The commands that watch a judge for drift."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import judge as api
from judge.cli.options import (
    ApiBase,
    Columns,
    Json,
    JudgeApiBase,
    Labels,
    OneJudge,
    Out,
    RunDir,
    Verbose,
    parse_columns,
)
from judge.cli.output import (
    NOT_PASSED,
    clear_errors,
    running,
    show,
    show_result,
)

if TYPE_CHECKING:
    from judge.results.drift import Baseline, Drift

app = typer.Typer(
    help="Find out whether the judge has changed over time.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Made by `judge drift record`.")]
WatchedCheck = Annotated[
    str | None, typer.Option(metavar="NAME", help="Watch the grader of this check.")
]


@app.command()
def record(
    run: RunDir,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to keep the pairs and their verdicts.")
    ],
    anchors: Annotated[
        int, typer.Option(metavar="N", help="How many pairs, or single answers, to keep.")
    ] = 100,
    repeats: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="How often each is judged. Default: as in the run, or 3 if that was once.",
        ),
    ] = None,
    labels: Labels = None,
    judge: OneJudge = None,
    check: WatchedCheck = None,
    columns: Columns = None,
    as_json: Json = False,
) -> None:
    """Keep pairs or answers from a run (anchors), with today's verdicts."""
    with running(as_json) as on_progress:
        baseline = api.drift.record(
            run,
            out,
            anchors=anchors,
            repeats=repeats,
            labels=labels,
            judge=judge,
            check=check,
            on_progress=on_progress,
            columns=parse_columns(columns),
        )
    _show_baseline(baseline, out, as_json)


@app.command()
def check(
    folder: Folder,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Try this in the recorded judge's place.")
    ] = None,
    api_base: ApiBase = None,
    judge_api_base: JudgeApiBase = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Judge the kept pairs again, and look for a change. Exits 1 on drift."""
    with running(as_json) as on_progress:
        result = api.drift.check(
            folder,
            judge=judge,
            api_base=api_base,
            judge_api_base=judge_api_base,
            on_progress=on_progress,
        )
    _show_drift(result, as_json, verbose, folder)


@app.command()
def accept(
    folder: Folder,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Ask the judge again, rather than reuse the last check.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Accept the judge's new behaviour as the baseline."""
    with running(as_json) as on_progress:
        baseline = api.drift.accept(folder, fresh=fresh, on_progress=on_progress)
    _show_baseline(baseline, folder, as_json)


@app.command()
def compare(
    old: Annotated[Path, typer.Argument(help="A run folder, or a verdict file.")],
    new: Annotated[Path, typer.Argument(help="The same pairs, judged later.")],
    labels: Labels = None,
    judge: OneJudge = None,
    check: WatchedCheck = None,
    out: Out = None,
    columns: Columns = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Compare two sets of verdicts or grades, offline. Exits 1 on drift."""
    with clear_errors():
        result = api.drift.compare(
            old,
            new,
            labels=labels,
            judge=judge,
            check=check,
            out=out,
            columns=parse_columns(columns),
        )
    _show_drift(result, as_json, verbose, out)


def _show_baseline(baseline: "Baseline", folder: Path, as_json: bool) -> None:
    who = baseline.judge + (f", grading {baseline.graded_check}," if baseline.graded_check else "")
    text = (
        f"The baseline is {who} on {baseline.anchors} anchors ({baseline.labelled} "
        f"labelled) with {baseline.repeats} repeats. `judge drift check {folder}` makes "
        f"{baseline.calls_per_check} calls."
    )
    show(baseline, text, as_json)


def _show_drift(result: "Drift", as_json: bool, verbose: bool, folder: Path | None) -> None:
    show_result(result, as_json, verbose, folder)
    if result.drifted:
        raise typer.Exit(NOT_PASSED)
