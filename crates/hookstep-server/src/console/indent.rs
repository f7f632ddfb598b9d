//! JSON laid out for reading. It goes by the text, so members keep their order and numbers their digits.

/// Deeper levels stay at this one, which bounds how much a text can grow.
const MAX_LEVELS: usize = 12;

/// `json` must be well formed.
pub(super) fn indented(json: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0_usize);
    let (mut in_string, mut is_escaped) = (false, false);
    for c in json.chars() {
        if in_string {
            (in_string, is_escaped) = (is_escaped || c != '"', !is_escaped && c == '\\');
        } else if c.is_whitespace() {
            continue;
        } else {
            let (has_opened, closes) = (text.ends_with(['{', '[']), matches!(c, '}' | ']'));
            depth = depth.saturating_sub(closes.into());
            // An empty object or list stays on one line.
            if has_opened != closes || text.ends_with(',') {
                text.push('\n');
                text.push_str(&"  ".repeat(depth.min(MAX_LEVELS)));
            } else if text.ends_with(':') {
                text.push(' ');
            }
            depth += usize::from(matches!(c, '{' | '['));
            in_string = c == '"';
        }
        text.push(c);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_space_between_tokens_changes() {
        let laid_out = r#"{
  "z": [
    1.10,
    1e400,
    {},
    []
  ],
  "a: [": "\", {  \\",
  "": null
}"#;
        assert_eq!(indented(r#"{"z":[1.10 ,1e400,{ },[]],"a: [":"\", {  \\","":null}"#), laid_out);
        assert_eq!(indented(laid_out), laid_out);
    }
}
