"""Finds the later passage that seems to withdraw or replace a given one."""

import math
from collections.abc import Iterator
from dataclasses import replace

from indexer.index.analysis import terms
from recall.search.endings import withdrawals
from recall.search.endings.later import LaterSearch, Subject
from recall.search.query import content_terms
from recall.search.rerank.cues import CONTRAST
from recall.search.rerank.dialogue import dialogue_of
from recall.search.rerank.features import passages_of
from recall.search.rerank.splitting import Passage, opening_of, sentences, wording_of
from recall.search.routine_words import ROUTINE_TERMS
from recall.search.weights import PRIOR_MEMORIES

_LONGEST_CHAIN = 4
_MATCHES_READ = 4
_EXCHANGES_AHEAD, _MESSAGES_AHEAD = 2, 6
_SAME_SUBJECT = 0.45
_FEWEST_QUERY_TERMS = 2
# A term is rare if at most this power of the number of memories have it: 8 in a new store, 40 of 10,000.
_RARE_POWER = 0.4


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
    """Return a message soon after the passage whose first lines say something like "scrap that"."""
    slots = later.next_messages(passage, _EXCHANGES_AHEAD, _MESSAGES_AHEAD)
    for slot, memory in later.retrieval.read(slots):
        opening, by_user = opening_of(memory, slot), memory.kind == "prompt"
        for sentence in sentences(opening.text):
            if withdrawals.points_back(sentence, by_user=by_user):
                return _stated_in(opening, sentence)
        # Once the user has turned to another subject, "that" means the new one.
        subject = set(content_terms(opening.text)) - ROUTINE_TERMS if by_user else set()
        if subject and subject.isdisjoint([*terms(passage.text), *later.retrieval.terms]):
            break
    return None


def _naming(later: LaterSearch, passage: Passage) -> Passage | None:
    """Return the later passage with a sentence that most clearly withdraws this one's subject by name."""
    claim = _claim(later, passage)
    subject = later.subject_of(" ".join(claim))
    rare_limit = math.pow(later.retrieval.corpus.count + PRIOR_MEMORIES, _RARE_POWER)
    rare = {term for term in subject if later.frequency(term) <= rare_limit}
    asked = later.retrieval.terms.keys() - ROUTINE_TERMS
    best, best_share = None, 0.0
    for candidate in _candidates(later, passage, claim, subject):
        by_user = candidate.memory.kind in ("prompt", "note")
        for sentence in sentences(candidate.text):
            present = set(terms(sentence))
            share = sum(subject.get(term, 0.0) for term in sorted(present))
            if share <= best_share or not withdrawals.states_a_change(sentence, by_user=by_user):
                continue
            has_whole_query = len(asked) >= _FEWEST_QUERY_TERMS and asked <= present
            is_named = not rare.isdisjoint(terms(withdrawals.withdrawn_text(sentence, by_user=by_user)))
            is_quotation = wording_of(sentence) in wording_of(passage.text)
            if (share >= _SAME_SUBJECT or has_whole_query or is_named) and not is_quotation:
                best, best_share = _stated_in(candidate, sentence), share
    return best


def _stated_in(passage: Passage, sentence: str) -> Passage:
    return replace(passage, key_start=passage.text.find(sentence))


def _claim(later: LaterSearch, passage: Passage) -> list[str]:
    """Return the passage's sentences that have a term of the query, or all of it if none has.

    Each comes with the next one, since the answer is often a short sentence with none of the question's words.
    """
    wanted, every = later.retrieval.terms.keys(), sentences(passage.text[passage.key_start :])
    numbers = {n + step for n, text in enumerate(every) if not wanted.isdisjoint(terms(text)) for step in (0, 1)}
    return [text for n, text in enumerate(every) if n in numbers or not numbers]


def _candidates(later: LaterSearch, passage: Passage, claim: list[str], subject: Subject) -> Iterator[Passage]:
    """Yield the later passages on the subject that speak of a change.

    Subagents review and summaries retell, so neither decides anything.
    """
    exchange = dialogue_of(later.retrieval.corpus).exchange
    for slot, memory in later.retrieval.read(later.matches(passage, subject, _MATCHES_READ)):
        is_elsewhere = not later.retrieval.reader.in_one_project(memory, passage.memory)
        if is_elsewhere or memory.id == passage.memory.id or memory.thread or memory.kind == "summary":
            continue
        # "Remove the cache" is carried out by "I removed the cache", and not withdrawn.
        if memory.kind == "reply" and exchange[slot] == exchange[passage.slot] and _calls_for_change(passage, claim):
            continue
        yield from filter(withdrawals.speaks_of_change, passages_of(memory, slot, list(subject)))


def _calls_for_change(passage: Passage, claim: list[str]) -> bool:
    """Tell whether a passage announces or asks for a change, or is the user ruling something out."""
    by_user = passage.memory.kind == "prompt"
    if by_user and CONTRAST.is_in(passage):
        return True
    return any(withdrawals.states_a_change(sentence, by_user=by_user) for sentence in claim)
