"""A loopback proxy that serves the API under `/hooks`, and fails requests as a test tells it."""

import json
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler

from harness.listener import listening
from harness.process import PATIENCE_SECONDS

PREFIX = "/hooks"

LOSE_REPLY = "The server answers, and the connection is closed."
CUT_REPLY = "The connection is closed half way through the server's answer."
HOLD_REPLY = "The server answers, and nothing is passed on."


@dataclass(frozen=True)
class Reply:
    """As a fault, it is sent in place of asking the server."""

    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


def json_reply(status, body):
    return Reply(status, json.dumps(body).encode(), {"Content-Type": "application/json"})


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    body: bytes
    at: float


@dataclass(frozen=True)
class Proxy:
    url: str
    faults: list
    """Each request takes the first. With none left, it is passed on."""
    requests: list[Request]


@contextmanager
def proxying(address):
    faults, requests = [], []

    class Handler(BaseHTTPRequestHandler):
        timeout = PATIENCE_SECONDS

        def relay(self):
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            requests.append(Request(self.path, headers, body, time.time()))
            fault = faults.pop(0) if faults else None
            reply = fault if isinstance(fault, Reply) else self.ask_the_server(headers, body)
            if fault is HOLD_REPLY:
                # Until the client hangs up.
                with suppress(ConnectionError):
                    self.rfile.read()
            elif fault is not LOSE_REPLY:
                self.send_response_only(reply.status)
                framing = {"content-length": len(reply.body), "connection": "close"}
                for name, value in (reply.headers | framing).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body[:10] if fault is CUT_REPLY else reply.body)

        def ask_the_server(self, headers, body):
            if not self.path.startswith(f"{PREFIX}/"):
                return Reply(404)
            with closing(HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection:
                connection.request(self.command, self.path.removeprefix(PREFIX), body, headers)
                response = connection.getresponse()
                return Reply(response.status, response.read(), dict(response.getheaders()))

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    with listening(Handler) as origin:
        yield Proxy(f"{origin}{PREFIX}", faults, requests)
