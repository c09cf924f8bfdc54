//! All that uses Rapier and its collision library, Parry: trees of bounds, triangle meshes, rigid bodies and ragdolls.
//! Without the `physics` feature, `absent` stands in.

mod bodies;
mod mesh;
mod ragdolls;
mod simulation;
mod slabs;
mod tree;

use glam::{DQuat, DVec3};
use rapier3d_f64::math::{Pose, Rotation, Vector};
use sinew_core::Result;

pub(crate) use bodies::{Bodies, SavedBodies};
pub(crate) use mesh::{MeshShape, TriangleMesh};
pub(crate) use tree::Tree;

/// Fails if Sinew was built without the `physics` feature, which `what` needs.
pub(crate) fn require(_what: &str) -> Result<()> {
    Ok(())
}

// Rapier has another version of glam than we do.

#[inline]
fn theirs(vector: DVec3) -> Vector {
    Vector::new(vector.x, vector.y, vector.z)
}

#[inline]
fn ours(vector: Vector) -> DVec3 {
    DVec3::new(vector.x, vector.y, vector.z)
}

fn their_pose((position, rotation): (DVec3, DQuat)) -> Pose {
    Pose::from_parts(theirs(position), Rotation::from_array(rotation.to_array()))
}

fn our_frame(pose: &Pose) -> (DVec3, DQuat) {
    (ours(pose.translation), DQuat::from_array(pose.rotation.to_array()))
}
