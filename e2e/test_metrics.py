"""A live /metrics, held against Prometheus's linter, the sample alert rules and the manual."""

import re
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest

from harness.process import PATIENCE_SECONDS, environment
from harness.server import REPOSITORY

PROMTOOL_PATH = f"{REPOSITORY / '.tools/bin'}:{environment()['PATH']}"


@pytest.fixture
def metrics(server):
    server.post("/v1/events", type="invoice.paid")
    with closing(HTTPConnection(server.address, timeout=PATIENCE_SECONDS)) as connection:
        connection.request(
            "GET", "/metrics", headers={"Authorization": f"Bearer {server.operator_key}"}
        )
        response = connection.getresponse()
        assert response.getheader("Content-Type", "").startswith("text/plain; version=0.0.4")
        return response.read().decode()


def test_promtool_finds_no_fault(metrics):
    check = subprocess.run(
        ["promtool", "check", "metrics"],
        input=metrics,
        env=environment(PATH=PROMTOOL_PATH),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, "")


def test_every_metric_and_label_that_the_rules_name_exists(metrics):
    selectors = re.findall(
        r"(hookstep_\w+)(?:\{(.*?)\})?", (REPOSITORY / "deploy/alerts.yml").read_text()
    )
    assert selectors
    for name, matchers in selectors:
        series = "\n".join(re.findall(rf"^{name}[ {{].*", metrics, re.MULTILINE))
        assert series, name
        for label, operator, value in re.findall(r'(\w+)(=~|!=|=)(".*?")', matchers):
            assert f"{label}={'' if operator == '=~' else value}" in series, name


def test_the_manual_lists_exactly_the_metrics(metrics):
    listed = re.findall(
        r"^\| `(hookstep_\w+)`", (REPOSITORY / "docs/operations.md").read_text(), re.MULTILINE
    )
    assert sorted(listed) == sorted(re.findall(r"^# TYPE (\w+)", metrics, re.MULTILINE))
