"""The real `@modelcontextprotocol/server-memory`, from npm, used only as a black box."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.window import Window

VERSION = "2026.8.31"
# The SDK and zod word the argument errors.
_PACKAGES = (f"@modelcontextprotocol/server-memory@{VERSION}", "@modelcontextprotocol/sdk@1.32.3", "zod@4.6.7")
_PREFIX = Path(__file__).parents[2] / ".cache" / f"server-memory-{VERSION}"
# Read before any test replaces HOME: npm needs the user's registry settings.
_NPM_ENV = dict(os.environ)


def entity(name, *observations, kind="thing"):
    return {"name": name, "entityType": kind, "observations": list(observations)}


def relation(start, kind, end):
    return {"from": start, "to": end, "relationType": kind}


def _installed():
    if not (npm := shutil.which("npm")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("npm is not installed")
    _PREFIX.mkdir(parents=True, exist_ok=True)
    with FileLock(_PREFIX / "install.lock"):
        if not (_PREFIX / "complete").exists():
            options = ("--prefix", _PREFIX, "--no-audit", "--no-fund", "--ignore-scripts", "--silent")
            subprocess.run([npm, "install", *options, *_PACKAGES], env=_NPM_ENV, check=True)
            (_PREFIX / "complete").touch()
    return _PREFIX / "node_modules" / "@modelcontextprotocol" / "server-memory" / "dist" / "index.js"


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
