"""Other people's real verdicts give the figures that they published, or that SciPy gives."""

import numpy as np
import pandas as pd
import pytest
from estimator_errors import hidden_labels
from scipy import stats

import judge

MODELS = ["gpt-4", "claude", "vicuna-13b", "gpt-3.5-turbo", "bard"]


def point(expected):
    return pytest.approx(expected, abs=0.001)


def ends(estimate):
    return pytest.approx([estimate["low"], estimate["high"]], abs=0.03)


def test_aletheores_wiki_study_is_inconclusive_and_has_slot_bias(public_data, ask):
    path = public_data / "aletheore" / "wiki_verdicts.csv"
    (result,) = ask("report", path, "--baseline", "repowise")["comparisons"]
    assert result["scores"] == point({"candidate": 2.003, "baseline": 1.772})
    assert result["preferences"] == {"candidate": 198, "baseline": 144, "tie": 18}
    assert (result["verdict"], result["tasks"]["scored"]) == ("inconclusive", 60)
    assert (result["delta"]["estimate"], result["win_rate"]["estimate"]) == point((0.231, 0.575))
    assert ends(result["delta"]) == [-0.171, 0.632]
    assert ends(result["win_rate"]) == [0.469, 0.681]
    assert result["delta"]["p"] == pytest.approx(0.26, abs=0.01)
    position = result["position"]
    assert [position[slot] for slot in ("first", "second", "tie")] == [197, 145, 18]
    assert position["consistency"] == point(140 / 180)
    assert result["noise"]["delta_by_repeat"] == point([0.225, 0.225, 0.242])
    assert result["noise"]["repeat_spread"] == point(0.808)
    assert any(reason.startswith("Slot bias") for reason in result["reasons"])


def test_its_calls_would_look_significant_if_each_were_a_task(public_data):
    calls = pd.read_csv(public_data / "aletheore" / "wiki_verdicts.csv")
    calls.assign(task=calls.index).to_csv("naive.csv")
    assert judge.analyze("naive.csv").comparisons[0].win_rate.p == point(0.004)


def test_seven_steady_tasks_are_still_inconclusive(public_data, ask):
    path = public_data / "aletheore" / "fallback_verdicts.csv"
    (result,) = ask("report", path, "--baseline", "repowise")["comparisons"]
    assert result["scores"] == point({"candidate": 2.857, "baseline": 2.0})
    assert result["noise"]["delta_by_repeat"] == point([0.857] * 3)
    assert (result["delta"]["n"], result["delta"]["p"]) == (7, 0.15625)
    assert (result["verdict"], result["noise"]["repeat_spread"]) == ("inconclusive", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "natural", "everywhere", "failed"),
    [
        ("gpt-4", (0.955, 0.95), (0.8449, 0.512), 0),
        ("gpt-3.5-turbo-0301", (0.840, 0.78), (0.4809, 0.671), 0),
        ("gpt-3.5-turbo-0613", (0.815, 0.71), (0.3998, 0.647), 0),
        ("llama-2", (0.805, 0.79), (0.4426, 0.560), 2),
        ("falcon", (0.740, 0.52), (0.5644, 0.776), 0),
    ],
)
def test_llmbar_judges(public_data, ask, name, natural, everywhere, failed):
    files = public_data / "llmbar" / f"{name}.csv", "--labels", public_data / "llmbar" / "gold.csv"
    (part,) = ask("audit", *files, "--tag", "natural")["judges"].values()
    assert (part["accuracy"]["estimate"], part["consistency"]) == point(natural)
    (whole,) = ask("audit", *files)["judges"].values()
    assert (whole["accuracy"]["estimate"], whole["first_slot_rate"]) == point(everywhere)
    assert whole["calls"]["failed"] == failed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (["verdicts.csv", "--judge", "gpt-4"], [0.8563, 0.7086, 0.3484, 0.3422, 0.2445]),
        (["verdicts.csv"], [0.7498, 0.6617, 0.3934, 0.3755, 0.3195]),
        (["human.csv"], [0.8219, 0.6891, 0.3891, 0.3141, 0.2859]),
    ],
)
def test_vicuna_win_rates(public_data, ask, source, expected):
    arms = ask("rank", public_data / "vicuna80" / source[0], *source[1:])["arms"]
    assert list(arms) == MODELS
    assert [arm["win_rate"]["estimate"] for arm in arms.values()] == point(expected)


@pytest.mark.slow
def test_vicuna_judges_against_people(public_data, ask):
    folder = public_data / "vicuna80"
    judges = ask("audit", folder / "verdicts.csv", "--labels", folder / "human.csv")["judges"]
    judges = [judges[name] for name in MODELS]
    assert [j["accuracy"]["estimate"] for j in judges] == point(
        [0.6425, 0.6069, 0.5088, 0.6206, 0.5531]
    )
    assert [j["kappa"] for j in judges] == point([0.412, 0.329, 0.137, 0.389, 0.218])
    own = [j["self_judging"]["judges"][0] for j in judges]
    assert [each["raw_difference"]["estimate"] for each in own] == point(
        [0.034, -0.019, 0.052, 0.036, 0.077]
    )
    assert not any(each["accused"] for each in own)


@pytest.mark.slow
def test_vicuna_judges_against_each_other(public_data, tmp_path):
    path = public_data / "vicuna80" / "verdicts.csv"
    rates = {name: judge.rank(path, judge=name).arms for name in MODELS}
    own_minus_others = [
        rates[name][name].win_rate.estimate
        - np.mean([rates[other][name].win_rate.estimate for other in MODELS if other != name])
        for name in MODELS
    ]
    assert own_minus_others == point([0.133, 0.011, 0.060, -0.032, 0.054])


def candidate_wins(table, candidate):
    share = table["winner"].map({"first": 1, "tie": 0.5, "second": 0})
    return share.where(table["first"] == candidate, 1 - share).groupby(table["task"]).mean()


@pytest.mark.slow
def test_a_quarter_of_the_labels_holds_the_full_label_win_rate(public_data, ask, tmp_path):
    folder = public_data / "vicuna80"
    verdicts, votes = pd.read_csv(folder / "verdicts.csv"), pd.read_csv(folder / "human.csv")
    coverage = []
    for pair in sorted(
        {tuple(sorted(p)) for p in zip(votes["first"], votes["second"], strict=True)}
    ):
        judged, voted = (
            candidate_wins(t[t["first"].isin(pair) & t["second"].isin(pair)], pair[1])
            for t in (verdicts, votes)
        )
        labels = (np.sign(voted.round(9) - 0.5).to_numpy() + 1) / 2
        coverage.append(hidden_labels(labels, judged.to_numpy(), 200))
    assert len(coverage) == 10
    assert min(coverage) >= 0.93

    votes[votes["task"] % 4 == 0].to_csv(tmp_path / "labels.csv", index=False)
    arms = "--baseline", pair[0], "--candidate", pair[1]
    report = ask("report", folder / "verdicts.csv", *arms, "--labels", "labels.csv")
    (result,) = report["comparisons"]
    assert (
        result["corrected_win_rate"]["low"] < labels.mean() < result["corrected_win_rate"]["high"]
    )
    assert (result["labels"]["win_rate"]["n"], result["corrected_win_rate"]["n"]) == (20, 80)


@pytest.mark.parametrize(("version", "failed"), [("1106", 2), ("0125", 22)])
def test_failed_calls_are_counted_and_not_scored(public_data, ask, version, failed):
    path = public_data / "repeats" / f"gpt-3.5-turbo-{version}.csv"
    (audit,) = ask("audit", path)["judges"].values()
    assert audit["calls"] == {"ok": 576 - failed, "failed": failed}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("model", "percent", "se"),
    [("alpaca-7b", 26.4596, 1.5357), ("gpt-3.5-turbo-1106_concise", 7.4159, 0.8374)],
)
def test_alpaca_eval(public_data, ask, model, percent, se):
    path = public_data / "alpaca_eval" / f"{model}_annotations.json"
    (result,) = ask("report", path)["comparisons"]
    rate = result["win_rate"]
    assert (100 * rate["estimate"], 100 * rate["se"]) == point((percent, se))
    assert (result["candidate"], result["verdict"]) == (model, "worse")
    assert result["position"]["first"] is None


@pytest.mark.slow
def test_arena_hard_battles(public_data, ask):
    path = public_data / "arena_hard" / "battles.jsonl"
    results = {each["candidate"]: each for each in ask("report", path)["comparisons"]}
    rows = pd.read_json(path, lines=True)
    for model, pooled, by_task in [
        ("gpt-4-0613", 0.379, 0.3835),
        ("gpt-3.5-turbo-0125", 0.233, 0.2778),
    ]:
        result, rate = results[model], results[model]["pooled_win_rate"]
        assert (rate["estimate"], result["win_rate"]["estimate"]) == point((pooled, by_task))
        assert result["position"]["first"] is None
        wins = rows[rows["model_b"] == model]["winner"].map({"model_a": 0, "model_b": 1})
        as_if_independent = 2 * 1.96 * stats.sem(wins.fillna(0.5))
        assert (rate["high"] - rate["low"]) / as_if_independent == pytest.approx(1.7, abs=0.25)


@pytest.mark.parametrize(
    "name", ["arena_hard/judgments_sample.jsonl", "mt_bench/pair_judgments_sample.jsonl"]
)
def test_swapped_formats_give_both_orders(public_data, name):
    path = public_data / name
    results = judge.analyze(path).comparisons
    rows = len(path.read_text().splitlines())
    assert sum(each.calls.ok + each.calls.failed for each in results) == 2 * rows
    assert all(each.pairs.one_order == 0 for each in results)
