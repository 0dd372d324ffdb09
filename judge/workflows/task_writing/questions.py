"""Generates questions about a repository or documents, and derives the answers with no model."""

import random
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from judge.records.tasks import (
    CROSS_SOURCE,
    OFF_SCHEMA,
    ON_SCHEMA,
    OWN_WORDS,
    PARAPHRASE,
    SINGLE_SOURCE,
    Task,
)
from synthesis.context.evidence.git import ID_LENGTH, Repository
from synthesis.context.evidence.privacy import REDACTED
from synthesis.context.evidence.record import Evidence
from synthesis.context.retrieval import in_turns, words

_MOST_DEPENDENTS = 6
_FEWEST_WORDS = 5  # that carry meaning, in a passage or a sentence that is asked about
_LONGEST_SENTENCE = 300
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=\u3002)|\n\s*\n|\n\s*(?:[-*|]|\d+\.) ")
_GAPS = (
    re.compile(r"(?<=[ ($\u20ac\xa3\u3040-\u9fff])\d+(?:[.,:]\d+)*"),  # a figure
    re.compile(r"(?<= `)[^`\s]{3,40}(?=`)"),  # a piece of code
    re.compile(r"(?<=[a-z] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*\b"),  # a name
    re.compile(r"(?<=[ \u3040-\u9fff])\w.*\w"),  # the rest of the sentence
)
_CODE = re.compile(r"`+~?([^`\n<>]{3,40})`+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


@dataclass(frozen=True)
class _Fact:
    """Something true of the evidence, with one or two wordings of a question about it."""

    category: str
    entity: str
    own_words: str
    paraphrase: str | None
    reference: str
    key_facts: Sequence[str]
    relevant: Sequence[str]
    provenance: str
    on_schema: bool = True
    """Whether synthesis has a field for the answer."""
    cross_source: bool = False


def generate_tasks(repository: Repository, evidence: Sequence[Evidence], most: int) -> list[Task]:
    """Return up to `most` tasks, or one more if that is odd, as each fact has two wordings.

    Categories take turns, over subjects in a seeded random order.
    """
    facts = in_turns(_FactFinder(repository, evidence).by_category())
    return list(islice(_tasks(facts), most + most % 2))


def tasks_on_documents(passages: Sequence[Evidence], most: int) -> list[Task]:
    """Return up to `most` tasks on documents, which take turns, with one fact from a passage.

    Where a passage is a whole section, every other question asks what that section says. The
    others ask for a part that is left out of a sentence.
    """
    sections = set(_whole_sections(passages))

    def facts() -> Iterator[_Fact | None]:
        for place, passage in enumerate(spread(passages, seed=0)):
            section = passage in sections and _on_a_section(passage, passage.id)
            gap = _on_a_gap(passage)
            yield (section or gap) if place % 2 else (gap or section or None)

    usable = [f for f in facts() if f and REDACTED not in f.own_words + f.reference]
    # A question that fits several passages may have several answers.
    asked = Counter(fact.own_words for fact in usable)
    tasks = islice(_tasks(fact for fact in usable if asked[fact.own_words] == 1), most)
    # The other tags compare kinds of question that only a repository has.
    return [task.model_copy(update={"tags": task.tags[:1]}) for task in tasks]


def _tasks(facts: Iterable[_Fact]) -> Iterator[Task]:
    numbers = Counter[str]()
    for fact in facts:
        numbers[fact.category] += 1
        schema = ON_SCHEMA if fact.on_schema else OFF_SCHEMA
        sources = CROSS_SOURCE if fact.cross_source else SINGLE_SOURCE
        for wording, question in ((OWN_WORDS, fact.own_words), (PARAPHRASE, fact.paraphrase)):
            if question:
                yield Task(
                    id=f"{fact.category}-{numbers[fact.category]}-{wording}",
                    question=question,
                    reference=fact.reference,
                    key_facts=tuple(fact.key_facts),
                    relevant=tuple(fact.relevant),
                    tags=(fact.category, schema, sources, wording),
                    group=fact.entity,
                    columns={"provenance": fact.provenance},
                )


class _FactFinder:
    """Finds facts to ask about. It uses history only where git and the evidence agree."""

    def __init__(self, repository: Repository, evidence: Sequence[Evidence]) -> None:
        self._repository, self._pin = repository, repository.commit[:ID_LENGTH]
        self._of_kind: dict[str, list[Evidence]] = defaultdict(list)
        self._history: dict[str, list[Evidence]] = defaultdict(list)
        self._users: dict[str, list[str]] = defaultdict(list)
        for record in evidence:
            self._of_kind[record.kind].append(record)
            for path in record.paths if record.kind == "commit" else ():
                self._history[path].append(record)
            for path in record.imports or ():
                self._users[path].append(record.id)
        self._described = _in_plain_words(self._of_kind["source"])
        self._has_unread_imports = any(
            source.id.endswith((".vue", ".svelte")) or re.search(r" [@~]/", source.text)
            for source in self._of_kind["source"]
        )
        self._titles = Counter(record.title.casefold() for record in evidence)
        self._sections = _whole_sections(evidence)

    def by_category(self) -> list[Iterator[_Fact]]:
        """Return an iterator of facts for each category of question."""
        sources = [record for record in self._of_kind["source"] if record.id in self._described]
        finders: list[tuple[Callable[[Evidence], _Fact | None], list[Evidence]]] = [
            (self._ownership, sources),
            (self._dependents, sources),
            (self._last_change, sources),
            (self._documentation, self._sections),
            (self._change_and_dependents, sources),
            (self._commit, self._of_kind["commit"]),
            (self._section_and_editor, self._sections),
            (self._issue_and_commit, self._of_kind["issue"] + self._of_kind["pull_request"]),
        ]
        draw = random.Random(0)
        drawn = (
            (ask, sorted(draw.sample(each, len(each)), key=_is_a_test)) for ask, each in finders
        )
        return [filter(_is_usable, filter(None, map(ask, subjects))) for ask, subjects in drawn]

    def _ownership(self, source: Evidence) -> _Fact | None:
        path = source.id
        owner = _most_frequent([commit.author or "" for commit in self._history[path]])
        if not owner or self._repository.cut_at:
            return None
        if _most_frequent(self._repository.log("%aN", path=path).splitlines()) != owner:
            return None
        return _Fact(
            "ownership",
            path,
            f"Who owns {path}, going by who has made the most commits to it?",
            f"Which person has worked most often on {self._described[path]}?",
            f"{owner} has made the most commits to {path}.",
            [owner],
            # No single record shows who owns a file, so no item is relevant.
            [],
            f"git shortlog -sn --no-merges {self._pin} -- {shlex.quote(path)}",
        )

    def _dependents(self, source: Evidence) -> _Fact | None:
        path, users = source.id, self._users[source.id]
        is_certain = path.endswith(".py") or not self._has_unread_imports
        if not is_certain or not 0 < len(users) <= _MOST_DEPENDENTS:
            return None
        return _Fact(
            "dependencies",
            path,
            f"Which files import {path}?",
            f"What else directly relies on {self._described[path]}?",
            f"{path} is imported by {', '.join(users)}.",
            users,
            users,
            f"the import statements of every source file at {self._pin}, parsed",
        )

    def _latest(self, path: str) -> Evidence | None:
        latest = next(iter(self._history[path]), None)
        return (
            latest
            if latest and self._repository.log("%H", "-1", path=path).startswith(latest.id)
            else None
        )

    def _log_command(self, path: str) -> str:
        return f"git log -1 --no-merges --format='%as %aN %s' {self._pin} -- {shlex.quote(path)}"

    def _last_change(self, source: Evidence) -> _Fact | None:
        path, commit = source.id, self._latest(source.id)
        if not commit:
            return None
        return _Fact(
            "evolution",
            path,
            f"When was the last commit to {path}, and why was it made?",
            f"On what day did someone most recently edit {self._described[path]}, and what for?",
            f"On {commit.date}, by {commit.author}: {commit.title}",
            [commit.date or "", _without_number(commit.title)],
            [commit.id],
            self._log_command(path),
        )

    def _documentation(self, passage: Evidence) -> _Fact | None:
        return _on_a_section(passage, f"git show {self._pin}:{shlex.quote(passage.paths[0])}")

    def _commit(self, commit: Evidence) -> _Fact | None:
        is_distinct = self._titles[commit.title.casefold()] == 1 and len(commit.title.split()) > 3
        if not is_distinct or not commit.paths:
            return None
        return _Fact(
            "commit",
            commit.paths[0],
            f'Who wrote the commit "{commit.title}", and on what date?',
            f"Which person made the change '{_plain(commit.title)}', and on what day?",
            f"{commit.author}, on {commit.date}.",
            [commit.author or "", commit.date or ""],
            [commit.id],
            f"git log -1 --format='%as %aN %s' {commit.id}",
            on_schema=False,
        )

    def _change_and_dependents(self, source: Evidence) -> _Fact | None:
        users = self._dependents(source)
        if not users or not (commit := self._latest(source.id)):
            return None
        return _Fact(
            "impact",
            source.id,
            f"Who made the last commit to {source.id}, and which files import it?",
            f"Who most recently edited {self._described[source.id]}, and what relies on it?",
            f"{commit.author} made the last commit. {users.reference}",
            [commit.author or "", *users.key_facts],
            [commit.id, *users.relevant],
            f"{self._log_command(source.id)}; {users.provenance}",
            cross_source=True,
        )

    def _section_and_editor(self, passage: Evidence) -> _Fact | None:
        (path,) = passage.paths
        if not (commit := self._latest(path)):
            return None
        return _Fact(
            "upkeep",
            path,
            f'Which document has the section "{passage.title}", and when was its last commit?',
            f"Where does the manual cover '{_plain(passage.title)}', and on what day was that page "
            "most recently edited?",
            f"{path}, whose last commit was on {commit.date}.",
            [path, commit.date or ""],
            [passage.id, commit.id],
            self._log_command(path),
            on_schema=False,
            cross_source=True,
        )

    def _issue_and_commit(self, issue: Evidence) -> _Fact | None:
        names_it = re.compile(rf"(?<![\w/]){issue.id}\b").search
        commits = [c for c in self._of_kind["commit"] if names_it(c.title) or names_it(c.text)]
        if len(commits) != 1 or not commits[0].paths or not issue.author:
            return None
        (commit,) = commits
        return _Fact(
            "resolution",
            commit.paths[0],
            f'Who opened "{issue.title}", and when was the commit that refers to it made?',
            f"Which person raised '{_plain(issue.title)}', and on what day was it worked on?",
            f"{issue.author} opened {issue.id}. The commit was made on {commit.date}.",
            [issue.author, commit.date or ""],
            [issue.id, commit.id],
            f"GitHub's {issue.id}; git log -1 --format='%as %B' {commit.id}",
            on_schema=False,
            cross_source=True,
        )


def spread(passages: Sequence[Evidence], seed: int) -> list[Evidence]:
    """Return the passages that have some prose, in a random order in which documents take turns."""
    by_document: dict[str, list[Evidence]] = defaultdict(list)
    for passage in passages:
        if len(words(_CODE_BLOCK.sub("", passage.text))) >= _FEWEST_WORDS:
            by_document[passage.paths[0]].append(passage)
    draw = random.Random(seed)
    documents = draw.sample(list(by_document.values()), len(by_document))
    return list(in_turns(draw.sample(each, len(each)) for each in documents))


def _whole_sections(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Return the passages whose heading covers no other and stands nowhere else."""
    titles = Counter(record.title.casefold() for record in evidence)
    return [
        passage
        for passage in evidence
        if passage.kind == "document" and titles[passage.title.casefold()] == 1
        if len(passage.text) > 80
        if re.search(r"[^\W\d]{4}", passage.title) and not re.search(r"\d\.\d", passage.title)
    ]


def _on_a_section(passage: Evidence, provenance: str) -> _Fact:
    (path,) = passage.paths
    terms = [t.strip() for t in _CODE.findall(passage.text) if re.search(r"\w{3}", t)]
    terms = [t for t in dict.fromkeys(terms) if t.casefold() not in passage.title.casefold()]
    return _Fact(
        "documentation",
        path,
        f'What does {path} say under "{passage.title}"?',
        f"What guidance does the manual give on the topic '{_plain(passage.title)}'?",
        passage.text,
        terms[:3],
        [passage.id],
        provenance,
        on_schema=False,
    )


def _on_a_gap(passage: Evidence) -> _Fact | None:
    """Ask for a figure, a piece of code or a name in a sentence, or else for a sentence's end."""
    prose = SENTENCE_END.split(_CODE_BLOCK.sub("", passage.text))
    sentences = [
        " ".join(each.split())
        for each in prose
        if len(each) <= _LONGEST_SENTENCE and len(words(each)) >= _FEWEST_WORDS
        if "://" not in each
    ]
    for pattern in _GAPS:
        for sentence in sentences:
            gap = pattern.search(sentence, len(sentence) // 2 if pattern is _GAPS[-1] else 1)
            if gap and sentence.casefold().count(gap[0].casefold()) == 1:
                asked = sentence.replace(gap[0], "____")
                return _Fact(
                    "detail",
                    passage.paths[0],
                    f'By the documents, what goes in the gap? "{asked}"',
                    None,
                    f'{gap[0]}, as in "{sentence}"',
                    [gap[0]],
                    [passage.id],
                    passage.id,
                )
    return None


def _is_a_test(record: Evidence) -> bool:
    """Tell whether a record is a test or an example, which people ask about least."""
    return record.kind == "source" and bool(re.search(r"(^|[/._])(test|spec|example)", record.id))


def _is_usable(fact: _Fact) -> bool:
    return all(fact.key_facts) and REDACTED not in fact.own_words + fact.reference


def _most_frequent(authors: list[str]) -> str | None:
    """Return the author with the most commits, or None if there is a tie or only one commit."""
    (name, most), (_, next_most) = [*Counter(authors).most_common(2), ("", 1), ("", 1)][:2]
    return name if most > next_most else None


def _plain(name: str) -> str:
    """Return an identifier or a heading as ordinary lower-case words."""
    text = _without_number(name)
    return " ".join(_WORD.findall(text)).lower() if text.isascii() else text.casefold()


def _without_number(subject: str) -> str:
    return re.sub(r"\s*\(#\d+\)$", "", subject)


def _in_plain_words(sources: list[Evidence]) -> dict[str, str]:
    """Return for each file a description that fits no other file and does not give its path."""

    def options(source: Evidence) -> list[str]:
        path = PurePosixPath(source.id)
        things = (f"the code behind '{_plain(n)}'" for n in sorted(source.defines, key=len)[::-1])
        return [
            *things,
            f"the {_plain(path.stem)} part of the {_plain(path.parent.name) or 'main'} code",
        ]

    uses = Counter(option for source in sources for option in set(options(source)))
    unique = {s.id: next((o for o in options(s) if uses[o] == 1), None) for s in sources}
    return {path: text for path, text in unique.items() if text}
