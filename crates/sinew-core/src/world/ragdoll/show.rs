//! Blends a ragdoll's bodies into its actor's pose.
//!
//! Bodies give only their rotations, and the first its position too, so bones keep their lengths whatever the joints do.

use glam::{DQuat, DVec3, Quat, Vec3};

use super::figure::{FigureScratch, ModelSpace, NodeFrame};
use super::state::NodeRole;
use super::{LentRagdoll, RagdollState};
use crate::exact::{ExactAffine, ExactSum, from_axis_angle};
use crate::pose::{Pose, Skeleton, Transform};
use crate::world::evaluate::with_scratch;
use crate::world::{Actor, AnimationWorld};

/// A blend gives up its way round once that is over 320°: this is the cosine of half of that.
const MIN_GAP_COSINE: f32 = -0.94;

impl AnimationWorld {
    /// Takes back the bodies that [`aim_ragdolls`](Self::aim_ragdolls) lent. Limp actors are posed now, without waiting
    /// for the end of the tick, so that pose handlers and other actors' IK find their nodes where they lie.
    pub fn return_ragdolls(&mut self, lent: &mut Vec<LentRagdoll>) {
        for LentRagdoll { actor, state, .. } in lent.drain(..) {
            let Ok(actor) = self.actor_mut(actor) else { continue };
            let is_limp = !state.has_targets();
            actor.put_bodies(state);
            if is_limp && actor.has_fallen() {
                with_scratch(|scratch| actor.show_ragdoll(&mut scratch.solving.figure));
            }
        }
    }

    /// Records where each ragdoll's actor has ended up in this tick.
    pub(in crate::world) fn note_ragdoll_frames(&mut self) {
        self.for_each_ragdoll(Self::note_ragdoll_frame);
    }

    pub(super) fn note_ragdoll_frame(&mut self, index: usize) {
        if let Some(mut state) = self.actors[index].take_bodies() {
            state.frame = self.frame(&self.actors[index]);
            self.actors[index].put_bodies(state);
        }
    }
}

impl Actor {
    /// How much of the pose is the ragdoll's now. It is above the weight while the actor gets up.
    pub fn ragdoll_share(&self) -> f64 {
        self.ragdoll().and_then(|it| it.rising).map_or_else(|| self.ragdoll_weight(), |rising| 1.0 - rising.amount())
    }

    /// The ragdoll's share of a node's pose. It is 0 for a node that no simulated body carries.
    pub fn ragdoll_share_of(&self, node: usize) -> f64 {
        let role = self.ragdoll().and_then(|ragdoll| ragdoll.state()?.roles.get(node));
        if role.is_some_and(|&role| role != NodeRole::Outside) { self.ragdoll_share() } else { 0.0 }
    }

    /// Whether a ragdoll has bodies to blend into the pose, or a get-up clip to fit to the ground.
    #[inline]
    pub(in crate::world) fn shows_ragdoll(&self) -> bool {
        self.ragdoll().is_some_and(|ragdoll| ragdoll.state().is_some() || ragdoll.lean.is_some())
    }

    pub(in crate::world) fn show_ragdoll(&mut self, scratch: &mut FigureScratch) {
        self.show_lean();
        let (share, Some(mut state)) = (self.ragdoll_share(), self.take_bodies()) else { return };
        let covers_animation = share >= 1.0 && !state.has_targets();
        if covers_animation && state.shown_in == Some(state.frame) {
            self.pose.copy_from(&state.shown);
        } else {
            state.blend_into(self.model.rig.skeleton(), &mut self.pose, share as f32, scratch);
            state.shown_in = covers_animation.then_some(state.frame);
            if covers_animation {
                state.shown.copy_from(&self.pose);
            }
        }
        self.pose_edited = true;
        self.put_bodies(state);
    }
}

impl RagdollState {
    /// Call after moving the bodies, so that the pose is worked out again.
    pub fn note_movement(&mut self) {
        self.shown_in = None;
    }

    fn blend_into(&mut self, skeleton: &Skeleton, pose: &mut Pose, share: f32, scratch: &mut FigureScratch) {
        let (space, to_model) = (ModelSpace::new(self.frame), self.frame.0.inverse());
        if !to_model.is_finite() {
            return;
        }
        if self.has_targets() {
            self.finished.copy_from(pose);
        }
        scratch.read(skeleton, pose);
        let FigureScratch { loose, pose: animated, nodes, rotations } = scratch;
        let follows_pose = self.is_supported() || self.is_partial();
        // Each node's rotation in model space, as it would be at full weight.
        rotations.clear();
        rotations.extend(nodes.iter().map(|node| node.rotation));

        let body_in_model = |index: u8| -> (Vec3, Quat) {
            let body = &self.bodies[usize::from(index)];
            let (mut position, mut rotation): (DVec3, DQuat) = (body.pivot_position(), body.motion.rotation);
            if follows_pose {
                // The finished pose gets the body's distance from its target, which was only a guess at that pose.
                let (finished, target) = (space.node(&nodes[body.node]), &body.target);
                position += finished.0 - (target.position + target.rotation * body.pivot);
                rotation = rotation * target.rotation.conjugate() * finished.1;
            }
            (to_model.transform_point3(position).as_vec3(), space.model_rotation(rotation))
        };
        for &node in skeleton.carried_order() {
            let own = animated.get(node);
            let held = if self.liveliness >= 1.0 { own } else { self.held.get(node) };
            let prop_turn = self.prop_turn(node);
            let turned = |rotation: Quat| prop_turn.map_or(rotation, |turn| rotation * turn);
            let above_at_full = skeleton.carrier(node).map_or(Quat::IDENTITY, |carrier| rotations[carrier]);
            let local = match self.roles[node] {
                NodeRole::Outside => own,
                NodeRole::Held => {
                    rotations[node] = above_at_full * held.rotation;
                    let mut gap = Quat::IDENTITY;
                    blended(own, Transform { rotation: turned(held.rotation), ..held }, share, &mut gap)
                }
                NodeRole::Jointed(body) => {
                    rotations[node] = body_in_model(body).1;
                    let rotation = turned(above_at_full.conjugate() * rotations[node]).to_unit_quat();
                    blended(own, Transform { rotation, ..held }, share, &mut self.gaps[usize::from(body)])
                }
                NodeRole::Top(body) => {
                    let (position, rotation) = body_in_model(body);
                    rotations[node] = rotation;
                    let translation =
                        NodeFrame::above(nodes, skeleton, node).matrix.exact_inverse().transform_point3(position);
                    let rotation = (above_at_full.conjugate() * rotation).to_unit_quat();
                    let translation = if translation.is_finite() { translation } else { own.translation };
                    blended(own, Transform { translation, rotation, ..held }, share, &mut self.gaps[usize::from(body)])
                }
            };
            pose.set(node, local);
        }
        if !skeleton.loose_nodes().is_empty() {
            loose.scatter(skeleton, pose);
        }
    }
}

/// Blends two transforms. `gap` is the turn between them in the last blend. Rotations that are about half a turn apart
/// keep to that way round, or the blend would flip over.
fn blended(from: Transform, to: Transform, share: f32, gap: &mut Quat) -> Transform {
    if share >= 1.0 || from == to {
        *gap = Quat::IDENTITY;
        return to;
    }
    let turn = from.rotation.conjugate() * to.rotation;
    let turn = if turn.exact_dot(*gap) < 0.0 { -turn } else { turn };
    *gap = if turn.w < MIN_GAP_COSINE { -turn } else { turn };
    let axis = gap.xyz().as_dvec3();
    let angle = 2.0 * libm::atan2(axis.length(), gap.w.into());
    Transform {
        translation: from.translation.lerp(to.translation, share),
        rotation: from.rotation * from_axis_angle(axis.normalize_or(DVec3::X), angle * f64::from(share)).as_quat(),
        scale: from.scale.lerp(to.scale, share),
    }
}
