"""One query against one field: the candidates, each with its score part by part."""

from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from indexer.index.analysis import terms
from indexer.index.postings import KIND_CODES
from indexer.index.view import IndexView
from logs.db import mentions
from recall.search.corpus import Field, Floats
from recall.search.query import Query
from recall.search.scores import Scores, Term
from recall.search.selection import Hit
from recall.search.word_forms import WordForms

_GUESS_WEIGHT = 0.7
_MOST_GUESSES = 3
_TIME_WORD_WEIGHT = 0.3
_CLOSE_IN_MEANING = 0.25
_TERMS_FOR_CONTEXT = 3
_ENTITY_BONUS, _KEYWORD_BONUS = 1.0, 0.15
_EDIT_BONUS = 0.5
_FULL_COVERAGE = 0.999
_SURPLUS, _SESSIONS = 10, 10
_AFTERMATH_SHARE, _AFTERMATH_TURNS = 0.8, 2


class Ranking:
    def __init__(self, view: IndexView, field: Field, query: Query) -> None:
        self.worth: dict[str, float] = {}
        """Each term that was looked for, by its rarity."""
        self.having: dict[str, int] = {}
        self.has_more = False
        """Whether `best` left candidates out."""
        self.folds_across_sessions = True
        """Whether equal texts count as repeats even if they are in different sessions."""
        self.guesses: dict[str, str] = {}
        self._view, self._field, self.query = view, field, query
        self._forms = WordForms(view, query.text)
        self._scores = scores = Scores(field)
        self._terms = [self._term(text) for text in query.terms]
        scores.add_words(self._terms)
        self._eligible = scores.coverage > 0
        # A question is often answered in other words, by the next turn. A lookup of a word or two is not.
        if sum(len(term.slots) > 0 for term in self._terms) >= _TERMS_FOR_CONTEXT and len(query.text.split()) > 3:
            self._eligible |= scores.near_coverage > 0
            scores.add_substance()
        if query.period:
            within = scores.add_period(query.period)
            if query.time_terms.issuperset(query.terms) or not self._eligible.any():
                self._eligible |= within

    def add_meaning(self, cosines: Floats) -> None:
        self._scores.add_meaning(cosines)
        self._eligible |= self._scores.cosine >= _CLOSE_IN_MEANING

    def add_entities(self, db: Connection) -> None:
        """Bring up every note that is linked to an entity that the query names."""
        if not len(self._field.notes):
            return
        bonus = np.zeros(self._field.size, np.float32)
        for name in self.query.entities:
            is_named = name in self.query.code_entities or name == mentions.canonical(self.query.text)
            slots = self._field.slot_of[mentions.notes_naming(db, name)]
            bonus[slots] = np.maximum(bonus[slots], _ENTITY_BONUS if is_named else _KEYWORD_BONUS)
        self._add("entities", bonus)

    def add_edits(self, seqs: list[int]) -> None:
        if seqs:
            bonus = np.zeros(self._field.size, np.float32)
            bonus[self._field.slot_of[seqs]] = _EDIT_BONUS
            self._add("file", bonus)

    def admit_all(self) -> None:
        """For filters without a query: the newest first."""
        self._add("listed", np.full(self._field.size, 0.01, np.float32))

    def having_phrases(self) -> NDArray[np.bool_]:
        """The memories that have every word of the quoted phrases. Their order is checked on the text."""
        having = self._field.is_filled.copy()
        for term in {term for phrase in self.query.phrases for term in terms(phrase)}:
            has_term = np.zeros(self._field.size, bool)
            has_term[self._field.slot_of[self._view.postings(term)[0]]] = True
            having &= has_term
        return having

    def every_match(self, allowed: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Returns the slots that have the phrases' words, or else all of the query's, best first and then newest."""
        matching = allowed & self._eligible & self._field.is_filled
        if self.query.phrases:
            matching &= self.having_phrases()
        elif self.query.terms:
            matching &= self._scores.coverage >= _FULL_COVERAGE
        slots = np.flatnonzero(self._field.best_of_each_topic(matching, self._scores.total()))
        return slots[np.lexsort((-self._field.time[slots], -self._scores.total()[slots]))]

    def best(self, allowed: NDArray[np.bool_], count: int) -> list[Hit]:
        """Best first, and of equal texts only the best."""
        field, scores = self._field, self._scores
        scores.parts.pop("aftermath", None)
        total = scores.total()
        self._add_aftermath(total, allowed)
        in_play = field.best_of_each_topic(self._eligible & allowed & field.is_filled, total)
        # Among equals, the newest.
        merit = (total + 1 + field.newness) * in_play
        surplus = min(_SURPLUS * count, field.size - 1)
        top = np.flatnonzero((merit >= np.partition(merit, -surplus)[-surplus]) & in_play)
        digests = field.digest if self.folds_across_sessions else field.digest ^ field.session
        distinct = _first_of_each(top[np.argsort(-merit[top])], digests)
        self.has_more = int(np.count_nonzero(in_play)) > len(top) or len(distinct) > count
        # One huge session can fill the top by itself, so the best of other sessions join it.
        peaks, starts = np.maximum.reduceat(merit, field.session_starts), np.append(field.session_starts, field.size)
        leaders = [
            starts[session] + np.argmax(merit[starts[session] : starts[session + 1]])
            for session in np.argsort(-peaks)[:_SESSIONS]
            if peaks[session]
        ]
        slots = _first_of_each(np.append(distinct[:count], np.array(leaders, np.intp)), digests)
        parts = {name: values[slots].tolist() for name, values in scores.parts.items()}
        columns = (
            field.shown_as,
            field.place_of,
            field.session,
            field.kind,
            field.time,
            scores.coverage,
            scores.near_coverage,
            scores.cosine,
        )
        return [
            Hit(
                place,
                matched,
                session,
                kind == KIND_CODES["note"],
                time,
                {name: values[number] for name, values in parts.items() if values[number]},
                coverage,
                near_coverage,
                None if cosine != cosine else cosine,
            )
            for number, (place, matched, session, kind, time, coverage, near_coverage, cosine) in enumerate(
                zip(*(column[slots].tolist() for column in columns), strict=True)
            )
        ]

    def _add(self, name: str, bonus: Floats) -> None:
        self._scores.parts[name] = bonus
        self._eligible |= bonus > 0

    def _add_aftermath(self, total: Floats, allowed: NDArray[np.bool_]) -> None:
        """When the best match is a failure, lift what was done next to just below it."""
        top = int(np.argmax(total * allowed))
        if self._field.failed[top] and self._scores.coverage[top] > 0:
            bonus = np.zeros(self._field.size, np.float32)
            after = slice(top + 1, top + 1 + _AFTERMATH_TURNS)
            bonus[after] = np.maximum(_AFTERMATH_SHARE * total[top] - total[after], 1e-6)
            self._add("aftermath", bonus)
            total += bonus

    def _term(self, text: str) -> Term:
        weight = _TIME_WORD_WEIGHT if text in self.query.time_terms else 1
        places, counts = self._forms.postings(text)
        self.having[text] = int(np.count_nonzero(self._field.slot_of[places]))
        if (
            not len(places)
            and not self.query.phrases
            and len(self.guesses) < _MOST_GUESSES
            and (guess := self._guess(text))
        ):
            self.guesses[text], text, weight = guess, guess, weight * _GUESS_WEIGHT
            places, counts = self._view.postings(text)
        slots = self._field.slot_of[places]
        inside = slots > 0
        self.worth[text] = weight / (1 + float(np.log1p(inside.sum())))
        self.worth |= dict.fromkeys(self._forms.stems.get(text, ()), self.worth[text])
        return Term(slots[inside], counts[inside], weight)

    def _guess(self, unknown: str) -> str | None:
        """A known term for an unknown one: what it is the start of, or a near spelling of a plain word."""
        is_hash = len(unknown) >= 6 and set(unknown) <= set("0123456789abcdef") and not unknown.isdigit()
        is_start = is_hash or (unknown in self.query.being_typed and len(unknown) >= 3)
        if is_start and (longer := sorted(self._view.starting_with(unknown), key=lambda term: (len(term), term))[:20]):
            return max(longer, key=lambda term: len(self._view.postings(term)[0]))
        if not unknown.isalpha() or not 4 <= len(unknown) <= 20 or unknown in self.query.time_terms:
            return None
        near = self._view.near(unknown, 1 if len(unknown) < 8 else 2)
        return next((term for term in near if term.isalpha()), None)


def _first_of_each(slots: NDArray[np.intp], digests: NDArray[np.int64]) -> NDArray[np.intp]:
    return slots[np.sort(np.unique(digests[slots], return_index=True)[1])]
