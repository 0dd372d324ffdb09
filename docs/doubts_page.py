"""Writes the table of every kind of doubt, from the code."""

import pkgutil
from importlib import import_module  # noqa: TID251 (it must find every kind, wherever it stands)

import judge
from judge.results.doubts import DoubtKind

HEAD = """# Doubts

A doubt is a reason not to trust a result, or some of its rows. A row is one pair of answers, or one
graded answer. Each kind of doubt has one effect on the [decision](claims.md#the-gate), which is the
same for every command and test helper. `make docs` generates this page from the code.

| Effect | What it does |
|---|---|
| `blocks` | Nothing is adopted, passed or picked. The first line of the output names the doubt, and the step that clears it |
| `marks_rows` | The rows that it concerns are marked. A good result must also hold if the candidate had lost or failed all of them. If it does not, the doubt blocks |
| `informs` | Nothing. The table says why it cannot make the decision wrong |

A doubt's status is `warning` if it was found, and `unknown` if it could not be ruled out. An unknown
doubt stops any result that needs proof, such as adopting a candidate. It does not make
`--fail-on worse` fail, and does not stop the advice to keep the baseline.

| Code | Effect | Meaning |
|---|---|---|
"""  # noqa: E501


def every_kind() -> list[DoubtKind]:
    """Return each kind of doubt that a module holds, those that block first."""
    found: set[DoubtKind] = set()
    for module in pkgutil.walk_packages(judge.__path__, "judge."):
        values = vars(import_module(module.name)).values() if "__main__" not in module.name else ()
        for value in values:
            held = value.values() if type(value) is dict else [value]
            found.update(each for each in held if isinstance(each, DoubtKind))
    effects = ["blocks", "marks_rows", "informs"]
    return sorted(found, key=lambda kind: (effects.index(kind.effect), kind.code))


def doubts_page() -> str:
    rows = (f"| `{kind.code}` | `{kind.effect}` | {kind.meaning} |\n" for kind in every_kind())
    return HEAD + "".join(rows)
