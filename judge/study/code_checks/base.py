"""What every check by code is given, and what it must provide."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field

from judge.study.code_checks.choices import MultipleChoice
from synthesis.core.response import Response
from synthesis.core.settings import Settings

Text = Annotated[str, Field(min_length=1)]
_LONGEST_QUOTED = 100


class Cell(NamedTuple):
    """A task's cell in the column that a check reads."""

    text: str
    value: Any
    """The list or object that the cell holds, or else the cell as it is."""
    alternatives: list[str]
    """The items of a list, the parts between `|`, or else the text alone."""
    choices: MultipleChoice | None = None
    """The question's lettered choices, where the cell names the right ones."""


class CodeGrade(NamedTuple):
    """A `Grade` that is cheap enough to make a million times."""

    passed: bool | None
    reason: str = ""
    failure: str | None = None


PASSED, NOT_APPLICABLE = CodeGrade(True), CodeGrade(None)


class AmbiguousError(ValueError):
    """An answer has two readings, of which one passes and one does not."""


class CheckKind(Settings):
    """A kind of check, with its settings and its logic.

    The first field is the key that asks for the check in a study. Any others are its options, and
    need defaults. Each field's docstring goes to the reference page.
    """

    reads_a_column: ClassVar[bool] = False
    """Whether the first field names a task column. The check skips tasks whose cell is empty."""

    @classmethod
    def key(cls) -> str:
        """Return the key that asks for this kind of check in a study."""
        return next(iter(cls.model_fields))

    @property
    def column(self) -> str | None:
        """The task column that holds what is expected, if the check reads one."""
        return getattr(self, self.key()) if self.reads_a_column else None


class CodeCheck(CheckKind):
    """A kind of check that needs no model. Most kinds only define their fields and `fault`."""

    def with_files(self, read: Callable[[str], str]) -> Self:
        """Return the check with the content of any file that it names, which `read` gives.

        Raises ValueError if the content is of no use.
        """
        return self

    def adapted_to(self, columns: Collection[str], cells: Iterable[Cell]) -> Self:
        """Return the check as it applies to tasks with these columns, and these cells in its own.

        Raises ValueError if it does not fit them.
        """
        return self

    def expected(self, cell: Cell) -> Any:
        """Return what a cell asks of an answer. A ValueError refuses the study before it runs."""
        return cell

    def fault(self, response: Response, expected: Any) -> str | None:
        """Return why an answer does not pass, or None if it does. May raise AmbiguousError."""
        raise NotImplementedError

    def findings(
        self, cases: Sequence[tuple[Response, Any]], timeout_s: float | None
    ) -> Iterator[CodeGrade]:
        """Yield a finding on each answer in order, given what is expected of it."""
        for response, expected in cases:
            try:
                fault = self.fault(response, expected)
            except AmbiguousError as error:
                yield CodeGrade(None, str(error), "ambiguous")
            else:
                yield CodeGrade(False, fault) if fault else PASSED


def quoted(text: str) -> str:
    """Return the start of a text in quotation marks, for a reason or a message."""
    return f"'{text}'" if len(text) <= _LONGEST_QUOTED else f"'{text[:_LONGEST_QUOTED]}...'"
