"""Issues and pull requests with their comments, from GitHub's REST API or a `gh` export."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from itertools import count, islice
from typing import Any

from synthesis.arms.specs import GitHubSpec
from synthesis.context.evidence.record import Evidence
from synthesis.core.errors import Halt, InputError
from synthesis.core.event_loop import wait_for
from synthesis.llm.cache import ReplyCache
from synthesis.llm.http import Connection, HttpReply, retry_after_s
from synthesis.llm.transport import AttemptError

Issue = Mapping[str, Any]
_LONGEST_TEXT = 2000
_LONGEST_WAIT_S = 120
_SECONDARY_LIMIT_S = 60.0
_SECONDARY_LIMIT = re.compile(r"secondary rate limit|abuse detection", re.IGNORECASE)
_ATTEMPTS = 5
_TIMEOUT_S = 60
FIRST_BACKOFF_S = 1.0
_KEPT = ("number", "title", "body", "created_at", "comments", "path", "id")


def records_of(issue: Issue, clean: Callable[[str], str]) -> Iterator[Evidence]:
    """Yield an issue and the comments inside it as evidence. Raises ValueError."""
    if not str(issue.get("number")).isdecimal():
        raise ValueError("an issue needs a number")
    marks = {"pull_request", "merged_at", "head_ref_name", "is_draft", "reviews", "files"}
    is_pull = bool(marks & issue.keys()) or "/pull/" in str(issue.get("url"))
    key, title = f"#{issue['number']}", clean(str(issue.get("title") or ""))
    paths = tuple(str(f["path"]) for f in _objects(issue.get("files")) if "path" in f)

    def record(item: Issue, name: str, kind: str) -> Evidence:
        author = item.get("user") or item.get("author")
        written = item.get("created_at") or item.get("createdAt") or item.get("submittedAt")
        return Evidence(
            id=name,
            kind=kind,
            title=title,
            text=clean(str(item.get("body") or ""))[:_LONGEST_TEXT],
            paths=(str(item["path"]),) if item.get("path") else paths,
            author=author.get("login") if isinstance(author, dict) else author,
            date=str(written)[:10] if written else None,
        )

    yield record(issue, key, "pull_request" if is_pull else "issue")
    comments = [*_objects(issue.get("comments")), *_objects(issue.get("reviews"))]
    for number, comment in enumerate(comments, start=1):
        if comment.get("body"):
            yield record(comment, f"{key}.{number}", "comment")


def _objects(value: Any) -> list[Issue]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


class GitHub:
    """Reads a repository's issues. Pages are cached, redacted, so a rate limit loses nothing."""

    def __init__(
        self, spec: GitHubSpec, cache: ReplyCache, clean: Callable[[str], str], refresh: bool
    ) -> None:
        self._spec, self._cache, self._clean = spec, cache, clean
        self._base = f"{spec.api_base.rstrip('/')}/"
        edition = cache.key("github", self._base, spec.repo)
        if refresh:
            cache.put_text(edition, str(time.time()))
        self._edition = cache.get_text(edition)

    def issues(self, limit: int, since: date | None) -> Iterator[Issue]:
        """Yield the newest issues, and one past `limit` without comments if there are more."""
        repo = f"{self._base}repos/{self._spec.repo}"
        updated = f"&since={since}T00:00:00Z" if since else ""
        listed = self._items(f"{repo}/issues?state=all&per_page=100{updated}")
        for place, issue in enumerate(islice(listed, limit + 1)):
            lists = ["issues"] * bool(issue.get("comments")) + ["pulls"] * ("pull_request" in issue)
            urls = (f"{repo}/{kind}/{issue['number']}/comments?per_page=100" for kind in lists)
            comments = [c for url in urls for c in self._items(url)] if place < limit else []
            yield {**issue, "comments": comments}

    def _items(self, url: str | None) -> Iterator[Issue]:
        while url:
            key = self._cache.key("github", self._edition, url)
            if (page := self._cache.get_text(key)) is None:
                self._cache.put_text(key, page := json.dumps(self._fetch(url)))
            items, following = json.loads(page)
            yield from items
            if following and not following.startswith(self._base):
                raise InputError("GitHub's next page is on another server, which gets no token.")
            url = following if items else None

    def _fetch(self, url: str) -> tuple[list[Issue], str | None]:
        spec = self._spec
        names = [spec.token_env] if spec.token_env else ["GITHUB_TOKEN", "GH_TOKEN"]
        token = next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        for failures in count():
            wait_s = FIRST_BACKOFF_S * 2**failures
            try:
                reply = wait_for(_get(url, headers))
                if reply.status == 410 or (reply.status < 300 and not reply.content.strip()):
                    return [], None  # 410: issues are turned off
                if reply.status < 300:
                    items = _objects(json.loads(reply.content))
                    return [self._trimmed(item) for item in items], reply.next_page
            except (AttemptError, ValueError, RecursionError) as error:
                problem = f"cannot be read: {error}"
            else:
                problem = f"answered {reply.status}"
                if (limit_s := _rate_limit_s(reply, failures)) is not None:
                    problem, wait_s = f"still limits its rate, for {limit_s:.0f} s", limit_s
                elif reply.status < 500:
                    fix = f"Check the name, and {names[0]}."
                    raise InputError(f"GitHub {problem} for {spec.repo}. {fix}")
            if failures + 1 == _ATTEMPTS or wait_s > _LONGEST_WAIT_S:
                break
            time.sleep(wait_s)
        hint = "." if token else f"; {names[0]} gives a higher limit."
        raise Halt(f"GitHub {problem}.", f"Run it again to resume{hint}")

    def _trimmed(self, item: Issue) -> Issue:
        kept = {key: item[key] for key in _KEPT if item.get(key) is not None}
        kept |= {key: self._clean(str(kept[key])) for key in ("title", "body") if key in kept}
        kept["author"] = (item.get("user") or {}).get("login")
        return kept | ({"pull_request": True} if item.get("pull_request") is not None else {})


async def _get(url: str, headers: dict[str, str]) -> HttpReply:
    async with Connection(url, headers, follows_elsewhere=True) as connection:
        return await connection.request("GET", url, _TIMEOUT_S)


def _rate_limit_s(reply: HttpReply, earlier_failures: int) -> float | None:
    """Return the wait that a reply's rate limit asks for, or None if it reports no limit.

    A secondary limit may be a 403 that only its message tells from a refusal. Where GitHub gives
    no time, it asks for a minute, and for longer after each further refusal.
    """
    if reply.status not in (403, 429):
        return None
    if (stated := retry_after_s(reply.headers)) is not None:
        return max(0.0, stated)
    reset = reply.headers.get("x-ratelimit-reset", "")
    if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0.0, int(reset) - time.time()) + FIRST_BACKOFF_S
    is_secondary = reply.status == 429 or _SECONDARY_LIMIT.search(reply.text)
    return _SECONDARY_LIMIT_S * 2.0**earlier_failures if is_secondary else None
