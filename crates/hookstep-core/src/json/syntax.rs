//! Why a text is not JSON, in the words of whoever typed it.

/// The parser says what it expected. This says what it met, if that is a common slip.
pub fn explain(text: &str, error: &serde_json::Error) -> String {
    let words = error.to_string();
    let is_in_string = words.starts_with("control character") || words.contains("escape");
    let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let at = text.floor_char_boundary(line_start + error.column().saturating_sub(1));
    match slip(text, at).filter(|_| error.is_syntax() && !is_in_string) {
        Some(slip) => format!("at line {} column {}, {slip}", error.line(), error.column()),
        None => words,
    }
}

fn slip(text: &str, at: usize) -> Option<&'static str> {
    let (before, rest) = text.split_at_checked(at)?;
    // The parser may have read into a word, such as `nan`, in the hope of `null`.
    let word = text[before.trim_end_matches(char::is_alphabetic).len()..].split(|c: char| !c.is_alphabetic()).next()?;
    Some(match (before.trim_end().chars().next_back(), rest.chars().next()?) {
        (Some(','), '}' | ']') => "a trailing comma stands before the closing bracket; remove it",
        _ if ["//", "/*", "#"].iter().any(|mark| rest.starts_with(mark)) => "JSON has no comments; remove this one",
        _ if ["nan", "infinity", "inf"].iter().any(|name| word.eq_ignore_ascii_case(name)) => {
            "JSON has no NaN or Infinity; write null, or a string"
        }
        _ if ["True", "False", "None", "TRUE", "FALSE", "NULL", "undefined"].contains(&word) => {
            "JSON's only words are true, false and null, in lower case"
        }
        (_, '\'' | '‘' | '’' | '“' | '”' | '„') => "names and strings need straight double quotes",
        (_, '\u{a0}' | '\u{202f}' | '\u{200b}' | '\u{feff}') => "there is a no-break or invisible space; remove it",
        (None, '`') => "it starts with a Markdown fence; remove the fences",
        (_, '\0') => "there is a NUL, as in UTF-16 with no byte-order mark; use UTF-8",
        (Some('}' | ']'), '{' | '[') => "a second value follows the first, with no comma or list to join them",
        (Some('{' | ',' | ':' | '['), letter) if letter.is_alphabetic() => {
            "a name or string lacks its double quotes, which a shell may have removed"
        }
        _ => return None,
    })
}
