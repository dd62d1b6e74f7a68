"""Runs `local-recall hook`. Exit code 2 would block the user's prompt, so this exits 0 whatever happens."""

import gc
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from logs import limits
from logs.errors import BadInput, RecallError
from recall.hooks.clients import CLAUDE_CODE, EVENTS, PROMPT, PROTOCOLS, HookInput, parse_input
from recall.hooks.deadline import run_within_deadline

if TYPE_CHECKING:
    from recall.service.caller import Caller

_USAGE = f"usage: local-recall hook {'|'.join(EVENTS)} [--client {'|'.join(PROTOCOLS)}] [--store FOLDER]"


class HookArguments(NamedTuple):
    event: str
    client: str = CLAUDE_CODE
    """The client that the hook was installed for."""
    store: str | None = None

    @classmethod
    def parse(cls, argv: list[str]) -> "HookArguments | None":
        """Return what follows `local-recall hook`, or None if that is not an event with known flags."""
        flags = dict(zip(argv[1::2], argv[2::2], strict=False))
        client, store = flags.pop("--client", CLAUDE_CODE), flags.pop("--store", None)
        is_valid = len(argv) % 2 == 1 and argv[0] in EVENTS and client in PROTOCOLS and not flags
        return cls(argv[0], client, store) if is_valid else None


def run_hook(argv: list[str]) -> NoReturn:
    # The process is mostly imports and ends in a moment, so collecting garbage would only cost time.
    gc.disable()
    try:
        if output := hook_output(argv, _read_input):
            sys.stdout.buffer.write(output.encode() + b"\n")
            sys.stdout.buffer.flush()
    finally:
        # A late thread may be anywhere, even in a read of standard input, so nothing waits for it.
        os._exit(0)


def hook_output(argv: list[str], read_input: Callable[[], dict[str, Any]]) -> str:
    """Return what a hook prints, in the form of the client that runs it. Nothing is printed if there is no text."""
    run = _HookRun(argv, read_input)
    recalled = run_within_deadline(run.prepare)
    text = "\n".join(filter(None, (run.brief, recalled)))
    return run.printed(text) if text else ""


class _HookRun:
    def __init__(self, argv: list[str], read_input: Callable[[], dict[str, Any]]) -> None:
        self._argv, self._read_input = argv, read_input
        self.printed: Callable[[str], str] = str
        self.brief = ""
        """It is recorded as shown once it is made, so it is printed even if the search for the prompt is late."""

    def prepare(self) -> Callable[[], str]:
        """Do the hook's work, and return the last step, which delivers the memories for the prompt."""
        if (arguments := HookArguments.parse(self._argv)) is None:
            raise BadInput(_USAGE)
        if arguments.store is not None:
            os.environ["LOCAL_RECALL_HOME"] = arguments.store
        # Imported here, so that the deadline covers them and a broken installation is only logged.
        from logs.store import Store
        from recall.service.diagnostic_log import start_event_log

        # Without usable settings or a store, failures go to standard error.
        with suppress(RecallError):
            start_event_log(Store.locate(), "hook")
        given = parse_input(self._read_input(), arguments.client)
        protocol = PROTOCOLS[given.client]
        # Qwen Code also runs the prompt hook after each tool result, with an empty prompt.
        is_empty = arguments.event == PROMPT and not given.prompt
        if is_empty or given.is_subagent or arguments.event not in protocol.event_names:
            return lambda: ""
        self.printed = lambda text: protocol.printed(arguments.event, text)
        return self._answer(arguments, given)

    def _answer(self, arguments: HookArguments, given: HookInput) -> Callable[[], str]:
        from logs.projects import project_of
        from logs.store import Store
        from recall.hooks.session_state import SessionState
        from recall.service.caller import Caller

        store, protocol = Store.locate(), PROTOCOLS[given.client]
        caller = Caller(store, project_of(given.project_directory), is_agent=True, directory=given.working_directory)
        state = SessionState(store, given.session_id)
        source = given.source or ("startup" if given.client == CLAUDE_CODE else state.likely_source())
        if source == "resume" and not protocol.keeps_brief:
            source = "startup"
        if protocol.runs_other_hooks and not state.is_answered_by(arguments.client, arguments.event):
            return lambda: ""
        if arguments.event == PROMPT:
            if protocol.defers_brief and (deferred_source := state.take_deferred_brief()):
                self.brief = _brief(caller, given.session_id, deferred_source)
            from recall.hooks.prompt import recall_for

            return recall_for(caller, given.prompt, given.session_id).deliver
        if protocol.defers_brief:
            state.defer_brief(source)
        else:
            self.brief = _brief(caller, given.session_id, source)
        return lambda: ""


def _brief(caller: "Caller", session_id: str, source: str) -> str:
    from recall.hooks.session_start import session_brief

    return session_brief(caller, session_id, source)


def _read_input() -> dict[str, Any]:
    """Return the client's JSON. A person who tries the hook in a terminal gives none."""
    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read(limits.LINE_BYTES)
    try:
        given: Any = json.loads(data.decode("utf-8-sig", errors="replace").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise BadInput("its input is not JSON") from error
    if not isinstance(given, dict):
        raise BadInput("its input is not a JSON object")
    return given
