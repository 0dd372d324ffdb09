"""Judges two or more prompts, answer sets or functions against each other, with no study file."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from judge.api.run import run_inputs, run_options
from judge.options.option import with_options
from judge.options.running import CompareOptions, PairwiseOptions, PickOptions
from judge.readers.study.inputs import Inputs
from judge.readers.tables.columns import ColumnPaths
from judge.results.report import Report
from judge.run.arguments import ArmSource, JudgeSource, StudyBuilder, trace_settings
from judge.run.arm_sources import names_for
from judge.run.runner import prepare
from synthesis.core.errors import InputError
from synthesis.core.event_loop import wait_for


@with_options
def compare(
    baseline: ArmSource, candidate: ArmSource | None = None, **options: Unpack[CompareOptions]
) -> Report:
    """Judge two prompts, models, services, answer sets or functions against each other.

    The judge is blinded, and sees each pair in both orders. The records go into a run folder, from
    which `analyze` recomputes the report. Where every input is a file, that folder also gets a
    `study.yaml` that repeats the run. `judge` may be left out where code grades all the `checks`.
    Arms that are the same request to the same model cost no call, and `report.unchanged` is true.

    Args:
        baseline: The arm to beat. The path of a table of answers, another tool's log or a prompt; a
            model's name; the URL of an OpenAI-compatible service; a list of answers in the tasks'
            order; a mapping from task id to answer; a DataFrame; or a function, sync or async, from
            the question to an answer. An answer is text, a dict or a `Response`. `REV:PATH` is a
            file as git has it, and `RUN#ARM` the answers that an earlier run stored.
        candidate: The challenger, in any of the same forms. Leave it out where `model` lists
            several, or `baseline` is a log that holds several systems. The first is the baseline.

    Returns:
        The report. `report.comparisons[0].decision` says what to do.

    Raises:
        InputError: An argument or a file is wrong. Nothing was spent.
        RunAborted: The gate or a provider stopped the run. Calling again resumes it.
    """
    return wait_for(compare_async(baseline, candidate, **options))


@with_options
async def compare_async(
    baseline: ArmSource, candidate: ArmSource | None = None, **options: Unpack[CompareOptions]
) -> Report:
    """Do what `compare` does, with the same arguments, in the caller's event loop."""
    arms = [baseline] if candidate is None else [baseline, candidate]
    verdict = options["require"] and options["require"].replace("-", "_")
    claim = {
        "verdict": verdict,
        "fail_on": options["fail_on"],
        "no_regression": options["no_regression"],
    }
    settings = {
        "decision": {"margin": options["margin"], "stop_early": options["stop_early"]},
        "claim": {key: value for key, value in claim.items() if value} or None,
    }
    # One argument twice, with nothing to gate, asks how far the same arm differs from itself.
    is_twice = isinstance(baseline, str | PathLike) and str(baseline) == str(candidate)
    measures_noise = is_twice and not settings["claim"]
    return await _judge_arms(arms, options["judge"], options, settings, not measures_noise)


@with_options
def pick(*arms: ArmSource, **options: Unpack[PickOptions]) -> Report:
    """Find the best of several prompts, models, services, answer sets or functions.

    The leader is judged against the arms still standing, and an arm is dropped once it is shown to
    be beaten. An arm that no other truly beats is dropped at most 5% of the time. An arm is not
    ruled out by one that is shown to be worse on one of the `checks`. Two arms that are shown to be
    within `margin` of each other are judged no further.

    Args:
        *arms: Two or more arms, each in any form that `compare` takes, one log that holds
            several systems, or one prompt with a list as `model`.

    Returns:
        The report. `report.best.arm` is the best arm, or None while `report.best.contenders`
        holds several.

    Raises:
        InputError: An argument or a file is wrong. Nothing was spent.
        RunAborted: The gate or a provider stopped the run. Calling again resumes it.
    """
    return wait_for(pick_async(*arms, **options))


@with_options
async def pick_async(*arms: ArmSource, **options: Unpack[PickOptions]) -> Report:
    """Do what `pick` does, with the same arguments, in the caller's event loop."""
    if not arms or (len(arms) == 1 and isinstance(arms[0], list | tuple | Mapping)):
        raise InputError("Give each arm as an argument of its own, as in pick(*arms, judge=...).")
    if options["names"] is None and len(arms) > 1:
        options["names"] = names_for(arms)
    decision = {"goal": "best", "margin": options["margin"]}
    return await _judge_arms(arms, options["judge"], options, {"decision": decision})


@with_options
def inputs_to_compare(*arms: ArmSource, **options: Unpack[CompareOptions]) -> Inputs:
    """Read and check all that `compare` would for these arms, with no claim, and run nothing."""
    return _read(arms, options["judge"], options, {})[0]


async def _judge_arms(
    arms: Sequence[ArmSource],
    judge: JudgeSource,
    options: PairwiseOptions,
    settings: dict[str, Any],
    skips_unchanged: bool = False,
) -> Report:
    """Build a study of these arms, with these further top-level settings, and run it."""
    inputs, is_all_files = _read(arms, judge, options, settings)
    running = run_options(options, writes_study_file=is_all_files, skips_unchanged=skips_unchanged)
    return await run_inputs(inputs, running)


def _read(
    arms: Sequence[ArmSource],
    judge: JudgeSource,
    options: PairwiseOptions,
    settings: dict[str, Any],
) -> tuple[Inputs, bool]:
    """Return the inputs of a study of these arms, and whether all of them are files."""
    paths = ColumnPaths(options["columns"])
    builder = StudyBuilder(
        options["tasks"], options["model"], options["max_tokens"], paths, trace_settings(options)
    )
    builder.set_user(options["user"], options["max_turns"])
    builder.add_arms(arms, options["names"], options["authors"] or {})
    builder.set_system(options["system"])
    builder.add_judges(judge)
    if options["checks"] is not None:
        builder.add_checks(options["checks"])
    builder.set_addresses(options["api_base"], options["model_api_base"], options["judge_api_base"])
    study = builder.study(
        options["repeats"], rubric=options["rubric"], part=options["part"], **settings
    )
    return prepare(study, Path(), files=builder.files), not builder.supplied
