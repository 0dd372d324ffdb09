"""`judge --help` lists every command under a question, and each command's help has an example."""

import re
import shlex

import pytest
import typer

from judge.cli.main import app

TOP = typer.main.get_command(app)


def commands(group=TOP, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield pytest.param((*path, name), command, id=" ".join((*path, name)))


def test_every_command_is_listed_once_under_a_question_with_its_whole_summary(cli):
    groups = re.findall(r"^\w.*\?\n((?:  .*\n)+)", cli("--help").stdout, re.M)
    lines = "".join(groups).splitlines()
    assert sorted(line.split()[0] for line in lines) == sorted(TOP.commands)
    assert [line for line in lines if line.endswith("...")] == []


@pytest.mark.parametrize(("path", "command"), list(commands()))
def test_a_commands_help_ends_with_examples_that_the_parser_accepts(cli, path, command):
    examples = cli(*path, "--help").stdout.partition("\n  Example:\n")[2].splitlines()
    assert examples, "add an example to judge/cli/help.py"
    for example in examples:
        words = shlex.split(example.partition(" > ")[0])
        assert words[: len(path) + 1] == ["judge", *path]
        command.make_context(path[-1], words[len(path) + 1 :])
