"""Takes secrets and private text out before anything is written. The rules are in `logs.privacy`."""

import copy
import re
import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec

from logs.memory import TEXT_FIELDS, M, subject_of
from logs.privacy import blocks, finder, named_secrets
from logs.privacy.scanning import MARK as MARK
from logs.privacy.scanning import replaced

# Raise this with any change to the rules: the leader then scrubs what is already stored. The ids of memory files'
# entries depend on the rules too: see `indexer/claude_memory/earlier_forms.py`.
RULES_VERSION = 2

_MOST_PASSES = 5
_SURROGATE = re.compile("[\ud800-\udfff]")


class Redactor:
    def __init__(self, extra_patterns: Sequence[str] = ()) -> None:
        self._extra = [re.compile(pattern) for pattern in extra_patterns]
        self.fingerprint = f"{RULES_VERSION}-{zlib.crc32(repr(list(extra_patterns)).encode()):08x}"

    def remembering(self) -> "Redactor":
        """Return a copy that redacts each distinct text once. It keeps them all, so use it for only one batch."""
        batch = copy.copy(self)
        batch.__dict__["text"] = cache(self.text)
        return batch

    def text(self, text: str) -> str:
        """Return the text without secrets or private parts, and safe to encode."""
        if not text.isascii() and _has_surrogate(text):
            text = _SURROGATE.sub("\ufffd", text)
        # Taking one thing out can bring a name and a value together. Repeating finds those now, and not when the
        # text is next redacted. The limit keeps the cost linear.
        for _ in range(_MOST_PASSES):
            before, text = text, without_blocks(text)
            if spans := finder.secret_spans(text):
                text = replaced(text, spans)
            if self._extra:
                text = self.apply_extra_patterns(text)
            if text == before:
                break
        return text

    def apply_extra_patterns(self, text: str) -> str:
        """Return the text with only the user's own patterns applied."""
        for pattern in self._extra:
            text = MARK.join(pattern.sub(MARK, piece) for piece in text.split(MARK))
        return text

    def deep(self, value: Any) -> Any:
        """Return JSON-like data with every string redacted. Keys, and the types of values, stay as they are."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.deep(item) for item in value]
        if isinstance(value, dict):
            return {key: MARK if _is_secret_entry(key, item) else self.deep(item) for key, item in value.items()}
        return value


def _has_surrogate(text: str) -> bool:
    """Tell whether a text has a lone surrogate. Encoding it is many times faster than searching for one."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def _is_secret_entry(key: object, value: object) -> bool:
    return isinstance(key, str) and isinstance(value, str) and named_secrets.is_secret_entry(key, value)


def without_blocks(text: str) -> str:
    """Return the text without private keys and private blocks.

    Call this before cutting a text, or the cut hides where one began.
    """
    if "PRIVATE KEY" in text:
        text = replaced(text, blocks.key_spans(text))
    return replaced(text, blocks.private_spans(text), "") if "<" in text and ">" in text else text


def is_private_to_the_end(text: str) -> bool:
    return not without_blocks(text + "\0").endswith("\0")


def redacted_memory(memory: M, redactor: Redactor) -> M:
    """Return the memory with every field that holds someone's words redacted."""
    clean = msgspec.structs.replace(memory, **{name: redactor.deep(getattr(memory, name)) for name in TEXT_FIELDS})
    # A subject cut from the content may end in half a secret, which no rule would know.
    if memory.subject == subject_of(memory.content):
        clean.subject = subject_of(clean.content)
    return clean
