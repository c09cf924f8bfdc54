//! Copies ragdolls' bodies to Rapier before each step, and back after it.
//!
//! An actor's own time scale is met by scaling its velocities, and its gravity by the square.

use glam::DVec3;
use rapier3d_f64::prelude::{
    ActiveHooks, CoefficientCombineRule, ColliderBuilder, IntegrationParameters, MassProperties, RigidBodyBuilder,
    RigidBodyHandle, SharedShape,
};
use sinew_core::world::{BodyMotion, LentRagdoll, RagdollBody, RagdollState};
use smallvec::SmallVec;

use super::barriers::{Sweep, axis};
use super::mend::{energy, mend, shed_energy};
use super::{Ragdolls, drive, is_awake, joint, top_speed};
use crate::Terrain;
use crate::physics::simulation::{Key, Simulation};
use crate::physics::{our_frame, ours, their_pose, theirs};

/// The substeps that Rapier takes in a step. A ragdoll, and all that it touches, takes more if its fastest body is over
/// `FAST` metres a second, at a size of 1 m. Rapier's SIMD works across ragdolls with equal counts, so there are only two.
const MIN_SUBSTEPS: usize = 6;
const MAX_SUBSTEPS: usize = 12;
const FAST: f64 = 12.0;
/// Rapier's cap on how fast it corrects an error holds for angles too, and its 3 a second can't keep up with a limb.
const MAX_CORRECTION: f64 = 10.0;
/// Contacts are found up to this many metres away.
const CONTACT_DISTANCE: f64 = 0.02;
/// A fast body finds its contacts up to this many metres ahead.
const LOOKAHEAD: f64 = 4.0;
const FRICTION: f64 = 1.6;
/// Rapier's default, which the level and boxes have.
const LEVEL_FRICTION: f64 = 0.5;
/// Friction sets in over this many seconds of being limp. A clip often skims a foot along the ground, which would snag.
const FRICTION_ONSET: f64 = 0.2;

/// The capsule of a ragdoll's body, about its centre.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(in crate::physics) struct LimbShape {
    pub half_axis: DVec3,
    pub radius: f64,
    pub inertia: f64,
}

impl LimbShape {
    pub fn capsule(&self) -> SharedShape {
        SharedShape::capsule(theirs(-self.half_axis), theirs(self.half_axis), self.radius)
    }

    /// The body and the collider of a limb that is simulated if it has a mass.
    pub fn builders(&self, mass: Option<f64>) -> (RigidBodyBuilder, ColliderBuilder) {
        let collider = ColliderBuilder::new(self.capsule()).density(0.0).friction(FRICTION);
        let body = mass.map_or_else(RigidBodyBuilder::fixed, |mass| {
            let inertia = theirs(DVec3::splat(self.inertia));
            RigidBodyBuilder::dynamic()
                .additional_mass_properties(MassProperties::new(theirs(DVec3::ZERO), mass, inertia))
                .gyroscopic_forces_enabled(false)
                .can_sleep(false)
        });
        (body, collider.active_hooks(ActiveHooks::FILTER_CONTACT_PAIRS))
    }
}

/// Changes the settings of a step in which ragdolls move.
pub(in crate::physics) fn tune_for_ragdolls(parameters: &mut IntegrationParameters) {
    // Rapier's continuous collision stops one body short of its neighbours, which pulls their joints apart.
    parameters.max_ccd_substeps = 0;
    parameters.num_solver_iterations = MIN_SUBSTEPS;
    parameters.normalized_prediction_distance = CONTACT_DISTANCE;
    parameters.normalized_max_corrective_velocity = MAX_CORRECTION;
}

impl Ragdolls {
    /// Takes out of the simulation the bodies that something else has placed, since their contacts are out of date.
    pub(in crate::physics) fn forget_moved(&mut self, simulation: &mut Simulation) {
        for ragdoll in &mut self.lent {
            if std::mem::take(&mut ragdoll.state.is_new) {
                simulation.remove_limbs(ragdoll.actor);
            }
        }
    }

    /// Puts a limb that has just been added where its tick starts.
    pub(in crate::physics) fn place_limb(&self, simulation: &mut Simulation, key: Key) {
        let Key::Limb(actor, index) = key else { return };
        if let Ok(at) = self.lent.binary_search_by_key(&actor, |ragdoll| ragdoll.actor) {
            let motion = &self.lent[at].state.bodies[usize::from(index)].motion;
            simulation.set_motion(key, (motion.position, motion.rotation), DVec3::ZERO, DVec3::ZERO);
        }
    }

    /// The fastest time scale among the moving ragdolls, or 1.
    pub(in crate::physics) fn fastest_time(&self) -> f64 {
        self.lent.iter().filter(|it| is_awake(it)).map(|it| it.time_scale).fold(1.0, f64::max)
    }

    /// Prepares a step of `dt` seconds, which starts `left` seconds before the end of the tick.
    pub(in crate::physics) fn begin_step(&mut self, simulation: &mut Simulation, dt: f64, left: f64) {
        for ragdoll in self.lent.iter_mut().filter(|it| is_awake(it)) {
            let handles = handles(simulation, ragdoll);
            let LentRagdoll { state, time_scale, .. } = ragdoll;
            let substeps = substeps(state);
            let step = joint::Step {
                dt: dt * *time_scale,
                left: left * *time_scale,
                substep: dt * *time_scale / substeps as f64,
                time_scale: *time_scale,
                strength: state.strength,
            };
            drive::pull(state, &step);
            drive::damp(state, &step);
            let onset = (state.limp_for / FRICTION_ONSET).min(1.0);
            let friction = FRICTION * onset * onset;
            // The mean of a limb's friction and the level's would never be under half of the level's.
            let rule =
                if friction < LEVEL_FRICTION { CoefficientCombineRule::Min } else { CoefficientCombineRule::Average };
            for (index, &handle) in handles.iter().enumerate() {
                let gravity = drive::gravity_share(state, &state.bodies[index]) * *time_scale * *time_scale;
                let (earlier, [body, ..]) = state.bodies.split_at_mut(index) else { continue };
                if !body.is_free {
                    continue;
                }
                let rigid = &mut simulation.bodies[handle];
                rigid.set_linvel(theirs(body.motion.velocity * *time_scale), true);
                rigid.set_angvel(theirs(body.motion.spin * *time_scale), true);
                rigid.set_additional_solver_iterations(substeps - MIN_SUBSTEPS);
                // A body that looks ahead loses its contacts with all that it isn't heading for, however near.
                let is_fast = body.motion.velocity.length() * step.dt > CONTACT_DISTANCE;
                rigid.set_soft_ccd_prediction(if is_fast { LOOKAHEAD } else { 0.0 });
                rigid.set_gravity_scale(gravity, false);
                let collider = rigid.colliders()[0];
                if simulation.colliders[collider].friction() != friction {
                    simulation.colliders[collider].set_friction(friction);
                    simulation.colliders[collider].set_friction_combine_rule(rule);
                }
                let radius = body.radius - body.inset.unwrap_or(0.0);
                if simulation.colliders[collider].shape().as_capsule().is_some_and(|it| it.radius != radius) {
                    let shape = LimbShape { half_axis: body.half_axis, radius, inertia: body.inertia };
                    simulation.colliders[collider].set_shape(shape.capsule());
                }
                if let Some(parent) = body.joint.map(|joint| joint.parent) {
                    let data = simulation.joint_between(handles[parent], handle);
                    joint::aim(data, &earlier[parent], body, &step);
                }
            }
        }
    }

    /// Records where a step of `dt` seconds has taken the bodies. `ground` is `None` if a game has its own.
    pub(in crate::physics) fn end_step(&mut self, simulation: &mut Simulation, ground: Option<&Terrain>, dt: f64) {
        for ragdoll in self.lent.iter_mut().filter(|it| is_awake(it)) {
            let (handles, time_scale) = (handles(simulation, ragdoll), ragdoll.time_scale);
            let motion_of = |&handle: &RigidBodyHandle| {
                let rigid = &simulation.bodies[handle];
                let (position, rotation) = our_frame(rigid.position());
                let [velocity, spin] = [rigid.linvel(), rigid.angvel()].map(|it| ours(it) / time_scale);
                BodyMotion { position, rotation: rotation.normalize(), velocity, spin }
            };
            let motions: SmallVec<[BodyMotion; 24]> = handles.iter().map(motion_of).collect();
            let is_sound = |it: &BodyMotion| {
                (it.position + it.velocity + it.spin).as_vec3().is_finite() && it.rotation.is_finite()
            };
            let (before, starts) = (energy(&ragdoll.state), ragdoll.state.bodies.iter().map(axis).collect());
            let bodies = ragdoll.state.bodies.iter_mut();
            if motions.iter().all(is_sound) {
                bodies.zip(motions).for_each(|(body, motion)| body.motion = motion);
                let is_fixed = |id: u64| simulation.is_fixed(Key::Ground(id));
                if mend(ragdoll, &Sweep { starts, dt: dt * time_scale, ground, is_fixed }) {
                    for (body, &handle) in ragdoll.state.bodies.iter().zip(&handles).filter(|(body, _)| body.is_free) {
                        simulation.bodies[handle]
                            .set_position(their_pose((body.motion.position, body.motion.rotation)), true);
                    }
                }
                if !ragdoll.state.has_targets() && energy(&ragdoll.state) > before && !simulation.is_pushed(&handles) {
                    shed_energy(&mut ragdoll.state, before);
                }
            } else {
                bodies.for_each(stop);
                ragdoll.state.is_new = true;
            }
            ragdoll.state.note_movement();
        }
    }
}

fn substeps(state: &RagdollState) -> usize {
    let speed = state.bodies.iter().map(top_speed).fold(0.0, f64::max) / state.size.sqrt();
    if speed > FAST { MAX_SUBSTEPS } else { MIN_SUBSTEPS }
}

pub(super) fn stop(body: &mut RagdollBody) {
    (body.motion.velocity, body.motion.spin) = (DVec3::ZERO, DVec3::ZERO);
}

fn handles(simulation: &Simulation, ragdoll: &LentRagdoll) -> SmallVec<[RigidBodyHandle; 24]> {
    simulation.limbs(ragdoll.actor).map(|(_, handle)| handle).collect()
}
