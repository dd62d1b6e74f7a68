"""A setting or path argument that cannot work is refused by name."""

import pytest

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


@pytest.mark.parametrize("project", ["/a\0", "~\0", "/\ud800", "/x" * 5000], ids=["nul", "user", "half", "long"])
def test_project_argument(project):
    with pytest.raises(BadInput, match="project"):
        current_caller(is_agent=True).resolve_project(project)
