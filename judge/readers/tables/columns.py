"""Decides which column of a table holds which field, by its name or by the user's --column."""

import json
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.chat_cells import reply_text
from synthesis.core.errors import InputError
from synthesis.core.finish_reasons import says_cut_off
from synthesis.core.prompts import column_name

ID_COLUMNS = ("id", "task_id", "task", "question_id", "uid")
TASK_COLUMNS = ("task", *ID_COLUMNS)
"""The columns that name the task in a table of grades or labels, where `id` may number the row."""
ARM_COLUMNS = ("arm", "model", "system")
AUTHOR_COLUMNS = ("generator", "model", "model_id", "model_name")
TAG_COLUMNS = ("tags", "tag", "category")
QUESTION_COLUMNS = ("question", "prompt", "instruction", "input", "query")
TRANSCRIPT_COLUMNS = ("messages", "conversations", "conversation", "transcript")
TOOL_CALL_COLUMNS = ("tool_calls", "function_call")
CONTEXT_COLUMNS = (
    "retrieved_contexts",
    "retrieved_context",
    "retrieval_context",
    "contexts",
    "context",
)
ANSWER_COLUMNS = (
    *("answer", "output", "response", "completion", "choices"),
    *TRANSCRIPT_COLUMNS,
    *TOOL_CALL_COLUMNS,
)

BOOKKEEPING = frozenset(
    {"tstamp", "timestamp", "created", "created_at", "updated_at", "index", "unnamed:_0"}
    | {"_index_level_0_"}  # a pandas index in Parquet
    | {f"{kind}_id" for kind in ("answer", "response", "request", "run", "trace", "session")}
)
"""Columns that say nothing of an answer or a verdict, so that no note names them as unused."""

# The fields that --column may name, for each kind of table.
TASK_FIELDS = (
    *("id", "question", "reference", "key_facts", "tags", "group", "relevant", "context", "files"),
    *("goal", "persona"),
)
ANSWER_FIELDS = (
    *("id", "question", "answer", "messages", "tool_calls", "context", "declined", "answer_files"),
    *("cost_usd", "latency_s", "latency_ms", "tokens", "generator", "finish_reason"),
)
RANKED_FIELDS = ("id", "ranked", "tokens", "truncated", "latency_s", "latency_ms")
VERDICT_FIELDS = (
    *("task", "first", "second", "winner", "judge", "rubric", "repeat", "sample", "group", "tags"),
    *("question", "reference", "reasoning", "share_first", "weight", "order_known"),
    *("score_first", "score_second", "chars_first", "chars_second"),
    *("answer_first", "answer_second", "criteria_first", "criteria_second"),
)
GRADE_FIELDS = (
    *("task", "arm", "check", "sample", "passed", "score", "judge", "group", "tags"),
    *("question", "answer", "reference", "reasoning"),
)
DATED_GRADE_FIELDS = (*GRADE_FIELDS, "date")
LABEL_FIELDS: tuple[str, ...] = (
    *("task", "first", "second", "winner", "arm", "check", "passed", "sample"),
    *("labeller", "labelled_at", "note"),
)
LABELS_ONLY = "labels."
"""A prefix for a field's name, with which its path applies only to the tables of labels."""
LABEL_FIELDS += tuple(LABELS_ONLY + name for name in LABEL_FIELDS)
FIELDS = frozenset(
    TASK_FIELDS + ANSWER_FIELDS + RANKED_FIELDS + VERDICT_FIELDS + DATED_GRADE_FIELDS + LABEL_FIELDS
)

normalized_name = lru_cache(maxsize=4096)(column_name)


class ColumnPaths:
    """Where the user says that fields are: by field, a column's name or a JMESPath.

    One command may read several tables. A path applies to each of them in which it finds
    something, and `check_all_found` refuses a path that found nothing in any.
    """

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        if not isinstance(given or {}, Mapping):
            raise InputError("columns takes a mapping, such as {'answer': 'res.text'}.")
        self.given: dict[str, str] = {}
        self._searched: dict[str, dict[str, None]] = {}
        self._found: set[str] = set()
        self._votes_in_labels: dict[str, bool] = {}
        for written, path in (given or {}).items():
            if (name := column_name(str(written))) not in FIELDS:
                near = get_close_matches(name, FIELDS, n=1)
                known = ", ".join(sorted(f for f in FIELDS if not f.startswith(LABELS_ONLY)))
                hint = f"Did you mean '{near[0]}'?" if near else f"Choose from: {known}."
                raise InputError(f"--column: there is no field '{written}'. {hint}")
            if not isinstance(path, str) or not path.strip() or name in self.given:
                raise InputError(f"--column needs one column or JMESPath for '{name}'.")
            self.given[name] = path.strip()
        both, reference = self.given.get("answer"), self.given.get("reference", "")
        if both and column_name(both) == column_name(reference):
            raise InputError(
                f"--column gives '{both}' as both the answer and the reference, "
                "so the answers would be graded against themselves."
            )

    def of(self, fields: Sequence[str]) -> dict[str, str]:
        """Return the path of each of these fields that has one."""
        return {n.removeprefix(LABELS_ONLY): self.given[n] for n in fields if n in self.given}

    def found_in(self, rows: Sequence[Cells], fields: Sequence[str], table: str) -> dict[str, str]:
        """Return the paths of these fields that find something in the rows of a table."""
        found = []
        for name in (name for name in dict.fromkeys(fields) if name in self.given):
            self._searched.setdefault(name, {})[table] = None
            if any(_is_in(row, self.given[name]) for row in rows):
                found.append(name)
                if name in ("winner", "passed") and LABELS_ONLY + name not in self.given:
                    self._check_votes(name, table, LABELS_ONLY + name in fields, name in rows[0])
        self._found.update(found)
        return self.of(found)

    def _check_votes(self, name: str, table: str, is_labels: bool, has_its_own: bool) -> None:
        """Refuse a path that would read the judge's votes as labels. Labels are read first."""
        if is_labels:
            self._votes_in_labels[table] = has_its_own
        for labels, has_two in self._votes_in_labels.items() if not is_labels else ():
            if has_two or labels == table:
                raise InputError(
                    f"{labels}: {option(name, self.given[name])} fits both the judge's table and "
                    f"the labels. Add {option(LABELS_ONLY + name, 'COLUMN')} for the labels."
                )

    def check_all_found(self) -> None:
        """Raise InputError for a path that has found nothing in any table."""
        for name, path in self.given.items():
            if name not in self._searched:
                raise InputError(
                    f"{option(name, path)} has no use: none of the tables that are read here has "
                    f"a field '{name}'."
                )
            if name not in self._found:
                tables = ", ".join(self._searched[name])
                raise InputError(f"{option(name, path)} matches nothing in {tables}.")


@dataclass(frozen=True)
class Columns:
    """The columns that a kind of table must have. A row that has them is the header."""

    fit: Callable[[Collection[str]], bool]
    """Tells whether these normalized column names are enough."""
    wanted: str
    """The columns in words, for error messages."""
    same_in_every_row: bool = True
    """Whether a row in memory gets an empty cell for each key that only other rows have."""
    fields: Sequence[str] = ()
    """The fields that --column may name."""
    needed: Sequence[str] = ()
    """The fields that are enough to fit, from which an error takes its example of --column."""
    rivals: Sequence[tuple[str, Sequence[str]]] = ()
    """Each field with the columns that could be meant as it. A row where two differ is refused.

    A column with the field's own name settles the matter, unless it is one of the rivals.
    """
    kept: Collection[str] = ()
    """Columns that stay in the row even where --column takes a field from them."""
    in_every_row: Collection[str] = ()
    """Fields whose path must match in every row, since a row without them is held to less."""
    may_have_totals: bool = False
    """Whether a row of totals is read like any other. It then matches no task, as a note says."""
    may_repeat: Collection[str] = ()
    """Columns that a tool writes twice, with the same cells."""
    paths: ColumnPaths = field(default_factory=ColumnPaths)

    def at(self, paths: ColumnPaths | None) -> "Columns":
        """Return the same columns, with the user's paths to some of them."""
        return replace(self, paths=paths) if paths else self

    @property
    def own_paths(self) -> dict[str, str]:
        """The user's paths to fields of this kind of table."""
        return self.paths.of(self.fields)

    def may_fit(self, names: Collection[str]) -> bool:
        """Tell whether these columns are enough, assuming that the user's paths into them match."""
        return self.fit({*names, *self._starting_at(names)})

    def _starting_at(self, names: Collection[str]) -> dict[str, str]:
        return {
            n: path for n, path in self.own_paths.items() if not _starts(path).isdisjoint(names)
        }

    def lack(self, row: Mapping[str, Any], found: Mapping[str, str] | None = None) -> str:
        """Say what a table lacks, and how --column could supply it.

        `row` is its first row, and `found` the paths that match, if the table has been searched.
        """
        problem = f"expected {self.wanted}, but found: {', '.join(row)[:200]}"
        names = set(map(normalized_name, row))
        found = self._starting_at(names) if found is None else found
        present = names_after(names, found)
        missing = [name for name in self.needed if not self.fit({*self.needed} - {name} | present)]
        if failed := [name for name in missing if name in self.own_paths]:
            problem += f". {option(failed[0], self.own_paths[failed[0]])} matches nothing"
        taken = {*self.fields, *(start for path in found.values() for start in _starts(path))}
        others = {key: cell for key, cell in row.items() if normalized_name(key) not in taken}
        spare = [
            path
            for path in _leaves(others)
            if not any(self.fit({*self.needed, normalized_name(path)} - {n}) for n in self.needed)
        ]
        example = []
        for name in missing:
            path = max(spare, key=lambda path: _likeness(name, path), default="COLUMN")
            example.append(option(name, path))
            spare = [other for other in spare if other != path]
        advice = f". Add {' '.join(example)} or the like, to say where each field is"
        if "goal" in names and missing == ["question"]:
            advice += (
                ". Or have a simulated user pursue each goal: `compare`, `pick` and `grade` "
                "take --user MODEL, and a study takes `user:`"
            )
        return problem + advice * bool(example)

    def check_all_match(self, row: Cells, found: Mapping[str, str]) -> None:
        """Raise ValueError where a path that must match in every row finds nothing in this one."""
        for name in found.keys() & self.in_every_row:
            path = found[name]
            if normalized_name(path) not in row and value_at(row, path) is None:
                optional = option(name, f'{path} || `""`')
                raise ValueError(
                    f"{option(name, path)} matches other rows, and nothing in this one. If its "
                    f"{name} is elsewhere, write {option(name, f'{path} || OTHER')}. If it has "
                    f"none, write {optional}"
                )

    def check_rivals(self, row: Cells, chosen: Collection[str]) -> None:
        """Raise ValueError where two columns that could be the same field differ."""
        for name, rivals in self.rivals:
            present = [column for column in rivals if column in row]
            if len(present) < 2 or name in chosen or (name in row and name not in rivals):
                continue
            first, *others = present
            for other in others:
                if _content(row[other]) not in ("", _content(row[first])):
                    raise ValueError(two_readings(name, first, other))


def one_of_each(*groups: Sequence[str]) -> Callable[[Collection[str]], bool]:
    """Return a `Columns.fit` that needs one column from each of these groups of names."""
    return lambda names: all(any(name in names for name in group) for group in groups)


def two_readings(name: str, first: str, other: str) -> str:
    """Say that either of two columns could be a field, and how to choose."""
    problem = (
        f"'{first}' and '{other}' differ, and either could be the {name}. "
        f"Add {option(name, other)} or {option(name, first)} to choose"
    )
    if name == first == "answer":
        problem += ". If 'answer' holds the right answers, add --column reference=answer too"
    return problem


def option(name: str, path: str) -> str:
    """Return a field's path as it is typed on the command line."""
    return f"--column {shlex.quote(f'{name}={path}')}"


def remapped(row: Cells, paths: Mapping[str, str], kept: Collection[str] = ()) -> Cells:
    """Return the row with each field under its own name, in place of the column that held it.

    A column that had the field's name is kept as `original_<name>`. Raises ValueError.
    """
    values = {name: value_at(row, path) for name, path in paths.items()}
    used = _used_up(paths).difference(kept)
    others = {
        f"original_{name}" if name in values else name: cell
        for name, cell in row.items()
        if name not in used and not (name in values and cell == values[name])
    }
    # A provider's reply says why it ended beside the text that the path takes from it.
    is_inside = "answer" in paths and normalized_name(paths["answer"]) not in row
    holders = _starts(paths["answer"]) if is_inside else ()
    if any(says_cut_off(cells.structured(row.get(name))) for name in holders):
        others["cut_off"] = True
    return values | others


def names_after(names: Iterable[str], paths: Mapping[str, str]) -> set[str]:
    """Return the columns that a row has once these paths are applied."""
    return set(names) - _used_up(paths) | set(paths)


def _used_up(paths: Mapping[str, str]) -> set[str]:
    """Return the columns that the paths read. A transcript stays if only a part of it is taken."""
    whole = set(map(normalized_name, paths.values()))
    return whole.union(*(_starts(path).difference(TRANSCRIPT_COLUMNS) for path in paths.values()))


def value_at(row: Cells, path: str) -> Any:
    """Return the cell of the column that `path` names, or else what it finds as a JMESPath."""
    if (name := normalized_name(path)) in row or _starts(path).isdisjoint(row):
        return row.get(name)
    try:
        return jmespath.search(path, _SearchedRow(row))
    except (JMESPathError, TypeError) as error:
        raise ValueError(f"the path '{path}' of --column fails here ({error!s:.200})") from None


class _SearchedRow(Cells):
    """A row as JMESPath sees it: any spelling finds a column, and JSON in a cell is opened."""

    def __init__(self, row: Cells) -> None:
        super().__init__(row)
        self.asked: set[str] = set()

    def get(self, key: str, default: Any = None) -> Any:
        self.asked.add(name := normalized_name(key))
        return cells.structured(super().get(name, default))


@lru_cache
def _starts(path: str) -> frozenset[str]:
    """Return the columns that a path may read: the one that it names, or those it starts at."""
    row = _SearchedRow({})
    with suppress(JMESPathError, RecursionError):  # a name such as `Model Answer` is no JMESPath
        jmespath.search(path, row)
    return frozenset({normalized_name(path), *row.asked})


def _is_in(row: Cells, path: str) -> bool:
    try:
        return normalized_name(path) in row or value_at(row, path) not in (None, [])
    except ValueError:
        return True  # reading the row reports it, with its line


def _content(cell: Any) -> str:
    return cells.gist(cells.identifier(reply_text(cell)))


def _leaves(value: Any, path: str = "", depth: int = 0) -> Iterator[str]:
    """Yield the path of each value in a row that is no object."""
    if isinstance(value, dict) and depth < 4:
        for key, inner in value.items():
            is_plain = key.isidentifier() and key.isascii()
            is_column = not path and not isinstance(inner, dict)
            step = key if is_plain or is_column else json.dumps(key)
            yield from _leaves(inner, f"{path}.{step}" if path else step, depth + 1)
    elif path.strip():
        yield path


_WORDS_FOR = {
    "id": ("key", "number", "case", "item"),
    "task": ("id", "key", "number", "case", "item"),
    "question": ("input", "prompt", "query", "problem", "user"),
    "answer": ("output", "response", "reply", "predict", "generat", "result", "text", "content"),
    "winner": ("verdict", "prefer", "choice", "label"),
    "passed": ("correct", "success", "ok"),
}


def _likeness(name: str, path: str) -> tuple[bool, float]:
    """Return how much a path looks like a field's. It only chooses the example in a message."""
    written = path.casefold()
    has_word = any(word in written for word in (name, *_WORDS_FOR.get(name, ())))
    return has_word, has_word * SequenceMatcher(None, name, written).ratio()
