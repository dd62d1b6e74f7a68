"""The writers that the conformance tests run: at least one for each source, and one for each form of its files."""

from tests.support.conversations.claude import ClaudeConversation
from tests.support.conversations.cline import ClineConversation
from tests.support.conversations.codex import CodexConversation
from tests.support.conversations.copilot import CopilotConversation
from tests.support.conversations.cursor import CursorAgentConversation, CursorConversation, CursorTranscriptConversation
from tests.support.conversations.droid import DroidConversation
from tests.support.conversations.gemini import GeminiConversation, GeminiJsonConversation
from tests.support.conversations.opencode import (
    KiloConversation,
    OpenCode2Conversation,
    OpenCodeConversation,
    OpenCodeFilesConversation,
)
from tests.support.conversations.pi import PiConversation
from tests.support.conversations.qwen import QwenConversation
from tests.support.conversations.vscode import VSCodeConversation, VSCodeJsonConversation

WRITERS = [
    ClaudeConversation,
    CodexConversation,
    VSCodeConversation,
    VSCodeJsonConversation,
    CursorConversation,
    CursorAgentConversation,
    CursorTranscriptConversation,
    OpenCodeConversation,
    OpenCode2Conversation,
    OpenCodeFilesConversation,
    KiloConversation,
    ClineConversation,
    CopilotConversation,
    GeminiConversation,
    GeminiJsonConversation,
    PiConversation,
    QwenConversation,
    DroidConversation,
]
