//! A webhook's last hour, day or week as shapes and labels, for the templates to put into SVG.
//!
//! Every chart is drawn on a grid that is 100 high, with ten units of width for each step.

use super::words::{AboutNumber, AboutTime, millis};
use hookstep_core::tally::{History, Span, Tally};

const STEP_WIDTH: usize = 10;
const HEIGHT: f64 = 100.0;
/// One failure among a million successes must still be seen.
const MIN_BAR_HEIGHT: f64 = 4.0;

pub(super) struct Chart(pub History);

pub(super) struct Step<'a> {
    pub left: usize,
    /// `14:00` or `Mon 12:00`, in UTC.
    pub label: String,
    /// What stands under its bar, which for most is nothing.
    pub mark: String,
    pub tally: &'a Tally,
}

pub(super) trait AboutSpan {
    /// As it is written in an address.
    fn word(&self) -> &'static str;
}

impl AboutSpan for Span {
    fn word(&self) -> &'static str {
        match self {
            Self::Hour => "hour",
            Self::Day => "day",
            Self::Week => "week",
        }
    }
}

/// Outlines of paths.
#[derive(Default)]
pub(super) struct Bars {
    pub succeeded: String,
    pub failed: String,
    pub idle: String,
}

/// Outlines of paths. The line breaks at a step without answers, so each step has a dot too.
#[derive(Default)]
pub(super) struct Curve {
    pub line: String,
    pub dots: String,
}

impl Chart {
    pub(super) fn span(&self) -> Span {
        self.0.span
    }

    pub(super) fn width(&self) -> usize {
        self.0.steps.len() * STEP_WIDTH
    }

    pub(super) fn steps(&self) -> Vec<Step<'_>> {
        let step = |(index, tally)| {
            let start = self.0.start + self.span().step() * index as u32;
            let (label, mark, marked_every_minutes) = match self.span() {
                Span::Hour => (start.clock(), start.clock(), 10),
                Span::Day => (start.clock(), start.clock(), 6 * 60),
                Span::Week => (format!("{} {}", start.weekday(), start.clock()), start.weekday(), 24 * 60),
            };
            let is_marked = start.seconds() / 60 % marked_every_minutes == 0;
            Step { left: index * STEP_WIDTH, label, mark: if is_marked { mark } else { String::new() }, tally }
        };
        self.0.steps.iter().enumerate().map(step).collect()
    }

    pub(super) fn total(&self) -> &Tally {
        &self.0.total
    }

    /// Rounded down, so that only a span without a failure reads 100%.
    pub(super) fn success_rate(&self) -> String {
        match (self.total().succeeded * 1000).checked_div(self.total().attempts()) {
            None => "–".into(),
            Some(permille @ (0 | 1000)) => format!("{}%", permille / 10),
            Some(permille) => format!("{}.{}%", permille / 10, permille % 10),
        }
    }

    pub(super) fn outcomes_in_words(&self) -> String {
        let (succeeded, failed) = (self.total().succeeded.grouped(), self.total().failed.grouped());
        format!("Attempts in the last {}: {succeeded} succeeded, {failed} failed", self.span().word())
    }

    fn most_attempts(&self) -> u64 {
        round_up(self.0.steps.iter().map(Tally::attempts).max().unwrap_or(0))
    }

    fn longest_ms(&self) -> u64 {
        round_up(self.0.steps.iter().filter_map(|step| step.percentile_ms(99)).max().unwrap_or(0).into())
    }

    pub(super) fn attempts_scale(&self) -> [String; 3] {
        [self.most_attempts(), self.most_attempts() / 2, 0].map(|count| count.grouped())
    }

    pub(super) fn time_scale(&self) -> [String; 3] {
        [millis(self.longest_ms()), millis(self.longest_ms() / 2), "0".into()]
    }

    pub(super) fn bars(&self) -> Bars {
        let (mut bars, most) = (Bars::default(), self.most_attempts());
        let height = |count| if count == 0 { 0.0 } else { scaled(count, most).max(MIN_BAR_HEIGHT) };
        for (index, tally) in self.0.steps.iter().enumerate() {
            let draw = |path: &mut String, base: f64, height: f64| {
                if height > 0.0 {
                    path.push_str(&format!("M{} {base:.1}h8v-{height:.1}h-8z", index * STEP_WIDTH + 1));
                }
            };
            let failed = height(tally.failed);
            draw(&mut bars.failed, HEIGHT, failed);
            draw(&mut bars.succeeded, HEIGHT - failed, height(tally.succeeded).min(HEIGHT - failed));
            draw(&mut bars.idle, HEIGHT, if tally.attempts() == 0 { MIN_BAR_HEIGHT } else { 0.0 });
        }
        bars
    }

    pub(super) fn curve(&self, percent: u64) -> Curve {
        let (mut curve, longest_ms, mut is_joined) = (Curve::default(), self.longest_ms(), false);
        for (index, tally) in self.0.steps.iter().enumerate() {
            let ms = tally.percentile_ms(percent);
            if let Some(ms) = ms {
                let (x, y) = (index * STEP_WIDTH + STEP_WIDTH / 2, HEIGHT - scaled(ms.into(), longest_ms));
                curve.line.push_str(&format!("{}{x} {y:.1}", if is_joined { 'L' } else { 'M' }));
                curve.dots.push_str(&format!("M{x} {y:.1}h0"));
            }
            is_joined = ms.is_some();
        }
        curve
    }
}

fn scaled(value: u64, top: u64) -> f64 {
    value as f64 / top as f64 * HEIGHT
}

/// The top of a scale that holds `value`: a round number whose half is whole too.
fn round_up(value: u64) -> u64 {
    let step = 10_u64.pow(value.max(1).ilog10()).max(2);
    value.max(1).div_ceil(step) * step
}

#[cfg(test)]
mod tests {
    use super::*;
    use hookstep_core::{tally::Bin, time::Timestamp};

    const NOW: Timestamp = Timestamp::from_micros(1_800_000_000_000_000);

    /// Each entry gives how many hours ago, whether they succeeded, and how many attempts.
    fn chart(attempts: &[(u32, bool, u64)]) -> Chart {
        let mut day = History::ending(NOW, Span::Day);
        for &(hours_ago, succeeded, count) in attempts {
            day.add(Bin::of(NOW - Span::Day.step() * hours_ago, succeeded, Some(100)), count);
        }
        Chart(day)
    }

    #[test]
    fn one_failure_in_a_million_shows_in_the_rate_and_the_bars() {
        let chart = chart(&[(0, true, 999_999), (0, false, 1)]);
        assert_eq!(chart.success_rate(), "99.9%");
        assert_eq!(chart.bars().failed, "M231 100.0h8v-4.0h-8z");
        assert_eq!(chart.bars().succeeded, "M231 96.0h8v-96.0h-8z");
    }

    #[test]
    fn a_curve_breaks_at_an_hour_without_attempts() {
        let line = chart(&[(3, true, 1), (2, true, 1), (0, true, 1)]).curve(50).line;
        assert_eq!(line.matches(char::is_alphabetic).collect::<String>(), "MLM");
    }

    #[test]
    fn a_scale_ends_on_a_round_number() {
        assert_eq!([0, 1, 7, 10, 11, 430, 10_001].map(round_up), [2, 2, 8, 10, 20, 500, 20_000]);
    }
}
