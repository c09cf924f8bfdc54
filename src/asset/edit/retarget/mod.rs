//! Playing a clip on a skeleton with other names, axes, proportions and rest pose.
//!
//! `figure` stands each rig up and joins its loose parts. `links` says which source bones drive each target bone.
//! `stance` puts both rigs into the same T-pose, so that a bone's rotation away from it, in model space, means the same
//! on both. `legs` then places the hips and bends the legs so that the feet go where the source's went, scaled by leg
//! length. The result is compared with the source before it is returned.

mod figure;
mod legs;
mod links;
mod stance;
mod track;

use glam::{Quat, Vec3};

use self::figure::Figure;
use self::legs::Legs;
use self::links::Links;
use self::stance::Stance;
pub(super) use self::stance::t_pose;
use super::bind::{bind_properties, match_nodes};
use super::compare::{Performance, worst_fault};
use super::course::Course;
use super::frames::{Posed, Recorder, clip_moments};
use super::travel::{carry, progress};
use crate::asset::{ClipData, ModelFile};
use crate::error::{Result, bail};
use crate::pose::Channel;

/// Legs of other proportions bend differently, but no limb points further than this from the source's, in radians.
const TOLERANCE: f32 = 1.0;

/// `clip`, which is one of `source`'s, performed by `target`. `map` pairs source nodes with target nodes, over what
/// their names suggest.
pub(super) fn retarget(
    clip: &ClipData,
    source: &ModelFile,
    target: &ModelFile,
    map: &[(String, String)],
    warnings: &mut Vec<String>,
) -> Result<ClipData> {
    let named = links::resolve(source, target, map)?;
    let [ours, theirs] = links::learn(source, target, &named);
    let performer = Figure::new(source, ours.as_ref().unwrap_or(&source.anatomy));
    let model = Figure::new(target, theirs.as_ref().unwrap_or(&target.anatomy));
    let same_names = match_nodes(&source.skeleton, &target.skeleton);
    let namesakes = Vec::from_iter(performer.in_file.iter().map(|&node| Some(model.own[same_names[node]?])));
    let given = Vec::from_iter(named.iter().map(|&(node, new_node)| (performer.own[node], model.own[new_node])));
    let links = Links::find(&performer, &model, &given, &namesakes)?;

    let taken = performer.take(clip);
    let (performed, [facing, new_facing]) = perform(clip, &taken, &performer, &model, &links);
    let result = ClipData { properties: bind_properties(clip, source, target, &same_names), ..model.give(&performed) };

    let original = Performance { file: source, anatomy: performer.anatomy, clip, facing };
    let copy = Performance { file: target, anatomy: model.anatomy, clip: &result, facing: new_facing };
    if let Some(fault) = worst_fault(&original, &copy, TOLERANCE) {
        bail!("retargeting it to {} went wrong: {}", target.path.display(), fault.explain(&original, &copy, &named));
    }
    warnings.extend(links.unmapped(&taken, &performer, &model));
    Ok(result)
}

/// The joint tracks for `target`, and the way that each of the two was taken to face. `clip` is
/// `original` as `source` has taken it.
fn perform(
    original: &ClipData,
    clip: &ClipData,
    source: &Figure,
    target: &Figure,
    links: &Links,
) -> (ClipData, [Quat; 2]) {
    let (from, to) = (&source.skeleton, &target.skeleton);
    let moments = clip_moments(clip, 30.0);
    let (mut performer, mut model) = Stance::pair(source, target, links);
    performer.calibrate(clip, &moments);
    model.settle_feet();
    let legs = Legs::plan(&performer, &model, clip, &moments);
    let size = links.size(source, target);
    let turn = model.facing * performer.facing.conjugate();

    // What the clip doesn't reach stays unkeyed, so that it passes through a layer.
    let animated = clip.reached_nodes(from);
    let drivers: Vec<_> =
        links.drivers.iter().map(|link| link.filter(|link| animated[link.from] || animated[link.to])).collect();
    let (hips, new_hips) = links.body;
    let legs = legs.filter(|_| animated[hips]);
    let rotated = (0..to.len()).filter(|&node| drivers[node].is_some()).map(|node| (node, Channel::Rotation));
    let mut recorder =
        Recorder::new(&moments, rotated.chain(animated[hips].then_some((new_hips, Channel::Translation))));

    let root = Some(source.motion_joint).filter(|&root| from.hangs_from(hips, root)).unwrap_or(hips);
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

    let mut result = ClipData {
        name: clip.name.clone(),
        duration: clip.duration,
        joints: recorder.finish(),
        properties: Vec::new(),
    };
    if animated[root] && target.motion_joint != new_hips {
        let course = Course { clip: original, file: source.file, hips: source.in_file[root], moments: &moments };
        let progress = progress(is_hips.then_some(course), &path);
        carry(&mut result, to, (target.motion_joint, new_hips), &moments, &progress);
    }
    (result, [performer.facing, model.facing])
}
