//! The list of operations that makes an actor's pose.

use super::layer::{Content, Entry, Inertia, Layer};
use super::playback::Playback;
use super::root_motion::Root;
use super::{Animator, Slots};
use crate::asset::{Animation, Binding, Clip, Extraction, Model, Space};
use crate::pose::Term;

/// One step of a stack machine over poses. "Under" is the actor's base pose, or between `Open` and `Close` the bottom
/// of the stack. A plan leaves exactly one pose on the stack.
#[derive(Clone, Copy)]
pub(crate) enum Op<'a> {
    /// Pushes a copy of the pose under.
    Under,
    /// Pushes a clip, laid over or added to the pose under.
    Sample { animation: &'a Animation, time: f32 },
    /// Takes a clip's root motion out of the top pose.
    Unroot { node: usize, motion: Extraction<'a>, phase: f64 },
    /// Moves nodes of the top pose by slots.
    Offset(Offsets<'a>),
    /// Pops a pose and adds it to the next one.
    Sum(Term),
    /// Pops a pose and moves the next one towards it.
    Fade { amount: f32 },
    /// Adds what is left of an inertial switch to the top pose.
    Decay(&'a Inertia),
    /// Begins a layer that does not simply replace the base pose.
    Open(&'a Layer),
    /// Pops that layer's pose and blends it in.
    Close { layer: &'a Layer, weight: f32 },
}

/// The bindings to one clip, or those to none.
#[derive(Clone, Copy)]
pub(crate) struct Offsets<'a> {
    model: &'a Model,
    slots: &'a Slots,
    /// With the time that it was sampled at.
    pub clip: Option<(&'a Clip, f32)>,
}

impl<'a> Offsets<'a> {
    /// Each binding whose slot is not at 0, with that slot's value.
    #[inline]
    pub fn each(&self) -> impl Iterator<Item = (&'a Binding, f32)> {
        let (name, slots) = (self.clip.map(|(clip, _)| &clip.name), &self.slots.all[..]);
        let bindings = self.model.bindings.iter().filter(move |binding| binding.clip.as_ref() == name);
        bindings.map(|binding| (binding, slots[binding.slot].value() as f32)).filter(|(_, value)| *value != 0.0)
    }
}

impl<'a> Op<'a> {
    /// The clip that it samples.
    pub fn animation(&self) -> Option<&'a Animation> {
        match self {
            Self::Sample { animation, .. } => Some(animation),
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
    #[inline]
    pub fn pose(mut self) {
        self.layers(self.animator.layers.len());
        if !self.model.bindings.is_empty() {
            self.offset(None);
        }
    }

    /// The first `count` layers.
    #[inline]
    pub fn layers(&mut self, count: usize) {
        for layer in &self.animator.layers[..count] {
            let weight = layer.weight.now(&self.animator.slots) as f32;
            if weight == 0.0 || (layer.entries.is_empty() && layer.inertia.is_none()) {
                continue;
            }
            let replaces = self.ops.is_empty() && weight == 1.0 && layer.mask.is_none() && layer.space == Space::Local;
            if !replaces {
                self.start_from_base();
                self.ops.push(Op::Open(layer));
            }
            self.entries(&layer.entries);
            if let Some(inertia) = &layer.inertia {
                self.ops.push(Op::Decay(inertia));
            }
            if !replaces {
                self.ops.push(Op::Close { layer, weight });
            }
        }
        self.start_from_base();
    }

    #[inline]
    fn start_from_base(&mut self) {
        if self.ops.is_empty() {
            self.ops.push(Op::Under);
        }
    }

    /// Pushes one pose: these entries crossfaded pair by pair, oldest first.
    #[inline(always)]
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
        let mut keep = None;
        for (voice, clip) in playback.voices.audible() {
            let (animation, time, weight) = (&*clip.animation, voice.time() as f32, voice.weight as f32);
            self.ops.push(Op::Sample { animation, time });
            if let Some(root) = self.animator.root {
                self.unroot(root, clip, voice.phase());
            }
            if voice.has_bindings {
                self.offset(Some((clip, time)));
            }
            keep = Some(keep.map_or(weight, |keep| {
                self.ops.push(Op::Sum(Term { keep, weight, last: false }));
                1.0
            }));
        }
        match self.ops.last_mut() {
            _ if keep.is_none() => self.ops.push(Op::Under),
            Some(Op::Sum(term)) => term.last = true,
            _ => {}
        }
    }

    #[inline(never)]
    fn unroot(&mut self, root: Root, clip: &'a Clip, phase: f64) {
        self.ops.extend(root.of(clip).filter(|motion| motion.in_pose).map(|motion| Op::Unroot {
            node: root.node,
            motion,
            phase,
        }));
    }

    fn offset(&mut self, clip: Option<(&'a Clip, f32)>) {
        self.ops.push(Op::Offset(Offsets { model: self.model, slots: &self.animator.slots, clip }));
    }
}
