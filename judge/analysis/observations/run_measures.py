"""What a run shows without its judge: answers given, key facts, verified claims and ledgers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from judge.analysis.observations.measures import FEEDBACK, scores_by_task
from judge.assessors.checks.key_facts import key_fact_coverage
from judge.readers.run_folder import RunFolder
from judge.readers.tables.outside_scores import RankedList
from judge.records.jobs import VERIFIER, Job
from judge.study.claim import SYSTEM_MEASURES
from synthesis.context.evidence.record import gold_name, names_of
from synthesis.core.models import Call, known_sum
from synthesis.core.outputs import DECLINED, Answer

_CHARS_PER_TOKEN = 4

# A passage may begin with its id, as "[docs/a.md#2] ..." or "docs/a.md: ...", or be the id alone.
_LABEL = re.compile(r"\[([^\]\n]{1,300})\]|(\S{1,300}?):?(?=\s|$)")


def measures_of(run: RunFolder, arm: str) -> dict[str, dict[str, float]]:
    """Return an arm's figures that need no judge, by measure and then by task.

    An answer that failed or was declined has no value, and does not count as zero.
    """
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for answer in run.answers.latest.values():
        for name, value in _of_answer(run, answer) if answer.arm == arm else ():
            samples[name][answer.task].append(value)
    for measure, values in _system_figures(run, arm):
        for task, value in values:
            samples[measure][task].append(value)
    found = {name: {t: fmean(v) for t, v in tasks.items()} for name, tasks in samples.items()}
    for task, entry in run.manifest.ledgers.get(arm, {}).items():
        for name, value in entry.model_dump(
            exclude={"declined", "feedback"}, exclude_none=True
        ).items():
            if task in run.tasks:
                found.setdefault(f"ledger_{name}", {})[task] = value
    found |= {FEEDBACK + name: values for name, values in feedback_on(run, arm).items()}
    if any(task.relevant for task in run.tasks.values()):
        found |= scores_by_task(run.tasks, ranked_lists(run, arm))
    return found


def feedback_on(run: RunFolder, arm: str) -> dict[str, dict[str, float]]:
    """Return the ratings that an arm's answers got in production, by name and then by task."""
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for task, entry in run.manifest.ledgers.get(arm, {}).items():
        for name, value in entry.feedback.items() if task in run.tasks else ():
            found[name][task] = value
    return dict(sorted(found.items()))


def _system_figures(run: RunFolder, arm: str) -> Iterator[tuple[str, list[tuple[str, float]]]]:
    """Yield the cost, latency and tokens of an arm's answers, as its system reports them.

    If a claim needs one of these and the arm never reports it, it is taken from the run's own
    record of the arm's calls.
    """
    answers = [a for a in run.answers.latest.values() if a.arm == arm and not a.failure]
    claim = run.study.claim
    claimed = {*claim.min_measures, *claim.max_measures} if claim else set()
    has_context = any(spec.context for spec in run.study.arms.values())
    for field, measure in SYSTEM_MEASURES.items():
        values = [(answer.task, getattr(answer, field)) for answer in answers]
        # In a study of contexts, the short names `tokens` and `latency_s` mean the context's.
        is_claimed = measure in claimed or (
            field in claimed and (field == "cost_usd" or not has_context)
        )
        if is_claimed and all(value is None for _, value in values):
            values = [(a.task, _recorded(a.call, field)) for a in answers if a.call]
        yield measure, [(task, value) for task, value in values if value is not None]


def _recorded(call: Call, field: str) -> float | None:
    if field == "tokens":
        return known_sum([call.input_tokens, call.output_tokens])
    return call.cost_usd if field == "cost_usd" else call.latency_s


def ranked_lists(run: RunFolder, arm: str) -> dict[str, RankedList]:
    """Return, by task, the sources that an arm's context cites, with estimated tokens."""
    given = [a for a in run.answers.latest.values() if a.arm == arm and not a.failure]
    # If an arm gives passages at all, an answer with none is a search that found nothing.
    if any(answer.passages for answer in given):
        return {
            a.task: RankedList(ranked=ranked_names(a.passages or [], run.tasks[a.task].relevant))
            for a in sorted(given, key=lambda answer: -answer.sample)  # so the first sample counts
        }
    return {
        answer.task: RankedList(
            ranked=answer.retrieved.sources,
            tokens=len(answer.context or "") / _CHARS_PER_TOKEN,
            truncated=answer.retrieved.truncated,
            latency_s=answer.retrieved.latency_s,
        )
        for answer in run.answers.latest.values()
        if answer.arm == arm and answer.retrieved
    }


def _of_answer(run: RunFolder, answer: Answer) -> Iterator[tuple[str, float]]:
    if answer.failure in (None, DECLINED):
        yield "answered", answer.failure is None
    if answer.answer and (task := run.tasks[answer.task]).key_facts:
        yield "key_fact_coverage", key_fact_coverage("\n".join(answer.replies), task.key_facts)
    verification = run.verifications.succeeded(Job.on_answer(answer.key, VERIFIER))
    if verification and verification.claims:
        counts = Counter(claim.status for claim in verification.claims)
        for status in ("accepted", "rejected", "uncertain"):
            yield f"claims_{status}", counts[status] / len(verification.claims)


def ranked_names(passages: Sequence[str], relevant: Sequence[str]) -> list[str]:
    """Return for each passage the relevant item that it matches, or else a placeholder."""
    names: list[str] = []
    for rank, passage in enumerate(passages, start=1):
        matching = [item for item in relevant if _is_item(passage.strip(), item)]
        matching.sort(key=names.__contains__)  # one that was not found yet comes first
        names.append(matching[0] if matching else f"(passage {rank})")
    return names


def _is_item(passage: str, item: str) -> bool:
    """Return whether a passage is labelled with an item's id, or quotes an item that is text."""
    if " " in item and " ".join(item.split()) in " ".join(passage.split()):
        return True
    if not (found := _LABEL.match(passage)):
        return False
    # A first word is a label only if it is all there is, or a colon or a line break follows it.
    is_label = found[1] or found[0] == passage or passage[len(found[2])] in ":\n"
    label = found[1] or found[2]
    return bool(is_label) and gold_name(item) in names_of(label) | {gold_name(label)}
