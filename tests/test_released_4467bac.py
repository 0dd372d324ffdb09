"""What users stored under commit 4467bac opens whole, and gives the figures that it gave then."""

import json
import shutil
from pathlib import Path

import diskcache
import pytest
from loopback import fair_judge, quality
from test_format1 import figures

import judge

STORED = Path(__file__).with_name("released_4467bac")
# The address is a part of each cache key. Nothing listens there, so a cache miss fails the test.
ADDRESS = "http://127.0.0.1:47811/v1"
# A drift check is made now, and at another address.
VARIES = ("/at", "/setup_changes")


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def judges(provider, monkeypatch):
    """Serves the judge that the stored runs had, which also grades."""

    def compares_or_grades(asked):
        if asked.answers:
            return fair_judge(asked)
        return json.dumps({"reasoning": "-", "result": "yes" if quality(asked.text) > 1 else "no"})

    provider.models = dict.fromkeys(["simulated-judge", "simulated-second"], compares_or_grades)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    return provider


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("figures/*.json")))
def test_a_command_gives_every_figure_that_it_gave(ask, judges, name):
    then = json.loads(Path("figures", f"{name}.json").read_text())
    before = dict(figures(then["result"]))
    now = dict(figures(ask(*then["command"], code=then["exit_code"])))
    before = {path: value for path, value in before.items() if not path.startswith(VARIES)}
    assert len(before) > 20
    assert {path: now.get(path, "gone") for path in before} == pytest.approx(before)


@pytest.mark.parametrize("name", ["compared", "sampled", "stopped", "stopped_grading", "refitted"])
def test_a_finished_run_is_still_its_study_and_needs_no_call(judges, name):
    records = {path: path.read_bytes() for path in Path(name).glob("*.jsonl")}
    report = judge.run_study(f"{name}.yaml", out=name)
    assert (report.run.complete, judges.requests) == (True, [])
    assert {path: path.read_bytes() for path in records} == records


def test_the_frozen_study_is_still_the_frozen_one():
    assert judge.run_study("compared.yaml", out="compared").registration.exploratory is False


def test_stored_grades_stay_as_they_were_given():
    # That release passed "vitamin C" for "vitamin A", and failed the answers in Chinese.
    failing = judge.analyze("graded").grades["bot"]["mentions"].failing
    assert "t2" in {each.task for each in failing}
    assert "t0" not in {each.task for each in failing}


def test_an_interrupted_run_resumes_with_no_repeated_call(judges):
    study = Path("interrupted.yaml")
    study.write_text(study.read_text().replace("max_calls: 20", "max_calls: 200"))
    judged = len(Path("interrupted/verdicts.jsonl").read_bytes().splitlines())
    assert judge.run_study(study, out="interrupted").run.complete
    assert 0 < judged == 96 - len(judges.calls_to("simulated-second"))


@pytest.mark.parametrize("name", ["sampled", "probability"])
def test_the_cache_answers_every_call_whose_prompt_is_unchanged(monkeypatch, name):
    with diskcache.Cache("cache") as cache:
        for row in map(json.loads, Path("cache.jsonl").read_text().splitlines()):
            cache[row["key"]] = row["value"]
    monkeypatch.setenv("OPENAI_BASE_URL", ADDRESS)
    usage = judge.run_study(f"{name}.yaml", out="again").run.usage.values()
    assert sum(used.cached for used in usage) == sum(used.calls for used in usage) >= 48
