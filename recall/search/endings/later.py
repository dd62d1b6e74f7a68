"""A second search, forward in time, with a passage as its query. A retraction is often in other words."""

from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from recall.search.corpus import Corpus, Mask
from recall.search.endings import withdrawals
from recall.search.rerank.dialogue import dialogue_of
from recall.search.rerank.features import Values
from recall.search.rerank.retrieval import Retrieval, Slots
from recall.search.rerank.splitting import Passage
from recall.search.routine_words import subject_terms

Subject = dict[str, float]
"""The rarest terms of a text, each with its share of their IDF."""

_SUBJECT_TERMS = 15
_WITHDRAWAL_BONUS, _SAME_SESSION_BONUS = 0.4, 0.1
_MAX_CACHED_FREQUENCIES = 20_000

_frequencies: WeakKeyDictionary[Corpus, dict[str, int]] = WeakKeyDictionary()
_change_masks: WeakKeyDictionary[Corpus, Mask] = WeakKeyDictionary()


class LaterSearch:
    def __init__(self, retrieval: Retrieval) -> None:
        self.retrieval = retrieval
        self._slots_with = slots_with = cache(retrieval.ranking.lookup.slots_with)
        self._times_of = cache(lambda term: np.sort(retrieval.corpus.written_time[slots_with(term)]))
        self._frequencies = _frequencies.setdefault(retrieval.corpus, {})
        if len(self._frequencies) > _MAX_CACHED_FREQUENCIES:
            self._frequencies.clear()
        dialogue = dialogue_of(retrieval.corpus)
        # Of all actions, an edit's new text or a command's output is too easily taken for a statement.
        self._is_statement = retrieval.filtered & ~dialogue.is_action & ~retrieval.ranking.scores.abandoned

    def frequency(self, term: str) -> int:
        """Return how many memories have a term. Most words of a passage are common, so the counts are kept."""
        if term not in self._frequencies:
            self._frequencies[term] = len(self._slots_with(term))
        return self._frequencies[term]

    def subject_of(self, text: str) -> Subject:
        candidates = subject_terms(text) - withdrawals.INDEX_TERMS
        # A term that the index lacks is no part of what was said. The dates within a topic's text are such terms.
        rarest = sorted(filter(self.frequency, sorted(candidates)), key=self.frequency)[:_SUBJECT_TERMS]
        idf = {term: self.retrieval.idf(self.frequency(term)) for term in rarest}
        total = sum(idf.values())
        return {term: value / total for term, value in idf.items()}

    def matches(self, passage: Passage, subject: Subject, count: int) -> Slots:
        """Return the later messages and notes that have the most of a subject and of the query, best first."""
        corpus = self.retrieval.corpus
        match = self.retrieval.ranking.scores.coverage.copy()
        for term, share in subject.items():
            match[self._slots_with(term)] += share
        is_wanted = self._is_statement & (match > 0) & (corpus.written_time > corpus.written_time[passage.slot])
        match += np.float32(_WITHDRAWAL_BONUS) * _may_speak_of_change(self.retrieval)
        match[corpus.session == corpus.session[passage.slot]] += _SAME_SESSION_BONUS
        return self.retrieval.best_of(match, is_wanted, count)

    def lateness(self, term: str, times: Values) -> Values:
        """Return the squared share of a term's uses that had occurred by each of these times.

        The name of something that was dropped falls out of use, so its last mention is often the one that dropped it.
        """
        uses = self._times_of(term)
        return (np.searchsorted(uses, times, "right") / max(len(uses), 1)) ** 2

    def next_messages(self, passage: Passage, exchanges: int, count: int) -> Slots:
        """Return the first prompts and closing replies after a passage, in its exchange and the next few."""
        dialogue = dialogue_of(self.retrieval.corpus)
        beyond = dialogue.exchange[passage.slot] + exchanges + 1
        slots = np.arange(passage.slot + 1, np.searchsorted(dialogue.exchange, beyond))
        is_wanted = self._is_statement[slots] & (dialogue.is_prompt[slots] | dialogue.is_closing[slots])
        is_wanted &= dialogue.thread[slots] == dialogue.thread[passage.slot]
        return np.compress(is_wanted, slots)[:count]


def _may_speak_of_change(retrieval: Retrieval) -> Mask:
    """Return the memories that have a word of change. They are looked up once for each state of the index."""
    if (mask := _change_masks.get(retrieval.corpus)) is None:
        mask = np.zeros(retrieval.corpus.size, bool)
        for term in withdrawals.INDEX_TERMS:
            mask[retrieval.ranking.lookup.slots_with(term)] = True
        _change_masks[retrieval.corpus] = mask
    return mask
