//! One actor's slot values.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Amount;
use crate::asset::{Model, Slot};

/// In the model's order. Slots that the model has lost come last, until [`Slots::forget_lost`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Slots(pub SmallVec<[SlotState; 2]>);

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
        self.held.or(self.written).or(self.from_file).unwrap_or(self.slot.default).clamp(self.slot.min, self.slot.max)
    }

    #[inline]
    pub fn value(&self) -> f64 {
        match self.smoothed {
            Some(value) if self.slot.smooth > 0.0 => value.clamp(self.slot.min, self.slot.max),
            _ => self.target(),
        }
    }
}

impl Slots {
    #[inline]
    pub fn value(&self, index: usize) -> f64 {
        self.0[index].value()
    }

    /// A slot that is gone counts as 1, the default of every weight and speed.
    #[inline]
    pub fn amount(&self, amount: &Amount) -> f64 {
        match amount {
            Amount::Number(number) => *number,
            Amount::Slot(name) => self.0.iter().find(|state| state.slot.name == *name).map_or(1.0, SlotState::value),
        }
    }

    pub fn advance(&mut self, dt: f64) {
        // The last trace of a step is dropped, or a blend space would keep sampling a clip that no one can see.
        const SETTLED: f64 = 1e-7;
        // Slots often share a half-life, and then the factor that it gives.
        let (mut half_life, mut left) = (0.0, 0.0);
        for state in &mut self.0 {
            let (target, mut value) = (state.target(), state.value());
            if value != target {
                if half_life != state.slot.smooth {
                    (half_life, left) = (state.slot.smooth, libm::exp2(-dt / state.slot.smooth));
                }
                value = target + (value - target) * left;
            }
            state.smoothed = Some(if (value - target).abs() < SETTLED { target } else { value });
        }
    }

    /// Takes on the model's slots, keeping values by name.
    pub fn follow(&mut self, model: &Model) {
        for (index, slot) in model.slots.iter().enumerate() {
            let found = self.0[index..].iter().position(|state| state.slot.name == slot.name).map(|at| index + at);
            let found = found.unwrap_or_else(|| {
                self.0.push(SlotState {
                    slot: slot.clone(),
                    held: None,
                    written: None,
                    from_file: None,
                    smoothed: None,
                });
                self.0.len() - 1
            });
            self.0.swap(index, found);
            self.0[index].slot = slot.clone();
        }
    }

    pub fn forget_lost(&mut self, model: &Model) {
        self.0.truncate(model.slots.len());
    }
}
