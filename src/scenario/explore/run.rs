//! One run: a fresh world, some inputs, and the faults that they bring out.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;

use sinew_core::Machine;
use sinew_core::error::Error;
use sinew_lua::script::{Asked, Result};

use super::detect::{Detectors, Limits};
use super::fault::{Fault, Kind};
use super::input::{Action, Control, Input, add_new};
use super::novelty::{Mark, Marks};
use super::player::Player;
use super::random::Random;
use super::reloads::Baseline;
use super::states::States;
use super::stuck::{self, Probe, Stay, Tactic};
use super::ticks_in;
use crate::scenario::fixture::Fixture;

/// The most seconds that a run goes on for past its end, beyond the limit for being stuck, to see how a fall ends.
const MAX_OVERTIME: f64 = 5.0;
const RELOADS_IN_A_RUN: usize = 3;

/// The script that is being explored.
pub(super) trait Subject {
    /// Gives a world in which the script has just been loaded.
    fn start(&self) -> Result<Rc<Fixture>>;

    /// The user's own check, after each tick.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Checks what can only be known at the end of a run.
    fn finish(&self, _: &Fixture) -> Result<()> {
        Ok(())
    }

    /// Whether the user has asked to stop, or time is up.
    fn is_interrupted(&self) -> bool;

    /// How many runs [`play_all`](Self::play_all) plays at once.
    fn jobs(&self) -> usize {
        1
    }

    /// Calls [`play`] for each plan, and returns the results in order.
    fn play_all(&self, plans: Vec<Plan>) -> Result<Vec<Played>>;
}

#[derive(Clone)]
pub(super) struct Plan {
    pub limits: Arc<Limits>,
    /// In order of their ticks. If any is a reload, the run is compared with one that leaves those out.
    pub inputs: Vec<Input>,
    pub ticks: u64,
    pub purpose: Purpose,
}

#[derive(Clone)]
pub(super) enum Purpose {
    /// To look for any fault.
    Explore(Exploring),
    /// To see whether a fault with this cause happens.
    Reproduce(String),
    /// To try to move a machine once the ticks are over.
    Probe(Probe),
    /// To see where the machines end up.
    Observe,
}

#[derive(Clone)]
pub(super) struct Exploring {
    pub random: Random,
    /// The tick from which a [`Player`] adds input, and whether it starts at once.
    pub player: Option<(u64, bool)>,
    /// What the script has asked about in earlier runs.
    pub asked: Vec<Asked>,
    /// The stays that aren't worth a probe.
    pub resting: Arc<[Stay]>,
    /// Whether to play the run again with reloads.
    pub reloads: bool,
}

#[derive(Default)]
pub(super) struct Played {
    /// The inputs that were given, generated ones too.
    pub inputs: Vec<Input>,
    /// The first fault of each cause, with the inputs that led to it.
    pub faults: Vec<(Fault, Vec<Input>)>,
    pub marks: Vec<Mark>,
    pub states: States,
    pub asked: Vec<Asked>,
    /// Where the machines were after the first tick, and at the end.
    pub first_stays: Vec<Stay>,
    pub last_stays: Vec<Stay>,
    /// The states that were left, each as the [cause](stuck::cause) of being stuck in it.
    pub left: Vec<String>,
    pub ticks: u64,
}

/// A run's part in the test for reloads.
enum Comparison<'a> {
    None,
    Record(&'a mut Baseline),
    Against(&'a Baseline),
}

pub(super) fn play(subject: &dyn Subject, plan: &Plan) -> Played {
    let mut baseline = Baseline::default();
    if plan.inputs.iter().any(|input| input.action == Action::Reload) {
        let inputs = plan.inputs.iter().filter(|input| input.action != Action::Reload).cloned().collect();
        let plain = Plan { inputs, purpose: Purpose::Observe, ..plan.clone() };
        play_once(subject, &plain, Comparison::Record(&mut baseline));
        return play_once(subject, plan, Comparison::Against(&baseline));
    }
    let Purpose::Explore(Exploring { reloads: true, random, .. }) = &plan.purpose else {
        return play_once(subject, plan, Comparison::None);
    };
    let mut played = play_once(subject, plan, Comparison::Record(&mut baseline));
    let fatal = played.faults.iter().find(|(fault, _)| fault.is_fatal());
    let ticks = fatal.map_or(played.ticks, |(fault, _)| fault.tick.saturating_sub(1)).min(plan.ticks);
    let (mut inputs, mut random) = (played.inputs.clone(), Random::new(random.clone().next(), 0));
    inputs.extend((0..RELOADS_IN_A_RUN).map(|_| Input { tick: random.below(ticks), action: Action::Reload }));
    inputs.sort_by_key(|input| input.tick);
    let again = Plan { limits: Arc::default(), inputs, ticks, purpose: Purpose::Reproduce(String::new()) };
    if ticks > 0 {
        let reloaded = play_once(subject, &again, Comparison::Against(&baseline));
        played.faults.extend(reloaded.faults);
        played.ticks += reloaded.ticks;
    }
    played
}

fn play_once(subject: &dyn Subject, plan: &Plan, comparison: Comparison<'_>) -> Played {
    let mut played = Played::default();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let fixture = subject.start()?;
        let detectors = Detectors::new(&plan.limits, &fixture.host.world());
        let (played, marks) = (&mut played, Marks::default());
        let mut run = Run { subject, plan, fixture: &fixture, detectors, comparison, marks, played, is_over: false };
        let outcome = run.play();
        played.marks = run.marks.list;
        played.last_stays = Stay::all(&fixture.host.world()).map(|(stay, _)| stay).collect();
        fixture.host.script().for_each_asked(|asked, _| played.asked.push(asked.clone()));
        outcome.and_then(|()| subject.finish(&fixture))
    }));
    if let Err(error) = outcome.unwrap_or_else(|_| Err(Error::new("internal error in Sinew").into()))
        && !subject.is_interrupted()
    {
        played.faults.push((Fault::of_error(error.into(), played.ticks), played.inputs.clone()));
    }
    played
}

struct Run<'a, 'b> {
    subject: &'a dyn Subject,
    plan: &'a Plan,
    fixture: &'a Fixture,
    detectors: Detectors,
    comparison: Comparison<'b>,
    marks: Marks,
    played: &'a mut Played,
    is_over: bool,
}

impl Run<'_, '_> {
    fn play(&mut self) -> Result<()> {
        let (plan, host) = (self.plan, &self.fixture.host);
        let (mut inputs, mut player) = (plan.inputs.iter().peekable(), None);
        self.is_over = host.exit_code().is_some();
        self.played.states.note_present(&host.world());
        while self.played.ticks < plan.ticks && !self.is_over {
            let (tick, mut actions) = (self.played.ticks, Vec::new());
            while let Some(input) = inputs.next_if(|input| input.tick <= tick) {
                actions.push(input.action.clone());
            }
            if let Purpose::Explore(Exploring { random, player: Some((start, at_once)), asked, .. }) = &plan.purpose
                && tick >= *start
            {
                let player =
                    player.get_or_insert_with(|| Player::new(random.clone(), asked, host.dt(), tick, *at_once));
                actions.extend(player.actions(host, tick));
            }
            self.tick(actions)?;
        }
        match &plan.purpose {
            Purpose::Explore(exploring) => self.settle(exploring),
            Purpose::Probe(probe) => self.probe(vec![probe.stay.clone()], &probe.controls, &probe.tactic),
            Purpose::Reproduce(_) | Purpose::Observe => Ok(()),
        }
    }

    fn tick(&mut self, actions: Vec<Action>) -> Result<()> {
        let host = &self.fixture.host;
        for action in actions {
            self.played.inputs.push(Input { tick: self.played.ticks, action: action.clone() });
            if !action.perform(self.fixture)? {
                self.played.inputs.pop();
            }
        }
        self.played.ticks += 1;
        self.fixture.step(1, host.dt())?;
        self.subject.check()?;
        if self.played.ticks == 1 {
            self.played.first_stays = Stay::all(&host.world()).map(|(stay, _)| stay).collect();
        }
        if let Purpose::Explore(_) = self.plan.purpose {
            self.marks.take_tick(host);
            for change in host.state_changes().iter() {
                self.played.states.note(&change.graph, change.to);
                let left = change.from.filter(|&from| from != change.to);
                add_new(&mut self.played.left, left.map(|from| stuck::cause(change.layer.name(), &change.graph[from])));
            }
        }
        let mut faults = Vec::new();
        match &mut self.comparison {
            Comparison::None => {}
            Comparison::Record(baseline) => baseline.take_tick(host),
            Comparison::Against(baseline) => faults.extend(baseline.compare(host, self.played.ticks)),
        }
        self.detectors.take_tick(host, host.dt(), &mut faults);
        faults.into_iter().for_each(|fault| self.report(fault));
        self.is_over |= host.exit_code().is_some() || self.subject.is_interrupted();
        Ok(())
    }

    fn report(&mut self, fault: Fault) {
        let is_wanted = matches!(&self.plan.purpose, Purpose::Reproduce(cause) if *cause == fault.cause);
        self.is_over |= is_wanted || fault.is_fatal() || matches!(fault.kind, Kind::Reload);
        if self.played.faults.iter().all(|(known, _)| known.cause != fault.cause) {
            let inputs = self.played.inputs.iter().take_while(|input| input.tick < fault.tick).cloned().collect();
            self.played.faults.push((fault, inputs));
        }
    }

    /// Sees falls and open intervals through, and then tries to move every machine.
    fn settle(&mut self, exploring: &Exploring) -> Result<()> {
        let (host, limits, end) = (&self.fixture.host, &self.plan.limits, self.played.ticks);
        let last = end + ticks_in(limits.stuck.unwrap_or(0.0) + MAX_OVERTIME, host.dt());
        while !self.is_over && self.played.ticks < last && self.detectors.is_undecided(&host.world(), end) {
            self.tick(Vec::new())?;
        }
        if exploring.player.is_none() {
            return Ok(());
        }
        let suspects =
            Stay::all(&host.world()).map(|(stay, _)| stay).filter(|stay| !exploring.resting.contains(stay)).collect();
        let mut asked = exploring.asked.clone();
        host.script().for_each_asked(|more, _| add_new(&mut asked, [more.clone()]));
        self.probe(suspects, &Control::all_of(&asked), &Tactic::Mixed)
    }

    fn probe(&mut self, mut stays: Vec<Stay>, controls: &[Control], tactic: &Tactic) -> Result<()> {
        let (host, start) = (&self.fixture.host, self.played.ticks);
        let Some(seconds) = self.plan.limits.stuck else { return Ok(()) };
        let may_last = |machine: &Machine| self.plan.limits.lasting.iter().any(|name| machine.is(name) == Ok(true));
        stays.retain(|stay| stay.machine(&host.world()).is_some_and(|machine| !may_last(machine)));
        let length = ticks_in(seconds, host.dt());
        for step in 0..length {
            stays.retain(|stay| stay.machine(&host.world()).is_some());
            if stays.is_empty() || self.is_over {
                return Ok(());
            }
            let actions = tactic.actions(controls, &host.world(), step, length);
            self.tick(actions)?;
        }
        for stay in stays {
            let world = host.world();
            let time = stay.machine(&world).map_or(0.0, |machine| machine.time());
            let since = self.played.ticks.saturating_sub(ticks_in(time, host.dt())).min(start);
            let probe = Probe { stay, controls: controls.to_vec(), tactic: tactic.clone() };
            probe.fault(&world, seconds, since, start).into_iter().for_each(|fault| self.report(fault));
        }
        Ok(())
    }
}
