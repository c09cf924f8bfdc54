//! Actors as they are drawn: between the last two ticks, or between their last two poses if they are posed less often.

use std::sync::{Mutex, OnceLock};

use glam::DAffine3;
use smallvec::SmallVec;

use super::batches::{palette_layout, share_a_rig};
use super::frames::FrameCache;
use super::{Actor, AnimationWorld, PaletteRef, Placement, Scale};
use crate::exact::ExactRotation;
use crate::lock::lock;
use crate::pose::{HierarchyScratch, LANES, NodeExtent, Pose, extent};

/// Memory for [`AnimationWorld::interpolated`]. Keep it from frame to frame.
#[derive(Debug, Default)]
pub struct InterpolationBuffers {
    /// For each actor, its blended pose if that has been asked for.
    poses: Vec<OnceLock<Pose>>,
    /// The memory of earlier frames' poses.
    spare: Mutex<Vec<Pose>>,
    /// The blended poses of the actors that are being skinned.
    group: [Pose; LANES],
    hierarchy: HierarchyScratch,
    extents: Vec<NodeExtent>,
}

/// A view of a world some way from the tick before the last to the last tick. It blends only the poses that it is asked for.
///
/// An actor with a [`pose_every`](Actor::pose_every) of n moves from one pose to the next over n ticks, so its pose is
/// that many ticks late. Its placement is not. If the world doesn't interpolate, every actor has its present pose.
#[derive(Debug)]
pub struct Interpolated<'a> {
    world: &'a AnimationWorld,
    between: f32,
    buffers: &'a mut InterpolationBuffers,
    frames: FrameCache,
}

/// The pose that an actor is drawn in.
#[derive(Clone, Copy)]
enum Drawn<'a> {
    Exactly(&'a Pose),
    Between { from: &'a Pose, to: &'a Pose, share: f32 },
}

impl AnimationWorld {
    /// Makes actors keep the tick before the last, which is needed for drawing between ticks.
    pub fn set_interpolation(&mut self, on: bool) {
        self.settings.interpolates = on;
        if !on {
            self.actors.iter_mut().for_each(|actor| actor.previous = None);
        }
    }

    /// Whether [interpolation](Self::set_interpolation) is on.
    pub fn interpolates(&self) -> bool {
        self.settings.interpolates
    }

    /// The world at `between`, which runs from the tick before the last (0) to the last tick (1).
    pub fn interpolated<'a>(&'a self, between: f32, buffers: &'a mut InterpolationBuffers) -> Interpolated<'a> {
        let between = if between < 1.0 { between.max(0.0) } else { 1.0 };
        lock(&buffers.spare).extend(buffers.poses.iter_mut().filter_map(OnceLock::take));
        buffers.poses.resize_with(self.actors.len(), OnceLock::new);
        Interpolated { world: self, between, buffers, frames: FrameCache::default() }
    }

    fn drawn<'a>(&self, actor: &'a Actor, between: f32) -> Drawn<'a> {
        let (to, share) = (&actor.pose, actor.pacing.drawn_share(between));
        match actor.previous.as_deref() {
            Some((_, from)) if share < 1.0 && from.len() == to.len() => Drawn::Between { from, to, share },
            _ if self.interpolates() => Drawn::Exactly(to),
            _ => Drawn::Exactly(actor.pose()),
        }
    }

    /// Returns the pose to draw. If that is a blend, it is written to `out`.
    fn blend_drawn<'a>(&self, actor: &'a Actor, between: f32, out: &'a mut Pose) -> &'a Pose {
        match self.drawn(actor, between) {
            Drawn::Exactly(pose) => pose,
            Drawn::Between { from, to, share } => {
                out.copy_from(from);
                self.kernels().blend(out, to, share, None, actor.model.rig.mode);
                out
            }
        }
    }
}

impl Actor {
    /// Records what the coming tick is drawn from. A resting actor keeps its older pose until the picture has left it.
    pub(super) fn keep_as_previous(&mut self) {
        let (placement, pose) = &mut **self.previous.get_or_insert_with(|| Box::new((self.placement, Pose::default())));
        *placement = self.placement;
        if self.pacing.is_due_next() || pose.len() != self.pose.len() {
            pose.copy_from(&self.pose);
        }
    }
}

impl<'a> Interpolated<'a> {
    /// How far it is from the tick before the last (0) to the last tick (1).
    pub fn between(&self) -> f32 {
        self.between
    }

    /// Every actor, with those of one model next to each other once they have had a tick.
    pub fn actors(&self) -> &'a [Actor] {
        &self.world.actors
    }

    /// An actor's local pose.
    pub fn pose<'b>(&'b self, actor: &'b Actor) -> &'b Pose {
        if let Drawn::Exactly(pose) = self.world.drawn(actor, self.between) {
            return pose;
        }
        self.buffers.poses[self.world.indices[&actor.id]].get_or_init(|| {
            let mut pose = lock(&self.buffers.spare).pop().unwrap_or_default();
            self.world.blend_drawn(actor, self.between, &mut pose);
            pose
        })
    }

    /// The matrix from an actor's model space to the world.
    pub fn matrix(&self, actor: &Actor) -> DAffine3 {
        self.world.frame_with(actor, &self.frames, |actor| self.placement(actor), |actor| self.pose(actor)).0
    }

    /// The radius of a sphere about an actor's origin, in model space, that is sure to hold its skin. `radii` says how
    /// far the skin reaches from each node, in that node's space. This is far quicker than skinning the actor.
    pub fn extent(&mut self, actor: &Actor, radii: &[f32]) -> f32 {
        let poses = match self.world.drawn(actor, self.between) {
            Drawn::Exactly(pose) => [pose; 2],
            Drawn::Between { from, to, .. } => [from, to],
        };
        extent(actor.model.rig.skeleton(), poses, radii, &mut self.buffers.extents)
    }

    /// Appends these actors' skinning matrices to `palettes`, and where each actor's are to `located`. It is quickest
    /// if the actors of one model come together.
    pub fn write_palettes(&mut self, actors: &[&Actor], palettes: &mut Vec<f32>, located: &mut Vec<PaletteRef>) {
        for group in actors.chunk_by(|a, b| share_a_rig(a, b)).flat_map(|same_rig| same_rig.chunks(LANES)) {
            let first = self.write_group(group, palettes);
            located.extend((0..group.len()).map(|lane| PaletteRef { offset: first.offset + lane, ..first }));
        }
    }

    /// Appends one actor's skinning matrices to `palettes`, and returns where they are.
    pub fn write_palette(&mut self, actor: &Actor, palettes: &mut Vec<f32>) -> PaletteRef {
        self.write_group(&[actor], palettes)
    }

    fn write_group(&mut self, actors: &[&Actor], palettes: &mut Vec<f32>) -> PaletteRef {
        let (rig, offset) = (&actors[0].model.rig, palettes.len());
        let (stride, length) = palette_layout(rig, actors.len());
        palettes.resize(offset + length, 0.0);
        let InterpolationBuffers { group, hierarchy, .. } = &mut *self.buffers;
        let poses: SmallVec<[&Pose; LANES]> =
            actors.iter().zip(group).map(|(actor, out)| self.world.blend_drawn(actor, self.between, out)).collect();
        self.world.kernels().palettes(&rig.palette_plan, &poses, hierarchy, &mut palettes[offset..]);
        PaletteRef { offset, stride }
    }

    fn placement(&self, actor: &Actor) -> Placement {
        let Some((was, _)) = actor.previous.as_deref().filter(|_| self.between < 1.0) else { return actor.placement };
        let (now, share) = (actor.placement, f64::from(self.between));
        Placement {
            position: was.position.lerp(now.position, share),
            rotation: was.rotation.exact_slerp(now.rotation, share),
            scale: Scale::Axes(was.scale.axes().lerp(now.scale.axes(), share)),
        }
    }
}
