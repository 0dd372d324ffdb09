"""Results are built once, and refuse to change."""

import pkgutil
from importlib import import_module

import pandas as pd
import pytest
from pydantic import ValidationError

import judge
import judge.results
from judge.analysis.observations.table import correct_together
from judge.results.figures import Estimate, Result

ROWS = [
    {"task": f"t{task}", "first": first, "second": second, "winner": winner}
    for task in range(4)
    for first, second, winner in [("a", "b", "second"), ("b", "a", "first")]
]


def kinds_of(base):
    return [each for kind in base.__subclasses__() for each in (kind, *kinds_of(kind))]


def test_every_field_of_every_result_refuses_assignment():
    for module in pkgutil.iter_modules(judge.results.__path__):
        import_module(f"judge.results.{module.name}")
    assert judge.Report in kinds_of(Result)
    for kind in kinds_of(Result):
        for field in kind.model_fields:
            with pytest.raises(ValidationError, match="frozen"):
                setattr(kind.model_construct(), field, None)


def test_a_comparisons_json_opens_with_the_answer():
    keys = list(judge.analyze(ROWS).comparisons[0].model_dump())
    assert keys[:6] == ["baseline", "candidate", "verdict", "summary", "decision", "reasons"]


def test_a_note_makes_a_new_report_that_keeps_its_tasks():
    report = judge.analyze(pd.DataFrame(ROWS), labels=pd.DataFrame(ROWS[::2]))
    noted = report.with_notes("More.")
    assert noted.notes == [*report.notes, "More."]
    assert len(noted.to_dataframe()) == 4


def test_holms_correction_returns_new_estimates():
    given = {p: Estimate(estimate=0, low=-1, high=1, n=9, p=p) for p in (0.01, 0.04, None)}
    corrected = correct_together(given | {"unmeasured": None})
    assert [each and each.p_holm for each in corrected.values()] == [0.02, 0.04, None, None]
    assert [each.p_holm for each in given.values()] == [None] * 3
