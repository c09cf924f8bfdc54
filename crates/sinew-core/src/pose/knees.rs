//! Inverse kinematics for two legs with hinged knees, solved side by side.
//!
//! A leg is a long chain of square roots and divisions that each wait for the last, so two legs in the lanes of one
//! vector take no longer than one.

use glam::{Quat, Vec3, Vec4};

use super::Fold;
use super::lanes::{Lanes, Quats, Vectors, unroll};

/// A leg of two bones and its goal, in model space and relative to its hip.
#[derive(Clone, Copy)]
pub(super) struct HingedLeg {
    pub knee: Vec3,
    pub ankle: Vec3,
    /// Where the ankle is to go.
    pub target: Vec3,
    pub hinge: Fold,
    /// As in [`LegGoal`](super::LegGoal).
    pub knee_turn: Quat,
    pub foot_turn: Quat,
}

/// For each leg, the turns of its knee, hip and ankle, each as if the joints above it had not moved.
#[inline]
pub(super) fn solve_legs([a, b]: [&HingedLeg; 2]) -> [[Quat; 3]; 2] {
    let numbers = |a: f32, b: f32| Vec4::new(a, b, a, b);
    let vectors = |a: Vec3, b: Vec3| Vectors(unroll!(i in [0 1 2] => numbers(a[i], b[i])));
    let quats = |a: Quat, b: Quat| Quats(unroll!(i in [0 1 2 3] => numbers(a.to_array()[i], b.to_array()[i])));
    let (target, knee_turn) = (vectors(a.target, b.target), quats(a.knee_turn, b.knee_turn));
    let (knee, end) = bend(
        vectors(a.knee, b.knee),
        vectors(a.ankle, b.ankle),
        length(target),
        vectors(a.hinge.side, b.hinge.side),
        unroll!(i in [0 1] => numbers(a.hinge.cosines[i], b.hinge.cosines[i])),
    );
    let hip = product(arc(rotate(knee_turn, end), target), knee_turn);
    let Quats([x, y, z, w]) = product(hip, knee);
    let ankle = product(Quats([-x, -y, -z, w]), quats(a.foot_turn, b.foot_turn));
    let lane = |Quats(turn): Quats<Vec4>, leg: usize| Quat::from_array(unroll!(i in [0 1 2 3] => turn[i][leg]));
    unroll!(leg in [0 1] => [lane(knee, leg), lane(hip, leg), lane(ankle, leg)])
}

/// The turn at `joint` that puts `end` at `distance` from the origin, by the law of cosines, and where `end` then is.
/// All the bend that it adds is towards `side`, and a clip's sideways bend fades as the joint straightens.
#[inline(always)]
fn bend(
    joint: Vectors<Vec4>,
    end: Vectors<Vec4>,
    distance: Vec4,
    side: Vectors<Vec4>,
    [most, least]: [Vec4; 2],
) -> (Quats<Vec4>, Vectors<Vec4>) {
    let (zero, one) = (Vec4::ZERO, Vec4::ONE);
    let (upper_length, lower_length) = (length(joint), length(end - joint));
    let (upper, lower) = (joint * (one / upper_length), (end - joint) * (one / lower_length));
    let squares = distance * distance - upper_length * upper_length - lower_length * lower_length;
    let (wanted, animated) = (squares / (2.0 * upper_length * lower_length), dot(lower, upper));
    let cos = wanted.min(least.max(animated)).max(most.min(animated));

    let side = reject(side, upper);
    let scale = one / length(side);
    let side = Vectors(unroll!(i in [0 1 2] => if_usable(scale, side.0[i] * scale, zero)));
    let (axis, sin_squared) = (cross(upper, side), (one - cos * cos).max(zero));
    let share = (sin_squared / (one - animated * animated).max(Vec4::splat(1e-12))).min(one);
    let sideways = dot(lower, axis) * share.square_root();
    let forwards = (sin_squared - sideways * sideways).max(zero).square_root();
    // Turning in two steps, about the hinge and then out of its plane, leaves the shin's twist as it was.
    let bent = upper * cos + side * forwards + axis * sideways;
    let about_hinge = arc(reject(lower, axis), reject(bent, axis));
    let turn = product(arc(rotate(about_hinge, lower), bent), about_hinge);
    // A bone with no length can't be bent.
    (
        Quats::if_below(wanted.abs(), f32::INFINITY, turn, Quats([zero, zero, zero, one])),
        Vectors::if_below(wanted.abs(), f32::INFINITY, joint + bent * lower_length, end),
    )
}

/// The shortest turn between two directions. Unlike glam's, it doesn't round a small turn to none, which would make a
/// planted foot tremble.
#[inline(always)]
pub(super) fn arc<L: Lanes>(from: Vectors<L>, to: Vectors<L>) -> Quats<L> {
    let (Vectors([x, y, z]), w) = (cross(from, to), (dot(from, from) * dot(to, to)).square_root() + dot(from, to));
    let (zero, one) = (w.filled(0.0), w.filled(1.0));
    let scale = one / (x * x + y * y + z * z + w * w).square_root();
    Quats(unroll!(i in [0 1 2 3] => if_usable(scale, [x, y, z, w][i] * scale, [zero, zero, zero, one][i])))
}

/// `then` where the reciprocal of a length is finite and above 0.
#[inline(always)]
fn if_usable<L: Lanes>(scale: L, then: L, otherwise: L) -> L {
    scale.if_below(f32::INFINITY, (-scale).if_below(0.0, then, otherwise), otherwise)
}

// These round as `Vec3`, `Quat * Quat` and `ExactRotation` do.

#[inline(always)]
fn dot<L: Lanes>(Vectors(a): Vectors<L>, Vectors(b): Vectors<L>) -> L {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
fn length(vector: Vectors<Vec4>) -> Vec4 {
    dot(vector, vector).square_root()
}

#[inline(always)]
fn cross<L: Lanes>(Vectors([ax, ay, az]): Vectors<L>, Vectors([bx, by, bz]): Vectors<L>) -> Vectors<L> {
    Vectors([ay * bz - by * az, az * bx - bz * ax, ax * by - bx * ay])
}

#[inline(always)]
fn reject(vector: Vectors<Vec4>, unit: Vectors<Vec4>) -> Vectors<Vec4> {
    vector - unit * dot(vector, unit)
}

#[inline(always)]
fn rotate(Quats([x, y, z, w]): Quats<Vec4>, vector: Vectors<Vec4>) -> Vectors<Vec4> {
    let axis = Vectors([x, y, z]);
    vector * (w * w - dot(axis, axis)) + axis * (dot(vector, axis) * 2.0) + cross(axis, vector) * (w * 2.0)
}

#[inline(always)]
fn product(Quats([ax, ay, az, aw]): Quats<Vec4>, Quats([bx, by, bz, bw]): Quats<Vec4>) -> Quats<Vec4> {
    Quats([
        (aw * bx + ax * bw) + (ay * bz - az * by),
        (aw * by - ax * bz) + (ay * bw + az * bx),
        (aw * bz + ax * by) + (az * bw - ay * bx),
        (aw * bw - ax * bx) + (-(ay * by) - az * bz),
    ])
}

/// Every processor has vectors of four, so these need no choice of instruction set.
impl Lanes for Vec4 {
    #[inline(always)]
    fn filled(self, value: f32) -> Self {
        Self::splat(value)
    }

    #[inline(always)]
    fn square_root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn if_below(self, limit: f32, then: Self, otherwise: Self) -> Self {
        Self::select(self.cmplt(Self::splat(limit)), then, otherwise)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exact::ExactRotation;

    fn leg(target: Vec3) -> HingedLeg {
        HingedLeg {
            knee: Vec3::new(0.02, -0.4, 0.1),
            ankle: Vec3::new(0.0, -0.8, 0.0),
            target,
            hinge: Fold { side: Vec3::NEG_Z, cosines: [-0.9, 1.0] },
            knee_turn: Quat::from_rotation_y(0.2),
            foot_turn: Quat::from_rotation_x(0.3),
        }
    }

    #[test]
    fn each_leg_meets_its_goal_whatever_the_other_is_like() {
        let near = leg(Vec3::new(0.1, -0.6, 0.2));
        let (boneless, broken) = (HingedLeg { knee: Vec3::ZERO, ..near }, leg(Vec3::NAN));
        let [turns @ [knee, hip, ankle], _] = solve_legs([&near, &near]);
        let reached = hip.rotate(near.knee + knee.rotate(near.ankle - near.knee));
        assert!(reached.abs_diff_eq(near.target, 1e-5), "{reached}");
        assert!((hip * knee * ankle).abs_diff_eq(near.foot_turn, 1e-5));
        for other in [leg(Vec3::NEG_Y * 3.0), boneless, broken] {
            assert_eq!(solve_legs([&near, &other])[0], turns);
            assert_eq!(solve_legs([&other, &near])[1], turns);
        }
        assert_eq!(solve_legs([&boneless, &broken]).map(|turns| turns[0]), [Quat::IDENTITY; 2]);
    }
}
