"""Installs npm packages, and a newer Node.js where one is needed, into the project's cache, on first use."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

_CACHE = Path(__file__).parents[2] / ".cache"
_NETWORK_VARIABLES = (
    "NPM_CONFIG_",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_",
    "CURL_CA_BUNDLE",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
)
# Read before any test replaces HOME: npm needs the user's registry settings. It gets nothing else of theirs, because
# a package's install script may run the client that it installs.
_ENV = {"npm_config_userconfig": str(Path.home() / ".npmrc"), "npm_config_cache": str(Path.home() / ".npm")} | {
    name: value for name, value in os.environ.items() if name == "PATH" or name.upper().startswith(_NETWORK_VARIABLES)
}


def system_program(name):
    return shutil.which(name, path=_ENV.get("PATH"))


def installed(name, *arguments):
    """The `node_modules` that `npm install` makes of these arguments."""
    prefix = _CACHE / name
    _install_once(prefix, [_required("npm"), "install", "--prefix", prefix, "--no-audit", "--no-fund", *arguments])
    return prefix / "node_modules"


def node(major):
    """The system's Node.js if it has at least this major version, and else the one from conda-forge."""
    if system := system_program("node"):
        version = subprocess.run([system, "--version"], env=_ENV, capture_output=True, encoding="utf-8", check=True)
        if int(version.stdout.lstrip("v").partition(".")[0]) >= major:
            return system
    prefix, micromamba = _CACHE / "node", _required("micromamba", f"Node.js {major}, or micromamba to install it,")
    _install_once(prefix, [micromamba, "create", "-y", "-p", prefix / "env", "-c", "conda-forge", "nodejs=22"])
    return prefix / "env" / "bin" / "node"


def _required(program, description=None):
    """A system program. Without it the test skips, or fails in CI."""
    if (found := system_program(program)) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{description or program} is not installed")
    return found


def _install_once(prefix, command):
    prefix.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix / "install.lock"):
        if not (complete := prefix / "complete").exists():
            with tempfile.TemporaryDirectory() as throwaway_home:
                env = _ENV | {"HOME": throwaway_home}
                done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", check=False)
            assert done.returncode == 0, f"could not install {prefix.name}: {done.stderr}"
            complete.touch()
