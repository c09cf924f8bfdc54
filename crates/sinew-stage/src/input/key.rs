//! Keys, mouse buttons and gamepad buttons, which all behave alike.

use serde::{Deserialize, Serialize};
use sinew_core::error::{Error, Result};

use super::InputEvent;

#[rustfmt::skip]
const KEYS: [&str; 100] = [
    "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p", "q", "r", "s", "t", "u", "v", "w", "x", "y", "z",
    "0", "1", "2", "3", "4", "5", "6", "7", "8", "9",
    "f1", "f2", "f3", "f4", "f5", "f6", "f7", "f8", "f9", "f10", "f11", "f12",
    "space", "enter", "escape", "tab", "backspace", "delete", "insert", "home", "end", "page_up", "page_down",
    "shift", "ctrl", "alt", "super", "caps_lock", "left", "right", "up", "down",
    "minus", "equals", "comma", "period", "slash", "backslash", "semicolon", "quote", "backquote", "left_bracket", "right_bracket",
    "mouse_left", "mouse_right", "mouse_middle", "mouse_back", "mouse_forward",
    "pad_south", "pad_east", "pad_west", "pad_north", "pad_left_shoulder", "pad_right_shoulder", "pad_left_trigger", "pad_right_trigger",
    "pad_select", "pad_start", "pad_left_stick", "pad_right_stick", "pad_up", "pad_down", "pad_left", "pad_right",
];
const _: () = assert!(KEYS.len() <= u128::BITS as usize, "a set of keys has one bit for each");

/// The labels on Xbox and PlayStation pads, with the key that each is. Their spelling would suggest the wrong one.
#[rustfmt::skip]
const PAD_LABELS: [([&str; 2], &str); 10] = [
    (["a", "cross"], "pad_south"), (["b", "circle"], "pad_east"), (["x", "square"], "pad_west"), (["y", "triangle"], "pad_north"),
    (["lb", "l1"], "pad_left_shoulder"), (["rb", "r1"], "pad_right_shoulder"),
    (["lt", "l2"], "pad_left_trigger"), (["rt", "r2"], "pad_right_trigger"),
    (["ls", "l3"], "pad_left_stick"), (["rs", "r3"], "pad_right_stick"),
];

/// The error for a name that is neither a key nor one of the `bound` names.
pub(super) fn unknown_key<'a>(name: &str, bound: impl Iterator<Item = &'a str>) -> Error {
    let label = name.strip_prefix("pad_").unwrap_or_default();
    match PAD_LABELS.iter().find(|(labels, _)| labels.contains(&label)) {
        Some((_, key)) => Error::new(format!("no key named \"{name}\"; did you mean \"{key}\"?")),
        None => Error::unknown("key", name, bound.chain(KEYS)),
    }
}

/// A key by its position on a US keyboard, a mouse button, or a gamepad's button.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub struct Key(u8);

impl Key {
    /// The name of every key.
    pub const NAMES: &[&str] = &KEYS;

    /// The key with this name, such as `"w"`, `"space"`, `"mouse_left"` or `"pad_south"`.
    pub fn named(name: &str) -> Result<Self> {
        Self::find(name).ok_or_else(|| unknown_key(name, std::iter::empty()))
    }

    pub(super) fn find(name: &str) -> Option<Self> {
        KEYS.iter().position(|key| *key == name).map(|index| Self(index as u8))
    }

    /// Every key.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..KEYS.len() as u8).map(Self)
    }

    /// Whether it is a button of the mouse.
    pub fn is_mouse_button(self) -> bool {
        <&str>::from(self).starts_with("mouse_")
    }

    pub(super) fn bit(self) -> u128 {
        1 << self.0
    }
}

impl TryFrom<String> for Key {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        Self::named(&name)
    }
}

impl From<Key> for &str {
    fn from(key: Key) -> Self {
        KEYS[usize::from(key.0)]
    }
}

/// One or more keys that act as one, as those of a [bound](super::Input::bind) name do. Join them with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Keys {
    first: Key,
    pub(super) bits: u128,
}

impl Keys {
    /// Whether `key` is one of these.
    pub fn contains(self, key: Key) -> bool {
        self.bits & key.bit() != 0
    }

    /// The events that hold these keys down, which is a press of the first; or that let go of them all.
    pub fn events(self, down: bool) -> impl Iterator<Item = InputEvent> {
        let (bits, event): (u128, fn(Key) -> InputEvent) =
            if down { (self.first.bit(), InputEvent::Press) } else { (self.bits, InputEvent::Release) };
        Key::all().filter(move |key| bits & key.bit() != 0).map(event)
    }
}

impl From<Key> for Keys {
    fn from(key: Key) -> Self {
        Self { first: key, bits: key.bit() }
    }
}

impl<K: Into<Keys>> std::ops::BitOr<K> for Keys {
    type Output = Self;

    fn bitor(self, other: K) -> Self {
        Self { bits: self.bits | other.into().bits, ..self }
    }
}
