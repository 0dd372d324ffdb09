"""Reads results that were produced elsewhere: a ledger of scored answers, and ranked lists."""

from pathlib import Path

from pydantic import BaseModel

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.columns import (
    ID_COLUMNS,
    RANKED_FIELDS,
    ColumnPaths,
    Columns,
    one_of_each,
)
from judge.readers.tables.tasks import by_id
from judge.records.manifest import LedgerEntry

_LEDGER = ("correct", "facts_found", "tokens", "cost", "cost_usd")
_RANKED = ("ranked", "retrieved", "results")
_DECLINED = ("declined", "abstain", "abstained")


class RankedList(BaseModel):
    """The items that a system retrieved for one task, best first, and what that took."""

    ranked: list[str]
    tokens: float | None = None
    truncated: bool | None = None
    latency_s: float | None = None


def read_ledger(path: Path) -> dict[str, LedgerEntry]:
    """Read answers' scores and costs that were recorded elsewhere, by task id."""
    wanted = "an 'id' column, and any of correct, facts_found, tokens, cost"
    columns = Columns(one_of_each(ID_COLUMNS, _LEDGER), wanted, may_have_totals=True)
    return by_id(path, columns, _entry)


def read_ranked(path: Path, paths: ColumnPaths | None = None) -> dict[str, RankedList]:
    """Read the items that a system retrieved, by task id."""
    columns = Columns(
        one_of_each(ID_COLUMNS, _RANKED),
        "an 'id' column, and a 'ranked' list",
        fields=RANKED_FIELDS,
        needed=("id", "ranked"),
        rivals=[("ranked", _RANKED[1:])],
    )
    return by_id(path, columns.at(paths), _ranked)


def _entry(key: str, row: Cells) -> LedgerEntry:
    declined = cells.text(row.get("correct")).casefold() in _DECLINED
    if declined or cells.flag(row.get("declined"), "declined"):
        return LedgerEntry(declined=True)
    try:
        correct = cells.number(row.get("correct"), "correct")
    except ValueError:
        correct = cells.flag(row.get("correct"), "correct")
    if correct is not None and not 0 <= correct <= 1:
        raise ValueError("correct must be true, false, or a number from 0 to 1")
    facts = row.get("facts_found")
    is_list = isinstance(facts, list) or cells.text(facts).startswith("[")
    return LedgerEntry(
        correct=correct,
        facts_found=len(cells.items(facts, ";")) if is_list else cells.amount(facts, "facts_found"),
        tokens=cells.count(row.get("tokens"), "tokens"),
        cost_usd=cells.amount(cells.first_of(row, ("cost", "cost_usd")), "cost"),
    )


def _ranked(key: str, row: Cells) -> RankedList:
    items = cells.listed(cells.first_of(row, _RANKED))
    if isinstance(items, list):
        items = [cells.first_of(i, ("id", "path")) if isinstance(i, dict) else i for i in items]
        if None in items:
            raise ValueError("a ranked item is text, or an object with an id or a path")
    elif items is None:
        raise ValueError("ranked is missing. Write [] where nothing was found")
    seconds = cells.amount(cells.first_of(row, ("latency_s", "latency")), "latency_s")
    milliseconds = cells.amount(row.get("latency_ms"), "latency_ms")
    return RankedList(
        ranked=list(cells.items(items, ",;|\n")),
        tokens=cells.count(row.get("tokens"), "tokens"),
        truncated=cells.flag(row.get("truncated"), "truncated"),
        latency_s=seconds if milliseconds is None else milliseconds / 1000,
    )
