//! Makes `x ^ y` give the same bits on every platform.
//!
//! Lua works `^` out with the C library's `pow`, while running and while folding constants, and C libraries round that
//! differently. Neither the vendored build nor a game's own `pow` is ours to change. So each `^` in a script is
//! rewritten as a call to `power` in `sandbox.lua`, on the same line. The source has compiled, so it is only scanned.

use super::outline::{long_bracket, quoted};

/// A script can shadow any name, but not the methods of strings.
const CALL: &str = "((\"\")[\"^\"](";
const KEYWORDS: [&str; 19] = [
    "and", "break", "do", "else", "elseif", "end", "for", "function", "goto", "if", "in", "local", "not", "or",
    "repeat", "return", "then", "until", "while",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Name,
    Text,
    /// A number, `nil`, `true`, `false` or `...`.
    Literal,
    /// A bracket of any kind, with the index of its partner.
    Open(usize),
    Close(usize),
    /// A keyword or an operator.
    Other,
}

struct Token<'a> {
    kind: Kind,
    text: &'a str,
    offset: usize,
}

/// The length of the numeral that `text` starts with.
fn numeral(text: &[u8]) -> usize {
    let exponent = if text.get(..2).is_some_and(|start| start.eq_ignore_ascii_case(b"0x")) { b'p' } else { b'e' };
    let goes_on = |pair: &&[u8]| match pair[1] {
        b'+' | b'-' => pair[0].eq_ignore_ascii_case(&exponent),
        next => next == b'.' || next.is_ascii_alphanumeric(),
    };
    1 + text.windows(2).take_while(goes_on).count()
}

fn tokens(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut open, mut offset) = (Vec::<Token<'_>>::new(), Vec::new(), 0);
    while offset < source.len() {
        let (rest, bytes) = (&source[offset..], &source.as_bytes()[offset..]);
        let (kind, length) = match bytes {
            [b'-', b'-', ..] => {
                let comment = long_bracket(&rest[2..]).map(|length| 2 + length).or_else(|| rest.find(['\n', '\r']));
                (None, comment.unwrap_or(rest.len()))
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Some(Kind::Literal), numeral(bytes)),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let length = bytes.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
                let kind = match &rest[..length] {
                    "nil" | "true" | "false" => Kind::Literal,
                    word if KEYWORDS.contains(&word) => Kind::Other,
                    _ => Kind::Name,
                };
                (Some(kind), length)
            }
            [b'"' | b'\'', ..] => (Some(Kind::Text), (quoted(bytes) + 1).min(rest.len())),
            _ if let Some(length) = long_bracket(rest) => (Some(Kind::Text), length),
            [b'.', b'.', b'.', ..] => (Some(Kind::Literal), 3),
            [b'.', b'.', ..] | [b':', b':', ..] => (Some(Kind::Other), 2),
            [b'(' | b'[' | b'{', ..] => {
                open.push(tokens.len());
                (Some(Kind::Open(tokens.len())), 1)
            }
            [b')' | b']' | b'}', ..] if let Some(partner) = open.pop() => {
                tokens[partner].kind = Kind::Open(tokens.len());
                (Some(Kind::Close(partner)), 1)
            }
            _ => (bytes[0].is_ascii_graphic().then_some(Kind::Other), rest.ceil_char_boundary(1)),
        };
        tokens.extend(kind.map(|kind| Token { kind, text: &rest[..length], offset }));
        offset += length;
    }
    tokens
}

/// The first token of the operand before the `^` at `operator`. An expression never begins a statement, so the operand
/// goes back to an operator, a keyword or an opening bracket. `None` if it is a function's definition.
fn left_operand(tokens: &[Token<'_>], operator: usize) -> Option<usize> {
    let mut start = operator;
    while let Some(token) = tokens[..start].last() {
        start = match token.kind {
            Kind::Name | Kind::Text | Kind::Literal => start - 1,
            Kind::Close(partner) => partner,
            _ if matches!(token.text, "." | ":") => start - 1,
            _ => break,
        };
    }
    (start < operator).then_some(start)
}

/// The last token of the operand after the `^` at `operator`, which takes in any further `^`. `None` if it has a
/// function's definition.
fn right_operand(tokens: &[Token<'_>], operator: usize) -> Option<usize> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let last_of = |at: usize| match tokens.get(at)?.kind {
        Kind::Open(partner) => Some(partner),
        Kind::Name | Kind::Text | Kind::Literal => Some(at),
        Kind::Close(_) | Kind::Other => None,
    };
    let mut next = operator;
    while text(next) == "^" {
        let first = (next + 1..).find(|&at| !matches!(text(at), "-" | "not" | "#" | "~"))?;
        next = last_of(first)? + 1;
        // Only a name or a bracketed expression can be indexed or called.
        let takes_suffixes = tokens[first].kind == Kind::Name || text(first) == "(";
        while let Some(token) = tokens.get(next).filter(|_| takes_suffixes) {
            next = match token.kind {
                Kind::Open(partner) => partner + 1,
                Kind::Text => next + 1,
                _ if matches!(token.text, "." | ":") => next + 2,
                _ => break,
            };
        }
    }
    Some(next - 1)
}

/// Valid Lua source with each `^` turned into a call, or `None` if it has none to turn. `x ^ 2` is left, since Lua
/// multiplies that out.
pub(super) fn rewritten(source: &str) -> Option<String> {
    let tokens = if source.contains('^') { tokens(source) } else { return None };
    // Each is an offset, what to insert there, and how many bytes to drop.
    let mut edits = Vec::new();
    let mut ends = Vec::new();
    for (operator, token) in tokens.iter().enumerate().filter(|(_, token)| token.text == "^") {
        let (Some(first), Some(last)) = (left_operand(&tokens, operator), right_operand(&tokens, operator)) else {
            continue;
        };
        if last > operator + 1 || tokens[last].text != "2" {
            edits.extend([(tokens[first].offset, CALL, 0), (token.offset, ",", 1)]);
            ends.push(last);
        }
    }
    let end_of = |last: &usize| tokens.get(*last).map_or(source.len(), |token| token.offset + token.text.len());
    edits.extend(ends.iter().map(|last| (end_of(last), "))", 0)));
    // A bracket after a literal begins a new statement, and must not call the result instead.
    let is_before_bracket = |last: &&usize| tokens.get(**last + 1).is_some_and(|next| next.text == "(");
    edits.extend(ends.iter().filter(is_before_bracket).map(|last| (end_of(last), ";", 0)));
    edits.sort_by_key(|&(offset, ..)| offset);

    let (mut result, mut done) = (String::new(), 0);
    for &(offset, inserted, dropped) in &edits {
        result.extend([&source[done..offset], inserted]);
        done = offset + dropped;
    }
    (!edits.is_empty()).then(|| result + &source[done..])
}

/// [`rewritten`] for what a script gives to `load`, which need not be UTF-8.
pub(super) fn rewritten_bytes(source: &[u8]) -> Option<Vec<u8>> {
    let latin: String = source.iter().copied().map(char::from).collect();
    rewritten(&latin).map(|text| text.chars().map(|character| character as u8).collect())
}
