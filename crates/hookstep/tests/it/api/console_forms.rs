//! The console's rules that need no browser to show.

use serde_json::json;

use crate::harness::{Answer, Api, Clock, Json, OPERATOR_KEY, Receiver, Reply, Server, Setup};

fn browser(server: &Server, scheme: &str) -> Api {
    server.api().without_header("authorization").with_header("origin", format!("{scheme}://{}", server.address()))
}

async fn sign_in(browser: &Api, key: &str) -> Reply {
    browser.send("POST", "/console/sign-in", format!("key={key}")).await
}

fn cookie(reply: &Reply) -> &str {
    reply.header("set-cookie").unwrap()
}

fn signed_in(browser: &Api, reply: &Reply) -> Api {
    browser.with_header("cookie", cookie(reply).split(';').next().unwrap())
}

async fn console(server: &Server, key: &str) -> Api {
    // A restart changes the port, and so the origin.
    let browser = browser(server, "http").with_header("sec-fetch-site", "same-origin");
    signed_in(&browser, &sign_in(&browser, key).await)
}

async fn link(server: &Server) -> String {
    let link = server.api().post("/v1/console-links", json!({})).await.expect(201);
    link["url"].text()[link["url"].text().find("/console/").unwrap()..].to_owned()
}

#[tokio::test]
async fn a_sign_in_over_https_gets_a_secure_cookie_with_no_public_url() {
    let server = Server::start().await;
    let (secure, plain) = (browser(&server, "https"), browser(&server, "http"));
    let proxied = secure.without_header("origin").with_header("x-forwarded-proto", "https");

    for reply in [sign_in(&secure, OPERATOR_KEY).await, proxied.get(&link(&server).await).await] {
        assert!(cookie(&reply).contains("; Secure"), "{}", cookie(&reply));
        assert_eq!(signed_in(&secure, &reply).get("/console/orgs/1/webhooks").await.status, 200);
    }
    assert!(!cookie(&sign_in(&plain, OPERATOR_KEY).await).contains("Secure"));
}

#[tokio::test]
async fn the_console_refuses_a_rotation_to_the_present_secret_and_the_api_takes_it() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (console, webhook) = (console(&server, OPERATOR_KEY).await, server.api().register(&receiver.url()).await);
    let rotate = async |secret: &str| {
        let form = format!("nonce=1&overlap_hours=24&secret={}", secret.replace('+', "%2B"));
        console.send("POST", &format!("/console/orgs/1/webhooks/{}/rotate", webhook.id), form).await
    };

    let refused = rotate(&webhook.secret).await;

    assert!(refused.status == 422 && refused.text().contains("the present secret"), "{refused}");
    webhook.post("rotate-secret", json!({"secret": webhook.secret})).await.expect(200);
    let another = format!("whsec_{}", "A".repeat(32));
    let rotated = rotate(&another).await;
    assert!(rotated.text().contains("Secret rotated"));
    assert_eq!(rotate(&another).await.text(), rotated.text());
}

#[tokio::test]
async fn only_a_sign_in_with_the_scope_to_erase_is_offered_it_and_can() {
    let server = Server::start().await;
    let page = format!("/console/orgs/1/events/{}", server.api().publish("a").await["id"].text());
    let holding = async |scope| {
        let key =
            server.api().post("/v1/api-keys", json!({"role": "admin", "scopes": ["webhooks:manage", scope]})).await;
        console(&server, key.expect(201)["key"].text()).await
    };
    let customer = browser(&server, "http");
    let customer = signed_in(&customer, &customer.get(&link(&server).await).await);

    for (console, status) in
        [(customer, 403), (holding("events:publish").await, 403), (holding("events:erase").await, 303)]
    {
        assert_eq!(console.get(&page).await.text().contains("Erase event"), status == 303);
        assert_eq!(console.send("POST", &format!("{page}/erase"), "").await.status, status);
    }

    assert!(server.api().feed().await.is_empty());
    assert!(console(&server, OPERATOR_KEY).await.get("/console/orgs/1/keys/new").await.text().contains("events:erase"));
}

#[tokio::test]
async fn an_edit_that_would_take_the_headers_to_another_host_comes_back() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let new = json!({"url": receiver.url(), "events": ["*"], "headers": {"Authorization": "Bearer one"}});
    let (console, webhook) = (console(&server, OPERATOR_KEY).await, server.api().register_with(new).await);
    let (page, url) = (format!("/console/orgs/1/webhooks/{}/edit", webhook.id), Receiver::start().await.url());
    let form = format!("url={url}&events=*&max_in_flight=4.0&rate_limit=.5");

    let refused = console.send("POST", &page, form.clone()).await;

    assert!(refused.status == 422 && refused.text().contains("again with this change"), "{refused}");
    assert_eq!(console.send("POST", &page, form + "&remove_headers=true").await.status, 303);
    let saved = webhook.get().await;
    assert_eq!(json!([saved["url"], saved["max_in_flight"], saved["rate_limit"]]), json!([url, 4, 0.5]));
}

#[tokio::test]
async fn a_form_is_carried_out_once_across_a_kill_and_its_secret_is_not_shown_again_later() {
    let (clock, receiver) = (Clock::new(), Receiver::start().await);
    let mut server = Setup::new().on_clock(&clock).start().await;
    let console = console(&server, OPERATOR_KEY).await;
    let register = async |more: &str| {
        console
            .send("POST", "/console/orgs/1/webhooks/new", format!("nonce=1&url={}&events=*{more}", receiver.url()))
            .await
    };
    let first = register("").await;
    server.restart().await;

    assert_eq!(register("").await.text(), first.text());
    let changed = register("&description=Other+words").await;
    assert!(changed.status == 409 && changed.text().contains("Other words"), "{changed}");
    clock.shift(Clock::HOUR);
    let late = register("").await;
    assert!(late.text().contains("Already done") && !late.text().contains("whsec_"), "{late}");
    assert_eq!(server.api().list("/v1/webhooks").await.len(), 1);
}

#[tokio::test]
async fn a_form_that_a_kill_cut_short_is_not_carried_out_again() {
    let (mut server, receiver) = (Setup::new().flag("--delivery-timeout", "2s").start().await, Receiver::start().await);
    let (console, webhook) = (console(&server, OPERATOR_KEY).await, server.api().register(&receiver.url()).await);
    let test = format!("/console/orgs/1/webhooks/{}/test", webhook.id);
    receiver.always(Answer::never());
    let kill = async {
        receiver.wait_for(1).await;
        server.kill().await;
    };
    let _ = tokio::join!(console.try_send("POST", &test, "nonce=1"), kill);
    server.restart().await;

    let repeat = console.send("POST", &test, "nonce=1").await;

    assert!(repeat.text().contains("not known what came of that"), "{repeat}");
    assert_eq!(receiver.count(), 1);
}
