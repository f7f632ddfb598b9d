//! What commands print on standard output. Unlike `println!`, nothing here panics on a closed pipe.

use anyhow::{Error, Result};
use comfy_table::{ColumnConstraint, Table, Width, presets::NOTHING};
use hookstep_core::time::Timestamp;
use serde::Serialize;
use std::fmt::{Display, Write as _};
use std::io::{BufWriter, Write, stdout};
use std::iter;

const ROWS_AT_ONCE: usize = 1000;
const COLUMN_GAP: u16 = 2;

pub(crate) fn line(text: impl Display) -> Result<()> {
    Ok(writeln!(stdout(), "{text}")?)
}

pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    line(pretty(value)?)
}

/// Prints what [`json`] would for a list, without holding the list.
pub(crate) fn json_list<E: Into<Error>>(items: impl Iterator<Item = Result<impl Serialize, E>>) -> Result<()> {
    let (mut out, mut is_empty) = (BufWriter::new(stdout()), true);
    for item in items {
        let before = if std::mem::take(&mut is_empty) { '[' } else { ',' };
        write!(out, "{before}\n  {}", pretty(&item.map_err(Into::into)?)?.replace('\n', "\n  "))?;
    }
    writeln!(out, "{}", if is_empty { "[]" } else { "\n]" })?;
    Ok(out.flush()?)
}

/// Also escapes DEL and the C1 controls, which JSON allows in a string as they are.
fn pretty(value: &impl Serialize) -> Result<String> {
    let mut escaped = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        match c {
            '\u{7f}'..='\u{9f}' => write!(escaped, "\\u{:04x}", u32::from(c))?,
            _ => escaped.push(c),
        }
    }
    Ok(escaped)
}

pub(crate) fn table<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> Result<()> {
    try_table(headings, rows.map(Ok::<_, Error>))
}

/// Prints a long table in parts, so a column may grow wider on the way down.
pub(crate) fn try_table<const COLUMNS: usize, E: Into<Error>>(
    headings: [&str; COLUMNS],
    rows: impl Iterator<Item = Result<[String; COLUMNS], E>>,
) -> Result<()> {
    let (mut rows, mut widths) = (iter::once(Ok(headings.map(str::to_owned))).chain(rows).peekable(), [0; COLUMNS]);
    while rows.peek().is_some() {
        let mut table = Table::new();
        let read = rows.by_ref().take(ROWS_AT_ONCE).try_for_each(|row| {
            // Others wrote this text, and a terminal would obey its control characters.
            row.map(|row| _ = table.add_row(row.map(|cell| cell.replace(char::is_control, " "))))
        });
        let needed = table.load_preset(NOTHING).column_max_content_widths();
        for ((column, width), needed) in table.column_iter_mut().zip(&mut widths).zip(needed) {
            *width = needed.saturating_add(COLUMN_GAP).max(*width);
            column.set_padding((0, COLUMN_GAP)).set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed(*width)));
        }
        line(table.trim_fmt())?;
        read.map_err(Into::into)?;
    }
    Ok(())
}

/// To the second.
pub(crate) fn time(at: Timestamp) -> String {
    format!("{:.19}Z", at.to_string())
}
