"""Renders remembered text as HTML. All of it is escaped; links and images are shown as text and lead nowhere."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup
from pygments import token as syntax
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

from recall.text import plain
from recall.viewer import dialect
from recall.viewer.highlighting import Terms, best_match, marked, match_spans

# Longer text is shown unformatted, which keeps a page quick whatever is in it.
_MARKDOWN_CHARS = 60_000
_COLOURED_CHARS = 6_000
# Only these lexers are used. The text chooses its lexer, and some of the others take very long on odd input.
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
_DISTRACTING_MARKUP = re.compile(
    r"^ *```\w*$|(?<![A-Za-z0-9/])\*\*(\w[^*\n]{0,200})\*\*(?![A-Za-z0-9/])|`([^`\n]{1,200})`", re.MULTILINE
)
_ANCHOR = '<span id="hit"></span>'
_ALIGNED = re.compile(r"^[ \t]+\S|\S {3}|\t", re.MULTILINE)
_BULLETS = {"+": "plus", "-": "minus"}


def flattened(text: str) -> str:
    """Return Markdown on one line, without its code fences, backticks and bold markers."""
    return " ".join(_DISTRACTING_MARKUP.sub(r"\1\2", text).split())


def verbatim(text: str, terms: Terms | None = None, hit: slice | None = None) -> Markup:
    """Return the text exactly as written. The best match within the part `hit` gets the anchor `hit`."""
    offset = _hit_offset(text, terms, hit) if hit else 0
    html = marked(text[:offset], terms) + Markup(_ANCHOR if hit else "") + marked(text[offset:], terms)
    style = "verbatim aligned" if _ALIGNED.search(text) else "verbatim"
    # A browser drops a line break that directly follows `<pre>`.
    return Markup('<pre class="{}"><span>{}</span></pre>').format(style, html)


def markdown(text: str, terms: Terms | None = None, hit: slice | None = None) -> Markup:
    """Return the text formatted. The best match within the part `hit` gets the anchor `hit`."""
    tokens = dialect.parse(plain(text)) if len(text) <= _MARKDOWN_CHARS else None
    if tokens is None:
        return verbatim(text, terms, hit)
    for token in tokens:
        _set_attributes(token)
    if hit is None:
        return Markup(_render(tokens, terms))
    # Rendering loses offsets, so the anchor is placed by finding the hit's block and counting matches or lines in it.
    lines_before = plain(text[: _hit_offset(text, terms, hit)]).split("\n")
    starts = [(index, token.map[0]) for index, token in enumerate(tokens) if token.map and token.level == 0]
    block, first_line = max((start for start in starts if start[1] < len(lines_before)), default=(0, 0))
    is_code_block = bool(tokens) and tokens[block].type == "fence"
    lines_in_block = lines_before[first_line + 1 if is_code_block else first_line :]
    html = _render(tokens[block:], terms)
    if terms and match_spans(text[hit], terms):
        html = _insert_anchor(html, "<mark>", len(match_spans("\n".join(lines_in_block), terms)))
    else:
        html = _insert_anchor(html, "\n", len(lines_in_block) - 1) if is_code_block else _ANCHOR + html
    return Markup(_render(tokens[:block], terms) + html)


def _hit_offset(text: str, terms: Terms | None, hit: slice) -> int:
    return int(hit.start) + best_match(text[hit], terms or {})


def _insert_anchor(html: str, marker: str, index: int) -> str:
    """Return the HTML with the anchor before occurrence number `index` of a marker, or else before the last."""
    offsets = [found.start() for found in re.finditer(marker, html)] or [0]
    offset = offsets[min(max(index, 0), len(offsets) - 1)]
    return html[:offset] + _ANCHOR + html[offset:]


def _set_attributes(token: Token) -> None:
    # The content security policy forbids the style attribute, by which a column is aligned.
    if style := token.attrs.pop("style", None):
        token.attrSet("class", str(style).removeprefix("text-align:"))
    # A list keeps its own signs and numbers, because it may be a diff, or steps that skip some.
    if token.type == "bullet_list_open" and token.markup in _BULLETS:
        token.attrSet("class", _BULLETS[token.markup])
    elif token.type == "list_item_open" and token.info:
        token.attrSet("value", token.info)


def _render(tokens: list[Token], terms: Terms | None) -> str:
    return _renderer.render(tokens, dialect.parser.options, {"terms": terms})


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


@cache
def _colour(kind: tuple[str, ...]) -> str | None:
    return next((colour for family, colour in _COLOURS.items() if kind[: len(family)] == family), None)


def _coloured(code: str, language: str, terms: Terms | None) -> Iterator[str]:
    if language not in _LANGUAGES or len(code) > _COLOURED_CHARS:
        yield marked(code, terms)
        return
    for colour, run in groupby(_lexer(language).get_tokens(code), key=lambda token: _colour(token[0])):
        html = marked("".join(text for _, text in run), terms)
        yield f'<span class="code-{colour}">{html}</span>' if colour else html


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return str(marked(tokens[idx].content, env["terms"]))

    def code_inline(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f"<code>{self.text(tokens, idx, options, env)}</code>"

    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        language = tokens[idx].info.strip().partition(" ")[0].lower()
        return f"<pre><code>{''.join(_coloured(tokens[idx].content, language, env['terms']))}</code></pre>"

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
    """Return the address and title of a link or image as text in brackets."""
    target = " ".join(str(token.attrs[name]) for name in ("href", "src", "title") if token.attrs.get(name))
    return f' <span class="target">({marked(dialect.parser.normalizeLinkText(target), env["terms"])})</span>'


_renderer = _Renderer()
