//! Stride: makes root motion equal the desired velocity, and works out how the steps must change to match.

use std::f64::consts::PI;

use glam::{DMat2, DVec2, DVec3, DVec4, FloatExt, Vec3Swizzles};

use super::Feet;
use super::ease::{Damped, decay, within};
use super::matched::Matched;
use super::steps::base_clips;
use crate::animator::{ActorId, Amount, Animator, Voice};
use crate::asset::{Clip, Extraction, Looping, Travel};
use crate::error::{Error, Location, Result, ensure};
use crate::options;
use crate::world::{Actor, AnimationWorld};

/// The limits on the rate of steps, and on their length, as factors of the clips' own.
const MIN_RATE: f64 = 0.6;
const MAX_RATE: f64 = 2.0;
const MAX_LENGTH: f64 = 1.25;
/// The most that the legs turn under the body, in radians. The rest is made up by stepping sideways.
const MAX_TURN: f64 = 1.3;
/// The legs walk backwards from this angle between the clips and the travel, and forwards again from the second.
const TO_BACKWARDS: f64 = 1.9;
const TO_FORWARDS: f64 = 1.65;
/// How quickly the steps adapt, per second.
const ADAPT_RATE: f64 = 24.0;
/// How quickly steps are shortened on stairs and slopes, per second, and the steepest grade that counts.
const GRADE_RATE: f64 = 4.0;
const MAX_GRADE: f64 = 0.7;
/// Clips that are slower than this many leg sizes a second hardly step, and are left as they are.
const MIN_PACE: f64 = 0.15;
/// A clip that plays once has a course of its own if it travels this many leg sizes, or turns this many radians.
const OWN_COURSE: f64 = 0.25;
/// A one-shot walks on the spot if its planted feet slide back faster than this many leg sizes a second.
const MIN_TREAD: f64 = 0.45;
/// A loop's pace is its mean over a cycle if that is no longer than this many seconds, and else over one second.
const MAX_CYCLE: f64 = 2.5;
/// A desired velocity that turns by more radians than this in a tick has jumped, and follows no curve.
const MAX_CURVE: f64 = 0.3;

options! {
    /// Options for a stride, which makes an actor follow its desired velocity and facing with the clips that it plays.
    pub struct StrideOptions {
        /// How far root motion is replaced, from 0 to 1. By default 1.
        weight: Amount,
        /// How fast the actor turns to its desired facing, in radians a second. By default 10; with 0 it doesn't turn.
        turn_speed: f64,
        /// The most that its velocity changes, in metres a second each second. By default `None`: it changes at once.
        acceleration: Option<f64>,
        /// The share of a change of pace that is made by the rate of steps, and not by their length. By default 0.5.
        cadence: f64,
    }
}

/// An actor's stride. See [`StrideOptions`].
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Stride {
    /// The script line that declared the stride.
    pub source: Option<Location>,
    weight: Amount,
    turn_speed: f64,
    acceleration: Option<f64>,
    cadence: f64,
    /// True for the stride that a database brings with it, which steers nothing else.
    #[serde(default)]
    is_implied: bool,
    state: State,
}

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
struct State {
    /// The length of the running tick, in the actor's time.
    dt: f64,
    /// The desired velocity in the world, after `acceleration`.
    velocity: DVec2,
    /// The velocity in the world that the last tick's root motion stood for.
    asked: DVec2,
    /// The sine of the angle by which `velocity` turned in the last tick.
    curve: f64,
    /// The factor on the rate of looping playbacks, less 1.
    extra_rate: f64,
    /// The smoothed rise of the ground for each metre of travel.
    grade: f64,
    is_backwards: bool,
    /// The share of the clips that held the actor on the spot in the last tick.
    held: f64,
    turn: Damped<f64>,
    /// The columns of [`StepWarp::shear`].
    shear: Damped<DVec4>,
}

/// How steps are bent, in model space. A foot's offset from its hip is turned, and then has `shear` times itself added.
#[derive(Clone, Copy)]
pub(super) struct StepWarp {
    /// About Y, in radians.
    pub turn: f64,
    /// On x and z.
    pub shear: DMat2,
}

/// What the base layer's clips did in this tick, in model space.
#[derive(Default)]
struct Playing {
    /// The mean velocity that the loops' steps are made for.
    pace: DVec2,
    /// The share of the clips that keep their own course, such as a roll, and their root motion.
    own_share: f64,
    own_travel: Travel,
    /// The same for the one-shots that stay on the spot, such as an attack or a death.
    still_share: f64,
    still_travel: Travel,
    /// Whether the newest playback is such a one-shot.
    stays_still: bool,
}

impl Default for Stride {
    fn default() -> Self {
        let (weight, state) = (Amount::Number(1.0), State::default());
        Self { source: None, weight, turn_speed: 10.0, acceleration: None, cadence: 0.5, is_implied: false, state }
    }
}

impl Stride {
    /// How far root motion is replaced: a number from 0 to 1, or a slot.
    pub fn weight(&self) -> &Amount {
        &self.weight
    }

    /// How fast the actor turns, in radians a second.
    pub fn turn_speed(&self) -> f64 {
        self.turn_speed
    }

    /// The most that the velocity changes in a second, if that is limited.
    pub fn acceleration(&self) -> Option<f64> {
        self.acceleration
    }

    /// The share of a change of pace that is made by the rate of steps.
    pub fn cadence(&self) -> f64 {
        self.cadence
    }

    /// The stride for an actor that plays a database and has none, in a tick of `dt` seconds.
    pub(super) fn implied(dt: f64) -> Box<Self> {
        Box::new(Self {
            is_implied: true,
            weight: 0.0.into(),
            state: State { dt, ..State::default() },
            ..Self::default()
        })
    }

    pub(super) fn is_declared(&self) -> bool {
        !self.is_implied
    }

    pub(super) fn set_weight(&mut self, weight: f64) {
        self.weight = weight.into();
    }

    /// The velocity in the world that the last tick's root motion stood for.
    pub(super) fn asked(&self) -> DVec2 {
        self.state.asked
    }

    pub(super) fn restarted(mut self: Box<Self>) -> Box<Self> {
        self.state = State::default();
        self
    }

    /// How the steps are to be bent, unless that is too little to see.
    pub(super) fn warp(&self) -> Option<StepWarp> {
        let (turn, shear) = (self.state.turn.value, self.state.shear.value);
        (turn.abs() + shear.length_squared().sqrt() > 1e-6)
            .then(|| StepWarp { turn, shear: DMat2::from_cols_array(&shear.to_array()) })
    }

    /// The world velocity for this tick. A desired velocity that turns steadily is followed along its curve, since
    /// following each tick's tangent would spiral outwards.
    fn next_velocity(&mut self, desired: DVec2) -> DVec2 {
        let (before, state) = (self.state.velocity, &mut self.state);
        state.velocity = self.acceleration.map_or(desired, |most| before.move_towards(desired, most * state.dt));
        let [from, to] = [before, state.velocity].map(DVec2::normalize_or_zero);
        let curve = if from.dot(to) > 1.0 - MAX_CURVE * MAX_CURVE / 2.0 { from.perp_dot(to) } else { 0.0 };
        let steady = curve.clamp(state.curve.min(0.0), state.curve.max(0.0));
        state.curve = curve;
        DVec2::new(1.0, steady / 2.0).normalize().rotate(state.velocity)
    }

    /// Adapts the rate, length and direction of steps that are made for `pace`, so that they suit `wanted`.
    fn adapt(&mut self, pace: DVec2, wanted: DVec2, weight: f64, size: f64, can_turn: bool) {
        let state = &mut self.state;
        let own_pace = pace.length() / (1.0 + state.extra_rate);
        let presence = weight * own_pace.smoothstep(0.0, MIN_PACE * size);
        let (mut extra_rate, mut turn, mut shear) = (0.0, 0.0, DMat2::ZERO);
        if presence > 0.0 {
            let ratio = wanted.length() / own_pace;
            // Steps are shorter and quicker up and down stairs.
            let rate = libm::pow(ratio, self.cadence).max(ratio / MAX_LENGTH) * (1.0 + state.grade.abs());
            extra_rate = rate.clamp(MIN_RATE, MAX_RATE) - 1.0;
            let along = pace.normalize();
            let onto = (wanted / pace.length()).clamp_length_max(MAX_LENGTH);
            if can_turn && ratio > 1e-3 {
                let angle = libm::atan2(onto.perp_dot(along), onto.dot(along));
                state.is_backwards = angle.abs() > if state.is_backwards { TO_FORWARDS } else { TO_BACKWARDS };
                let angle = if state.is_backwards { angle - PI.copysign(angle) } else { angle };
                turn = angle.clamp(-MAX_TURN, MAX_TURN) * ratio.smoothstep(0.0, MIN_PACE);
            }
            let (sin, cos) = libm::sincos(state.turn.value);
            let missing = onto - DVec2::new(cos, -sin).rotate(along);
            shear = DMat2::from_cols(missing * along.x, missing * along.y);
        }
        let left = decay(ADAPT_RATE / 2.0 * state.dt);
        state.extra_rate = state.extra_rate * left + extra_rate * presence * (1.0 - left);
        state.turn.settle(turn * presence, ADAPT_RATE, state.dt);
        state.shear.settle(DVec4::from_array(shear.to_cols_array()) * presence, ADAPT_RATE, state.dt);
    }
}

/// Whether a clip that doesn't loop goes somewhere or turns by its own root motion.
fn has_own_course(motion: Extraction<'_>, size: f64) -> bool {
    let whole = motion.travel(0.0, 1.0, Looping::Once);
    whole.position.length() > OWN_COURSE * size || whole.turn.abs() > OWN_COURSE
}

/// Whether a clip is a one-shot that is meant to stay where it is. One that walks on the spot is not.
fn stays_still(animator: &Animator, voice: &Voice, clip: &Clip, size: f64) -> bool {
    if voice.looping != Looping::Once || clip.disables_root_motion() || clip.membership.is_some() {
        return false;
    }
    let motion = animator.root.and_then(|root| root.of(clip));
    let gait = || clip.gait(motion.is_some_and(|motion| motion.in_pose)).filter(|_| voice.span.0 != voice.span.1);
    !motion.is_some_and(|motion| has_own_course(motion, size))
        && gait().is_none_or(|gait| f64::from(gait.tread.length()) < MIN_TREAD * size)
}

impl Playing {
    fn of(animator: &Animator, matched: Matched, has_others: bool, size: f64, dt: f64) -> Self {
        let mut playing =
            Self { pace: matched.paced / dt, own_share: matched.share, own_travel: matched.step, ..Self::default() };
        for (voice, clip, weight) in base_clips(animator).filter(|(_, clip, _)| has_others && clip.membership.is_none())
        {
            let (motion, (from, to)) = (animator.root.and_then(|root| root.of(clip)), voice.span);
            if voice.looping == Looping::Loop {
                let half = if clip.duration() > MAX_CYCLE { 0.5 / clip.duration() } else { 0.5 };
                let travel = motion.map_or(Travel::NONE, |motion| motion.travel(to - half, to + half, Looping::Loop));
                let mean = Travel { position: DVec3::ZERO, turn: -travel.turn / 2.0 }.then(travel);
                let mut cycle = mean.position.xz() / (2.0 * half);
                if cycle.length() < 0.01 * size {
                    // A clip that walks on the spot has a pace all the same.
                    let gait = clip.gait(motion.is_some_and(|motion| motion.in_pose));
                    cycle = gait.map_or(DVec2::ZERO, |gait| gait.tread.xz().as_dvec2() * clip.duration());
                }
                playing.pace += cycle * (weight * (to - from) / dt);
                continue;
            }
            let (share, travel) = if motion.is_some_and(|motion| has_own_course(motion, size)) {
                (&mut playing.own_share, &mut playing.own_travel)
            } else if stays_still(animator, voice, clip, size) {
                (&mut playing.still_share, &mut playing.still_travel)
            } else {
                continue;
            };
            let step = motion.map_or(Travel::NONE, |motion| motion.travel(from, to, voice.looping));
            *share += weight;
            travel.position += step.position * weight;
            travel.turn += step.turn * weight;
        }
        playing.stays_still = playing.still_share > 0.0
            && animator.layers[0].playing().is_some_and(|newest| {
                newest.voices.weighted_clips().any(|(voice, clip)| stays_still(animator, voice, clip, size))
            });
        playing
    }

    /// Lets the one-shots that stay on the spot hold the actor there, and returns their share. `before` is the last
    /// tick's. Nothing holds an actor in the air, and a jump that is fading out doesn't begin to once it has landed.
    fn hold(&mut self, before: f64, is_airborne: bool) -> f64 {
        let held = if self.stays_still { self.still_share } else { self.still_share.min(before) };
        if is_airborne || held <= 0.0 {
            return 0.0;
        }
        self.own_share += held;
        self.own_travel.position += self.still_travel.position * (held / self.still_share);
        self.own_travel.turn += self.still_travel.turn * (held / self.still_share);
        held
    }
}

impl Actor {
    /// The actor's stride, if it has one.
    #[inline]
    pub fn stride(&self) -> Option<&Stride> {
        self.any_stride().filter(|stride| stride.is_declared())
    }

    /// The actor's stride, even if it only comes with a database.
    #[inline]
    pub(in crate::world) fn any_stride(&self) -> Option<&Stride> {
        self.locomotion.as_ref()?.stride.as_deref()
    }

    /// Borrows the stride to change it. Fails if the actor has none.
    pub fn stride_mut(&mut self) -> Result<&mut Stride> {
        let stride = self.locomotion.as_mut().and_then(|locomotion| locomotion.stride.as_deref_mut());
        stride.filter(|stride| stride.is_declared()).ok_or_else(|| Error::removed("stride"))
    }

    /// Removes the stride, so that the clips move the actor as they did.
    pub fn remove_stride(&mut self) {
        if let Some(locomotion) = self.locomotion.as_mut().filter(|locomotion| locomotion.stride.is_some()) {
            locomotion.stride = None;
            locomotion.feet.take_if(|feet| !feet.is_declared);
            self.set_cadence(1.0);
            self.find_root();
        }
    }

    pub(super) fn set_cadence(&mut self, rate: f64) {
        let steers_loops = self.stride().is_some();
        for playback in self.animator.layers[0].entries.iter_mut().filter_map(|entry| entry.playback_mut()) {
            let is_steered =
                playback.matcher.is_some() || (steers_loops && playback.voices.root().looping == Looping::Loop);
            playback.cadence = if is_steered { rate as f32 } else { 1.0 };
        }
    }

    /// Sets the rate of steps for a tick of `dt` seconds, before the playbacks advance.
    #[inline]
    pub(in crate::world) fn begin_stride(&mut self, dt: f64) {
        if let Some(stride) = self.locomotion.as_mut().and_then(|locomotion| locomotion.stride.as_mut()) {
            stride.state.dt = dt;
            let rate = 1.0 + stride.state.extra_rate;
            self.set_cadence(rate);
        }
    }

    /// Replaces this tick's root motion, in `root_delta`, with what is desired.
    #[inline(never)]
    pub(in crate::world) fn steer(&mut self) {
        let weight = self.any_stride().filter(|_| !self.is_warping()).map_or(0.0, |it| self.present_weight(&it.weight));
        let controller = self.controller().filter(|it| it.is_enabled() && it.state.left_at.is_some());
        let is_airborne = controller.is_some_and(|controller| !controller.is_grounded());
        let Some(locomotion) = self.locomotion.as_deref_mut() else { return };
        let Some(stride) = locomotion.stride.as_deref_mut().filter(|stride| stride.state.dt > 0.0) else { return };
        let legs = locomotion.feet.as_ref().and_then(|feet| feet.legs.as_deref());
        let size = legs.map_or(self.model.rig.middle_height, |legs| legs.size).max(f32::MIN_POSITIVE).into();
        let (dt, placement) = (stride.state.dt, &self.placement);
        let matched = Matched::of(&self.animator);
        let mut playing = Playing::of(&self.animator, matched, stride.is_declared(), size, dt);
        stride.state.held = playing.hold(stride.state.held, is_airborne);
        if stride.state.held > 1.0 - 1e-9 {
            // Afterwards the actor accelerates from rest.
            stride.state.velocity = DVec2::ZERO;
        }
        let steered = if stride.is_declared() { (1.0 - playing.own_share).max(0.0) } else { 0.0 };

        let parent = locomotion.parent.as_deref().filter(|_| self.attachment.is_some());
        let in_own_axes = |vector: DVec2| {
            let vector = DVec3::new(vector.x, 0.0, vector.y);
            let vector = parent.map_or(vector, |parent| parent.0.matrix3.inverse() * vector);
            placement.rotation.inverse() * vector
        };
        let velocity = in_own_axes(stride.next_velocity(locomotion.desired_velocity.xz()));
        let wanted = velocity / placement.scale.axes() * steered;
        let facing = in_own_axes(locomotion.desired_facing.unwrap_or(locomotion.desired_velocity).xz()).xz();
        if !wanted.is_finite() || !facing.is_finite() {
            return;
        }
        let grade = locomotion.feet.as_ref().map_or(0.0, |feet| feet.grade().clamp(-MAX_GRADE, MAX_GRADE));
        stride.state.grade = grade + (stride.state.grade - grade) * decay(GRADE_RATE * dt);
        // The legs follow the way that the actor really goes, as when it is stopped by a wall or slides along one.
        let moved = locomotion.feet.as_ref().and_then(|feet| feet.ground_velocity());
        let stray = moved.map_or(DVec3::ZERO, |moved| in_own_axes(moved.xz() - stride.state.asked));
        let real = wanted + matched.step.position / dt + stray / placement.scale.axes();
        stride.adapt(playing.pace, real.xz(), weight, size, legs.is_some_and(|legs| !legs.spine.is_empty()));

        let delta = &mut self.root_delta;
        let position = playing.own_travel.position.with_y(delta.position.y) + wanted * dt;
        if stride.is_declared() {
            delta.position = delta.position.lerp(position, weight);
        }
        let asked = placement.rotation * (delta.position * placement.scale.axes()) / dt;
        stride.state.asked = parent.map_or(asked, |parent| parent.0.matrix3 * asked).xz();
        if stride.turn_speed > 0.0 && stride.is_declared() {
            let most = stride.turn_speed * dt;
            let turn = if facing == DVec2::ZERO { 0.0 } else { within(libm::atan2(facing.x, facing.y), most) };
            delta.turn += (playing.own_travel.turn + turn * steered - delta.turn) * weight;
        }
    }
}

impl AnimationWorld {
    /// Gives an actor a stride, or updates the options given. If any is invalid, nothing changes.
    ///
    /// The actor then moves at its [desired velocity](Actor::set_desired_velocity), and turns to its
    /// [desired facing](Actor::set_desired_facing). The steps of the clips that it plays are turned, lengthened and
    /// quickened to match. A stride turns root motion on and plants the feet, if that has not been done.
    pub fn stride(&mut self, actor: ActorId, options: &StrideOptions) -> Result<()> {
        let velocity = self.walking_velocity(self.actor(actor)?);
        self.actor_mut(actor)?.update_stride(options, velocity).map_err(|error| error.during("stride"))?;
        self.note_parent(actor)
    }

    /// How an actor moved itself in the last tick: in the world, and by its own time. Teleports and whatever it rides
    /// are left out.
    fn walking_velocity(&self, actor: &Actor) -> DVec2 {
        let controller = actor.controller().filter(|it| it.is_enabled() && it.state.left_at.is_some());
        let velocity = match controller.filter(|_| actor.attachment.is_none()) {
            Some(controller) => controller.velocity(),
            None => self.frame(actor).0.transform_vector3(actor.root_delta.position) / actor.last_dt,
        };
        if velocity.is_finite() { velocity.xz() } else { DVec2::ZERO }
    }
}

impl Actor {
    /// A stride that is new starts at `velocity`.
    fn update_stride(&mut self, options: &StrideOptions, velocity: DVec2) -> Result<()> {
        let StrideOptions { ref weight, turn_speed, acceleration, cadence } = *options;
        weight.as_ref().map_or(Ok(()), |weight| weight.check(&self.model))?;
        if let Some(speed) = turn_speed {
            ensure!(speed >= 0.0 && speed.is_finite(), "turn_speed must be 0 or more, and is {speed}");
        }
        if let Some(Some(most)) = acceleration {
            ensure!(most > 0.0 && most.is_finite(), "acceleration must be above 0, and is {most}");
        }
        if let Some(cadence) = cadence {
            ensure!((0.0..=1.0).contains(&cadence), "cadence is from 0 to 1, not {cadence}");
        }
        let locomotion = self.locomotion.get_or_insert_default();
        locomotion.feet.get_or_insert_with(|| Feet::implied(&self.model.rig));
        let is_new = locomotion.stride.as_ref().is_none_or(|stride| stride.is_implied);
        let stride = locomotion.stride.get_or_insert_default();
        if std::mem::take(&mut stride.is_implied) {
            stride.set_weight(1.0);
        }
        if let Some(weight) = weight {
            stride.weight = weight.clone();
        }
        stride.turn_speed = turn_speed.unwrap_or(stride.turn_speed);
        stride.acceleration = acceleration.unwrap_or(stride.acceleration);
        stride.cadence = cadence.unwrap_or(stride.cadence);
        if is_new {
            stride.state.velocity = velocity;
            self.find_root();
        }
        Ok(())
    }
}
