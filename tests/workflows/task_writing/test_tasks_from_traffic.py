"""`judge tasks` on traffic: what it draws, what it hides, and what it says."""

import csv
import json
import random
from collections import Counter
from pathlib import Path

import openpyxl
import pytest
from otlp_files import rated, request, span, write
from PIL import Image

import judge
from judge.readers.tables.tasks import read_tasks
from judge.workflows import meaning
from judge.workflows.task_writing import from_traffic

THINGS = """helmet saddle pump lamp bell basket lock pedal chain mirror bottle jacket glove tyre
    rack fender stand trailer seat horn grip spoke valve cable brake""".split()  # noqa: SIM905


@pytest.fixture(autouse=True)
def no_embedder(monkeypatch):
    Path("empty").mkdir()
    missing = meaning.EMBEDDER.model_copy(update={"name": "local/empty"})
    monkeypatch.setattr(meaning, "EMBEDDER", missing)


def asked(*questions, **more):
    return [{"question": question, "answer": "Gladly.", **more} for question in questions]


def tasks_of(rows, out="tasks.jsonl", **options):
    numbered = ({"id": f"r{number}", **row} for number, row in enumerate(rows))
    Path("traffic.jsonl").write_text("".join(json.dumps(row) + "\n" for row in numbered))
    result = judge.tasks("traffic.jsonl", out=out, **options)
    return read_tasks(Path(out)), result


def three_topics():
    refunds = [f"Refund money back for the {thing}" for thing in THINGS]
    repairs = [f"Workshop repair appointment for the {thing}" for thing in THINGS]
    parcels = [f"Parcel delivery late with the {thing}" for thing in THINGS]
    return asked(*refunds * 36, *repairs * 9, *parcels)


def test_a_rare_topic_is_drawn_and_both_shares_are_told():
    tasks, result = tasks_of(three_topics(), count=27, topics=3)
    drawn = Counter((task.question.split()[0], *task.tags) for task in tasks)
    assert drawn == {
        ("Refund", "topic:back-money"): 16,
        ("Workshop", "topic:appointment-repair"): 8,
        ("Parcel", "topic:delivery-late"): 3,
    }
    assert [each.traffic_share for each in result.tags] == pytest.approx([36 / 46, 9 / 46, 1 / 46])
    assert [each.share for each in result.tags] == pytest.approx([16 / 27, 8 / 27, 3 / 27])
    assert result.dropped == {"near-duplicates": 1075, "not drawn": 48}
    assert "from shared words, not from meaning" in result.notes[0]
    assert not any(task.reference or task.columns for task in tasks)


def test_the_seed_alone_decides_the_sample():
    rows = [{"id": f"q{number}", **row} for number, row in enumerate(three_topics())]

    def ids(out, seed):
        random.Random(out).shuffle(rows)
        return {task.id: task.tags for task in tasks_of(rows, out, count=12, seed=seed)[0]}

    assert ids("a.jsonl", 1) == ids("b.jsonl", 1) != ids("c.jsonl", 2)


def test_only_wording_that_cannot_change_the_answer_makes_a_duplicate():
    same = ["Cancel order 17.", "cancel  ORDER 17", "Hi, please cancel order 17. Thanks!"]
    others = ["Do not cancel order 17.", "Cancel order 18.", "Cancel order 1.7", "Is C++ ok?"]
    others += ["Is C# ok?", "From Oslo to Rome", "From Rome to Oslo", "Hello!", "Thanks!"]
    mails = ["Mail it to kim@example.com", "Mail it to lee@example.org"]
    tasks, result = tasks_of(asked(*same, *others, *mails))
    assert [task.question for task in tasks][1:] == [*others, "Mail it to [email]"]
    assert result.dropped == {"near-duplicates": 3}


def test_one_question_about_different_documents_is_no_duplicate():
    rows = [*asked("Summarise it.", context="One."), *asked("Summarise it.", context="Two.")]
    assert [task.columns for task in tasks_of(rows)[0]] == [
        {"context": "One."},
        {"context": "Two."},
    ]


def test_a_question_that_comes_with_a_thousand_numbers_does_not_crowd_out_the_others():
    orders = [f"Where is order {number}?" for number in range(1000)]
    tasks, _ = tasks_of(asked(*orders, *(f"Which {thing} fits?" for thing in THINGS)), count=26)
    assert sum("order" in task.question for task in tasks) == 4


def test_failures_are_kept_and_take_a_fifth_at_most():
    failed = asked(*(f"Rent a {thing}?" for thing in THINGS), answer="")
    tasks, result = tasks_of([*three_topics(), *failed], count=20)
    assert [task.question[:4] for task in tasks if "failed" in task.tags] == ["Rent"] * 4
    assert result.tags[-1].traffic_share == pytest.approx(25 / 1175)


def test_a_later_turn_has_its_history_and_its_session_s_group():
    rows = [
        *asked("Do you sell tandems?", answer="Yes, two kinds.", session_id="s1"),
        *asked("Do you sell trailers?", answer="One.", session_id="s2"),
        *asked("How much?", session_id="s1"),
        *asked("How much?", session_id="s2"),
    ]
    tasks, result = tasks_of(rows)
    assert [task.group for task in tasks] == ["s1", "s2", "s1", "s2"]
    assert tasks[2].question_text() == (
        "user: Do you sell tandems?\n\nassistant: Yes, two kinds.\n\nuser: How much?"
    )
    assert (result.tasks, result.units) == (4, 2)


def test_nothing_personal_is_written_or_printed(cli):
    private = ["kimberly@example.com", "4111 1111 1111 1111", "415-555-0132", "Tr0ub4dor3"]
    said = "Mail {}, card {}, phone {}, password={} on 2026-03-14".format(*private)
    rows = asked(*(f"{said} {thing}" for thing in THINGS[:6]), answer=said, context=said)
    rows = [row | {"session_id": private[0], "mobile": 4155550132} for row in rows]
    tasks, _ = tasks_of([*rows, *asked("Hello", id=private[0], session_id="+14155550132")])
    output = cli("tasks", "traffic.jsonl", "--out", "again.csv", "--verbose").output
    everything = output + Path("tasks.jsonl").read_text() + Path("again.csv").read_text()
    assert not [each for each in [*private, "kimberly", "4155550132"] if each in everything]
    assert "2026-03-14" in tasks[0].question
    assert len({task.group for task in tasks}) == 2


@pytest.mark.parametrize("suffix", [".json", ".csv", ".tsv", ".xlsx"])
def test_every_format_reads_back_the_same_and_holds_no_formula(suffix):
    texts = ["=1+1", "- a list\n- of two", '@shop "hi",\tthere', "パンク修理", "007", "bell\x07"]
    rows = [*asked(*texts), *asked("First", "Second", session_id="=s")]
    expected, _ = tasks_of(rows)
    tasks, _ = tasks_of(rows, f"new/tasks{suffix}")
    assert tasks == expected
    assert [task.question for task in tasks[:6]] == texts
    if suffix == ".xlsx":
        sheet = openpyxl.load_workbook("new/tasks.xlsx").active
        assert not [cell for row in sheet for cell in row if cell.data_type == "f"]
    if suffix == ".csv":
        with Path("new/tasks.csv").open(encoding="utf-8-sig", newline="") as file:
            assert not [c for row in csv.reader(file) for c in row if c.startswith((*"=+-@",))]


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("traffic.jsonl", "already exists"),
        ("tasks.txt", "ends in one of .jsonl"),
        ("tasks.xlsx", "Excel would cut"),
    ],
)
def test_a_file_is_never_replaced_or_cut(cli, out, message):
    Path("traffic.jsonl").write_text(before := json.dumps({"question": "long " * 7000}))
    assert message in cli("tasks", "traffic.jsonl", "--out", out, code=2).stderr
    assert Path("traffic.jsonl").read_text() == before
    assert not list(Path().glob("tasks.*"))


def test_a_table_s_ratings_and_errors_become_tags_and_no_columns():
    rows = [*asked("One?", rating=5), *asked("Two?", rating=1), *asked("Three?", error="Timeout")]
    tasks, result = tasks_of([*rows, *asked("one", rating=3, error="", language="en")])
    assert [task.tags[1:] for task in tasks] == [(), ("complaint",), ("failed",), ()]
    assert {name for task in tasks for name in task.columns} == {"language"}
    assert "left out: answer, error, rating" in result.notes[-1]


def shop_traces():
    passage = {"retrieval.documents.0.document.content": "Returns: write to shop@example.com"}
    return write(
        Path("traces.jsonl"),
        request("a", "Do you sell tandems?", "Yes.", session__id="s"),
        request(
            "b", "Send the price to kim@example.com", "Sent to kim@example.com.", session__id="s"
        ),
        request("c", "Can I return it?", "No.", **rated("thumbs_down")),
        [span("c", "search", "RETRIEVER", **passage)],
        request("d", "Do you rent bikes?", None, error="Timeout"),
        request("e", "can i return it", "Yes.", **rated("thumbs_up")),
        request("f", None, None),
    )


def test_traces_give_history_context_failures_and_complaints():
    result = judge.tasks(shop_traces(), out="tasks.jsonl")
    tasks = {task.id: task for task in read_tasks(Path("tasks.jsonl"))}
    assert {key: task.tags[1:] for key, task in tasks.items()} == {
        "a": (),
        "b": (),
        "c": ("complaint",),
        "d": ("failed",),
    }
    assert [turn["content"] for turn in tasks["b"].question] == [
        *("Do you sell tandems?", "Yes.", "Send the price to [email]")
    ]
    assert tasks["c"].columns == {"context": "Returns: write to [email]"}
    assert (result.read, result.dropped) == (6, {"near-duplicates": 1, "unreadable": 1})


def test_production_s_answers_fit_the_tasks_and_hide_what_they_hide():
    judge.tasks(traces := shop_traces(), out="tasks.jsonl")
    lines = Path("tasks.jsonl").read_text().splitlines(keepends=True)
    Path("tasks.jsonl").write_text("".join(line for line in lines if "failed" not in line))
    seen = {}

    def note(question, answer):
        return seen.setdefault(answer, True)

    judge.grade(traces, tasks="tasks.jsonl", checks={"noted": note})
    assert set(seen) == {"Yes.", "Sent to [email].", "No."}


def test_the_answers_that_drew_the_complaints_cannot_be_the_baseline():
    rows = [*asked("One?", rating=5), *asked("Two?", rating=1)]
    tasks_of(rows, "of-table.jsonl")
    judge.tasks(shop_traces(), out="of-traces.jsonl")
    for source, tasks in [("traffic.jsonl", "of-table.jsonl"), ("traces.jsonl", "of-traces.jsonl")]:
        with pytest.raises(judge.InputError, match="1 of the tasks were chosen because these"):
            judge.compare(source, lambda question: "New.", tasks=tasks, judge=lambda q, a, b: "B")
    again = ["Gladly.", "No."]
    assert judge.compare(again, ["A", "B"], tasks="of-table.jsonl", judge=lambda q, a, b: "tie")


def test_what_is_rare_is_found_beyond_the_requests_that_are_surveyed(monkeypatch):
    monkeypatch.setattr(from_traffic, "_MOST_SURVEYED", 50)
    monkeypatch.setattr(from_traffic, "MOST_FITTED", 50)
    rows = [*asked(*["Open today?"] * 2000, "Any tandems?"), *asked("Rent?", answer="")]
    tasks, result = tasks_of(rows, count=10)
    assert [task.question for task in tasks] == ["Open today?", "Any tandems?", "Rent?"]
    assert "The topics' shares are those of 50 random requests." in result.notes


@pytest.mark.slow
def test_the_same_words_about_two_pictures_are_two_tasks_that_keep_them():
    for colour in ("red", "blue"):
        Image.new("RGB", (4, 4), colour).save(f"{colour}.png")
    rows = [*asked("What is it?", files=["red.png"]), *asked("What is it?", files=["blue.png"])]
    tasks, _ = tasks_of(rows, "elsewhere/tasks.jsonl")
    assert [task.files[0].read() for task in tasks] == [
        Path(f"{colour}.png").read_bytes() for colour in ("red", "blue")
    ]


def test_an_export_that_begins_with_the_newest_gives_the_history_in_order():
    rows = [
        *asked("How much?", session_id="s", created_at="2026-03-14T10:31:00"),
        *asked("Any tandems?", session_id="s", created_at="2026-03-14T10:30:00"),
    ]
    assert tasks_of(rows)[0][1].question_text().startswith("user: Any tandems?")
    _, result = tasks_of([row | {"created_at": "03/04/26"} for row in rows], "other.jsonl")
    assert [note for note in result.notes if "in the order of the rows" in note]


def test_production_s_answer_is_left_out_wherever_the_table_has_it():
    rows = [{"question": "Open?", "res": {"text": "Until six."}, "plan": "gold"}]
    (task,), result = tasks_of(rows, columns={"answer": "res.text"})
    assert task.columns == {"plan": "gold"}
    assert result.notes[-2:] == [
        "These columns are kept, for prompts to use: plan.",
        "These columns are left out: res.",
    ]
