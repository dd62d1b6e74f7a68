"""Writes a conversation as pi does."""

from itertools import count

from tests.support.conversations.base import Conversation, new_id

_MILLISECONDS = count(1_772_359_200_000)


class PiConversation(Conversation):
    client = "pi"

    def __init__(self, home, cwd=None, **header):
        super().__init__(home, cwd)
        sessions = self.folder(
            "PI_CODING_AGENT_SESSION_DIR", self.folder("PI_CODING_AGENT_DIR", ".pi/agent") / "sessions"
        )
        self.path = sessions / f"-{self.slug}--" / f"2026-03-01T10-00-00-000Z_{self.session_id}.jsonl"
        self.leaf = None
        """The entry that the next one follows. Set it to go back to an earlier one."""
        session = {"type": "session", "version": 3, "id": self.session_id, "timestamp": self.tick()}
        self.append(session | {"cwd": str(self.cwd)} | header)

    def entry(self, entry_type, **fields):
        parent_id, self.leaf = self.leaf, new_id()[:8]
        self.append({"type": entry_type, "id": self.leaf, "parentId": parent_id, "timestamp": self.tick(), **fields})
        return self.leaf

    def message(self, role, *blocks, **fields):
        message = {"role": role, "content": list(blocks), "timestamp": next(_MILLISECONDS), **fields}
        return self.entry("message", message=message)

    def tool(self, name, arguments, output="", failed=False):
        call_id = f"call_{new_id()[:12]}"
        self.message("assistant", {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments})
        result = {"type": "text", "text": output}
        return self.message("toolResult", result, toolCallId=call_id, toolName=name, isError=failed)

    def prompt(self, text):
        return self.message("user", {"type": "text", "text": text})

    def think(self, text):
        return self.message("assistant", {"type": "thinking", "thinking": text})

    def reply(self, text):
        return self.message("assistant", {"type": "text", "text": text})

    def command(self, command, output, failed=False):
        return self.tool("bash", {"command": command}, output, failed)

    def edit(self, path, new_text):
        return self.tool("edit", {"path": path, "edits": [{"oldText": "old", "newText": new_text}]})

    def title(self, text):
        self.entry("session_info", name=text)

    def unknown(self):
        self.entry("hologram")
