"""The page on which people label pairs or single answers."""

import json
import random
from base64 import b64encode
from collections.abc import Iterator, Sequence

from judge.records.labels import arm_code
from judge.views.render.answer_markdown import formatted
from judge.views.render.html import render
from judge.workflows.labelling.sample import Item


def label_page(
    key: str, items: Sequence[Item], criteria: Sequence[str], arm_names: bool
) -> Iterator[str]:
    """Return the page in pieces. `key` is the run's, and without `arm_names` it holds codes."""
    cells = [json.dumps(_cells(item, arm_names)) for item in items]
    width = max(map(len, cells))  # a row's length would tell one arm's name from another's
    rows = [
        {"id": item.id, "task": item.task, "masked": _masked(text.ljust(width), f"{key} {place}")}
        | _shown(item)
        for place, (item, text) in enumerate(zip(items, cells, strict=True))
    ]
    data = {"key": key, "single": len(items[0].arms) == 1, "items": rows}
    return render("label.html", title="Blind labelling", criteria=criteria, data=data)


def _shown(item: Item) -> dict[str, object]:
    return {
        "question": item.question,
        "reference": item.reference,
        "ask": item.ask,
        "guidance": item.guidance,
        "answers": [[text, formatted(text)] for text in item.answers],
    }


def _cells(item: Item, arm_names: bool) -> dict[str, object]:
    """Return the columns of the download that say whose answers these are."""
    arms = [arm if arm_names else arm_code(item.task, arm) for arm in item.arms]
    values = [*arms, *item.hashes, item.sample]
    if len(arms) == 1:
        return dict(zip(("arm", "answer_hash", "sample"), values, strict=True), check=item.check)
    names = ("first", "second", "first_hash", "second_hash", "sample")
    return dict(zip(names, values, strict=True))


def _masked(text: str, seed: str) -> str:
    """Return ASCII text as noise, which shows nothing in the page's source. It is no secret.

    The first half is a mask, and the second is the text under it.
    """
    mask = random.Random(seed).randbytes(len(text))
    return b64encode(mask + bytes(a ^ b for a, b in zip(mask, text.encode(), strict=True))).decode()
