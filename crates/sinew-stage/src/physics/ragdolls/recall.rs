//! Lets a fall repeat exactly after its actor is restored.
//!
//! The next step's bits depend on Rapier's contacts and warm starts, which belong to the whole simulation. So between
//! ticks each moving ragdoll shares the simulation, and a saved actor keeps it. It is copied only if one does.

use std::sync::Arc;

use sinew_core::world::LentRagdoll;

use super::{Ragdolls, is_awake};
use crate::Terrain;
use crate::physics::simulation::{Key, Simulation};

impl Ragdolls {
    /// Call after a step.
    pub(in crate::physics) fn remember(&mut self, simulation: &Arc<Simulation>) {
        for LentRagdoll { actor, state, .. } in &mut self.lent {
            if !state.is_new && simulation.member(Key::Limb(*actor, 0)).is_some() {
                state.simulation = Some(simulation.clone());
            }
        }
    }

    /// Call before a step. Puts back the simulation that restored ragdolls were saved with, provided that all else
    /// which moves in it, or in the `present` one, has been restored to the same tick.
    pub(in crate::physics) fn recall(&mut self, present: &mut Option<Arc<Simulation>>, ground: &Terrain) {
        let is_in = |ragdoll: &LentRagdoll, simulation: &Arc<Simulation>| {
            ragdoll.state.simulation.as_ref().is_some_and(|own| std::ptr::addr_eq(&**own, &**simulation))
        };
        let is_restored = |it: &&LentRagdoll| it.state.is_new || present.as_ref().is_none_or(|now| !is_in(it, now));
        let saved = self.lent.iter().filter(is_restored).find_map(|it| it.state.simulation.clone());
        if let Some(saved) = saved.and_then(|saved| saved.downcast::<Simulation>().ok()) {
            let is_back = |key: Key| {
                let Key::Limb(actor, _) = key else { return false };
                let found = self.lent.binary_search_by_key(&actor, |ragdoll| ragdoll.actor).ok();
                found.is_some_and(|at| is_in(&self.lent[at], &saved))
            };
            let stays_put = |(key, frame)| match key {
                Key::Ground(id) => ground.piece(id).is_none_or(|piece| piece.frame() == frame),
                _ => true,
            };
            let is_box = |(key, _): (Key, bool)| matches!(key, Key::Ground(_));
            if saved.dynamic_bodies().all(|(key, _)| is_back(key))
                && saved.frames().all(stays_put)
                && !present.iter().any(|now| now.dynamic_bodies().any(is_box))
                && self.lent.iter().all(|it| !is_awake(it) || it.state.simulation.is_none() || is_in(it, &saved))
            {
                self.lent.iter_mut().filter(|it| is_in(it, &saved)).for_each(|it| it.state.is_new = false);
                *present = Some(saved);
            }
        }
        self.lent.iter_mut().for_each(|ragdoll| ragdoll.state.simulation = None);
    }
}
