"""Recognises secrets: by a key's format, by the name that a value is given, or by its place.

Every search takes time that is linear in the text's length, and no secret is ever tried out.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from string import ascii_letters, digits

Span = tuple[int, int]

# The evidence's hash depends on these patterns, so a new format belongs in _MORE_FORMATS.
KEY_FORMATS = (
    # A key's header counts only with a body soon after it. Without an end, the body is what goes.
    r"(?:-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----|PuTTY-User-Key-File-\d)"
    r"(?:(?s:.{0,200}?)[A-Za-z0-9+/]{40,}+={0,2})++"
    r"(?:(?s:.{0,120}?)-----END [A-Z0-9 ]{0,50}-----)?",
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----\s*+[A-Za-z0-9+/=\s]{8,400}+"
    r"-----END [A-Z0-9 ]{0,50}-----",
    r"\b(?:sk-|github_pat_|hf_|AIza|xai-|gsk_)"
    r"(?=[\w-]{0,60}(?:\d[A-Za-z]{0,9}\d|[A-Z][a-z]?[A-Z\d]))[\w-]{20,}",
    r"(?<![\w-])eyJ[\w-]{8,}+={0,2}\.[\w-]{8,}+={0,2}(?:\.[\w-]*)?",
    r"(?<=:_authToken=) *+(?:npm_\S+|[A-Fa-f0-9-]{36})",
)
_MORE_FORMATS = (
    r"\b(?:gh[pousr]_|glpat-|xox[abeprs]-|[sr]k_live_|[sr]k_test_|whsec_|npm_|pypi-|pplx-|r8_|tvly-"
    r"|nvapi-|lsv2_|ya29\.|SG\.)(?=[\w.-]{0,60}\d)(?=[\w.-]{0,60}[A-Za-z0-9]{16})[\w.-]{19,}\w",
    r"\bA[KS]IA[A-Z0-9]{16}\b",
    r"(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w{20,}",
)
_FORMATS = re.compile("|".join((*KEY_FORMATS, *_MORE_FORMATS)), re.ASCII)
_FORMAT_STARTS = re.compile(
    r"sk-|github_pat|hf_|aiza|xai-|gsk_|eyj|gh[pousr]_|glpat|xox|k_live|k_test|whsec|npm_|pypi-"
    r"|pplx|r8_|tvly|nvapi|lsv2|ya29|sg\.|a[ks]ia|hooks\.slack"
)
_NAME_CHARACTERS = f"{ascii_letters}{digits}_-"
_KEY_CHARACTERS = bytes(chr(code) in f"{_NAME_CHARACTERS}./" for code in range(256))
_AS_LONG_AS_A_KEY = b"\1" * 20

# A word that ends a secret's name, and what may stand between the name and its value.
_WORDS = ("key", "token", "secret", "pass", "pwd", "auth", "cookie", "sig=")
_WHOLE_WORDS = {"pass": "pass(?:word|wd|phrase)?", "auth": "auth(?:orization)?", "sig=": "sig"}
_QUALIFIER = r"(?:_?\d{1,2}|_(?:base|prod(?:uction)?|dev|staging|test|live|confirm(?:ation)?))?"
"""What may follow that word in a name, as in `DB_PASSWORD_PROD` and `API_KEY_2`."""
_BEFORE_VALUE = (
    r""": ?str ?=|[\\"'`*\]]{0,5} {0,20}(?::=|=>|[:=])(?!=)| is:? | provided: """
    r"""|(?:\\*["'],|\\n|\n)\s{0,40}[\\"']{0,4}value[\\"']{0,4}:"""  # after `name: DB_PASSWORD`
)
_AFTER_A_FLAG = r"""(?P<flag> |\\*["'],\s{0,40})"""
_NAMES = {
    word: re.compile(
        f"(?P<word>{_WHOLE_WORDS.get(word, word)}){_QUALIFIER}(?:{_BEFORE_VALUE}|{_AFTER_A_FLAG})"
    )
    for word in _WORDS
}
_VALUE = re.compile(
    r"""[ \t*]{0,20}+(?:(?P<quote>\\*+["'`]{1,2})(?![\s,+):;}\]])(?P<quoted>.{1,2000}?)(?P=quote)"""
    # A bare value ends at the next setting, or at an escape in a page's HTML.
    r"""|(?P<bare>(?:(?![&;,] ?[\w-]{1,40}=|&(?:quot|lt|gt|#x27);)"""
    r"""[!#-&(-;=?-\[\]-_a-~]){1,2000}))"""
)
_PASSWORD = re.compile(r"(?i)pass(?:word|wd|phrase)$|[-_]pass$|[-_]pwd$")
_CREDENTIAL = re.compile(
    r"(?i)(?:api|access|account|secret|private|auth|master|signing|subscription)[-_ ]?key$"
    r"|(?:api|access|auth|bearer|refresh|bot)[-_ ]?token$|(?:client|api|app)[-_]?secret$|^--token$"
)
_PERHAPS_A_CREDENTIAL = re.compile(
    r"(?i:token|secret|(?<![a-z])(?:auth(?:orization)?|pwd|pass))$|_KEY$|^--key$|^[?&](?:key|sig)$"
)
_NO_CREDENTIAL = re.compile(
    r"(?i)(?:page|next|continuation|idempotency|public|cache|sort|partition|primary|[be]os|pad)"
    r"[-_]?(?:key|token)$|^\[secret$"
    r"|(?<![a-z])(?:first|second|overall|all|is|did|low|high|band|day)[-_]pass$"
)
# Each place has a text that must occur, which is far quicker to look for than the pattern.
_PLACES = {
    "://": r"""://(?:[^\s:/@"'\[]{0,100}+:(?!\d+[/?#,])|(?=\w{20,200}+@)"""
    r"""|[\w.+-]{1,60}+@[\w.-]{1,60}+:(?=[^\s/@]{1,200}+@))"""  # a user such as app@server
    r"""(?P<value>[^\s"'\\]{1,200})@""",
    "curl": r"""\bcurl\b.{0,1000}?(?<![\w-])(?:-u|--user)[ =\\"',]{1,8}[^\s:"']{0,100}:"""
    r"""(?P<value>[^\s"'\\]+)""",
    "mysql": r"""\bmysql(?:dump)?(?: \w+)?(?=[\\"', ]{1,8}-)[^;|&\n]{0,200}?[ "']-p["']?"""
    r"""(?!\d+:\d)(?P<value>[^\s"'\\,]+)""",
    "sshpass": r"""\bsshpass[\\"', ]{1,8}-p[\\"', ]{0,8}(?P<value>[^\s"'\\,]+)""",
    " login -": r"""\b(?:docker|podman|az) login(?= -)[^;|&\n]{0,200}? -p ["']?"""
    r"""(?P<value>[^\s"'\\]+)""",
    "redis-cli": r"""\bredis-cli(?= -)[^;|&\n]{0,200}? -a ["']?(?P<value>[^\s"'\\]+)""",
    "auth=(": r"""\bauth=\([^,()\n]{1,100}, ?\\*["'](?P<value>[^\s"'\\]{4,200})""",
    "password>": r"(?i)<[\w:]{0,30}password>(?P<value>[^\s<]{4,200})</",
    "password '": r"(?i)\b(?:with|login|encrypted) password '(?P<value>[^\s']{4,200})'",
    "identified by": r"(?i)\bidentified by '(?P<value>[^\s']{4,200})'",
    "bearer ": r"(?i)\bbearer (?=[\w.~+/-]{0,60}\d)(?P<value>[\w.~+/-]{12,}[\w=]=?)",
    "authorization": r"""(?i)authorization[\\"']{0,4} ?[:=,] ?[\\"']{0,4}(?:bearer|basic|token) """
    r"(?![a-z]+ )(?P<value>[\w.~+/-]{5,}[\w=]=?)",
}
_PLACE_PATTERNS = {cue: re.compile(pattern, re.ASCII) for cue, pattern in _PLACES.items()}
_COOKIE = re.compile(r"""=(?P<value>[^\s;"'\\]{12,})""")

_PLACEHOLDER = re.compile(
    r"(?i:[-_ .]|my|the|an?|some|new|old|db|user|dummy|fake|sample|secret|pass(?:word|wd|phrase)?"
    r"|pwd|token|key|api|access|auth|client|here|change|me|insert|enter|replace|str(?:ing)?|none"
    r"|null|true|false|required|optional|redacted|hidden|empty|value|text|openai|ollama){1,8}"
    r"|[A-Z]+(?:_[A-Z]+)+|\$[A-Za-z_]+|%\w+%?|[<{\[].*[>}\]]"
)
_IN_A_PLACEHOLDER = re.compile(
    r"(?i)^your|example|placeholder|xxxx|\*\*\*|\.\.\.|[$%][{(]|\{\{|&lt;"
)
_CODE = re.compile(
    r"[&*!@$]?[A-Za-z_][\w.:>-]*[(\[].*|[A-Za-z_]+(?:\.[A-Za-z_]+\d?)+|[A-Za-z_.]+\).*|[(\[{/~-].*"
    r"|(?:[A-Z][a-z]{2,})+"
)
_PROSE = re.compile(r"(?i)\b(?:the|an?|is|be|not|must|to|too|of|for|or|and|your|password)\b")
NOT_A_PASSWORD = re.compile(
    r"\d+\.\d+(?:e-?\d+)?|\d{1,3}(?:,\d{3})+|\d{4}-\d\d-\d\d|https?://[\w./#-]+"
    r"|(?i:base-?(?:32|64)(?:url)?|sha-?\d+|md5|utf-?\d+|oauth-?2|x\.?509|pbkdf2|argon2|aes-?\d+"
    r"|[hre]s256|\d+-(?:bit|byte|digit|char(?:acter)?)s?)(?:-[a-z]+)*"
)
"""What follows "the token is" in prose: a decimal, a date, an address, or "base64-encoded"."""

# A word of the name ends in one of these: APIKEY and PGPASSWORD do, TOKENIZER and KEYCLOAK do not.
_SECRET_NAME = re.compile(
    r"(?i:(?:key|token|secret|passw(?:or)?d|passphrase)s?)(?![A-Za-z])"
    r"|(?:[Kk]ey|[Tt]oken|[Ss]ecret|[Pp]assword)s?(?=[A-Z])"
)
# The name's last word says that the value describes a secret, as in TOKEN_URL or SSH_KEY_PATH.
_SETTING_NAME = re.compile(
    r"_(?:URL|URI|ENDPOINT|HOST|PATH|FILE|DIR|NAME|MODEL|TYPE|HEADER|ENV|PREFIX|ALGORITHM|REGION)$",
    re.IGNORECASE,
)
# A password can be plain words, or look like a path.
_CREDENTIAL_NAME = re.compile(r"(?:pass(?:w(?:or)?d|phrase)?|pwd|credential)$", re.IGNORECASE)
_PLAIN_PART = re.compile(
    r"[A-Za-z][a-z]{1,19}(?:[A-Z][a-z]{2,19}){0,3}[A-Z]{0,2}\d{0,2}|[A-Z]{1,12}|\w{0,5}"
)


def secrets_in(text: str) -> list[Span]:
    """Return the start and end of each secret in a text, in order and without overlaps."""
    folded = _folded(text)
    spans = list(_named_values(text, folded))
    if _may_hold_a_key(folded):
        # In JSON, the n of an escaped line break would pass for the start of the key's word.
        spans += (found.span() for found in _FORMATS.finditer(text.replace("\\n", "  ")))
    for cue, pattern in _PLACE_PATTERNS.items():
        if cue in folded:
            spans += (found.span("value") for found in pattern.finditer(text))
    apart: list[Span] = []
    for start, end in sorted(spans):
        if _is_a_placeholder(text[start:end]):
            continue
        if apart and start < apart[-1][1]:
            apart[-1] = apart[-1][0], max(end, apart[-1][1])
        else:
            apart.append((start, end))
    return apart


def may_hold_a_secret(text: str) -> bool:
    """Say quickly whether a text, or any string of the JSON that it is, may hold a secret."""
    folded = _folded(text)
    has_a_place = [cue for cue in _PLACES if cue in folded and (cue != "://" or "@" in folded)]
    return bool(has_a_place or _names_in(folded)) or _may_hold_a_key(folded)


def is_distinctive(secret: str) -> bool:
    """Say whether a secret is unlike any word, so that it is a secret wherever it turns up."""
    return (
        len(secret) >= 6 and not secret.isdecimal() and not re.fullmatch(r"[A-Za-z]{,15}", secret)
    )


def _folded(text: str) -> str:
    """Return a text in lower case, in which each character keeps its position."""
    return (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()


def _may_hold_a_key(folded: str) -> bool:
    """Say whether a word that is as long as a key holds the start of a key's format."""
    shape, end = folded.encode().translate(_KEY_CHARACTERS) + b"\0", 0
    while (start := shape.find(_AS_LONG_AS_A_KEY, end)) >= 0:
        if _has_a_format(folded[start : (end := shape.find(0, start))]):
            return True
    return "-----begin" in folded or "putty-" in folded


@lru_cache(maxsize=64)  # every record repeats the same few names of models
def _has_a_format(word: str) -> bool:
    return bool(_FORMAT_STARTS.search(word))


def _names_in(folded: str) -> list[re.Match[str]]:
    """Return each word such as `key` that a value follows, as in `key=` or `--api-key `."""
    return [
        found
        for word in _WORDS
        if word in folded
        for found in _NAMES[word].finditer(folded)
        if not found["flag"] or folded[found.start() - 1] in "-_"
    ]


def _named_values(text: str, folded: str) -> Iterator[Span]:
    passed = 0
    for found in sorted(_names_in(folded), key=re.Match.start):
        if found.start() < passed:
            continue
        before = text[max(found.start() - 40, 0) : found.end("word")]
        lead = before.rstrip(_NAME_CHARACTERS)
        name = before[len(lead) :]
        if lead.endswith(("?", "&")) or (lead.endswith("[") and name == "secret"):
            name = lead[-1] + name
        elif name.casefold() in ("key", "token") and _CREDENTIAL.search(before):
            name = before[-len(name) - 7 :]  # a name in prose, such as "API key"
        if _NO_CREDENTIAL.search(name) or (found["flag"] and not name.startswith("-")):
            continue
        if found["word"] == "cookie":
            rest = text[found.end() : found.end() + 2000].lstrip(" \\\"'")
            line = re.split(r"""[\n"']""", rest)[0]
            start = text.index(line, found.end())
            cookies = _COOKIE.finditer(text, start, start + len(line))
            yield from (each.span("value") for each in cookies if not _is_plain(each["value"]))
        elif given := _VALUE.match(text, found.end()):
            value = given["quoted"] or given["bare"].rstrip(".,;:)]}*")
            start = given.start("quoted" if given["quote"] else "bare")
            if given["bare"] and len(value) > 500:  # or each name inside it would read it again
                passed = given.end()
            if found["flag"] and value.startswith("-"):  # it is the next flag
                continue
            # In `password=password` the value may be a variable. In `PASSWORD=abc` it is not.
            is_a_setting = name.isupper() or name[0] in "-?&" or lead.endswith(";")
            is_literal = is_a_setting and text[start - 1] == "=" and text[start - 2] != " "
            if _is_secret_value(name, value, given["quote"] not in (None, "`") or is_literal):
                yield start, start + len(value)


def _is_secret_value(name: str, value: str, is_literal: bool) -> bool:
    """Say whether the value given to a name is a secret. Unless `is_literal`, it may be a word."""
    is_password = bool(_PASSWORD.search(name))
    if len(value) < 4 or NOT_A_PASSWORD.fullmatch(value):
        return False
    if " " in value:
        return is_password and not _PROSE.search(value)
    if not is_literal and _CODE.fullmatch(value):
        return False
    if is_password and not is_literal:
        return len(value) >= 6 and bool(re.search(r"[\d@#$%^&]|!.", value))
    if is_password:
        return True
    if _CREDENTIAL.search(name):
        is_a_path = _is_location(value) and _is_plain(value)
        return len(value) >= 6 and not (is_a_path if is_literal else _is_plain(value))
    looks_like_a_key = len(value) >= 8 and not (_is_plain(value) or value.isdecimal())
    return looks_like_a_key and value.isascii() and bool(_PERHAPS_A_CREDENTIAL.search(name))


def _is_a_placeholder(value: str) -> bool:
    """Say whether a value only stands for a secret, as `${API_KEY}`, `your-key` or a mark do."""
    if value.startswith("-----") or len(value) > 100:
        return False
    return bool(
        "[secret" in value or _PLACEHOLDER.fullmatch(value) or _IN_A_PLACEHOLDER.search(value)
    )


def _is_plain(value: str) -> bool:
    """Say whether a value lacks the long run of mixed characters that a key has somewhere."""
    return all(map(_PLAIN_PART.fullmatch, re.split(r"[-_./:\\~, ]", value)))


def is_secret_variable(name: str, value: str) -> bool:
    """Say whether a variable holds a secret. It errs towards yes: a leak cannot be undone."""
    if not re.search("key|token|secret|pass(?:w|phrase)", name, re.IGNORECASE):
        return False
    if _CREDENTIAL_NAME.search(name):
        return True
    is_plain = _is_plain(value)
    if not _SECRET_NAME.search(name):  # TOKENIZER_NAME, but perhaps KEYCLOAK_CREDENTIAL
        return not (is_plain or _is_location(value))
    if _SETTING_NAME.search(name):
        return not is_plain
    return not (is_plain and _is_location(value))


def _is_location(value: str) -> bool:
    """Say whether a value is a path, or an address with no password or query."""
    return bool(re.fullmatch(r"(?:https?://|~?/|\.\.?/|[A-Za-z]:\\)[-\w./:\\ ]*", value))
