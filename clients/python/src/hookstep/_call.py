"""A call, as the generated methods describe it, and the server that it goes to."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar
from urllib.parse import quote
from uuid import uuid4

import httpx

T = TypeVar("T")

ORG_HEADERS = ("X-Org-Slug", "X-Org-Id")


@dataclass(frozen=True, repr=False)
class Call(Generic[T]):
    """`query` and `headers` name all that the operation takes, with None for what is not given."""

    method: str
    path: str
    body: object = None
    segments: Mapping[str, object] = field(default_factory=dict)
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, object] = field(default_factory=dict)

    def with_query(self, **changes: object) -> Self:
        return replace(self, query={**self.query, **changes})


class Server:
    def __init__(
        self, url: str, key: str, org_slug: str | None, org_id: int | str | None, timeout: float
    ) -> None:
        if not re.fullmatch(r"https?://[^/@?#\s]+(/[^?#\s]*)?", url):
            raise ValueError("url: must be like https://host/prefix, with no password or query")
        # Checked here, because httpx would quote a bad header in its error.
        if not re.fullmatch(r"[ -~]+", key.strip()):
            raise ValueError("key: must be an API key, which is printable ASCII")
        self._url = url.rstrip("/")
        self._key = key.strip()
        self._org = dict(zip(ORG_HEADERS, (org_slug, org_id), strict=True))
        self._timeout = timeout

    def request(self, call: Call[Any], http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        """Build it once for a call, so that every try has the same key and the same bytes."""
        headers = {**call.headers, "Authorization": f"Bearer {self._key}"}
        if all(name in headers and headers[name] is None for name in ORG_HEADERS):
            headers |= self._org
        if headers.get("Idempotency-Key", "") is None:
            headers["Idempotency-Key"] = uuid4()
        content = None
        if call.body is not None:
            headers["Content-Type"] = "application/json"
            text = json.dumps(call.body, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
            content = text.encode(errors="backslashreplace")
        segments = {name: _segment(name, value) for name, value in call.segments.items()}
        return http.build_request(
            call.method,
            self._url + call.path.format_map(segments),
            params={name: value for name, value in call.query.items() if value is not None},
            headers=[_header(name, value) for name, value in headers.items() if value is not None],
            content=content,
            timeout=self._timeout + (call.query.get("wait") or 0),
        )


def _segment(name: str, value: object) -> str:
    # No escape keeps these from leading to another route.
    if value in (None, "", ".", ".."):
        raise ValueError(f"{name}: must not be empty, `.` or `..`")
    return quote(str(value), safe="")


def _header(name: str, value: object) -> tuple[bytes, bytes]:
    if re.search(r"[\x00-\x1f\x7f]", text := str(value).strip()):
        raise ValueError(f"{name}: must not hold a control character")
    return name.encode(), text.encode()
