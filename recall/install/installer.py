"""What the installer of each client must provide."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ClassVar, NamedTuple

from logs.problem import Problem

INSTALL_COMMAND = "local-recall install"


class InstallOptions(NamedTuple):
    """The flags of `install`. None keeps what an earlier run chose, or else takes the default."""

    tools: str | None = None
    prompt_hook: str | None = None


class SettingsChange(NamedTuple):
    """A change to one file, which is made only when `apply` is called."""

    path: Path
    description: list[str]
    """A line for each thing that is added (`+`) or removed (`-`)."""
    apply: Callable[[], None]


class InstallPlan(NamedTuple):
    """The changes that installing or uninstalling needs, and what to tell the user besides."""

    changes: list[SettingsChange]
    notes: list[str]


class Installer(ABC):
    """One client's user-wide settings. The constructor reads them, and raises `BadInput` if they cannot be used."""

    label: ClassVar[str]
    """The client's name in messages."""
    programs: ClassVar[tuple[str, ...]] = ()
    """The commands that start the client."""

    @classmethod
    @abstractmethod
    def files(cls) -> list[Path]:
        """Return the settings files that the installer reads. They need not exist."""

    @classmethod
    def is_found(cls) -> bool:
        """Tell whether the client is on this machine: its command is on PATH, or the folder of its settings exists."""
        return any(map(shutil.which, cls.programs)) or os.path.isdir(cls.files()[0].parent)

    @abstractmethod
    def is_installed(self) -> bool:
        """Tell whether the settings run local-recall in any way."""

    @abstractmethod
    def plan_install(self, options: InstallOptions) -> InstallPlan:
        """Return the changes that make the client run this installation: none if it does already. Change nothing."""

    @abstractmethod
    def plan_uninstall(self) -> InstallPlan:
        """Return the changes that take local-recall out of the settings and leave the rest. Change nothing."""

    @abstractmethod
    def problems(self) -> Iterator[Problem]:
        """Yield what is wrong with an earlier installation. Run no program."""


def check_program(runner: str, program: str, repair: str = INSTALL_COMMAND) -> Iterator[Problem]:
    """Yield a problem if a program cannot be run. `runner` names what runs it, such as "Codex's server"."""
    if shutil.which(program) is None:
        yield Problem(f"{runner} runs {program or 'nothing'}, which is missing or not executable", repair)
