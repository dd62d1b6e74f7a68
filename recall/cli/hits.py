"""Prints a search's hits for a person. It does without Rich, whose import and layout take longer than the search."""

import os
import shutil
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping

import click

from recall.cli.output import bold, dim, one_line
from recall.service.dates import local
from recall.service.search import SearchHit
from recall.service.snippets import matches, passage, terms_of

_PASSAGE_CHARS = 320
_INDENT = "  "
_FILLER = "\0"


def print_hits(hits: list[SearchHit], query: str, project: str) -> None:
    wanted, width = terms_of(query), shutil.get_terminal_size().columns - len(_INDENT)
    color = False if os.environ.get("NO_COLOR") else True if os.environ.get("FORCE_COLOR") else None
    for hit in hits:
        lines = [_heading(hit, project), *(_INDENT + line for line in _body(hit, wanted, width)), ""]
        click.echo("\n".join(lines), color=color)


def _heading(hit: SearchHit, project: str) -> str:
    parts = [bold(local(hit.occurred_at)), click.style(hit.kind, "cyan")]
    if hit.author:
        parts.append(click.style(f"by {one_line(hit.author)}", "yellow"))
    if hit.conflicts:
        parts.append(click.style("in conflict", "red"))
    if hit.abandoned:
        parts.append(click.style("abandoned", "red"))
    if hit.project != project:
        parts.append(click.style(one_line(os.path.basename(hit.project)), "magenta"))
    return "  ".join([*parts, dim(f"{hit.similarity:.2f}  {one_line(hit.id)}")])


def _body(hit: SearchHit, wanted: Mapping[str, float], width: int) -> Iterator[str]:
    if hit.kind == "note" and not hit.content.startswith(hit.subject.rstrip("…")):
        yield from map(bold, _wrapped(one_line(hit.subject), width))
    for line in _wrapped(passage(one_line(hit.content), wanted, _PASSAGE_CHARS), width):
        yield _highlighted(line, wanted)
    for label, turn in (("asked", hit.asked), ("then", hit.then)):
        if turn:
            yield from map(dim, _wrapped(f"{label}: {one_line(turn)}", width))
    if hit.explain is not None:
        parts = ", ".join(f"{name} {part:+.3f}" for name, part in hit.explain.items())
        yield from map(dim, _wrapped(f"score: {parts}", width))


def _wrapped(text: str, width: int) -> list[str]:
    """Return the lines of a text that has no control characters, each within `width` columns."""
    # A wide character, as in Chinese, takes two columns, so it is measured with a filler after it.
    padded = "".join(letter + _FILLER * (unicodedata.east_asian_width(letter) in "WF") for letter in text)
    # A line can end between such a character and its filler.
    lines = textwrap.wrap(padded, max(width - (padded != text), 1), break_on_hyphens=False)
    return [kept for line in lines if (kept := line.replace(_FILLER, "").lstrip())]


def _highlighted(line: str, wanted: Mapping[str, float]) -> str:
    pieces, done = [], 0
    for start, end, _ in matches(line, wanted):
        if start >= done:
            pieces += [line[done:start], click.style(line[start:end], "yellow", bold=True)]
            done = end
    return "".join(pieces) + line[done:]
