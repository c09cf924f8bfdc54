//! Keeps what a limp hand holds out of the ground, by letting it turn in the hand.
//!
//! A prop is not given to the simulation: a long blade on a light hand would wrench the wrist, and prop the body up. The
//! hand itself stays out of the ground, so there is nearly always a turn about the grip that clears the prop too.

use glam::{DMat3, DQuat, DVec3, Quat, Vec3};
use smallvec::SmallVec;

use super::figure::ModelSpace;
use super::state::NodeRole;
use super::{RagdollBody, RagdollState};
use crate::asset::SkinExtremes;
use crate::exact::{from_scaled_axis, to_scaled_axis};
use crate::pose::model_rotation;
use crate::world::evaluate::with_scratch;
use crate::world::{Actor, AnimationWorld, Ground};

/// The most radians that a prop turns in the hand, and that a wrist gives for a prop that is fixed to the hand itself.
const MAX_TURN: f64 = 2.4;
const MAX_WRIST_TURN: f64 = 1.0;
/// A prop turns by at most this many radians a second, which sets in over `ONSET` seconds of being limp.
const MAX_SPEED: f64 = 15.0;
const ONSET: f64 = 0.25;
/// The seconds that a hand takes to get its grip back, once it is no longer limp.
const RECOVERY: f64 = 0.1;
/// A node that is further than this share of the body's size from the hand is no point to turn a prop about.
const MAX_GRIP_DISTANCE: f64 = 0.2;
/// An attached actor with more moving parts than this is no prop.
const MAX_PARTS: usize = 8;
/// Rays go this much further than the corners, to find the ground that a turn could take them into.
const LOOKAHEAD: f64 = 1.3;
/// Each pass of the search is damped as if by a lever of this share of the prop's length.
const DAMPING: f64 = 0.25;
const PASSES: usize = 4;

/// A node that turns, and the corners in the world of the boxes round the meshes that it holds.
struct Grip<'a> {
    node: usize,
    hand: &'a RagdollBody,
    corners: SmallVec<[DVec3; 8]>,
}

impl AnimationWorld {
    /// Turns the props of the actor at `index`, whose pose must show its bodies if it is limp.
    pub(super) fn turn_props(&mut self, index: usize, ground: &dyn Ground, dt: f64) {
        let actor = &self.actors[index];
        let ragdoll = actor.ragdoll().filter(|ragdoll| ragdoll.rising.is_none() && dt > 0.0);
        let Some(state) = ragdoll.and_then(|it| it.state()).filter(|state| state.asleep_in.is_none()) else { return };
        let is_limp = actor.has_fallen() && !state.has_targets();
        let mut turns = state.prop_turns.clone();
        if is_limp {
            for grip in self.grips(actor, state) {
                let most = MAX_SPEED * (state.limp_for / ONSET).min(1.0) * dt;
                let Some(change) = self.clearing_turn(actor, state, &grip, ground, most) else { continue };
                let turn = to_scaled_axis(state.prop_turn(grip.node).unwrap_or_default().as_dquat() * change);
                let turn = turn.clamp_length_max(if grip.node == grip.hand.node { MAX_WRIST_TURN } else { MAX_TURN });
                turns.retain(|&(node, _)| node != grip.node);
                turns.push((grip.node, from_scaled_axis(turn).as_quat()));
            }
        } else {
            turns.retain_mut(|(_, turn)| {
                let left = to_scaled_axis(turn.as_dquat()) * RECOVERY / (RECOVERY + dt);
                *turn = from_scaled_axis(left).as_quat();
                left.length() > 1e-4
            });
        }
        if turns != state.prop_turns
            && let Ok(actor) = self.actor_mut(actor.id)
            && let Some(mut state) = actor.take_bodies()
        {
            state.prop_turns = turns;
            state.note_movement();
            actor.put_bodies(state);
            if is_limp {
                with_scratch(|scratch| actor.show_ragdoll(&mut scratch.solving.figure));
            }
        }
    }

    /// The rigid meshes of its own model that an actor holds, and the actors that are attached to its hands.
    fn grips<'a>(&self, actor: &Actor, state: &'a RagdollState) -> Vec<Grip<'a>> {
        let (rig, mut grips) = (&*actor.model.rig, Vec::<Grip<'a>>::new());
        let (skeleton, file) = (rig.skeleton(), &*rig.file);
        let hands = file.anatomy.roles.iter().filter(|(role, _)| role.ends_with("_hand"));
        for hand in hands.filter_map(|&(_, node)| state.bodies.iter().find(|body| body.node == node)) {
            let mut add = |node: usize, owner: &Actor, part: &SkinExtremes| {
                let (Ok(pivot), Ok(matrix)) = (self.node_matrix(actor.id, node), self.node_matrix(owner.id, part.node))
                else {
                    return;
                };
                let is_free = state.roles[node] == NodeRole::Held
                    && !file.anatomy.moves_skin[node]
                    && pivot.translation.distance(hand.motion.position) < MAX_GRIP_DISTANCE * state.size;
                let node = if is_free { node } else { hand.node };
                let corners = corners(part).map(|corner| matrix.transform_point3(corner.as_dvec3()));
                // A ring or a gauntlet goes with the hand.
                if corners.iter().any(|corner| corner.distance(hand.motion.position) > 2.5 * hand.radius) {
                    match grips.iter_mut().find(|grip| grip.node == node) {
                        Some(grip) => grip.corners.extend(corners),
                        None => grips.push(Grip { node, hand, corners: corners.into() }),
                    }
                }
            };
            let is_rigid = |&node: &usize| file.nodes[node].mesh.is_some() && !file.anatomy.moves_skin[node];
            // A rigid mesh under a hand with no skin is a part of that hand.
            for part in rig.skin_extremes().iter().filter(|part| is_rigid(&part.node)) {
                if file.anatomy.moves_skin[hand.node]
                    && skeleton.hangs_from(part.node, hand.node)
                    && !actor.hides_prop(part.node)
                {
                    add(skeleton.lineage(part.node).take_while(is_rigid).last().unwrap_or(part.node), actor, part);
                }
            }
            for prop in self.attached_children(actor.id).filter_map(|id| self.actor(id).ok()) {
                let (parts, node) =
                    (prop.rig().skin_extremes(), prop.attachment.as_ref().and_then(|on| on.node.index(rig)));
                let Some(node) = node.filter(|&node| skeleton.carries(hand.node, node)) else { continue };
                if prop.is_visible() && parts.len() <= MAX_PARTS {
                    parts.iter().filter(|part| !prop.hides_prop(part.node)).for_each(|part| add(node, prop, part));
                }
            }
        }
        grips
    }

    /// The turn of a grip's node, in its own axes and by at most `most` radians, that takes its corners out of the
    /// ground. `None` if they are clear.
    fn clearing_turn(
        &self,
        actor: &Actor,
        state: &RagdollState,
        grip: &Grip<'_>,
        ground: &dyn Ground,
        most: f64,
    ) -> Option<DQuat> {
        let (pivot, hand) = (self.node_matrix(actor.id, grip.node).ok()?.translation, grip.hand.motion.position);
        let wall = |&corner: &DVec3| {
            let way = (corner - hand).try_normalize()?;
            let hit = ground.raycast_for(actor.id, hand, way, LOOKAHEAD * hand.distance(corner))?;
            Some((corner - pivot, hit.normal, hit.normal.dot(hit.point - pivot)))
        };
        let walls: SmallVec<[(DVec3, DVec3, f64); 8]> = grip.corners.iter().filter_map(wall).collect();
        let damping = DAMPING * grip.corners.iter().map(|corner| corner.distance(pivot)).fold(0.0, f64::max);
        // Damped least squares, which also comes to rest where the prop can't be cleared.
        let mut turn = DQuat::IDENTITY;
        for _ in 0..PASSES {
            let (mut stiffness, mut torque) = (DMat3::IDENTITY * (damping * damping), DVec3::ZERO);
            for &(arm, normal, least) in &walls {
                let (lever, depth) = ((turn * arm).cross(normal), least - normal.dot(turn * arm));
                if depth > 0.0 {
                    stiffness += DMat3::from_cols(lever * lever.x, lever * lever.y, lever * lever.z);
                    torque += lever * depth;
                }
            }
            turn = from_scaled_axis(stiffness.inverse() * torque) * turn;
        }
        let turn = Some(to_scaled_axis(turn)).filter(|turn| turn.length() > 1e-4)?.clamp_length_max(most);
        let (space, own) =
            (ModelSpace::new(state.frame), model_rotation(actor.rig().skeleton(), &actor.pose, grip.node));
        let turned = space.model_rotation(from_scaled_axis(turn) * space.world_rotation(own));
        Some((own.conjugate() * turned).as_dquat().normalize())
    }
}

/// The corners of the box round a node's mesh, in the node's space.
fn corners(&SkinExtremes { points, .. }: &SkinExtremes) -> [Vec3; 8] {
    std::array::from_fn(|bits| Vec3::from_array([0, 1, 2].map(|axis| points[axis + 3 * (bits >> axis & 1)][axis])))
}

impl RagdollState {
    /// How far the ground has turned a node that holds a prop.
    pub(super) fn prop_turn(&self, node: usize) -> Option<Quat> {
        self.prop_turns.iter().find(|&&(other, _)| other == node).map(|&(_, turn)| turn)
    }
}
