//! Prefetches the parts of an animator that are stored on the heap, one level of pointers at a time.

use super::{Animator, Entry, Layer};
use crate::pose::{prefetch, prefetch_boxed};

impl Animator {
    /// Prefetches the layers and slots.
    #[inline]
    pub fn prefetch(&self) {
        if self.layers.spilled() {
            prefetch(&self.layers[..]);
        }
        if self.slots.all.spilled() {
            prefetch(&self.slots.all[..]);
        }
    }

    /// Prefetches what voices and masks point to. Call it some time after [`Layer::prefetch`].
    #[inline]
    pub fn prefetch_voices(&self) {
        for layer in &self.layers {
            if let Some(mask) = &layer.mask {
                mask.1.prefetch();
            }
            for playback in layer.entries.iter().filter_map(Entry::playback) {
                for voice in &playback.voices.all {
                    voice.map.prefetch();
                    prefetch_boxed(&voice.cursor);
                }
            }
        }
    }
}

impl Layer {
    /// Prefetches the mask and the voices. Call it some time after [`Animator::prefetch`].
    #[inline]
    pub(crate) fn prefetch(&self) {
        if let Some(mask) = &self.mask {
            prefetch(&mask.1);
        }
        if self.entries.spilled() {
            prefetch(&self.entries[..]);
        } else if let Some(playback) = self.playing() {
            playback.prefetch();
        }
    }
}
