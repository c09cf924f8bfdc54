//! Finds the table constructors in Lua source, and the line of each of their fields.
//!
//! A Lua table doesn't know where it was written, so messages about a part of a large table need the source text. The
//! text has compiled, so it is only scanned and not checked. Variables are followed by name, whatever their scope.

use rustc_hash::{FxHashMap, FxHashSet};

/// The table constructors of one file.
#[derive(Default)]
pub(super) struct Outline {
    /// In the order that they open.
    pub tables: Vec<Constructor>,
    /// The last table that a call on each line is given, directly or by a variable.
    pub arguments: FxHashMap<u32, usize>,
}

#[derive(Default)]
pub(super) struct Constructor {
    pub line: u32,
    /// The table that has this table as a field's value.
    pub parent: Option<usize>,
    /// The named fields, with those that later statements assign.
    pub fields: FxHashMap<Box<str>, Entry>,
    pub items: Vec<Entry>,
    /// The fields whose whole value is a variable.
    pub variables: FxHashMap<Box<str>, Variable>,
}

#[derive(Debug)]
pub(super) struct Variable {
    pub name: Box<str>,
    pub is_global: bool,
}

/// A field or an item of a table.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub line: u32,
    /// The value's constructor, if the value is a constructor or a variable that holds one.
    pub table: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    /// A name, keyword or number.
    Word(&'a str),
    Text(&'a str),
    Symbol(u8),
    Equality,
}

/// What a token is inside.
#[derive(Clone, Copy)]
enum Scope {
    Table(usize),
    Parentheses { line: u32 },
    Other,
}

/// The length of the long string or comment, such as `[==[ … ]==]`, that `text` starts with.
pub(super) fn long_bracket(text: &str) -> Option<usize> {
    let level = text.strip_prefix('[')?.bytes().take_while(|&byte| byte == b'=').count();
    text[1 + level..].starts_with('[').then(|| {
        let close = format!("]{}]", "=".repeat(level));
        text.find(&close).map_or(text.len(), |at| at + close.len())
    })
}

/// The length of the quoted string that `text` starts with, without its closing quote.
pub(super) fn quoted(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

pub(super) fn tokens(mut text: &str) -> Vec<(Token<'_>, u32)> {
    let (mut tokens, mut line) = (Vec::new(), 1);
    while let Some(first) = text.chars().next() {
        let word = text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
        let (token, length) = if word > 0 {
            (Some(Token::Word(&text[..word])), word)
        } else if let Some(comment) = text.strip_prefix("--") {
            (None, 2 + long_bracket(comment).or_else(|| comment.find('\n')).unwrap_or(comment.len()))
        } else if let Some(length) = long_bracket(text) {
            (Some(Token::Text("")), length)
        } else if matches!(first, '"' | '\'') {
            let end = quoted(text.as_bytes());
            (Some(Token::Text(&text[1..end])), (end + 1).min(text.len()))
        } else if text.starts_with("==") {
            (Some(Token::Equality), 2)
        } else {
            (first.is_ascii_graphic().then_some(Token::Symbol(first as u8)), first.len_utf8())
        };
        tokens.extend(token.map(|token| (token, line)));
        line += text[..length].matches('\n').count() as u32;
        text = &text[length..];
    }
    tokens
}

/// The constructor of the expression that `value` starts with. `next_table` is the index of the next constructor.
fn table_of(value: &[Token<'_>], variables: &FxHashMap<&str, usize>, next_table: usize) -> Option<usize> {
    match value {
        [Token::Symbol(b'{'), ..] => Some(next_table),
        [Token::Word(_), Token::Symbol(b'.' | b':' | b'[' | b'(' | b'{') | Token::Text(_), ..] => None,
        [Token::Word(name), ..] => variables.get(*name).copied(),
        _ => None,
    }
}

/// The local variables that are declared by a `local`, a `for` or a function that `tokens` starts with.
fn declared<'a, 't>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'a str> + 't {
    use Token::{Symbol, Word};
    let list = match tokens {
        [Word("local"), Word("function"), list @ ..] | [Word("local" | "for"), list @ ..] => list,
        [Word("function"), rest @ ..] => rest.splitn(2, |token| *token == Symbol(b'(')).nth(1).unwrap_or_default(),
        _ => &[],
    };
    let lists = std::iter::successors(Some(list), |list| match *list {
        [Word(_), Symbol(b','), rest @ ..] | [Word(_), Symbol(b'<'), _, _, Symbol(b','), rest @ ..] => Some(rest),
        _ => None,
    });
    lists.filter_map(|list| if let [Word(name), ..] = list { Some(*name) } else { None })
}

impl Outline {
    pub fn of(text: &str) -> Self {
        use Token::{Symbol, Text, Word};
        let (tokens, lines): (Vec<_>, Vec<_>) = tokens(text).into_iter().unzip();
        let (mut outline, mut scopes) = (Self::default(), Vec::new());
        let mut variables = FxHashMap::<&str, usize>::default();
        // The words so far that aren't globals. Scopes are ignored, so a name that was ever local stays so.
        let mut locals = FxHashSet::from_iter(["nil", "true", "false"]);
        // The tables that are fields of others, with those others.
        let mut parents = Vec::new();
        for (at, &line) in lines.iter().enumerate() {
            let (before, rest) = (at.checked_sub(1).map(|at| tokens[at]), &tokens[at..]);
            let next_table = outline.tables.len();
            locals.extend(declared(rest));
            let starts_part = matches!(before, Some(Symbol(b'{' | b'(' | b',' | b';')));
            let field = match (scopes.last().copied(), rest) {
                (Some(Scope::Table(table)), _) if starts_part => match rest {
                    [Word(name), Symbol(b'='), value @ ..]
                    | [Symbol(b'['), Text(name), Symbol(b']'), Symbol(b'='), value @ ..] => Some((table, name, value)),
                    [Symbol(b'[' | b'}'), ..] => None,
                    _ => {
                        outline.tables[table].items.push(Entry { line, table: table_of(rest, &variables, next_table) });
                        None
                    }
                },
                (Some(Scope::Parentheses { line }), _) if starts_part => {
                    outline.arguments.extend(table_of(rest, &variables, next_table).map(|table| (line, table)));
                    None
                }
                (_, [Word(owner), Symbol(b'.'), Word(name), Symbol(b'='), value @ ..]) => {
                    variables.get(*owner).map(|&table| (table, name, value))
                }
                (_, [Word(name), Symbol(b'='), value @ ..]) if before != Some(Symbol(b'.')) => {
                    match table_of(value, &variables, next_table) {
                        Some(table) => variables.insert(*name, table),
                        None => variables.remove(*name),
                    };
                    None
                }
                _ => None,
            };
            if let Some((owner, name, value)) = field {
                let table = table_of(value, &variables, next_table);
                outline.tables[owner].fields.insert((*name).into(), Entry { line, table });
                match value {
                    [Word(word), Symbol(b',' | b';' | b'}'), ..] => {
                        let variable = Variable { name: (*word).into(), is_global: !locals.contains(word) };
                        outline.tables[owner].variables.insert((*name).into(), variable)
                    }
                    _ => outline.tables[owner].variables.remove(*name),
                };
                parents.extend(table.map(|table| (table, owner)));
            }
            match rest[0] {
                Symbol(b'{') => {
                    scopes.push(Scope::Table(next_table));
                    outline.tables.push(Constructor { line, ..Constructor::default() });
                }
                Symbol(b'(') => scopes.push(Scope::Parentheses { line }),
                Symbol(b'[') | Word("function" | "if" | "do" | "repeat") => scopes.push(Scope::Other),
                Symbol(b'}' | b')' | b']') | Word("end" | "until") => drop(scopes.pop()),
                _ => {}
            }
        }
        for (table, parent) in parents {
            outline.tables[table].parent = Some(parent);
        }
        outline
    }
}
