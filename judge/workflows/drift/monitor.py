"""Records what a judge or a grader says about anchors, and asks it again later."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from judge.analysis.wording import percent
from judge.readers.run_folder import RunFolder
from judge.readers.tables.text import AnyPath
from judge.records.journal import Journal, locked
from judge.results.doubts import INPUT
from judge.results.drift import Baseline, Drift, RoundResult
from judge.run.aborted import RunAborted
from judge.run.connection import caps_for, load_keys
from judge.run.work import Workers
from judge.stats.decision import MAX_LOST_SHARE
from judge.study.judges import JudgeEntry
from judge.study.schedule import shuffled
from judge.workflows.drift.answers import AnswerFolder
from judge.workflows.drift.pairs import PairFolder
from judge.workflows.drift.permutation import MOST_REPEATS
from judge.workflows.drift.store import (
    ANSWERS_FORMAT,
    HISTORY,
    DriftFolder,
    Entry,
    Record,
    Source,
    read_setup,
    spread_over_tasks,
    write_anchors,
)
from synthesis.core.errors import Halt, InputError
from synthesis.core.event_loop import wait_for
from synthesis.core.models import may_be_outdated
from synthesis.core.secrets import Redactor
from synthesis.llm.cache import NoCache
from synthesis.llm.client import Client
from synthesis.llm.endpoint import JudgeTemperature
from synthesis.llm.meter import Meter
from synthesis.llm.prices import warn_of_lifetimes

Calling = Mapping[str, Any]
"""The options `max_cost`, `max_calls` and `on_progress`. A cap counts one command's calls."""

_PROVIDERS_FAULTS = ("server", "timeout")  # these say nothing about the judge
_MOST_UNANSWERED = 0.1
_RESUME_WITHIN_S = 12 * 3600  # after that, one round would mix two times


def record(
    run: RunFolder, source: Source[Any], out: Path, anchors: int, calling: Calling
) -> Baseline:
    """Freeze so many of a run's anchors, and ask only for what the run lacks of a baseline."""
    if anchors < 1 or not 2 <= source.setup.repeats <= MOST_REPEATS:
        raise InputError(f"Drift needs an anchor or more, and 2 to {MOST_REPEATS} repeats.")
    if Journal(out / HISTORY, Entry).records:
        raise InputError(f"{out} already has a baseline. Use `judge drift accept`, or a new --out.")
    with locked(out):
        write_anchors(out, source.setup, spread_over_tasks(source.anchors, anchors, run.study.seed))
        folder, model = _opened(out), source.judge
        warn_of_lifetimes(member.model for member in model.members if not member.callable)
        folder.round_path(1).unlink(missing_ok=True)
        load_keys(run.path.parent.parent)
        from_the_run = filter(None, map(source.record_of, folder.jobs(model.name)))
        known = [each for each in from_the_run if each.failure not in _PROVIDERS_FAULTS]
        # A reused record keeps the time of its call, so a watch can place it before a fall.
        current = [each.as_reused() for each in known if not _may_be_from_another_model(each)]
        return _start_baseline(folder, _judge_round(folder, model, calling, known, current))


def _may_be_from_another_model(record: Record) -> bool:
    """Say whether an alias gave this record long ago. A baseline must not mix two models."""
    names = record.call.model.split(" + ") if record.call else []
    given_at = (record.call and record.call.made_at) or record.at
    return any(may_be_outdated(name, given_at) for name in names)


def _opened(path: Path) -> DriftFolder[Any]:
    return AnswerFolder(path) if read_setup(path).format == ANSWERS_FORMAT else PairFolder(path)


def check(
    folder: AnyPath,
    judge: str | None,
    api_base: str | None,
    judge_api_base: str | None,
    calling: Calling,
) -> Drift:
    """Judge the anchors again, never from the cache, and add the result to the history.

    `judge` tries another model in the recorded one's place. `judge_api_base` is the address to ask
    it at, and `api_base` is another name for that.
    """
    if api_base and judge_api_base and api_base != judge_api_base:
        raise InputError("--api-base and --judge-api-base both give the judge's address. Use one.")
    read_setup(Path(folder))  # before a lock makes the folder
    with locked(Path(folder)):
        store = _opened(Path(folder))
        baseline, *checks = store.since_baseline()
        address = judge_api_base or api_base
        if store.graded_check and baseline.judge.callable and (judge or address):
            raise InputError(f"Your own code grades {store.graded_check}. No model can replace it.")
        model = baseline.judge.replaced(judge, address)
        entry = _judge_round(store, model, calling, like=store.records(baseline.round))
        changes = []
        if model.name != baseline.judge.name:
            changes.append(f"{model.name} was asked in place of {baseline.judge.name}.")
        earlier = sum(each.judge.name == model.name for each in checks)
        result = store.drift(baseline, entry, changes, earlier + 1)
        if unanswered := len(store.jobs(model.name)) - len(store.records(entry.round)):
            finding = f"Calls that the provider failed are left out: {unanswered:,}."
            result = result.with_doubts(INPUT.note(finding))
        entry.result = RoundResult(**result.model_dump(include=set(RoundResult.model_fields)))
        store.history.append(entry)
        same_judge = (entry for entry in store.since_baseline() if entry.judge.name == model.name)
        history = [entry.result for entry in same_judge if entry.result]
    return result.model_copy(update={"history": history})


def accept(folder: AnyPath, fresh: bool, calling: Calling) -> Baseline:
    """Make the last drift check's judge and verdicts the baseline. `fresh` asks it again."""
    read_setup(Path(folder))
    with locked(Path(folder)):
        store = _opened(Path(folder))
        last = store.since_baseline()[-1]
        if last.event != "check" and not fresh:
            raise InputError(f"{folder}: there is no check to accept. Run `judge drift check`.")
        if fresh:
            last = _judge_round(store, last.judge, calling, like=store.records(last.round))
        return _start_baseline(store, last)


def _judge_round(
    folder: DriftFolder[Record],
    model: JudgeEntry,
    calling: Calling,
    like: Iterable[Record],
    known: Iterable[Record] = (),
) -> Entry:
    """Make the calls that `known` lacks, at the temperature of the earlier calls in `like`.

    Returns the round's line for the history. The judge's own failure is an outcome, and is not
    asked again.
    """
    number, setup = folder.next_round, folder.setup
    caps = caps_for(calling, [member.model for member in model.members if not member.callable])
    path = folder.round_path(number)
    for earlier in Journal(path, folder.record_kind).records[:1]:
        if earlier.judge != model.name or time.time() - (earlier.at or 0) > _RESUME_WITHIN_S:
            path.unlink()
    journal = Journal(path, folder.record_kind)
    for record in known:
        journal.append(record)
    load_keys(folder.path)
    jobs = folder.jobs(model.name)
    pending = shuffled((job for job in jobs if job not in journal.latest), number)

    def keep(record: Record) -> None:
        if record.failure not in _PROVIDERS_FAULTS:
            journal.append(record)

    async def judge_all() -> None:
        if not pending:
            return
        meter, redactor = Meter(caps), Redactor(model.secret_variables)
        rule = _temperature_rule(model, like)
        async with Client(
            NoCache(), meter, redactor, setup.timeout_s, Path(), judge_temperature=rule
        ) as client:
            workers = Workers(meter, setup.concurrency, calling.get("on_progress"))
            await workers.run("anchors", pending, folder.assessor(model, client), keep)

    try:
        wait_for(judge_all())
        planned = len(jobs)
        if (unanswered := planned - len(journal.latest)) > _MOST_UNANSWERED * planned:
            cause = f"The provider failed or timed out on {unanswered:,} of {planned:,} calls."
            raise Halt(cause, "Run it again to resume.")
    except Halt as halt:
        raise RunAborted(halt, folder.path, None) from None
    return Entry(event="check", round=number, judge=model, prompt=folder.prompt_hash(model))


def _temperature_rule(model: JudgeEntry, earlier: Iterable[Record]) -> JudgeTemperature:
    """Return the rule that this judge was asked under before. Another would look like drift."""
    sent = [each.call.sent for each in earlier if each.call and each.judge == model.name]
    at_zero = sum(settings.get("temperature") == 0 for settings in sent)
    return "zero" if 2 * at_zero > len(sent) else "advised"


def _start_baseline(folder: DriftFolder[Record], last: Entry) -> Baseline:
    """Make a round the baseline, unless too many of its calls failed."""
    records = folder.records(last.round)
    if (failed := sum(bool(each.failure) for each in records) / len(records)) > MAX_LOST_SHARE:
        raise InputError(
            f"{percent(failed)} of the calls to {last.judge.name} gave no verdict, so they can be "
            f"no baseline. See {folder.round_path(last.round)}."
        )
    folder.history.append(last.model_copy(update={"event": "baseline", "result": None}))
    return folder.describe_baseline()
