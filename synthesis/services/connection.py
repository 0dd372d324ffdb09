"""Makes single HTTP attempts at a service, with limits on their time, size and redirects."""

import asyncio
import json
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

# Unlike httpx, this decompresses in bounded steps, so a small reply cannot fill the memory.
import httpx2

from synthesis.llm.http_errors import retry_after_s
from synthesis.llm.transport import AttemptError, ErrorKind
from synthesis.prompts import as_text
from synthesis.quoting import storable

MAX_REPLY_BYTES = 10_000_000
_MOST_REDIRECTS = 5
_KEEP_THE_REQUEST = (307, 308)  # other redirects turn it into a GET with no body
_KINDS: dict[int, ErrorKind] = {
    401: "key",
    402: "quota",
    403: "key",
    404: "model",
    405: "model",
    408: "timeout",
    409: "server",
    413: "too_long",
    429: "rate_limit",
}


class UnreachableError(AttemptError):
    """No connection could be made, so the question was not the cause."""


class Connection:
    """The pool of connections to one service."""

    def __init__(self, url: str, method: str, headers: dict[str, str]) -> None:
        self._url, self._method = url, method
        self._headers = httpx2.Headers({"Content-Type": "application/json"})
        self._headers.update(headers)
        self._http = httpx2.AsyncClient(
            timeout=None,
            limits=httpx2.Limits(max_connections=None),
            # A session cookie would let one task's conversation reach the next.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def send(self, body: dict[str, Any], timeout_s: float) -> httpx2.Response:
        """Return a successful reply that has been read to its end.

        Raises AttemptError, or ValueError for a reply of over MAX_REPLY_BYTES.
        """
        try:
            async with asyncio.timeout(timeout_s):
                return await self._following_redirects(self._request(body))
        except TimeoutError:
            raise AttemptError("timeout", f"no whole reply within {timeout_s:g} s") from None
        except httpx2.ConnectError as error:
            raise UnreachableError("server", f"it cannot be reached ({error})") from None
        except httpx2.InvalidURL as error:
            raise AttemptError("rejected", f"its address cannot be used ({error})") from None
        except (httpx2.HTTPError, OSError) as error:
            problem = str(error) or type(error).__name__
            raise AttemptError("server", f"the reply broke off ({problem})") from None

    def _request(self, body: dict[str, Any]) -> httpx2.Request:
        url, content = httpx2.URL(self._url), None
        if self._method == "GET":
            url = url.copy_merge_params({name: storable(as_text(v)) for name, v in body.items()})
        else:
            content = json.dumps(body, default=str)
        return self._http.build_request(self._method, url, content=content, headers=self._headers)

    async def _following_redirects(self, request: httpx2.Request) -> httpx2.Response:
        for _ in range(_MOST_REDIRECTS):
            reply = await self._http.send(request, stream=True)
            try:
                if not (following := reply.next_request):
                    return await _read(reply)
            finally:
                await reply.aclose()
            old, new = request.url, following.url
            is_same_server = (old.scheme, old.netloc) == (new.scheme, new.netloc)
            if not is_same_server or not (
                reply.status_code in _KEEP_THE_REQUEST or request.method == "GET"
            ):
                target = new.copy_with(query=None, userinfo=b"")
                raise AttemptError("model", f"it redirects to {target}, which is not followed")
            request = following
        raise AttemptError("model", "it redirects without end")


async def _read(reply: httpx2.Response) -> httpx2.Response:
    content = bytearray()
    async for chunk in reply.aiter_bytes():
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            raise ValueError(f"the reply is larger than {MAX_REPLY_BYTES // 10**6} MB")
    status = reply.status_code
    headers = [each for each in reply.headers.raw if each[0].lower() != b"content-encoding"]
    read = httpx2.Response(status, headers=headers, content=bytes(content), request=reply.request)
    if not reply.is_success:
        kind = _KINDS.get(status, "server" if status >= 500 else "rejected")
        raise AttemptError(kind, f"it answered {status} {read.text}", retry_after_s(reply.headers))
    return read
