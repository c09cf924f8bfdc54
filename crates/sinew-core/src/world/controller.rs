//! A character controller's settings and state.
//!
//! The core knows no geometry, so it only gathers the travel that a controller is asked for. Whoever owns the ground
//! takes that travel after [`advance`](super::AnimationWorld::advance), collides it, and moves the actor.

use glam::{DQuat, DVec3};

use super::{Actor, SupportId, finite};
use crate::error::{Result, ensure};
use crate::options;

/// The smallest and largest radius or height of a capsule, in metres.
const MIN_SIZE: f64 = 0.001;
const MAX_SIZE: f64 = 10_000.0;

options! {
    saved:
    /// The settings of a character controller.
    pub struct ControllerOptions {
        /// The capsule's radius in metres. By default it is fitted to the model, and follows the actor's scale.
        radius: f64,
        /// The capsule's whole height in metres, up from the actor's position. By default it is fitted too.
        height: f64,
        /// The highest step that it walks up or down, in metres; 0.3 by default.
        step: f64,
        /// The steepest slope that it stands on, in radians; 50° by default.
        slope: f64,
        /// How fast it gathers speed downwards, in m/s²; 9.81 by default.
        gravity: f64,
        /// While this is false, the actor moves as if it had no controller. True by default.
        enabled: bool,
    }
}

impl ControllerOptions {
    /// Fails if an option is out of its range.
    pub fn check(&self) -> Result<()> {
        for (name, size) in [("radius", self.radius), ("height", self.height)] {
            let size = size.unwrap_or(MIN_SIZE);
            ensure!(
                (MIN_SIZE..=MAX_SIZE).contains(&size),
                "{name} must be from {MIN_SIZE} to {MAX_SIZE} m, and is {size}"
            );
        }
        let [step, slope, gravity] = [self.step, self.slope, self.gravity].map(Option::unwrap_or_default);
        ensure!(step >= 0.0 && step.is_finite(), "step must be 0 or more, and is {step}");
        ensure!(
            (0.0..=std::f64::consts::FRAC_PI_2).contains(&slope),
            "slope is in radians, from 0 to π/2, and can't be {slope}"
        );
        ensure!(
            (0.0..=1e6).contains(&gravity),
            "gravity is a downward pull, from 0 to 1e6 m/s², and can't be {gravity}"
        );
        Ok(())
    }
}

/// A capsule that an actor's movement passes through, so that it collides.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Controller {
    options: ControllerOptions,
    /// What the code that moves it keeps from tick to tick.
    pub state: ControllerState,
}

/// Where a controller is in its movement.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct ControllerState {
    /// The travel that is yet to be made, in the world.
    pub travel: DVec3,
    /// What [`Controller::move_by`] has been given, before time scales. It is not yet part of `travel`.
    pub moves: DVec3,
    /// The upward speed of a jump that is yet to start.
    pub jump: Option<f64>,
    /// How fast a jump or a fall is taking it upwards.
    pub vertical_speed: f64,
    /// How it moved in the last tick, apart from what it rides.
    pub velocity: DVec3,
    /// The level velocity of the platform that it left, which it keeps until it lands.
    pub drift: DVec3,
    /// Whether it stands on something.
    pub is_grounded: bool,
    /// The normal of what it stands on.
    pub normal: DVec3,
    /// Its place on what it stands on, if that can move.
    pub foothold: Option<Foothold>,
    /// Where the last tick left the actor. An actor that is anywhere else has been teleported.
    pub left_at: Option<DVec3>,
    /// The height of the capsule's bottom. The actor's own height follows it smoothly.
    pub height: f64,
    /// How far above that the highest ground within its radius is.
    pub stance: f64,
    /// The capsule's height in the last tick, which a low ceiling may have kept below its setting.
    pub stature: Option<f64>,
    /// Whether a motion warp moved it in the last tick.
    pub is_warping: bool,
    /// While its middle is well out over a drop, the level direction away from the edge. Otherwise zero.
    pub overhang: DVec3,
    /// Whether it was restored since the last tick, so that the ground may have moved around it.
    pub is_restored: bool,
}

impl ControllerState {
    /// Adds the `moves` to the `travel`. `time_scale` is the world's times the actor's.
    pub fn gather_moves(&mut self, time_scale: f64) {
        let travel = self.travel + std::mem::take(&mut self.moves) * time_scale;
        if travel.is_finite() {
            self.travel = travel;
        }
    }
}

/// A place on a part of the ground that can move.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Foothold {
    /// The part of the ground.
    pub support: SupportId,
    /// The place, in the support's frame.
    pub local: DVec3,
    /// Where that was in the world, in the last tick.
    pub point: DVec3,
    /// The support's rotation then.
    pub rotation: DQuat,
}

impl Controller {
    /// The default [`step`](ControllerOptions::step).
    pub const STEP: f64 = 0.3;
    /// The default [`slope`](ControllerOptions::slope).
    pub const SLOPE: f64 = 50_f64.to_radians();
    /// The default [`gravity`](ControllerOptions::gravity).
    pub const GRAVITY: f64 = 9.81;

    /// The options that have been given.
    pub fn options(&self) -> &ControllerOptions {
        &self.options
    }

    /// Replaces all of the options. Those that are not set go back to their defaults.
    pub fn set_options(&mut self, options: ControllerOptions) -> Result<()> {
        options.check()?;
        self.options = options;
        Ok(())
    }

    /// The highest step that it walks up or down, in metres.
    pub fn step(&self) -> f64 {
        self.options.step.unwrap_or(Self::STEP)
    }

    /// The steepest slope that it stands on, in radians.
    pub fn slope(&self) -> f64 {
        self.options.slope.unwrap_or(Self::SLOPE)
    }

    /// How fast it gathers speed downwards, in m/s².
    pub fn gravity(&self) -> f64 {
        self.options.gravity.unwrap_or(Self::GRAVITY)
    }

    /// Whether it collides and falls.
    pub fn is_enabled(&self) -> bool {
        self.options.enabled != Some(false)
    }

    /// Whether it stood on something at the end of the last tick, and has not been told to jump since. A teleport
    /// counts only from the next tick; `sinew::World::footing` sees it at once.
    pub fn is_grounded(&self) -> bool {
        self.is_enabled() && self.state.is_grounded && self.state.jump.is_none_or(|speed| speed <= 0.0)
    }

    /// The unit normal of the ground that it stands on, or straight up in the air.
    pub fn normal(&self) -> DVec3 {
        if self.is_grounded() { self.state.normal } else { DVec3::Y }
    }

    /// How fast a jump or a fall is taking it upwards, in metres a second.
    pub fn vertical_speed(&self) -> f64 {
        self.state.jump.unwrap_or(self.state.vertical_speed)
    }

    /// How it really moved in the last tick, in metres a second of the actor's own time. What it rides is left out, and
    /// so are teleports.
    pub fn velocity(&self) -> DVec3 {
        self.state.velocity
    }

    /// Adds to the travel of the next move, in metres along the world's axes. The world's and the actor's time scales
    /// slow it down, as they do root motion.
    pub fn move_by(&mut self, delta: DVec3) -> Result<()> {
        self.state.moves = finite(self.state.moves + delta, "move")?;
        Ok(())
    }

    /// Sets its upward speed, in metres a second, whether or not it is on the ground.
    pub fn jump(&mut self, speed: f64) -> Result<()> {
        ensure!(speed.abs() <= 1e6, "a jump's speed is at most 1e6 m/s, and can't be {speed}");
        self.state.jump = Some(speed);
        Ok(())
    }
}

impl Actor {
    /// The actor's character controller, if it has one.
    pub fn controller(&self) -> Option<&Controller> {
        self.controller.as_deref()
    }

    /// Borrows the actor's character controller, to move it or change it.
    pub fn controller_mut(&mut self) -> Option<&mut Controller> {
        self.controller.as_deref_mut()
    }

    /// Gives the actor a controller, or updates the options that are given. This is for code that moves controllers
    /// itself: with a `sinew::World`, call its `controller`.
    pub fn declare_controller(&mut self, options: &ControllerOptions) -> Result<()> {
        options.check().map_err(|error| error.during("controller"))?;
        self.controller.get_or_insert_default().options.merge(options);
        Ok(())
    }

    /// Takes the actor's controller away, if it has one.
    pub fn remove_controller(&mut self) {
        if self.controller.take().is_some() {
            self.set_airborne(false);
        }
    }

    /// The radius and height that the model needs at the actor's scale, in metres.
    pub fn fitted_size(&self) -> (f64, f64) {
        let ((radius, height), scale) = (self.model.rig.standing_size(), self.scale().abs());
        let limited = |size: f64| size.clamp(MIN_SIZE, MAX_SIZE);
        (limited(f64::from(radius) * scale.x.max(scale.z)), limited(f64::from(height) * scale.y))
    }

    /// The radius and height of the controller's capsule, in metres. The radius is at most half the height.
    pub fn controller_size(&self) -> Option<(f64, f64)> {
        let ControllerOptions { radius, height, .. } = self.controller()?.options;
        let (fitted_radius, fitted_height) = self.fitted_size();
        let radius = radius.unwrap_or(fitted_radius);
        let height = height.unwrap_or(fitted_height.max(2.0 * radius));
        Some((radius.min(height / 2.0), height))
    }

    /// Call after restoring a saved state. A controller that was declared since the save is kept, and starts from rest.
    /// One that was removed since stays removed.
    pub(super) fn adopt_newer_controller(&mut self, newer: Option<Box<Controller>>) {
        match (&mut self.controller, newer) {
            (_, None) => self.remove_controller(),
            // What it stood on is not restored, and the way that has gone since the save is no ride.
            (Some(saved), Some(_)) => (saved.state.foothold, saved.state.is_restored) = (None, true),
            (None, Some(newer)) => {
                self.controller = Some(Box::new(Controller { state: ControllerState::default(), ..*newer }));
            }
        }
    }

    /// Moves the actor by root motion, or leaves that to its controller.
    #[inline]
    pub(super) fn displace(&mut self, delta: DVec3) {
        match &mut self.controller {
            Some(controller) if controller.is_enabled() && self.attachment.is_none() => {
                controller.state.travel += delta
            }
            _ => self.placement.position += delta,
        }
    }
}
