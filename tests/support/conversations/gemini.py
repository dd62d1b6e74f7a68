"""Writes a conversation as Gemini CLI does, as an op log or in the older form of one JSON object."""

import hashlib
import json

from tests.support.conversations.base import Conversation, new_id


class GeminiConversation(Conversation):
    client = "gemini-cli"
    suffix = ".jsonl"

    def __init__(self, home, cwd=None):
        super().__init__(home, cwd)
        self.project_folder = self.folder("GEMINI_CLI_HOME", "") / ".gemini/tmp" / self.cwd.name.replace(" ", "-")
        self.project_folder.mkdir(parents=True, exist_ok=True)
        (self.project_folder / ".project_root").write_text(str(self.cwd), encoding="utf-8")
        self.path = self.project_folder / "chats" / f"session-2026-03-01T10-00-{self.session_id[:8]}{self.suffix}"
        project_hash = hashlib.sha256(str(self.cwd).encode()).hexdigest()
        self.append({"sessionId": self.session_id, "projectHash": project_hash, "startTime": self.tick()})
        self.message("user", [{"text": "<session_context>\nThe folder holds…\n</session_context>"}], id="0" * 32)

    def message(self, message_type, content, **fields):
        message = {"id": new_id(), "timestamp": self.tick(), "type": message_type, "content": content, **fields}
        self.append(message, {"$set": {"lastUpdated": message["timestamp"]}})
        return message

    def tool(self, name, arguments, output="", status="success"):
        message = self.reply("")
        call = {"id": f"{name}_{new_id()[:8]}", "name": name, "args": arguments, "timestamp": self.tick()}
        response = {"output" if status == "success" else "error": output}
        result = [{"functionResponse": {"id": call["id"], "name": name, "response": response}}]
        self.append(message | {"toolCalls": [call | {"status": "scheduled"}]})
        self.append(message | {"toolCalls": [call | {"status": status, "result": result}]})
        self.message("user", result)
        return message

    def prompt(self, text):
        return self.message("user", [{"text": text}])

    def think(self, text):
        return self.message("gemini", "", thoughts=[{"subject": "", "description": text}], model="gemini-pro")

    def reply(self, text):
        return self.message("gemini", text, thoughts=[], model="gemini-pro")

    def command(self, command, output, failed=False):
        lines = [f"Output: {output or '(empty)'}", *(["Exit Code: 1"] if failed else []), "Process Group PGID: 92"]
        wrapped = "\n".join(["<untrusted_context>", *lines, "</untrusted_context>"])
        return self.tool("run_shell_command", {"command": command}, wrapped)

    def edit(self, path, new_text):
        return self.tool("replace", {"file_path": path, "old_string": "old", "new_string": new_text})

    def title(self, text):
        self.append({"$set": {"summary": text}})

    def unknown(self):
        self.message("hologram", "")


class GeminiJsonConversation(GeminiConversation):
    """The form before version 0.39, which is rewritten whole at each step."""

    suffix = ".json"

    def __init__(self, home, cwd=None):
        self._metadata, self._messages = {}, {}
        super().__init__(home, cwd)

    def append(self, *records):
        for record in records:
            if "type" in record:
                self._messages[record["id"]] = record
            else:
                self._metadata |= record.get("$set", record)
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text(json.dumps(self._metadata | {"messages": list(self._messages.values())}, indent=2))
