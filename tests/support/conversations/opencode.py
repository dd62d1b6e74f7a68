"""Writes a conversation as OpenCode does, in each of its three forms."""

import json
from functools import partial
from itertools import count

from tests.support.conversations.base import new_id
from tests.support.conversations.database import DatabaseConversation

_numbers = count()
_SESSION = "(id TEXT PRIMARY KEY, parent_id, directory, title, version, revert, time_created, time_updated)"
_SCHEMA = f"""
    CREATE TABLE credential (id TEXT PRIMARY KEY, value TEXT);
    INSERT INTO credential VALUES ('provider', 'hunter2');
    CREATE TABLE session {_SESSION};
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE INDEX message_session ON message (session_id, time_created, id);
    CREATE TABLE part (id TEXT PRIMARY KEY, message_id, session_id, data);
    CREATE INDEX part_message ON part (message_id, id);
    CREATE TABLE session_message (id TEXT PRIMARY KEY, session_id, type, seq, time_created, time_updated, data);
    CREATE INDEX session_message_session ON session_message (session_id, seq)
"""


def _next_id(prefix):
    return f"{prefix}_{next(_numbers):012x}"


class OpenCodeConversation(DatabaseConversation):
    client = "opencode"
    schema = _SCHEMA
    file_name = "opencode.db"
    sessions = "session"

    def __init__(self, home, cwd=None, parent=None):
        super().__init__(home, cwd)
        self.session_id = "ses_" + new_id().replace("-", "")
        self.path = self.folder("XDG_DATA_HOME", ".local/share") / self.client / self.file_name
        self.info = {
            "parent_id": parent and parent.session_id,
            "directory": str(self.cwd),
            "title": "New session - 2026-03-01T10:00:00.000Z",
            "version": "1.19.5",
            "revert": None,
        }
        self.last_message = None
        self.update()

    def update(self, **changes):
        self.info |= changes
        with self.database() as db:
            row = (self.session_id, *self.info.values(), 1, self.now())
            db.execute(f"INSERT OR REPLACE INTO {self.sessions} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def now(self):
        self.tick()
        # No two sessions say the same in the same millisecond.
        return int(self.moment.timestamp()) * 1000 + next(_numbers) % 1000

    def store(self, key, message, parts):
        with self.database() as db:
            row = (key, self.session_id, message["time"]["created"], 0, json.dumps(message))
            db.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data", row)
            rows = [(f"prt_{key}{n}", key, self.session_id, json.dumps(part)) for n, part in enumerate(parts)]
            db.executemany("INSERT OR REPLACE INTO part VALUES (?, ?, ?, ?)", rows)

    def message(self, role, *parts, begun=(), **fields):
        """Writes a message with the parts `begun`, and then finishes it."""
        self.last_message = key = _next_id("msg")
        time = {"created": self.now()}
        self.store(key, {"role": role, "time": time, **fields}, begun)
        time = time | {"completed": time["created"] + 1} if role == "assistant" else time
        self.finish(partial(self.store, key, {"role": role, "time": time, **fields}, parts))

    def prompt(self, text):
        self.message("user", {"type": "text", "text": text}, {"type": "text", "text": "Reminder.", "synthetic": True})

    def think(self, text):
        self.message("assistant", {"type": "reasoning", "text": text}, begun=[{"type": "reasoning", "text": text[:9]}])

    def reply(self, text):
        self.message("assistant", {"type": "text", "text": text}, begun=[{"type": "text", "text": text[:3]}])

    def tool(self, name, arguments, **result):
        call = {"type": "tool", "tool": name, "callID": new_id()}
        running = call | {"state": {"status": "running", "input": arguments}}
        state = {"status": "error" if "error" in result else "completed", "input": arguments, **result}
        self.message("assistant", call | {"state": state}, {"type": "step-finish"}, begun=[running])

    def command(self, command, output, failed=False):
        self.tool("bash", {"command": command}, output=output, metadata={"exit": int(failed)})

    def edit(self, path, new_text):
        self.tool("edit", {"filePath": str(self.cwd / path), "oldString": "old", "newString": new_text}, output="Done.")

    def title(self, text):
        self.update(title=text)

    def unknown(self):
        self.message("assistant", {"type": "hologram"})


class KiloConversation(OpenCodeConversation):
    client = "kilo"
    file_name = "kilo.db"


class OpenCode2Conversation(OpenCodeConversation):
    schema = f"{_SCHEMA}; CREATE TABLE session_v2 {_SESSION}"
    file_name = "opencode-beta.db"
    sessions = "session_v2"

    def store(self, key, message, parts):
        data = {"time": message["time"]}
        if message["role"] == "user":
            if not parts:
                return
            data["text"] = parts[0]["text"]
        else:
            data["content"] = [self._converted(part) for part in parts if part["type"] != "step-finish"]
        self.row(message["role"], data, key)

    def row(self, kind, data, key=None):
        key = key or _next_id("msg")
        data = {"time": {"created": self.now()}} | data
        with self.database() as db:
            row = (key, self.session_id, kind, int(key[4:], 16), data["time"]["created"], 0, json.dumps(data))
            values = "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data"
            db.execute(f"INSERT INTO session_message {values}", row)

    @staticmethod
    def _converted(part):
        if part["type"] != "tool":
            return part
        state = dict(part["state"])
        state["content"] = [{"type": "text", "text": state.pop("output", "")}]
        state["input"] = {name.replace("filePath", "path"): value for name, value in state["input"].items()}
        return {"type": "tool", "id": part["callID"], "name": part["tool"].replace("bash", "shell"), "state": state}


class OpenCodeFilesConversation(OpenCodeConversation):
    file_name = "storage"

    def update(self, **changes):
        self.info |= changes
        self.path = self._write(f"session/global/{self.session_id}", self.info)

    def store(self, key, message, parts):
        for number, part in enumerate(parts):
            self._write(f"part/{key}/prt_{number}", part)
        self._write(f"message/{self.session_id}/{key}", message)
        self.update(time={"updated": self.now()})

    def _write(self, name, content):
        path = self.folder("XDG_DATA_HOME", ".local/share") / "opencode/storage" / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))
        return path
