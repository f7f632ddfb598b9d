"""The README's first delivery works when its commands are pasted.

Three things are filled in: the debug binary stands for `cargo run`, free ports stand for 8080 and
3000, and the generated operator key stands for `hsk_...`.
"""

import json
import re
import shlex
import socket
import subprocess

from harness.process import PATIENCE_SECONDS, environment, running, wait_for
from harness.server import REPOSITORY, serving

CARGO_RUN = "cargo run --release -- "


def shell_blocks(heading):
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    section = readme.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def fill_in(commands, placeholder, value):
    assert placeholder in commands
    return commands.replace(placeholder, str(value))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_first_delivery_arrives(tmp_path):
    serve, receive, calls = shell_blocks("A first delivery")
    assert serve.startswith(CARGO_RUN)

    with serving(shlex.split(serve.removeprefix(CARGO_RUN)), tmp_path) as server:
        port = free_port()
        receive = fill_in(receive, "3000", port)
        calls = fill_in(calls, "127.0.0.1:3000", f"127.0.0.1:{port}")
        calls = fill_in(calls, "127.0.0.1:8080", server.address)
        calls = fill_in(calls, "hsk_...", server.operator_key)

        with running(["bash", "-c", f"exec {receive}"], tmp_path) as receiver:
            wait_for(lambda: is_listening(port), receiver.output)
            replies = subprocess.check_output(
                ["bash", "-ec", calls], env=environment(), text=True, timeout=PATIENCE_SECONDS
            )
            event_id = re.search(r"evt_[0-9a-f]{32}", replies)
            assert event_id, replies

            body = json.loads(receiver.expect(r"(\{.*\})\n")[1])
            assert body["id"] == event_id[0]
            assert body["data"] == {"total": 42}
            assert "webhook-signature: v1," in receiver.output()
