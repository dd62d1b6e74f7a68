"""Parses Markdown so that the characters of commands, paths and tables are not lost to formatting."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

_PART_OF_CODE = re.compile(r"[A-Za-z0-9/\\]")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).{1,500}?(?<!`)\1(?!`)")
_BARE_PIPE = re.compile(r"(?<!\\)\|")


def _asterisk_emphasis(state: StateInline, silent: bool) -> bool:
    """Read asterisks as emphasis, but not those of `dist/*.o` or `2*3*4`, nor the underscores of `__init__.py`."""
    start = state.pos
    if state.src[start] != "*" or not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] if start else "", state.src[state.pos : state.pos + 1]
    is_glob = state.pos - start == 1 and after == "."
    for delimiter in state.delimiters[start - state.pos :]:
        delimiter.open = delimiter.open and not (_PART_OF_CODE.match(before) or before == "." or is_glob)
        delimiter.close = delimiter.close and not (_PART_OF_CODE.match(after) or before == "/")
    return True


parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
# A reference's definition would be left out of the page, and nothing remembered may be hidden.
parser.enable(["table", "strikethrough"]).disable(["reference", "autolink"])
parser.inline.ruler.at("emphasis", _asterisk_emphasis)


def parse(text: str) -> list[Token] | None:
    """Return the tokens of a text, or None if formatting would drop some of it."""
    tokens, lines = parser.parse(text), text.split("\n")
    rows = [token.map[0] for token in tokens if token.type == "tr_open" and token.map]
    # A table is split at every pipe before its cells are read, even at one between backticks.
    for row in rows:
        lines[row] = _CODE_SPAN.sub(lambda span: _BARE_PIPE.sub(r"\\|", span[0]), lines[row])
    if (escaped := "\n".join(lines)) != text:
        tokens = parser.parse(escaped)
    is_too_deep = any(token.level >= parser.options["maxNesting"] - 1 for token in tokens)
    return None if is_too_deep else _without_overfull_tables(tokens, lines, text.split("\n"))


def _without_overfull_tables(tokens: list[Token], escaped_lines: list[str], lines: list[str]) -> list[Token]:
    """Turn a table into a code block if a row has more cells than its header, since those would be dropped."""
    kept: list[Token] = []
    table_start = 0
    for token in tokens:
        if token.type == "table_open":
            table_start = len(kept)
        kept.append(token)
        if token.type == "table_close" and (span := kept[table_start].map):
            columns = sum(cell.type == "th_open" for cell in kept[table_start:])
            if any(_count_cells(row) > columns for row in escaped_lines[span[0] + 2 : span[1]]):
                source = "\n".join(lines[span[0] : span[1]])
                kept[table_start:] = [Token("code_block", "code", 0, map=span, level=token.level, content=source)]
    return kept


def _count_cells(row: str) -> int:
    return len(escapedSplit(row.lstrip("> \t").removeprefix("|").rstrip("| \t")))
