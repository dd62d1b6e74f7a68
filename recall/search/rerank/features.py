"""The features of the passage ranker. `weights.py` says what each one means."""

import string

import numpy as np
from numpy.typing import NDArray

from logs.limits import CHUNK_CHARS
from logs.memory import Memory
from recall.search.corpus import Mask
from recall.search.rerank import cues
from recall.search.rerank.dialogue import dialogue_of
from recall.search.rerank.retrieval import Retrieval, Slots
from recall.search.rerank.splitting import PASSAGE_CHARS, Passage, is_question, spans
from recall.search.term_positions import offsets_of, spellings

Values = NDArray[np.float64]
Features = dict[str, Values]

_SHORT_PROMPT_TERMS, _LONG_PROMPT_TERMS = 60, 100
_TURNS_BACK, _DECAY_PER_TURN = 30, 0.93
_SAME_SITTING_SECONDS = 600
_REPEATS_QUERY = 0.6
_FOLLOWS_AT_ALL, _VERDICT_TERMS = 0.15, 15
_FULL_COVERAGE_FLOOR = 0.8
_MOST_PASSAGES = 12
_NOT_PROSE = (string.punctuation + string.digits + "\n\t").encode()


class FeatureSource:
    """Computes the features of memories and passages for one query.

    Several are relative to the query's `candidates`, which are given as slots with the best match first.
    """

    def __init__(self, retrieval: Retrieval, candidates: Slots) -> None:
        self._retrieval = retrieval
        corpus, coverage = retrieval.corpus, retrieval.ranking.scores.coverage
        dialogue = dialogue_of(corpus)
        # Coverage is relative to the best candidate's, so that it means the same for short and long queries.
        most_terms = float((retrieval.has_terms(candidates) @ retrieval.term_weights).max())
        self._term_shares = retrieval.term_weights / max(most_terms, 1e-9)
        self._best_coverage = max(float(coverage[candidates].max()), 1e-9)
        self._exchange_scores = np.maximum.reduceat(retrieval.total, dialogue.exchange_starts)
        self._best_exchange = float(self._exchange_scores[dialogue.exchange[candidates]].max())
        self._in_time_order = candidates[np.argsort(corpus.time[candidates])]
        matches_failure = corpus.failed[candidates[0]] and coverage[candidates[0]] > 0.99
        self.intent = cues.intent_of(retrieval.query.text, matches_failure=bool(matches_failure))

    def coverage(self, slots: Slots) -> Values:
        """Return the share of the query's terms that each memory has, where the best candidate has 1."""
        return np.asarray(self._retrieval.has_terms(slots) @ self._term_shares)

    def of_memories(self, slots: Slots) -> Features:
        """Return the features that need no text, with a value for each slot."""
        retrieval, intent, coverage = self._retrieval, self.intent, self.coverage(slots)
        corpus, parts = retrieval.corpus, retrieval.ranking.scores.parts
        dialogue = dialogue_of(corpus)
        is_prompt, is_note, length = dialogue.is_prompt[slots], dialogue.is_note[slots], corpus.length[slots]
        follows = np.where(is_note, coverage**2, self._follows_match(slots))
        # BM25 marks a long memory down, but only one passage of it is judged here.
        floor = _FULL_COVERAGE_FLOOR * self._best_exchange * coverage**2
        features = {
            "retrieval": retrieval.total[slots],
            "exchange": np.maximum(self._exchange_scores[dialogue.exchange[slots]], floor),
            "session": parts["session"][slots],
            "own_words": parts["words"][slots],
            "follows_match": follows,
            "follows_error": follows * intent.error,
            "outcome": self._outcomes(slots, follows > _FOLLOWS_AT_ALL) if intent.error else np.zeros(len(slots)),
            "later": self._lateness(slots),
            "report": dialogue.is_report[slots] | is_note,
            "interim": dialogue.is_interim[slots],
            "action": dialogue.is_action[slots] & (not intent.method),
            "short_prompt": is_prompt & (length < _SHORT_PROMPT_TERMS),
            "long_prompt": is_prompt & (length >= _LONG_PROMPT_TERMS),
            "wish": (is_prompt | is_note) & intent.wish,
        }
        return {name: np.asarray(values, np.float64) for name, values in features.items()}

    def of_passages(self, slots: Slots) -> tuple[list[Passage], Slots, Features]:
        """Read the memories in these slots and cut them up.

        Return the passages, the place in `slots` of each one's memory, and the features that need the text.
        """
        passages: list[Passage] = []
        owners: list[int] = []
        terms = list(self._retrieval.terms)
        seen: set[str] = set()
        for number, memory in enumerate(self._retrieval.memories(slots)):
            if memory and memory.id not in seen:
                seen.add(memory.id)
                cut = passages_of(memory, int(slots[number]), terms)
                passages += cut
                owners += [number] * len(cut)
        owner = np.array(owners, np.intp)
        has_terms = self._locate_terms(passages, owner, self._retrieval.has_terms(slots))
        nearby = has_terms.copy()
        adjoins = (owner[1:] == owner[:-1])[:, None]
        nearby[1:] |= has_terms[:-1] & adjoins
        nearby[:-1] |= has_terms[1:] & adjoins
        coverage, intent = has_terms @ self._term_shares, self.intent
        dialogue, slots = dialogue_of(self._retrieval.corpus), slots[owner]
        is_prompt, repeats_query = dialogue.is_prompt[slots], coverage > _REPEATS_QUERY
        asks = np.array([is_question(passage.text) for passage in passages], bool)
        features = {
            "coverage": np.sqrt(coverage),
            "nearby_coverage": nearby @ self._term_shares,
            "repeats_error": (is_prompt | dialogue.is_action[slots]) & repeats_query & intent.error,
            "repeats_question": is_prompt & asks & repeats_query & (not intent.wish),
            "offset": np.log1p([_offset(passage) / PASSAGE_CHARS for passage in passages]),
            "prose": [_prose(passage.text) for passage in passages],
            "question": asks,
            "command": [intent.method and ("```" in p.text or p.text.startswith("$ ")) for p in passages],
            "cause": [intent.reason and cues.CAUSE.is_in(passage) for passage in passages],
            "fix": [intent.error and cues.FIX.is_in(passage) for passage in passages],
            "change": [cues.CHANGE.is_in(passage) for passage in passages],
            "contrast": [cues.CONTRAST.is_in(passage) for passage in passages],
        }
        return passages, owner, {name: np.asarray(values, np.float64) for name, values in features.items()}

    def _locate_terms(self, passages: list[Passage], owner: Slots, of_memory: Mask) -> Mask:
        """Return which terms each passage has. It can have only those that the index lists for its memory."""
        listed: Mask = of_memory[owner]
        found = listed & spot_terms(passages, list(self._retrieval.terms))
        # A term that no passage shows, such as one of a note's subject, belongs to the whole memory.
        located = np.zeros_like(of_memory)
        np.logical_or.at(located, owner, found)
        return found | (listed & ~located[owner])

    def _follows_match(self, slots: Slots) -> Values:
        """Return how well the prompts and failures shortly before each memory match the query."""
        corpus, coverage = self._retrieval.corpus, self._retrieval.ranking.scores.coverage
        dialogue, distances = dialogue_of(corpus), np.arange(1, _TURNS_BACK + 1)
        before = np.maximum(slots[:, None] - distances, 0)
        counts = dialogue.is_prompt[before] | corpus.failed[before]
        counts &= dialogue.thread[before] == dialogue.thread[slots, None]
        match = np.minimum(coverage[before] / self._best_coverage, 1) ** 2
        return np.asarray((match * counts * _DECAY_PER_TURN ** (distances - 1)).max(axis=1))

    def _outcomes(self, slots: Slots, follows_error: Mask) -> Values:
        """Return, for each closing reply after the error, whether the user's next short prompt says that it worked."""
        corpus = self._retrieval.corpus
        dialogue, outcomes = dialogue_of(corpus), np.zeros(len(slots))
        is_answered = dialogue.is_prompt[slots + 1] & (corpus.length[slots + 1] < _VERDICT_TERMS)
        numbers = np.flatnonzero(follows_error & dialogue.is_closing[slots] & is_answered)
        prompts = self._retrieval.memories(slots[numbers] + 1)
        outcomes[numbers] = [cues.outcome_told_by(prompt.content) if prompt else 0 for prompt in prompts]
        return outcomes

    def _lateness(self, slots: Slots) -> Values:
        """Return the share of the candidates that came well before each memory. Better matches count for more."""
        time, total = self._retrieval.corpus.time, self._retrieval.total[self._in_time_order]
        mass = np.concatenate(([0.0], np.cumsum(np.exp(3 * (total - total.max())))))
        earlier = np.searchsorted(time[self._in_time_order], time[slots] - _SAME_SITTING_SECONDS)
        return np.asarray(mass[earlier] / mass[-1])


def passages_of(memory: Memory, slot: int, terms: list[str]) -> list[Passage]:
    """Return a memory's passages. Of a very long note, only those that have the most terms, to bound the cost."""
    every = list(spans(memory.content))
    if len(every) > _MOST_PASSAGES:
        starts, counts = [start for start, _ in every], np.zeros(len(every))
        lowered = memory.content.lower()
        for term in terms:
            counts[np.searchsorted(starts, offsets_of(lowered, term), "right") - 1] += 1
        best = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts) or len(every), _MOST_PASSAGES)]
        every = [every[number] for number in np.sort(best)]
    return [Passage.cut(memory, slot, start, end) for start, end in every]


def spot_terms(passages: list[Passage], terms: list[str]) -> Mask:
    """Return which passages have the letters of each term: a row for each passage, and a column for each term.

    This is rougher than analysing the passages, and several times quicker.
    """
    # The index has `max_retries` and `max-retries` as one word.
    texts = [passage.lowered.replace("_", "").replace("-", "") for passage in passages]
    found = np.zeros((len(terms), len(passages)), bool)
    for row, term in enumerate(terms):
        for spelling in spellings(term):
            found[row] |= np.array([spelling in text for text in texts], bool)
    return found.T


def _offset(passage: Passage) -> int:
    """Return about how many characters into its message a passage starts."""
    # A topic or a long note is a list of facts, of which the first is no likelier to matter than the last.
    if passage.memory.kind == "note":
        return 0
    chunk = passage.memory.details.get("chunk")
    return passage.start + (CHUNK_CHARS * chunk if isinstance(chunk, int) and chunk > 0 else 0)


def _prose(text: str) -> float:
    """Return about 1 for sentences and 0 for code, logs and tables, in any script."""
    data = text.encode(errors="replace")
    symbols = 1 - len(data.translate(None, _NOT_PROSE)) / len(data)
    return max(1 - 4 * symbols, 0)
