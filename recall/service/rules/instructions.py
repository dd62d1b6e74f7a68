"""Finds the sentences of a prompt that may be standing instructions, and reduces each to the terms that it turns on.

English sentences are judged by their wording. In another language, only repetition tells.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from indexer.index.stemming import stem, stem_by_script

_MAX_SENTENCE_CHARS = 240
_FEWEST_FOREIGN_WORDS = 4
_PASTED = re.compile(r"^(```|~~~).*?(?:^\1|\Z)|^ *>.*?$|<([\w-]+)>.*?</\2>", re.MULTILINE | re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])|\n")
_LEAD_IN = re.compile(
    r"(?:[-*•]\s+|\d+[.)]\s+|(?:no|nope|ok|okay|yes|oh|again|remember|reminder|note|important|btw|as i said|i told you"
    r"|like i said)\s*[,:!—-]+\s*|(?:and|also|but|so|please|pls),?\s+)*",
    re.IGNORECASE,
)
# Scripts that are written without spaces count a word for every two characters.
_TOKEN = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\W_\u0e00-\u0eff\u3040-\u9fff]+(?:'[a-z]+)?|[,;:—(]")
_STANDING = re.compile(
    r"(?:^|[,:—] ?|\b(?:you|we|should|must|to|and|please) )(?:always|never)\b"
    r"|\b(?:from now on|going forward|in (?:the )?future|every time|each time|whenever you|as a rule)\b"
    r"|^in this (?:repo|repository|project|codebase)\b"
)
_INSTRUCTING = re.compile(
    r"(?:^|[,:—] ?)(?:don't|dont|do not|avoid|prefer|stop \w+ing|make sure|be sure|ensure|remember to|use|keep|stick"
    r"|only|no \w+(?= ?(?:\w+ ?){0,4}[.!]?$)|be (?:brief|concise|terse)|follow the"
    r"|(?:answer|reply|report|return|write|name|put|sign|format|indent)"
    r" .*\b(?:in|with|as|under|off)\b)\b"
    r"|\b(?:we (?:use|don't|do not|prefer|only)|i (?:prefer|don't want|do not want))\b"
    r"|\byou (?:must|should|have to|need to)\b"
    r"|\b(?:before|after) (?:you |every |each |any )?(?:commit|push|merg|finish|open|deploy|chang|edit)"
    r"|\b(?:instead of|rather than)\b|, not\b"
)
_ONE_OFF = re.compile(
    r"\b(?:yet|for now|right now|this time|for this (?:one|task|pr)|don't (?:know|think|see|understand|get|care|worry)"
    r"|keep going|never ?mind|no (?:problem|worries|need|idea|thanks))\b|^(?:why|what|how|is|are|does|did)\b"
)
_PROGRAM_OUTPUT = re.compile(r"\.\w+:\d|^(?:error|warning|fatal|usage)\b|: .*: |\w {3}")
_NEGATION_WORDS = "no not never don't dont doesn't shouldn't mustn't avoid stop without instead rather"
_FILLER_WORDS = (
    "a an the this that these those it its it's i we me my us our you your they them and or but so then if as of to in "
    "on at for from with by about into is are was were be been do does can could would should will must have has need "
    "want all any some here there what which how when now again also just still please pls always ever use using used "
    "make sure ensure remember prefer keep than only every each time whenever repo repository project codebase going "
    "forward future first forget directly ok okay"
)
_NEGATIONS, _FILLERS = frozenset(_NEGATION_WORDS.split()), frozenset(_FILLER_WORDS.split())
# "Always", "never" and "not" in some languages whose sentences can do without any letter that English lacks.
_FOREIGN_CUE_WORDS = "immer nie niemals nicht keine siempre nunca sempre mai toujours jamais pas altijd nooit niet"
_FOREIGN_CUES = frozenset(_FOREIGN_CUE_WORDS.split())
_PLAINLY_ENGLISH = frozenset({"the", "and", "this", "that", "it", "of", "to", "for", "you", "is", "with", "please"})


class Instruction(NamedTuple):
    number: int
    """Its place among the sentences of its prompt. Dismissals are stored by it."""
    text: str
    terms: frozenset[str]
    is_standing: bool
    """Whether it says itself that it holds from now on, by a word such as "always"."""


def instructions_in(prompt: str) -> Iterator[Instruction]:
    """Yield the sentences that may be instructions. Code, its output, quotations and questions are passed over."""
    for number, sentence in enumerate(_SENTENCE_END.split(_PASTED.sub("\n", prompt))):
        text = sentence.strip()
        text = text[found.end() :] if (found := _LEAD_IN.match(text)) else text
        if not text or len(text) > _MAX_SENTENCE_CHARS or text[-1] in "?？:：" or text[0] in "/$#[|{":
            continue
        if _PROGRAM_OUTPUT.search(text.lower()):
            continue
        plain = _plain(text)
        is_standing = bool(_STANDING.search(plain))
        is_instruction = is_standing or _INSTRUCTING.search(plain) or _is_foreign_prose(plain)
        if is_instruction and not _ONE_OFF.search(plain) and (terms := terms_of(text)):
            yield Instruction(number, text.rstrip(";"), terms, is_standing)


def terms_of(text: str) -> frozenset[str]:
    """Return a sentence's stems. Those that it rules out are marked, so "pnpm, not npm" is unlike its opposite."""
    terms, is_negated = set(), False
    for token in _TOKEN.findall(re.sub(r"\b(?:don't|do not|never) forget\b", "", _plain(text))):
        if token in _NEGATIONS:
            is_negated = True
        elif not token[0].isalnum() or token == "but":
            is_negated = False
        elif token not in _FILLERS:
            root = stem(token, "english") if token.isascii() else stem_by_script(token)
            terms.add(f"-{root}" if is_negated else root)
    return frozenset(terms)


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").replace("*", "").split())


def _is_foreign_prose(text: str) -> bool:
    """Tell whether a text is a sentence of ordinary words, and seems not to be English."""
    words = [token for token in _TOKEN.findall(text) if token[0].isalnum()]
    is_prose = len(words) >= _FEWEST_FOREIGN_WORDS and not re.search(r"[\d=<>{}\[\]\\/_|@]", text)
    has_foreign_word = any(not word.isascii() or word in _FOREIGN_CUES for word in words)
    return is_prose and has_foreign_word and _PLAINLY_ENGLISH.isdisjoint(words)
