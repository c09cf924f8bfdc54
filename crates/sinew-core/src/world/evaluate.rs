//! Runs an animator's plan over poses.

use std::cell::RefCell;

use glam::Quat;

use super::{Actor, offset, transition};
use crate::animator::plan::{Op, POOL_SIZE, Plan, PoseIndex, Under};
use crate::animator::{Animator, Inertia, Layer};
use crate::asset::{Model, Property, Rig, Space};
use crate::pose::{HierarchyScratch, Kernels, Keyed, LooseScratch, ModelSpaceScratch, Pose, blend_model_space};

/// One thread's working memory.
#[derive(Default)]
pub(super) struct Scratch {
    pub hierarchy: HierarchyScratch,
    evaluator: Evaluator,
    pub solving: super::modifiers::SolveScratch,
    pub planting: super::locomotion::PlantScratch,
    /// For actors that rest: a pose before its feet were planted, and a pose that is planted but never drawn.
    pub unplanted: Pose,
    pub unseen: Pose,
    plan: Plan,
    properties: Vec<Property>,
}

pub(super) fn with_scratch<R>(job: impl FnOnce(&mut Scratch) -> R) -> R {
    thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
    SCRATCH.with_borrow_mut(job)
}

/// The pool of poses that plans work on, and the kernels' buffers.
#[derive(Default)]
struct Evaluator {
    pool: [Pose; POOL_SIZE],
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    spare: Pose,
    rotations: Vec<Quat>,
    model_space: ModelSpaceScratch,
    loose: LooseScratch,
}

impl Actor {
    /// Computes the actor's local pose and animated properties. `next` is the next actor's pose, which is prefetched
    /// meanwhile.
    #[inline]
    pub(super) fn evaluate(&mut self, kernels: Kernels, scratch: &mut Scratch, next: Option<&Pose>) {
        let Scratch { plan, evaluator, properties, .. } = scratch;
        plan.whole_pose(&self.animator, &self.model);
        // The actor's own pose serves as pose 0, so that the usual plan copies nothing.
        std::mem::swap(&mut self.pose, &mut evaluator.pool[0]);
        let mut prefetch = next.map(|next| next.prefetch_in(plan.ops.len()));
        let ops = plan.ops.iter().inspect(|_| prefetch.iter_mut().for_each(|prefetch| prefetch()));
        evaluator.run(kernels, &self.animator, &self.model, self.base_pose(), ops);
        std::mem::swap(&mut self.pose, &mut evaluator.pool[0]);
        self.properties.evaluate(plan, &self.animator, &self.model, properties);
    }

    /// Computes the actor's animated properties, and leaves its pose as it is.
    #[inline]
    pub(super) fn evaluate_properties(&mut self, scratch: &mut Scratch) {
        scratch.plan.whole_pose(&self.animator, &self.model);
        self.properties.evaluate(&scratch.plan, &self.animator, &self.model, &mut scratch.properties);
    }
}

/// Runs a plan once, and returns its result.
pub(super) fn pose_of(plan: &Plan, kernels: Kernels, animator: &Animator, model: &Model, base: &Pose) -> Pose {
    // The thread's scratch may be borrowed already, since playbacks are folded in the middle of evaluation.
    let mut evaluator = Evaluator::default();
    evaluator.run(kernels, animator, model, base, plan.ops.iter());
    std::mem::take(&mut evaluator.pool[usize::from(plan.result)])
}

impl Evaluator {
    #[inline]
    fn run<'a>(
        &mut self,
        kernels: Kernels,
        animator: &Animator,
        model: &Model,
        base: &Pose,
        ops: impl Iterator<Item = &'a Op>,
    ) {
        let (Self { pool, buffers }, rig) = (self, &*model.rig);
        // Loose nodes are blended relative to their carriers. Blending them under the parents that the file gives would
        // pull them into the body.
        let (has_loose_nodes, mut is_summing) = (!rig.skeleton().loose_nodes().is_empty(), false);
        for op in ops {
            match *op {
                Op::Copy { from, to } => {
                    let (from, to) = input_and_output(pool, base, from, to);
                    to.copy_from(from);
                }
                Op::Sample { clip, time, under, space, to } => {
                    let (under, to) = input_and_output(pool, base, under, to);
                    let animation = &*animator.clip(clip).0.animation;
                    if space == Space::Model && animation.additive.is_none() {
                        kernels.sample(&animation.packed, time, base, &mut buffers.spare);
                        buffers.overlay_in_model_space(rig, Keyed::Clip(&animation.packed), under, to);
                    } else {
                        animation.sample_over(kernels, rig.skeleton(), time, under, to, &mut buffers.model_space);
                    }
                }
                Op::Read { source, under, space, to } => {
                    let (under, to) = input_and_output(pool, base, under, to);
                    let partial = &animator.source(source).pose;
                    if space == Space::Model && !partial.additive {
                        kernels.overlay(partial, base, &mut buffers.spare);
                        buffers.overlay_in_model_space(rig, Keyed::Partial(partial), under, to);
                    } else {
                        kernels.overlay(partial, under, to);
                    }
                }
                Op::Unroot { clip, to } => offset::unroot(&mut pool[usize::from(to)], animator, rig.skeleton(), clip),
                Op::Offset { clip, to } if has_loose_nodes => {
                    let pose = &mut pool[usize::from(to)];
                    buffers.loose.carry(rig.skeleton(), pose, |pose| offset::apply_all(pose, animator, model, clip));
                }
                Op::Offset { clip, to } => offset::apply_all(&mut pool[usize::from(to)], animator, model, clip),
                Op::Sum { from, term, to } if has_loose_nodes => {
                    let [from, to] = pair(pool, from, to);
                    if !std::mem::replace(&mut is_summing, !term.last) {
                        buffers.loose.join(rig.skeleton(), to);
                    }
                    buffers.loose.join(rig.skeleton(), from);
                    kernels.add(to, from, term);
                    if term.last {
                        buffers.loose.scatter(rig.skeleton(), to);
                    }
                }
                Op::Sum { from, term, to } => {
                    let [from, to] = pair(pool, from, to);
                    kernels.add(to, from, term);
                }
                Op::Fade { from, amount, to } => {
                    let [from, to] = pair(pool, from, to);
                    buffers
                        .loose
                        .blend(rig.skeleton(), to, from, |to, from| kernels.blend(to, from, amount, None, rig.mode));
                }
                Op::Decay { layer, to } => {
                    if let Some(inertia) = &animator.layers[layer as usize].inertia {
                        buffers.decay(kernels, rig, inertia, &mut pool[usize::from(to)]);
                    }
                }
                Op::Smooth { clip, to } => {
                    if let Some(inertia) = animator.switch_inertia(clip) {
                        buffers.decay(kernels, rig, inertia, &mut pool[usize::from(to)]);
                    }
                }
                Op::Layer { layer, from, weight, to } => {
                    buffers.blend_layer(kernels, rig, &animator.layers[layer as usize], weight, pair(pool, from, to));
                }
            }
        }
    }
}

#[inline(always)]
fn pair(pool: &mut [Pose; POOL_SIZE], from: PoseIndex, to: PoseIndex) -> [&mut Pose; 2] {
    pool.get_disjoint_mut([from, to].map(usize::from)).expect("an op names two poses of the pool")
}

#[inline(always)]
fn input_and_output<'a>(
    pool: &'a mut [Pose; POOL_SIZE],
    base: &'a Pose,
    under: Under,
    to: PoseIndex,
) -> (&'a Pose, &'a mut Pose) {
    match under {
        Under::Base => (base, &mut pool[usize::from(to)]),
        Under::Layers => {
            let [layers, to] = pair(pool, 0, to);
            (layers, to)
        }
    }
}

impl Buffers {
    fn decay(&mut self, kernels: Kernels, rig: &Rig, inertia: &Inertia, pose: &mut Pose) {
        let has_loose_nodes = !rig.skeleton().loose_nodes().is_empty();
        if has_loose_nodes {
            self.loose.join(rig.skeleton(), pose);
        }
        transition::decay(kernels, pose, &inertia.joints, inertia.progress);
        if has_loose_nodes {
            self.loose.scatter(rig.skeleton(), pose);
        }
    }

    /// Copies `under`, and gives the keyed joints the model-space rotations that they have in `spare`.
    fn overlay_in_model_space(&mut self, rig: &Rig, keyed: Keyed<'_>, under: &Pose, out: &mut Pose) {
        out.copy_from(under);
        blend_model_space(rig.skeleton(), out, keyed, &self.spare, 1.0, None, rig.mode, &mut self.rotations);
    }

    #[inline]
    fn blend_layer(&mut self, kernels: Kernels, rig: &Rig, layer: &Layer, weight: f32, [own, pose]: [&mut Pose; 2]) {
        let (skeleton, mask) = (rig.skeleton(), layer.mask.as_ref().map(|mask| &mask.1));
        let has_loose_nodes = !skeleton.loose_nodes().is_empty();
        match layer.space {
            Space::Local => {
                self.loose.blend(skeleton, pose, own, |pose, own| kernels.blend(pose, own, weight, mask, rig.mode))
            }
            Space::Model => {
                if has_loose_nodes {
                    self.spare.copy_from(pose);
                }
                blend_model_space(skeleton, pose, Keyed::All, own, weight, mask, rig.mode, &mut self.rotations);
                if has_loose_nodes {
                    self.loose.rejoin(skeleton, pose, &self.spare);
                }
            }
        }
    }
}
