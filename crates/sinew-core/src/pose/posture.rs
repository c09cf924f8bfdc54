//! The posture of a body that reaches: how far the hips move and turn, and how far the spine bends.
//!
//! Nine numbers describe a posture. They are chosen to cost least, where a limb that falls short, a body off balance and
//! every departure from the animation each have a cost. The search (Gauss-Newton) starts from the animation on every
//! tick, so a body whose targets are within easy reach doesn't move at all. Only jumps in its result are remembered.

use glam::{DMat3, DQuat, DVec3};
use smallvec::SmallVec;

use super::{JointLimit, settle};

const UNKNOWNS: usize = 9;
const MAX_STEPS: usize = 40;
/// The search ends with a step under this size, which is in radians and in body sizes.
const SETTLED: f64 = 2e-5;

/// A posture that changes this many times faster than its goals move is jumping.
const MAX_GAIN: f64 = 2.5;
/// The natural frequency with which a jump is made up, in radians a second.
const EASE_RATE: f64 = 9.0;

/// The cost of moving the hips by one body size, sideways or forwards and then vertically.
const SHIFT_COST: [f64; 2] = [2.0, 1.5];
/// The costs of a radian of pitch, yaw and roll.
const HIPS_COST: DVec3 = DVec3::new(1.0, 1.3, 2.5);
const SPINE_COST: DVec3 = DVec3::new(0.9, 0.7, 1.1);
/// The pitch, yaw and roll beyond which each grows much dearer.
const HIPS_RANGE: DVec3 = DVec3::new(1.0, 0.4, 0.15);
const SPINE_RANGE: DVec3 = DVec3::new(0.8, 0.6, 0.45);
const RANGE_COST: f64 = 8.0;
/// Leaning back is harder than leaning forward.
const BACKWARD_COST: f64 = 3.0;
/// How far the hips and the spine pitch forward by themselves as the hips sink by a leg's length, as in a squat.
const SQUAT_PITCH: [f64; 2] = [1.2, 0.7];
const BALANCE_COST: f64 = 9.0;
/// The shares of the body's mass that move with the hips and with the shoulders. The rest stays over the feet.
const MASSES: [f64; 2] = [0.45, 0.4];
/// The costs of a limb that is straighter than is comfortable, and of one that is folded too tightly.
const STRETCH_COST: f64 = 6.0;
const CRAMP_COST: f64 = 12.0;
/// The cost of missing a target of the hips, the chest or the head.
const TRUNK_COST: f64 = 40.0;

/// The cost of a hand that falls short, and of a foot that bears weight.
pub(super) const HANDHOLD_COST: f64 = 40.0;
pub(super) const FOOTHOLD_COST: f64 = 200.0;

/// The part of the trunk that a point moves with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Hips,
    Chest,
}

/// A limb, as a tether from its first joint to its goal.
pub(super) struct Tether {
    pub part: Part,
    pub root: DVec3,
    pub goal: DVec3,
    /// The least span, the greatest span that is comfortable, and the greatest span.
    pub spans: [f64; 3],
    /// The span under which a limit would push the tip past its goal, as a stiff knee pushes a foot into the floor.
    pub folded: f64,
    /// The cost of falling short, or of being pushed past the goal.
    pub cost: f64,
    /// How much the limb counts, from 0 to 1.
    pub weight: f64,
}

/// A point of the trunk that has a goal of its own.
pub(super) struct Pin {
    pub part: Part,
    pub point: DVec3,
    pub goal: DVec3,
    pub weight: f64,
}

/// The hips, or a joint of the spine.
pub(super) struct Joint<'a> {
    pub position: DVec3,
    pub range: Option<Range<'a>>,
}

/// A joint's limit, and where the animation has the joint.
pub(super) struct Range<'a> {
    pub limit: &'a JointLimit,
    /// The local rotation.
    pub animated: DQuat,
    /// Takes the axis of a turn from model space to the space of the local rotation.
    pub to_local: DMat3,
}

impl Joint<'_> {
    /// As much of a turn in model space as the joint's limit lets it make.
    fn allowed(&self, turn: DQuat) -> DQuat {
        let Some(Range { limit, animated, to_local }) = self.range else { return turn };
        let about = |axes: DMat3, turn: DQuat| DQuat::from_vec4((axes * turn.xyz()).extend(turn.w)).normalize();
        about(to_local.transpose(), limit.ease(about(to_local, turn) * animated, animated) * animated.conjugate())
    }
}

/// An animated trunk and what is asked of it, in model space.
pub(super) struct Trunk<'a> {
    pub hips: Joint<'a>,
    /// The spine's joints, from the hips up.
    pub spine: SmallVec<[Joint<'a>; 6]>,
    /// The point between the shoulders.
    pub shoulders: DVec3,
    /// The level direction that the hips face.
    pub forward: DVec3,
    pub size: f64,
    pub leg_length: f64,
    /// How far the feet's goals have moved the place where the body stands.
    pub base: DVec3,
    /// How firmly the centre of mass stays over the feet, from 0 to 1.
    pub balance: f64,
    pub tethers: SmallVec<[Tether; 4]>,
    pub pins: SmallVec<[Pin; 3]>,
}

/// A change to the trunk, in model space.
pub(super) struct Posture {
    pub shift: DVec3,
    pub hips_turn: DQuat,
    /// The turn of each joint of the spine, as if those below it had not turned.
    pub spine_turns: SmallVec<[DQuat; 6]>,
    /// The whole turn of the chest.
    pub chest_turn: DQuat,
    /// Where the spine's last joint goes.
    chest: DVec3,
}

/// What a reach remembers from tick to tick.
///
/// Two unlike postures can cost about the same, such as turning left or right to reach behind. When the cheaper one
/// changes, the jump is taken up by a lag, which then dies away.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct PostureHistory {
    /// The cheapest posture of the last tick.
    last: Option<Unknowns>,
    /// In the last tick, the way from each tether's root and each pin to its goal.
    ways: [DVec3; 7],
    lag: [DVec3; 3],
    lag_velocity: [DVec3; 3],
}

impl PostureHistory {
    fn smooth(&mut self, cheapest: Unknowns, ways: [DVec3; 7], dt: f64) -> Unknowns {
        let movement = ways.iter().zip(self.ways).map(|(new, old)| new.distance(old)).fold(0.0, f64::max);
        let last = self.last.replace(cheapest).unwrap_or(cheapest);
        let change: Unknowns = std::array::from_fn(|index| cheapest[index] - last[index]);
        let jump = (1.0 - MAX_GAIN * movement / dot(&change, &change).sqrt()).max(0.0);
        self.ways = ways;
        for (index, (lag, velocity)) in self.lag.iter_mut().zip(&mut self.lag_velocity).enumerate() {
            (*lag, *velocity) = settle(*lag - DVec3::from_slice(&change[3 * index..]) * jump, *velocity, EASE_RATE, dt);
            // A goal that itself jumps is reached at once.
            if !lag.is_finite() || lag.length() < SETTLED || movement > 0.25 {
                (*lag, *velocity) = Default::default();
            }
        }
        std::array::from_fn(|index| cheapest[index] + self.lag[index / 3][index % 3])
    }
}

type Unknowns = [f64; UNKNOWNS];
type Costs = SmallVec<[f64; 64]>;

/// 0 up to 0, and then `excess`, with the corner rounded over about `softness`.
fn ramp(excess: f64, softness: f64) -> f64 {
    if excess > 0.0 { excess * excess / (excess + softness) } else { 0.0 }
}

/// A turn about `vector`, by about as many radians as that is long.
fn turn(vector: DVec3) -> DQuat {
    DQuat::from_vec4((vector / 2.0).extend(1.0)).normalize()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Trunk<'_> {
    /// Where a point of the animated trunk is in `posture`.
    pub fn carry(&self, posture: &Posture, part: Part, point: DVec3) -> DVec3 {
        match part {
            Part::Hips => self.hips.position + posture.shift + posture.hips_turn * (point - self.hips.position),
            Part::Chest => {
                posture.chest + posture.chest_turn * (point - self.spine.last().unwrap_or(&self.hips).position)
            }
        }
    }

    /// The posture for this tick, which is `dt` seconds after the last.
    pub fn solve(&self, history: &mut PostureHistory, dt: f64) -> Posture {
        let pins = self.pins.iter().map(|pin| pin.goal - pin.point);
        let mut ways = self.tethers.iter().map(|tether| tether.goal - tether.root).chain(pins);
        let ways = std::array::from_fn(|_| ways.next().unwrap_or_default() / self.size);
        let mut posture = self.posture(&history.smooth(self.cheapest(), ways, dt));
        self.keep_feet_down(&mut posture);
        posture
    }

    fn cheapest(&self) -> Unknowns {
        let mut unknowns = [0.0; UNKNOWNS];
        let mut costs = self.costs(&unknowns);
        for _ in 0..MAX_STEPS {
            let total = dot(&costs, &costs);
            if total < 1e-14 {
                break;
            }
            let step = self.newton_step(&unknowns, &costs);
            let longest = step.iter().fold(0.0, |longest: f64, part| longest.max(part.abs()));
            let shares = std::iter::successors(Some((0.4 / longest).min(1.0)), |share| Some(share / 2.0));
            let mut tries = shares.take(12).map(|share| {
                let moved: Unknowns = std::array::from_fn(|index| unknowns[index] + step[index] * share);
                (moved, self.costs(&moved))
            });
            let Some(better) = tries.find(|(_, costs)| dot(costs, costs) < total) else { break };
            (unknowns, costs) = better;
            if longest < SETTLED {
                break;
            }
        }
        unknowns
    }

    /// Takes up the little by which a leg's cost let it miss.
    fn keep_feet_down(&self, posture: &mut Posture) {
        let legs = self.tethers.iter().filter(|tether| tether.part == Part::Hips && tether.cost >= FOOTHOLD_COST);
        for leg in legs.cycle().take(6) {
            let (way, span) = (leg.goal - self.carry(posture, Part::Hips, leg.root)).normalize_and_length();
            let pull = way * (span - span.max(leg.folded).min(leg.spans[2]));
            posture.shift += pull;
            posture.chest += pull;
        }
    }

    fn posture(&self, unknowns: &Unknowns) -> Posture {
        let [shift, hips, spine] = [0, 3, 6].map(|start| DVec3::from_slice(&unknowns[start..]));
        let in_model = |it: DVec3| DVec3::Y.cross(self.forward) * it.x + DVec3::Y * it.y + self.forward * it.z;
        let (shift, hips_turn) = (self.base + in_model(shift) * self.size, self.hips.allowed(turn(in_model(hips))));
        let spine_turn = turn(in_model(spine) / self.spine.len().max(1) as f64);
        let spine_turns: SmallVec<_> = self.spine.iter().map(|joint| joint.allowed(spine_turn)).collect();
        let (mut chest, mut chest_turn, mut below) = (self.hips.position + shift, hips_turn, self.hips.position);
        for (joint, &own) in self.spine.iter().zip(&spine_turns) {
            chest += chest_turn * (joint.position - below);
            (chest_turn, below) = (chest_turn * own, joint.position);
        }
        Posture { shift, hips_turn, spine_turns, chest_turn, chest }
    }

    /// The terms whose squares add up to a posture's cost.
    fn costs(&self, unknowns: &Unknowns) -> Costs {
        let [shift, hips, spine] = [0, 3, 6].map(|start| DVec3::from_slice(&unknowns[start..]));
        let (posture, mut costs) = (self.posture(unknowns), Costs::new());
        costs.extend([shift.x * SHIFT_COST[0], shift.y * SHIFT_COST[1], shift.z * SHIFT_COST[0]]);
        let squat = ramp(-shift.y * self.size / self.leg_length, 0.05);
        let joints = [(hips, HIPS_COST, HIPS_RANGE, SQUAT_PITCH[0]), (spine, SPINE_COST, SPINE_RANGE, SQUAT_PITCH[1])];
        for (angles, cost, range, pitch) in joints {
            costs.extend(((angles - DVec3::X * (pitch * squat)) * cost).to_array());
            costs.extend((angles.abs() - range).to_array().map(|excess| RANGE_COST * ramp(excess, 0.2)));
            costs.push(BACKWARD_COST * ramp(-angles.x, 0.1));
        }

        let moved = |part, point| self.carry(&posture, part, point) - point - self.base;
        let mass = moved(Part::Hips, self.hips.position) * MASSES[0] + moved(Part::Chest, self.shoulders) * MASSES[1];
        costs.extend([mass.x, mass.z].map(|offset| offset / self.size * BALANCE_COST * self.balance));

        for Tether { part, root, goal, spans: [least, easy, most], folded, cost, weight } in &self.tethers {
            let span = self.carry(&posture, *part, *root).distance(*goal);
            let (stretched, cramped) = (ramp((span - easy) / self.size, 0.05), ramp((least - span) / self.size, 0.02));
            costs.push(weight * (STRETCH_COST * stretched - CRAMP_COST * cramped));
            // Far from the goal the cost grows slowly, so that a limb pulls no harder than it does a little way off.
            let short = ramp((span - most).max(folded - span) / self.size, 0.004);
            costs.push(weight * weight * cost * short / (1.0 + short / 0.02).sqrt());
        }
        for Pin { part, point, goal, weight } in &self.pins {
            let miss = (self.carry(&posture, *part, *point) - goal) / self.size;
            costs.extend((miss * TRUNK_COST * *weight / (1.0 + miss.length() / 0.02).sqrt()).to_array());
        }
        costs
    }

    /// The step that would cost least if each term were linear in the unknowns.
    fn newton_step(&self, unknowns: &Unknowns, costs: &Costs) -> Unknowns {
        const NUDGE: f64 = 1e-7;
        let slopes: [Costs; UNKNOWNS] = std::array::from_fn(|index| {
            let mut nudged = *unknowns;
            nudged[index] += NUDGE;
            self.costs(&nudged).iter().zip(costs).map(|(new, old)| (new - old) / NUDGE).collect()
        });
        let mut matrix = slopes.each_ref().map(|row| slopes.each_ref().map(|column| dot(row, column)));
        let mut step = slopes.each_ref().map(|row| -dot(row, costs));
        // Every unknown has a cost of its own, so the matrix is positive definite and needs no pivoting.
        for pivot in 0..UNKNOWNS {
            let above = matrix[pivot];
            for row in pivot + 1..UNKNOWNS {
                let factor = matrix[row][pivot] / above[pivot];
                matrix[row].iter_mut().zip(above).for_each(|(entry, above)| *entry -= factor * above);
                step[row] -= factor * step[pivot];
            }
        }
        for row in (0..UNKNOWNS).rev() {
            step[row] = (step[row] - dot(&matrix[row][row + 1..], &step[row + 1..])) / matrix[row][row];
        }
        step
    }
}
