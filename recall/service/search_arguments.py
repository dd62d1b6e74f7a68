"""The arguments of a search, as tools, commands and the viewer give them."""

from typing import Annotated

from msgspec import Meta, Struct

from logs import limits
from logs.memory import Kind


class SearchArguments(Struct, forbid_unknown_fields=True):
    query: Annotated[str, Meta(description='Words, an error message, an identifier or a "quoted phrase"')]
    scope: Annotated[str, Meta(description="Only this applies_to: global, file:<path> or area:<name>")] | None = None
    limit: Annotated[int, Meta(ge=1, le=limits.RESULTS)] = 10
    max_tokens: Annotated[int, Meta(ge=1)] = 2000
    project: Annotated[str, Meta(description="A path, or all. Default: this project")] | None = None
    kind: Kind | list[Kind] | None = None
    since: Annotated[str, Meta(description="An ISO date or time, or an age such as 3d")] | None = None
    until: str | None = None
    file: Annotated[str, Meta(description="Only sessions that changed this path, and notes on it")] | None = None
    branch: str | None = None
    session_id: str | None = None
    topic: str | None = None
    client: Annotated[str, Meta(description="Such as claude-code or codex")] | None = None
    author: Annotated[str, Meta(description="A teammate, or me")] | None = None
