"""A store of its own for one test: on PostgreSQL under `scripts/with-postgres`, else on SQLite."""

import os
import secrets
import subprocess
from base64 import b64encode


def new_store() -> dict[str, str]:
    """The variables with which a server opens it."""
    variables = {"HOOKSTEP_OPERATOR_KEY": secrets.token_hex(20)}
    if server := os.environ.get("TEST_POSTGRES_URL"):
        name = f"test_{secrets.token_hex(8)}"
        subprocess.run(
            ["psql", "-Xqc", f"CREATE DATABASE {name}", f"{server}/postgres"], check=True
        )
        variables["HOOKSTEP_DATABASE_URL"] = f"{server}/{name}"
        variables["HOOKSTEP_ENCRYPTION_KEY"] = b64encode(secrets.token_bytes(32)).decode()
    return variables
