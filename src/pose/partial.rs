//! A pose that covers only some channels of some joints.

use fearless_simd::dispatch;
use glam::Quat;

use super::lanes::LANES;
use super::packed::KeyedLanes;
use super::resample::unit;
use super::sample::where_keyed;
use super::{Channel, Curve, Kernels, Pose};

/// Local transforms for some channels of some joints. The pose under it shows in the others.
#[derive(Clone, Debug)]
pub(crate) struct PartialPose {
    pose: Pose,
    /// The channels that it covers, for each block of the pose.
    pub(super) lanes: Vec<KeyedLanes>,
    /// Whether it holds deltas, which apply as an additive clip's do.
    pub additive: bool,
}

impl PartialPose {
    pub fn new(mut pose: Pose, channels: impl IntoIterator<Item = (usize, Channel)>, additive: bool) -> Self {
        let mut lanes = vec![KeyedLanes::default(); pose.blocks.len()];
        for (joint, channel) in channels {
            for bits in &mut lanes[joint / LANES].0[channel as usize][..channel.width()] {
                *bits |= 1 << (joint % LANES);
            }
        }
        for joint in 0..pose.len() {
            let mut transform = pose.get(joint);
            // The length and sign that a clip's key would get.
            let rotation = Curve::constant(transform.rotation.as_ref()).with_aligned_rotations().key(0);
            transform.rotation = Quat::from_vec4(unit(rotation));
            transform.scale -= f32::from(additive);
            pose.set(joint, transform);
        }
        Self { pose, lanes, additive }
    }

    /// Each joint and channel that it covers.
    pub fn channels(&self) -> impl Iterator<Item = (usize, Channel)> {
        let all = (0..self.pose.len()).flat_map(|joint| Channel::ALL.map(|channel| (joint, channel)));
        all.filter(|&(joint, channel)| self.lanes[joint / LANES].has(joint, channel, 0))
    }
}

impl Kernels {
    /// Lays `partial` over `under`, or adds it to `under` if it is additive.
    pub fn overlay(self, partial: &PartialPose, under: &Pose, out: &mut Pose) {
        out.copy_from(under);
        dispatch!(self.level, simd => {
            for ((out, own), lanes) in out.blocks.iter_mut().zip(&partial.pose.blocks).zip(&partial.lanes) {
                let (base, own) = (out.load(simd), own.load(simd));
                out.store(where_keyed(simd, lanes, if partial.additive { base.plus(own) } else { own }, base));
            }
        });
    }
}
