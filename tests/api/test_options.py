"""An option that is defined once is a keyword in Python and a flag on the command line."""

import inspect
import subprocess
import sys
from typing import Annotated, Required, TypedDict, Unpack

import pytest
import typer
from typer.testing import CliRunner

import judge
from judge.cli.flags import with_flags
from judge.options.option import Option, with_options
from judge.options.shared import Columns


class Greeting(TypedDict, total=False):
    name: Required[Annotated[str, Option("Whom to greet.", "NAME")]]
    max_times: Annotated[int, Option("How often to greet --name.", default=2, cli_min=1)]
    columns: Columns
    on_done: Annotated[object, Option("Called at the end.", python_only=True)]


@with_options
def greet(word: str = "hello", **options: Unpack[Greeting]):
    """Greet someone.

    Returns:
        What it was given.
    """
    return word, options


def run_command(*arguments):
    app, received = typer.Typer(rich_markup_mode=None), {}

    @app.command()
    @with_flags
    def command(**options: Unpack[Greeting]) -> None:
        received.update(options)

    return CliRunner().invoke(app, arguments), received


def test_python_and_the_command_line_give_the_same_options():
    expected = {"name": "x", "max_times": 2, "columns": {"answer": "a.b"}, "on_done": None}
    assert greet("hi", name="x", columns={"answer": "a.b"}) == ("hi", expected)
    assert run_command("--name", "x", "--column", "answer=a.b")[1] == expected


def test_each_help_explains_the_options_in_its_own_terms():
    assert "max_times: How often to greet `name`." in greet.__doc__
    assert inspect.signature(greet).parameters["max_times"].default == 2
    shown = " ".join(run_command("--help")[0].output.split())
    assert "How often to greet --name." in shown
    assert "May be repeated." in shown
    assert "--on-done" not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--name"),
        (["--name", "x", "--max-times", "0"], "--max-times"),
        (["--name", "x", "--column", "answer"], "--column takes NAME=PATH"),
    ],
)
def test_a_missing_or_wrong_flag_is_bad_input(arguments, message):
    result, received = run_command(*arguments)
    assert (result.exit_code, received) == (2, {})
    assert message in result.output


def test_an_unknown_or_missing_keyword_is_a_type_error():
    with pytest.raises(TypeError, match=r"compare\(\) got an unexpected keyword argument 'modle'"):
        judge.compare("a.csv", "b.csv", modle="x")
    with pytest.raises(TypeError, match=r"pick\(\) missing .* 'judge'"):
        judge.pick("a.csv", "b.csv")


def test_a_result_class_that_is_loaded_alone_can_show_in_a_notebook():
    code = "import sys, judge; judge.Report; print('judge.api' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "True"
