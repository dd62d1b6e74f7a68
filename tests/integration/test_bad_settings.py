"""Commands under settings and variables that are odd or cannot work."""

import json
import subprocess
import sys

import pytest

from logs import clock
from logs.settings import load_settings
from logs.store import Store


@pytest.mark.parametrize("folder", ["notes\0", "x" * 300], ids=["nul", "long"])
def test_project_file(home, folder):
    (home.project / ".local-recall.json").write_text(json.dumps({"memoryDir": folder}))
    refused = home.run("search", "x", check=False)
    assert refused.returncode == 2 and "memoryDir" in refused.stderr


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
