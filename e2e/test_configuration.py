"""docs/configuration.md against `hookstep serve --help`."""

import re
import subprocess

from harness.process import environment
from harness.server import BINARY, REPOSITORY


def test_the_manual_lists_every_flag_with_its_variable_and_default():
    usage = subprocess.check_output([BINARY, "serve", "--help"], env=environment(), text=True)
    flags = {
        entry.split()[0]: " ".join(entry.split()) for entry in re.split(r"\n {6}(?=--)", usage)[1:]
    }
    manual = (REPOSITORY / "docs/configuration.md").read_text()
    rows = re.findall(r"^\| `(--[\w-]+)` \| `(\w+)` \| (.*?) \|", manual, re.MULTILINE)

    assert sorted(flag for flag, _, _ in rows) == sorted(flags)
    for flag, variable, default in rows:
        assert re.search(rf"\[env: {variable}\b", flags[flag]), flag
        if literal := re.search(r"\[default: (\S+)\]", flags[flag]):
            assert default == f"`{literal[1]}`", flag
