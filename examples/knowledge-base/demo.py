"""Plays a knowledge base and its customer's receivers, so that the console has something to show.

Usage: HOOKSTEP_KEY=hsk_... [HOOKSTEP_URL=http://127.0.0.1:8080] python3 demo.py [--events N]
"""

import argparse
import itertools
import json
import os
import random
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CATALOG: dict[str, Json] = json.loads(Path(__file__).with_name("catalog.json").read_bytes())
ORG = {"name": "Knowledge base demo", "slug": "knowledge-base-demo"}
# By the path of each one's receiver.
WEBHOOKS: dict[str, Json] = {
    "/search": {"description": "Search index", "events": ["card.*"], "max_in_flight": 8},
    "/chat": {"description": "Team chat", "events": ["card.published", "question.unanswered"]},
    "/intranet": {
        "description": "HR intranet",
        "events": ["card.*"],
        "filter": {"/data/card/space": ["hr"]},
    },
}
FIRST_BURST = 60
SECONDS_BETWEEN_EVENTS = 0.5

CARDS = [
    {"id": "card_101", "title": "Parental leave", "space": "hr"},
    {"id": "card_102", "title": "Your first week", "space": "hr"},
    {"id": "card_103", "title": "Connecting to the VPN", "space": "it"},
    {"id": "card_104", "title": "How to request a new laptop", "space": "it"},
    {"id": "card_105", "title": "Rolling back a release", "space": "engineering"},
    {"id": "card_106", "title": "Discounts that need approval", "space": "sales"},
]
QUESTIONS = [
    {"id": "question_31", "text": "Can I carry leave over into next year?"},
    {"id": "question_32", "text": "Who approves travel outside Europe?"},
]


def next_event() -> Json:
    """A type's example, about a card or a question picked at random."""
    [name] = random.choices(list(CATALOG), [4 if name == "card.updated" else 1 for name in CATALOG])
    kind = name.split(".")[0]
    subject = random.choice(CARDS if kind == "card" else QUESTIONS)
    data = CATALOG[name]["example"] | {kind: subject}
    return {"type": name, "object": {"type": kind, "id": subject["id"]}, "data": data}


class Receiver(BaseHTTPRequestHandler):
    """Only answers. A real one verifies and stores first, as ../python/receiver.py does."""

    chat_requests = itertools.count(1)

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(random.lognormvariate(-3.3, 0.5))
        fails = self.path == "/chat" and next(self.chat_requests) % 5 == 2
        answer = b'{"error":"the chat service is restarting"}' if fails else b'{"ok":true}'
        self.send_response(503 if fails else 200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, format: str, *args: object) -> None:
        pass


class Hookstep:
    def __init__(self, url: str, key: str) -> None:
        self.url = url.strip().rstrip("/")
        self.headers = {"Authorization": f"Bearer {key.strip()}"}
        # The server is on this machine, so no proxy is to see the key.
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, method: str, path: str, body: Json | None = None, tolerate: int = 0) -> Any:
        """Returns the reply, or None for the status to `tolerate`. Any other error ends the run."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/v1/{path}", data, self.headers, method=method)
        try:
            with self.opener.open(request, timeout=30) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            if error.code == tolerate:
                return None
            sys.exit(f"{method} /v1/{path}: {error.code} {error.read().decode(errors='replace')}")
        except OSError as error:
            sys.exit(f"cannot reach Hookstep at {self.url}: {error}")


def set_up(hookstep: Hookstep, receivers_url: str) -> None:
    """Loads the catalog and registers the webhooks. A later run takes over those of the first."""
    for name, entry in CATALOG.items():
        hookstep.call("PUT", f"event-types/{name}", entry)
    hookstep.call("POST", "orgs", ORG | {"allowed_networks": ["127.0.0.1"]}, tolerate=409)
    hookstep.headers["X-Org-Id"] = ORG["slug"]

    known = {hook["description"]: hook["id"] for hook in hookstep.call("GET", "webhooks")["data"]}
    for path, webhook in WEBHOOKS.items():
        url = {"url": receivers_url + path}
        if known_id := known.get(webhook["description"]):
            hookstep.call("PATCH", f"webhooks/{known_id}", url)
            hookstep.call("POST", f"webhooks/{known_id}/resume")
        else:
            hookstep.call("POST", "webhooks", webhook | url)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=3600, help="how many to publish")
    events = parser.parse_args().events
    if not (key := os.environ.get("HOOKSTEP_KEY")):
        sys.exit("set HOOKSTEP_KEY to the operator key that the server's first start made")
    hookstep = Hookstep(os.environ.get("HOOKSTEP_URL") or "http://127.0.0.1:8080", key)

    receivers = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=receivers.serve_forever, daemon=True).start()
    set_up(hookstep, f"http://127.0.0.1:{receivers.server_port}")
    print("Open the console:", hookstep.call("POST", "console-links")["url"], flush=True)

    for published in range(events):
        time.sleep(SECONDS_BETWEEN_EVENTS if published >= FIRST_BURST else 0)
        hookstep.call("POST", "events", next_event())
    print(f"Published {events} events. The receivers answer until you press Ctrl-C.", flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
