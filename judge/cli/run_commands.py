"""The commands that write, plan and run studies."""

import json
from pathlib import Path
from typing import Annotated, Any, Unpack

import typer

import judge as api
from judge.cli.flags import Json, StudyFile, Verbose, with_flags
from judge.cli.gating import gating_command
from judge.cli.output import exit_unless_valid, finish_report, running, say, show, show_result
from judge.options.analysing import HistoryOptions
from judge.options.running import (
    CompareOptions,
    DemoOptions,
    GradeOptions,
    ImproveOptions,
    PickOptions,
    PlanningOptions,
    RunStudyOptions,
)
from judge.options.studies import FreezeOptions, InitOptions
from synthesis.core.errors import InputError

app = typer.Typer()

Probability = Annotated[
    bool,
    typer.Option(
        "--probability",
        help="Read the judge's verdict from one token's probabilities. It suits small models.",
    ),
]


@app.command()
@with_flags
def demo(verbose: Verbose = False, as_json: Json = False, **options: Unpack[DemoOptions]) -> None:
    """Run a small bundled study on a local model, with no key."""
    from judge.views.downloads import download_notice

    offers_small = not (options["small"] or options["judge"])
    options["on_download"] = lambda missing: say(
        download_notice(missing, offers_small=offers_small)
    )
    with running(options, as_json):
        result = api.run_demo(**options)
    finish_report(result, as_json, verbose, result.folder)


@app.command()
@with_flags
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write them.")] = Path(),
    **options: Unpack[InitOptions],
) -> None:
    """Write a starter study.yaml and its tasks, for you to edit."""
    from judge.readers.tables.tasks import read_tasks
    from judge.views.render.escaping import printable

    study = api.init_study(folder, **options)
    if options["example"]:
        old, new = folder / "old.csv", folder / "new.csv"
        print(printable(f"Wrote {old} and {new}, and {study}, which compares them."))
        return
    count = len(read_tasks(folder / "tasks.jsonl"))
    print(
        printable(
            f"Wrote {study} and {count} tasks.\n"
            "Choose your models in it. The judge should be a capable model, from another\n"
            "family than the models that write the answers.\n"
            f"Then: judge run {study}"
        )
    )


@gating_command(app)
def run(
    study: StudyFile,
    task: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Try only this task, and show its answers and verdicts."),
    ] = None,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[RunStudyOptions],
) -> None:
    """Run a study file, or resume it where it stopped.

    With --judge, STUDY may be a run folder, whose stored answers are judged again.
    """
    if task is None:
        with running(options, as_json):
            result = api.run_study(study, **options)
        finish_report(result, as_json, verbose, result.folder)
        return
    with running(options, as_json):
        detail = api.run_task(study, task, **options)
    show_result(detail, as_json, verbose)
    exit_unless_valid(detail.is_valid)


@gating_command(app)
def compare(
    baseline: Annotated[
        str,
        typer.Argument(
            metavar="A",
            help="The baseline: a prompt, answer file, log, model or URL. REV:PATH is a file as "
            "git has it, and RUN#ARM an earlier run's answers.",
        ),
    ],
    candidate: Annotated[
        str | None,
        typer.Argument(
            metavar="[B]", help="The candidate. Leave it out if A holds several systems."
        ),
    ] = None,
    probability: Probability = False,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[CompareOptions],
) -> None:
    """A/B test two prompts, answer files, logs, models or services.

    A prompt with {{ question }} is the user's message; one without is the system prompt.
    """
    options["judge"] = _judge_in_mode(options["judge"], probability)
    with running(options, as_json):
        result = api.compare(baseline, candidate, **options)
    finish_report(result, as_json, verbose, result.folder)


@app.command()
@with_flags
def freeze(study: StudyFile, as_json: Json = False, **options: Unpack[FreezeOptions]) -> None:
    """Record a study's design before it runs (pre-register it)."""
    frozen = api.freeze(study, **options)
    text = (
        f"Frozen at {frozen.frozen_at}. Commit the .frozen.json file beside the study: "
        "a run that departs from it is marked exploratory."
    )
    show(frozen, text, as_json)


@app.command()
@with_flags
def plan(
    study: StudyFile,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[PlanningOptions],
) -> None:
    """Estimate a study's cost, and the smallest effect it can find."""
    show_result(api.plan(study, **options), as_json, verbose)


@app.command()
def schema() -> None:
    """Print the study file's JSON Schema, for editors."""
    print(json.dumps(api.Study.model_json_schema(), indent=2))


@gating_command(app)
def pick(
    arms: Annotated[
        list[str],
        typer.Argument(metavar="A B C...", help="Prompts, answer files, logs, models or URLs."),
    ],
    probability: Probability = False,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[PickOptions],
) -> None:
    """Find the best of several prompts or answer files."""
    options["judge"] = _judge_in_mode(options["judge"], probability)
    with running(options, as_json):
        result = api.pick(*arms, **options)
    finish_report(result, as_json, verbose, result.folder)


@app.command()
@with_flags
def history(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where to look for run folders.")
    ] = Path(),
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[HistoryOptions],
) -> None:
    """List the runs under a folder, oldest first."""
    show_result(api.history(folder, **options), as_json, verbose, options["out"])


@gating_command(app)
def grade(
    answers: Annotated[
        str, typer.Argument(help="An answer file, log, prompt, model or URL, or a file of grades.")
    ],
    probability: Probability = False,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[GradeOptions],
) -> None:
    """How often is one system right? Pass rates, with intervals."""
    options["judge"] = _judge_in_mode(options["judge"], probability)
    with running(options, as_json):
        result = api.grade(answers, **options)
    finish_report(result, as_json, verbose, result.folder or options["out"])


@app.command()
@with_flags
def improve(
    prompt: Annotated[Path, typer.Argument(help="The prompt to start from. It is never changed.")],
    probability: Probability = False,
    verbose: Verbose = False,
    as_json: Json = False,
    **options: Unpack[ImproveOptions],
) -> None:
    """Search for a better prompt, and prove it on sealed tasks.

    It needs --tasks, and a --judge or --checks.
    """
    options["judge"] = _judge_in_mode(options["judge"], probability)
    with running(options, as_json):  # type: ignore[arg-type]  # its max_calls is never None
        result = api.improve(prompt, **options)
    use = f"The new prompt: {Path(options['out'], 'prompt.txt')}"
    also = use if result.verdict == "improved" else None
    show_result(result, as_json, verbose, result.folder, also=also)
    exit_unless_valid(result.sealed is None or result.sealed.verdict != "invalid")


def _judge_in_mode(judge: str | None, probability: bool) -> Any:
    """Return --judge as Python takes it. Raises InputError if --probability cannot apply."""
    if not probability:
        return judge
    if judge is None or judge.casefold().endswith((".yaml", ".yml")):
        raise InputError("--probability needs a model's name as --judge.")
    return {"name": judge, "mode": "probability"}
