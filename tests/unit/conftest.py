"""Unit tests check logic in the test's own process."""

import sys

import pytest

_STARTING_EVENTS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.exec", "os.posix_spawn", "os.spawn", "os.system"}


class _ProcessGuard:
    """An audit hook, which cannot be removed, and so is switched on and off."""

    def __init__(self):
        self.attempts = None

    def __call__(self, event, arguments):
        if self.attempts is not None and event in _STARTING_EVENTS:
            self.attempts.append(arguments[:2])
            raise RuntimeError("a unit test may not start a process: move it to tests/integration")


@pytest.fixture(scope="session")
def process_guard():
    sys.addaudithook(guard := _ProcessGuard())
    return guard


@pytest.fixture(scope="module", autouse=True)
def no_process_in_fixtures(process_guard):
    process_guard.attempts = []
    yield
    process_guard.attempts = None


@pytest.fixture(autouse=True)
def no_process(process_guard):
    """Fails a test that tried to start a process, also if it caught the refusal."""
    yield
    attempts, process_guard.attempts = process_guard.attempts, []
    assert not attempts, f"a unit test tried to start a process: {attempts}"
