//! Keeping contacts on a body of other proportions: hands that meet in the source meet in the result, and what was above
//! the floor stays above it.
//!
//! Each frame is measured as it is retargeted. The corrections are then eased in and out over time, and only the frames
//! that need one are posed again, so a plain walk costs almost nothing more.

use glam::{FloatExt, Vec3};

use super::figure::Figure;
use super::legs::{Legs, bend_limb};
use super::shell::{Region, Shell};
use super::stance::Stance;
use crate::asset::anatomy::Bone;
use crate::asset::edit::frames::{Moment, Posed, swing};
use crate::exact::ExactRotation;
use crate::pose::saturate;

/// Wrists within the first distance are in contact, and beyond the second are apart, in lengths of a hand.
const TOUCHING: [f32; 2] = [1.2, 1.7];
/// The length of a hand with no skin, as a share of its arm's, and the range that any hand's is taken to be in.
const HAND: f32 = 0.35;
const HAND_RANGE: [f32; 2] = [0.25, 0.6];
/// An arm is straightened to at most this share of its length to meet the other.
const MAX_STRETCH: f32 = 0.97;
/// Half the seconds over which a correction of the hands, and one for the floor, eases in.
const HANDS_EASE: f32 = 0.15;
const FLOOR_EASE: f32 = 0.06;
/// To ease a lift, a body rises by at most this many leg lengths more than it must.
const MAX_HOVER: f32 = 0.025;
/// A source that is between these many leg lengths into the floor has no floor there, as when it swims.
const SUBMERGED: [f32; 2] = [0.2, 0.4];
/// The tangent of the most that a head tilts to clear the floor, before the body is lifted.
const MAX_TILT: f32 = 0.6;
/// Feet are kept out of the floor while the hips are below these many leg lengths. Otherwise they are planted already.
const LYING: [f32; 2] = [0.35, 0.55];

/// One of the two bodies.
struct Body<'a> {
    stance: &'a Stance<'a>,
    shell: Shell,
    /// The upper arm, forearm and hand of each side.
    arms: Option<[[usize; 3]; 2]>,
    hand_length: f32,
    up: Vec3,
    floor: Option<f32>,
}

/// What each frame needs, in the target's lengths.
pub(super) struct Contacts<'a> {
    source: Body<'a>,
    target: Body<'a>,
    /// How far the hands are held to the source's offset from each other, from 0 to 1.
    touch: Vec<f32>,
    /// How far the head, the trunk, and each hand and foot must rise.
    head: Vec<f32>,
    trunk: Vec<f32>,
    ends: [Vec<f32>; 4],
}

impl<'a> Body<'a> {
    fn new(figure: &Figure, stance: &'a Stance<'a>) -> Self {
        let (shell, bones, at) = (Shell::of(figure), stance.humanoid, |node| stance.rest.position(node));
        let arm = |side| {
            Some([bones.get(Bone::UpperArm(side))?, bones.get(Bone::Forearm(side))?, bones.get(Bone::Hand(side))?])
        };
        let arms = arm(0).zip(arm(1)).map(<[_; 2]>::from);
        let length = arms.map_or(0.0, |[[a, b, c], _]| at(a).distance(at(b)) + at(b).distance(at(c)));
        let hand = shell.ends[0].size(&stance.rest).unwrap_or(HAND * length);
        Self {
            hand_length: hand.max(HAND_RANGE[0] * length).min(HAND_RANGE[1] * length),
            arms: arms.filter(|_| length.is_normal()),
            up: stance.facing.rotate(Vec3::Y),
            floor: stance.ankle_height.map(|height| height.min(0.0)),
            stance,
            shell,
        }
    }

    /// From the right wrist to the left, in the common pose's axes and in lengths of a hand.
    fn gap(&self, posed: &Posed) -> Option<Vec3> {
        let [left, right] = self.arms?.map(|[_, _, hand]| posed.position(hand));
        Some(self.stance.facing.conjugate().rotate(left - right) / self.hand_length)
    }
}

impl<'a> Contacts<'a> {
    /// `is_keyed` tells which of the target's nodes the result keys. Only those can be corrected.
    pub fn new(
        source: (&Figure, &'a Stance<'a>),
        target: (&Figure, &'a Stance<'a>),
        has_legs: bool,
        is_keyed: impl Fn(usize) -> bool,
    ) -> Self {
        let (source, mut target) = (Body::new(source.0, source.1), Body::new(target.0, target.1));
        target.arms.take_if(|arms| !arms.as_flattened().iter().all(|&node| is_keyed(node)));
        target.floor.take_if(|_| !has_legs);
        Self { source, target, touch: Vec::new(), head: Vec::new(), trunk: Vec::new(), ends: Default::default() }
    }

    /// Measures the next frame, given the source's pose and the target's.
    pub fn measure(&mut self, posed: &Posed, placed: &Posed) {
        let gap = self.source.gap(posed).filter(|_| self.target.arms.is_some());
        self.touch.push(gap.map_or(0.0, |gap| 1.0 - gap.length().smoothstep(TOUCHING[0], TOUCHING[1])));
        self.head.push(self.depth(|shell| &shell.head, posed, placed));
        self.trunk.push(self.depth(|shell| &shell.trunk, posed, placed));
        let hips =
            self.target.stance.humanoid.get(Bone::Thigh(0)).map_or(0.0, |hip| self.target.up.dot(placed.position(hip)));
        let lying = 1.0 - (hips / self.target.stance.leg_length).smoothstep(LYING[0], LYING[1]);
        for end in 0..4 {
            let share = if end < 2 { 1.0 } else { lying };
            let depth = if share > 0.0 { share * self.depth(|shell| &shell.ends[end], posed, placed) } else { 0.0 };
            self.ends[end].push(depth);
        }
    }

    /// How much deeper in the floor a region of the target is than that of the source.
    fn depth(&self, region: impl Fn(&Shell) -> &Region, posed: &Posed, placed: &Posed) -> f32 {
        let (source, target) = (&self.source, &self.target);
        let Some((floor, new_floor)) = source.floor.zip(target.floor) else { return 0.0 };
        let depth = region(&target.shell).depth(placed, target.up, new_floor);
        if depth <= 0.0 {
            return 0.0;
        }
        let allowed = region(&source.shell).depth(posed, source.up, floor) / source.stance.leg_length;
        (depth - allowed * target.stance.leg_length).max(0.0) * (1.0 - allowed.smoothstep(SUBMERGED[0], SUBMERGED[1]))
    }

    /// Eases the corrections of the hands and the head. Returns the frames in which the head tilts, which must be given
    /// to [`measure_again`](Self::measure_again).
    pub fn plan_head(&mut self, moments: &[Moment], loops: bool) -> Vec<usize> {
        ease(&mut self.touch, moments, HANDS_EASE, loops);
        ease(&mut self.head, moments, FLOOR_EASE, loops);
        (0..moments.len()).filter(|&frame| self.head[frame] > 0.0).collect()
    }

    pub fn measure_again(&mut self, frame: usize, posed: &Posed, placed: &mut Posed) {
        self.tilt_head(frame, placed);
        self.trunk[frame] = self.depth(|shell| &shell.trunk, posed, placed);
    }

    /// Eases the remaining corrections. Returns the frames that must be given to [`correct`](Self::correct).
    pub fn plan_body(&mut self, moments: &[Moment], loops: bool) -> Vec<usize> {
        // Easing alone would leave a body that rolls quickly over a large head in the air before and after.
        let (needed, hover) = (self.trunk.clone(), f64::from(MAX_HOVER * self.target.stance.leg_length));
        ease(&mut self.trunk, moments, FLOOR_EASE, loops);
        for (lift, needed) in self.trunk.iter_mut().zip(needed) {
            *lift = needed + saturate((*lift - needed).into(), 0.0, hover) as f32;
        }
        for (end, depths) in self.ends.iter_mut().enumerate() {
            // Hands rise with the trunk.
            for (depth, lift) in depths.iter_mut().zip(&self.trunk).filter(|_| end < 2) {
                *depth = (*depth - lift).max(0.0);
            }
            ease(depths, moments, FLOOR_EASE, loops);
        }
        let all = || [&self.touch, &self.head, &self.trunk].into_iter().chain(&self.ends);
        (0..moments.len()).filter(|&frame| all().any(|amounts| amounts[frame] > 0.0)).collect()
    }

    /// Corrects one frame of the target, whose hips are the node `hips`.
    pub fn correct(&self, frame: usize, posed: &Posed, placed: &mut Posed, legs: Option<&Legs>, hips: usize) {
        self.tilt_head(frame, placed);
        let feet = [self.ends[2][frame], self.ends[3][frame]];
        if let Some(legs) = legs.filter(|_| self.trunk[frame] + feet[0] + feet[1] > 0.0) {
            legs.lift(placed, hips, self.trunk[frame], feet);
        }
        let (touch, lifts) = (self.touch[frame], [self.ends[0][frame], self.ends[1][frame]]);
        let Some(arms) = self.target.arms.filter(|_| touch + lifts[0] + lifts[1] > 0.0) else { return };
        let joints = arms.map(|arm| arm.map(|node| placed.position(node)));
        let mut goals = [0, 1].map(|side| joints[side][2] + self.target.up * lifts[side]);
        if let Some(gap) = self.source.gap(posed).filter(|_| touch > 0.0) {
            let half = self.target.stance.facing.rotate(gap) * self.target.hand_length / 2.0;
            let mut middle = joints[0][2].midpoint(joints[1][2]) + self.target.up * lifts[0].max(lifts[1]);
            // Short arms on wide shoulders meet nearer to the chest.
            for _ in 0..8 {
                let pull = |[shoulder, elbow, wrist]: [Vec3; 3], goal: Vec3| {
                    let reach = MAX_STRETCH * (shoulder.distance(elbow) + elbow.distance(wrist));
                    (shoulder - goal).normalize_or_zero() * (shoulder.distance(goal) - reach).max(0.0)
                };
                middle += (pull(joints[0], middle + half) + pull(joints[1], middle - half)) * 0.7;
            }
            goals = [goals[0].lerp(middle + half, touch), goals[1].lerp(middle - half, touch)];
        }
        for (arm, goal) in arms.into_iter().zip(goals) {
            bend_limb(self.target.stance, placed, arm, Vec3::NEG_Z, goal);
        }
    }

    /// Tilts the head up from the floor, as a pillow would. A head that is upside down can't gain by it.
    fn tilt_head(&self, frame: usize, placed: &mut Posed) {
        let Some(head) = self.target.stance.humanoid.get(Bone::Head).filter(|_| self.head[frame] > 0.0) else { return };
        let (way, length) =
            placed.matrices[head].transform_vector3(self.target.shell.head.middle()).normalize_and_length();
        if length > 0.0 {
            let wanted = self.head[frame] / length;
            let tilt = wanted / (1.0 + wanted * wanted / (MAX_TILT * MAX_TILT)).sqrt();
            let towards = way + self.target.up.reject_from_normalized(way) * tilt;
            placed.set_rotation(head, swing(way, towards) * placed.rotations[head]);
        }
    }
}

/// The frames within `seconds` of one, each with its distance as a share of that. A loop's two ends are neighbours.
fn near(frame: usize, moments: &[Moment], seconds: f32, loops: bool) -> impl Iterator<Item = (usize, f32)> {
    let laps: &[f32] = if loops { &[0.0, -1.0, 1.0] } else { &[0.0] };
    laps.iter().flat_map(move |lap| {
        let time = moments[frame].key + lap * moments[moments.len() - 1].key;
        let first = moments.partition_point(|moment| moment.key <= time - seconds);
        let distances = (first..moments.len()).map(move |other| (other, (moments[other].key - time) / seconds));
        distances.take_while(|&(_, distance)| distance < 1.0)
    })
}

/// Each amount as a weighted mean of those near it.
fn blur(amounts: &[f32], moments: &[Moment], seconds: f32, loops: bool) -> Vec<f32> {
    let (mut blurred, mut is_near) = (vec![0f32; amounts.len()], vec![false; amounts.len()]);
    for frame in (0..amounts.len()).filter(|&frame| amounts[frame] > 0.0) {
        near(frame, moments, seconds, loops).for_each(|(other, _)| is_near[other] = true);
    }
    for frame in (0..amounts.len()).filter(|&frame| is_near[frame]) {
        let (mut sum, mut total) = (0.0, 0.0);
        for (other, distance) in near(frame, moments, seconds, loops) {
            let weight = (1.0 - distance * distance) * (1.0 - distance * distance);
            (sum, total) = (sum + amounts[other] * weight, total + weight);
        }
        blurred[frame] = sum / total;
    }
    blurred
}

/// Makes `amounts` smooth without making any smaller: each is spread over `seconds` either way, and then blurred as far.
fn ease(amounts: &mut [f32], moments: &[Moment], seconds: f32, loops: bool) {
    let mut spread = vec![0f32; amounts.len()];
    for (frame, &amount) in amounts.iter().enumerate().filter(|(_, amount)| **amount > 0.0) {
        near(frame, moments, seconds, loops).for_each(|(other, _)| spread[other] = spread[other].max(amount));
    }
    for (amount, eased) in amounts.iter_mut().zip(blur(&spread, moments, seconds, loops)) {
        *amount = amount.max(eased);
    }
}
