"""Writes a conversation as Cursor does, in each of its three forms."""

import hashlib
import json
from functools import partial

from tests.support.conversations.base import Conversation, new_id
from tests.support.conversations.database import DatabaseConversation
from tests.support.conversations.vscode import user_folder

KEY_VALUE = "(key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"


class CursorConversation(DatabaseConversation):
    """A chat in the editor."""

    client = "cursor"
    schema = f"""
        CREATE TABLE ItemTable {KEY_VALUE};
        INSERT INTO ItemTable VALUES ('cursorAuth/accessToken', 'hunter2');
        CREATE TABLE cursorDiskKV {KEY_VALUE}
    """
    on_conflict = ""

    def __init__(self, home, cwd=None, **fields):
        super().__init__(home, cwd)
        self.path = user_folder(home, "Cursor") / "globalStorage/state.vscdb"
        self.headers = []
        uri = {"scheme": "file", "path": "/" + self.cwd.as_posix().removeprefix("/")}
        self.record = {"createdAt": int(self.moment.timestamp()) * 1000, "workspaceIdentifier": {"uri": uri}} | fields
        self.update(fullConversationHeadersOnly=self.headers, status="none")

    def put(self, key, value):
        with self.database() as db:
            db.execute(f"INSERT INTO cursorDiskKV VALUES (?, ?) {self.on_conflict}", (key, json.dumps(value)))

    def update(self, **changes):
        self.record |= changes
        self.put(f"composerData:{self.session_id}", self.record)

    def bubble(self, kind, begun=None, **fields):
        """Lists a bubble, writes it with the fields `begun`, if any, and then finishes it."""
        self.headers.append(header := {"bubbleId": new_id(), "type": kind})
        key, common = f"bubbleId:{self.session_id}:{header['bubbleId']}", header | {"createdAt": self.tick()}
        self.update(status="generating")
        if begun:
            self.put(key, common | begun)
        self.finish(partial(self.put, key, common | fields))

    def end_turn(self):
        self.update(status="completed")

    def prompt(self, text):
        self.bubble(1, text=text)

    def think(self, text):
        self.bubble(2, {"thinking": {"text": text[:9]}}, thinking={"text": text})

    def reply(self, text):
        self.bubble(2, {"text": text[:3]}, text=text)

    def tool(self, name, arguments, result, **fields):
        call = {"name": name, "toolCallId": f"call_1\n{new_id()}", "rawArgs": json.dumps(arguments)}
        done = call | {"status": "completed", "result": json.dumps(result)} | fields
        self.bubble(2, {"toolFormerData": call | {"status": "loading"}}, toolFormerData=done)

    def command(self, command, output, failed=False):
        self.tool("run_terminal_cmd", {"command": command}, {"output": output, "exitCode": int(failed)})

    def edit(self, path, new_text):
        self.tool("search_replace", {"file_path": path, "old_string": "old", "new_string": new_text}, {})

    def title(self, text):
        self.update(name=text)

    def unknown(self):
        self.bubble(9)


class _AgentSteps:
    client = "cursor"

    def prompt(self, text):
        self.tick()
        time = f"{self.moment:%A, %b %d, %Y, %I:%M %p} (UTC)"
        told = f"<timestamp>{time}</timestamp>\n<user_query>\n{text}\n</user_query>"
        self.message("user", {"type": "text", "text": told})

    def reply(self, text):
        self.message("assistant", {"type": "text", "text": text})

    def edit(self, path, new_text):
        self.tool("StrReplace", {"path": str(self.cwd / path), "old_string": "old", "new_string": new_text}, "Done.")

    def unknown(self):
        self.message("hologram")


class CursorAgentConversation(_AgentSteps, DatabaseConversation):
    """A chat of `cursor-agent`."""

    schema = "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT); CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB)"

    def __init__(self, home, cwd=None):
        super().__init__(home, cwd)
        project = hashlib.md5(bytes(self.cwd)).hexdigest()
        self.path = self.folder("CURSOR_CONFIG_DIR", ".cursor") / "chats" / project / self.session_id / "store.db"
        self._root = b"\x50\x96\x01"
        self._meta = {"agentId": self.session_id, "name": "New Agent", "createdAt": int(self.moment.timestamp()) * 1000}
        self.message("user", {"type": "text", "text": f"<user_info>\nWorkspace Path: {self.cwd}\n</user_info>"})

    def _blob(self, data):
        digest = hashlib.sha256(data).digest()
        with self.database() as db:
            db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest.hex(), data))
        return digest

    def _update(self, **changes):
        self._meta |= changes
        with self.database() as db:
            db.execute("INSERT OR REPLACE INTO meta VALUES ('0', ?)", (json.dumps(self._meta).encode().hex(),))

    def message(self, role, *blocks):
        self._root += b"\x0a\x20" + self._blob(json.dumps({"role": role, "content": blocks}).encode())
        self.finish(partial(self._update, latestRootBlobId=self._blob(self._root).hex()))

    def think(self, text):
        self.message("assistant", {"type": "reasoning", "text": text})

    def tool(self, name, arguments, result):
        call = {"toolName": name, "toolCallId": new_id()}
        self.message("assistant", call | {"type": "tool-call", "args": arguments})
        self.message("tool", call | {"type": "tool-result", "result": result})

    def command(self, command, output, failed=False):
        self.tool("Shell", {"command": command}, f"Exit code: {int(failed)}\n\n{output}")

    def title(self, text):
        self._update(name=text)


class CursorTranscriptConversation(_AgentSteps, Conversation):
    """The copy of a chat in `agent-transcripts`. It has commands, but without the output that the step asks for."""

    lacks = frozenset({"think", "command", "title"})

    def __init__(self, home, cwd=None):
        super().__init__(home, cwd)
        project = self.folder("CURSOR_CONFIG_DIR", ".cursor") / "projects" / self.slug.lstrip("-")
        self.path = project / "agent-transcripts" / self.session_id / f"{self.session_id}.jsonl"

    def message(self, role, *blocks):
        self.append({"role": role, "message": {"content": blocks}})

    def tool(self, name, arguments, result=None):
        call = {"type": "tool_use", "name": name, "input": arguments}
        self.message("assistant", {"type": "text", "text": "[REDACTED]"}, call)

    def end_turn(self):
        self.append({"type": "turn_ended"})
