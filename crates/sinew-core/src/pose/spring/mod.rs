//! Spring bones: secondary motion for hair, tails and cloaks.
//!
//! The end of each bone is a particle, kept at the bone's length. A tick is divided into substeps, over which the
//! animation and the colliders move linearly, so the motion is alike at any tick rate and stable at any stiffness.
//!
//! `layout` puts eight bones in each SIMD vector. On each tick `read` takes the animated bones from the pose, `step`
//! moves the particles and has `collide` push them, and `write` turns the joints to match. A particle is stored as its
//! offset from the animated pose, so 32 bits are enough anywhere in a large world, and a still pose stays exactly still.
//!
//! A script's spring and a VRM file's spring differ in their forces, which `step` describes, and in how colliders push.

mod collide;
mod layout;
mod math;
mod read;
mod step;
#[cfg(test)]
mod tests;
mod travel;
mod write;

use fearless_simd::dispatch;
use glam::{Affine3A, DMat3, DQuat, DVec3, Vec3};

pub(crate) use self::layout::{SpringLayout, Tuning};
pub(crate) use self::read::NodeMatrices;
use self::travel::{ActorMotion, Inertia};
use super::buffer::Block;
use super::lanes::Row;
use super::matrix::Matrix;
use super::{JointLimit, Kernels, Pose, Skeleton};
use crate::asset::{ColliderShape, SpringJoint};

const STEPS_PER_SECOND: f64 = 240.0;
/// A tick that would need more substeps than this takes longer ones.
const MAX_STEPS: f64 = 64.0;
/// An actor that is seldom posed takes longer substeps, but at least this many in a second.
const MIN_STEPS_PER_SECOND: f64 = 60.0;
/// Past this many groups of bones, the processor sees by itself what is read next.
const PREFETCHED_GROUPS: usize = 6;

/// The inputs to one tick of a spring simulation.
///
/// The simulation has a space of its own, which travels with the actor and is as large as the unscaled model. It keeps
/// the world's axes, unless the spring has a centre node to turn with.
pub(crate) struct Swing<'a> {
    pub layout: &'a SpringLayout,
    /// From model space to the simulation's space.
    pub from_model: Affine3A,
    /// Where the simulation's space is in the world, or `None` if its motion causes no swing.
    pub placement: Option<SwingPlacement>,
    /// The length of the tick, in seconds.
    pub dt: f64,
    /// How many of the world's ticks that stands for. It is above 1 for an actor that is seldom posed.
    pub ticks: f64,
    /// The stiffness, in place of the default or of the mean of a file's joints. See [`Tuning`].
    pub stiffness: f64,
    /// The damping, likewise.
    pub damping: f64,
    /// The gravity of every joint, or `None` for each joint's own.
    pub gravity: Option<DVec3>,
    /// Converts gravity to the simulation's space.
    pub gravity_axes: DMat3,
    /// The colliders, in the simulation's space.
    pub colliders: &'a [ColliderShape],
    /// The actor's joint limits.
    pub limits: &'a [JointLimit],
    /// How much of the simulated rotation is applied, from 0 to 1.
    pub weight: f32,
}

/// Where an actor is in the world, and how large.
#[derive(Clone, Copy)]
pub(crate) struct SwingPlacement {
    pub position: DVec3,
    pub rotation: DQuat,
    /// The metres in one unit of the simulation's space.
    pub unit: f64,
    /// The actor's height, in metres.
    pub height: f64,
}

/// The state of a spring, kept from tick to tick. It is empty before the first tick.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Springs {
    particles: Vec<Particles>,
    /// The colliders in the last tick.
    colliders: Vec<ColliderShape>,
    actor: Option<ActorMotion>,
}

/// The state of one group of bones.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
struct Particles {
    /// Where each bone started in the last tick's animation.
    start: [Row; 3],
    /// From there to the bone's animated end.
    bone: [Row; 3],
    /// The velocity of the animated end.
    pace: [Row; 3],
    /// From the animated end to the particle.
    offset: [Row; 3],
    /// The particle's velocity, relative to the animated end.
    velocity: [Row; 3],
    /// For a file's spring: from where the bone would rest to the particle.
    lag: [Row; 3],
}

/// Reusable working memory for springs.
#[derive(Default)]
pub(crate) struct SpringScratch {
    /// Must be cleared before each spring, since the last modifier has changed the pose.
    pub matrices: NodeMatrices,
    groups: Vec<Work>,
    /// The colliders at the end of the current substep.
    colliders: Vec<ColliderShape>,
}

/// What one tick works out for one group of bones.
#[derive(Clone, Copy)]
struct Work {
    /// The animated local transforms.
    local: Block,
    /// The end of each bone, in its own space.
    end: [Row; 3],
    /// For a group of roots: from each parent's space to the simulation's.
    base: Matrix<Row>,
    /// From each bone's space to the simulation's: as animated after `read`, and as simulated after `write`.
    matrix: Matrix<Row>,
    /// This tick's [`Particles::start`] and [`Particles::bone`].
    start: [Row; 3],
    bone: [Row; 3],
    /// The animated start at the end of the current substep.
    start_now: [Row; 3],
    /// From there to the simulated start.
    start_offset: [Row; 3],
    /// The rotation from each animated bone to the simulated one. Kept only if `needs_turn`.
    turn: [Row; 4],
    /// Whether every bone starts at the end of its parent's, and needs nothing else of that parent.
    is_at_parent_end: bool,
    needs_turn: bool,
}

impl Springs {
    /// Resets the simulation, so that the next tick starts at rest from the animated pose.
    pub fn reset(&mut self) {
        self.particles.clear();
    }

    /// About how many bytes the state takes.
    pub fn footprint(&self) -> usize {
        size_of_val(&*self.particles) + size_of_val(&*self.colliders)
    }

    /// Prefetches the state.
    #[inline]
    pub fn prefetch(&self) {
        super::prefetch_near(&self.particles, 0, self.particles.len().min(PREFETCHED_GROUPS));
        super::prefetch_near(&self.colliders, 0, self.colliders.len().min(2));
    }

    /// Advances the simulation by one tick, and writes the resulting rotations to `pose`.
    pub fn swing(
        &mut self,
        kernels: Kernels,
        skeleton: &Skeleton,
        pose: &mut Pose,
        swing: &Swing<'_>,
        scratch: &mut SpringScratch,
    ) {
        let layout = swing.layout;
        scratch.gather(skeleton, pose, swing);
        let is_new = self.particles.len() != layout.groups.len();
        if is_new {
            self.particles.clear();
            self.particles.resize(layout.groups.len(), Particles::default());
            self.actor = None;
        }
        let inertia = Inertia::follow(&mut self.actor, swing);
        if let Some(turn) = inertia.teleport {
            self.particles.iter_mut().for_each(|particles| particles.turn(turn));
        }
        if is_new || inertia.teleport.is_some() || self.colliders.len() != swing.colliders.len() {
            self.remember_colliders(swing);
        }

        let rate = if layout.mean.is_some() { f64::from(SpringJoint::RATE) } else { STEPS_PER_SECOND };
        let steps = (swing.dt * (rate / swing.ticks).max(MIN_STEPS_PER_SECOND) - 1e-4).ceil().clamp(1.0, MAX_STEPS);
        let forces = step::Forces::new(swing, swing.dt / steps, inertia.velocity);
        // A first substep of no length moves bones out of the colliders that they start in, without throwing them.
        let no_forces = is_new.then(|| step::Forces::new(swing, 0.0, Vec3::ZERO));
        let SpringScratch { groups, colliders, .. } = scratch;
        let (work, particles) = (&mut groups[..layout.groups.len()], &mut self.particles[..]);
        let is_finite = dispatch!(kernels.level, simd => {
            read::animated_bones(simd, layout, work);
            let is_cut = !is_new && travel::is_cut(particles, work, swing);
            read::catch_up(simd, particles, work, is_new || is_cut, if is_cut { 0.0 } else { swing.dt }, inertia.kick);
            let last_colliders = if is_cut { swing.colliders } else { &self.colliders[..] };
            for step in u32::from(!is_new)..steps as u32 + 1 {
                let share = step as f32 / steps as f32;
                let forces = no_forces.as_ref().filter(|_| step == 0).unwrap_or(&forces);
                collide::interpolate(last_colliders, swing.colliders, share, colliders);
                step::step(simd, layout, particles, work, forces, share, colliders);
            }
            let is_finite = step::end_tick(simd, particles, work);
            if is_finite {
                write::turn_joints(simd, skeleton, particles, work, swing, pose);
            }
            is_finite
        });
        self.remember_colliders(swing);
        if !is_finite {
            self.reset();
        }
    }

    fn remember_colliders(&mut self, swing: &Swing<'_>) {
        self.colliders.clear();
        self.colliders.extend_from_slice(swing.colliders);
    }
}

/// Splits the work into that of the groups before `index`, which include the group's parent, and the group's own.
#[inline(always)]
fn with_earlier<T>(items: &mut [T], index: usize) -> (&[T], &mut T) {
    let (earlier, later) = items.split_at_mut(index);
    (earlier, &mut later[0])
}

#[inline(always)]
fn lane_of(rows: &[Row; 3], lane: usize) -> Vec3 {
    Vec3::new(rows[0].0[lane], rows[1].0[lane], rows[2].0[lane])
}
