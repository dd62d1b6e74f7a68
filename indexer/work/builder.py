"""The entry point of the process that builds large index parts: `python -m indexer.work.builder HOME`."""

import os
import sys
from pathlib import Path

from indexer.index.build import serve_builds
from leader.host import die_with_parent
from logs.store import Store

if __name__ == "__main__":
    die_with_parent()
    os.umask(0o077)
    serve_builds(Store(Path(sys.argv[1])))
