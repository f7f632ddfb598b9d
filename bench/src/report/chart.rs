//! A bar chart of shares of the relay's rate, as SVG.

use super::Line;
use crate::target::Target;
use std::fmt::{self, Write};

const WIDTH: usize = 720;
const TOP: usize = 56;
/// Where the bars start, and how long the longest may be. The rest is for the labels at either end.
const LEFT: f64 = 90.0;
const SPAN: f64 = 500.0;
const BAR_PITCH: usize = 22;
const GROUP_GAP: usize = 14;
/// The page's background is unknown, so text is in a grey that stands out as much from white as from near black.
const INK: &str = "#777e87";
const TITLE: &str = "Deliveries a second, as a share of a relay that stores nothing";

pub(super) fn draw(lines: &[Line]) -> Result<String, fmt::Error> {
    let longest = lines.iter().flat_map(|line| line.values.values().copied()).fold(1.0, f64::max);
    let length = |share: f64| share / longest * SPAN;
    let height = TOP + lines.iter().map(|line| line.values.len() * BAR_PITCH + GROUP_GAP).sum::<usize>();

    let mut svg = String::new();
    write!(svg, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}" "#)?;
    writeln!(svg, r#"role="img" font-family="system-ui, sans-serif" font-size="14" fill="{INK}">"#)?;
    writeln!(svg, "<title>{TITLE}</title>")?;
    writeln!(svg, r#"<text x="{LEFT}" y="20" font-size="15" font-weight="600">{TITLE}</text>"#)?;

    let relay = LEFT + length(1.0);
    writeln!(svg, r#"<text x="{relay:.1}" y="{}" text-anchor="middle">Relay 100%</text>"#, TOP - 12)?;
    writeln!(svg, r#"<path d="M{relay:.1} {}V{height}" stroke="{INK}" stroke-dasharray="3 4"/>"#, TOP - 6)?;

    let mut top = TOP;
    for Line { scenario, unit, values, .. } in lines {
        let (x, y) = (LEFT - 10.0, top + values.len() * BAR_PITCH / 2 + 3);
        writeln!(svg, r#"<text x="{x}" y="{y}" text-anchor="end" font-weight="600">{scenario}</text>"#)?;
        for (&target, &share) in values {
            let (width, fill) = (length(share), colour(target));
            writeln!(svg, r#"<rect x="{LEFT}" y="{top}" width="{width:.1}" height="18" rx="2" fill="{fill}"/>"#)?;
            let (x, y) = (LEFT + width + 6.0, top + 14);
            writeln!(svg, r#"<text x="{x:.1}" y="{y}">{target} {}</text>"#, unit.write(share))?;
            top += BAR_PITCH;
        }
        top += GROUP_GAP;
    }
    Ok(svg + "</svg>\n")
}

fn colour(target: Target) -> &'static str {
    match target {
        Target::Relay => INK,
        Target::Sqlite => "#2f81f7",
        Target::Postgres => "#1f9e89",
        Target::Svix => "#d9822b",
    }
}
