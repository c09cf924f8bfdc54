//! Runs an animator's plan over poses.

use std::cell::RefCell;

use glam::Quat;

use super::{Actor, offset, transition};
use crate::animator::plan::{Op, PlanBuffer, Planner};
use crate::asset::{Animation, Property, Rig, Space};
use crate::pose::{HierarchyScratch, Kernels, ModelSpaceScratch, Pose, blend_model_space};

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
}

impl Actor {
    pub(super) fn evaluate(&mut self, kernels: Kernels, scratch: &mut Scratch) {
        transition::fold_overflow_with(self, kernels, &mut scratch.machine);
        scratch.plan.with(|ops| {
            Planner { animator: &self.animator, model: &self.model, ops }.pose();
            // The actor's own pose is the bottom of the stack, so that the usual plan copies nothing.
            std::mem::swap(&mut self.pose, &mut scratch.machine.stack[0]);
            let base = self.properties.base_pose().unwrap_or(&self.model.rig.rest);
            scratch.machine.run(kernels, &self.model.rig, base, ops);
            std::mem::swap(&mut self.pose, &mut scratch.machine.stack[0]);
            self.properties.evaluate(&self.model, ops, &mut scratch.properties);
        });
    }
}

impl Machine {
    /// Runs a plan and returns the pose on top of the stack.
    pub fn run(&mut self, kernels: Kernels, rig: &Rig, base: &Pose, ops: &[Op<'_>]) -> &Pose {
        let skeleton = rig.skeleton();
        let (mut depth, mut open) = (0, None);
        for op in ops {
            // Inside a layer the bottom of the stack is only read.
            let (below, stack) = self.stack.split_at_mut(usize::from(open.is_some()));
            let under = below.first().unwrap_or(base);
            let mut sample = |animation: &Animation, time, out: &mut Pose| {
                if open == Some(Space::Model) && animation.additive.is_none() {
                    kernels.sample(&animation.packed, time, base, &mut self.over_rest);
                    out.copy_from(under);
                    blend_model_space(
                        skeleton,
                        out,
                        Some(&animation.packed),
                        &self.over_rest,
                        1.0,
                        None,
                        rig.mode,
                        &mut self.rotations,
                    );
                } else {
                    animation.sample_over(kernels, skeleton, time, under, out, &mut self.model_space);
                }
            };
            match *op {
                Op::Under => {
                    stack[depth].copy_from(under);
                    depth += 1;
                }
                Op::Sample { animation, time } => {
                    sample(animation, time, &mut stack[depth]);
                    depth += 1;
                }
                Op::SampleAndSum { animation, time, weight, first } => {
                    depth += usize::from(first);
                    let (sums, spare) = stack.split_at_mut(depth);
                    if animation.additive.is_none() && open != Some(Space::Model) {
                        kernels.sample_into_sum(&animation.packed, time, under, weight, first, &mut sums[depth - 1]);
                    } else {
                        sample(animation, time, &mut spare[0]);
                        kernels.accumulate(&spare[0], weight, first, &mut sums[depth - 1]);
                    }
                }
                Op::Sum { weight, first: true } => {
                    let (sums, spare) = stack.split_at_mut(depth);
                    spare[0].copy_from(&sums[depth - 1]);
                    kernels.accumulate(&spare[0], weight, true, &mut sums[depth - 1]);
                }
                Op::Sum { weight, first: false } => {
                    depth -= 1;
                    let (sums, top) = stack.split_at_mut(depth);
                    kernels.accumulate(&top[0], weight, false, &mut sums[depth - 1]);
                }
                Op::Normalize => kernels.normalize(&mut stack[depth - 1]),
                Op::Fade { amount } => {
                    depth -= 1;
                    let (older, top) = stack.split_at_mut(depth);
                    kernels.blend(&mut older[depth - 1], &top[0], amount, None, rig.mode);
                }
                Op::Unroot { node, motion, phase } => {
                    offset::unroot(skeleton, &mut stack[depth - 1], node, motion.frame(phase))
                }
                Op::Offset { binding, value, clip } => offset::apply(&mut stack[depth - 1], binding, value, clip),
                Op::Decay(inertia) => transition::decay(&mut stack[depth - 1], inertia),
                Op::Open(layer) => (depth, open) = (0, Some(layer.space)),
                Op::Close { layer, weight } => {
                    let (mask, pose) = (layer.mask.as_ref().map(|mask| &mask.1), &mut below[0]);
                    match layer.space {
                        Space::Local => kernels.blend(pose, &stack[0], weight, mask, rig.mode),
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
