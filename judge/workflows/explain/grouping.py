"""Groups faults by what their remarks mean, with an embedder that runs in this process."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from judge.analysis.themes.outcomes import Fault, Outcomes
from judge.analysis.themes.reasons import content_words
from judge.analysis.themes.weighing import FEWEST_TASKS, Group
from judge.workflows.meaning import embedded
from synthesis.context.embeddings import Vector

# These were chosen on other wordings than the ones that benchmarks/theme_errors.py reports on.
_ANY_FAULT = ["is worse", "is not good enough", "has a problem", "does something else"]
_ANY_FAULT += ["leaves something out", "gets it wrong", "gives more", "is different"]
_LEADS_TO_A_TOPIC = ("about", "on", "of", "for", "in", "with", "regarding", "concerning")
_SAYS_NOTHING = re.compile(
    r"\b(?:in |of |from )?the (?:other )?answer\b|(?: (?:about|on|of|for|in|with|to|the))+$"
)
_WEIGHT_OF_ANY_FAULT, _WEIGHT_OF_WORDS, _MOST_DISTANCE = 20, 0.6, 0.92


async def groups_by_meaning(outcomes: Outcomes, fewest: int) -> list[Group]:
    """Return the groups of at least `fewest` faults. Two checks never share one. Raises Halt."""
    texts = dict(zip(outcomes.faults, _without_topics(outcomes), strict=True))
    vector_of = await _vectors({*_ANY_FAULT, *chain(*texts.values())})

    def vectors(said: Iterable[str]) -> Vector:
        return np.array([vector_of[text] for text in said])

    groups = []
    for check in dict.fromkeys(fault.check for fault in texts):
        # Each wording counts once, in an order that does not depend on the arm that it is about.
        wordings = sorted({said for fault, said in texts.items() if fault.check == check})
        means = np.array([vectors(said).mean(axis=0) for said in wordings])
        labels = dict(zip(wordings, _labels(means, vectors(_ANY_FAULT).mean(axis=0)), strict=True))
        alike: dict[int, list[Fault]] = defaultdict(list)
        for fault in (each for each in texts if each.check == check):
            alike[labels[texts[fault]]].append(fault)
        for faults in (each for each in alike.values() if len(each) >= fewest):
            centre = vectors(chain(*map(texts.__getitem__, faults))).mean(axis=0)
            # The most typical remark names the group, but not one that mentions its task's topic.
            ranked = sorted(
                (remark.text != text, -float(vector_of[text] @ centre), remark, fault)
                for fault in faults
                for remark, text in zip(fault.remarks, texts[fault], strict=True)
            )
            typical, in_order = ranked[0][2], list(dict.fromkeys(each[3] for each in ranked))
            groups.append(Group(f"{check}: " * bool(check) + typical.as_name, in_order, typical))
    return groups


async def _vectors(texts: set[str]) -> dict[str, Vector]:
    """Return a unit vector for each remark, from its sentence and from each of its key words.

    Words that are embedded alone bring "stale" close to "outdated", whatever stands around them.
    """
    sentences = {text: f"Problem: it {_SAYS_NOTHING.sub('', text)}" for text in texts}
    words = {text: content_words(text) or [sentences[text]] for text in texts}
    embeddings = await embedded(chain(sentences.values(), *words.values()))

    def unit(vector: Vector) -> Vector:
        return np.asarray(vector / np.linalg.norm(vector))

    of_words = {text: unit(np.mean([embeddings[w] for w in words[text]], axis=0)) for text in texts}
    return {t: unit(embeddings[sentences[t]] + _WEIGHT_OF_WORDS * of_words[t]) for t in texts}


def _without_topics(outcomes: Outcomes) -> Iterator[tuple[str, ...]]:
    """Yield each fault's remarks without the words that only repeat its task's own question.

    Otherwise two faults would be alike because their tasks are. A word of the question stays if it
    recurs in other reasons and follows no word such as "about", as in "is not valid JSON".
    """
    uses = Counter(word for each in outcomes.faults for word in set(content_words(each.in_words)))

    def kept(words: list[str], asked: set[str]) -> Iterator[str]:
        topic = {word for word in asked if uses[word] < FEWEST_TASKS}
        for word in words:
            topic = asked if word in _LEADS_TO_A_TOPIC else topic
            if topic.isdisjoint(content_words(word)):
                yield word

    for fault in outcomes.faults:
        asked = set(content_words(outcomes.questions.get(outcomes.ids[fault.row], "")))
        yield tuple(" ".join(kept(each.text.split(), asked)) for each in fault.remarks)


def _labels(vectors: Vector, any_fault: Vector) -> list[int]:
    """Return each vector's cluster, by average linkage on cosine distances.

    All complaints point much the same way, so what they have in common is taken off first.
    Where there are few, they may truly be one theme, and a vector of any fault stands in for that.
    """
    from scipy.cluster.hierarchy import fcluster, linkage  # it takes a third of a second to import

    if len(vectors) < 2:
        return [1]
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    common = np.average(
        [vectors.mean(axis=0), any_fault], axis=0, weights=[len(vectors), _WEIGHT_OF_ANY_FAULT]
    )
    tree = linkage(vectors - common, "average", "cosine")
    return list(fcluster(tree, _MOST_DISTANCE, "distance"))
