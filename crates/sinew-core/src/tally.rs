//! Counts the memory of data whose parts are shared.

use std::sync::Arc;

use rustc_hash::FxHashSet;

/// A running total of allocated bytes, in which each shared allocation counts once.
#[derive(Debug, Default)]
pub struct Tally {
    bytes: usize,
    seen: FxHashSet<usize>,
}

impl Tally {
    /// The total so far.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Counts memory that nothing shares.
    pub fn add(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    /// Counts a vector's own allocation, with its spare capacity.
    pub(crate) fn vec<T>(&mut self, vector: &Vec<T>) {
        self.bytes += vector.capacity() * size_of::<T>();
    }

    /// Counts a shared allocation and returns true, unless it has been seen. The caller then counts what it points to.
    pub fn shared<T: ?Sized>(&mut self, shared: &Arc<T>) -> bool {
        let is_new = self.skip(shared);
        if is_new {
            self.bytes += (2 * size_of::<usize>()).max(align_of_val(&**shared)) + size_of_val(&**shared);
        }
        is_new
    }

    /// Marks an allocation as seen without counting it. Returns false if it had been seen.
    pub fn skip<T: ?Sized>(&mut self, shared: &Arc<T>) -> bool {
        self.seen.insert(Arc::as_ptr(shared).addr())
    }
}
