//! Transitions that start from a captured pose: inertialization, and folding a full layer's oldest playbacks into one
//! frozen pose.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{DQuat, DVec4, Quat, Vec3};

use super::evaluate::pose_of;
use super::{Actor, mix, offset};
use crate::animator::plan::{Op, Plan};
use crate::animator::{Ease, Frozen, Inertia, Progress};
use crate::asset::{Keys, Property, PropertyTrack, Space, Value};
use crate::exact::to_scaled_axis;
use crate::pose::{Channel, Curve, Gaps, JointGap, Kernels, LooseScratch, PartialPose, Pose, Transform};

/// The spacing of the poses that a velocity is taken from, in seconds.
const PROBE_STEP: f64 = 1.0 / 500.0;

/// One layer's output before its weight and mask: the pose now and over the next two probe steps, and its properties.
pub(super) struct Probe {
    poses: [Pose; 3],
    properties: Vec<(Property, Value)>,
    bases: Vec<(Property, Value)>,
}

pub(super) fn probe(actor: &Actor, layer: usize, kernels: Kernels) -> Probe {
    let (mut animator, model) = (actor.animator.clone(), &*actor.model);
    if actor.playbacks_outdated {
        animator.rebind(model);
    }
    let (mut properties, mut bases) = (Vec::new(), Vec::new());
    let poses = std::array::from_fn(|step| {
        if step > 0 {
            animator.advance(model, PROBE_STEP);
        }
        let mut below = Plan::default();
        below.first_layers(&animator, layer);
        let mut plan = below.clone();
        plan.add_layer(&animator, layer);
        if step == 0 {
            let mut animated = Vec::new();
            mix::list_animated(&plan, &animator, &mut animated);
            for property in animated {
                let base = actor.properties.base(model, property);
                properties.push((property, mix::value(&plan, &animator, model, property, base.clone())));
                bases.push((property, mix::value(&below, &animator, model, property, base)));
            }
        }
        let mut pose = pose_of(&plan, kernels, &animator, model, actor.base_pose());
        // A loose node's gap is measured relative to its carrier, so that the body stays whole as the gap closes.
        LooseScratch::default().join(model.rig.skeleton(), &mut pose);
        pose
    });
    Probe { poses, properties, bases }
}

/// Measures the gaps in pose and velocity across a switch of clips. They then decay over `seconds`.
pub(super) fn inertia(before: &Probe, after: &Probe, seconds: f64) -> Inertia {
    let gap = |node: usize| {
        // Prefer the second step if it is far smaller, so that a jump in a clip is not mistaken for speed.
        let velocity = |probe: &Probe| {
            let [first, second] =
                [0, 1].map(|step| difference(probe.poses[step + 1].get(node), probe.poses[step].get(node)));
            [0, 1, 2]
                .map(|part| [first[part], second[part]])
                .map(|[a, b]| if b.length() * 2.0 < a.length() { b } else { a } / PROBE_STEP as f32)
        };
        let (old, new) = (before.poses[0].get(node), after.poses[0].get(node));
        let (old_speed, new_speed) = (velocity(before), velocity(after));
        let moved =
            |transform: Transform, speed: [Vec3; 3]| displaced(transform, speed.map(|part| part * PROBE_STEP as f32));
        let (now, soon) = (difference(old, new), difference(moved(old, old_speed), moved(new, new_speed)));
        // When the rotations are half a turn apart, the shortest path can flip between the two moments.
        let soon = if now[1].distance(soon[1]) > std::f32::consts::PI { [soon[0], now[1], soon[2]] } else { soon };
        let speed = [0, 1, 2].map(|part| (soon[part] - now[part]) / PROBE_STEP as f32);
        (old != new || old_speed != new_speed).then_some(JointGap { node, gap: now, speed })
    };
    let find = |list: &[(Property, Value)], property| {
        list.binary_search_by_key(&property, |entry| entry.0).ok().map(|at| list[at].1.clone())
    };
    let animated: BTreeSet<Property> = before.properties.iter().chain(&after.properties).map(|entry| entry.0).collect();
    let property_gap = |property: Property| {
        let old = find(&before.properties, property).or_else(|| find(&after.bases, property))?;
        let new = find(&after.properties, property).or_else(|| find(&before.bases, property))?;
        Some((property, value_gap(&old, &new)?))
    };
    Inertia {
        progress: Progress::new(seconds, Ease::InOut),
        joints: Arc::new(Vec::from_iter((0..before.poses[0].len()).filter_map(gap)).into()),
        properties: Arc::new(animated.into_iter().filter_map(property_gap).collect()),
    }
}

/// The offset from a property's new value to its old one, if they are numbers and differ.
pub(super) fn value_gap(old: &Value, new: &Value) -> Option<DVec4> {
    let gap = match (old, new) {
        (Value::Quat(old), Value::Quat(new)) => to_scaled_axis(new.inverse() * *old).extend(0.0),
        _ => old.numbers()? - new.numbers()?,
    };
    (gap != DVec4::ZERO).then_some(gap)
}

fn difference(to: Transform, from: Transform) -> [Vec3; 3] {
    let turn = to_scaled_axis(from.rotation.as_dquat().inverse() * to.rotation.as_dquat());
    [to.translation - from.translation, turn.as_vec3(), to.scale - from.scale]
}

fn displaced(transform: Transform, [translation, turn, scale]: [Vec3; 3]) -> Transform {
    let turn = turn.try_normalize().map_or(Quat::IDENTITY, |axis| offset::about(axis, turn.length() / 2.0));
    Transform {
        translation: transform.translation + translation,
        rotation: transform.rotation * turn,
        scale: transform.scale + scale,
    }
}

/// Adds the remaining gap to a pose. The gap follows a cubic that starts with the measured velocity and comes to rest
/// at zero.
#[inline(never)]
pub(super) fn decay(kernels: Kernels, pose: &mut Pose, gaps: &Gaps, progress: Progress) {
    let Progress { done: t, seconds, .. } = progress;
    let (of_gap, of_speed) = (1.0 - progress.amount() as f32, (t * (1.0 - t) * (1.0 - t) * seconds) as f32);
    kernels.add_gaps(pose, gaps, of_gap, of_speed);
}

#[inline]
pub(super) fn fold_overflow(actor: &mut Actor, kernels: Kernels) {
    // A stale actor's clips may be for another skeleton, so folding waits for the next tick.
    if !actor.playbacks_outdated && actor.animator.layers.iter().any(|layer| layer.overflow().is_some()) {
        fold_layers(actor, kernels);
    }
}

#[cold]
fn fold_layers(actor: &mut Actor, kernels: Kernels) {
    for layer in 0..actor.animator.layers.len() {
        while let Some(count) = actor.animator.layers[layer].overflow() {
            let frozen = freeze(actor, layer, count, kernels);
            actor.animator.fold(layer, count, frozen);
        }
    }
}

/// Captures the current output of a layer's first `count` entries.
fn freeze(actor: &Actor, layer: usize, count: usize, kernels: Kernels) -> Frozen {
    let (animator, model, joints) = (&actor.animator, &*actor.model, actor.model.rig.skeleton().len());
    let mut plan = Plan::default();
    plan.add_entries(animator, layer, count);
    let mut animated = Vec::new();
    mix::list_animated(&plan, animator, &mut animated);

    let (mut channels, mut additive) = (Vec::new(), true);
    let mut keys_all_rotations = animator.layers[layer].space == Space::Model;
    let rigid_channels = |node| [(node, Channel::Translation), (node, Channel::Rotation)];
    for op in &plan.ops {
        match *op {
            Op::Sample { clip, .. } => {
                let animation = &animator.clip(clip).0.animation;
                channels.extend(animation.packed.channels());
                additive &= animation.additive == Some(Space::Local);
                keys_all_rotations |= animation.additive == Some(Space::Model);
            }
            Op::Read { source, .. } => {
                channels.extend(animator.source(source).pose.channels());
                additive &= animator.source(source).pose.additive;
            }
            Op::Offset { clip, .. } => {
                channels.extend(animator.offsets(model, clip).flat_map(|(binding, _)| rigid_channels(binding.node)));
            }
            Op::Unroot { clip, .. } => {
                if let Some((root, motion)) = animator.motion_in_pose(clip) {
                    channels.extend(motion.companions().iter().copied().chain([root]).flat_map(rigid_channels));
                }
            }
            _ => {}
        }
    }
    if keys_all_rotations {
        channels.extend((0..joints).map(|node| (node, Channel::Rotation)));
    }

    // An additive pose is evaluated over the identity, and any other over the layers below.
    let pose = if additive {
        pose_of(&plan, kernels, animator, model, &Pose::from_transforms(&vec![Transform::IDENTITY; joints]))
    } else {
        plan.first_layers(animator, layer);
        plan.add_entries(animator, layer, count);
        pose_of(&plan, kernels, animator, model, actor.base_pose())
    };
    let track = |property| {
        let base = match actor.properties.base(model, property) {
            Value::Quat(_) if additive => Value::Quat(DQuat::IDENTITY),
            base if additive => base.with_numbers(DVec4::ZERO),
            base => base,
        };
        let value = mix::value(&plan, animator, model, property, base);
        let keys = match value.numbers().map(|numbers| Curve::constant(numbers.as_vec4().as_ref())) {
            Some(curve) if matches!(value, Value::Quat(_)) => Keys::Rotations(curve),
            Some(curve) => Keys::Numbers(curve),
            None => Keys::Held([(0.0, value)].into()),
        };
        PropertyTrack { property, component: None, keys }
    };
    Frozen { pose: PartialPose::new(pose, channels, additive), properties: animated.into_iter().map(track).collect() }
}
