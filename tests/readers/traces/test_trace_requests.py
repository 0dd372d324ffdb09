"""Which question, answer, failure and figures a trace's spans give."""

import json
import random

import pytest
from otlp_files import rated, request, span, write

from judge.readers.traces import read_traces
from synthesis.core.errors import InputError


@pytest.fixture
def read(tmp_path):
    def reading(*spans, **options):
        return read_traces([write(tmp_path / "traces.jsonl", list(spans))], **options)

    return reading


def said(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


@pytest.mark.parametrize("name", ["openinference.jsonl", "otel-genai.jsonl"])
def test_the_public_recordings_give_what_they_hold(public_data, name):
    if not (folder := public_data.parent / "cases" / "traces").is_dir():
        pytest.skip("the recordings are absent")
    expected = json.loads((folder / "expected.json").read_text())
    requests = read_traces([folder / name]).requests
    assert [(r.question, r.answer, r.session) for r in requests] == [
        (each["question"], each["answer"], each["session"]) for each in expected
    ]
    assert [[c["name"] for c in r.tool_calls] for r in requests] == [
        [each["tool"]] * bool(each["tool"]) for each in expected
    ]
    if name == "openinference.jsonl":  # the other holds no feedback, and only documents' ids
        assert [list(r.passages) for r in requests] == [each["passages"] for each in expected]
        liked = {"thumbs_up": True, "thumbs_down": False, None: None}
        assert [r.liked for r in requests] == [liked[each["feedback"]] for each in expected]


def test_inner_calls_are_not_the_answer_nor_its_author(read):
    (found,) = read(
        span("t", "root", "CHAIN", "Open late?", "Until nine."),
        span("t", "rewrite", "LLM", "Rewrite: Open late?", "opening hours", llm__model_name="s"),
        span("t", "answer", "LLM", "opening hours", "Until nine.", llm__model_name="large"),
        span("t", "check", "LLM", "Is it safe? Until nine.", "SAFE", llm__model_name="s"),
    ).requests
    assert (found.question, found.answer, found.model) == ("Open late?", "Until nine.", "large")


def test_without_a_recorded_answer_a_search_or_a_guard_tells_the_calls_apart(read):
    (found,) = read(
        span("t", "root", None),
        span("t", "rewrite", "LLM", "Open late?", "opening hours"),
        span("t", "search", "RETRIEVER", "opening hours", [{"content": "Nine."}]),
        span("t", "answer", "LLM", "Context: Nine. opening hours", "Until nine."),
        span("t", "guard", "GUARDRAIL"),
        span("t", "check", "LLM", "Until nine.", "SAFE", parent="guard"),
    ).requests
    assert (found.question, found.answer) == ("Open late?", "Until nine.")
    assert found.passages == ("Nine.",)


def test_calls_that_nothing_tells_apart_are_refused_until_the_user_chooses(read):
    spans = [
        span("t", "root", "CHAIN", "Open late?"),
        span("t", "one", "LLM", "Open late?", "Until nine."),
        span("t", "two", "LLM", "Is it safe? Until nine.", "SAFE"),
    ]
    with pytest.raises(InputError, match="--answer-call first or --answer-call last"):
        read(*spans)
    assert read(*spans, answer_call="first").requests[0].answer == "Until nine."
    assert read(*spans, answer_call="last").requests[0].answer == "SAFE"


def test_a_conversation_that_is_carried_on_ends_with_the_answer(read):
    (found,) = read(
        span("t", "root", "CHAIN", "Sum?"),
        span("t", "one", "LLM", said("Sum?"), "five"),
        span("t", "two", "LLM", said("Sum?", "five", "In digits."), "5"),
    ).requests
    assert (found.question, found.answer) == ("Sum?", "5")


def test_a_failed_call_is_a_failure_only_if_it_was_not_tried_again(read):
    retried, failed, crashed = read(
        span("a", "root", "CHAIN", "One?"),
        span("a", "one", "LLM", "One?", error="429"),
        span("a", "two", "LLM", "One?", "Yes."),
        span("b", "root", "CHAIN", "Two?"),
        span("b", "rewrite", "LLM", "Rewrite: Two?", "two"),
        span("b", "answer", "LLM", "two", error="500"),
        span("c", "root", "CHAIN", "Three?", error="KeyError"),
        span("c", "answer", "LLM", "Three?", "Never sent."),
    ).requests
    assert (retried.answer, retried.error) == ("Yes.", None)
    assert (failed.answer, failed.response()) == (None, "500")
    assert (crashed.answer, crashed.error) == (None, "KeyError")


@pytest.mark.parametrize("number", [int, float, str])
def test_an_error_and_a_remote_parent_are_read_however_numbers_are_written(read, number):
    entry = span("t", "entry", "CHAIN", "Tyres?", "Half an ans", parent="elsewhere")
    entry |= {"flags": number(0x301), "status": {"code": number(2), "message": "Lost."}}
    failed, _ = read(entry, *request("u", "Bells?", "Yes.")).requests
    assert (failed.question, failed.answer) == ("Tyres?", None)


def test_tokens_count_once_and_are_unknown_if_a_call_has_none(read):
    def tokens(count):
        return {"llm__token_count__total": count}

    summed, partly = read(
        span("a", "root", "AGENT", "One?", "Yes.", **tokens(30)),
        span("a", "outer", "LLM", **tokens(10)),
        span("a", "inner", "LLM", parent="outer", **tokens(10)),
        span("a", "second", "LLM", **tokens(20)),
        span("a", "grader", "EVALUATOR"),
        span("a", "grading", "LLM", parent="grader", **tokens(500)),
        *request("b", "Two?", "No."),
        span("b", "streamed", "LLM"),
    ).requests
    assert (summed.tokens, partly.tokens) == (30, None)


def test_a_trace_without_its_first_span_is_lost_unless_the_export_left_all_of_them_out(read):
    cut = span("cut", "rewrite", "LLM", "Rewrite: Two?", "two")
    traces = read(*request("a", "One?", "Yes."), cut)
    assert ([r.id for r in traces.requests], list(traces.lost)) == (["a"], ["cut"])
    assert "first span is missing" in traces.notes()[-1]
    filtered = read(*(span(key, "app", "CHAIN", f"{key}?", "Yes.") for key in "ab"))
    assert len(filtered.requests) == 2
    called = span("b", "app", "CHAIN", "Two?", "No.") | {"kind": 2}
    assert not read(*request("a", "One?", "Yes."), called).lost


def test_health_checks_and_indexing_are_no_requests(read):
    traces = read(
        span("h", "root", None, error="503"),
        span("i", "root", "EMBEDDING", "A page."),
        span("a", "root", None),
        span("a", "database", None),
        span("a", "app", "CHAIN", {"question": "One?", "user": 7}, {"answer": "Yes.", "k": 3}),
    )
    assert [(r.question, r.answer) for r in traces.requests] == [("One?", "Yes.")]
    assert not traces.lost
    assert "no model call are left out: 2" in traces.notes()[0]
    assert "not used: 'user'" in traces.notes()[1]


@pytest.mark.parametrize(
    "content",
    [
        {"gen_ai__operation__name": "chat"},
        {"openinference__span__kind": "LLM", "given": "__REDACTED__", "gave": "__REDACTED__"},
        {"openinference__span__kind": "LLM", "given": "One?", "gave": "__REDACTED__"},
    ],
)
def test_content_capture_that_is_off_is_named(read, content):
    with pytest.raises(InputError, match=r"CAPTURE_MESSAGE_CONTENT=.*OPENINFERENCE_HIDE_INPUTS"):
        read(span("t", "root", None, **content))


def test_spans_may_come_in_any_order_twice_and_across_files(tmp_path):
    spans = [s for n in range(9) for s in request(f"t{n}", f"{n}?", f"{n}.", **rated(n % 2))]
    whole = read_traces([write(tmp_path / "whole.jsonl", spans)]).requests
    spans *= 2
    random.Random(0).shuffle(spans)
    for n in range(3):
        write(tmp_path / "parts" / f"{n}.jsonl", spans[n::3])
    assert [r.answer for r in whole] == [f"{n}." for n in range(9)]
    assert read_traces([tmp_path / "parts"]).requests == whole
    assert read_traces([tmp_path / "parts" / "*.jsonl"]).requests == whole


@pytest.mark.parametrize("broken", ['{"resourceSpans": [{"sco', '{"resourceSpans": [3]}', "oops"])
def test_a_broken_line_is_refused_or_on_request_named(tmp_path, broken):
    path = write(tmp_path / "t.jsonl", request("a", "One?", "Yes."), request("b", "Two?", "No."))
    path.write_text(path.read_text().replace("\n", f"\n{broken}\n", 1))
    with pytest.raises(InputError, match=r"t\.jsonl, line 2: .*--skip-broken"):
        read_traces([path])
    traces = read_traces([path], skip_broken=True)
    assert len(traces.requests) == 2
    assert traces.notes() == [
        "t.jsonl: Broken lines that are left out: 1.",
        "t.jsonl: These lines are broken: 'line 2 of t.jsonl'.",
    ]


@pytest.mark.parametrize(
    ("name", "by", "scores", "liked"),
    [
        ("user_feedback", "HUMAN", [1, 0], [True, False]),
        ("thumbs", "HUMAN", ["Thumbs up", "thumbs-down"], [True, False]),
        ("vote", "HUMAN", [1, 0, -1], [True, None, False]),
        ("rating", "HUMAN", [1, 3, 5], [False, None, True]),
        ("rating", "HUMAN", [4, 90], [None, None]),
        ("hallucination", "HUMAN", [1, 0], [None, None]),
        ("correctness", "LLM", [1, 0], [None, None]),
    ],
)
def test_only_peoples_feedback_on_a_known_scale_is_praise_or_a_complaint(
    read, name, by, scores, liked
):
    spans = [request(f"t{n}", "One?", "Yes.", **rated(s, name, by)) for n, s in enumerate(scores)]
    requests = read(*(each for trace in spans for each in trace)).requests
    assert [r.liked for r in requests] == liked
    assert all(len(r.feedback) == 1 for r in requests)


def test_a_streams_name_is_no_answer_and_nor_is_a_call_before_a_search(read):
    traces = read(
        span("a", "root", "CHAIN", "One?", "<generator object reply at 0x7f>"),
        span("a", "call", "LLM", "One?", "Yes."),
        span("b", "root", "CHAIN", "Two?"),
        span("b", "rewrite", "LLM", "Rewrite: Two?", "two"),
        span("b", "search", "RETRIEVER", "two", ["A page."]),
    )
    assert ([r.answer for r in traces.requests], list(traces.lost)) == (["Yes."], ["b"])
