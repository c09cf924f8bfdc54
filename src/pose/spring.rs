//! Joints that swing: hair, tails and cloaks.
//!
//! The end of each bone is a particle in the world, kept at the bone's length and pulled towards the direction that the
//! animation gives the bone. A tick is cut into short steps, through which the animation and the colliders
//! move in straight lines, so the swing is the same at any tick rate and stable at any stiffness.

use glam::{DAffine3, DQuat, DVec3};

use super::chain::{Link, above, arc};
use super::{Pose, Skeleton};

const STEPS_A_SECOND: f64 = 240.0;
/// A longer tick takes longer steps.
const MOST_STEPS: f64 = 64.0;
/// Damping for each unit of stiffness, in seconds. Each bone drives the next, so without it a stiff chain would ring.
const FRICTION: f64 = 0.005;
/// An actor has been teleported if it is further from where it was heading than this share of its size (at least a
/// metre), or has turned further than this, and no plausible speed could account for that.
const LEAP: (f64, f64) = (0.25, 1.0);
const PLAUSIBLE_SPEED: (f64, f64) = (15.0, 20.0);

/// One tick of a spring.
pub(crate) struct Swing<'a> {
    /// From model space to the world, and the rotation in that.
    pub frame: (DAffine3, DQuat),
    /// How tall the actor is in the world.
    pub height: f64,
    pub dt: f64,
    /// The acceleration for each metre off the animated place, in 1/s².
    pub stiffness: f64,
    /// The acceleration for each m/s off the animated velocity, in 1/s.
    pub damping: f64,
    pub gravity: DVec3,
    /// Centres and radii, in the world.
    pub spheres: &'a [(DVec3, f64)],
    pub weight: f64,
}

/// What a swinging subtree carries from one tick to the next.
#[derive(Clone, Debug)]
pub(crate) struct Springs {
    /// Parents come first.
    bones: Vec<Bone>,
    centres: Vec<DVec3>,
    /// `None` before the first tick.
    carrier: Option<Carrier>,
}

/// How the actor was moving.
#[derive(Clone, Copy, Debug)]
struct Carrier {
    position: DVec3,
    rotation: DQuat,
    velocity: DVec3,
    leapt: bool,
}

#[derive(Clone, Debug, Default)]
struct Bone {
    node: usize,
    parent: Option<usize>,
    /// Where it ends, in its own space.
    own_end: DVec3,
    /// From its own space to the world.
    matrix: DAffine3,
    /// Its two ends as animated, in the last tick and in this one.
    animated: [[DVec3; 2]; 2],
    start: DVec3,
    end: DVec3,
    velocity: DVec3,
}

impl Bone {
    fn animated_at(&self, share: f64) -> [DVec3; 2] {
        [0, 1].map(|end| self.animated[0][end].lerp(self.animated[1][end], share))
    }
}

impl Springs {
    /// For `root` and every node below it, at rest in whatever pose its first tick has.
    pub fn new(skeleton: &Skeleton, root: usize) -> Self {
        let mut bones = vec![Bone { node: root, ..Bone::default() }];
        let mut next = 0;
        while let Some(children) = bones.get(next).map(|bone| skeleton.children(bone.node)) {
            bones.extend(children.iter().map(|&node| Bone { node, parent: Some(next), ..Bone::default() }));
            next += 1;
        }
        Self { bones, centres: Vec::new(), carrier: None }
    }

    pub fn root(&self) -> usize {
        self.bones[0].node
    }

    /// Makes the next tick start from the animated pose.
    pub fn calm(&mut self) {
        self.carrier = None;
    }

    pub fn swing(&mut self, skeleton: &Skeleton, pose: &mut Pose, swing: &Swing<'_>) {
        let base = swing.frame.0 * above(skeleton, pose, self.root());
        self.read(skeleton, pose, base);
        if self.carrier.is_none() || self.centres.len() != swing.spheres.len() {
            self.centres.clear();
            self.centres.extend(swing.spheres.iter().map(|sphere| sphere.0));
        }
        let (position, rotation) = (swing.frame.0.translation, swing.frame.1);
        let still = Carrier { position, rotation, velocity: DVec3::ZERO, leapt: false };
        self.carrier = Some(match self.carrier {
            Some(before) => self.follow(before, still, swing),
            None => {
                self.bones.iter_mut().for_each(|bone| (bone.end, bone.velocity) = (bone.animated[1][1], DVec3::ZERO));
                self.bones.iter_mut().for_each(|bone| bone.animated[0] = bone.animated[1]);
                self.step(swing, 1.0, 0.0);
                still
            }
        });
        let steps = (swing.dt * STEPS_A_SECOND - 1e-6).ceil().clamp(1.0, MOST_STEPS);
        (1..=steps as u32).for_each(|step| self.step(swing, f64::from(step) / steps, swing.dt / steps));
        self.centres.iter_mut().zip(swing.spheres).for_each(|(centre, sphere)| *centre = sphere.0);
        if self.bones.iter().all(|bone| bone.end.is_finite() && bone.velocity.is_finite()) {
            self.write(pose, base, swing.weight);
        } else {
            self.calm();
        }
    }

    /// Finds where the animation has each bone.
    fn read(&mut self, skeleton: &Skeleton, pose: &Pose, base: DAffine3) {
        for index in 0..self.bones.len() {
            let parent = self.bones[index].parent.map_or(base, |parent| self.bones[parent].matrix);
            let bone = &mut self.bones[index];
            let children = skeleton.children(bone.node);
            let sum: DVec3 = children.iter().map(|&child| pose.translation(child).as_dvec3()).sum();
            bone.own_end = if sum.length_squared() > 1e-12 {
                sum / children.len() as f64
            } else {
                // The last joint has skin beyond it, and is taken to go on as the bone before it did.
                let rest = skeleton.rest()[bone.node];
                let onward = (rest.rotation.conjugate() * rest.translation / rest.scale).as_dvec3();
                if onward.is_finite() { onward } else { DVec3::ZERO }
            };
            bone.matrix = parent * Link::new(pose, bone.node).matrix();
            bone.animated = [bone.animated[1], [bone.matrix.translation, bone.matrix.transform_point3(bone.own_end)]];
        }
    }

    /// Takes the particles along with an actor that has been teleported, or moved while its time stands still.
    fn follow(&mut self, before: Carrier, now: Carrier, swing: &Swing<'_>) -> Carrier {
        let (dt, moved, turn) = (swing.dt, now.position - before.position, now.rotation * before.rotation.conjugate());
        let strayed = moved.distance(before.velocity * dt) / swing.height.max(1.0);
        let turned = 2.0 * libm::atan2(turn.xyz().length(), turn.w.abs());
        if dt > 0.0 && strayed <= LEAP.0.max(PLAUSIBLE_SPEED.0 * dt) && turned <= LEAP.1.max(PLAUSIBLE_SPEED.1 * dt) {
            return Carrier { velocity: moved / dt, ..now };
        }
        // Two leaps running are a new speed.
        let velocity = if before.leapt && dt > 0.0 { moved / dt } else { turn * before.velocity };
        let carry = |point: DVec3| now.position - velocity * dt + turn * (point - before.position);
        for bone in &mut self.bones {
            (bone.end, bone.animated[0]) = (carry(bone.end), bone.animated[0].map(carry));
            bone.velocity = velocity + turn * (bone.velocity - before.velocity);
        }
        self.centres.iter_mut().zip(swing.spheres).for_each(|(centre, sphere)| *centre = sphere.0 - velocity * dt);
        Carrier { velocity, leapt: dt > 0.0, ..now }
    }

    /// Moves on by `seconds`, to `share` of the way through the tick.
    fn step(&mut self, swing: &Swing<'_>, share: f64, seconds: f64) {
        // Only a stiffness that the step is too long for is softened much.
        let stiffness = swing.stiffness / (1.0 + seconds * seconds * swing.stiffness);
        let damping = swing.damping + stiffness * FRICTION;
        for index in 0..self.bones.len() {
            let [from, to] = self.bones[index].animated_at(share);
            let start = self.bones[index].parent.map_or(from, |parent| {
                let parent = &self.bones[parent];
                let [parent_from, parent_to] = parent.animated_at(share);
                if from == parent_to {
                    return parent.end;
                }
                parent.start + arc(parent_to - parent_from, parent.end - parent.start) * (from - parent_from)
            });
            let (bone, length) = (&mut self.bones[index], from.distance(to));
            let mut end = bone.end;
            if seconds > 0.0 {
                let pace = (bone.animated[1][1] - bone.animated[0][1]) / swing.dt;
                let wanted = start + to - from - pace * seconds;
                let pull = (wanted - end) * stiffness + pace * damping + swing.gravity;
                end += (bone.velocity + pull * seconds) * (seconds / (1.0 + seconds * damping));
            }
            let mut direction = (end - start).normalize_or((to - from).normalize_or_zero());
            for (before, (centre, radius)) in self.centres.iter().zip(swing.spheres) {
                direction = clear_of(before.lerp(*centre, share) - start, *radius, direction, length);
            }
            end = start + direction * length;
            if seconds > 0.0 {
                bone.velocity = (end - bone.end) / seconds;
            }
            (bone.start, bone.end) = (start, end);
        }
    }

    /// Turns each joint to lie along its particles.
    fn write(&mut self, pose: &mut Pose, base: DAffine3, weight: f64) {
        for index in 0..self.bones.len() {
            let parent = self.bones[index].parent.map_or(base, |parent| self.bones[parent].matrix);
            let bone = &mut self.bones[index];
            let mut link = Link::new(pose, bone.node);
            link.point(bone.own_end, parent.matrix3.inverse() * (bone.end - bone.start));
            link.store(pose, weight);
            bone.matrix = parent * link.matrix();
        }
    }
}

/// The nearest direction in which a bone from the origin ends outside a sphere.
fn clear_of(centre: DVec3, radius: f64, direction: DVec3, length: f64) -> DVec3 {
    let distance = centre.length();
    if (direction * length).distance_squared(centre) >= radius * radius || distance * length == 0.0 {
        return direction;
    }
    let axis = centre / distance;
    let cos = ((length * length + distance * distance - radius * radius) / (2.0 * length * distance)).clamp(-1.0, 1.0);
    let across =
        direction.reject_from_normalized(axis).try_normalize().unwrap_or_else(|| axis.any_orthonormal_vector());
    axis * cos + across * (1.0 - cos * cos).sqrt()
}
