"""How well each memory answers a query: its own words, its neighbours', its session's, its meaning, its date."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recall.search.field import REACH, Field, Floats
from recall.search.periods import Period

W = dict(
    k1=1.2,
    b=0.6,
    nk=1.2,
    nb=0.5,
    before=0.6,
    after=0.4,
    decay=0.6,
    sk=1.5,
    sb=0.6,
    near=0.8,
    sess=0.6,
    mean=0.5,
    mnear=0.3,
    msess=0.2,
    period=0.5,
    action=0.9,
    pdays=4.0,
)


class Term(NamedTuple):
    slots: NDArray[np.intp]
    counts: Floats
    weight: float


class Scores:
    def __init__(self, field: Field) -> None:
        self.field = field
        self.parts: dict[str, Floats] = {}
        self.coverage = np.zeros(field.size, np.float32)
        self.near_coverage = np.zeros(field.size, np.float32)
        self.cosine = np.full(field.size, np.nan, np.float32)

    def total(self) -> Floats:
        return sum(self.parts.values(), np.zeros(self.field.size, np.float32))

    def add_words(self, terms: list[Term]) -> None:
        field = self.field
        own, near = np.zeros(field.size, np.float32), np.zeros(field.size, np.float32)
        session = np.zeros(field.session_count, np.float32)
        damping = _damping(field.length, field.length.sum() / field.count, W["k1"], W["b"])
        session_damping = _damping(field.session_length, field.session_length.mean(), W["sk"], W["sb"])
        attainable = session_attainable = 1e-9
        for slots, counts, weight in terms:
            rarity = weight * _rarity(len(slots), field.count)
            attainable += rarity
            if not len(slots):
                continue
            density = counts / damping[slots]
            own[slots] += rarity * density / (density + 1)
            self.coverage[slots] += rarity
            spread = np.zeros(field.size, np.float32)
            spread[slots] = density
            spread = _with_neighbours(spread)
            near += rarity * spread / (spread + W["nk"])
            self.near_coverage += np.float32(rarity) * (spread > 0)
            in_session = np.bincount(field.session[slots], counts, field.session_count)
            session_rarity = weight * _rarity(int(np.count_nonzero(in_session)), field.session_count)
            session += session_rarity * in_session / (in_session + session_damping)
            session_attainable += session_rarity
        self.coverage /= attainable
        self.near_coverage /= attainable
        self.parts["words"] = _scaled(own)
        self.parts["neighbours"] = W["near"] * _scaled(near * field.is_filled)
        self.parts["session"] = (W["sess"] * _scaled(session))[field.session]

    def add_meaning(self, cosines: Floats) -> None:
        field = self.field
        self.cosine[field.slot_of[field.places]] = cosines
        known = cosines[~np.isnan(cosines)]
        if not len(known):
            return
        usual = float(known.mean())
        lift = np.nan_to_num(np.maximum(self.cosine - usual, 0) / max(float(known.max()) - usual, 0.2))
        self.parts["meaning"] = (
            W["mean"] * lift
            + W["mnear"] * _scaled(_with_neighbours(lift * lift))
            + W["msess"] * np.maximum.reduceat(lift, field.session_starts)[field.session]
        )

    def add_period(self, period: Period) -> None:
        time, fit = self.field.time, np.zeros(self.field.size, np.float32)
        for start, end in period.spans:
            days_off = np.maximum(np.maximum(4 * (start - time), time - end), 0) / 86400
            fit = np.maximum(fit, np.exp(-days_off / W["pdays"]), dtype=np.float32)
        self.parts["period"] = W["period"] * fit


def _with_neighbours(values: Floats) -> Floats:
    spread = values.copy()
    for distance in range(1, REACH + 1):
        fade = W["decay"] ** (distance - 1)
        spread[distance:] += np.float32(W["before"] * fade) * values[:-distance]
        spread[:-distance] += np.float32(W["after"] * fade) * values[distance:]
    return spread


def _damping(lengths: Floats, usual: float, k1: float, b: float) -> Floats:
    return (k1 * (1 - b + b * lengths / max(usual, 1))).astype(np.float32)


def _rarity(having: int, among: int) -> float:
    return float(np.log1p((among - having + 0.5) / (having + 0.5)))


def _scaled(values: Floats) -> Floats:
    return values / max(float(values.max()), 1e-9)
