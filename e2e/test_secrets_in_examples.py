"""No example gives `hookstep` a secret in a flag, where every user of the machine could read it."""

import re
import subprocess

import pytest

from harness.process import environment
from harness.server import BINARY, REPOSITORY

# These hide their values because a URL may hold a token, which the examples' URLs do not.
MERELY_URLS = {"--forward-to"}
MANUAL = ["*.md", "docs/*.md", "examples/**/*.md", "c*/*/README.md"]
DEPLOY = ["Dockerfile", "deploy/**/*.*"]


def usage(*command):
    return subprocess.check_output([BINARY, *command, "--help"], env=environment(), text=True)


@pytest.fixture(scope="module")
def secret_flags():
    """Those whose variable's value `--help` hides: it shows the others as `[env: NAME=]`."""
    commands = set(re.findall(r"^  ([a-z][\w-]+)  ", usage(), re.MULTILINE)) - {"help"}
    entries = [entry for name in commands for entry in re.split(r"\n {6}(?=--)", usage(name))[1:]]
    flags = {entry.split()[0] for entry in entries if re.search(r"\[env:\s+\w+\]", entry)}
    assert flags >= {"--secret", "--key", "--operator-key", "--encryption-key", "--database-url"}
    return flags - MERELY_URLS


def secrets_given(text, flags):
    commands = re.findall(r"(?:\bhookstep |cargo run\b)[^`\n]*", text.replace("\\\n", " "))
    return [line for line in commands if flags & set(re.findall(r"(--[\w-]+)[ =]\S", line))]


@pytest.mark.parametrize(
    "example",
    [
        'hookstep receive --secret "$SECRET"',
        "Run `hookstep listen --key=hsk_1` first.",
        "cargo run --release -- serve \\\n  --database-url postgres://me:password@db/hooks",
        "ExecStart=/usr/local/bin/hookstep serve --operator-key ${KEY}",
    ],
)
def test_a_secret_in_a_flag_is_noticed(secret_flags, example):
    assert secrets_given(example, secret_flags)


def test_the_manual_and_the_deploy_files_give_secrets_in_variables(secret_flags):
    files = [file for pattern in MANUAL + DEPLOY for file in REPOSITORY.glob(pattern)]
    assert REPOSITORY / "docs/inbox.md" in files

    found = {
        str(file.relative_to(REPOSITORY)): commands
        for file in files
        if file.name != "CHANGELOG.md"
        and (commands := secrets_given(file.read_text(), secret_flags))
    }

    assert found == {}
