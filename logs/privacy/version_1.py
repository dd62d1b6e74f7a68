"""The first version of the rules, frozen. Nothing that is stored now is redacted by them.

A memory file's entry has an id that is derived from its redacted text, and a forgotten one leaves only that id. So
recognising an entry in an older store takes the text exactly as these rules left it. Do not correct them.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from logs.privacy.scanning import MARK

# One assignment can take these rules a third of a millisecond, and no real memory file has this many.
_MOST_ASSIGNMENTS = 2000
_TRIGGER = r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?)\W{0,44}?[:=]"
_ASSIGNMENT = (
    r"(?i)(?P<name>pass(?:word|wd|phrase)|(?<![a-z])pass|pwd|secret(?:[_-]?key(?:_base)?)?|token"
    r"|(?:api|access|account|private|signing|encryption)[_-]?key|_key)"
    r"""(?:\\?["'`]|\*\*)?\]?(?P<sign>[ \t]{0,40}+(?::[ \t]?str(?:ing)?[ \t]?=|:=|=>|=(?!=)|:(?!:))(?:\*\*)?"""
    r"""(?:\s{0,80}(?=["'])|[ \t]{0,40}+))"""
    r"""(?:\\?(?P<quote>["'`])(?P<quoted>(?:(?!\\?(?P=quote))[^\n]){1,4000}+)"""
    r"""|(?P<bare>(?:[^\s"'`,;\\]|,(?=\w)){1,4000}+))"""
)
_PLACEHOLDER = r"(?i)\[REDACTED|\$[{(]|\$\w+$|<.*>$|%[sqv(]|\{.*\}$|\W+$|x+$|your[_ -]|(?:true|false|null|none|nil)\W*$"
_CODE = (
    r"[&*!]*[A-Za-z_$][\w.]*(?:[(\[{<|]|->|\?\.|::)|[&*!]*[A-Za-z_$]\w*(?:\.[A-Za-z_]\w*)+[!?:.]?$"
    r"|[A-Za-z][a-z]+(?:8|16|32|64)(?:[A-Z][a-z]+)*$|[(\[{]"
)
_PATH = r"/[a-z]+/|/Users/|~|\.\.?/|/[\w.-]{0,15}$"
_WORD = r"[&*]?[A-Za-z_-]+[.:?]?$"
_RANDOM = r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{20,}$"
_compiled = cache(re.compile)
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
    return match[0] if _is(_PLACEHOLDER, match[2]) else match[1] + MARK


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


def redacted(text: str) -> str:
    text = _without_blocks(text)
    lowered = text.lower() if text.isascii() else text.encode("ascii", "ignore").lower().decode()
    for number in sorted({number for trigger, number in _TRIGGERS if trigger in lowered}):
        text = _compiled(_RULES[number].pattern).sub(_RULES[number].replacement, text)
    if spans := list(_assigned_spans(text, lowered)):
        edges = [0, *chain.from_iterable(spans), len(text)]
        text = MARK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return text if text.isascii() else _compiled("[\ud800-\udfff]").sub("\ufffd", text)


def _without_blocks(text: str) -> str:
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


def _assigned_spans(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    if not _compiled(_TRIGGER).search(lowered):
        return
    position = 0
    for _ in range(_MOST_ASSIGNMENTS):
        if not (match := _compiled(_ASSIGNMENT).search(text, position)):
            return
        name, is_setting = match["name"], match["sign"] == "=" and match["name"].isupper()
        start = match.start("quoted" if match["quoted"] else "bare")
        # In code a comma or a bracket ends the value; in a shell or a .env file it is part of it.
        value = match["quoted"] or (match["bare"] if is_setting else match["bare"].split(",")[0].rstrip(")]}"))
        if _is_secret(name.lower(), value, match, is_setting=is_setting):
            yield start, start + len(value)
            position = start + len(value)
        else:
            # What was passed over may hold an assignment of its own, as in a query string.
            position = start if len(value) < 200 else start + len(value)


def _is_secret(name: str, value: str, match: re.Match[str], *, is_setting: bool) -> bool:
    if len(value) < 4 or _is(_PATH, value) or _is(_PLACEHOLDER, value) or _is(_PLACEHOLDER, match["bare"] or value):
        return False
    if name == "_key":
        return match["name"].isupper() and _is(_RANDOM, value)
    if name == "pass" and not (is_setting or match.string[match.start() - 1 : match.start()] in ("_", ".")):
        return False
    is_password = name.startswith("pass") or name == "pwd"
    has_digit = any(map(str.isdigit, value))
    if match["quoted"]:
        if is_password:
            return value[0] not in " ,.;)" and not value.lower().startswith(f"{name} ")
        return " " not in value and len(value) >= (8 if has_digit else 24) and (has_digit or value.isalpha())
    if _is(_CODE, value) and not (is_setting and has_digit):
        return False
    if _is(_WORD, value):
        # A bare word is a variable, unless it is set the way shells and URLs set things.
        is_argument = match.string.startswith((",", ")"), match.start("bare") + len(value))
        is_literal = is_setting or (is_password and match["sign"] == "=" and not is_argument)
        return is_literal and len(value) >= 6 and name not in value.lower()
    return len(value) >= 6 if is_password else len(value) >= 8 and not value.isdigit()


def _is(pattern: str, value: str) -> bool:
    return _compiled(pattern).match(value) is not None
