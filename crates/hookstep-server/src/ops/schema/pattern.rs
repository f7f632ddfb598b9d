//! Patterns as JavaScript reads them without its `u` flag, which forgives what the validator does not.

/// The same pattern, with each character that stands for itself spelled so that any engine reads it so.
pub(super) fn strict(pattern: &str) -> String {
    let (mut out, mut rest) = (String::with_capacity(pattern.len()), pattern);
    let (mut in_class, mut last) = (false, "");
    while let Some((token, after)) = next_token(rest, in_class) {
        let is_beside_a_set = starts_with_set(last) || (starts_with_set(after) && !matches!(last, "[" | "[^"));
        match token {
            // To other engines, a `]` that comes first is a member of the class. It ends the class if nothing else does.
            "]" if last == "[^" && !closes_a_class(after) => {
                out.pop();
                out += r"\s\S]";
            }
            // As in `[\w-.]`, where there can be no range.
            "-" if in_class && is_beside_a_set && !after.starts_with(']') => out += r"\-",
            "{" | "}" if !in_class => out.extend(["\\", token]),
            _ => match escaped_character(token) {
                Some(character) => out.push(character),
                None => out += token,
            },
        }
        in_class = if in_class { token != "]" } else { token.starts_with('[') };
        (last, rest) = (token, after);
    }
    out
}

/// An escape, a counted repetition, the start of a class, or one character.
fn next_token(text: &str, in_class: bool) -> Option<(&str, &str)> {
    let is_count = |byte: &&u8| byte.is_ascii_digit() || b", ".contains(byte);
    let length = match text.as_bytes() {
        [b'\\', b'p' | b'P' | b'u' | b'x' | b'b', b'{', ..] => text.find('}').map_or(2, |end| end + 1),
        [b'\\', ..] if surrogate_pair(text).is_some() => PAIR_BYTES,
        [b'\\', ..] => text.chars().take(2).map(char::len_utf8).sum(),
        [b'[', b'^', ..] if !in_class => 2,
        [b'{', rest @ ..] if !in_class => match rest.iter().take_while(is_count).count() {
            count @ 1.. if rest.get(count) == Some(&b'}') => count + 2,
            _ => 1,
        },
        _ => text.chars().next()?.len_utf8(),
    };
    text.split_at_checked(length)
}

fn starts_with_set(text: &str) -> bool {
    matches!(text.as_bytes(), [b'\\', b'd' | b'D' | b's' | b'S' | b'w' | b'W', ..])
}

fn closes_a_class(text: &str) -> bool {
    text.chars().find(|c| "[]".contains(*c)) == Some(']')
}

/// The character of an escape that the validator would refuse, or take for the edge of a word.
fn escaped_character(token: &str) -> Option<char> {
    let escaped = token.strip_prefix('\\')?.chars().next()?;
    surrogate_pair(token).or((matches!(escaped, '<' | '>') || !escaped.is_ascii()).then_some(escaped))
}

const PAIR_BYTES: usize = r"\ud83d\ude00".len();

fn surrogate_pair(text: &str) -> Option<char> {
    let (high, low) = text.get(..PAIR_BYTES)?.strip_prefix(r"\u")?.split_once(r"\u")?;
    let units = [u16::from_str_radix(high, 16).ok()?, u16::from_str_radix(low, 16).ok()?];
    char::decode_utf16(units).next()?.ok().filter(|character| character.len_utf16() == 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_that_is_strict_already_stays_as_it_is() {
        for pattern in [r"^[-\w]{1,3}[\w-][a-z{}]\{\\$", r"\p{L}\u{1F600}\u0041\u0042", r"[^]]+", r"(?<a>.)\k<a>", "\\"]
        {
            assert_eq!(strict(pattern), pattern);
        }
    }
}
