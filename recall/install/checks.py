"""Checks whether what `install` wrote still works. It reads files, and runs nothing."""

from contextlib import suppress

from logs.errors import BadInput
from logs.problem import Problem
from recall.install.daemon_service import local_service
from recall.install.installer import Installer
from recall.install.registry import INSTALLERS
from recall.install.server_entry import NAME
from recall.install.settings_file import NOTHING_CHANGED


def installation_problems() -> list[Problem]:
    """Return what is wrong with the service and the clients. A client without local-recall has no problems."""
    problems = list(local_service().problems())
    for installer in INSTALLERS.values():
        try:
            problems += installer().problems()
        except BadInput as error:
            if files_mention_local_recall(installer):
                problems.append(Problem(str(error).replace(NOTHING_CHANGED, ""), "correct that file"))
    return problems


def is_installed() -> bool:
    """Tell whether any client's user-wide settings run local-recall. A broken file counts if it names it."""
    return any(map(_is_installed_in, INSTALLERS.values()))


def _is_installed_in(installer: type[Installer]) -> bool:
    try:
        return installer().is_installed()
    except BadInput:
        return files_mention_local_recall(installer)


def files_mention_local_recall(installer: type[Installer]) -> bool:
    """Tell whether a client's files, which may be too damaged to parse, have our name in them."""
    for path in installer.files():
        # A file that is missing or unreadable mentions nothing.
        with suppress(OSError):
            if NAME.encode() in path.read_bytes():
                return True
    return False
