"""Turns ratings into numbers, and tells which of them are praise and which are complaints."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from judge.readers.tables import cells
from judge.readers.tables.reading import Reading
from judge.readers.traces.requests import Request
from judge.readers.traces.spans import Feedback
from synthesis.core.prompts import column_name

_GOOD = "true yes pass correct good helpful positive like liked up thumbs_up thumbsup"
_BAD = "false no fail incorrect bad unhelpful negative dislike disliked down thumbs_down thumbsdown"
_LABELS = dict.fromkeys([*_GOOD.split(), "👍"], 1.0) | dict.fromkeys([*_BAD.split(), "👎"], 0.0)
# Under any other name, such as `hallucination`, a high value need not be good.
_MORE_IS_BETTER = re.compile(
    r"(?:(?:user|human|customer|is|was)_?)?(?:feedback|thumbs?(?:_up)?|rating|stars|liked?|vote"
    r"|score|helpful(?:ness)?|correct(?:ness)?|quality|satisfaction|csat)(?:_(?:score|rating))?"
)
_NAMED_FOR_PEOPLE = re.compile("user|human|customer|feedback|thumb|rating|stars|like|vote", re.I)
_SCALES = ((0, 1), (-1, 1), (1, 5))


def add_feedback(rated: Sequence[tuple[Request, list[Feedback]]], notes: Reading) -> None:
    """Give each request the mean of its ratings under each name, and say whether it was liked."""
    given: list[dict[str, list[float]]] = []
    by_people: dict[str, set[float]] = defaultdict(set)
    for request, ratings in rated:
        values: dict[str, list[float]] = defaultdict(list)
        given.append(values)
        for rating in ratings:
            name = column_name(cells.text(rating.name)) or "feedback"
            if (value := _number(rating.value)) is None:
                is_given = bool(cells.text(rating.value))
                notes.name("Feedback that is no number, yes or no is left out", [name] * is_given)
                continue
            # People and a model may rate under one name, and their ratings are never averaged.
            values[f"{name}_automatic" if rating.is_by_person is False else name].append(value)
            if _is_by_person(rating) and _MORE_IS_BETTER.fullmatch(name):
                by_people[name].add(value)
        request.comment = "\n".join(r.comment for r in ratings if r.comment and _is_by_person(r))
    middles = {name: _middle(values) for name, values in by_people.items()}
    for (request, _), values in zip(rated, given, strict=True):
        request.feedback = {name: fmean(each) for name, each in sorted(values.items())}
        leads = [v - m for n, v in request.feedback.items() if (m := middles.get(n)) is not None]
        request.liked = min(leads) > 0 if any(leads) and min(leads) else None


def _is_by_person(rating: Feedback) -> bool:
    is_known = rating.is_by_person is not None
    return bool(rating.is_by_person if is_known else _NAMED_FOR_PEOPLE.search(str(rating.name)))


def _middle(values: set[float]) -> float | None:
    """Return the middle of the first usual scale that holds all of these values."""
    fitting = (scale for scale in _SCALES if scale[0] <= min(values) and max(values) <= scale[1])
    return next(map(fmean, fitting), None)


def _number(value: object) -> float | None:
    written = re.sub(r"[ -](?=[a-z])", "_", cells.text(value).lower())
    try:
        return _LABELS[written] if written in _LABELS else cells.number(value, "feedback")
    except ValueError:
        return None
