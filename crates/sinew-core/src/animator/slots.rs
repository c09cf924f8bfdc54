//! One actor's values for its model's slots, the named parameters that steer animation.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Amount;
use crate::asset::{Model, Slot};
use crate::pose::{settle, wrap_angle};

/// A value snaps to its target when this close, or a blend space would keep sampling a clip whose weight is too small
/// to see.
const SETTLED: f64 = 1e-7;
/// A critically damped spring of 1 radian a second gets half way from rest in this many seconds.
const SPRING_HALF_LIFE: f64 = 1.678_346_990_016_660_5;

/// One actor's slot values.
#[derive(Clone, Debug, Default)]
pub struct Slots {
    /// The slots in the model's order. Slots that a reload removed come last, until [`Slots::drop_undeclared`].
    pub all: SmallVec<[SlotState; 2]>,
    /// The slots whose values changed in the last tick.
    pub(super) changed: SlotSet,
    /// The model, if it has enough slots to make its look-up by name faster than a linear search.
    indexed_by: Option<Arc<Model>>,
}

/// An approximate set of slot indices. Indices 64 apart share a bit, so it may give false positives.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SlotSet(u64);

impl SlotSet {
    #[inline]
    pub fn insert(&mut self, slot: usize) {
        self.0 |= 1 << (slot % 64);
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// One actor's value of one slot. `held` overrides `written`, which overrides `from_file`.
#[derive(Clone, Debug)]
pub struct SlotState {
    /// The slot's declaration.
    pub slot: Arc<Slot>,
    /// The value that a slider in the window is forcing, whatever the script writes.
    pub held: Option<f64>,
    /// The value that the script or embedder last set.
    pub written: Option<f64>,
    /// The value from a slots file.
    pub(crate) from_file: Option<f64>,
    /// The value after smoothing. NaN until the first tick, which takes less room than an `Option`.
    smoothed: f64,
    /// For a spring, how fast the value is changing, per second.
    velocity: f64,
}

impl SlotState {
    /// The value that smoothing moves towards, clamped to the slot's range.
    #[inline]
    pub fn target(&self) -> f64 {
        self.slot.constrain(self.held.or(self.written).or(self.from_file).unwrap_or(self.slot.default))
    }

    /// The current value, after smoothing.
    #[inline]
    pub fn value(&self) -> f64 {
        if self.slot.smooth > 0.0 && !self.smoothed.is_nan() {
            self.slot.constrain(self.smoothed)
        } else {
            self.target()
        }
    }

    /// Skips what is left of the smoothing.
    pub(crate) fn jump_to_target(&mut self) {
        (self.smoothed, self.velocity) = (f64::NAN, 0.0);
    }

    /// Smooths a spring or an angle for `dt` seconds, and returns its new value.
    #[inline(never)]
    fn smooth(&mut self, value: f64, target: f64, dt: f64) -> f64 {
        let slot = &*self.slot;
        let gap = if slot.is_circle() { wrap_angle(value - target) } else { value - target };
        let (gap, velocity) = match slot.smooth {
            0.0 => (0.0, 0.0),
            half_life if slot.spring => settle(gap, self.velocity, SPRING_HALF_LIFE / half_life, dt),
            half_life => (gap * libm::exp2(-dt / half_life), 0.0),
        };
        let is_settled = gap.abs() < SETTLED && (velocity * slot.smooth).abs() < SETTLED;
        if is_settled || !(gap + velocity).is_finite() {
            self.velocity = 0.0;
            return target;
        }
        let value = slot.constrain(target + gap);
        // A spring that runs into the end of its range stops there.
        let is_stopped = !slot.is_circle() && value != target + gap;
        self.velocity = if is_stopped { 0.0 } else { velocity };
        value
    }
}

impl Slots {
    /// Up to this many slots, a linear search by name is faster than hashing.
    pub(crate) const FEW: usize = 8;

    /// The current value of the slot at `index`, after smoothing.
    #[inline]
    pub fn value(&self, index: usize) -> f64 {
        self.all[index].value()
    }

    /// Whether the slot at `index` is an angle that can go all the way round.
    #[inline]
    pub fn is_circle(&self, index: usize) -> bool {
        self.all[index].slot.is_circle()
    }

    /// Evaluates a weight or speed. A slot that no longer exists counts as 1, the default of both.
    #[inline]
    pub(crate) fn amount(&self, amount: &Amount) -> f64 {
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

    /// Smooths each value towards its target over `dt` seconds.
    #[inline]
    pub(crate) fn advance(&mut self, dt: f64) {
        // Slots often share a half-life, so the last decay factor is reused.
        let (mut half_life, mut left) = (0.0, 0.0);
        self.changed = SlotSet::default();
        for (index, state) in self.all.iter_mut().enumerate() {
            let (target, mut value) = (state.target(), state.value());
            if state.slot.spring || state.slot.angle {
                value = state.smooth(value, target, dt);
            } else if value != target {
                state.velocity = 0.0;
                if half_life != state.slot.smooth {
                    (half_life, left) = (state.slot.smooth, libm::exp2(-dt / state.slot.smooth));
                }
                value = target + (value - target) * left;
                value = if (value - target).abs() < SETTLED { target } else { value };
            }
            if std::mem::replace(&mut state.smoothed, value) != value {
                self.changed.insert(index);
            }
        }
    }

    /// Holds each slot at its value in the last tick, whatever has been written since.
    pub(crate) fn hold_last_values(&mut self) {
        for state in self.all.iter_mut().filter(|state| !state.smoothed.is_nan()) {
            state.held = Some(state.smoothed);
        }
    }

    /// Skips the smoothing of each slot whose target is not the one that it had in `before`.
    pub(crate) fn jump_to_new_targets(&mut self, before: &Self) {
        for state in &mut self.all {
            if !before.all.iter().any(|old| old.slot.name == state.slot.name && old.target() == state.target()) {
                state.jump_to_target();
            }
        }
    }

    /// Switches to the model's current slots, keeping values by name.
    pub(crate) fn follow(&mut self, model: &Arc<Model>) {
        self.indexed_by = (model.slots.len() > Self::FEW).then(|| model.clone());
        for (index, slot) in model.slots.iter().enumerate() {
            let found = self.all[index..].iter().position(|state| state.slot.name == slot.name).map(|at| index + at);
            let found = found.unwrap_or_else(|| {
                self.all.push(SlotState {
                    slot: slot.clone(),
                    held: None,
                    written: None,
                    from_file: None,
                    smoothed: f64::NAN,
                    velocity: 0.0,
                });
                self.all.len() - 1
            });
            self.all.swap(index, found);
            self.all[index].slot = slot.clone();
        }
    }

    /// Drops the slots that the model no longer declares.
    pub(crate) fn drop_undeclared(&mut self, model: &Model) {
        self.all.truncate(model.slots.len());
    }
}

/// A slot's state in a saved game. Sliders and slots files belong to the running game, and are left out.
#[derive(serde::Serialize, serde::Deserialize)]
struct SavedSlot {
    name: Arc<str>,
    written: Option<f64>,
    smoothed: f64,
    velocity: f64,
}

impl serde::Serialize for Slots {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.all.iter().map(|state| {
            let SlotState { ref slot, held: _, written, from_file: _, smoothed, velocity } = *state;
            SavedSlot { name: slot.name.clone(), written, smoothed, velocity }
        }))
    }
}

impl<'de> serde::Deserialize<'de> for Slots {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (model, mut slots) = (crate::saved::model::<D::Error>()?, Self::default());
        slots.follow(&model);
        for SavedSlot { name, written, smoothed, velocity } in Vec::deserialize(deserializer)? {
            if let Some(state) = model.find_slot(&name).map(|index| &mut slots.all[index]) {
                (state.written, state.smoothed, state.velocity) = (written, smoothed, velocity);
            }
        }
        Ok(slots)
    }
}
