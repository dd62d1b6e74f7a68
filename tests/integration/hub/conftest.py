"""The hub's tests run against a real PostgreSQL on loopback, which each worker starts once."""

import pytest

from tests.support.machines import Hub, started_server
from tests.support.relay import Relay


@pytest.fixture(scope="session")
def server():
    with started_server() as running:
        yield running


@pytest.fixture
def hub(server, tmp_path):
    yield (made := Hub(server, tmp_path.resolve()))
    made.close()
    with server.connect() as admin:
        admin.execute(f"DROP DATABASE {made.database} WITH (FORCE)")


@pytest.fixture
def relay(server):
    yield (made := Relay(server.port))
    made.close()
