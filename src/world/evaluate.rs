//! Runs an animator's plan over poses.

use std::cell::RefCell;

use glam::Quat;

use super::{Actor, offset, transition};
use crate::animator::plan::{Op, PlanBuffer, Planner};
use crate::asset::{Property, Rig, Space};
use crate::pose::{HierarchyScratch, Kernels, LooseScratch, ModelSpaceScratch, Pose, blend_model_space};

/// One thread's working memory.
#[derive(Default)]
pub(super) struct Scratch {
    pub hierarchy: HierarchyScratch,
    pub machine: Machine,
    pub solving: super::modifiers::SolveScratch,
    plan: PlanBuffer,
    properties: Vec<Property>,
}

pub(super) fn with_scratch<R>(job: impl FnOnce(&mut Scratch) -> R) -> R {
    thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
    SCRATCH.with_borrow_mut(job)
}

/// No plan holds more poses at once: what is below a layer, the layer's fade so far, a sum and its next clip.
const DEEPEST: usize = 4;

#[derive(Default)]
pub(super) struct Machine {
    stack: [Pose; DEEPEST],
    over_rest: Pose,
    rotations: Vec<Quat>,
    model_space: ModelSpaceScratch,
    loose: LooseScratch,
}

impl Actor {
    /// `next` is the pose that will be needed after this one.
    #[inline]
    pub(super) fn evaluate(&mut self, kernels: Kernels, scratch: &mut Scratch, next: Option<&Pose>) {
        scratch.plan.with(|ops| {
            Planner { animator: &self.animator, model: &self.model, ops }.pose();
            // The actor's own pose is the bottom of the stack, so that the usual plan copies nothing.
            std::mem::swap(&mut self.pose, &mut scratch.machine.stack[0]);
            let base = self.properties.base_pose().unwrap_or(&self.model.rig.rest);
            let mut prefetch = next.map(|next| next.prefetch_in(ops.len()));
            let steps = ops.iter().inspect(|_| prefetch.iter_mut().for_each(|prefetch| prefetch()));
            scratch.machine.run(kernels, &self.model.rig, base, steps);
            std::mem::swap(&mut self.pose, &mut scratch.machine.stack[0]);
            self.properties.evaluate(&self.model, ops, &mut scratch.properties);
        });
    }
}

impl Machine {
    /// Runs a plan and returns the pose on top of the stack.
    #[inline]
    pub fn run<'a>(
        &mut self,
        kernels: Kernels,
        rig: &Rig,
        base: &Pose,
        ops: impl IntoIterator<Item = &'a Op<'a>>,
    ) -> &Pose {
        let skeleton = rig.skeleton();
        let (mut depth, mut open) = (0, None);
        // Blending loose nodes where the file has them would pull them into the body.
        let (has_loose_nodes, mut is_summing) = (!skeleton.loose_nodes().is_empty(), false);
        for op in ops {
            // Inside a layer the bottom of the stack is only read.
            let (below, stack) = self.stack.split_at_mut(usize::from(open.is_some()));
            let under = below.first().unwrap_or(base);
            match *op {
                Op::Under => {
                    stack[depth].copy_from(under);
                    depth += 1;
                }
                Op::Sample { animation, time } if open == Some(Space::Model) && animation.additive.is_none() => {
                    let (clip, out) = (&animation.packed, &mut stack[depth]);
                    kernels.sample(clip, time, base, &mut self.over_rest);
                    out.copy_from(under);
                    let (over_rest, rotations) = (&self.over_rest, &mut self.rotations);
                    blend_model_space(skeleton, out, Some(clip), over_rest, 1.0, None, rig.mode, rotations);
                    depth += 1;
                }
                Op::Sample { animation, time } => {
                    animation.sample_over(kernels, skeleton, time, under, &mut stack[depth], &mut self.model_space);
                    depth += 1;
                }
                Op::Sum(term) if has_loose_nodes => {
                    depth -= 1;
                    let (sums, top) = stack.split_at_mut(depth);
                    if !std::mem::replace(&mut is_summing, !term.last) {
                        self.loose.join(skeleton, &mut sums[depth - 1]);
                    }
                    self.loose.join(skeleton, &mut top[0]);
                    kernels.add(&mut sums[depth - 1], &top[0], term);
                    if term.last {
                        self.loose.scatter(skeleton, &mut sums[depth - 1]);
                    }
                }
                Op::Sum(term) => {
                    depth -= 1;
                    let (sums, top) = stack.split_at_mut(depth);
                    kernels.add(&mut sums[depth - 1], &top[0], term);
                }
                Op::Fade { amount } => {
                    depth -= 1;
                    let (older, top) = stack.split_at_mut(depth);
                    self.loose.blend(skeleton, &mut older[depth - 1], &mut top[0], |older, newer| {
                        kernels.blend(older, newer, amount, None, rig.mode);
                    });
                }
                Op::Unroot { node, motion, phase } => {
                    let (pose, travel) = (&mut stack[depth - 1], motion.frame(phase));
                    offset::unroot(skeleton, pose, node, travel);
                    motion.companions().iter().for_each(|&node| offset::unroot(skeleton, pose, node, travel));
                }
                Op::Offset(ref offsets) => offset::apply_all(&mut stack[depth - 1], offsets),
                Op::Decay(inertia) => transition::decay(&mut stack[depth - 1], inertia),
                Op::Open(layer) => (depth, open) = (0, Some(layer.space)),
                Op::Close { layer, weight } => {
                    let (mask, pose) = (layer.mask.as_ref().map(|mask| &mask.1), &mut below[0]);
                    match layer.space {
                        Space::Local => self.loose.blend(skeleton, pose, &mut stack[0], |below, own| {
                            kernels.blend(below, own, weight, mask, rig.mode);
                        }),
                        Space::Model if has_loose_nodes => {
                            self.over_rest.copy_from(pose);
                            blend_model_space(
                                skeleton,
                                pose,
                                None,
                                &stack[0],
                                weight,
                                mask,
                                rig.mode,
                                &mut self.rotations,
                            );
                            self.loose.rejoin(skeleton, pose, &self.over_rest);
                        }
                        Space::Model => blend_model_space(
                            skeleton,
                            pose,
                            None,
                            &stack[0],
                            weight,
                            mask,
                            rig.mode,
                            &mut self.rotations,
                        ),
                    }
                    (depth, open) = (1, None);
                }
            }
        }
        &self.stack[depth + usize::from(open.is_some()) - 1]
    }
}
