//! Name lookups that hang.

use std::fs;

use crate::harness::{Preload, Receiver, Setup, eventually};

#[tokio::test]
async fn six_hundred_hosts_whose_lookups_hang_hold_up_no_other_host() {
    let (resolver, receiver) = (Preload::build("isolation/resolver.c"), Receiver::start().await);
    let setup = resolver.variables().into_iter().fold(Setup::new(), |setup, (name, value)| setup.variable(name, value));
    let server = setup.flag("--delivery-timeout", "10m").flag("--max-connections", 1000).start().await;
    let url = |host: &str| format!("http://{host}.test:{}/", receiver.address().port());
    let (noisy, bystander) = (server.api().create_org("noisy").await, server.api().create_org("bystander").await);
    for number in 0..600 {
        noisy.register(&url(&format!("slow-{number}"))).await;
    }
    fs::write(resolver.file("hanging"), "").unwrap();

    noisy.publish("card.updated").await;
    let all_hang = async || (resolver.file("hanging").metadata().unwrap().len() == 600).then_some(());
    eventually("every lookup to begin", all_hang).await;

    for (count, org) in [(1, bystander), (2, noisy)] {
        org.register(&url("quick")).await;
        org.publish("card.updated").await;
        receiver.wait_for(count).await;
    }
}
