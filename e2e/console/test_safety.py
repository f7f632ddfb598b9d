"""Who may see what, and what a page may do."""

import pytest

from harness.server import serving

SAME_ORIGIN = {"Sec-Fetch-Site": "same-origin"}


def test_a_customers_link_works_once_and_reaches_nothing_else(visit, server, receiver):
    theirs = server.post("/v1/webhooks", url=receiver.url, events=["*"], description="Private")
    event = server.post("/v1/events", type="invoice.paid")
    server.put("/v1/event-types/invoice.paid")
    server.post("/v1/orgs", name="Acme")
    console = visit()
    as_acme = {"Authorization": f"Bearer {server.operator_key}", "X-Org-Id": "2"}
    link = console.page.request.post("/v1/console-links", headers=as_acme).json()["url"]

    console.page.goto(link)
    console.shows("Acme", "No webhooks yet")
    refusals = {
        "orgs/1/webhooks": 403,
        f"orgs/1/webhooks/{theirs['id']}": 403,
        f"orgs/2/webhooks/{theirs['id']}": 404,
        f"orgs/2/events/{event['id']}": 404,
        f"orgs/2/events/{event['id']}/erase": 403,
        "catalog/new": 403,
        "catalog/edit?type=invoice.paid": 403,
        "catalog/delete?type=invoice.paid": 403,
        "orgs/2/keys": 403,
        "orgs/2/link": 403,
        "orgs/2/edit": 403,
        "orgs": 403,
        "attention": 403,
    }
    assert {path: console.page.goto(f"/console/{path}").status for path in refusals} == refusals
    forms = [f"orgs/2/webhooks/{theirs['id']}/{form}" for form in ["delete", "replay", "skip"]]
    forms += [path for path in refusals if "erase" in path or "catalog" in path]
    for path in [*forms, "orgs/2/delete", "orgs/1/delete"]:
        refusal = console.page.request.post(f"/console/{path}", headers=SAME_ORIGIN)
        assert refusal.status in (403, 404)

    latecomer = visit()
    latecomer.page.goto(link)
    latecomer.shows("This link no longer works", "the operator key")


def test_a_sign_in_needs_a_key_for_webhooks_and_ends_when_that_is_revoked(visit, server):
    weak = server.post("/v1/api-keys", role="member", scopes=["events:read"])
    key = server.post("/v1/api-keys", role="admin", scopes=["webhooks:manage"])
    console = visit()
    console.sign_in(weak["key"])
    console.shows("or the role “admin” and the scope “webhooks:manage”")
    console.sign_in(f" {key['key']} ")
    console.shows("No webhooks yet")
    [cookie] = console.page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")

    as_operator = {"Authorization": f"Bearer {server.operator_key}"}
    assert console.page.request.delete(f"/v1/api-keys/{key['id']}", headers=as_operator).ok
    console.page.goto("/console/orgs/1/events")
    assert "/console/sign-in" in console.page.url


def test_signing_out_ends_the_sign_in_itself(console):
    cookies = console.page.context.cookies()
    console.press("Sign out")
    console.page.context.add_cookies(cookies)
    console.page.goto("/console/api")
    assert "/console/sign-in" in console.page.url


@pytest.mark.parametrize(
    "headers", [{}, {"Sec-Fetch-Site": "same-site"}, {"Origin": "http://127.0.0.1:1"}]
)
def test_a_form_from_another_site_does_nothing(console, server, receiver, headers):
    webhook = server.post("/v1/webhooks", url=receiver.url, events=["*"])
    page = f"/console/orgs/1/webhooks/{webhook['id']}"
    assert console.page.request.post(f"{page}/delete", headers=headers).status == 403
    assert console.page.goto(page).status == 200


def test_the_cookie_is_secure_under_https(browser, tmp_path):
    with (
        serving(["serve", "--public-url", "https://hooks.example.com"], tmp_path) as server,
        browser.new_context() as context,
    ):
        reply = context.request.post(
            f"http://{server.address}/console/sign-in",
            form={"key": server.operator_key, "next": "//elsewhere.example.com"},
            headers=SAME_ORIGIN,
            max_redirects=0,
        )
        assert reply.headers["set-cookie"].startswith("__Host-")
        assert "; Secure" in reply.headers["set-cookie"]
        assert reply.headers["location"] == "/console"
        assert reply.headers["content-security-policy"].startswith("default-src 'none'")


def test_descriptions_payloads_and_answers_stay_text(console, server, receiver):
    markup = "<b id=x>hi</b><script>x</script>"
    receiver.answer.status, receiver.answer.body = 500, markup.encode()
    server.post("/v1/webhooks", url=receiver.url, events=["*"], description=markup)
    event = server.post("/v1/events", type="a", object={"type": markup, "id": markup}, data=markup)
    console.shows("Paused")

    for step in [markup, "Send test event", "Deliveries", "#1 a", event["id"], "Feed"]:
        console.press(step)
        console.shows(markup)
        assert console.page.locator("#x, main script").count() == 0
