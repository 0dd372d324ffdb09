"""The parts of a repository that notes are written about, and what can be computed about each."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from synthesis.context.evidence.record import Evidence
from synthesis.core.errors import InputError
from synthesis.core.outputs import NoteClaim

WHOLE_PROJECT = "the project"
_HITS_THAT_VOTE = 10
_PATH = re.compile(r"[\w@./-]*\w")

_OWNERS_NAMED = 3
_MOST_NAMED = 12
_MOST_CITED = 3
_HOT_SHARE = 0.1
_FEWEST_COMMITS = 3
_SWEEPING = 30  # a commit to more files than this says nothing about which belong together


def is_under(path: str, entity: str) -> bool:
    return path == entity or path.startswith(f"{entity}/")


def check_listed(entities: Sequence[str], evidence: Sequence[Evidence]) -> None:
    for entity in map(posixpath.normpath, entities):
        if not any(is_under(path, entity) for record in evidence for path in record.paths):
            raise InputError(f"synthesis.entities lists '{entity}', which no evidence is about.")


class Entities:
    """What notes can be about: the listed paths, or else each source file, document and folder."""

    def __init__(self, evidence: Sequence[Evidence], listed: Sequence[str] = ()) -> None:
        self._evidence = evidence
        self._listed = sorted((posixpath.normpath(name) for name in listed), key=len, reverse=True)
        self._files = {p for e in evidence if e.kind in ("source", "document") for p in e.paths}
        self._places: dict[str, dict[int, None]] = defaultdict(dict)
        for place, record in enumerate(evidence):
            for path in record.paths or [WHOLE_PROJECT]:
                while path.strip("/"):
                    self._places[path][place] = None
                    path = posixpath.dirname(path)

    def evidence_on(self, entity: str) -> list[Evidence]:
        return [self._evidence[place] for place in self._places[entity]]

    def touched(self, question: str, hits: Sequence[Evidence], limit: int) -> list[str]:
        """Return the entities that a question names, then those that its best hits are about."""
        votes: dict[str, float] = defaultdict(float)
        for name in _PATH.findall(question):
            is_path = name in self._places and ("/" in name or "." in name)
            if is_path and (entity := self._of(name) if self._listed else name):
                votes[entity] += _HITS_THAT_VOTE
        voters = ([*filter(None, map(self._of, hit.paths or [WHOLE_PROJECT]))] for hit in hits)
        for rank, entities in enumerate([*filter(None, voters)][:_HITS_THAT_VOTE], start=1):
            for entity in entities:
                votes[entity] += 1 / rank / len(entities)
        return sorted(votes, key=lambda entity: -votes[entity])[:limit]

    def _of(self, path: str) -> str | None:
        if self._listed:
            return next((entity for entity in self._listed if is_under(path, entity)), None)
        return path if path in self._files else posixpath.dirname(path) or path


class Facts:
    """Computes the claims that need no model: owners, imports, history and hotspots."""

    def __init__(self, evidence: Sequence[Evidence]) -> None:
        self._sources = [record for record in evidence if record.kind == "source"]
        changes = Counter(p for record in evidence if record.kind == "commit" for p in record.paths)
        self._churn = {source.id: changes[source.id] for source in self._sources}

    def about(self, entity: str, evidence: Sequence[Evidence]) -> list[NoteClaim]:
        """Return the claims about an entity, from its `evidence` with the newest commit first."""
        commits = [record for record in evidence if record.kind == "commit"]
        sources = [record for record in evidence if record.kind == "source"]
        return [
            *_ownership(commits),
            *self._imports(entity, sources),
            *_evolution(commits),
            *_co_change(entity, commits),
            *self._hotspot(sources, commits),
        ]

    def _imports(self, entity: str, sources: list[Evidence]) -> Iterator[NoteClaim]:
        used = {p: s for s in sources for p in s.imports or () if not is_under(p, entity)}
        if used:
            yield _claim("dependency", f"It imports {_listed([*used])}.", [*used.values()], "high")
        users = [
            source
            for source in self._sources
            if not is_under(source.id, entity)
            and any(is_under(p, entity) for p in source.imports or ())
        ]
        if users:
            text = f"These files import it and depend on it: {_listed([s.id for s in users])}."
            yield _claim("dependency", text, users, "high")
        if unread := [source for source in sources if source.imports is None]:
            text = (
                f"Imports are unsupported, and so unknown, for {_listed([s.id for s in unread])}."
            )
            yield _claim("dependency", text, unread)

    def _hotspot(self, sources: list[Evidence], commits: list[Evidence]) -> Iterator[NoteClaim]:
        if not sources:
            return
        hottest = max((source.id for source in sources), key=self._churn.__getitem__)
        count, files = self._churn[hottest], len(self._churn)
        rank = sum(other >= count for other in self._churn.values())
        if count >= _FEWEST_COMMITS and rank <= max(1, _HOT_SHARE * files):
            text = f"{hottest} is a hotspot: {count} commits, rank {rank} of {files} source files."
            yield _claim("risk", text, commits[:1], "medium")


def _ownership(commits: list[Evidence]) -> Iterator[NoteClaim]:
    by_author: dict[str, list[Evidence]] = defaultdict(list)
    for commit in commits:
        if commit.author:
            by_author[commit.author].append(commit)
    owners = sorted(by_author, key=lambda name: -len(by_author[name]))[:_OWNERS_NAMED]
    if owners:
        counts = ", ".join(f"{name} ({len(by_author[name])})" for name in owners)
        text = f"Its owners, who made the most commits of {len(commits)}: {counts}."
        yield _claim("ownership", text, [by_author[name][0] for name in owners])


def _evolution(commits: list[Evidence]) -> Iterator[NoteClaim]:
    for when, commit in zip(("Last changed", "Before that", "Before that"), commits, strict=False):
        text = f"{when} on {commit.date or 'an unknown date'} by {commit.author}: {commit.title}"
        yield _claim("evolution", text, [commit])


def _co_change(entity: str, commits: list[Evidence]) -> Iterator[NoteClaim]:
    focused = [commit for commit in commits if len(commit.paths) <= _SWEEPING]
    beside = Counter(p for commit in focused for p in commit.paths if not is_under(p, entity))
    for path, count in beside.most_common(2):
        share = count / len(focused)
        if count >= _FEWEST_COMMITS and share >= 0.2:
            text = f"It changes together with {path}, in {count} of {len(focused)} commits."
            cited = [commit for commit in focused if path in commit.paths][:1]
            yield _claim("dependency", text, cited, "medium" if share >= 0.5 else "low")


def _claim(field: Any, text: str, cited: list[Evidence], level: Any = None) -> NoteClaim:
    sources = list(dict.fromkeys(record.id for record in cited))[:_MOST_CITED]
    return NoteClaim(text=text, sources=sources, field=field, level=level, computed=True)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
