"""Sources in the console."""

from harness import providers

BODY = '{"id": "evt_1", "type": "invoice.paid"}'


def test_a_source_is_added_given_its_secret_watched_and_deleted(console, server):
    console.press("Sources")
    console.press("Add source")
    console.page.get_by_label("Stripe").check()
    console.fill({"Name": "<b>"})
    console.press("Add source")
    console.shows_faults({"Name": "<b>"}, {"Name": "letters, digits"})
    console.fill({"Name": " pay "})
    console.press("Add source")
    [source] = server.get("/v1/sources")["data"]
    console.shows(source["url"], "Workbench", "no secret yet")

    console.press("Edit")
    console.fill({"Secret": "whsec_dummy_secret"})
    console.press("Save changes")
    assert providers.post(source["url"], BODY, {}) == 401
    assert (
        providers.post(source["url"], BODY, providers.as_stripe(BODY, "whsec_dummy_secret")) == 204
    )
    console.page.reload()
    console.shows("pay.invoice.paid", "1 request", "stripe-signature")
    console.lacks("whsec_dummy_secret")

    console.press("Delete source")
    console.press("Delete source")
    console.shows("No sources yet")
