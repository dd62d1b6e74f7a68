"""The programs that some tests need."""

import os
import shutil

import pytest


def unavailable(reason):
    """Skip the test or, in CI, where everything should have been installed, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(program):
    return shutil.which(program) or unavailable(f"needs {program}")
