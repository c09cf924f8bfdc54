//! Turns a spring's joints so that each bone points at its particle, within the joint's limit.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::Quat;

use super::layout::{Group, lanes};
use super::math::{
    TINY, Vector, arc, column, cross, displacement, dot, inherit_matrix, store_matrix, transform, with_length,
};
use super::{Particles, Swing, Work, with_earlier};
use crate::pose::buffer::set_lane;
use crate::pose::lanes::{LANES, Lanes, Quats, Row, Transforms, Vectors, unroll};
use crate::pose::limit::limit_of;
use crate::pose::matrix::{Matrix, local_matrix, multiply};
use crate::pose::{JointLimit, Pose, RotationMode, Skeleton};

/// Each joint is turned in its parent's own space, so mirrors and scales above it don't matter.
#[inline(always)]
pub(super) fn turn_joints<S: Simd>(
    simd: S,
    skeleton: &Skeleton,
    particles: &mut [Particles],
    work: &mut [Work],
    swing: &Swing<'_>,
    pose: &mut Pose,
) {
    let blocks = &mut pose.blocks[..];
    for (index, group) in swing.layout.groups.iter().enumerate() {
        let (own, (earlier, work)) = (&mut particles[index], with_earlier(work, index));
        let above = match group.parent {
            None => inherit_matrix(simd, &work.base, None),
            Some(parent) => inherit_matrix(simd, &earlier[parent.group].matrix, parent.lane),
        };
        let (local, end) = (work.local.load(simd), Vectors::load(simd, &work.end));
        let bend = Vectors::load(simd, &own.offset) - Vectors::load(simd, &work.start_offset);
        let bone = Vectors::load(simd, &work.bone) + bend;

        let scaled = Vectors(unroll!(i in [0 1 2] => end.0[i] * local.scale.0[i]));
        let (from, to) = (scaled + displacement(local.rotation, scaled), direction_within(&above, bone));
        let lengths = dot(from, from) * dot(to, to);
        let turned = arc(from, to, lengths.square_root()).compose(local.rotation).normalized();
        // This also passes over a product that is not a number, as under a parent of scale 0.
        let mut rotation = Quats::if_below(-lengths, -TINY, turned, local.rotation);

        let mut rows = work.local.rotation;
        rotation.store(&mut rows);
        let may_be_limited = swing.limits.iter().any(|limit| (group.span[0]..=group.span[1]).contains(&limit.node));
        let was_limited = may_be_limited && apply_limits(skeleton, swing.limits, group, work, &mut rows);
        if was_limited {
            rotation = Quats::load(simd, &rows);
        }
        if was_limited || group.has_children {
            let matrix = multiply(&above, &local_matrix(Transforms { rotation, ..local }));
            store_matrix(&matrix, &mut work.matrix);
            if was_limited {
                stop_at_limit(simd, own, bone, transform(&matrix, end));
            }
        }

        if swing.weight < 1.0 {
            local
                .rotation
                .interpolate(rotation, f32x8::splat(simd, swing.weight), RotationMode::Slerp)
                .store(&mut rows);
        }
        for lane in lanes(group.swinging) {
            let node = group.nodes[lane] as usize;
            set_lane(&mut blocks[node / LANES].rotation, node % LANES, &unroll!(i in [0 1 2 3] => rows[i].0[lane]));
        }
    }
}

/// The direction that `matrix` turns into `direction`, at any length.
#[inline(always)]
fn direction_within<S: Simd>(matrix: &Matrix<f32x8<S>>, direction: Vector<S>) -> Vector<S> {
    let [x, y, z] = unroll!(c in [0 1 2] => column(matrix, c));
    let rows = [cross(y, z), cross(z, x), cross(x, y)];
    let determinant = dot(x, rows[0]);
    Vectors(unroll!(i in [0 1 2] => dot(rows[i], direction))) * (determinant.filled(1.0) / determinant)
}

/// Clamps the rotations in `rows`, and returns whether any changed.
fn apply_limits(skeleton: &Skeleton, limits: &[JointLimit], group: &Group, work: &Work, rows: &mut [Row; 4]) -> bool {
    let mut changed = false;
    for lane in lanes(group.swinging) {
        let node = group.nodes[lane] as usize;
        let Some(limit) = limit_of(limits, node) else { continue };
        let read =
            |rows: &[Row; 4]| Quat::from_array(unroll!(i in [0 1 2 3] => rows[i].0[lane])).as_dquat().normalize();
        // A loose node's limit is relative to its carrier, and is applied once the modifier is done.
        if skeleton.carrier(node) == skeleton.parent(node)
            && let Some(allowed) = limit.clamp(read(rows), read(&work.local.rotation))
        {
            set_lane(rows, lane, &allowed.as_quat().to_array());
            changed = true;
        }
    }
    changed
}

/// Moves the particles from their simulated bones to the allowed ones, and takes away their speed into the limit.
#[inline(always)]
fn stop_at_limit<S: Simd>(simd: S, own: &mut Particles, bone: Vector<S>, allowed: Vector<S>) {
    let (squared, zero) = (dot(bone, bone), bone * f32x8::splat(simd, 0.0));
    let push = with_length(allowed, squared, bone) - bone;
    let (pushed, velocity) = (dot(push, push), Vectors::load(simd, &own.velocity));
    // The group's other bones differ only by rounding.
    let is_clear = squared * squared.filled(1e-10) - pushed;
    let push = Vectors::if_below(is_clear, 0.0, push, zero);
    let speed = dot(velocity, push);
    (velocity - Vectors::if_below(speed, -TINY, push * (speed / pushed), zero)).store(&mut own.velocity);
    (Vectors::load(simd, &own.offset) + push).store(&mut own.offset);
    (Vectors::load(simd, &own.lag) + push).store(&mut own.lag);
}
