"""The Helm chart: what it renders and refuses, and the real binary run as its pods would be."""

import json
import os
import re
import secrets
import shutil
import ssl
import subprocess
from base64 import b64encode
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import pytest
import yaml

from harness.process import PATIENCE_SECONDS, environment, running, wait_for
from harness.receiver import receiving
from harness.server import BINARY, REPOSITORY

CHART = REPOSITORY / "deploy/helm"
PATH = f"{REPOSITORY / '.tools/bin'}:{environment()['PATH']}"
IS_ROOT = os.geteuid() == 0
LONGEST_ATTEMPT_SECONDS = 60

REQUIRED = {"image": {"repository": "registry.example.com/hookstep"}, "secret": {"name": "keys"}}
TO_LOOPBACK = {"HOOKSTEP_ALLOW_HTTP": "true", "HOOKSTEP_ALLOW_NETWORK": "127.0.0.0/8"}
KEYS = {
    "operator-key": secrets.token_hex(24),
    "encryption-key": b64encode(secrets.token_bytes(32)).decode(),
}
EXPOSED = {
    "publicUrl": "https://example.com/hooks/",
    "tls": {"secretName": "certificate"},
    "ingress": {"enabled": True, "tlsSecretName": "certificate"},
    "serviceMonitor": {"enabled": True},
}


def helm(*arguments, **values):
    return subprocess.run(
        ["helm", *arguments, CHART, "--values=-"],
        input=json.dumps(REQUIRED | values),
        env=environment(PATH=PATH),
        capture_output=True,
        text=True,
        check=False,
    )


def render(**values):
    """The objects, by their kind."""
    done = helm("template", "hookstep", **values)
    assert done.returncode == 0, done.stderr
    return {it["kind"]: it for it in yaml.safe_load_all(done.stdout) if it}


def pod_of(objects):
    return (objects.get("StatefulSet") or objects["Deployment"])["spec"]["template"]["spec"]


class Pod:
    """A rendered pod. Only its mount paths and its listen address differ from the chart's."""

    def __init__(self, objects, node, held_by_secrets):
        self.spec, self.node = pod_of(objects), node
        [self.container] = self.spec["containers"]
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        self.folders = {
            mount["mountPath"]: self._mount(volumes[mount["name"]], held_by_secrets)
            for mount in self.container["volumeMounts"]
        }

    def _mount(self, volume, held_by_secrets):
        """With the owners and modes that the kubelet gives."""
        folder = self.node / volume["name"]
        folder.mkdir(exist_ok=True)
        modes = {folder: 0o2775}
        if secret := volume.get("secret"):
            held = held_by_secrets[secret["secretName"]]
            modes = {folder: 0o2755}
            for item in secret.get("items", [{"key": key, "path": key} for key in held]):
                (folder / item["path"]).unlink(missing_ok=True)
                (folder / item["path"]).write_text(held[item["key"]])
                modes[folder / item["path"]] = secret["defaultMode"]
        for path, mode in modes.items():
            if IS_ROOT:
                os.chown(path, 0, self.spec["securityContext"]["fsGroup"])
            path.chmod(mode)
        return folder

    def _mapped(self, text):
        for path, folder in self.folders.items():
            if text.startswith(f"{path}/"):
                return f"{folder}{text.removeprefix(path)}"
        addresses = [f"0.0.0.0:{it['containerPort']}" for it in self.container.get("ports", [])]
        return "127.0.0.1:0" if text in addresses else text

    def command(self, *arguments):
        context = self.spec["securityContext"]
        user = [f"--reuid={context['runAsUser']}", f"--regid={context['runAsGroup']}"]
        user += [f"--groups={context['fsGroup']}"]
        given = {it["name"]: expanded(it["value"]) for it in self.container["env"]}
        return [
            *["setpriv", "--no-new-privs", *(user if IS_ROOT else [])],
            *["env", "-i", *(f"{name}={self._mapped(value)}" for name, value in given.items())],
            *[str(self.node / "hookstep"), *map(self._mapped, arguments)],
        ]

    @contextmanager
    def serving(self, trusted=None):
        with running(self.command(*self.container["args"]), self.node) as process:
            address = process.expect(r"listening on https?://(127\.0\.0\.1:\d+)\D")[1]
            yield process, Client(address, self.container, trusted)


def expanded(value):
    """As Kubernetes reads a variable's value, in which the chart may refer to no other."""
    assert "$(" not in value.replace("$$", "")
    return value.replace("$$", "$")


@dataclass(frozen=True)
class Client:
    address: str
    container: dict
    trusted: ssl.SSLContext | None

    def request(self, scheme, path, key=None, members=None):
        if scheme.lower() == "https":
            connection = HTTPSConnection(
                self.address, timeout=PATIENCE_SECONDS, context=self.trusted
            )
        else:
            connection = HTTPConnection(self.address, timeout=PATIENCE_SECONDS)
        with closing(connection):
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            body = None if members is None else json.dumps(members)
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def probe(self, kind):
        probe = self.container[f"{kind}Probe"]["httpGet"]
        assert [probe["port"]] == [port["name"] for port in self.container["ports"]]
        return self.request(probe["scheme"], probe["path"])[0]

    def call(self, path, **members):
        scheme = "https" if self.trusted else "http"
        status, reply = self.request(scheme, path, KEYS["operator-key"], members or None)
        assert status < 300, reply
        return json.loads(reply)


@pytest.fixture
def node():
    """A folder with the binary, which a pod's user can read but not write. pytest's are closed."""
    with TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(BINARY, folder)
        yield Path(folder)


@pytest.fixture
def database_url():
    """PostgreSQL stops when `cat` does, at the end of its input."""
    command = [REPOSITORY / "scripts/with-postgres", "sh", "-c", 'echo "$TEST_POSTGRES_URL"; cat']
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:
        server = it.stdout.readline().strip()
        assert server, "PostgreSQL did not start"
        yield f"{server}/postgres"


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_a_pod_gets_ready_delivers_and_drains_without_a_repeat(engine, node, receiver, request):
    keys = dict(KEYS)
    if engine == "postgres":
        keys["database-url"] = request.getfixturevalue("database_url")
    text = '1e6: "$(HOOKSTEP_LISTEN)" $$ {{ .Release.Name }} #'
    env = TO_LOOPBACK | {"HOOKSTEP_API_VERSION": text}
    pod = Pod(render(engine=engine, env=env), node, {"keys": keys})

    with pod.serving() as (process, client):
        assert [client.probe(kind) for kind in ["startup", "liveness", "readiness"]] == [200] * 3
        script = "function transform(event) { return { body: [event.type, event.api_version] } }"
        client.call("/v1/webhooks", url=receiver.url, events=["*"], transformation=script)

        in_flight, may_answer = Event(), Event()
        receiver.answer.before = lambda: (in_flight.set(), may_answer.wait(PATIENCE_SECONDS))
        client.call("/v1/events", type="before.stop")
        assert in_flight.wait(PATIENCE_SECONDS), process.output()
        process.child.terminate()
        process.expect("stopping")
        if engine == "postgres":
            wait_for(lambda: client.probe("readiness") == 503, process.output)
            assert client.probe("liveness") == 200
        may_answer.set()
        assert process.child.wait(pod.spec["terminationGracePeriodSeconds"]) == 0

    assert json.loads(receiver.next_delivery().body) == ["before.stop", text]
    assert not re.search("(WARN|ERROR)(?!.*/readyz)", process.output())
    assert not any(key in process.output() for key in keys.values())
    assert not (node / "hookstep-data").exists()

    with pod.serving() as (_, client):
        client.call("/v1/events", type="after.stop")
        assert json.loads(receiver.next_delivery().body) == ["after.stop", text]


def test_a_pod_serves_https_under_a_path_and_sends_traces(node, receiver, tmp_path):
    openssl = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pod"
    openssl += " -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt"
    subprocess.run(openssl.split(), cwd=tmp_path, check=True, capture_output=True)
    certificate = {name: (tmp_path / name).read_text() for name in ["tls.crt", "tls.key"]}
    trusted = ssl.create_default_context(cadata=certificate["tls.crt"])

    with receiving() as collector:
        collector.answer.status = 200
        tracing = {"endpoint": collector.url.removesuffix("/hook")}
        secret = {"name": "keys", "extraKeys": ["otlp-headers"]}
        objects = render(**EXPOSED, tracing=tracing, secret=secret, env=TO_LOOPBACK)
        keys = KEYS | {"otlp-headers": "x-api-key=hush\n"}
        pod = Pod(objects, node, {"keys": keys, "certificate": certificate})
        with pod.serving(trusted) as (process, client):
            assert {client.probe(kind) for kind in ["startup", "liveness", "readiness"]} == {200}
            client.call("/hooks/v1/webhooks", url=receiver.url, events=["*"])
            event = client.call("/hooks/v1/events", type="invoice.paid")
            assert json.loads(receiver.next_delivery().body)["id"] == event["id"]

            [scrape] = objects["ServiceMonitor"]["spec"]["endpoints"]
            key = client.call("/hooks/v1/api-keys", scopes=["metrics:read"], all_orgs=True)["key"]
            assert client.request(scrape["scheme"], scrape["path"])[0] == 401
            assert "hookstep_store_up 1" in client.request(scrape["scheme"], scrape["path"], key)[1]

            process.child.terminate()
            assert process.child.wait(pod.spec["terminationGracePeriodSeconds"]) == 0
        export = collector.next_delivery()
    assert export.body
    assert export.headers["x-api-key"] == "hush"
    assert not re.search("WARN|ERROR", process.output())


def test_a_backup_from_the_pod_is_restored_in_maintenance(node, receiver):
    pod = Pod(render(env=TO_LOOPBACK), node, {"keys": KEYS})
    with pod.serving() as (_, client):
        kept = client.call("/v1/webhooks", url=receiver.url, events=["kept.*"])
        subprocess.run(pod.command("backup", "--to", "/tmp/hookstep.db"), cwd=node, check=True)
        client.call("/v1/webhooks", url=receiver.url, events=["lost.*"])

    idle = Pod(render(maintenance=True), node, {"keys": KEYS})
    assert not idle.container.keys() & {"args", "ports", "livenessProbe", "startupProbe"}
    subprocess.run(idle.command("restore", "--from", "/tmp/hookstep.db"), cwd=node, check=True)

    with pod.serving() as (_, client):
        assert [webhook["id"] for webhook in client.call("/v1/webhooks")["data"]] == [kept["id"]]


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_helm_lint_finds_no_fault(engine):
    done = helm("lint", "--strict", engine=engine, **EXPOSED)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


def test_sqlite_has_one_server_and_a_volume_that_outlives_it():
    objects = render()
    assert objects.keys() == {"StatefulSet", "PersistentVolumeClaim", "Service"}
    assert objects["StatefulSet"]["spec"]["replicas"] == 1
    claim = objects["PersistentVolumeClaim"]["metadata"]
    assert claim["annotations"] == {"helm.sh/resource-policy": "keep"}
    assert {"claimName": claim["name"]} in [
        volume.get("persistentVolumeClaim") for volume in pod_of(objects)["volumes"]
    ]


def test_postgres_replaces_one_server_at_a_time_unless_all_must_stop():
    objects = render(engine="postgres")
    assert objects.keys() == {"Deployment", "PodDisruptionBudget", "Service"}
    assert objects["Deployment"]["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    for values in [{"postgres": {"strategy": "Recreate"}}, {"maintenance": True}]:
        deployment = render(engine="postgres", **values)["Deployment"]
        assert deployment["spec"]["strategy"] == {"type": "Recreate"}


@pytest.mark.parametrize("timeout", [10, 300])
def test_the_grace_period_outlasts_the_delay_and_the_longest_attempt(timeout):
    values = {"deliveryTimeoutSeconds": timeout, "postgres": {"drainDelaySeconds": 40}}
    grace = pod_of(render(engine="postgres", **values))["terminationGracePeriodSeconds"]
    assert grace > 40 + max(timeout, LONGEST_ATTEMPT_SECONDS)


@pytest.mark.parametrize(("values", "seconds"), [({}, 120), ({"startupSeconds": 600}, 600)])
def test_a_start_that_hangs_is_given_up(values, seconds):
    probe = pod_of(render(**values))["containers"][0]["startupProbe"]
    assert probe["periodSeconds"] * probe["failureThreshold"] == seconds


def test_a_pod_runs_this_version_with_no_privileges_and_no_stray_variables():
    pod = pod_of(render(env=None, extraEnv=None, podLabels=None))
    assert (pod["enableServiceLinks"], pod["automountServiceAccountToken"]) == (False, False)
    [container] = pod["containers"]
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    user = "USER {runAsUser}:{runAsGroup}\n".format_map(pod["securityContext"])
    assert user in (REPOSITORY / "Dockerfile").read_text()
    version = subprocess.check_output([BINARY, "--version"], text=True).split()[1]
    assert container["image"].endswith(f":{version}")


def test_the_ingress_follows_the_public_url():
    ingress = render(**EXPOSED | {"publicUrl": "https://Example.com:8443/a/b/"})["Ingress"]["spec"]
    [rule] = ingress["rules"]
    assert (rule["host"], rule["http"]["paths"][0]["path"]) == ("example.com", "/a/b")
    assert ingress["tls"] == [{"hosts": ["example.com"], "secretName": "certificate"}]


def test_the_manuals_values_are_accepted():
    page = (REPOSITORY / "docs/kubernetes.md").read_text()
    values = {}
    for block in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL):
        values |= yaml.safe_load(block)
    assert render(**values).keys() >= {"Deployment", "Ingress", "ServiceMonitor"}


def test_the_server_reads_every_key_that_a_secret_may_add(node):
    extra = {
        "smtp-url": "smtp://127.0.0.1:1",
        "proxy-url": "http://127.0.0.1:1",
        "webhook-defaults": '{"payload":"data"}',
    }
    env = TO_LOOPBACK | {"HOOKSTEP_MAIL_FROM": "a@example.com", "HOOKSTEP_PROXY_RESOLVES": "true"}
    objects = render(secret={"name": "keys", "extraKeys": list(extra)}, env=env)
    with Pod(objects, node, {"keys": KEYS | extra}).serving() as (process, client):
        webhook = client.call("/v1/webhooks", url="http://127.0.0.1:1/", events=["*"])
    assert webhook["payload"] == "data"
    assert "no command reads" not in process.output()


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"image": {}}, "set image.repository"),
        ({"secret": {}, "engine": "postgres"}, "encryption-key, database-url"),
        ({"replicas": 2}, "one server owns an SQLite store"),
        ({"sqlite": {"accessMode": "ReadWriteMany"}}, "accessMode"),
        ({"replicaCount": 2}, "replicaCount"),
        ({"podSecurityContext": {"fsGroup": None}}, "cannot read its secrets"),
        ({"publicUrl": "example.com"}, "publicUrl"),
        ({"ingress": {"enabled": True}, "publicUrl": "http://192.0.2.1"}, "needs a host name"),
        ({"tls": {"secretName": "certificate"}}, "https:// address"),
        ({"env": {"HOOKSTEP_MAX_EVENT_BYTES": 2097152}}, "HOOKSTEP_MAX_EVENT_BYTES"),
        ({"env": {"HOOKSTEP_DATABASE_URL": "postgres://"}}, "in your Secret as database-url"),
        ({"env": {"OTEL_EXPORTER_OTLP_HEADERS": "x-api-key=hush"}}, "as otlp-headers"),
        ({"tracing": {"endpoint": "http://me:hush@127.0.0.1:1"}}, "has a login"),
        ({"extraEnv": [{"name": "HOOKSTEP_DELIVERY_TIMEOUT"}]}, "set deliveryTimeoutSeconds"),
        ({"env": {"HOOKSTEP_MAIL_FROM": "a@example.com"}}, "mail needs both"),
        ({"env": {"HOOKSTEP_PROXY_RESOLVES": "true"}}, "needs proxy-url"),
        (
            {
                "secret": {"name": "keys", "extraKeys": ["webhook-defaults"]},
                "env": {"HOOKSTEP_WEBHOOK_DEFAULTS": "{}"},
            },
            "give either",
        ),
    ],
)
def test_values_that_cannot_work_are_refused(values, complaint):
    done = helm("template", "hookstep", **values)
    assert done.returncode == 1
    assert complaint in done.stderr
