"""What `ask` is given, and what it returns."""

from typing import Annotated

from msgspec import Meta, Struct

from logs.memory import Kind
from recall.search.strength import MatchStrength

FEWEST_TOKENS = 4
"""Enough for a reply's first line."""


class AskArguments(Struct, forbid_unknown_fields=True):
    query: Annotated[str, Meta(description="A question, or the text of an error")]
    max_tokens: Annotated[int, Meta(ge=FEWEST_TOKENS)] = 2000
    project: Annotated[str, Meta(description="A path, or all. Default: this project")] | None = None
    scope: str | None = None
    kind: Kind | list[Kind] | None = None
    since: Annotated[str, Meta(description="An ISO date or time, or an age such as 3d")] | None = None
    until: str | None = None
    file: str | None = None
    branch: str | None = None
    session_id: str | None = None
    topic: str | None = None
    client: str | None = None
    author: str | None = None


class Quote(Struct, kw_only=True):
    """What is quoted of one memory."""

    id: str
    kind: Kind
    speaker: str
    occurred_at: str
    abandoned: bool = False
    """Whether it was rewound, undone or refused."""
    subject: str | None = None
    """A note's subject, unless it was taken from the content."""
    excerpts: list[str]
    """Exact parts of the memory's content, in order. Text was left out between each and the next."""
    revised_by: str | None = None
    """The id of a later quote that seems to withdraw or replace this one."""
    revises: str | None = None
    """The id of the earlier quote that this one seems to withdraw or replace."""


class QuoteGroup(Struct, kw_only=True):
    """The quotes from one session, or a project's notes."""

    session_id: str | None
    project: str
    quotes: list[Quote]


class Answer(Struct, kw_only=True):
    match: MatchStrength
    project: str
    """The project that the question was asked in."""
    sources: list[QuoteGroup] = []
    warnings: list[str] = []
    text: str = ""
    """All of the above as plain text within `max_tokens`, which is the reply of `recall_ask`."""

    def __str__(self) -> str:
        return self.text
