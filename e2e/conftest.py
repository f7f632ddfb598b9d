"""Fixtures: every test gets its own server and receiver."""

import pytest

from harness.receiver import receiving
from harness.server import serving


@pytest.fixture
def server(tmp_path):
    with serving(["serve", "--allow-http", "--allow-network", "127.0.0.0/8"], tmp_path) as server:
        yield server


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver
