"""The server command that a client is told to run, and how to recognise it in the client's settings."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from logs.errors import BadInput, RecallError
from logs.paths import expanded
from logs.store import Store

NAME = "local-recall"
AS_MODULE = ["-P", "-m", "recall"]
_CLIENT_TIMEOUT_SECONDS = 60


class ServerEntry(NamedTuple):
    """An MCP server in a client's settings."""

    argv: list[str]
    env: dict[str, str]

    @classmethod
    def parse(cls, entry: Any) -> "ServerEntry | None":
        """Return the server that a value in the settings describes, or None if it is no object."""
        if not isinstance(entry, dict):
            return None
        arguments, env = entry.get("args"), entry.get("env")
        argv = [entry.get("command") or entry.get("url") or "", *(arguments if isinstance(arguments, list) else ())]
        return cls(list(map(str, argv)), {k: str(v) for k, v in env.items()} if isinstance(env, dict) else {})

    @property
    def is_ours(self) -> bool:
        return own_arguments(self.argv)[:1] == ["serve"]

    @property
    def store(self) -> str | None:
        return self.env.get("LOCAL_RECALL_HOME")

    def shown(self) -> str:
        return shlex.join(self.argv)

    def as_table(self) -> dict[str, Any]:
        return {"command": self.argv[0], "args": self.argv[1:], "env": self.env}

    def add_arguments(self) -> list[str]:
        """Return the arguments of `claude mcp add` and `codex mcp add` for this server."""
        return [NAME, *(f"--env={name}={value}" for name, value in self.env.items()), "--", *self.argv]


def launch_command() -> list[str]:
    """Return the command that runs this installation, by absolute path: a client may have another PATH."""
    folders = os.pathsep.join(os.path.dirname(os.path.abspath(path)) for path in (sys.executable, sys.argv[0]))
    script = shutil.which(NAME, path=folders)
    return [os.path.abspath(script)] if script else [sys.executable, *AS_MODULE]


def own_arguments(argv: Sequence[str]) -> list[str]:
    """Return the arguments of a command that runs any installation of local-recall, or none for another program."""
    if argv and re.split(r"[/\\]", argv[0])[-1].lower().removesuffix(".exe") == NAME:
        return list(argv[1:])
    return list(argv[4:]) if list(argv[1:4]) == AS_MODULE else []


def folder_variables(*variables: str) -> dict[str, str]:
    """Return those of these variables that are set, as absolute paths, and the store's if this shell moves it.

    They are written into the settings, because a client or a service may not inherit them.
    """
    folders = {name: str(expanded(name, os.environ[name]).absolute()) for name in variables if os.environ.get(name)}
    if os.environ.get("LOCAL_RECALL_HOME") or os.environ.get("XDG_DATA_HOME"):
        folders["LOCAL_RECALL_HOME"] = str(Store.locate().home)
    return folders


def wanted_server(present: ServerEntry | None, tools: str | None, *variables: str) -> ServerEntry:
    """Return the entry to install. It keeps the flags and variables that the user added to an earlier one."""
    earlier = present if present and present.is_ours else ServerEntry([NAME, "serve"], {})
    arguments = ["serve", "--tools", tools] if tools else own_arguments(earlier.argv)
    return ServerEntry([*launch_command(), *arguments], earlier.env | folder_variables(*variables))


def kept_as_text(server: ServerEntry, client: str, placeholders: str) -> ServerEntry:
    """Return the entry without any path of ours in which the client would replace a placeholder, such as `$HOME`.

    Most clients have no escape for these. The store is then written as a URI, in which `$` and `{` are encoded.
    """
    if found := re.search(placeholders, server.argv[0]):
        cause = f"{client} would take `{found[0]}` in {server.argv[0]} for the start of a variable"
        raise BadInput(f"{cause}: install local-recall in another folder")
    env = dict(server.env)
    for name, folder in folder_variables(*env).items():
        if env[name] == folder and re.search(placeholders, folder):
            if name == "LOCAL_RECALL_HOME":
                env[name] = Path(folder).as_uri()
            else:
                del env[name]  # the server can still inherit another client's variable
    return server._replace(env=env)


def describe_server_change(present: ServerEntry | None, wanted: ServerEntry | None) -> list[str]:
    if wanted is None:
        return [f"- server {NAME}"]
    variables = [f"LOCAL_RECALL_HOME={wanted.store}"] if wanted.store else []
    added = f"+ server {NAME}: {shlex.join([*variables, *wanted.argv])}"
    return [f"- server {NAME}: {present.shown()}", added] if present else [added]


def run_client(client: str, *arguments: str) -> str:
    """Run a client's own command, and return its output. Raise `RecallError` if it fails."""
    shown = shlex.join([Path(client).name, *arguments[:2]])
    try:
        process = subprocess.run(
            [client, *arguments],
            env=os.environ | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_CLIENT_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise RecallError(f"`{shown}` did not finish in {_CLIENT_TIMEOUT_SECONDS} s") from error
    if process.returncode:
        cause = " ".join((process.stderr or process.stdout).split())[-300:]
        raise RecallError(f"`{shown}` failed with exit code {process.returncode}: {cause}")
    return process.stdout
