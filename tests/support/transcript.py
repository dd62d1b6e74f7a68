"""Writes invented conversations the way Claude Code does."""

import json
import uuid
from datetime import UTC, datetime, timedelta


class Transcript:
    def __init__(self, folder, cwd, session_id=None, began=None, **fields):
        self.session_id = session_id or str(uuid.uuid4())
        self.path = folder / f"{self.session_id}.jsonl"
        self.cwd = cwd
        self.moment = began or datetime.now(UTC) - timedelta(hours=1)
        self.fields = fields
        folder.mkdir(parents=True, exist_ok=True)

    def record(self, kind, content, **fields):
        self.moment += timedelta(seconds=1)
        return {
            "type": kind,
            "uuid": str(uuid.uuid4()),
            "sessionId": self.session_id,
            "timestamp": self.moment.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "cwd": str(self.cwd),
            "gitBranch": "main",
            "isSidechain": False,
            "message": {"role": kind, "content": content},
            **self.fields,
            **fields,
        }

    def append(self, *records):
        with self.path.open("ab") as file:
            for record in records:
                file.write(record if isinstance(record, bytes) else json.dumps(record).encode() + b"\n")
        return self

    def prompt(self, text, **fields):
        return self.append(self.record("user", text, **fields))

    def reply(self, text, **fields):
        return self.append(self.record("assistant", [{"type": "text", "text": text}], **fields))

    def think(self, text):
        return self.append(self.record("assistant", [{"type": "thinking", "thinking": text}]))

    def title(self, text):
        return self.append({"type": "ai-title", "aiTitle": text, "sessionId": self.session_id})

    def tool(self, name, arguments, output="ok", *, failed=False, call_id=None, result=None):
        call_id = call_id or f"toolu_{uuid.uuid4().hex[:24]}"
        call = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        answer = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
        return self.append(self.record("assistant", [call]), self.record("user", [answer], toolUseResult=result))

    def bash(self, command, output="", *, failed=False):
        return self.tool("Bash", {"command": command}, output, failed=failed)

    def edit(self, path, old, new):
        return self.tool("Edit", {"file_path": str(self.cwd / path), "old_string": old, "new_string": new})
