"""A Whoosh codec that keeps each term's postings as two flat arrays.

Whoosh's own codec handles postings one at a time, in Python. With this one a term is written in one
call and read straight into NumPy. Segments, the term dictionary and Whoosh's searcher work as usual.
"""

import struct
from itertools import accumulate
from typing import Any

import numpy as np
from whoosh.codec.whoosh3 import W3Codec, W3TermInfo
from whoosh.fields import TEXT, Schema
from whoosh.matching import ListMatcher
from whoosh.system import pack_ushort
from whoosh.writing import SegmentWriter

from indexer.index.analysis import Analyzer
from indexer.index.postings import InvertedIndex, Postings

FIELD = "text"
SCHEMA = Schema(text=TEXT(analyzer=Analyzer(), phrase=False))  # type: ignore[arg-type]

# The bytes of a `W3TermInfo`. Making one object for each term would take a tenth of a build.
_TERM_INFO = np.dtype(
    [
        ("is_inlined", "u1"),
        ("weight", ">f4"),
        ("documents", ">u4"),
        ("length_range", "u1", 2),
        ("max_weight", ">f4"),
        ("id_range", ">u4", 2),
        ("offset", ">i8"),
        ("length", ">i4"),
    ]
)
_LENGTHS = struct.Struct("!ii")
"""What precedes a key and its value in a Whoosh hash file."""


class ArrayCodec(W3Codec):
    def postings_reader(self, dbfile: Any, terminfo: Any, format_: Any, term: Any = None, scorer: Any = None) -> Any:
        documents, counts = _read(dbfile, terminfo)
        return ListMatcher(
            documents.tolist(), counts.tolist(), format=format_, scorer=scorer, term=term, terminfo=terminfo
        )


class ArrayWriter(SegmentWriter):
    """Writes an `InvertedIndex` as one Whoosh segment."""

    def __init__(self, index: Any, inverted: InvertedIndex) -> None:
        super().__init__(index, codec=ArrayCodec(), _lk=False)
        self._inversion = inverted
        for number, length in enumerate(inverted.columns["length"].tolist()):
            self.perdocwriter.start_doc(number)
            self.perdocwriter.add_field(FIELD, SCHEMA[FIELD], None, length)
            self.perdocwriter.finish_doc()
        self.docnum = len(inverted.columns)
        self._added = True

    def _flush_segment(self) -> None:
        self.perdocwriter.close()
        fields = self.fieldwriter
        fields.start_field(FIELD, SCHEMA[FIELD])
        blocks, infos = _encoded(self._inversion)
        fields._postfile.write(blocks)
        prefix = pack_ushort(fields._fieldid)
        terms = [prefix + term.encode() for term in self._inversion.terms()]
        _add_terms(fields._tindex, dict(zip(terms, infos, strict=True)))
        fields.finish_field()
        fields.close()


def _add_terms(table: Any, infos: dict[bytes, bytes]) -> None:
    """Fill Whoosh's term dictionary as its `add` would, which makes two system calls for each term."""
    terms = sorted(infos)
    records = [_LENGTHS.pack(len(term), _TERM_INFO.itemsize) + term + infos[term] for term in terms]
    positions = list(accumulate(map(len, records), initial=table.tell()))[:-1]
    table.dbfile.write(b"".join(records))
    table.index.extend(positions)
    for entry in zip(map(table.hashfn, terms), positions, strict=True):
        table.buckets[entry[0] & 255].append(entry)


def _encoded(inverted: InvertedIndex) -> tuple[bytes, list[bytes]]:
    """Return the postings file, in which each term has its documents and then its counts, and each term's info."""
    sizes = np.diff(inverted.bounds)
    starts, sizes = inverted.bounds[:-1][sizes > 0], sizes[sizes > 0]
    is_count = np.repeat(np.tile([False, True], len(sizes)), np.column_stack((4 * sizes, sizes)).ravel())
    blocks = np.empty(len(is_count), np.uint8)
    blocks[~is_count], blocks[is_count] = inverted.documents.astype("<u4", copy=False).view(np.uint8), inverted.counts
    template = W3TermInfo(0, 0, 1, 1, 0)
    template.set_extent(0, 0)
    infos = np.frombuffer(template.to_bytes(), _TERM_INFO).repeat(len(sizes))
    infos["weight"] = np.add.reduceat(inverted.counts, starts, dtype=np.uint32)
    infos["max_weight"] = np.maximum.reduceat(inverted.counts, starts)
    infos["documents"], infos["offset"], infos["length"] = sizes, 5 * starts, 5 * sizes
    return blocks.tobytes(), infos.view(f"V{_TERM_INFO.itemsize}").tolist()


def drop_copies(reader: Any) -> None:
    """Free the private copies that Whoosh makes of mapped files. Lookups read the mapping, which processes share."""
    for file in (reader._terms._postfile, reader._terms._dbfile):
        file.file.close()


def postings_in(reader: Any, term: str) -> Postings | None:
    terms = reader._terms
    if (info := terms._tindex.get(terms._keycoder(FIELD, term.encode()))) is None:
        return None
    return _read(terms._postfile, W3TermInfo.from_bytes(info))


def _read(file: Any, info: Any) -> Postings:
    count = info.doc_frequency()
    block = bytes(file.get(info.extent()[0], 5 * count))
    return np.frombuffer(block, "<u4", count), np.frombuffer(block, np.uint8, count, 4 * count)
