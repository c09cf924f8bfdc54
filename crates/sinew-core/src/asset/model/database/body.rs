//! Samples the parts of a body that matching looks at, and finds the frames that can't be used.

use std::ops::Range;

use glam::{Affine3A, Vec3};

use crate::asset::edit::rest_position;
use crate::asset::{Clip, Legs, Rig};
use crate::error::{Error, Result, ensure};
use crate::exact::ExactAffine;
use crate::pose::{Kernels, Pose, model_matrices};

/// A limb has jumped, as where two takes are joined, if a frame's step differs from both its neighbours' by this many
/// body sizes.
const MAX_JUMP: f32 = 0.35;
/// A clip is a cycle if every part ends within this many body sizes of where it started, relative to the hips.
const MAX_SEAM: f32 = 0.015;

/// The nodes of a rig that are sampled.
pub(super) struct Body<'a> {
    rig: &'a Rig,
    pub legs: &'a Legs,
    /// A length to judge distances by: about the height of a person's hips.
    pub size: f32,
    pub hips: usize,
    /// A humanoid's upper arms, forearms and hands, each as left and right.
    arms: Option<[[usize; 2]; 3]>,
    /// The direction of the character's left in the space of the hips, and in that of the motion joint.
    lefts: [Vec3; 2],
}

/// A body at one time, in model space.
#[derive(Clone, Default)]
pub(super) struct Sample {
    pub hips: Vec3,
    /// The motion joint's offset from its rest position.
    pub root: Vec3,
    /// The way that the body faces, and the way that the motion joint does, in radians.
    pub headings: [f64; 2],
    /// Each leg's ankle and ball.
    pub feet: smallvec::SmallVec<[[Vec3; 2]; 2]>,
    hands: [Vec3; 2],
    is_t_pose: bool,
}

impl<'a> Body<'a> {
    pub fn new(rig: &'a Rig) -> Result<Self> {
        let no_legs = || format!("motion matching needs a model with legs, and {} has none", rig.file.path.display());
        let legs = rig.legs().map_err(|_| Error::new(no_legs()))?;
        ensure!(legs.legs.len() >= 2, "motion matching needs a model with at least two legs");
        let (anatomy, standing) = (&rig.file.anatomy, rig.file.anatomy.reference(&rig.file));
        let role = |name: String| anatomy.roles.iter().find(|(role, _)| *role == name).map(|&(_, node)| node);
        let pair = |part: &str| Some([role(format!("left_{part}"))?, role(format!("right_{part}"))?]);
        let arms = || Some([pair("upper_arm")?, pair("lower_arm")?, pair("hand")?]);
        let hips = legs.links.node(legs.hips);
        let left = |node: usize| standing.rest_matrix(node).exact_inverse().transform_vector3(Vec3::X);
        let lefts = [hips, anatomy.motion_joint].map(left);
        Ok(Self { rig, legs, size: legs.size.max(0.8 * rig.middle_height), hips, arms: arms(), lefts })
    }

    /// The balls of the feet, and a humanoid's hands.
    pub fn extremities(&self) -> impl Iterator<Item = usize> {
        let balls = self.legs.legs.iter().map(|leg| self.legs.links.node(leg.ball));
        balls.chain(self.arms.into_iter().flat_map(|[.., hands]| hands))
    }

    /// A humanoid's forearms.
    pub fn forearms(&self) -> impl Iterator<Item = usize> {
        self.arms.into_iter().flat_map(|[_, forearms, _]| forearms)
    }

    /// Samples a clip at each of these times in it.
    pub fn sample(&self, clip: &Clip, times: impl Iterator<Item = f64>) -> Vec<Sample> {
        let (mut pose, mut matrices, kernels) = (Pose::default(), Vec::new(), Kernels::detect());
        let sample = |time: f64| {
            kernels.sample(&clip.animation.packed, time as f32, &self.rig.rest, &mut pose);
            model_matrices(self.rig.skeleton(), &pose, &mut matrices);
            self.read(&matrices)
        };
        times.map(sample).collect()
    }

    fn read(&self, matrices: &[Affine3A]) -> Sample {
        let at = |node: usize| Vec3::from(matrices[node].translation);
        let (links, root) = (&self.legs.links, self.rig.file.anatomy.motion_joint);
        let heading = |left: Vec3| libm::atan2(f64::from(-left.z), f64::from(left.x));
        let mut left = matrices[self.hips].transform_vector3(self.lefts[0]);
        let (mut hands, mut is_t_pose) = ([at(self.hips); 2], false);
        if let Some([shoulders, elbows, wrists]) = self.arms {
            // The hips and the shoulders twist against each other, so together they hardly sway.
            let thighs = [0, 1].map(|side| links.node(self.legs.legs[side].joints[0].link));
            let across = |[left, right]: [usize; 2]| (at(left) - at(right)).normalize_or_zero();
            (left, hands) = (across(thighs) + across(shoulders), wrists.map(at));
            is_t_pose = [(0, 1.0), (1, -1.0)].into_iter().all(|(side, sign)| {
                let [shoulder, elbow, wrist] = [shoulders, elbows, wrists].map(|pair| at(pair[side]));
                let length = shoulder.distance(elbow) + elbow.distance(wrist);
                (wrist - shoulder).dot(across(shoulders)) * sign > 0.9 * length
            });
        }
        Sample {
            hips: at(self.hips),
            root: at(root) - rest_position(self.rig.skeleton(), root),
            headings: [heading(left), heading(matrices[root].transform_vector3(self.lefts[1]))],
            feet: self.legs.legs.iter().map(|leg| [leg.ankle, leg.ball].map(|link| at(links.node(link)))).collect(),
            hands,
            is_t_pose,
        }
    }

    /// Whether the last sample has the first one's pose.
    pub fn is_cycle(&self, samples: &[Sample]) -> bool {
        let (first, last) = (&samples[0], &samples[samples.len() - 1]);
        let turn = first.headings[0] - last.headings[0];
        let is_alike = |(start, end): (Vec3, Vec3)| {
            let (start, end) = (start - first.hips.with_y(0.0), end - last.hips.with_y(0.0));
            let flat = super::stretch::turned(glam::DVec2::new(end.x.into(), end.z.into()), turn).as_vec2();
            start.distance(Vec3::new(flat.x, end.y, flat.y)) < MAX_SEAM * self.size
        };
        first.points().into_iter().zip(last.points()).all(is_alike)
    }

    /// The runs of samples that have no jump in them, and no T-pose such as many takes start with.
    pub fn unbroken(&self, samples: &[Sample]) -> Vec<Range<usize>> {
        let steps: Vec<[Vec3; 5]> = samples
            .windows(2)
            .map(|pair| std::array::from_fn(|point| pair[1].points()[point] - pair[0].points()[point]))
            .collect();
        let jumps = |step: usize| {
            let neighbours = [step.wrapping_sub(1), step + 1].map(|other| steps.get(other));
            let is_odd = |point: usize| {
                neighbours
                    .iter()
                    .flatten()
                    .all(|other| other[point].distance(steps[step][point]) > MAX_JUMP * self.size)
            };
            (0..5).any(is_odd)
        };
        let mut runs: Vec<Range<usize>> = Vec::new();
        for index in (0..samples.len()).filter(|&index| !samples[index].is_t_pose) {
            match runs.last_mut() {
                Some(run) if run.end == index && !jumps(index - 1) => run.end += 1,
                _ => runs.push(index..index + 1),
            }
        }
        runs
    }
}

impl Sample {
    fn points(&self) -> [Vec3; 5] {
        [self.hips, self.feet[0][0], self.feet[1][0], self.hands[0], self.hands[1]]
    }

    /// Whether every number is finite, and small enough to square.
    pub fn is_sound(&self) -> bool {
        let points = self.points().into_iter().chain(self.feet.iter().flatten().copied()).chain([self.root]);
        points.into_iter().all(|point| point.length() < 1e7) && self.headings.iter().all(|it| it.is_finite())
    }
}
