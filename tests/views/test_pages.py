"""The pages, in a real browser, and the other places where text must stay text."""

import csv
import json
import re
from pathlib import Path

import page_speed
import pytest
from browsing import HOSTILE, wait_until_drawn
from loopback import fair_judge, quality, verdict
from markdown_it import MarkdownIt
from playwright.sync_api import expect

import judge


@pytest.fixture
def run(project, provider):
    def second_judge(asked):
        if "Question 5?" in asked.text:
            return "No verdict."
        scores = [quality(answer) for answer in asked.answers]
        special = {"Question 6?": verdict(2, 1), "Question 7?": verdict(*scores[::-1])}
        return next((v for q, v in special.items() if q in asked.text), verdict(*scores))

    provider.models["second"] = second_judge
    project.plant(old=[1] * 10, new=[2, 0, 2, 0, 3, 2, 2, 2, 2, 2])
    project.answers("old", [f"Reply {i}{'.' * i} quality=1" for i in range(10)])
    panel = {"models": [provider.model(), provider.model("second")], "repeats": 2}
    return judge.run_study(project.study(judge=panel), out="run")


def listed(page):
    return page.locator("#listing a").all_inner_texts()


def test_a_report_is_filtered_sorted_and_opened(run, visit):
    page = visit("run/report.html")
    expect(page.locator("h1")).to_have_text(run.comparisons[0].summary)
    assert page.locator(".plot svg").count() == 6
    assert page.locator(".check .advice").count() >= 5
    for name, tasks in {
        "Worse": ["t1", "t3"],
        "Order mattered": ["t6"],
        "Judges disagree": ["t7", "t6"],
        "Failed call": ["t5"],
    }.items():
        page.locator("#marks").get_by_label(name).check()
        assert listed(page) == tasks
        page.locator("#marks").get_by_label(name).uncheck()
    page.select_option("#tag", "even")
    page.get_by_role("button", name="Delta").click()
    assert listed(page)[0] == "t6"
    page.get_by_role("button", name="Delta").click()
    assert (len(listed(page)), listed(page)[0]) == (5, "t4")
    page.fill("#search", "QUALITY=3")
    assert listed(page) == ["t4"]
    page.get_by_role("link", name="t4").click()
    expect(page.locator("dialog .sides > div")).to_have_count(2)
    expect(page.locator(".verdicts > li")).to_have_count(8)
    assert page.url.endswith("#search=QUALITY%3D3&tag=even&sort=-delta&task=t4")
    page.keyboard.press("Escape")
    expect(page.locator("#task")).to_be_hidden()
    page.goto("about:blank")
    expect(visit("run/report.html", "#task=t5").locator("#task")).to_contain_text(
        "Failed (unreadable)"
    )


def test_labels_go_from_the_page_to_the_report(run, visit, cli, ask):
    cli("label", "run", "--sample", 8)
    assert not re.search(r"\b(old|new Reply)\b|simulated", Path("run/label.html").read_text())
    page, keys = visit("run/label.html"), []
    page.keyboard.press("t")
    page.keyboard.press("u")
    for number in range(8):
        if number == 3:
            page.reload()
            expect(page.locator("#progress")).to_have_text("Pair 4. 3 of 8 labelled")
        first, second = map(quality, page.locator(".sides .text").all_inner_texts())
        keys.append("a" if first > second else "b")
        page.keyboard.press(keys[-1])
    with page.expect_download() as download:
        page.keyboard.press("e")
    download.value.save_as("labels.csv")
    rows = list(csv.DictReader(Path("labels.csv").read_text("utf-8-sig").splitlines()))
    assert {row["first"] for row in rows} == {"old", "new"}
    report = ask("report", "run", "--labels", "labels.csv", "--judge", "openai/judge")
    accuracy = report["comparisons"][0]["labels"]["accuracy"]
    assert (accuracy["estimate"], accuracy["n"]) == (1, 8)


@pytest.fixture
def hostile_run(project, provider):
    provider.models["judge"] = lambda asked: json.dumps(
        json.loads(fair_judge(asked)) | {"explanation": HOSTILE}
    )
    ids = [HOSTILE, "__proto__"]
    project.rows(
        "tasks.jsonl", ({"id": i, "question": HOSTILE + i, "tags": [HOSTILE]} for i in ids)
    )
    for arm, score in (("old", 2), ("new", 1)):
        project.rows(
            f"{arm}.jsonl", ({"id": i, "answer": f"{HOSTILE} quality={score}"} for i in ids)
        )
    project.arms[HOSTILE] = project.arms.pop("new")
    return judge.run_study(project.study(name=HOSTILE), out="run")


def test_text_stays_text_in_the_pages(hostile_run, visit):
    page = visit("run/report.html")
    page.locator("#listing a").first.click()
    expect(page.locator("dialog .sides")).to_contain_text("<script>window.ran=1</script><img")
    assert page.locator("img, svg a, a[href^=http]").count() == 0
    assert page.evaluate("window.ran") is None
    page = visit(judge.label("run").file)
    expect(page.locator(".sides")).to_contain_text("<script>window.ran=1</script><img")
    assert page.evaluate("window.ran") is None
    page.keyboard.type("ab")
    with page.expect_download() as download:
        page.keyboard.press("e")
    download.value.save_as("labels.csv")
    assert '"=' not in Path("labels.csv").read_text()
    assert judge.analyze("run", labels="labels.csv").comparisons[0].labels.win_rate.n == 2


def test_text_stays_text_in_the_terminal_markdown_csv_and_a_notebook(hostile_run, cli):
    output = cli("report", "run").stdout
    assert ("\x1b" in output, "<script>window.ran=1" in output) == (False, True)
    for page in (MarkdownIt().render(Path("run/report.md").read_text()), hostile_run._repr_html_()):
        assert "&lt;script&gt;" in page
        assert not re.search(r"<(script|img|a)\b|\x1b", page)
    with Path("run/per_task.csv").open(encoding="utf-8-sig", newline="") as file:
        row = next(csv.DictReader(file))
    assert (row["answer_candidate"][:5], row["delta"]) == ("'=1+1", "-1")
    assert not any(cell.startswith("=") or "\x1b" in cell for cell in row.values())
    assert hostile_run.to_dataframe()["answer_candidate"][0] == f"{HOSTILE} quality=1"


@pytest.mark.slow
def test_the_per_task_table_averages_to_the_result(run):
    table = run.to_dataframe().set_index("task")
    assert table["delta"].mean() == pytest.approx(run.comparisons[0].delta.estimate)
    assert table.loc["t5", ["delta", "calls_ok", "calls_lost"]].tolist() == [1, 4, 4]


def test_rankings_audits_and_drift_have_their_pictures(run, visit, cli):
    cli("rank", "run", "--out", "more")
    cli("audit", "run", "--out", "more")
    cli("drift", "record", "run", "--out", "more", "--judge", "openai/judge")
    cli("drift", "check", "more")
    for name, title in {
        "ranking": "Ratings",
        "audit": "First slot wins",
        "drift": "History",
    }.items():
        figure = visit(f"more/{name}.html").locator("figure", has_text=title)
        expect(figure.locator(".mark").first).to_be_visible()


def test_each_comparison_of_a_verdict_file_has_its_link(visit, cli):
    rows = [f"{task},{pair[0]},{pair[1]},first" for task in range(3) for pair in ("ab", "ac")]
    Path("v.csv").write_text("\n".join(["task,first,second,winner", *rows]))
    cli("report", "v.csv", "--out", "out")
    page = visit("out/report.html", "#comparison=1&task=2")
    expect(page.locator("h1")).to_contain_text("2 comparisons")
    expect(page.locator("h2.verdict:visible")).to_contain_text("whether c is better")
    expect(page.locator(".verdicts > li")).to_have_text(re.compile("a wins a shown first"))
    expect(page.locator("[data-comparison='1'] .plot svg").first).to_be_visible()


# Returns the lines of text that leave their chart, or that lie on another line.
SPOILED_LABELS = """() => [...document.querySelectorAll(".plot svg")].flatMap((chart) => {
  const edge = chart.getBoundingClientRect();
  const lines = [...chart.querySelectorAll("tspan")].filter((line) => line.textContent);
  const boxes = lines.map((line) => line.getBoundingClientRect());
  const outside = (a) =>
    a.left < edge.left - 1 || a.right > edge.right + 1 || a.top < edge.top - 1
    || a.bottom > edge.bottom + 1;
  const overlap = (a, b) =>
    a !== b && a.left < b.right && b.left < a.right && a.top + 4 < b.bottom && b.top + 4 < a.bottom;
  return lines
    .filter((_, i) => outside(boxes[i]) || boxes.some((other) => overlap(boxes[i], other)))
    .map((line) => line.textContent);
})"""


def test_every_slice_is_drawn_with_its_whole_label_on_a_phone(visit, cli):
    arms = "an-organisation/a-model-with-a-long-name-2026-01-01", "W" * 60
    tags = [f"tag {n}" for n in range(68)] + ["many words " * 12 + "end", "長" * 50]
    rows = [
        f"{n}-{task},{arms[0]},{arms[1]},{'first' if task <= n % 3 else 'second'},{tag}"
        for n, tag in enumerate(tags)
        for task in range(4)
    ]
    rows.append(f"alone,{arms[0]},{arms[1]},first,one task")
    Path("v.csv").write_text("\n".join(["task,first,second,winner,tags", *rows]), "utf-8")
    cli("report", "v.csv", "--out", "out")
    page = visit("out/report.html")
    expect(page.locator("figure", has_text="The result in parts")).to_contain_text("lowest of 71")
    page.get_by_text("All 71 tags").click()
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        wait_until_drawn(page)
        parts = page.get_by_role("group", name="All 71 tags")
        assert {f"Tag: {tag}" for tag in [*tags, "one task"]} <= set(
            parts.locator("text").all_text_contents()
        )
        assert parts.locator(".mark").count() == 1 + len(tags) + 1
        assert f"{arms[1]} is better →" in page.locator(".plot text").all_text_contents()
        assert page.evaluate(SPOILED_LABELS) == []
    assert page.locator("#tag option").count() == 1 + 71
    parts.get_by_role("img", name="Tag: tag 67 ").click()
    expect(page.locator("#tag")).to_have_value("tag 67")
    assert sorted(listed(page)) == [f"67-{task}" for task in range(4)]


def test_a_dot_stands_at_its_value_and_opens_its_task(run, visit):
    page = visit("run/report.html")
    chart = page.get_by_role("group", name="Task by task")
    dot = chart.get_by_role("img", name="t4: 2.00")
    tick = chart.locator(".tick[text-anchor=end]", has_text=re.compile("^2$"))
    middles = [box["y"] + box["height"] / 2 for box in (dot.bounding_box(), tick.bounding_box())]
    assert middles[0] == pytest.approx(middles[1], abs=2)
    dot.click()
    expect(page.locator("dialog h2")).to_have_text("Task t4")


def test_lengths_are_on_a_logarithmic_axis_and_tasks_left_out_are_counted(visit, cli):
    rows = [f"{n},a,b,first,999,{10 ** (1 + n % 5) - 1}" for n in range(400)]
    Path("v.csv").write_text(
        "\n".join(["task,first,second,winner,chars_first,chars_second", *rows])
    )
    cli("report", "v.csv", "--out", "out")
    figure = visit("out/report.html").locator("figure", has_text="Length against preference")
    expect(figure).to_contain_text("300 of 400 tasks are drawn.")
    dots = figure.locator(".neutral").evaluate_all("dots => dots.map((d) => d.cx.baseVal.value)")
    places = sorted(set(dots))
    assert places == pytest.approx([places[0] + n * (places[1] - places[0]) for n in range(5)])
    one = figure.locator(".tick tspan", has_text=re.compile("^1.$"))
    assert float(one.get_attribute("x")) == pytest.approx(places[2])


@pytest.mark.slow
def test_a_page_of_100_tasks_is_under_a_megabyte(tmp_path):
    page_speed.write_report(tmp_path, task_count=100)
    assert (tmp_path / "report.html").stat().st_size < 700_000
