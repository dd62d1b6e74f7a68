"""A Whoosh codec that keeps each term's postings as two flat arrays.

Whoosh's own codec handles postings one at a time, in Python. With this one a term is written in one
call and read straight into NumPy. Segments, the term dictionary and Whoosh's searcher work as usual.
"""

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
        prefix, offset = pack_ushort(fields._fieldid), 0
        for term, (documents, counts) in self._inversion.in_term_order():
            tallies = counts.tobytes()
            block = documents.astype("<u4", copy=False).tobytes() + tallies
            info = W3TermInfo(sum(tallies), len(tallies), 1, 1, max(tallies))
            info.set_extent(offset, len(block))
            fields._postfile.write(block)
            fields._tindex.add(prefix + term, info.to_bytes())
            offset += len(block)
        fields.finish_field()
        fields.close()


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
