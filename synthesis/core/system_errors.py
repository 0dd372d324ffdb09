"""Tells a system's error from its answer, where the error was saved in the answer's place.

A script that catches an exception often writes its text into the column of answers, and a gateway
may send one with status 200. Judged as an answer, it would hand the other arm a win.

The same words can be a right answer, as "429 Too Many Requests" is to a question about HTTP. So the
plainer an error's form, the less a task needs to say about errors for the text to stay an answer.
"""

import re
from collections.abc import Iterable
from functools import partial

ERRORED = "errored"
"""The kind of failure of an answer in whose place the system gave an error."""

_pattern = partial(re.compile, flags=re.IGNORECASE)
_OPENING_CHARS = 300
_LONGEST_MESSAGE = 700
_LONGEST_BARE_MESSAGE = 160

_STATUS = r"(?<![\w.,$])(?:4(?:0\d|1[0-8]|2[2-9]|99)|5(?:0[0-4]|2\d))(?!\w|[.,]\d)"
# What goes wrong between a program and a model, in the words of servers and SDKs.
_CAUSES = (
    r"rate[ _-]?limit|too[ _]?many[ _]?(?:requests|tokens)|throttl(?:ed|ing)|overloaded"
    r"|quota[ _]?exceeded|insufficient[ _](?:quota|credits|balance)|exceeded your \w* ?quota"
    r"|resource[ _]?(?:has been )?exhausted|credit balance is too low|at capacity"
    r"|timed[ _-]?out|time-?out|deadline[ _]?exceeded|bad[ _]?gateway|bad[ _]?request"
    r"|internal[ _]?(?:server[ _]?)?error|server[ _]?(?:had an )?error|server is (?:busy|down)"
    r"|(?:service|server|model)[ _]?(?:is )?(?:temporarily |currently )?unavailable"
    r"|upstream (?:connect|request|error)|no healthy upstream|max retries|socket hang up"
    r"|connect(?:ion)?[ _]?(?:error|reset|refused|aborted|closed|failed)|fetch failed"
    r"|failed to (?:fetch|connect)|network[ _]?error|(?-i:\bE(?:CONN|TIMEDOUT|NOTFOUND|PIPE))"
    r"|(?:invalid|incorrect|missing)[ _](?:x-)?api[ _-]?key|authentication[ _]?(?:error|failed)"
    r"|context[ _](?:length|window)[ _]exceeded|maximum context length|out of memory"
    r"|invalid_request_error|api[ _]?error|something went wrong"
)
_CAUSE = _pattern(rf"{_CAUSES}|{_STATUS}")
_EXCEPTION = r"(?-i:(?:\w+\.)*(?:[A-Z]\w*(?:Error|Exception|Timeout|Exhausted|Exceeded)|Exception))"
# Brackets, emphasis, a warning sign or a log's time may come first.
_LEAD = r"[^\w{]{0,6}(?:\d{4}-\d\d-\d\d[ T][\d:.,Z]+\W{1,4})?"

_TRACEBACK = _pattern(
    rf"{_LEAD}(?:error\W+)?(?:Traceback \(most recent call last\)|Exception in thread )"
    rf"|(?:{_EXCEPTION}|Error)\b.*\n\s+at \S"
)
_WEB_PAGE = _pattern(r"<(?:!doctype html|html|head|body|title|h1)\b")
_HEADING = _pattern(
    rf"<(?:title|h1)[^>]*>[^<]{{0,80}}?(?:{_CAUSES}|{_STATUS}\W+(?:not found|forbidden|unauth)"
    rf"|\berror\b\W*(?:<|{_STATUS})|application error|access denied|just a moment|cloudflare)"
)
# In JSON, or as Python prints a dict.
_ERROR_BODY = _pattern(
    r"""\[?\s*\{\s*(?:["']\w+["']\s*:\s*(?:["'][^"']{0,80}["']|[\w.]+)\s*,\s*){0,4}?["']"""
    r"""(?:errors?(?:_?(?:message|code|type))?["']\s*:\s*+(?!null|none|false|0\b|""|''|\[\]|\{\})"""
    r"""|(?:type|object|status)["']\s*:\s*["']error"""
    rf"""|(?:status_?)?(?:code|status)["']\s*:\s*{_STATUS})"""
    r"""|\{\s*["'](?:detail|message)["']\s*:\s*["'][^"']{0,120}["']\s*\}$"""
)
_FROM_AN_SDK = _pattern(
    rf"{_LEAD}(?:error\W+)?(?:\w+\.{_EXCEPTION}\s*[:(]|error code: \d{{3}} - |\d{{3}} \{{"
    r"|\d{3} (?:client|server) error: |\d{3} (?-i:[A-Z]+_[A-Z]+|UNAVAILABLE|INTERNAL)\b"
    r"|HTTPS?ConnectionPool\(|an error occurred \(\w+\) when calling|upstream connect error"
    r"|(?:client|server) error '\d{3} |curl: \(\d+\)|rate limit reached for \S+ (?:in|on) "
    r"|you exceeded your current quota|this model's maximum context length is"
    r"|incorrect api key provided: |response \[[45]\d\d\]>|status_code[:=] ?[45]\d\d)"
)
_LABEL = _pattern(
    rf"{_LEAD}(?:(?:\w+[ _]){{0,2}}(?:error|exception|failed|failure)(?: code)?"
    r"\s*(?:[:\]>(-]|\d{3})"
    rf"|{_EXCEPTION}\s*(?:[:(]|$)|(?:HTTP(?:/[\d.]+)?|status(?: code)?)\W+{_STATUS}"
    r"|(?:error|failed) (?:\w+ing|to|in|during|while|from|with|after)\b"
    r"|(?:the )?(?:\w+ )?(?:request|call) failed|(?:\w+ )?error, please"
    r"|(?:(?:i'm |i am )?sorry|oops|i apologi[sz]e)?\W*(?:but )?"
    r"(?:an? (?:\w+ )?error (?:has )?occurred|(?:i|we) (?:encountered|ran into) an? (?:\w+ )?error"
    r"|there was an error|something went wrong))"
)
# A cause with no more than its subject before it, as in "The read operation timed out".
_BARE_CAUSE = _pattern(
    rf"{_LEAD}(?:(?:the|that|this|our|your|you(?:'ve| have)?|sorry,?|api|request|read|operation"
    r"|connection|gateway|servers?|service|model|engine|is|are|has|was|currently|hit|reached"
    rf"|exceeded|being|\d{{3}}\W*) ){{0,5}}(?:{_CAUSES})(?:ed|s)?(?: exceeded| reached| error)?"
    r"(?:\s*(?:[.:;,!(\]-]|$)| (?:after|for|while|with|by peer|waiting|please|or not)\b)"
    rf"|{_LEAD}{_STATUS}\W+(?:not found|forbidden|unauthori[sz]ed|payment required)\W*$"
)
# What a script writes where it has no answer.
_STAND_IN = _pattern(
    rf"\W*(?:(?:api[ _]?)?error|no response(?: from \w+| received)?)\W*$|\W*error\s*:"
    rf"|\W*{_EXCEPTION}\s*[:(]|(?-i:nan|undefined|\[object Object\]|<coroutine object .*>)$"
)
# What an agent framework returns as the answer when it gives up.
_GAVE_UP = _pattern(
    rf"{_LEAD}(?:(?:\w+\.)*\w*(?:error|exception|exceeded)\W+)?"
    r"(?:(?:agent stopped due to (?:iteration limit or time limit|max iterations)"  # LangChain
    r"|sorry, need more steps to process this request"  # LangGraph
    r"|empty response|reached max(?:imum)? (?:iterations|steps)"  # LlamaIndex, smolagents
    r"|max turns \(\d+\) exceeded)\W*$"  # OpenAI's Agents SDK
    r"|recursion limit of \d+ reached(?:\W*$| without hitting)|max iterations of \d+ reached!)"
)
_TRY_AGAIN = re.compile(r"try again|retry|retries|slow down|please wait")
# These say that a model's server is under load, wherever they stand in a short message.
_UNDER_LOAD = _pattern(
    r"exceed\w* (?:\S+ ){0,3}(?:rate limit|quota)|experiencing high demand|requests too quickly"
    r"|(?:service|server|model) is (?:too )?busy"
)
_EXPLAINS = _pattern(
    r"\b(?:means?|meaning|indicates?|signals?|stands for|refers to|tells you|usually|typically"
    r"|(?:occurs|happens|appears|returned|raised|thrown|sent) (?:when|if|because)|caused by an?"
    r"|to (?:fix|resolve|solve|avoid|handle)|for example)|```"
    r"|^[^.]*\b(?:you (?:can|should|need)|is (?:an?|the) )"
)

_ASKS_FOR_AN_ERROR = _pattern(
    r"\b(?:write|generate|create|draft|design|mock|simulate|example|sample|show|give|translate)\b"
    r".{0,80}\b(?:(?:error|exception|4\d\d|5\d\d)\W+(?:\w+ )?(?:message|body|response|page|object"
    r"|payload|json)|traceback|stack trace)|\bwhat\b.{0,80}\b(?:error|exception|body|response)\b"
    r".{0,80}\b(?:look like|return|raise|send|print)"
)
_ABOUT_SERVERS = _pattern(
    rf"{_CAUSES}|\bhttp\b(?!:)|status (?:code|line)|(?:error|status|code|an?|get\w*) {_STATUS}"
    rf"|{_STATUS} (?:error|mean|response|status)|gateway|(?:which|what) (?:error|exception|status)"
)
_ABOUT_ERRORS = _pattern(
    r"error|exception|traceback|\bfail|\braise|\bthrow|\bprint|\bcompile|\bbug|\blogs?\b|severity"
    r"|this (?:code|program|script|snippet)|mistake|```"
)


def looks_like_an_error(text: str) -> bool:
    """Return whether a text has the form of a system's error, whatever was asked."""
    return _excuses(text.strip()) is not None


def is_system_error(
    text: str, question: str | None, reference: str | None, columns: Iterable[object] = ()
) -> bool:
    """Return whether a text that stands as a task's answer is really a system's error.

    It is not if the task holds this very text, asks for an error, or has one as its reference.
    """
    if (excuses := _excuses(text := text.strip())) is None:
        return False
    quoted, held = _plain(text).strip("."), (question, reference, *columns)
    return not (
        any(quoted in _plain(str(each)) for each in held if each)
        or any(each.search(question or "") for each in excuses)
        or looks_like_an_error(reference or "")
    )


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _excuses(text: str) -> tuple[re.Pattern[str], ...] | None:
    """Return the kinds of question that this error could be an answer to, or None if it is none."""
    opening = text[:_OPENING_CHARS]
    by_a_machine = (_ASKS_FOR_AN_ERROR,)
    in_words = (*by_a_machine, _ABOUT_SERVERS)
    of_any_kind = (*in_words, _ABOUT_ERRORS)
    if _TRACEBACK.match(opening):
        last_line = text[-_LONGEST_MESSAGE:].rpartition("\n")[2]
        is_a_call = _CAUSE.search(opening.partition("\n")[0]) or re.search(_CAUSES, last_line, re.I)
        return by_a_machine if is_a_call else of_any_kind
    if _WEB_PAGE.match(opening):
        return in_words if _HEADING.search(text[:20_000]) else None
    if _ERROR_BODY.match(opening):
        return by_a_machine if _CAUSE.search(text[:_LONGEST_MESSAGE]) else None
    if len(text) <= _LONGEST_MESSAGE and _GAVE_UP.match(opening):
        return in_words if "empty response" in opening.casefold() else by_a_machine
    if _FROM_AN_SDK.match(opening):
        return in_words if _EXPLAINS.search(text) else by_a_machine
    if len(text) > _LONGEST_MESSAGE:
        return None
    has_label, is_bare = _LABEL.match(opening), _BARE_CAUSE.match(opening)
    is_a_stand_in = _STAND_IN.match(opening)
    asks_to_retry = len(text) <= _OPENING_CHARS and _TRY_AGAIN.search(text.lower())
    is_under_load = asks_to_retry and _UNDER_LOAD.search(text)
    if not (has_label or is_bare or is_a_stand_in or is_under_load) or _EXPLAINS.search(text):
        return None
    if has_label and _CAUSE.search(opening):
        return by_a_machine if '{"' in text or "{'" in text else in_words
    if asks_to_retry:
        return in_words
    if len(text) > _LONGEST_BARE_MESSAGE:
        return None
    if is_bare and " " in text:
        return in_words
    return of_any_kind if is_bare or is_a_stand_in or "error" in opening.casefold() else None
