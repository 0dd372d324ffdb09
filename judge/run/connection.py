"""Connects a run to its providers, with its keys, its caps and its executor."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

from dotenv import load_dotenv

from judge.analysis.reports.run_summary import paid_calls
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.readers.tables.text import read_text
from judge.records.folder import DIAGNOSTIC, Event
from judge.run.work import OnProgress, Workers
from judge.study.spec import Limits, Study
from synthesis.core.errors import Halt, InputError
from synthesis.core.json_settings import variables_in
from synthesis.core.models import Call, ModelSpec
from synthesis.core.secrets import Redactor, note_secrets_in
from synthesis.llm.batches.queue import Batches, batch_calls
from synthesis.llm.cache import ReplyCache
from synthesis.llm.client import Client
from synthesis.llm.meter import Caps, Meter
from synthesis.llm.prices import price_of
from synthesis.llm.transports.ray_pool import RayPool


def load_keys(folder: Path) -> None:
    """Read the .env files of the study's folder and the working folder. The environment wins."""
    for place in (folder, Path.cwd()):
        if (place / ".env").is_file():
            load_dotenv(stream=StringIO(read_text(place / ".env", 1_000_000)))
    Redactor()  # so that the keys which are now set are replaced in whatever is written


def caps_for(
    options: Mapping[str, Any], models: Iterable[ModelSpec], limits: Limits | None = None
) -> Caps:
    """Return a study's limits, with the options `max_cost` and `max_calls` in place of its own.

    Raises InputError for a cap on cost that could not hold for one of the `models`.
    """
    given = {"max_cost_usd": options.get("max_cost"), "max_calls": options.get("max_calls")}
    given = {name: cap for name, cap in given.items() if cap is not None}
    if not all(isinstance(cap, int | float) and cap >= 0 for cap in given.values()):
        raise InputError("A cap on calls or cost is a number from 0 up.")
    caps = Caps(**(limits or Limits()).model_dump(exclude={"concurrency", "timeout_s"}) | given)
    for model in models if caps.max_cost_usd is not None else ():
        if price_of(model) is None:
            raise InputError(
                f"The cap on cost cannot hold: the price of {model.name} is not known. Use "
                "--max-calls, or in a study give the model a `price: {input: ..., output: ...}` "
                "in dollars per million tokens."
            )
    return caps


def with_caps(inputs: Inputs, options: Mapping[str, Any]) -> Inputs:
    """Return the inputs with the caps among these options, once it is clear that they can hold."""
    caps_for(options, inputs.models, inputs.study.limits)
    return replace(inputs, caps={name: options.get(name) for name in ("max_cost", "max_calls")})


@asynccontextmanager
async def connected(
    inputs: Inputs, run: RunFolder, on_progress: OnProgress | None
) -> AsyncIterator[tuple[Client, Workers]]:
    """Yield a client and workers for a run. Its test calls, and any Halt, are recorded there."""
    limits, executor = inputs.study.limits, inputs.study.executor
    caps = caps_for(inputs.caps, (), limits)
    meter = Meter(
        caps, _calls_so_far(run), lambda call: run.events.append(Event(event="probe", call=call))
    )
    redactor, batches = redactor_for(inputs.study), None
    if executor.kind == "batch" or run.batches.records:
        submits = executor.kind == "batch"
        batches = Batches(
            run.batches.records, run.batches.append, meter, redactor, submits, executor.wait
        )
    run.events.append(Event(event="start"))
    (run.path / DIAGNOSTIC).unlink(missing_ok=True)
    try:
        cache = ReplyCache(run.manifest.salt)
        ray_pool = (
            RayPool(executor.address, executor.workers, inputs.folder)
            if executor.kind == "ray"
            else None
        )
        async with Client(
            cache, meter, redactor, limits.timeout_s, inputs.folder, batches, ray_pool
        ) as client:
            client.expect_logprobs(inputs.study.probability_judges)
            if batches:
                await batches.flush()
            yield client, Workers(meter, limits.concurrency, on_progress, batches)
        if batches:
            batches.finish()
    except Halt as halt:
        if batches:
            batches.finish()
        run.events.append(Event(event="stop", detail=halt.cause, fix=halt.fix))
        raise


def _calls_so_far(run: RunFolder) -> list[Call]:
    """Return the earlier calls that count against the caps.

    A batch's calls are taken from its own events, since they count before any record holds them.
    """
    if not run.batches.records:
        return paid_calls(run)
    return [call for call in paid_calls(run) if call.was_live] + batch_calls(run.batches.records)


def redactor_for(study: Study) -> Redactor:
    """Return the redactor of a study's keys, and note the secrets that are written in the study."""
    note_secrets_in(study)
    names = [model.api_key_env for model in study.every_model()]
    names += [name for model in study.every_model() for name in model.secret_variables]
    names += [name for arm in study.arms.values() for name in variables_in(arm.headers)]
    if study.evidence and study.evidence.github:
        names.append(study.evidence.github.token_env)
    return Redactor(names)
