"""Reads the results that `promptfoo eval --output` writes as JSON or as JSON Lines."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from pydantic import Field

from judge.readers.logs.common import (
    LOGS,
    REFERENCE_NAMES,
    Amount,
    Count,
    Log,
    Shape,
    columns_of,
    early_stop,
    failure,
    in_snake_case,
    question_of_fields,
)
from judge.readers.tables import cells
from judge.readers.tables.answers import Failure
from judge.readers.tables.cells import Cells, object_in, objects_in
from judge.readers.tables.chat_cells import has_media, question_of_messages
from judge.readers.tables.columns import TAG_COLUMNS
from judge.readers.tables.reading import Place
from judge.records.tasks import Task
from synthesis.core.models import PromptMessage
from synthesis.core.prompts import column_name
from synthesis.core.response import Response
from synthesis.core.transcripts import Fields, neutral_messages

_ERROR = 2  # the `failureReason` of an error; 1 is an assertion that failed
_RUNTIME_VARS = ("_conversation", "sessionId", "__evalId", "__evalStepId", "__repeatIndex")
_ASSERTIONS_WITH_A_REFERENCE = ("equals", "factuality", "similar")
_NOT_A_MODEL = re.compile(r"(file|https?|wss?|exec|python|golang|ruby|webhook|package):|[^:]*$")
_API_KIND = re.compile(r"^(chat|completion|messages|responses|converse):")
_SHORT_LABEL = re.compile(r"[\w .-]{1,30}")


class _Provider(Shape):
    id: str
    label: str | None = None


class _Prompt(Shape):
    label: str = ""
    raw: str = ""


class _Usage(Shape):
    total: Count | None = None


class _Reply(Shape):
    output: Any = None
    error: Any = None
    cached: bool | None = None
    usage: _Usage | None = Field(None, alias="tokenUsage")
    finish_reason: str | None = Field(None, alias="finishReason")


class _Test(Shape):
    vars: Fields | None = None
    metadata: Fields | None = None
    assertions: list[Fields] | None = Field(None, alias="assert")


class _Result(Shape):
    """One test under one provider and prompt. Its own keys are named as a table's columns are."""

    prompt_idx: int
    test_idx: int
    provider: _Provider
    prompt: _Prompt
    test_case: _Test
    response: _Reply | None = None
    error: Any = None
    failure_reason: int | None = None
    cost: Amount | None = None
    latency_ms: Amount | None = None


def _is_results(row: Cells) -> bool:
    match row:
        case {"results": {"results": _, "stats": _}} | {"eval_id": _, "results": _, "config": _}:
            return True
    return len(row.keys() & {"prompt_idx", "test_idx", "test_case", "named_scores"}) >= 3


@LOGS.register("promptfoo results", when=_is_results)
def read(rows: Iterator[Cells], log: Log) -> None:
    results: dict[tuple[int, int], tuple[Place, _Result]] = {}
    for row in _results(rows, log):
        result = _Result.model_validate(row)
        if (key := (result.test_idx, result.prompt_idx)) in results:
            raise ValueError(
                "it repeats the test and prompt of an earlier result, so the file holds "
                "several runs. Write each run to a file of its own"
            )
        results[key] = log.place, result
    # Results are written as they finish. Every arm is read whole, in the configuration's order.
    ordered = [results[key] for key in sorted(results, key=lambda key: key[::-1])]
    # Without vars, a prompt is no template but a question, and only the providers are rivals.
    has_templates = any(_inputs(result.test_case) for _, result in ordered)
    rivals, prompts_of_test = defaultdict(list), defaultdict(set)
    for _, result in ordered:
        rivals["" if has_templates else result.prompt.raw].append(result)
        prompts_of_test[result.test_idx].add(result.prompt.raw)
    arms = {index: name for each in rivals.values() for index, name in _arm_names(each).items()}
    for result in log.each(ordered):
        has_one_question = _inputs(result.test_case) or len(prompts_of_test[result.test_idx]) == 1
        if has_templates and not has_one_question:
            log.count("Results are left out because their test has no vars, and its prompts differ")
            continue
        log.add_task(task := _task(result, log))
        author = _author(result.provider.id)
        log.add_answer(task.id, _answer(result, log), author, arms[result.prompt_idx])


def _results(rows: Iterator[Cells], log: Log) -> Iterator[Cells]:
    """Return the results: the rows of JSON Lines, or the list inside a file that is one object."""
    rows = chain([first := next(rows)], rows)
    if "results" not in first:
        return rows
    results = objects_in(object_in(log.only_row(rows), "results"), "results")
    return log.numbered("result", in_snake_case(results))


def _arm_names(results: list[_Result]) -> dict[int, str]:
    """Name each pair of a provider and a prompt after whichever of the two varies."""
    arms = {result.prompt_idx: result for result in reversed(results)}
    providers = {index: _provider_name(arms[index].provider) for index in sorted(arms)}
    prompts = list(dict.fromkeys(arms[index].prompt.label for index in providers))
    names: dict[int, str] = {}
    uses: Counter[str] = Counter()
    for index, provider in providers.items():
        label = arms[index].prompt.label
        short = label.partition(": ")[0] if re.match(r"\S+\.\w+: ", label) else label  # a file's
        short = short.rpartition("/")[2] if short != label else short
        prompt = short if _SHORT_LABEL.fullmatch(short) else f"prompt-{prompts.index(label) + 1}"
        parts = [provider] * (len(prompts) == 1 or len(set(providers.values())) > 1)
        name = base = cells.text("-".join(parts + [prompt] * (len(prompts) > 1))) or "arm"
        while name.casefold() in map(str.casefold, names.values()):
            uses[base] += 1
            name = f"{base}-{uses[base] + 1}"
        names[index] = name
    return names


def _provider_name(provider: _Provider) -> str:
    if provider.label:
        return provider.label
    if address := re.search(r"(?:https?|wss?)://(?:[^/]*@)?([^/?#]+)", provider.id):
        return address[1]  # the rest of an address may hold a key
    return (_author(provider.id) or provider.id).rpartition("/")[2][:60]


def _author(provider_id: str) -> str:
    """Return `openai/MODEL` for `openai:chat:MODEL`, and nothing for a script or a service."""
    if _NOT_A_MODEL.match(provider_id):
        return ""
    vendor, _, model = provider_id.partition(":")
    return f"{vendor}/{_API_KIND.sub('', model)}"


def _inputs(test: _Test) -> Fields:
    """Return the vars that make up a test's question."""
    return {
        name: cell
        for name, cell in (test.vars or {}).items()
        if name not in _RUNTIME_VARS and column_name(name) not in REFERENCE_NAMES
    }


def _task(result: _Result, log: Log) -> Task:
    inputs = _inputs(test := result.test_case)
    in_files = [name for name, cell in inputs.items() if str(cell).startswith("file://")]
    log.name("The judge sees a file's name, and not its text, for the vars", in_files)
    question = question_of_fields(inputs) if inputs else _prompt_as_question(result)
    expected = cells.first_of(columns_of(test.vars or {}), REFERENCE_NAMES)
    reference = cells.text(expected) or _asserted_answer(test)
    return Task(
        # The test's number cannot be the id, because each repeat of a test gets a new one.
        id=log.id_for([cells.text(question)], reference),
        question=question,
        reference=reference,
        tags=cells.tags(cells.first_of(test.metadata or {}, TAG_COLUMNS)),
        columns=columns_of(inputs),
    )


def _prompt_as_question(result: _Result) -> str | list[PromptMessage]:
    """Return the prompt of a test without vars, which is text or chat messages as JSON."""
    if result.test_case.vars is None and "{{" in result.prompt.label:
        raise ValueError("the test's vars are missing. Unset PROMPTFOO_STRIP_TEST_VARS")
    if (prompt := cells.text(result.prompt.raw)) in ("", "[prompt stripped]"):
        raise ValueError("the test has no vars and no prompt. Unset PROMPTFOO_STRIP_PROMPT_TEXT")
    if isinstance(messages := cells.structured(prompt), list):
        with suppress(ValueError):
            return question_of_messages(neutral_messages(messages))
    return prompt


def _asserted_answer(test: _Test) -> str | None:
    """Return the answer that an assertion expects, unless it is a template or in another file."""
    for assertion in test.assertions or []:
        value = cells.text(assertion.get("value"))
        is_literal = value and "{{" not in value and not value.startswith("file://")
        is_whole_output = not assertion.get("transform")
        if assertion.get("type") in _ASSERTIONS_WITH_A_REFERENCE and is_literal and is_whole_output:
            return value
    return None


def _answer(result: _Result, log: Log) -> Response | Failure:
    reply = result.response or _Reply()
    if reply.error or reply.output is None or result.failure_reason == _ERROR:
        return failure(reply.error or result.error or "The provider gave no output.")
    if reply.output == "[output stripped]":
        raise ValueError("the output was stripped. Unset PROMPTFOO_STRIP_RESPONSE_OUTPUT")
    log.count("Answers from promptfoo's cache have no cost or latency", bool(reply.cached))
    is_timed = result.latency_ms is not None and not reply.cached
    return log.answer_of_messages(
        _messages(reply.output),
        early_stop(reply.finish_reason),
        # promptfoo writes 0 for a cost or a count of tokens that it does not know.
        cost_usd=None if reply.cached else result.cost or None,
        latency_s=(result.latency_ms or 0) / 1000 if is_timed else None,
        tokens=(reply.usage and reply.usage.total) or None,
    )


def _messages(output: Any) -> list[Fields]:
    """Return an output as neutral messages. Tool calls come in their vendor's own form."""
    match output:
        case {"tool_calls": [_, *_]} | {"role": "assistant", "content": _}:
            return neutral_messages({**output, "role": "assistant"})
        case [{"type": "function", "function": dict()}, *_]:
            return neutral_messages({"role": "assistant", "tool_calls": output})
        case dict() | list() if has_media(output if isinstance(output, list) else [output]):
            return neutral_messages({"role": "assistant", "content": output})
        case str() if '"tool_use"' in output:
            # For Anthropic's models, each call is a paragraph of JSON in the text.
            blocks = [_tool_use(part) or part for part in output.split("\n\n")]
            text = "\n\n".join(block for block in blocks if isinstance(block, str))
            calls = [block for block in blocks if isinstance(block, dict)]
            return neutral_messages({"role": "assistant", "content": text, "tool_calls": calls})
    return neutral_messages({"role": "assistant", "content": cells.text(output)})


def _tool_use(paragraph: str) -> Fields | None:
    with suppress(ValueError, RecursionError):
        match block := json.loads(cells.text(paragraph)):
            case {"type": "tool_use", "id": str(), "name": str(), "input": _}:
                return dict(block)
    return None
