"""Every match of a search, for a reader who pages on past the best ones."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from indexer.index.postings import KIND_CODES
from logs.memory import Memory
from logs.view import ReadView
from recall.search.corpus import Corpus
from recall.search.loading import has_phrases

_TOPIC_BYTES = 8000


@dataclass
class MatchList:
    """It reads from the search's view, and so can be used only while that is open."""

    view: ReadView
    queued: Mapping[int, Memory]
    corpus: Corpus
    slots: NDArray[np.intp]
    """The memories that pass the filters and have every word of the query, best first and then newest first."""
    phrases: list[str]

    def seqs(self, excluding: Iterable[int]) -> Iterator[int]:
        """Yield the `seq` of each match that is not shown as one of `excluding`, and only one for each topic."""
        listed = set(excluding)
        seqs, shown_as = self.corpus.seq_of[self.slots].tolist(), self.corpus.shown_as[self.slots].tolist()
        for seq, shown in zip(seqs, shown_as, strict=True):
            if shown not in listed and self._has_phrases(seq):
                listed.add(shown)
                yield seq

    def by_session(self) -> list[tuple[int, int]]:
        """Return the `seq` of each session's first match, with its number of matches. Each note stands alone."""
        is_note = self.corpus.kind[self.slots] == KIND_CODES["note"]
        groups = np.where(is_note, -self.corpus.shown_as[self.slots], self.corpus.session[self.slots])
        _, firsts, counts = np.unique(groups, return_index=True, return_counts=True)
        counts[is_note[firsts]] = 1
        order = np.argsort(firsts)
        seqs = self.corpus.seq_of[self.slots[firsts[order]]]
        return list(zip(seqs.tolist(), counts[order].tolist(), strict=True))

    def memory(self, seq: int) -> Memory | None:
        """Return a match's memory or, for an addition to a topic, the topic with that addition."""
        shown = int(self.corpus.shown_as[self.corpus.slot_of[seq]])
        memory = self.queued.get(shown) or self.view.by_seq([shown]).get(shown)
        return self.view.with_topic_text(memory, _TOPIC_BYTES, including=seq) if memory else None

    def _has_phrases(self, seq: int) -> bool:
        if not self.phrases:
            return True
        memory = self.memory(seq)
        return memory is not None and has_phrases(memory, self.phrases)
