"""The names of the lanes that other code wakes or waits for. `status` shows them."""

INBOX = "inbox"
TRANSCRIPTS = "transcripts"
KEYWORD_INDEX = "index"
EMBEDDING = "embedding"
ERASE = "erase"
MEMORY_FILES = "memory files"
SHARED_FOLDERS = "memory folders"
