"""English words that tell what a question asks for, and what a passage does. Other languages do without them."""

import re
from typing import NamedTuple

from recall.search.rerank.splitting import Passage


class Cue:
    def __init__(self, words: str, *phrases: str) -> None:
        self._words = frozenset(words.encode().split())
        self._phrases = phrases

    def is_in(self, passage: Passage) -> bool:
        return not self._words.isdisjoint(passage.words) or any(map(passage.lowered.__contains__, self._phrases))


CAUSE = Cue(
    "because since cause caused causes reason culprit therefore otherwise would",
    *("due to", "so that", "s why", "turns out", "issue is", "issue was", "problem is", "problem was"),
    *("bug is", "bug was", "fix is", "fix was"),
)
FIX = Cue("fix fixes fixed fixing resolve resolved solve solved workaround")
CHANGE = Cue(
    "now actually instead revert reverted reverting replace replaced replaces replacing switch switched switching "
    "rename renamed renaming remove removed removes removing drop dropped dropping abandon abandoned",
    *("no longer", "→"),
)
CONTRAST = Cue("not never only but no", "n't", "n’t")

_ERROR = re.compile(
    r"""(?i:\b(?:error|fatal|panic|exception|traceback|failed|fail)\b\W{0,2}:)  # error: or FAIL:
    | [a-z](?:Error|Exception)\b  # KeyError
    | \.\w{1,6}:\d  # main.go:12
    | :\ [^:\n]{1,200}:\   # open config: read file: denied
    """,
    re.VERBOSE,
)
_STACK_FRAME = re.compile(r"\n[ \t].*|Traceback \(most recent call last\)")
_REASON = re.compile(r"\b(?:why|reasons?|caused?|motivation|purpose|rationale)\b", re.IGNORECASE)
_METHOD = re.compile(r"\b(?:how (?:to|do|did|can)|command|run)\b", re.IGNORECASE)
_WISH = re.compile(
    r"\b(?:the user|user['’]s|prefer\w*|should|allowed|told|said|did i (?:say|ask|tell|want))\b", re.IGNORECASE
)
_DID_NOT_WORK = re.compile(
    r"\b(?:still|nope|same (?:thing|error|problem|issue|result)|no (?:luck|change))\b"
    r"|(?:n['’]t|\bnot) (?:work|help|fix)",
    re.IGNORECASE,
)
_WORKED = re.compile(r"\b(?:worked|works|fixed it|solved|did it|did the trick|that was it)\b", re.IGNORECASE)


def without_stack_frames(query: str) -> str:
    """Return an error without its indented lines, since different errors pass through the same stack frames."""
    return _STACK_FRAME.sub("", query) if _ERROR.search(query) else query


def outcome_told_by(prompt: str) -> int:
    """Return -1 if a prompt says that the last attempt failed, 1 if it says that it worked, and otherwise 0."""
    if _DID_NOT_WORK.search(prompt):
        return -1
    return 1 if _WORKED.search(prompt) else 0


class Intent(NamedTuple):
    """What a query asks for. Several can hold at once, or none."""

    error: bool
    reason: bool
    method: bool
    wish: bool
    """What the user said that they want."""


def intent_of(query: str, *, matches_failure: bool) -> Intent:
    if matches_failure or _ERROR.search(query):
        return Intent(error=True, reason=True, method=False, wish=False)
    return Intent(False, *(bool(pattern.search(query)) for pattern in (_REASON, _METHOD, _WISH)))
