"""A query, taken apart. Any text is valid: there are no operators, and a stray quote is just a character."""

import re
from datetime import datetime
from itertools import pairwise

from indexer.index.analysis import terms
from indexer.index.folding import folded
from logs import limits
from logs.db import mentions
from recall.search.periods import period_in

_MOST_TERMS = 48
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')
# The vowel signs of Indic scripts are parts of words, though they are not letters.
_PLAIN_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])++")
_FILLER = frozenset(
    terms(
        "a about all also am an and any are as at be been being but by can could did do does doing for from had "
        "has have having he her here him his how i if in into is it its just me my of on or our she should so "
        "some than that the their them then there these they this those to us was we were what when where which "
        "while who whom whose why will with would you your"
    )
)


class Query:
    def __init__(self, text: str, *, unfinished: bool = False) -> None:
        limits.check_length("query", text, limits.QUERY_CHARS)
        self.text = text = text.encode(errors="replace").decode()
        self.phrases = [phrase for quoted in _QUOTED.findall(text) if (phrase := plain_words(quoted)).strip()]
        unquoted = _QUOTED.sub(" ", text)
        self.is_only_phrases = bool(self.phrases) and not terms(unquoted)
        self.period = period_in(unquoted, datetime.now())
        every = list(dict.fromkeys(terms(text)))
        self.time_terms = set(terms(self.period.words)) if self.period else set()
        self.terms = ([term for term in every if term not in _FILLER] or every)[:_MOST_TERMS]
        self.being_typed = set(terms(text.split()[-1])) if unfinished and text[-1:].strip() else set()
        self.pairs = set(pairwise(term for term in self.terms if term.isalnum()))
        words = [word.strip("\"'`?!,.:;()") for word in text.split()[:_MOST_TERMS]]
        self.code_entities = set(mentions.in_text(text)[:_MOST_TERMS])
        self.entities = self.code_entities | {
            mentions.canonical(name) for name in (*words, *map("".join, pairwise(words)), text)
        }


def telling_terms(text: str) -> list[str]:
    return [term for term in terms(text) if term not in _FILLER]


def plain_words(text: str) -> str:
    """The form in which phrases are compared: words alone, with a space at each end."""
    spaced = re.sub(r"[^\x00-\u0dff]", r" \g<0> ", folded(text).casefold())
    return " ".join(["", *_PLAIN_WORD.findall(spaced), ""])
