"""What users stored under commit 4467bac opens whole, and gives the figures that it gave then."""

import json
import shutil
from pathlib import Path

import diskcache
import pytest
from loopback import fair_judge, quality
from repository import TESTS
from test_format1 import figures

import judge

STORED = TESTS / "released_4467bac"
# The address is a part of each cache key. Nothing listens there, so a cache miss fails the test.
ADDRESS = "http://127.0.0.1:47811/v1"
# A drift check is made now, and at another address.
VARIES = ("/at", "/setup_changes")


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def stored_cache(stored, monkeypatch):
    with diskcache.Cache("cache") as cache:
        for row in map(json.loads, Path("cache.jsonl").read_text().splitlines()):
            cache[row["key"]] = row["value"]
    monkeypatch.setenv("OPENAI_BASE_URL", ADDRESS)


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


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("figures/*.json")))
def test_a_command_gives_every_figure_that_it_gave(ask, judges, name):
    then = json.loads(Path("figures", f"{name}.json").read_text())
    before = dict(figures(then["result"]))
    now = dict(figures(ask(*then["command"], code=then["exit_code"])))
    before = {path: value for path, value in before.items() if not path.startswith(VARIES)}
    assert len(before) > 20
    assert {path: now.get(path, "gone") for path in before} == pytest.approx(before)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("name", ["compared", "sampled", "stopped", "stopped_grading", "refitted"])
def test_a_finished_run_is_still_its_study_and_needs_no_call(judges, name):
    records = {path: path.read_bytes() for path in Path(name).glob("*.jsonl")}
    report = judge.run_study(f"{name}.yaml", out=name)
    assert (report.run.complete, judges.requests) == (True, [])
    assert {path: path.read_bytes() for path in records} == records


@pytest.mark.slow
@pytest.mark.parametrize("name", ["stopped", "picked", "stopped_grading"])
def test_a_stopped_run_without_its_report_ends_where_it_did(name):
    then = judge.analyze(name)
    Path(name, "report.json").unlink()
    now = judge.analyze(name)
    assert (now.comparisons, now.grades, now.best) == (then.comparisons, then.grades, then.best)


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


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sampled", "probability"])
def test_the_cache_answers_every_call_whose_prompt_is_unchanged(stored_cache, name):
    usage = judge.run_study(f"{name}.yaml", out="again").run.usage.values()
    assert sum(used.cached for used in usage) == sum(used.calls for used in usage) >= 48


def fields_asked_for(requests):
    """Returns the names for the reason in these requests' prompts, and in their schemas."""
    return {
        name
        for asked in requests
        for part in (asked.body["messages"][0]["content"], asked.body.get("response_format"))
        for name in ("reasoning", "explanation")
        if name in str(part).casefold()
    }


@pytest.mark.slow
def test_a_stored_folder_keeps_its_prompt(judges):
    study = Path("interrupted.yaml")
    study.write_text(study.read_text().replace("max_calls: 20", "max_calls: 200"))
    judge.run_study(study, out="interrupted")
    for anchors in ("pair_anchors", "answer_anchors"):
        assert "words the grader's prompt" not in str(judge.drift.check(anchors).setup_changes)
    assert fields_asked_for(judges.requests) == {"reasoning"}


@pytest.mark.slow
def test_a_stored_folder_that_lacks_records_finds_them_in_the_cache(stored_cache):
    for name in ("verdicts", "grades"):
        Path("compared", f"{name}.jsonl").unlink()
    usage = judge.run_study("compared.yaml", out="compared").run.usage
    assert all(usage[stage].cached == usage[stage].calls > 0 for stage in ("judging", "grading"))


@pytest.mark.slow
def test_a_new_run_of_a_frozen_study_asks_for_an_explanation(judges):
    judges.models["simulated-writer"] = lambda asked: f"quality=2 for {asked.text}"[:38]
    report = judge.run_study("compared.yaml", out="again")
    assert report.registration.exploratory is False
    assert fields_asked_for(judges.requests) == {"explanation"}


@pytest.mark.slow
def test_drift_between_a_stored_run_and_a_new_one_names_the_other_prompt(judges):
    judge.run_study("stopped.yaml", out="again")
    [change] = judge.drift.compare("stopped", "again").setup_changes
    assert "asked for `reasoning` in one run" in change


def test_a_run_that_follows_a_stored_one_takes_no_verdict_of_the_other_prompt(judges, monkeypatch):
    monkeypatch.setattr(judge.Study, "has_changeable_arms", True)
    report = judge.run_study("stopped.yaml", out="stopped")
    assert Path("stopped/earlier/1/verdicts.jsonl").exists()
    assert len(judges.calls_to("simulated-judge")) == report.run.usage["judging"].calls > 0


@pytest.mark.parametrize(("refusals", "field"), [(1, "reasoning"), (20, "explanation")])
def test_a_run_whose_prompt_was_refused_goes_on_with_todays_prompt(judges, refusals, field):
    study, verdicts = Path("interrupted.yaml"), Path("interrupted/verdicts.jsonl")
    study.write_text(study.read_text().replace("max_calls: 20", "max_calls: 200"))
    rows = [json.loads(line) for line in verdicts.read_text().splitlines()]
    rows[:refusals] = [row | {"failure": "refused"} for row in rows[:refusals]]
    verdicts.write_text("".join(json.dumps(row) + "\n" for row in rows))
    report = judge.run_study(study, out="interrupted")
    assert (report.run.complete, fields_asked_for(judges.requests)) == (True, {field})
    assert ("refused its prompt" in str(report.doubts)) == (field == "explanation")


def test_history_calls_another_wording_of_the_prompt_a_change_of_judge(judges, ask):
    shutil.copytree("stopped", "runs/then")
    judge.run_study("stopped.yaml", out="runs/now")
    assert [run["changed"] for run in ask("history", "runs")["runs"]] == [[], ["judge"]]
