"""Integration tests run real processes, which are forked from one that has already imported the product."""

import pytest

from tests.support import forked
from tests.support.home import Home
from tests.support.timings import QUICK


@pytest.fixture(scope="session")
def fork_server(tmp_path_factory):
    if not forked.IS_AVAILABLE:
        yield None
        return
    home = Home(tmp_path_factory.mktemp("fork-server"))
    home.timings = QUICK
    with forked.fork_server(home.environment()) as address:
        yield address


@pytest.fixture(scope="module", autouse=True)
def forked_and_quick(fork_server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Home, "fork_server", fork_server)
        patch.setattr(Home, "timings", QUICK)
        yield
