"""Checks on paths that people and agents give in settings and arguments."""

import os
from pathlib import Path

from logs.errors import BadInput

_LONGEST_PATH_CHARS, _LONGEST_NAME_CHARS = 4095, 255


def check_path(name: str, text: str) -> None:
    """Refuse a text that no file system takes as a path. `name` is the setting or argument that holds it."""
    if "\0" in text:
        raise BadInput(f"{name} has a NUL character in it")
    try:
        os.fsencode(text)
    except UnicodeEncodeError as error:
        raise BadInput(f"{name} has a character that a path cannot hold") from error
    if len(text) > _LONGEST_PATH_CHARS or any(len(part) > _LONGEST_NAME_CHARS for part in Path(text).parts):
        raise BadInput(f"{name} is too long for a path")


def path_of_uri(uri: str) -> str:
    """Return the path that a `file:` URI names on this machine."""
    from urllib.parse import unquote, urlsplit
    from urllib.request import url2pathname  # slow to import, and most processes never need it

    parts = urlsplit(uri)
    host = "" if parts.netloc in ("", "localhost") else f"//{unquote(parts.netloc)}"
    # Editors escape the colon of a drive, which `url2pathname` would then not recognise.
    return url2pathname(host + parts.path.replace("%3A", ":").replace("%3a", ":"))


def expanded(name: str, text: str) -> Path:
    """Return a checked path with its `~` expanded. As in a shell, `~name` stays as it is if there is no such user."""
    check_path(name, text)
    return Path(os.path.expanduser(text))


def folder_in(variable: str, default: str) -> Path:
    """Return the absolute folder that an environment variable names, or else `default`."""
    return expanded(variable, os.environ.get(variable) or default).absolute()
