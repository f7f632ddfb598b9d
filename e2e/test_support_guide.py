"""The commands in docs/support.md do what it says."""

from harness.manual import blocks, shell
from harness.process import wait_for


def test_a_lost_event_is_explained_and_resent_and_that_is_logged(server, receiver, tmp_path):
    receiver.answer.status = 500
    webhook = server.post("/v1/webhooks", url=receiver.url, events=["*"], retry_schedule=[])
    event = server.post("/v1/events", type="invoice.paid", object={"type": "invoice", "id": 123})
    receiver.next_delivery()
    wait_for(lambda: server.get(f"/v1/webhooks/{webhook['id']}")["undelivered"], str)
    variables = {"HOOKSTEP_URL": f"http://{server.address}", "HOOKSTEP_KEY": server.operator_key}

    def run(heading):
        return shell(tmp_path, *blocks("support.md", heading), EVENT=event["id"], **variables)

    assert all(word in run("An event never arrived") for word in (event["id"], "exhausted"))
    assert "1 queued" in run("Receivers were down")
    assert receiver.next_delivery().headers["webhook-id"] == event["id"]
    assert "recovery.started" in run("The audit log")
