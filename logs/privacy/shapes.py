"""The ways in which a name and its value are written. To teach another, add a line to `_SHAPES`."""

import re
from enum import Enum
from functools import cache
from typing import NamedTuple

from logs.privacy.scanning import follows, matches


class IsData(Enum):
    """When a shape's value is surely data. Otherwise it may be code or prose, and must look like a secret itself."""

    ALWAYS = "always"
    IF_QUOTED = "in quotes"
    IF_LAST = "in quotes, or if it is lower-case words that end their line or stand before a flag"
    IF_NO_WORD = "as IF_LAST, or if it has a digit"
    NEVER = "never"


class Shape(NamedTuple):
    link: str
    """What stands between the name and the value, in any case."""
    data: IsData
    name: str = ""
    """How the name must start."""
    before: str = ""
    """What must stand before the name."""


_GAP = r"[ \t]{0,40}+"
_BREAK = r"(?:\s|\\n){0,80}+"
_QUOTE = r"""(?:\\?["'`])"""
_CLOSE = rf"(?:{_QUOTE}|\*\*)?\]?"
_CAPITALS = r"[A-Z][A-Z\d_]*$"
_VALUE_KEY = rf"{_QUOTE}?(?:\w{{0,10}}value|default|content){_QUOTE}?{_GAP}[:=]{_GAP}"

# The first shape that fits decides.
_SHAPES = [
    # DB_PASSWORD=x   --password=x   ?password=x   ;Password=x   db.password=x
    Shape(r"=(?![=>\s])", IsData.ALWAYS, name=rf"{_CAPITALS}|-"),
    Shape(r"=(?![=>\s])", IsData.ALWAYS, before=r"[?&;]|(?<![,(])(?<![,(]\s)(?<![\w.-])(?<!  )"),
    Shape(r"=(?=[a-z-]{6,80}+(?:\s|$))", IsData.ALWAYS, before=r"  "),
    # ${DB_PASSWORD:-x}
    Shape(r":[-=]", IsData.ALWAYS, before=r"\$\{"),
    # password: str = "x"   var password string = "x"   char password[] = "x"
    Shape(rf"(?::{_GAP}[\w&.<>\[\]?' ]{{1,30}}?| string|\[\d{{0,4}}\]){_GAP}={_GAP}(?=\w?{_QUOTE})", IsData.IF_QUOTED),
    # POSTGRES_PASSWORD: x, on a line of YAML
    Shape(r":[ \t]{1,40}+(?=[a-z])", IsData.IF_LAST, before=r"(?:^|\n)[ \t-]*"),
    # password = x, on a line of an INI file
    Shape(r" {1,40}+= (?=[a-z]++(?:$|[\r\n]))", IsData.IF_LAST, name=r"(?i)passw(?:or)?d$", before=r"^|\n"),
    # password = x   "password": "x"   password => 'x'   **Password:** x
    Shape(rf"{_CLOSE}{_GAP}(?:[:?]=|=>|<-|=(?!=)|:(?!:)|：)(?:\*\*)?(?:{_BREAK}(?=[\"'])|{_GAP})", IsData.IF_QUOTED),
    # password == "x"   env.SECRET || "x"
    Shape(rf"{_CLOSE}\)?{_GAP}(?:[=!]==?|\|\||\?\?|\?:|or ){_GAP}(?={_QUOTE})", IsData.IF_QUOTED),
    # <password>x</password>   <entry key="password">x</entry>   <key>password</key><string>x</string>
    Shape(rf"(?:</\w{{1,10}}>{_BREAK}<(?:string|value)|{_QUOTE})?>{_BREAK}(?:<!\[CDATA\[)?(?=[^<]{{1,200}}</|.{{1,200}}\]\]>)",
          IsData.ALWAYS, before=r"""<(?:\w+:)?|(?:key|name)=["']|<(?:key|name)>"""),
    # name: DB_PASSWORD, then value: x   <add key="password" value="x"/>   variable "password" { default = "x" }
    Shape(rf"{_QUOTE}?,?{_BREAK}{_VALUE_KEY}", IsData.ALWAYS, before=r"""(?:name|key)\\?["']?\s*[:=]\s*\\?["']?"""),
    Shape(rf'" \{{[^{{}}]{{0,200}}?{_VALUE_KEY}', IsData.IF_QUOTED),
    # define('DB_PASSWORD', 'x')   setProperty("password", "x")
    Shape(rf"{_QUOTE},{_BREAK}(?:default ?= ?)?(?=\w?{_QUOTE})", IsData.IF_QUOTED,
          before=r"""(?:define|env|environ\.get|set\w*|put|property|fetch|config|header|add)\(\s?["']"""),
    Shape(rf"{_QUOTE}\)?(?:,|\.\w{{1,12}}\(){_BREAK}(?=\w?{_QUOTE})", IsData.NEVER),
    # setPassword("x")   .password("x")
    Shape(rf"\({_BREAK}(?=\w?{_QUOTE})", IsData.IF_QUOTED, name=r"(?i)(?:.*\.)?(?:(?:set|with)_?\w+|password)$"),
    # --password x   ENV DB_PASSWORD x   requirepass x   login me password x
    Shape(r"[ \t]{1,40}+(?!-)", IsData.IF_NO_WORD, name=r"-|requirepass|masterauth"),
    Shape(r"[ \t]{1,40}+", IsData.IF_NO_WORD, before=r"(?:\bENV|\bsetx?|\bsetenv|#define|\bset -\w+|\blogin\s+\S+)\s+"),
    # PASSWORD 'x'
    Shape(r"""[ \t]{1,40}+(?=N?["'])""", IsData.IF_QUOTED, name=r"(?i).*(?:password|secret|passphrase)$"),
    # my password is x
    Shape(r" is (?=[a-z]++\.?(?:$|[\r\n]))", IsData.IF_LAST, name=r"(?i)pass(?:word|phrase)$"),
    # the password for staging is x
    Shape(rf"{_CLOSE}(?: (?:for|of|on|to)(?: [\w.@'-]{{1,40}}+){{1,4}}?)?"
          r"(?:(?: (?:is|was|should be|has been|now|still|just|set|changed|reset|to)\b){1,4}+:?|:) ", IsData.NEVER),
    # password x   | password | x |   password -> x
    Shape(rf"{_CLOSE}(?:{_GAP}(?:\||->|[-–—→]){_GAP}(?<=\s)|[ \t]{{1,40}}+(?!-))", IsData.NEVER),
]  # fmt: skip


def shape_after(text: str, start: int, end: int) -> tuple[Shape, int] | None:
    """Return the first shape that fits the name, and where its value starts."""
    written = text[start:end]
    for shape, link in _links():
        if (
            (match := link.match(text, end))
            and (not shape.name or matches(shape.name, written))
            and (not shape.before or follows(shape.before, text, start))
        ):
            return shape, match.end()
    return None


@cache
def _links() -> list[tuple[Shape, re.Pattern[str]]]:
    return [(shape, re.compile(shape.link, re.IGNORECASE)) for shape in _SHAPES]
