"""Running what the manual shows."""

import os
import re
import subprocess
from contextlib import AbstractContextManager
from pathlib import Path

from harness.process import PATIENCE_SECONDS, Process, environment, running
from harness.server import BINARY, REPOSITORY

BASH = ["bash", "-euo", "pipefail", "-c"]
PATH = f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"


def blocks(page: str, heading: str, language: str = "sh") -> list[str]:
    """The code under a heading, up to the next."""
    text = (REPOSITORY / "docs" / page).read_text(encoding="utf-8")
    section = text.split(f"## {heading}\n")[1].split("\n##")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


def shell(folder: Path, commands: str, **variables: str) -> str:
    return subprocess.check_output(
        [*BASH, commands],
        cwd=folder,
        env=environment(PATH=PATH, **variables),
        text=True,
        timeout=PATIENCE_SECONDS,
    )


def service(folder: Path, commands: str, **variables: str) -> AbstractContextManager[Process]:
    """Runs commands whose last does not end. It takes the shell's place, so a kill reaches it."""
    commands = re.sub(r"\b(hookstep|python3) ", r"exec \1 ", commands, count=1)
    return running([*BASH, commands], folder, PATH=PATH, **variables)
