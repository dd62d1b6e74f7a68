"""Writes a conversation as Codex does."""

import json

from tests.support.conversations.base import Conversation, new_id


class CodexConversation(Conversation):
    client = "codex"

    def __init__(self, home, cwd=None, **fields):
        super().__init__(home, cwd)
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

    def script(self, script, *items, output="Script completed\nOutput:\n"):
        """Writes a call of the `exec` tool, with the items that Codex reports while it runs."""
        call_id = new_id()
        self.line("response_item", type="custom_tool_call", call_id=call_id, name="exec", input=script)
        for item in items:
            self.line("event_msg", type="item_completed", item={"id": f"exec-{new_id()}", **item})
        self.line("response_item", type="custom_tool_call_output", call_id=call_id, output=output)
