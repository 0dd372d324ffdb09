"""Judges two prompts, answer sets or functions against each other, with no study file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from judge.api.run import run_inputs
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.text import AnyPath
from judge.results.report import Report
from judge.run.arguments import ArmSource, ChecksSource, JudgeSource, StudyBuilder
from judge.run.event_loop import document_as_async
from judge.run.runner import RunOptions, prepare
from judge.run.work import OnProgress
from synthesis.core.event_loop import wait_for


def compare(
    baseline: ArmSource,
    candidate: ArmSource | None = None,
    *,
    judge: JudgeSource = None,
    checks: ChecksSource | None = None,
    tasks: Any = None,
    names: Sequence[str] | None = None,
    model: str | None = None,
    rubric: str = "helpfulness",
    repeats: int | None = None,
    stop_early: bool = False,
    api_base: str | None = None,
    model_api_base: str | None = None,
    judge_api_base: str | None = None,
    max_tokens: int | None = None,
    authors: Mapping[str, str] | None = None,
    require: Literal["better", "not-worse"] | None = None,
    margin: float | None = None,
    no_regression: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    out: AnyPath | None = None,
    fresh: bool = False,
    on_progress: OnProgress | None = None,
) -> Report:
    """Judge two prompts, models, services, answer sets or functions against each other.

    The judge is blinded, and sees each pair in both orders. The records go into a run folder, from
    which `analyze` recomputes the report. Where every input is a file, that folder also gets a
    `study.yaml` that repeats the run.

    Args:
        baseline: The arm to beat. The path of a table of answers, another tool's log or a prompt; a
            model's name; the URL of an OpenAI-compatible service; a list of answers in the tasks'
            order; a mapping from task id to answer; a DataFrame; or a function, sync or async, from
            the question to an answer. An answer is text, a dict or a `Response`.
        candidate: The challenger, in any of the same forms. Leave it out where `baseline` is a log
            that holds several systems, of which the first is then the baseline.
        judge: A model's name, a mapping of its settings, a `Judge`, or a function
            `(question, a, b)` that returns `"A"`, `"B"`, `"tie"`, the probability that A is better,
            or a `Preference`. A function's parameter named `task` gets the task as a dict. A list
            of judges is a panel. It may be left out where code grades all the `checks`.
        checks: A YAML file of checks that grade each answer alone, or a mapping from each check's
            name to its settings, to a function `(question, answer)` or to a `Grader`.
        tasks: A path, a list of questions or dicts, or a DataFrame. Unset: the questions that
            stand beside the answers.
        names: The two arms' names. Unset: the files' names, or `baseline` and `candidate`.
        model: The model that answers with a prompt. For a table of answers, its author.
        rubric: A built-in rubric's name, or the path of your own.
        repeats: How often each pair is judged in both orders. Unset: 3, or 1 with `stop_early`.
        stop_early: Judge the tasks in a shuffled order, and stop once the verdict is settled or
            out of reach.
        api_base: The address of `model`, and of `judge` too unless that is of another provider.
        model_api_base: The address of `model` alone.
        judge_api_base: The address of `judge` alone.
        max_tokens: The budget of each answer and each verdict.
        authors: By arm, the model that wrote its answers, to check for self-judging.
        require: What the candidate must be shown to be. It becomes the report's `claim`.
        margin: The loss that still counts as not worse. Unset: 5% of the metric's range.
        no_regression: The checks on which not one task may go from pass to fail. They join the
            `claim`.
        columns: By field, where the tables hold it, as a column or a JMESPath:
            `{"answer": "res.text"}`.
        out: The run folder. Unset: one under `runs/` in the working folder.
        fresh: Make an independent rerun, in a new folder, that reuses no cached reply.
        on_progress: Called with a `Progress` after each call.

    Returns:
        The report. `report.comparisons[0].decision` says what to do.

    Raises:
        InputError: An argument or a file is wrong. Nothing was spent.
        RunAborted: The gate or a provider stopped the run. Calling again resumes it.
    """
    return wait_for(compare_async(**locals()))


async def compare_async(
    baseline: ArmSource,
    candidate: ArmSource | None = None,
    *,
    judge: JudgeSource = None,
    checks: ChecksSource | None = None,
    tasks: Any = None,
    names: Sequence[str] | None = None,
    model: str | None = None,
    rubric: str = "helpfulness",
    repeats: int | None = None,
    stop_early: bool = False,
    api_base: str | None = None,
    model_api_base: str | None = None,
    judge_api_base: str | None = None,
    max_tokens: int | None = None,
    authors: Mapping[str, str] | None = None,
    require: Literal["better", "not-worse"] | None = None,
    margin: float | None = None,
    no_regression: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    out: AnyPath | None = None,
    fresh: bool = False,
    on_progress: OnProgress | None = None,
) -> Report:
    builder = StudyBuilder(tasks, model, max_tokens, ColumnPaths(columns))
    builder.add_arms(
        [baseline] if candidate is None else [baseline, candidate], names, authors or {}
    )
    builder.add_judges([] if judge is None else judge)
    if checks is not None:
        builder.add_checks(checks)
    builder.set_addresses(api_base, model_api_base, judge_api_base)
    claim = {"verdict": require and require.replace("-", "_"), "no_regression": no_regression}
    study = builder.study(
        repeats,
        rubric=rubric,
        decision={"margin": margin, "stop_early": stop_early},
        claim={key: value for key, value in claim.items() if value} or None,
    )
    inputs = prepare(study, Path(), files=builder.files)
    options = RunOptions(out, fresh, on_progress, writes_study_file=not builder.supplied)
    return await run_inputs(inputs, options)


document_as_async(compare_async, compare)
