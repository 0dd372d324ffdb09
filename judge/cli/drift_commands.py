"""The commands that watch a judge for drift."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

import judge as api
from judge.cli.flags import Json, RunDir, Verbose, with_flags
from judge.cli.gating import gating_command
from judge.cli.output import NOT_PASSED, running, show, show_result
from judge.options.analysing import (
    DriftAcceptOptions,
    DriftCheckOptions,
    DriftCompareOptions,
    DriftRecordOptions,
)

if TYPE_CHECKING:
    from judge.readers.tables.text import AnyPath
    from judge.results.drift import Baseline, Drift

app = typer.Typer(
    help="Find out whether the judge has changed over time.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Made by `judge drift record`.")]


@app.command()
@with_flags
def record(
    run: RunDir,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to keep the pairs and their verdicts.")
    ],
    as_json: Json = False,
    **options: Unpack[DriftRecordOptions],
) -> None:
    """Keep pairs or answers from a run (anchors), with today's verdicts."""
    with running(options, as_json):
        baseline = api.drift.record(run, out, **options)
    _show_baseline(baseline, out, as_json)


@gating_command(app)
def check(
    folder: Folder,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[DriftCheckOptions],
) -> None:
    """Judge the kept pairs again, and look for a change. Exits 1 on drift."""
    with running(options, as_json):
        result = api.drift.check(folder, **options)
    _show_drift(result, as_json, verbose, folder)


@app.command()
@with_flags
def accept(folder: Folder, as_json: Json = False, **options: Unpack[DriftAcceptOptions]) -> None:
    """Accept the judge's new behaviour as the baseline."""
    with running(options, as_json):
        baseline = api.drift.accept(folder, **options)
    _show_baseline(baseline, folder, as_json)


@gating_command(app)
def compare(
    old: Annotated[Path, typer.Argument(help="A run folder, or a verdict file.")],
    new: Annotated[Path, typer.Argument(help="The same pairs, judged later.")],
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[DriftCompareOptions],
) -> None:
    """Compare two sets of verdicts or grades, offline. Exits 1 on drift."""
    _show_drift(api.drift.compare(old, new, **options), as_json, verbose, options["out"])


def _show_baseline(baseline: "Baseline", folder: Path, as_json: bool) -> None:
    who = baseline.judge + (f", grading {baseline.graded_check}," if baseline.graded_check else "")
    text = (
        f"The baseline is {who} on {baseline.anchors} anchors ({baseline.labelled} "
        f"labelled) with {baseline.repeats} repeats. `judge drift check {folder}` makes "
        f"{baseline.calls_per_check} calls."
    )
    show(baseline, text, as_json)


def _show_drift(result: "Drift", as_json: bool, verbose: bool, folder: "AnyPath | None") -> None:
    show_result(result, as_json, verbose, folder)
    if result.drifted:
        raise typer.Exit(NOT_PASSED)
