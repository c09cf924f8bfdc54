//! The search: planning runs, learning from them, and turning their faults into findings.

use std::collections::BTreeMap;
use std::sync::Arc;

use sinew_core::error::Error;
use sinew_lua::script::{Asked, Result};

use super::corpus::Corpus;
use super::detect::Limits;
use super::fault::{Fault, Kind};
use super::input::{Control, Input, add_new};
use super::novelty::Class;
use super::random::Random;
use super::run::{Exploring, Plan, Played, Purpose, Subject};
use super::shrink::{Example, shrink};
use super::states::States;
use super::stuck::{Probe, Stay, Tactic, holds};
use super::ticks_in;
use crate::scenario::Shard;

/// The runs that are planned together. Early batches are smaller, since each run then teaches more.
const MIN_BATCH: usize = 4;
const MAX_BATCH: usize = 32;
/// The share of runs that start from nothing, rather than from where an earlier run got to.
const FRESH_SHARE: f64 = 0.2;
/// One run in this many is played again with reloads.
const RELOAD_PERIOD: u64 = 4;
/// A state that has seemed stuck this often, and could be left each time, is given up on.
const MAX_FALSE_ALARMS: u32 = 3;
/// How many runs it takes before a first state that was never left counts as stuck, and how many of those are probed.
const RUNS_TO_DOUBT_REST: u64 = 10;
const MAX_UNMOVED: usize = 16;
/// The seconds that machines get to settle, before input is tried on them.
const SETTLING: f64 = 0.5;

/// What to search for, and for how long.
#[derive(Clone)]
pub(crate) struct Search {
    pub runs: u64,
    /// The most simulated seconds of input in one run.
    pub seconds: f64,
    pub seed: u64,
    pub limits: Limits,
    pub reloads: bool,
    pub shard: Option<Shard>,
    pub max_findings: usize,
}

/// A fault, with the simplest input that was found to bring it out.
pub(crate) struct Finding {
    pub(super) example: Example,
    /// The number of the run that first had it, from 1.
    pub run: u64,
}

impl Finding {
    pub fn error(&self) -> &Error {
        &self.example.fault.error
    }

    pub fn input_count(&self) -> usize {
        self.example.inputs.len()
    }
}

/// What a search tells its caller as it goes.
pub(crate) enum Progress<'a> {
    Played(&'a Summary),
    Shrinking(&'a Error),
    Found(&'a Finding),
}

#[derive(Default)]
pub(crate) struct Summary {
    pub runs: u64,
    pub planned_runs: u64,
    /// The simulated seconds of those runs, without shrinking.
    pub seconds: f64,
    /// The names of the keys and axes that the script asked about.
    pub inputs: Vec<String>,
    /// How many different things the runs reached.
    pub reached: usize,
    pub states: States,
    pub findings: usize,
}

struct Searcher<'a> {
    search: &'a Search,
    subject: &'a dyn Subject,
    report: &'a mut dyn FnMut(Progress<'_>) -> Result<()>,
    dt: f64,
    limits: Arc<Limits>,
    corpus: Corpus,
    asked: Vec<Asked>,
    resting: Arc<[Stay]>,
    /// The states that some run has left.
    left: Vec<String>,
    /// The causes that have been reported.
    causes: Vec<String>,
    false_alarms: BTreeMap<String, u32>,
    summary: Summary,
    /// Set once more runs would show nothing new.
    is_blocked: bool,
}

impl Search {
    pub const DEFAULT_RUNS: u64 = 300;
    pub const DEFAULT_SECONDS: f64 = 20.0;
    pub const MAX_SECONDS: f64 = 3600.0;

    /// `dt` is the length of the subject's ticks.
    pub(super) fn run(
        &self,
        subject: &dyn Subject,
        dt: f64,
        report: &mut dyn FnMut(Progress<'_>) -> Result<()>,
    ) -> Result<Summary> {
        let (corpus, asked, resting, left, causes, false_alarms, summary, is_blocked) = Default::default();
        let (search, limits) = (self, Arc::new(self.limits.clone()));
        let mut searcher = Searcher {
            search,
            subject,
            report,
            dt,
            limits,
            corpus,
            asked,
            resting,
            left,
            causes,
            false_alarms,
            summary,
            is_blocked,
        };
        searcher.run()?;
        Ok(searcher.summary)
    }
}

impl Searcher<'_> {
    fn run(&mut self) -> Result<()> {
        // Run 0 has no input. Every shard plays it, to learn what the script asks about.
        let shard = self.search.shard;
        let mut numbers = (1..self.search.runs).filter(|&number| shard.is_none_or(|shard| shard.has(number - 1)));
        self.summary.planned_runs =
            1 + shard.map_or(self.search.runs - 1, |shard| shard.share_of(self.search.runs - 1));
        let first_stays = self.play(vec![0])?;
        if self.limits.stuck.is_some() && !self.is_over() {
            self.resting = self.unmoved_by_input(first_stays)?.into();
        }
        while !self.is_over() {
            // With no input to vary, one more run is enough. Unlike run 0, it ends with a probe.
            let batch =
                if self.asked.is_empty() { 1 } else { (self.summary.runs as usize / 2).clamp(MIN_BATCH, MAX_BATCH) };
            let batch: Vec<u64> = numbers.by_ref().take(batch).collect();
            if batch.is_empty() {
                break;
            }
            self.play(batch)?;
            if self.asked.is_empty() {
                break;
            }
        }
        if self.asked.is_empty() || self.summary.runs >= RUNS_TO_DOUBT_REST {
            self.probe_unmoved()?;
        }
        Ok(())
    }

    /// A machine may rest in its first state, unless nothing in the whole search has moved it or its like from there.
    fn probe_unmoved(&mut self) -> Result<()> {
        for stay in self.resting.clone().iter().take(MAX_UNMOVED) {
            if self.is_over() {
                break;
            }
            let probe = Probe { stay: stay.clone(), controls: Control::all_of(&self.asked), tactic: Tactic::Mixed };
            let (limits, ticks) = (self.limits.clone(), ticks_in(SETTLING, self.dt));
            let plan = Plan { limits, inputs: Vec::new(), ticks, purpose: Purpose::Probe(probe) };
            for (fault, inputs) in self.subject.play_all(vec![plan])?.into_iter().flat_map(|played| played.faults) {
                if !self.left.contains(&fault.cause) {
                    self.consider(Example { fault, inputs }, 0)?;
                }
            }
        }
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.is_blocked || self.summary.findings >= self.search.max_findings || self.subject.is_interrupted()
    }

    fn plan(&mut self, number: u64) -> Plan {
        let (mut random, longest) = (Random::new(self.search.seed, number), ticks_in(self.search.seconds, self.dt));
        let is_fresh = self.asked.is_empty() || random.chance(FRESH_SHARE);
        let route = if is_fresh { None } else { self.corpus.pick(&mut random, longest - longest / 20) };
        let (inputs, player, ticks) = match route {
            None if number == 0 => (Vec::new(), None, longest),
            None if self.asked.is_empty() => (Vec::new(), Some((0, false)), longest),
            None => (Vec::new(), Some((0, false)), longest / random.pick([1, 2, 4, 4])),
            Some(route) => {
                // An input on the very ticks around a moment is the likeliest to find what nobody tried.
                let at_once = route.class == Class::Moment && random.chance(0.6);
                let start = if at_once { (route.tick + random.below(5)).saturating_sub(3) } else { route.tick };
                let inputs = route.inputs.iter().take_while(|input| input.tick < start).cloned().collect();
                (inputs, Some((start, at_once)), longest.min(start + longest / random.pick([2, 4, 8, 8])))
            }
        };
        let reloads = self.search.reloads && (self.asked.is_empty() || random.below(RELOAD_PERIOD) == 0);
        let exploring = Exploring { random, player, asked: self.asked.clone(), resting: self.resting.clone(), reloads };
        Plan { limits: self.limits.clone(), inputs, ticks: ticks.max(1), purpose: Purpose::Explore(exploring) }
    }

    /// Plays the runs with these numbers, and returns the states that the machines start in.
    fn play(&mut self, numbers: Vec<u64>) -> Result<Vec<Stay>> {
        let plans: Vec<Plan> = numbers.iter().map(|&number| self.plan(number)).collect();
        let repeated = plans.iter().map(|plan| match plan.purpose {
            Purpose::Explore(Exploring { player: Some((start, _)), .. }) => start,
            _ => 0,
        });
        let runs: Vec<(u64, u64)> = numbers.into_iter().zip(repeated).collect();
        let (mut first_stays, mut examples) = (Vec::new(), Vec::new());
        for ((number, repeated), played) in runs.into_iter().zip(self.subject.play_all(plans)?) {
            let Played { inputs, faults, marks, asked, ticks, .. } = played;
            first_stays = played.first_stays;
            // Going back to just before a fatal fault would mostly find it again.
            let fatal = faults.iter().find(|(fault, _)| fault.is_fatal());
            let usable = marks.partition_point(|mark| fatal.is_none_or(|(fault, _)| mark.tick < fault.tick));
            self.corpus.add(&inputs, &marks[..usable], repeated);
            add_new(&mut self.asked, asked);
            add_new(&mut self.left, played.left);
            self.summary.states.add(played.states);
            self.summary.runs += u64::from(ticks > 0 || !faults.is_empty());
            self.summary.seconds += ticks as f64 * self.dt;
            examples.extend(faults.into_iter().map(|(fault, inputs)| (Example { fault, inputs }, number)));
        }
        // Of several runs with one cause, the simplest is the quickest to shrink.
        examples.sort_by_key(|(example, _)| (example.inputs.len(), example.fault.tick));
        for (example, number) in examples {
            self.consider(example, number)?;
        }
        self.summary.reached = self.corpus.len();
        self.summary.inputs = Control::all_of(&self.asked).iter().flat_map(Control::names).map(String::from).collect();
        (self.report)(Progress::Played(&self.summary))?;
        Ok(first_stays)
    }

    fn consider(&mut self, example: Example, number: u64) -> Result<()> {
        let cause = example.fault.cause.clone();
        let is_given_up = self.false_alarms.get(&cause).is_some_and(|&count| count >= MAX_FALSE_ALARMS);
        if is_given_up
            || self.is_blocked
            || self.causes.contains(&cause)
            || self.summary.findings >= self.search.max_findings
        {
            return Ok(());
        }
        if !self.is_confirmed(&example)? {
            *self.false_alarms.entry(cause).or_default() += 1;
            return Ok(());
        }
        (self.report)(Progress::Shrinking(&example.fault.error))?;
        let shrunk = shrink(self.subject, &self.limits, self.dt, example.clone())?;
        let example = if self.is_confirmed(&shrunk)? { shrunk } else { example };
        self.is_blocked |= example.fault.is_fatal() && example.inputs.is_empty() && example.fault.tick <= 1;
        self.is_blocked |= is_timeout(&example.fault);
        self.causes.push(cause);
        self.summary.findings += 1;
        (self.report)(Progress::Found(&Finding { example, run: number + 1 }))
    }

    /// A machine is only stuck if every tactic fails to move it. Other faults need no proof.
    fn is_confirmed(&self, Example { fault, inputs }: &Example) -> Result<bool> {
        let Kind::Stuck { probe, .. } = &fault.kind else { return Ok(true) };
        let plan = |tactic| {
            let purpose = Purpose::Probe(Probe { tactic, ..probe.clone() });
            Plan { limits: self.limits.clone(), inputs: inputs.clone(), ticks: fault.tick, purpose }
        };
        let plans: Vec<Plan> = Tactic::others(&probe.controls).map(plan).collect();
        for batch in plans.chunks(self.subject.jobs()) {
            let played = self.subject.play_all(batch.to_vec())?;
            if self.subject.is_interrupted() || played.iter().any(|played| !played.last_stays.contains(&probe.stay)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Those of the machines' first states that no control leaves at once. Such a machine is not the player's, as an
    /// enemy's isn't, and may wait there for ever.
    fn unmoved_by_input(&self, mut stays: Vec<Stay>) -> Result<Vec<Stay>> {
        let (start, reaction) = (ticks_in(SETTLING, self.dt), ticks_in(0.1, self.dt) + 1);
        let plan = |inputs| Plan { limits: Arc::default(), inputs, ticks: start + reaction, purpose: Purpose::Observe };
        let holding =
            holds(&Control::all_of(&self.asked)).into_iter().map(|action| vec![Input { tick: start, action }]);
        let played = self.subject.play_all(std::iter::once(Vec::new()).chain(holding).map(plan).collect())?;
        // A machine may settle in another state than its first, such as "idle" after "spawn".
        let idle = &played[0].last_stays;
        stays.retain(|stay| !idle.contains(stay));
        stays.extend(idle.iter().filter(|stay| played.iter().all(|played| played.last_stays.contains(stay))).cloned());
        Ok(stays)
    }
}

/// Each run that meets an endless loop takes seconds, so the search ends with the first.
pub(super) fn is_timeout(fault: &Fault) -> bool {
    fault.error.cause().contains(sinew_lua::script::vm::PAST_TIME_LIMIT)
}
