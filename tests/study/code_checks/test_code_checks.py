"""The checks that code grades, one answer at a time."""

import json

import pytest

from judge import InputError
from judge.readers.tables.expected import checklist_items
from judge.study.model_checks.questions import checklist_score

SEARCH, BOOK = {"name": "search", "arguments": {"q": "x", "n": 1}}, {"name": "book"}


def calls(*made):
    return {"tool_calls": list(made), "answer": "Done."}


@pytest.mark.parametrize(
    ("settings", "cell", "passing", "failing"),
    [
        ({"equals": "want"}, "The Volga | Itil", ["volga!", "ITIL"], ["Volga river", "the"]),
        ({"equals": "want"}, ["A", "3.14"], ["a.", "3.14."], ["The", "?", "314", "-3.14"]),
        ({"contains": "want"}, "5", ["It is 5."], ["It is 15.", "It is -5.", "5.5"]),
        ({"contains": "Thank you"}, "", ["thank you!"], ["Thanks"]),
        ({"number": "want", "tolerance": 0.1}, 1, ["2 - 1 = 1.1"], ["1, or 2", "one", "-1"]),
        ({"number": "want"}, "-1200", ["-$1,200.00"], ["1,200", "1100-1200"]),
        ({"length": {"min_chars": 2, "max_words": 2}}, "", ["a b"], ["a", "a b c"]),
        ({"regex": r"\[\d+\]"}, "", ["See [1]."], ["See [a]."]),
        (
            {"json_schema": '{"type": ["object", "number"], "required": ["a"]}'},
            "",
            [
                '{"a": 1}',
                '```json\n{"a": 1}\n```\n',
                '```{"a": "```"}```',
                "~~~\r\n5\r\n~~~",
                "```5```",
            ],
            [
                "{}",
                "NaN",
                "```json\n{}\n```",
                "So:\n```\n5\n```",
                "```\n5\n```\n```\n5\n```",
                "```\n5",
            ],
        ),
        (
            {"tool_calls": "want"},
            [{"name": "search", "arguments": {"q": "x"}}, "book"],
            [calls(SEARCH, BOOK)],
            [calls(BOOK, SEARCH), calls(SEARCH, BOOK, BOOK), calls({"name": "search"}, BOOK)],
        ),
        (
            {"tool_calls": "want", "order": "in_order"},
            "search, book",
            [calls(BOOK, SEARCH, BOOK)],
            [calls(BOOK, SEARCH)],
        ),
        (
            {"tool_calls": "want", "order": "any"},
            ["search", SEARCH],
            [calls(SEARCH, BOOK, {"name": "search"})],
            [calls(SEARCH, BOOK), calls()],
        ),
        ({"tool_calls": "want", "order": "any"}, "[]", [calls()], [calls(BOOK)]),
        (
            {"tool_calls": "want"},
            '[{"name": "set", "kwargs": {"on": true, "to": [1, {"n": 0}]}}]',
            [calls({"name": "set", "input": {"on": True, "to": [1.0, {"n": 0}], "more": 1}})],
            [
                calls({"name": "set", "input": {"on": 1, "to": [1, {"n": 0}]}}),
                calls({"name": "set", "input": {"on": True, "to": [1, {"n": False}]}}),
                calls({"name": "set", "input": {"on": True, "to": ["1", {"n": 0}]}}),
                calls({"name": "set", "input": {"on": True}}),
            ],
        ),
    ],
)
def test_what_passes(assert_grades, settings, cell, passing, failing):
    assert_grades(settings, cell, passing, failing)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (
            [{"name": "ship", "with": {"kg": 2}}],
            "Task '1'.* the call of 'ship' has the unknown key",
        ),
        ([{"name": "ship", "args": "{'kg': 2"}], "not valid JSON"),
        ("ship(kg=2)", "neither names of tools nor a list of calls"),
        ('[{"name": "ship"', "neither names of tools nor a list of calls"),
    ],
)
def test_an_expected_call_that_is_not_understood_is_refused(findings, cell, message):
    with pytest.raises(InputError, match=message):
        findings({"tool_calls": "want"}, cell)


def test_a_check_does_not_apply_where_its_cell_is_empty(findings):
    assert findings({"equals": "want"}, "", "x", beside=["x"]) == [(None, "", None)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{"regex": '^"(a+)+"$'}, {"json_schema": json.dumps({"pattern": "^(a+)+$"})}]
)
def test_a_match_that_hangs_is_a_failure_and_the_rest_are_graded(findings, settings):
    found = findings(settings, "", '"a"', f'"{"a" * 60}!"', '"b"', timeout_s=1)
    assert [(f.passed, f.failure) for f in found] == [
        (True, None),
        (None, "timeout"),
        (False, None),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"regex": "("}, "no regular expression"),
        ({"json_schema": '{"type": "text"}'}, "not a valid schema"),
        ({"json_schema": '{"items": {"$ref": "other.json"}}'}, "nothing is fetched"),
        ({"json_schema": '{"name": "reply", "schema": {}}'}, "any JSON would pass"),
        ({"equals": "wnat"}, "which no task fills"),
        ({"contains": "refernce"}, "close to 'reference'.*`literal: true`"),
        ({"contains": "Wants"}, "close to 'want'"),
        ({"contains": "reference"}, "no task fills the column"),
        ({"regex": "a", "normalize": "squad"}, "'normalize' does not apply"),
        ({"json_schema": "{\n]"}, "line 2: not valid JSON"),
        ({"number": "want"}, "must be a number"),
        ({"equals": "want", "regex": "a"}, "exactly one"),
        ({"rubric": "helpfulness", "threshold": 0}, "threshold above 0"),
    ],
)
def test_a_check_that_could_not_run_is_refused(findings, settings, message):
    with pytest.raises(InputError, match=message):
        findings(settings, "text")


def test_a_checklist_weighs_merits_and_faults():
    items = checklist_items(["greets", {"text": "helps", "weight": 3}, {"text": "x", "points": -2}])
    assert checklist_score(items, [True, True, True]) == 0.5
    assert checklist_score(items, [None, True, False]) == 1
    assert checklist_score(items, [False, False, True]) == 0
    assert [checklist_score(items, [None, None, x]) for x in (True, False, None)] == [0, 1, None]
