"""The real Claude Code CLI, installed from npm and run against the loopback mock in a throwaway home."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

VERSION = "2.1.358"
_PREFIX = Path(__file__).parents[2] / ".cache" / f"claude-code-{VERSION}"
# Read before any test replaces HOME: npm needs the user's registry settings.
_NPM_ENV = {name: value for name, value in os.environ.items() if not name.startswith(("CLAUDE", "ANTHROPIC"))}
# What the client and its shell commands need, and nothing else: above all, no other `claude`.
_SYSTEM_PROGRAMS = ("sh", "bash", "env", "git", "node", "uname")


def installed_claude():
    """Our own copy of the client, installed on first use. Without npm the test skips, or fails in CI."""
    if (npm := shutil.which("npm", path=_NPM_ENV.get("PATH"))) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("npm is not installed")
    _PREFIX.mkdir(parents=True, exist_ok=True)
    with FileLock(_PREFIX / "install.lock"):
        if not (complete := _PREFIX / "complete").exists():
            package = f"@anthropic-ai/claude-code@{VERSION}"
            with tempfile.TemporaryDirectory() as config:
                done = subprocess.run(
                    [npm, "install", "--prefix", _PREFIX, "--no-audit", "--no-fund", package],
                    env=_NPM_ENV | {"CLAUDE_CONFIG_DIR": config},
                    capture_output=True,
                    encoding="utf-8",
                    check=False,
                )
            assert done.returncode == 0, f"npm could not install {package}: {done.stderr}"
            complete.touch()
    return _PREFIX / "node_modules" / ".bin" / "claude"


def bare_path(home, **programs):
    """A PATH of one folder, which links to a few system programs and to `programs`."""
    folder = home.root / "bin"
    folder.mkdir(exist_ok=True)
    system = {name: shutil.which(name, path=_NPM_ENV.get("PATH")) for name in _SYSTEM_PROGRAMS}
    for name, target in (system | programs).items():
        if target and not (folder / name).is_symlink():
            (folder / name).symlink_to(target)
    return str(folder)


class ClaudeCli:
    """Runs the client with an emptied environment and a dummy key, so it never sees anyone's login."""

    def __init__(self, home, api):
        self.home = home
        self.program = installed_claude()
        (temporary := home.root / "tmp").mkdir(exist_ok=True)
        home.claude.mkdir(exist_ok=True)
        self.env = home.own_env | {
            "PATH": bare_path(home, claude=self.program),
            "TMPDIR": str(temporary),
            "ANTHROPIC_API_KEY": "dummy-key",
            "ANTHROPIC_BASE_URL": api.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        """Also for `home.run(..., env=...)`, when the product is to find this client and the mock."""

    def run(self, *arguments, input="", cwd=None, check=True):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            env=self.env,
            cwd=cwd or self.home.project,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
            check=False,
        )
        assert not check or done.returncode == 0, f"claude {arguments}: {done.stderr or done.stdout}"
        return done
