"""schemathesis sends what the OpenAPI document allows and what it forbids, and checks each reply.

FUZZ_SECONDS makes it a long run with a new seed, which it prints. FUZZ_SEED repeats a run.
"""

import json
import os
import secrets
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from harness.process import PATIENCE_SECONDS, environment
from harness.server import serving

ORG_ID = 987654321


def extent():
    if seconds := os.environ.get("FUZZ_SECONDS"):
        seed = os.environ.get("FUZZ_SEED", secrets.randbits(32))
        return [f"--seed={seed}", f"--max-time={seconds}"]
    return ["--seed=1", "--phases=examples,coverage,fuzzing", "--max-examples=8"]


def things_that_exist(server, receiver):
    """One of each kind, in the only organisation."""
    server.post("/v1/orgs", name="Fuzzed", id=ORG_ID)
    server.delete("/v1/orgs/1")
    server = replace(server, org=ORG_ID)
    webhook = server.post("/v1/webhooks", url=receiver.url, events=["*"])["id"]
    event = server.post("/v1/events", type="card.issued")["id"]
    [delivery] = server.get(f"/v1/webhooks/{webhook}/deliveries")["data"]
    server.put("/v1/event-types/card.issued")
    return {
        "orgs": str(ORG_ID),
        "webhooks": webhook,
        "deliveries": delivery["id"],
        "webhook-events": event,
        "event-types": "card.issued",
    }


def test_no_request_breaks_the_server_and_every_reply_is_as_documented(tmp_path, receiver):
    # Even for a URL that got past the hook, the server would look nothing up and reach only this.
    proxy = ["--proxy-url", receiver.url.removesuffix("/hook"), "--proxy-resolves"]
    arguments = ["serve", "--allow-http", "--allow-network", "127.0.0.1/32", *proxy]
    with serving(arguments, tmp_path) as server:
        run = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                "run",
                f"http://{server.address}/openapi.json",
                f"--header=Authorization: Bearer {server.operator_key}",
                f"--header=X-Org-Id: {ORG_ID}",
                f"--request-timeout={PATIENCE_SECONDS}",
                "--checks=all",
                # No schema can say which cursors are real, or which types are in the catalog.
                # And a repeated Idempotency-Key answers 201 for what has been deleted since.
                "--exclude-checks=positive_data_acceptance,ensure_resource_availability",
                "--continue-on-failure",
                "--generation-database=none",
                "--suppress-health-check=all",
                *extent(),
            ],
            cwd=tmp_path,
            env=environment(
                PYTHONPATH=str(Path(__file__).parent),
                SCHEMATHESIS_HOOKS="harness.generated_requests",
                RECEIVER_URL=receiver.url,
                EXISTING=json.dumps(things_that_exist(server, receiver)),
            ),
            check=False,
        )

        assert run.returncode == 0
        assert "panicked" not in server.process.output()
        assert receiver.arrivals.qsize() > 1, "no generated request led to a delivery"
