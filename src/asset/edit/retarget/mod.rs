//! Playing a clip on a skeleton with other names, axes, proportions and rest pose.
//!
//! `links` says which source bones drive each target bone. `stance` puts both rigs into the same T-pose, so that a
//! bone's rotation away from it, in model space, means the same on both. `legs` then places the hips and bends the legs
//! so that the feet go where the source's went, scaled by leg length.

mod legs;
mod links;
mod stance;
mod track;

use glam::{Quat, Vec3};

use self::legs::Legs;
use self::links::Links;
use self::stance::Stance;
pub(crate) use self::stance::forward;
use super::bind::{bind_properties, match_nodes};
use super::frames::{Posed, Recorder, clip_moments};
use super::travel::{carry, motion_joint, progress};
use crate::asset::{ClipData, ModelFile};
use crate::error::Result;
use crate::pose::Channel;

/// `clip`, which is one of `source`'s, performed by `target`. `map` pairs source nodes with target nodes, over what
/// their names suggest.
pub(crate) fn retarget(
    clip: &ClipData,
    source: &ModelFile,
    target: &ModelFile,
    map: &[(String, String)],
    warnings: &mut Vec<String>,
) -> Result<ClipData> {
    let (from, to) = (&source.skeleton, &target.skeleton);
    let same_names = match_nodes(from, to);
    let links = Links::find(source, target, map, &same_names)?;
    warnings.extend(links.unmapped(clip, source, target));

    let moments = clip_moments(clip, 30.0);
    let (mut performer, mut model) = Stance::pair(source, target, &links);
    performer.calibrate(clip, &moments);
    model.settle_feet();
    let legs = Legs::plan(&performer, &model, clip, &moments);
    let size = links.size(from, to);
    let turn = model.facing * performer.facing.conjugate();

    // What the clip doesn't reach stays unkeyed, so that it passes through a layer.
    let animated = clip.reached_nodes(from);
    let drivers: Vec<_> =
        links.drivers.iter().map(|link| link.filter(|link| animated[link.from] || animated[link.to])).collect();
    let (hips, new_hips) = links.body;
    let legs = legs.filter(|_| animated[hips]);
    let rotated = (0..to.len()).filter(|&node| drivers[node].is_some()).map(|node| (node, Channel::Rotation));
    let moved = legs.iter().flat_map(Legs::loose_feet).chain(animated[hips].then_some(new_hips));
    let mut recorder = Recorder::new(&moments, rotated.chain(moved.map(|node| (node, Channel::Translation))));

    let root = Some(motion_joint(source)).filter(|&root| from.hangs_from(hips, root)).unwrap_or(hips);
    let is_hips = root == hips || performer.is_off_the_ground(root);
    let (rest, mut posed, mut placed) = (Posed::rest(from), Posed::rest(from), Posed::rest(to));
    let new_rest = placed.position(new_hips);
    let mut path: Vec<(Vec3, Quat)> = Vec::with_capacity(moments.len());
    for (frame, moment) in moments.iter().enumerate() {
        posed.sample(clip, moment.sample);
        for (node, driver) in drivers.iter().enumerate() {
            let Some(link) = driver else {
                placed.update(node);
                continue;
            };
            let gesture = performer.gesture(&posed, link.from).slerp(performer.gesture(&posed, link.to), link.share);
            placed.set_rotation(node, model.rotation(node, gesture));
        }
        match &legs {
            Some(legs) => legs.place(frame, &mut placed, new_hips),
            None => {
                placed.set_position(new_hips, new_rest + turn * (posed.position(hips) - rest.position(hips)) * size)
            }
        }
        recorder.record(&placed.locals);
        let start = if is_hips { Vec3::ZERO } else { rest.position(root) };
        let delta = if is_hips {
            performer.gesture(&posed, hips)
        } else {
            posed.rotations[root] * rest.rotations[root].conjugate()
        };
        path.push((turn * (posed.position(root) - start) * size, delta));
    }

    let properties = bind_properties(clip, source, target, &same_names);
    let mut result =
        ClipData { name: clip.name.clone(), duration: clip.duration, joints: recorder.finish(), properties };
    let joint = motion_joint(target);
    if animated[root] && joint != new_hips {
        carry(&mut result, to, (joint, new_hips), &moments, &progress(&moments, &path, is_hips));
    }
    Ok(result)
}
