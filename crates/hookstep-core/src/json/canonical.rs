//! One spelling for each JSON value, by which to tell whether two texts say the same.
//!
//! It goes by the text, since `serde_json::Value` rounds numbers and cannot hold all that `data` may.

/// Drops white space, and evens out the order of members, the escapes of strings and the form of numbers.
///
/// `json` must be well formed, and of a depth that the stack can follow.
pub(crate) fn canonical(mut json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    if let Some(first) = next_token(&mut json) {
        write_value(first, &mut json, &mut out);
    }
    out
}

fn write_value(first: &str, rest: &mut &str, out: &mut String) {
    match first.as_bytes() {
        b"[" => {
            out.push('[');
            while let Some(token) = next_token(rest).filter(|&token| token != "]") {
                write_value(token, rest, out);
                out.push(',');
            }
            out.push(']');
        }
        b"{" => {
            let mut members = Vec::new();
            while let Some((name, token)) = next_member(rest) {
                let mut value = String::new();
                write_value(token, rest, &mut value);
                members.push((string(name), value));
            }
            // Stable, since the order of a repeated name decides which value counts.
            members.sort_by(|(a, _), (b, _)| a.cmp(b));
            out.push('{');
            out.extend(members.iter().flat_map(|(name, value)| [name.as_str(), ":", value.as_str(), ","]));
            out.push('}');
        }
        [b'"', ..] => out.push_str(&string(first)),
        [b't' | b'f' | b'n', ..] => out.push_str(first),
        _ => out.push_str(number(first).as_deref().unwrap_or(first)),
    }
}

/// A member's name, and the first token of its value.
fn next_member<'a>(rest: &mut &'a str) -> Option<(&'a str, &'a str)> {
    Some((next_token(rest).filter(|&token| token != "}")?, next_token(rest)?))
}

/// A bracket, a string, a number or a word. In well-formed JSON, commas and colons add nothing.
fn next_token<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let is_filler = |c: char| c.is_ascii_whitespace() || c == ',' || c == ':';
    let text = rest.trim_start_matches(is_filler);
    let length = match text.bytes().next()? {
        b'{' | b'}' | b'[' | b']' => 1,
        b'"' => {
            let mut is_escaped = false;
            2 + text.bytes().skip(1).position(|byte| {
                let is_end = byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                is_end
            })?
        }
        _ => text.find(|c| is_filler(c) || c == '}' || c == ']').unwrap_or(text.len()),
    };
    let (token, after) = text.split_at_checked(length)?;
    *rest = after;
    Some(token)
}

/// One that holds half a surrogate pair stays as it was written.
fn string(token: &str) -> String {
    serde_json::from_str::<String>(token).and_then(|text| serde_json::to_string(&text)).unwrap_or_else(|_| token.into())
}

/// The significant digits and a power of ten, so that nothing is rounded.
fn number(token: &str) -> Option<String> {
    let (mantissa, exponent) = token.split_once(['e', 'E']).unwrap_or((token, "0"));
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |mantissa| ("-", mantissa));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [integer, fraction].concat();
    let leading = digits.trim_end_matches('0');
    let exponent = i128::from(exponent.parse::<i64>().ok()?) + integer.len() as i128 - leading.len() as i128;
    Some(match leading.trim_start_matches('0') {
        "" => "0".into(),
        significant => format!("{sign}{significant}e{exponent}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_makes_no_difference() {
        for (a, b) in [
            (r#"{"a":1,"b":{"c":[],"d":{}}}"#, "{ \"b\": {\"d\": { }, \"c\": [ ]},\r\n \"a\": 1 }"),
            (r#"{"é":"a/\"\\"}"#, r#"{"\u00E9":"\u0061\/\"\\"}"#),
            ("[1, 1.5, 100, 0, 0.001, 1e400]", "[1.0, 1.50, 1E+2, -0.0, 1e-3, 10e399]"),
            (r#"["\ud83d", null]"#, r#"["\ud83d",null]"#),
        ] {
            assert_eq!(canonical(a), canonical(b), "{a}");
        }
    }

    #[test]
    fn any_other_change_does() {
        for (a, b) in [
            ("9007199254740993", "9007199254740992"),
            ("0.10000000000000000001", "0.1"),
            ("1e400", "2e400"),
            ("10", "1"),
            ("-1", "1"),
            ("1", r#""1""#),
            ("[1,2]", "[2,1]"),
            ("[[1],2]", "[[1,2]]"),
            (r#"["a,b"]"#, r#"["a","b"]"#),
            (r#""a b""#, r#""ab""#),
            (r#"{"a":null}"#, "{}"),
            (r#"{"a":1,"a":2}"#, r#"{"a":2,"a":1}"#),
            (r#""\ud83d""#, r#""\ud83e""#),
        ] {
            assert_ne!(canonical(a), canonical(b), "{a}");
        }
    }
}
