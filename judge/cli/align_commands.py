"""The command that fits a judge to human labels."""

from pathlib import Path
from typing import Annotated

import typer

import judge as api
from judge.cli.options import (
    Columns,
    Json,
    RequiredLabels,
    Sources,
    Verbose,
    parse_columns,
)
from judge.cli.output import running, say, show_result

app = typer.Typer()


@app.command()
def align(
    sources: Sources,
    labels: RequiredLabels,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Write judge.yaml and the result here.")],
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of several judges, fit only this one.")
    ] = None,
    no_calls: Annotated[
        bool, typer.Option("--no-calls", help="Try only the changes that need no model call.")
    ] = False,
    max_calls: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="The most calls to make. Default: the study's cap."),
    ] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(min=0, metavar="USD", help="The most to spend. Default: the study's cap."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Decides which tasks are held out. Default: the study's.")
    ] = None,
    columns: Columns = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Fit the judge to your labels, and measure the gain."""
    from judge.views.layouts.alignment import cost_line

    with running(as_json) as on_progress:
        result = api.align(
            sources,
            labels=labels,
            out=out,
            judge=judge,
            no_calls=no_calls,
            max_calls=max_calls,
            max_cost=max_cost,
            seed=seed,
            on_cost=lambda cost: say(cost_line(cost)),
            on_progress=on_progress,
            columns=parse_columns(columns),
        )
    which = "fitted" if result.verdict == "improved" else "old"
    also = f"The {which} judge: --judge {result.judge_file}"
    show_result(result, as_json, verbose, out, also=also)
