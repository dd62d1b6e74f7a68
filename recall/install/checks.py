"""Whether what `install` wrote still works."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from xml.parsers.expat import ExpatError

from logs.db.problems import Problem
from logs.errors import BadInput
from recall.install import claude, codex
from recall.install.claude_hooks import EVENTS, argv_of
from recall.install.server_entry import NAME
from recall.install.service import local_service

_INSTALL = "local-recall install"


def wiring_problems() -> list[Problem]:
    """A client that was never wired has none. Reads files, and runs nothing."""
    found = list(_of_service())
    for paths, check in ((claude.files(), _of_claude), ([codex.config_file()], _of_codex)):
        try:
            found += check()
        except BadInput as error:
            if any(map(_mentions_us, paths)):
                found.append(Problem(str(error).replace(", so nothing was changed", ""), "correct that file"))
    return found


def is_installed() -> bool:
    """Return whether any client's user-wide settings run local-recall. An unreadable one counts if it names us."""
    try:
        client = claude.ClaudeCode()
        return bool(client.server or client.handlers or client.plugin or codex.Codex().server)
    except BadInput:
        return any(map(_mentions_us, (*claude.files(), codex.config_file())))


def _of_claude() -> Iterator[Problem]:
    client = claude.ClaudeCode()
    server, settings = client.server, client.settings.path
    if not (server or client.handlers or client.plugin):
        return
    if client.settings.data.get("disableAllHooks"):
        yield Problem(f"{settings} turns all hooks off, so nothing is recalled unasked", 'remove "disableAllHooks"')
    if client.plugin:
        yield from _missing("Claude Code's plugin", NAME, "put the folder of local-recall on PATH")
        if server or client.handlers:
            problem = f"Claude Code runs local-recall twice: by the plugin {client.plugin}, and by `install`"
            yield Problem(problem, "local-recall uninstall --client claude")
        return
    if server is None:
        yield Problem(f"Claude Code has the hooks, but no server {NAME} in {client.state.path}", _INSTALL)
    elif not server.is_ours and "serve" not in server.argv:
        yield Problem(f"Claude Code's server {NAME} is another program: {shlex.join(server.argv)}", _INSTALL)
    else:
        yield from _missing("Claude Code's server", server.argv[0], _INSTALL)
    for event in EVENTS:
        handlers = client.handlers.get(event, [])
        if len(handlers) != 1:
            yield Problem(f"{settings} has {len(handlers) or 'no'} {event} hooks for local-recall", _INSTALL)
        for argv in filter(None, map(argv_of, handlers)):
            yield from _missing(f"Claude Code's {event} hook", argv[0], _INSTALL)
            if server and server.env.get("LOCAL_RECALL_HOME") != (argv[-1] if "--store" in argv else None):
                yield Problem(f"Claude Code's {event} hook and its server name different stores", _INSTALL)


def _of_codex() -> Iterator[Problem]:
    if server := codex.Codex().server:
        yield from _missing("Codex's server", server.argv[0], _INSTALL)


def _of_service() -> Iterator[Problem]:
    service, repair = local_service(), f"{_INSTALL} --service"
    if service.path.is_file():
        try:
            yield from _missing("The service", service.installed_program(), repair)
        except (OSError, ValueError, LookupError, TypeError, ExpatError):
            yield Problem(f"{service.path} does not say what to run", repair)


def _missing(user: str, program: str, repair: str) -> Iterator[Problem]:
    if shutil.which(program) is None:
        yield Problem(f"{user} runs {program or 'nothing'}, which is missing or not executable", repair)


def _mentions_us(path: Path) -> bool:
    try:
        return NAME.encode() in path.read_bytes()
    except OSError:
        return False
