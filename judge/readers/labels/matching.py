"""Matches each label to its pair or answer, and refuses a label that was made for other texts."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from judge.readers.labels.files import LabelFiles
from judge.readers.labels.votes import votes_in
from judge.readers.tables.cells import gist
from judge.records.labels import Label, answer_hash, arm_code
from judge.records.tasks import Task
from synthesis.core.errors import InputError
from synthesis.core.outputs import Answer

_MOST_CAUSES_NAMED = 8
_TAKEN_AS_FIRST = (
    "Labels that name no sample are taken to be of the first: {:,}. They are not compared with the "
    "other samples."
)
_UNCHECKED = "Labels whose hashes cannot be checked without the answers' text: {:,}."


class LabelledItem(NamedTuple):
    """What people said of one pair, or of one answer on one check."""

    label: Label
    """The side that most of the votes took. Its share is 0.5 for a split, and None with no vote."""
    votes: list[Label]
    """The row that counts for each labeller, with skips and notes."""

    @property
    def is_untied(self) -> bool:
        """Whether one of its votes could have been made for other answers."""
        return any(vote.share is not None and not vote.is_tied for vote in self.votes)


@dataclass(frozen=True)
class Answers:
    """The questions and answers of a run or a file, against which labels' hashes are verified."""

    tasks: Mapping[str, Task]
    by_key: Mapping[tuple[object, ...], Answer]
    samples: Mapping[str, int] = field(default_factory=dict)
    """By arm, its number of samples. In a pair, the arm that has fewer reuses them."""

    def of(self, label: Label, sample: int) -> list[Answer]:
        """Return the answers that a label is about, or none if one of them is not here."""
        own = {arm: (sample - 1) % self.samples.get(arm, sample) + 1 for arm in label.arms}
        found = [self.by_key.get((label.task, arm, own[arm])) for arm in label.arms]
        given = [answer for answer in found if answer and not answer.failure]
        return given if len(given) == len(found) else []

    def hashes(self, label: Label, sample: int) -> tuple[str, ...] | None:
        """Return the hashes of the answers that a label is about, or None if one is not here."""
        if not (given := self.of(label, sample)) or label.task not in self.tasks:
            return None
        return tuple(answer_hash(self.tasks[label.task], answer) for answer in given)

    def are_named_by(self, label: Label, sample: int) -> bool:
        """Return whether a label has the hash, or the text, of each answer that it is about."""
        if any(label.hashes) and label.hashes == self.hashes(label, sample):
            return True
        texts = tuple(gist(answer.answer or "") for answer in self.of(label, sample))
        return bool(texts) and all(texts) and texts == tuple(map(gist, label.texts))


def match_labels(
    files: LabelFiles,
    arms: Sequence[str],
    checks: Sequence[str],
    samples_of: Callable[[Label], Sequence[int]],
    sources: Sequence[Answers] = (),
) -> tuple[list[LabelledItem], list[str]]:
    """Return each pair or answer that has labels, and notes on the labels that were left out.

    With `checks` the labels must be of single answers, and with none they must be of pairs.
    `samples_of` gives the samples that were assessed for a label's task, arms and check. Raises
    InputError if no label fits, or if one was made for other answers than those of `sources`.
    """
    matcher = _Matcher(files, arms, checks, samples_of, sources)
    by_subject, notes = votes_in(list(filter(None, map(matcher.match, files.rows))))
    for votes in by_subject if checks else ():
        _check_unnamed_rows_agree(files, votes)
    found = [LabelledItem(_by_majority(votes), votes) for votes in by_subject]
    causes = matcher.left_out.most_common(_MOST_CAUSES_NAMED)
    listed = ", ".join(f"{count:,} with {why}" for why, count in causes)
    if all(each.label.share is None for each in found):
        known = f"The arms are {', '.join(arms)}"
        if checks:
            known += (
                f", and the checks {', '.join(checks)}. `judge grade --name` names a file's arm"
            )
        raise InputError(f"{files}: no label fits ({listed or 'all were skipped'}). {known}.")
    left_out = [f"Labels left out: {listed}."] if listed else []
    assumed = [note.format(count) for note, count in matcher.assumed.items() if count]
    return found, [*left_out, *notes, *assumed, *files.notes]


@dataclass
class _Matcher:
    """Fills in what each label is about, and counts what it had to leave out or to assume."""

    files: LabelFiles
    arms: Sequence[str]
    checks: Sequence[str]
    samples_of: Callable[[Label], Sequence[int]]
    sources: Sequence[Answers]
    left_out: Counter[str] = field(default_factory=Counter)
    assumed: Counter[str] = field(default_factory=Counter)

    def match(self, given: Label) -> Label | None:
        """Return the label with its own arms, check and sample, or None if it fits nothing."""
        self._check_its_kind(given)
        arms = tuple(self._arm(given.task, written or self.arms[0]) for written in given.arms)
        row = given._replace(arms=arms, check=given.check or next(iter(self.checks), ""))
        unknown = [f"the arm '{arm}'" for arm in arms if arm not in self.arms]
        if self.checks and row.check not in self.checks:
            unknown.append(f"the check '{row.check}'")
        if unknown or (sample := self._sample(row)) is None:
            self.left_out[unknown[0] if unknown else "an unknown task or sample"] += 1
            return None
        if row.share is None and not row.is_skip:
            self.left_out["an empty label"] += 1
        is_tied = row.file in self.files.beside_the_results or any(
            each.are_named_by(row, sample) for each in self.sources
        )
        return row._replace(sample=sample, is_tied=is_tied)

    def _check_its_kind(self, row: Label) -> None:
        error = self.files.error
        if not self.checks:
            if len(row.arms) == 1:
                raise error(row, "this labels a single answer, and only pairs are used here")
            return
        if len(row.arms) == 2:
            raise error(row, "this labels a pair, and only single answers are graded here")
        for name, cell, known in (
            ("arm", row.arms[0], self.arms),
            ("check", row.check, self.checks),
        ):
            if not cell and len(known) > 1:
                raise error(row, f"'{name}' must be one of: {', '.join(known)}")

    def _arm(self, task: str, written: str) -> str:
        """Return the arm that a label names, in any letter case or by its code, else the name."""
        if written in self.arms:
            return written
        folded = written.casefold()
        return next((a for a in self.arms if folded in (a.casefold(), arm_code(task, a))), written)

    def _sample(self, row: Label) -> int | None:
        """Return the sample that a label is for. Raises InputError if it names other answers."""
        if not (samples := [each for each in self.samples_of(row) if row.sample in (None, each)]):
            return None
        sources = self.sources if any(row.hashes) else ()
        known = [(s, found) for s in samples for each in sources if (found := each.hashes(row, s))]
        if not known:
            self.assumed[_TAKEN_AS_FIRST] += row.sample is None and len(samples) > 1
            self.assumed[_UNCHECKED] += any(row.hashes)
            return samples[0]
        for sample, hashes in known:
            if all(one in ("", other) for one, other in zip(row.hashes, hashes, strict=True)):
                return sample
        raise self.files.error(
            row,
            f"this label of the task '{row.task}' was made for another question or answer than "
            f"this run has from {' and '.join(row.arms)}, as its hash shows. Give the labels of "
            "this run, or make them with `judge label`",
        )


def _by_majority(rows: list[Label]) -> Label:
    """Return the one label of a pair or an answer, which follows the sign of the mean vote."""
    if not (votes := [row for row in rows if row.share is not None]):
        return rows[0]
    first = votes[0]
    leans = (
        ((vote.share or 0) - 0.5) * vote.weight * (1 if vote.arms == first.arms else -1)
        for vote in votes
    )
    share = float(np.sign(round(sum(leans) / len(votes), 9)) + 1) / 2
    return first._replace(share=share, order_known=first.order_known and len(votes) == 1)


def _check_unnamed_rows_agree(files: LabelFiles, rows: list[Label]) -> None:
    """Raise InputError where two rows of one file disagree, and nothing says who wrote them."""
    earliest: dict[int, Label] = {}
    for row in (row for row in rows if row.voter is None and row.share is not None):
        if (other := earliest.setdefault(row.file, row)).share != row.share:
            raise files.error(
                row,
                f"this answer has the other label on {files.place(other)}. If two people "
                "labelled it, name them in a `labeller` column",
            )
