"""Estimates the calls, tokens and cost of each stage of a study, without making any call."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from statistics import fmean
from typing import NamedTuple

from judge.assessors.checks.asking import PREAMBLE, items_of
from judge.assessors.judges.fitted import additions
from judge.assessors.prompts import fixed_text, instructions, task_section
from judge.readers.study.inputs import Inputs
from judge.results.plan import Stage
from judge.study.schedule import count_judge_calls, samples_by_pair
from synthesis.arms.simulated_user import user_prompt
from synthesis.arms.specs import ArmSpec
from synthesis.context import notes, verification
from synthesis.context.entities import Entities
from synthesis.context.retrieval import Index
from synthesis.core.attachments import file_tokens
from synthesis.core.models import ModelSpec
from synthesis.core.prompts import answer_prompt
from synthesis.llm.prices import BATCH_DISCOUNT, CHARS_PER_TOKEN, estimated_tokens, price_of
from synthesis.llm.prompt_cache import is_cached

ASSUMED_OUTPUT_TOKENS = {"synthesis": 800, "answers": 400, "judging": 200, "verifying": 400}
_USER_TURN_TOKENS = 60
_TOKENS_FOR_ONE_GRADE = 80
_GRADE_FORMAT_CHARS = 300
_TAKE_BATCHES = ("openai/", "anthropic/")


class _Calls(NamedTuple):
    """One model's calls in one stage, with the mean size of a prompt and of a reply."""

    stage: str
    model: ModelSpec
    calls: int
    chars: float
    written: float | None = None
    """In tokens. None where it is the stage's usual length."""
    shared_chars: float = 0
    """The part of `chars` that is the same instructions at the start of every call."""


def estimate_work(inputs: Inputs, output_tokens: Mapping[str, float]) -> Iterator[Stage]:
    """Yield each stage's calls, tokens and cost. `output_tokens` is a reply's length, by stage."""
    study = inputs.study
    stages = chain(_answering(inputs), _judging(inputs), _verifying(inputs), _grading(inputs))
    for stage, model, calls, chars, written, shared_chars in stages:
        written = output_tokens.get(stage, 0) if written is None else written
        written = min(written, model.max_tokens or math.inf)
        tokens = round(calls * chars / CHARS_PER_TOKEN), round(calls * written)
        in_batch = study.executor.kind == "batch" and model.name.startswith(_TAKE_BATCHES)
        factor = BATCH_DISCOUNT if in_batch and stage != "embedding" else 1
        shared = round(shared_chars / CHARS_PER_TOKEN)
        # A batch's requests run in any order and far apart, so no hit can be counted on.
        prefix = shared if not in_batch and is_cached(model, shared) else 0
        writers = min(calls, study.limits.concurrency)  # these start while the cache is empty
        cached, price = (calls - writers) * prefix, price_of(model)
        cost = factor * price.of(*tokens, cached, writers * prefix) if price else None
        yield Stage(
            stage=stage,
            model=model.name,
            calls=calls,
            input_tokens=tokens[0],
            output_tokens=tokens[1],
            cost_usd=cost,
            cached_input_tokens=cached,
        )


def _answering(inputs: Inputs) -> Iterator[_Calls]:
    study, tasks, evidence_chars = inputs.study, inputs.planned, _evidence_chars(inputs)
    turns = _turns(inputs)
    if inputs.corpus.records and (embedder := study.context.embedding_model):
        batches = -(-(len(inputs.corpus.records) + len(tasks)) // 32)
        yield _Calls("embedding", embedder, batches, evidence_chars / batches)
    for name, arm in study.arms.items():
        if arm.context == "synthesis":
            sizes = _evidence_by_entity(inputs)
            chars = len(notes.INSTRUCTIONS[study.synthesis.about]) + (fmean(sizes) if sizes else 0)
            yield _Calls("synthesis", study.models_of(name)["synthesis"], len(sizes), chars)
        if arm.model:
            prompts = (
                answer_prompt(t.for_arms(), arm.template, arm.system, arm.context) for t in tasks
            )
            chars = CHARS_PER_TOKEN * fmean(
                estimated_tokens(p, (), arm.model.name) for p in prompts
            )
            chars += min(study.context.max_chars, evidence_chars) if arm.context else 0
            chars += (turns - 1) / 2 * (_reply_chars(arm) + CHARS_PER_TOKEN * _USER_TURN_TOKENS)
            calls = round(len(tasks) * study.samples_of(name) * turns)
            yield _Calls("answers", arm.model, calls, chars)
    if study.user and study.user.model:
        samples = [study.samples_of(arm) for arm in study.arms]
        # A first message is written once for all arms, and no turn follows an arm's last reply.
        calls = max(samples) * sum(not task.question for task in tasks)
        calls += round(sum(samples) * len(tasks) * (turns - 1))
        roles = ({"goal": task.goal, "persona": task.persona} for task in tasks)
        chars = CHARS_PER_TOKEN * fmean(estimated_tokens(user_prompt(role, [])) for role in roles)
        chars += fmean(map(partial(_whole_chars, inputs), study.arms.values())) / 2
        yield _Calls("user", study.user.model, calls, chars, _USER_TURN_TOKENS)


def _turns(inputs: Inputs) -> float:
    """Return the mean number of an arm's replies to a task, at most."""
    if user := inputs.study.user:
        return user.max_turns
    return 1 + fmean(len(t.later_turns) for t in inputs.planned) * (inputs.study.turns == "all")


def _reply_chars(arm: ArmSpec) -> float:
    most = arm.model.max_tokens if arm.model and arm.model.max_tokens else math.inf
    return CHARS_PER_TOKEN * min(ASSUMED_OUTPUT_TOKENS["answers"], most)


def _whole_chars(inputs: Inputs, arm: ArmSpec) -> float:
    """Return the assumed length of an arm's answer, or of its whole conversation."""
    turns = _turns(inputs)
    return turns * _reply_chars(arm) + (turns - 1) * CHARS_PER_TOKEN * _USER_TURN_TOKENS


def _judging(inputs: Inputs) -> Iterator[_Calls]:
    if not (study := inputs.study).is_pairwise:
        return
    samples, lengths = samples_by_pair(study), _answer_chars(inputs)
    shown = _task_chars(inputs)
    shown += fmean([lengths[a] + lengths[b] for a, b in samples], list(samples.values()))
    verdicts = count_judge_calls(study, inputs.planned) // len(study.judge.models)
    for entry in study.judge.models:
        for member in entry.members:
            own = len(additions(entry.fitted) + fixed_text(member, instructions(inputs.rubric)))
            shared = 0 if member.prompt else own  # the user's prompt mixes its text with the task's
            chars = own + shown + _file_chars(inputs, member.model, answers=2)
            if member.reads_probabilities:
                orders = 2 if entry.is_calibrated else 1  # it is calibrated on their mean
                yield _Calls("judging", member.model, orders * verdicts, chars, 1, shared)
            else:
                yield _Calls("judging", member.model, verdicts, chars, None, shared)


def _verifying(inputs: Inputs) -> Iterator[_Calls]:
    if verifier := (study := inputs.study).verifier:
        chars = len(verification.INSTRUCTIONS) + fmean(_answer_chars(inputs).values())
        chars += _file_chars(inputs, verifier.model, answers=0)
        chars += min(verifier.max_evidence_chars, _evidence_chars(inputs))
        calls = len(inputs.planned) * sum(map(study.samples_of, study.arms))
        yield _Calls("verifying", verifier.model, calls, chars)


def _grading(inputs: Inputs) -> Iterator[_Calls]:
    study, tasks = inputs.study, inputs.planned
    checks = [spec for spec in study.checks.values() if spec.needs_a_model]
    if not checks or (judge := study.grading_judge) is None:
        return
    samples = [study.samples_of(arm) for arm in study.arms]
    answer_chars = fmean(_answer_chars(inputs).values(), samples)
    for spec in checks:
        asked = [[str(getattr(spec, spec.kind))]] * len(tasks)
        if column := spec.column:
            listed = (items_of(task, column) for task in tasks)
            asked = [[item.text for item in items] for items in listed if items]
        if asked:
            each = 1 if spec.ask and judge.reads_probabilities else _TOKENS_FOR_ONE_GRADE
            own = len(PREAMBLE) + _GRADE_FORMAT_CHARS + fmean(len("".join(t)) for t in asked)
            chars = own + _task_chars(inputs, spec.columns_shown) + answer_chars
            chars += _file_chars(inputs, judge.model, answers=1)
            shared = 0 if column or each == 1 else own
            written = each * fmean(map(len, asked))
            yield _Calls("grading", judge.model, sum(samples) * len(asked), chars, written, shared)


def _task_chars(inputs: Inputs, more_columns: Sequence[str] = ()) -> float:
    show = (*inputs.study.judge.show, *more_columns)
    return fmean(len(task_section(task, show)) for task in inputs.planned)


def _file_chars(inputs: Inputs, model: ModelSpec, answers: int) -> float:
    """Return the mean size of the files in a prompt with this many answers, as if they were text.

    The files that a program has yet to make cannot be counted.
    """
    of_task = fmean(file_tokens(task.files, model.name) for task in inputs.planned)
    of_arms = sum(
        fmean(file_tokens(each.files, model.name) for each in given.responses.values())
        for given in inputs.answer_files.values()
    )
    return CHARS_PER_TOKEN * (of_task + answers * of_arms / len(inputs.study.arms))


def _answer_chars(inputs: Inputs) -> dict[str, float]:
    """Return, by arm, the mean length of an answer as a judge sees it."""
    lengths = {}
    for name, arm in inputs.study.arms.items():
        given = inputs.file_answers.get(name)
        whole = fmean(map(len, given.values())) if given else _whole_chars(inputs, arm)
        lengths[name] = min(whole, inputs.study.blind.max_chars or math.inf)
    return lengths


def _evidence_chars(inputs: Inputs) -> int:
    return sum(len(record.text) + len(record.title) for record in inputs.corpus.records)


def _evidence_by_entity(inputs: Inputs) -> list[int]:
    """Return the characters of evidence behind each note, finding entities by words alone."""
    settings, records = inputs.study.synthesis, inputs.corpus.records
    index, entities = Index(records), Entities(records, settings.entities)
    questions = (task.for_arms().text for task in inputs.planned)
    touched = {
        e for q in questions for e in entities.touched(q, index.search(q), settings.max_entities)
    }
    sizes = (sum(len(record.as_line()) for record in entities.evidence_on(e)) for e in touched)
    return [min(size, settings.max_evidence_chars) for size in sizes]


def total_cost(work: list[Stage]) -> float | None:
    """Return the cost of all the work, or None if any part has no price."""
    costs = [each.cost_usd for each in work if each.cost_usd is not None]
    return sum(costs) if len(costs) == len(work) else None
