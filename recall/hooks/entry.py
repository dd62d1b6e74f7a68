"""Runs `local-recall hook`. Exit code 2 would block the user's prompt, so this exits 0 whatever happens."""

import gc
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from logs import limits
from logs.errors import BadInput, RecallError
from recall.hooks.deadline import run_within_deadline

_USAGE = "usage: local-recall hook session-start|user-prompt-submit [--store FOLDER]"


def run_hook(argv: list[str]) -> NoReturn:
    # The process is mostly imports and ends in a moment, so collecting garbage would only cost time.
    gc.disable()
    try:
        if text := run_within_deadline(lambda: _prepare(argv)):
            sys.stdout.buffer.write(text.encode() + b"\n")
            sys.stdout.buffer.flush()
    finally:
        # A late thread may be anywhere, even in a read of standard input, so nothing waits for it.
        os._exit(0)


def _prepare(argv: list[str]) -> Callable[[], str]:
    """Do a hook's work, and return the last step, which delivers its text."""
    match argv:
        case [("session-start" | "user-prompt-submit") as event]:
            pass
        case [("session-start" | "user-prompt-submit") as event, "--store", folder]:
            os.environ["LOCAL_RECALL_HOME"] = folder
        case _:
            raise BadInput(_USAGE)
    # Imported here, so that the deadline covers them and a broken installation is only logged.
    from logs.projects import project_of
    from logs.store import Store
    from recall.service.caller import Caller
    from recall.service.diagnostic_log import start_event_log

    store = Store.locate()
    # Without usable settings or a store, failures go to standard error.
    with suppress(RecallError):
        start_event_log(store, "hook")
    given = _read_input()
    directory = os.environ.get("CLAUDE_PROJECT_DIR") or given.get("cwd") or os.getcwd()
    caller, session_id = Caller(store, project_of(directory), is_agent=True), given.get("session_id", "")
    if event == "session-start":
        from recall.hooks.session_start import session_brief

        brief = session_brief(caller, session_id, given.get("source", ""))
        return lambda: brief
    from recall.hooks.prompt import recall_for

    return recall_for(caller, given.get("prompt", ""), session_id).deliver


def _read_input() -> dict[str, str]:
    """Return the text fields of the client's JSON. A person who tries the hook in a terminal gives none."""
    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read(limits.LINE_BYTES)
    try:
        given: Any = json.loads(data.decode("utf-8-sig", errors="replace").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise BadInput("its input is not JSON") from error
    if not isinstance(given, dict):
        raise BadInput("its input is not a JSON object")
    return {name: text.encode(errors="replace").decode() for name, text in given.items() if isinstance(text, str)}
