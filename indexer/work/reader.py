"""The entry point of the process that reads transcripts ahead: `python -m indexer.work.reader HOME VERSION`."""

import sys
from pathlib import Path

from indexer.transcripts.read_ahead import serve_readings
from leader.host import die_with_parent
from logs.store import Store
from logs.version import VERSION

# After an upgrade, a leader of the earlier release could not understand the answers.
if __name__ == "__main__" and sys.argv[2] == VERSION:
    die_with_parent()
    serve_readings(Store(Path(sys.argv[1])))
