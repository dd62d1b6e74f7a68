"""The writers that the conformance tests run: at least one for each source, and one for each form of its files."""

from tests.support.conversations.claude import ClaudeConversation
from tests.support.conversations.codex import CodexConversation

WRITERS = [
    ClaudeConversation,
    CodexConversation,
]
