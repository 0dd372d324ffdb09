"""Builds the Python reference from the public names' signatures and docstrings."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import judge
import judge.testing

HEAD = "# Python reference\n\nGenerated from the code by `make docs`."
_SECTION = re.compile(r"^(Args|Returns|Raises):\n((?:    .*\n?)+)", re.M)


def public_names() -> dict[str, Any]:
    """Return every public function, class and type, by its full name."""
    found = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (judge, judge.drift)
        for name in module.__all__
    }
    for name, value in inspect.getmembers(judge.testing, inspect.isfunction):
        if value.__module__ == "judge.testing" and not name.startswith("_"):
            found[f"judge.testing.{name}"] = value
    return {name: value for name, value in found.items() if not inspect.ismodule(value)}


def documented(function: Any, section: str) -> dict[str, str]:
    """Return the entries under a docstring's Args or Raises, by name."""
    text = dict(_SECTION.findall(inspect.getdoc(function) or "")).get(section, "")
    entries = re.findall(r"^    \**([\w.]+):(.*(?:\n     .*)*)", text, re.M)
    return {name: _one_line(about) for name, about in entries}


def python_page() -> str:
    """Return the text of python.md."""
    names, parts = public_names(), [HEAD, "## Functions"]
    for name, value in names.items():
        if inspect.isfunction(value):
            parts += [f"### {name}", *_function(value)]
    parts.append("## Types")
    for name, value in names.items():
        if inspect.isclass(value):
            parts += [f"### {name}", *_class(value)]
        elif not inspect.isfunction(value):
            parts += [f"### {name}", f"`{_type_name(value)}`"]
    return "\n\n".join(filter(None, parts)) + "\n"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _type_name(kind: Any) -> str:
    """Return a type as it is written, without the names of its modules."""
    text = kind if isinstance(kind, str) else inspect.formatannotation(kind)
    return re.sub(r"(\w+\.)+(?=\w)", "", re.sub(r"^Optional\[(.*)\]$", r"\1 | None", text))


def _definition(value: Any) -> Any:
    """Parse the source, which has the annotations as written and the attribute docstrings."""
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def _signature(node: Any) -> str:
    start = "async " * isinstance(node, ast.AsyncFunctionDef)
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{start}{node.name}({ast.unparse(node.args)}){returns}"


def _function(function: Any) -> Iterator[str]:
    node, doc = _definition(function), inspect.getdoc(function) or ""
    signature = inspect.signature(function)
    # The types stand beside the arguments' meanings.
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    start = "async " * inspect.iscoroutinefunction(function)
    call = f"{start}{node.name}{inspect.Signature(bare)} -> {ast.unparse(node.returns)}"
    yield f"```text\n{textwrap.fill(call, 100, subsequent_indent='    ')}\n```"
    yield _SECTION.sub("", doc).strip()
    arguments = filter(None, [*node.args.args, node.args.vararg, *node.args.kwonlyargs])
    types = {name: _type_name(each.annotation) for name, each in signature.parameters.items()}
    types |= {each.arg: ast.unparse(each.annotation) for each in arguments}
    about = documented(function, "Args")
    yield "\n".join(_item(name, types[name], text) for name, text in about.items())
    if returns := dict(_SECTION.findall(doc)).get("Returns"):
        yield f"**Returns:** {_one_line(returns)}"
    raises = documented(function, "Raises").items()
    yield "\n".join(f"- **Raises** `{error}`: {when}" for error, when in raises)


def _class(cls: type) -> Iterator[str]:
    yield ast.get_docstring(_definition(cls)) or ""
    members: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        if base.__module__.partition(".")[0] not in ("judge", "synthesis"):
            continue
        body = _definition(base).body
        for node, following in zip(body, [*body[1:], None], strict=True):
            if isinstance(node, ast.AnnAssign):
                name, about = ast.unparse(node.target), None
                if isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant):
                    about = following.value.value
                members[name] = _item(name, ast.unparse(node.annotation), about)
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                decorators = " ".join(map(ast.unparse, node.decorator_list))
                about = (ast.get_docstring(node) or "").partition("\n\n")[0]
                if "property" in decorators:
                    members[node.name] = _item(node.name, ast.unparse(node.returns), about)
                elif about and "classmethod" not in decorators:
                    members[node.name] = _item(_signature(node), None, about)
    yield "\n".join(line for name, line in members.items() if not name.startswith("_"))


def _item(name: str, kind: str | None, about: str | None) -> str:
    return f"- `{name}`{f' (`{kind}`)' if kind else ''}{f': {_one_line(about)}' if about else ''}"
