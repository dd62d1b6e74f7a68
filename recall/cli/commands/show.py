import sys
from typing import Any

import click

from logs.db import session_log
from logs.db.connection import snapshot
from recall.cli.environment import current_caller
from recall.cli.output import bold, dim, json_option, one_line, print_json
from recall.service import memories, sessions
from recall.service.caller import Caller
from recall.service.dates import local
from recall.service.messages import Message
from recall.text import counted, plain

_WHOLE_SESSION_TOKENS = 10**9
_FIELDS = ("id", "kind", "state", "project", "session_id", "client", "branch", "topic", "version", "confidence",
           "applies_to", "keywords", "files", "superseded_by", "sources")  # fmt: skip


@click.command("show")
@click.argument("id")
@click.option("--context", is_flag=True, help="Show the conversation around the memory.")
@json_option
def command(id: str, context: bool, as_json: bool) -> None:
    """Show a memory, or a whole session. The start of an id is enough.

    \b
    Example:
      local-recall show 3f1c0c69 --context
    """
    caller = current_caller()
    with snapshot(caller.store) as db:
        is_session = session_log.get(db, session_log.full_id(db, id)) is not None
    if is_session or context:
        whole = sessions.PageArguments(id, max_tokens=_WHOLE_SESSION_TOKENS)
        arguments = whole if is_session else sessions.PageArguments(around=id, max_tokens=2000)
        if as_json:
            print_json(sessions.read_page(caller, arguments))
        else:
            _print_session(sessions.read_messages(caller, arguments, most_chunks=sys.maxsize))
    elif as_json:
        print_json(memories.whole(caller, id, max_tokens=_WHOLE_SESSION_TOKENS))
    else:
        memory = memories.whole(caller, id, max_tokens=_WHOLE_SESSION_TOKENS)
        _print_memory(memory, _message_of(caller, memory))


def _message_of(caller: Caller, memory: dict[str, Any]) -> Message | None:
    """Returns the message that a memory is a chunk of, if it is one and its session is stored."""
    with snapshot(caller.store) as db:
        if "chunk" not in memory.get("details", {}) or session_log.get(db, memory["session_id"] or "") is None:
            return None
    arguments = sessions.PageArguments(around=memory["id"], max_tokens=1)
    page = sessions.read_messages(caller, arguments, most_chunks=sys.maxsize)
    return next((message for message in page["messages"] if memory["id"] in message.ids), None)


def _print_memory(memory: dict[str, Any], message: Message | None) -> None:
    click.echo(f"{bold(one_line(memory['subject']))}\n{dim('when'.ljust(14))}{local(memory['occurred_at'])}")
    for name in _FIELDS:
        if value := memory.get(name):
            click.echo(dim(name.ljust(14)) + one_line(", ".join(value) if isinstance(value, list) else value))
    click.echo()
    if message:
        _print_text(message)
    else:
        click.echo(plain(memory["content"]))
    for earlier in memory.get("history", ()):
        heading = f"Version {earlier['version']}, {local(earlier['occurred_at'])}"
        click.echo(f"\n{bold(heading)}  {dim(one_line(earlier['id']))}\n{plain(earlier['content'])}")
    if memory["related"]:
        click.echo(f"\n{bold('Related')}")
        for note in memory["related"]:
            click.echo(f"{dim(one_line(note['id']))}  {one_line(note['subject'])}")


def _print_session(session: dict[str, Any]) -> None:
    click.echo(f"{bold(one_line(session['title']))}\n{dim(one_line(session['resume'] or session['session_id']))}")
    for message in session["messages"]:
        who = f"{message.kind} (subagent)" if message.subagent else message.kind
        heading = click.style(who, fg="green" if message.kind == "prompt" else "cyan", bold=True)
        click.echo(f"\n{heading}  {dim(local(message.occurred_at) + '  ' + one_line(message.id))}")
        _print_text(message)


def _print_text(message: Message) -> None:
    for passage in message.passages:
        _print_gap(passage.missing_before)
        click.echo(plain(passage.text))
    _print_gap(message.missing_after)


def _print_gap(chunks: int) -> None:
    if chunks:
        click.echo(dim(f"[{counted(chunks, 'part')} of this message {'was' if chunks == 1 else 'were'} forgotten]"))
