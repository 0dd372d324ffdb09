"""Reads the logs of Inspect AI, as JSON or as `.eval` archives."""

import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from judge.readers.logs.common import (
    LOGS,
    Amount,
    Count,
    Log,
    Shape,
    TaskId,
    columns_of,
    early_stop,
    failure,
    lettered,
)
from judge.readers.tables import cells, text
from judge.readers.tables.answers import Failure
from judge.readers.tables.cells import Cells
from judge.readers.tables.chat_cells import question_of_messages
from judge.readers.tables.columns import TAG_COLUMNS
from judge.records.tasks import Task
from synthesis.core.errors import InputError
from synthesis.core.nesting import TOO_DEEP, check_depth
from synthesis.core.response import Response
from synthesis.core.transcripts import (
    Fields,
    final_text,
    lacks_content,
    neutral_messages,
    text_of_parts,
)

# Inspect compresses with Zstandard, which Python's own zipfile reads only from version 3.14.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ZstdError,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)
_HEADERS = ("header.json", "_journal/start.json")  # a run that never ended has only the second
_ATTACHMENT = "attachment://"
_MEDIA = ("image", "audio", "video", "document")


class _Dataset(Shape):
    sample_ids: list[TaskId] | None = None


class _Config(Shape):
    epochs: int | None = None


class _Eval(Shape):
    model: str
    dataset: _Dataset = _Dataset()
    config: _Config = _Config()


class _Header(Shape):
    eval: _Eval
    status: str = "started"
    samples: Iterable[Any] | None = None


class _Message(Shape):
    role: str
    content: str | list[Fields]
    source: str | None = None
    tool_calls: list[Fields] | None = None
    tool_call_id: Any = None
    error: Any = None


class _Usage(Shape):
    total_tokens: Count
    total_cost: Amount | None = None


class _Choice(Shape):
    message: _Message
    stop_reason: str | None = None


class _Output(Shape):
    choices: list[_Choice] = []
    completion: str = ""
    usage: _Usage | None = None
    error: str | None = None


class _Sample(Shape):
    id: TaskId
    epoch: int
    input: str | list[_Message]
    target: str | list[str]
    choices: list[str] | None = None
    messages: list[_Message]
    output: _Output
    metadata: Fields = {}
    events: list[Fields] = []
    attachments: dict[str, str] = {}
    error: Any = None
    invalidation: Any = None
    limit: Fields | None = None

    def resolved(self, value: Any) -> Any:
        """Return the value with the text of each attachment in place of its reference."""
        if isinstance(value, list):
            return [self.resolved(item) for item in value]
        if isinstance(value, dict):
            return {name: self.resolved(item) for name, item in value.items()}
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            key = value.removeprefix(_ATTACHMENT)
            # Inspect's keys are hashes. Other text that starts like a reference is only text.
            if key not in self.attachments and re.fullmatch("[0-9a-f]{32}", key):
                raise ValueError(f"the attachment '{value}' is missing")
            return self.attachments.get(key, value)
        return value

    def neutral(self, messages: list[_Message]) -> list[Fields]:
        dumped = [dict(message) for message in messages]
        for message in dumped:
            if isinstance(message["content"], list):  # `data` blocks are a provider's own state
                message["content"] = [b for b in message["content"] if b.get("type") != "data"]
            if message["error"]:
                message["error"] = failure(message["error"])
        check_depth(dumped)
        return neutral_messages(self.resolved(dumped))


def _is_log(row: Cells) -> bool:
    match row:
        case {"eval": {"run_id": _, "task": _}} | {"eval": {"model": _}, "plan": _}:
            return True
        case {"samples": [{"epoch": _, "input": _, "target": _, "output": dict()}, *_]}:
            return True  # as a table, these would show the model's name to the judge
    return False


def archive_rows(path: Path) -> Iterator[tuple[int, Cells]]:
    """Yield an archive as the one object of a JSON log, whose samples are unpacked as needed."""
    header, samples = next(members := _members(path)), members
    if not isinstance(header, dict) or not _is_log(header):
        raise InputError(f"{path}: not an Inspect log, because its header describes no run.")
    yield 1, header | {"samples": samples}


def _members(path: Path) -> Iterator[Any]:
    """Yield the archive's header, and then each sample, within the size limit."""
    text.check_size(path, limit := text.MAX_TABLE_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limit:
                raise InputError(
                    f"{path}: it unpacks to more than the limit of {limit // 10**6} MB."
                )
            for member in archive.infolist():
                # Opening compares the two copies of a name, so that a damaged name hides no sample.
                archive.open(member).close()
            # A sample that was run again is written again under its name, and the last one counts.
            for name in _wanted(path, list(dict.fromkeys(archive.namelist()))):
                with archive.open(name) as file:
                    yield json.loads(file.read(archive.getinfo(name).file_size + 1))
    except RecursionError:
        raise InputError(f"{path}: {TOO_DEEP}.") from None
    except _DAMAGE as error:
        cause = str(error)[:200] or "it ends too early"
        raise InputError(f"{path}: the Inspect log is damaged or cut short ({cause}).") from None


def _wanted(path: Path, names: list[str]) -> list[str]:
    if not (headers := [name for name in _HEADERS if name in names]):
        raise InputError(f"{path}: not an Inspect log, because it has no header.json.")
    samples = [name for name in names if name.startswith("samples/") and name.endswith(".json")]
    if any(name.endswith("/skeleton.json") for name in samples):
        raise InputError(
            f"{path}: samples that are stored in chunks cannot be read. "
            "Use the log from which this one was converted."
        )
    return [headers[0], *samples]


@LOGS.register("Inspect log", when=_is_log)
def read(rows: Iterator[Cells], log: Log) -> None:
    header = _Header.model_validate(log.only_row(rows))
    model, found = header.eval.model, {}
    for value in log.numbered("sample", header.samples or []):
        sample = _Sample.model_validate(value)
        log.claim_id(sample.id, within=str(sample.epoch))
        found[sample.id, sample.epoch] = (
            log.place,
            (_task(sample, model, log), _answer(sample, log)),
        )
    # An archive holds its samples in the order in which they finished.
    planned = {key: place for place, key in enumerate(header.eval.dataset.sample_ids or [])}
    order = sorted(found, key=lambda at: (planned.get(at[0], len(planned)), len(at[0]), at))
    author = "" if model == "none/none" else model  # a task that was run without a model
    for task, answer in log.each(found[key] for key in order):
        log.add_task(task)
        log.add_answer(task.id, answer, author, arm=author.rpartition("/")[2])
    if header.status != "success":
        log.name("The run did not finish, and its status is", [header.status])
    missing = len(planned) * (header.eval.config.epochs or 1) - len(found)
    log.count("Samples that the run planned are not in the log", max(missing, 0))


def _task(sample: _Sample, model: str, log: Log) -> Task:
    given = sample.input
    asked = [_Message(role="user", content=given)] if isinstance(given, str) else given
    blocks = [b for m in asked + sample.messages if isinstance(m.content, list) for b in m.content]
    media = [sample.resolved(block) for block in blocks if block.get("type") in _MEDIA]
    if lacks_content(text_of_parts(media)):
        log.count("Samples whose images, audio, video or documents the judge does not see")
    messages, choices = sample.neutral(asked), lettered(sample.choices or [])
    if choices and messages:
        messages[-1]["content"] += "\n\n" + "\n".join(choices.values())
    columns = columns_of(_dataset_metadata(sample))
    naming = [name for name, cell in columns.items() if cell in (model, model.rpartition("/")[2])]
    log.name("Metadata that names the model is left out", naming)
    return Task(
        id=sample.id,
        question=question_of_messages(messages),
        reference=_reference(sample.target, choices) or None,
        tags=cells.tags(cells.first_of(columns, TAG_COLUMNS)),
        columns={
            name: cell for name, cell in columns.items() if name not in (*naming, *TAG_COLUMNS)
        },
    )


def _reference(target: str | list[str], choices: dict[str, str]) -> str:
    """Return the choices that must all be chosen, one to a line, or else the accepted texts."""
    targets = [target] if isinstance(target, str) else target
    letters = re.findall(r"\d+|[^\s,]", " ".join(targets))  # as in `A`, `AC` or `A, C`
    is_a_choices_text = any(f"{key}) {each}" == choices[key] for key in choices for each in targets)
    if (
        letters
        and choices.keys() >= set(letters)
        and (len(letters) == len(targets) or not is_a_choices_text)
    ):
        return cells.text("\n".join(line for key, line in choices.items() if key in letters))
    return cells.text(targets[0] if len(targets) == 1 else targets)


def _dataset_metadata(sample: _Sample) -> Fields:
    """Return the metadata as the sample began, because solvers write their own into it."""
    for event in sample.events:
        match event:
            case {"event": "sample_init", "sample": dict(first)}:
                metadata = first.get("metadata")
                check_depth(metadata)
                return dict(sample.resolved(metadata)) if isinstance(metadata, dict) else {}
    check_depth(sample.metadata)
    return sample.metadata


def _answer(sample: _Sample, log: Log) -> Response | Failure:
    output = sample.output
    if error := sample.error or output.error:
        return failure(error)
    if sample.invalidation:
        return Failure("The sample is marked as invalid.")
    if _saw_other_letters(sample):
        return Failure("The choices were shuffled, and the log does not map the answer back.")
    final = [choice.message for choice in output.choices[:1]]
    replies = _replies(sample) or final
    stop = early_stop(output.choices[0].stop_reason) if output.choices else None
    if sample.limit:
        stop = f"{cells.text(sample.limit.get('type'))} limit"
    elif not (replies or output.completion):
        stop = "it was not called"
    log.count_thinking(list(map(dict, replies)))
    log.count("Choices after a sample's first are left out", len(output.choices[1:]))
    # An agent's submitted answer is in the output, and may be in no message.
    answer = sample.resolved(output.completion) or final_text(sample.neutral(final))
    return log.answer_of_messages(sample.neutral(replies), stop, answer=answer, **_spent(sample))


def _saw_other_letters(sample: _Sample) -> bool:
    """Tell whether the prompt has the choices under other letters than the sample has.

    After a solver has shuffled them, Inspect restores the letters only if it can parse the answer.
    """
    if not sample.choices:
        return False
    asked = sample.neutral([message for message in sample.messages if message.role == "user"])
    prompt = "".join(f"\n{message['content']}\n" for message in asked)
    is_listed = all(f") {choice}\n" in prompt for choice in sample.choices)
    lines = lettered(sample.choices).values()
    return is_listed and "\nA) " in prompt and not all(f"\n{line}\n" in prompt for line in lines)


def _replies(sample: _Sample) -> list[_Message]:
    """Return the messages from the model's first reply on. Those before it are the arm's prompt."""
    spoken = [at for at, message in enumerate(sample.messages) if message.role == "assistant"]
    generated = [at for at in spoken if sample.messages[at].source == "generate"]
    asked = [] if isinstance(sample.input, str) else sample.input
    starts = generated or spoken[sum(message.role == "assistant" for message in asked) :]
    return sample.messages[starts[0] :] if starts else []


def _spent(sample: _Sample) -> dict[str, Any]:
    """Return what the solver spent. The sample's own totals include its scorers' calls too."""
    usages: list[_Usage | None] = []
    began, latency_s, is_cached = None, None, False
    for event in sample.events:
        match event:
            case {"event": "span_begin" | "step", "type": "scorers" | "scorer"}:
                break
            case {"event": "model", "output": {"usage": dict(usage)}}:
                usages.append(_Usage.model_validate(usage))
            case {"event": "model"} if not event.get("error"):
                usages.append(None)
            case {"event": "span_begin", "type": "solvers", "working_start": float()}:
                began = event
            case {"event": "span_end", "id": span, "working_start": float(end)} if began:
                if span == began.get("id"):
                    latency_s = max(end - began["working_start"], 0)
        is_cached = is_cached or event.get("cache") == "read"
    if not usages and len(_replies(sample)) <= 1:
        usages = [sample.output.usage]
    known = [usage for usage in usages if usage]
    costs = [usage.total_cost for usage in known if usage.total_cost is not None]
    return {
        "tokens": sum(u.total_tokens for u in known) if 0 < len(known) == len(usages) else None,
        "cost_usd": sum(costs) if 0 < len(costs) == len(usages) else None,
        "latency_s": None if is_cached else latency_s,
    }
