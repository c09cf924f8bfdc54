//! One node's translation, rotation and scale.

use glam::{Affine3A, Quat, Vec3};

use crate::error::{Result, ensure};

/// A node's transform relative to its parent: scale, then rotation, then translation.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Transform {
    /// The position, in the parent's space.
    pub translation: Vec3,
    /// A unit quaternion.
    pub rotation: Quat,
    /// The scale along each of the node's own axes.
    pub scale: Vec3,
}

impl Transform {
    /// The transform that changes nothing.
    pub const IDENTITY: Self = Self { translation: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE };

    /// The transform as a matrix, from the node's space to its parent's space.
    pub fn matrix(&self) -> Affine3A {
        Affine3A::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }

    /// Fails unless every number is finite and the rotation can be normalised.
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(self.translation.is_finite() && self.scale.is_finite(), "the transform is not finite");
        ensure!(self.rotation.as_dquat().length_squared().is_normal(), "{} is not a rotation", self.rotation);
        Ok(())
    }

    /// The same transform with a unit rotation. A rotation that is of unit length, within rounding, keeps its bits.
    pub(crate) fn normalized(&self) -> Self {
        let rotation = self.rotation.as_dquat();
        let is_unit = (rotation.length_squared() - 1.0).abs() < 1e-4;
        Self { rotation: if is_unit { self.rotation } else { rotation.normalize().as_quat() }, ..*self }
    }
}

/// One matrix of a skinning palette: the node's model-space matrix times `inverse_bind`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PaletteEntry {
    /// The node that drives the matrix.
    pub node: usize,
    /// The inverse bind matrix, from the mesh's space to the node's space.
    pub inverse_bind: Affine3A,
}
