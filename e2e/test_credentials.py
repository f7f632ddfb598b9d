"""OAuth 2 against OAuthLib, and mutual TLS against nginx."""

import subprocess

import pytest

from harness.nginx import nginx
from harness.process import wait_for
from harness.tokens import CLIENT_ID, CLIENT_SECRET, issuing


@pytest.fixture
def tokens():
    with issuing() as tokens:
        yield tokens


@pytest.fixture
def register(server, receiver, tokens):
    """Returns a function that sends the new webhook a test."""

    def register(**changes):
        oauth2 = {"token_url": tokens.url, "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
        oauth2 |= {"scope": "hooks:write"} | changes
        webhook = server.post(
            "/v1/webhooks", url=receiver.url, events=["*"], oauth2=oauth2, timeout_seconds=3
        )
        return lambda: server.post(f"/v1/webhooks/{webhook['id']}/test")

    return register


@pytest.mark.parametrize("client_auth", ["basic", "body"])
def test_a_token_is_kept_until_the_receiver_refuses_it(register, receiver, tokens, client_auth):
    send, statuses = register(client_auth=client_auth), iter([204, 204, 401, 204])
    receiver.answer.before = lambda: setattr(receiver.answer, "status", next(statuses))

    assert [send()["success"] for _ in range(3)] == [True] * 3

    first, second = (f"Bearer {token}" for token in tokens.issued)
    assert [receiver.next_delivery().headers["authorization"] for _ in range(4)] == [
        first,
        first,
        first,
        second,
    ]


def test_a_token_is_replaced_when_it_expires(register, tokens):
    send, tokens.life_seconds = register(), 1

    wait_for(lambda: send()["success"] and len(tokens.issued) == 2, lambda: "the token was kept")


@pytest.mark.parametrize(
    ("wrong", "reason"), [("client_secret", "invalid_client"), ("scope", "invalid_scope")]
)
def test_a_refusal_shows_the_servers_reason(register, receiver, wrong, reason):
    result = register(**{wrong: "wrong"})()

    assert result["error_code"] == "auth"
    assert reason in result["error"]
    assert receiver.arrivals.empty()


def test_a_slow_token_server_fails_the_attempt_at_its_timeout(register, tokens):
    send = register()
    tokens.is_answering.clear()
    slow = send()
    tokens.is_answering.set()

    assert (slow["error_code"], slow["error"]) == (
        "auth",
        "the token server gave no token: no answer within 3s",
    )
    assert send()["success"]


def issue(folder, name, *options):
    """Returns a certificate and its key, as `openssl req` makes them."""
    command = [
        "openssl",
        "req",
        "-x509",
        "-nodes",
        "-subj",
        f"/CN={name}",
        "-out",
        f"{name}.pem",
        "-keyout",
        f"{name}.key",
    ]
    subprocess.run([*command, *options], cwd=folder, check=True, capture_output=True)
    return {
        "client_certificate": (folder / f"{name}.pem").read_text(),
        "client_key": (folder / f"{name}.key").read_text(),
    }


@pytest.mark.parametrize("protocol", ["TLSv1.2", "TLSv1.3"])
def test_nginx_takes_only_the_certificate_that_its_authority_issued(
    server, receiver, tmp_path, protocol
):
    curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    ca = {"ca": issue(tmp_path, "ca", *curve)["client_certificate"]}
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    issue(tmp_path, "nginx", *curve, *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    known, stranger = (
        issue(tmp_path, "known", "-newkey", "rsa:2048", *signed),
        issue(tmp_path, "stranger", *curve),
    )
    directives = f"""
        ssl_protocols {protocol}; ssl_certificate nginx.pem; ssl_certificate_key nginx.key;
        ssl_client_certificate ca.pem; ssl_verify_client on;
        location / {{ proxy_set_header X-Client $ssl_client_s_dn; proxy_pass {receiver.url}; }}"""

    with nginx(directives, tmp_path) as origin:
        webhook = server.post("/v1/webhooks", url=origin, events=["*"], tls=ca | known)
        path = f"/v1/webhooks/{webhook['id']}"
        server.post("/v1/events", type="a")
        assert receiver.next_delivery().headers["x-client"] == "CN=known"

        for tls, cause in [
            (ca, "No required SSL certificate"),
            (ca | stranger, "certificate error"),
            (known, "certificate"),
        ]:
            server.patch(path, tls=tls)
            result = server.post(f"{path}/test")
            assert not result["success"]
            assert cause in (result["response_body"] or result["error"])
