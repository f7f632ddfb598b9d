"""Signature checks that share no code with Hookstep.

Each says whether a delivery is genuine under one secret. Any trouble other than a refused
signature raises, so that a broken verifier cannot pass for a strict one.
"""

import base64
import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import standardwebhooks
import stripe
import svix
from slack_sdk.signature import SignatureVerifier

from harness.process import PATIENCE_SECONDS
from harness.receiver import Delivery


def standardwebhooks_from_pypi(delivery: Delivery, secret: str) -> bool:
    try:
        standardwebhooks.Webhook(secret).verify(delivery.body, delivery.headers)
    except standardwebhooks.WebhookVerificationError:
        return False
    return True


def standardwebhooks_from_npm(delivery: Delivery, secret: str) -> bool:
    return _ask_node("standardwebhooks", delivery, secret)


def svix_from_pypi(delivery: Delivery, secret: str) -> bool:
    try:
        svix.Webhook(secret).verify(delivery.body, delivery.headers)
    except svix.WebhookVerificationError:
        return False
    return True


def octokit_from_npm(delivery: Delivery, secret: str) -> bool:
    return _ask_node("octokit", delivery, secret)


def shopify_from_npm(delivery: Delivery, secret: str) -> bool:
    return _ask_node("shopify", delivery, secret)


def slack_from_pypi(delivery: Delivery, secret: str) -> bool:
    return SignatureVerifier(secret).is_valid_request(delivery.body, delivery.headers)


def stripe_from_pypi(delivery: Delivery, secret: str) -> bool:
    header = delivery.headers.get("stripe-signature") or delivery.headers["x-kb-signature"]
    try:
        stripe.WebhookSignature.verify_header(delivery.body, header, secret, tolerance=300)
    except stripe.SignatureVerificationError:
        return False
    return True


def openssl_on_webhook_signature(delivery: Delivery, secret: str) -> bool:
    headers = delivery.headers
    key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + delivery.body
    signature = base64.b64encode(_openssl_hmac(f"hexkey:{key.hex()}", signed)).decode()
    return f"v1,{signature}" in headers["webhook-signature"].split(" ")


def openssl_on_x_kb_signature(delivery: Delivery, secret: str) -> bool:
    timestamp, *signatures = delivery.headers["x-kb-signature"].split(",")
    signed = f"{timestamp.removeprefix('t=')}.".encode() + delivery.body
    return f"v1={_openssl_hmac(f'key:{secret}', signed).hex()}" in signatures


VERIFIERS: list[Callable[[Delivery, str], bool]] = [
    standardwebhooks_from_pypi,
    standardwebhooks_from_npm,
    stripe_from_pypi,
    openssl_on_webhook_signature,
    openssl_on_x_kb_signature,
]


def _ask_node(library: str, delivery: Delivery, secret: str) -> bool:
    script = str(Path(__file__).with_name("verify.js"))
    verdict = _run(["node", script, library, secret, json.dumps(delivery.headers)], delivery.body)
    return {b"accepted": True, b"rejected": False}[verdict.strip()]


def _openssl_hmac(key: str, message: bytes) -> bytes:
    return _run(["openssl", "dgst", "-sha256", "-binary", "-mac", "HMAC", "-macopt", key], message)


def _run(command: list[str], standard_input: bytes) -> bytes:
    return subprocess.check_output(command, input=standard_input, timeout=PATIENCE_SECONDS)
