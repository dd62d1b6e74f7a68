"""Installs npm packages into the project's cache, on first use."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

_CACHE = Path(__file__).parents[2] / ".cache"
_NETWORK_VARIABLES = ("NPM_CONFIG_", "NODE_EXTRA_CA_CERTS", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
# Read before any test replaces HOME: npm needs the user's registry settings. It gets nothing else of theirs, because
# a package's install script may run the client that it installs.
_ENV = {"npm_config_userconfig": str(Path.home() / ".npmrc"), "npm_config_cache": str(Path.home() / ".npm")} | {
    name: value for name, value in os.environ.items() if name == "PATH" or name.upper().startswith(_NETWORK_VARIABLES)
}


def system_program(name):
    return shutil.which(name, path=_ENV.get("PATH"))


def installed(name, *arguments):
    """The `node_modules` that `npm install` makes of these arguments. Without npm the test skips, or fails in CI."""
    if (npm := system_program("npm")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("npm is not installed")
    (prefix := _CACHE / name).mkdir(parents=True, exist_ok=True)
    with FileLock(prefix / "install.lock"):
        if not (complete := prefix / "complete").exists():
            with tempfile.TemporaryDirectory() as throwaway_home:
                done = subprocess.run(
                    [npm, "install", "--prefix", prefix, "--no-audit", "--no-fund", *arguments],
                    env=_ENV | {"HOME": throwaway_home},
                    capture_output=True,
                    encoding="utf-8",
                    check=False,
                )
            assert done.returncode == 0, f"npm could not install {name}: {done.stderr}"
            complete.touch()
    return prefix / "node_modules"
