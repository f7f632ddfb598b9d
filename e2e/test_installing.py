"""What is shipped is whole, and works outside the checkout for an ordinary user.

scripts/test-install names the binaries that Cargo installs in INSTALLED_BINARY.
"""

import os
import pwd
import re
import shutil
import subprocess
import tarfile
import tomllib
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import pytest
import standardwebhooks

from harness.process import PATIENCE_SECONDS
from harness.server import BINARY, REPOSITORY, serving

USER = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
DROP_ROOT = ["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups"]


def run(*command, cwd=REPOSITORY, **variables):
    return subprocess.check_output(command, cwd=cwd, env=os.environ | variables, text=True)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def get(server, path, cookie=""):
    with closing(HTTPConnection(server.address, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("GET", path, headers={"Cookie": cookie})
        response = connection.getresponse()
        if location := response.getheader("Location"):
            return get(server, location, response.getheader("Set-Cookie", cookie).split(";")[0])
        assert response.status == 200, path
        return response.read().decode()


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = run("scripts/release", folder, PROFILE="dev").strip()
    run("sha256sum", "--check", f"{archive}.sha256", cwd=folder)
    run("tar", "-xf", archive, cwd=folder)
    return Path(archive.removesuffix(".tar.gz"))


@pytest.fixture
def installed(request):
    """The binary, alone in a folder of the user's. pytest's own folders are closed to others."""
    binary = os.environ.get("INSTALLED_BINARY") or request.getfixturevalue("unpacked") / "hookstep"
    with TemporaryDirectory() as home:
        os.chown(home, USER.pw_uid, -1)
        yield Path(shutil.copy(binary, home))


def test_the_binary_does_its_main_job(installed, receiver):
    command = [*DROP_ROOT, installed] if os.geteuid() == 0 else [installed]
    arguments = ["serve", "--allow-http", "--allow-network", "127.0.0.0/8"]
    with serving(arguments, installed.parent, command) as server:
        webhook = server.post("/v1/webhooks", url=receiver.url, events=["*"])
        event = server.post("/v1/events", type="invoice.paid", data={"total": 42})
        delivery = receiver.next_delivery()
        body = standardwebhooks.Webhook(webhook["secret"]).verify(delivery.body, delivery.headers)
        assert (body["id"], body["data"]) == (event["id"], {"total": 42})

        page = get(server, urlsplit(server.post("/v1/console-links")["url"]).path)
        assert webhook["id"] in page
        assets = re.findall(r'"(/console/assets/[^"]+)"', page)
        assert {Path(urlsplit(asset).path).suffix for asset in assets} == {".css", ".js", ".svg"}
        assert all(get(server, asset) for asset in assets)

    assert (installed.parent / "hookstep-data/hookstep.db").stat().st_uid == USER.pw_uid != 0


def test_the_archive_has_the_manual_the_deploy_files_and_completions(unpacked):
    assert files_in(unpacked / "docs") == files_in(REPOSITORY / "docs")
    assert files_in(unpacked) >= {"CHANGELOG.md", "LICENSE", "README.md", "SECURITY.md"}
    assert files_in(unpacked / "deploy") == files_in(REPOSITORY / "deploy") - {".env", "notices"}
    for script in ["hookstep.bash", "hookstep.fish", "_hookstep"]:
        assert "data-dir" in (unpacked / "completions" / script).read_text()


def test_the_archive_has_a_notice_for_all_that_the_binary_links(unpacked):
    notices = (unpacked / "third-party/crates.txt").read_text()
    tree = run("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = set(re.findall(r"^(?!hookstep)\S+ v\S+", tree, re.MULTILINE))
    noticed = set(re.findall(r"^(\S+ v\d\S+): ", notices, re.MULTILINE))
    assert set() < linked <= noticed
    assert not {"proptest", "syn"} & {crate.split()[0] for crate in noticed}

    bundled = {
        "SQLite": "The author disclaims copyright",
        "QuickJS": "Fabrice Bellard",
        "mimalloc": "Daan Leijen",
        "ring": ": LICENSE-BoringSSL",
    }
    assert [code for code, words in bundled.items() if words not in notices] == []
    assert "Rust" in (unpacked / "third-party/rust-standard-library.html").read_text()


def test_a_package_has_all_of_its_crate_but_the_tests(tmp_path):
    manifests = {path.parent: path.read_text() for path in REPOSITORY.glob("crates/*/Cargo.toml")}
    crates = [crate for crate, text in manifests.items() if "publish = false" not in text]
    options = ["--locked", "--offline", "--no-verify", "--allow-dirty", "--target-dir", tmp_path]
    run("cargo", "package", *options, *(f"--package={crate.name}" for crate in crates))

    assert REPOSITORY / "crates/hookstep" in crates
    for crate in crates:
        [package] = tmp_path.glob(f"package/{crate.name}-[0-9]*.crate")
        with tarfile.open(package) as tar:
            packed = {file.name.split("/", 1)[1]: tar.extractfile(file).read() for file in tar}
        tests = {f"tests/{name}" for name in files_in(crate / "tests")}
        assert files_in(crate) - packed.keys() == tests
        assert packed["LICENSE"] == (REPOSITORY / "LICENSE").read_bytes()
        metadata = tomllib.loads(packed["Cargo.toml"].decode())["package"]
        assert metadata.keys() >= {"description", "license", "rust-version"}


def test_the_images_build_context_holds_the_whole_workspace_and_what_the_build_runs(tmp_path):
    kept = re.findall(r"^!(.+)", (REPOSITORY / ".dockerignore").read_text(), re.MULTILINE)
    run("cp", "-R", "--parents", *kept, tmp_path)
    run("cargo", "tree", "--locked", "--offline", "--depth=0", cwd=tmp_path)
    assert os.access(tmp_path / "deploy/notices", os.X_OK)


@pytest.mark.parametrize("file", ["Dockerfile", "deploy/compose.yaml", "deploy/hookstep.service"])
def test_a_deploy_file_sets_only_variables_that_the_server_reads(file):
    used = set(re.findall(r"HOOKSTEP_\w+", (REPOSITORY / file).read_text()))
    assert set() < used <= set(re.findall(r"HOOKSTEP_\w+", run(BINARY, "serve", "--help")))
