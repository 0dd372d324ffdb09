"""Finds the best of several prompts, answer sets or functions, with no study file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from judge.api.run import run_inputs
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.text import AnyPath
from judge.results.report import Report
from judge.run.arguments import ArmSource, ChecksSource, JudgeSource, StudyBuilder
from judge.run.arm_sources import names_for
from judge.run.event_loop import document_as_async
from judge.run.runner import RunOptions, prepare
from judge.run.work import OnProgress
from synthesis.core.errors import InputError
from synthesis.core.event_loop import wait_for


def pick(
    *arms: ArmSource,
    judge: JudgeSource,
    tasks: Any = None,
    checks: ChecksSource | None = None,
    names: Sequence[str] | None = None,
    model: str | None = None,
    rubric: str = "helpfulness",
    repeats: int | None = None,
    api_base: str | None = None,
    model_api_base: str | None = None,
    judge_api_base: str | None = None,
    max_tokens: int | None = None,
    authors: Mapping[str, str] | None = None,
    margin: float | None = None,
    columns: Mapping[str, str] | None = None,
    out: AnyPath | None = None,
    fresh: bool = False,
    on_progress: OnProgress | None = None,
) -> Report:
    """Find the best of several prompts, models, services, answer sets or functions.

    The leader is judged against the arms still standing, and an arm is dropped once it is shown to
    be beaten. An arm that no other truly beats is dropped at most 5% of the time.

    Args:
        *arms: Two or more arms, each in any form that `compare` takes, or one log that holds
            several systems.
        judge: A model's name, a mapping of its settings, a `Judge` or a function, as in `compare`.
        tasks: A path, a list of questions or dicts, or a DataFrame. Unset: the questions that
            stand beside the answers.
        checks: Checks that grade every answer alone, as in `compare`. An arm is not ruled out by
            one that is shown to be worse on a check.
        names: The arms' names. Unset: the files' names, or `arm-1`, `arm-2` and so on.
        model: The model that answers with a prompt. For a table of answers, its author.
        rubric: A built-in rubric's name, or the path of your own.
        repeats: How often each pair is judged in both orders. Unset: once.
        api_base: The address of `model`, and of `judge` too unless that is of another provider.
        model_api_base: The address of `model` alone.
        judge_api_base: The address of `judge` alone.
        max_tokens: The budget of each answer and each verdict.
        authors: By arm, the model that wrote its answers, to check for self-judging.
        margin: Two arms that are shown to be this close are judged no further. Unset: 5% of the
            metric's range.
        columns: By field, where the tables hold it, as a column or a JMESPath:
            `{"answer": "res.text"}`.
        out: The run folder. Unset: one under `runs/` in the working folder.
        fresh: Make an independent rerun, in a new folder, that reuses no cached reply.
        on_progress: Called with a `Progress` after each call.

    Returns:
        The report. `report.best.arm` is the best arm, or None while `report.best.contenders`
        holds several.

    Raises:
        InputError: An argument or a file is wrong. Nothing was spent.
        RunAborted: The gate or a provider stopped the run. Calling again resumes it.
    """
    options = {name: value for name, value in locals().items() if name != "arms"}
    return wait_for(pick_async(*arms, **options))


async def pick_async(
    *arms: ArmSource,
    judge: JudgeSource,
    tasks: Any = None,
    checks: ChecksSource | None = None,
    names: Sequence[str] | None = None,
    model: str | None = None,
    rubric: str = "helpfulness",
    repeats: int | None = None,
    api_base: str | None = None,
    model_api_base: str | None = None,
    judge_api_base: str | None = None,
    max_tokens: int | None = None,
    authors: Mapping[str, str] | None = None,
    margin: float | None = None,
    columns: Mapping[str, str] | None = None,
    out: AnyPath | None = None,
    fresh: bool = False,
    on_progress: OnProgress | None = None,
) -> Report:
    if not arms or (len(arms) == 1 and isinstance(arms[0], list | tuple | Mapping)):
        raise InputError("Give each arm as an argument of its own, as in pick(*arms, judge=...).")
    builder = StudyBuilder(tasks, model, max_tokens, ColumnPaths(columns))
    builder.add_arms(arms, names_for(arms) if names is None else names, authors or {})
    builder.add_judges(judge)
    if checks is not None:
        builder.add_checks(checks)
    builder.set_addresses(api_base, model_api_base, judge_api_base)
    study = builder.study(
        repeats,
        rubric=rubric,
        decision={"goal": "best", "margin": margin},
    )
    inputs = prepare(study, Path(), files=builder.files)
    options = RunOptions(out, fresh, on_progress, writes_study_file=not builder.supplied)
    return await run_inputs(inputs, options)


document_as_async(pick_async, pick)
