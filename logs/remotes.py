"""Reads a repository's git remote, and reduces it to a form that every clone shares and that holds no credential."""

import os
import re
from contextlib import suppress

from logs.projects import project_of

_CONFIG_BYTES = 1 << 20
_MAX_ADDRESS_CHARS = 2000
_SECTION = re.compile(r'^[ \t]*\[remote[ \t]+"(.*?)"\]((?:.|\n(?![ \t]*\[))*)', re.MULTILINE | re.IGNORECASE)
_URL = re.compile(r'^[ \t]*url[ \t]*=[ \t]*(?:"([^"\n]*)"|([^#;\n]*))', re.MULTILINE | re.IGNORECASE)
_SCHEME = re.compile(r"(?:\w+::)?[\w+.-]+://")
# A password can hold any character, so everything goes up to the last @ that a host follows.
_USER = re.compile(r".*[^/]@(?=(?:[\w.-]+|\[[\w:.]+\])[:/])")
_HOST_AND_PATH = re.compile(r"([\w.-]+|\[[\w:.]+\])(:\d*(?=/))?[:/]([^?#]*)")
_IS_LOCAL = re.compile(r"file://|[A-Za-z]:[/\\]|[^:]*(?:[/\\]|$)")


def remote_of(folder: str) -> str | None:
    """Return the normalized remote of the repository at this root: `origin`, or else its first remote.

    A clone of a repository on this machine has that repository's remote or, if it has none, its path.
    """
    address = _address_in(folder)
    if address is None or not _IS_LOCAL.match(address):
        return address and normalized_remote(address)
    source = os.path.realpath(os.path.join(folder, address.removeprefix("file://").replace("\0", "")))
    root = os.path.dirname(source) if os.path.basename(source) == ".git" else source
    if os.path.exists(os.path.join(root, ".git")):
        root = project_of(root)
    return normalized_remote(_address_in(root) or "") or root


def normalized_remote(address: str) -> str | None:
    """Return `host/path` in lower case, without scheme, user, password, port, query or `.git`.

    Return None for a path on this machine, and for whatever else is not the address of a repository on a host.
    """
    address = address.strip()
    if len(address) > _MAX_ADDRESS_CHARS or _IS_LOCAL.match(address) or re.search(r"[\s\0]", address):
        return None
    scheme = _SCHEME.match(address)
    rest = address[scheme.end() :] if scheme else address
    if user := _USER.match(rest):
        rest = rest[user.end() :]
    if not (parts := _HOST_AND_PATH.match(rest)) or parts[3].startswith(":"):
        return None
    # Without a scheme there is no port: `host:2024/shop` names the folder 2024.
    path = parts[3] if scheme or not parts[2] else f"{parts[2][1:]}/{parts[3]}"
    path = path.lower().strip("/").removesuffix(".git").rstrip("/")
    return f"{parts[1].lower()}/{path}" if path else None


def _address_in(folder: str) -> str | None:
    addresses: dict[str, str] = {}
    for name, body in _SECTION.findall(_config_text(folder)):
        if url := _URL.search(body):
            addresses.setdefault(name, (url[1] or url[2] or "").strip().replace("\\\\", "\\"))
    return addresses.get("origin") or next(iter(addresses.values()), None) or None


def _config_text(folder: str) -> str:
    """Return the repository's `config` file, or "" if there is none that can be read."""
    git_dir = os.path.join(folder, ".git")
    with suppress(OSError, ValueError):
        if os.path.isfile(git_dir):
            git_dir = os.path.join(folder, _read(git_dir).removeprefix("gitdir:").strip())
        elif os.path.isfile(os.path.join(folder, "HEAD")) and not os.path.isdir(git_dir):
            git_dir = folder
        if os.path.isfile(config := os.path.join(git_dir, "config")):
            return _read(config)
    return ""


def _read(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(_CONFIG_BYTES)
