"""The check `tool_calls`."""

import json
import re
from typing import Any, Literal

import numpy as np

from judge.study.code_checks.base import Cell, CodeCheck, Text, quoted
from synthesis.core.response import Response, ToolCall
from synthesis.core.transcripts import neutral_calls

_LONGEST_QUOTED = 200
_NOT_IN_A_NAME = re.compile(r"""[(){}\[\]"'=]""")


class CallsTools(CodeCheck):
    """Passes an answer that made the expected calls. Arguments that are not named may differ."""

    tool_calls: Text
    """The task column that lists the expected calls, each a name or `{name, arguments}`."""
    order: Literal["exact", "in_order", "any"] = "exact"
    """For `tool_calls`. `exact` allows no other call. `in_order` allows others between the expected
    ones, and `any` also allows any order."""

    reads_a_column = True

    def expected(self, cell: Cell) -> list[ToolCall]:
        listed = cell.value
        if isinstance(listed, str):
            listed = [name.strip() for name in re.split("[,|]", listed) if name.strip()]
        calls: list[ToolCall] = []
        for entry in listed if isinstance(listed, list) else [listed]:
            if isinstance(entry, str) and _NOT_IN_A_NAME.search(entry):
                raise ValueError(
                    f"{quoted(cell.text)} is neither names of tools nor a list of calls. "
                    'Write [{"name": ..., "arguments": {...}}]'
                )
            given = {"name": entry} if isinstance(entry, str) else entry
            calls += (ToolCall(**call) for call in neutral_calls([given], strict=True))
        for call in calls:
            if isinstance(call.arguments, str) and call.arguments.lstrip().startswith("{"):
                raise ValueError(f"the arguments of '{call.name}' are not valid JSON")
        return calls

    def fault(self, response: Response, expected: list[ToolCall]) -> str | None:
        if self._is_met(expected, response.tool_calls):
            return None
        return f"It called {_listed(response.tool_calls)}, and {_listed(expected)} was expected."

    def _is_met(self, wanted: list[ToolCall], made: list[ToolCall]) -> bool:
        if self.order == "exact" or not wanted:  # an empty list forbids every call
            return len(wanted) == len(made) and all(map(_fits, wanted, made))
        if self.order == "in_order":
            rest = iter(made)
            return all(any(_fits(each, call) for call in rest) for each in wanted)
        # One call may fit two expectations, and must not count for both.
        fits = np.array([[_fits(each, call) for call in made] for each in wanted], dtype=int)
        from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

        return bool(fits[linear_sum_assignment(fits, maximize=True)].sum() == len(wanted))


def _fits(wanted: ToolCall, call: ToolCall) -> bool:
    if wanted.name != call.name or wanted.arguments in ({}, []):
        return wanted.name == call.name
    given = call.arguments
    if isinstance(wanted.arguments, dict) and isinstance(given, dict):
        given = {name: value for name, value in given.items() if name in wanted.arguments}
    return _is_same(wanted.arguments, given)


def _is_same(one: Any, other: Any) -> bool:
    """Compare two JSON values. 5 is the same as 5.0, but true is not 1, as Python would have it."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _listed(calls: list[ToolCall]) -> str:
    text = ", ".join(
        f"{call.name}({json.dumps(call.arguments, ensure_ascii=False) if call.arguments else ''})"
        for call in calls
    )
    return text[:_LONGEST_QUOTED] + "..." * (len(text) > _LONGEST_QUOTED) or "no tool"
