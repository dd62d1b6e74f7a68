"""The real Claude Code CLI, installed from npm and run against the loopback mock in a throwaway home."""

import subprocess

from tests.support import npm

VERSION = "2.1.358"
# What the client and its shell commands need, and nothing else: above all, no other `claude`.
_SYSTEM_PROGRAMS = ("sh", "bash", "env", "git", "node", "uname")


def installed_claude():
    """Our own copy of the client."""
    return npm.installed(f"claude-code-{VERSION}", f"@anthropic-ai/claude-code@{VERSION}") / ".bin" / "claude"


def bare_path(home, **programs):
    """A PATH of one folder, which links to a few system programs and to `programs`."""
    folder = home.root / "bin"
    folder.mkdir(exist_ok=True)
    system = {name: npm.system_program(name) for name in _SYSTEM_PROGRAMS}
    for name, target in (system | programs).items():
        if name in programs:
            (folder / name).unlink(missing_ok=True)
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
