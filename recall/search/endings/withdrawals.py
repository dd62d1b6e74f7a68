"""The words with which people and agents take something back."""

import re
from collections.abc import Iterator

from indexer.index.analysis import terms
from indexer.index.folding import folded
from recall.search.rerank.cues import Cue
from recall.search.rerank.splitting import Passage, is_question

_WORDS_AROUND_CUE = 3

# "Dropped the spool": what stands beside such a word is withdrawn.
_WITHDRAWING = (
    "revert reverted reverting replace replaced replacing switch switched switching renamed remove removed removing "
    "removal drop dropped dropping abandon abandoned scrap scrapped undo undid superseded supersedes deprecated "
    "retired ditch ditched withdrawn retracted anymore obsolete "
    "statt verworfen ersetzt entfernt rückgängig zurückgenommen remplacé abandonné abandonne annulé supprimé "
    "reemplazado reemplazamos revertido revertimos descartado descartamos eliminado substituído "
    "вместо откатили откати заменили отказались отменили убрали"
)
_UNSPACED = "不再 改用 改为 改成 放弃 撤销 回滚 替换 やめ 廃止 撤回 代わり 대신 취소 폐기"
_WITHDRAWING_PHRASES = (
    "no longer, is gone, are gone, is out, instead of, rolled back, roll back, backed out, gave up, give up, rid of, "
    "stop using, stopped using, moved off, away from, rather than, don't use, don’t use, do not use, migrated from, "
    "migrate from, moved from, move from, changed from, nicht mehr, doch nicht, au lieu, ya no, en lugar, больше не"
)
# "The limit is now 60": these tell of a change only in a sentence that is about the same subject.
_CHANGING = (
    "instead rename renaming migrated moved raise raised lowered increase increased reduce reduced bump bumped changed "
    "cancelled canceled wrong correction stattdessen umgestellt finalement cambiamos"
)
_CHANGING_PHRASES = "real cause, turns out, turned out, back to, is now, are now, now use, from now on, after all"


def _pattern(words: str, phrases: str) -> re.Pattern[str]:
    spaced = "|".join(map(re.escape, [*folded(phrases).split(", "), *folded(words).split()]))
    return re.compile(rf"\b(?:{spaced})\b|{'|'.join(_UNSPACED.split())}")


_ALL_WORDS, _ALL_PHRASES = f"{_WITHDRAWING} {_CHANGING}", f"{_WITHDRAWING_PHRASES}, {_CHANGING_PHRASES}"
_WITHDRAWAL, _CHANGE = _pattern(_WITHDRAWING, _WITHDRAWING_PHRASES), _pattern(_ALL_WORDS, _ALL_PHRASES)
_QUICK_CHANGE = Cue(folded(_ALL_WORDS), *folded(_ALL_PHRASES).split(", "), *_UNSPACED.split())
# Before a cue in the same clause, these make it a denial or a supposition.
_NOT_ASSERTED = re.compile(r"\b(?:could|would|might|if|whether|unless|want me to|not|never|without)\b|n['’]t\b")
_CONDITION = re.compile(r"\W*(?:if|unless)\b")
_CLAUSE_END = re.compile(r"[,;:(—–]| - |\b(?:but|so|and)\b")
_POLITE_REQUEST = re.compile(r"\W*(?:(?:can|could|would|will) (?:you|we)|please)\b")

INDEX_TERMS = frozenset(term for term in terms(f"{_WITHDRAWING} {_CHANGING} {_UNSPACED} longer gone") if len(term) > 1)
"""The terms by which the index can tell that a memory may speak of a change."""

# "Scrap that": the sentence withdraws what was just said, without naming it.
_POINTS_BACK = re.compile(
    r"""\b(?:revert|undo|undid|scrap+|scratch|drop+|cancel+|abandon|ditch|roll|back)(?:ed|ing)?
        \ (?:all\ of\ )?(?:that|this|it|those|these|the\ (?:last\ )?(?:change|idea|plan))\b
    | \bforget\ (?:about\ )?(?:that|this|it)(?=\s*(?:[^\w\s]|$))
    | \b(?:never\ ?mind|second\ thoughts?|changed?\ (?:of\ plans?|my\ mind)|take\ that\ back|i\ was\ wrong|go\ back\ to)
    | \b(?:let['’]?s|we['’]ll)\ (?:not|switch)\b
    | \bdon['’]?t\ do\ (?:that|this|it)\b
    | ^\W*(?:actually|no|nope|wait|correction|sorry)[,:]\ .{0,80}\b(?:instead|use|go\ with|make\ it|keep|switch|not)\b
    """,
    re.VERBOSE,
)


def speaks_of_change(passage: Passage) -> bool:
    """Tell quickly whether a passage has a word of change, in whatever sense."""
    return _QUICK_CHANGE.is_in(passage)


def states_a_change(sentence: str, *, by_user: bool) -> bool:
    """Tell whether a sentence says that something changed, and does not merely ask, suppose or deny it."""
    return any(_asserted(_CHANGE, sentence, by_user=by_user))


def withdrawn_text(sentence: str, *, by_user: bool) -> str:
    """Return the words that stand beside each word of withdrawal that a sentence asserts."""
    beside: list[str] = []
    for cue in _asserted(_WITHDRAWAL, sentence, by_user=by_user):
        beside += cue.string[: cue.start()].split()[-_WORDS_AROUND_CUE:]
        beside += cue.string[cue.end() :].split()[:_WORDS_AROUND_CUE]
    return " ".join(beside)


def points_back(sentence: str, *, by_user: bool) -> bool:
    """Tell whether a sentence withdraws what was just said, without naming it."""
    return any(_asserted(_POINTS_BACK, sentence, by_user=by_user))


def _asserted(cues: re.Pattern[str], sentence: str, *, by_user: bool) -> Iterator[re.Match[str]]:
    """Yield the cues of a sentence that it asserts. A user's "can you…?" is an order, and not a question."""
    lowered = folded(sentence).casefold()
    if by_user and (request := _POLITE_REQUEST.match(lowered)):
        lowered = lowered[request.end() :]
    elif is_question(sentence) or _CONDITION.match(lowered):
        return
    for cue in cues.finditer(lowered):
        if not _NOT_ASSERTED.search(_CLAUSE_END.split(lowered[: cue.start()])[-1]):
            yield cue
