"""The public Python names are documented, and their reference page is current."""

import ast
import inspect
import re

from python_reference import documented, public_names, python_page
from repository import DOCS

import judge

FUNCTIONS = {name: value for name, value in public_names().items() if inspect.isfunction(value)}


def test_every_parameter_of_every_public_function_is_documented():
    differing = {
        name: set(inspect.signature(function).parameters) ^ set(documented(function, "Args"))
        for name, function in FUNCTIONS.items()
        if not name.endswith("_async")
    }
    assert {name: parameters for name, parameters in differing.items() if parameters} == {}


def test_an_async_twin_takes_what_its_function_takes():
    twins = {name: twin for name, twin in FUNCTIONS.items() if name.endswith("_async")}
    assert len(twins) == 4
    for name, twin in twins.items():
        assert inspect.iscoroutinefunction(twin)
        assert inspect.signature(twin) == inspect.signature(FUNCTIONS[name.removesuffix("_async")])


def test_every_type_that_a_public_function_returns_is_exported():
    written = (ast.parse(inspect.getsource(f)).body[0].returns for f in FUNCTIONS.values())
    returned = {name for each in written for name in re.findall(r"\b[A-Z]\w+", ast.unparse(each))}
    assert returned - {*judge.__all__, "Path", "None"} == set()


def test_the_python_reference_is_current():
    page = DOCS / "reference/python.md"
    assert page.read_text("utf-8") == python_page(), "run: make docs"
