"""Writes a conversation as Cline does."""

import json

from tests.support.conversations.base import Conversation, new_id


class ClineConversation(Conversation):
    client = "cline"

    def __init__(self, home, cwd=None):
        super().__init__(home, cwd)
        folder = self.folder("CLINE_DIR", ".cline") / "data/sessions" / self.session_id
        folder.mkdir(parents=True)
        self.path, self.manifest = folder / f"{self.session_id}.messages.json", folder / f"{self.session_id}.json"
        self.messages = []
        self.title(None)

    def message(self, role, *blocks, **fields):
        self.tick()
        time = int(self.moment.timestamp()) * 1000
        self.messages.append({"id": f"msg_{new_id()[:8]}", "role": role, "content": blocks, "ts": time} | fields)
        self.path.write_text(json.dumps({"version": 1, "messages": self.messages}))

    def prompt(self, text):
        self.message("user", {"type": "text", "text": f'<user_input mode="act">{text}</user_input>'})

    def think(self, text):
        self.message("assistant", {"type": "thinking", "thinking": text})

    def reply(self, text):
        self.message("assistant", {"type": "text", "text": text})

    def tool(self, name, arguments, content, **fields):
        self.message("assistant", {"type": "tool_use", "id": (key := new_id()), "name": name, "input": arguments})
        self.message("user", {"type": "tool_result", "tool_use_id": key, "content": content} | fields)

    def command(self, command, output, failed=False):
        outcome = {"query": command, "result": output, "success": not failed}
        self.tool("run_commands", {"commands": [command]}, [outcome])

    def edit(self, path, new_text):
        self.tool("editor", {"path": str(self.cwd / path), "old_text": "old", "new_text": new_text}, '{"success":true}')

    def title(self, text):
        self.manifest.write_text(json.dumps({"cwd": str(self.cwd), "metadata": {"title": text}}))

    def unknown(self):
        self.message("assistant", {"type": "hologram"})
