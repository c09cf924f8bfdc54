//! Helpers for users' text: decoding files, showing names and paths in messages, and suggesting corrections for typos.

use std::borrow::{Borrow, Cow};
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result};

/// Decodes a text file: UTF-8 with or without a byte order mark, or UTF-16 with one. Every line ending becomes `\n`.
/// Invalid text is an error that names the line.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    let text = if text.contains('\r') { Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n")) } else { text };
    if has_errors {
        let line = text.chars().take_while(|&c| c != char::REPLACEMENT_CHARACTER).filter(|&c| c == '\n').count() + 1;
        let cause = format!("the text is not {}; save the file as UTF-8", encoding.name());
        return Err(Error::new(cause).at_line(line as u32));
    }
    // Such bytes are valid UTF-8, and each parser would give a baffling message of its own.
    if text.chars().take(2).any(|c| c == '\0') {
        let cause =
            "the text starts with zero bytes, as UTF-32 does, or UTF-16 with no byte order mark; save it as UTF-8";
        return Err(Error::new(cause).at_line(1));
    }
    Ok(text)
}

/// Decodes the first 4 KiB of a file, for detecting its format. Leading whitespace is removed, and invalid bytes become
/// U+FFFD.
pub fn beginning(bytes: &[u8]) -> String {
    const LENGTH: usize = 4096;
    encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(LENGTH)]).0.trim_start().to_owned()
}

/// Escapes the control characters that a terminal would act on, and the two non-characters that XML forbids. Newlines
/// and tabs are kept.
pub fn printable(text: &str) -> Cow<'_, str> {
    let needs_escape = |c: char| (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}');
    if !text.contains(needs_escape) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if needs_escape(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Cuts `text` to `max_chars` characters, adding an ellipsis if anything was cut.
pub fn shortened(text: &str, max_chars: usize) -> Cow<'_, str> {
    text.char_indices().nth(max_chars).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// Joins the first `shown` names with commas, and counts the rest, as in `a, b and 3 more`.
pub fn listed(names: &[impl Borrow<str>], shown: usize) -> String {
    match names.len().saturating_sub(shown) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..shown].join(", ")),
    }
}

/// Quotes and escapes `text` as a Lua string literal.
pub fn lua_string(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        c if c.is_control() => format!("\\u{{{:x}}}", u32::from(c)),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Whether Lua accepts `text` as the name of a variable or a field, without quotes.
pub fn is_lua_name(text: &str) -> bool {
    const KEYWORDS: &str = "and break do else elseif end false for function goto if in local nil not or repeat return then true until while";
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !KEYWORDS.split(' ').any(|keyword| keyword == text)
}

/// Removes `.` and `folder/..` from a path, without looking at the file system.
pub fn without_detours(path: &Path) -> PathBuf {
    let mut short = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if short.file_name().is_some() => drop(short.pop()),
            part => short.push(part),
        }
    }
    short
}

/// A path as messages show it: without `.` and `folder/..`, and relative to the working directory if it is inside it.
pub fn short_path(path: &Path) -> PathBuf {
    let short = without_detours(path);
    let here = short.is_absolute().then(std::env::current_dir).and_then(Result::ok);
    let inside = here.filter(|here| here.parent().is_some()).and_then(|here| short.strip_prefix(here).ok());
    inside.map_or_else(|| short.clone(), Path::to_path_buf)
}

/// The `valid` name that `name` is most likely a typo for, ignoring letter case. Returns `None` if no name is close.
pub fn nearest<'a>(name: &str, valid: &[&'a str]) -> Option<&'a str> {
    const MAX_CHARS_COMPARED: usize = 100;
    let fold = |text: &str| text.chars().take(MAX_CHARS_COMPARED).flat_map(char::to_lowercase).collect::<String>();
    let typed = fold(name);
    let typed_length = typed.chars().count();
    let max_distance = typed_length / 3 + 1;
    let score = |candidate: &'a str| {
        let folded = fold(candidate);
        let distance = strsim::osa_distance(&typed, &folded);
        let overlaps = typed_length.min(folded.len()) >= 3 && (folded.contains(&typed) || typed.contains(&folded));
        let is_typo = distance <= max_distance && distance < typed_length;
        // Of equally near names, one with the same letters in another order is the likelier.
        let strange_letters = folded.chars().filter(|&letter| !typed.contains(letter)).count();
        (is_typo || overlaps).then_some(((!overlaps && distance > 1, distance, strange_letters), candidate))
    };
    let (_, best) = valid.iter().copied().filter_map(score).min_by_key(|&(score, _)| score)?;
    // Of two valid names joined, as in `step_height` or `fadeTime`, the first is the subject and the second its measure.
    let subject = typed.strip_suffix(&fold(best)).map(|start| start.trim_end_matches('_'));
    Some(valid.iter().copied().find(|name| subject.is_some_and(|it| it.len() >= 3 && it == fold(name))).unwrap_or(best))
}

/// Whether `name` is so like `other` that it is hardly a name of its own. This is far stricter than [`nearest`]. Changed
/// letters count only with `changes`, since they also tell real names apart, as in `hit_l` and `hit_r`.
pub fn is_slip_for(name: &str, other: &str, changes: bool) -> bool {
    let letters = |text: &str| text.chars().filter(|c| !c.is_ascii_digit()).collect::<String>();
    if letters(name) == letters(other) || name.len().abs_diff(other.len()) > 2 {
        return false;
    }
    let (name, other) = (name.to_lowercase(), other.to_lowercase());
    let longest = name.len().max(other.len());
    match strsim::osa_distance(&name, &other) {
        0 => true,
        1 if strsim::hamming(&name, &other) == Ok(1) => changes && longest >= 5,
        1 => longest >= 4,
        2 => changes && longest >= 6 && !name.contains(&other) && !other.contains(&name),
        _ => false,
    }
}

/// Formats a number for display, with at most three decimals, or with an exponent if it is very large or small.
pub fn short_number(number: f64) -> String {
    match number.abs() {
        0.0 => "0".to_owned(),
        1e-3..1e12 if (number * 1e3).round() / 1e3 == number => number.to_string(),
        1e-3..1e12 => format!("{number:.3}"),
        _ => format!("{number:.2e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_text_decodes_alike() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["é\nb".as_bytes(), "\u{feff}é\r\nb".as_bytes(), "é\rb".as_bytes(), &utf16] {
            assert_eq!(decode(bytes).unwrap(), "é\nb");
        }
    }

    #[test]
    fn invalid_text_is_an_error_at_its_line() {
        let latin1 = b"a\r\nb\r\xe9";
        let shift_jis = b"a\nb\n\x8d\x98";
        let lone_surrogate = b"\xff\xfe\n\0\n\0\0\xd8a\0";
        for bytes in [&latin1[..], shift_jis, lone_surrogate] {
            assert_eq!(decode(bytes).unwrap_err().line(), Some(3));
        }
        for wide in [&b"a\0b\0"[..], b"\0a\0b", b"\xff\xfe\0\0a\0\0\0"] {
            assert!(decode(wide).unwrap_err().to_string().contains("save it as UTF-8"));
        }
    }

    #[test]
    fn escape_codes_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n"), "a\\u{1b}[2J\n");
    }

    #[test]
    fn long_texts_and_lists_are_cut() {
        assert_eq!([shortened("héé", 3), shortened("hééé", 3)], ["héé", "héé…"]);
        assert_eq!([listed(&["a", "b"], 2), listed(&["a", "b", "c"], 2)], ["a, b", "a, b and 1 more"]);
    }

    #[test]
    fn typos_find_their_name() {
        let valid = ["Idle_Loop", "Walk_Loop", "wave", "fade"];
        assert_eq!(nearest("walk", &valid), Some("Walk_Loop"));
        assert_eq!(nearest("fdae", &valid), Some("fade"));
        assert_eq!(nearest("somersault", &valid), None);
    }
}
