"""The one HTTP client, for models, batches, users' services and GitHub.

It takes its proxy and its certificates from the environment, and keeps no cookies, since a session
cookie would let one task's conversation reach the next.
"""

import asyncio
import os
import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from synthesis.llm.transport import AttemptError

if TYPE_CHECKING:  # it is imported late, so that commands which make no call start quickly
    from aiohttp import ClientHandlerType, ClientRequest, ClientResponse


_LONGEST_HEADER = 100_000


class UnreachableError(AttemptError):
    """No connection could be made, so the request was not the cause."""


@dataclass(frozen=True)
class HttpReply:
    """A reply that has been read to its end."""

    status: int
    headers: Mapping[str, str]
    content: bytes
    charset: str
    next_page: str | None
    """The address that its Link header names as the next one."""

    @property
    def text(self) -> str:
        try:
            return self.content.decode(self.charset, "replace")
        except LookupError:  # the server named no real encoding
            return self.content.decode(errors="replace")


class Connection:
    """A pool of connections to one server, with no limit on their number."""

    def __init__(
        self, url: str, headers: Mapping[str, str], *, follows_elsewhere: bool = False
    ) -> None:
        """Prepare to send these headers with each request to the server at `url`.

        With `follows_elsewhere`, a redirect to another server is followed, without the header
        Authorization. Raises AttemptError for an unusable address, header, proxy or certificate.
        """
        from aiohttp import ClientSession, ClientTimeout, DummyCookieJar, TCPConnector

        if not _is_http(url):
            raise AttemptError("model", "its address needs http:// or https://, and a host")
        if (proxy := proxy_for(url)) and not _is_http(proxy):
            raise AttemptError("model", "the proxy in the environment is not an http(s):// address")
        for name, value in headers.items():
            if not re.fullmatch(r"[\t -~]*", name + value):
                problem = f"the value for the header {name} is not one line of ASCII"
                raise AttemptError("key", problem)
        uses_tls = any(urlsplit(each).scheme == "https" for each in (url, proxy or ""))
        self._follows_elsewhere = follows_elsewhere
        # aiohttp's own `trust_env` reads the environment and .netrc in a thread, for every request.
        self._session = ClientSession(
            connector=TCPConnector(limit=0, ssl=_trusted_certificates() if uses_tls else True),
            proxy=proxy,
            timeout=ClientTimeout(total=None),
            cookie_jar=DummyCookieJar(),
            max_field_size=_LONGEST_HEADER,
        )
        for name, value in headers.items():  # a later one replaces one that differs only in case
            self._session.headers[name] = value

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    async def request(
        self, method: str, url: str, timeout_s: float, max_bytes: int | None = None, **parts: Any
    ) -> HttpReply:
        """Make one request, whose `parts` are aiohttp's `json`, `data`, `params` and `headers`.

        Raises AttemptError if no whole reply comes, and ValueError for one of over `max_bytes`.
        """
        import aiohttp

        if not self._follows_elsewhere:
            parts["middlewares"] = [_same_request_only()]
        try:
            async with asyncio.timeout(timeout_s), self._session.request(method, url, **parts) as r:
                content = await _content_of(r, max_bytes)
        except TimeoutError:
            raise AttemptError("timeout", f"no reply within {timeout_s:g} s") from None
        except aiohttp.TooManyRedirects:
            raise AttemptError("model", "it redirects without end") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            problem = re.sub(r"://[^/\s]*@", "://", str(error))  # it may quote a proxy's password
            if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError):
                raise UnreachableError("server", f"it cannot be reached ({problem})") from None
            raise AttemptError("server", f"the reply broke off ({problem})") from None
        if max_bytes and len(content) > max_bytes:
            raise ValueError(f"the reply is larger than {max_bytes // 10**6} MB")
        following = r.links.get("next") if "link" in r.headers else None
        next_page = str(following["url"]) if following else None
        return HttpReply(r.status, r.headers, content, r.charset or "utf-8", next_page)


async def _content_of(reply: "ClientResponse", max_bytes: int | None) -> bytes:
    """Read a reply's body, and stop past the limit. A compressed one is unpacked in steps."""
    content = bytearray()
    while chunk := await reply.content.readany():
        content += chunk
        if max_bytes and len(content) > max_bytes:
            break
    return bytes(content)


def _same_request_only() -> Any:
    """Return a check that refuses a redirect to another server, or one that drops the body."""
    requests: list[tuple[object, str]] = []

    async def check(request: "ClientRequest", send: "ClientHandlerType") -> "ClientResponse":
        requests.append((request.url.origin(), request.method))
        if requests[-1] != requests[0]:
            target = request.url.with_query(None).with_user(None)
            raise AttemptError("model", f"it redirects to {target}, which is not followed")
        return await send(request)

    return check


def proxy_for(url: str) -> str | None:
    """Return the proxy for an address, from HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY."""
    address, proxies = urlsplit(url), getproxies()
    proxy, host = proxies.get(address.scheme) or proxies.get("all"), address.hostname or ""
    if not proxy or proxy_bypass(address.netloc):
        return None
    if any(_covers(entry.strip(), host) for entry in proxies.get("no", "").split(",")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, host: str) -> bool:
    """Match the forms of a NO_PROXY entry that urllib does not: `*.a.com` and `10.0.0.0/8`."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    name = entry.rpartition("://")[2].lower()
    return host == name or (name.startswith("*") and host.endswith(name[1:]))


def _is_http(url: str) -> bool:
    try:
        address = urlsplit(url)
        return address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False


def _trusted_certificates() -> ssl.SSLContext:
    """Trust SSL_CERT_FILE alone if it exists, or else the system and SSL_CERT_DIR."""
    import truststore

    if (file := os.environ.get("SSL_CERT_FILE")) and Path(file).is_file():
        try:
            return ssl.create_default_context(cafile=file)
        except OSError:
            raise AttemptError("model", f"SSL_CERT_FILE ({file}) holds no certificate") from None
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if folder := os.environ.get("SSL_CERT_DIR"):
        context.load_verify_locations(capath=folder)
    return context


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """Return the wait that Retry-After asks for, as seconds or as a date (RFC 9110, 10.2.3)."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        moment = parsedate_to_datetime(value)
    except ValueError:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
