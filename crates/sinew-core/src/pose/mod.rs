//! Skeletons, poses and keyframes, and the SIMD kernels that sample, blend and skin them.
//!
//! A [`Pose`] stores local transforms with eight joints in each SIMD vector. [`Kernels`] samples a [`PackedClip`] into
//! a pose, blends poses, and computes the skinning palettes of up to eight actors at once. The kernels keep no state,
//! and work on the caller's buffers:
//!
//! ```text
//! JointTrack --pack--> PackedClip --sample--> Pose --sum, blend, gaps, model_space--> Pose --palette--> matrices
//! ```
//!
//! Results are bit-identical for every instruction set and every grouping of actors, because each SIMD lane does the
//! same exactly rounded operations (see `lanes`): no fused multiply-add, estimated reciprocal or trigonometry. No
//! kernel allocates once its buffers have reached their size.
//!
//! `ik`, `aim` and `constraint` adjust a few joints of a finished pose, in scalar double precision, `leg` and `knees`
//! are a quicker IK for planted feet, and `spring` swings eight bones at a time. `limit` keeps all of those within each
//! joint's range. `loose` keeps body parts together in rigs that do not parent them to each other. `full_body` and
//! `posture` move a whole humanoid to reach for several targets.

mod aim;
mod bit_column;
mod blend;
mod buffer;
mod chain;
mod column;
mod constraint;
mod curve;
mod extent;
mod full_body;
mod gaps;
mod hierarchy;
mod hinge;
mod ik;
mod kernels;
mod keyed;
mod knees;
mod lanes;
mod leg;
mod limit;
mod loose;
mod matrix;
mod model_space;
mod nearest;
mod pack;
mod packed;
mod palette;
mod palette_plan;
mod partial;
mod posture;
mod prefetch;
mod quantized;
mod resample;
mod rotation;
mod sample;
mod skeleton;
mod spring;
mod steer;
mod storage;
mod sum;
#[cfg(test)]
mod tests;
mod timeline;
mod transform;
mod transpose;
mod unpack;

pub use aim::Aim;
pub(crate) use aim::{AimHistory, aim};
pub(crate) use bit_column::BitWriter;
pub(crate) use buffer::JointWeights;
pub use buffer::Pose;
pub(crate) use chain::Chain;
pub(crate) use constraint::constrain;
pub use curve::{Channel, Curve, Interpolation, JointTrack};
pub(crate) use extent::{NodeExtent, extent};
pub use full_body::Effector;
pub(crate) use full_body::{FullBody, FullBodyScratch, Goal};
pub(crate) use gaps::{Gaps, JointGap};
pub(crate) use hierarchy::write_model_matrices;
pub use hierarchy::{model_matrices, model_matrix, model_rotation};
pub(crate) use ik::{Reach, reach};
pub use kernels::Kernels;
pub(crate) use lanes::LANES;
pub(crate) use leg::{LegGoal, LegJoint, LegSolver, Links};
pub use limit::{Bend, JointLimit};
pub(crate) use limit::{Fold, LimitGuard, limit_of, saturate};
pub(crate) use loose::{LooseScratch, set_carrying};
pub(crate) use model_space::{Keyed, ModelSpaceScratch, add_model_space, blend_model_space};
pub(crate) use nearest::{DIMENSIONS, Point, PointTree};
pub use packed::PackedClip;
pub(crate) use palette::{HierarchyScratch, Palettes, palette_matrix};
pub(crate) use palette_plan::PalettePlan;
pub(crate) use partial::PartialPose;
pub(crate) use posture::PostureHistory;
pub use prefetch::{prefetch, prefetch_bytes};
pub(crate) use prefetch::{prefetch_after, prefetch_boxed, prefetch_near};
pub(crate) use quantized::QuantizedTrack;
pub(crate) use resample::{all_times, interpolate_rotation, time_bits};
pub use skeleton::Skeleton;
pub(crate) use spring::{SpringLayout, SpringScratch, Springs, Swing, SwingPlacement, Tuning};
pub(crate) use steer::settle_with;
pub use steer::{heading_of, settle, with_heading, wrap_angle};
pub(crate) use sum::Term;
pub(crate) use timeline::EvenTimes;
pub use transform::{PaletteEntry, Transform};

/// How rotations are interpolated between keys, in crossfades and in layers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum RotationMode {
    /// At constant angular speed, within 1e-5 rad of the exact result.
    #[default]
    Slerp,
    /// A normalised linear blend: a little faster, and uneven across wide angles.
    Nlerp,
}
