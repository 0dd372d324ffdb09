"""What is measured beside the judge: key facts, ledgers, declined tasks and ranked lists."""

from pathlib import Path

import pytest

import judge
from judge.assessors.checks.key_facts import key_fact_coverage
from judge.readers.tables.outside_scores import read_ranked


@pytest.mark.parametrize(
    ("fact", "answer", "is_stated"),
    [
        ("2024-03-04", "On March 4th, 2024.", True),
        ("2024-03-04", "On 14 March 2024.", False),
        ("src/app/core.py", "Only `core.py` does.", True),
        ("src/app/__init__.py", "tests/__init__.py", False),
        ("Café Team", "the CAFE team", True),
        ("tax", "the syntax", False),
        (
            "Retry bounced mail after an hour",
            "It will retry mail that bounced after one hour.",
            True,
        ),
        ("Retry bounced mail after 3 hours", "Retry bounced mail after 4 hours.", False),
        ("東京", "首都は東京です", True),
    ],
)
def test_a_key_fact_is_found_by_its_words(fact, answer, is_stated):
    assert key_fact_coverage(answer, [fact]) == is_stated


def test_key_fact_coverage_is_paired_and_set_against_the_judge(project):
    rows = ({"id": f"t{i}", "question": f"Q{i}?", "key_facts": ["red", "blue"]} for i in range(8))
    project.rows("tasks.jsonl", rows)
    project.answers("old", [f"{i} red quality=1" for i in range(8)])
    project.answers("new", [f"{i} {'red blue' if i < 6 else ''} quality=2" for i in range(8)])
    measure = judge.run_study(project.study()).comparisons[0].measures["key_fact_coverage"]
    assert [each.estimate for each in dict(measure).values()] == [0.5, 0.75, 0.25, 0.75]


def test_the_cross_source_advantage_is_given_in_points_and_percent(project, cli):
    tags = ["cross-source"] * 4 + ["off-schema"] * 4
    project.plant(old=[2] * 8, new=[3] * 4 + [1] * 4)
    project.rows(
        "tasks.jsonl", ({"id": f"t{i}", "question": f"Q{i}", "tags": t} for i, t in enumerate(tags))
    )
    result = judge.run_study(project.study()).comparisons[0]
    parts = result.cross_source_advantage, result.off_schema
    assert [(part.delta.estimate, part.relative_delta) for part in parts] == [(1, 0.5), (-1, -0.5)]
    assert "+50.0%" in cli("run", "study.yaml").stdout


@pytest.mark.slow
def test_a_declined_task_counts_against_coverage_and_is_no_zero(project):
    project.answers("new", ["I don't know.", "[declined]", *(f"{i} quality=2" for i in range(6))])
    Path("ledger.csv").write_text(
        "ID;Correct;Facts found;Tokens;Cost\n"
        "t2;declined;;;\nt3;TRUE;2;1.200;0,5\nt4;no;1;800;\nt5;;;;\nTotal;;3;;"
    )
    project.arms["new"] |= {"declines": "i don't know", "ledger": "ledger.csv"}
    report = judge.run_study(project.study(claim={"min_effect": -2}))
    (result,) = report.comparisons
    assert (result.tasks.planned, result.tasks.scored, result.delta.estimate) == (8, 5, 1)
    means = {name: (m.candidate.estimate, m.candidate.n) for name, m in result.measures.items()}
    assert means == {
        "answered": (5 / 8, 8),
        "ledger_correct": (0.5, 2),
        "ledger_facts_found": (1.5, 2),
        "ledger_tokens": (1000, 2),
        "ledger_cost_usd": (0.5, 1),
    }
    assert result.measures["ledger_correct"].baseline is None
    assert report.notes == ["The ledger of new has ids that are no task's: Total."]
    assert (report.is_valid, report.claim.status) == (True, "pending_evidence")


def test_an_arm_that_declines_everything_has_no_verdict(project):
    project.answers("new", ["[declined]"] * 8)
    (result,) = judge.run_study(project.study()).comparisons
    assert (result.verdict, result.measures["answered"].candidate.estimate) == ("invalid", 0)


def test_flasks_ranked_lists_give_the_published_figures(public_data, ask):
    names = ["flask_tasks", "flask_ranked_repowise", "flask_ranked_aletheore"]
    result = ask("retrieval", *(public_data / "aletheore" / f"{name}.jsonl" for name in names))
    found = [[32 * system[f"top{k}"] for k in (1, 3, 5)] for system in result["systems"].values()]
    assert found == [[9, 18, 18], [23, 30, 32]]
    assert result["systems"][names[2]]["mrr"] == pytest.approx(0.832, abs=0.001)
    assert result["comparisons"][0]["differences"]["top1"]["estimate"] == 14 / 32


@pytest.fixture
def lists(project):
    gold = [["a.py", "b.py"], ["c.py"], ["a.py"], []]
    project.rows(
        "gold.jsonl",
        (
            {"id": i, "question": "Q", "relevant": g, "tags": f"k{i % 2}"}
            for i, g in enumerate(gold)
        ),
    )
    rows = [
        {"id": 0, "ranked": ["x", "./b.py"], "latency_ms": 100, "truncated": True, "tokens": 30},
        {"id": 1, "ranked": [], "latency_ms": 300, "truncated": False},
        {"id": 3, "ranked": ["x"]},
    ]
    project.rows("mine.jsonl", rows)
    return "retrieval", "gold.jsonl", "mine.jsonl"


def test_an_empty_denominator_is_null_and_a_missing_list_no_zero(lists, ask):
    system = ask(*lists, "--k", 2)["systems"]["mine"]
    names = ["top1", "top3", "mrr", "recall", "precision", "tokens", "truncation_rate"]
    assert [system[name] for name in names] == [0, 0.5, 0.25, 0.25, 0.5, 30, 0.5]
    assert (system["latency_p50_s"], system["missing"], system["coverage"]) == (0.2, ["2"], 0.75)
    assert (system["intervals"]["precision"]["n"], system["intervals"]["top2"]["n"]) == (1, 2)
    assert "precision" not in system["by_tag"]["k1"]


@pytest.mark.parametrize(
    ("option", "threshold", "status"),
    [
        ("--max", "latency_p95_s=0.3", "passed"),
        ("--min", "coverage=1", "failed"),
        ("--min", "top3=0.4", "pending_evidence"),
    ],
)
def test_thresholds_make_a_claim(lists, ask, option, threshold, status):
    assert (
        ask(*lists, "--min", "coverage=0.7", option, threshold, code=int(status != "passed"))[
            "claim"
        ]["status"]
        == status
    )


@pytest.mark.slow
def test_gold_items_must_be_in_the_pinned_corpus(lists, repo, cli):
    repo.commit("Start", {"a.py": "", "b.py": ""})
    repo.commit("Add c", {"c.py": ""})
    cli(*lists, "--corpus", repo.folder)
    refusal = cli(*lists, "--corpus", repo.folder, "--ref", "HEAD~1", code=2).stderr
    assert "task '1': the relevant item 'c.py' is not in the corpus" in refusal


@pytest.mark.parametrize("written", ["1250.5", "1,250.5", "1.250,5", "1 250,5"])
def test_a_latency_may_have_its_thousands_marked(tmp_path, written):
    (tmp_path / "r.tsv").write_text(f"id\tranked\tlatency_ms\n1\ta\t{written}")
    assert read_ranked(tmp_path / "r.tsv")["1"].latency_s == 1.2505
    (tmp_path / "r.tsv").write_text("id\tranked\tlatency_ms\n1\ta\t1,250")
    with pytest.raises(judge.InputError, match="could be whole or a decimal"):
        read_ranked(tmp_path / "r.tsv")


def test_accents_match_however_they_are_encoded(project, ask):
    project.rows("gold.jsonl", [{"id": "caf\u00e9", "relevant": ["\u00e9.py"]}])
    project.rows("mine.jsonl", [{"id": "cafe\u0301", "ranked": ["e\u0301.py"]}])
    assert ask("retrieval", "gold.jsonl", "mine.jsonl")["systems"]["mine"]["top1"] == 1


def test_a_threshold_does_not_pass_on_a_part_of_the_tasks(lists, ask):
    claim = ask(*lists, "--min", "top3=0", code=1)["claim"]
    assert claim["reasons"] == ["mine has a list for only 75% of the tasks."]


def test_a_system_does_not_pass_by_leaving_out_the_lists_that_would_miss(project):
    project.rows("gold.jsonl", ({"id": i, "question": "Q", "relevant": ["a"]} for i in range(100)))
    project.rows("mine.jsonl", ({"id": i, "ranked": ["a" if i < 70 else "x"]} for i in range(80)))

    def status(**floors):
        return judge.score_retrieval("gold.jsonl", ["mine.jsonl"], at_least=floors).claim.status

    assert status(top1=0.75) == "pending_evidence"
    assert status(top1=0.6) == status(top1=0.75, coverage=0.8) == "passed"


def test_one_declined_task_is_shown_as_such_and_is_no_failure(project, cli):
    project.answers("new", ["[declined]"] * 8)
    assert "Declined." in cli("run", project.study(), "--task", "t0").stdout
