//! One run of some spec files: listing their tests, picking among them, and running those.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Originals;
use super::outcome::{Outcome, Output, Tested, Verdict};
use super::pool::run_in_order;
use super::snapshot::Updates;
use super::spec::{Address, Kind, Visit, visit};
use crate::asset::Assets;
use crate::error::Result;
use crate::host::HostOptions;

#[derive(Clone)]
pub(crate) struct Settings {
    pub host: HostOptions,
    /// For one test, in real time.
    pub timeout: Duration,
    /// Whether snapshots that are missing or differ are written.
    pub update: bool,
    pub jobs: usize,
}

/// What the tests of one run share, none of which they can change.
pub(crate) struct Suite {
    pub(super) settings: Settings,
    pub(super) originals: Arc<Originals>,
    pub(super) assets: Assets,
    pub(super) updates: Updates,
}

/// A test that has been found, or a group that could not be listed, which counts as one.
#[derive(Clone)]
pub(crate) struct Case {
    pub name: String,
    address: Address,
    /// How it went, if there is no need to run it.
    known: Option<Outcome>,
}

/// One of several equal parts of a suite.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let valid = numbers.filter(|(index, count)| (1..=*count).contains(index));
        valid.map(|(index, count)| Self { index, count }).ok_or("expected I/N with I from 1 to N, such as 2/4".into())
    }
}

impl Shard {
    /// Tests are dealt out in turn, so that a slow file is shared too.
    pub fn pick(self, cases: Vec<Case>) -> Vec<Case> {
        cases.into_iter().skip(self.index - 1).step_by(self.count).collect()
    }
}

impl Case {
    /// A group that could not be listed may hold a test of any name, so it matches everything.
    pub fn matches(&self, filter: &str) -> bool {
        self.address.kind() == Kind::Group || self.name.contains(filter)
    }

    fn tested(&self, outcome: Outcome) -> Tested {
        Tested { file: self.address.file.clone(), name: self.name.clone(), line: self.address.line(), outcome }
    }
}

impl Suite {
    pub fn new(settings: Settings) -> Arc<Self> {
        let originals = Arc::new(Originals::default());
        Arc::new(Self { settings, assets: Assets::new(originals.clone()), originals, updates: Updates::default() })
    }

    /// The tests in these files, in the order written.
    pub fn list(self: &Arc<Self>, files: &[PathBuf]) -> Result<Vec<Case>> {
        let case = |address| Case { name: String::new(), address, known: None };
        let is_unlisted = |case: &Case| case.address.kind() == Kind::Group && case.known.is_none();
        let whole = |file: &PathBuf| case(Address { file: Arc::<Path>::from(file.as_path()), steps: Vec::new() });
        let mut cases: Vec<Case> = files.iter().map(whole).collect();
        while cases.iter().any(is_unlisted) {
            let groups: Vec<Address> =
                cases.iter().filter(|case| is_unlisted(case)).map(|case| case.address.clone()).collect();
            let (suite, count, mut visits) = (self.clone(), groups.len(), Vec::new());
            let work = move |index: usize, give_up| visit(&suite, &groups[index], give_up, None);
            run_in_order(count, self.settings.jobs, work, |_, visit| Ok(visits.push(visit)))?;
            let mut visits = visits.into_iter();
            for group in std::mem::take(&mut cases) {
                match is_unlisted(&group).then(|| visits.next()).flatten() {
                    None => cases.push(group),
                    Some(Visit { outcome: outcome @ Outcome { verdict: Verdict::Failed(_), .. }, .. }) => {
                        cases.push(Case { known: Some(outcome), ..group });
                    }
                    Some(Visit { blocks, .. }) => cases.extend(blocks.into_iter().enumerate().map(|step| {
                        let mut address = group.address.clone();
                        address.steps.push(step);
                        case(address)
                    })),
                }
            }
        }
        cases.chunk_by_mut(|a, b| a.address.file == b.address.file).for_each(name_apart);
        Ok(cases)
    }

    /// Runs tests, and shows each result to `each` as soon as all before it are in.
    pub fn run(self: &Arc<Self>, cases: Vec<Case>, mut each: impl FnMut(&Tested) -> Result<()>) -> Result<Vec<Tested>> {
        let (suite, cases, mut results) = (self.clone(), Arc::new(cases), Vec::new());
        let shared = cases.clone();
        let work = move |index: usize, give_up| match shared[index].settled() {
            Some(outcome) => Visit { outcome, blocks: Vec::new() },
            None => visit(&suite, &shared[index].address, give_up, None),
        };
        run_in_order(cases.len(), self.settings.jobs, work, |index, visit| {
            let tested = cases[index].tested(visit.outcome);
            each(&tested).map(|()| results.push(tested))
        })?;
        Ok(results)
    }

    /// Every file that the run has asked for, with the hash of its content if it could be read.
    pub fn files_read(&self) -> Vec<(PathBuf, Option<u64>)> {
        self.originals.asked_for()
    }
}

impl Case {
    fn settled(&self) -> Option<Outcome> {
        let pending = || Outcome {
            verdict: Verdict::Pending(String::new()),
            output: Output::default(),
            duration: Duration::ZERO,
        };
        self.known.clone().or_else(|| (self.address.kind() == Kind::Pending).then(pending))
    }
}

/// Names one file's tests. Of several with one name, the second gets "(2)" and so on.
fn name_apart(cases: &mut [Case]) {
    let (mut taken, mut repeats) = (FxHashSet::default(), FxHashMap::default());
    for case in cases {
        let mut words: Vec<&str> = case.address.steps.iter().map(|(_, block)| block.name.as_str()).collect();
        match (case.address.kind(), words.is_empty()) {
            (Kind::Group, true) => words.push("(loading the file)"),
            (Kind::Group, false) => words.push("(the describe block itself)"),
            _ => {}
        }
        let name = words.join(" ");
        case.name = name.clone();
        while !taken.insert(case.name.clone()) {
            let count = repeats.entry(name.clone()).and_modify(|count| *count += 1).or_insert(2_usize);
            case.name = format!("{name} ({count})");
        }
    }
}
