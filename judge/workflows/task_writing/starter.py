"""Writes a starter study for a repository or documents, and collects any study's evidence."""

import json
import os
from pathlib import Path
from string import Template

from judge.readers.documents import read_documents
from judge.readers.study.corpus import load_corpus
from judge.readers.study.loading import own_files
from judge.readers.study.study_files import bundled
from judge.readers.study.yaml_files import validated
from judge.readers.tables.text import AnyPath
from judge.records.folder import EVIDENCE, write_evidence
from judge.records.tasks import Task
from judge.results.stages import Collected
from judge.study.spec import Study
from judge.workflows.task_writing.from_documents import notes_on
from judge.workflows.task_writing.questions import generate_tasks, tasks_on_documents
from synthesis.arms.specs import EvidenceSpec
from synthesis.context.evidence.git import Repository
from synthesis.core.errors import InputError
from synthesis.core.hashing import digest
from synthesis.core.secrets import Redactor


def collect_into_file(
    study: Study, folder: Path, redactor: Redactor, out: AnyPath | None, refresh: bool
) -> Collected:
    """Write the evidence to `out`, or else under `runs` in the study's folder."""
    if study.evidence is None:
        raise InputError("The study has no 'evidence' to collect.")
    corpus = load_corpus(study.evidence, folder, redactor, own_files(study, folder), refresh)
    file = Path(out or folder / "runs" / f"evidence-{digest(corpus.records)[:8]}.jsonl")
    file = file / EVIDENCE if file.is_dir() or not file.suffix else file
    if file.resolve() in [path.resolve() for path in own_files(study, folder)]:
        raise InputError(f"{file} is one of the study's own files. Choose another --out.")
    file.parent.mkdir(parents=True, exist_ok=True)
    write_evidence(file, corpus.records)
    return Collected(file=file, **corpus.provenance.model_dump())


def repository_starter(repo: Path, folder: Path, github: str | None, max_tasks: int) -> list[str]:
    """Return the texts of study.yaml and tasks.jsonl for a study that will stand in `folder`."""
    repository = Repository(repo)
    spec = validated(EvidenceSpec, {"path": str(repo), "ref": repository.commit, "github": github})
    tasks = generate_tasks(repository, load_corpus(spec, Path(), Redactor()).records, max_tasks)
    if not tasks:
        raise InputError(f"{repo}: it has no source file, document or commit to ask about.")
    study = Template(
        (bundled("tasks") / "repository" / "study.yaml").read_text("utf-8")
    ).substitute(
        path=json.dumps(Path(os.path.relpath(repo.resolve(), folder.resolve())).as_posix()),
        commit=repository.commit,
        github=f"github: {github}" if github else "# github: owner/name    # with GITHUB_TOKEN",
    )
    return [study, _as_lines(tasks)]


def documents_starter(source: Path, max_tasks: int) -> tuple[list[str], list[str]]:
    """Return the texts of study.yaml, tasks.jsonl and evidence.jsonl, and notes for the user."""
    documents = read_documents(source, Redactor())
    if not (tasks := tasks_on_documents(documents.passages, max_tasks)):
        raise InputError(f"{source}: its documents have no sentence or section to ask about.")
    study = (bundled("tasks") / "documents" / "study.yaml").read_text("utf-8")
    for why, names in documents.unread.items():
        study += f"\n# Not read ({why}):\n" + "".join(f"#   {json.dumps(n)}\n" for n in names)
    evidence = "".join(p.model_dump_json(exclude_defaults=True) + "\n" for p in documents.passages)
    return [study, _as_lines(tasks), evidence], notes_on(documents, tasks)


def _as_lines(tasks: list[Task]) -> str:
    rows = (task.model_dump(exclude={"columns"}) | task.columns for task in tasks)
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
