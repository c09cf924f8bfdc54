//! The list of operations that makes an actor's pose.

use super::Animator;
use super::layer::{Content, Entry, Inertia, Layer};
use super::playback::Playback;
use super::root_motion::Root;
use crate::asset::{Animation, Binding, Clip, Extraction, Model, Space};

/// One step of a stack machine over poses. "Under" is the actor's base pose, or between `Open` and `Close` the bottom
/// of the stack. A plan leaves exactly one pose on the stack.
#[derive(Clone, Copy)]
pub(crate) enum Op<'a> {
    /// Pushes a copy of the pose under.
    Under,
    /// Pushes a clip, laid over or added to the pose under.
    Sample { animation: &'a Animation, time: f32 },
    /// `Sample` and `Sum` in one pass.
    SampleAndSum { animation: &'a Animation, time: f32, weight: f32, first: bool },
    /// Takes a clip's root motion out of the top pose.
    Unroot { node: usize, motion: Extraction<'a>, phase: f64 },
    /// Moves a node of the top pose by a slot. A binding to a clip has that clip and its time.
    Offset { binding: &'a Binding, value: f32, clip: Option<(&'a Animation, f32)> },
    /// Weighs the top pose and adds it to the sum below it; the `first` becomes that sum.
    Sum { weight: f32, first: bool },
    /// Ends a sum.
    Normalize,
    /// Pops a pose and moves the next one towards it.
    Fade { amount: f32 },
    /// Adds what is left of an inertial switch to the top pose.
    Decay(&'a Inertia),
    /// Begins a layer that does not simply replace the base pose.
    Open(&'a Layer),
    /// Pops that layer's pose and blends it in.
    Close { layer: &'a Layer, weight: f32 },
}

impl<'a> Op<'a> {
    /// The clip that it samples.
    pub fn animation(&self) -> Option<&'a Animation> {
        match self {
            Self::Sample { animation, .. } | Self::SampleAndSum { animation, .. } => Some(animation),
            _ => None,
        }
    }
}

/// Room for a plan, kept between actors so that planning allocates nothing.
#[derive(Default)]
pub(crate) struct PlanBuffer(Vec<Op<'static>>);

impl PlanBuffer {
    /// Lends the room to `job`, for operations that borrow from one actor.
    #[inline]
    pub fn with<'a, R>(&mut self, job: impl FnOnce(&mut Vec<Op<'a>>) -> R) -> R {
        // Collecting an emptied vector into one of the same layout keeps its allocation.
        fn relabel<'x, 'y>(mut ops: Vec<Op<'x>>) -> Vec<Op<'y>> {
            ops.clear();
            ops.into_iter().map(|_| Op::Under).collect()
        }
        let mut ops = relabel(std::mem::take(&mut self.0));
        let result = job(&mut ops);
        self.0 = relabel(ops);
        result
    }
}

pub(crate) struct Planner<'a, 'b> {
    pub animator: &'a Animator,
    pub model: &'a Model,
    pub ops: &'b mut Vec<Op<'a>>,
}

impl<'a> Planner<'a, '_> {
    /// The whole pose: layers in order, then slots.
    pub fn pose(mut self) {
        self.layers(self.animator.layers.len());
        for binding in self.model.bindings.iter().filter(|binding| binding.clip.is_none()) {
            self.offset(binding, None);
        }
    }

    /// The first `count` layers.
    pub fn layers(&mut self, count: usize) {
        for layer in &self.animator.layers[..count] {
            let weight = layer.weight.now(&self.animator.slots) as f32;
            if weight == 0.0 || (layer.entries.is_empty() && layer.inertia.is_none()) {
                continue;
            }
            let replaces = self.ops.is_empty() && weight == 1.0 && layer.mask.is_none() && layer.space == Space::Local;
            if !replaces {
                self.ops.extend(self.ops.is_empty().then_some(Op::Under));
                self.ops.push(Op::Open(layer));
            }
            self.entries(&layer.entries);
            self.ops.extend(layer.inertia.as_deref().map(Op::Decay));
            self.ops.extend((!replaces).then_some(Op::Close { layer, weight }));
        }
        self.ops.extend(self.ops.is_empty().then_some(Op::Under));
    }

    /// Pushes one pose: these entries crossfaded pair by pair, oldest first.
    pub fn entries(&mut self, entries: &'a [Entry]) {
        let opaque = entries.iter().rposition(|entry| entry.fade.is_complete());
        match opaque {
            Some(index) => self.content(&entries[index].content),
            None => self.ops.push(Op::Under),
        }
        for entry in entries[opaque.map_or(0, |index| index + 1)..].iter().filter(|entry| entry.fade.done > 0.0) {
            self.content(&entry.content);
            self.ops.push(Op::Fade { amount: entry.fade.amount() as f32 });
        }
    }

    fn content(&mut self, content: &'a Content) {
        match content {
            Content::Playback(playback) => self.playback(playback),
            Content::Frozen(animation) => self.ops.push(Op::Sample { animation, time: 0.0 }),
            Content::Below(_) => self.ops.push(Op::Under),
        }
    }

    fn playback(&mut self, playback: &'a Playback) {
        let mut summed = 0;
        for (voice, clip) in playback.voices.audible() {
            let (animation, time, start) = (&*clip.animation, voice.time() as f32, self.ops.len());
            self.ops.push(Op::Sample { animation, time });
            if let Some(root) = self.animator.root {
                self.unroot(root, clip, voice.phase());
            }
            if voice.has_bindings {
                for binding in self.model.bindings.iter().filter(|binding| binding.clip.as_ref() == Some(&clip.name)) {
                    self.offset(binding, Some((animation, time)));
                }
            }
            if voice.weight == 1.0 && summed == 0 {
                return;
            }
            let (weight, first) = (voice.weight as f32, summed == 0);
            if self.ops.len() == start + 1 {
                self.ops[start] = Op::SampleAndSum { animation, time, weight, first };
            } else {
                self.ops.push(Op::Sum { weight, first });
            }
            summed += 1;
        }
        self.ops.push(if summed > 0 { Op::Normalize } else { Op::Under });
    }

    fn unroot(&mut self, root: Root, clip: &'a Clip, phase: f64) {
        self.ops.extend(root.of(clip).filter(|motion| motion.in_pose).map(|motion| Op::Unroot {
            node: root.node,
            motion,
            phase,
        }));
    }

    #[inline]
    fn offset(&mut self, binding: &'a Binding, clip: Option<(&'a Animation, f32)>) {
        let value = self.animator.slots.value(binding.slot) as f32;
        if value != 0.0 {
            self.ops.push(Op::Offset { binding, value, clip });
        }
    }
}
