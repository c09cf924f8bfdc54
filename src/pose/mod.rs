//! Pose maths: stateless kernels over the caller's buffers.

mod curve;
mod skeleton;
mod transform;

pub(crate) use curve::{Channel, Curve, Interpolation, JointTrack};
pub(crate) use skeleton::Skeleton;
pub(crate) use transform::PaletteEntry;
pub use transform::Transform;

/// How rotations are interpolated between keys, in crossfades and in layers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RotationMode {
    /// At constant angular speed, within 1e-5 rad of the exact result.
    #[default]
    Slerp,
    /// A normalised linear blend: a little faster, and uneven across wide angles.
    Nlerp,
}
