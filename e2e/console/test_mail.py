"""The last mail is true of the webhook, whatever an admin does in the console."""

from email import message_from_bytes
from queue import Queue
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest

from harness.process import PATIENCE_SECONDS


@pytest.fixture
def subjects():
    return Queue()


@pytest.fixture
def store(store, subjects):
    """With a mail server that takes everything."""

    class Handler(StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 localhost\r\n")
            for command in self.rfile:
                if command.startswith(b"DATA"):
                    self.wfile.write(b"354 Go on\r\n")
                    letter = b"".join(iter(self.rfile.readline, b".\r\n"))
                    subjects.put(message_from_bytes(letter)["Subject"].split(":")[0])
                self.wfile.write(b"250 OK\r\n")

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        listener.daemon_threads = True
        Thread(target=listener.serve_forever, kwargs={"poll_interval": 0.01}).start()
        url = f"smtp://127.0.0.1:{listener.server_address[1]}"
        yield store | {"HOOKSTEP_SMTP_URL": url, "HOOKSTEP_MAIL_FROM": "hookstep@example.com"}
        listener.shutdown()


def test_a_retry_that_succeeds_while_paused_is_not_mailed_as_a_recovery(
    console, server, receiver, open_webhook, subjects
):
    def mailed():
        return subjects.get(timeout=PATIENCE_SECONDS)

    server.patch("/v1/orgs/1", admin_emails=["ada@example.com"])
    receiver.answer.status = 500
    open_webhook("/deliveries")
    server.post("/v1/events/batch", events=[{"type": "invoice.paid"}] * 2)
    assert [mailed(), mailed()] == ["Webhook failing", "Webhook paused"]

    receiver.answer.status = 204
    console.press("#2 invoice.paid")
    console.press("Retry now")
    assert mailed() == "Webhook still paused"

    console.press("Billing")
    console.press("Resume")
    console.press("Resume webhook")
    assert mailed() == "Webhook resumed"
