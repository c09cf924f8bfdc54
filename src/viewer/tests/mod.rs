//! A user with a keyboard and a mouse, who finds things by the text on screen. There is no display and no GPU.

mod devices;
mod inspecting;
mod machines;
mod matching;
mod playing;
mod previewing;
mod replaying;
mod timeline;
mod tuning;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use egui::{Event, Key, Modifiers, PointerButton, Pos2, RawInput, Rect, Shape, pos2, vec2};
use glam::DVec3;
use sinew_core::world::Actor;
use sinew_lua::host::HostOptions;
use sinew_stage::World;

use super::{Viewer, theme};
use crate::session::{Launch, Session};

/// A little over a tick, so that each frame has exactly one.
const FRAME: Duration = Duration::from_nanos(16_666_667);
const IN_THE_SCENE: Pos2 = pos2(200.0, 200.0);

const SCRIPT: &str = r#"
local man = sinew.model("mannequin.glb")
man:clip("walk", { events = { { 0.1, "step" }, { 0.6, "step" } } })
man:slot("speed", { min = 0 })
man:slot("lean", { min = -1, max = 1, { node = "spine", rotate = quat.axis_angle(vec3.z, 0.3) } })
man:blend("move", { by = "speed", { 0, "idle" }, { 1.4, "walk" }, { 4, "run" } })
sinew.slots_file("slots.toml")
local hero = sinew.actor("hero", { model = man, root_motion = true })
local upper = hero:layer("upper", { mask = "chest" })
require("sinew.machine")(hero, { start = "roam", states = { roam = { play = "move" } } })
sinew.camera.follow = hero
local state = sinew.state { presses = 0, bag = { coins = 3 } }
sinew.on_update(function()
  hero.slots.speed = sinew.input.down("w") and 1.4 or 0
  if sinew.input.pressed("w") then state.presses = state.presses + 1 end
  if sinew.input.pressed("e") then upper:play("wave", { fade = 0.1, fade_out = 0.1, speed = 2 }) end
  if sinew.input.pressed("x") then error("ouch") end
  sinew.watch("depth", hero.position.z)
end)
"#;

struct Project {
    folder: tempfile::TempDir,
    session: Session,
}

impl Project {
    fn new() -> Self {
        Self::of(SCRIPT)
    }

    fn of(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let model = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/mannequin.glb");
        std::fs::copy(model, folder.path().join("mannequin.glb")).unwrap();
        std::fs::write(folder.path().join("main.lua"), script).unwrap();
        std::fs::write(folder.path().join("slots.toml"), "# Posture\nlean = 0  # upright\n").unwrap();
        let launch = Launch::file(&folder.path().join("main.lua"), HostOptions::default().watch(true)).unwrap();
        Self { session: Session::start(launch).unwrap(), folder }
    }

    fn open(&mut self) -> User<'_> {
        let (viewer, folder) = (Viewer::new(&mut self.session, |_| {}), self.folder.path().to_owned());
        let (texts, size) = (Vec::new(), vec2(1280.0, 720.0));
        let mut user = User { viewer, folder, context: theme::context(), texts, size, clipboard: String::new() };
        user.wait(2);
        user
    }
}

struct User<'a> {
    viewer: Viewer<'a>,
    folder: PathBuf,
    context: egui::Context,
    /// What the last frame showed, and where.
    texts: Vec<(String, Rect)>,
    size: egui::Vec2,
    clipboard: String,
}

fn key(key: Key, pressed: bool) -> Event {
    Event::Key { key, physical_key: Some(key), pressed, repeat: false, modifiers: Modifiers::NONE }
}

fn button(pos: Pos2, button: PointerButton, pressed: bool) -> Event {
    Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE }
}

fn typed(text: &str) -> Vec<Event> {
    let strokes = text.chars().flat_map(|letter| {
        let named = Key::from_name(&letter.to_string()).unwrap_or(Key::Minus);
        [key(named, true), Event::Text(letter.to_string()), key(named, false)]
    });
    strokes.collect()
}

fn hero(world: &World) -> &Actor {
    world.actor(world.find("hero").unwrap()).unwrap()
}

impl User<'_> {
    fn frame(&mut self, input: RawInput, elapsed: Duration) {
        self.viewer.player.poll(elapsed);
        let input = RawInput { screen_rect: Some(Rect::from_min_size(Pos2::ZERO, self.size)), ..input };
        let mut output = self.viewer.frame(&self.context, input, elapsed);
        output.textures_delta.clear();
        for command in output.platform_output.commands {
            if let egui::OutputCommand::CopyText(text) = command {
                self.clipboard = text;
            }
        }
        let texts = output.shapes.iter().filter_map(|clipped| match &clipped.shape {
            Shape::Text(text) => Some((text.galley.text().to_owned(), text.visual_bounding_rect(), clipped.clip_rect)),
            _ => None,
        });
        self.texts =
            texts.filter(|(_, rect, clip)| clip.intersects(*rect)).map(|(text, rect, _)| (text, rect)).collect();
    }

    fn send(&mut self, events: impl IntoIterator<Item = Event>) {
        self.frame(RawInput { events: events.into_iter().collect(), ..RawInput::default() }, FRAME);
    }

    fn wait(&mut self, frames: usize) {
        (0..frames).for_each(|_| self.send([]));
    }

    #[track_caller]
    fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while !is_done(self) {
            assert!(
                started.elapsed() < Duration::from_secs(60),
                "it never happened: {:?}",
                self.viewer.player.log.lines
            );
            std::thread::sleep(Duration::from_millis(2));
            self.send([]);
        }
    }

    fn tap(&mut self, which: Key) {
        self.send([key(which, true), key(which, false)]);
        self.wait(2);
    }

    fn hold(&mut self, which: Key, frames: usize) {
        self.send([key(which, true)]);
        self.wait(frames - 1);
        self.send([key(which, false)]);
    }

    fn drag(&mut self, which: PointerButton, from: Pos2, to: Pos2) {
        for event in
            [Event::PointerMoved(from), button(from, which, true), Event::PointerMoved(to), button(to, which, false)]
        {
            self.send([event]);
        }
        self.wait(2);
    }

    fn click_at(&mut self, at: Pos2) {
        self.drag(PointerButton::Primary, at, at);
    }

    #[track_caller]
    fn find(&self, text: &str) -> Rect {
        let found = self.texts.iter().rfind(|shown| shown.0 == text);
        found
            .unwrap_or_else(|| {
                panic!("{text:?} is not among {:?}", self.texts.iter().map(|it| &it.0).collect::<Vec<_>>())
            })
            .1
    }

    #[track_caller]
    fn click(&mut self, text: &str) {
        self.click_at(self.find(text).center());
    }

    fn sees(&self, text: &str) -> bool {
        self.texts.iter().any(|shown| shown.0.contains(text))
    }

    /// The last text in the side panel's row that has this name.
    #[track_caller]
    fn beside(&self, name: &str) -> &(String, Rect) {
        let row = self.find(name);
        let others = self.texts.iter().filter(|(_, rect)| (rect.center().y - row.center().y).abs() < 6.0);
        others.max_by(|a, b| a.1.right().total_cmp(&b.1.right())).unwrap()
    }

    /// Drags the slider of that name to its right end.
    #[track_caller]
    fn slide_up(&mut self, name: &str) {
        let number = self.beside(name).1.center();
        self.drag(PointerButton::Primary, number - vec2(100.0, 0.0), number);
    }

    fn has_logged(&self, text: &str) -> bool {
        self.viewer.player.log.lines.iter().any(|line| line.1.contains(text))
    }

    fn rewrite(&self, old: &str, new: &str) {
        let path = self.folder.join("main.lua");
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(text.contains(old));
        std::fs::write(path, text.replace(old, new)).unwrap();
    }

    /// Edits the script, and waits until the window has noticed.
    fn save(&mut self, old: &str, new: &str) {
        self.viewer.player.log.lines.clear();
        self.rewrite(old, new);
        self.until(|user| user.has_logged("reloaded") || user.has_logged("error"));
    }

    fn lua(&self, text: &str) -> String {
        self.viewer.player.session.host.script().evaluate(text).unwrap().join(", ")
    }

    /// The tick on screen, and where the hero is in it.
    fn tick(&self) -> u64 {
        self.viewer.player.shown(|world| world.tick_count())
    }

    fn position(&self) -> DVec3 {
        self.viewer.player.shown(|world| hero(world).position())
    }
}
