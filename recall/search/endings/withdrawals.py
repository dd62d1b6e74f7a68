"""The words with which people and agents take something back."""

import re

from indexer.index.analysis import terms
from indexer.index.folding import folded
from recall.search.rerank.cues import Cue
from recall.search.rerank.splitting import Passage, is_question, sentences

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
    "stop using, stopped using, moved off, away from, nicht mehr, doch nicht, au lieu, ya no, en lugar, больше не"
)
# "The limit is now 60": these tell of a change only in a sentence that is about the same subject.
_CHANGING = (
    "instead rename renaming migrated moved raised lowered increased reduced bumped changed cancelled canceled "
    "wrong correction stattdessen umgestellt finalement cambiamos"
)
_CHANGING_PHRASES = "real cause, turns out, turned out, back to, is now, are now, now use, from now on, after all"


def _cue(words: str, phrases: str) -> Cue:
    return Cue(folded(words), *folded(phrases).split(", "), *_UNSPACED.split())


_WITHDRAWAL = _cue(_WITHDRAWING, _WITHDRAWING_PHRASES)
_CHANGE = _cue(f"{_WITHDRAWING} {_CHANGING}", f"{_WITHDRAWING_PHRASES}, {_CHANGING_PHRASES}")
_SUPPOSITION = Cue("could would might if whether unless", "want me to", "n't drop", "n't remove", "not remov")

INDEX_TERMS = frozenset(term for term in terms(f"{_WITHDRAWING} {_CHANGING} {_UNSPACED} longer gone") if len(term) > 1)
"""The terms by which the index can tell that a memory may speak of a change."""

# "Scrap that": the sentence withdraws what was just said, without naming it.
_POINTS_BACK = re.compile(
    r"""\b(?:revert|undo|undid|scrap+|scratch|forget|drop+|cancel+|abandon|ditch|roll|back)(?:ed|ing)?
        \ (?:all\ of\ )?(?:that|this|it|those|these|the\ (?:last\ )?(?:change|idea|plan))\b
    | \b(?:never\ ?mind|second\ thoughts?|changed?\ (?:of\ plans?|my\ mind)|take\ that\ back|i\ was\ wrong|go\ back\ to)
    | \b(?:let['’]?s|we['’]ll)\ (?:not|switch)\b
    | \bdon['’]?t\ do\ (?:that|this|it)\b
    | ^\W*(?:actually|no|nope|wait|correction|sorry)[,:]\ .{0,80}\b(?:instead|use|go\ with|make\ it|keep|switch|not)\b
    """,
    re.VERBOSE,
)


def speaks_of_change(passage: Passage) -> bool:
    return _CHANGE.is_in(passage)


def states_a_change(sentence: str) -> bool:
    """Tell whether a sentence says that something changed, and does not merely ask or suppose it."""
    return _CHANGE.is_in_text(sentence) and not (is_question(sentence) or _SUPPOSITION.is_in_text(sentence))


def withdraws(text: str) -> bool:
    return _WITHDRAWAL.is_in_text(text)


def points_back(passage: Passage) -> bool:
    """Tell whether a passage withdraws what was just said, without naming it."""
    return any(
        _POINTS_BACK.search(sentence) and (passage.memory.kind == "prompt" or not _SUPPOSITION.is_in_text(sentence))
        for sentence in sentences(passage.lowered)
    )
