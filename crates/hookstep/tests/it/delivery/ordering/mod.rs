//! The orderings `object` and `none`, which have several requests in flight.

mod failures;
mod order;
mod probing;
mod steering;
mod stuck;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::scene::{Scene, patient};
use crate::harness::{Answer, Gate};

/// A scene whose receiver keeps each request in flight until the test lets it go.
struct Held {
    scene: Scene,
    gates: Arc<Mutex<HashMap<u64, Gate>>>,
}

impl Held {
    async fn start(max_in_flight: u8) -> Self {
        Self::failing(max_in_flight, |_| false).await
    }

    /// The first attempts at the sequences that `fails` picks get 500.
    async fn failing(max_in_flight: u8, fails: fn(u64) -> bool) -> Self {
        let scene = Scene::with(patient().flag("--delivery-timeout", "1m")).await;
        scene.set(json!({"max_in_flight": max_in_flight})).await;
        let held = Self { scene, gates: Arc::default() };
        let gates = held.gates.clone();
        held.scene.receiver.answer_with(move |request| {
            let status = if request.attempt() == 1 && fails(request.sequence()) { 500 } else { 200 };
            let (answer, gate) = Answer::status(status).held();
            gates.lock().unwrap().insert(request.sequence(), gate);
            answer
        });
        held
    }

    fn release(&self, sequences: impl IntoIterator<Item = u64>) {
        sequences.into_iter().for_each(|sequence| self.gates.lock().unwrap()[&sequence].open());
    }

    /// Lets every request go, now and from now on.
    fn release_all(&self) {
        self.scene.receiver.always(200);
        self.gates.lock().unwrap().values().for_each(Gate::open);
    }

    /// Asserts that just these arrive after the first `seen` requests. Each has its own connection, so in any order.
    async fn assert_next(&self, seen: usize, expected: &[u64]) {
        self.scene.receiver.wait_for(seen + expected.len()).await;
        self.scene.settle().await;
        let mut arrived = self.scene.sequences().split_off(seen);
        arrived.sort_unstable();
        assert_eq!(arrived, expected, "after {seen} requests");
    }
}
