//! Routes each key and mouse event to the panels, the window, the camera or the script.

use std::collections::{BTreeSet, VecDeque};

use egui::{Event, Key as UiKey, MouseWheelUnit, PointerButton, Pos2, RawInput, Rect};
use glam::{Vec2, Vec3};
use sinew_stage::{Axis, InputEvent, Key};

use super::Command;
use super::orbit::Orbit;

/// Radians for each point that the mouse moves, in the camera and in the `look` axes.
const TURN: f32 = 0.006;
const ZOOM_PER_NOTCH: f32 = 0.88;
const POINTS_PER_NOTCH: f32 = 50.0;
/// A press that moves less than this many points is a click.
const CLICK: f32 = 4.0;
/// In heights of the picture a second; Shift triples it.
const FLYING_SPEED: f32 = 1.2;
const FLYING: [(UiKey, Vec3); 6] = [
    (UiKey::W, Vec3::NEG_Z),
    (UiKey::S, Vec3::Z),
    (UiKey::A, Vec3::NEG_X),
    (UiKey::D, Vec3::X),
    (UiKey::Q, Vec3::NEG_Y),
    (UiKey::E, Vec3::Y),
];

#[derive(Default)]
pub(super) struct Controls {
    pub orbit: Orbit,
    /// Input for the script, and commands for the window. The caller drains both.
    pub input: Vec<InputEvent>,
    pub commands: Vec<Command>,
    /// Whether the script wants the pointer held.
    pub wants_pointer: bool,
    /// Whether the user has taken the pointer back, with Escape or by leaving the window.
    freed_pointer: bool,
    has_focus: bool,
    waiting: VecDeque<Event>,
    /// Every key that is down, wherever it was routed.
    down: BTreeSet<UiKey>,
    /// The keys that the script has been told are down, and those that fly the camera.
    held: Vec<UiKey>,
    flying: Vec<UiKey>,
    /// The buttons that went down over the scene, and how far the pointer has moved since.
    buttons: Vec<(PointerButton, f32)>,
    pointer: Option<Pos2>,
    aspect: f32,
}

impl Controls {
    pub fn holds_pointer(&self) -> bool {
        self.wants_pointer && !self.freed_pointer
    }

    /// Where the pointer is, unless it is dragging the camera or the script has it.
    pub fn resting_pointer(&self) -> Option<Pos2> {
        self.pointer.filter(|_| !self.holds_pointer() && self.buttons.iter().all(|(_, moved)| *moved < CLICK))
    }

    /// Whether there is work for the next frame even if no event comes.
    pub fn is_busy(&self) -> bool {
        !self.waiting.is_empty() || !self.flying.is_empty()
    }

    /// Makes the next frame send the picture's aspect ratio to the script again, for a new session.
    pub fn resend_aspect(&mut self) {
        self.aspect = 0.0;
    }

    /// Acts on `raw`'s events, and leaves in it those that the panels are to see. `viewport` is where the scene is.
    pub fn route(&mut self, raw: &mut RawInput, context: &egui::Context, viewport: Rect, seconds: f32) {
        self.waiting.extend(raw.events.drain(..));
        let typing = context.egui_wants_keyboard_input();
        let on_scene = |at: Pos2| {
            viewport.contains(at) && context.layer_id_at(at).is_none_or(|layer| layer.order == egui::Order::Background)
        };
        if viewport.is_positive() && std::mem::replace(&mut self.aspect, viewport.aspect_ratio()) != self.aspect {
            self.input.push(InputEvent::Aspect(self.aspect.into()));
        }
        while let Some(event) = self.waiting.pop_front() {
            // After a click that may move the focus, the panels must have their turn before the next key is routed.
            let mut ends_frame = false;
            match event {
                Event::Key { key: UiKey::Q, pressed: true, modifiers, .. } if modifiers.mac_cmd => {
                    self.commands.push(Command::Quit);
                    continue;
                }
                Event::Key { key, physical_key, pressed, modifiers, .. } => {
                    let key = physical_key.unwrap_or(key);
                    // egui works out an event's own `repeat` only later, so here that is always false.
                    let repeat = if pressed {
                        !self.down.insert(key)
                    } else {
                        self.down.remove(&key);
                        false
                    };
                    if let Some(command) = shortcut(key, modifiers) {
                        let counts = pressed && (!repeat || matches!(command, Command::Step(_)));
                        self.commands.extend(counts.then_some(command));
                        continue;
                    }
                    if !pressed {
                        self.release(key);
                    } else if !typing {
                        if !repeat {
                            self.press(key);
                        }
                        continue;
                    }
                    ends_frame = pressed && matches!(key, UiKey::Enter | UiKey::Escape | UiKey::Tab);
                }
                Event::PointerButton { pos, button, pressed: true, .. } if self.holds_pointer() || on_scene(pos) => {
                    (self.freed_pointer, self.pointer) = (false, Some(pos));
                    self.buttons.push((button, 0.0));
                    self.input.extend(mouse_key(button).map(InputEvent::Press));
                    ends_frame = typing;
                }
                Event::PointerButton { pos, button, pressed, .. } => {
                    let moved = if pressed { None } else { self.release_button(button) };
                    if button == PointerButton::Primary && moved.is_some_and(|moved| moved < CLICK) {
                        self.commands.push(Command::Pick(pos));
                    }
                    ends_frame = moved.is_none() || typing;
                }
                Event::PointerMoved(_) if self.holds_pointer() => {
                    // Locking the pointer moves it, which must not count as the user's movement once it is released.
                    self.pointer = None;
                    continue;
                }
                Event::PointerMoved(to) => {
                    let by = self.pointer.replace(to).map_or(egui::Vec2::ZERO, |from| to - from);
                    if on_scene(to) || !self.buttons.is_empty() {
                        self.point(to, by, viewport);
                    }
                }
                Event::MouseMoved(by) if self.holds_pointer() => self.look(by),
                Event::PointerGone if self.buttons.is_empty() => self.pointer = None,
                Event::MouseWheel { unit, delta, .. } if self.holds_pointer() || self.pointer.is_some_and(on_scene) => {
                    let notches = if unit == MouseWheelUnit::Point { delta.y / POINTS_PER_NOTCH } else { delta.y };
                    self.input.push(InputEvent::Nudge(Axis::Wheel, notches.into()));
                    if !self.holds_pointer() {
                        self.orbit.zoom(libm::powf(ZOOM_PER_NOTCH, notches));
                    }
                }
                Event::WindowFocused(true) => self.has_focus = true,
                Event::WindowFocused(false) => {
                    // X11 also says this of a window that has just opened.
                    self.freed_pointer |= std::mem::take(&mut self.has_focus) && self.wants_pointer;
                    self.release_all();
                }
                _ => {}
            }
            raw.events.push(event);
            if ends_frame {
                break;
            }
        }
        self.fly(seconds);
    }

    fn is_dragging(&self, button: PointerButton) -> bool {
        !self.holds_pointer() && self.buttons.iter().any(|held| held.0 == button)
    }

    fn is_shifted(&self) -> bool {
        self.held.iter().any(|key| matches!(key, UiKey::ShiftLeft | UiKey::ShiftRight))
    }

    fn press(&mut self, key: UiKey) {
        self.freed_pointer |= key == UiKey::Escape && self.wants_pointer;
        if self.is_dragging(PointerButton::Secondary) && FLYING.iter().any(|flying| flying.0 == key) {
            self.flying.extend((!self.flying.contains(&key)).then_some(key));
        } else if let Some(named) = script_key(key).filter(|_| !self.held.contains(&key)) {
            self.held.push(key);
            self.input.push(InputEvent::Press(named));
        }
    }

    fn release(&mut self, key: UiKey) {
        self.flying.retain(|flying| *flying != key);
        let Some(index) = self.held.iter().position(|held| *held == key) else { return };
        self.held.swap_remove(index);
        // The other Shift key may still be down.
        let named = script_key(key).filter(|named| self.held.iter().all(|held| script_key(*held) != Some(*named)));
        self.input.extend(named.map(InputEvent::Release));
    }

    /// Returns how far the pointer moved while the button was down, if it was pressed over the scene.
    fn release_button(&mut self, button: PointerButton) -> Option<f32> {
        let (_, moved) = self.buttons.swap_remove(self.buttons.iter().position(|held| held.0 == button)?);
        self.input.extend(mouse_key(button).map(InputEvent::Release));
        if button == PointerButton::Secondary {
            self.flying.clear();
        }
        Some(moved)
    }

    fn release_all(&mut self) {
        self.down.clear();
        self.held.clone().into_iter().for_each(|key| self.release(key));
        while let Some(&(button, _)) = self.buttons.last() {
            self.release_button(button);
        }
    }

    fn look(&mut self, by: egui::Vec2) {
        let moves = [(Axis::LookX, by.x), (Axis::LookY, -by.y)].into_iter().filter(|(_, points)| *points != 0.0);
        self.input.extend(moves.map(|(axis, points)| InputEvent::Nudge(axis, (points * TURN).into())));
    }

    fn point(&mut self, to: Pos2, by: egui::Vec2, viewport: Rect) {
        if !viewport.is_positive() {
            return;
        }
        let share = (to - viewport.min) / viewport.size();
        self.input.push(InputEvent::Mouse([share.x, share.y].map(|share| share.clamp(0.0, 1.0).into())));
        self.look(by);
        self.buttons.iter_mut().for_each(|(_, moved)| *moved += by.length());
        if self.buttons.iter().all(|(_, moved)| *moved < CLICK) {
            return;
        }
        let (angles, left) = (Vec2::new(-by.x, by.y) * TURN, self.is_dragging(PointerButton::Primary));
        if self.is_dragging(PointerButton::Secondary) {
            self.orbit.look(angles / 2.0);
        } else if self.is_dragging(PointerButton::Middle) || (left && self.is_shifted()) {
            self.orbit.slide(Vec3::new(-by.x, by.y, 0.0) / viewport.height());
        } else if left {
            self.orbit.turn(angles);
        }
    }

    fn fly(&mut self, seconds: f32) {
        let way: Vec3 = FLYING.iter().filter(|(key, _)| self.flying.contains(key)).map(|(_, way)| *way).sum();
        if let Some(way) = way.try_normalize() {
            self.orbit.slide(way * FLYING_SPEED * seconds.min(0.1) * if self.is_shifted() { 3.0 } else { 1.0 });
        }
    }
}

fn shortcut(key: UiKey, egui::Modifiers { shift, command, .. }: egui::Modifiers) -> Option<Command> {
    Some(match key {
        UiKey::F1 => Command::TogglePanels,
        UiKey::F2 if shift => Command::ToggleCapsules,
        UiKey::F2 => Command::ToggleSkeletons,
        UiKey::F3 => Command::ToggleRestPoses,
        UiKey::F4 if shift => Command::NextView,
        UiKey::F4 => Command::Recentre,
        UiKey::F5 => Command::Restart,
        UiKey::F6 if shift => Command::Now,
        UiKey::F6 => Command::TogglePause,
        UiKey::F7 if command => Command::Jump { forwards: !shift },
        UiKey::F7 => Command::Step(if shift { -1 } else { 1 }),
        UiKey::F8 => Command::NextSpeed,
        UiKey::F9 if shift => Command::TogglePin,
        UiKey::F9 => Command::ToggleReplay,
        UiKey::F10 => Command::Keep,
        _ => return None,
    })
}

fn mouse_key(button: PointerButton) -> Option<Key> {
    let name = match button {
        PointerButton::Primary => "mouse_left",
        PointerButton::Secondary => "mouse_right",
        PointerButton::Middle => "mouse_middle",
        PointerButton::Extra1 => "mouse_back",
        PointerButton::Extra2 => "mouse_forward",
    };
    Key::named(name).ok()
}

pub(super) fn script_key(key: UiKey) -> Option<Key> {
    let name = match key {
        UiKey::ShiftLeft | UiKey::ShiftRight => "shift",
        UiKey::ControlLeft | UiKey::ControlRight => "ctrl",
        UiKey::AltLeft | UiKey::AltRight => "alt",
        UiKey::SuperLeft | UiKey::SuperRight => "super",
        UiKey::CapsLock => "caps_lock",
        UiKey::PageUp => "page_up",
        UiKey::PageDown => "page_down",
        UiKey::Backtick => "backquote",
        UiKey::OpenBracket => "left_bracket",
        UiKey::CloseBracket => "right_bracket",
        other => other.name(),
    };
    Key::named(&name.to_lowercase()).ok()
}
