"""The checks `regex` and `json_schema`. They could hang, so they run in another process."""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator

from judge.study.code_checks.base import PASSED, CodeCheck, CodeGrade, Text
from synthesis.core.nesting import TOO_DEEP, check_depth
from synthesis.core.response import Response

_LONGEST_MATCH_S = 5.0
_TIMEOUTS_BEFORE_GIVING_UP = 3
_WORKER = Path(__file__).with_name("matching_process.py")


def valid_pattern(pattern: str) -> str:
    """Return a regular expression. Raises ValueError if it does not compile."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is no regular expression: {error}") from None
    return pattern


def _is_not_yaml(schema: Any) -> Any:
    # A study's scalars are all read as text, so `const: 1` would silently become "1".
    if isinstance(schema, dict):
        raise ValueError("takes the path of a file, or the schema as JSON in quotation marks")
    return schema


class MatchesPattern(CodeCheck):
    """Passes an answer in which a pattern is found."""

    regex: Annotated[Text, AfterValidator(valid_pattern)]
    """A regular expression that must be found in the answer."""

    def findings(
        self, cases: Sequence[tuple[Response, Any]], timeout_s: float | None
    ) -> Iterator[CodeGrade]:
        return _in_another_process(self, [each.answer for each, _ in cases], timeout_s)


class FitsSchema(CodeCheck):
    """Passes an answer that is JSON, and fits a schema."""

    json_schema: Annotated[Text, BeforeValidator(_is_not_yaml)]
    """A JSON Schema, as a file or as JSON text. The whole answer must fit it, and may stand in
    one fenced block."""

    def with_files(self, read: Callable[[str], str]) -> Self:
        is_inline = self.json_schema.lstrip().startswith("{")
        where = "its schema" if is_inline else self.json_schema
        text = self.json_schema if is_inline else read(self.json_schema)
        try:
            check_depth(schema := json.loads(text))
            _check_schema(schema)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"{where}, line {error.lineno}: not valid JSON ({error.msg})"
            ) from None
        except RecursionError:
            raise ValueError(f"{where}: {TOO_DEEP}") from None
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None
        return self.model_copy(update={"json_schema": json.dumps(schema)})

    def findings(
        self, cases: Sequence[tuple[Response, Any]], timeout_s: float | None
    ) -> Iterator[CodeGrade]:
        return _in_another_process(self, [each.answer for each, _ in cases], timeout_s)


def _in_another_process(
    check: CodeCheck, texts: list[str], timeout_s: float | None
) -> Iterator[CodeGrade]:
    """Yield a finding on each text. One that takes too long is a failure.

    Python cannot interrupt a match in a thread, so a process makes them all, and ends itself when
    one takes too long. Another process then goes on with the rest.
    """
    timeout_s = min(timeout_s or _LONGEST_MATCH_S, _LONGEST_MATCH_S)
    for _ in range(_TIMEOUTS_BEFORE_GIVING_UP):
        if not texts:
            return
        findings = _until_one_hangs(check, texts, timeout_s)
        yield from findings
        texts = texts[len(findings) :]
    skipped = CodeGrade(None, "the check gave up after it failed on other answers", "not_run")
    yield from [skipped] * len(texts)


def _until_one_hangs(check: CodeCheck, texts: list[str], timeout_s: float) -> list[CodeGrade]:
    done = subprocess.run(
        [sys.executable, "-P", str(_WORKER)],
        input=json.dumps([check.model_dump(), timeout_s, texts]).encode(),
        capture_output=True,
        check=False,
    )
    lines = done.stdout.splitlines()
    known = {line: CodeGrade(*json.loads(line)) if line else PASSED for line in set(lines)}
    findings = [known[line] for line in lines]
    if len(findings) == len(texts):
        return findings
    if b"Timeout (" in done.stderr:
        return [*findings, CodeGrade(None, f"no result within {timeout_s:g} s", "timeout")]
    cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return [*findings, CodeGrade(None, cause or "its process was ended", "crashed")]


def _check_schema(schema: Any) -> None:
    """Raise ValueError unless the schema is valid, and every `$ref` points inside it."""
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise ValueError("a schema is a JSON object, whose $schema is text")
    kind = validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"not a valid schema at {error.json_path} ({error.message})") from None
    # Such as OpenAI's {"name": ..., "schema": ...}, which as a schema would accept everything.
    if not schema.keys() & kind.VALIDATORS.keys() and any(key[:1] != "$" for key in schema):
        raise ValueError("it has no keyword such as 'type', so any JSON would pass")
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    registry: Registry[Any] = Registry()  # it is empty, and cannot fetch
    waiting = [(root, registry.resolver_with_root(root))]
    while waiting:
        part, resolver = waiting.pop()
        if isinstance(part.contents, dict) and isinstance(ref := part.contents.get("$ref"), str):
            try:
                resolver.lookup(ref)
            except Unresolvable:
                raise ValueError(
                    f"the $ref '{ref}' is not in the schema, and nothing is fetched. "
                    "Put what it names under $defs"
                ) from None
        waiting += [(sub, resolver.in_subresource(sub)) for sub in part.subresources()]
