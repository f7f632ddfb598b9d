"""The debug build of `hookstep serve`, and a client for its API."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from shutil import which
from typing import Any

from harness.process import PATIENCE_SECONDS, Process, running

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "hookstep"
LOOPBACK = ["--allow-http", "--allow-network", "127.0.0.0/8"]


@dataclass(frozen=True)
class Server:
    address: str
    operator_key: str
    process: Process
    org: int | None = None
    """The organisation that calls name."""
    prefix: str = ""

    def get(self, path: str) -> Any:
        return self._call("GET", path, None)

    def post(self, path: str, **members: object) -> Any:
        return self._call("POST", path, members)

    def put(self, path: str, **members: object) -> Any:
        return self._call("PUT", path, members)

    def patch(self, path: str, **members: object) -> Any:
        return self._call("PATCH", path, members)

    def delete(self, path: str) -> None:
        self._call("DELETE", path, None)

    def _call(self, method: str, path: str, members: dict[str, object] | None) -> Any:
        """Sends `members` as UTF-8 JSON, and returns the reply, which must be a success."""
        body = None if members is None else json.dumps(members, ensure_ascii=False).encode()
        headers = {"Authorization": f"Bearer {self.operator_key}"}
        if self.org:
            headers["X-Org-Id"] = str(self.org)
        with closing(HTTPConnection(self.address, timeout=PATIENCE_SECONDS)) as connection:
            connection.request(method, self.prefix + path, body, headers)
            response = connection.getresponse()
            reply = json.loads(response.read() or "null")
        assert response.status < 300, reply
        return reply


@contextmanager
def serving(
    arguments: Sequence[str],
    folder: Path,
    command: Sequence[str] = (str(BINARY),),
    **variables: str,
) -> Iterator[Server]:
    """Runs `hookstep` with `arguments` in `folder`, by default on a free port."""
    assert which(command[0]), f"{command[0]} is missing: run `cargo build` first"
    variables = {"HOOKSTEP_LISTEN": "127.0.0.1:0"} | variables
    with running([*command, *arguments], folder, **variables) as process:
        listening = process.expect(r"listening on http://(127\.0\.0\.1:\d+)([\w/.~-]*)[\s\"]")
        if not (key := variables.get("HOOKSTEP_OPERATOR_KEY")):
            key = Path(process.expect(r"The operator key is in (.+)\n")[1]).read_text().strip()
        yield Server(listening[1], key, process, prefix=listening[2])
