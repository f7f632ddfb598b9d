"""The Grafana dashboard's queries, run on a real Prometheus that scrapes a real server."""

import json
import math
import re
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from harness.process import PATIENCE_SECONDS, environment, running, wait_for
from harness.server import REPOSITORY

DASHBOARD = json.loads((REPOSITORY / "deploy/dashboard.json").read_text())
PATH = f"{REPOSITORY / '.tools/bin'}:{environment()['PATH']}"
# Not the name that the manual suggests, so that a query which assumes that one finds nothing.
JOB = "webhooks"


def ask(prometheus, path, **parameters):
    with closing(HTTPConnection(prometheus, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
        reply = json.load(connection.getresponse())
    assert reply["status"] == "success", (parameters, reply)
    return reply["data"]


def plotted(prometheus, target):
    """The numbers that Grafana would draw for a query, by their legend."""
    query = target["expr"].replace("$job", JOB).replace("$__rate_interval", "1m")
    legend = target.get("legendFormat", "").replace("{{", "{").replace("}}", "}")
    return {
        legend.format_map(series["metric"]): number
        for series in ask(prometheus, "query", query=query)["result"]
        if math.isfinite(number := float(series["value"][1]))
    }


@pytest.fixture
def prometheus(server, tmp_path):
    key = server.post("/v1/api-keys", role="member", scopes=["metrics:read"], all_orgs=True)["key"]
    job = {
        "job_name": JOB,
        "scrape_interval": "250ms",
        "authorization": {"credentials": key},
        "static_configs": [{"targets": [server.address]}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=series"]
    with running([*command, f"--web.listen-address={address}"], tmp_path, PATH=PATH) as process:
        process.expect("Server is ready")
        yield address


def test_every_query_has_data_once_events_flow(server, receiver, prometheus):
    server.post("/v1/webhooks", url=receiver.url, events=["*"])
    panels = {it["title"]: it["targets"] for it in DASHBOARD["panels"] if it["type"] != "row"}
    empty = {target["expr"]: target for targets in panels.values() for target in targets}
    assert all('job="$job"' in query for query in empty)

    def all_have_had_data():
        """A rate needs traffic between two scrapes."""
        server.post("/v1/events", type="invoice.paid")
        receiver.next_delivery()
        for query, target in list(empty.items()):
            if plotted(prometheus, target):
                del empty[query]
        return not empty

    wait_for(lambda: ask(prometheus, "query", query="up == 1")["result"], lambda: "no scrape")
    wait_for(all_have_had_data, lambda: f"no data for {list(empty)}")

    assert plotted(prometheus, *panels["Servers up"]) == {"": 1}
    assert plotted(prometheus, *panels["Servers in trouble"]) == {"": 0}
    assert plotted(prometheus, *panels["Attempts by outcome"])["succeeded"] > 0

    [jobs] = [it["query"] for it in DASHBOARD["templating"]["list"] if it["name"] == "job"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", jobs).groups()
    assert ask(prometheus, f"label/{label}/values", **{"match[]": metric}) == [JOB]
