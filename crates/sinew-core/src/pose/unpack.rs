//! Turns a packed clip back into tracks.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::buffer::Block;
use super::lanes::{LANES, Row};
use super::quantized::Quantized;
use super::{Channel, Curve, Interpolation, JointTrack, Kernels, PackedClip};

impl PackedClip {
    /// Tracks that play as this clip does, for the nodes that are `wanted`, sorted by node, channel and component. A
    /// constant track has one key, and a track from a column has a key on each of the column's frames.
    pub(crate) fn tracks(&self, wanted: &dyn Fn(usize) -> bool) -> Vec<JointTrack> {
        let mut tracks = self.quantized.as_ref().map(|it| self.quantized_tracks(it, wanted)).unwrap_or_default();
        for frames in &self.frames {
            let times = frames.times.times();
            for column in frames.vectors.iter().chain(&frames.rotations) {
                let track = |node| linear(node, column.channel, times, column.values(node % LANES, times.len()));
                tracks.extend(nodes(column.block, column.moving).filter(|&node| wanted(node)).map(track));
            }
        }
        let mut moving: FxHashMap<_, u8> = tracks.iter().map(|track| ((track.node, track.channel), u8::MAX)).collect();
        for track in self.keyed.iter().map(|keyed| &keyed.track).filter(|track| wanted(track.joint)) {
            let (node, channel, curve) = (track.joint, track.channel, track.curve.clone());
            let component = (curve.width == 1).then(|| track.components.trailing_zeros() as usize);
            *moving.entry((node, channel)).or_default() |= track.components;
            tracks.push(JointTrack { node, channel, component, curve });
        }
        for (block, channel) in self.blocks.iter().flat_map(|block| Channel::ALL.map(|channel| (block, channel))) {
            for node in nodes(block.block, block.lanes.any(channel)).filter(|&node| wanted(node)) {
                let moving = moving.get(&(node, channel)).copied().unwrap_or(0);
                let is_still = |&axis: &usize| block.lanes.has(node, channel, axis) && moving >> axis & 1 == 0;
                let value = Vec::from_iter(lane(block.constants.rows(channel), node));
                let still = (0..channel.width()).filter(is_still);
                let track = |component, value| JointTrack { node, channel, component, curve: Curve::constant(value) };
                if still.clone().count() == channel.width() {
                    tracks.push(track(None, &value));
                } else {
                    tracks.extend(still.map(|axis| track(Some(axis), &value[axis..=axis])));
                }
            }
        }
        tracks.sort_by_key(|track| (track.node, track.channel, track.component));
        tracks
    }

    fn quantized_tracks(&self, quantized: &Quantized, wanted: &dyn Fn(usize) -> bool) -> Vec<JointTrack> {
        let mut tracks = Vec::new();
        for column in &quantized.bits.columns {
            let nodes = nodes(column.block as usize, column.moving).filter(|&node| wanted(node));
            tracks.extend(nodes.map(|node| (node, column.channel, Vec::new())));
        }
        let (times, mut blocks) = (quantized.times(), vec![Block::IDENTITY; self.joints.div_ceil(LANES)]);
        for &time in times.iter().take(if tracks.is_empty() { 0 } else { usize::MAX }) {
            Kernels::detect().overwrite_quantized(quantized, time, self.mode, &mut blocks);
            for (node, channel, values) in &mut tracks {
                values.extend(lane(blocks[*node / LANES].rows(*channel), *node));
            }
        }
        tracks.into_iter().map(|(node, channel, values)| linear(node, channel, &times, values.into())).collect()
    }

    /// Each node and channel that the clip keys.
    pub(crate) fn channels(&self) -> impl Iterator<Item = (usize, Channel)> {
        let all = self.blocks.iter().flat_map(|block| Channel::ALL.map(|channel| (block, channel)));
        all.flat_map(|(block, channel)| nodes(block.block, block.lanes.any(channel)).map(move |node| (node, channel)))
    }

    /// Whether the clip keys any component of this channel of a node.
    pub(crate) fn keys_channel(&self, node: usize, channel: Channel) -> bool {
        self.keyed_lanes(node).any(channel) >> (node % LANES) & 1 == 1
    }

    /// Whether the clip keys any part of a node's transform.
    pub(crate) fn keys_node(&self, node: usize) -> bool {
        Channel::ALL.into_iter().any(|channel| self.keys_channel(node, channel))
    }
}

/// The nodes of a block that have their bit set in `lanes`.
fn nodes(block: usize, lanes: u8) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| lanes >> lane & 1 == 1).map(move |lane| block * LANES + lane)
}

fn lane(rows: &[Row], node: usize) -> impl Iterator<Item = f32> {
    rows.iter().map(move |row| row.0[node % LANES])
}

fn linear(node: usize, channel: Channel, times: &Arc<[f32]>, values: Arc<[f32]>) -> JointTrack {
    let curve = Curve { times: times.clone(), values, width: channel.width(), interpolation: Interpolation::Linear };
    JointTrack { node, channel, component: None, curve }
}
