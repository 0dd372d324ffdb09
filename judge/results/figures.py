"""The building blocks of every result."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, ClassVar, overload

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from judge.stats.intervals import Interval

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1

# Rounded, so that a result does not depend on the last bits of one machine's arithmetic.
Number = Annotated[float, AfterValidator(lambda value: round(value, 12) + 0.0)]
PValue = Annotated[float, AfterValidator(lambda value: float(f"{value:.10g}"))]


class Result(BaseModel):
    """The base of every result. It cannot be changed once it is built.

    NaN is refused: a figure that could not be measured is None, with a reason.
    """

    # A command uses few of the results, so each is compiled when it is first needed.
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid", frozen=True, defer_build=True)

    _ROWS: ClassVar[str] = ""
    """The field whose items are the rows of its table. Without one, the table has one row."""

    def to_dataframe(self) -> "pd.DataFrame":
        """Return the result as a table, whose columns are named by their paths in its JSON."""
        import pandas as pd

        if not self._ROWS:
            rows = [self.model_dump(mode="json")]
        else:
            rows = self.model_dump(mode="json", include={self._ROWS})[self._ROWS]
        if isinstance(rows, dict):
            rows = [{self._ROWS.removesuffix("s"): name} | row for name, row in rows.items()]
        table = pd.json_normalize(rows)
        # An estimate that is null in some rows only would get an empty column beside its parts.
        split = (name for name in table if table.columns.str.startswith(f"{name}.").any())
        return table.drop(columns=list(split))

    def _repr_html_(self) -> str | None:
        """Return the HTML that a notebook shows. With None, it shows the result's repr."""
        return _notebook_renderer(self) if _notebook_renderer else None


_notebook_renderer: Callable[[Result], str | None] | None = None


def set_notebook_renderer(renderer: Callable[[Result], str | None]) -> None:
    """Say how a notebook shows results. `judge.api` calls this, since results import no view."""
    global _notebook_renderer
    _notebook_renderer = renderer


class Part(Result):
    """The tag to whose tasks a result was narrowed, and how many tasks that left."""

    tag: str
    tasks: int

    def title(self, name: str) -> str:
        """Return a result's name, with the part that it covers."""
        return f"{name}, only the tag '{self.tag}' ({self.tasks:,} task{'s' * (self.tasks != 1)})"


class Estimate(Result):
    """A measured value, with its confidence interval from `low` to `high`."""

    estimate: Number
    low: Number
    high: Number
    n: int
    """The number of independent tasks, or groups of tasks, behind it."""
    se: Number | None = Field(default=None, exclude_if=lambda se: se is None)
    """The standard error."""
    p: PValue | None = Field(default=None, exclude_if=lambda p: p is None)
    """The p-value against no effect. Absent where no test was made."""
    p_holm: PValue | None = Field(default=None, exclude_if=lambda p: p is None)
    """The p-value after Holm's correction for the other estimates in its table."""

    @property
    def interval(self) -> Interval:
        """The estimate and its interval, in the form that `judge.stats` takes."""
        return Interval(self.estimate, self.low, self.high, self.n)


@overload
def as_estimate(interval: Interval, p: float | None = None) -> Estimate: ...
@overload
def as_estimate(interval: Interval | None, p: float | None = None) -> Estimate | None: ...
def as_estimate(interval: Interval | None, p: float | None = None) -> Estimate | None:
    return Estimate(**asdict(interval), p=p) if interval else None
