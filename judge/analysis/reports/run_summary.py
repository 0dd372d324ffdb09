"""Summarizes a run's records: its failures, cost and time, and what each arm gave."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from statistics import fmean, median

from judge.analysis.observations.measures import FEEDBACK, mean_of
from judge.analysis.observations.run_measures import feedback_on
from judge.analysis.observations.table import Sampling
from judge.readers.run_folder import RunFolder
from judge.records.jobs import Job
from judge.results.run_summary import ArmSummary, Conversations, RunSummary, Stop, Usage
from judge.study.schedule import answer_keys
from synthesis.core.models import Call, known_sum
from synthesis.core.outputs import USER_FAULT, Answer, Outcome


def summarize(run: RunFolder, counted: Sequence[Job] = ()) -> RunSummary:
    """Return what a run took. It is complete if all the `counted` jobs are settled."""
    study, stages = run.study, _by_stage(run)
    served: dict[str, set[str]] = {}
    for verdict in run.verdicts.latest.values():
        if verdict.call and verdict.call.served:
            served.setdefault(verdict.judge, set()).add(verdict.call.served)
    return RunSummary(
        complete=run.is_complete(counted),
        stopped=run.stop and Stop(cause=run.stop.detail or "", fix=run.stop.fix or ""),
        rubric=run.rubric.name,
        rubric_is_used=study.is_pairwise
        and any(entry.gives_scores for entry in study.judge.models),
        gate=study.gate.model_dump(),
        arms={arm: _arm_summary(run, arm) for arm in study.arms},
        usage={stage: _usage(records) for stage, records in stages.items() if records},
        spent_usd=_cost(paid_calls(run)),
        seconds=_seconds(run),
        evidence=run.manifest.evidence,
        served={judge: sorted(names) for judge, names in sorted(served.items())},
        hashes=run.manifest.hashes,
        commits=run.manifest.commits,
        replaces=run.manifest.replaces,
        packages=run.manifest.packages,
        platform=run.manifest.platform,
    )


def paid_calls(run: RunFolder) -> list[Call]:
    records = (record for records in _by_stage(run).values() for record in records)
    return [record.call for record in records if record.call and not record.call.cached]


def judge_usage(run: RunFolder) -> dict[str, dict[str, object]]:
    """Return each judge's cost and median latency, as an audit shows them."""
    judges = {verdict.judge for verdict in run.verdicts.records}
    used = {j: _usage([v for v in run.verdicts.records if v.judge == j]) for j in judges}
    return {
        j: usage.model_dump(include={"cost_usd", "median_latency_s"}) for j, usage in used.items()
    }


def of_all(
    values: Sequence[float | None], summarize: Callable[[list[float]], float]
) -> float | None:
    """Return a summary of the values, or None if any is missing, as it may be the largest."""
    known = [value for value in values if value is not None]
    return summarize(known) if known and len(known) == len(values) else None


def _usage(records: Sequence[Outcome]) -> Usage:
    calls = [record.call for record in records if record.call]
    return Usage(
        calls=len(calls),
        cached=sum(call.cached for call in calls),
        attempts=sum(call.attempts for call in calls),
        failures=_failures(records),
        input_tokens=known_sum(call.input_tokens for call in calls),
        output_tokens=known_sum(call.output_tokens for call in calls),
        reasoning_tokens=known_sum(call.reasoning_tokens for call in calls),
        cost_usd=_cost(calls),
        median_latency_s=median(call.latency_s for call in calls) if calls else None,
    )


def _by_stage(run: RunFolder) -> dict[str, list[Outcome]]:
    turns = run.turns.records
    stages: dict[str, Sequence[Outcome]] = {
        "probes": [event for event in run.events.records if event.event == "probe"],
        "embedding": [event for event in run.events.records if event.event == "embedding"],
        "synthesis": run.notes.records,
        "answers": [turn for turn in turns if turn.arm] if run.study.user else run.answers.records,
        "user": [turn for turn in turns if not turn.arm],
        "judging": run.verdicts.records,
        "grading": run.grades.records,
        "verifying": run.verifications.records,
    }
    return {stage: [r for r in records if r.call] for stage, records in stages.items()}


def _cost(calls: Sequence[Call]) -> float | None:
    if any(call.is_unpriced for call in calls):
        return None
    return sum(call.cost_usd or 0.0 for call in calls)


def _failures(records: Iterable[Outcome]) -> dict[str, int]:
    return dict(sorted(Counter(record.failure for record in records if record.failure).items()))


def _arm_summary(run: RunFolder, arm: str) -> ArmSummary:
    answers = [answer for answer in run.answers.latest.values() if answer.arm == arm]
    texts = ["".join(answer.replies) for answer in answers if answer.answer is not None]
    reused = _times_of_reused(run, answers)
    contexts = [answer.context for answer in answers if answer.context is not None]
    notes = [note for note in run.notes.latest.values() if note.arm == arm]
    # Each answer is shown first at least once, and counts once however often it is judged.
    blinded = {
        answer_keys(run.study, verdict.key)[0]: verdict
        for verdict in run.verdicts.latest.values()
        if verdict.first == arm
    }
    return ArmSummary(
        authors=run.served_authors(arm),
        answers=len(texts),
        failures=_failures(answers),
        cut_off=sum(answer.cut_off for answer in answers),
        mean_chars=fmean(map(len, texts)) if texts else None,
        mean_context_chars=fmean(map(len, contexts)) if contexts else None,
        scrubs=sum(verdict.scrubs_first for verdict in blinded.values()),
        cuts=sum("cut_first" in verdict.flags for verdict in blinded.values()),
        thinking_stripped=sum(answer.thinking is not None for answer in answers),
        reused=len(reused),
        reused_from=_as_time(min(filter(None, reused), default=None)),
        claims=sum(not c.computed for note in notes for c in note.claims) if notes else None,
        dropped_claims=sum(note.dropped_claims for note in notes) if notes else None,
        feedback={
            name: mean
            for name, values in feedback_on(run, arm).items()
            if (mean := mean_of(FEEDBACK, values, run.tasks, Sampling(run.study.decision.alpha)))
        },
        conversations=_conversations(answers) if run.study.user else None,
    )


def _conversations(answers: Sequence[Answer]) -> Conversations:
    ended = [answer for answer in answers if answer.ended_by and not answer.failure]
    return Conversations(
        n=len(ended),
        mean_turns=of_all([len(answer.replies) for answer in ended], fmean),
        reached_max_turns=sum(answer.ended_by == "max_turns" for answer in ended),
        lost_by_user=sum(answer.failure == USER_FAULT for answer in answers),
        mean_cost_usd=of_all([answer.dollars for answer in ended], fmean),
        median_latency_s=of_all([answer.seconds for answer in ended], median),
    )


def _times_of_reused(run: RunFolder, answers: Sequence[Answer]) -> list[float | None]:
    """Return when each reused answer was first given.

    An answer is reused if it came from the cache, or from before the run was last started.
    """
    started, times = run.last_started, []
    for answer in answers:
        if answer.call and not answer.failure:
            if answer.call.cached:
                times.append(answer.call.made_at)
            elif (answer.at or 0) < started:
                times.append(answer.at)
    return times


def _as_time(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None


def _seconds(run: RunFolder) -> float:
    """Return the run's working time, leaving out the pauses before it was resumed."""
    starts = {event.at for event in run.events.records if event.event == "start"}
    made = (run.events, run.notes, run.answers, run.turns)
    journals = (*made, run.verdicts, run.verifications, run.grades)
    times = sorted({r.at for journal in journals for r in journal.records if r.at is not None})
    return round(sum(b - a for a, b in pairwise(times) if b not in starts), 3)
