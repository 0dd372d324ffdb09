"""BM25 fused with embeddings, and the one format in which context reaches a model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from synthesis.context.evidence.record import Evidence
from synthesis.core.errors import Halt
from synthesis.core.outputs import Context

if TYPE_CHECKING:
    from synthesis.context.embeddings import Embeddings

_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_]{2,}")  # CJK has no spaces
_INNER_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MAX_HITS = 200
_FUSION_OFFSET = 60  # the usual constant of reciprocal rank fusion
_PATHS_INDEXED = 50

Item = TypeVar("Item")
Line = tuple[Sequence[str], str]
"""The ids to cite, and the text."""


def words(text: str) -> list[str]:
    found = _WORD.findall(_INNER_CAPITAL.sub(" ", text).casefold())
    return [word for word in found if word not in _stopwords()]


@cache
def _stopwords() -> frozenset[str]:
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    return frozenset(STOPWORDS_EN_PLUS)


class Index:
    """Ranks the evidence for a query, by its words and, once they are given, by embeddings."""

    def __init__(self, evidence: Sequence[Evidence]) -> None:
        import bm25s

        self.evidence = evidence
        self.texts = [" ".join([e.as_line(), *e.paths[:_PATHS_INDEXED]]) for e in evidence]
        self._bm25 = bm25s.BM25()
        self._bm25.index([words(text) or [""] for text in self.texts], show_progress=False)
        self._embeddings: Embeddings | None = None

    def fuse_with(self, embeddings: "Embeddings") -> None:
        """Also rank by these embeddings, which must hold every record's text and every query."""
        vectors = [embeddings[text] for text in self.texts]
        is_flat = len(set(self.texts)) > 2 and len({v.tobytes() for v in vectors}) == 1
        if is_flat or len({len(vector) for vector in vectors}) > 1:
            raise Halt(
                "The embedder's vectors are all alike, or differ in length, so it cannot retrieve.",
                "Check context.embedder.",
            )
        self._embeddings, self._vectors = embeddings, np.stack(vectors)

    def by_words(self, query: str) -> list[int]:
        """Return the places of the records that share a word with the query, best first."""
        if not (asked := words(query)):
            return []
        scores = self._bm25.get_scores(asked)
        return [int(i) for i in (-scores).argsort(kind="stable")[:_MAX_HITS] if scores[i] > 0]

    def search(self, query: str) -> list[Evidence]:
        rankings = [self.by_words(query)]
        if self._embeddings:
            # Rounded, so that the last bits of a batch's arithmetic do not reorder near ties.
            nearness = np.round(self._vectors @ self._embeddings[query], 5)
            rankings.append((-nearness).argsort(kind="stable")[:_MAX_HITS].tolist())
        fused: dict[int, float] = defaultdict(float)
        for ranking in rankings:
            for rank, place in enumerate(ranking, start=1):
                fused[place] += 1 / (_FUSION_OFFSET + rank)
        return [self.evidence[place] for place in sorted(fused, key=lambda place: -fused[place])]


def lines_of(records: Iterable[Evidence]) -> Iterable[Line]:
    return (([record.id], record.as_line()) for record in records)


def in_turns(lists: Iterable[Iterable[Item]]) -> Iterable[Item]:
    """Yield the first item of each list, then the second of each, and so on."""
    return (item for item in chain(*zip_longest(*lists)) if item is not None)


def pack(lines: Iterable[Line], max_chars: int) -> Context:
    """Join the lines, in order, up to the budget. The last one may be cut."""
    packed = ""
    cited: list[str] = []
    for sources, text in lines:
        citation = "".join(f"[{source}]" for source in sources)
        if len(packed) + len(citation) + 1 >= max_chars:
            return Context(packed[:max_chars].rstrip(), list(dict.fromkeys(cited)), True)
        packed += f"{citation} {' '.join(text.split())}\n"
        cited += sources
    is_cut = len(packed) > max_chars + 1
    return Context(packed[:max_chars].rstrip(), list(dict.fromkeys(cited)), is_cut)
