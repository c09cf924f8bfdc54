//! A window that only shows a host, which someone else is ticking.

use std::time::{Duration, Instant};

use super::controls::Controls;
use super::{Command, Window, panels};
use crate::error::Result;
use crate::host::Host;
use crate::world::scene::Scene;

/// A run that is further behind the clock than this doesn't catch up.
const LONGEST_LAG: Duration = Duration::from_millis(250);
const HINTS: [(&str, &str); 4] = [("F2", "skeleton"), ("F6", "pause"), ("F7", "step"), ("drag", "orbit")];

/// The user can look around, but nothing that they do reaches the host.
pub(crate) struct Stage {
    window: Window,
    controls: Controls,
    scene: Scene,
    is_paused: bool,
    /// When the tick that has just run is due on screen.
    due: Instant,
    drawn: Instant,
    /// The world's time at the last tick.
    time: f64,
}

impl Stage {
    pub fn open(title: &str) -> Result<Self> {
        let (window, now) = (Window::open(title, None)?, Instant::now());
        let (controls, scene, is_paused, time) = Default::default();
        Ok(Self { window, controls, scene, is_paused, due: now, drawn: now, time })
    }

    /// Call it after each tick. It waits for that tick's time, and returns whether the window is still open.
    pub fn frame(&mut self, host: &Host) -> Result<bool> {
        let step = host.world().time() - std::mem::replace(&mut self.time, host.world().time());
        let step = Duration::try_from_secs_f64(step).unwrap_or_default().min(LONGEST_LAG);
        let now = Instant::now();
        self.due = if now > self.due + LONGEST_LAG { now } else { self.due + step };
        if now > self.due + step && !self.is_paused {
            return Ok(true);
        }
        let mut is_fresh = true;
        while self.window.wait_until(if is_fresh { self.due } else { Instant::now() + self.window.frame_time }) {
            let wanted = std::mem::take(&mut is_fresh) || self.window.is_stirred() || self.controls.is_busy();
            if (wanted && self.draw(host)?) || !self.is_paused {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns whether the user asked for one more tick.
    fn draw(&mut self, host: &Host) -> Result<bool> {
        let mut input = self.window.take_input();
        let viewport = input.screen_rect.unwrap_or(egui::Rect::ZERO);
        let elapsed = std::mem::replace(&mut self.drawn, Instant::now()).elapsed();
        self.controls.route(&mut input, &self.window.context, viewport, elapsed.as_secs_f32());
        self.controls.input.clear();
        let mut steps = false;
        for command in self.controls.commands.drain(..) {
            match command {
                Command::ToggleSkeletons => self.scene.shows_skeletons ^= true,
                Command::ToggleRestPoses => self.scene.shows_rest_poses ^= true,
                Command::TogglePause => self.is_paused ^= true,
                Command::Step(1) => (steps, self.is_paused) = (true, true),
                _ => {}
            }
        }
        host.world().fill_scene(&mut self.scene, 1.0, viewport.aspect_ratio());
        self.scene.camera = self.controls.orbit.view(self.scene.camera);
        let status = format!("tick {}", host.world().tick_count());
        let output = self.window.context.run_ui(input, |ui| panels::hints(ui, viewport, &status, &HINTS));
        self.window.show(&self.scene, viewport, output).map(|_| steps)
    }
}
