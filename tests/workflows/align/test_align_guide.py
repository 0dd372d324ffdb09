"""The guide's commands as they are written, and its figures on recorded judges."""

import re
import shlex

import pytest
from align_errors import recorded
from repository import DOCS
from test_align import needs_guidance, plant

GUIDE = (DOCS / "guides/align.md").read_text("utf-8")


@pytest.mark.slow
def test_the_guides_commands_run(project, provider, cli, monkeypatch):
    def in_anthropics_format(asked):
        if "system" in asked.body:
            asked.body["messages"].insert(0, {"content": str(asked.body["system"])})
        return needs_guidance(asked)

    plant(project, 40)
    provider.models["claude-sonnet-5"] = in_anthropics_format
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    commands = re.search(r"```sh\n(.*?)```", GUIDE, re.S)[1].splitlines()
    _, aligned, _, audited = (cli(*shlex.split(line)[1:]).stdout for line in commands)
    assert aligned.startswith("Improved")
    assert "(rerun) agreed with the labels in 100%" in audited


@pytest.mark.slow
def test_the_guides_figures_are_those_of_the_recorded_verdicts(public_data):
    page, rows = (DOCS / "methods/judges.md").read_text("utf-8"), list(recorded(public_data))
    for data in ("Vicuna80", "LLMBar"):
        fits = [row for row in rows if row.startswith(f"| {data} |")]
        improved = [row for row in fits if "`improved`" in row]
        warned = sum("warning on length" in row for row in improved)
        gains = sorted(float(re.search(r"\+([\d.]+) \[", row)[1]) for row in improved)
        shown = (
            f"{data} | {len(fits)} | {len(improved)} | {warned} | {gains[0]} to {gains[-1]} points"
        )
        assert shown in page
