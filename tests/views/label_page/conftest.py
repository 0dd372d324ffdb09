"""Runs to label, and a browser profile to label them in."""

import re
from pathlib import Path

import pytest
from browsing import OWN_ADDRESS
from labelling_tab import Tab

import judge


@pytest.fixture
def tab(browser):
    """Opens a tab of a device's one profile. It must raise no error, and ask for nothing."""
    profiles, problems = {}, []

    def profile(**device):
        context = browser.new_context(**device)
        context.set_default_timeout(20_000)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", lambda said: said.type == "error" and problems.append(said.text))
        context.on("request", lambda r: re.match(OWN_ADDRESS, r.url) or problems.append(r))
        return context

    def opened(path="run/label.html", before=None, **device):
        if str(device) not in profiles:
            profiles[str(device)] = profile(**device)
        page = profiles[str(device)].new_page()
        if before:
            page.add_init_script(before)
        page.goto(Path(path).resolve().as_uri())
        return Tab(page)

    yield opened
    for context in profiles.values():
        context.close()
    assert problems == []


@pytest.fixture(params=["pairs", "answers"])
def run(request, project):
    """A run of 12 tasks whose judge or check is always right, and a way to read its labels."""
    project.plant(old=[1] * 12, new=[2, 2, 0] * 4)
    if request.param == "answers":
        del project.arms["old"]
        project.settings = {"judge": None, "checks": {"good": {"regex": "=2"}}}
    else:
        project.settings = {}
    judge.run_study(project.study(**project.settings), out="run")
    return project


@pytest.fixture
def pairs(project):
    project.plant(old=[1] * 12, new=[2, 2, 0] * 4)
    return judge.run_study(project.study(), out="run")


@pytest.fixture
def reported(ask):
    """The labels' figures in `judge report`, with the judge's agreement as `accuracy`."""

    def figures(*files, run="run"):
        report = ask("report", run, *(part for file in files for part in ("--labels", file)))
        if report["comparisons"]:
            return report["comparisons"][0]["labels"] | {"notes": " ".join(report["notes"])}
        labels = report["grades"]["new"]["good"]["labels"]
        return labels | {"accuracy": labels["agreement"], "notes": " ".join(report["notes"])}

    return figures
