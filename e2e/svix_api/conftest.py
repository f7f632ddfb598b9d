"""Fixtures: a server with `--svix-api` on either engine, and Svix's Python SDK pointed at it."""

import pytest
from svix.api import ApplicationIn, Svix, SvixOptions

from harness.server import LOOPBACK, serving
from harness.store import new_store


@pytest.fixture
def server(tmp_path):
    with serving(["serve", "--svix-api", *LOOPBACK], tmp_path, **new_store()) as server:
        yield server


@pytest.fixture
def svix(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return Svix(server.operator_key, SvixOptions(server_url=f"http://{server.address}"))


@pytest.fixture
def app(svix):
    return svix.application.create(ApplicationIn(name="Acme", uid="acme")).id
