//! What the window has had to say, and what the script has printed.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use crate::error::Error;
use crate::host::Host;
use crate::script::vm::print_to_stdout;
use crate::text::{printable, shortened};

const MOST_LINES: usize = 2000;
const LONGEST_LINE: usize = 1000;
const MOST_NOTICES: usize = 4;
/// How long a notice shows for, and how much longer for each character.
const READING_TIME: (Duration, Duration) = (Duration::from_secs(2), Duration::from_millis(40));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Output,
    Input,
    News,
    Warning,
    Error,
}

pub(super) struct Log {
    pub lines: VecDeque<(Kind, String)>,
    /// What shows briefly over the scene, and for how much longer.
    pub notices: Vec<(Kind, String, Duration)>,
    printed: Rc<RefCell<VecDeque<String>>>,
    note: fn(&str),
}

fn clipped(line: &str) -> String {
    printable(&shortened(line, LONGEST_LINE)).into_owned()
}

impl Log {
    pub fn new(note: fn(&str)) -> Self {
        Self { lines: VecDeque::new(), notices: Vec::new(), printed: Rc::default(), note }
    }

    /// Gets a copy of what the host's script prints.
    pub fn listen_to(&self, host: &Host) {
        let printed = self.printed.clone();
        host.script.vm().set_print(Box::new(move |line| {
            print_to_stdout(line);
            let mut printed = printed.borrow_mut();
            if printed.len() >= MOST_LINES {
                printed.pop_front();
            }
            printed.push_back(clipped(line));
        }));
    }

    pub fn take_printed(&mut self) {
        self.printed.take().iter().for_each(|line| self.add(Kind::Output, line));
    }

    /// Adds lines to the console alone.
    pub fn add(&mut self, kind: Kind, text: &str) {
        self.lines.extend(text.lines().take(MOST_LINES).map(|line| (kind, clipped(line))));
        self.lines.drain(..self.lines.len().saturating_sub(MOST_LINES));
    }

    /// Adds them to the terminal too.
    pub fn report(&mut self, kind: Kind, text: &str) {
        self.add(kind, text);
        (self.note)(text);
    }

    /// Shows one line over the scene too.
    fn announce(&mut self, kind: Kind, text: &str) {
        self.report(kind, text);
        let line = clipped(text.lines().next().unwrap_or_default());
        self.notices.retain(|(_, shown, _)| *shown != line);
        let time = READING_TIME.0 + READING_TIME.1 * line.len().min(200) as u32;
        self.notices.push((kind, line, time));
        self.notices.drain(..self.notices.len().saturating_sub(MOST_NOTICES));
    }

    pub fn tell(&mut self, news: &str) {
        self.announce(Kind::News, news);
    }

    pub fn warn(&mut self, warning: &str) {
        self.announce(Kind::Warning, &format!("warning: {warning}"));
    }

    pub fn error(&mut self, error: &Error) {
        self.announce(Kind::Error, &format!("error: {}", error.report()));
    }

    /// What came of a save. An error is no notice, since it stays on screen until it is mended.
    pub fn outcome(&mut self, outcome: Result<&str, &Error>) {
        match outcome {
            Ok(news) => self.tell(news),
            Err(error) => {
                self.report(Kind::Error, &format!("error: {}\nthe last good version runs on", error.report()))
            }
        }
    }

    /// Returns whether a notice went away.
    pub fn age(&mut self, elapsed: Duration) -> bool {
        let count = self.notices.len();
        self.notices.retain_mut(|(.., left)| left.checked_sub(elapsed).map(|less| *left = less).is_some());
        self.notices.len() < count
    }
}
