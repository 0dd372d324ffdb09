"""Every result can be had as a table."""

import inspect

import pytest
from python_reference import public_names

import judge
from judge.results.figures import Result
from judge.views.layouts import LAYOUTS


def calls(wins, arms=("a", "b"), judge_name="j"):
    """Verdicts on 40 tasks in both orders, of which the later arm wins the first `wins`."""
    return [
        {"task": f"t{n}", "first": first, "second": second, "judge": judge_name}
        | {"winner": "first" if (first > second) == (n < wins) else "second"}
        for n in range(40)
        for first, second in (arms, arms[::-1])
    ]


def test_every_result_has_a_table_whose_rows_are_one_of_its_fields():
    functions = [each for each in public_names().values() if inspect.isfunction(each)]
    returned = {inspect.signature(each).return_annotation for each in functions}
    # `freeze` returns the content of the file that it wrote, and `init_study` a path.
    kinds = {kind for kind in returned if hasattr(kind, "model_fields")} - {judge.Frozen}
    assert len(kinds) > 10
    for kind in kinds | set(LAYOUTS):
        assert issubclass(kind, Result), kind
        assert "_ROWS" not in kind.__private_attributes__, f"{kind}: annotate it with ClassVar"
        assert kind._ROWS in ("", *kind.model_fields), kind


def test_a_table_has_a_row_for_each_item_and_a_column_for_each_figure():
    ranking = judge.rank(calls(35) + calls(30, ("b", "c")))
    table = ranking.to_dataframe().set_index("arm")
    assert list(table.index) == ["c", "b", "a"]
    assert table.loc["c", "win_rate.estimate"] == 0.75
    assert table.loc["c", "win_rate.low"] == ranking.arms["c"].win_rate.low

    audit = judge.audit(calls(30) + calls(20, judge_name="k"))
    assert audit.to_dataframe().set_index("judge")["calls.ok"].to_dict() == {"j": 80, "k": 80}
    drift = judge.drift.compare(calls(30), calls(10))
    assert list(drift.to_dataframe()["shift"]) == list(drift.shifts) != []

    labels = [{"task": f"t{n}", "first": "a", "second": "b", "winner": "second"} for n in range(40)]
    fitted = judge.align(calls(37), labels=labels, out="fit", no_calls=True)
    assert set(fitted.to_dataframe()["task"]) == {"t37", "t38", "t39"}

    (comparison,) = judge.analyze(calls(30)).comparisons
    assert list(comparison.to_dataframe()["decision.action"]) == [comparison.decision.action]


@pytest.mark.slow
def test_an_estimate_that_one_row_lacks_is_missing_there_and_no_zero(project):
    study = project.study()
    assert list(judge.run_task(study, "t0").to_dataframe()["arm"]) == ["old", "new"]
    assert judge.plan(study).to_dataframe()["calls"].sum() == 16
    judge.run_study(study)
    judge.grade(["yes"], tasks=["Is it open?"], checks={"sure": {"regex": "yes"}})
    table = judge.history().to_dataframe().set_index("kind")
    assert "delta" not in table
    assert table["delta.estimate"].isna().to_dict() == {"comparison": False, "grading": True}
    assert table.loc["comparison", "delta.estimate"] == 1
