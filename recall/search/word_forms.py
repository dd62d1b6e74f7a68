"""Finds a query's words in their other forms, in the languages of `indexer.index.languages`."""

import numpy as np
from numpy.typing import NDArray

from indexer.index.analysis import terms
from indexer.index.languages import latin_words, stem_in, stem_term
from indexer.index.view import IndexView


class WordForms:
    def __init__(self, index: IndexView, query: str) -> None:
        self._index = index
        self._word_of = {term: word for word in latin_words(query) for term in terms(word)}
        self.stems: dict[str, set[str]] = {}
        """For each term that was looked up, the stems by which it found more memories."""

    def postings(self, term: str) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Return the `seq` of each memory that has a query term in any form, and how often each has it."""
        seqs, counts = self._index.postings(term)
        if (word := self._word_of.get(term)) is None:
            return seqs, counts
        for language in self._index.languages():
            stem = stem_in(word, language)
            more_seqs, more_counts = self._index.postings(stem_term(stem, language))
            if len(more_seqs) and (is_new := ~np.isin(more_seqs, seqs)).any():
                seqs, counts = np.append(seqs, more_seqs[is_new]), np.append(counts, more_counts[is_new])
                self.stems.setdefault(term, set()).add(stem)
        return seqs, counts
