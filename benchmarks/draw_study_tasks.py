"""Draws the questions of the demo and of the repository study, by a rule that sees no answer.

    python benchmarks/draw_study_tasks.py CLONE COMMIT COUNT > tasks.jsonl

The questions are those of `judge init --repo`, in its seeded order. The kinds of question take
turns, and each gives its next fact about a file that has no question yet, so every task is a unit
of its own. The two wordings alternate.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from judge.readers.study.corpus import load_corpus
from judge.records.tasks import Task
from judge.workflows.task_writing.questions import generate_tasks
from synthesis.arms.specs import EvidenceSpec
from synthesis.context.evidence.git import Repository
from synthesis.core.secrets import Redactor

POOL = 600


def in_turns(pool: Sequence[Task]) -> Iterator[Task]:
    """Yield one task for each file, from a pool that holds each fact's two wordings together."""
    facts: dict[str, list[tuple[Task, Task]]] = defaultdict(list)
    for wordings in zip(pool[::2], pool[1::2], strict=True):
        facts[wordings[0].tags[0]].append(wordings)
    asked: set[str | None] = set()
    while any(facts.values()):
        for kind in facts:
            facts[kind] = [fact for fact in facts[kind] if fact[0].group not in asked]
            if facts[kind]:
                task = facts[kind][0][len(asked) % 2]
                asked.add(task.group)
                yield task


def main(clone: str, commit: str, count: str) -> None:
    corpus = load_corpus(EvidenceSpec(path=clone, ref=commit), Path(), Redactor())
    pool = generate_tasks(Repository(Path(clone), commit), corpus.records, POOL)
    for task in islice(in_turns(pool), int(count)):
        row = task.model_dump(exclude={"columns"}, exclude_defaults=True) | task.columns
        print(json.dumps(row, ensure_ascii=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
