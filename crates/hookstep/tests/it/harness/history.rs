//! The one check of what happened under load, whether to a sender on either store or to an inbox.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use super::Received;

/// What a line may repeat. A repeat is an attempt that was made and never recorded, so it comes under the same number.
#[derive(Clone, Copy, Debug)]
pub enum Repeats {
    None,
    /// After a kill: the delivery that was in flight, so many times.
    InFlight(usize),
    /// From a server that stalled or lost its database: so many deliveries, perhaps after later ones.
    Late(usize),
    /// After a power cut: the last successes, in order, so many times.
    Runs(usize),
}

/// One request, as far as the rules care.
#[derive(Clone)]
pub struct Attempt {
    pub event: String,
    /// An inbox gives none.
    pub sequence: Option<u64>,
    pub number: u64,
}

#[derive(Clone)]
pub struct History {
    /// The ids that each publisher was told are stored, in the order it was told.
    pub acknowledged: Vec<Vec<String>>,
    /// The ids that are stored at the end, in their order.
    pub feed: Vec<String>,
    pub lines: Vec<Vec<Attempt>>,
}

pub struct Counts {
    events: usize,
    requests: usize,
    repeats: usize,
}

impl History {
    /// Requests to the same path make a line.
    pub fn lines_of(requests: &[Received]) -> Vec<Vec<Attempt>> {
        let mut lines: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for request in requests {
            let sequence = request.headers.contains_key("x-kb-sequence").then(|| request.sequence());
            let attempt = Attempt { event: request.header("webhook-id").into(), sequence, number: request.attempt() };
            lines.entry(&request.target).or_default().push(attempt);
        }
        lines.into_values().collect()
    }

    /// The feed must hold just the acknowledged events, once each and in their publishers' order, and every line must
    /// have carried the feed.
    pub fn check(&self, allowed: Repeats) -> Result<Counts, String> {
        let places: HashMap<_, _> = self.feed.iter().map(String::as_str).zip(1..).collect();
        for ids in &self.acknowledged {
            let lost = ids.iter().filter(|id| !places.contains_key(id.as_str())).count();
            require(lost == 0, || format!("acknowledged events were lost: {lost} of one publisher's {}", ids.len()))?;
            require(ids.is_sorted_by_key(|id| places[id.as_str()]), || "the feed is out of order".into())?;
        }
        let (events, acknowledged) = (self.feed.len(), self.acknowledged.iter().map(Vec::len).sum::<usize>());
        require(events == acknowledged, || format!("the feed has {events} events for {acknowledged} acknowledged"))?;

        let repeats = self.lines.iter().map(|line| check_line(line, &places, allowed)).sum::<Result<_, _>>()?;
        Ok(Counts { events, requests: self.lines.iter().map(Vec::len).sum(), repeats })
    }
}

/// Returns how many attempts were repeats. `places` counts from 1, as sequences do.
fn check_line(line: &[Attempt], places: &HashMap<&str, u64>, allowed: Repeats) -> Result<usize, String> {
    let (mut previous, mut reached, mut seen, mut setbacks) = (0, 0, HashSet::new(), 0);
    for Attempt { event, sequence, number } in line {
        let place = *places.get(event.as_str()).ok_or_else(|| format!("{event} was sent and is not in the feed"))?;
        require(sequence.is_none_or(|sequence| sequence == place), || format!("{event} reused a sequence"))?;
        let in_order = match allowed {
            Repeats::None | Repeats::InFlight(_) => previous..=previous + 1,
            Repeats::Late(_) => 1..=reached + 1,
            Repeats::Runs(_) => 1..=previous + 1,
        };
        require(in_order.contains(&place), || format!("delivery {place} came straight after {previous}"))?;
        let goes_on_with_a_run = matches!(allowed, Repeats::Runs(_)) && place > previous;
        setbacks += usize::from(!seen.insert((place, number)) && !goes_on_with_a_run);
        (previous, reached) = (place, reached.max(place));
    }
    require(reached == places.len() as u64, || format!("deliveries after {reached} were lost"))?;
    let limit = match allowed {
        Repeats::None => 0,
        Repeats::InFlight(limit) | Repeats::Late(limit) | Repeats::Runs(limit) => limit,
    };
    require(setbacks <= limit, || format!("a line repeated itself {setbacks} times, and may {limit}"))?;
    Ok(line.len() - seen.len())
}

fn require(holds: bool, breach: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(breach()) }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} events, {} requests, {} repeats", self.events, self.requests, self.repeats)
    }
}
