"""`local-recall hook`. Exit code 2 would block the user's prompt, so this exits 0 whatever happens."""

import gc
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from logs import limits
from logs.errors import BadInput, RecallError
from recall.hooks.deadline import in_time

_USAGE = "usage: local-recall hook session-start|user-prompt-submit [--store FOLDER]"


def run_hook(argv: list[str]) -> NoReturn:
    # The process is mostly imports, and over in a moment.
    gc.disable()
    try:
        if text := in_time(lambda: _prepare(argv)):
            sys.stdout.buffer.write(text.encode() + b"\n")
            sys.stdout.buffer.flush()
    finally:
        # A late thread may be anywhere, even in a read of standard input, so nothing waits for it.
        os._exit(0)


def _prepare(argv: list[str]) -> Callable[[], str]:
    match argv:
        case [("session-start" | "user-prompt-submit") as event]:
            pass
        case [("session-start" | "user-prompt-submit") as event, "--store", folder]:
            os.environ["LOCAL_RECALL_HOME"] = folder
        case _:
            raise BadInput(_USAGE)
    # Imported here, so that the deadline covers them and a broken installation is only logged.
    from logs.event_log import start_logging
    from logs.projects import project_of
    from logs.settings import load_settings
    from logs.store import Store
    from recall.service.caller import Caller

    store = Store.locate()
    # Without usable settings or a store, failures go to standard error.
    with suppress(RecallError):
        start_logging(store, "hook", load_settings(store))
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
    """The text fields of the client's JSON. A person who tries the hook in a terminal gives none."""
    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read(limits.LINE_BYTES)
    try:
        given: Any = json.loads(data.decode("utf-8-sig", errors="replace").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise BadInput("its input is not JSON") from error
    if not isinstance(given, dict):
        raise BadInput("its input is not a JSON object")
    return {name: text.encode(errors="replace").decode() for name, text in given.items() if isinstance(text, str)}
