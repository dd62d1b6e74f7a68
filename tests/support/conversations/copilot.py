"""Writes a conversation as GitHub Copilot CLI does."""

import yaml

from tests.support.conversations.base import Conversation, new_id


class CopilotConversation(Conversation):
    client = "copilot-cli"

    def __init__(self, home, cwd=None):
        super().__init__(home, cwd)
        self.path = self.folder("COPILOT_HOME", ".copilot") / "session-state" / self.session_id / "events.jsonl"
        self.agent_id = None
        """While this is set, the events are a subagent's."""
        self._last_id = None
        context = {"cwd": str(self.cwd), "branch": "main"}
        self.event("session.start", sessionId=self.session_id, copilotVersion="1.0.102", context=context)

    def event(self, event_type, **data):
        parent_id, self._last_id = self._last_id, new_id()
        record = {"type": event_type, "data": data, "id": self._last_id, "timestamp": self.tick()}
        self.append(record | {"parentId": parent_id} | ({"agentId": self.agent_id} if self.agent_id else {}))

    def tool(self, name, arguments, output="", **outcome):
        call = {"toolCallId": f"call_{new_id()[:12]}", "arguments": arguments}
        self.event("assistant.message", content="", toolRequests=[call | {"name": name}])
        self.event("tool.execution_start", toolName=name, **call)
        outcome = {"success": "error" not in outcome, "result": {"content": output}} | outcome
        self.event("tool.execution_complete", toolCallId=call["toolCallId"], **outcome)

    def prompt(self, text, **data):
        self.event("user.message", content=text, transformedContent=f"{text}\n\n<system_reminder>x", **data)

    def think(self, text):
        self.event("assistant.message", content="", reasoningText=text)

    def reply(self, text):
        self.event("assistant.message", content=text, toolRequests=[])

    def command(self, command, output, failed=False):
        output = f"{output}\n<shellId: 0 completed with exit code {int(failed)}>"
        self.tool("bash", {"command": command}, output, shellExecution={"exitCode": int(failed)})

    def edit(self, path, new_text):
        self.tool("edit", {"path": str(self.cwd / path), "old_str": "old", "new_str": new_text})

    def title(self, text, user_named=False):
        workspace = {"id": self.session_id, "cwd": str(self.cwd), "name": text, "user_named": user_named}
        self.path.with_name("workspace.yaml").write_text(yaml.safe_dump(workspace), encoding="utf-8")

    def unknown(self):
        self.event("hologram.shown")
