//! The phases of a tick for an actor that may rest. What keeps a history takes one long step when its turn comes.

use super::EVERY_TICK;
use super::present::Reached;
use crate::exact::ExactSum;
use crate::pose::{Kernels, Pose, Transform};
use crate::world::evaluate::Scratch;
use crate::world::{Actor, Ground};

/// An actor that moves faster than this many times its height in a second has been teleported.
const TELEPORT_SPEED: f64 = 15.0;

/// What the feet and modifiers of a resting actor have missed.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(super) struct Arrears {
    /// The ticks in which the feet were not planted, and their length in the world's seconds.
    feet_ticks: u32,
    feet_seconds: f64,
    /// The world's seconds for which the modifiers were not solved.
    pub modifier_seconds: f64,
    /// What planting the feet last did to the pose.
    planted: Vec<NodeChange>,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct NodeChange {
    node: usize,
    before: Transform,
    after: Transform,
}

impl Arrears {
    pub fn footprint(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.planted)
    }

    fn record_planting(&mut self, before: &Pose, after: &Pose) {
        let changes =
            (0..after.len()).map(|node| NodeChange { node, before: before.get(node), after: after.get(node) });
        self.planted.extend(changes.filter(|change| change.before != change.after));
    }

    /// Changes a later pose as planting the feet changed the last.
    pub fn repeat_planting(&self, pose: &mut Pose) {
        let nodes = pose.len();
        for &NodeChange { node, before, after } in self.planted.iter().filter(|change| change.node < nodes) {
            let now = pose.get(node);
            let changed = Transform {
                translation: now.translation + after.translation - before.translation,
                rotation: (now.rotation * before.rotation.conjugate() * after.rotation).to_unit_quat(),
                scale: now.scale,
            };
            pose.set(node, if now == before { after } else { changed });
        }
    }
}

impl Actor {
    /// The stored pose, if the actor will probably be posed in this tick. Ask before it is scheduled.
    #[inline]
    pub(in crate::world) fn pose_if_due(&self) -> Option<&Pose> {
        self.pacing.is_due_next().then_some(&self.pose)
    }

    /// Evaluates the actor if it is posed in this tick. Properties are evaluated on every tick, since gameplay reads them.
    #[inline]
    pub(in crate::world) fn evaluate_if_due(&mut self, kernels: Kernels, scratch: &mut Scratch, next: Option<&Pose>) {
        if self.was_posed() {
            if self.pacing.behind.is_some() {
                self.pacing.fall_behind(None);
            }
            self.evaluate(kernels, scratch, next);
        } else {
            self.pacing.fall_behind(Some(Reached::Evaluated));
            next.inspect(|next| next.prefetch_in(1)());
            self.evaluate_properties(scratch);
        }
    }

    /// How many ticks the feet's present step stands for.
    #[inline]
    pub(in crate::world) fn ticks_for_feet(&self) -> f32 {
        self.pacing.arrears.as_ref().map_or(1.0, |arrears| arrears.feet_ticks as f32 + 1.0)
    }

    #[inline]
    pub(in crate::world) fn plant_feet_if_due(
        &mut self,
        kernels: Kernels,
        dt: f64,
        ground: &dyn Ground,
        scratch: &mut Scratch,
    ) {
        if self.pacing.every == EVERY_TICK && self.pacing.arrears.is_none() {
            self.plant_feet(dt, ground, &mut scratch.planting);
        } else if self.has_feet() {
            self.plant_paced_feet(kernels, dt, ground, scratch);
        }
    }

    #[inline(never)]
    fn plant_paced_feet(&mut self, kernels: Kernels, dt: f64, ground: &dyn Ground, scratch: &mut Scratch) {
        if self.was_posed() {
            return self.plant_and_record(dt, ground, scratch);
        }
        self.pacing.fall_behind(Some(Reached::Planted));
        if self.steers_by_feet() {
            // The stored pose is the one that is drawn, so the feet are planted in another.
            let stored = std::mem::replace(&mut self.pose, std::mem::take(&mut scratch.unseen));
            self.evaluate(kernels, scratch, None);
            self.plant_and_record(dt, ground, scratch);
            scratch.unseen = std::mem::replace(&mut self.pose, stored);
        } else {
            let arrears = self.pacing.arrears.get_or_insert_default();
            arrears.feet_ticks = arrears.feet_ticks.saturating_add(1);
            arrears.feet_seconds += dt;
        }
    }

    fn plant_and_record(&mut self, dt: f64, ground: &dyn Ground, scratch: &mut Scratch) {
        let may_rest = self.pacing.span != EVERY_TICK;
        if may_rest {
            scratch.unplanted.copy_from(&self.pose);
        }
        let missed = self.pacing.arrears.get_or_insert_default().feet_seconds;
        self.plant_feet(missed + dt, ground, &mut scratch.planting);
        let arrears = self.pacing.arrears.get_or_insert_default();
        (arrears.feet_ticks, arrears.feet_seconds) = (0, 0.0);
        arrears.planted.clear();
        if may_rest {
            arrears.record_planting(&scratch.unplanted, &self.pose);
        }
    }

    #[inline]
    pub(in crate::world) fn solve_if_due(&mut self, kernels: Kernels, dt: f64, scratch: &mut Scratch) {
        if self.modifiers.is_some() && (!self.was_posed() || self.pacing.arrears.is_some()) {
            self.solve_paced(kernels, dt, scratch);
        } else {
            self.solve(kernels, dt, &mut scratch.solving);
        }
    }

    #[inline(never)]
    fn solve_paced(&mut self, kernels: Kernels, dt: f64, scratch: &mut Scratch) {
        let missed = std::mem::take(&mut self.pacing.arrears.get_or_insert_default().modifier_seconds);
        // Over a long step, a spring would take a short teleport for fast running, and be flung about.
        let height = 2.0 * f64::from(self.model.rig.middle_height) * self.scale().y.abs();
        if (missed > 0.0 || !self.was_posed()) && self.velocity().length() > TELEPORT_SPEED * height.max(1.0) {
            self.drop_spring_states();
        }
        if self.was_posed() {
            self.solve(kernels, missed + dt, &mut scratch.solving);
        } else {
            self.pacing.arrears.get_or_insert_default().modifier_seconds = missed + dt;
            self.pacing.fall_behind(Some(Reached::Solved));
        }
    }

    /// Forgets what was known of the old rig's nodes, and has the actor posed in the next tick.
    pub(in crate::world) fn restart_pacing(&mut self) {
        (self.pacing.arrears, self.pacing.age, self.pacing.span) = (None, 0, EVERY_TICK);
    }
}
