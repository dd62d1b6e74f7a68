"""A second process for large index builds, so that they run beside the reading of transcripts.

It lives only while there is such work, and gives its memory back by ending.
"""

import os
import subprocess
import sys
import threading
from pathlib import Path

import msgspec

from indexer.index.build import serve_builds
from indexer.index.manifest import PartRecord
from leader.tenure import die_with_parent
from logs.errors import RecallError
from logs.store import Store

_LONGEST_BUILD_SECONDS = 300


class Builder:
    def __init__(self, store: Store) -> None:
        self._command = [sys.executable, "-P", "-X", "utf8", "-m", __name__, str(store.home)]
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def build(self, first: int, last: int) -> PartRecord:
        if self._process is None:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0, start_new_session=True
            )
        process = self._process
        assert process.stdin and process.stdout
        deadline = threading.Timer(_LONGEST_BUILD_SECONDS, process.kill)
        deadline.start()
        try:
            process.stdin.write(f"{first} {last}\n".encode())
            line = process.stdout.readline()
            reply: PartRecord | str = msgspec.json.decode(line, type=PartRecord | str) if line else "its process ended"
            if isinstance(reply, str):
                raise RecallError(f"cannot build the index: {reply}")
        except BaseException:
            self.stop()
            raise
        finally:
            deadline.cancel()
        return reply

    def stop(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            with process:
                process.kill()


if __name__ == "__main__":
    die_with_parent()
    os.umask(0o077)
    serve_builds(Store(Path(sys.argv[1])))
