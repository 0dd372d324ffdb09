"""The checks that plain code grades. Each kind is one class, with its settings and its logic.

Importing a subclass of `CodeCheck` here registers it. Studies, their JSON schema and the reference
page then have its settings.
"""

# ruff: noqa: F401
from judge.study.code_checks.base import CodeCheck
from judge.study.code_checks.length import WithinLength
from judge.study.code_checks.number import Number
from judge.study.code_checks.patterns import FitsSchema, MatchesPattern
from judge.study.code_checks.text import Contains, Equals
from judge.study.code_checks.tool_calls import CallsTools

CODE_CHECKS = {kind.key(): kind for kind in CodeCheck.__subclasses__()}
"""Each kind of check, by the key that asks for it in a study."""
