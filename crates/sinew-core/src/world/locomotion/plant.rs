//! Bends an actor's steps and plants its feet: reads the legs from the pose, places each foot, moves the hips, and
//! solves the legs.

use glam::{Affine3A, DAffine3, DQuat, DVec3, FloatExt, Quat, Vec3, Vec3Swizzles};

use super::Feet;
use super::body::Body;
use super::foot::{Animated, Foot, Landing, Placed, Tick, about_y};
use super::footing::{ABOVE, Footing};
use super::hips::{Hips, Limb};
use super::steps::{FootSteps, Steps};
use super::stride::StepWarp;
use crate::animator::{ActorId, Animator};
use crate::asset::{Leg, Legs, contact_height};
use crate::exact::ExactRotation;
use crate::pose::{JointLimit, LegGoal, LegSolver, LimitGuard, LooseScratch, Pose, limit_of};
use crate::world::attach::{Frame, compose};
use crate::world::limits::Limits;
use crate::world::{Actor, Ground};

/// Under a controller, feet take steps of at least this many leg sizes, and this share more than its `step`.
const MIN_STEP: f64 = 0.2;
const STEP_MARGIN: f64 = 1.1;
/// The hips ease down before a leg is straighter than the first share of its length, and never let it pass the second.
const EASY_STRETCH: f64 = 0.95;
const MAX_STRETCH: f64 = 0.985;
/// Feet are not held while the hips are under this share of their standing height, as when the actor lies or rolls.
const LYING: f32 = 0.25;
/// The share of the legs' turn that the hips make. The thighs make the rest.
const HIPS_TURN: f64 = 0.6;
/// The share of a held foot's twist that its knee follows.
const KNEE_TWIST: f64 = 0.6;
/// Clips that take steps are followed from about this share of the blend.
const MIN_STEPPING: f64 = 0.1;

/// One thread's working memory.
#[derive(Default)]
pub(in crate::world) struct PlantScratch {
    guard: LimitGuard,
    loose: LooseScratch,
    frames: Vec<Affine3A>,
    steps: Vec<FootSteps>,
    limbs: Vec<Limb>,
}

/// One actor's legs in this tick.
struct Planting<'a> {
    actor: ActorId,
    legs: &'a Legs,
    frames: &'a [Affine3A],
    to_world: DAffine3,
    rotation: DQuat,
    /// The actor's scale along its up axis.
    scale: f64,
    dt: f64,
    /// How many ticks `dt` is. The clips tell only of the last.
    ticks: f32,
    weight: f64,
    /// The highest step that the actor's controller climbs, if it has one.
    step: Option<f64>,
    warp: Option<StepWarp>,
    /// The turns of the hips and of the feet that `warp` asks for, in model space.
    hips_turn: Quat,
    feet_turn: Quat,
}

impl Actor {
    #[inline(never)]
    pub(in crate::world) fn plant_feet(&mut self, dt: f64, ground: &dyn Ground, scratch: &mut PlantScratch) {
        let (dt, ticks) = (self.own_time(dt), self.ticks_for_feet());
        let step = self.controller().filter(|controller| controller.is_enabled()).map(|controller| controller.step());
        let has_fallen = self.has_fallen();
        let Some(locomotion) = self.locomotion.as_deref_mut() else { return };
        let Some(feet) = locomotion.feet.as_deref_mut() else { return };
        let warp = locomotion.stride.as_ref().and_then(|stride| stride.warp());
        let weight_of = |weight| self.animator.slots.amount(weight).clamp(0.0, 1.0);
        let weight =
            weight_of(locomotion.stride.as_ref().filter(|_| !feet.is_declared).map_or(&feet.weight, |it| it.weight()));
        let weight = feet.held_weight.map_or(weight, |held| f64::from(held.clamp(0.0, 1.0)));
        let parent = locomotion.parent.as_deref().filter(|_| self.attachment.is_some());
        let (to_world, rotation) =
            parent.map_or_else(|| self.placement.frame(), |parent| compose(*parent, self.placement.frame()));
        let scale = to_world.matrix3.y_axis.length();
        let is_upright = to_world.matrix3.y_axis.y > 0.1 * scale && to_world.matrix3.determinant().is_normal();
        let Some(legs) = feet.legs.take_if(|_| is_upright && !has_fallen && (weight > 0.0 || warp.is_some())) else {
            return feet.states.clear();
        };

        let (skeleton, PlantScratch { guard, loose, frames, steps, limbs }) = (self.model.rig.skeleton(), scratch);
        let limits = Limits::in_force(&self.limits, &self.model.rig);
        // The legs' solver keeps to the default limits by itself.
        guard.record(skeleton, &self.pose, if self.limits.is_some() { limits } else { &[] });
        let has_loose_nodes = !skeleton.loose_nodes().is_empty();
        if has_loose_nodes {
            loose.join(skeleton, &mut self.pose);
        }
        legs.links.walk(&self.pose, if warp.is_some() { legs.links.len() } else { legs.leg_links }, frames);
        let turn =
            |share: f64| warp.map_or(Quat::IDENTITY, |warp| about_y(libm::tan(warp.turn * share / 2.0)).as_quat());
        let (hips_turn, feet_turn) = (turn(HIPS_TURN), turn(1.0));
        let planting = Planting {
            actor: self.id,
            legs: &legs,
            frames,
            to_world,
            rotation,
            scale,
            dt,
            ticks,
            weight,
            step,
            warp,
            hips_turn,
            feet_turn,
        };
        planting.place_feet(feet, &self.animator, (ground, parent), locomotion.stride.is_some(), (steps, limbs));
        let hips = Hips {
            position: planting.in_world(planting.at(legs.hips)),
            forward: to_world.matrix3.z_axis,
            floor: to_world.translation.y + f64::from(legs.floor) * scale,
            size: f64::from(legs.size) * scale,
            weight,
            dt,
        };
        let (shift, pitch) = hips.place(&mut feet.body, limbs);
        planting.write(&mut self.pose, limbs, shift, pitch, limits);
        guard.enforce(&mut self.pose, limits);
        if has_loose_nodes {
            loose.scatter(skeleton, &mut self.pose);
        }
        // A pose that is not finite must not spoil the ticks after it.
        if weight == 0.0 || !shift.is_finite() {
            feet.states.clear();
        }
        feet.legs = Some(legs);
    }
}

impl Planting<'_> {
    fn at(&self, link: usize) -> Vec3 {
        self.frames[link].translation.into()
    }

    fn in_world(&self, point: Vec3) -> DVec3 {
        self.to_world.transform_point3(point.as_dvec3())
    }

    /// A foot's offset from its hip, after the stride has bent the step.
    fn bent(&self, offset: Vec3) -> Vec3 {
        let Some(warp) = &self.warp else { return offset };
        let shear = (warp.shear * offset.xz().as_dvec2()).as_vec2();
        self.feet_turn.rotate(offset) + Vec3::new(shear.x, 0.0, shear.y)
    }

    /// Reads a leg from the pose, and bends its step.
    fn limb(&self, leg: &Leg, steps: &FootSteps, stepping: f64, contact: f64) -> Limb {
        let (mut hip, mut ball, mut ankle) = (self.at(leg.joints[0].link), self.at(leg.ball), self.at(leg.ankle));
        let mut across = self.frames[leg.ankle].transform_vector3(leg.across);
        let ends = leg.joints[1..].iter().map(|joint| joint.link).chain([leg.ankle]);
        let length: f32 = leg.joints.iter().zip(ends).map(|(top, end)| self.at(top.link).distance(self.at(end))).sum();
        let span = hip.distance(ankle);
        if self.warp.is_some() {
            let (hips, to_ball, to_ankle) = (self.at(self.legs.hips), ball - hip, ankle - ball);
            hip = hips + self.hips_turn.rotate(hip - hips);
            ball = hip + self.bent(to_ball);
            (ankle, across) = (ball + self.feet_turn.rotate(to_ankle), self.feet_turn.rotate(across));
        }
        let metres = |length: f32| f64::from(length) * self.scale;
        let reach = |stretch: f64| metres(span).max(stretch * metres(length));
        let forward = self.to_world.transform_vector3(across.cross(Vec3::Y).as_dvec3()).with_y(0.0);
        let lifts = [metres(ball.y - steps.stance.ball), metres(ankle.y - steps.stance.ankle)];
        // A blend with an idle lifts the feet too little to clear the ground, so they are given more.
        let is_blended =
            stepping.smoothstep(MIN_STEPPING, 3.5 * MIN_STEPPING) * (1.0 - stepping).smoothstep(0.0, MIN_STEPPING);
        let min_lift = if is_blended > 0.0 {
            (metres(steps.lift) / stepping).max(0.0).min(2.6 * contact) * is_blended
        } else {
            0.0
        };
        let (ball, height) = (self.in_world(ball), metres(steps.stance.height));
        let animated = Animated {
            hip: self.in_world(hip),
            ball,
            ankle: self.in_world(ankle),
            forward: forward.normalize_or(DVec3::Z),
            lifts,
            min_lift,
            height,
            sole: [metres(leg.arch + leg.heel), metres(leg.toes)],
            reach: reach(MAX_STRETCH),
            landing: None,
        };
        let floor = ball.y - (height + lifts[0]) * self.to_world.matrix3.y_axis.y / self.scale;
        Limb { animated, floor, length: metres(length), easy_reach: reach(EASY_STRETCH), placed: Placed::default() }
    }

    /// Where the clips will land a foot, if most of those that take steps have it in the air.
    fn landing(&self, steps: &FootSteps, stepping: f32, velocity: DVec3) -> Option<Landing> {
        if steps.flying <= 0.5 * stepping.max(MIN_STEPPING as f32) || steps.advance <= 0.0 {
            return None;
        }
        let [progress, advance] = [steps.progress, steps.advance * self.ticks].map(|sum| f64::from(sum / steps.flying));
        let seconds = ((1.0 - progress) / advance * self.dt).min(2.0);
        let way = self.to_world.transform_vector3(self.bent(steps.to_landing).as_dvec3()) + velocity * seconds;
        Some(Landing { way: way.with_y(0.0), progress: [progress - advance, progress] })
    }

    /// Fills `limbs` with each leg, and the place of its foot.
    fn place_feet(
        &self,
        feet: &mut Feet,
        animator: &Animator,
        (ground, parent): (&dyn Ground, Option<&Frame>),
        has_stride: bool,
        (steps, limbs): (&mut Vec<FootSteps>, &mut Vec<Limb>),
    ) {
        let (legs, dt, size) = (self.legs, self.dt, f64::from(self.legs.size) * self.scale);
        let blend = Steps::read(animator, legs, if dt > 0.0 { (1.0 / dt) as f32 * self.ticks } else { 0.0 }, steps);
        let (stepping, contact) = (f64::from(blend.stepping), contact_height(size));
        limbs.clear();
        limbs.extend(legs.legs.iter().zip(&*steps).map(|(leg, steps)| self.limb(leg, steps, stepping, contact)));

        let (position, sunk) = (self.to_world.translation, steps[0].stance.ball - steps[0].stance.height);
        let footing = Footing {
            actor: self.actor,
            ground: (!feet.is_airborne).then_some(ground),
            parent: parent.map(|(matrix, rotation)| (matrix.translation, *rotation)),
            origin: position + DVec3::Y * (f64::from(sunk) * self.scale),
            step: self.step.map_or(ABOVE * size, |step| (STEP_MARGIN * step).max(MIN_STEP * size)),
            size,
        };
        let has_ground = !feet.is_airborne && feet.states.iter().any(|foot| foot.has_ground);
        let climb = feet.body.follow(position, &footing, has_ground, dt).filter(|_| !feet.states.is_empty());
        if climb.is_none() {
            feet.body = Body::new(position);
        }

        // A clip that walks on the spot is meant to slide.
        let tread_speed = f64::from(blend.tread_speed) * self.scale;
        let is_on_the_spot = !has_stride && tread_speed > 0.05 * size && feet.body.peak_speed < 0.1 * tread_speed;
        let is_lying = self.at(legs.legs[0].joints[0].link).y - sunk < LYING * legs.hip_height;
        let tick = Tick {
            dt,
            footing,
            contact,
            up: self.to_world.matrix3.y_axis / self.scale,
            velocity: feet.body.velocity,
            climb: climb.unwrap_or(0.0),
            hips_level: feet.body.lowered_height().filter(|_| legs.legs.len() == 2),
            locks: feet.lock && !feet.is_airborne && !is_on_the_spot && !is_lying,
            matched: blend.matched,
            rolls_on_toes: !legs.spine.is_empty(),
        };
        if climb.is_none() {
            feet.states = limbs.iter().map(|limb| Foot::new(&limb.animated, &tick)).collect();
        }
        let mut lifted = feet.states.iter().filter(|foot| !foot.is_down()).count();
        for ((foot, limb), steps) in feet.states.iter_mut().zip(limbs.iter_mut()).zip(&*steps) {
            limb.animated.landing = self.landing(steps, blend.stepping, tick.velocity);
            if self.step.is_some() {
                foot.avoid_walls(&mut limb.animated, &tick, self.weight);
            }
            let (was_down, may_settle) = (foot.is_down(), stepping < MIN_STEPPING && 2 * lifted + 2 <= legs.legs.len());
            limb.placed = foot.update(&limb.animated, &tick, may_settle && !blend.has_settled);
            lifted += usize::from(was_down && !foot.is_down());
        }
        feet.body.support = feet.states.iter().find(|foot| foot.is_down()).unwrap_or(&feet.states[0]).support;
    }

    /// Moves the hips, and brings each foot to its place.
    fn write(&self, pose: &mut Pose, limbs: &[Limb], shift: f64, pitch: Option<DQuat>, limits: &[JointLimit]) {
        let (legs, links, frames, to_model) = (self.legs, &self.legs.links, self.frames, self.to_world.inverse());
        // A mirror on the actor reverses the sense of a turn, and a scale must not change its size.
        let (unrotate, axes) = (self.rotation.inverse(), self.to_world.matrix3);
        let is_mirrored = (unrotate * (axes.x_axis + axes.z_axis)).xz().min_element() < 0.0;
        let in_model = |turn: DQuat| {
            let mut axis = unrotate * turn.xyz();
            if is_mirrored {
                axis = (to_model.matrix3 * turn.xyz()).normalize_or_zero() * axis.length().copysign(axes.determinant());
            }
            Quat::from_vec4(axis.extend(turn.w).as_vec4())
        };

        let (hips, shift) = (self.at(legs.hips), (to_model.matrix3.y_axis * shift).as_vec3());
        if shift.length_squared() > 1e-14 * legs.size * legs.size {
            links.shift(pose, frames, legs.hips, shift);
        }
        let hips_turn = pitch.map_or(self.hips_turn, |pitch| in_model(pitch) * self.hips_turn);
        if hips_turn != Quat::IDENTITY {
            links.turn(pose, frames, legs.hips, hips_turn);
        }
        if let Some(warp) = self.warp {
            let back = about_y(libm::tan(-warp.turn * HIPS_TURN / (2 * legs.spine.len().max(1)) as f64)).as_quat();
            for &link in &legs.spine {
                links.turn(pose, frames, link, back);
            }
        }
        // The legs are solved where the hips were, which is where their matrices are.
        let (undo, mut solver) = (hips_turn.conjugate(), LegSolver::new(links, frames));
        for (leg, limb) in legs.legs.iter().zip(limbs) {
            let Placed { mut ball, mut turn, twist, roll, .. } = limb.placed;
            if self.weight < 1.0 {
                (ball, turn) = (limb.animated.ball.lerp(ball, self.weight), DQuat::IDENTITY.lerp(turn, self.weight));
            }
            let foot_turn = undo * in_model(turn) * self.feet_turn;
            let ball = hips + undo.rotate(to_model.transform_point3(ball).as_vec3() - shift - hips);
            let ankle = ball + foot_turn.rotate(self.at(leg.ankle) - self.at(leg.ball));
            if let Some(roll) = roll {
                let roll = undo * in_model(DQuat::IDENTITY.lerp(roll, self.weight)) * hips_turn;
                links.turn(pose, frames, leg.ball, foot_turn.conjugate() * roll.conjugate() * foot_turn);
            }
            let knee_twist = (twist * self.weight * KNEE_TWIST) * axes.determinant().signum();
            let knee_turn = about_y(knee_twist).as_quat() * self.hips_turn.conjugate() * self.feet_turn;
            let knee = leg.joints.get(1).and_then(|knee| limit_of(limits, links.node(knee.link))?.fold);
            solver.reach(pose, &leg.joints, leg.ankle, &LegGoal { ankle, foot_turn, knee_turn, knee });
        }
        solver.finish(pose);
    }
}
