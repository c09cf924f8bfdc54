//! The plan: the list of operations that makes an actor's pose.
//!
//! Ops are plain data. They name clips and layers by their indices in the animator, and poses by their indices in a
//! small pool, so a plan can be kept, printed and compared. It is valid until the animator next changes.

#[cfg(test)]
mod tests;

use super::Animator;
use super::layer::{Content, Frozen, Inertia, Layer};
use super::playback::Playback;
use super::voices::Voice;
use crate::asset::{Binding, Clip, Extraction, Model, Space};
use crate::pose::Term;

/// The most poses that a plan uses: the layers so far, one layer's crossfade, a blend space's sum and the next clip to
/// add.
pub(crate) const POOL_SIZE: usize = 4;

/// The index of a pose in the pool.
pub(crate) type PoseIndex = u8;

/// One step of a plan. It writes the pose `to`, and reads only that pose and the ones that it names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    /// Copies a pose.
    Copy {
        /// The pose to copy.
        from: Under,
        /// The pose to write.
        to: PoseIndex,
    },
    /// Samples a clip over `under`, or adds the clip to `under` if it is additive.
    Sample {
        /// The clip to sample.
        clip: ClipIndex,
        /// The time in the clip, in seconds.
        time: f32,
        /// The pose that supplies the channels without keys.
        under: Under,
        /// The space that the layer blends in.
        space: Space,
        /// The pose to write.
        to: PoseIndex,
    },
    /// Like `Sample`, for a pose that does not come from a clip.
    Read {
        /// The pose to read.
        source: Source,
        /// The pose that supplies the channels without keys.
        under: Under,
        /// The space that the layer blends in.
        space: Space,
        /// The pose to write.
        to: PoseIndex,
    },
    /// Removes a clip's root motion from the pose.
    Unroot {
        /// The clip that the pose was sampled from.
        clip: ClipIndex,
        /// The pose to change.
        to: PoseIndex,
    },
    /// Adds what is left of the inertialization offset of a database's last switch.
    Smooth {
        /// The clip that was switched to.
        clip: ClipIndex,
        /// The pose to change.
        to: PoseIndex,
    },
    /// Applies slot bindings to the pose.
    Offset {
        /// The clip whose bindings apply, or `None` for the bindings that name no clip.
        clip: Option<ClipIndex>,
        /// The pose to change.
        to: PoseIndex,
    },
    /// Adds a pose to a blend space's weighted sum.
    Sum {
        /// The pose to add.
        from: PoseIndex,
        /// The weights of the two poses, and whether this is the last term.
        term: Term,
        /// The running sum.
        to: PoseIndex,
    },
    /// Crossfades `to` towards `from`.
    Fade {
        /// The incoming pose.
        from: PoseIndex,
        /// The incoming pose's weight, from 0 to 1.
        amount: f32,
        /// The outgoing pose, which receives the result.
        to: PoseIndex,
    },
    /// Adds what is left of a layer's inertialization offset.
    Decay {
        /// The layer's index.
        layer: u32,
        /// The pose to change.
        to: PoseIndex,
    },
    /// Blends a layer's pose over the layers below, using the layer's mask and space.
    Layer {
        /// The layer's index.
        layer: u32,
        /// The layer's own pose.
        from: PoseIndex,
        /// The layer's weight, from 0 to 1.
        weight: f32,
        /// The pose of the layers below, which receives the result.
        to: PoseIndex,
    },
}

/// The pose that shows wherever a clip has no keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Under {
    /// The actor's base pose: the rest pose, with whatever has been `set`.
    Base,
    /// Pose 0 of the pool, which holds the layers below.
    Layers,
}

/// Where [`Op::Read`] gets its pose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Source {
    /// The snapshot of a layer's oldest playbacks.
    Frozen {
        /// The layer's index.
        layer: u32,
    },
}

/// Identifies a clip that an animator is playing. [`Animator::clip`] looks it up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ClipIndex {
    layer: u32,
    entry: u32,
    voice: u32,
}

/// The operations that compute one actor's pose. Reuse one plan for many actors, and planning allocates nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    /// The operations, in the order to run them.
    pub ops: Vec<Op>,
    /// The pose that holds the result.
    pub result: PoseIndex,
    /// If false, no op animates a property, and only the pose needs evaluating.
    pub has_properties: bool,
}

impl Plan {
    /// Plans the actor's whole pose, into pose 0: layers in order, then slots.
    #[inline]
    pub fn whole_pose(&mut self, animator: &Animator, model: &Model) {
        self.first_layers(animator, animator.layers.len());
        if !model.bindings.is_empty() {
            self.ops.push(Op::Offset { clip: None, to: 0 });
        }
    }

    /// Plans the blend of the first `count` layers, into pose 0.
    #[inline]
    pub fn first_layers(&mut self, animator: &Animator, count: usize) {
        self.ops.clear();
        self.has_properties = false;
        for (index, layer) in animator.layers[..count].iter().enumerate() {
            let weight = layer.posed_weight(&animator.slots) as f32;
            if weight == 0.0 || (layer.entries.is_empty() && layer.inertia.is_none()) {
                continue;
            }
            let replaces = self.ops.is_empty() && weight == 1.0 && layer.mask.is_none() && layer.space == Space::Local;
            if !replaces {
                self.start_from_base();
            }
            self.add_layer(animator, index);
            if !replaces {
                self.ops.push(Op::Layer { layer: index as u32, from: 1, weight, to: 0 });
            }
        }
        self.start_from_base();
        self.result = 0;
    }

    #[inline]
    fn start_from_base(&mut self) {
        if self.ops.is_empty() {
            self.ops.push(Op::Copy { from: Under::Base, to: 0 });
        }
    }

    /// Adds the ops for one layer's own pose, before its weight and mask.
    #[inline(always)]
    pub fn add_layer(&mut self, animator: &Animator, index: usize) {
        let layer = &animator.layers[index];
        self.add_entries(animator, index, layer.entries.len());
        if layer.inertia.is_some() {
            self.ops.push(Op::Decay { layer: index as u32, to: self.result });
            self.has_properties = true;
        }
    }

    /// Adds the ops that crossfade the first `count` entries of layer `index`, oldest first. They play over the layers
    /// planned so far, or over the base pose if the plan is empty.
    #[inline(always)]
    pub fn add_entries(&mut self, animator: &Animator, index: usize, count: usize) {
        let layer = &animator.layers[index];
        let (under, space, to) =
            if self.ops.is_empty() { (Under::Base, Space::Local, 0) } else { (Under::Layers, layer.space, 1) };
        self.result = to;
        let has_root_motion = animator.root.is_some();
        let mut planner = LayerPlanner { plan: self, layer, index: index as u32, under, space, has_root_motion };
        let entries = &layer.entries[..count];
        let opaque = entries.iter().rposition(|entry| entry.fade.is_complete());
        match opaque {
            Some(entry) => planner.entry(entry, to),
            None => planner.show_under(to),
        }
        for (index, entry) in entries.iter().enumerate().skip(opaque.map_or(0, |index| index + 1)) {
            if entry.fade.done > 0.0 {
                planner.entry(index, to + 1);
                planner.plan.ops.push(Op::Fade { from: to + 1, amount: entry.fade.amount() as f32, to });
            }
        }
    }
}

struct LayerPlanner<'a> {
    plan: &'a mut Plan,
    layer: &'a Layer,
    index: u32,
    under: Under,
    space: Space,
    has_root_motion: bool,
}

impl LayerPlanner<'_> {
    fn show_under(&mut self, to: PoseIndex) {
        self.plan.ops.push(Op::Copy { from: self.under, to });
    }

    fn entry(&mut self, entry: usize, to: PoseIndex) {
        match &self.layer.entries[entry].content {
            Content::Playback(playback) => self.playback(playback, entry as u32, to),
            Content::Frozen(_) => {
                let source = Source::Frozen { layer: self.index };
                self.plan.ops.push(Op::Read { source, under: self.under, space: self.space, to });
                self.plan.has_properties = true;
            }
            Content::Below(_) => self.show_under(to),
        }
    }

    /// The first clip is sampled straight into `sum`, and the others are added to it.
    fn playback(&mut self, playback: &Playback, entry: u32, sum: PoseIndex) {
        let Plan { ops, has_properties, .. } = self.plan;
        let mut keep = None;
        for (index, voice) in playback.voices.all.iter().enumerate() {
            let Some(clip) = voice.clip().filter(|_| voice.weight > 0.0) else { continue };
            *has_properties |= !clip.animation.properties().is_empty();
            let clip = ClipIndex { layer: self.index, entry, voice: index as u32 };
            let (weight, to) = (voice.weight as f32, sum + u8::from(keep.is_some()));
            ops.push(Op::Sample { clip, time: voice.time() as f32, under: self.under, space: self.space, to });
            if self.has_root_motion || playback.matcher.is_some() {
                ops.push(Op::Unroot { clip, to });
            }
            if let Some(matcher) = playback.matcher().filter(|matcher| !matcher.inertia.progress.is_complete()) {
                *has_properties |= !matcher.inertia.properties.is_empty();
                ops.push(Op::Smooth { clip, to });
            }
            if voice.has_bindings {
                ops.push(Op::Offset { clip: Some(clip), to });
            }
            if let Some(keep) = keep {
                ops.push(Op::Sum { from: to, term: Term { keep, weight, last: false }, to: sum });
            }
            keep = Some(if keep.is_some() { 1.0 } else { weight });
        }
        match ops.last_mut() {
            _ if keep.is_none() => self.show_under(sum),
            Some(Op::Sum { term, .. }) => term.last = true,
            _ => {}
        }
    }
}

const OUTDATED: &str = "the animator has changed since the plan was made";

/// Looking up what ops refer to.
impl Animator {
    /// The clip that an op refers to, and its voice. Panics if the plan is out of date.
    #[inline(always)]
    pub fn clip(&self, index: ClipIndex) -> (&Clip, &Voice) {
        let playback = self.layers[index.layer as usize].entries[index.entry as usize].playback().expect(OUTDATED);
        let voice = &playback.voices.all[index.voice as usize];
        (voice.clip().expect(OUTDATED), voice)
    }

    /// The pose that an [`Op::Read`] refers to. Panics if the plan is out of date.
    pub fn source(&self, Source::Frozen { layer }: Source) -> &Frozen {
        let Content::Frozen(frozen) = &self.layers[layer as usize].entries[0].content else { panic!("{OUTDATED}") };
        frozen
    }

    /// For [`Op::Unroot`]: the root node and its motion, if the clip's pose contains any.
    pub fn motion_in_pose(&self, clip: ClipIndex) -> Option<(usize, Extraction<'_>)> {
        let clip = self.clip(clip).0;
        let own = || self.root.and_then(|root| Some((root.node, root.of(clip)?)));
        clip.matched_motion().or_else(own).filter(|(_, motion)| motion.in_pose)
    }

    /// For [`Op::Smooth`]: what is left of the last switch.
    pub fn switch_inertia(&self, clip: ClipIndex) -> Option<&Inertia> {
        Some(&self.layers[clip.layer as usize].entries[clip.entry as usize].playback()?.matcher()?.inertia)
    }

    /// For [`Op::Offset`]: each binding whose slot is not at 0, with that slot's value.
    #[inline]
    pub fn offsets<'a>(
        &'a self,
        model: &'a Model,
        clip: Option<ClipIndex>,
    ) -> impl Iterator<Item = (&'a Binding, f32)> {
        let (name, slots) = (clip.map(|clip| &self.clip(clip).0.name), &self.slots.all[..]);
        let bindings = model.bindings.iter().filter(move |binding| binding.clip.as_ref() == name);
        bindings.map(|binding| (binding, slots[binding.slot].value() as f32)).filter(|(_, value)| *value != 0.0)
    }
}
