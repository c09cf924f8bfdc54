//! Full-body inverse kinematics for a humanoid.
//!
//! Each hand and foot gets a goal: its target, or for a foot with none the place where it is. `posture` then moves the
//! trunk as little as lets the limbs reach their goals, and `ik` solves each limb within its joint limits.

use glam::{Affine3A, DQuat, DVec3, FloatExt};

use super::posture::{FOOTHOLD_COST, HANDHOLD_COST, Joint, Part, Pin, Posture, PostureHistory, Range, Tether, Trunk};
use super::{
    Chain, JointLimit, LimitGuard, Links, LooseScratch, Pose, Reach, Skeleton, limit_of, model_rotation, reach,
    saturate,
};
use crate::exact::{ExactRotation, rotation_arc};

/// As shares of an arm's and of a leg's length: the least span, the greatest comfortable span, and the greatest span.
const ARM_SPANS: [f64; 3] = [0.3, 0.86, 0.95];
const LEG_SPANS: [f64; 3] = [0.42, 0.97, 0.97];
/// A limb that is asked for more than its greatest span eases towards this share of its length.
const STRETCHED: f64 = 0.998;
/// The longest that a leg is while the body leans, as a share of its length.
const UNLOCKED: f64 = 0.975;
/// How far a shoulder may travel towards a target, level and upwards, in lengths of the trunk.
const LEAN: f64 = 0.9;
const RISE: f64 = 0.2;
/// A foot this many leg lengths above the other bears half as much weight.
const LIFTED: f64 = 0.06;
/// The share of its balance that a body keeps while it leans on both hands.
const LEANING_BALANCE: f64 = 0.15;
/// The share of the chest's turn that the neck takes back, so that the eyes stay nearer to level.
const HEAD_STEADINESS: f64 = 0.35;
/// The share of the chest's tilt that an arm with no target takes back, so that it still hangs down.
const FREE_ARM_HANG: f64 = 0.65;
/// The most that a shoulder swings towards its target, in radians.
const SHRUG: f64 = 0.3;

/// A part of a humanoid that can be given a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is named after its role")]
pub enum Effector {
    LeftHand,
    RightHand,
    LeftFoot,
    RightFoot,
    Hips,
    Chest,
    Head,
}

impl Effector {
    /// Every effector. The four limbs come first.
    pub const ALL: [Self; 7] =
        [Self::LeftHand, Self::RightHand, Self::LeftFoot, Self::RightFoot, Self::Hips, Self::Chest, Self::Head];

    /// The role of the effector's node, such as `"left_hand"`.
    pub fn role(self) -> &'static str {
        ["left_hand", "right_hand", "left_foot", "right_foot", "hips", "chest", "head"][self as usize]
    }
}

/// A humanoid's trunk and limbs, as indices into `links`.
#[derive(Debug)]
pub(crate) struct FullBody {
    pub links: Links,
    pub hips: usize,
    /// From the hips up.
    pub spine: Vec<usize>,
    /// From the chest up, the head included.
    pub neck: Vec<usize>,
    pub clavicles: [Option<usize>; 2],
    /// The first and the middle joint of each limb, in the order of [`Effector::ALL`].
    pub limbs: [[usize; 2]; 4],
    /// Each effector's link, if the rig has that part.
    pub effectors: [Option<usize>; 7],
    /// -1 if the rig is mirrored, so that its left is on the right.
    pub handedness: f64,
}

/// What is asked of one effector, in model space.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub position: DVec3,
    pub rotation: Option<DQuat>,
    pub weight: f64,
}

/// Reusable working memory.
#[derive(Default)]
pub(crate) struct FullBodyScratch {
    frames: Vec<Affine3A>,
    loose: LooseScratch,
    guard: LimitGuard,
    chain: Chain,
}

/// A limb as animated, and where its tip is to go.
#[derive(Clone, Copy)]
struct Limb {
    root: DVec3,
    tip: DVec3,
    length: f64,
    spans: [f64; 3],
    /// The span at which the knee or the elbow meets its limit.
    folded: f64,
    /// As near to the target as the body would try to get.
    goal: DVec3,
    weight: f64,
}

/// The middle of the feet, by the weight that each bears.
fn support(feet: [DVec3; 2], leg_length: f64) -> DVec3 {
    let lifts = feet.map(|foot| (foot.y - feet[0].y.min(feet[1].y)) / (LIFTED * leg_length));
    let weights = lifts.map(|lift| 1.0 / (1.0 + lift * lift));
    feet[0].lerp(feet[1], weights[1] / (weights[0] + weights[1])).with_y(feet[0].y.min(feet[1].y))
}

impl FullBody {
    /// Whether a reach may move this node.
    pub fn moves(&self, node: usize) -> bool {
        let joints = self.spine.iter().chain(&self.neck).chain(self.limbs.as_flattened());
        joints.chain(self.clavicles.iter().chain(&self.effectors).flatten()).any(|&link| self.links.node(link) == node)
    }

    /// Poses the body so that its effectors reach `goals`, which are in the order of [`Effector::ALL`].
    pub fn solve(
        &self,
        (skeleton, limits): (&Skeleton, &[JointLimit]),
        pose: &mut Pose,
        (goals, balance): (&[Option<Goal>; 7], f64),
        (history, dt): (&mut PostureHistory, f64),
        FullBodyScratch { frames, loose, guard, chain }: &mut FullBodyScratch,
    ) {
        let has_loose_nodes = !skeleton.loose_nodes().is_empty();
        let rotation_of = |pose: &Pose, link: usize| model_rotation(skeleton, pose, self.links.node(link)).as_dquat();
        let animated = self.effectors.map(|link| link.map_or(DQuat::IDENTITY, |link| rotation_of(pose, link)));
        guard.record(skeleton, pose, limits);
        if has_loose_nodes {
            loose.join(skeleton, pose);
        }
        self.links.walk(pose, self.links.len(), frames);
        let (trunk, limbs) = self.plan((pose, frames), limits, goals, balance);
        let posture = trunk.solve(history, dt);
        self.move_trunk(pose, frames, &trunk, &posture, &limbs);
        guard.enforce(pose, limits);
        self.links.walk(pose, self.links.len(), frames);
        if has_loose_nodes {
            loose.scatter(skeleton, pose);
        }

        for (index, limb) in limbs.iter().enumerate() {
            let (is_arm, [top, middle]) = (index < 2, self.limbs[index]);
            let Some(tip) = self.effectors[index].filter(|_| !is_arm || limb.weight > 0.0) else { continue };
            let root = frames[top].translation.as_dvec3();
            // An arm that is only partly in use is partly carried along by the chest.
            let carried = if is_arm {
                (frames[tip].translation.as_dvec3() - limb.tip) * (1.0 - limb.weight)
            } else {
                DVec3::ZERO
            };
            let (way, span) = (limb.goal + carried - root).normalize_and_length();
            let target = root + way * saturate(span, limb.spans[2], STRETCHED * limb.length);
            // Limbs swing by way of the middle of their range, which keeps elbows down and out, and knees apart.
            let outward = (limb.root - limbs[index ^ 1].root).normalize_or_zero();
            let via = match is_arm {
                true => posture.chest_turn * (trunk.forward * 0.85 + outward * 0.5),
                false => posture.hips_turn * (trunk.forward * 0.6 - DVec3::Y * 0.7 - outward * 0.3),
            };
            let rotation = (!is_arm).then_some(animated[index]);
            let settings = Reach { target, pole: None, via: Some(via), rotation, weight: 1.0, limits };
            let nodes = [tip, middle, top].map(|link| self.links.node(link));
            let mut solve = |pose: &mut Pose| reach(skeleton, pose, nodes.into_iter(), &settings, chain);
            if has_loose_nodes { loose.carry(skeleton, pose, solve) } else { solve(pose) }
        }

        guard.record(skeleton, pose, limits);
        if has_loose_nodes {
            loose.measure(skeleton, pose);
        }
        for (link, goal) in self.effectors.iter().zip(goals) {
            let (Some(link), Some(Goal { rotation: Some(rotation), weight, .. })) = (*link, *goal) else { continue };
            let (node, now) = (self.links.node(link), rotation_of(pose, link));
            let local = pose.rotation(node).as_dquat() * now.conjugate() * now.exact_slerp(rotation, weight);
            pose.set_rotation(node, local.normalize().as_quat());
        }
        if has_loose_nodes {
            loose.gather(skeleton, pose);
        }
        guard.enforce(pose, limits);
        if has_loose_nodes {
            loose.scatter(skeleton, pose);
        }
    }

    /// Measures the animated body, and turns the targets into goals that it can try for.
    fn plan<'a>(
        &self,
        (pose, frames): (&Pose, &[Affine3A]),
        limits: &'a [JointLimit],
        goals: &[Option<Goal>; 7],
        balance: f64,
    ) -> (Trunk<'a>, [Limb; 4]) {
        let at = |link: usize| frames[link].translation.as_dvec3();
        let mut limbs: [Limb; 4] = std::array::from_fn(|index| {
            let [root, middle] = self.limbs[index].map(at);
            let tip = self.effectors[index].map_or(middle, at);
            let (upper, lower, span) = (root.distance(middle), middle.distance(tip), root.distance(tip));
            let length = upper + lower;
            let fold = limit_of(limits, self.links.node(self.limbs[index][1])).and_then(|limit| limit.fold);
            let span_at =
                |cosine: f32| (upper * upper + lower * lower + 2.0 * upper * lower * f64::from(cosine)).max(0.0).sqrt();
            let [folded, unfolded] = fold.map_or([0.0, length], |fold| fold.cosines.map(span_at));
            let [least, easy, most] = if index < 2 { ARM_SPANS } else { LEG_SPANS }.map(|share| share * length);
            let weight = goals[index].map_or(0.0, |goal| goal.weight);
            let spans = [least.max(folded).min(span), easy.min(unfolded).max(span), most.min(unfolded).max(span)];
            Limb { root, tip, length, spans, folded: folded.min(span), goal: tip, weight }
        });
        let (hips, shoulders) = (at(self.hips), limbs[0].root.midpoint(limbs[1].root));
        let (leg_length, back) = (limbs[2].length.midpoint(limbs[3].length), shoulders.distance(limbs[2].root));
        let size = (leg_length + back) / 1.5;

        // With a target for each foot the body may go anywhere. Otherwise a foot can only step so far.
        let freedom = limbs[2].weight.min(limbs[3].weight);
        for (leg, goal) in limbs[2..].iter_mut().zip(&goals[2..]) {
            let Some(goal) = goal else { continue };
            let (way, span) = (goal.position - leg.root).normalize_and_length();
            let within = leg.root + way * saturate(span, 1.15 * leg.length, 1.3 * leg.length);
            leg.goal = leg.tip.lerp(within.lerp(goal.position, freedom), leg.weight);
        }
        let feet = [limbs[2], limbs[3]];
        let stand = support(feet.map(|leg| leg.goal), leg_length);
        let step = stand - support(feet.map(|leg| leg.tip), leg_length);
        // A body that holds on, with both feet off the ground, hangs where it is and need not balance.
        let holds = limbs[0].weight.max(limbs[1].weight);
        let climbs = holds * (step.y / leg_length).smoothstep(0.0, 0.2);
        let base = (step * (1.0 - climbs)).with_y(step.y);

        for (arm, goal) in limbs[..2].iter_mut().zip(goals) {
            let Some(goal) = goal else { continue };
            let (way, span) = (goal.position - arm.root - base).normalize_and_length();
            let vertical = if way.y > 0.0 { RISE * back } else { (arm.root.y + base.y - stand.y).max(RISE * back) };
            let travel = (LEAN * back / way.with_y(0.0).length()).min(vertical / way.y.abs());
            let span = saturate(span, arm.spans[2] + 0.8 * travel, arm.spans[2] + travel);
            arm.goal = arm.tip.lerp(arm.root + base + way * span, arm.weight);
        }
        // Knees unlock as the body leans, so they don't snap straight when a hand pulls upwards.
        let lean = |arm: &Limb| ((arm.goal - arm.root - base).with_y(0.0).length() - arm.spans[1]) / size * arm.weight;
        let unlocked = lean(&limbs[0]).max(lean(&limbs[1])).smoothstep(0.0, 0.3);
        for leg in &mut limbs[2..] {
            let most = leg.spans[2].lerp(leg.spans[2].min(UNLOCKED * leg.length), unlocked).max(leg.spans[0]);
            leg.spans[1..].fill(most);
        }
        let leans = |arm: &Limb| arm.weight * ((arm.goal.y - hips.y - base.y) / back).smoothstep(-0.3, 0.3);
        let leaning = leans(&limbs[0]).min(leans(&limbs[1]));

        let tether = |(index, limb): (usize, &Limb)| {
            let Limb { root, goal, spans, folded, weight, .. } = *limb;
            self.effectors[index]?;
            if index < 2 {
                return (weight > 0.0).then_some(Tether {
                    part: Part::Chest,
                    root,
                    goal,
                    spans,
                    folded: 0.0,
                    cost: HANDHOLD_COST,
                    weight,
                });
            }
            let cost = FOOTHOLD_COST.lerp(HANDHOLD_COST, weight);
            Some(Tether { part: Part::Hips, root, goal, spans, folded, cost, weight: 1.0 })
        };
        let pin = |index: usize| {
            let (point, goal) = (at(self.effectors[index]?), goals[index]?);
            let (way, span) = (goal.position - point - base).normalize_and_length();
            let within = point + base + way * saturate(span, 0.7 * size, size);
            let part = if index == Effector::Hips as usize { Part::Hips } else { Part::Chest };
            Some(Pin { part, point, goal: point.lerp(within, goal.weight), weight: goal.weight })
        };
        let joint = |link: usize| {
            let node = self.links.node(link);
            let range = limit_of(limits, node).and_then(|limit| {
                let to_local = self.links.turn_axes(frames, link).as_dmat3();
                let animated = pose.rotation(node).as_dquat().normalize();
                to_local.is_finite().then_some(Range { limit, animated, to_local })
            });
            Joint { position: at(link), range }
        };
        let trunk = Trunk {
            hips: joint(self.hips),
            spine: self.spine.iter().map(|&link| joint(link)).collect(),
            shoulders,
            forward: ((limbs[2].root - limbs[3].root).cross(DVec3::Y) * self.handedness).normalize_or(DVec3::Z),
            size,
            leg_length,
            base,
            balance: balance * (1.0 - climbs) * 1f64.lerp(LEANING_BALANCE, leaning),
            tethers: limbs.iter().enumerate().filter_map(tether).collect(),
            pins: (4..7).filter_map(pin).collect(),
        };
        (trunk, limbs)
    }

    fn move_trunk(&self, pose: &mut Pose, frames: &[Affine3A], trunk: &Trunk, posture: &Posture, limbs: &[Limb; 4]) {
        self.links.shift(pose, frames, self.hips, posture.shift.as_vec3());
        let mut turn = |link: usize, turn: DQuat| self.links.turn(pose, frames, link, turn.as_quat());
        turn(self.hips, posture.hips_turn);
        for (&link, &own) in self.spine.iter().zip(&posture.spine_turns) {
            turn(link, own);
        }
        // A head with a target must stay where the trunk has put it, so then only the head itself turns.
        let head = self.effectors[Effector::Head as usize].map(|link| frames[link].translation.as_dvec3());
        let pinned = trunk.pins.iter().find(|pin| Some(pin.point) == head).map_or(0.0, |pin| pin.weight);
        for (index, &link) in self.neck.iter().enumerate() {
            let share = (1.0 / self.neck.len() as f64).lerp(f64::from(index + 1 == self.neck.len()), pinned);
            turn(link, DQuat::IDENTITY.exact_slerp(posture.chest_turn.conjugate(), HEAD_STEADINESS * share));
        }
        let upright = rotation_arc(DVec3::Y, posture.chest_turn.conjugate() * DVec3::Y);
        for (&[upper_arm, _], arm) in self.limbs.iter().zip(&limbs[..2]) {
            turn(upper_arm, DQuat::IDENTITY.exact_slerp(upright, FREE_ARM_HANG * (1.0 - arm.weight)));
        }
        for (clavicle, arm) in self.clavicles.iter().zip(limbs).filter(|(_, arm)| arm.weight > 0.0) {
            let Some(clavicle) = *clavicle else { continue };
            let (way, span) = (arm.goal - trunk.carry(posture, Part::Chest, arm.root)).normalize_and_length();
            let strain = ((span - arm.spans[1]) / arm.length).smoothstep(0.0, 0.14);
            let bone = (arm.root - frames[clavicle].translation.as_dvec3()).normalize_or_zero();
            turn(clavicle, rotation_arc(bone, bone + posture.chest_turn.conjugate() * way * (SHRUG * strain)));
        }
    }
}
