"""Writes a conversation as Factory Droid does."""

import json

from tests.support.conversations.base import Conversation, new_id


class DroidConversation(Conversation):
    client = "droid"

    def __init__(self, home, cwd=None, **header):
        super().__init__(home, cwd)
        self.path = (
            self.folder("FACTORY_HOME_OVERRIDE", "") / ".factory/sessions" / self.slug / f"{self.session_id}.jsonl"
        )
        start = {"type": "session_start", "id": self.session_id, "title": "New Session", "version": 2}
        self.append(start | {"cwd": str(self.cwd)} | header)

    def record(self, record_type, **fields):
        self.append({"type": record_type, "id": new_id(), "timestamp": self.tick(), **fields})

    def message(self, role, *blocks, **fields):
        self.record("message", message={"role": role, "content": list(blocks), **fields})

    def tool(self, name, arguments, output="", failed=False):
        call_id = f"toolu_{new_id()[:12]}"
        self.message("assistant", {"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        self.message("user", {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed})

    def prompt(self, text):
        self.message("user", {"type": "text", "text": text})

    def think(self, text):
        self.message("assistant", {"type": "thinking", "thinking": text})

    def reply(self, text):
        self.message("assistant", {"type": "text", "text": text})

    def command(self, command, output, failed=False):
        self.tool("Execute", {"command": command}, output, failed)

    def edit(self, path, new_text):
        self.tool("Edit", {"file_path": str(self.cwd / path), "old_str": "old", "new_str": new_text})

    def title(self, text):
        """Rewrites the first line, as the client does."""
        first, rest = self.path.read_bytes().split(b"\n", 1)
        self.path.write_bytes(json.dumps(json.loads(first) | {"title": text}).encode() + b"\n" + rest)

    def unknown(self):
        self.record("hologram")
