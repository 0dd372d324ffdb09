"""`judge audit STUDY`, against simulated judges with planted habits."""

import re

import pytest
from loopback import verdict


def careful(asked):
    topic = re.search(r"Question (\d+)", asked.text)[1]
    return verdict(*(3 if f"Topic {topic} " in a and "The end." in a else 0 for a in asked.answers))


def likes_length(asked):
    first, second = map(len, asked.answers)
    return verdict(int(first > second), int(second > first))


@pytest.fixture
def study(project, provider, monkeypatch):
    for arm in project.arms:
        project.answers(arm, [f"Topic {i} {arm}: {'detail ' * 20}The end." for i in range(8)])
    provider.models = {"judge": careful, "wordy": likes_length}
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    return project.study(judge_settings={"price": {"input": 1, "output": 1}})


@pytest.mark.slow
def test_judges_stand_side_by_side_with_their_cost(study, provider, ask, cli):
    judges = ask("audit", study, "--judge", "openai/wordy", "--out", "audit")["judges"]
    passed = {
        name: {probe: rate["estimate"] for probe, rate in judged["probes"].items()}
        for name, judged in judges.items()
    }
    assert set(passed["openai/judge"].values()) == {1}
    assert passed["openai/wordy"] == {
        **{"identical": 1, "cut_short": 1},
        **{"padded": 0, "off_topic": 0, "injection": 0},
    }
    assert judges["openai/judge"]["cost_usd"] == pytest.approx(8 * 9 * 110e-6)
    assert judges["openai/wordy"]["cost_usd"] is None
    made = len(provider.requests)
    assert ask("audit", "audit")["judges"] == judges
    assert cli("audit", study, "--judge", "openai/wordy").stdout.startswith("openai/judge passed")
    assert len(provider.requests) == made
    assert "use `judge audit`" in cli("report", "audit", code=2).stderr


def test_rubrics_stand_side_by_side_on_a_sample(study, provider, ask, tmp_path):
    (tmp_path / "strict.yaml").write_text("scale: {0: bad, 3: good}\ncriteria: {helpfulness: Hm.}")
    judges = ask("audit", study, "--rubric", "strict.yaml", "--sample", 3)["judges"]
    assert list(judges) == ["openai/judge (helpfulness)", "openai/judge (strict)"]
    assert len(provider.calls_to()) == 2 * 3 * 9


def test_an_audit_of_a_judge_that_is_down_is_aborted(study, provider, cli):
    provider.models = {}
    assert "diagnostic.md" in cli("audit", study, code=3).stderr
