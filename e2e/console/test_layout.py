"""Every page fits, and can be read, with long names and large numbers.

With SCREENSHOTS set to a folder, each page's picture is saved there.
"""

import os
from pathlib import Path

import pytest

from harness import providers
from harness.process import wait_for

LONG = "long" * 30
CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll(".table")]
    .filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.ariaLabel ?? "the page")"""


def pages(server, receiver):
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
        providers.post(source["url"], "{}", headers)
    of_org += ["sources", "sources/new", f"sources/{source['id']}"]
    of_all = ["orgs", "attention", "recovery", "audit", "sign-in"]
    return [*(f"orgs/1/{page}" for page in of_org), *of_all]


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_nothing_is_cut_off(visit, server, receiver, width, scheme):
    console = visit(color_scheme=scheme, viewport={"width": width, "height": 740})
    console.sign_in(server.operator_key)

    for number, path in enumerate(pages(server, receiver)):
        assert console.page.goto(f"/console/{path}").ok
        console.page.evaluate("document.querySelector('details')?.setAttribute('open', '')")
        if folder := os.environ.get("SCREENSHOTS"):
            for shade in sorted(["light", "dark"], key=scheme.__eq__):
                console.page.emulate_media(color_scheme=shade)
                picture = Path(folder) / f"{width}-{shade}-{number:02}.png"
                console.page.screenshot(path=picture, full_page=True)
        console.shows()
        assert console.page.evaluate(CUT_OFF) == [], path
