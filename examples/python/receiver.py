"""A webhook receiver that verifies each delivery, stores it once, and only then answers.

Usage: WEBHOOK_SECRETS=whsec_... [PORT=3000] [DATABASE=events.db] python3 receiver.py
"""

import base64
import hmac
import json
import os
import re
import sqlite3
import sys
import threading
import time
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOLERANCE_SECONDS = 300
# Hookstep's largest event is 16 MiB, before its envelope.
MAX_BODY_BYTES = 17 * 1024 * 1024


class Refused(Exception):
    """The request is not a genuine delivery."""


def key_of(secret: str) -> bytes:
    """Takes either base64 alphabet, with or without padding."""
    return base64.urlsafe_b64decode(secret.removeprefix("whsec_") + "==")


def check(timestamp: str, offered: list[str], expected: list[str]) -> None:
    # As bytes, because compare_digest raises on text outside ASCII.
    if not any(hmac.compare_digest(a.encode(), b.encode()) for a in offered for b in expected):
        raise Refused("no signature matches")
    is_number = re.fullmatch("[0-9]{1,15}", timestamp)
    if not is_number or abs(int(time.time()) - int(timestamp)) > TOLERANCE_SECONDS:
        raise Refused(f"the timestamp is not within {TOLERANCE_SECONDS} seconds of now")


def verify(headers: Message, body: bytes, secrets: list[str]) -> str:
    """Returns the id of a genuine delivery's event."""
    if "webhook-signature" in headers:
        event_id, timestamp = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
        signed = f"{event_id}.{timestamp}.".encode() + body
        digests = [hmac.digest(key_of(secret), signed, "sha256") for secret in secrets]
        expected = [f"v1,{base64.b64encode(digest).decode()}" for digest in digests]
        check(timestamp, headers.get("webhook-signature", "").split(), expected)
    else:
        fields = [field.strip() for field in headers.get("x-kb-signature", "").split(",")]
        timestamp = next((field[2:] for field in fields if field.startswith("t=")), "")
        signed = f"{timestamp}.".encode() + body
        digests = [hmac.digest(secret.encode(), signed, "sha256") for secret in secrets]
        check(timestamp, fields, [f"v1={digest.hex()}" for digest in digests])
        # This format leaves the webhook-id header unsigned, so only the body's id can be trusted.
        try:
            event_id = json.loads(body)["id"]
        except (ValueError, TypeError, KeyError):
            event_id = ""
    if not isinstance(event_id, str) or not event_id:
        raise Refused("the event has no id")
    return event_id


class Store:
    def __init__(self, path: str) -> None:
        self.lock = threading.Lock()
        self.db = sqlite3.connect(path, check_same_thread=False)
        self.db.executescript(
            """PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, body BLOB NOT NULL)"""
        )

    def add(self, event_id: str, body: bytes) -> bool:
        """Returns, once the event is on disk, whether it is new."""
        with self.lock, self.db:
            insert = "INSERT INTO events VALUES (?, ?) ON CONFLICT DO NOTHING"
            return self.db.execute(insert, (event_id, body)).rowcount == 1


class Handler(BaseHTTPRequestHandler):
    # A client that falls silent must not keep its thread for ever.
    timeout = 10
    secrets: list[str]
    store: Store

    def do_POST(self) -> None:
        length = self.headers.get("content-length", "")
        if not re.fullmatch("[0-9]{1,15}", length):
            return self.answer(411, "Content-Length is required")
        if int(length) > MAX_BODY_BYTES:
            return self.answer(413, "the body is too large")
        body = self.rfile.read(int(length))
        try:
            event_id = verify(self.headers, body, self.secrets)
            is_new = self.store.add(event_id, body)
        except Refused as refusal:
            return self.answer(400, str(refusal))
        except sqlite3.Error as error:
            self.log_error("cannot store an event: %s", error)
            return self.answer(503, "the event cannot be stored")
        # One write, so that lines from different threads stay whole.
        print(f"{'stored' if is_new else 'duplicate'} {event_id}\n", end="", flush=True)
        self.answer(204)

    def answer(self, status: int, cause: str = "") -> None:
        self.send_response(status)
        if status == 503:
            self.send_header("Retry-After", "30")
        self.end_headers()
        self.wfile.write(cause.encode())

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """No access log: a webhook's URL may hold a token."""


def main() -> None:
    secrets = [secret.strip() for secret in os.environ.get("WEBHOOK_SECRETS", "").split(",")]
    # Anyone could sign with an empty secret.
    if not all(re.fullmatch("whsec_[A-Za-z0-9+/_-]{32,}=*", secret) for secret in secrets):
        sys.exit("WEBHOOK_SECRETS must hold one or more whsec_ secrets, with commas between them")
    Handler.secrets = secrets
    Handler.store = Store(os.environ.get("DATABASE", "events.db"))
    with ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "3000"))), Handler) as server:
        print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
