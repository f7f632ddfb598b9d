//! The figures of all rounds, as medians and ratios of medians.

mod chart;
mod figure;

pub(crate) use figure::{Figure, Unit, whole};

use crate::scenario::Scenario;
use crate::target::Target;
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(crate) struct Report {
    /// A scenario's first figure is its headline, which is the one that is compared.
    scenarios: BTreeMap<Scenario, Vec<Row>>,
}

/// One figure, with its value in each round on each target.
struct Row {
    name: String,
    unit: Unit,
    values: BTreeMap<Target, Vec<f64>>,
}

/// A line of a table.
struct Line {
    scenario: Scenario,
    label: String,
    unit: Unit,
    values: BTreeMap<Target, f64>,
}

impl Report {
    pub(crate) fn add(&mut self, scenario: Scenario, target: Target, figures: Vec<Figure>) {
        let rows = self.scenarios.entry(scenario).or_default();
        for Figure { name, value, unit } in figures {
            match rows.iter_mut().find(|row| row.name == name) {
                Some(row) => row.values.entry(target).or_default().push(value),
                None => rows.push(Row { name, unit, values: [(target, vec![value])].into() }),
            }
        }
    }

    pub(crate) fn to_markdown(&self) -> String {
        let tables = [
            table("Against the relay", &self.against_relay()),
            table("Against the same target's plain scenario", &self.against_plain_forms()),
            table("Medians", &self.medians()),
        ];
        tables.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn to_svg(&self) -> Result<String> {
        let mut shares = self.against_relay();
        shares.retain(|line| line.unit == Unit::Share);
        ensure!(!shares.is_empty(), "there is nothing to chart; measure a rate on the relay and on another target");
        Ok(chart::draw(&shares)?)
    }

    fn medians(&self) -> Vec<Line> {
        let line = |scenario, row: &Row| Line {
            scenario,
            label: row.name.clone(),
            unit: row.unit,
            values: row.values.iter().map(|(&target, values)| (target, median(values.clone()))).collect(),
        };
        self.scenarios.iter().flat_map(|(&scenario, rows)| rows.iter().map(move |row| line(scenario, row))).collect()
    }

    fn against_relay(&self) -> Vec<Line> {
        self.ratios(|scenario, target| (target != Target::Relay).then_some((scenario, Target::Relay)))
    }

    fn against_plain_forms(&self) -> Vec<Line> {
        let mut lines = self.ratios(|scenario, target| Some((scenario.plain_form()?, target)));
        for line in &mut lines {
            line.label.extend(line.scenario.plain_form().map(|plain| format!(", against `{plain}`")));
        }
        lines
    }

    /// Each headline over that of its `base`, where both were measured.
    fn ratios(&self, base: impl Fn(Scenario, Target) -> Option<(Scenario, Target)>) -> Vec<Line> {
        let headline =
            |(scenario, target)| Some(median(self.scenarios.get(&scenario)?.first()?.values.get(&target)?.clone()));
        let line = |(&scenario, rows): (&Scenario, &Vec<Row>)| {
            let row = rows.first()?;
            let ratio = |&target| Some((target, headline((scenario, target))? / headline(base(scenario, target)?)?));
            let values = row.values.keys().filter_map(ratio).collect();
            Some(Line { scenario, label: row.name.clone(), unit: row.unit.of_ratio(), values })
        };
        self.scenarios.iter().filter_map(line).filter(|line| !line.values.is_empty()).collect()
    }
}

/// Of at least one value.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

fn targets(lines: &[Line]) -> BTreeSet<Target> {
    lines.iter().flat_map(|line| line.values.keys().copied()).collect()
}

fn table(title: &str, lines: &[Line]) -> Option<String> {
    let targets = targets(lines);
    let cells = |cell: &dyn Fn(&Target) -> String| targets.iter().map(cell).collect::<Vec<_>>().join(" | ");
    let mut table = format!("### {title}\n\n| Scenario | Figure | {} |\n", cells(&Target::to_string));
    table += &format!("| --- | --- | {} |\n", cells(&|_| "---:".into()));
    for Line { scenario, label, unit, values } in lines {
        let values = cells(&|target| values.get(target).map(|&value| unit.write(value)).unwrap_or_default());
        table += &format!("| `{scenario}` | {label} | {values} |\n");
    }
    (!lines.is_empty()).then_some(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_taken_between_medians() {
        let mut report = Report::default();
        for (scenario, target, rates) in [
            (Scenario::Many, Target::Relay, [1000.0, 9000.0, 2000.0]),
            (Scenario::Many, Target::Sqlite, [1000.0, 10.0, 1100.0]),
            (Scenario::Https, Target::Sqlite, [800.0; 3]),
        ] {
            for rate in rates {
                report.add(scenario, target, vec![Figure::new("deliveries", rate, Unit::PerSecond)]);
            }
        }
        let markdown = report.to_markdown();

        assert!(markdown.contains("| `many` | deliveries | 50% |\n"), "{markdown}");
        assert!(markdown.contains("| `https` | deliveries, against `many` | 80% |\n"), "{markdown}");
        assert!(markdown.contains("| `many` | deliveries | 2,000/s | 1,000/s |\n"), "{markdown}");
        assert!(report.to_svg().unwrap().contains(">SQLite 50%<"));
    }
}
