"""Integration tests run real processes, which are forked from one that has already imported the product."""

import pytest

from tests.support import forked
from tests.support.home import Home


@pytest.fixture(scope="session")
def fork_server(tmp_path_factory):
    if not forked.IS_AVAILABLE:
        yield None
        return
    with forked.fork_server(Home(tmp_path_factory.mktemp("fork-server")).env) as address:
        yield address


@pytest.fixture(scope="module", autouse=True)
def forking(fork_server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Home, "fork_server", fork_server)
        yield
