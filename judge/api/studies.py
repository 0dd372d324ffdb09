"""Prepares a study with no model call: writes one, gathers its evidence, and freezes it."""

import logging
from pathlib import Path
from typing import Unpack

from judge.options.option import with_options
from judge.options.studies import CollectOptions, FreezeOptions, InitOptions
from judge.readers.study.loading import load_protocol
from judge.readers.study.study_files import bundled, locate, read_study, study_file_of
from judge.readers.tables.text import AnyPath
from judge.records.folder import EVIDENCE, runs_in
from judge.records.registration import Frozen, write_frozen
from judge.results.stages import Collected
from judge.run.connection import load_keys, redactor_for
from judge.run.describing import hashes_of
from judge.study.spec import Study
from judge.views.render.escaping import printable
from judge.workflows.task_writing.starter import (
    collect_into_file,
    documents_starter,
    repository_starter,
)
from synthesis.core.errors import InputError
from synthesis.llm.prices import warn_of_lifetimes


@with_options
def init_study(folder: AnyPath = ".", **options: Unpack[InitOptions]) -> Path:
    """Write a commented study.yaml and its tasks.jsonl, as a start for a study of your own.

    With `docs`, the documents' passages are written beside them as evidence.jsonl. Any files that
    were not read are logged as a warning, and listed at the end of the study. With `example`, the
    study comes with old.csv and new.csv, which hold its tasks and their answers.

    Args:
        folder: Where to write them. It is made if it does not exist.

    Returns:
        The path of the study file.

    Raises:
        InputError: One of the files exists, the options do not go together, or the repository or
            the documents have nothing to ask about.
    """
    repo, docs = options["repo"], options["docs"]
    names = ["study.yaml", "tasks.jsonl", *[EVIDENCE] * (docs is not None)]
    if options["example"]:
        if repo is not None or docs is not None:
            raise InputError("--example writes fixed files, so it takes no --repo or --docs.")
        names = ["study.yaml", "old.csv", "new.csv"]
    targets = [Path(folder, name) for name in names]
    if taken := [target for target in targets if target.exists() or target.is_symlink()]:
        raise InputError(f"{taken[0]} already exists. Choose another folder.")
    if repo is not None and docs is not None:
        raise InputError("Give --repo or --docs, not both. --repo reads the repository's docs too.")
    if repo is not None:
        texts = repository_starter(
            Path(repo), Path(folder), options["github"], options["max_tasks"]
        )
    elif options["github"]:
        raise InputError("--github needs --repo, the clone of that repository.")
    elif docs is not None:
        load_keys(Path())
        texts, notes = documents_starter(Path(docs), options["max_tasks"])
        for note in notes:
            logging.getLogger("judge").warning("Note: %s", printable(note))
    else:
        source = bundled("tasks") / ("example" if options["example"] else "starter")
        texts = [(source / name).read_text("utf-8") for name in names]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for target, text in zip(targets, texts, strict=True):
        target.write_text(text, "utf-8")
    return targets[0]


@with_options
def collect(study: AnyPath | Study, **options: Unpack[CollectOptions]) -> Collected:
    """Gather a study's evidence into a file, with no model call.

    Args:
        study: A study file, its folder, or a `Study`.

    Returns:
        The file's path, and what was collected and left out.

    Raises:
        InputError: The study has no evidence, it cannot be read, or `out` is a file of the study.
    """
    spec, folder, _ = locate(study)
    load_keys(folder)
    return collect_into_file(spec, folder, redactor_for(spec), options["out"], options["refresh"])


@with_options
def freeze(study: AnyPath, **options: Unpack[FreezeOptions]) -> Frozen:
    """Pre-register a study's protocol, so that a run which departs from it is marked exploratory.

    Args:
        study: A study file, or its folder.

    Returns:
        The pre-registration, which is also written to a .frozen.json file beside the study.

    Raises:
        InputError: The study cannot be read, or it has changed since it was frozen and `replace` is
            not set.
    """
    path = study_file_of(study)
    spec = read_study(path)
    load_keys(path.parent)
    protocol = load_protocol(spec, path.parent, redactor_for(spec))
    warn_of_lifetimes(spec.every_model())
    hashes = hashes_of(protocol)
    beside = [*runs_in(path.parent), *runs_in(path.parent / "runs")]
    earlier = (run.hashes["tasks"] == hashes["tasks"] for _, run in beside)
    repeats = protocol.study.repeats, protocol.study.repeated_tasks
    return write_frozen(path, hashes, repeats, sum(earlier), options["replace"])
