"""Finds the later passage that seems to withdraw or replace a given one."""

import math
from collections.abc import Iterator

from indexer.index.analysis import terms
from recall.search.endings import withdrawals
from recall.search.endings.later import LaterSearch, Subject
from recall.search.rerank.features import passages_of
from recall.search.rerank.splitting import Passage, opening_of, sentences
from recall.search.routine_words import ROUTINE_TERMS

_LONGEST_CHAIN = 2
_MATCHES_READ = 4
_EXCHANGES_AHEAD, _MESSAGES_AHEAD = 2, 6
_SAME_SUBJECT = 0.45
_FEWEST_QUERY_TERMS = 2
_WORDS_AROUND_CUE = 3
# A term is rare if at most this power of the number of memories have it: 8 in a new store, 40 of 10,000.
_RARE_POWER, _PRIOR_MEMORIES = 0.4, 200


def revisions_of(later: LaterSearch, passage: Passage) -> list[Passage]:
    """Return the passage's revision, then that one's revision, and so on."""
    chain: list[Passage] = []
    if passage.repeats_question:
        return chain
    while len(chain) < _LONGEST_CHAIN and (revision := _retraction_of(later, passage) or _naming(later, passage)):
        chain.append(revision)
        passage = revision
    return chain


def _retraction_of(later: LaterSearch, passage: Passage) -> Passage | None:
    """Return a message soon after the passage that opens with words such as "scrap that"."""
    slots = later.next_messages(passage, _EXCHANGES_AHEAD, _MESSAGES_AHEAD)
    for slot, memory in later.retrieval.read(slots):
        opening = opening_of(memory, slot)
        if withdrawals.points_back(opening):
            return opening
    return None


def _naming(later: LaterSearch, passage: Passage) -> Passage | None:
    """Return the later passage with a sentence that most clearly withdraws this one's subject by name."""
    subject = later.subject_of(_claim(later, passage))
    rare_limit = math.pow(later.retrieval.corpus.count + _PRIOR_MEMORIES, _RARE_POWER)
    rare = {term for term in subject if later.frequency(term) <= rare_limit}
    asked = later.retrieval.terms.keys() - ROUTINE_TERMS
    best, best_share = None, 0.0
    for candidate in _passages_in(later, passage, subject):
        for sentence in filter(withdrawals.states_a_change, sentences(candidate.text)):
            present = set(terms(sentence))
            share = sum(subject.get(term, 0.0) for term in sorted(present))
            has_whole_query = len(asked) >= _FEWEST_QUERY_TERMS and asked <= present
            is_on_subject = share >= _SAME_SUBJECT or has_whole_query or _is_beside_cue(sentence, present & rare)
            if is_on_subject and share > best_share:
                best, best_share = candidate, share
    return best


def _claim(later: LaterSearch, passage: Passage) -> str:
    """Return the passage's sentences that bear on the query, or all of it if none has a term of the query."""
    wanted = later.retrieval.terms.keys()
    return " ".join(text for text in sentences(passage.text) if not wanted.isdisjoint(terms(text))) or passage.text


def _passages_in(later: LaterSearch, passage: Passage, subject: Subject) -> Iterator[Passage]:
    """Yield the later passages on the subject that speak of a change. Subagents review, and decide nothing."""
    for slot, memory in later.retrieval.read(later.matches(passage, subject, _MATCHES_READ)):
        if memory.project == passage.memory.project and memory.id != passage.memory.id and not memory.thread:
            cut = passages_of(memory, slot, list(subject))
            yield from (one for one in cut if withdrawals.speaks_of_change(one) and one.words != passage.words)


def _is_beside_cue(sentence: str, wanted: set[str]) -> bool:
    words = sentence.split() if wanted else []
    return any(
        withdrawals.withdraws(" ".join(words[max(at - _WORDS_AROUND_CUE, 0) : at + _WORDS_AROUND_CUE + 1]))
        for at, word in enumerate(words)
        if not wanted.isdisjoint(terms(word))
    )
