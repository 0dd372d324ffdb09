"""The command that grades one system."""

from typing import Annotated

import typer

import judge as api
from judge.cli.options import (
    ApiBase,
    Checks,
    Columns,
    Fresh,
    Json,
    Judge,
    Labels,
    MaxTokens,
    Probability,
    RunOut,
    Tasks,
    Verbose,
    judge_in_mode,
    parse_columns,
)
from judge.cli.output import finish_report, running
from synthesis.core.errors import InputError

app = typer.Typer()


@app.command()
def grade(
    answers: Annotated[
        str, typer.Argument(help="An answer file, log, prompt, model or URL, or a file of grades.")
    ],
    tasks: Tasks = None,
    ask: Annotated[
        str | None,
        typer.Option(metavar="QUESTION", help="A yes-or-no question on each answer. Yes passes."),
    ] = None,
    judge: Judge = None,
    checks: Checks = None,
    labels: Labels = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CHECK=RATE",
            help="Exit 1 unless the check is shown to pass this often. May be repeated.",
        ),
    ] = None,
    stop_early: Annotated[
        bool, typer.Option("--stop-early", help="Stop once --require is settled or out of reach.")
    ] = False,
    name: Annotated[
        str | None,
        typer.Option(
            metavar="ARM", help="A name for the system, or which of a file's systems to grade."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="The model that runs the prompt, or that wrote the answers.",
        ),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="For a file of scores: the lowest score that passes.")
    ] = None,
    api_base: ApiBase = None,
    max_tokens: MaxTokens = None,
    out: RunOut = None,
    probability: Probability = False,
    fresh: Fresh = False,
    columns: Columns = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """How often is one system right? Pass rates, with intervals.

    For example: judge grade answers.csv --ask "Is it polite?" --judge anthropic/claude-sonnet-5
    """
    with running(as_json) as on_progress:
        result = api.grade(
            answers,
            tasks=tasks,
            ask=ask,
            judge=judge_in_mode(judge, probability),
            checks=checks,
            labels=labels,
            require=_rates(require or []),
            stop_early=stop_early,
            name=name,
            model=model,
            threshold=threshold,
            api_base=api_base,
            max_tokens=max_tokens,
            out=out,
            fresh=fresh,
            on_progress=on_progress,
            columns=parse_columns(columns),
        )
    finish_report(result, as_json, verbose, result.folder or out)


def _rates(given: list[str]) -> dict[str, float]:
    """Turn CHECK=RATE arguments into a mapping. Of two rates for one check, the higher holds."""
    rates: dict[str, float] = {}
    for each in given:
        check, _, written = (part.strip() for part in each.rpartition("="))
        try:
            rate = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
        except ValueError:
            rate = -1
        if not check or not 0 < rate < 1:
            raise InputError(
                f"--require takes CHECK=RATE, such as ask=0.9 or ask=90%, not '{each}'. "
                "The rate must be below 100%, which no number of tasks can show."
            )
        rates[check] = max(rate, rates.get(check, 0))
    return rates
