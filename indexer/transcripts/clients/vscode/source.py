"""Finds the chats of VS Code, and reads each as its requests and their responses."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from indexer.transcripts.chats import Chat, ChatMessage, ChatSource, Unfinished
from indexer.transcripts.clients import editors
from indexer.transcripts.clients.vscode import op_log, responses
from indexer.transcripts.decoding import read_object
from indexer.transcripts.events import INJECTED, Event, JsonObject, Said, Where
from indexer.transcripts.source import Transcript, entries_of
from logs import clock

_EDITIONS = ("Code", "Code - Insiders", "VSCodium")
_IN_WORKSPACE, _WITHOUT_WORKSPACE = "chatSessions", "emptyWindowChatSessions"
_COMPLETE, _FAILED = 1, 3
# A response that is under way is saved as a cancelled one, and can wait hours for the user's permission.
_GIVEN_UP_AFTER_SECONDS = 86_400


class VSCode(ChatSource):
    client = "vscode"
    version = 1
    other_variables = editors.APP_DATA_VARIABLES

    def home(self) -> Path:
        return self.folders()[0]

    def folders(self) -> list[Path]:
        return [editors.app_data_folder() / edition / "User" for edition in _EDITIONS]

    def transcripts(self, folder: str, unreadable: list[OSError]) -> Iterator[Transcript]:
        files = (entry.path for chats in _chat_folders(folder, unreadable) for entry in entries_of(chats, unreadable))
        return self.transcripts_among(files, unreadable)

    def is_transcript(self, path: str) -> bool:
        # The `.json` form stays behind when a chat goes on as `.jsonl`.
        return path.endswith(".jsonl") or (path.endswith(".json") and not os.path.exists(path + "l"))

    def watched(self, folder: str) -> list[str]:
        return editors.most_recent(_chat_folders(folder, []))

    @contextmanager
    def chat(self, transcript: Transcript) -> Iterator[Chat]:
        path = Path(transcript.file)
        is_log = path.suffix == ".jsonl"
        saved = op_log.replay(str(path)) if is_log else op_log.Replayed(read_object(str(path)), {}, False)
        folders = editors.workspace_folders(str(path.parents[1])) if path.parent.name == _IN_WORKSPACE else []
        cwd, *other_folders = folders or [""]
        session_id = str(saved.document.get("sessionId") or path.stem)
        where = Where(session_id, "", cwd, None, _time(saved.document, "creationDate"))
        is_given_up = time.time() - transcript.seen.mtime_ns / 1e9 > _GIVEN_UP_AFTER_SECONDS
        messages = [ChatMessage(f"line {n}", partial(iter, [reason])) for n, reason in saved.skipped.items()]
        requests = [request for request in saved.document["requests"] if isinstance(request, dict)]
        for number, request in enumerate(requests, 1):
            name = request.get("requestId") or f"{where.session_id} {number}"
            is_undone = bool(request.get("shouldBeRemovedOnSend") or request.get("isHidden"))
            # One save is several lines, of which the result can come before the end of the response.
            is_whole = number < len(requests) or is_given_up or (_has_ended(request) and not saved.is_cut_short)
            at = where._replace(timestamp=_time(request, "timestamp") or where.timestamp)
            messages.append(ChatMessage(name, partial(_prompt, request, at, name), is_undone))
            messages.append(ChatMessage(f"{name} response", partial(_response, request, at, name, is_whole), is_undone))
        title = saved.document.get("customTitle") or saved.document.get("computedTitle") or ""
        yield Chat(where, messages, title, drops_undone=not saved.skipped, other_folders=other_folders)


def _chat_folders(user_folder: str, unreadable: list[OSError]) -> Iterator[str]:
    yield os.path.join(user_folder, "globalStorage", _WITHOUT_WORKSPACE)
    for workspace in entries_of(os.path.join(user_folder, "workspaceStorage"), unreadable):
        yield os.path.join(workspace.path, _IN_WORKSPACE)


def _time(record: JsonObject, field: str) -> str:
    milliseconds = record.get(field)
    return clock.from_epoch_ms(milliseconds) if isinstance(milliseconds, int) and milliseconds > 0 else ""


def _has_ended(request: JsonObject) -> bool:
    state = (request.get("modelState") or {}).get("value")
    return request.get("result") is not None or state in (_COMPLETE, _FAILED) or bool(request.get("isCanceled"))


def _typed(request: JsonObject) -> str:
    message = request["message"]
    return message if isinstance(message, str) else str(message["text"])


def _prompt(request: JsonObject, where: Where, name: str) -> Iterator[Event]:
    # A button, such as "Continue", also sends a request.
    is_typed = not request.get("confirmation") and not request.get("isSystemInitiated")
    yield Said(where, f"{name} {_typed(request)}", "prompt", _typed(request)) if is_typed else INJECTED


def _response(request: JsonObject, where: Where, name: str, is_whole: bool) -> Iterator[Event]:
    if not is_whole:
        raise Unfinished
    return responses.events(request, where, f"{name} {_typed(request)}")
