"""How well each memory answers a query: its own words, its neighbours', its session's, its meaning, its date."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.index.postings import KIND_CODES
from recall.search.corpus import Field, Floats
from recall.search.periods import Period

# How much each part of a score counts. The method behind these is in docs/benchmarks.md.
_WORDS, _NEIGHBOURS, _SESSION = 0.4, 1.2, 0.6
_MEANING, _NEIGHBOURS_MEANING, _SESSION_MEANING = 0.45, 0.45, 0.4
_PERIOD, _PERIOD_FADE_DAYS = 1.15, 4
_ROUTINE = 0.1
_BREVITY = 0.8

_K1, _SESSION_K1, _B = 1.2, 1.5, 0.6
# What a turn passes to each of the REACH turns before and after it: an answer follows its question.
_SPREAD = np.array([0.14, 0.24, 0.4, 1, 0.6, 0.36, 0.22], np.float32)


class Term(NamedTuple):
    slots: NDArray[np.intp]
    counts: Floats
    weight: float


class Scores:
    """One array over the field's slots for each part of a score."""

    def __init__(self, field: Field) -> None:
        self.field = field
        self.parts: dict[str, Floats] = {}
        self.coverage = np.zeros(field.size, np.float32)
        self.near_coverage = np.zeros(field.size, np.float32)
        self.cosine = np.full(field.size, np.nan, np.float32)

    def total(self) -> Floats:
        total = np.zeros(self.field.size, np.float32)
        for part in self.parts.values():
            total += part
        return total

    def add_words(self, terms: list[Term]) -> None:
        """BM25 three times: of the memory, of the memory with its neighbours, and of its whole session."""
        field = self.field
        own, near = np.zeros(field.size, np.float32), np.zeros(field.size, np.float32)
        session = np.zeros(field.session_count, np.float32)
        session_damping = _damping(field.session_length, field.session_length.mean(), _SESSION_K1)
        attainable = 1e-9
        for slots, counts, weight in terms:
            rarity = np.float32(weight * _rarity(len(slots), field.count))
            attainable += float(rarity)
            if not len(slots):
                continue
            density = counts / _damping(field.length[slots], field.usual_length, _K1)
            own[slots] += rarity * density / (density + 1)
            self.coverage[slots] += rarity
            spread = np.zeros(field.size, np.float32)
            spread[slots] = density
            spread = _with_neighbours(spread)
            self.near_coverage += rarity * (spread > 0)
            spread /= spread + _K1
            spread *= rarity
            near += spread
            in_session = np.bincount(field.session[slots], counts, field.session_count)
            session_rarity = weight * _rarity(int(np.count_nonzero(in_session)), field.session_count)
            session += session_rarity * in_session / (in_session + session_damping)
        self.coverage /= attainable
        self.near_coverage /= attainable
        own = _scaled(own)
        self.parts["words"] = _WORDS * own
        self.parts["neighbours"] = _NEIGHBOURS * self._or_own(_scaled(near * field.is_filled), own)
        self.parts["session"] = _SESSION * self._or_own(_scaled(session)[field.session], own)
        self.parts["routine"] = (
            np.float32(-_ROUTINE) * ((field.kind == KIND_CODES["action"]) & ~field.failed) * self.parts["neighbours"]
        )

    def _or_own(self, of_context: Floats, own: Floats) -> Floats:
        """A note has no neighbours and no session to help it, so its own score stands in for theirs."""
        notes = self.field.notes
        of_context[notes] = np.maximum(of_context[notes], own[notes])
        return of_context

    def add_substance(self) -> None:
        """A question is seldom answered by a turn of a few words, however well those match."""
        self.parts["brevity"] = loss = self.parts["neighbours"].copy()
        loss *= -_BREVITY * self.field.brevity * (self.coverage < 0.99)

    def add_meaning(self, cosines: Floats) -> None:
        field = self.field
        self.cosine[field.slot_of[field.places]] = cosines
        known = cosines[~np.isnan(cosines)]
        if not len(known):
            return
        usual = float(known.mean())
        lift = np.asarray(np.maximum(self.cosine - usual, 0) / max(float(known.max()) - usual, 0.2), np.float32)
        # What has no vector yet is judged by its words, or the newest memories would always lose.
        unknown = np.flatnonzero(np.isnan(lift))
        lift[unknown] = self.coverage[unknown] * self.parts["words"][unknown] / _WORDS
        strong = np.square(lift)
        self.parts["meaning"] = meaning = self._or_own(_scaled(_with_neighbours(strong)), strong)
        meaning *= _NEIGHBOURS_MEANING
        meaning += _MEANING * lift + _SESSION_MEANING * np.maximum.reduceat(lift, field.session_starts)[field.session]

    def add_period(self, period: Period) -> NDArray[np.bool_]:
        """Returns what lies within it. Things are told after they happen, so the fit fades more slowly afterwards."""
        time, days_off = self.field.time, np.full(self.field.size, np.inf)
        for start, end in period.spans:
            days_off = np.minimum(days_off, np.maximum(np.maximum(4 * (start - time), time - end), 0) / 86400)
        self.parts["period"] = _PERIOD * np.exp(-days_off / _PERIOD_FADE_DAYS).astype(np.float32)
        return np.asarray(days_off == 0)


def _with_neighbours(values: Floats) -> Floats:
    return np.convolve(values, _SPREAD, "same")


def _damping(lengths: Floats, usual: float, k1: float) -> Floats:
    return (k1 * (1 - _B + _B * lengths / max(usual, 1))).astype(np.float32)


def _rarity(having: int, among: int) -> float:
    return float(np.log1p((among - having + 0.5) / (having + 0.5)))


def _scaled(values: Floats) -> Floats:
    return values / max(float(values.max()), 1e-9)
