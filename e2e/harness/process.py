"""Child processes whose output a test can wait for."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar

PATIENCE_SECONDS = 20

T = TypeVar("T")


def wait_for(probe: Callable[[], T | None], complaint: Callable[[], str]) -> T:
    """Polls until `probe` gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := probe()):
        assert time.monotonic() < deadline, complaint()
        time.sleep(0.01)
    return found


def environment(**extra: str) -> dict[str, str]:
    """The caller's environment, less its Hookstep settings and its proxies."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("HOOKSTEP_", "OTEL_")) and not name.lower().endswith("_proxy")
    }
    return kept | extra


@dataclass(frozen=True)
class Process:
    """A running child. Its standard output and standard error share one file."""

    log: Path
    child: subprocess.Popen[bytes]

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def output(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")

    def expect(self, pattern: str) -> re.Match[str]:
        """Waits for output that matches `pattern`."""
        return wait_for(
            lambda: re.search(pattern, self.output()),
            lambda: f"nothing matches {pattern!r} in:\n{self.output()}",
        )


@contextmanager
def running(command: Sequence[str], folder: Path, **variables: str) -> Iterator[Process]:
    """Runs `command` in `folder` for the length of the block."""
    with (
        NamedTemporaryFile(dir=folder, suffix=".log", delete=False) as log,
        subprocess.Popen(
            command,
            cwd=folder,
            env=environment(**variables),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        ) as child,
    ):
        try:
            yield Process(Path(log.name), child)
        finally:
            child.kill()
