"""Remembered text as HTML. All of it is escaped; links and images are shown as text and lead nowhere."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape
from pygments import token as syntax
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

from recall.cli.output import plain
from recall.search.passages import matches

Wanted = Mapping[str, float]

# Longer text is shown unformatted, which keeps a page quick whatever is in it.
_MARKDOWN_CHARS = 60_000
_COLOURED_CHARS = 6_000
# Not every lexer: the text chooses it, and some take very long on odd input.
_LANGUAGES = {
    "bash", "c", "c++", "console", "cpp", "csharp", "css", "diff", "docker", "dockerfile", "go", "golang", "html",
    "ini", "java", "javascript", "js", "json", "jsx", "kotlin", "lua", "make", "makefile", "php", "py", "python",
    "rb", "rs", "ruby", "rust", "sh", "shell", "sql", "swift", "toml", "ts", "tsx", "typescript", "xml", "yaml",
    "zsh",
}  # fmt: skip
_COLOURS = {
    syntax.Comment: "comment",
    syntax.Keyword: "keyword",
    syntax.Operator.Word: "keyword",
    syntax.String: "string",
    syntax.Number: "number",
    syntax.Name.Function: "name",
    syntax.Name.Class: "name",
    syntax.Name.Tag: "name",
    syntax.Name.Builtin: "name",
    syntax.Generic.Inserted: "string",
    syntax.Generic.Deleted: "removed",
}
_LOUD_MARKS = re.compile(r"^ *```\w*$|\*\*(\w[^*\n]{0,200})\*\*|`([^`\n]{1,200})`", re.MULTILINE)
_WITHOUT_PUNCTUATION = re.compile(r"\w(.*\w)?")


def marked(text: str, wanted: Wanted | None = None) -> Markup:
    """Plain text, with the words that were searched for in `<mark>`."""
    text, pieces, done = plain(text), [], 0
    for start, end in _spans(text, wanted) if wanted else ():
        pieces.append(f"{escape(text[done:start])}<mark>{escape(text[start:end])}</mark>")
        done = end
    return Markup("".join(pieces)) + text[done:]


def flattened(text: str) -> str:
    """Markdown on one line, without its most distracting marks."""
    return " ".join(_LOUD_MARKS.sub(r"\1\2", text).split())


def markdown(text: str, wanted: Wanted | None = None, hit_line: int | None = None) -> Markup:
    """The block that holds `hit_line` gets the anchor `hit`."""
    anchor = '<span id="hit"></span>'
    if len(text) > _MARKDOWN_CHARS:
        return Markup(anchor * (hit_line is not None)) + Markup("<pre>{}</pre>").format(marked(text, wanted))
    tokens = _parser.parse(plain(text))
    if hit_line is not None:
        starts = [at for at, token in enumerate(tokens) if token.level == 0 and token.map and token.map[0] <= hit_line]
        tokens.insert(max(starts, default=0), Token("html_block", "", 0, content=anchor))
    for token in tokens:
        # The content security policy forbids the style attribute, by which a column is aligned.
        if style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).removeprefix("text-align:"))
    return Markup(_parser.renderer.render(tokens, _parser.options, {"wanted": wanted}))


def _spans(text: str, wanted: Wanted) -> list[tuple[int, int]]:
    """Within a path, an identifier or unspaced script, only the part that matches."""
    found = []
    for start, end, term in matches(text, wanted):
        word = text[start:end]
        # The stem of `retry` is `retri`.
        stem = re.escape(term[:-1]) + "[iy]" if term.endswith("i") else re.escape(term)
        part = re.search(f"(?i:{stem})[a-z]*", word) or _WITHOUT_PUNCTUATION.search(word)
        found.append((start + part.start(), start + part.end()) if part else (start, end))
    joined: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


@cache
def _colour(kind: tuple[str, ...]) -> str | None:
    return next((colour for family, colour in _COLOURS.items() if kind[: len(family)] == family), None)


def _coloured(code: str, language: str, wanted: Wanted | None) -> Iterator[str]:
    if language not in _LANGUAGES or len(code) > _COLOURED_CHARS:
        yield marked(code, wanted)
        return
    for colour, run in groupby(_lexer(language).get_tokens(code), key=lambda token: _colour(token[0])):
        html = marked("".join(text for _, text in run), wanted)
        yield f'<span class="code-{colour}">{html}</span>' if colour else html


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return str(marked(tokens[idx].content, env["wanted"]))

    def code_inline(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f"<code>{self.text(tokens, idx, options, env)}</code>"

    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        language = tokens[idx].info.strip().partition(" ")[0].lower()
        return f"<pre><code>{''.join(_coloured(tokens[idx].content, language, env['wanted']))}</code></pre>"

    def code_block(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return self.fence(tokens, idx, options, env)

    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["link"] = tokens[idx]
        return ""

    def link_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return _target(env["link"], env)

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f"[image: {self.text(tokens, idx, options, env)}]{_target(tokens[idx], env)}"


def _target(token: Token, env: EnvType) -> str:
    target = " ".join(str(token.attrs[name]) for name in ("href", "src", "title") if token.attrs.get(name))
    return f' <span class="target">({marked(_parser.normalizeLinkText(target), env["wanted"])})</span>'


# A reference's definition would be left out of the page, and nothing remembered may be hidden.
_parser = MarkdownIt("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer)
_parser.enable(["table", "strikethrough"]).disable(["reference", "autolink"])
