"""Finds the labels that a browser kept for the first release's page.

That page stored them by their place, under a hash of all its content. So its content is made again
here, exactly as it was, for each size that the sample may have had.
"""

import base64
import hashlib
import json
import random
from dataclasses import dataclass, field

from judge.assessors.showing import Showing
from judge.readers.run_folder import RunFolder
from judge.records.jobs import Job
from judge.study.schedule import shuffled
from judge.workflows.labelling.sample import Item, pair_item
from synthesis.core.prompts import column_name

_LARGEST_SAMPLE = 1000
"""Each task makes the page larger, so a page for a smaller sample looks no further than this."""


@dataclass(frozen=True)
class FirstPages:
    """The pages that the first release could write for one run and seed."""

    keys: list[str] = field(default_factory=list)
    """What each page kept its labels under, the smallest sample first."""
    items: list[Item] = field(default_factory=list)
    """The pairs of the largest page. Every smaller one begins alike."""


def first_pages(folder: RunFolder, size: int, seed: int) -> FirstPages:
    """Return the first release's pages for a run. A run of a later release has none."""
    study, found = folder.study, FirstPages()
    if not folder.manifest.has_retired_rules:
        return found
    units: dict[str, list[tuple[str, tuple[str, str]]]] = {}
    for key, task in folder.tasks.items():
        for pair in study.pairs():
            if all(folder.answers.succeeded((key, arm, 1)) for arm in pair):
                units.setdefault(task.group or key, []).append((key, pair))
    showing, draw, content = Showing(folder), random.Random(seed), hashlib.sha256(b"[")
    for unit in shuffled(units.values(), seed)[: max(size, _LARGEST_SAMPLE)]:
        for key, pair in unit:
            first, second = pair if draw.random() < 0.5 else pair[::-1]
            item = pair_item(folder, showing, Job(key, first, second, "", 1, 1))
            assert item is not None
            as_it_was = _as_it_was(folder, showing, item, draw.random())
            content.update((", " * bool(found.items) + json.dumps(as_it_was)).encode())
            found.items.append(item)
        whole = content.copy()
        whole.update(b"]")
        found.keys.append(whole.hexdigest()[:16])
    return found


def _as_it_was(folder: RunFolder, showing: Showing, item: Item, salt: float) -> dict[str, object]:
    task, show = folder.tasks[item.task], folder.study.judge.show
    material = (f"{name}: {task.columns.get(column_name(name))}" for name in show)
    answers = (folder.answers.latest[item.task, arm, 1] for arm in item.arms)
    return {
        "task": item.task,
        "question": "\n\n".join([task.question_text(), *material]),
        "reference": item.reference,
        "answers": [showing.answer(answer).text for answer in answers],
        "arms": base64.b64encode(json.dumps([salt, *item.arms]).encode()).decode(),
    }
