"""Writes a conversation as Codex does."""

import json

from tests.support.conversations.base import Conversation, new_id


class CodexConversation(Conversation):
    client = "codex"

    def __init__(self, home, cwd=None):
        super().__init__(home, cwd)
        self.path = home.codex / "sessions/2026/03/01" / f"rollout-2026-03-01T10-00-00-{self.session_id}.jsonl"
        meta = {"id": self.session_id, "cwd": str(self.cwd), "cli_version": "0.100.0", "git": {"branch": "main"}}
        self._line("session_meta", **meta)

    def _line(self, kind, **payload):
        self.append({"timestamp": self.tick(), "type": kind, "payload": payload})

    def _call(self, name, arguments, output):
        call_id = new_id()
        self._line("response_item", type="function_call", call_id=call_id, name=name, arguments=json.dumps(arguments))
        self._line("response_item", type="function_call_output", call_id=call_id, output=output)

    def prompt(self, text):
        self._line("turn_context", turn_id=new_id(), cwd=str(self.cwd))
        self._line("response_item", type="message", role="user", content=[{"type": "input_text", "text": text}])
        self._line("event_msg", type="user_message", message=text)

    def think(self, text):
        self._line("response_item", type="reasoning", summary=[{"type": "summary_text", "text": text}])

    def reply(self, text):
        self._line("response_item", type="message", role="assistant", content=[{"type": "output_text", "text": text}])

    def command(self, command, output, failed=False):
        self._call("exec_command", {"cmd": command}, f"Process exited with code {int(failed)}\nOutput:\n{output}")

    def edit(self, path, new_text):
        self._call("apply_patch", {"input": f"*** Update File: {path}\n-old\n+{new_text}\n"}, "Success.")

    def title(self, text):
        self._line("event_msg", type="thread_name_updated", thread_name=text)

    def unknown(self):
        self._line("hologram")
