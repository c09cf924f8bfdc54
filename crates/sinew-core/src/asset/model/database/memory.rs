//! Counts the memory of what a database has worked out about a clip.

use std::sync::Arc;

use super::Analysis;
use crate::tally::Tally;

impl Analysis {
    pub(in crate::asset::model) fn count(self: &Arc<Self>, tally: &mut Tally) {
        if tally.shared(self) {
            self.track.count(tally);
            self.gait.count(tally);
            tally.vec(&self.above_hips);
            tally.vec(&self.stretches);
            for stretch in &self.stretches {
                tally.vec(&stretch.frames);
                tally.vec(&stretch.poses);
            }
        }
    }
}
