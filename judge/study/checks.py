"""Defines a study's `checks`, each of which grades every answer alone."""

import re
from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, create_model, model_validator

from judge.study.code_checks import CODE_CHECKS
from judge.study.code_checks.base import CheckKind, CodeCheck
from judge.study.model_checks import MODEL_CHECKS
from judge.study.model_checks.base import ModelCheck
from judge.study.rubric import Rubric
from synthesis.arms.specs import Target, Texts, Version, as_list
from synthesis.core.prompts import column_name
from synthesis.core.settings import Settings

_OPTIONS_BY_KIND = {
    **{key: ("show", *kind.model_fields) for key, kind in MODEL_CHECKS.items()},
    **{
        key: (*kind.model_fields, *["turn"] * (key != "tool_calls"))
        for key, kind in CODE_CHECKS.items()
    },
    "callable": ("threshold", "version", "may_not_apply"),
}
KINDS = tuple(_OPTIONS_BY_KIND)
_VARIABLE = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")
_MISTYPED_KIND = re.compile(rf"({'|'.join(KINDS)})\s*([:=]|\S*$)")
_ALWAYS_SHOWN = ("question", "answer", "reference", "key_facts")

CheckName = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=60)]
Kind = TypeVar("Kind", bound=CheckKind)


def _showing_its_variables(given: Any) -> Any:
    """Turn each `{{ column }}` of a check's question into the name of a column that is shown.

    The column's text is then shown to the grader apart from the question, where it cannot pass for
    an instruction.
    """
    if not (isinstance(given, dict) and isinstance(ask := given.get("ask"), str)):
        return given
    named = [name for name in _VARIABLE.findall(ask) if name not in _ALWAYS_SHOWN]
    show = [*as_list(given.get("show") or ()), *named]
    return given | {"ask": _VARIABLE.sub(r"\1", ask), "show": show}


def _settings_of(checks: Mapping[str, type[CheckKind]]) -> dict[str, Any]:
    """Return the fields of these kinds of check, none of them required.

    The kinds come first and their options by name, since a study's hash depends on that order.
    """
    kinds, options = {}, {}
    for key, kind in checks.items():
        for name, field in kind.model_fields.items():
            if name == key:
                optional = Field(default=None, description=field.description)
                kinds[name] = (field.rebuild_annotation() | None, optional)
            elif name not in _OPTIONS_BY_KIND["callable"]:  # CheckSpec declares those
                options[name] = (field.annotation, copy(field))
    return kinds | dict(sorted(options.items()))


if TYPE_CHECKING:

    class _KindSettings(Settings):
        """The settings that other modules read by name."""

        ask: str | None = None
        checklist: str | None = None
        rubric: str | Rubric | None = None

else:
    _FIELDS = _settings_of(CODE_CHECKS) | _settings_of(MODEL_CHECKS)
    _KindSettings = create_model("_KindSettings", __base__=Settings, **_FIELDS)


class CheckSpec(_KindSettings):
    """One check, which has exactly one kind. A bare string is a question to `ask`."""

    callable: Target | None = None
    """`module:name` of a function `(question, answer)` or a `Grader`."""
    show: Texts = ()
    """For a check that the judge grades, the columns that it sees beside the question, reference
    and answer. `context` shows the passages that the answer's own system retrieved."""
    threshold: float | None = None
    """The lowest score that passes. For a checklist it is a share of the weights, and 1 if
    unset."""
    version: Version = None
    """For a `callable`, any label. Change it when something outside its code changes."""
    may_not_apply: bool = False
    """For `ask`, `checklist` or `callable`, whether the grader may say that the check does not
    apply to an answer, which is then in no rate. Otherwise such an answer has no grade, and counts
    against a claim."""
    turn: Literal["last", "any", "every"] = "last"
    """For a check by code on text, which of the arm's replies in a conversation must pass."""

    @classmethod
    def docstrings(cls) -> dict[str, str]:
        kinds: list[type[CheckKind]] = [*CODE_CHECKS.values(), *MODEL_CHECKS.values()]
        of_kinds = {name: text for kind in kinds for name, text in kind.docstrings().items()}
        return of_kinds | super().docstrings()

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        if found := _MISTYPED_KIND.match(text):
            raise ValueError(
                f"this would be a question to the judge. Write {{{found[1]}: ...}}, with a plain "
                "space after the colon"
            )
        return _showing_its_variables({"ask": text})

    @model_validator(mode="before")
    @classmethod
    def _reads_variables(cls, given: Any) -> Any:
        return _showing_its_variables(given)

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys()
        if len(given & set(KINDS)) != 1:
            raise ValueError(f"a check needs exactly one of: {', '.join(KINDS)}")
        if stray := given - {self.kind, *_OPTIONS_BY_KIND[self.kind]}:
            raise ValueError(f"'{min(stray)}' does not apply to a check with '{self.kind}'")
        if self.rubric and self.threshold is None:
            raise ValueError("a check with 'rubric' needs the 'threshold' that passes")
        if self.checklist and self.threshold is not None and not 0 < self.threshold <= 1:
            raise ValueError("a checklist's threshold is a share above 0, and at most 1")
        return self

    @property
    def kind(self) -> str:
        """The name of the setting that says what is checked."""
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def needs_a_model(self) -> bool:
        """Whether the judge grades it."""
        return self.kind in MODEL_CHECKS

    @property
    def is_built_in_code(self) -> bool:
        """Whether blind-judge's own code grades it, at no cost."""
        return self.kind in CODE_CHECKS

    @property
    def code_check(self) -> CodeCheck | None:
        """The object that grades by this check, or None unless it is a built-in code check."""
        return self._among(CODE_CHECKS)

    @property
    def model_check(self) -> ModelCheck | None:
        """The object that grades by this check, or None unless a model grades it."""
        return self._among(MODEL_CHECKS)

    def _among(self, kinds: Mapping[str, type[Kind]]) -> Kind | None:
        kind = kinds.get(self.kind)
        return kind(**{name: getattr(self, name) for name in kind.model_fields}) if kind else None

    @property
    def columns_shown(self) -> list[str]:
        """The standard names of the columns that the check, or its rubric, shows to the judge."""
        of_rubric = self.rubric.show if isinstance(self.rubric, Rubric) else ()
        return list(dict.fromkeys(map(column_name, (*self.show, *of_rubric))))

    @property
    def rubric_shows_context(self) -> bool:
        """Whether it has a rubric that holds each answer to its own retrieved passages."""
        return isinstance(self.rubric, Rubric) and self.rubric.shows_context

    @property
    def column(self) -> str | None:
        """The task column that holds what is expected, for the kinds that may read one."""
        return check.column if (check := self.code_check or self.model_check) else None
