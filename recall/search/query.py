"""Parses a query. Any text is valid: there are no operators, and a stray quote is just a character."""

import re
from datetime import datetime
from itertools import pairwise

from indexer.index.analysis import terms
from indexer.index.folding import folded
from logs import limits
from logs.db import mentions
from recall.search.periods import period_in

_MAX_TERMS = 48
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')
# The vowel signs of Indic scripts are parts of words, though they are not letters.
_PLAIN_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])++")
_STOP_WORDS = frozenset(
    terms(
        "a about all also am an and any are as at be been being but by can could did do does doing for from had "
        "has have having he her here him his how i if in into is it its just me my of on or our she should so "
        "some than that the their them then there these they this those to us was we were what when where which "
        "while who whom whose why will with would you your"
    )
)


class Query:
    def __init__(self, text: str, *, unfinished: bool = False) -> None:
        """If `unfinished`, the user is still typing, so the last word may be only the start of one."""
        limits.check_length("query", text, limits.QUERY_CHARS)
        self.text = text = text.encode(errors="replace").decode()
        self.phrases = [phrase for quoted in _QUOTED.findall(text) if (phrase := plain_words(quoted)).strip()]
        unquoted = _QUOTED.sub(" ", text)
        self.is_only_phrases = bool(self.phrases) and not terms(unquoted)
        self.period = period_in(unquoted, datetime.now())
        all_terms = list(dict.fromkeys(terms(text)))
        self.time_terms = set(terms(self.period.words)) if self.period else set()
        self.terms = ([term for term in all_terms if term not in _STOP_WORDS] or all_terms)[:_MAX_TERMS]
        self.being_typed = set(terms(text.split()[-1])) if unfinished and text[-1:].strip() else set()
        self.pairs = set(pairwise(term for term in self.terms if term.isalnum()))
        """The terms that follow each other in the query."""
        words = [word.strip("\"'`?!,.:;()") for word in text.split()[:_MAX_TERMS]]
        self.code_mentions = set(mentions.in_text(text)[:_MAX_TERMS])
        """The files and identifiers that the query names."""
        self.possible_mentions = self.code_mentions | {
            mentions.canonical(name) for name in (*words, *map("".join, pairwise(words)), text)
        }
        """Those, and whatever else in the query could be one of a note's keywords."""


def content_terms(text: str) -> list[str]:
    """Return the terms of a text that are not stop words."""
    return [term for term in terms(text) if term not in _STOP_WORDS]


def plain_words(text: str) -> str:
    """Return a text in the form in which phrases are compared: its words alone, with a space at each end."""
    spaced = re.sub(r"[^\x00-\u0dff]", r" \g<0> ", folded(text).casefold())
    return " ".join(["", *_PLAIN_WORD.findall(spaced), ""])
