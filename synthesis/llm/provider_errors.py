"""Reads a provider's error, and decides which kind of failure it is."""

import json
import re
from collections.abc import Mapping
from typing import Any

from synthesis.llm.http import retry_after_s
from synthesis.llm.transport import AttemptError, ErrorKind


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Providers send these with a 400, 402, 403 or 429, so the status alone cannot tell them from a rate
# limit. Nor can the bare word "quota": Gemini uses it for limits that clear within a minute.
_NO_CREDIT = _any_of(
    r"insufficient[_ ](quota|balance|credits)",
    r"credit[_ ]balance|credits are depleted",
    r"spend_limit|spending cap|usage_limit_exceeded|API usage limits",
    r"(key|budget) limit exceeded|budget_exceeded",
    r"PerDayPerProject|free-models-per-day",  # Gemini asks to wait seconds even for these
)
_BAD_KEY = _any_of(
    "api[ _]key[ _](not valid|invalid|expired|was reported)",
    # litellm's own words for a key that is not set. It gives them the status of a server error.
    r"\b(missing|no) ([\w.-]+ ){0,3}\w*(api[ _]?(key|token)|jwt key|credentials)",
    r"(api[ _]?(key|token)|credentials)\W{0,2} (is |are |were )?(required|missing|not (set|found))",
    "unable to locate credentials|api_key client option must be set",
)
_BAD_MODEL = _any_of("not a valid model", "model not exist", "invalid model", "model_not_found")
_TOO_LONG = _any_of(
    "context[ _]?(length|window|size|limit)",
    "prompt is too long",
    "input token count",
    "request_too_large",
    "Request too large",
)
_FILTERED = _any_of("content[ _]?(policy|filter|management)", "requires moderation", "usage policy")


def attempt_error(status: int | None, message: str, headers: Mapping[str, str]) -> AttemptError:
    """Return the error that a provider's status, message and headers stand for."""
    in_body = re.search(r'retryDelay": ?"(\d+(\.\d+)?)s', message)  # Gemini sends no header
    wait_s = float(in_body[1]) if in_body else retry_after_s(headers)
    return AttemptError(_kind(status, message, wait_s), message, wait_s)


def problem_in(content: bytes) -> str:
    """Return what the body of a failed request says, whether or not it is JSON."""
    try:
        body = json.loads(content)
        return describe_error(body.get("error") or body if isinstance(body, dict) else body)
    except (ValueError, RecursionError):
        return describe_error(content.decode(errors="replace").strip())


def describe_error(error: Any) -> str:
    """Return the message and codes of an error in a provider's reply."""
    if not isinstance(error, dict):
        return str(error or "an error with no text")
    if isinstance(error.get("error"), dict):
        return describe_error(error["error"])
    return f"{error.get('message') or error}{error_codes(error)}"


def error_codes(error: Mapping[str, Any]) -> str:
    """Return an error's code and type as a suffix for its message, which `_kind` searches."""
    details = error.get("details")  # Anthropic tells a spending limit from a rate limit only here
    detail = details.get("error_code") if isinstance(details, dict) else None
    codes = dict.fromkeys(map(str, filter(None, (error.get("code"), error.get("type"), detail))))
    return f" ({', '.join(codes)})" if codes else ""


def _kind(status: int | None, message: str, wait_s: float | None) -> ErrorKind:
    if status == 402:  # OpenRouter holds credit for calls in flight, and frees it when they end
        return "rate_limit" if wait_s is not None else "quota"
    if _NO_CREDIT.search(message):
        return "quota"
    if status == 429:  # a request above OpenAI's tokens per minute never gets its turn
        return "too_long" if "Request too large" in message else "rate_limit"
    if status == 401 or _BAD_KEY.search(message):
        return "key"
    if status == 404 or _BAD_MODEL.search(message):
        return "model"
    if status == 408:
        return "timeout"
    if status == 413 or _TOO_LONG.search(message):
        return "too_long"
    if status is None or status >= 500 or status in (200, 409, 499):
        return "server"
    return "refused" if _FILTERED.search(message) else "rejected"
