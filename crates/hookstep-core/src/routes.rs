//! Finds the webhooks that want an event, in a time that does not grow with the number of patterns.

use crate::channels::Channels;
use crate::event::{Data, EventType};
use crate::filter::{Filter, Subject};
use crate::id::WebhookKey;
use crate::pattern::{Pattern, Patterns, SEPARATORS};
use std::collections::HashMap;

/// One organisation's webhooks, by pattern.
#[derive(Debug, Default)]
pub struct Routes {
    any: Vec<WebhookKey>,
    prefixes: HashMap<String, Vec<WebhookKey>>,
    exact: HashMap<String, Vec<WebhookKey>>,
    filters: HashMap<WebhookKey, Filter>,
    channels: HashMap<WebhookKey, Channels>,
    webhooks: usize,
    patterns: usize,
    /// Those that may want one of Hookstep's own events.
    listeners: usize,
    /// Of holding one event against every filter, without the reading of its data.
    filter_effort: usize,
    /// Each level that a pointer leads through is one more reading.
    deepest_pointer: usize,
}

/// Reading so much JSON takes about as long as matching a pattern.
const BYTES_PER_EFFORT: usize = 16;

impl Routes {
    pub fn add(&mut self, webhook: WebhookKey, patterns: &Patterns, filter: Option<Filter>, channels: Channels) {
        for pointer in filter.iter().flat_map(Filter::pointers) {
            self.filter_effort += 4 + pointer.len() / BYTES_PER_EFFORT;
            self.deepest_pointer = self.deepest_pointer.max(pointer.matches('/').count() - 1);
        }
        let is_own = |pattern: &Pattern| match pattern {
            Pattern::Any => false,
            Pattern::Prefix(name) | Pattern::Exact(name) => name.is_own(),
        };
        if !channels.is_empty() {
            self.filter_effort += channels.names().len();
            self.channels.insert(webhook, channels);
        }
        self.webhooks += 1;
        self.listeners += usize::from(patterns.iter().any(is_own));
        self.filters.extend(filter.map(|filter| (webhook, filter)));
        for pattern in patterns.iter() {
            self.patterns += 1;
            match pattern {
                Pattern::Any => self.any.push(webhook),
                Pattern::Prefix(prefix) => self.prefixes.entry(prefix.to_string()).or_default().push(webhook),
                Pattern::Exact(exact) => self.exact.entry(exact.to_string()).or_default().push(webhook),
            }
        }
    }

    /// How many patterns it holds.
    pub fn size(&self) -> usize {
        self.patterns
    }

    /// The most deliveries that one of Hookstep's own events can have.
    pub fn listeners(&self) -> usize {
        self.listeners
    }

    /// A bound on the work of [`Self::wanting`], in steps of some tens of nanoseconds, and on the webhooks that it finds.
    pub fn effort(&self, data: &Data) -> usize {
        self.webhooks + self.filter_effort + self.deepest_pointer * data.as_str().len() / BYTES_PER_EFFORT
    }

    /// Each webhook that wants the event, once.
    pub fn wanting(&self, mut event: Subject<'_>, channels: &Channels) -> Vec<WebhookKey> {
        let mut webhooks = self.matching(event.r#type);
        webhooks.retain(|webhook| self.channels.get(webhook).is_none_or(|own| own.admit(channels)));
        webhooks.retain(|webhook| self.filters.get(webhook).is_none_or(|filter| filter.passes(&mut event)));
        webhooks
    }

    fn matching(&self, event_type: &EventType) -> Vec<WebhookKey> {
        let name = event_type.as_str();
        let any = (!event_type.is_own()).then_some(&self.any);
        let prefixes = name.match_indices(SEPARATORS).filter_map(|(end, _)| self.prefixes.get(&name[..=end]));
        let mut webhooks: Vec<_> = prefixes.chain(any).chain(self.exact.get(name)).flatten().copied().collect();
        webhooks.sort_unstable();
        webhooks.dedup();
        webhooks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routing_agrees_with_matching_each_webhook_in_turn() {
        let webhooks =
            ["*", "a.*", "a.b.*,a.*,*", "a.b", "a,b.*", "webhook.*", "webhook.paused,a.b.c", "a.", "a/*,a:b.*"];
        let webhooks = || (0..).map(WebhookKey).zip(webhooks.map(|patterns| patterns.parse::<Patterns>().unwrap()));
        let mut routes = Routes::default();
        webhooks().for_each(|(key, patterns)| routes.add(key, &patterns, None, Channels::default()));
        for name in ["a", "a.", "a.b", "a.b.c", "ab.c", "a/b", "a:b.c", "b.a", "webhook.paused", "webhook.failing"] {
            let name = name.parse().unwrap();
            let expected: Vec<_> = webhooks().filter(|(_, patterns)| patterns.matches(&name)).map(|w| w.0).collect();
            assert_eq!(routes.matching(&name), expected, "{name}");
        }
    }
}
