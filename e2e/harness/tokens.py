"""An OAuth 2 token server on loopback. OAuthLib speaks the protocol."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from threading import Event
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote_plus

from oauthlib.oauth2 import BackendApplicationServer, RequestValidator

from harness.listener import listening
from harness.process import PATIENCE_SECONDS

CLIENT_ID, CLIENT_SECRET = "a client: 1", "hush+/ü %"


@dataclass
class Tokens:
    url: str = ""
    life_seconds: int = 3600
    issued: list[str] = field(default_factory=list)
    is_answering: Event = field(default_factory=Event)


class _Validator(RequestValidator):  # type: ignore[misc]
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens

    def authenticate_client(self, request: Any, *_: Any, **__: Any) -> bool:
        login = [request.client_id, request.client_secret]
        if basic := request.headers.get("Authorization"):
            login = [unquote_plus(part) for part in base64.b64decode(basic[6:]).decode().split(":")]
        request.client = SimpleNamespace(client_id=login[0])
        return login == [CLIENT_ID, CLIENT_SECRET]

    def validate_grant_type(self, *_: Any, **__: Any) -> bool:
        return True

    def validate_scopes(self, _client_id: str, scopes: list[str], *_: Any, **__: Any) -> bool:
        return scopes == ["hooks:write"]

    def save_bearer_token(self, token: dict[str, str], *_: Any, **__: Any) -> None:
        self.tokens.issued.append(token["access_token"])


@contextmanager
def issuing() -> Iterator[Tokens]:
    tokens = Tokens()
    tokens.is_answering.set()
    server = BackendApplicationServer(
        _Validator(tokens), token_expires_in=lambda _: tokens.life_seconds
    )

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            form = self.rfile.read(int(self.headers["content-length"])).decode()
            tokens.is_answering.wait(PATIENCE_SECONDS)
            headers, body, status = server.create_token_response(
                tokens.url, "POST", form, dict(self.headers)
            )
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    with listening(Handler) as origin:
        tokens.url = f"{origin}/token"
        try:
            yield tokens
        finally:
            tokens.is_answering.set()
