"""`hookstep receive` serves other Standard Webhooks senders."""

import json
import time
from contextlib import contextmanager

import pytest

from harness.process import running
from harness.sending import LISTENING, post, signed_by_npm, signed_by_pypi
from harness.server import BINARY
from harness.verifiers import VERIFIERS

SECRET, OTHER_SECRET = "whsec_" + "Ab12" * 11, "whsec_" + "Cd34" * 11


@pytest.fixture(params=[signed_by_pypi, signed_by_npm])
def message(request):
    """Makes a delivery with none of Hookstep's envelope, so its id is only in the header."""

    def message(event_id, secret=SECRET, age=0):
        event = {"type": "note.added", "data": {"of": event_id, "text": "Zoë, 東京 🎉"}}
        body = json.dumps(event, ensure_ascii=False)
        return request.param(secret, event_id, int(time.time()) - age, body)

    return message


@contextmanager
def inbox(folder, *flags):
    command = [str(BINARY), "receive", "--listen", "127.0.0.1:0", "--secret", SECRET, *flags]
    with running(command, folder) as process:
        yield process, process.expect(LISTENING)[1]


def printed_up_to(process, event_id):
    process.expect(f'"{event_id}".*\n')
    return [line.encode() for line in process.output().splitlines() if line.startswith("{")]


def test_events_are_handed_on_once_and_in_order(message, tmp_path):
    first, second = message("msg_1"), message("msg_2")
    with inbox(tmp_path) as (process, address):
        assert [post(address, delivery) for delivery in (first, first, second)] == [204] * 3
        assert printed_up_to(process, "msg_2") == [first.body, second.body]


def test_a_wrong_secret_and_an_old_timestamp_are_refused(message, tmp_path):
    genuine = message("msg_3")
    with inbox(tmp_path) as (process, address):
        assert post(address, message("msg_1", secret=OTHER_SECRET)) == 400
        assert post(address, message("msg_2", age=301)) == 400
        assert post(address, genuine) == 204
        assert printed_up_to(process, "msg_3") == [genuine.body]


def test_a_forwarded_event_is_signed_afresh_with_every_secret(message, receiver, tmp_path):
    sent = message("msg_1", secret=OTHER_SECRET)
    with inbox(tmp_path, "--secret", OTHER_SECRET, "--forward-to", receiver.url) as (_, address):
        assert post(address, sent) == 204
        forwarded = receiver.next_delivery()

    assert (forwarded.headers["webhook-id"], forwarded.body) == ("msg_1", sent.body)
    for secret in (SECRET, OTHER_SECRET):
        assert [accepts.__name__ for accepts in VERIFIERS if not accepts(forwarded, secret)] == []
