"""The bundled study, the embedded model, and the records of real runs."""

import json
import shutil

import pytest
from loopback import verdict
from real_model import DOWNLOAD_BYTES, HUB_ID, LOCAL_NAME
from repository import ROOT

import judge
from judge.api.demo import demo_study, missing_models
from judge.views.downloads import download_notice


def small_demo():
    """Return the small demo and its folder, with the tests' model in place of the demo's own."""
    study, folder = demo_study(None, None, small=True)
    text = study.model_dump_json(exclude_defaults=True)
    swapped = text.replace(study.synthesis.model.name, LOCAL_NAME)
    return judge.Study.model_validate_json(swapped), folder


@pytest.mark.real_model
def test_a_demo_task_runs_on_the_real_embedded_model(capfd, tmp_path):
    study, folder = small_demo()
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    detail = judge.run_task(study, "cache-format")
    assert [bool(answer.answer and answer.context) for answer in detail.answers] == [True, True]
    assert all("cache" in answer.answer for answer in detail.answers)
    # The model's note on the file quotes the commit that added it.
    assert "synthesis/llm/cache.py: Add the provider" in detail.answers[1].context
    judged = [verdict for verdict in detail.verdicts if verdict.winner]
    assert len(detail.verdicts) == 4
    assert judged[0].call.served == HUB_ID
    assert judged[0].call.output_tokens > 10
    assert capfd.readouterr().out == ""  # the engine's own log would break --json


def test_a_folder_that_holds_no_model_stops_the_run(project, tmp_path):
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights" / "config.json").write_text("{}")
    with pytest.raises(judge.RunAborted, match="Model local/weights failed"):
        judge.run_study(project.study(judge="local/weights"))


@pytest.mark.real_model  # for its embedder
def test_the_demo_takes_other_models(provider, cli, monkeypatch):
    def write(asked):
        if "<evidence>" not in asked.text:
            return f"An answer to {asked.text[-40:]}"
        source = asked.text.partition("\n[")[2].partition("]")[0]
        return json.dumps({"claims": [{"text": asked.text[:60], "sources": [source]}]})

    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    provider.models = {"w": write, "j": lambda asked: verdict(2, 2, criteria=["correctness"])}
    result = json.loads(cli("demo", "--model", "openai/w", "--judge", "openai/j", "--json").stdout)
    assert result["comparisons"][0]["calls"]["ok"] == 14 * 2 * 2
    assert min(asked.body["max_tokens"] for asked in provider.requests) == 16_000
    assert result["run"]["gate"]["max_cut_off"] == 0.2


@pytest.mark.real_model  # asks the hub for the sizes
def test_the_size_of_the_download_is_known_before_anything_is_fetched(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    missing = missing_models(*small_demo())
    assert missing == {
        LOCAL_NAME: pytest.approx(DOWNLOAD_BYTES, rel=0.05),
        "local/Xenova/all-MiniLM-L6-v2": pytest.approx(91e6, rel=0.05),
    }
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_size_that_the_hub_did_not_give_is_not_counted_as_nothing():
    assert download_notice({"big": 3_420_000_000, "odd": None}, False).splitlines() == [
        "The first run downloads at least 3.4 GB from Hugging Face:",
        "  big: 3.4 GB",
        "  odd: the hub did not give its size",
    ]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("report", sorted(ROOT.glob("results/*/report.json")), ids=str)
def test_stored_reports_recompute_from_their_records(report, tmp_path):
    judge.analyze(report.parent, out=tmp_path)
    assert (tmp_path / "report.md").read_bytes() == report.with_suffix(".md").read_bytes()


def test_the_stored_demo_is_the_bundled_study_with_the_default_gate():
    study, _ = demo_study(None, None)
    manifest = json.loads((ROOT / "results" / "demo" / "manifest.json").read_text())
    assert judge.Study.model_validate(manifest["study"]).arms == study.arms
    assert manifest["study"]["gate"] == type(study.gate)().model_dump()
    for small in (False, True):
        assert "gate" not in demo_study(None, None, small)[0].model_dump(exclude_defaults=True)
    stored, bundled = (
        [json.loads(row)["question"] for row in (folder / "tasks.jsonl").read_text().splitlines()]
        for folder in (ROOT / "results" / "demo", ROOT / "tasks" / "demo")
    )
    assert stored == bundled


@pytest.mark.slow
def test_the_docs_give_the_stored_repository_studys_result(tmp_path):
    result = judge.analyze(ROOT / "results" / "repository", out=tmp_path).comparisons[0]
    assert (result.verdict, result.position.beats_chance) == ("inconclusive", False)
    assert (
        f"| {result.win_rate.estimate:.1%} [" in (ROOT / "docs/guides/repositories.md").read_text()
    )
    rate = result.by_tag["off-schema"].win_rate.estimate
    assert f"Off-schema: it has none | {rate:.1%}" in (tmp_path / "report.md").read_text()
