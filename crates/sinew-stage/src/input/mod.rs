//! Keys, axes, the mouse and gamepads, as each tick sees them. Whoever has the devices sends [`InputEvent`]s.

mod handle;
mod key;
mod stick;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use handle::KeyHandle;
pub use key::{Key, Keys};
use serde::{Deserialize, Serialize};
use sinew_core::error::{Result, ensure};
pub use stick::{Stick, StickSettings};

use crate::Camera;

const MAX_BINDINGS: usize = 1024;

/// An input with a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    /// Right, from -1 to 1. The left stick, A, D and the arrow keys move it.
    MoveX,
    /// Forwards, from -1 to 1. The left stick, W, S and the arrow keys move it.
    MoveY,
    /// How far to turn the view to the right in this tick, in radians. The right stick and the mouse move it.
    LookX,
    /// How far to tilt the view up in this tick, in radians. The right stick and the mouse move it.
    LookY,
    /// The notches that the mouse's wheel turned.
    Wheel,
}

impl Axis {
    /// Each axis with its name in scripts.
    pub const NAMES: [(&str, Self); 5] = [
        ("move_x", Self::MoveX),
        ("move_y", Self::MoveY),
        ("look_x", Self::LookX),
        ("look_y", Self::LookY),
        ("wheel", Self::Wheel),
    ];
}

/// One thing that the user did. A run is its script, its seed and these.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputEvent {
    /// A key went down.
    Press(Key),
    /// A key came up.
    Release(Key),
    /// Holds an axis at a value until it is set again.
    Axis(Axis, f64),
    /// Adds to an axis for one tick, as the mouse and its wheel do.
    Nudge(Axis, f64),
    /// A gamepad's stick moved: how far right and up it now is, from -1 to 1, before the dead zone.
    Stick(Stick, [f64; 2]),
    /// From the top left, in shares of the picture.
    Mouse([f64; 2]),
    /// The picture's width over its height.
    Aspect(f64),
    /// The user moved the camera.
    Camera {
        /// Where the eye is.
        position: [f64; 3],
        /// The point in the middle of the picture.
        target: [f64; 3],
    },
    /// Whether the camera goes along with the actor that the script has it follow. Panning and flying let go of it.
    Follow(bool),
}

/// The state of keys, axes, sticks and the mouse in the present tick.
#[derive(Clone, Debug)]
pub struct Input {
    /// What no tick has seen yet.
    queue: Vec<InputEvent>,
    down: u128,
    pressed: u128,
    released: u128,
    held: [f64; Axis::NAMES.len()],
    nudged: [f64; Axis::NAMES.len()],
    sticks: [[f64; 2]; Stick::NAMES.len()],
    /// The length of the present tick, in seconds.
    dt: f64,
    bindings: Arc<BTreeMap<Arc<str>, Keys>>,
    /// The sticks' dead zone and look speed.
    pub stick_settings: StickSettings,
    /// The pointer, from the top left, in shares of the picture.
    pub mouse: [f64; 2],
    /// The picture's width over its height.
    pub aspect: f64,
    /// Whether the script wants the window to hide and hold the pointer, and to leave the camera to the script.
    pub lock_mouse: bool,
}

impl Default for Input {
    fn default() -> Self {
        let (queue, down, pressed, released, held, nudged, sticks, dt, bindings, stick_settings) = Default::default();
        let (mouse, aspect, lock_mouse) = ([0.5; 2], 16.0 / 9.0, false);
        Self {
            queue,
            down,
            pressed,
            released,
            held,
            nudged,
            sticks,
            dt,
            bindings,
            stick_settings,
            mouse,
            aspect,
            lock_mouse,
        }
    }
}

impl Input {
    /// Queues an event for the next tick.
    pub fn send(&mut self, event: InputEvent) {
        self.queue.push(event);
    }

    /// Presses or releases a key or a bound name, from the next tick.
    pub fn set_key(&mut self, name: &str, down: bool) -> Result<()> {
        let keys = self.keys(name)?;
        self.queue.extend(keys.events(down));
        Ok(())
    }

    /// Takes in what was sent. A key that is pressed stays down for this tick, and whatever else it did waits for the
    /// next, so that each press is seen by exactly one tick however quick it was.
    pub(crate) fn begin_tick(&mut self, camera: &mut Camera, dt: f64) {
        (self.pressed, self.released, self.nudged) = Default::default();
        self.dt = dt;
        let mut waiting = 0;
        self.queue.retain(|event| {
            match *event {
                InputEvent::Press(key) | InputEvent::Release(key) if waiting & key.bit() != 0 => return true,
                InputEvent::Release(key) if self.pressed & key.bit() != 0 => {
                    waiting |= key.bit();
                    return true;
                }
                InputEvent::Press(key) => {
                    self.pressed |= key.bit() & !self.down;
                    self.down |= key.bit();
                }
                InputEvent::Release(key) => {
                    self.released |= key.bit() & self.down;
                    self.down &= !key.bit();
                }
                InputEvent::Axis(axis, value) => self.held[axis as usize] = value,
                InputEvent::Nudge(axis, amount) => self.nudged[axis as usize] += amount,
                InputEvent::Stick(stick, position) => self.sticks[stick as usize] = position,
                InputEvent::Mouse(position) => self.mouse = position,
                InputEvent::Aspect(aspect) => self.aspect = aspect,
                InputEvent::Follow(follows) => camera.roams = !follows,
                InputEvent::Camera { position, target } => {
                    (camera.position, camera.target, camera.placed) = (position.into(), target.into(), true);
                }
            }
            false
        });
    }

    /// Forgets what a script has set, and keeps what the user is doing.
    pub(crate) fn restart(&mut self) {
        (self.bindings, self.stick_settings, self.lock_mouse) = Default::default();
    }

    /// Makes `name` stand for these keys, in place of any that it stood for. `None` removes the name.
    pub fn bind(&mut self, name: &str, keys: Option<Keys>) -> Result<()> {
        ensure!(
            Key::find(name).is_none(),
            "\"{name}\" is a key itself; choose a name for the action, such as \"jump\""
        );
        let has_room = keys.is_none() || self.bindings.len() < MAX_BINDINGS || self.bindings.contains_key(name);
        ensure!(has_room, "at most {MAX_BINDINGS} names can be bound");
        let bindings = Arc::make_mut(&mut self.bindings);
        match keys {
            Some(keys) => bindings.insert(name.into(), keys),
            None => bindings.remove(name),
        };
        Ok(())
    }

    /// The keys that `name` is bound to, if it is bound.
    pub fn binding(&self, name: &str) -> Option<Keys> {
        self.bindings.get(name).copied()
    }

    /// Every bound name with its keys, sorted by name.
    pub fn bindings(&self) -> impl Iterator<Item = (&str, Keys)> {
        self.bindings.iter().map(|(name, keys)| (&**name, *keys))
    }

    /// The key with this name, or the keys that the name is bound to.
    pub fn keys(&self, name: &str) -> Result<Keys> {
        let keys = self.binding(name).or_else(|| Key::find(name).map(Keys::from));
        keys.ok_or_else(|| key::unknown_key(name, self.bindings.keys().map(|name| &**name)))
    }

    /// Whether any of the keys is held in this tick.
    pub fn is_down(&self, keys: impl Into<Keys>) -> bool {
        self.down & keys.into().bits != 0
    }

    /// Whether one of the keys went down in this tick, while none of the others was being held.
    pub fn was_pressed(&self, keys: impl Into<Keys>) -> bool {
        self.changed(self.pressed, keys.into())
    }

    /// Whether one of the keys came up in this tick, while none of the others was being held.
    pub fn was_released(&self, keys: impl Into<Keys>) -> bool {
        self.changed(self.released, keys.into())
    }

    fn changed(&self, changes: u128, keys: Keys) -> bool {
        let held_throughout = self.down & !self.pressed;
        changes & keys.bits != 0 && held_throughout & keys.bits == 0
    }

    /// A stick's position in this tick, before the dead zone.
    pub fn stick(&self, stick: Stick) -> [f64; 2] {
        self.sticks[stick as usize]
    }

    /// An axis's value in this tick.
    pub fn axis(&self, axis: Axis) -> f64 {
        let value = self.held[axis as usize] + self.nudged[axis as usize];
        let either = |names: [&str; 2]| {
            f64::from(self.down != 0 && names.iter().filter_map(|name| Key::find(name)).any(|key| self.is_down(key)))
        };
        let tilt = || self.stick_settings.tilt(self.stick(Stick::Left));
        let look = || self.stick_settings.look(self.stick(Stick::Right), self.dt);
        match axis {
            Axis::MoveX => (value + tilt()[0] + either(["d", "right"]) - either(["a", "left"])).clamp(-1.0, 1.0),
            Axis::MoveY => (value + tilt()[1] + either(["w", "up"]) - either(["s", "down"])).clamp(-1.0, 1.0),
            Axis::LookX => value + look()[0],
            Axis::LookY => value + look()[1],
            Axis::Wheel => value,
        }
    }
}

/// What a saved game keeps of the input: the script's settings. Keys and sticks are as the player holds them now.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SavedInput {
    /// The key that a press of the name stands for comes first.
    bindings: BTreeMap<Arc<str>, Vec<Key>>,
    stick_settings: StickSettings,
    lock_mouse: bool,
}

impl Input {
    pub(crate) fn save(&self) -> SavedInput {
        let list = |keys: Keys| {
            let key =
                |event| if let InputEvent::Press(key) | InputEvent::Release(key) = event { Some(key) } else { None };
            keys.events(true).chain(keys.events(false)).filter_map(key).collect()
        };
        let bindings = self.bindings.iter().map(|(name, &keys)| (name.clone(), list(keys))).collect();
        SavedInput { bindings, stick_settings: self.stick_settings, lock_mouse: self.lock_mouse }
    }

    pub(crate) fn load(&mut self, saved: SavedInput) {
        let joined = |keys: Vec<Key>| keys.into_iter().map(Keys::from).reduce(|all, key| all | key);
        let bindings = saved.bindings.into_iter().filter_map(|(name, keys)| Some((name, joined(keys)?)));
        Arc::make_mut(&mut self.bindings).extend(bindings);
        (self.stick_settings, self.lock_mouse) = (saved.stick_settings, saved.lock_mouse);
    }
}
