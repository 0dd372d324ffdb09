"""Connects a run to its providers, with its keys, its caps and its executor."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from io import StringIO
from pathlib import Path

from dotenv import load_dotenv

from judge.analysis.reports.run_summary import paid_calls
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.readers.tables.text import read_text
from judge.records.folder import DIAGNOSTIC, Event
from judge.run.work import OnProgress, Workers
from judge.study.spec import Study
from synthesis.core.errors import Halt
from synthesis.core.json_settings import variables_in
from synthesis.core.models import Call
from synthesis.core.secrets import Redactor, note_secrets_in
from synthesis.llm.batches.queue import Batches, batch_calls
from synthesis.llm.cache import ReplyCache
from synthesis.llm.client import Client
from synthesis.llm.meter import Caps, Meter
from synthesis.llm.transports.ray_pool import RayPool


def load_keys(folder: Path) -> None:
    """Read the .env files of the study's folder and the working folder. The environment wins."""
    for place in (folder, Path.cwd()):
        if (place / ".env").is_file():
            load_dotenv(stream=StringIO(read_text(place / ".env", 1_000_000)))
    Redactor()  # so that the keys which are now set are replaced in whatever is written


@asynccontextmanager
async def connected(
    inputs: Inputs, run: RunFolder, on_progress: OnProgress | None
) -> AsyncIterator[tuple[Client, Workers]]:
    """Yield a client and workers for a run. Its test calls, and any Halt, are recorded there."""
    limits, executor = inputs.study.limits, inputs.study.executor
    caps = Caps(**limits.model_dump(exclude={"concurrency", "timeout_s"}))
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
