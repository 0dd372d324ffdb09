"""The page on the architecture names only what exists, and gives each dependency a reason."""

import re
import tomllib

from repository import ROOT

PAGE = (ROOT / "docs" / "architecture.md").read_text("utf-8")
PATH = r"(?:judge|synthesis|tests)/[\w/.]*"


def test_every_path_exists():
    paths = re.findall(rf"`({PATH})`", PAGE)
    assert len(paths) > 40
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_each_name_is_defined_in_the_file_that_is_given_for_it():
    named = re.findall(rf"`(\w+)`\s+in\s+`({PATH}\.py)`", PAGE)
    assert len(named) > 15
    for name, path in named:
        source = (ROOT / path).read_text("utf-8")
        assert re.search(rf"^((async )?def |class )?{name}\b", source, re.M), (name, path)


def test_each_example_is_from_its_file():
    examples = re.findall(rf"\*\*An? \w+\.?\*\*.*?`({PATH})`.*?```python\n(.*?)```", PAGE, re.S)
    assert len(examples) == 5
    for path, code in examples:
        source = (ROOT / path).read_text("utf-8")
        lines = [line.strip() for line in code.splitlines() if "..." not in line]
        assert [line for line in lines if line not in source] == [], path


def test_each_dependency_has_a_reason():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    table = PAGE.partition("## Dependencies")[2].partition("\n## ")[0]
    explained = {
        name for row in re.findall(r"^\| (.*?) \|", table, re.M) for name in row.split(", ")
    }
    assert {re.match(r"[\w-]+", each)[0] for each in declared} - explained == set()
