"""Fixtures: both packages, packed and installed outside the checkout, and servers to call.

A test that takes `language` runs with each client. It runs on SQLite, and if it takes
`each_store`, also on the PostgreSQL of `scripts/with-postgres`. Tests share a server for each
store, and each has its own organisation there.
"""

import importlib
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from drivers import AsyncPython, Python, TypeScript
from faulty_proxy import proxying

from harness.process import PATIENCE_SECONDS, environment
from harness.server import LOOPBACK, REPOSITORY, serving
from harness.store import new_store

STORES = ["sqlite", "postgres"] if os.environ.get("TEST_POSTGRES_URL") else ["sqlite"]


def copy_of(package, folder):
    leftovers = shutil.ignore_patterns("node_modules", "dist", "*.tgz", "__pycache__")
    return shutil.copytree(REPOSITORY / "clients" / package, folder / package, ignore=leftovers)


@pytest.fixture(scope="session")
def node_project(tmp_path_factory):
    source = copy_of("typescript", tmp_path_factory.mktemp("pack"))
    (source / "node_modules").symlink_to(REPOSITORY / "e2e/node_modules")
    project = tmp_path_factory.mktemp("node")
    (project / "package.json").write_text('{"type":"module"}')
    npm = ["npm", "--offline", "--no-audit", "--no-fund", "--no-update-notifier"]
    subprocess.run([*npm, "pack"], cwd=source, check=True)
    subprocess.run([*npm, "install", *source.glob("*.tgz")], cwd=project, check=True)
    return project


@pytest.fixture(scope="session")
def site_packages(tmp_path_factory):
    source = copy_of("python", tmp_path_factory.mktemp("pack"))
    target = tmp_path_factory.mktemp("python")
    subprocess.run([sys.executable, "-m", "flit_core.wheel"], cwd=source, check=True)
    install = ["pip", "install", "--no-index", "--no-deps", "--no-compile", "--target", target]
    subprocess.run([sys.executable, "-m", *install, *source.glob("dist/*.whl")], check=True)
    return target


@pytest.fixture(scope="session")
def package(site_packages):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site_packages)
        package = importlib.import_module("hookstep")
    assert Path(package.__file__).is_relative_to(site_packages)
    return package


@pytest.fixture(scope="session")
def node(node_project):
    driver = shutil.copy(Path(__file__).with_name("driver.js"), node_project)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(["node", driver], env=environment(), **pipes) as node:
        yield node
        node.kill()


@pytest.fixture(autouse=True)
def _bounded(monkeypatch):
    """A client that follows the feed would otherwise keep a failing test waiting for ever."""
    monkeypatch.setenv("no_proxy", "*")
    earlier = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the client did not return"))
    signal.alarm(3 * PATIENCE_SECONDS)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, earlier)


@pytest.fixture(params=["typescript", "python", "async-python"])
def language(request, package, node):
    with ExitStack() as stack:
        if request.param == "typescript":
            yield TypeScript(node)
        elif request.param == "python":
            yield Python(package, stack)
        else:
            portal = stack.enter_context(start_blocking_portal())
            stack.callback(portal.call, portal.stop, True)
            yield AsyncPython(package, stack, portal)


@pytest.fixture(params=STORES)
def each_store(request):
    return request.param


@pytest.fixture
def store(request):
    return (
        request.getfixturevalue("each_store") if "each_store" in request.fixturenames else "sqlite"
    )


@pytest.fixture(scope="session")
def make_store():
    def make_store(store):
        with pytest.MonkeyPatch.context() as patch:
            if store == "sqlite":
                patch.delenv("TEST_POSTGRES_URL", raising=False)
            return new_store()

    return make_store


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, make_store):
    with ExitStack() as stack:

        @cache
        def on(store):
            folder = tmp_path_factory.mktemp(store)
            return stack.enter_context(serving(["serve", *LOOPBACK], folder, **make_store(store)))

        yield on


@pytest.fixture
def server(shared_server, store):
    server = shared_server(store)
    return replace(server, org=server.post("/v1/orgs", name="Acme")["id"])


@pytest.fixture
def proxy(server):
    with proxying(server.address) as proxy:
        yield proxy


@pytest.fixture
def connect(language, server, proxy):
    def connect(url=proxy.url, key=server.operator_key, **options):
        return language.connect(url, key, org_id=server.org, **options)

    return connect


@pytest.fixture
def client(connect):
    return connect()
