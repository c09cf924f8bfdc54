//! The window's panels with no display or GPU, for benchmarks.

use std::path::Path;
use std::time::Duration;

use egui::{Event, Modifiers, PointerButton, Pos2, RawInput, Rect, Shape, vec2};
use sinew_core::error::{Error, Result};

use super::{Viewer, theme};
use crate::session::{Launch, Session};

/// A window of 1280×720 that nobody sees. It is no part of the API.
pub struct DisplaylessWindow<'a> {
    viewer: Viewer<'a>,
    context: egui::Context,
}

impl DisplaylessWindow<'_> {
    /// Starts a script, and lends its window to `job`.
    pub fn run<R>(script: &Path, job: impl FnOnce(&mut DisplaylessWindow<'_>) -> R) -> Result<R> {
        let mut session = Session::start(Launch::file(script, Default::default())?)?;
        session.error().cloned().map_or(Ok(()), Err)?;
        let viewer = Viewer::new(&mut session, |_| {});
        viewer.player.session.host.script().vm().set_print(Box::new(|_| {}));
        Ok(job(&mut DisplaylessWindow { viewer, context: theme::context() }))
    }

    /// Runs one tick, and keeps it in the history.
    pub fn tick(&mut self) {
        let Viewer { player, controls, .. } = &mut self.viewer;
        player.step(1, &mut controls.orbit);
        player.is_paused = false;
    }

    /// Does all of a frame's work but its ticks and the GPU's part: input, panels, the scene's lists, and tessellation.
    /// Returns how many triangles the panels have.
    pub fn draw(&mut self, events: Vec<Event>) -> usize {
        let shapes = self.frame(events);
        let triangles = |clipped: &egui::ClippedPrimitive| match &clipped.primitive {
            egui::epaint::Primitive::Mesh(mesh) => mesh.indices.len() / 3,
            _ => 0,
        };
        self.context.tessellate(shapes, 1.0).iter().map(triangles).sum()
    }

    /// The middle of the last text on screen that is exactly `text`.
    pub fn find(&mut self, text: &str) -> Result<Pos2> {
        let found = self.frame(Vec::new()).into_iter().rev().find_map(|clipped| match clipped.shape {
            Shape::Text(shape) if shape.galley.text() == text => Some(shape.visual_bounding_rect().center()),
            _ => None,
        });
        found.ok_or_else(|| Error::new(format!("\"{text}\" is not on screen")))
    }

    /// Clicks a text.
    pub fn click(&mut self, text: &str) -> Result<()> {
        let (pos, button, modifiers) = (self.find(text)?, PointerButton::Primary, Modifiers::NONE);
        let [down, up] = [true, false].map(|pressed| Event::PointerButton { pos, button, pressed, modifiers });
        for events in [vec![Event::PointerMoved(pos)], vec![down], vec![up], vec![Event::PointerGone], Vec::new()] {
            self.frame(events);
        }
        Ok(())
    }

    fn frame(&mut self, events: Vec<Event>) -> Vec<egui::epaint::ClippedShape> {
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, vec2(1280.0, 720.0)));
        let input = RawInput { screen_rect, events, ..Default::default() };
        let mut output = self.viewer.frame(&self.context, input, Duration::ZERO);
        output.textures_delta.clear();
        output.shapes
    }
}
