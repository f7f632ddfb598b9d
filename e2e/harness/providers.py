"""Requests as other companies send them, signed by their own libraries where those can sign."""

import base64
import hmac
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import standardwebhooks
import stripe
import svix
from slack_sdk.signature import SignatureVerifier

from harness.process import PATIENCE_SECONDS

Headers = dict[str, str]


def as_stripe(body: str, secret: str) -> Headers:
    signature = stripe.WebhookSignature.generate_signature_header(payload=body, secret=secret)
    return {"Stripe-Signature": signature}


def as_github(body: str, secret: str) -> Headers:
    command = ["node", str(Path(__file__).with_name("sign_as_github.js")), secret]
    signature = subprocess.check_output(command, input=body.encode(), timeout=PATIENCE_SECONDS)
    return {
        "X-Hub-Signature-256": signature.decode().strip(),
        "X-GitHub-Event": "push",
        "X-GitHub-Delivery": "1",
    }


def as_shopify(body: str, secret: str, prefix: str = "X-") -> Headers:
    """Its library can only verify."""
    signature = base64.b64encode(hmac.digest(secret.encode(), body.encode(), "sha256")).decode()
    headers = {"Hmac-Sha256": signature, "Topic": "orders/paid", "Webhook-Id": "1", "Event-Id": "2"}
    headers |= {"Shop-Domain": "example.myshopify.com", "API-Version": "2026-10"}
    return {f"{prefix}Shopify-{name}": value for name, value in headers.items()}


def as_shopify_without_x(body: str, secret: str) -> Headers:
    return as_shopify(body, secret, prefix="")


def as_slack(body: str, secret: str) -> Headers:
    now = str(int(time.time()))
    signature = SignatureVerifier(secret).generate_signature(timestamp=now, body=body)
    return {"X-Slack-Signature": str(signature), "X-Slack-Request-Timestamp": now}


def as_standard(body: str, secret: str) -> Headers:
    now = datetime.now(UTC)
    return _standard("webhook", now, standardwebhooks.Webhook(secret).sign("msg_1", now, body))


def as_svix(body: str, secret: str) -> Headers:
    now = datetime.now(UTC)
    return _standard("svix", now, svix.Webhook(secret).sign("msg_1", now, body))


def post(url: str, body: str, headers: Headers) -> int:
    """Returns the status."""
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("POST", parts.path, body.encode(), headers)
        return connection.getresponse().status


def _standard(prefix: str, now: datetime, signature: str) -> Headers:
    headers = {"id": "msg_1", "timestamp": str(int(now.timestamp())), "signature": signature}
    return {f"{prefix}-{name}": value for name, value in headers.items()}
