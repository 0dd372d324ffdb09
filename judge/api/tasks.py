"""Writes a task file from what a team already has."""

from pathlib import Path
from typing import Unpack

from judge.options.option import with_options
from judge.options.task_writing import TasksOptions
from judge.readers.tables.text import AnyPath
from judge.readers.traffic import read_traffic
from judge.results.task_writing import WrittenTasks
from judge.run.connection import load_keys
from judge.views.task_files import check_new, write_tasks
from judge.workflows.task_writing.from_traffic import tasks_from_traffic
from synthesis.core.errors import InputError


@with_options
def tasks(source: AnyPath, **options: Unpack[TasksOptions]) -> WrittenTasks:
    """Write a task file from production's traffic.

    It draws different questions from every topic, and keeps the requests that failed or drew a
    complaint under tags of their own. A session's turns are one group. Secrets, e-mail addresses,
    phone and card numbers are replaced by marks. Production's answer never becomes a reference.
    No model is called, apart from an embedder that runs in this process.

    Args:
        source: Traces, another tool's log, or a table of questions or answers.

    Returns:
        What was written, and how the tasks differ from their source.

    Raises:
        InputError: The source cannot be read, or `out` exists. Nothing was written.
    """
    out, count, seed = Path(options["out"]), options["count"], options["seed"]
    if min(count, options["topics"]) < 1:
        raise InputError("--count and --topics are numbers from 1 up.")
    check_new(out)
    load_keys(Path())
    traffic = read_traffic(Path(source), options["columns"])
    written, result = tasks_from_traffic(traffic, out, count, options["topics"], seed)
    write_tasks(out, written)
    return result
