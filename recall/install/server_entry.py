"""What a client is told to run, and how to recognise it again."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from logs.errors import RecallError
from logs.paths import expanded
from logs.store import Store

NAME = "local-recall"
_AS_MODULE = ["-P", "-m", "recall"]
_CLIENT_SECONDS = 60


class Change(NamedTuple):
    place: Path
    what: list[str]
    apply: Callable[[], None]


class Server(NamedTuple):
    """An MCP server's entry, as both clients have it."""

    argv: list[str]
    env: dict[str, str]

    @classmethod
    def of(cls, entry: Any) -> "Server | None":
        if not isinstance(entry, dict):
            return None
        arguments, env = entry.get("args"), entry.get("env")
        argv = [entry.get("command") or entry.get("url") or "", *(arguments if isinstance(arguments, list) else ())]
        return cls(list(map(str, argv)), {k: str(v) for k, v in env.items()} if isinstance(env, dict) else {})

    @property
    def is_ours(self) -> bool:
        return own_arguments(self.argv)[:1] == ["serve"]

    def entry(self) -> dict[str, Any]:
        return {"command": self.argv[0], "args": self.argv[1:], "env": self.env}

    def add_arguments(self) -> list[str]:
        """What follows `mcp add` for either client."""
        return [NAME, *(f"--env={name}={value}" for name, value in self.env.items()), "--", *self.argv]


def program() -> list[str]:
    """This installation by absolute path, since a client started from a desktop has another PATH."""
    folders = os.pathsep.join(os.path.dirname(os.path.abspath(path)) for path in (sys.executable, sys.argv[0]))
    script = shutil.which(NAME, path=folders)
    return [os.path.abspath(script)] if script else [sys.executable, *_AS_MODULE]


def own_arguments(argv: Sequence[str]) -> list[str]:
    """The arguments to local-recall in a command line, wherever it is installed. Empty for another program."""
    if argv and re.split(r"[/\\]", argv[0])[-1].lower().removesuffix(".exe") == NAME:
        return list(argv[1:])
    return list(argv[4:]) if list(argv[1:4]) == _AS_MODULE else []


def chosen_folders(*variables: str) -> dict[str, str]:
    """The store, if this shell moves it, and these other folders: a client may not inherit the variables."""
    folders = {name: str(expanded(name, os.environ[name]).absolute()) for name in variables if os.environ.get(name)}
    if os.environ.get("LOCAL_RECALL_HOME") or os.environ.get("XDG_DATA_HOME"):
        folders["LOCAL_RECALL_HOME"] = str(Store.locate().home)
    return folders


def wanted_server(present: Server | None, tools: str | None, *variables: str) -> Server:
    """Flags and variables that the user added to an earlier entry are kept."""
    earlier = present if present and present.is_ours else Server([NAME, "serve"], {})
    arguments = ["serve", "--tools", tools] if tools else own_arguments(earlier.argv)
    return Server([*program(), *arguments], earlier.env | chosen_folders(*variables))


def server_news(present: Server | None, wanted: Server | None) -> list[str]:
    if wanted is None:
        return [f"- server {NAME}"]
    variables = (f"{name}={value}" for name, value in chosen_folders().items() if name in wanted.env)
    added = f"+ server {NAME}: {shlex.join([*variables, *wanted.argv])}"
    return [f"- server {NAME}: {shlex.join(present.argv)}", added] if present else [added]


def run_client(client: str, *arguments: str) -> str:
    shown = shlex.join([Path(client).name, *arguments[:2]])
    try:
        done = subprocess.run(
            [client, *arguments],
            env=os.environ | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_CLIENT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise RecallError(f"`{shown}` did not finish in {_CLIENT_SECONDS} s") from error
    if done.returncode:
        cause = " ".join((done.stderr or done.stdout).split())[-300:]
        raise RecallError(f"`{shown}` failed with exit code {done.returncode}: {cause}")
    return done.stdout
