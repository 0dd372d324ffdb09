"""A result as blocks. A layout makes them once, and every form of output draws the same ones.

The short form shows the blocks that are not details, as far as they fit. The long forms (--verbose,
Markdown, a notebook and the page) show all but the digests. All text in a block is only text.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from judge.results.report import Report
from judge.results.themes import Explanation

COLUMNS = 80
"""The width of the terminal that the short form is made for."""
TEXT_COLUMNS = COLUMNS - 2
"""The other two columns are for a list's dash, or for the indent of a line that runs on."""
EXAMPLES_SHOWN = 3

Priority = Literal["essential", "summary", "example", "closing", "detail"]
"""How the short form treats a block.

- `essential`: it gets all its lines before anything else gets a second. So does the first block.
- `summary`: it is shown. If it has a `noun`, its paragraphs that do not fit are only counted.
- `example`: its first three paragraphs are shown, and two of them make way for what is essential.
- `closing`: it is shown at the end, above the line that says where the rest is.
- `detail`: it is left out.
"""

Style = Literal["plain", "strong", "headline", "heading", "item", "verbatim"]
"""A `headline` is strong, and opens a page. `verbatim` text, such as a path, is never cut."""


@dataclass(frozen=True)
class Paragraph:
    """One thing to say. The short form shows its `advice` and `quote` only where there is room."""

    text: str
    style: Style = "plain"
    most_lines: int = 5
    """The most lines that the short form gives the text."""
    _: KW_ONLY
    advice: str = ""
    """Follows the text, whole or not at all."""
    detail: str = ""
    """Follows the advice, in the long forms only."""
    quote: str = ""
    """Someone else's words, on lines of their own."""
    noun: str = ""
    """What it is counted as if it is left out, where that is not its block's noun."""
    spare_lines: int = 0
    """How many more lines the text takes if they are left over at the end."""
    is_urgent: bool = False
    """Whether it is shown before the paragraphs of other blocks that may be left out."""
    is_digest: bool = False
    """Whether it only condenses what a detail says in full, so that the long forms omit it."""


@dataclass(frozen=True)
class Prose:
    """Paragraphs that stand together, the most important first. Without any, nothing is shown."""

    paragraphs: Sequence[Paragraph]
    priority: Priority = "detail"
    _: KW_ONLY
    title: str = ""
    """A heading, in the long forms only."""
    lead: str = ""
    """The line that introduces the paragraphs."""
    legend: str = ""
    """Follows the lead where any quote is shown."""
    noun: str = ""
    """What one paragraph is, as in "3 more warnings"."""
    least: int = 1
    """How many paragraphs the short form shows in any case, where some may be left out."""
    is_reversed: bool = False
    """Whether the short form prints the most important paragraph last."""
    is_joined: bool = False
    """Whether the short form prints no blank line before it."""
    is_digest: bool = False
    tone: str = ""
    """On the page, `caution` draws a box, and a decision's action colours a headline."""


@dataclass(frozen=True)
class Table:
    """Rows of figures. In the short form each takes one line, and its first cell may be cut."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    priority: Priority = "detail"
    _: KW_ONLY
    title: str = ""
    noun: str = ""
    detail_columns: Collection[str] = ()
    """The columns that the short form leaves out."""
    is_digest: bool = False
    chooses: Sequence[Mapping[str, str]] = ()
    """For each row, the filter that a click on its first cell sets on the page's task list."""

    @classmethod
    def of_columns(cls, columns: Mapping[str, Sequence[object]], **settings: Any) -> "Table":
        """Return the table that has these columns, each under its name."""
        return cls(list(columns), list(zip(*columns.values(), strict=True)), **settings)


@dataclass(frozen=True)
class Card:
    """One way in which a result could mislead, and how the result stands on it."""

    title: str
    status: str
    finding: str
    advice: str
    code: str = ""
    """The code of its doubt, by which the page finds the tasks that it marks."""
    tag: str | None = None
    """The tag that it is about, if it is about one."""


@dataclass(frozen=True)
class Cards:
    """A detail that the page draws as cards side by side, and the other forms as a list."""

    title: str
    cards: Sequence[Card]


@dataclass(frozen=True)
class Chart:
    """The description of a chart, which assets/charts.js or timeline.js draws as SVG."""

    title: str
    caption: str
    spec: dict[str, Any]
    size: Literal["usual", "wide", "folded"] = "usual"
    """A `folded` chart is so tall that it stays out of sight until it is asked for."""

    @property
    def is_empty(self) -> bool:
        """Whether this is a forest plot in which no row has an estimate."""
        return "rows" in self.spec and not any("estimate" in row for row in self.spec["rows"])


@dataclass(frozen=True)
class Charts:
    """A detail that only the page draws. No other form pays for calling `describe`."""

    describe: Callable[[], Iterable[Chart]]


@dataclass(frozen=True)
class TaskList:
    """A detail that only the page draws: every task of a report, with search and filters."""

    report: Report
    explanation: Explanation | None = None
    """With one, only its arms are listed, and its themes are the ones to filter by."""


@dataclass(frozen=True)
class Section:
    """Details under one heading. The short form does not pay for calling `lay_out`."""

    title: str
    lay_out: Callable[[], Iterable["Block"]]
    anchor: str = ""
    """Its id on the page, whose menu links to it."""
    is_folded: bool = False
    about: str = ""
    """What its figures are about, where that is not what the blocks around it are about."""


@dataclass(frozen=True)
class View:
    """What a page shows once the reader has chosen a comparison and a judge."""

    place: int
    """The comparison's place in the report."""
    title: str
    judge: str
    """Empty for all the judges together."""
    about: str
    """The choice in words, which every figure of the view carries."""
    blocks: Sequence["Block"]
    arms: tuple[str, str]
    report: Report | None
    """The report whose tasks are listed. None if this judge did not compare these arms."""


@dataclass(frozen=True)
class Tabs:
    """Several comparisons, or one by several judges. The text forms show all the `sections`.

    The page shows one of the `views` at a time with its tasks, and opens on the place `first`.
    """

    sections: Sequence[Section]
    views: Callable[[], Iterable[View]]
    rest: str
    """What the blocks before and after this one are about."""
    first: int = 0


Block = Prose | Table | Cards | Charts | TaskList | Section | Tabs


@dataclass(frozen=True)
class Document:
    """Everything that is shown of one result."""

    title: str
    blocks: Sequence[Block]
    _: KW_ONLY
    stem: str = ""
    """The name of its files, without their suffix. It is empty if the result is never saved."""
    names: Collection[str] = ()
    """Names that the short form may abbreviate, so that they do not crowd out the figures."""
    is_part: bool = False
    """Whether it covers only one tag's tasks. Its title says so, and opens every form."""
    last_line: Paragraph | None = None
    """Ends the short form, for a script that reads only the last line."""


def sentence(text: str, style: Style = "plain", priority: Priority = "detail") -> Prose:
    """Return a block of one paragraph."""
    return Prose([Paragraph(text, style)], priority)


def bullets(texts: Iterable[str], title: str = "") -> Prose:
    """Return a list that only the long forms show."""
    return Prose([Paragraph(text, "item") for text in texts], title=title)
