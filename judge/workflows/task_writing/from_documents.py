"""Writes tasks from a folder of documents, and says what was left out on the way."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from judge.analysis.wording import counted, shorten, some_of, tally
from judge.readers.documents import Documents, read_documents
from judge.records.tasks import Task
from judge.results.task_writing import TagShare, WrittenTasks
from judge.run.work import OnProgress, Workers
from judge.study.spec import Limits
from judge.workflows.meaning import embedded
from judge.workflows.task_writing.question_writer import QuestionWriter
from synthesis.context.evidence.privacy import REDACTED
from synthesis.context.evidence.record import Evidence
from synthesis.context.retrieval import Index
from synthesis.core.errors import Halt, InputError
from synthesis.core.models import Call, ModelSpec
from synthesis.core.secrets import Redactor
from synthesis.llm.cache import ReplyCache
from synthesis.llm.client import Client
from synthesis.llm.meter import Caps, Meter

_FEW_DOCUMENTS = 30


async def tasks_from_documents(
    source: Path,
    out: Path,
    count: int,
    seed: int,
    model: ModelSpec,
    caps: Caps,
    on_progress: OnProgress | None,
) -> tuple[list[Task], WrittenTasks]:
    """Return up to `count` tasks for the file `out`, and a summary. Raises InputError and Halt."""
    redactor, limits, calls = Redactor(model.secret_variables), Limits(), list[Call]()
    documents = read_documents(source, redactor)
    meter, searcher = Meter(caps, on_probe=calls.append), _Searcher(documents.passages)
    async with Client(ReplyCache(), meter, redactor, limits.timeout_s, Path()) as client:
        client.expect([(model, "judge")])
        workers = Workers(meter, limits.concurrency, on_progress)
        writer = QuestionWriter(model, client, workers, searcher.search)
        tasks = await writer.tasks(documents.passages, count, seed)
    failure = [f"A call failed with {shorten(writer.failure, 200)}"] if writer.failure else []
    dropped = dict(sorted(writer.dropped.items(), key=lambda each: (-each[1], each[0])))
    if not (tasks or dropped):
        raise InputError(f"{source}: its documents have no sentence to ask about.")
    if not tasks:
        cause = " ".join([f"No question passed the checks ({tally(dropped)}).", *failure])
        raise Halt(cause, "Use a more capable --model.")
    notes = [*notes_on(documents, tasks), *searcher.notes, *failure]
    if len(tasks) < count:
        notes.insert(
            0,
            f"That is fewer than the {count:,} asked for: a passage is asked about once, and at "
            "most four passages are tried for each task.",
        )
    paid = [call for call in (*calls, *writer.calls) if not call.cached]
    is_priced = not any(call.is_unpriced for call in paid)
    tags = Counter(tag for task in tasks for tag in task.tags)
    return tasks, WrittenTasks(
        file=out,
        source="documents",
        seed=seed,
        read=len(documents.names),
        tasks=len(tasks),
        units=len({task.group for task in tasks}),
        tags=[TagShare(tag=tag, tasks=n, share=n / len(tasks)) for tag, n in tags.items()],
        dropped=dropped,
        model=model.name,
        calls=sum(call.attempts for call in paid),
        cost_usd=sum(call.cost_usd or 0.0 for call in paid) if is_priced else None,
        unread=documents.unread,
        notes=notes,
    )


def notes_on(documents: Documents, tasks: Sequence[Task]) -> list[str]:
    """Return sentences on the files that were not read, and on how few documents limit n."""
    notes = [f"Not read ({why}): {some_of(names, 5)}." for why, names in documents.unread.items()]
    if documents.redactions:
        notes.append(f"{counted(documents.redactions, 'secret')} became {REDACTED}.")
    if (units := len({task.group for task in tasks})) < min(len(tasks), _FEW_DOCUMENTS):
        notes.append(
            f"Tasks from one document count as one, so n is {units}, and only a large difference "
            "can show, or none at all. Add documents, or split long ones into a file per subject."
        )
    return notes


class _Searcher:
    """Searches all the passages as a study's retrieval would, or by words if it has no embedder."""

    def __init__(self, passages: Sequence[Evidence]) -> None:
        self._index, self._one_at_a_time = Index(passages), asyncio.Lock()
        self.notes: list[str] = []

    async def search(self, question: str) -> list[Evidence]:
        index = self._index
        async with self._one_at_a_time:  # so that the passages are embedded once, and then cached
            if not self.notes:
                try:
                    index.fuse_with(await embedded([question, *index.texts]))
                    return index.search(question)
                except Halt as halt:
                    self.notes.append(
                        "For the unanswerable questions, the documents were searched by words "
                        f"alone, which can miss an answer in other words. {halt.cause}"
                    )
        return [index.evidence[place] for place in index.by_words(question)]
