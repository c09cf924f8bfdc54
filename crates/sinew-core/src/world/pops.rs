//! Finding pops: sudden changes in the velocity of an actor's skin.

use std::sync::Arc;

use glam::{Affine3A, DVec3, Vec3A};

use super::{Actor, AnimationWorld};
use crate::asset::Rig;
use crate::pose::model_matrices;

/// The largest change of velocity in one tick, and the node that had it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pop {
    /// The change, in metres a second.
    pub speed: f64,
    /// The node's index.
    pub node: usize,
}

/// Follows one actor from tick to tick. It looks at each joint that moves some mesh, and at the
/// [outermost points](crate::asset::SkinExtremes) of that mesh, so a sudden turn counts as well as a sudden move.
#[derive(Clone, Debug, Default)]
pub struct PopMeter {
    rig: Option<Arc<Rig>>,
    matrices: Vec<Affine3A>,
    /// For each node that moves a mesh: its last matrix, and how fast that was changing. They have the world's axes but
    /// start from the actor's position, so that 32 bits are enough anywhere in a large world.
    history: Vec<(Affine3A, Affine3A)>,
    /// The actor's last position and velocity.
    origin: (DVec3, DVec3),
    /// How many poses in a row the history is made from.
    poses: u64,
}

impl PopMeter {
    /// Takes the actor's pose, `dt` seconds after the last. There is no result until the third pose in a row.
    pub fn follow(&mut self, world: &AnimationWorld, actor: &Actor, dt: f64) -> Option<Pop> {
        let rig = actor.rig();
        if !self.rig.as_ref().is_some_and(|known| Arc::ptr_eq(known, rig)) {
            (self.rig, self.poses) = (Some(rig.clone()), 0);
        }
        model_matrices(rig.skeleton(), actor.pose(), &mut self.matrices);
        self.history.resize(rig.skin_extremes().len(), Default::default());
        let (to_world, mut largest) = (world.frame(actor).0, Pop { speed: 0.0, node: 0 });
        let velocity = (to_world.translation - self.origin.0) / dt;
        let jolt = (velocity - self.origin.1).as_vec3a();
        self.origin = (to_world.translation, velocity);
        let (axes, per_second) = (Affine3A::from_mat3(to_world.matrix3.as_mat3()), dt.recip() as f32);
        for (skin, last) in rig.skin_extremes().iter().zip(&mut self.history) {
            let matrix = axes * self.matrices[skin.node];
            let velocity = difference(&matrix, &last.0, per_second);
            let mut change = difference(&velocity, &last.1, 1.0);
            change.translation += jolt;
            *last = (matrix, velocity);
            let mut squared = change.translation.length_squared();
            for point in skin.points {
                let own = change.transform_point3a(Vec3A::from(point)).length_squared();
                squared = if own > squared { own } else { squared };
            }
            let speed = f64::from(squared.sqrt());
            if speed > largest.speed || speed.is_nan() {
                largest = Pop { speed, node: skin.node };
            }
        }
        self.poses += 1;
        (self.poses > 2 && !self.history.is_empty()).then_some(largest)
    }

    /// A node's position in model space, in the pose that was last followed.
    pub fn position(&self, node: usize) -> DVec3 {
        self.matrices[node].translation.as_dvec3()
    }
}

fn difference(a: &Affine3A, b: &Affine3A, scale: f32) -> Affine3A {
    Affine3A { matrix3: (a.matrix3 - b.matrix3) * scale, translation: (a.translation - b.translation) * scale }
}
