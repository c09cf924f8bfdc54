//! The window and its panels.
//!
//! `event_loop`, `window` and `canvas` are the only files that need a display and a GPU. They give a [`Viewer`] egui's
//! input, and draw the scene and the shapes that it makes; so the tests drive all the rest with input events alone.
//!
//! In a frame, `controls` routes each event to the panels, the camera's `orbit` or the script. Keys and `panels` only
//! issue [`Command`]s, which `command` executes. `player` runs the ticks that are due and keeps their `history`.
//! `rerun` plays the recorded input on a fresh session, both to replay after an edit and to `keep` a run as a test.
//! `tuning` and `weights` hold what the sliders set, and `paused` shows such edits without a tick. `preview` holds an
//! actor on one clip. Both pose a copy of the world.
//! `hearing` says which sounds the frame has.
//! `lanes` indexes the history for the timeline. `overlay` adds the selected joint to the scene, and `ghost` an earlier
//! run and trails. `editor` opens source lines. `test_window` shows a running test, and `displayless` is for benchmarks.

mod alarm;
mod axis_view;
mod canvas;
mod command;
mod controls;
mod displayless;
mod editor;
mod event_loop;
mod ghost;
mod hearing;
mod history;
mod keep;
mod lanes;
mod log;
mod matching;
mod orbit;
mod overlay;
mod panels;
mod paused;
mod picking;
mod player;
mod preview;
mod rerun;
mod test_window;
#[cfg(test)]
mod tests;
mod theme;
mod tuning;
mod weights;
mod window;

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use command::Command;
use controls::Controls;
pub use displayless::DisplaylessWindow;
use editor::Editor;
use event_loop::App;
use glam::DVec2;
use log::Log;
use panels::Panels;
use player::Player;
pub(crate) use test_window::TestWindow;
use window::Window;

use crate::devices::{Gamepads, PadChange, Speakers};
use crate::session::{Launch, Session};
use sinew_core::error::{Error, Result};
use sinew_core::text::short_path;
use sinew_stage::Stick;
use sinew_stage::scene::Scene;

/// The most seconds for which a stick turns the camera in one frame. After an idle spell, a frame can be long.
const MAX_STICK_STEP: f64 = 0.1;

/// The window's state and logic, without the display or GPU.
struct Viewer<'a> {
    player: Player<'a>,
    controls: Controls,
    gamepads: Gamepads,
    panels: Panels,
    editor: Editor,
    scene: Scene,
    /// The part of the window that the panels leave for the scene.
    viewport: egui::Rect,
    /// Why the shaders as saved are not in use, and why the last frame could not be drawn.
    graphics_errors: [Option<Error>; 2],
    /// How long the panels took to lay out in the last frame.
    layout_time: Duration,
}

impl<'a> Viewer<'a> {
    fn new(session: &'a mut Session, note: fn(&str)) -> Self {
        let panels = Panels::new(session.launch.previewed.is_some());
        Self {
            player: Player::new(session, Log::new(note)),
            controls: Controls::default(),
            gamepads: Gamepads::default(),
            panels,
            editor: Editor::default(),
            scene: Scene::default(),
            viewport: egui::Rect::NOTHING,
            graphics_errors: [None, None],
            layout_time: Duration::ZERO,
        }
    }

    /// Moves on by `elapsed`, and fills the scene.
    fn frame(&mut self, context: &egui::Context, mut input: egui::RawInput, elapsed: Duration) -> egui::FullOutput {
        if !self.viewport.is_positive() {
            self.viewport = input.screen_rect.unwrap_or(self.viewport);
        }
        self.controls.wants_pointer = self.player.is_live() && self.player.session.host.world().input.lock_mouse;
        self.controls.route(&mut input, context, self.viewport, elapsed.as_secs_f32());
        self.controls.commands.extend(input.dropped_files.last().map(|file| Command::Open(file.path().to_owned())));
        self.take_preview_keys();
        self.player.queue_input(self.controls.input.drain(..));
        for command in std::mem::take(&mut self.controls.commands) {
            self.execute(command);
        }
        if let Some(angles) = self.stick_orbit(elapsed.as_secs_f64().min(MAX_STICK_STEP)) {
            self.controls.orbit.turn(angles.as_vec2());
        }
        self.player.advance(elapsed, &mut self.controls.orbit);
        self.player.preview.advance(elapsed);
        self.player.pose_copies();

        let (mut commands, started) = (Vec::new(), Instant::now());
        if self.panels.are_open && !self.player.update_lanes(lanes::MOMENTS_PER_FRAME) {
            context.request_repaint();
        }
        self.panels.looks = panels::Looks {
            direction: self.controls.orbit.direction(),
            shows_capsules: self.scene.shows_capsules,
            shows_rest_poses: self.scene.shows_rest_poses,
            hovered_joint: self.hovered_joint(context),
        };
        let error = self.player.session.error().or(self.graphics_errors.iter().flatten().next());
        let output =
            context.run_ui(input, |ui| self.viewport = self.panels.show(ui, &self.player, error, &mut commands));
        self.layout_time = started.elapsed();
        self.player.session.host.script().set_profiling(self.panels.shows_profile());
        // The panels' commands run in the next frame, which must come even if no event does.
        self.controls.commands.append(&mut commands);
        self.fill_scene();
        output
    }

    /// Takes in what the gamepads have done. Returns whether they have done anything.
    fn poll_gamepads(&mut self) -> bool {
        let changes = self.gamepads.poll();
        for change in &changes {
            match change {
                PadChange::Input(event) => self.player.queue_input(std::iter::once(*event)),
                PadChange::News(news) => self.player.log.tell(news),
            }
        }
        !changes.is_empty()
    }

    /// The angles by which the right stick orbits the camera in `seconds`, unless it is at rest or the script has the
    /// camera.
    fn stick_orbit(&self, seconds: f64) -> Option<DVec2> {
        let input = &self.player.session.host.world().input;
        let look = DVec2::from(input.stick_settings.look(self.player.sticks[Stick::Right as usize], seconds));
        // To look right and up, the eye goes left and down.
        (look != DVec2::ZERO && !input.lock_mouse).then_some(-look)
    }

    /// Whether the next frame will differ from the last even if no event comes.
    fn is_busy(&self) -> bool {
        self.player.is_busy()
            || self.player.preview.is_playing()
            || self.controls.is_busy()
            || !self.controls.commands.is_empty()
            || self.stick_orbit(1.0).is_some()
    }

    fn title(&self) -> String {
        format!("{} - Sinew", short_path(self.player.session.launch.subject()).display())
    }
}

/// A viewer in its window.
struct Run<'a> {
    viewer: Viewer<'a>,
    speakers: Speakers,
    interrupted: &'a AtomicBool,
    /// When the last frame began.
    last: Instant,
    repaint_at: Option<Instant>,
    title: String,
    is_device_lost: bool,
}

impl Run<'_> {
    fn draw(&mut self, window: &mut Window, now: Instant, elapsed: Duration) {
        let (viewer, input) = (&mut self.viewer, window.take_input());
        let output = viewer.frame(&window.context, input, elapsed);
        self.speakers.play(viewer.player.take_audible(viewer.controls.orbit.free_view(&viewer.scene)));
        window.hold_pointer(viewer.controls.holds_pointer(), viewer.viewport);
        let shown = window.show(&viewer.scene, viewer.viewport, output);
        if let Some(stats) = &mut viewer.player.session.stats {
            stats.add_part("frame_ns", now.elapsed());
            stats.add_part("panels_ns", viewer.layout_time + window.canvas.painting_time);
        }
        self.repaint_at = shown.as_ref().ok().and_then(|&delay| now.checked_add(delay));
        if shown.as_ref().err() != viewer.graphics_errors[1].as_ref() {
            if let Err(error) = &shown {
                viewer.player.log.error(error);
            }
            (viewer.graphics_errors[1], self.repaint_at) = (shown.err(), Some(now));
        }
        self.is_device_lost = window.canvas.is_lost() && viewer.graphics_errors[1].is_some();
        for warning in window.canvas.renderer.take_warnings() {
            viewer.player.log.warn(&warning);
        }
        if viewer.player.take_session_changed() {
            viewer.controls.resend_aspect();
            if std::mem::replace(&mut self.title, viewer.title()) != self.title {
                window.set_title(&self.title);
            }
        }
    }
}

impl App for Run<'_> {
    fn frame(&mut self, window: &mut Window) -> bool {
        if self.interrupted.load(Ordering::Relaxed) {
            return false;
        }
        let now = Instant::now();
        let (elapsed, viewer) = (now - std::mem::replace(&mut self.last, now), &mut self.viewer);
        let mut changed = viewer.player.poll(elapsed) | viewer.poll_gamepads();
        if let Some(outcome) = window.canvas.poll_shaders(now) {
            viewer.player.log.outcome(outcome.as_ref().map(|()| "reloaded the shaders"));
            (viewer.graphics_errors[0], changed) = (outcome.err(), true);
        }
        if changed || viewer.is_busy() || window.needs_redraw || self.repaint_at.is_some_and(|at| at <= now) {
            self.draw(window, now, elapsed);
        }
        !self.is_device_lost && !self.viewer.player.is_over()
    }

    fn finish(&mut self) -> u8 {
        let Player { session, log, .. } = &mut self.viewer.player;
        session.host.world_mut().warn_of_unused_slot_tables();
        for warning in session.take_warnings() {
            log.warn(&warning);
        }
        if session.finish_trace().inspect_err(|error| log.error(error)).is_err() || self.is_device_lost {
            return 1;
        }
        session.host.exit_code().unwrap_or(session.is_halted().into())
    }
}

/// Runs a session in a window until the window is closed, the script quits, the time is up or the device is lost.
/// Replaying after an edit, or dropping a file on the window, replaces the session. `note` prints a line to the
/// terminal.
///
/// Fails with a one-line error, leaving the session untouched, if there is no display or no adapter.
pub(crate) fn run(
    session: &mut Session,
    size: Option<[u32; 2]>,
    ticks: Option<u64>,
    interrupted: &AtomicBool,
    note: fn(&str),
) -> Result<ExitCode> {
    let mut run = event_loop::run("Sinew", size, |window| {
        if let Some(shaders) = Launch::checkout().map(|top| top.join("shaders")).filter(|shaders| shaders.is_dir()) {
            window.canvas.watch_shaders(&short_path(&shaders));
        }
        let mut viewer = Viewer::new(session, note);
        (viewer.player.last_tick, viewer.gamepads) = (ticks, Gamepads::open());
        viewer.editor = Editor::from_environment();
        let (last, title) = (Instant::now(), String::new());
        Run {
            viewer,
            speakers: Speakers::default(),
            interrupted,
            last,
            repaint_at: Some(last),
            title,
            is_device_lost: false,
        }
    })?;
    Ok(run.finish().into())
}
