"""Draws a document as a page, or for a notebook, by filling the templates in assets/.

Text reaches a page escaped, or as JSON that a script sets as text.
"""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from judge.views.document import Document, Paragraph, Tabs, TaskList
from judge.views.render.escaping import printable
from judge.views.render.full import Element, full_form, unabridged
from judge.views.render.task_list import tasks_of_a_list, tasks_of_views
from judge.views.render.terms import explained
from synthesis.core.secrets import redacted_json

_ASSETS = Path(__file__).parents[1] / "assets"
_COMPACT = ",", ":"


def page_of(document: Document) -> Iterator[str]:
    """Return a document's page, in pieces."""
    values: dict[str, Any] = {"tasks": None, "views": [], "rest": ""}
    for block in document.blocks:
        if isinstance(block, TaskList):
            values["tasks"] = tasks_of_a_list(block)
        elif isinstance(block, Tabs):
            views = list(block.views())
            values = {"tasks": tasks_of_views(views), "views": views, "rest": block.rest}
    return render("page.html", title=document.title, document=document, **values)


def notebook_html(document: Document) -> str:
    """Return a document's full form as HTML for a notebook's cell."""
    return "".join(render("notebook.html", elements=full_form(document)))


def render(template: str, **values: Any) -> Iterator[str]:
    """Fill a template, and return it in pieces."""
    return _environment().get_template(template).generate(values)


def as_json(value: Any) -> Markup:
    """Return the value as JSON that cannot close the script element that holds it."""
    return Markup(_compact_json(value).replace("<", "\\u003c"))


def packed(value: Any) -> Markup:
    """Return the value as compressed JSON in base64, which `unpacked` in assets/unpack.js reads."""
    data = _compact_json(value).encode(errors="backslashreplace")  # escapes half a surrogate pair
    return Markup(b64encode(zlib.compress(data, 4)).decode())


def _compact_json(value: Any) -> str:
    """Return a page's data without secrets, which a verdict file or an old run may hold."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=_COMPACT)
    return redacted_json(text, separators=_COMPACT)


def _runs(elements: Iterable[Element]) -> Iterator[tuple[str, list[Element]]]:
    """Yield each run of paragraphs of one style, or of tables, with that style or "table"."""
    runs = groupby(elements, lambda each: each.style if isinstance(each, Paragraph) else "table")
    return ((style, list(run)) for style, run in runs)


@cache
def _asset(name: str) -> Markup:
    return Markup((_ASSETS / name).read_text("utf-8"))


def _script_hashes() -> Markup:
    """Return the sources that a page's policy allows: each script here, alone in its element."""
    scripts = (_asset(path.name).encode() for path in sorted(_ASSETS.glob("*.js")))
    return Markup(" ".join(f"'sha256-{b64encode(sha256(s).digest()).decode()}'" for s in scripts))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals |= {"asset": _asset, "script_hashes": _script_hashes()}
    environment.filters |= {"json": as_json, "packed": packed, "explained": explained}
    environment.filters |= {"unabridged": unabridged, "runs": _runs}
    environment.filters |= {"kind": lambda block: type(block).__name__}
    return environment
