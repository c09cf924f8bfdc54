//! Runs one spring: chooses the space that it is simulated in, and brings its colliders there.

use glam::{Affine3A, DAffine3, DMat3, Mat3, Vec3};

use super::locate::{Located, Space};
use super::solve::SolveScratch;
use super::{Modifier, Solver};
use crate::asset::ColliderShape;
use crate::pose::{Kernels, Swing, SwingPlacement};
use crate::world::Actor;
use crate::world::attach::Frame;
use crate::world::limits::Limits;

/// What a spring needs to know of the tick.
pub(super) struct SwingTick {
    pub kernels: Kernels,
    pub frame: Frame,
    /// The seconds of the actor's own time.
    pub dt: f64,
}

/// A collider in the space of `matrix`, with its radius multiplied by `scale`.
fn placed(shape: ColliderShape, matrix: Affine3A, scale: f32) -> ColliderShape {
    let normal = |normal: Vec3| (Mat3::from(matrix.matrix3).inverse().transpose() * normal).normalize_or_zero();
    shape.mapped(|point| matrix.transform_point3(point), normal, scale)
}

impl Actor {
    /// `located` has the spaces of the colliders that a script gave.
    pub(super) fn solve_spring(
        &mut self,
        modifier: &mut Modifier,
        (root, weight): (usize, f64),
        tick: &SwingTick,
        located: &[Located],
        scratch: &mut SolveScratch,
    ) {
        let Solver::Spring(spring) = &mut modifier.solver else { return };
        spring.state.prefetch();
        let (rig, (to_world, rotation)) = (&*self.model.rig, tick.frame);
        let (skeleton, SolveScratch { springs, colliders, .. }) = (rig.skeleton(), scratch);
        let file = modifier.file_index.and_then(|index| rig.file.avatar.springs.get(index));
        let layout = modifier.file_index.and_then(|index| rig.file_spring_layout(index));
        let layout = layout.unwrap_or_else(|| rig.subtree_layout(root));
        springs.matrices.clear(skeleton);
        let mut node_matrix = |node: usize| springs.matrices.get(skeleton, &self.pose, node);

        let axes = to_world.matrix3;
        let unit =
            ((axes.x_axis.length_squared() + axes.y_axis.length_squared() + axes.z_axis.length_squared()) / 3.0).sqrt();
        let (from_model, from_world, placement) = match file.and_then(|file| file.center) {
            None => {
                let height = 2.0 * f64::from(rig.middle_height) * axes.y_axis.length();
                let placement = SwingPlacement { position: to_world.translation, rotation, unit, height };
                let shrink = DMat3::IDENTITY * unit.recip();
                let from_world = DAffine3::from_mat3_translation(shrink, -to_world.translation / unit);
                (DAffine3::from_mat3(axes * unit.recip()), from_world, Some(placement))
            }
            Some(center) => {
                let from_model =
                    skeleton.rest_matrix(center).as_daffine3() * node_matrix(center).as_daffine3().inverse();
                (from_model, from_model * to_world.inverse(), None)
            }
        };
        let from_model = from_model.as_affine3a();

        colliders.clear();
        match (&spring.colliders, file) {
            (None, Some(file)) => colliders
                .extend(file.colliders.iter().map(|it| placed(it.shape, from_model * node_matrix(it.node), 1.0))),
            (given, _) => colliders.extend(given.iter().flatten().zip(located).map(|(collider, located)| {
                let matrix = match &located.space {
                    Space::Node(node) => from_model * node_matrix(*node) * located.matrix.as_affine3a(),
                    Space::Socket(socket) => {
                        from_model * (self.socket(&self.pose, socket).0 * located.matrix).as_affine3a()
                    }
                    Space::World => (from_world * located.matrix).as_affine3a(),
                };
                placed(collider.shape, matrix, (located.scale / unit) as f32)
            })),
        }

        if std::mem::replace(&mut spring.state_root, root) != root {
            spring.state.reset();
        }
        let tuning = spring.tuning(layout.mean);
        let swing = Swing {
            layout,
            from_model,
            placement,
            dt: tick.dt,
            ticks: if self.last_dt > 0.0 { (tick.dt / self.last_dt).round().max(1.0) } else { 1.0 },
            stiffness: tuning.stiffness,
            damping: tuning.damping,
            gravity: spring.gravity,
            // A file's gravity grows with the actor, so that an avatar's hair hangs alike at any size.
            gravity_axes: from_world.matrix3 * if file.is_some() { unit } else { 1.0 },
            colliders,
            limits: Limits::in_force(&self.limits, rig),
            weight: weight as f32,
        };
        spring.state.swing(tick.kernels, skeleton, &mut self.pose, &swing, springs);
    }
}
