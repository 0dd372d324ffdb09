"""Reduces rows of labels to votes, so that nobody counts twice."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from judge.records.labels import Label

_NOTES = {
    "repeated": "Labels that repeat another row count once: {count:,}.",
    "changed": "Labels that their labeller changed later are replaced: {count:,}.",
    "undated": (
        "Labels that their labeller changed, with no time in labelled_at to tell when, are "
        "replaced by the row that was given last: {count:,}."
    ),
    "unnamed": (
        "Labels with no labeller that differ from another file's are pooled with those: "
        "{count:,}. If they are one person's, give only the later file. If not, add a `labeller` "
        "column."
    ),
    "skipped": (
        "Items that a labeller skipped, and nobody labelled: {count:,}. If they were the hard or "
        "the bad ones, the labels are no random sample."
    ),
}


def votes_in(rows: Sequence[Label]) -> tuple[list[list[Label]], list[str]]:
    """Return the rows that count for each labelled pair or answer, and notes on those that do not.

    The rows must be matched to their arms and samples. Rows with a note and no vote are kept.
    """
    by_subject: dict[object, list[Label]] = {}
    for row in _with_one_name_each(rows):
        by_subject.setdefault(row.subject, []).append(row)
    left_out = Counter[str]()
    votes = [_counted(each, left_out) for each in by_subject.values()]
    left_out["skipped"] = sum(map(was_skipped, votes))
    return votes, [text.format(count=left_out[k]) for k, text in _NOTES.items() if left_out[k]]


def was_skipped(rows: Sequence[Label]) -> bool:
    """Return whether these rows on one pair or answer hold a skip, and no vote."""
    return any(row.is_skip for row in rows) and all(row.share is None for row in rows)


def notes_on(rows: Iterable[Label]) -> str:
    """Return the rows' notes as one text, each after its labeller's name."""
    written = (f"{r.labeller}: {r.note}" if r.labeller else r.note for r in rows if r.note)
    return "\n".join(dict.fromkeys(written))


def _with_one_name_each(rows: Sequence[Label]) -> Iterator[Label]:
    """Yield the rows with one spelling of each person's name, and the newest of their names."""
    spelt: dict[str, str] = {}
    became: dict[str, str] = {}

    def newest(name: str) -> str:
        name = name.casefold()
        while name in became:
            name = became[name]
        return name

    for name, earlier_names in dict.fromkeys((row.labeller, row.earlier_names) for row in rows):
        spelt.setdefault(name.casefold(), name)
        for earlier in earlier_names if name else ():
            if earlier and newest(earlier) != newest(name):
                became[newest(earlier)] = newest(name)
    return (row._replace(labeller=spelt[newest(row.labeller)]) for row in rows)


def _counted(rows: list[Label], left_out: Counter[str]) -> list[Label]:
    """Return the rows that count, of all the rows on one pair or answer."""
    by_labeller: dict[str, list[Label]] = {}
    for row in (row for row in rows if row.share is not None):
        by_labeller.setdefault(row.labeller, []).append(row)
    unnamed = by_labeller.pop("", [])
    kept = [row for own in by_labeller.values() for row in _latest(own, left_out)]
    kept += _not_repeated(unnamed, kept, left_out)
    return kept + [row for row in rows if row.share is None and row.labeller not in by_labeller]


def _latest(own: list[Label], left_out: Counter[str]) -> list[Label]:
    """Return a labeller's final vote: the latest if every row has a time, else the last given."""
    is_dated = all(row.at for row in own)
    last = max(reversed(own), key=lambda row: row.at.timestamp() if is_dated and row.at else 0)
    kept = [last] if last.is_final else [row for row in own if row.file == last.file]
    outcomes = {row.outcome for row in kept}
    for row in (row for row in own if row not in kept):
        why = "changed" if is_dated and row.at != last.at else "undated"
        left_out["repeated" if row.outcome in outcomes else why] += 1
    # A note can be added without a new vote, so the order of the files must not lose it.
    noted = (row for row in reversed(own) if row.note and row.at == last.at)
    return [last._replace(note=last.note or next(noted, last).note)] if last.is_final else kept


def _not_repeated(unnamed: list[Label], named: list[Label], left_out: Counter[str]) -> list[Label]:
    """Return the votes with no name, apart from those that another file may already hold.

    In one file each row is a vote, unless it has another's `repeat` and outcome.
    """
    kept = list({(row.voter, row.outcome): row for row in unnamed if row.voter}.values())
    for file in dict.fromkeys(row.file for row in unnamed):
        elsewhere = Counter(row.outcome for row in (*named, *kept) if row.file != file)
        for row in (row for row in unnamed if row.file == file and row.voter is None):
            if elsewhere[row.outcome]:
                elsewhere[row.outcome] -= 1
            else:
                left_out["unnamed"] += bool(elsewhere) and row.outcome not in elsewhere
                kept.append(row)
    left_out["repeated"] += len(unnamed) - len(kept)
    return kept
