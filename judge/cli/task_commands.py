"""The command that writes a task file."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

import judge as api
from judge.cli.flags import Json, Verbose, with_flags
from judge.cli.output import running, show_result
from judge.options.task_writing import TasksOptions

app = typer.Typer()


@app.command()
@with_flags
def tasks(
    source: Annotated[Path, typer.Argument(help="Traces, a log, a table, or documents.")],
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[TasksOptions],
) -> None:
    """Write a task file from production's traffic, or from documents."""
    with running(options, as_json):
        result = api.tasks(source, **options)
    show_result(result, as_json, verbose)
