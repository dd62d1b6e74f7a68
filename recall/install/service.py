"""The file that makes systemd or launchd run `local-recall daemon`. Starting it is left to the user."""

import json
import os
import plistlib
import re
import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from logs.durable import write_durably
from logs.errors import BadInput
from recall.install.server_entry import NAME, Change, chosen_folders, program

_RESTART_SECONDS = 10


class Service(ABC):
    path: Path
    start_command: str
    stop_command: str

    @abstractmethod
    def definition(self, argv: list[str], env: dict[str, str]) -> bytes: ...

    @abstractmethod
    def installed_program(self) -> str: ...

    def install(self) -> list[Change]:
        argv, env = [*program(), "daemon"], chosen_folders("CLAUDE_CONFIG_DIR", "CODEX_HOME", "HF_HOME")
        # A service gets a bare PATH, and distilling runs `claude`, which may need `node`.
        folders = [os.path.dirname(found) for name in ("claude", "node") if (found := shutil.which(name))]
        if folders:
            env["PATH"] = os.pathsep.join(dict.fromkeys([*folders, *os.defpath.split(os.pathsep)]))
        content = self.definition(argv, env)
        if self.path.is_file() and self.path.read_bytes() == content:
            return []

        def apply() -> None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_durably(self.path, content, 0o644)

        return [Change(self.path, [f"+ service: {shlex.join(argv)}"], apply)]

    def uninstall(self) -> list[Change]:
        return [Change(self.path, ["- service"], self._remove)] if self.path.is_file() else []

    def _remove(self) -> None:
        self.path.unlink()


class Systemd(Service):
    def __init__(self) -> None:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.path = config / "systemd" / "user" / f"{NAME}.service"
        self.start_command = f"systemctl --user daemon-reload && systemctl --user enable --now {NAME}"
        self.stop_command = f"systemctl --user stop {NAME}"

    def definition(self, argv: list[str], env: dict[str, str]) -> bytes:
        lines = [
            "[Unit]",
            "Description=local-recall: memory for coding agents",
            "",
            "[Service]",
            f"ExecStart={' '.join(map(_unit_word, argv))}",
            *(f"Environment={_unit_word(f'{name}={value}')}" for name, value in env.items()),
            "Restart=on-failure",
            f"RestartSec={_RESTART_SECONDS}",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def installed_program(self) -> str:
        line = re.search(r"^ExecStart=(.+)", os.fsdecode(self.path.read_bytes()), re.MULTILINE)
        return shlex.split(line[1])[0].replace("%%", "%") if line else ""

    def _remove(self) -> None:
        (self.path.parent / "default.target.wants" / self.path.name).unlink(missing_ok=True)
        super()._remove()


class Launchd(Service):
    def __init__(self) -> None:
        self.path = Path.home() / "Library" / "LaunchAgents" / f"{NAME}.plist"
        self.start_command = f"launchctl bootstrap gui/$(id -u) {shlex.quote(str(self.path))}"
        self.stop_command = f"launchctl bootout gui/$(id -u)/{NAME}"

    def definition(self, argv: list[str], env: dict[str, str]) -> bytes:
        agent = {"Label": NAME, "ProgramArguments": argv, "EnvironmentVariables": env, "RunAtLoad": True}
        return plistlib.dumps(agent | {"KeepAlive": {"SuccessfulExit": False}, "ThrottleInterval": _RESTART_SECONDS})

    def installed_program(self) -> str:
        return str(plistlib.loads(self.path.read_bytes())["ProgramArguments"][0])


def local_service() -> Service:
    """On Windows its file never exists, so there is nothing to check or remove."""
    return Launchd() if sys.platform == "darwin" else Systemd()


def check_supported() -> None:
    if os.name == "nt":
        raise BadInput("--service needs systemd or launchd: on Windows, run `local-recall daemon` from Task Scheduler")


def _unit_word(text: str) -> str:
    """systemd reads C escapes within quotes, and expands `%` everywhere."""
    return (text if re.fullmatch(r"[\w/.=:%-]+", text) else json.dumps(text, ensure_ascii=False)).replace("%", "%%")
