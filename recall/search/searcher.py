"""The search pipeline.

1. Lay out the corpus (`corpus.py`), and mask it by the filters (`filters.py`).
2. Score every memory from the index alone (`scores.py`, `candidates.py`). This is the first stage.
3. Read the most promising memories, score their passages as answers, and raise those that answer (`rerank/`).
4. Read the best candidates (`loading.py`), and adjust their scores (`bonuses.py`).
5. Select a varied list from them (`selection.py`).

`recall_ask` and the prompt hook take the first stage from `retrieve`, and go on with `rerank/` and `endings/`.
"""

import threading
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from indexer.index.embedder import ModelUnavailable
from indexer.index.view import IndexView
from logs.db import abandoned
from logs.db.search import seqs_editing_file
from logs.memory import Memory
from logs.view import ReadView
from recall.search.bonuses import WORD_ORDER_HITS, break_ties, reward_word_order
from recall.search.candidates import Ranking
from recall.search.corpus import Corpus, CorpusCache, Mask
from recall.search.hit import Hit, set_similarities
from recall.search.listing import MatchList
from recall.search.loading import HitLoader, MemoryReader
from recall.search.request import SearchRequest
from recall.search.rerank.match import match_of
from recall.search.rerank.ranker import rerank
from recall.search.rerank.retrieval import Retrieval
from recall.search.rerank.splitting import Passage
from recall.search.selection import select
from recall.search.semantic import SemanticScorer
from recall.search.strength import MatchStrength
from recall.search.weights import Weights

_MAX_CANDIDATES = 5000


@dataclass
class RankedHits:
    hits: list[tuple[Hit, Memory]] = field(default_factory=list)
    term_weights: dict[str, float] = field(default_factory=dict)
    """How much each term that was searched for counts in choosing a snippet."""
    passages: list[Passage] = field(default_factory=list)
    """The passages that were reranked, best first."""
    match: MatchStrength = "none"
    """An exhaustive search does not judge it."""
    warnings: list[str] = field(default_factory=list)
    every_match: MatchList | None = None
    """Set by an exhaustive search of a corpus that is not empty."""


class Searcher:
    """Keeps the index open between searches."""

    def __init__(self, index_folder: Path, weights: Weights | None = None) -> None:
        self.lock = threading.Lock()
        """Hold this from before a view is opened until its search is done, so the index stays that of the view."""
        self.index = IndexView(index_folder)
        self._weights = weights or Weights()
        self._corpora = CorpusCache(self.index)
        self._semantic = SemanticScorer(index_folder)

    def refresh(self, view: ReadView) -> None:
        """Bring the index to the state of a view. Call it before searching that view."""
        self.index.refresh(view.db, view.queued.notes)

    def retrieve(self, view: ReadView, request: SearchRequest) -> Retrieval | None:
        """Run the first stage. Return None if there is no memory to search."""
        view.check_project(request.project)
        left_out = view.unlisted_seqs(request.project)
        corpus = self._corpora.corpus(view.db, view.note_folders(request.project), left_out)
        if not corpus.count:
            return None
        filtered = request.filters.allowed(view, corpus, self.index.uncommitted)
        allowed = filtered & ~corpus.mask_of(list(request.excluded_seqs))
        corpus.extend_to_additions(filtered)
        corpus.extend_to_additions(allowed)
        warnings: list[str] = []
        ranking = self._score(view, corpus, request, warnings)
        reader = MemoryReader(view, self.index.uncommitted, request.topic_bytes)
        return Retrieval(ranking, filtered, allowed, reader, warnings)

    def search(self, view: ReadView, request: SearchRequest) -> RankedHits:
        if (retrieval := self.retrieve(view, request)) is None:
            return RankedHits()
        ranking, allowed, query = retrieval.ranking, retrieval.allowed, request.query
        ranked = RankedHits(term_weights=ranking.lookup.term_weights, warnings=retrieval.warnings)
        if request.exhaustive:
            slots = ranking.every_match(allowed)
            ranked.every_match = MatchList(view, self.index.uncommitted, retrieval.corpus, slots, query.phrases)
        else:
            ranked.passages = rerank(retrieval)
        if query.phrases:
            ranked.hits = self._select(view, request, retrieval, allowed & ranking.with_phrase_words(), query.phrases)
        if not ranked.hits and not query.is_only_phrases:
            ranked.hits = self._select(view, request, retrieval, allowed, [])
            if ranked.hits and query.phrases:
                ranked.warnings.append("Nothing has the quoted text exactly, so these match its words.")
        set_similarities([hit for hit, _ in ranked.hits])
        if ranked.hits and not request.exhaustive:
            # A list of results beside the verdict "none" would contradict itself.
            ranked.match = "strong" if match_of(retrieval) == "strong" else "weak"
        return ranked

    def close(self) -> None:
        """Release the index's files, the model and its thread."""
        with self.lock:
            self._semantic.close()
            self.index.close()

    def _score(self, view: ReadView, corpus: Corpus, request: SearchRequest, warnings: list[str]) -> Ranking:
        query, filters = request.query, request.filters
        # The cosines are computed on another core while the words are scored.
        cosines = self._semantic.start(view.db, query.text, corpus.seqs) if request.semantic and query.terms else None
        ranking = Ranking(self.index, corpus, query, self._weights, dedupe_across_sessions=not request.exhaustive)
        ranking.scores.abandoned = corpus.mask_of(abandoned.memory_seqs(view.db)) & corpus.is_filled
        ranking.add_mentions(view.db)
        if filters.file:
            ranking.add_edits(seqs_editing_file(view.db, filters.file))
        if filters.is_narrowed and not query.terms:
            ranking.admit_all()
        if cosines:
            try:
                ranking.add_meaning(cosines.result())
            except ModelUnavailable as error:
                warnings.append(f"Searched by keyword only: {error}")
        return ranking

    def _select(
        self, view: ReadView, request: SearchRequest, retrieval: Retrieval, allowed: Mask, phrases: list[str]
    ) -> list[tuple[Hit, Memory]]:
        ranking, limit, weights = retrieval.ranking, request.limit, self._weights
        loader = HitLoader(retrieval.reader, phrases)
        # More candidates are needed when many are near duplicates, or have a phrase's words in another order.
        for count in (limit + 20, 5 * limit + 300, _MAX_CANDIDATES + limit):
            hits = ranking.best(allowed, count)
            loader.prefetch(hits[: max(limit, WORD_ORDER_HITS)])
            if not request.query.terms:
                return [(hit, memory) for hit in hits[:limit] if (memory := loader.load(hit))]
            reward_word_order(hits, request.query, loader.load, weights)
            break_ties(view.db, hits, weights)
            in_order = select(hits, limit, loader.load, weights, dedupe_across_sessions=not request.exhaustive)
            selected = list(islice(in_order, limit))
            if len(selected) == limit or not ranking.has_more:
                break
        return selected
