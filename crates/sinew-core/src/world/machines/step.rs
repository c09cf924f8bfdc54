//! Running a machine: trying its transitions, and calling `exit`, `enter` and `update` in order.
//!
//! A callback may do anything to the world: call `go`, restore the actor, or remove the machine. So no borrow of the
//! world is held across a callback, and after each the machine is looked up again.

use std::ops::DerefMut;
use std::sync::Arc;

use crate::animator::{
    ActorId, Attempt, CallbackId, Cause, Condition, Layer, LayerId, Machine, PlayOptions, StateGraph, StateId,
    TransitionId,
};
use crate::error::{Error, Location, Result, bail, ensure};
use crate::world::AnimationWorld;

/// Whoever runs machines: it lends them the world, and has the functions that their [`CallbackId`]s stand for.
///
/// [`Callbacks`](super::Callbacks) makes an owner out of closures. The world itself is an owner for machines that have
/// no callbacks.
pub trait MachineOwner {
    /// Borrows the world. The borrow never lasts across a [`call`](Self::call).
    fn world(&mut self) -> impl DerefMut<Target = AnimationWorld>;

    /// Calls a function for an actor. The result matters only for a transition's `when`.
    fn call(&mut self, callback: CallbackId, actor: ActorId) -> Result<bool>;

    /// Steps every machine of the world, oldest actor first. Call it once before each tick of `dt` seconds.
    fn step_machines(&mut self, dt: f64) -> Result<()> {
        let world = self.world();
        let layers = world.actors().flat_map(|actor| actor.layers()).filter(|layer| layer.machine().is_some());
        let layers: Vec<LayerId> = layers.map(|layer| layer.id.clone()).collect();
        drop(world);
        layers.iter().try_for_each(|layer| self.step_machine(layer, dt))
    }

    /// Steps a layer's machine, if it has one: takes the first transition that holds, and then calls the `update` of
    /// each state that the machine is in, from the outside in.
    fn step_machine(&mut self, layer: &LayerId, dt: f64) -> Result<()> {
        let Ok(found) = Found::on(self, layer) else { return Ok(()) };
        found.run(self, layer).step(dt)
    }

    /// Enters a machine's first state now, unless it is in a state. Otherwise its next step does so.
    fn start_machine(&mut self, layer: &LayerId) -> Result<()> {
        Found::on(self, layer)?.run(self, layer).start()
    }

    /// Goes to a state now, even the current one. `options` override the state's own.
    fn go(&mut self, layer: &LayerId, state: &str, options: &PlayOptions) -> Result<()> {
        self.go_from(layer, state, options, None)
    }

    /// Like [`go`](Self::go), and records the line of code that asked.
    fn go_from(&mut self, layer: &LayerId, state: &str, options: &PlayOptions, source: Option<Location>) -> Result<()> {
        let found = Found::on(self, layer)?;
        let mut run = found.run(self, layer);
        let target = run.graph.find(state)?;
        let mut merged = run.graph[run.graph.innermost(target)].options.clone();
        merged.merge(options);
        merged.check(&run.owner.world().actor_mut(layer.actor())?.model)?;
        ensure!(run.with(|machine| machine.exiting) != Some(true), "exit can't go to another state");
        run.with(|machine| machine.age_events(None, 0.0));
        run.change(target, Cause::Go(source), options)
    }
}

impl MachineOwner for AnimationWorld {
    fn world(&mut self) -> impl DerefMut<Target = AnimationWorld> {
        self
    }

    fn call(&mut self, _: CallbackId, _: ActorId) -> Result<bool> {
        bail!("this machine has callbacks, so step it with the `Callbacks` that made them")
    }
}

/// A machine as it was when its owner was called.
struct Found {
    graph: Arc<StateGraph>,
    serial: u64,
    position: Position,
}

/// One call of an owner's on one machine.
struct Run<'a, O: ?Sized> {
    owner: &'a mut O,
    layer: &'a LayerId,
    graph: &'a StateGraph,
    serial: u64,
    /// Where the machine was when the run began.
    origin: Position,
}

/// Where a machine is at some point of a run.
#[derive(Clone, Copy)]
struct Position {
    state: StateId,
    entered: usize,
    changes: u64,
}

impl Position {
    fn of(machine: &Machine) -> Self {
        Self { state: machine.current, entered: machine.entered, changes: machine.changes }
    }
}

impl Found {
    fn on(owner: &mut (impl MachineOwner + ?Sized), layer: &LayerId) -> Result<Self> {
        let world = owner.world();
        let machine = world.machine(layer)?;
        Ok(Self { graph: machine.graph.clone(), serial: machine.serial, position: Position::of(machine) })
    }

    fn run<'a, O: ?Sized>(&'a self, owner: &'a mut O, layer: &'a LayerId) -> Run<'a, O> {
        Run { owner, layer, graph: &self.graph, serial: self.serial, origin: self.position }
    }
}

impl<O: MachineOwner + ?Sized> Run<'_, O> {
    /// Runs `job` on the machine, or returns `None` if a callback has removed or replaced it.
    fn with<R>(&mut self, job: impl FnOnce(&mut Machine) -> R) -> Option<R> {
        let mut world = self.owner.world();
        world.machine_mut(self.layer).ok().filter(|machine| machine.serial == self.serial).map(job)
    }

    fn position(&mut self) -> Option<Position> {
        self.with(|machine| Position::of(machine))
    }

    /// Whether a callback has moved, removed or replaced the machine.
    fn has_left(&mut self, position: Position) -> bool {
        self.with(|machine| machine.changes) != Some(position.changes)
    }

    fn call_for_state(&mut self, callback: CallbackId, state: StateId, role: &str) -> Result<()> {
        let outcome = self.owner.call(callback, self.layer.actor());
        outcome.map(drop).map_err(|error| blame_once(error, |error| self.graph[state].blame(error.during(role))))
    }

    /// Enters whatever the machine has yet to: a start state, or the states that an error kept it from.
    fn start(&mut self) -> Result<()> {
        match self.graph[self.origin.state].start {
            Some(start) => self.change(start, Cause::Start, &PlayOptions::default()),
            None => self.enter(self.origin),
        }
    }

    fn step(&mut self, dt: f64) -> Result<()> {
        self.start()?;
        let begin = |machine: &mut Machine| (Position::of(machine), std::mem::take(&mut machine.attempts));
        let Some((position, mut attempts)) = self.with(begin) else { return Ok(()) };
        let world = self.owner.world();
        let dt = world.actor(self.layer.actor())?.own_time(dt * world.time_scale());
        drop(world);
        attempts.clear();
        let outcome = self.try_transitions(position, &mut attempts);
        let loops = self.owner.world().layer(self.layer).map_or(0, Layer::loops);
        let mut now = self.with(|machine| {
            machine.attempts = attempts;
            if let Ok(taken) = outcome
                && machine.changes == position.changes
            {
                machine.loops = loops;
                machine.age_events(taken, dt);
            }
            if matches!(outcome, Ok(None)) {
                machine.time += dt;
            }
            Position::of(machine)
        });
        if let Some(id) = outcome? {
            self.change(self.graph[id].to, Cause::Transition(id), &self.graph[id].options)?;
            self.with(|machine| machine.time += dt);
            now = self.position();
        }
        now.map_or(Ok(()), |position| self.update(position))
    }

    /// The first transition whose conditions all hold. There is none if a `when` has moved the machine itself.
    fn try_transitions(&mut self, position: Position, attempts: &mut Vec<Attempt>) -> Result<Option<TransitionId>> {
        let graph = self.graph;
        for (level, id) in graph.candidates(position.state) {
            let mut held_by = None;
            for (index, condition) in graph[id].conditions.iter().enumerate() {
                let outcome = match condition {
                    Condition::When(callback) => self.owner.call(*callback, self.layer.actor()),
                    _ => self.owner.world().holds(self.layer, level, id, condition),
                };
                let blame = |error: Error| graph.blame(&graph[id], error.during(condition));
                let holds = outcome.map_err(|error| blame_once(error, blame))?;
                if matches!(condition, Condition::When(_)) && self.has_left(position) {
                    return Ok(None);
                }
                if !holds {
                    held_by = Some(index);
                    break;
                }
            }
            attempts.push(Attempt { transition: id, held_by });
            if held_by.is_none() {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// Leaves states from the inside out, and enters `target` and its start states from the outside in. The states
    /// around both the old state and `target` are neither left nor entered.
    fn change(&mut self, target: StateId, cause: Cause, options: &PlayOptions) -> Result<()> {
        let (graph, Some(position)) = (self.graph, self.position()) else { return Ok(()) };
        let chain = &graph[position.state].chain;
        let shared = chain.iter().zip(&graph[target].chain).take_while(|&(old, new)| old == new && *new != target);
        for level in (shared.count()..position.entered).rev() {
            if let Some(exit) = graph[chain[level]].exit {
                self.with(|machine| machine.exiting = true);
                let outcome = self.call_for_state(exit, chain[level], "exit");
                self.with(|machine| machine.exiting = false);
                if outcome.is_err() || self.has_left(position) {
                    return outcome;
                }
            }
            self.with(|machine| machine.entered = level);
        }
        self.owner.world().switch_state(self.layer, graph.innermost(target), cause, options)?;
        self.position().map_or(Ok(()), |position| self.enter(position))
    }

    fn enter(&mut self, position: Position) -> Result<()> {
        for level in position.entered..self.graph[position.state].chain.len() {
            self.with(|machine| machine.entered = level + 1);
            let state = self.graph[position.state].chain[level];
            if let Some(enter) = self.graph[state].enter {
                self.call_for_state(enter, state, "enter")?;
                if self.has_left(position) {
                    break;
                }
            }
        }
        Ok(())
    }

    fn update(&mut self, position: Position) -> Result<()> {
        for level in 1..position.entered {
            let state = self.graph[position.state].chain[level];
            if let Some(update) = self.graph[state].update {
                self.call_for_state(update, state, "update")?;
                if self.has_left(position) {
                    break;
                }
            }
        }
        Ok(())
    }
}

/// A callback that calls `go` runs other callbacks, and only the state whose callback failed is named.
fn blame_once(error: Error, blame: impl FnOnce(Error) -> Error) -> Error {
    if error.cause().starts_with("state \"") { error } else { blame(error) }
}
