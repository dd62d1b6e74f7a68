"""Writes a conversation as Qwen Code does."""

from tests.support.conversations.base import Conversation, new_id

_PROVENANCE = {"user": "real_user", "assistant": "assistant_output"}


class QwenConversation(Conversation):
    client = "qwen-code"

    def __init__(self, home, cwd=None, **fields):
        super().__init__(home, cwd)
        projects = self.folder("QWEN_RUNTIME_DIR", self.folder("QWEN_HOME", ".qwen")) / "projects"
        self.path = projects / self.slug / "chats" / f"{self.session_id}.jsonl"
        self.leaf = None
        """The record that the next one follows."""
        self._fields = {"cwd": str(self.cwd), "version": "0.24.4", "gitBranch": "main", **fields}

    def record(self, record_type, *parts, **fields):
        parent_id, self.leaf = self.leaf, new_id()
        record = {"uuid": self.leaf, "parentUuid": parent_id, "sessionId": self.session_id, "timestamp": self.tick()}
        record |= {"type": record_type, "provenance": _PROVENANCE.get(record_type, record_type), **self._fields}
        self.append(record | ({"message": {"parts": list(parts)}} if parts else {}) | fields)
        return self.leaf

    def system(self, subtype, **payload):
        return self.record("system", subtype=subtype, systemPayload=payload)

    def tool(self, name, arguments, output="", status="success"):
        call = {"id": f"call_{new_id()[:12]}", "name": name}
        self.record("assistant", {"functionCall": call | {"args": arguments}})
        self.system("ui_telemetry", uiEvent={"function_args": arguments})
        response = {"functionResponse": call | {"response": {"output" if status == "success" else "error": output}}}
        return self.record("tool_result", response, toolCallResult={"callId": call["id"], "status": status})

    def prompt(self, text):
        return self.record("user", {"text": text})

    def think(self, text):
        return self.record("assistant", {"text": text, "thought": True})

    def reply(self, text):
        return self.record("assistant", {"text": text})

    def command(self, command, output, failed=False):
        report = f"Command: {command}\nDirectory: (root)\nOutput: {output or '(empty)'}\nError: (none)\n"
        report += f"Exit Code: {int(failed)}\nSignal: (none)\nProcess Group PGID: 92"
        return self.tool("run_shell_command", {"command": command}, report, "error" if failed else "success")

    def edit(self, path, new_text):
        return self.tool("edit", {"file_path": str(self.cwd / path), "old_string": "old", "new_string": new_text})

    def title(self, text):
        self.system("custom_title", customTitle=text, titleSource="auto")

    def unknown(self):
        self.system("hologram")
