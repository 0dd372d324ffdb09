"""Reads a YAML file into a settings model, with errors that name the line."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from judge.readers.tables.reading import at_row, first_problem
from judge.readers.tables.text import read_text
from synthesis.core.errors import InputError
from synthesis.core.json_settings import Unquoted
from synthesis.core.nesting import TOO_DEEP, check_depth
from synthesis.core.quoting import storable

Model = TypeVar("Model", bound=BaseModel)

_MAX_BYTES = 1_000_000
_MAX_VALUES = 20_000
_EXPONENT = re.compile(r"[-+]?[0-9.]+[eE][-+]?[0-9]+")


class _TextLoader(yaml.SafeLoader):
    """A loader that leaves scalars as text for pydantic, so that an arm named `no` is not False."""


def _scalar_as_text(loader: _TextLoader, node: yaml.Node) -> str:
    """Return a scalar's text. An unquoted one is marked, so that JsonSettings can type it."""
    text = storable(str(node.value))
    if not isinstance(node, yaml.ScalarNode) or node.style is not None:
        return text
    # PyYAML's rules make text of `1e-3`, though it is a number in JSON.
    is_typed = node.tag.endswith((":bool", ":int", ":float")) or _EXPONENT.fullmatch(text)
    return Unquoted(text) if is_typed else text


for _tag in ("str", "bool", "int", "float", "timestamp", "value"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _scalar_as_text)


def read_yaml(path: Path, model: type[Model], defaults: dict[str, Any]) -> Model:
    """Read a YAML mapping into `model`, with `defaults` for absent keys. Raises InputError."""
    try:
        loader = _TextLoader(read_text(path, _MAX_BYTES))
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise at_row(path, 1, "expected lines of the form 'key: value'")
        _check_structure(path, root)
        data = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = ". Put text with {{ in quotation marks" if "unhashable" in str(error) else ""
        raise at_row(path, line, f"not valid YAML ({error.problem}){hint}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML ({' '.join(str(error).split())}).") from None
    except RecursionError:
        raise at_row(path, loader.line + 1, TOO_DEEP) from None
    for key, value in data.items():
        try:
            check_depth(value)
        except ValueError as error:
            raise at_row(path, _line_of(root, [key]), error) from None
    try:
        return model.model_validate(defaults | data)
    except ValidationError as error:
        place, problem = first_problem(error)
        raise InputError(f"{path}, line {_line_of(root, place)}: {problem}") from None


def validated(model: type[Model], settings: dict[str, Any]) -> Model:
    """Build `model` from settings that were given as arguments. Raises InputError."""
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        raise InputError(first_problem(error)[1]) from None


def _check_structure(path: Path, root: yaml.Node) -> None:
    """Refuse repeated keys, which YAML drops silently, and aliases that expand without end."""
    pending = [root]
    for _ in range(_MAX_VALUES):
        if not pending:
            return
        node = pending.pop()
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, value in node.value:
                pending += [key, value]
                if isinstance(key, yaml.ScalarNode):
                    line = key.start_mark.line + 1
                    if key.value in lines:
                        earlier = lines[key.value]
                        raise at_row(path, line, f"'{key.value}' is already set on line {earlier}")
                    lines[key.value] = line
    raise InputError(f"{path}: over {_MAX_VALUES:,} values, counting each use of an alias.")


def _line_of(node: yaml.Node, place: Sequence[int | str]) -> int:
    mark = node.start_mark
    for step in place:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            mark = node.start_mark
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, mark = value, key.start_mark
                    break
    return int(mark.line) + 1
