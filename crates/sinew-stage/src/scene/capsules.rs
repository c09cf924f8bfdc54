//! Outlines of an actor's hurtbox, hitboxes, controller, ragdoll and joint limits.

use glam::{Affine3A, DAffine3, DVec3, Vec3, Vec4};
use sinew_core::asset::{Capsule, NodeCapsule};
use sinew_core::world::{Actor, JointKind, PosedRange};

use super::Scene;
use crate::World;

/// Linear RGBA.
const HURTBOX: Vec4 = Vec4::new(0.1, 0.9, 0.25, 0.85);
const CLOSED_HITBOX: Vec4 = Vec4::new(1.0, 0.62, 0.05, 0.9);
const OPEN_HITBOX: Vec4 = Vec4::new(1.0, 0.04, 0.04, 1.0);
const CONTROLLER: Vec4 = Vec4::new(0.15, 0.55, 1.0, 0.85);
const RAGDOLL: Vec4 = Vec4::new(0.75, 0.25, 1.0, 0.85);
const LIMIT: Vec4 = Vec4::new(0.0, 0.85, 0.85, 0.9);
const LIMITED_BONE: Vec4 = Vec4::ONE;
/// The radius of a joint's range as it is drawn, as a share of the height of the model's middle.
const RANGE_SIZE: f64 = 0.11;
/// The opacity of a shape that is disabled, and of the places that a hitbox swept through.
const FAINT: f32 = 0.25;

/// A capsule that is drawn as its outline, over everything else.
#[derive(Clone, Copy, Debug)]
pub struct Outline {
    /// The centres of the two rounded ends, in world space.
    pub ends: [Vec3; 2],
    /// In metres.
    pub radius: f32,
    /// Linear RGBA.
    pub color: Vec4,
}

impl Scene {
    /// Adds the outlines of an actor's shapes. `matrix` is from model space to world space, and `nodes` has each node's
    /// matrix in model space.
    pub(super) fn add_capsules(&mut self, world: &World, actor: &Actor, matrix: DAffine3, nodes: &[Affine3A]) {
        let mut add = |Capsule { from, to, radius }, color: Vec4, is_faint: bool| {
            let color = if is_faint { color.with_w(FAINT) } else { color };
            self.outlines.push(Outline { ends: [from.as_vec3(), to.as_vec3()], radius: radius as f32, color });
        };
        let rig = actor.rig();
        let placed = |it: &NodeCapsule| it.placed(rig.skeleton(), &(matrix * nodes[it.node].as_daffine3()));
        if let (Some(controller), Some((radius, height))) = (actor.controller(), actor.controller_size()) {
            let [from, to] = [radius, (height - radius).max(radius)].map(|up| matrix.translation + DVec3::Y * up);
            add(Capsule { from, to, radius }, CONTROLLER, !controller.is_enabled());
        }
        if let Some(hurtbox) = actor.hurtbox() {
            for capsule in hurtbox.capsules(rig).iter() {
                add(placed(capsule), HURTBOX, actor.exposed_hurtbox(world).is_none());
            }
        }
        if actor.ragdoll().is_some() {
            for (capsule, _) in actor.ragdoll_bodies().unwrap_or_default() {
                add(placed(&capsule), RAGDOLL, actor.ragdoll_share_of(capsule.node) == 0.0);
            }
        }
        if actor.ragdoll().is_some() || actor.limits() != rig.default_limits() {
            let size = RANGE_SIZE * f64::from(rig.middle_height);
            for range in actor.posed_ranges() {
                let at = |way: DVec3| matrix.transform_point3(nodes[range.node].translation.as_dvec3() + way * size);
                let mut line = |from, to, color| add(Capsule { from: at(from), to: at(to), radius: 0.0 }, color, false);
                trace_range(&range, |from, to| line(from, to, LIMIT));
                line(DVec3::ZERO, range.bone * 1.3, LIMITED_BONE);
            }
        }
        for hitbox in actor.hitboxes() {
            for swept in world.swept_capsules(hitbox.id()) {
                add(swept, OPEN_HITBOX, true);
            }
            if let Some(capsule) = hitbox.capsule(rig) {
                add(placed(&capsule), if world.was_open(hitbox.id()) { OPEN_HITBOX } else { CLOSED_HITBOX }, false);
            }
        }
    }
}

/// Gives `line` the edges of a hinge's fan or of a cone, of unit length and from the origin.
fn trace_range(range: &PosedRange, mut line: impl FnMut(DVec3, DVec3)) {
    const SEGMENTS: u8 = 16;
    let rim = |step: u8| {
        let share = f64::from(step) / f64::from(SEGMENTS);
        let (tilt, azimuth) = match range.kind {
            JointKind::Hinge { angle } => (angle * (2.0 * share - 1.0), 0.0),
            JointKind::Cone { swing, .. } => (swing, share * std::f64::consts::TAU),
        };
        let ((out, along), (z, y)) = (libm::sincos(tilt), libm::sincos(azimuth));
        range.axes * DVec3::new(along, out * y, out * z)
    };
    (0..SEGMENTS).for_each(|step| line(rim(step), rim(step + 1)));
    (0..=SEGMENTS).step_by(4).for_each(|step| line(DVec3::ZERO, rim(step)));
}
