//! Finding a request's headers in whatever form somebody saved them.

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;
use std::collections::HashMap;

/// Those of `wanted`, which are in lower case, from a file's text and from lines that were given one by one.
pub(super) fn read<'a>(
    wanted: impl Iterator<Item = &'a str>,
    saved: &str,
    given: &[String],
) -> Result<HashMap<&'a str, String>> {
    let mut search = Search { wanted: wanted.collect(), found: Vec::new() };
    match saved.parse() {
        Ok(json) => search.in_json(&json)?,
        Err(_) => search.in_lines(saved)?,
    }
    if search.found.is_empty() && search.wanted.iter().any(|name| saved.to_lowercase().contains(name)) {
        return Err(unreadable("--headers"));
    }
    given.iter().try_for_each(|line| search.in_lines(line))?;

    let mut headers = HashMap::new();
    for (name, value) in search.found {
        let earlier = headers.insert(name, value.clone());
        ensure!(
            earlier.is_none_or(|earlier| earlier == value),
            "{name} is given twice, with different values; give the headers of one request"
        );
    }
    Ok(headers)
}

fn unreadable(name: &str) -> anyhow::Error {
    anyhow!("{name} is in a form that cannot be read; write one `name: value` on each line, or a JSON object")
}

struct Search<'a> {
    wanted: Vec<&'a str>,
    found: Vec<(&'a str, String)>,
}

impl<'a> Search<'a> {
    fn wanted(&self, name: &str) -> Option<&'a str> {
        self.wanted.iter().copied().find(|wanted| wanted.eq_ignore_ascii_case(name))
    }

    /// Picks the headers that matter out of lines as curl, a proxy or a debugger showed them, and passes over the rest.
    fn in_lines(&mut self, text: &str) -> Result<()> {
        let is_wrapping = |c: char| c.is_whitespace() || "<>'\",[]{}".contains(c);
        for (name, value) in text.split(['\r', '\n']).filter_map(|line| line.split_once(':')) {
            let Some(name) = self.wanted(name.trim_matches(is_wrapping)) else { continue };
            // It goes on in the next line, or holds other headers too.
            if value.trim_end().ends_with(['[', '{']) || value.contains("':") || value.contains("\":") {
                return Err(unreadable(name));
            }
            self.found.push((name, value.trim_matches(is_wrapping).to_owned()));
        }
        Ok(())
    }

    /// Finds them at any depth: as members, as pairs, as `name` and `value` in the manner of HAR, or as lines in a text.
    fn in_json(&mut self, json: &Value) -> Result<()> {
        let pair = match json {
            Value::Array(items) if items.len() == 2 => items.first().zip(items.last()),
            _ => json.get("name").or(json.get("key")).zip(json.get("value")),
        };
        match (json, pair.and_then(|(name, value)| Some((self.wanted(name.as_str()?)?, value)))) {
            (_, Some((name, value))) => self.values(name, value),
            (Value::Object(members), _) => members.iter().try_for_each(|(name, value)| match self.wanted(name) {
                Some(name) => self.values(name, value),
                None => self.in_json(value),
            }),
            (Value::Array(items), _) => items.iter().try_for_each(|item| self.in_json(item)),
            (Value::String(text), _) => self.in_lines(text),
            _ => Ok(()),
        }
    }

    fn values(&mut self, name: &'a str, json: &Value) -> Result<()> {
        match json {
            Value::String(text) => self.found.push((name, text.trim().to_owned())),
            Value::Number(number) => self.found.push((name, number.to_string())),
            Value::Array(items) => items.iter().try_for_each(|item| self.values(name, item))?,
            _ => return Err(unreadable(name)),
        }
        Ok(())
    }
}
