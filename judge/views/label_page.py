"""The page on which people label pairs or single answers."""

import json
import random
from base64 import b64encode
from collections.abc import Iterator, Sequence

from judge.analysis.wording import counted
from judge.records.labels import arm_code
from judge.views.render.html import render
from judge.views.render.page_texts import PageTexts
from judge.views.render.pictures import MOST_CHARACTERS
from judge.workflows.labelling.sample import Item
from synthesis.core.errors import InputError


def label_page(
    key: str, items: Sequence[Item], criteria: Sequence[str], arm_names: bool
) -> Iterator[str]:
    """Return the page in pieces. `key` is the run's, and without `arm_names` it holds codes."""
    cells = [json.dumps(_cells(item, arm_names)) for item in items]
    width = max(map(len, cells))  # a row's length would tell one arm's name from another's
    texts, rows = PageTexts(), []
    for place, (item, text) in enumerate(zip(items, cells, strict=True)):
        masked = _masked(text.ljust(width), f"{key} {place}")
        rows.append({"id": item.id, "task": item.task, "masked": masked} | _shown(item, texts))
        if texts.pictures.left_out:  # a label that was made without a file would be worthless
            fitting = len({each.task for each in items[:place]} - {item.task})
            raise InputError(
                f"A page has room for {MOST_CHARACTERS // 10**6} MB of pictures, which is enough "
                f"for {counted(fitting, 'task')} of this sample. Give a smaller --sample, and "
                "another --seed for each further page."
            )
    data = {"key": key, "single": len(items[0].arms) == 1, "items": rows}
    values = {"criteria": criteria, "data": data, "pictures": texts.pictures}
    return render("label.html", title="Blind labelling", **values)


def _shown(item: Item, texts: PageTexts) -> dict[str, object]:
    return {
        "question": texts.parts(item.question),
        "reference": item.reference,
        "ask": item.ask,
        "guidance": item.guidance,
        "answers": [*map(texts.parts, item.answers)],
        "endings": item.endings,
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
