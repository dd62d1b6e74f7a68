"""The clients whose transcripts are read. To add one, write its `Source` in `clients/` and list it here."""

from indexer.transcripts.clients.claude import ClaudeCode
from indexer.transcripts.clients.cline import Cline
from indexer.transcripts.clients.codex import Codex
from indexer.transcripts.clients.copilot import CopilotCli
from indexer.transcripts.clients.cursor.source import Cursor
from indexer.transcripts.clients.droid import Droid
from indexer.transcripts.clients.gemini import GeminiCli
from indexer.transcripts.clients.opencode.source import Kilo, OpenCode
from indexer.transcripts.clients.pi import Pi
from indexer.transcripts.clients.qwen import QwenCode
from indexer.transcripts.clients.vscode.source import VSCode
from indexer.transcripts.source import Source

_ALL: list[Source] = [
    ClaudeCode(),
    Codex(),
    CopilotCli(),
    VSCode(),
    Cursor(),
    GeminiCli(),
    OpenCode(),
    Pi(),
    QwenCode(),
    Droid(),
    Kilo(),
    Cline(),
]

SOURCES = {source.client: source for source in _ALL}
