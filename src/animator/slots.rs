//! One actor's slot values.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Amount;
use crate::asset::{Model, Slot};

/// In the model's order. Slots that the model has lost come last, until [`Slots::forget_lost`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Slots {
    pub all: SmallVec<[SlotState; 2]>,
    /// Those whose values are not what they were after the tick before.
    pub(super) changed: SlotSet,
    /// The model, if it has so many slots that its index of their names is worth using.
    indexed_by: Option<Arc<Model>>,
}

/// Some slots, and perhaps others: every 64th shares a bit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SlotSet(u64);

impl SlotSet {
    #[inline]
    pub fn insert(&mut self, slot: usize) {
        self.0 |= 1 << (slot % 64);
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

#[derive(Clone, Debug)]
pub(crate) struct SlotState {
    pub slot: Arc<Slot>,
    /// Where a slider in the window holds it, whatever the script writes.
    pub held: Option<f64>,
    pub written: Option<f64>,
    pub from_file: Option<f64>,
    /// `None` until its first tick.
    smoothed: Option<f64>,
}

impl SlotState {
    #[inline]
    pub fn target(&self) -> f64 {
        self.in_range(self.held.or(self.written).or(self.from_file).unwrap_or(self.slot.default))
    }

    #[inline]
    pub fn value(&self) -> f64 {
        match self.smoothed {
            Some(value) if self.slot.smooth > 0.0 => self.in_range(value),
            _ => self.target(),
        }
    }

    #[inline]
    fn in_range(&self, value: f64) -> f64 {
        let value = if value < self.slot.min { self.slot.min } else { value };
        if value > self.slot.max { self.slot.max } else { value }
    }
}

impl Slots {
    /// Comparing this many names is quicker than hashing one.
    pub const FEW: usize = 8;

    #[inline]
    pub fn value(&self, index: usize) -> f64 {
        self.all[index].value()
    }

    /// A slot that is gone counts as 1, the default of every weight and speed.
    #[inline]
    pub fn amount(&self, amount: &Amount) -> f64 {
        match amount {
            Amount::Number(number) => *number,
            Amount::Slot(name) => self.named(name),
        }
    }

    #[inline(never)]
    fn named(&self, name: &Arc<str>) -> f64 {
        let indexed = self.indexed_by.as_ref().and_then(|model| self.all.get(model.find_slot(name)?));
        indexed.or_else(|| self.all.iter().find(|state| state.slot.name == *name)).map_or(1.0, SlotState::value)
    }

    #[inline]
    pub fn advance(&mut self, dt: f64) {
        // The last trace of a step is dropped, or a blend space would keep sampling a clip that no one can see.
        const SETTLED: f64 = 1e-7;
        // Slots often share a half-life, and then the factor that it gives.
        let (mut half_life, mut left) = (0.0, 0.0);
        self.changed = SlotSet::default();
        for (index, state) in self.all.iter_mut().enumerate() {
            let (target, mut value) = (state.target(), state.value());
            if value != target {
                if half_life != state.slot.smooth {
                    (half_life, left) = (state.slot.smooth, libm::exp2(-dt / state.slot.smooth));
                }
                value = target + (value - target) * left;
                value = if (value - target).abs() < SETTLED { target } else { value };
            }
            if state.smoothed.replace(value) != Some(value) {
                self.changed.insert(index);
            }
        }
    }

    /// Takes on the model's slots, keeping values by name.
    pub fn follow(&mut self, model: &Arc<Model>) {
        self.indexed_by = (model.slots.len() > Self::FEW).then(|| model.clone());
        for (index, slot) in model.slots.iter().enumerate() {
            let found = self.all[index..].iter().position(|state| state.slot.name == slot.name).map(|at| index + at);
            let found = found.unwrap_or_else(|| {
                self.all.push(SlotState {
                    slot: slot.clone(),
                    held: None,
                    written: None,
                    from_file: None,
                    smoothed: None,
                });
                self.all.len() - 1
            });
            self.all.swap(index, found);
            self.all[index].slot = slot.clone();
        }
    }

    pub fn forget_lost(&mut self, model: &Model) {
        self.all.truncate(model.slots.len());
    }
}
