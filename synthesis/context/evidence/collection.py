"""Gathers a study's evidence, within its budgets and without its secrets."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from pydantic import ValidationError

from synthesis.arms.specs import EvidenceSpec
from synthesis.context.evidence.documents import DOCUMENT_SUFFIXES, passages
from synthesis.context.evidence.git import Repository
from synthesis.context.evidence.github import GitHub, records_of
from synthesis.context.evidence.imports import PARSED_SUFFIXES, SOURCE_SUFFIXES, SourceReader
from synthesis.context.evidence.privacy import (
    REDACTED,
    cleaned,
    path_filter,
    without_keys,
    without_suspects,
)
from synthesis.context.evidence.record import Corpus, Evidence, Provenance
from synthesis.core.secrets import Redactor
from synthesis.llm.cache import ReplyCache

_VERSION = 3  # of what is cached: raise it when records come out differently
_MAX_FILE_BYTES = 1_000_000
_MENTION = re.compile(r"#\d+\b|[\w./-]+\.\w+")


def cleaner(redactor: Redactor) -> Callable[[str], str]:
    return lambda text: without_suspects(without_keys(redactor.keys, text))


def collect(
    spec: EvidenceSpec,
    repository: Repository,
    redactor: Redactor,
    own_files: Iterable[Path] = (),
    exported: Sequence[Evidence] = (),
    refresh: bool = False,
) -> Corpus:
    """Return the evidence from a repository and its issues.

    `own_files` are the study's own files, which are left out. `exported` are the records of a
    `gh` export. With `refresh`, nothing is taken from the cache.
    """
    own = (path.resolve() for path in own_files)
    inside = (p.relative_to(repository.root) for p in own if p.is_relative_to(repository.root))
    exclude, clean = [*spec.exclude, *(path.as_posix() for path in inside)], cleaner(redactor)
    is_allowed = path_filter(exclude, repository.files)
    with closing(ReplyCache()) as cache:
        settings = spec.since, spec.max_commits, sorted(exclude), sorted(repository.cut_at)
        key = cache.key("evidence", _VERSION, repository.commit, settings)
        try:
            corpus = Corpus.model_validate_json("" if refresh else cache.get_text(key) or "")
        except ValidationError:
            corpus = _from_git(spec, repository, is_allowed, clean)
            cache.put_text(key, corpus.model_dump_json(exclude_defaults=True))
        discussed = list(exported)
        if spec.github:
            issues = GitHub(spec.github, cache, clean, refresh).issues(spec.max_issues, spec.since)
            for issue in issues:
                with suppress(ValueError):
                    discussed += records_of(issue, clean)
    kept, notes = _within_budget(discussed, spec)
    if repository.path.resolve() != repository.root:
        notes.append(
            "The path lies inside a repository, all of which is read: see evidence.exclude."
        )
    linked = _linked(kept, corpus.records, repository.files, is_allowed)
    return as_corpus([*corpus.records, *linked], corpus.provenance.notes + notes, repository.commit)


def as_corpus(records: list[Evidence], notes: list[str], commit: str | None = None) -> Corpus:
    provenance = Provenance(
        commit=commit,
        records=Counter(record.kind for record in records),
        redactions=sum(record.as_line().count(REDACTED) for record in records),
        notes=notes,
    )
    return Corpus(records=records, provenance=provenance)


def _from_git(
    spec: EvidenceSpec,
    repository: Repository,
    is_allowed: Callable[[str], bool],
    clean: Callable[[str], str],
) -> Corpus:
    commits, notes = list(repository.commits(spec.max_commits + 1, spec.since)), []
    if len(commits) > spec.max_commits:
        notes.append(f"max_commits ({spec.max_commits:,}) ran out: older commits are left out.")
    if repository.cut_at:
        notes.append("The clone is shallow: older history, and so who owns what, is not known.")
    records = cleaned(_without_paths(commits[: spec.max_commits], is_allowed), clean)
    wanted = DOCUMENT_SUFFIXES + SOURCE_SUFFIXES
    paths = [
        path for path in repository.files if path.lower().endswith(wanted) and is_allowed(path)
    ]
    large = {path for path in paths if repository.files[path].size > _MAX_FILE_BYTES}
    if large:
        notes.append(f"Files of over 1 MB are not read: {len(large):,}, such as {min(large)}.")
    readable = DOCUMENT_SUFFIXES + PARSED_SUFFIXES
    texts = dict(
        repository.read([p for p in paths if p not in large and p.lower().endswith(readable)])
    )
    sources = SourceReader(set(filter(is_allowed, repository.files)))
    for path in paths:
        if path.lower().endswith(SOURCE_SUFFIXES):
            records += cleaned([sources.record(path, texts.get(path))], clean)
        elif path in texts:
            records += passages(path, clean(texts[path]))  # before a secret can be cut in two
    return as_corpus(records, notes, repository.commit)


def _without_paths(
    records: Iterable[Evidence], is_allowed: Callable[[str], bool]
) -> list[Evidence]:
    """Remove the excluded paths from records, and drop a record that is only about those."""
    kept = []
    for record in records:
        paths = tuple(filter(is_allowed, record.paths))
        renames = tuple(move for move in record.renames if all(map(is_allowed, move)))
        if paths or not record.paths:
            kept.append(record.model_copy(update={"paths": paths, "renames": renames}))
    return kept


def _within_budget(records: list[Evidence], spec: EvidenceSpec) -> tuple[list[Evidence], list[str]]:
    """Return the newest issues that were active since `spec.since`, and a note if some are cut."""
    threads: dict[int, dict[str, Evidence]] = defaultdict(dict)
    for record in records:
        threads[int(record.id[1:].partition(".")[0])][record.id] = record
    since = str(spec.since or "")
    recent = [
        n for n in sorted(threads) if any((r.date or since) >= since for r in threads[n].values())
    ]
    kept = [
        record for number in recent[::-1][: spec.max_issues] for record in threads[number].values()
    ]
    ran_out = [f"max_issues ({spec.max_issues:,}) ran out: older issues are left out."]
    return kept, ran_out if len(recent) > spec.max_issues else []


def _linked(
    discussed: list[Evidence],
    from_git: list[Evidence],
    files: Collection[str],
    is_allowed: Callable[[str], bool],
) -> list[Evidence]:
    """Give each issue the paths that it names, and those of the commits that name the issue."""
    fixed: dict[str, list[str]] = defaultdict(list)
    for commit in (record for record in from_git if record.kind == "commit" and discussed):
        for mention in _MENTION.findall(f"{commit.title} {commit.text}"):
            fixed[mention] += commit.paths

    def paths(record: Evidence) -> tuple[str, ...]:
        named = (m for m in _MENTION.findall(f"{record.title} {record.text}") if m in files)
        return tuple(dict.fromkeys([*record.paths, *named, *fixed[record.id.partition(".")[0]]]))

    return _without_paths((r.model_copy(update={"paths": paths(r)}) for r in discussed), is_allowed)
