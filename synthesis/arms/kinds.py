"""The kinds of arm. Each turns a question into an Answer, or into a recorded failure."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from synthesis.arms.programs import ProgramError, task_as_dict
from synthesis.core.content import collecting, keys_in, unplaced
from synthesis.core.json_settings import Tools
from synthesis.core.models import PROGRAM, Call, ModelSpec, PromptMessage, Reply, Request, Value
from synthesis.core.outputs import Answer, Context, Retrieved
from synthesis.core.prompts import Question, answer_prompt
from synthesis.core.quoting import storable
from synthesis.core.response import Response
from synthesis.core.system_errors import ERRORED, looks_like_an_error
from synthesis.llm.client import Client

# The cache's layout is frozen: a response in JSON follows this mark, and other text is an answer.
_RESPONSE_MARK = " "


class Arm(Protocol):
    """One way of answering the tasks."""

    async def answer(self, client: Client, question: Question, sample: int) -> Answer: ...


@dataclass
class ModelArm:
    """Asks a model, with a prompt that is filled from the task and any context."""

    name: str
    model: ModelSpec
    prompt: str
    system: str | None
    context_for: Callable[[str], Context | None] | None = None
    """Gives a question's context, or None where making it failed."""
    tools: Tools = ()
    """What the model may call. Its calls are then a part of its answer, and are not carried out."""

    def messages(self, question: Question, context: str | None) -> list[PromptMessage]:
        return answer_prompt(question, self.prompt, self.system, context)

    async def answer(self, client: Client, question: Question, sample: int) -> Answer:
        answer = Answer(task=question.id, arm=self.name, sample=sample)
        if self.context_for:
            started = time.monotonic()
            if (context := self.context_for(question.text)) is None:
                # An answer without its context would be scored as a loss for the method.
                answer.failure, answer.detail = "no_context", "synthesis failed for an entity"
                return answer
            answer.context = context.text
            answer.retrieved = Retrieved(
                sources=context.sources,
                truncated=context.truncated,
                latency_s=round(time.monotonic() - started, 4),
            )
        messages = self.messages(question, answer.context)
        request = Request(self.model, "answer", messages, answer.key, tools=self.tools)
        reply = await client.response(request)
        answer.call, answer.failure, answer.detail = reply.call, reply.failure, reply.detail
        if reply.value:
            answer.fill(reply.value.with_only_files(frozenset()))  # a model makes none
        return answer


@dataclass
class FileArm:
    """Reads its answers from a file that the user or another tool made."""

    name: str
    samples_of: Callable[[str], Sequence[Response | str]]
    """Returns a task's samples, each a response or the cause of its failure."""
    unused: Mapping[str, dict[str, str]]

    async def answer(self, client: Client, question: Question, sample: int) -> Answer:
        answer = Answer(task=question.id, arm=self.name, sample=sample)
        if not (samples := self.samples_of(question.id)):
            answer.failure, answer.detail = "missing", "the file has no row with this id"
            return answer
        # A task that has fewer samples in the file than other tasks reuses them in turn.
        if isinstance(given := samples[(sample - 1) % len(samples)], str):
            answer.failure, answer.detail = ERRORED, client.redactor.error(given)
            return answer
        answer.fill(given)
        unused = self.unused.get(question.id, {})
        answer.unused = {name: _tidy(cell) for name, cell in unused.items()} or None
        return answer


@dataclass
class SystemArm:
    """Asks the user's own system: a command, a function or a service."""

    name: str
    ask: Callable[[Client, Question], Awaitable[Reply[Response]]]
    version: object | None
    """All that is known to shape its answers, for their cache keys. With None, none is cached."""

    async def answer(self, client: Client, question: Question, sample: int) -> Answer:
        answer = Answer(task=question.id, arm=self.name, sample=sample)
        asked = task_as_dict(replace(question, files=()))
        key = client.cache.key(self.version, asked, answer.key, *(f.sha256 for f in question.files))
        hit = client.cache.get(key) if self.version is not None else None
        if hit and client.cache.get_files(hit[0]):
            stored = _from_cache(hit[0])
            if not looks_like_an_error(stored.answer):  # the system may have recovered since
                answer.call = hit[1]
                answer.fill(stored)
                return answer
        texts = (unplaced(question.files), *(turn["content"] for turn in question.messages))
        with collecting(keys_in("".join(texts))) as given:
            reply = await self.ask(client, question)
        answer.call, answer.failure, answer.detail = reply.call, reply.failure, reply.detail
        if reply.value:
            answer.fill(response := reply.value.map_text(_tidy).with_only_files(given))
            if self.version is not None and not answer.failure:
                text = _RESPONSE_MARK + response.model_dump_json()
                client.cache.put(key, text, reply.call, asked)
                client.cache.put_files(text)
        return answer


async def ask_program(
    program: Callable[[Question], Awaitable[Value]], client: Client, question: Question
) -> Reply[Value]:
    """Return a command's or function's response, or why it gave none in time."""
    await client.before_spending()
    started, response, failure, detail = time.monotonic(), None, None, None
    try:
        async with asyncio.timeout(client.timeout_s):
            response = await program(question)
    except TimeoutError:
        failure, detail = "timeout", f"no answer within {client.timeout_s:g} s"
    except ProgramError as error:
        failure, detail = "crashed", client.redactor.error(str(error))
    call = Call(model=PROGRAM, latency_s=round(time.monotonic() - started, 4))
    return Reply(response, call, failure, detail)


def _tidy(text: str) -> str:
    return storable(text).strip()


def _from_cache(text: str) -> Response:
    if text.startswith(_RESPONSE_MARK):
        return Response.model_validate_json(text.removeprefix(_RESPONSE_MARK))
    return Response(answer=text)
