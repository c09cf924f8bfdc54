//! Where a table that a script has passed to a binding was written, as far as the source text shows.

use std::sync::Arc;

use sinew_core::error::Location;

use super::Vm;
use super::native::Thread;
use super::outline::{Constructor, Entry, Outline};
use super::signals::Signals;
use super::sources::{Chunk, user_frames};

/// A line of a script, with the table constructor that starts there if one is known.
#[derive(Clone)]
pub(crate) struct Site {
    chunk: Arc<Chunk>,
    entry: Entry,
}

impl Site {
    fn of_table(chunk: Arc<Chunk>, table: usize) -> Self {
        Self { entry: Entry { line: chunk.outline().tables[table].line, table: Some(table) }, chunk }
    }

    fn constructor(&self) -> Option<&Constructor> {
        Some(&self.chunk.outline().tables[self.entry.table?])
    }

    fn at(&self, entry: Entry) -> Self {
        // A table that a variable holds is written elsewhere, but one that opens on the next line is not.
        let written = entry.table.map_or(entry.line, |table| self.chunk.outline().tables[table].line);
        Self { chunk: self.chunk.clone(), entry: Entry { line: entry.line.min(written), ..entry } }
    }

    /// The file and line.
    pub(crate) fn location(&self) -> Location {
        Location { file: self.chunk.path.clone(), line: self.entry.line }
    }

    /// Whether the table's constructor is known.
    pub(crate) fn is_exact(&self) -> bool {
        self.entry.table.is_some()
    }

    /// Where a field of the table is written, or else the table's own line.
    pub(crate) fn field(&self, name: &str) -> Self {
        let entry = self.constructor().and_then(|table| table.fields.get(name).copied());
        self.at(entry.unwrap_or(Entry { table: None, ..self.entry }))
    }

    /// Where an item of the table's list of `count` items is written, or else the table's own line.
    pub(crate) fn item(&self, index: usize, count: usize) -> Self {
        let entry = self.constructor().filter(|table| table.items.len() == count).map(|table| table.items[index]);
        self.at(entry.unwrap_or(Entry { table: None, ..self.entry }))
    }

    /// The global variable that is written as the whole value of a field of the table.
    pub(crate) fn global_in(&self, field: &str) -> Option<&str> {
        self.constructor()?.variables.get(field).filter(|variable| variable.is_global).map(|variable| &*variable.name)
    }

    /// The variable, local or global, that is written as the whole value of a field of the table.
    pub(crate) fn variable_in(&self, field: &str) -> Option<&str> {
        self.constructor()?.variables.get(field).map(|variable| &*variable.name)
    }

    /// The table that has this table as a field.
    pub(crate) fn parent(&self) -> Option<Self> {
        Some(Self::of_table(self.chunk.clone(), self.constructor()?.parent?))
    }
}

impl Vm {
    /// The line that called the running binding, with the table that the call is given.
    pub(crate) fn calling_site(&self) -> Option<Site> {
        let frame = user_frames(Thread::current(&self.lua)).next()?;
        let (chunk, line) = (self.core.sources.version(frame.label)?, frame.location.line);
        let table = chunk.outline().arguments.get(&line).copied();
        Some(Site { chunk, entry: Entry { line, table } })
    }

    /// What each of the user's scripts says about signals.
    pub(crate) fn with_signals<R>(&self, job: impl FnOnce(&[&Signals]) -> R) -> R {
        let files = self.core.sources.user_files();
        job(&files.iter().map(|chunk| chunk.signals()).collect::<Vec<_>>())
    }

    /// The same line in the latest version of its file, where it may be something else.
    pub(crate) fn site_after_reload(&self, site: &Site) -> Site {
        let chunk = self.core.sources.file(site.chunk.label).unwrap_or_else(|| site.chunk.clone());
        if chunk.label == site.chunk.label {
            site.clone()
        } else {
            Site { chunk, entry: Entry { table: None, ..site.entry } }
        }
    }

    /// Searches the scripts for a constructor that has all these keys, for a table that came by way of other code. The file of
    /// `near` comes first, and in it the table that is nearest to that line or to a call that led there.
    pub(crate) fn find_table(&self, near: &Site, keys: &[&str]) -> Option<Site> {
        let frames = user_frames(Thread::current(&self.lua)).filter(|frame| frame.location.file == near.chunk.path);
        let lines: Vec<u32> = frames.map(|frame| frame.location.line).chain([near.entry.line]).collect();
        let best_in = |outline: &Outline| {
            let fits = |table: &Constructor| keys.iter().all(|key| table.fields.contains_key(*key));
            let rank = |table: &Constructor| {
                let holds_no_table = table.fields.values().all(|field| field.table.is_none());
                (table.fields.len(), holds_no_table, lines.iter().map(|&line| table.line.abs_diff(line)).min())
            };
            let fitting = outline.tables.iter().enumerate().filter(|(_, table)| !keys.is_empty() && fits(table));
            fitting.min_by_key(|(_, table)| rank(table)).map(|(index, _)| index)
        };
        let mut files = std::iter::once(near.chunk.clone()).chain(self.core.sources.user_files());
        files.find_map(|chunk| Some(Site::of_table(chunk.clone(), best_in(chunk.outline())?)))
    }
}
