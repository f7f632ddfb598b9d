//! What commands print on standard output. Unlike `println!`, nothing here panics on a closed pipe.

use anyhow::Result;
use comfy_table::{Table, presets::NOTHING};
use hookstep_core::time::Timestamp;
use std::fmt::{Display, Write as _};
use std::io::{Write, stdout};

pub(crate) fn line(text: impl Display) -> Result<()> {
    Ok(writeln!(stdout(), "{text}")?)
}

/// Also escapes DEL and the C1 controls, which JSON allows in a string as they are.
pub(crate) fn json(value: &impl serde::Serialize) -> Result<()> {
    let mut escaped = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        match c {
            '\u{7f}'..='\u{9f}' => write!(escaped, "\\u{:04x}", u32::from(c))?,
            _ => escaped.push(c),
        }
    }
    line(escaped)
}

pub(crate) fn table<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> Result<()> {
    let mut table = Table::new();
    // Others wrote this text, and a terminal would obey its control characters.
    let rows = rows.map(|row| row.map(|cell| cell.replace(char::is_control, " ")));
    table.load_preset(NOTHING).set_header(headings).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    line(table.trim_fmt())
}

/// To the second.
pub(crate) fn time(at: Timestamp) -> String {
    format!("{:.19}Z", at.to_string())
}
