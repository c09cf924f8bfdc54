//! Analytic inverse kinematics for legs.
//!
//! The caller walks the hierarchy once, and gives the model-space matrices. Each joint's turn is then worked out as
//! if the joints above it had not moved, so those matrices stay valid, and none is computed twice.

use glam::{Affine3A, Mat3, Quat, Vec3, Vec3A};
use smallvec::SmallVec;

use super::knees::{self, HingedLeg, solve_legs};
use super::lanes::{Vectors, unroll};
use super::{Fold, Pose, Skeleton};
use crate::exact::{ExactRotation, ExactSum};

/// A joint counts as straight when the sine of its bend is under this. It then bends the way that it does at rest.
const STRAIGHT: f32 = 0.1;
/// The cosine of the tightest bend.
const FOLDED: f32 = -0.98;
/// How many times each joint of a leg with more than two bones is adjusted.
const FOLD_PASSES: usize = 3;

/// A node in a list where each node comes after its [carrier](Skeleton::carrier).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Link {
    /// The node's index in the skeleton.
    pub node: usize,
    /// The index in the list of its carrier.
    pub above: usize,
    /// Whether only the node's position is wanted, and not its axes.
    pub is_leaf: bool,
}

/// Some nodes and all their carriers, each listed once. Link 0 is model space itself, and has no node.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Links(Vec<Link>);

/// A hip, knee or hock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LegJoint {
    /// The joint's index in the [`Links`].
    pub link: usize,
    /// The side towards which the bone below the joint bends at rest, in the space of the joint above.
    pub bend: Vec3,
}

/// Where a foot is to go, in model space.
pub(crate) struct LegGoal {
    /// The ankle's position.
    pub ankle: Vec3,
    /// The change to the foot's rotation.
    pub foot_turn: Quat,
    /// A turn of the whole leg at the hip, which sets the way that the knee points.
    pub knee_turn: Quat,
    /// The knee's range, if it is a hinge.
    pub knee: Option<Fold>,
}

impl Links {
    pub fn new() -> Self {
        Self(vec![Link { node: usize::MAX, above: 0, is_leaf: false }])
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The node of a link.
    pub fn node(&self, link: usize) -> usize {
        self.0[link].node
    }

    /// Lists a node and its carriers, and returns the node's link.
    pub fn add(&mut self, skeleton: &Skeleton, node: usize) -> usize {
        let known = |node: usize| self.0.iter().position(|link| link.node == node);
        let missing: Vec<usize> = skeleton.carriers(node).take_while(|&node| known(node).is_none()).collect();
        let mut above = skeleton.carriers(node).nth(missing.len()).and_then(known).unwrap_or(0);
        self.0[above].is_leaf = false;
        for node in missing.into_iter().rev() {
            self.0.push(Link { node, above, is_leaf: false });
            above = self.0.len() - 1;
        }
        above
    }

    /// Like [`add`](Self::add), for a node whose axes are not needed.
    pub fn add_point(&mut self, skeleton: &Skeleton, node: usize) -> usize {
        let count = self.0.len();
        let link = self.add(skeleton, node);
        self.0[link].is_leaf = link >= count;
        link
    }

    /// Computes the model-space matrices of the first `count` links. Loose nodes must be relative to their carriers.
    pub fn walk(&self, pose: &Pose, count: usize, frames: &mut Vec<Affine3A>) {
        frames.clear();
        frames.push(Affine3A::IDENTITY);
        for link in &self.0[1..count] {
            let frame = match frames[link.above] {
                above if link.is_leaf => {
                    Affine3A::from_translation(above.transform_point3(pose.translation(link.node)))
                }
                _ if link.above == 0 => pose.get(link.node).matrix(),
                above => above * pose.get(link.node).matrix(),
            };
            frames.push(frame);
        }
    }

    /// Turns a link about its own origin by a model-space rotation.
    #[inline(always)]
    pub fn turn(&self, pose: &mut Pose, frames: &[Affine3A], link: usize, turn: Quat) {
        let Link { node, above, .. } = self.0[link];
        let parent = &frames[above].matrix3;
        // The transpose is the inverse but for scale. A mirror reverses the sense of a turn.
        let scale = parent.x_axis.length().copysign(Mat3::from(*parent).determinant());
        let axis = parent.transpose() * Vec3A::from_vec4(turn.into()) / scale;
        let rotation = (Quat::from_vec4(axis.extend(turn.w)) * pose.rotation(node)).to_unit_quat();
        if rotation.is_finite() {
            pose.set_rotation(node, rotation);
        }
    }

    /// The matrix that [`turn`](Self::turn) applies to the axis of a link's turn.
    pub fn turn_axes(&self, frames: &[Affine3A], link: usize) -> Mat3 {
        let parent = Mat3::from(frames[self.0[link].above].matrix3);
        parent.transpose() / parent.x_axis.length().copysign(parent.determinant())
    }

    /// Moves a link by a model-space offset.
    pub fn shift(&self, pose: &mut Pose, frames: &[Affine3A], link: usize, offset: Vec3) {
        let Link { node, above, .. } = self.0[link];
        let translation = pose.translation(node) + Mat3::from(frames[above].matrix3).inverse() * offset;
        if translation.is_finite() {
            pose.set_translation(node, translation);
        }
    }

    /// [`LegSolver::reach`] for a leg with no hinge.
    fn reach(&self, pose: &mut Pose, frames: &[Affine3A], joints: &[LegJoint], ankle: usize, goal: &LegGoal) {
        let hip = Vec3::from(frames[joints[0].link].translation);
        let at = |link: usize| Vec3::from(frames[link].translation) - hip;
        let rest_bend = |index: usize| frames[joints[index - 1].link].transform_vector3(joints[index].bend);
        let (target, mut end) = (goal.ankle - hip, at(ankle));
        let mut total = Quat::IDENTITY;
        if let [_, knee] = joints {
            (total, end) = bend(at(knee.link), end, target.length(), || rest_bend(1));
            self.turn(pose, frames, knee.link, total);
        } else if joints.len() > 2 {
            let mut bones: SmallVec<[_; 4]> = joints[1..].iter().map(|joint| (at(joint.link), total)).collect();
            end = fold(&mut bones, end, target.length(), |index| rest_bend(index + 1));
            for (joint, (_, turn)) in joints[1..].iter().zip(bones) {
                self.turn(pose, frames, joint.link, total.conjugate() * turn);
                total = turn;
            }
        }
        let aim = arc(goal.knee_turn.rotate(end), target) * goal.knee_turn;
        self.turn(pose, frames, joints[0].link, aim);
        self.turn(pose, frames, ankle, (aim * total).conjugate() * goal.foot_turn);
    }
}

/// Brings an actor's legs to their goals. A leg with a hinged knee waits for the next, and the two are solved together.
pub(crate) struct LegSolver<'a> {
    links: &'a Links,
    frames: &'a [Affine3A],
    /// The leg, and the links of its knee, hip and ankle.
    waiting: Option<(HingedLeg, [usize; 3])>,
}

impl<'a> LegSolver<'a> {
    pub fn new(links: &'a Links, frames: &'a [Affine3A]) -> Self {
        Self { links, frames, waiting: None }
    }

    /// Turns `joints`, listed from the hip down, so that the link `ankle` meets the goal or points at it. The joints
    /// below the hip set the leg's length, and then the hip aims. Call [`finish`](Self::finish) after the last leg.
    #[inline]
    pub fn reach(&mut self, pose: &mut Pose, joints: &[LegJoint], ankle: usize, goal: &LegGoal) {
        let (&[hip, knee], Some(hinge)) = (joints, goal.knee) else {
            self.finish(pose);
            return self.links.reach(pose, self.frames, joints, ankle, goal);
        };
        let at = |link: usize| Vec3::from(self.frames[link].translation);
        let leg = HingedLeg {
            knee: at(knee.link) - at(hip.link),
            ankle: at(ankle) - at(hip.link),
            target: goal.ankle - at(hip.link),
            hinge: Fold { side: self.frames[self.links.0[knee.link].above].transform_vector3(hinge.side), ..hinge },
            knee_turn: goal.knee_turn,
            foot_turn: goal.foot_turn,
        };
        let leg = (leg, [knee.link, hip.link, ankle]);
        match self.waiting.take() {
            Some(first) => self.solve(pose, &[first, leg]),
            None => self.waiting = Some(leg),
        }
    }

    /// Solves any leg that is still waiting.
    #[inline]
    pub fn finish(&mut self, pose: &mut Pose) {
        if let Some(leg) = self.waiting.take() {
            self.solve(pose, &[leg]);
        }
    }

    /// Solves one leg or two.
    fn solve(&self, pose: &mut Pose, legs: &[(HingedLeg, [usize; 3])]) {
        let turns = solve_legs([&legs[0].0, &legs[legs.len() - 1].0]);
        for ((_, links), turns) in legs.iter().zip(&turns) {
            let _ = unroll!(i in [0 1 2] => self.links.turn(pose, self.frames, links[i], turns[i]));
        }
    }
}

/// The turn at `joint` that puts `end` at `distance` from the origin, by the law of cosines, and where `end` then is. A
/// joint that is straight bends towards `straight_side`.
#[inline]
fn bend(joint: Vec3, end: Vec3, distance: f32, straight_side: impl FnOnce() -> Vec3) -> (Quat, Vec3) {
    let ((upper, upper_length), (lower, lower_length)) =
        (joint.normalize_and_length(), (end - joint).normalize_and_length());
    let squares = distance * distance - upper_length * upper_length - lower_length * lower_length;
    let cos = squares / (2.0 * upper_length * lower_length);
    if !cos.is_finite() {
        return (Quat::IDENTITY, end);
    }
    let cos = cos.min(1.0).max(FOLDED.min(lower.dot(upper)));
    let mut side = lower.reject_from_normalized(upper);
    if side.length_squared() < STRAIGHT * STRAIGHT {
        side += straight_side().reject_from_normalized(upper).normalize_or_zero() * (2.0 * (STRAIGHT - side.length()));
    }
    let bent = upper * cos + side.normalize_or_zero() * (1.0 - cos * cos).max(0.0).sqrt();
    (arc(lower, bent), joint + bent * lower_length)
}

/// Bends several joints so that `end` is at `distance` from the origin, and returns where it then is. `joints` has each
/// one's position and the whole turn of the bone below it, from the top down.
///
/// Each joint takes a share of the change by how far it is bent already. That keeps the zigzag of an animal's leg, and
/// spares a straight joint, which would have to turn a long way to make any difference.
fn fold(joints: &mut [(Vec3, Quat)], mut end: Vec3, distance: f32, rest_bend: impl Fn(usize) -> Vec3) -> Vec3 {
    let slack = |&(joint, _): &(Vec3, Quat), end: Vec3| (joint.length() + joint.distance(end) - end.length()).max(0.0);
    let bend_at = |joints: &mut [(Vec3, Quat)], index: usize, end: Vec3, span: f32, straight_side: Vec3| {
        let pivot = joints[index].0;
        let (turn, end) = bend(pivot, end, span, || straight_side);
        for (position, bone) in &mut joints[index..] {
            (*position, *bone) = (pivot + turn.rotate(*position - pivot), turn * *bone);
        }
        end
    };
    let count = joints.len();
    for index in (0..count).cycle().take(FOLD_PASSES * count) {
        let total: f32 = joints.iter().map(|joint| slack(joint, end)).sum();
        if total < STRAIGHT * STRAIGHT * end.length() / 8.0 {
            break;
        }
        let span = end.length() + (distance - end.length()) * slack(&joints[index], end) / total;
        end = bend_at(joints, index, end, span, Vec3::ZERO);
    }
    // The joint that is bent most makes up what is left. If it can fold no further, the others bend as they do at rest.
    let most = (0..count).max_by(|&a, &b| slack(&joints[a], end).total_cmp(&slack(&joints[b], end))).unwrap_or(0);
    for index in (0..count).cycle().skip(most).take(count) {
        let upper = index.checked_sub(1).map_or(Quat::IDENTITY, |above| joints[above].1);
        if (end.length() - distance).abs() > 1e-6 * distance {
            end = bend_at(joints, index, end, distance, upper.rotate(rest_bend(index)));
        }
    }
    end
}

#[inline]
fn arc(from: Vec3, to: Vec3) -> Quat {
    Quat::from_array(knees::arc(Vectors(from.to_array()), Vectors(to.to_array())).0)
}
