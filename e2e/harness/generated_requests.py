"""The hook through which schemathesis passes each request that it has generated.

It keeps generated URLs from the server, and leads requests past the 404 that a random id gets.
"""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from itertools import cycle
from typing import Any
from urllib.parse import unquote

import schemathesis
from schemathesis import Case, HookContext

RECEIVER_URL = os.environ["RECEIVER_URL"]
EXISTING: dict[str, object] = json.loads(os.environ["EXISTING"])
"""The id of one thing of each kind, by the part of the path that comes before it."""

MAX_URL_CHARS = 2048
MAX_WAIT_SECONDS = 30

keeps_its_ids = cycle([False, False, True])


def with_own_urls(value: Any) -> Any:
    """Every URL becomes the receiver's or, if its length was wrong, text that is no URL."""
    if isinstance(value, bytes):
        return value.replace(b"url", b"lru")
    if isinstance(value, list):
        return [with_own_urls(item) for item in value]
    if not isinstance(value, dict):
        return value
    members = {name: with_own_urls(member) for name, member in value.items()}
    for name in ["url", "token_url"]:
        if isinstance(url := members.get(name), str):
            members[name] = RECEIVER_URL if 0 < len(url) <= MAX_URL_CHARS else "x" * len(url)
    return members


def choose_ids(case: Case[Any]) -> None:
    """What exists is used for most requests, and is never deleted."""
    is_deletion, is_kept = case.method == "DELETE", next(keeps_its_ids)
    for kind, name in re.findall(r"([\w-]+)/\{(\w+)\}", case.path):
        given = unquote(str(case.path_parameters.get(name))).strip()
        if is_deletion and given == str(EXISTING.get(kind)):
            case.path_parameters[name] = f"{given}0"
        elif kind in EXISTING and not is_deletion and not is_kept:
            case.path_parameters[name] = EXISTING[kind]
    if isinstance(case.body, dict) and case.body.get("event_id") == EXISTING["webhook-events"]:
        case.body["event_id"] = f"evt_{0:032}"


@schemathesis.hook
def before_call(context: HookContext, case: Case[Any], kwargs: dict[str, Any]) -> None:
    if (body := with_own_urls(case.body)) != case.body:
        case.body = body
    # Random bytes are taken to be wrong, but a blank body means no members.
    if isinstance(case.body, bytes) and not case.body.strip():
        case.body += b"x"
    choose_ids(case)
    # A reply that is held back on request is no hang.
    with suppress(KeyError, TypeError, ValueError):
        if 0 < float(case.query["wait"]) <= MAX_WAIT_SECONDS:
            case.query["wait"] = 0.01
