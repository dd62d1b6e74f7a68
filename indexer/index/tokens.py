"""Turns text into a model's tokens."""

import re
import string
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

_MAX_TOKENS = 128
MAX_CHARS = 1000
_ONLY_LOWERED = re.compile("[ -~\t\n\r‘’“”–—…]*")
"""Text in which BERT's normaliser changes nothing but capitals and white space."""


class ModelTokenizer:
    """Building a whole vocabulary takes longer than a search, so a command's one query gets only what it needs."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._is_first_query = True

    def of_query(self, text: str) -> list[int]:
        is_first, self._is_first_query = self._is_first_query, False
        text = text[:MAX_CHARS]
        return _encode((is_first and self._narrowed_to(text)) or self._whole, text)

    def of_text(self, text: str, *, is_code: bool = False) -> tuple[int, ...]:
        """Return a text's tokens. Code loses its punctuation, which is two fifths of it and says little."""
        tokens = _encode(self._whole, text[:MAX_CHARS])
        left_out = self._punctuation if is_code else ()
        return tuple(token for token in tokens if token not in left_out) or tuple(tokens)

    @cached_property
    def _whole(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(self._path).compile()

    @cached_property
    def _punctuation(self) -> set[int]:
        return {self._whole.token_to_id(mark) for mark in string.punctuation + "‘’“”–—…"}

    def _narrowed_to(self, text: str) -> Any:
        """Return a tokenizer that has only the word pieces in a text, or None if those cannot be told."""
        from tokenizers import Tokenizer

        if not _ONLY_LOWERED.fullmatch(text):
            return None
        definition = msgspec.json.decode(Path(self._path).read_bytes())
        model, normalizer = definition["model"], definition.get("normalizer") or {}
        if (model.get("type"), normalizer.get("type")) != ("WordPiece", "BertNormalizer"):
            return None
        if (definition.get("pre_tokenizer") or {}).get("type") != "BertPreTokenizer":
            return None
        special = [model["unk_token"], *(added["content"] for added in definition.get("added_tokens", ()))]
        words, prefix = " ".join({*text.split(), *text.lower().split(), *special}), model["continuing_subword_prefix"]
        model["vocab"] = {piece: n for piece, n in model["vocab"].items() if piece.removeprefix(prefix) in words}
        return Tokenizer.from_str(msgspec.json.encode(definition).decode()).compile()


def _encode(tokenizer: Any, text: str) -> list[int]:
    from tokenizers import Truncation

    tokens: list[int] = tokenizer.encode(text, padding=None, truncation=Truncation(_MAX_TOKENS)).ids
    return tokens
