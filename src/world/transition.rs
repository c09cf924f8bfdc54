//! The two transitions that start from a pose: inertial switches, and folding playbacks that there is no room for.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{DQuat, DVec4, Quat, Vec3};

use super::evaluate::{Machine, with_scratch};
use super::{Actor, mix, offset};
use crate::animator::plan::{Op, Planner};
use crate::animator::{Animator, Ease, Inertia, JointGap, Progress};
use crate::asset::{Animation, ClipData, Keys, Model, Property, PropertyTrack, Space, Value};
use crate::pose::{Channel, Curve, JointTrack, Kernels, Pose, Transform};

/// The spacing of the poses that a velocity is taken from, in seconds.
const PROBE_STEP: f64 = 1.0 / 500.0;

/// What one layer gives now and just after, before its weight and mask.
pub(super) struct Probe {
    poses: [Pose; 3],
    properties: Vec<(Property, Value)>,
    bases: Vec<(Property, Value)>,
}

/// The operations that leave a layer's first `count` entries on top of the stack.
fn plan_entries<'a>(animator: &'a Animator, model: &'a Model, layer: usize, count: usize) -> Vec<Op<'a>> {
    let mut ops = Vec::new();
    let mut planner = Planner { animator, model, ops: &mut ops };
    planner.layers(layer);
    planner.ops.push(Op::Open(&animator.layers[layer]));
    planner.entries(&animator.layers[layer].entries[..count]);
    ops
}

pub(super) fn probe(actor: &Actor, layer: usize, kernels: Kernels) -> Probe {
    let (mut animator, model) = (actor.animator.clone(), &*actor.model);
    if actor.stale {
        animator.rebind(model);
    }
    let (mut properties, mut bases) = (Vec::new(), Vec::new());
    let poses = std::array::from_fn(|step| {
        if step > 0 {
            animator.advance(model, PROBE_STEP);
        }
        let mut ops = plan_entries(&animator, model, layer, animator.layers[layer].entries.len());
        let own = ops.iter().rposition(|op| matches!(op, Op::Open(_))).unwrap_or(0);
        ops.extend(animator.layers[layer].inertia.as_deref().map(Op::Decay));
        if step == 0 {
            let mut animated = Vec::new();
            mix::list_animated(&ops, &mut animated);
            for property in animated {
                let base = actor.properties.base(model, property);
                properties.push((property, mix::value(&ops, model, property, base.clone())));
                bases.push((property, mix::value(&ops[..own], model, property, base)));
            }
        }
        with_scratch(|scratch| scratch.machine.run(kernels, &model.rig, actor.base_pose(), &ops).clone())
    });
    Probe { poses, properties, bases }
}

pub(super) fn inertia(before: &Probe, after: &Probe, seconds: f64) -> Inertia {
    let gap = |node: usize| {
        // Of two steps the gentler counts, so that a jump in a clip is not taken for speed.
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
        // Half a turn apart, the shorter way round can flip between the two moments.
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
        let gap = match (&old, &new) {
            (Value::Quat(old), Value::Quat(new)) => shortest(new.inverse() * *old).to_scaled_axis().extend(0.0),
            _ => old.numbers()? - new.numbers()?,
        };
        (gap != DVec4::ZERO).then_some((property, gap))
    };
    Inertia {
        progress: Progress::new(seconds, Ease::InOut),
        joints: (0..before.poses[0].len()).filter_map(gap).collect(),
        properties: animated.into_iter().filter_map(property_gap).collect(),
    }
}

fn shortest(rotation: DQuat) -> DQuat {
    if rotation.w < 0.0 { -rotation } else { rotation }
}

fn difference(to: Transform, from: Transform) -> [Vec3; 3] {
    let turn = shortest(from.rotation.as_dquat().inverse() * to.rotation.as_dquat());
    let angle = 2.0 * libm::atan2(turn.xyz().length(), turn.w);
    [to.translation - from.translation, (turn.xyz().normalize_or_zero() * angle).as_vec3(), to.scale - from.scale]
}

fn displaced(transform: Transform, [translation, turn, scale]: [Vec3; 3]) -> Transform {
    let turn = turn.try_normalize().map_or(Quat::IDENTITY, |axis| offset::about(axis, turn.length() / 2.0));
    Transform {
        translation: transform.translation + translation,
        rotation: transform.rotation * turn,
        scale: transform.scale + scale,
    }
}

/// Follows the cubic that starts with the gap and its velocity, and comes to rest at nothing.
#[inline(never)]
pub(super) fn decay(pose: &mut Pose, inertia: &Inertia) {
    let Progress { done: t, seconds, .. } = inertia.progress;
    let (of_gap, of_speed) = (1.0 - inertia.progress.amount() as f32, (t * (1.0 - t) * (1.0 - t) * seconds) as f32);
    for &JointGap { node, gap, speed } in &*inertia.joints {
        pose.set(node, displaced(pose.get(node), [0, 1, 2].map(|part| gap[part] * of_gap + speed[part] * of_speed)));
    }
}

#[inline]
pub(super) fn fold_overflow(actor: &mut Actor, kernels: Kernels) {
    // A stale playback's clips may be for another skeleton. The next tick folds it instead.
    if !actor.stale && actor.animator.layers.iter().any(|layer| layer.overflow().is_some()) {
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

/// A clip of one key that gives what a layer's first `count` entries give now. It keys only what they key, and adds
/// if they add, so that what is below the layer still shows through.
fn freeze(actor: &Actor, layer: usize, count: usize, kernels: Kernels) -> Animation {
    let (model, skeleton) = (&*actor.model, actor.model.rig.skeleton());
    let ops = plan_entries(&actor.animator, model, layer, count);
    let own = &ops[ops.iter().rposition(|op| matches!(op, Op::Open(_))).map_or(0, |open| open + 1)..];
    let animations = || own.iter().filter_map(Op::animation);
    let additive = animations().all(|animation| animation.additive == Some(Space::Local));

    let mut keyed: BTreeSet<(usize, Channel)> = BTreeSet::new();
    keyed.extend(animations().flat_map(|animation| &animation.data.joints).map(|track| (track.node, track.channel)));
    let mut moves = |node| keyed.extend([(node, Channel::Translation), (node, Channel::Rotation)]);
    for op in own {
        match op {
            Op::Offset(offsets) => offsets.each().for_each(|(binding, _)| moves(binding.node)),
            Op::Unroot { node, motion, .. } => motion.companions().iter().chain([node]).for_each(|&node| moves(node)),
            _ => {}
        }
    }
    if actor.animator.layers[layer].space == Space::Model
        || animations().any(|animation| animation.additive == Some(Space::Model))
    {
        keyed.extend((0..skeleton.len()).map(|node| (node, Channel::Rotation)));
    }
    let mut machine = Machine::default();
    let pose = match additive {
        true => {
            machine.run(kernels, &model.rig, &Pose::from_transforms(&vec![Transform::IDENTITY; skeleton.len()]), own)
        }
        false => machine.run(kernels, &model.rig, actor.base_pose(), &ops),
    };
    let joint = |(node, channel)| {
        let transform = pose.get(node);
        let curve = match channel {
            Channel::Translation => Curve::constant(transform.translation.as_ref()),
            Channel::Rotation => Curve::constant(transform.rotation.as_ref()),
            Channel::Scale => Curve::constant((transform.scale - f32::from(additive)).as_ref()),
        };
        JointTrack { node, channel, component: None, curve }
    };
    let joints = keyed.into_iter().map(joint).collect();

    let mut animated = Vec::new();
    mix::list_animated(own, &mut animated);
    let property = |property| {
        let base = actor.properties.base(model, property);
        let value = match (additive, base) {
            (true, Value::Quat(_)) => mix::value(own, model, property, Value::Quat(DQuat::IDENTITY)),
            (true, base) => mix::value(own, model, property, base.with_numbers(DVec4::ZERO)),
            (false, base) => mix::value(&ops, model, property, base),
        };
        let keys = match value.numbers().map(|numbers| Curve::constant(numbers.as_vec4().as_ref())) {
            Some(curve) if matches!(value, Value::Quat(_)) => Keys::Rotations(curve),
            Some(curve) => Keys::Numbers(curve),
            None => Keys::Held([(0.0, value)].into()),
        };
        PropertyTrack { property, component: None, keys }
    };
    let data = ClipData {
        name: "frozen".to_owned(),
        duration: 0.0,
        joints,
        properties: animated.into_iter().map(property).collect(),
    };
    Animation::new(&model.rig, Arc::new(data), additive.then_some(Space::Local))
}
