"""A loopback receiver that keeps every delivery as it arrived."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue

from harness.listener import listening
from harness.process import PATIENCE_SECONDS


@dataclass(frozen=True)
class Delivery:
    headers: dict[str, str]
    """Names are in lower case."""
    body: bytes


@dataclass
class Answer:
    status: int = 204
    body: bytes = b""
    before: Callable[[], object] = field(default=lambda: None)
    """Runs before each answer, and may hold it back."""


@dataclass(frozen=True)
class Receiver:
    url: str
    arrivals: Queue[Delivery]
    answer: Answer
    """Change it to have later deliveries answered otherwise."""

    def next_delivery(self) -> Delivery:
        return self.arrivals.get(timeout=PATIENCE_SECONDS)


@contextmanager
def receiving() -> Iterator[Receiver]:
    arrivals: Queue[Delivery] = Queue()
    answer = Answer()

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self) -> None:
            """As a server's proxy, it takes the tunnelled delivery itself."""
            self.send_response(200)
            self.end_headers()
            self.close_connection = False

        def do_POST(self) -> None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers["content-length"]))
            answer.before()
            self.send_response(answer.status)
            self.end_headers()
            self.wfile.write(answer.body)
            arrivals.put(Delivery(headers, body))

    with listening(Handler, HTTPServer) as origin:
        yield Receiver(f"{origin}/hook", arrivals, answer)
