"""The verdicts of LLM Comparator and WildBench."""

import math

import pytest
from log_files import write

from judge.readers.verdicts.files import read_verdicts
from synthesis.core.errors import InputError


@pytest.fixture
def calls(tmp_path):
    def calls(content, *columns):
        frame = read_verdicts([write(tmp_path / "results.json", content)]).calls
        rows = frame[list(columns)].astype(object).to_numpy().tolist()
        return [
            tuple(None if isinstance(v, float) and math.isnan(v) else v for v in r) for r in rows
        ]

    return calls


def comparator(*examples):
    texts = {"output_text_a": "long", "output_text_b": "no", "tags": ["t"]}
    listed = [{"input_text": f"Q{n}", **texts, **example} for n, example in enumerate(examples)]
    return {"metadata": {}, "models": [{"name": "new"}, {"name": "old"}], "examples": listed}


def test_a_comparator_score_is_for_model_a_in_either_order(calls):
    ratings = [{"score": 1.5, "is_flipped": False}, {"score": 0.5, "is_flipped": True}]
    content = comparator({"score": 1.0, "individual_rater_scores": ratings})
    assert calls(content, "first", "share", "chars_first", "order_known", "repeat") == [
        ("new", 1.0, 4, True, 1),
        ("old", 0.0, 2, True, 1),
    ]


@pytest.mark.parametrize("scores", [(-1, 0.25, 0.3, None), (1, 3.25, 5, None)])
def test_a_comparator_example_without_ratings_is_one_call_of_unknown_order(calls, scores):
    content = comparator(*({"score": score, "individual_rater_scores": []} for score in scores))
    assert calls(content, "share", "order_known") == [(s, False) for s in (0.0, 0.5, 1.0, None)]


def test_a_comparator_input_that_comes_again_is_a_sample(calls):
    content = comparator({"score": 1, "input_text": "Q"}, {"score": -1, "input_text": "Q"})
    assert calls(content, "task", "sample") == [("Q", 1), ("Q", 2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (comparator({"score": 2}, {"score": 9}), "not clear which one is a tie"),
        (comparator({"score": 1}, {"score": "good"}), "in example 2, score must be a number"),
        (comparator({}), "a score is missing"),
        (comparator({"score": 1}) | {"models": ["a", "b"]}, "models must be"),
    ],
)
def test_a_comparator_file_is_refused_with_the_cause(calls, content, cause):
    with pytest.raises(InputError, match=rf"results\.json.*{cause}"):
        calls(content)


def test_wildbench_batch_results(calls):
    def row(task, first, second, winner, extent):
        outputs = {"x": "four", "y": "cut... (truncated)"}
        models = {"model_A": first, "model_B": second, "model_outputs": outputs}
        return {"session_id": task, "winner": winner, "extent": extent, **models}

    content = [row("a", "x", "y", "x", 2), row("b", "y", "x", "x", 1), row("c", "x", "y", "tie", 0)]
    assert calls(content, "task", "first", "share", "weight", "chars_first", "order_known") == [
        ("a", "x", 1.0, 2.0, 4, True),
        ("b", "y", 0.0, 1.0, None, True),
        ("c", "x", 0.5, 1.0, 4, True),
    ]
    with pytest.raises(InputError, match="the winner 'z' is none of"):
        calls([row("a", "x", "y", "z", 1)])


def test_wildbench_direct_results(calls):
    def row(choice):
        return {
            "session_id": choice,
            **{
                "generator": "x",
                "model_output": ["four"],
                "ref_generator": "y",
                "ref_output": "no",
            },
            "assignment": {"A": "y", "B": "x"},
            "eval_config": {"gpt": "big"},
            "parsed_result": {"choice": choice},
        }

    content = [row(choice) for choice in ("B++", "A+", "A=B", "N/A")]
    assert calls(content, "share", "weight") == [(0.0, 2.0), (1.0, 1.0), (0.5, 1.0), (None, 1.0)]
    assert set(calls(content, "first", "judge", "chars_first", "chars_second")) == {
        ("y", "big", 2, 4)
    }


def test_mt_benchs_judge_and_prompt_are_told_apart_in_csv(tmp_path):
    (path := tmp_path / "pairs.csv").write_text(
        "question_id,model_1,model_2,g1_winner,g2_winner,judge\n"
        """1,x,y,tie,tie,"['big', 'pair-v2']"\n2,x,y,tie,tie,"['big', 'pair-math']"\n"""
    )
    assert set(read_verdicts([path]).calls["judge"]) == {"big"}


@pytest.mark.parametrize("slip", ["old.", "\uff4f\uff4c\uff44"])
def test_an_arm_that_is_spelt_in_two_ways_is_no_third_arm(calls, slip):
    def rows(*arms):
        return [
            {"id": n, "model_a": a, "model_b": "new", "winner": "tie"} for n, a in enumerate(arms)
        ]

    assert calls(rows("old", "OLD"), "first") == [("old",), ("old",)]
    with pytest.raises(InputError, match="is also spelt 'old'"):
        calls(rows("old", slip))
