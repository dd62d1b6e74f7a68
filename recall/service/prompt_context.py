"""Chooses the memories to add to a prompt: clearly relevant, new to the session, and within the settings."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from logs.db.search import has_content
from logs.memory import Kind, Memory
from logs.view import ReadView
from recall.service.already_shown import SessionContext, is_unread_fork, seqs_in_context
from recall.service.caller import Caller
from recall.service.relevance import RelevanceScorer, query_for, subject_terms
from recall.service.search_arguments import SearchArguments

_CANDIDATES = 20
_MIN_TERMS_OF_A_QUESTION = 3


class RelevantMemory(NamedTuple):
    memory: Memory
    follow_up: Memory | None
    """The answer to a prompt, or what was done after a failure."""


class PromptContext(Struct):
    memories: list[RelevantMemory] = []
    term_weights: dict[str, float] = {}
    """The IDF of each term of the prompt's subject, for choosing a memory's passage."""


def select_for_prompt(caller: Caller, prompt: str, session: SessionContext, kinds: Sequence[Kind]) -> PromptContext:
    """Return at most `max_context` memories of these kinds for a prompt, the most useful first."""
    settings, query = caller.settings(), query_for(prompt)
    # A routine prompt ends here, before NumPy is imported and the index is opened.
    if not (kinds and settings.max_context and subject_terms(query)) or caller.why_not_recorded():
        return PromptContext()
    from recall.service import retrieval

    arguments = SearchArguments(query, limit=_CANDIDATES + min(settings.max_context, _CANDIDATES))
    request = retrieval.request_for(caller, arguments, kinds)
    chosen = []
    with retrieval.searchable_view(caller) as view:
        if is_unread_fork(view, session):
            return PromptContext()
        in_context = seqs_in_context(view, caller.project, session)
        ranked = caller.searcher().search(view, request._replace(excluded_seqs=in_context))
        scorer = RelevanceScorer(query, ranked.document_frequencies, ranked.corpus_size)
        for hit, memory in ranked.hits:
            is_thinking = memory.kind == "thinking"
            threshold = settings.thinking_min_similarity if is_thinking else settings.episodic_min_similarity
            if scorer.relevance(memory, hit.cosine) < threshold or _is_known(view, memory, session, in_context):
                continue
            follow_up = _follow_up(view, memory, in_context)
            # Being told what one has just typed is of use only with the answer that it got.
            if not scorer.repeats_prompt(memory) or (follow_up and len(scorer.idf) >= _MIN_TERMS_OF_A_QUESTION):
                chosen.append(RelevantMemory(memory, follow_up))
    # What was said explains more than a command that merely names the subject.
    chosen.sort(key=lambda relevant: relevant.memory.kind == "action" and not relevant.memory.failed)
    return PromptContext(chosen[: settings.max_context], scorer.idf)


def _follow_up(view: ReadView, memory: Memory, in_context: set[int]) -> Memory | None:
    if memory.kind != "prompt" and not memory.failed:
        return None
    kinds: tuple[Kind, ...] = ("prompt", "reply", "action") if memory.failed else ("prompt", "reply")
    turn = view.adjacent_turn(memory, kinds, after=True)
    return None if turn is None or turn.kind == "prompt" or turn.seq in in_context else turn


def _is_known(view: ReadView, memory: Memory, session: SessionContext, in_context: set[int]) -> bool:
    """Tell whether the session was shown this memory, has its text from elsewhere, or has just saved it."""
    is_own_queued_note = not memory.seq and bool(session.session_id) and memory.session_id == session.session_id
    return memory.id in session.shown_ids or is_own_queued_note or has_content(view.db, in_context, memory.content)
