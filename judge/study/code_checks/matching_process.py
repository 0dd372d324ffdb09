"""The process in which answers are matched against a pattern or a schema.

It reads its job as JSON, and writes a line for each answer: an empty one if that passes, and else
a finding as JSON. It imports nothing of blind-judge, so that it starts quickly.
"""

import faulthandler
import json
import os
import re
import sys
import time
from collections.abc import Callable
from typing import NoReturn

Fault = Callable[[str], str | None]
_FENCED = re.compile(
    r"(```+(?!`)|~~~+(?!~))(?:[^\n`~{\[]*\n|json)?(.*)\1", re.DOTALL | re.IGNORECASE
)


def _pattern_fault(pattern: str) -> Fault:
    search, fault = re.compile(pattern).search, f"It does not match {pattern[:100]}"
    return lambda text: None if search(text) else fault


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is no JSON value")


def _schema_fault(schema_text: str) -> Fault:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    schema, decode = json.loads(schema_text), json.JSONDecoder(parse_constant=_refuse).decode
    # With a registry of our own, jsonschema fetches no $ref.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    def fault(text: str) -> str | None:
        fenced = _FENCED.fullmatch(text.strip())
        try:
            value = decode(fenced[2] if fenced else text)
        except ValueError as error:
            return f"It is not JSON: {error}."
        found = next(validator.iter_errors(value), None)
        return None if found is None else f"At {found.json_path[:100]}: {found.message[:200]}."

    return fault


def _main() -> None:
    check, timeout_s, texts = json.load(sys.stdin.buffer)
    fault = (
        _pattern_fault(check["regex"]) if "regex" in check else _schema_fault(check["json_schema"])
    )
    slack_s, renew_at = timeout_s / 10, 0.0
    for text in texts:
        if (now := time.monotonic()) >= renew_at:  # renewing it for each answer would be slow
            faulthandler.dump_traceback_later(timeout_s + slack_s, exit=True)
            renew_at = now + slack_s
        try:
            line = json.dumps([False, reason]) if (reason := fault(text)) else ""
        except Exception as error:
            line = json.dumps([None, f"{type(error).__name__}: {error}"[:200], "crashed"])
        os.write(1, line.encode() + b"\n")  # unbuffered, since a timeout ends the process at once
    faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    _main()
