"""The part that each turn plays in its conversation, told from the order of the turns alone."""

from functools import lru_cache

import numpy as np

from indexer.index.postings import KIND_CODES
from recall.search.corpus import Corpus

_INTERIM_TERMS = 45


class Dialogue:
    """Arrays have one entry for each slot of a corpus. An exchange is a prompt with all turns up to the next prompt."""

    def __init__(self, corpus: Corpus) -> None:
        self.is_prompt, self.is_reply, self.is_action, self.is_note = (
            corpus.kind == KIND_CODES[kind] for kind in ("prompt", "reply", "action", "note")
        )
        self.thread = np.cumsum(~corpus.is_filled, dtype=np.int32)
        # A long prompt is stored as several memories in a row, which open one exchange together.
        opens = (self.is_prompt & ~np.roll(self.is_prompt, 1)) | (corpus.is_filled != np.roll(corpus.is_filled, 1))
        opens[0] = True
        self.exchange_starts = np.flatnonzero(opens)
        self.exchange = np.cumsum(opens, dtype=np.int32) - 1

        slots = np.arange(corpus.size)
        last_action = np.maximum.reduceat(np.where(self.is_action, slots, 0), self.exchange_starts)[self.exchange]
        self.is_closing = self.is_reply & (slots > last_action)
        """A reply with no action after it in its exchange."""
        self.closing = np.flatnonzero(self.is_closing)
        self.is_report = self.is_closing & (last_action > 0)
        """A closing reply that follows some work."""
        self.is_interim = self.is_reply & np.roll(self.is_action, -1) & (corpus.length < _INTERIM_TERMS)
        """A short reply that announces the next action."""


dialogue_of = lru_cache(maxsize=1)(Dialogue)
