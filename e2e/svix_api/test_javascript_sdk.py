"""Svix's JavaScript SDK, in version 1, against `serve --svix-api`."""

import subprocess
from pathlib import Path

from harness.process import PATIENCE_SECONDS, environment


def test_every_operation_works(server):
    tour = subprocess.run(
        ["node", Path(__file__).with_name("tour.js"), f"http://{server.address}"],
        env=environment(SVIX_TOKEN=server.operator_key),
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE_SECONDS,
        check=False,
    )

    assert (tour.returncode, tour.stdout) == (0, "toured\n"), tour.stderr
