"""The real `@modelcontextprotocol/server-memory`, from npm, used only as a black box."""

import subprocess
from contextlib import ExitStack, contextmanager

from tests.support import npm
from tests.support.window import Window

VERSION = "2026.8.31"
# The SDK and zod word the argument errors.
_PACKAGES = (f"@modelcontextprotocol/server-memory@{VERSION}", "@modelcontextprotocol/sdk@1.32.3", "zod@4.6.7")


def entity(name, *observations, kind="thing"):
    return {"name": name, "entityType": kind, "observations": list(observations)}


def relation(start, kind, end):
    return {"from": start, "to": end, "relationType": kind}


def _installed():
    modules = npm.installed(f"server-memory-{VERSION}", "--ignore-scripts", *_PACKAGES)
    return modules / "@modelcontextprotocol" / "server-memory" / "dist" / "index.js"


@contextmanager
def reference_windows(home, file, count=1):
    command = ["node", _installed()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with ExitStack() as stack:
        windows = []
        for _ in range(count):
            process = stack.enter_context(
                subprocess.Popen(command, env=home.env | {"MEMORY_FILE_PATH": str(file)}, cwd=home.root, **pipes)
            )
            stack.callback(process.kill)
            windows.append(Window(process))
        yield [window.ready() for window in windows]
