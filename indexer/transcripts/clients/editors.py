"""What VS Code and the editors that are built on it have in common: their folders, workspaces and URIs."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from indexer.transcripts.beside import cached_by_file
from indexer.transcripts.decoding import read_object
from indexer.transcripts.events import JsonObject
from indexer.transcripts.source import SHAPE_ERRORS, UnreadableTranscript
from logs import jsonc
from logs.paths import folder_in

APP_DATA_VARIABLES = ("XDG_CONFIG_HOME", "APPDATA")

_MOST_WATCHED = 32
_DRIVE = re.compile(r"/[A-Za-z]:(/|$)")


def app_data_folder() -> Path:
    """Return the folder in which desktop programs keep their data on this system."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    if sys.platform == "win32":
        return folder_in("APPDATA", "~/AppData/Roaming")
    return folder_in("XDG_CONFIG_HOME", "~/.config")


def path_of(uri: str | JsonObject) -> str:
    """Return the path that a URI names, given as text or in parts.

    It is spelled as on the system that it is from, which for a remote workspace is not this one.
    """
    if isinstance(uri, str):
        parts = urlsplit(uri)
        scheme, host, path = parts.scheme, parts.netloc, unquote(parts.path)
    else:
        scheme, host, path = uri.get("scheme", "file"), uri.get("authority", ""), uri.get("path") or uri["fsPath"]
    if _DRIVE.match(path):
        return path[1].upper() + path[2:].replace("/", "\\")
    return f"//{host}{path}".replace("/", "\\") if scheme == "file" and host else path


def workspace_folders(storage: str) -> list[str]:
    """Return the folders of the workspace that a folder in `workspaceStorage` is for. It may have none."""
    named = _read_workspace(os.path.join(storage, "workspace.json")) or {}
    if uri := named.get("folder"):
        return [path_of(uri)]
    return folders_listed_in(path_of(uri)) if (uri := named.get("workspace") or named.get("configuration")) else []


def folders_listed_in(workspace_file: str) -> list[str]:
    """Return the folders of a workspace that can have several or, if its file is gone, the folder that held that."""
    listed = _read_folders(workspace_file) or [""]
    return [os.path.normpath(os.path.join(os.path.dirname(workspace_file), folder)) for folder in listed]


def most_recent(folders: Iterable[str]) -> list[str]:
    """Return those of the folders that were changed last. Watching every project that was ever open costs too much."""
    times = {}
    for folder in folders:
        with suppress(OSError):  # the scan reports a folder that cannot be listed
            times[folder] = os.stat(folder).st_mtime_ns
    return sorted(sorted(times, key=times.__getitem__)[-_MOST_WATCHED:])


_read_workspace = cached_by_file(read_object)


@cached_by_file
def _read_folders(workspace_file: str) -> list[str]:
    try:
        folders = jsonc.loads(Path(workspace_file).read_text(encoding="utf-8-sig")).get("folders") or ()
        return [str(folder["path"]) if "path" in folder else path_of(folder["uri"]) for folder in folders]
    except SHAPE_ERRORS as error:
        # One of its folders may be a project that is left out.
        cause = f"its project is unknown, because {os.path.basename(workspace_file)} is damaged"
        raise UnreadableTranscript(workspace_file, cause) from error
