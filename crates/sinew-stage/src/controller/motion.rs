//! One controller's tick: a teleport, the ride on a platform, gravity, and the travel that was asked for.

use glam::{DQuat, DVec3, Vec3Swizzles};
use sinew_core::ActorId;
use sinew_core::world::{ControllerState, Foothold, Ground, SupportId};
use smallvec::SmallVec;

use super::capsule::{Capsule, Spot};
use super::face::Face;
use super::shove::Movers;
use super::walk::Walk;
use super::{Build, Obstacle};
use crate::Terrain;
use crate::ground::FLOOR;
use crate::ground::geometry::{Touch, between_segments};

/// Ground that moves faster than this many metres a second has been teleported. It leaves its riders behind, and shoves
/// nobody on the way.
pub(super) const MAX_PLATFORM_SPEED: f64 = 100.0;
/// How fast a controller moves out of another that it overlaps, in metres a second.
const PARTING_SPEED: f64 = 3.0;
/// How fast a controller slips off an edge, in metres a second.
const SLIP_SPEED: f64 = 1.5;
/// A controller that makes for an edge faster than this many metres a second doesn't slip off it.
const CLAMBER_SPEED: f64 = 0.1;
/// The visible body closes 63% of its lag in this many seconds, or sooner while it moves.
const LAG_TIME: f64 = 0.08;
/// Travel that leads upwards, as up a ladder, holds a controller that is falling slower than this, in metres a second.
pub(super) const CATCHING_SPEED: f64 = 1.0;

/// A controller while it is being moved.
pub(super) struct Motion {
    pub actor: ActorId,
    /// How many older controllers move in this tick.
    pub order: usize,
    pub build: Build,
    pub state: ControllerState,
    /// The actor's position.
    pub position: DVec3,
    pub gravity: f64,
    /// The length of this tick in the actor's own time.
    pub dt: f64,
    /// The length of this tick in the world's time, which platforms keep.
    pub world_dt: f64,
    /// Where a motion warp is taking it.
    pub warp_goal: Option<DVec3>,
    /// The goal of a warp that has begun, even if it is held still.
    pub unfinished_warp_goal: Option<DVec3>,
    /// The piece of ground that it stood on, unless that was the floor.
    pub support: Option<u64>,
    /// Solid actors that are part of this character.
    pub own: SmallVec<[ActorId; 2]>,
    /// How its platform has turned it.
    pub turn: Option<DQuat>,
}

/// Whether a controller is where the last tick left it, or near enough: a script that nudges the position sideways on
/// every tick doesn't interrupt a jump or a ride.
pub(super) fn carries_on(state: &ControllerState, position: DVec3, radius: f64) -> bool {
    state.left_at.is_some_and(|left_at| left_at.y == position.y && left_at.distance(position) <= radius)
}

impl Motion {
    fn spot(&self) -> Spot {
        Spot { feet: self.position.with_y(self.state.height), stance: self.state.stance }
    }

    fn move_to(&mut self, Spot { feet, stance }: Spot, lag: f64) {
        (self.position, self.state.height, self.state.stance) = (feet.with_y(feet.y + lag), feet.y, stance);
    }

    fn lag(&self) -> f64 {
        self.position.y - self.state.height
    }

    pub fn obstacle(&self) -> Obstacle {
        self.build.obstacle(self.spot().feet)
    }

    /// About how far it can get in this tick, once [`prepare`](Self::prepare) has run.
    pub fn range(&self) -> f64 {
        let speed = self.state.vertical_speed.abs() + PARTING_SPEED + SLIP_SPEED;
        self.state.travel.length() + self.state.drift.length() * self.world_dt + speed * self.dt + self.build.radius
    }

    /// Takes in a teleport and a jump, and moves with what it stands on or is shoved by. `tick` is the tick's unscaled
    /// length. Returns whether it was teleported.
    pub fn prepare(&mut self, ground: &Terrain, movers: &Movers, faces: &mut Vec<Face>, tick: f64) -> bool {
        let (state, position) = (&mut self.state, self.position);
        let is_teleported = state.left_at != Some(position);
        if !carries_on(state, position, self.build.radius) {
            let (travel, jump) = (state.travel, state.jump);
            *state = ControllerState { travel, jump, height: position.y, ..ControllerState::default() };
        }
        let longest = MAX_PLATFORM_SPEED * tick.max(self.world_dt).max(1.0 / 60.0);
        let can_be_shoved = self.state.left_at.is_some() && !self.state.is_restored && !self.state.is_warping;
        let shoves = if can_be_shoved { movers.near(&self.build, self.spot().feet, longest) } else { SmallVec::new() };
        let support = self.state.foothold.map(|hold| hold.support.0);
        // These pieces are already where the tick ends, which may be on the far side of the controller.
        let passes: SmallVec<[u64; 4]> = shoves.iter().map(|shove| shove.piece).chain(support).collect();
        let lift = self.ride(ground, faces, &passes, longest);
        for shove in shoves.iter().filter(|shove| Some(shove.piece) != support) {
            self.displace(ground, faces, &passes, |capsule| capsule.give_way(shove));
        }
        // A jump waits while time stands still.
        if let Some(speed) = self.state.jump.take_if(|_| self.dt > 0.0) {
            self.state.vertical_speed = speed + lift.max(0.0);
            self.state.is_grounded &= speed <= 0.0;
        }
        is_teleported
    }

    /// Lets `job` move the capsule, at its present height and through the pieces in `passes`.
    fn displace(
        &mut self,
        ground: &Terrain,
        faces: &mut Vec<Face>,
        passes: &[u64],
        job: impl FnOnce(&mut Capsule<'_>),
    ) {
        let height = self.state.stature.map_or(self.build.height, |stature| stature.min(self.build.height));
        let mut capsule = Capsule::new(ground, Build { height, ..self.build }, self.spot(), &self.own, faces);
        capsule.passes = passes;
        job(&mut capsule);
        let spot = capsule.at;
        drop(capsule);
        self.move_to(spot, self.lag());
    }

    /// Returns how fast the platform is rising.
    fn ride(&mut self, ground: &Terrain, faces: &mut Vec<Face>, passes: &[u64], longest: f64) -> f64 {
        let Some(hold) = self.state.foothold.take() else { return 0.0 };
        let Some((origin, rotation)) = ground.support_frame(hold.support) else { return 0.0 };
        self.support = Some(hold.support.0);
        let carry = origin + rotation * hold.local - hold.point;
        self.state.drift = DVec3::ZERO;
        if carry.length() > longest {
            return 0.0;
        }
        if rotation != hold.rotation {
            let turn = rotation * hold.rotation.inverse();
            self.turn = Some(DQuat::from_xyzw(0.0, turn.y, 0.0, turn.w).normalize()).filter(|turn| turn.is_finite());
        }
        if carry == DVec3::ZERO {
            return 0.0;
        }
        self.displace(ground, faces, passes, |capsule| {
            if carry.y > 0.0 {
                capsule.rise(carry.y);
            }
            capsule.slide(carry.with_y(0.0));
            capsule.at.feet.y += carry.y.min(0.0);
        });
        let velocity = if self.world_dt > 0.0 { carry / self.world_dt } else { DVec3::ZERO };
        let velocity = velocity.clamp_length_max(MAX_PLATFORM_SPEED);
        self.state.drift = velocity.with_y(0.0);
        velocity.y
    }

    /// Moves by the travel that has been gathered, and by gravity. Returns the pieces of ground that stopped it.
    pub fn run(
        &mut self,
        ground: &Terrain,
        faces: &mut Vec<Face>,
        others: &[Obstacle],
        is_teleported: bool,
        ground_has_jumped: bool,
    ) -> SmallVec<[(u64, Touch); 2]> {
        let (own, start, dt) = (self.own.clone(), self.spot().feet, self.dt);
        let mut capsule = Capsule::new(ground, self.build, self.spot(), &own, faces);
        capsule.others = others;
        let (is_grounded, hugs_ground) = (self.state.is_grounded, self.gravity > 0.0);
        capsule.support = is_grounded.then(|| self.support.unwrap_or(FLOOR));
        let is_rising = !is_grounded && self.state.vertical_speed > 0.0;
        let mut walk =
            Walk { capsule, is_grounded, hugs_ground, is_rising, footing: None, lag: 0.0, hit_ceiling: false };
        let asked = std::mem::take(&mut self.state.travel);
        if let Some(goal) = self.warp_goal.or(self.unfinished_warp_goal.filter(|_| self.state.is_warping)) {
            walk.capsule.at.feet = self.position;
            walk.vault(asked, goal.y);
            self.note_velocity(walk.capsule.at.feet - self.position);
            self.move_to(walk.capsule.at, 0.0);
            (self.state.vertical_speed, self.state.drift, self.state.is_warping) = (0.0, DVec3::ZERO, true);
            (self.state.left_at, self.state.overhang) = (Some(self.position), DVec3::ZERO);
            return SmallVec::new();
        }

        // In the tick of a jump, the platform has already carried it.
        let drift = if is_grounded || self.support.is_some() { DVec3::ZERO } else { self.state.drift * self.world_dt };
        let slips = is_grounded && hugs_ground && asked.dot(self.state.overhang) >= -CLAMBER_SPEED * dt;
        let slip = if slips { self.state.overhang * (SLIP_SPEED * dt) } else { DVec3::ZERO };
        let (speed, mut travel) = (self.state.vertical_speed, asked + self.parting(others) + drift + slip);
        if asked.y <= 1e-6 || !(-CATCHING_SPEED..=0.0).contains(&speed) {
            travel.y += (speed - self.gravity * dt / 2.0) * dt;
            self.state.vertical_speed -= self.gravity * dt;
        } else {
            self.state.vertical_speed = 0.0;
        }

        let is_new_here = std::mem::take(&mut self.state.is_warping) || is_teleported;
        walk.capsule.look_ahead(travel.clamp_length_max(self.build.radius / 2.0));
        if is_new_here {
            walk.capsule.seat();
        }
        if ground_has_jumped && is_grounded && walk.capsule.footing(self.build.step).is_none() {
            walk.capsule.resurface();
        }
        // A capsule that gets taller grows only into free space, so that a ceiling doesn't push it aside.
        let is_restored = std::mem::take(&mut self.state.is_restored);
        let (full, is_disturbed) = (self.build.height, is_new_here || ground_has_jumped || is_restored);
        walk.capsule.build.height = self.state.stature.map_or(full, |stature| stature.min(full));
        let has_escaped = walk.capsule.get_clear(is_disturbed, !is_disturbed);
        if walk.capsule.build.height < full {
            walk.capsule.fit_height(walk.capsule.build.height, full);
        }
        self.state.stature = Some(walk.capsule.build.height);
        let cleared = walk.capsule.at.feet;
        walk.travel(travel);
        self.note_velocity(walk.capsule.at.feet - cleared - drift);

        let slid = walk.capsule.at.feet.xz().distance(start.xz());
        let old_lag = if has_escaped { 0.0 } else { self.lag() };
        let lag = (old_lag + walk.lag) * libm::exp(-dt / LAG_TIME - slid / self.build.radius);
        let most = 2.0 * self.build.step;
        self.move_to(walk.capsule.at, if lag.abs() < 1e-4 { 0.0 } else { lag.min(most).max(-most) });
        self.note_footing(ground, &walk);
        walk.capsule.bumps
    }

    /// While time stands still, the last velocity is kept.
    fn note_velocity(&mut self, moved: DVec3) {
        if self.dt > 0.0 {
            self.state.velocity = moved / self.dt;
        }
    }

    fn note_footing(&mut self, ground: &Terrain, walk: &Walk<'_>) {
        let state = &mut self.state;
        if walk.is_grounded || (walk.hit_ceiling && state.vertical_speed > 0.0) {
            state.vertical_speed = 0.0;
        }
        if walk.is_grounded {
            state.drift = DVec3::ZERO;
        }
        (state.is_grounded, state.left_at) = (walk.is_grounded, Some(self.position));
        state.normal = walk.footing.map_or(DVec3::Y, |footing| footing.normal);
        state.overhang = walk.footing.map_or(DVec3::ZERO, |footing| footing.overhang);
        state.foothold = walk.footing.and_then(|footing| {
            let support = SupportId(footing.piece);
            let (origin, rotation) = ground.support_frame(support)?;
            let local = rotation.inverse() * (walk.capsule.at.feet - origin);
            // The point is worked out as the next tick will, so that ground which stays still carries by exactly 0.
            Some(Foothold { support, local, point: origin + rotation * local, rotation })
        });
    }

    /// This tick's move out of the controllers that it overlaps.
    fn parting(&self, others: &[Obstacle]) -> DVec3 {
        let own = self.obstacle();
        let away = |other: &Obstacle| {
            let [here, there] = between_segments(own.axis, other.axis);
            let depth = own.radius + other.radius - here.distance(there);
            // From the very same place, each goes its own way: the golden angle on from the controller before.
            let way = (here - there).with_y(0.0).try_normalize().unwrap_or_else(|| {
                let (sine, cosine) = libm::sincos(self.order as f64 * 2.4);
                DVec3::new(cosine, 0.0, sine)
            });
            way * depth.max(0.0)
        };
        let overlapping = others.iter().filter(|other| other.bounds().meets(&own.bounds()));
        let total: DVec3 = overlapping.map(away).sum();
        if total.length() > 1e-4 { total.clamp_length_max(PARTING_SPEED * self.dt) } else { DVec3::ZERO }
    }
}
