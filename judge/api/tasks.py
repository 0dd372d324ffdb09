"""Writes a task file from what a team already has."""

from pathlib import Path
from typing import Unpack

from judge.options.option import with_options
from judge.options.task_writing import TasksOptions
from judge.readers.documents import is_document
from judge.readers.logs.runs import is_run
from judge.readers.study.yaml_files import validated
from judge.readers.tables.text import AnyPath
from judge.readers.traces import is_traces
from judge.readers.traffic import read_traffic
from judge.records.tasks import Task
from judge.results.task_writing import WrittenTasks
from judge.run.aborted import RunAborted
from judge.run.arguments import trace_settings
from judge.run.connection import caps_for, load_keys
from judge.views.task_files import check_new, write_tasks
from judge.workflows.task_writing.from_documents import tasks_from_documents
from judge.workflows.task_writing.from_traffic import tasks_from_traffic
from synthesis.core.errors import Halt, InputError
from synthesis.core.event_loop import wait_for
from synthesis.core.models import ModelSpec


@with_options
def tasks(source: AnyPath, **options: Unpack[TasksOptions]) -> WrittenTasks:
    """Write a task file from production's traffic, or from documents.

    From traffic, it draws different questions from every topic, and keeps the requests that failed
    or drew a complaint under tags of their own. A session's turns are one group. Secrets, e-mail
    addresses, phone and card numbers are replaced by marks. Production's answer never becomes a
    reference. No model is called, apart from an embedder that runs in this process.

    From documents, `model` writes questions, each with a reference and a quote. A task is kept only
    if the document has the quote, the quote supports the reference, and the question stands alone
    and does not give the answer away. Some questions are ones that the documents do not answer.
    A document's tasks are one group.

    Args:
        source: Traces, another tool's log, or a table of questions or answers. With `model`, a
            Markdown, text, HTML, PDF or Word file, or a folder of them.

    Returns:
        What was written, and how the tasks differ from their source.

    Raises:
        InputError: The source cannot be read, or `out` exists. Nothing was written.
        RunAborted: A cap or the provider stopped the model's calls, or no question passed the
            checks. Nothing was written, and the replies are cached.
    """
    out, count, seed = Path(options["out"]), options["count"], options["seed"]
    if min(count, options["topics"]) < 1:
        raise InputError("--count and --topics are numbers from 1 up.")
    check_new(out)
    load_keys(Path())
    if options["model"] is not None:
        written, result = _from_documents(Path(source), options)
    elif options["api_base"] or _needs_a_model(Path(source)):
        raise InputError("Tasks from documents are written by a model. Name one with --model.")
    else:
        traffic = read_traffic(Path(source), options["columns"], trace_settings(options))
        written, result = tasks_from_traffic(traffic, out, count, options["topics"], seed)
    write_tasks(out, written)
    return result


def _needs_a_model(source: Path) -> bool:
    if not source.is_dir():  # a text file may be a list of questions
        return is_document(source) and source.suffix.lower() != ".txt"
    return not (is_run(source) or is_traces(source)) and any(map(is_document, source.rglob("*")))


def _from_documents(source: Path, options: TasksOptions) -> tuple[list[Task], WrittenTasks]:
    if options["columns"] or is_run(source) or (source.is_file() and is_traces(source)):
        raise InputError("--model is for documents. Tasks from traces, runs and tables need none.")
    given = options["model"]
    settings = {"name": given} if isinstance(given, str) else dict(given or {})
    model = validated(ModelSpec, settings).replaced(None, options["api_base"])
    caps, out = caps_for(options, [model]), Path(options["out"])
    writing = tasks_from_documents(
        source, out, options["count"], options["seed"], model, caps, options["on_progress"]
    )
    try:
        return wait_for(writing)
    except Halt as halt:
        raise RunAborted(halt, out, None) from None
