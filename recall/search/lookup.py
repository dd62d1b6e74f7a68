"""Looks up a query's terms in the index, and corrects those that no memory has."""

import numpy as np
from numpy.typing import NDArray

from indexer.index.view import IndexView
from recall.search.corpus import Corpus
from recall.search.query import Query
from recall.search.scores import TermPostings
from recall.search.weights import Weights
from recall.search.word_forms import WordForms

_MAX_CORRECTIONS = 3
_MAX_COMPLETIONS = 20


class TermLookup:
    def __init__(self, index: IndexView, corpus: Corpus, query: Query, weights: Weights) -> None:
        self._index, self._corpus, self._query, self._weights = index, corpus, query, weights
        self._forms = WordForms(index, query.text)
        self.corrections: dict[str, str] = {}
        """For each term that no memory has, the term that was searched for in its place."""
        self.term_weights: dict[str, float] = {}
        """How much each term that was searched for counts in choosing a snippet. Rarer terms count for more."""
        self.document_frequencies: dict[str, int] = {}
        """For each term as it was typed, how many memories of the corpus have it."""
        self.postings = [self._look_up(term) for term in query.terms]

    def found_terms(self) -> dict[str, TermPostings]:
        """Return the postings of the query's terms that some memory has, with corrections in place of misspellings."""
        named = zip(self._query.terms, self.postings, strict=True)
        return {self.corrections.get(term, term): postings for term, postings in named if len(postings.slots)}

    def slots_with(self, term: str) -> NDArray[np.intp]:
        """Return the slots of the memories that have a term, which need not be one of the query's."""
        slots = self._corpus.slot_of[self._index.postings(term)[0]]
        return slots[slots > 0]

    def _look_up(self, term: str) -> TermPostings:
        weight = self._weights.time_term if term in self._query.time_terms else 1
        seqs, counts = self._forms.postings(term)
        slots = self._corpus.slot_of[seqs]
        self.document_frequencies[term] = int(np.count_nonzero(slots))
        may_correct = not len(seqs) and not self._query.phrases and len(self.corrections) < _MAX_CORRECTIONS
        if may_correct and (correction := self._completion(term) or self._respelling(term)):
            self.corrections[term] = correction
            term, weight = correction, weight * self._weights.corrected_term
            seqs, counts = self._index.postings(term)
            slots = self._corpus.slot_of[seqs]
        if not slots.all():
            slots, counts = slots[slots > 0], counts[slots > 0]
        self.term_weights[term] = weight / (1 + float(np.log1p(len(slots))))
        self.term_weights |= dict.fromkeys(self._forms.stems.get(term, ()), self.term_weights[term])
        return TermPostings(slots, counts, weight)

    def _completion(self, prefix: str) -> str | None:
        """Return the commonest of the shortest terms that start with a short hash, or with a word being typed."""
        is_hash = len(prefix) >= 6 and set(prefix) <= set("0123456789abcdef") and not prefix.isdigit()
        if not is_hash and not (prefix in self._query.being_typed and len(prefix) >= 3):
            return None
        shortest = sorted(self._index.starting_with(prefix), key=lambda term: (len(term), term))[:_MAX_COMPLETIONS]
        return max(shortest, key=lambda term: len(self._index.postings(term)[0]), default=None)

    def _respelling(self, word: str) -> str | None:
        """Return the indexed word that is spelled most like a plain word, if one is close enough."""
        if not word.isalpha() or not 4 <= len(word) <= 20 or word in self._query.time_terms:
            return None
        near = self._index.near(word, 1 if len(word) < 8 else 2)
        return next((term for term in near if term.isalpha()), None)
