"""Writes a conversation as Codex does."""

import json

from tests.support.conversations.base import Conversation, new_id


def timed_id(moment):
    """A UUID that starts with a time, as Codex's do."""
    digits = f"{int(moment.timestamp() * 1000):012x}"
    return f"{digits[:8]}-{digits[8:]}{new_id()[13:]}"


class CodexConversation(Conversation):
    client = "codex"

    def __init__(self, home, cwd=None, **fields):
        super().__init__(home, cwd)
        self.session_id = timed_id(self.moment)
        self.path = home.codex / "sessions/2026/03/01" / f"rollout-2026-03-01T10-00-00-{self.session_id}.jsonl"
        meta = {"id": self.session_id, "cwd": str(self.cwd), "cli_version": "0.100.0", "git": {"branch": "main"}}
        self.line("session_meta", **meta | fields)

    def line(self, kind, **payload):
        self.append({"timestamp": self.tick(), "type": kind, "payload": payload})

    def call(self, name, arguments, output):
        call_id = new_id()
        self.line("response_item", type="function_call", call_id=call_id, name=name, arguments=json.dumps(arguments))
        self.line("response_item", type="function_call_output", call_id=call_id, output=output)

    def prompt(self, text):
        self.line("turn_context", turn_id=new_id(), cwd=str(self.cwd))
        self.line("response_item", type="message", role="user", content=[{"type": "input_text", "text": text}])
        self.line("event_msg", type="user_message", message=text)

    def think(self, text):
        self.line("response_item", type="reasoning", summary=[{"type": "summary_text", "text": text}])

    def reply(self, text):
        self.line("response_item", type="message", role="assistant", content=[{"type": "output_text", "text": text}])

    def command(self, command, output, failed=False):
        self.call("exec_command", {"cmd": command}, f"Process exited with code {int(failed)}\nOutput:\n{output}")

    def edit(self, path, new_text):
        self.call("apply_patch", {"input": f"*** Update File: {path}\n-old\n+{new_text}\n"}, "Success.")

    def title(self, text):
        self.line("event_msg", type="thread_name_updated", thread_name=text)

    def unknown(self):
        self.line("hologram")

    def revert(self, base_id=None, base_bytes=0):
        """Goes on in a new rollout, which keeps the first bytes of the one with that id. Returns its own id."""
        self.tick()
        rollout_id = timed_id(self.moment)
        self.path = self.path.with_name(f"rollout-2026-03-01T10-00-00-{self.session_id}_{rollout_id}.jsonl")
        base = {"history_base": {"thread_id": base_id, "end_byte_offset": base_bytes}} if base_id else {}
        self.line("session_meta", id=self.session_id, cwd=str(self.cwd), **base)
        return rollout_id

    def script(self, script, *items, output="Script completed\nOutput:\n"):
        """Writes a call of the `exec` tool, with the items that Codex reports while it runs."""
        call_id = new_id()
        self.line("response_item", type="custom_tool_call", call_id=call_id, name="exec", input=script)
        for item in items:
            self.line("event_msg", type="item_completed", item={"id": f"exec-{new_id()}", **item})
        self.line("response_item", type="custom_tool_call_output", call_id=call_id, output=output)
