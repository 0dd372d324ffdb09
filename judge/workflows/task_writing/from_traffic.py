"""Draws tasks from production's requests: its failures, its complaints, and some of every topic."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from judge.analysis.wording import counted
from judge.readers.traffic import COMPLAINT, FAILED, TOPIC, Traffic
from judge.records.tasks import Task
from judge.records.units import in_units, seeded_place
from judge.results.task_writing import TagShare, WrittenTasks
from judge.workflows.task_writing.turns import MOST_EARLIER_TURNS, Turn, draws_of, last_said
from judge.workflows.topics import MOST_FITTED, topics_of, wording
from synthesis.context.embeddings import Vector
from synthesis.core.personal_data import anonymised, count_marks

_MOST_SURVEYED = 20_000
"""The most requests, or sessions, on which the topics' shares are measured."""
_SHARE_OF_A_FLAG = 0.2
"""The most of the tasks that failures get, and complaints too, while other requests are left."""
_FEWEST_TASKS_A_TOPIC = 2
_FEW_TASKS = 5
"""A topic gets this many before any gets more, even if it is always asked in the same words."""
_LOOKS_ALIKE = 0.9
"""The cosine from which a question waits until those that are unlike any drawn one have run out."""


class _Draw(NamedTuple):
    """Requests that are drawn together, with their topic and the vector of their meaning."""

    turns: list[Turn]
    topic: str
    vector: Vector


def tasks_from_traffic(
    traffic: Traffic, out: Path, count: int, most_topics: int, seed: int
) -> tuple[list[Task], WrittenTasks]:
    """Return at most `count` tasks, and how they differ from the traffic. `out` is not written."""
    shuffled = sorted(draws_of(traffic), key=lambda turns: seeded_place(turns[0].task.id, seed))
    draws, requests, note = _by_topic(shuffled, count, most_topics)
    shares = {draw.topic: requests[draw.topic] / requests.total() for draw in draws}
    different = len({turn.key for turns in shuffled for turn in turns})
    sample = _Sample(min(count, different), len(draws[0].vector))
    drawn = sample.drawn_from(draws, shares, is_room_for_all=different <= count)
    tasks = _as_tasks(drawn, traffic)

    read = len(traffic.requests)
    shares = dict(sorted(shares.items(), key=lambda each: (-each[1], each[0])))
    flagged = {FAILED: traffic.failed, COMPLAINT: traffic.disliked}
    shares |= {flag: len(ids) / read for flag, ids in flagged.items() if ids}
    tagged = Counter(tag for task in tasks for tag in task.tags)
    dropped = {
        "near-duplicates": read - different,
        "not drawn": different - len(tasks),
        "unreadable": traffic.unreadable,
    }
    notes = [note] if note else []
    if requests.total() < read:
        notes.append(f"The topics' shares are those of {requests.total():,} random requests.")
    if long := sum(len(turn.history) == MOST_EARLIER_TURNS for turn, _ in drawn):
        notes.append(
            f"The history of {counted(long, 'task')} goes back only {MOST_EARLIER_TURNS} turns."
        )
    return tasks, WrittenTasks(
        file=out,
        source="traffic",
        seed=seed,
        read=read + traffic.unreadable,
        tasks=len(tasks),
        units=len(in_units(tasks)),
        tags=[
            TagShare(
                tag=tag, tasks=tagged[tag], share=tagged[tag] / len(tasks), traffic_share=share
            )
            for tag, share in shares.items()
        ],
        dropped={reason: number for reason, number in dropped.items() if number},
        redacted=count_marks(tasks),
        notes=anonymised([*notes, *traffic.notes]),
    )


def _by_topic(
    shuffled: list[list[Turn]], count: int, most_topics: int
) -> tuple[list[_Draw], Counter[str], str | None]:
    """Return the draws to choose from, how many surveyed requests each topic has, and any note.

    The first draws are surveyed. Of the rest, only some that are flagged or new are added. So a
    large file takes no longer to embed than a small one.
    """
    surveyed = list(_until_wordings(shuffled, max(MOST_FITTED, 2 * count)))
    rest, seen = shuffled[len(surveyed) :], {turn.key for turns, _ in surveyed for turn in turns}
    rare = [[turns for turns in rest if _has(turns, flag)] for flag in (FAILED, COMPLAINT)]
    rare.append([turns for turns in rest if turns[-1].key not in seen])
    pool = surveyed + [each for some in rare for each in _until_wordings(some, count)]
    topics = topics_of([text for _, text in pool], min(most_topics, count // _FEWEST_TASKS_A_TOPIC))
    draws = [
        _Draw(turns, TOPIC + name, topics.vectors[text])
        for (turns, text), name in zip(pool, topics.names, strict=True)
    ]
    requests = Counter(draw.topic for draw in draws[: len(surveyed)] for _ in draw.turns)
    return draws, requests, topics.note


def _has(turns: list[Turn], flag: str) -> bool:
    return any(flag in turn.flags for turn in turns)


def _until_wordings(draws: Iterable[list[Turn]], most: int) -> Iterator[tuple[list[Turn], str]]:
    """Yield the first draws, each with its wording, until there would be over `most` wordings."""
    seen = set()
    for turns in islice(draws, max(_MOST_SURVEYED, most)):
        seen.add(text := wording("\n".join(last_said(turn.task) for turn in turns)))
        if len(seen) > most:
            return
        yield turns, text


class _Sample:
    """The requests that have been drawn so far, of which no two are duplicates."""

    def __init__(self, size: int, dimensions: int) -> None:
        self._size = size
        self._tags: dict[bytes, tuple[Turn, dict[str, None]]] = {}
        self._per_tag: Counter[str] = Counter()
        self._vectors, self._draws = np.zeros((size, dimensions), np.float32), 0

    def drawn_from(
        self, draws: list[_Draw], shares: dict[str, float], is_room_for_all: bool
    ) -> list[tuple[Turn, tuple[str, ...]]]:
        """Fill the sample from draws in a random order, and return each request with its tags."""
        quota = self._size if is_room_for_all else math.ceil(_SHARE_OF_A_FLAG * self._size)
        for flag in (FAILED, COMPLAINT):
            flagged = [draw for draw in draws if _has(draw.turns, flag)]
            for may_look_alike in (False, True):
                for draw in flagged:
                    if self._per_tag[flag] < quota and (may_look_alike or self._is_new(draw)):
                        self._add(draw, first=flag)
        usual = [draw for draw in draws if not any(turn.flags for turn in draw.turns)]
        for most in (min(_FEW_TASKS, self._size // (3 * len(shares))), self._size):
            self._across_topics(usual, shares, most, may_look_alike=False)
            self._across_topics(usual, shares, most, may_look_alike=True)
        self._across_topics(draws, shares, self._size, may_look_alike=True)
        return [(turn, tuple(tags)) for turn, tags in self._tags.values()]

    def _across_topics(
        self, draws: list[_Draw], shares: dict[str, float], most: int, may_look_alike: bool
    ) -> None:
        """Give each topic up to `most` tasks: one, and then more by the square root of its share.

        The root lies between equal numbers, which suit each topic's own result, and the traffic's
        shares, which suit the overall one.
        """
        waiting: dict[str, deque[_Draw]] = defaultdict(deque)
        for draw in draws:
            waiting[draw.topic].append(draw)

        def priority(topic: str) -> float:
            held = self._per_tag[topic]
            return math.sqrt(shares[topic]) / (held + 0.5) if held else math.inf

        while waiting and len(self._tags) < self._size:
            draw = waiting[topic := max(waiting, key=priority)].popleft()
            has_room = self._per_tag[topic] < most
            if has_room and (may_look_alike or self._is_new(draw)):
                self._add(draw)
            if not (has_room and waiting[topic]):
                del waiting[topic]

    def _is_new(self, draw: _Draw) -> bool:
        return not (self._vectors[: self._draws] @ draw.vector >= _LOOKS_ALIKE).any()

    def _add(self, draw: _Draw, first: str = "") -> None:
        """Add as many of a draw's turns as fit, beginning with those that have the flag `first`."""
        before = len(self._tags)
        for turn in sorted(draw.turns, key=lambda turn: first not in turn.flags):
            if turn.key not in self._tags and len(self._tags) < self._size:
                self._tags[turn.key] = turn, {draw.topic: None}
                self._per_tag[draw.topic] += 1
            # A duplicate that went wrong flags the task that stands for it.
            if turn.key in self._tags:
                _, tags = self._tags[turn.key]
                self._per_tag.update(flag for flag in turn.flags if flag not in tags)
                tags |= dict.fromkeys(turn.flags)
        if len(self._tags) > before:
            self._vectors[self._draws], self._draws = draw.vector, self._draws + 1


def _as_tasks(drawn: list[tuple[Turn, tuple[str, ...]]], traffic: Traffic) -> list[Task]:
    """Return the drawn requests in the traffic's order, without secrets or personal data."""
    place = {task.id: number for number, task in enumerate(traffic.requests, start=1)}
    groups: dict[str | None, str | None] = {None: None}
    tasks = []
    for turn, tags in sorted(drawn, key=lambda each: place[each[0].task.id]):
        task, number = turn.task, place[turn.task.id]
        # A long number may be a phone's or a card's, and only text can hold a mark.
        columns = {k: str(v) if type(v) is int and v > 1e6 else v for k, v in task.columns.items()}
        columns |= {"source_tags": list(task.tags)} if task.tags else {}
        if passages := traffic.passages.get(task.id):
            columns["context"] = "\n\n".join(passages)
        update = {"question": turn.question(traffic.answers), "columns": columns, "tags": tags}
        # Marks would make different ids one. A chat's session is often named by its phone number.
        if task.group and task.group not in groups:
            is_safe = anonymised({"phone": task.group}) == {"phone": task.group}
            groups[task.group] = task.group if is_safe else f"session-{number}"
        names = {
            "id": task.id if anonymised(task.id) == task.id else f"request-{number}",
            "group": groups[task.group],
        }
        tasks.append(anonymised(task.model_copy(update=update)).model_copy(update=names))
    return tasks
