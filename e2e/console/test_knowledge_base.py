"""The knowledge-base example, run against the server that its README starts."""

import re
import shlex
import sys

import pytest
from playwright.sync_api import expect

from harness.process import running
from harness.server import REPOSITORY

EXAMPLE = REPOSITORY / "examples" / "knowledge-base"
DEMO = [sys.executable, str(EXAMPLE / "demo.py"), "--events", "60"]
[FLAGS] = re.findall(r"cargo run --release -- serve (.*)", (EXAMPLE / "README.md").read_text())


@pytest.mark.parametrize("server", [shlex.split(FLAGS)], indirect=True)
def test_the_demo_fills_the_console_and_can_be_run_again(visit, server, tmp_path):
    settings = {"HOOKSTEP_URL": f"http://{server.address}", "HOOKSTEP_KEY": server.operator_key}
    console = visit()
    for _ in range(2):
        with running(DEMO, tmp_path, **settings) as demo:
            demo.expect("Published 60 events")
            console.page.goto(demo.expect(r"Open the console: (\S+)")[1])
            names = [re.compile(name) for name in ["Search index", "Team chat", "HR intranet"]]
            expect(console.page.get_by_role("rowheader")).to_have_text(names)

            console.press("Team chat")
            console.press("Send example")
            console.press("Send example")
            console.shows("The receiver answered HTTP")

    console.press("Deliveries")
    console.shows("Succeeded")
    console.press("Event catalog")
    expect(console.page.get_by_role("rowheader")).to_have_count(5)


def test_the_demo_says_what_is_wrong(server, tmp_path):
    url = f"http://{server.address}"
    with running(DEMO, tmp_path, HOOKSTEP_URL=url, HOOKSTEP_KEY="hsk_wrong") as demo:
        demo.expect("401 .*the API key is unknown")
