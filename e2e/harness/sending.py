"""Posting a delivery to a receiver by hand, signed by code that is not Hookstep's."""

import hmac
import subprocess
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path

import standardwebhooks

from harness.process import PATIENCE_SECONDS
from harness.receiver import Delivery

LISTENING = r"listening on http://(127\.0\.0\.1:\d+)\D"


def post(address: str, delivery: Delivery) -> int:
    """Returns the answer's status."""
    with closing(HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("POST", "/", delivery.body, delivery.headers)
        return connection.getresponse().status


def signed_by_pypi(secret: str, event_id: str, timestamp: int, body: str) -> Delivery:
    at = datetime.fromtimestamp(timestamp, UTC)
    signature = standardwebhooks.Webhook(secret).sign(event_id, at, body)
    return _standard(event_id, timestamp, signature, body)


def signed_by_npm(secret: str, event_id: str, timestamp: int, body: str) -> Delivery:
    command = ["node", str(Path(__file__).with_name("sign.js")), secret, event_id, str(timestamp)]
    signature = subprocess.check_output(command, input=body.encode(), timeout=PATIENCE_SECONDS)
    return _standard(event_id, timestamp, signature.decode().strip(), body)


def signed_with_x_kb(secret: str, event_id: str, timestamp: int, body: str) -> Delivery:
    digest = hmac.digest(secret.encode(), f"{timestamp}.{body}".encode(), "sha256")
    headers = {"webhook-id": event_id, "x-kb-signature": f"t={timestamp},v1={digest.hex()}"}
    return Delivery(headers, body.encode())


def _standard(event_id: str, timestamp: int, signature: str, body: str) -> Delivery:
    headers = {
        "webhook-id": event_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": signature,
    }
    return Delivery(headers, body.encode())
