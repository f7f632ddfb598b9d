"""Verifying a delivery by its Standard Webhooks headers."""

import base64
import hmac
import json
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Protocol, cast

from hookstep._errors import VerificationError
from hookstep.models import Event

TOLERANCE_SECONDS = 300

Secret = str | bytes
"""A `whsec_` secret, or the bytes of a `secret_text`."""


class Headers(Protocol):
    """A dict, or the headers of any web framework."""

    def items(self) -> Iterable[tuple[str, str]]: ...


class DeliveredEvent(Event):
    """An event as a webhook is sent it."""

    sequence: int
    test: bool


def verify(
    body: bytes | str,
    headers: Headers,
    secrets: Secret | Sequence[Secret],
    *,
    now: float | None = None,
) -> list[DeliveredEvent]:
    """Returns the events of a genuine `full` or `thin` delivery: one, or all those of a batch.

    Give the raw body, and during a rotation all your secrets. `now` is in Unix seconds.
    """
    message_id = verify_signature(body, headers, secrets, now=now)
    content = None
    with suppress(ValueError):
        content = json.loads(body)
    # The id tells a batch, because the signature covers it and not `webhook-batch-size`.
    match content:
        case {"events": list(events)} if message_id.startswith("batch_"):
            return events
        case {"id": event_id, "sequence": _} if event_id == message_id:
            return [cast(DeliveredEvent, content)]
    raise ValueError("body: is genuine, but neither `full` nor `thin`; use verify_signature")


def verify_signature(
    body: bytes | str,
    headers: Headers,
    secrets: Secret | Sequence[Secret],
    *,
    now: float | None = None,
) -> str:
    """As `verify`, for a body of any form. Returns the `webhook-id`."""
    keys = [_key(each) for each in ([secrets] if isinstance(secrets, str | bytes) else secrets)]
    if not keys:
        raise ValueError("secrets: give at least one")
    if not isinstance(body, bytes | bytearray | memoryview | str):
        raise TypeError("body: must be the raw bytes of the request, not parsed JSON")
    given = {name.lower(): value for name, value in headers.items()}
    for name in ("webhook-id", "webhook-timestamp", "webhook-signature"):
        if not given.get(name):
            raise VerificationError(f"{name}: the header is missing")
    message_id, timestamp = given["webhook-id"], given["webhook-timestamp"]
    # Dots part what is signed, so such an id could hold the true timestamp and some of the body.
    if "." in message_id:
        raise VerificationError("webhook-id: must not hold a dot")
    if not re.fullmatch(r"[0-9]{1,15}", timestamp):
        raise VerificationError("webhook-timestamp: is not a time in Unix seconds")
    if not abs((time.time() if now is None else now) - int(timestamp)) <= TOLERANCE_SECONDS:
        raise VerificationError(f"webhook-timestamp: is over {TOLERANCE_SECONDS} seconds from now")

    message = _bytes(f"{message_id}.{timestamp}.") + (
        _bytes(body) if isinstance(body, str) else body
    )
    signatures = _bytes(given["webhook-signature"]).split()
    for key in keys:
        expected = b"v1," + base64.b64encode(hmac.digest(key, message, "sha256"))
        if any(hmac.compare_digest(expected, signature) for signature in signatures):
            return message_id
    raise VerificationError("webhook-signature: matches no secret; is the body the raw bytes?")


def _key(secret: Secret) -> bytes:
    if isinstance(secret, bytes) and secret:
        return secret
    # Other text is refused: a public key or a placeholder would be a key that anyone knows.
    if isinstance(secret, str) and (
        match := re.fullmatch(r"whsec_([A-Za-z0-9+/_-]{22,})=*", secret.strip())
    ):
        return base64.urlsafe_b64decode(match[1] + "==")
    raise ValueError("secrets: each must be `whsec_` and base64, or the bytes of a `secret_text`")


def _bytes(text: str) -> bytes:
    # Some servers pass on bytes that are not UTF-8 as lone surrogates.
    return text.encode(errors="surrogatepass")
