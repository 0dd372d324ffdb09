"""The generated pages are current, and the written ones point at what exists."""

import ast
import re

import jsonschema
import outputs
import pytest
import yaml
from repository import DOCS, ROOT
from write_reference import pages

import judge
from synthesis.core.models import ModelSpec
from synthesis.llm.prices import listing

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_reference_is_current():
    for name, text in pages().items():
        assert (ROOT / "docs" / name).read_text("utf-8") == text, "run: make docs"


def test_every_key_and_option_is_explained():
    assert re.findall(r"^\| (`.*`) \|.*\|  \|$", pages()["reference/commands.md"], re.M) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tasks/starter", "tasks/demo", "tests/format1"])
def test_the_schema_accepts_real_studies_and_not_a_misspelt_one(name):
    study, schema = (
        yaml.safe_load((ROOT / name / "study.yaml").read_text()),
        judge.Study.model_json_schema(),
    )
    jsonschema.validate(study, schema)
    jsonschema.validate(study | {"judge": "openai/x", "blind": {"scrub": "Acme"}}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(study | {"limits": {"concurency": 1}}, schema)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_opens_with_how_to_install_run_and_test():
    opening = "\n".join((ROOT / "README.md").read_text("utf-8").splitlines()[:40])
    for command in ("\npip install ", "\n$ judge compare ", "\nmake test\n"):
        assert command in opening
    assert "\nmake test\n" in (ROOT / ".ci" / "run").read_text()


def test_the_top_of_the_manual_is_small_and_its_index_lists_every_page():
    assert len(list(DOCS.glob("*.md"))) <= 8
    listed = re.findall(r"\]\(([^)#]+)", (DOCS / "README.md").read_text("utf-8"))
    pages = {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")}
    assert pages - set(listed) == {"README.md"}


@pytest.mark.parametrize("guide", sorted(DOCS.glob("guides/*.md")), ids=lambda page: page.name)
def test_a_guide_leads_with_a_command_and_its_output(guide):
    blocks = re.findall(r"^```(.*)\n((?:(?!```).*\n)*)```", guide.read_text("utf-8"), re.M)
    (kind, first), *others = (block for block in blocks if "title=" not in block[0])
    is_session = kind == "console" and re.search(r"^\$ (judge|python) .*\n[^$]", first, re.M)
    assert is_session or (kind, others[0][0]) == ("sh", "text")


@pytest.mark.slow
@pytest.mark.parametrize("page", outputs.pages_with_outputs(), ids=lambda page: page.name)
def test_a_page_shows_what_its_commands_print(page, request):
    if outputs.data_sets_of(page):
        request.getfixturevalue("public_data")
    assert page.read_text("utf-8") == outputs.with_todays_outputs(page), "run: make docs"


def test_no_page_tells_of_earlier_releases():
    history = r"(?i)\b(first|earlier|last|previous)\s+release\b"
    assert [page.name for page in PAGES if re.search(history, page.read_text("utf-8"))] == []


def short_lived_models(text):
    """Return the names in a text that are aliases, or that have an end date in litellm's list.

    Any date counts, near or far, so only a newer litellm can make this fail, and not the calendar.
    """
    names = set(re.findall(r"[\w./:-]*[a-z][\w./:-]*[-/][\w./:-]*\w", text))
    listed = {name: listing(ModelSpec(name=name)) for name in names}
    return {name for name, facts in listed.items() if {"deprecation_date", "alias_of"} & set(facts)}


def advice_in(source):
    """Return the strings of a module that could be a message or a default."""
    nodes = list(ast.walk(ast.parse(source.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    calls = (node for node in nodes if isinstance(node, ast.Call))
    patterns = {call.args[0] for call in calls if ast.unparse(call.func) == "re.compile"}
    patterns |= {node.left for node in nodes if isinstance(node, ast.Compare)}  # "name" in model
    constants = (node for node in nodes if isinstance(node, ast.Constant))
    return " ".join(str(node.value) for node in constants if node not in docstrings | patterns)


@pytest.mark.slow
def test_no_page_starter_or_message_names_a_model_that_ends_or_an_alias():
    ended, ending, alias = "openai/gpt-5-codex", "gpt-4.1", "anthropic/claude-sonnet-latest"
    assert short_lived_models(f"Try `{ended}`, {ending} or {alias}.") == {ended, ending, alias}
    files = [*PAGES, *ROOT.glob("tasks/*/*.yaml"), *ROOT.glob("rubrics/*.yaml")]
    texts = {file: file.read_text("utf-8") for file in files}
    for package in ("judge", "synthesis"):
        texts |= {source: advice_in(source) for source in (ROOT / package).rglob("*.py")}
    found = {str(file.relative_to(ROOT)): short_lived_models(text) for file, text in texts.items()}
    assert {file: names for file, names in found.items() if names} == {}
