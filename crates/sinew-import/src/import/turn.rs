//! Rotates a model so that it stands along +Y and faces +Z, and lifts it. Only its root nodes, their keys and its
//! springs' wind change.

use glam::{Quat, Vec3, Vec4};
use sinew_core::asset::ModelFile;
use sinew_core::asset::edit::{mapped, turned};
use sinew_core::error::Result;
use sinew_core::exact::ExactRotation;
use sinew_core::pose::{Channel, Skeleton};

pub(super) fn apply(file: &mut ModelFile, forward: Vec3, up: Vec3, lift: f32) -> Result<()> {
    if (forward, up, lift) == (Vec3::Z, Vec3::Y, 0.0) {
        return Ok(());
    }
    (file.forward, file.up) = (forward, up);
    let (old, turn) = (file.skeleton.clone(), file.import_rotation());
    file.edit_clips(|clip| {
        for track in clip.joints.iter_mut().filter(|track| old.parent(track.node).is_none()) {
            track.curve = match track.channel {
                Channel::Translation => {
                    mapped(&track.curve, 3, |at| turn.rotate(at.truncate()).extend(0.0), Vec4::Y * lift)
                }
                Channel::Rotation => turned(&track.curve, turn, Quat::IDENTITY),
                Channel::Scale => continue,
            };
        }
        Ok(())
    })?;
    for joint in file.avatar.springs.iter_mut().flat_map(|spring| &mut spring.joints) {
        // Gravity keeps pointing down, and only wind turns with the model.
        joint.gravity = if up == Vec3::Y { turn.rotate(joint.gravity) } else { joint.gravity };
    }
    file.skeleton = Skeleton::new(old.rest().iter().enumerate().map(|(node, &(mut rest))| {
        if old.parent(node).is_none() {
            (rest.translation, rest.rotation) = (turn.rotate(rest.translation) + Vec3::Y * lift, turn * rest.rotation);
        }
        (old.name(node).to_owned(), old.parent(node), rest)
    }));
    Ok(())
}
