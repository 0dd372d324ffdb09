"""The commands that analyse and label stored verdicts."""

from pathlib import Path
from typing import Annotated

import typer

import judge as api
from judge.cli.options import (
    Authors,
    Columns,
    Fresh,
    Json,
    Labels,
    OneJudge,
    Out,
    RunDir,
    Sources,
    Tag,
    Verbose,
    parse_authors,
    parse_columns,
)
from judge.cli.output import (
    clear_errors,
    exit_unless_valid,
    finish_report,
    running,
    show,
    show_result,
)
from synthesis.core.errors import InputError

app = typer.Typer()


@app.command()
def report(
    sources: Sources,
    baseline: Annotated[
        str | None, typer.Option(metavar="ARM", help="The system to compare against.")
    ] = None,
    candidate: Annotated[
        str | None, typer.Option(metavar="ARM", help="The system that might replace it.")
    ] = None,
    judge: OneJudge = None,
    labels: Labels = None,
    tag: Tag = None,
    scale: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LOW HIGH", help="The lowest and highest possible score. Default: those seen."
        ),
    ] = None,
    authors: Authors = None,
    out: Out = None,
    columns: Columns = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Say which system is better, from a run or a verdict file."""
    with clear_errors():
        result = api.analyze(
            sources,
            baseline=baseline,
            candidate=candidate,
            judge=judge,
            tag=tag,
            labels=labels,
            scale=scale,
            authors=parse_authors(authors),
            out=out,
            columns=parse_columns(columns),
        )
    # Any of these makes it another report than the one that the run folder keeps.
    is_its_own = not any([baseline, candidate, judge, labels, tag, scale, authors])
    finish_report(result, as_json, verbose, out or (result.folder if is_its_own else None))


@app.command()
def audit(
    sources: Sources,
    labels: Labels = None,
    tag: Tag = None,
    authors: Authors = None,
    judges: Annotated[
        list[str] | None,
        typer.Option(
            "--judge",
            metavar="NAME",
            help="With verdicts: use only this judge. With a study: test this one too.",
        ),
    ] = None,
    rubrics: Annotated[
        list[str] | None, typer.Option("--rubric", help="With a study: test this rubric too.")
    ] = None,
    sample: Annotated[
        int, typer.Option(min=1, help="With a study: how many tasks to test on.")
    ] = 20,
    fresh: Fresh = False,
    out: Out = None,
    columns: Columns = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """How good is each judge?

    Give verdict files or run folders to set their judges side by side, or a study file to test
    its judges live, on pairs whose right verdict is known.
    """
    from judge.readers.study.study_files import is_study

    if is_study(sources[0]):
        with running(as_json) as on_progress:
            if labels or tag or authors or columns or len(sources) > 1:
                raise InputError(
                    "A live audit takes one study, and no --labels, --tag, --author or --column."
                )
            result = api.audit_study(
                sources[0],
                judges=judges or (),
                rubrics=rubrics or (),
                sample=sample,
                out=out,
                fresh=fresh,
                on_progress=on_progress,
            )
    else:
        with clear_errors():
            if rubrics or fresh or len(judges or ()) > 1:
                raise InputError("--rubric, --fresh and a second --judge need a study file.")
            judge, named = judges[0] if judges else None, parse_authors(authors)
            result = api.audit(
                sources,
                labels=labels,
                judge=judge,
                tag=tag,
                authors=named,
                out=out,
                columns=parse_columns(columns),
            )
    show_result(result, as_json, verbose, out or result.folder)
    exit_unless_valid(result.valid)


@app.command()
def rank(
    sources: Sources,
    judge: OneJudge = None,
    tag: Tag = None,
    out: Out = None,
    columns: Columns = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Put three or more systems in order, from their verdicts."""
    with clear_errors():
        result = api.rank(sources, judge=judge, tag=tag, out=out, columns=parse_columns(columns))
    show_result(result, as_json, verbose, out)
    exit_unless_valid(result.valid)


@app.command()
def label(
    run: RunDir,
    check: Annotated[
        str | None, typer.Option(metavar="NAME", help="Label single answers on this check.")
    ] = None,
    sample: Annotated[int, typer.Option(min=1, metavar="N", help="How many tasks to draw.")] = 50,
    seed: Annotated[int, typer.Option(help="For the sample and the sides.")] = 0,
    arms: Annotated[
        list[str] | None,
        typer.Option("--arm", metavar="ARM", help="Draw only from these arms. May be repeated."),
    ] = None,
    arm_names: Annotated[
        bool, typer.Option(help="Whether the exported labels name the arms, or hold codes.")
    ] = True,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: label.html in the run folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a page for labelling pairs or answers blind."""
    with clear_errors():
        page = api.label(
            run,
            check=check,
            sample=sample,
            seed=seed,
            arms=arms or (),
            arm_names=arm_names,
            out=out,
        )
    text = (
        f"Open {page.file} in a browser, label its {page.pairs} items and export them. "
        f"Then: judge report {run} --labels labels.csv"
    )
    show(page, text, as_json)
