"""Sorts questions into a few topics by their meaning, and names each topic after its words."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from judge.analysis.themes.reasons import content_words
from judge.workflows.meaning import embedded
from synthesis.context.embeddings import Vector
from synthesis.core.content import MARK as FILE_MARK
from synthesis.core.errors import Halt
from synthesis.core.event_loop import wait_for
from synthesis.core.hashing import digest
from synthesis.core.personal_data import PERSONAL_MARK, anonymised
from synthesis.core.secrets import MARK

MOST_FITTED = 2000
"""The most wordings on which topics are found. The others join the topic that is nearest."""
_FEWEST_IN_A_TOPIC = 3
_MOST_WORDS = 1000
_END_OF_A_LONG_TEXT = 250
_NUMBER = re.compile(r"\d+")
_ANY_MARK = re.compile("|".join(each.pattern for each in (MARK, PERSONAL_MARK, FILE_MARK)))
_IN_ANY_QUESTION = frozenset(
    """how you your our please thanks thank hello hey want need get got know tell help like possible
    way many still now today again some its him her his she dear anyone quick between through
    two things come following using""".split()  # noqa: SIM905
)

Labels = NDArray[np.intp]


class Topics(NamedTuple):
    """What `topics_of` found out about some questions."""

    names: list[str]
    """The topic of each question, in order. A name holds no secret and no personal data."""
    vectors: dict[str, Vector]
    """The unit vector of each question."""
    note: str | None
    """Says so if the embedder was missing, and the questions were sorted by their words."""


def topics_of(questions: Sequence[str], most: int = 6) -> Topics:
    """Sort questions into at most `most` topics. Their order and their repeats play no part."""
    wording_of = {text: wording(text) for text in set(questions)}
    if not (wordings := sorted(set(wording_of.values()), key=digest)):
        return Topics([], {}, None)
    words = [set(content_words(text)) - _IN_ANY_QUESTION for text in wordings]
    try:
        embeddings, note = wait_for(embedded(wordings)), None
        vectors = np.array([embeddings[text] for text in wordings])
    except Halt as halt:
        vectors = _vectors_of_words(words)
        note = f"The topics come from shared words, not from meaning. {halt.cause}"
    labels = _labels(vectors, most)
    names, row = _names(words, labels), {text: place for place, text in enumerate(wordings)}
    return Topics(
        [names[labels[row[wording_of[text]]]] for text in questions],
        {text: vectors[row[short]] for text, short in wording_of.items()},
        note,
    )


def wording(text: str) -> str:
    """Return what decides a question's topic: its ends, without numbers or anything private."""
    text = " ".join(_NUMBER.sub("0", _ANY_MARK.sub("", anonymised(text))).lower().split())
    end = _END_OF_A_LONG_TEXT
    return text if len(text) <= 2 * end else f"{text[:end]} {text[-end:]}"


def _vectors_of_words(words: list[set[str]]) -> Vector:
    """Return a unit vector for each text, which says which of the common words it has."""
    uses = Counter(word for each in words for word in sorted(each)).most_common(_MOST_WORDS)
    column = {word: place for place, (word, _) in enumerate(uses)}
    vectors = np.zeros((len(words), len(uses)), np.float32)
    for row, each in enumerate(words):
        vectors[row, [column[word] for word in each if word in column]] = 1
    return _unit(vectors)


def _unit(vectors: Vector) -> Vector:
    return np.asarray(
        vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9), np.float32
    )


def _labels(vectors: Vector, most: int) -> Labels:
    """Return each vector's cluster, by Ward's linkage, cut where the silhouette is best."""
    from scipy.cluster.hierarchy import fcluster, linkage  # it takes a third of a second to import
    from scipy.spatial.distance import squareform

    fitted = vectors[:MOST_FITTED]
    if (most := min(most, len(fitted) // _FEWEST_IN_A_TOPIC)) < 2:
        return np.zeros(len(vectors), np.intp)
    distances = (1 - fitted @ fitted.T).clip(0)
    np.fill_diagonal(distances, 0)
    tree = linkage(np.sqrt(squareform(distances, checks=False)), "ward")
    cuts = (fcluster(tree, number, "maxclust") - 1 for number in range(2, most + 1))
    best = max(cuts, key=lambda labels: _silhouette(distances, labels))
    centres = _unit(np.eye(best.max() + 1, dtype=np.float32)[best].T @ fitted)
    return np.asarray((vectors @ centres.T).argmax(axis=1))


def _silhouette(distances: Vector, labels: Labels) -> float:
    """Return how much nearer a point is to its own cluster than to the next (Rousseeuw, 1987)."""
    is_in = np.eye(labels.max() + 1, dtype=bool)[labels]
    if is_in.shape[1] < 2:
        return 0.0
    means = distances @ is_in / (is_in.sum(axis=0) - is_in).clip(1)
    own, nearest = means[is_in], np.where(is_in, np.inf, means).min(axis=1)
    has_company = is_in.sum(axis=0)[labels] > 1
    return float(np.mean(has_company * (nearest - own) / np.maximum(own, nearest).clip(1e-9)))


def _names(words: list[set[str]], labels: Labels) -> dict[int, str]:
    """Name each cluster after the two words that are commonest in it and rarest outside it."""
    everywhere, names = Counter(word for each in words for word in each), dict[int, str]()
    for label in np.unique(labels):
        uses = Counter(word for row in np.flatnonzero(labels == label) for word in words[row])
        # A word that one question alone has may be somebody's name.
        ranked = sorted((-n * n / everywhere[word], word) for word, n in uses.items() if n > 1)
        chosen: dict[str, str] = {}
        for _, word in ranked:
            chosen.setdefault(word[:4], word)  # "refund" and "refunds" are one word
        name = "-".join([*chosen.values()][:2]) or "other"
        names[label] = f"{name}-{len(names) + 1}" if name in names.values() else name
    return names
