//! Finds where a step has taken a limb into the level or through it, so that `mend` can put it back.
//!
//! Rapier finds contacts before a step, from each body's straight-line velocity. A limb that a joint whips round in the
//! middle of the step meets nothing, and a thin one can go right through a mesh. So each capsule is swept afterwards.

use glam::DVec3;
use sinew_core::world::{LentRagdoll, RagdollBody};
use smallvec::SmallVec;

use super::contacts::is_walking;
use crate::Terrain;
use crate::ground::geometry::{Aabb, Segment, Triangle, between_segment_and_triangle};
use crate::ground::piece::Piece;

/// A capsule may sink by this share of its radius, or by this share of the ragdoll's size if that is less. Rapier's own
/// contacts deal with so little.
const SLOP_OF_RADIUS: f64 = 0.2;
const SLOP_OF_SIZE: f64 = 0.005;
/// A body that is caught in a surface is drawn back by this share of the ragdoll's size in a second.
const RELEASE_SPEED: f64 = 0.8;
/// The most steps that a sweep takes towards one triangle.
const MAX_ADVANCES: usize = 8;

/// A plane that one point of a capsule's axis must stay in front of.
pub(super) struct Barrier {
    pub body: usize,
    /// From -1 at one end of the axis to 1 at the other.
    along: f64,
    pub normal: DVec3,
    /// The least that the point may have along the normal.
    least: f64,
}

impl Barrier {
    /// The way from the body's centre to the point, and how far the point is behind the plane.
    pub fn measure(&self, body: &RagdollBody) -> (DVec3, f64) {
        let arm = body.motion.rotation * body.half_axis * self.along;
        (arm, self.least - self.normal.dot(body.motion.position + arm))
    }
}

/// One step of one ragdoll, and the level that it moved in.
pub(super) struct Sweep<'a, F> {
    /// Each capsule's axis before the step.
    pub starts: SmallVec<[Segment; 24]>,
    pub dt: f64,
    /// `None` if a game's own ground takes the place of ours.
    pub ground: Option<&'a Terrain>,
    /// Whether the piece of this id stood still. Those that move are left to Rapier.
    pub is_fixed: F,
}

pub(super) fn axis(body: &RagdollBody) -> Segment {
    let capsule = body.capsule();
    [capsule.from, capsule.to]
}

fn swept_bounds([a, b]: Segment, [c, d]: Segment, radius: f64) -> Aabb {
    Aabb { min: a.min(b).min(c).min(d), max: a.max(b).max(c).max(d) }.grown(radius)
}

impl<F: Fn(u64) -> bool> Sweep<'_, F> {
    /// Adds a barrier wherever a body now lies too deep. None asks a body to be further out than it began the step,
    /// unless it is caught, so barriers make no energy.
    pub fn find(&self, ragdoll: &LentRagdoll, barriers: &mut Vec<Barrier>) {
        let (bodies, size) = (&ragdoll.state.bodies, ragdoll.state.size);
        let mut pieces = SmallVec::<[(u64, &Piece, Aabb); 8]>::new();
        if let Some(ground) = self.ground {
            let each =
                bodies.iter().zip(&self.starts).map(|(body, &start)| swept_bounds(start, axis(body), body.radius));
            ground.pieces_within(&each.fold(Aabb::NOWHERE, Aabb::union), |id, piece| {
                if piece.rigid_body().is_none()
                    && (self.is_fixed)(id)
                    && !piece.belongs_to(ground.solids_of(ragdoll.actor))
                {
                    pieces.push((id, piece, piece.bounds()));
                }
            });
            pieces.sort_unstable_by_key(|&(id, ..)| id);
        }
        for (index, (body, &start)) in bodies.iter().zip(&self.starts).enumerate() {
            if !body.is_free || is_walking(ragdoll, body) {
                continue;
            }
            let (end, radius) = (axis(body), body.radius - body.inset.unwrap_or(0.0));
            let clearance = radius - (SLOP_OF_RADIUS * radius).min(SLOP_OF_SIZE * size);
            let mut add = |along: f64, normal: DVec3, least: f64| {
                let barrier = Barrier { body: index, along, normal, least };
                barriers.extend((barrier.measure(body).1 > 0.0).then_some(barrier));
            };
            let mut add_plane = |normal: DVec3, height: f64, gain: f64| {
                for (along, from) in [-1.0, 1.0].into_iter().zip(start) {
                    add(along, normal, (height + clearance).min(normal.dot(from) + gain));
                }
            };
            if let Some([point, normal]) = body.caught_on {
                add_plane(normal, normal.dot(point), RELEASE_SPEED * size * self.dt);
                continue;
            }
            if self.ground.is_some_and(Terrain::has_floor) {
                add_plane(DVec3::Y, 0.0, 0.0);
            }
            let bounds = swept_bounds(start, end, clearance);
            for (_, piece, _) in pieces.iter().filter(|(.., own)| own.meets(&bounds)) {
                // The faces of a box would keep in what Rapier is pushing out of it.
                if piece.block().is_some() && start.iter().any(|&point| piece.encloses(point)) {
                    continue;
                }
                piece.triangles_in(&bounds, |triangle| {
                    if Aabb::of_triangle(&triangle).meets(&bounds)
                        && let Some((along, normal, least)) = first_contact([start, end], clearance, &triangle)
                    {
                        add(along, normal, least);
                    }
                });
            }
        }
    }
}

/// Moves an axis from `start` towards `end`, and stops early if it is about to cross a triangle. Returns the `along`,
/// `normal` and `least` of a [`Barrier`] between the two, where it stopped.
fn first_contact([start, end]: [Segment; 2], clearance: f64, triangle: &Triangle) -> Option<(f64, DVec3, f64)> {
    let [a, b, c] = *triangle;
    let face = (b - a).cross(c - a).try_normalize()?;
    let side = face * face.dot(start[0] - a).signum();
    if start.iter().chain(&end).all(|&point| side.dot(point - a) >= clearance) {
        return None;
    }
    let (mut share, mut clearance, mut contact) = (0.0, clearance, None);
    for _ in 0..MAX_ADVANCES {
        let axis = [0, 1].map(|at| start[at].lerp(end[at], share));
        let [on_axis, on_face] = between_segment_and_triangle(axis, triangle);
        let (normal, gap) = (on_axis - on_face).normalize_and_length();
        // An axis that began in the triangle has no side to be put back on.
        if gap < 1e-3 * clearance {
            break;
        }
        if share == 0.0 {
            clearance = clearance.min(gap);
        }
        let along = 2.0 * on_axis.distance(axis[0]) / axis[0].distance(axis[1]).max(1e-12) - 1.0;
        contact = Some((along, normal, normal.dot(on_face) + clearance));
        if share >= 1.0 || gap < clearance / 2.0 {
            break;
        }
        // The whole triangle is behind this plane, so the axis is safe until one of its ends comes near the plane.
        let until = |at: usize| {
            (normal.dot(axis[at] - on_face) - clearance / 4.0) / normal.dot(start[at] - end[at]).max(1e-300)
        };
        share = (share + until(0).min(until(1))).min(1.0);
    }
    contact
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHEET: Triangle = [DVec3::new(-9.0, 0.0, -9.0), DVec3::new(9.0, 0.0, -9.0), DVec3::new(0.0, 0.0, 9.0)];

    #[test]
    fn an_axis_that_went_through_a_sheet_is_put_back_on_its_own_side() {
        for side in [1.0, -1.0] {
            let at = |height: f64| [DVec3::Y * side * height, DVec3::new(0.3, side * (height + 0.2), 0.0)];
            let (along, normal, least) = first_contact([at(0.5), at(-0.9)], 0.01, &SHEET).unwrap();
            assert!(along == -1.0 && normal.abs_diff_eq(DVec3::Y * side, 1e-9) && (least - 0.01).abs() < 1e-9);
        }
    }

    #[test]
    fn an_edge_stops_the_middle_of_an_axis_whose_ends_both_miss() {
        let blade = [DVec3::NEG_Z, DVec3::Z, DVec3::NEG_Y];
        let at = |height: f64| [DVec3::new(-0.2, height, 0.0), DVec3::new(0.2, height, 0.0)];
        let (along, normal, _) = first_contact([at(0.1), at(-0.1)], 0.01, &blade).unwrap();
        assert!(along.abs() < 1e-9 && normal.abs_diff_eq(DVec3::Y, 1e-9));
    }
}
