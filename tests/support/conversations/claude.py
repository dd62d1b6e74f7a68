"""Writes a conversation as Claude Code does."""

from tests.support.conversations.base import Conversation


class ClaudeConversation(Conversation):
    client = "claude-code"

    def __init__(self, home, cwd=None):
        super().__init__(home, cwd)
        self._transcript = transcript = home.transcript(self.cwd, session_id=self.session_id)
        self.path = transcript.path
        self.prompt, self.think, self.reply = transcript.prompt, transcript.think, transcript.reply
        self.title = transcript.title

    def command(self, command, output, failed=False):
        self._transcript.bash(command, output, failed=failed)

    def edit(self, path, new_text):
        self._transcript.edit(path, "old", new_text)

    def unknown(self):
        self.append({"type": "hologram", "sessionId": self.session_id, "version": "2.1.0"})
