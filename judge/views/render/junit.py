"""Writes how a command's gate came out as JUnit XML, which CI systems show as tests."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from pydantic import BaseModel

from judge.results.claim import Claim
from judge.results.drift import Drift
from judge.results.report import Report
from judge.results.watch import Watch
from judge.views.layouts import document_of
from judge.views.reasons import worst_task_lines
from judge.views.render.escaping import one_line, printable
from judge.views.render.short import short_form

Exit = Literal["passed", "not_passed", "invalid"]
"""What the command's exit code says of its result."""

_COUNTED_AS = {"failure": "failures", "error": "errors", "skipped": "skipped"}
# XML cannot hold these even as references. `printable` has escaped the control characters.
_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


class _Case(NamedTuple):
    name: str
    element: Literal["system-out", "failure", "error", "skipped"]
    """What the case holds. One that passed holds only its output."""
    message: str
    text: str = ""
    kind: str = ""


def junit_of_result(suite: str, result: BaseModel, exit: Exit, page: Path | None) -> bytes:
    """Return a case for each requirement of a result's claim, or one case if it has no claim."""
    claim: Claim | None = getattr(result, "claim", None)
    cases = list(_requirements(claim, result)) if claim else []
    is_explained = exit == "passed" or any(case.element == "failure" for case in cases)
    if exit == "invalid" or not (cases and is_explained):
        cases.append(_whole(result, exit))
    return _xml(suite, cases, page)


def junit_of_error(suite: str, message: str) -> bytes:
    """Return one case, in error, for a command that has no result."""
    return _xml(suite, [_Case("result", "error", message, message, "no_result")], None)


def _requirements(claim: Claim, result: BaseModel) -> Iterator[_Case]:
    seen: Counter[str] = Counter()
    for each in claim.requirements:
        arms = each.arms and " against ".join(reversed(each.arms))
        name = ": ".join(filter(None, [arms, each.name, each.check, each.tag]))
        seen[name] += 1
        name += f" ({seen[name]})" * (seen[name] > 1)  # GitLab shows only one case of a name
        if each.status == "passed":
            yield _Case(name, "system-out", each.finding, each.finding)
        else:
            tasks = worst_task_lines(result, each) if isinstance(result, Report) else []
            text = "\n".join([each.finding, *tasks])
            yield _Case(name, "failure", each.finding, text, each.status)


def _whole(result: BaseModel, exit: Exit) -> _Case:
    """Return the case for a result as a whole, which holds its summary."""
    paragraphs = short_form(document_of(result), (), 40, "see the page")
    lines = [line for each in paragraphs for line in (each.text, each.quote) if line]
    text = "\n".join(lines)
    if exit != "passed":
        return _Case("result", "error" if exit == "invalid" else "failure", lines[0], text, exit)
    is_steady = isinstance(result, Watch) and result.status == "steady"
    if is_steady or (isinstance(result, Drift) and result.drifted is False):
        return _Case("result", "system-out", lines[0], text)
    # A command with no gate exits 0 whatever it finds, which must not look like a test that passed.
    return _Case("result", "skipped", f"Nothing was required, or could be tested. {lines[0]}", text)


def _xml(suite: str, cases: list[_Case], page: Path | None) -> bytes:
    found: Counter[str] = Counter(case.element for case in cases)
    counts = {name: str(found[element]) for element, name in _COUNTED_AS.items()}
    root = ElementTree.Element("testsuites", name="blind-judge")
    group = ElementTree.SubElement(root, "testsuite", counts, name=suite, tests=str(len(cases)))
    if page:
        properties = ElementTree.SubElement(group, "properties")
        ElementTree.SubElement(properties, "property", name="page", value=printable(str(page)))
    for case in cases:
        test = ElementTree.SubElement(group, "testcase", classname=suite, name=one_line(case.name))
        inner = ElementTree.SubElement(test, case.element)
        inner.text = printable(case.text)
        if case.element != "system-out":
            inner.set("message", one_line(case.message))
        if case.kind:
            inner.set("type", case.kind)
    ElementTree.indent(root)
    text = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()
