"""The file that makes systemd, launchd or Windows run `local-recall daemon`. Starting it is left to the user."""

import json
import os
import plistlib
import re
import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.parsers.expat import ExpatError

from logs import shell
from logs.durable import write_durably
from logs.paths import folder_in
from logs.problem import Problem
from recall.install.installer import INSTALL_COMMAND, InstallPlan, SettingsChange, check_program
from recall.install.server_entry import AS_MODULE, NAME, folder_variables, launch_command
from recall.service.recording import client_home_variables

_RESTART_SECONDS = 10


class DaemonService(ABC):
    """The daemon's file for one service manager."""

    path: Path
    start_command: str
    stop_command: str

    @abstractmethod
    def definition(self, argv: list[str], env: dict[str, str]) -> bytes:
        """Return the content of a file that runs this command with these variables."""

    @abstractmethod
    def installed_program(self) -> str:
        """Return the program that the existing file runs."""

    def daemon_command(self) -> list[str]:
        return [*launch_command(), "daemon"]

    def search_path(self) -> dict[str, str]:
        """Return the PATH that the daemon needs. A service gets a bare one, and distilling runs `claude` and `node`."""
        folders = [os.path.dirname(found) for name in ("claude", "node") if (found := shutil.which(name))]
        return {"PATH": os.pathsep.join(dict.fromkeys([*folders, *os.defpath.split(os.pathsep)]))} if folders else {}

    def plan_install(self) -> InstallPlan:
        argv = self.daemon_command()
        content = self.definition(argv, folder_variables(*client_home_variables(), "HF_HOME") | self.search_path())
        notes = [f"Start the service with: {self.start_command}"]
        if self.path.is_file() and self.path.read_bytes() == content:
            return InstallPlan([], notes)

        def apply() -> None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_durably(self.path, content, 0o644)

        return InstallPlan([SettingsChange(self.path, [f"+ service: {shlex.join(argv)}"], apply)], notes)

    def plan_uninstall(self) -> InstallPlan:
        if not self.path.is_file():
            return InstallPlan([], [])
        notes = [f"If the service is running, stop it with: {self.stop_command}"]
        return InstallPlan([SettingsChange(self.path, ["- service"], self._remove)], notes)

    def problems(self) -> Iterator[Problem]:
        """Yield what is wrong with the file, if there is one."""
        if not self.path.is_file():
            return
        repair = f"{INSTALL_COMMAND} --service"
        try:
            yield from check_program("The service", self.installed_program(), repair)
        except (OSError, ValueError, LookupError, TypeError, ExpatError):
            yield Problem(f"{self.path} does not say what to run", repair)

    def _remove(self) -> None:
        self.path.unlink()


class Systemd(DaemonService):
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
            f"ExecStart={' '.join(map(_quote_for_systemd, argv))}",
            *(f"Environment={_quote_for_systemd(f'{name}={value}')}" for name, value in env.items()),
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


class Launchd(DaemonService):
    def __init__(self) -> None:
        self.path = Path.home() / "Library" / "LaunchAgents" / f"{NAME}.plist"
        self.start_command = f"launchctl bootstrap gui/$(id -u) {shlex.quote(str(self.path))}"
        self.stop_command = f"launchctl bootout gui/$(id -u)/{NAME}"

    def definition(self, argv: list[str], env: dict[str, str]) -> bytes:
        agent = {"Label": NAME, "ProgramArguments": argv, "EnvironmentVariables": env, "RunAtLoad": True}
        return plistlib.dumps(agent | {"KeepAlive": {"SuccessfulExit": False}, "ThrottleInterval": _RESTART_SECONDS})

    def installed_program(self) -> str:
        return str(plistlib.loads(self.path.read_bytes())["ProgramArguments"][0])


class StartupScript(DaemonService):
    """A script in Windows' Startup folder. A scheduled task could not be given variables."""

    def __init__(self) -> None:
        roaming = folder_in("APPDATA", "~/AppData/Roaming")
        self.path = roaming / "Microsoft" / "Windows" / "Start Menu" / "Programs" / "Startup" / f"{NAME}.cmd"
        self.start_command = shell.command_line([str(self.path)])
        self.stop_command = f"taskkill /F /PID ({NAME} status --json | ConvertFrom-Json).leader.host_pid"

    def daemon_command(self) -> list[str]:
        # pythonw.exe opens no console window.
        return [os.path.join(os.path.dirname(sys.executable), "pythonw.exe"), *AS_MODULE, "daemon"]

    def search_path(self) -> dict[str, str]:
        return {}  # the script gets the user's own

    def definition(self, argv: list[str], env: dict[str, str]) -> bytes:
        lines = [
            "@echo off",
            "setlocal DisableDelayedExpansion",
            # What follows is read as UTF-8.
            "chcp 65001 >nul",
            *(f'set "{name}={value}"' for name, value in env.items()),
            f'start "" "{argv[0]}" {" ".join(argv[1:])}',
        ]
        # Within quotes only `%` is special, and no path on Windows has a quote in it.
        return "".join(f"{line}\r\n" for line in lines).replace("%", "%%").encode()

    def installed_program(self) -> str:
        line = re.search(r'^start "" "(.+?)"', self.path.read_text(encoding="utf-8"), re.MULTILINE)
        return line[1].replace("%%", "%") if line else ""


def local_service() -> DaemonService:
    """Return this platform's service."""
    services: dict[str, Callable[[], DaemonService]] = {"darwin": Launchd, "win32": StartupScript}
    return services.get(sys.platform, Systemd)()


def _quote_for_systemd(text: str) -> str:
    """Quote one word of a unit file. systemd reads C escapes within quotes, and expands `%` everywhere."""
    return (text if re.fullmatch(r"[\w/.=:%-]+", text) else json.dumps(text, ensure_ascii=False)).replace("%", "%%")
