"""The commands that pick the best of several arms, and that list past runs."""

from pathlib import Path
from typing import Annotated

import typer

import judge as api
from judge.cli.options import (
    ApiBase,
    Authors,
    Checks,
    Columns,
    Fresh,
    Json,
    JudgeApiBase,
    Margin,
    MaxTokens,
    Model,
    ModelApiBase,
    Out,
    Probability,
    Repeats,
    RequiredJudge,
    Rubric,
    RunOut,
    Tasks,
    Verbose,
    judge_in_mode,
    parse_authors,
    parse_columns,
)
from judge.cli.output import (
    clear_errors,
    finish_report,
    running,
    show_result,
)

app = typer.Typer()


@app.command()
def pick(
    arms: Annotated[
        list[str],
        typer.Argument(metavar="A B C...", help="Prompts, answer files, logs, models or URLs."),
    ],
    judge: RequiredJudge,
    tasks: Tasks = None,
    checks: Checks = None,
    model: Model = None,
    rubric: Rubric = "helpfulness",
    repeats: Repeats = None,
    api_base: ApiBase = None,
    model_api_base: ModelApiBase = None,
    judge_api_base: JudgeApiBase = None,
    max_tokens: MaxTokens = None,
    authors: Authors = None,
    margin: Margin = None,
    out: RunOut = None,
    probability: Probability = False,
    fresh: Fresh = False,
    columns: Columns = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Find the best of several prompts or answer files."""
    with running(as_json) as on_progress:
        result = api.pick(
            *arms,
            judge=judge_in_mode(judge, probability),
            tasks=tasks,
            checks=checks,
            model=model,
            rubric=rubric,
            repeats=repeats,
            api_base=api_base,
            model_api_base=model_api_base,
            judge_api_base=judge_api_base,
            max_tokens=max_tokens,
            authors=parse_authors(authors),
            margin=margin,
            out=out,
            fresh=fresh,
            on_progress=on_progress,
            columns=parse_columns(columns),
        )
    finish_report(result, as_json, verbose, result.folder)


@app.command()
def history(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where to look for run folders.")
    ] = Path(),
    out: Out = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """List the runs under a folder, oldest first."""
    with clear_errors():
        result = api.history(folder, out=out)
    show_result(result, as_json, verbose, out)
