"""A help centre that mirrors a knowledge base's cards into a table, behind `hookstep receive`.

Usage: APP_SECRET=whsec_... [SPACES=hr,it] [PORT=4000] [DATABASE=help-centre.db] python3 app.py

The inbox drops repeats, keeps each card's events in order, fills gaps and retries. That leaves
`apply`, which only has to be harmless when it is run twice for one event.
"""

import base64
import hmac
import json
import os
import sqlite3
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

TOLERANCE_SECONDS = 300


def apply(db: sqlite3.Connection, event: dict[str, Any], spaces: set[str]) -> None:
    if event.get("test") or not event["type"].startswith("card."):
        return
    card = event["data"]["card"]
    # The webhook has no filter on the space. One would hide the very event by which a card moves
    # out of these spaces, and the card would stay here for ever.
    if event["type"] == "card.archived" or card["space"] not in spaces:
        db.execute("DELETE FROM cards WHERE id = :id", card)
    else:
        db.execute("REPLACE INTO cards VALUES (:id, :title, :space)", card)


class HelpCentre(HTTPServer):
    """It serves one request at a time, so none can overtake another."""

    # The inbox connects once for each event in flight.
    request_queue_size = 128

    def __init__(self, port: int, secret: str, database: str, spaces: set[str]) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.key = base64.urlsafe_b64decode(secret.strip().removeprefix("whsec_") + "==")
        self.spaces = spaces
        self.db = sqlite3.connect(database)
        self.db.executescript(
            """PRAGMA journal_mode = WAL;
            CREATE TABLE IF NOT EXISTS cards (
                id TEXT PRIMARY KEY, title TEXT NOT NULL, space TEXT NOT NULL
            )"""
        )


class Handler(BaseHTTPRequestHandler):
    server: HelpCentre
    timeout = 10

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.is_genuine(body):
            self.answer(401, "the signature does not match APP_SECRET")
        elif "X-KB-Stale" in self.headers:
            # The table has a newer state of this card already.
            self.answer(204)
        else:
            try:
                with self.server.db:
                    apply(self.server.db, json.loads(body), self.server.spaces)
            except (sqlite3.Error, LookupError, TypeError, ValueError) as error:
                # The inbox keeps this text, and `hookstep inbox show` prints it.
                self.answer(500, repr(error))
            else:
                self.answer(204)

    def is_genuine(self, body: bytes) -> bool:
        timestamp = self.headers.get("webhook-timestamp", "")
        signed = f"{self.headers.get('webhook-id')}.{timestamp}.".encode() + body
        expected = b"v1," + base64.b64encode(hmac.digest(self.server.key, signed, "sha256"))
        offered = self.headers.get("webhook-signature", "").encode().split()
        is_signed = any(hmac.compare_digest(signature, expected) for signature in offered)
        return is_signed and abs(time.time() - int(timestamp)) <= TOLERANCE_SECONDS

    def answer(self, status: int, text: str = "") -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    if not (secret := os.environ.get("APP_SECRET")):
        sys.exit("set APP_SECRET to the secret that `hookstep receive` signs with")
    spaces = {space.strip() for space in os.environ.get("SPACES", "hr,it").split(",")}
    database = os.environ.get("DATABASE", "help-centre.db")
    server = HelpCentre(int(os.environ.get("PORT", "4000")), secret, database, spaces)
    print(f"listening on http://127.0.0.1:{server.server_port}", file=sys.stderr, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
