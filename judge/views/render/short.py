"""The short form: fits a document's main blocks into a few lines, and counts what is left out."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, takewhile, zip_longest

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from judge.analysis.wording import abbreviations, counted
from judge.views.document import (
    COLUMNS,
    EXAMPLES_SHOWN,
    TEXT_COLUMNS,
    Document,
    Paragraph,
    Prose,
    Table,
)
from judge.views.render.escaping import one_line, printable

_TERMINAL_LINES = 19
"""The twentieth line is kept for the last report of progress, which a log shows above these."""
_NAME_LENGTHS = (40, 22)
"""Names are cut to the first length, or to the second if more paragraphs then stand whole."""


def short_form(
    document: Document,
    closing: Sequence[str] = (),
    most_lines: int = _TERMINAL_LINES,
    rest_is: str = "see --verbose",
) -> list[Paragraph]:
    """Return as much of a document as fits into `most_lines` lines of an 80-column terminal.

    The `closing` lines are never cut. `rest_is` says where to find what is left out.
    """
    blocks, screens = _main_blocks(document, closing), []
    for length in _NAME_LENGTHS:
        short = abbreviations(document.names, length)
        screens.append(_Screen([_tidied(each, short) for each in blocks], most_lines, rest_is))
        screens[-1].fill()
    return [room.cut() for room in min(screens, key=_Screen.cut_paragraphs).rooms()]


def _main_blocks(document: Document, closing: Sequence[str]) -> list[Prose]:
    """Return the blocks that are not details, each as prose, with the closing ones as one."""
    blocks: list[Prose] = []
    ending: list[Paragraph] = []
    for block in document.blocks:
        if isinstance(block, Prose | Table) and block.priority != "detail":
            prose = _as_prose(block) if isinstance(block, Table) else block
            if prose.priority == "closing":
                ending += prose.paragraphs
            elif prose.paragraphs:
                most = EXAMPLES_SHOWN if prose.priority == "example" else None
                blocks.append(replace(prose, paragraphs=prose.paragraphs[:most]))
    if document.is_part:
        blocks[0] = replace(blocks[0], lead=document.title)
    ending += [Paragraph(line, "verbatim") for line in closing]
    ending += [document.last_line] if document.last_line else []
    return [*blocks, Prose(ending, "closing")] if ending else blocks


def _as_prose(table: Table) -> Prose:
    """Return a table with a line for each row. The names in its first column may be cut."""
    kept = [place for place, name in enumerate(table.header) if name not in table.detail_columns]
    cells = [[one_line(row[place]) for place in kept] for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    widths[0] = min(widths[0], max(10, COLUMNS - sum(width + 2 for width in widths[1:])))
    names = abbreviations({row[0] for row in cells}, widths[0])
    lines = ("  ".join(map(set_cell_size, [names[row[0]], *row[1:]], widths)) for row in cells)
    rows = [Paragraph(line.rstrip(), "verbatim") for line in lines]
    return Prose(rows, table.priority, noun=table.noun, least=3)  # the header and two rows


@dataclass
class _Room:
    """A paragraph, and how many lines it has been given so far."""

    paragraph: Paragraph
    lines: int = 0
    quote_lines: int = 0
    has_advice: bool = False

    def height(self) -> int:
        """Return the number of lines that it takes."""
        if self.paragraph.style == "verbatim":
            return -(-cell_len(self.paragraph.text) // COLUMNS)
        return sum(min(lines, _height(text)) for text, lines in self._texts() if lines)

    def cut(self) -> Paragraph:
        """Return the paragraph as it is printed."""
        if self.paragraph.style == "verbatim":
            return self.paragraph
        text, quote = (_cut(text, lines) if lines else "" for text, lines in self._texts())
        return Paragraph(text, self.paragraph.style, quote=quote)

    def _texts(self) -> Iterator[tuple[str, int]]:
        """Yield the text and then the quote, each with the most lines that it may take."""
        own = self.paragraph
        if self.has_advice and own.advice:
            yield f"{own.text} {own.advice}", 2 * own.most_lines
        else:
            yield own.text, self.lines
        yield own.quote, self.quote_lines if own.quote else 0


class _Screen:
    """Shares a fixed number of lines among blocks."""

    def __init__(self, blocks: Sequence[Prose], most_lines: int, rest_is: str) -> None:
        self._blocks, self._most_lines, self._rest_is = blocks, most_lines, rest_is
        self._rooms = [[*map(_Room, block.paragraphs[:most_lines])] for block in blocks]
        self._spaced_blocks = 0

    def fill(self) -> None:
        """Hand out the lines: first to what must be said, and last to advice and quotes."""
        essential, examples, optional = [], [], []
        for index, (block, rooms) in enumerate(zip(self._blocks, self._rooms, strict=True)):
            is_example = block.priority == "example"
            least = block.least if block.noun or is_example else len(rooms)
            for room in rooms[:least]:
                room.lines = 1
            essential.append(rooms[:least] if block.priority == "essential" or index == 0 else [])
            examples += rooms[least:] if is_example else []
            optional.append([] if is_example else rooms[least:])
        for rooms in essential:
            self._grow(rooms)
        for room in examples:
            self._try(room, "lines", 1)
        needed = [room for room in chain(*self._rooms) if room.lines]
        self._grow([room for room in needed if room.paragraph.is_urgent])
        self._grow(needed)
        self._admit([[*takewhile(lambda r: r.paragraph.is_urgent, rest)] for rest in optional])
        self._admit([[room for room in rest if not room.lines] for rest in optional])
        shown = [room for room in chain(*self._rooms) if room.lines]
        self._grow(shown)
        for count in range(1, len(self._blocks) + 1):
            self._try(self, "_spaced_blocks", count)
        for room in shown:
            self._try(room, "quote_lines", 1)
        for room in shown:
            self._try(room, "has_advice", room.lines == room.paragraph.most_lines)
        for lines in (2, 3):
            for room in shown:
                self._try(room, "quote_lines", lines)
        for room in shown:
            self._try(room, "lines", room.lines + room.paragraph.spare_lines)

    def cut_paragraphs(self) -> int:
        """Return how many of the paragraphs that are shown, examples aside, lose their end."""
        return sum(
            0 < room.lines < _height(room.paragraph.text)
            for block, rooms in zip(self._blocks, self._rooms, strict=True)
            for room in rooms
            if block.priority != "example" and room.paragraph.style != "verbatim"
        )

    def _grow(self, rooms: Sequence[_Room]) -> None:
        for lines in range(2, max((room.paragraph.most_lines for room in rooms), default=0) + 1):
            for room in rooms:
                if room.lines < lines <= room.paragraph.most_lines:
                    self._try(room, "lines", lines)

    def _admit(self, waiting: Sequence[Sequence[_Room]]) -> None:
        """Let the blocks take turns to show their next paragraph, until each has one too many."""
        full: set[int] = set()
        for turn in zip_longest(*waiting):
            for index, room in enumerate(turn):
                if room is None or index in full:
                    continue
                if not self._try(room, "lines", min(2, room.paragraph.most_lines)):
                    full.add(index)

    def _try(self, owner: object, name: str, value: int) -> bool:
        """Set an attribute, and take that back if the screen then has too many lines."""
        before = getattr(owner, name)
        setattr(owner, name, value)
        if sum(room.height() for room in self.rooms()) <= self._most_lines:
            return True
        setattr(owner, name, before)
        return False

    def rooms(self) -> Iterator[_Room]:
        """Yield all that is shown, in order: blank lines, leads, paragraphs and counts."""
        for index, (block, rooms) in enumerate(zip(self._blocks, self._rooms, strict=True)):
            shown = [room for room in rooms if room.lines]
            if 0 < index < self._spaced_blocks and not block.is_joined:
                yield _Room(Paragraph(""), 1)
            if block.lead:
                is_quoted = any(room.quote_lines and room.paragraph.quote for room in shown)
                lead = f"{block.lead} {block.legend * is_quoted}".rstrip()
                yield _Room(Paragraph(lead), 3 if is_quoted else 2)
            shown += self._count_of_the_rest(block, len(shown))
            yield from reversed(shown) if block.is_reversed else shown

    def _count_of_the_rest(self, block: Prose, shown: int) -> Iterator[_Room]:
        left_out = () if block.priority == "example" else block.paragraphs[shown:]
        if nouns := Counter(each.noun or block.noun for each in left_out):
            more = "earlier" if block.is_reversed else "more"
            rest = " and ".join(counted(n, f"{more} {noun}") for noun, n in nouns.items())
            yield _Room(Paragraph(f"{rest}: {self._rest_is}."), 1)


def wrap(text: str, width: int) -> list[str]:
    """Return a text's lines, counting a wide character as two columns."""
    return [line.plain.rstrip() for line in Text(text).wrap(_console(), width)]


@lru_cache(maxsize=1)
def _console() -> Console:
    return Console()


@lru_cache(maxsize=1024)
def _height(text: str) -> int:
    return len(wrap(text, TEXT_COLUMNS))


def _cut(text: str, lines: int) -> str:
    """Return as much of a text as fits into so many lines. A cut ends in three dots."""
    if _height(text) <= lines:
        return text
    end = bisect_right(range(len(text)), lines, key=lambda end: _height(text[:end] + "...")) - 1
    space = text.rfind(" ", max(0, end - 20), end + 1)
    return text[: space if space > 0 else end] + "..."


def _tidied(block: Prose, short: Mapping[str, str]) -> Prose:
    """Return the block with each text on one line, harmless to a terminal, and of bounded size."""

    def tidy(text: str) -> str:
        for name in sorted(short, key=len, reverse=True):
            text = text.replace(name, short[name])
        return one_line(text)[: 20 * COLUMNS]

    def tidied(own: Paragraph) -> Paragraph:
        if own.style == "verbatim":
            return replace(own, text=printable(own.text).replace("\n", " ").expandtabs())
        return replace(own, text=tidy(own.text), advice=tidy(own.advice), quote=tidy(own.quote))

    paragraphs = [*map(tidied, block.paragraphs)]
    return replace(block, paragraphs=paragraphs, lead=tidy(block.lead), legend=tidy(block.legend))
