//! Counts the memory that clips keep.

use std::sync::Arc;

use super::{Clip, Model, Motion};
use crate::asset::{ClipData, Keys, ModelFile, PropertyTrack};
use crate::tally::Tally;

impl Model {
    /// Counts the memory of the model's clips: their keys in every form, and all that has been worked out from them.
    pub(crate) fn count_clips(&self, tally: &mut Tally) {
        self.rig.count_clips(tally);
        self.declared.count_tracks(tally);
        for motion in self.motions.values() {
            match motion {
                Motion::Clip(clip) => clip.count(tally),
                Motion::Database(database) => database.clips.iter().for_each(|clip| clip.count(tally)),
                Motion::Blend(_) => {}
            }
        }
    }
}

impl Clip {
    /// The memory that the clip keeps, in bytes: its keys and events, and whatever has been worked out from them so far,
    /// such as its root motion. Clips that differ only in annotations share most of this.
    pub fn bytes(&self) -> usize {
        let mut tally = Tally::default();
        self.count_annotations(&mut tally);
        self.animation.count_own(&mut tally);
        size_of::<Self>() + size_of_val(&*self.animation) + tally.bytes()
    }

    pub(super) fn count(self: &Arc<Self>, tally: &mut Tally) {
        if tally.shared(self) {
            self.count_annotations(tally);
            self.animation.count(tally);
        }
    }
}

impl ModelFile {
    /// Counts a file that is in memory only because clips are taken from it, unless it has been seen.
    pub fn count(self: &Arc<Self>, tally: &mut Tally) {
        if !tally.shared(self) {
            return;
        }
        self.count_clips(tally);
        self.skeleton.count(tally);
        self.anatomy.count(tally);
        tally.add(self.path.capacity());
        tally.vec(&self.nodes);
        tally.vec(&self.palette);
        tally.vec(&self.materials);
        for mesh in &self.meshes {
            let bytes = if tally.shared(mesh) { mesh.bytes() } else { 0 };
            tally.add(bytes);
        }
        for texture in &self.textures {
            tally.shared(texture);
            tally.shared(&texture.encoded);
        }
    }

    /// Counts the memory of the file's clips.
    pub fn count_clips(&self, tally: &mut Tally) {
        tally.vec(&self.clips);
        self.clips.iter().for_each(|clip| clip.count(tally));
    }
}

impl ClipData {
    pub(in crate::asset) fn count(&self, tally: &mut Tally) {
        tally.add(self.name.capacity());
        tally.vec(&self.joints);
        self.joints.iter().for_each(|track| track.curve.count(tally));
        count_properties(&self.properties, tally);
    }
}

pub(super) fn count_properties(tracks: &Vec<PropertyTrack>, tally: &mut Tally) {
    tally.vec(tracks);
    for track in tracks {
        match &track.keys {
            Keys::Numbers(curve) | Keys::Rotations(curve) => curve.count(tally),
            Keys::Held(keys) => _ = tally.shared(keys),
        }
    }
}
