"""Two files of answers whose qualities are known, and `judge compare` on them."""

from pathlib import Path

import judge


def files(project, old, new, tags=lambda number: []):
    """Writes answers of these qualities. A row may be given whole, as a dict."""
    tasks = (
        {"id": f"t{n}", "question": f"Question {n}?", "tags": tags(n)} for n in range(len(old))
    )
    project.rows("tasks.jsonl", tasks)
    for arm, given in (("old", old), ("new", new)):
        rows = (q if isinstance(q, dict) else {"answer": f"{arm} quality={q}"} for q in given)
        project.rows(f"{arm}.jsonl", ({"id": f"t{n}", **row} for n, row in enumerate(rows)))


def compared(provider, cli, *flags, code=0):
    """Runs `judge compare`, and returns what it prints and its comparison."""
    arguments = "old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", "--repeats", 1
    printed = cli("compare", *arguments, *provider.judge_flags(), *flags, "--out", "r", code=code)
    report = judge.Report.model_validate_json(Path("r/report.json").read_text())
    return " ".join(printed.stdout.split()), report.comparisons[0]
