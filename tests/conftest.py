import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from indexer.index.runtime import missing_runtime
from tests.support.home import INHERITED_PREFIXES, Home
from tests.support.ingest import Ingest
from tests.support.local import Local

SHARED = Path(os.environ.get("RECALL_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all-clients", action="store_true", help="install and run every real client, not just a few")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps every test, and every process that it starts, away from the real home and its transcripts."""
    home = Home(tmp_path.resolve() / "home")
    for name in [name for name in os.environ if name.startswith(INHERITED_PREFIXES)]:
        monkeypatch.delenv(name)
    for name, value in home.own_env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(home.project)
    yield home
    home.close()


@pytest.fixture
def model(home):
    """Embedding is on, and the model is in the cache."""
    if sys.version_info >= (3, 14) and (cause := missing_runtime()):
        pytest.skip(cause)
    home.env["LOCAL_RECALL_EMBEDDER"] = "on"
    fetch = "from indexer.index.embedder import locate; from logs.settings import Settings; locate(Settings().model)"
    fetched = subprocess.run([sys.executable, "-c", fetch], env=home.env, capture_output=True, text=True, check=False)
    if fetched.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(fetched.stderr.splitlines()[-1])


@pytest.fixture(scope="session")
def samples():
    """Real client output for invented conversations."""
    if not (SHARED / "client-samples").is_dir():
        pytest.skip(f"no samples in {SHARED}")
    return SHARED / "client-samples"


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    """The public corpora, unpacked outside the project."""
    if not (archive := SHARED / "corpora.tar.xz").is_file():
        pytest.skip(f"no corpora in {SHARED}")
    folder = tmp_path_factory.mktemp("corpora")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder


@pytest.fixture
def local(home):
    """The service layer and a leader that runs only when asked, in the test's own process."""
    return Local(home)


@pytest.fixture
def ingest(tmp_path):
    return Ingest(tmp_path)
