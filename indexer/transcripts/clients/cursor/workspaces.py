"""Finds the project of a chat in Cursor's editor. Each version has recorded it in another place."""

import ntpath
import os
from pathlib import Path

from indexer.transcripts.client_database import DatabaseSignature, database_signature, reading
from indexer.transcripts.clients import editors
from indexer.transcripts.clients.cursor import tables
from indexer.transcripts.decoding import decode_object
from indexer.transcripts.events import JsonObject
from indexer.transcripts.source import BusyTranscript, UnreadableTranscript, entries_of, understood

DATABASE = "state.vscdb"

_read_at: dict[str, DatabaseSignature] = {}
_workspace_of_chat: dict[tuple[str, str], str] = {}


def folders_of(
    database: str, chat_id: str, chat: JsonObject, workspace_id: str | None, prompt: JsonObject
) -> list[str]:
    """Return the folders of a chat's workspace. `database` is the editor's, and `prompt` its first bubble."""
    identifier, storage = chat.get("workspaceIdentifier") or {}, _storage(database)
    if uri := identifier.get("uri"):
        return [editors.path_of(uri)]
    if uri := identifier.get("configPath"):
        return editors.folders_listed_in(editors.path_of(uri))
    if workspace_id := workspace_id or identifier.get("id"):
        return editors.workspace_folders(os.path.join(storage, workspace_id)) or _from_files(chat, prompt)
    unreadable: list[OSError] = []
    if (storage, chat_id) not in _workspace_of_chat:
        _read_workspaces(storage, unreadable)
    workspace = _workspace_of_chat.get((storage, chat_id))
    folders = (editors.workspace_folders(workspace) if workspace else []) or _from_files(chat, prompt)
    if not folders and unreadable:
        # It may be of a project that is left out.
        failure = BusyTranscript if isinstance(unreadable[0], BusyTranscript) else UnreadableTranscript
        raise failure(database, f"its project is unknown, because a workspace cannot be read ({unreadable[0]})")
    return folders


def any_listed(database: str) -> bool:
    """Tell whether this editor's workspaces list their chats, as far as `folders_of` has seen."""
    storage = _storage(database)
    return any(listed_in == storage for listed_in, _ in list(_workspace_of_chat))


def _storage(database: str) -> str:
    return str(Path(database).parents[1] / "workspaceStorage")


def _read_workspaces(storage: str, unreadable: list[OSError]) -> None:
    for workspace in entries_of(storage, unreadable):
        path = os.path.join(workspace.path, DATABASE)
        try:
            if (signature := database_signature(path)) is None or _read_at.get(path) == signature:
                continue
            with reading(path, tables.WORKSPACE_TABLES) as db, understood(path):
                listed = decode_object(tables.workspace_chats(db) or b"{}")
                chats = [chat["composerId"] for chat in listed.get("allComposers") or ()]
        except OSError as error:
            unreadable.append(error)
            continue
        _workspace_of_chat.update({(storage, chat_id): workspace.path for chat_id in chats})
        if signature.idle_seconds > 2:  # a later write could still leave the same signature
            _read_at[path] = signature


def _from_files(chat: JsonObject, prompt: JsonObject) -> list[str]:
    """Return the folders that a chat's files are in, for a chat whose workspace is gone."""
    if uris := prompt.get("workspaceUris"):
        return [editors.path_of(uri) for uri in uris]
    uris = [*(chat.get("allAttachedFileCodeChunksUris") or ()), *(chat.get("originalFileStates") or ())]
    paths = [editors.path_of(uri) for uri in uris if uri.startswith(("file:", "vscode-remote:"))]
    for attached in prompt.get("attachedFileCodeChunksMetadataOnly") or ():
        ending = "/" + attached.get("relativeWorkspacePath", "").replace("\\", "/")
        if path := next((path for path in paths if path.replace("\\", "/").endswith(ending)), None):
            return [path[: -len(ending)]]
    return [ntpath.dirname(paths[0])] if paths else []
