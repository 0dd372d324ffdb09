"""The commands about evidence, synthesis and retrieval."""

from pathlib import Path
from typing import Annotated

import typer

import judge as api
from judge.cli.options import (
    Columns,
    Json,
    Out,
    RunOut,
    StudyFile,
    Verbose,
    parse_columns,
)
from judge.cli.output import (
    NOT_PASSED,
    clear_errors,
    running,
    show_result,
)
from synthesis.core.errors import InputError

app = typer.Typer()


@app.command()
def collect(
    study: StudyFile,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write it. Default: under runs/.")
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Read GitHub again, rather than the cache.")
    ] = False,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Read a study's repository into an evidence file."""
    with clear_errors():
        result = api.collect(study, out=out, refresh=refresh)
    show_result(result, as_json, verbose)


@app.command()
def synthesize(
    study: StudyFile, out: RunOut = None, verbose: Verbose = False, as_json: Json = False
) -> None:
    """Have the model write its notes on the evidence, and show them."""
    with running(as_json) as on_progress:
        result = api.synthesize(study, out=out, on_progress=on_progress)
    show_result(result, as_json, verbose, also=f"Run folder: {result.folder}")


@app.command()
def retrieval(
    tasks: Annotated[Path, typer.Argument(help="Tasks with a `relevant` column.")],
    ranked: Annotated[list[Path], typer.Argument(help="Files of ranked lists, or run folders.")],
    corpus: Annotated[
        Path | None,
        typer.Option(help="A repository or evidence file that must hold the relevant items."),
    ] = None,
    ref: Annotated[str, typer.Option(help="With --corpus: the commit to read.")] = "HEAD",
    depths: Annotated[
        list[int] | None,
        typer.Option(
            "--k", metavar="K", help="Also score the top K, beside 1, 3 and 5. May be repeated."
        ),
    ] = None,
    at_least: Annotated[
        list[str] | None,
        typer.Option(
            "--min", metavar="NAME=X", help="Exit 1 unless the measure is shown to be at least X."
        ),
    ] = None,
    at_most: Annotated[
        list[str] | None,
        typer.Option(
            "--max", metavar="NAME=X", help="Exit 1 unless the measure is shown to be at most X."
        ),
    ] = None,
    out: Out = None,
    columns: Columns = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Score how well search results find the relevant items."""
    with clear_errors():
        result = api.score_retrieval(
            tasks,
            ranked,
            corpus=corpus,
            ref=ref,
            depths=depths or (),
            at_least=_thresholds(at_least),
            at_most=_thresholds(at_most),
            out=out,
            columns=parse_columns(columns),
        )
    show_result(result, as_json, verbose, out)
    if result.claim and result.claim.status != "passed":
        raise typer.Exit(NOT_PASSED)


def _thresholds(given: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(bound) for name, bound in (each.split("=") for each in given or [])}
    except ValueError:
        raise InputError("A threshold is a measure and a number, such as top3=0.8.") from None
