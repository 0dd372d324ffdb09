from pathlib import Path

import pytest

from judge import Response, Task
from judge.assessors.checks.code import CodeGrader
from judge.readers.study.check_files import resolve_checks
from judge.readers.study.yaml_files import validated
from judge.study.checks import CheckSpec


@pytest.fixture
def findings():
    """Grades answers to a task whose column `want` holds `cell`. Other tasks hold `beside`."""

    def grade(settings, cell, *answers, beside=(), timeout_s=None):
        cells = enumerate([cell, *beside], 1)
        tasks = [Task(id=str(n), question="?", columns={"want": each}) for n, each in cells]
        spec = resolve_checks({"c": validated(CheckSpec, settings)}, Path(), tasks)["c"]
        cases = [(tasks[0], Response.model_validate(answer)) for answer in answers]
        return CodeGrader(spec, tasks, timeout_s).grade_all(cases)

    return grade


@pytest.fixture
def assert_grades(findings):
    """Asserts that some answers pass, and that the others fail with a reason."""

    def check(settings, cell, passing, failing, **options):
        answers = [*passing, *failing]
        found = findings(settings, cell, *answers, **options)
        wanted = [True] * len(passing) + [False] * len(failing)
        graded = zip(answers, found, wanted, strict=True)
        assert [(answer, each) for answer, each, want in graded if each.passed is not want] == []
        assert all(each.reason for each in found[len(passing) :])

    return check
