"""Writes the generated pages of the reference, and study.schema.json. Run: make docs"""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from doubts_page import doubts_page
from python_reference import python_page

import judge
from judge.cli.help import examples_of
from judge.cli.main import app

HEAD = """# Commands and study keys

Every key of a study file, and then [every command](#commands).
The [glossary](../glossary.md) explains the terms.
`make docs` generates this page from the code.

## The study file

For completion and checks in an editor, save the output of `judge schema`
([a copy](../study.schema.json)) beside the study, and start
the study with `# yaml-language-server: $schema=study.schema.json`.
"""

NAMED_BY_THE_USER = ("arms", "checks", "criteria")


def row(*cells: object) -> str:
    texts = (" ".join(str(cell).split()).replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(texts)} |"


def settings(schema: dict[str, Any], block: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, field in block["properties"].items():
        inner = next(iter(re.findall(r"\$defs/(\w+)", json.dumps(field))), None)
        about = field.get("description") or schema["$defs"].get(inner, {}).get("description", "")
        if choices := re.search(r'"enum": (\[.*?\])', json.dumps(field)):
            about = f"One of {', '.join(f'`{c}`' for c in json.loads(choices[1]))}. {about}"
        if inner == "ModelSpec":
            about = f"A [model](#a-model). {field.get('description', '')}"
        default = field.get("default")
        default = default.get("name") if isinstance(default, dict) else default
        shown = "" if default in (None, []) else f"`{json.dumps(default)}`"
        yield row(
            f"`{prefix}{name}`", "required" if name in block.get("required", []) else shown, about
        )
        if inner and inner != "ModelSpec" and name != "panel":  # a panel repeats a judge's keys
            path = f"{prefix}{name}.{'NAME.' * (name in NAMED_BY_THE_USER)}"
            yield from settings(schema, schema["$defs"][inner], path)


def commands(command: Any, name: str) -> Iterator[str]:
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")
    if not hasattr(command, "commands"):
        yield f"\n### {name}\n\n{inspect.cleandoc(command.help)}\n"
        yield "\n".join(["```sh", *examples_of(name), "```\n"])
        if command.params:
            yield "| Argument | Default | Meaning |\n|---|---|---|"
        for each in command.params:
            is_option = each.param_type_name == "option"
            value = each.metavar or ""
            spelt = f"{each.opts[0]} {value}" if is_option else value or each.name.upper()
            default = "" if each.default is None or each.default is False else f"`{each.default}`"
            yield row(
                f"`{spelt.strip()}`", "required" if each.required else default, each.help or ""
            )


def pages() -> dict[str, str]:
    schema, header = judge.Study.model_json_schema(), "| Key | Default | Meaning |\n|---|---|---|"
    lines = [HEAD, header, *settings(schema, schema)]
    lines += ["\n### A model\n\nA name, or a mapping of these keys.\n", header]
    lines += [*settings(schema, schema["$defs"]["ModelSpec"]), "\n## Commands"]
    lines += commands(typer.main.get_command(app), "judge")
    return {
        "reference/commands.md": "\n".join(lines) + "\n",
        "reference/doubts.md": doubts_page(),
        "study.schema.json": json.dumps(schema, indent=2) + "\n",
    }


if __name__ == "__main__":
    for name, text in (pages() | {"reference/python.md": python_page()}).items():
        (Path(__file__).parent / name).write_text(text, encoding="utf-8")
