//! Asks the ground what a foot stands on, and where it had best land.

use glam::{DQuat, DVec3};

use crate::animator::ActorId;
use crate::world::{Ground, SupportId};

/// How far above and below the actor ground is looked for, in leg sizes. The search widens with distance, as stairs
/// rise, by up to `MAX_WIDENING`.
pub(super) const ABOVE: f64 = 0.7;
const BELOW: f64 = 0.55;
const MAX_WIDENING: f64 = 1.5;
/// The shortest tread that stairs are taken to have, in leg sizes.
const MIN_TREAD: f64 = 0.15;
/// A sole doesn't tilt with ground whose normal has less Y than this, which is a slope of 53°.
const MIN_UPRIGHT: f64 = 0.6;
/// Ground that rises by more than `GENTLE` for each metre is a slope only if it goes on for this many leg sizes.
const MIN_SLOPE_LENGTH: f64 = 0.08;
const GENTLE: f64 = 0.15;
/// Two surfaces meet in an edge if they are this many leg sizes apart in height.
const MIN_EDGE: f64 = 0.03;
/// A sole tilts to bridge a rise of up to this much for each metre of its length, as at the foot of a ramp.
const MAX_BRIDGE: f64 = 0.5;
/// How many rays narrow down where an edge is. Each halves the doubt.
const EDGE_RAYS: usize = 4;

/// The ground within reach of one actor's feet, in one tick.
#[derive(Clone, Copy)]
pub(super) struct Footing<'a> {
    pub actor: ActorId,
    /// `None` while the actor is in the air.
    pub ground: Option<&'a dyn Ground>,
    /// The position and rotation of the node that the actor is attached to, which its feet then ride on.
    pub parent: Option<(DVec3, DQuat)>,
    /// The point of the animation's flat ground that is under the actor. It stands in where there is no ground.
    pub origin: DVec3,
    /// The highest step that the actor can take, up or down.
    pub step: f64,
    /// The legs' size, in metres.
    pub size: f64,
}

/// The ground at one spot.
#[derive(Clone, Copy)]
pub(super) struct Surface {
    pub point: DVec3,
    /// How much the ground rises along x and along z. Its y is 0.
    pub slope: DVec3,
    pub is_found: bool,
    /// Whether this is the actor's own level, in place of ground that it couldn't step to.
    pub is_imagined: bool,
    support: Option<SupportId>,
}

/// How higher ground under a sole's heel or toes holds it off the ground under its ball.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(super) struct Prop {
    /// How far the ball is raised.
    pub height: f64,
    /// What is added to the sole's slope.
    pub slope: DVec3,
}

/// Something that may move under a foot, and where it last was.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Support {
    /// `None` for the node that the actor is attached to.
    id: Option<SupportId>,
    position: DVec3,
    rotation: DQuat,
}

/// How a support has moved.
pub(super) struct Ride {
    from: DVec3,
    to: DVec3,
    turn: DQuat,
}

impl Ride {
    /// Where a point that rides on the support is now.
    pub fn carry(&self, point: DVec3) -> DVec3 {
        self.to + self.turn * (point - self.from)
    }

    /// The same for a horizontal vector.
    pub fn turn(&self, vector: DVec3) -> DVec3 {
        (self.turn * vector).with_y(0.0)
    }
}

impl Surface {
    /// The height that this surface would have at another spot, if it went on.
    #[inline]
    pub fn height_at(&self, spot: DVec3) -> f64 {
        self.point.y + self.slope.dot(spot - self.point)
    }
}

impl Footing<'_> {
    /// The ground above or below `spot` that the actor could walk onto. The top of a wall is no foothold, and nor is
    /// the bottom of a drop: there the actor's own ground stands in.
    #[inline]
    pub fn under(&self, spot: DVec3) -> Surface {
        let (origin, size) = (self.origin, self.size);
        let widening = (spot - origin).with_y(0.0).length().min(MAX_WIDENING * size);
        let surface = self.cast(spot, origin.y + ABOVE * size + widening, origin.y - BELOW * size - widening);
        if (surface.point.y - origin.y).abs() <= self.step.min(BELOW * size) { surface } else { self.verify(surface) }
    }

    /// [`under`](Self::under), for a sole to lie on. A slope that is much shorter than a sole, such as the bevel on a
    /// stair's edge, counts as level.
    #[inline]
    pub fn under_sole(&self, spot: DVec3) -> Surface {
        let surface = self.under(spot);
        let is_bevel = surface.slope.length_squared() > GENTLE * GENTLE && !self.slope_goes_on(&surface);
        if is_bevel { Surface { slope: DVec3::ZERO, ..surface } } else { surface }
    }

    /// One side is enough, since a ramp has its ends too.
    #[inline(never)]
    fn slope_goes_on(&self, surface: &Surface) -> bool {
        let uphill = surface.slope.normalize() * (MIN_SLOPE_LENGTH * self.size);
        let tolerance = surface.slope.dot(uphill) / 2.0;
        [uphill, -uphill].into_iter().any(|way| self.clearance(surface, surface.point + way).abs() < tolerance)
    }

    /// Returns `surface` if steps lead to it from the actor.
    #[cold]
    fn verify(&self, surface: Surface) -> Surface {
        // An actor that is eased up or down stairs lags behind the ground under it.
        let own = self.cast(self.origin, self.origin.y + ABOVE * self.size, self.origin.y - self.step);
        if self.is_walkable(own.point, surface.point) {
            return surface;
        }
        // What was met may be overhead, with ground under it.
        let lower = self.cast(surface.point, own.point.y + self.step, own.point.y - self.step);
        if lower.is_found {
            lower
        } else {
            Surface { point: surface.point.with_y(own.point.y), slope: DVec3::ZERO, is_imagined: true, ..own }
        }
    }

    /// Whether the ground between two of its points climbs by steps that the actor can take.
    fn is_walkable(&self, from: DVec3, to: DVec3) -> bool {
        let (low, high) = (from.y.min(to.y), from.y.max(to.y));
        if high - low <= self.step || (to - from).with_y(0.0).length() < MIN_TREAD * self.size {
            return high - low <= self.step;
        }
        let middle = self.cast(from.midpoint(to), high + MIN_EDGE * self.size, low - MIN_EDGE * self.size);
        middle.is_found && self.is_walkable(from, middle.point) && self.is_walkable(middle.point, to)
    }

    /// The highest ground at `spot` between two heights.
    #[inline]
    fn cast(&self, spot: DVec3, top: f64, bottom: f64) -> Surface {
        let cast = |ground: &dyn Ground| ground.raycast_for(self.actor, spot.with_y(top), DVec3::NEG_Y, top - bottom);
        let Some(hit) = self.ground.and_then(cast) else {
            return Surface {
                point: spot.with_y(self.origin.y),
                slope: DVec3::ZERO,
                is_found: false,
                is_imagined: false,
                support: None,
            };
        };
        let is_level = hit.normal.y < MIN_UPRIGHT || hit.normal.y == 1.0;
        let slope = if is_level { DVec3::ZERO } else { hit.normal.with_y(0.0) / -hit.normal.y };
        Surface { point: hit.point, slope, is_found: true, is_imagined: false, support: hit.support }
    }

    /// How far a sole that lies on `surface` must rise to clear the ground at `spot`. It may be negative.
    #[inline]
    pub fn clearance(&self, surface: &Surface, spot: DVec3) -> f64 {
        self.under(spot).point.y - surface.height_at(spot)
    }

    /// How a sole with its ball on `surface` is held up by the ground at its `ends`, which count from the ball.
    pub fn prop(&self, surface: &Surface, ends: [DVec3; 2]) -> Prop {
        let mut prop = Prop::default();
        for end in ends {
            let (rise, length) = (self.clearance(surface, surface.point + end), end.length());
            if rise > (MAX_BRIDGE * length).max(0.3 * MIN_EDGE * self.size) {
                prop.height = prop.height.max(rise);
            } else if rise > 0.3 * MIN_EDGE * self.size {
                prop.slope += end * (rise / (length * length));
            }
        }
        prop
    }

    /// Where to land a sole that would reach from `back` to `front`: the shift that puts all of it on one side of any
    /// edge, and the surface there. Of the two sides, it leans to the one that gives a shift like `planned`.
    pub fn tread(&self, back: DVec3, front: DVec3, planned: DVec3) -> (DVec3, Surface) {
        let (behind, ahead) = (self.under_sole(back), self.under_sole(front));
        let rises = [ahead.point.y - behind.height_at(front), ahead.height_at(back) - behind.point.y];
        // Where a ramp meets level ground, the two rises have opposite signs.
        if rises[0] * rises[1] <= 0.0 || rises[0].abs().min(rises[1].abs()) < MIN_EDGE * self.size {
            let middle = back.midpoint(front);
            let point = middle.with_y((behind.point.y + ahead.point.y) / 2.0);
            return (DVec3::ZERO, Surface { point, slope: behind.slope.midpoint(ahead.slope), ..ahead });
        }
        let (mut before, mut past) = (0.0, 1.0);
        for _ in 0..EDGE_RAYS {
            let share = (before + past) / 2.0;
            let point = self.under(back.lerp(front, share)).point;
            let is_behind = (point.y - behind.height_at(point)).abs() < (point.y - ahead.height_at(point)).abs();
            *(if is_behind { &mut before } else { &mut past }) = share;
        }
        let length = (front - back).with_y(0.0);
        let [short, long] = [length * (before - 1.0), length * past];
        let cost = |shift: DVec3| shift.length() + 0.5 * shift.distance(planned);
        if !ahead.is_found || (behind.is_found && cost(short) < cost(long)) { (short, behind) } else { (long, ahead) }
    }

    /// What a foot on `surface` rides on, given what it rode on so far.
    #[inline]
    pub fn support(&self, surface: &Surface, so_far: Option<Support>) -> Option<Support> {
        let id = if self.parent.is_some() { None } else { Some(surface.support?) };
        so_far.filter(|support| support.id == id).or_else(|| self.locate(id))
    }

    fn locate(&self, id: Option<SupportId>) -> Option<Support> {
        let (position, rotation) = id.map_or(self.parent, |id| self.ground?.support_frame(id))?;
        Some(Support { id, position, rotation })
    }

    /// Brings `support` up to date, and returns how it has moved, if it has.
    #[inline]
    pub fn follow(&self, support: &mut Option<Support>) -> Option<Ride> {
        let was = *support.as_ref()?;
        *support = self.locate(was.id);
        let now = (*support)?;
        (now.position != was.position || now.rotation != was.rotation).then(|| Ride {
            from: was.position,
            to: now.position,
            turn: (now.rotation * was.rotation.inverse()).normalize(),
        })
    }
}
