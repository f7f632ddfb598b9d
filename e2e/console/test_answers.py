"""What the console shows of a receiver's answer."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

TARGET = "https://new.example.com/hook"


@pytest.fixture
def moved():
    """The URL of a receiver that redirects, with a body that is not UTF-8."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(308)
            self.send_header("Location", TARGET)
            self.end_headers()
            self.wfile.write(b"d\xe9plac\xe9")

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        Thread(target=listener.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield f"http://127.0.0.1:{listener.server_port}/hook"
        listener.shutdown()


def test_a_redirect_names_its_target(console, server, moved):
    answer = ("Redirects are not followed", TARGET, "not UTF-8 text", r"d\xe9plac\xe9")
    console.press("Register webhook")
    console.fill({"URL": moved, "Event types": "invoice.*", "Description": "Billing"})
    console.press("Register webhook")
    console.press("Continue to the webhook")
    console.press("Send test event")
    console.shows(*answer)

    server.post("/v1/events", type="invoice.paid")
    console.shows("Paused after too many failures")
    console.press("Deliveries")
    console.press("#1 invoice.paid")
    console.shows("Attempt 1", *answer)
