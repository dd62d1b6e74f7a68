"""Chooses the memories to add to a prompt: clearly relevant, new to the session, and within the settings."""

from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

from logs.db import abandoned
from logs.db.search import has_content
from logs.memory import Kind, Memory
from logs.view import ReadView
from recall.search.routine_words import subject_terms
from recall.service.already_shown import SessionContext, is_unread_fork, seqs_in_context
from recall.service.caller import Caller
from recall.service.relevance import RelevanceScorer, RelevantMemory, query_for
from recall.service.search_arguments import SearchArguments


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
    from recall.service.prompt_memories import relevant_memories
    from recall.service.retrieval import request_for, searchable_view

    request = request_for(caller, SearchArguments(query), kinds)
    with searchable_view(caller) as view:
        if is_unread_fork(view, session):
            return PromptContext()
        in_context = seqs_in_context(view, caller.project, session)
        excluded = in_context.union(abandoned.memory_seqs(view.db))
        if (retrieval := caller.searcher().retrieve(view, request._replace(excluded_seqs=excluded))) is None:
            return PromptContext()
        scorer = RelevanceScorer(query, retrieval.ranking.lookup.document_frequencies, retrieval.corpus.count)
        relevant = relevant_memories(view, retrieval, scorer, settings, in_context)
        new = (found for found in relevant if not _is_known(view, found.memory, session, in_context))
        return PromptContext(list(islice(new, settings.max_context)), scorer.idf)


def _is_known(view: ReadView, memory: Memory, session: SessionContext, in_context: set[int]) -> bool:
    """Tell whether the session was shown this memory, has its text from elsewhere, or has just saved it."""
    is_own_queued_note = not memory.seq and bool(session.session_id) and memory.session_id == session.session_id
    return memory.id in session.shown_ids or is_own_queued_note or has_content(view.db, in_context, memory.content)
