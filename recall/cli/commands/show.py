"""The `show` command."""

from typing import get_args

import click
import msgspec

from recall.cli.environment import current_caller
from recall.cli.output import bold, dim, json_option, one_line, print_json
from recall.cli.paging import paged
from recall.service import sessions
from recall.service.caller import Caller
from recall.service.dates import local
from recall.service.memories import GetArguments, MemoryDetail, get_memory
from recall.service.messages import Message, Turn
from recall.service.sessions import ConversationPage, PageArguments, SessionPage
from recall.service.turns import View
from recall.text import counted, plain

_UNLIMITED_TOKENS = 10**9
_CONTEXT_TOKENS = 2000
_FIELDS = ("id", "kind", "state", "project", "session_id", "author", "client", "branch", "topic", "version",
           "confidence", "applies_to", "pinned", "keywords", "files", "superseded_by", "sources")  # fmt: skip


@click.command("show")
@click.argument("id")
@click.option("--context", is_flag=True, help="Show the conversation around the memory.")
@click.option("--view", type=click.Choice(get_args(View)), help="Show a session's outline, or only its prompts.")
@click.option("--from-end", is_flag=True, help="Show only the end of a session.")
@json_option
@paged()
def command(id: str, context: bool, view: View | None, from_end: bool, as_json: bool) -> None:
    """Show a memory, or a whole session. The start of an id is enough.

    \b
    Example:
      local-recall show 3f1c0c69 --context
      local-recall show 9b2e77d0 --view outline
    """
    caller = current_caller()
    if sessions.has_session(caller, id):
        max_tokens = _CONTEXT_TOKENS if from_end else _UNLIMITED_TOKENS
        _show_session(caller, PageArguments(id, max_tokens=max_tokens, view=view, from_end=from_end), as_json)
    elif context or view or from_end:
        arguments = PageArguments(around=id, max_tokens=_CONTEXT_TOKENS, view=view, from_end=from_end)
        _show_session(caller, arguments, as_json)
    else:
        memory = get_memory(caller, GetArguments(id, max_tokens=_UNLIMITED_TOKENS))
        if as_json:
            print_json(msgspec.to_builtins(memory))
        else:
            _print_memory(memory, sessions.get_whole_message(caller, memory))


def _show_session(caller: Caller, arguments: PageArguments, as_json: bool) -> None:
    if as_json:
        print_json(msgspec.to_builtins(sessions.read_session(caller, arguments)))
    elif arguments.view == "outline":
        _print_outline(sessions.read_session(caller, arguments))
    else:
        _print_session(sessions.read_conversation(caller, arguments))


def _print_memory(memory: MemoryDetail, message: Message | None) -> None:
    click.echo(f"{bold(one_line(memory.subject))}\n{dim('when'.ljust(14))}{local(memory.occurred_at)}")
    # As in the JSON, a field that has its default value is left out.
    fields = msgspec.to_builtins(memory)
    if memory.abandoned:
        click.echo(dim("abandoned".ljust(14)) + "it was rewound or refused")
    for name in _FIELDS:
        if value := fields.get(name):
            click.echo(dim(name.ljust(14)) + one_line(", ".join(value) if isinstance(value, list) else value))
    click.echo()
    if message:
        _print_text(message)
    else:
        click.echo(plain(memory.content))
    versions = [("In conflict with version", rival) for rival in memory.conflicts]
    for label, earlier in (*versions, *(("Version", earlier) for earlier in memory.history or ())):
        heading = f"{label} {earlier.version}, {local(earlier.occurred_at)}"
        if earlier.author:
            heading += f", by {one_line(earlier.author)}"
        click.echo(f"\n{bold(heading)}  {dim(one_line(earlier.id))}\n{plain(earlier.content)}")
    if memory.related:
        click.echo(f"\n{bold('Related')}")
        for note in memory.related:
            click.echo(f"{dim(one_line(note.id))}  {one_line(note.subject)}")


def _print_session(session: ConversationPage) -> None:
    _print_title(session)
    for message in session.messages:
        _print_speaker(message)
        _print_text(message)


def _print_outline(session: SessionPage) -> None:
    _print_title(session)
    for turn in session.messages:
        _print_speaker(turn)
        click.echo(plain(turn.content) + (dim(" […]") if turn.shortened else ""))
        if turn.interim:
            click.echo(dim("[not a conclusion]"))
        if turn.actions:
            failures = f", {turn.failures} failed" if turn.failures else ""
            click.echo(dim(one_line(f"[{counted(turn.actions, 'action')}{failures}] {', '.join(turn.files)}")))


def _print_title(session: ConversationPage | SessionPage) -> None:
    click.echo(f"{bold(one_line(session.title))}\n{dim(one_line(session.resume or session.session_id))}")
    if session.author:
        click.echo(f"A session of the teammate {one_line(session.author)}")


def _print_speaker(message: Message | Turn) -> None:
    who = f"{message.kind} (subagent)" if message.subagent else message.kind
    if message.abandoned:
        who += ", abandoned"
    heading = click.style(who, fg="green" if message.kind == "prompt" else "cyan", bold=True)
    click.echo(f"\n{heading}  {dim(local(message.occurred_at) + '  ' + one_line(message.id))}")


def _print_text(message: Message) -> None:
    for passage in message.passages:
        _print_gap(passage.missing_before)
        click.echo(plain(passage.text))
    _print_gap(message.missing_after)


def _print_gap(chunks: int) -> None:
    if chunks:
        click.echo(dim(f"[{counted(chunks, 'part')} of this message {'was' if chunks == 1 else 'were'} forgotten]"))
