"""Asks a service one question, with the retries and limits that a model gets."""

import time
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from synthesis.arms.services.replies import ReplyReader
from synthesis.arms.services.settings import URL_HOLDS_A_KEY, Body, Method, ReplyPaths, body_for
from synthesis.core.errors import Halt, InputError
from synthesis.core.json_settings import Headers, filled, variables_in
from synthesis.core.models import PROGRAM, Call, Reply
from synthesis.core.outputs import SESSION_LOST
from synthesis.core.prompts import Question
from synthesis.core.quoting import storable
from synthesis.core.response import Response
from synthesis.core.secrets import Redactor
from synthesis.core.templates import as_text
from synthesis.llm.client import Client
from synthesis.llm.http import Connection, HttpReply, UnreachableError, retry_after_s
from synthesis.llm.prices import estimated_tokens
from synthesis.llm.retries import Retrier
from synthesis.llm.transport import AttemptError, ErrorKind

MAX_REPLY_BYTES = 10_000_000
# Only the status decides an error's kind, since a service may pass on its own model's message.
_KINDS: dict[int, ErrorKind] = {
    **dict.fromkeys([401, 403], "key"),
    **dict.fromkeys([404, 405], "model"),
    402: "quota",
    408: "timeout",
    409: "server",
    413: "too_long",
    429: "rate_limit",
}
_FIXES = {
    "key": "Check the arm's headers, and the environment variables that they name.",
    "model": "Check the arm's url and method.",
    "quota": "Add credit to the service's account, then run the same command to resume.",
    "rate_limit": "Wait, or set limits.requests_per_minute, then run the same command to resume.",
    "timeout": "Check that it is up, or raise limits.timeout_s, then run the same command.",
    "server": "Check the arm's url and that the service is up, then run the same command.",
}


@dataclass(frozen=True)
class _Session:
    """What the calls of one run to one service share."""

    connection: Connection
    retrier: Retrier
    reader: ReplyReader
    redactor: Redactor


@dataclass
class Service:
    """The user's own system behind an HTTP address, with the settings of its arm."""

    url: str
    method: Method
    headers: Headers | None
    body: Body | None
    reply: ReplyPaths | None
    remembers: bool = False
    """Whether it is sent a conversation's session, and so may keep each turn that reaches it."""
    _sessions: WeakKeyDictionary[Client, _Session] = field(default_factory=WeakKeyDictionary)

    def check_environment(self) -> None:
        """Raise InputError if a header's variable is unset, or if the URL holds a known secret."""
        if Redactor(variables_in(self.headers)).data(self.url) != self.url:
            raise InputError(f"url: {URL_HOLDS_A_KEY}.")
        try:
            filled(self.headers)
        except ValueError as error:
            fix = "Set it in the environment or in .env."
            raise InputError(f"A header for {self.url}: {error}. {fix}") from None

    async def ask(self, client: Client, question: Question) -> Reply[Response]:
        """Return the service's response to a question, or why there is none.

        Raises Halt if the other questions would fail too: the service refuses its key, is not
        found, cannot be reached, or times out before it has ever answered.
        """
        named = question.session if self.reply and self.reply.session else None
        if named and not named.is_named_by_service:
            named.id, named.is_named_by_service = None, True
        body, session = body_for(self.body, question), self._session(client)
        await client.before_spending()
        durations: list[float] = []
        may_have_arrived: list[AttemptError] = []

        async def send_once() -> Response | str:
            started = time.monotonic()
            try:
                reply = await self._send(session.connection, body, client.timeout_s)
            except ValueError as error:
                return str(error)
            finally:
                durations.append(time.monotonic() - started)
            try:
                return session.reader.read(reply, named)
            except ValueError as error:
                return f"{error}. It replied: {reply.text}"

        async def attempt() -> Response | str:
            if may_have_arrived:  # sent again, the turn could be in its session twice
                raise AttemptError("rejected", str(may_have_arrived[0]))
            try:
                return await send_once()
            except AttemptError as error:
                is_unsure = error.kind in ("server", "timeout")
                if self.remembers and is_unsure and not isinstance(error, UnreachableError):
                    may_have_arrived.append(error)
                raise

        def halt_for(error: AttemptError) -> Halt:
            problem = session.redactor.error(str(error)).rstrip(".")
            return Halt(f"The service at {self.url} failed: {problem}.", _FIXES[error.kind])

        tokens, failure = estimated_tokens(question.messages), "unreadable"
        try:
            result = await session.retrier.run(attempt, tokens, halt_for)
        except AttemptError as error:
            never_answers = error.kind == "timeout" and not session.retrier.replies
            if never_answers or isinstance(error, UnreachableError):
                raise client.meter.stop(halt_for(error)) from None
            failure, result = SESSION_LOST if may_have_arrived else error.kind, str(error)
        call = Call(model=PROGRAM, attempts=len(durations), latency_s=round(sum(durations), 4))
        if isinstance(result, str):
            return Reply(None, call, failure, session.redactor.error(result))
        session.retrier.count_tokens((result.tokens or tokens) - tokens)
        if self.reply and self.reply.latency_s:
            return Reply(result, call)
        # Any other latency goes with the call, and leaves out the attempts that failed.
        latency_s = round(durations[-1], 4) if result.latency_s is None else result.latency_s
        call = call.model_copy(update={"latency_s": latency_s})
        return Reply(result.model_copy(update={"latency_s": None}), call)

    async def _send(self, connection: Connection, body: Any, timeout_s: float) -> HttpReply:
        """Make one attempt. Raises AttemptError, or ValueError for a reply that is too large."""
        parts = {"json": body}
        if self.method == "GET":
            parts = {"params": {name: storable(as_text(value)) for name, value in body.items()}}
        reply = await connection.request(self.method, self.url, timeout_s, MAX_REPLY_BYTES, **parts)
        if (status := reply.status) >= 300:
            kind = _KINDS.get(status, "server" if status >= 500 else "rejected")
            problem = f"it answered {status} {reply.text}"
            raise AttemptError(kind, problem, retry_after_s(reply.headers))
        return reply

    def _session(self, client: Client) -> _Session:
        if client not in self._sessions:
            self.check_environment()
            redactor = client.redactor.including(variables_in(self.headers))
            try:
                connection = Connection(self.url, filled(self.headers))
            except AttemptError as error:
                raise InputError(f"The service at {self.url} cannot be asked: {error}.") from None
            client.to_close.push_async_callback(connection.close)
            retrier = Retrier(client.meter, trusts_earlier_replies=True)
            reader = ReplyReader(self.reply, redactor)
            self._sessions[client] = _Session(connection, retrier, reader, redactor)
        return self._sessions[client]
