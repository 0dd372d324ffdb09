"""Reads the samples that lm-evaluation-harness writes with `--log_samples`."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from judge.readers.logs.common import (
    LOGS,
    Log,
    Shape,
    TaskId,
    columns_of,
    lettered,
    question_of_fields,
)
from judge.readers.tables import cells
from judge.readers.tables.answers import Failure
from judge.readers.tables.cells import Cells, object_in
from judge.readers.tables.columns import QUESTION_COLUMNS, TAG_COLUMNS
from judge.readers.tables.reading import Place
from judge.readers.tables.text import MAX_TABLE_BYTES, read_text
from judge.records.tasks import Task
from synthesis.core.errors import InputError
from synthesis.core.response import Response

# A task's own code picks the input from a document, and the log does not say how. The rendered
# prompt differs with the chat template and the examples, so fields are picked by their names.
_QUESTION = {*QUESTION_COLUMNS, "problem"}
_CHOICES = ("choices", "options")
_MATERIAL = {"context", "passage", "article", "document", "story", "text", *_CHOICES}
_ANSWER = {"answer", "answers", "target", "targets", "label", "solution", "output", "reference"}
_SHORTEST_MISSED_FIELD = 20
_AFTER_HASHES = re.compile(r"(?:^|\s)#### *(\S.{0,40})\Z")  # GSM8K's final answer
_BOX = re.compile(r"\\(?:boxed|fbox)(?: *\{| +([^\s$]+))")  # MATH's


class _Sample(Shape):
    doc_id: TaskId
    doc: dict[str, Any]
    target: Any
    arguments: dict[str, dict[str, Any]] | list[list[Any]]
    resps: list[list[Any]]

    def requests(self) -> list[list[Any]]:
        given = self.arguments
        if isinstance(given, list):
            return given
        return [[request[name] for name in sorted(request)] for request in given.values()]

    def choices(self) -> list[str]:
        """Return the document's choices, or none if it is no question of multiple choice."""
        given = cells.first_of(self.doc, _CHOICES)
        return list(map(cells.text, given)) if isinstance(given, list) else []


def _is_sample(row: Cells) -> bool:
    return len(row.keys() & {"doc_id", "doc", "resps", "filtered_resps"}) >= 3


@LOGS.register("lm-eval samples", when=_is_sample)
def read(rows: Iterator[Cells], log: Log) -> None:
    samples: dict[str, tuple[Place, _Sample]] = {}
    for sample in map(_Sample.model_validate, rows):
        # A document has one row for each filter, and each has the same raw responses.
        earlier, first = samples.setdefault(sample.doc_id, (log.place, sample))
        if (first.doc, first.resps) != (sample.doc, sample.resps):
            raise ValueError(f"the doc_id '{sample.doc_id}' is already used on line {earlier}")
    results = _results(log.path)
    author = cells.text(results.get("model_name"))
    task_name = log.path.stem.removeprefix("samples_").rpartition("_")[0]
    config = object_in(object_in(results, "configs"), task_name)
    for sample in log.each(samples.values()):
        for answer in _answers(sample):
            log.add_answer(sample.doc_id, answer, author, arm=author.rpartition("/")[2])
    targets = _targets([sample for _, sample in samples.values()], config, log)
    for sample, target in zip(log.each(samples.values()), targets, strict=True):
        log.add_task(_task(sample, target, log))


def _answers(sample: _Sample) -> list[Response | Failure]:
    match sample.requests(), sample.resps:
        case [[_, dict(), *_]], [[_, *_] as texts] if all(isinstance(t, str | None) for t in texts):
            return [
                Failure("The model gave no text.")
                if text is None
                else Response(answer=cells.text(text))
                for text in texts
            ]
    raise ValueError(
        "the sample has no generated text. Only a task whose output_type is generate_until has "
        "answers to judge; the others score given continuations by their likelihood"
    )


def _targets(samples: list[_Sample], config: Cells, log: Log) -> list[str]:
    """Return each sample's target, with the text of its choice in place of an index.

    `config` is the task's, from the results file. Its `doc_to_choice` makes targets indexes.
    """
    targets, named = [cells.text(sample.target) for sample in samples], config.get("doc_to_choice")
    choices = [named if isinstance(named, list) else sample.choices() for sample in samples]
    pairs = list(zip(targets, choices, strict=True))
    if all(target in map(str, range(len(each))) for target, each in pairs):
        indexed = [cells.text(each[int(target)]) for target, each in pairs]
        if named or indexed == targets or not all(target in each for target, each in pairs):
            return indexed
        if not config:
            raise ValueError(
                "each target could be the text of a choice or its index. Put the run's "
                "results_ file beside this one, because it says which"
            )
    elif named:
        raise ValueError("its targets are indexes, but the log does not hold their choices")
    # A task without references, such as IFEval, has the placeholder 0 as every target.
    if set(targets) == {"0"}:
        log.count("Targets that are all 0 are not used as references", len(targets))
        return [""] * len(targets)
    return targets


def _final_answer(target: str) -> str | None:
    """Return the answer at the end of a worked solution, or None if the target marks none."""
    if found := _AFTER_HASHES.search(target):
        return found[1]
    for box in list(_BOX.finditer(target))[-1:]:
        if box[1]:
            return box[1]
        depth = 1
        for brace in re.finditer(r"\\.|[{}]", rest := target[box.end() :]):
            if not (depth := depth + {"{": 1, "}": -1}.get(brace[0], 0)):
                return rest[: brace.start()].strip()
    return None


def _reference(target: str, sample: _Sample, choices: dict[str, str]) -> str:
    """Return a target as a choice's line, as a list of accepted texts, or as one text."""
    by_text = dict(zip(sample.choices(), choices.values(), strict=True))
    if line := choices.get(target.strip("()")) or by_text.get(target):
        return line
    # lm-eval writes a list as Python prints it. An answer such as [0, 1] only looks like one.
    if isinstance(listed := cells.structured(target), list):
        is_list = isinstance(sample.target, list) or str(listed) == target
        if not is_list or not listed or target in sample.doc.values():
            return cells.text([target])
        return cells.text(listed[0] if len(listed) == 1 else listed)
    return target


def _task(sample: _Sample, target: str, log: Log) -> Task:
    doc = columns_of(sample.doc)
    columns = {
        name: cell
        for name, cell in doc.items()
        if name not in _ANSWER
        and (name in _QUESTION or cells.text(cell) != cells.text(sample.target))
    }
    named = columns.keys() & (_QUESTION | _MATERIAL)
    inputs = {name: columns[name] for name in named} if named & _QUESTION else columns
    prompt = cells.text(sample.requests()[0][0])
    others = {name: cells.text(cell) for name, cell in columns.items() if name not in inputs}
    log.name(
        "The prompt has these fields of the document, but the judge's question does not",
        (n for n, text in others.items() if len(text) >= _SHORTEST_MISSED_FIELD and text in prompt),
    )
    if choices := lettered(sample.choices()):
        inputs = {name: cell for name, cell in inputs.items() if name not in _CHOICES}
    if final := _final_answer(target):
        log.count("Targets whose final answer is the reference, without the working")
        columns, target = columns | {"solution": target}, final
    return Task(
        id=sample.doc_id,
        question="\n\n".join([question_of_fields(inputs), "\n".join(choices.values())]).rstrip(),
        reference=_reference(target, sample, choices) or None,
        tags=cells.tags(cells.first_of(doc, TAG_COLUMNS)),
        columns={name: cell for name, cell in columns.items() if name not in TAG_COLUMNS},
    )


def _results(path: Path) -> Cells:
    """Return the run's results file, which has the same time in its name, if it is there."""
    beside = path.with_name(f"results_{path.stem.rpartition('_')[2]}.json")
    with suppress(InputError, ValueError, RecursionError):
        if isinstance(results := json.loads(read_text(beside, MAX_TABLE_BYTES)), dict):
            return results
    return {}
