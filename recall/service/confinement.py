"""Keeps the paths of other projects out of the messages that a confined agent gets."""

import re

from logs.settings import PROJECT_FILE
from recall.service.caller import Caller

# A separator that follows no name. The two slashes of a web address start no path.
_PATH_START = re.compile(r"(?<![\w/\\.])(?:[A-Za-z]:)?[/\\](?![/\s])")
_WITHHELD = "[the rest is withheld by the `confine` setting; the user can run `local-recall doctor`]"


def without_other_projects(caller: Caller, message: str) -> str:
    """Return a message about the store as the caller may see it.

    For a confined agent, it is cut at the first path that is neither the agent's project nor in the store. A path can
    hold spaces, so there is no telling where it ends. A path below the project may be another project, so it is cut.
    """
    if not _PATH_START.search(message) or not caller.is_confined():
        return message
    project, store = re.escape(caller.project), re.escape(str(caller.store.home))
    own = re.compile(rf"(?:{project}(?:[/\\]{re.escape(PROJECT_FILE)})?|{store})(?=[:,'\"]|$| is )|{store}[/\\]")
    position = 0
    while path := _PATH_START.search(message, position):
        if not (allowed := own.match(message, path.start())):
            return message[: path.start()] + _WITHHELD
        position = allowed.end()
    return message
