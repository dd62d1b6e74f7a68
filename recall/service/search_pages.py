"""Lists every match of a search in pages, for a person who browses."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct, structs

from indexer.cards.texts import texts_of
from logs import origins
from logs.memory import KINDS, Memory
from logs.view import ReadView
from recall.search.searcher import RankedHits
from recall.service import retrieval
from recall.service.caller import Caller
from recall.service.search_arguments import SearchArguments

# The order of the ranked hits depends on how many are asked for, so every page asks for the same number.
_RANKED = 150


class Match(Struct):
    memory: Memory
    count: int
    """How many matches this one stands for. It is above 1 only on a grouped page."""
    in_session: bool
    title: str
    """Its session's title, or else its own subject."""


class MatchPage(Struct):
    matches: list[Match]
    has_more: bool
    is_grouped: bool
    """Whether each session is listed once, as it is when there are filters but no words."""
    term_weights: dict[str, float]
    """The terms that were searched for, for choosing and marking a passage."""
    warnings: list[str]


def list_matches(caller: Caller, arguments: SearchArguments, limit: int, offset: int) -> MatchPage:
    """Return a page of the matches of every kind: the ranked hits, then the rest. The last word may be unfinished."""
    is_grouped = not arguments.query.strip() and not arguments.session_id
    request = retrieval.request_for(caller, structs.replace(arguments, limit=_RANKED), KINDS, unfinished=True)
    with retrieval.searchable_view(caller) as view:
        ranked = retrieval.rank(caller, view, request._replace(exhaustive=True))
        rows = list(islice(_rows(ranked, is_grouped), offset, offset + limit + 1))
        matches = [
            _match(view, memory, count)
            for seq, count in rows[:limit]
            if ranked.every_match and (memory := ranked.every_match.memory(seq))
        ]
    return MatchPage(matches, len(rows) > limit, is_grouped, ranked.term_weights, ranked.warnings)


def _rows(ranked: RankedHits, is_grouped: bool) -> Iterator[tuple[int, int]]:
    """Yield each row's `seq`, and how many matches it stands for."""
    if ranked.every_match is None:
        return
    if is_grouped:
        yield from ranked.every_match.by_session()
        return
    yield from ((hit.matched_seq, 1) for hit, _ in ranked.hits)
    yield from ((seq, 1) for seq in ranked.every_match.seqs(excluding=[hit.seq for hit, _ in ranked.hits]))


def _match(view: ReadView, memory: Memory, count: int) -> Match:
    session = view.session(memory.session_id) if memory.origin in (origins.TRANSCRIPT, origins.TEAMMATE) else None
    has_title = session is not None and not view.is_being_forgotten(session.id)
    return Match(
        memory, count, session is not None, texts_of(view, session).title if session and has_title else memory.subject
    )
