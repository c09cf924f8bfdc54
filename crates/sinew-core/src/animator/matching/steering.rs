//! How a matched actor moves: from the velocity and facing that are wanted to this tick's root motion, and to the
//! trajectory that a search asks for.
//!
//! Each change of mind sets a deadline. Until then the actor speeds up and turns as its clip does, and whatever the clip
//! would miss by at the deadline is spread over the time that is left. So the actor keeps the rhythm of a real start or
//! turn, and still arrives at exactly what was asked, whatever the clips lack.
//!
//! Vectors are x and z in the actor's own axes, and in its model's units.

use glam::{DVec2, DVec3, FloatExt};

use crate::asset::{RootState, Stretch, Travel, turned};
use crate::pose::wrap_angle;

/// The seconds that a large change of velocity takes, and a large turn, at a responsiveness of 1.
const CHANGE_SECONDS: f64 = 0.85;
const TURN_SECONDS: f64 = 0.85;
/// A change is large from this many body sizes a second, and a turn from this many radians.
const LARGE_CHANGE: f64 = 1.0;
const LARGE_TURN: f64 = 1.5;
/// What is left of a turn is always spread over at least this many seconds.
const MIN_TURN_SECONDS: f64 = 0.25;
/// How quickly the rate of turning adapts, per second.
const TURN_RATE: f64 = 24.0;
/// How much of the clip's own rhythm the velocity and the heading keep.
const VELOCITY_RHYTHM: f64 = 0.7;
const TURN_RHYTHM: f64 = 0.7;
/// A wish that turns slower than this, in radians a second, follows a curve. A faster one has jumped.
const MAX_CURVE: f64 = 4.0;
/// How quickly a curve is believed, and how quickly a wall is, per second.
const CURVE_RATE: f64 = 6.0;
const BLOCK_RATE: f64 = 10.0;
/// A speed under this many body sizes a second is a wish to stand.
const MIN_SPEED: f64 = 0.04;

/// What an actor is meant to do.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Intent {
    pub velocity: DVec2,
    /// The turn to the desired facing, if there is one.
    pub turn: Option<f64>,
    /// How the actor's real velocity differed from its root motion in the last tick, as when a wall stops it.
    pub stray: DVec2,
    /// The options of the actor's stride, if one is declared.
    pub turn_speed: Option<f64>,
    pub acceleration: Option<f64>,
    pub weight: f64,
}

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(super) struct Steering {
    pub velocity: DVec2,
    goal: DVec2,
    /// The seconds until the velocity is to equal its goal.
    time_left: f64,
    /// The turn that is still to be made, the seconds for it, and the present rate of turning.
    pub turn_left: f64,
    turn_time_left: f64,
    turn_rate: f64,
    /// The rates at which the desired velocity and facing have lately been turning.
    curves: [f64; 2],
    /// The smoothed [`Intent::stray`].
    pub blocked: DVec2,
    /// For how many seconds the actor has been [at rest](Self::is_at_rest).
    pub rested: f64,
    /// What a search adds to the velocity to get one that the clips have: now, and once the goal is reached.
    substitute: DVec2,
    goal_substitute: DVec2,
}

/// The share of a gap that closes in `seconds`, when all of it must close in `time_left`. It starts briskly, and
/// arrives gently.
#[inline]
fn closed(seconds: f64, time_left: f64) -> f64 {
    if time_left <= seconds {
        return 1.0;
    }
    let left = 1.0 - seconds / time_left;
    1.0 - left * left.sqrt()
}

/// The share of the way that a value goes in `dt` seconds, as it nears its target at this rate.
#[inline]
fn approach(rate: f64, dt: f64) -> f64 {
    let x = rate * dt;
    1.0 - 1.0 / (1.0 + x * (1.0 + x / 2.0))
}

/// Puts off a deadline towards `full` seconds, by the share of the gap that is new.
fn extend(time_left: &mut f64, full: f64, change: f64, old_gap: f64) {
    if change > 1e-9 {
        *time_left += (full - *time_left).max(0.0) * change / (change + old_gap);
    }
}

impl Steering {
    pub fn moving_at(velocity: DVec2) -> Self {
        Self { velocity, goal: velocity, ..Self::default() }
    }

    /// Takes on this tick's wishes.
    pub fn aim(&mut self, intent: &Intent, dt: f64, responsiveness: f64, size: f64) {
        let lengths = (self.goal.length_squared() * intent.velocity.length_squared()).sqrt();
        let is_alike = lengths > 0.0 && self.goal.dot(intent.velocity) > 0.0;
        let bend = self.follow_curve(0, if is_alike { intent.velocity.perp_dot(self.goal) / lengths } else { 0.0 }, dt);
        if bend != 0.0 {
            (self.velocity, self.goal) = (turned(self.velocity, bend), turned(self.goal, bend));
        }
        let (change, gap) = (self.goal.distance(intent.velocity), self.velocity.distance(intent.velocity));
        let full = CHANGE_SECONDS / responsiveness * (gap / (LARGE_CHANGE * size)).sqrt().min(1.0);
        let full = intent.acceleration.map_or(full, |most| full.max(1.5 * gap / most));
        extend(&mut self.time_left, full, change, self.velocity.distance(self.goal));
        self.goal = intent.velocity;

        let turn = if intent.turn_speed == Some(0.0) { 0.0 } else { intent.turn.unwrap_or(self.turn_left) };
        let change = turn - self.turn_left;
        let change = if change.abs() > 3.0 { wrap_angle(change) } else { change };
        let change = change - self.follow_curve(1, change, dt);
        let full = TURN_SECONDS / responsiveness * (turn.abs() / LARGE_TURN).sqrt().min(1.0);
        extend(&mut self.turn_time_left, full, change.abs(), self.turn_left.abs());
        self.turn_left = turn;
        self.blocked =
            self.blocked.lerp(intent.stray, approach(BLOCK_RATE, dt)).clamp_length_max(self.velocity.length());
    }

    /// Notes that a wish has turned by `angle` in this tick, and returns the part of that which continues a curve.
    fn follow_curve(&mut self, wish: usize, angle: f64, dt: f64) -> f64 {
        let (rate, curve) = (angle / dt, &mut self.curves[wish]);
        *curve += (if rate.abs() < MAX_CURVE { rate } else { 0.0 } - *curve) * approach(CURVE_RATE, dt);
        if curve.abs() < 1e-6 {
            *curve = 0.0;
        }
        rate.max(1.2 * curve.min(0.0)).min(1.2 * curve.max(0.0)) * dt
    }

    /// The velocity that the actor can hope to reach.
    pub fn reachable(&self, size: f64) -> DVec2 {
        let velocity = self.goal + self.blocked;
        let least = (MIN_SPEED * size).max(0.1 * self.goal.length());
        if velocity.length_squared() < least * least { DVec2::ZERO } else { velocity }
    }

    /// Whether the actor has stopped and turned, or all but.
    pub fn is_at_rest(&self, size: f64) -> bool {
        self.time_left < 0.1
            && self.turn_left.abs() < 0.2
            && self.curves[1].abs() < 0.3
            && self.reachable(size) == DVec2::ZERO
    }

    /// From 0 for an actor that has reached its velocity, to 1 for one that is well short of it.
    pub fn unrest(&self) -> f64 {
        self.time_left.smoothstep(0.0, 0.25)
    }

    /// Has searches ask for this velocity in place of the goal.
    pub fn search_for(&mut self, velocity: DVec2) {
        self.goal_substitute = velocity - self.goal;
    }

    /// Where the actor is expected to be after some seconds, and how far it will have turned. With `for_search`, it goes
    /// at the velocity that was given to [`search_for`](Self::search_for).
    pub fn predict(&self, seconds: f64, for_search: bool, responsiveness: f64) -> (DVec2, f64) {
        let (from, to) = match for_search {
            true => (self.velocity + self.substitute, self.goal + self.goal_substitute),
            false => (self.velocity, self.goal),
        };
        // The integral of what is left of the gap.
        let left = (1.0 - seconds / self.time_left).max(0.0);
        let lag = self.time_left / 2.5 * (1.0 - left * left * left.sqrt());
        let position = turned(to * seconds + (from - to) * lag, self.curves[0] * seconds / 2.0);
        (position, self.turn_left * closed(seconds, self.turn_horizon(responsiveness)) + self.curves[1] * seconds)
    }

    /// The seconds ahead at which [`advance`](Self::advance) reads the clip.
    #[inline]
    pub fn times_ahead(&self, responsiveness: f64) -> [f64; 3] {
        [0.0, self.time_left, if self.turn_time_left > 0.0 { self.turn_horizon(responsiveness) } else { 0.0 }]
    }

    fn turn_horizon(&self, responsiveness: f64) -> f64 {
        self.turn_time_left.max(MIN_TURN_SECONDS / responsiveness.max(1.0).sqrt())
    }

    /// Moves on by `dt` seconds, in which the clip plays on from `time` at `rate`. Returns the root motion.
    pub fn advance(&mut self, intent: &Intent, dt: f64, responsiveness: f64, clip: (&Stretch, f64, f64)) -> Travel {
        let (stretch, time, rate) = clip;
        let (now, next) = (stretch.root(time), stretch.root(time + dt * rate));
        let gain = |later: RootState| (turned(later.velocity, later.heading - now.heading) - now.velocity) * rate;
        let (before, share) = (self.velocity, closed(dt, self.time_left));
        if share < 1.0 {
            let (rhythm, by_deadline) =
                (VELOCITY_RHYTHM * self.unrest(), gain(stretch.root(time + self.time_left * rate)));
            self.velocity += (self.goal - before) * share + (gain(next) - by_deadline * share) * rhythm;
        } else {
            self.velocity = self.goal;
        }
        self.substitute = self.substitute.lerp(self.goal_substitute, share);

        let (horizon, own_turn) = (self.turn_horizon(responsiveness), next.heading - now.heading);
        let (mut miss, mut turn_rate) = (self.turn_left, self.curves[1]);
        if self.turn_time_left > 0.0 {
            let rhythm = TURN_RHYTHM * self.turn_time_left.smoothstep(0.0, MIN_TURN_SECONDS);
            miss = wrap_angle(miss - rhythm * (stretch.root(time + horizon * rate).heading - now.heading));
            turn_rate += rhythm * own_turn / dt;
        }
        turn_rate += miss * (1.5 / horizon).min(0.5 / dt);
        self.turn_rate += (turn_rate - self.turn_rate) * approach(TURN_RATE * responsiveness.max(1.0), dt);
        let most = intent.turn_speed.unwrap_or(f64::INFINITY);
        self.turn_rate = if self.turn_rate.abs() < 1e-5 { 0.0 } else { self.turn_rate.max(-most).min(most) };

        let (mut velocity, mut turn) = (before.midpoint(self.velocity), self.turn_rate * dt);
        if intent.weight < 1.0 {
            velocity = (now.velocity.midpoint(next.velocity) * rate).lerp(velocity, intent.weight);
            turn = own_turn.lerp(turn, intent.weight);
        }
        (self.time_left, self.turn_time_left) = ((self.time_left - dt).max(0.0), (self.turn_time_left - dt).max(0.0));
        if turn != 0.0 {
            let back = turned(DVec2::X, -turn);
            for vector in [&mut self.velocity, &mut self.goal, &mut self.blocked] {
                *vector = back.rotate(*vector);
            }
            (self.substitute, self.goal_substitute) = (back.rotate(self.substitute), back.rotate(self.goal_substitute));
            self.turn_left -= turn;
        }
        Travel { position: DVec3::new(velocity.x, 0.0, velocity.y) * dt, turn }
    }
}
