"""The writers that the conformance tests run: at least one for each source, and one for each form of its files."""

from tests.support.conversations.claude import ClaudeConversation
from tests.support.conversations.codex import CodexConversation
from tests.support.conversations.opencode import (
    KiloConversation,
    OpenCode2Conversation,
    OpenCodeConversation,
    OpenCodeFilesConversation,
)

WRITERS = [
    ClaudeConversation,
    CodexConversation,
    OpenCodeConversation,
    OpenCode2Conversation,
    OpenCodeFilesConversation,
    KiloConversation,
]
