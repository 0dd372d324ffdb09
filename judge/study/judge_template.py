"""Fills in and validates a judge's prompt that the user wrote."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from judge.records.tasks import Task
from synthesis.core.prompts import Question, answer_prompt, variables

ANSWERS = ("answer_a", "answer_b")
_NO_COLUMNS = frozenset({"id", "question", "reference", "key_facts", *ANSWERS})
# Self-hosted servers obey a chat template's control tokens even inside a message.
_CONTROL_TOKEN = r"<[|\uff5c]|</?(?:start|end)_of_turn\b"
_TAG = re.compile(r"</([A-Za-z][\w-]*)>")
_HEADING = re.compile(r"^[ \t]*(\[[^\[\]{}\n]{4,}\]|[#=*-]{2,}[^{}\n]*\w[^{}\n]*)[ \t]*$", re.M)
_LABEL = re.compile(r"(?:^|%\})(\w[\w '()-]{0,40}):\s*\{\{", re.M)
_LONG_ANSWER = "word " * 4000


class _Absent(str):
    """A marker that is false in a template's `if`, and can be found if it is printed anyway."""

    def __bool__(self) -> bool:
        return False


def columns_of(template: str) -> set[str]:
    """Return the task columns that a template uses. Raises ValueError if it cannot be read."""
    return variables(template) - _NO_COLUMNS


def fill(template: str, task: Task, first: str, second: str) -> str:
    """Return the prompt for one pair. Raises ValueError if the template does not fit the task."""
    return _filled(template, task, {"answer_a": first, "answer_b": second})


def check_template(template: str, tasks: Iterable[Task]) -> None:
    """Raise ValueError unless the template shows both answers whole, for every task."""
    if missing := [name for name in ANSWERS if name not in variables(template)]:
        hint = " Variables take two braces on each side." * (f"{{{missing[0]}}}" in template)
        raise ValueError(f"it never shows {{{{ {missing[0]} }}}}.{hint}")
    # Digits, because a filter may change the case of letters.
    ends = {"answer_a": ("90417701", "90417702"), "answer_b": ("90417703", "90417704")}
    absent = _Absent("90417705")
    for number, task in enumerate(tasks):
        middle = " " if number else _LONG_ANSWER
        trial: dict[str, Any] = {name: f"{a} {middle}{z}" for name, (a, z) in ends.items()}
        trial |= {} if task.reference else {"reference": absent}
        try:
            prompt = _filled(template, task, trial)
        except ValueError as error:
            raise ValueError(f"for task '{task.id}', {error}.") from None
        for name, marks in ends.items():
            if not all(mark in prompt for mark in marks):
                raise ValueError(
                    f"for task '{task.id}', it does not show the whole of {{{{ {name} }}}}. "
                    "To cut long answers, set blind.max_chars, so that the cuts are counted."
                )
        if absent in prompt:
            raise ValueError(
                f"it shows a reference, and task '{task.id}' has none. "
                "Put that part between {% if reference %} and {% endif %}."
            )


def _filled(template: str, task: Task, given: Mapping[str, Any]) -> str:
    escape = _escaper(template)
    known = {"reference": task.reference or "", "key_facts": list(task.key_facts)}
    used = variables(template)
    values = {
        name: _escaped(value, escape) if name in used else None
        for name, value in {**task.columns, **known, **given}.items()
    }
    asked = escape(task.question_text())
    question = Question(task.id, [{"role": "user", "content": asked}], values, task.files)
    return answer_prompt(question, template, None)[-1]["content"]


def _escaped(value: Any, escape: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {_escaped(key, escape): _escaped(item, escape) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_escaped(item, escape) for item in value]
    return escape(value) if isinstance(value, str) and value else value


@lru_cache
def _escaper(template: str) -> Callable[[str], str]:
    """Return a function that keeps a text from imitating the template's own delimiters."""
    tags = (rf"<\s*(?:/\s*)?{re.escape(name)}(?![\w-])" for name in set(_TAG.findall(template)))
    headings = (re.escape(line.strip()) for line in set(_HEADING.findall(template)))
    labels = (rf"\n{re.escape(label)}:" for label in set(_LABEL.findall(template)))
    markup = re.compile("|".join([_CONTROL_TOKEN, *tags, *headings, *labels]), re.IGNORECASE)

    def as_entity(found: re.Match[str]) -> str:
        opening, rest = found[0][0], found[0][1:]
        if opening == "\n":
            return found[0].removesuffix(":") + "&#58;"
        return ("&lt;" if opening == "<" else f"&#{ord(opening)};") + rest

    return lambda text: markup.sub(as_entity, text)
