//! State machines, as callers reach them.
//!
//! The world holds each [`Machine`] as data. `step` has the order in which a [`MachineOwner`] runs one, and `callbacks`
//! has an owner made of closures.

mod callbacks;
mod step;

use std::sync::Arc;

pub use callbacks::Callbacks;
pub use step::MachineOwner;

use super::AnimationWorld;
use crate::animator::{
    Amount, Cause, Condition, LayerId, Machine, PlayOptions, StateChange, StateGraph, StateId, StateInfo, TransitionId,
};
use crate::error::{Error, Result};

/// The most changes of state that wait to be drained. Only a loop that calls `go` without end gets near this.
const MAX_STATE_CHANGES: usize = 500_000;

impl AnimationWorld {
    /// Gives a layer a state machine, which enters its first state when its [owner](MachineOwner) first steps it.
    ///
    /// If the layer has a machine already, the new graph counts as an edit. The machine stays in the state of the same
    /// path, with no `exit` and no `enter`, and takes that state's edited clip or speed. If the state is gone, the next
    /// step goes to the start of the innermost state around it that is left, or of the whole machine.
    pub fn set_machine(&mut self, layer: &LayerId, graph: impl Into<Arc<StateGraph>>) -> Result<()> {
        let graph = graph.into();
        graph.check(&self.actor_mut(layer.actor())?.model)?;
        let slot = &mut self.layer_mut(layer)?.machine;
        let machine = Machine::new(graph.clone(), slot.as_deref());
        let current = machine.current;
        match slot.replace(Box::new(machine)) {
            Some(old) if old.graph[old.current].path == graph[current].path => {
                self.follow_edit(layer, &old, &graph, current).map_err(|error| graph[current].blame(error))
            }
            _ => Ok(()),
        }
    }

    /// Brings a layer's playback in line with a state that was edited while the machine was in it.
    fn follow_edit(&mut self, layer: &LayerId, old: &Machine, graph: &StateGraph, state: StateId) -> Result<()> {
        let Some(player) = graph.player(state) else { return Ok(()) };
        let (was, mut options) = (&old.graph[old.current].options, graph[state].options.clone());
        let same_clip = old.graph.player(old.current).is_some_and(|old| old.play == player.play);
        let playing = self.playing(layer)?;
        if !same_clip || !options.has_same_ending(was) {
            let status = playing.map(|playing| self.status(&playing));
            if let Some(status) = status.filter(|status| player.play.as_deref() == Some(&*status.name)) {
                (options.restart, options.time) = (Some(true), Some(status.time));
            }
            return self.play_for(layer, player, options);
        }
        if let Some(playing) = playing.filter(|_| options.speed != was.speed) {
            self.set_speed(&playing, options.speed.unwrap_or(Amount::Number(1.0)))?;
        }
        // The state may have moved to another line.
        let layer = self.layer_mut(layer)?;
        if layer.playing().and_then(|playing| layer.state_that_played(playing)) == Some(&*player.path) {
            layer.credit_playing_to(player);
        }
        Ok(())
    }

    /// Takes a layer's machine away, if it has one. No `exit` is called, and what is playing plays on.
    pub fn remove_machine(&mut self, layer: &LayerId) {
        if let Ok(layer) = self.layer_mut(layer) {
            layer.machine = None;
        }
    }

    /// Borrows a layer's machine. Fails if the layer has none.
    #[inline]
    pub fn machine(&self, layer: &LayerId) -> Result<&Machine> {
        self.layer(layer)?.machine().ok_or_else(|| no_machine(layer))
    }

    #[inline]
    fn machine_mut(&mut self, layer: &LayerId) -> Result<&mut Machine> {
        self.layer_mut(layer)?.machine.as_deref_mut().ok_or_else(|| no_machine(layer))
    }

    /// Satisfies [`on`](crate::animator::Transition::on) for one machine's next step. Fails if no transition of the
    /// machine waits for that name.
    pub fn send(&mut self, layer: &LayerId, name: &str) -> Result<()> {
        let machine = self.machine_mut(layer)?;
        if machine.hear(name) { Ok(()) } else { Err(Error::unknown("`on`", name, machine.graph.awaited_names())) }
    }

    /// Moves the changes of state to the end of `changes`, in the order that they happened. Call it after every tick,
    /// or never: changes that are more than a tick old are dropped.
    pub fn drain_state_changes(&mut self, changes: &mut Vec<StateChange>) {
        changes.append(&mut self.state_changes);
    }

    /// Tests a condition of the transition that leaves `level` of the machine's state. Only the owner can test `When`.
    fn holds(&self, layer: &LayerId, level: usize, id: TransitionId, condition: &Condition) -> Result<bool> {
        let (actor, machine) = (self.actor(layer.actor())?, self.machine(layer)?);
        let graph = &machine.graph;
        Ok(match condition {
            Condition::On(name) => machine.has_heard(name, graph[id].buffer),
            Condition::During(interval) => actor.is_active(interval),
            Condition::Compare(slot, comparison, number) => comparison.holds(actor.slot(slot)?, *number),
            Condition::AtEnd => {
                let (layer, state) = (self.layer(layer)?, machine.current);
                let played = graph.player(state).and_then(|player| player.play.as_deref());
                let is_past = graph[state].options.next.is_some()
                    && layer.playing().is_some_and(|playing| Some(&**playing.name()) != played);
                is_past || layer.is_at_end(&actor.animator.slots, machine.loops, graph.lead_time(state, level, id))
            }
            Condition::When(_) => false,
        })
    }

    /// Puts a machine in an innermost state, once the old states have been left, and plays that state's clip.
    fn switch_state(&mut self, layer: &LayerId, to: StateId, cause: Cause, overrides: &PlayOptions) -> Result<()> {
        let tick = self.tick_count();
        let machine = self.machine_mut(layer)?;
        let (graph, from, kept) = (machine.graph.clone(), machine.state_id(), machine.entered);
        (machine.current, machine.time, machine.changes) = (to, 0.0, machine.changes + 1);
        let at_end = matches!(cause, Cause::Transition(id) if graph[id].waits_for_end());

        let outdated = self.state_changes.partition_point(|change| change.tick + 1 < tick);
        self.state_changes.drain(..outdated);
        if self.state_changes.len() < MAX_STATE_CHANGES {
            self.state_changes.push(StateChange { tick, layer: layer.clone(), graph: graph.clone(), from, to, cause });
        }

        // A parent's clip plays on while the machine moves between the states inside that parent.
        if let Some(player) = graph.player(to).filter(|player| player.chain.len() > kept) {
            let mut options = graph[to].options.clone();
            options.merge(overrides);
            let carries_on = self.layer(layer)?.playing().is_some_and(|playing| playing.can_carry_on(&options));
            options.restart.get_or_insert(at_end || !carries_on);
            options.finish_outgoing.get_or_insert(at_end);
            self.play_for(layer, player, options).map_err(|error| player.blame(error))?;
        }
        self.machine_mut(layer)?.loops = self.layer(layer)?.loops();
        Ok(())
    }

    fn play_for(&mut self, layer: &LayerId, state: &StateInfo, mut options: PlayOptions) -> Result<()> {
        let Some(name) = &state.play else { return Ok(()) };
        // Otherwise a cycle that is carried on would keep the last state's speed and tags.
        options.speed.get_or_insert(Amount::Number(1.0));
        options.tags.get_or_insert_default();
        self.play(layer, name, &options)?;
        self.layer_mut(layer)?.credit_playing_to(state);
        Ok(())
    }
}

#[cold]
fn no_machine(layer: &LayerId) -> Error {
    Error::new(format!("the machine of the layer \"{}\" has been removed, or it never had one", layer.name()))
}
