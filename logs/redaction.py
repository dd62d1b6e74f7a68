"""Takes secrets and private text out before anything is written.

Every pattern starts at a literal and has bounded or possessive repeats, so cost is linear in the text.
"""

import re
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from logs.assignments import is_placeholder, secret_spans
from logs.memory import Memory, subject_of

# Raise this with any change to the rules: the leader then scrubs what is already stored.
RULES_VERSION = 1
MARK = "[REDACTED]"

_SURROGATE = re.compile("[\ud800-\udfff]")
_PRIVATE_TAG = re.compile(r"<(/?)private>", re.IGNORECASE)
_KEY_BLOCK = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]++|-(?!----))*+-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:\s|\\[nr])++[A-Za-z0-9+/=]{16,}+)++)"
)
_PROVIDER_TOKENS = {
    "sk-": r"sk-(?:(?:ant|proj|or|svcacct|admin)-[\w-]{16,}+|(?=[\w-]{0,40}\d)[A-Za-z0-9]{20}[\w-]*+)",
    "k_live_ k_test_": r"[sr]k_(?:live|test)_\w{16,}+",
    "whsec_": r"whsec_\w{20,}+",
    "ghp_ gho_ ghu_ ghs_ ghr_": r"gh[pousr]_[A-Za-z0-9]{20,}+",
    "github_pat_": r"github_pat_\w{20,}+",
    "glpat- glrt- gldt-": r"gl(?:pat|rt|dt)-[\w-]{20,}+",
    "akia asia": r"A[KS]IA[A-Z0-9]{16}\b",
    "aiza": r"AIza[\w-]{30,}+",
    "ya29. gocspx-": r"(?:ya29\.|GOCSPX-)[\w-]{20,}+",
    "xox xapp-": r"(?:xox[abeprs]|xapp)-[\w-]{10,}+",
    "hooks.slack.com": r"hooks\.slack\.com/(?:services|workflows)/[\w/]{20,}+",
    "/api/webhooks/": r"discord(?:app)?\.com/api/webhooks/\d++/[\w-]{30,}+",
    "npm_ hf_ gsk_ r8_": r"(?:npm|hf|gsk|r8)_[A-Za-z0-9]{30,}+",
    "xai- pplx-": r"(?:xai|pplx)-[A-Za-z0-9]{40,}+",
    "pypi-": r"pypi-Ag[\w-]{30,}+",
    "sg.": r"SG\.[\w-]{16,64}+\.[\w-]{16,}+",
    "_v1_ shpat_ shpss_ sbp_": r"(?:do[opr]_v1|shpat|shpss|sbp)_[a-f0-9]{32,}+",
    "lin_api_ dckr_pat_ hvs.": r"(?:lin_api_|dckr_pat_|hvs\.)[\w-]{24,}+",
    "age-secret-key-": r"AGE-SECRET-KEY-1\w{40,}+",
    "eyj": r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
}


class _Rule(NamedTuple):
    triggers: list[str]
    pattern: str
    replacement: str | Callable[[re.Match[str]], str]


def _credential(match: re.Match[str]) -> str:
    return match[0] if is_placeholder(match[2]) else match[1] + MARK


_RULES = [
    *(_Rule(starts.split(), rf"(?a)(?:(?<![A-Za-z0-9])|(?<=\\[nt])){token}", MARK)
      for starts, token in _PROVIDER_TOKENS.items()),
    _Rule(["://"],
          r"(://[^\s/:@]{0,200}+:)(?!\d++[/?#])([^\s/\"'`]{1,400}|[^\s@\"'`]{1,100})(?=@[\w\[])", _credential),
    _Rule(["mysql", "mariadb"], r"((?:mysql|mariadb)\w{0,8} [^\n|;]{0,200}?(?<= )-p)([^\s\"'`]{4,}+)", _credential),
    _Rule(["authorization"],
          r"""(?i)(authorization["']?[ \t]?[:=,][ \t]{0,4}["']?(?:bearer|basic|token) )([\w.~+/=-]{8,}+)""",
          _credential),
    _Rule(["bearer "], r"(?i)(\bbearer )((?=[\w.~+/=-]{0,60}\d)[\w.~+/=-]{16,}+)", _credential),
    _Rule(["--password ", "--token ", "--api-key "],
          r"(--(?:password|token|api-key) )((?=[^\s]{0,60}\d)[^\s\"'`]{6,}+)", _credential),
    _Rule(["curl "], r"""( (?:-u|--user) ["']?[\w.@-]{1,100}+:)((?!\d+\b)[^\s"']{4,}+)""", _credential),
]  # fmt: skip
_TRIGGERS = [(trigger, number) for number, rule in enumerate(_RULES) for trigger in rule.triggers]
_compiled = cache(re.compile)


class Redactor:
    def __init__(self, extra_patterns: Sequence[str] = ()) -> None:
        self._extra = [re.compile(pattern) for pattern in extra_patterns]
        self.fingerprint = f"{RULES_VERSION}-{zlib.crc32(repr(list(extra_patterns)).encode()):08x}"

    def text(self, text: str) -> str:
        """The text without secrets or private parts, and safe to encode."""
        text = without_blocks(text)
        # The triggers are ASCII, and lowering other text takes twelve bytes a character.
        lowered = text.lower() if text.isascii() else text.encode("ascii", "ignore").lower().decode()
        for number in sorted({number for trigger, number in _TRIGGERS if trigger in lowered}):
            text = _compiled(_RULES[number].pattern).sub(_RULES[number].replacement, text)
        if spans := list(secret_spans(text, lowered)):
            edges = [0, *chain.from_iterable(spans), len(text)]
            text = MARK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        for pattern in self._extra:
            text = MARK.join(pattern.sub(MARK, piece) for piece in text.split(MARK))
        return text if text.isascii() else _SURROGATE.sub("\ufffd", text)

    def deep(self, value: Any) -> Any:
        """Redact every string within JSON-like data."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.deep(item) for item in value]
        if isinstance(value, dict):
            return {key: self.deep(item) for key, item in value.items()}
        return value


def without_blocks(text: str) -> str:
    """Drop what can span lines. Do this before cutting a text, or the cut hides where a block began."""
    if "PRIVATE KEY" in text:
        text = _compiled(_KEY_BLOCK).sub(MARK, text)
    kept, start, depth = [], 0, 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not tag[1]:
            if depth == 0:
                kept.append(text[start : tag.start()])
            depth += 1
        elif depth:
            depth -= 1
            start = tag.end()
    # A tag that is never closed hides the rest.
    return "".join(kept if depth else [*kept, text[start:]])


def is_private_to_the_end(text: str) -> bool:
    return not without_blocks(text + "\0").endswith("\0")


def redacted_memory(memory: Memory, redactor: Redactor) -> Memory:
    """The memory with every field that holds someone's words redacted."""
    fields = ("subject", "content", "applies_to", "topic", "branch", "keywords", "files", "details")
    clean = msgspec.structs.replace(memory, **{name: redactor.deep(getattr(memory, name)) for name in fields})
    # A subject cut from the content may end in half a secret, which no rule would know.
    if memory.subject == subject_of(memory.content):
        clean.subject = subject_of(clean.content)
    return clean
