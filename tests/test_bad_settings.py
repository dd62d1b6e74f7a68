"""A setting or path argument that cannot work is refused by name."""

import json
import subprocess
import sys

import pytest

from logs import clock
from logs.errors import BadInput
from logs.settings import load_settings
from logs.store import Store
from recall.cli.environment import current_caller


@pytest.mark.parametrize(
    ("toml", "named"),
    [
        (r'memory_dir = "notes\u0000"', "memory_dir"),
        (r'exclude = ["/a", "/b\u0000"]', "exclude"),
        (r'include = ["~\u0000"]', "include"),
        (r'model = "/m\u0000"', "model"),
        (r'distill.command = "a\u0000"', "command"),
        (r'distill.api_key_env = "\u0000"', "api_key_env"),
        (f'memory_dir = "{"x" * 300}"', "memory_dir"),
        ("redact = ['a{99999999999999999999}']", "redact"),
        ("wait_seconds = nan", "wait_seconds"),
        ("keep_days = " + "9" * 5000, "config.toml"),
        ("exclude = " + "[" * 5000, "config.toml"),
    ],
    ids=lambda value: value[:24],
)
def test_config(home, toml, named):
    home.configure(toml)
    with pytest.raises(BadInput, match=named):
        load_settings(Store(home.store))


@pytest.mark.parametrize("folder", ["notes\0", "x" * 300], ids=["nul", "long"])
def test_project_file(home, folder):
    (home.project / ".local-recall.json").write_text(json.dumps({"memoryDir": folder}))
    refused = home.run("search", "x", check=False)
    assert refused.returncode == 2 and "memoryDir" in refused.stderr


@pytest.mark.parametrize("project", ["/a\0", "~\0", "/\ud800", "/x" * 5000], ids=["nul", "user", "half", "long"])
def test_project_argument(project):
    with pytest.raises(BadInput, match="project"):
        current_caller(is_agent=True).scope(project)


@pytest.mark.parametrize("variable", ["LOCAL_RECALL_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"])
def test_the_home_of_an_unknown_user_is_an_ordinary_name(home, variable):
    assert str(home.project / "~no-such-user") in home.run("status", "--json", env={variable: "~no-such-user"}).stdout


def test_an_endless_wait_fits_the_calendar_and_the_system_calls(home):
    home.configure("buffer_seconds = inf\ndistill.timeout_seconds = inf")
    settings = load_settings(Store(home.store))
    assert clock.shifted(clock.now(), -settings.buffer_seconds) < "2020"
    subprocess.run(
        [sys.executable, "-c", ""], capture_output=True, timeout=settings.distill.timeout_seconds, check=True
    )
