"""The commands that write and run studies."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

import judge as api
from judge.cli import pick_commands
from judge.cli.options import (
    ApiBase,
    Authors,
    Checks,
    Columns,
    Fresh,
    Json,
    Judge,
    JudgeApiBase,
    Margin,
    MaxTokens,
    Model,
    ModelApiBase,
    Probability,
    Repeats,
    Rubric,
    RunOut,
    StudyFile,
    Tasks,
    Verbose,
    judge_in_mode,
    parse_authors,
    parse_columns,
)
from judge.cli.output import (
    clear_errors,
    exit_unless_valid,
    finish_report,
    running,
    say,
    show,
    show_result,
)

app = typer.Typer()
app.add_typer(pick_commands.app)


@app.command()
def demo(
    model: Annotated[
        str | None, typer.Option(help="The model that answers. Default: a small local one.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(help="The model that judges. Default: a small local one.")
    ] = None,
    small: Annotated[
        bool, typer.Option("--small", help="Use a tiny model: a small download, but a poor judge.")
    ] = False,
    out: RunOut = None,
    fresh: Fresh = False,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Run a small bundled study on a local model, with no key."""
    from judge.views.downloads import download_notice

    def announce(missing: dict[str, int | None]) -> None:
        say(download_notice(missing, offers_small=not (small or judge)))

    with running(as_json) as on_progress:
        result = api.run_demo(
            model=model,
            judge=judge,
            small=small,
            out=out,
            fresh=fresh,
            on_progress=on_progress,
            on_download=announce,
        )
    finish_report(result, as_json, verbose, result.folder)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write them.")] = Path(),
    repo: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Ask questions about this git repository.")
    ] = None,
    github: Annotated[
        str | None,
        typer.Option(
            metavar="OWNER/NAME", help="With --repo: also use the issues of this GitHub repository."
        ),
    ] = None,
    max_tasks: Annotated[
        int, typer.Option(min=2, metavar="N", help="With --repo: the most tasks to write.")
    ] = 200,
) -> None:
    """Write a starter study.yaml and its tasks, for you to edit."""
    from judge.readers.tables.tasks import read_tasks
    from judge.views.render.escaping import printable

    with clear_errors():
        study = api.init_study(folder, repo=repo, github=github, max_tasks=max_tasks)
    count = len(read_tasks(folder / "tasks.jsonl"))
    print(
        printable(
            f"Wrote {study} and {count} tasks.\n"
            "Choose your models in it. The judge should be a capable model, from another\n"
            "family than the models that write the answers.\n"
            f"Then: judge run {study}"
        )
    )


@app.command()
def run(
    study: StudyFile,
    out: RunOut = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Try only this task, and show its answers and verdicts."),
    ] = None,
    fresh: Fresh = False,
    executor: Annotated[
        Literal["plain", "batch", "ray"] | None,
        typer.Option(help="Make the calls directly (plain), as provider batches, or on Ray."),
    ] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="With batches: wait for them, rather than exit.")
    ] = False,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Run a study file, or resume it where it stopped."""
    if task is None:
        with running(as_json) as on_progress:
            result = api.run_study(
                study, out=out, fresh=fresh, executor=executor, wait=wait, on_progress=on_progress
            )
        finish_report(result, as_json, verbose, result.folder)
        return
    with running(as_json) as on_progress:
        detail = api.run_task(study, task, out=out, fresh=fresh, on_progress=on_progress)
    show_result(detail, as_json, verbose)
    exit_unless_valid(detail.is_valid)


@app.command()
def compare(
    baseline: Annotated[
        str,
        typer.Argument(metavar="A", help="The baseline: a prompt, answer file, log, model or URL."),
    ],
    judge: Judge = None,
    checks: Checks = None,
    candidate: Annotated[
        str | None,
        typer.Argument(
            metavar="[B]", help="The candidate. Leave it out if A holds several systems."
        ),
    ] = None,
    tasks: Tasks = None,
    model: Model = None,
    rubric: Rubric = "helpfulness",
    repeats: Repeats = None,
    probability: Probability = False,
    stop_early: Annotated[
        bool,
        typer.Option(
            "--stop-early", help="Stop once more tasks are unlikely to change the verdict."
        ),
    ] = False,
    api_base: ApiBase = None,
    model_api_base: ModelApiBase = None,
    judge_api_base: JudgeApiBase = None,
    max_tokens: MaxTokens = None,
    authors: Authors = None,
    require: Annotated[
        Literal["better", "not-worse"] | None,
        typer.Option(help="Exit 1 unless B is shown to be better, or not worse by over --margin."),
    ] = None,
    margin: Margin = None,
    no_regression: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CHECK", help="Exit 1 if a task went from pass to fail on this check."
        ),
    ] = None,
    out: RunOut = None,
    fresh: Fresh = False,
    columns: Columns = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """A/B test two prompts, answer files, logs, models or services.

    A prompt with {{ question }} is the user's message; one without is the system prompt.

    For example: judge compare old.jsonl new.jsonl --judge anthropic/claude-sonnet-5
    """
    with running(as_json) as on_progress:
        result = api.compare(
            baseline,
            candidate,
            judge=judge_in_mode(judge, probability),
            checks=checks,
            tasks=tasks,
            model=model,
            rubric=rubric,
            repeats=repeats,
            stop_early=stop_early,
            api_base=api_base,
            model_api_base=model_api_base,
            judge_api_base=judge_api_base,
            max_tokens=max_tokens,
            authors=parse_authors(authors),
            require=require,
            margin=margin,
            no_regression=no_regression or (),
            out=out,
            fresh=fresh,
            on_progress=on_progress,
            columns=parse_columns(columns),
        )
    finish_report(result, as_json, verbose, result.folder)


@app.command()
def freeze(
    study: StudyFile,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace an earlier registration.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Record a study's design before it runs (pre-register it)."""
    with clear_errors():
        frozen = api.freeze(study, replace=replace)
    text = (
        f"Frozen at {frozen.frozen_at}. Commit the .frozen.json file beside the study: "
        "a run that departs from it is marked exploratory."
    )
    show(frozen, text, as_json)


@app.command()
def plan(
    study: StudyFile,
    pilot: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="An earlier run, to measure the noise and reply lengths."),
    ] = None,
    effect: Annotated[
        float | None,
        typer.Option(help="The smallest lead worth finding, in points or in win rate above 0.5."),
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="USD", help="Find the best design for this much money.")
    ] = None,
    budget_calls: Annotated[
        int | None,
        typer.Option(metavar="N", help="Find the best design for this many judge calls."),
    ] = None,
    variance: Annotated[
        float | None, typer.Option(help="The variance of a task's result, if you know it.")
    ] = None,
    power: Annotated[float, typer.Option(help="The wanted chance of finding a real effect.")] = 0.8,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Estimate a study's cost, and the smallest effect it can find."""
    with clear_errors():
        result = api.plan(
            study,
            pilot=pilot,
            effect=effect,
            budget_usd=budget,
            budget_calls=budget_calls,
            variance=variance,
            power=power,
        )
    show_result(result, as_json, verbose)


@app.command()
def schema() -> None:
    """Print the study file's JSON Schema, for editors."""
    print(json.dumps(api.Study.model_json_schema(), indent=2))
