"""A store with something on every page of the console."""

from urllib.parse import urlsplit

from harness import providers
from harness.process import wait_for
from harness.receiver import Receiver
from harness.server import Server

LONG = "long" * 30


def pages(server: Server, receiver: Receiver) -> list[str]:
    """Fills the store, and returns the address of each page."""
    url, about = f"{receiver.url}/{LONG}", {"type": LONG, "id": LONG}
    server.patch("/v1/orgs/1", name=LONG, admin_emails=[f"{'long' * 15}@example.com"])
    server.put(f"/v1/event-types/{LONG}", description="x" * 500, example="x" * 500)
    key = server.post("/v1/api-keys", name=LONG, role="member", scopes=["events:read"])["id"]
    receiver.answer.status = 500
    webhook = server.post("/v1/webhooks", url=url, events=["*"], description=LONG)["id"]
    server.post(f"/v1/webhooks/{webhook}/rotate-secret")
    for _ in range(2):
        server.post("/v1/events/batch", events=[{"type": LONG}] * 1000)
    event = server.post("/v1/events", type=LONG, object=about, data={"note": "x" * 500})["id"]
    exhausted = f"/v1/webhooks/{webhook}/deliveries?status=exhausted"
    [delivery] = wait_for(lambda: server.get(exhausted)["data"], lambda: "none is exhausted")

    script = f"function transform(event) {{\n  return event.{LONG}.x;\n}}"
    server.patch(f"/v1/webhooks/{webhook}", transformation=script)

    of_webhook = [
        "",
        "?span=week",
        "/deliveries",
        f"/deliveries/{delivery['id']}",
        "/repair",
        "/transformation",
        "/edit",
    ]
    of_webhook += [
        "/test",
        "/resume",
        "/rotate",
        "/revoke",
        "/delete",
        "/skip?through_sequence=2000",
    ]
    of_org = [f"webhooks/{webhook}{page}" for page in of_webhook]
    of_org += ["webhooks", "webhooks/new", "link", "events", f"events/{event}"]
    of_org += [f"events/{event}/erase", "keys", "keys/new", f"keys/{key}/revoke", "edit", "delete"]
    of_org += ["catalog", f"catalog/view?type={LONG}", f"catalog/edit?type={LONG}", "api"]
    recovery = server.post("/v1/recoveries", created_since="2999-01-01")["id"]
    of_org += ["recovery/dismiss", f"recoveries/{recovery}", f"search?q={LONG}", "guide"]
    source = server.post("/v1/sources", name=LONG[:64], provider="github", secret=LONG)
    for headers in [{}, providers.as_github("{}", LONG)]:
        providers.post(f"http://{server.address}{urlsplit(source['url']).path}", "{}", headers)
    of_org += ["sources", "sources/new", f"sources/{source['id']}"]
    of_all = ["orgs", "attention", "recovery", "audit", "sign-in"]
    return [*(f"orgs/1/{page}" for page in of_org), *of_all]
