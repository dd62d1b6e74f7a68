"""The code of earlier releases, taken from the repository's history."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

FORMAT_1_COMMIT, FORMAT_2_COMMIT = "b66dac9", "1c5ad8b"


def released_code(commit, folder):
    """Unpacks a release's packages into a folder, and returns it. Put it on `PYTHONPATH` to run them."""
    command = ["git", "archive", commit, "recall", "indexer", "leader", "logs"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, check=False)
    if done.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs a clone with the commit {commit}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder
