"""Measures the report page of a simulated run: its size, and the time to write, open and filter it.

Run: PYTHONPATH=tests python benchmarks/page_speed.py
"""

import random
import tempfile
import time
from itertools import product
from pathlib import Path

from browsing import launched, wait_until_drawn
from playwright.sync_api import Browser

from judge.analysis.reports.verdicts import build_report, matchups_of
from judge.analysis.tasks.details import PerTaskDetails
from judge.readers.verdicts.table import VerdictTable, as_frame
from judge.records.tasks import Task
from judge.records.verdicts import VerdictRow
from judge.views.files import save
from synthesis.core.outputs import Answer

APPLY = """async (change) => {
  address.go(change);
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
}"""
CHANGES = [
    {"marks": "regression"},
    {"tag": "k3"},
    {"marks": "", "tag": "", "sort": "task"},
    {"search": "word77"},
    {"search": "word777 word12"},
    {"task": "t7", "view": "diff"},
]


def write_report(folder: Path, task_count: int) -> float:
    """Save the report of a simulated run with two answers and six verdicts for each task.

    An answer is a Markdown list of 100 to 500 random words. Returns the CPU seconds of saving.
    """
    draw = random.Random(0)

    def words(count: int) -> str:
        return " ".join(f"word{draw.randrange(9999)}" for _ in range(count))

    tasks = {
        f"t{n}": Task(id=f"t{n}", question=words(15), tags=(f"k{n % 8}",))
        for n in range(task_count)
    }

    def markdown() -> str:
        return "\n".join(f"- **{words(2)}** {words(48)}" for _ in range(draw.randint(2, 10)))

    answers = [Answer(task=task, arm=arm, answer=markdown()) for task in tasks for arm in "ab"]
    by_key, rows = {answer.key: answer for answer in answers}, []
    for task, arms, repeat in product(tasks.values(), ("ab", "ba"), (1, 2, 3)):
        scores = draw.randrange(4), draw.randrange(4)
        share = 0.5 if scores[0] == scores[1] else float(scores[0] > scores[1])
        chars = (len(by_key[task.id, arm, 1].answer) for arm in arms)
        row = VerdictRow(task.id, *arms, share, "simulated", repeat, 1, *scores, *chars)
        rows.append(row._replace(tags=task.tags, reasoning=words(60)))
    verdicts = VerdictTable("simulated", as_frame(rows), ["a", "b"], {"a": [], "b": []}, (0, 3))
    report = build_report(verdicts, [("a", "b")])
    details = PerTaskDetails(matchups_of(verdicts, [("a", "b")]), tasks, by_key)
    started = time.process_time()
    save(report.with_details(details), folder)
    return time.process_time() - started


def measure(browser: Browser, task_count: int) -> None:
    with tempfile.TemporaryDirectory() as folder, browser.new_page() as page:
        written, path = write_report(Path(folder), task_count), Path(folder, "report.html")
        devtools = page.context.new_cdp_session(page)
        # The thread's own CPU time is steady on a busy machine, as the clock is not.
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def cpu_seconds() -> float:
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            return float(next(each["value"] for each in metrics if each["name"] == "TaskDuration"))

        page.goto(path.as_uri())
        wait_until_drawn(page)
        print(
            f"{task_count:,} tasks: {path.stat().st_size / 1e6:.2f} MB, written in "
            f"{written:.1f} s, drawn in {cpu_seconds():.2f} s of CPU"
        )
        for change in CHANGES:
            before = cpu_seconds()
            page.evaluate(APPLY, change)
            print(f"  {change}: {1000 * (cpu_seconds() - before):.0f} ms")


if __name__ == "__main__":
    with launched() as started:
        for count in (100, 5000):
            measure(started, count)
