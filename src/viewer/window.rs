//! The system's window: its events in, as egui's, and pictures out.

use std::sync::Arc;
use std::time::{Duration, Instant};

use winit::application::ApplicationHandler;
use winit::dpi::{LogicalSize, PhysicalSize, Size};
use winit::error::EventLoopError;
use winit::event::{DeviceEvent, DeviceId, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::platform::pump_events::{EventLoopExtPumpEvents, PumpStatus};
use winit::raw_window_handle::{HasWindowHandle, RawWindowHandle};
use winit::window::{CursorGrabMode, WindowAttributes, WindowId};

use super::canvas::Canvas;
use crate::error::{Error, Result};

const DEFAULT_SIZE: LogicalSize<u32> = LogicalSize::new(1280, 720);
/// For how long the system may take to let a window be made.
const PATIENCE: Duration = Duration::from_secs(10);
/// For how long a frame waits for Wayland to ask for it, before ticks go on without it.
const LONGEST_TURN: Duration = Duration::from_millis(50);

/// An open window. A process can make one, on its main thread.
pub(crate) struct Window {
    pub(super) canvas: Canvas,
    pub(super) context: egui::Context,
    window: Arc<winit::window::Window>,
    listener: Listener,
    holds_pointer: bool,
    is_wayland: bool,
    /// The least time from one frame to the next, for displays that don't hold a frame back themselves.
    pub(super) frame_time: Duration,
    events: EventLoop<()>,
}

#[derive(Default)]
struct Listener {
    wanted: Option<WindowAttributes>,
    made: Option<Result<Arc<winit::window::Window>>>,
    input: Option<(Arc<winit::window::Window>, egui_winit::State)>,
    closed: bool,
    occluded: bool,
    /// Whether Wayland has yet to ask for the next frame. It never says that a window is hidden, but only stops asking,
    /// and a frame presented then blocks the thread until the window shows again.
    awaits_turn: bool,
    /// Whether a frame was left undrawn because the window was hidden.
    owes_frame: bool,
    /// Whether anything has happened since the input was last taken.
    stirred: bool,
}

impl ApplicationHandler for Listener {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if let Some(attributes) = self.wanted.take() {
            let made = events.create_window(attributes).map(Arc::new);
            self.made = Some(made.map_err(|error| Error::new(format!("no window could be opened ({error})"))));
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.closed = true,
            WindowEvent::Occluded(occluded) => self.occluded = occluded,
            WindowEvent::RedrawRequested if self.awaits_turn => {
                self.awaits_turn = false;
                self.stirred |= self.owes_frame;
                return;
            }
            // The turn never comes if the last frame was turned down.
            WindowEvent::Resized(_) | WindowEvent::Focused(true) => self.awaits_turn = false,
            _ => {}
        }
        self.stirred = true;
        if let Some((window, state)) = self.input.as_mut().filter(|_| !self.closed) {
            let _ = state.on_window_event(window, &event);
        }
    }

    fn device_event(&mut self, _: &ActiveEventLoop, _: DeviceId, event: DeviceEvent) {
        if let (DeviceEvent::MouseMotion { delta }, Some((_, state))) = (event, &mut self.input) {
            self.stirred |= state.on_mouse_motion(delta);
        }
    }
}

fn unopened_display(error: EventLoopError) -> Error {
    let text = error.to_string();
    // winit puts a line of its own source before the cause.
    let cause = text.strip_prefix("os error at ").and_then(|rest| rest.split_once(": ")).map_or(&*text, |it| it.1);
    Error::new(format!("the display can't be opened ({cause})"))
}

impl Window {
    /// Fails, with a cause of one line, if there is no display or no adapter. `size` is in pixels.
    pub fn open(title: &str, size: Option<[u32; 2]>) -> Result<Self> {
        let mut events = EventLoop::new().map_err(unopened_display)?;
        events.set_control_flow(ControlFlow::Wait);
        let size: Size = size.map_or(DEFAULT_SIZE.into(), |size| PhysicalSize::<u32>::from(size).into());
        let attributes = WindowAttributes::default().with_title(title).with_inner_size(size);
        let mut listener = Listener { wanted: Some(attributes), ..Listener::default() };
        let asked = Instant::now();
        while listener.made.is_none() && asked.elapsed() < PATIENCE {
            events.pump_app_events(Some(Duration::from_millis(10)), &mut listener);
        }
        let window = listener.made.take().unwrap_or_else(|| Err(Error::new("the display gave no window")))?;
        let canvas = Canvas::new(window.clone())?;
        let context = super::theme::context();
        let (scale, largest) = (window.scale_factor() as f32, canvas.largest_side() as usize);
        let state =
            egui_winit::State::new(context.clone(), egui::ViewportId::ROOT, &window, Some(scale), None, Some(largest));
        listener.input = Some((window.clone(), state));
        let rate = window.current_monitor().and_then(|monitor| monitor.refresh_rate_millihertz());
        // A little under the display's period, so that where frames are held back this never makes one late.
        let frame_time = Duration::from_secs(900) / rate.filter(|&rate| rate >= 30_000).unwrap_or(60_000);
        let is_wayland = window.window_handle().is_ok_and(|it| matches!(it.as_raw(), RawWindowHandle::Wayland(_)));
        Ok(Self { canvas, context, window, listener, holds_pointer: false, is_wayland, frame_time, events })
    }

    pub(super) fn set_title(&self, title: &str) {
        self.window.set_title(title);
    }

    /// Takes in events until `due`, and the display's turn. Returns whether the window is still open.
    pub(super) fn wait_until(&mut self, due: Instant) -> bool {
        let deadline = |listener: &Listener| if listener.awaits_turn { due + LONGEST_TURN } else { due };
        loop {
            let left = deadline(&self.listener).saturating_duration_since(Instant::now());
            let status = self.events.pump_app_events(Some(left), &mut self.listener);
            self.listener.closed |= matches!(status, PumpStatus::Exit(_));
            if self.listener.closed || Instant::now() >= deadline(&self.listener) {
                return !self.listener.closed;
            }
        }
    }

    pub(super) fn is_stirred(&self) -> bool {
        self.listener.stirred
    }

    fn is_hidden(&self) -> bool {
        let Listener { occluded, awaits_turn, .. } = self.listener;
        let PhysicalSize { width, height } = self.window.inner_size();
        let is_minimised = || !self.window.has_focus() && self.window.is_minimized() == Some(true);
        occluded || awaits_turn || width == 0 || height == 0 || is_minimised()
    }

    pub(super) fn take_input(&mut self) -> egui::RawInput {
        self.listener.stirred = false;
        let Some((window, state)) = &mut self.listener.input else { return egui::RawInput::default() };
        // Otherwise Ctrl+C would be a command to copy, and no key for the script.
        state.set_clipboard_shortcuts(self.context.egui_wants_keyboard_input());
        state.take_egui_input(window)
    }

    /// Hides the pointer and keeps it in the window, or lets it go.
    pub(super) fn hold_pointer(&mut self, hold: bool) {
        if std::mem::replace(&mut self.holds_pointer, hold) != hold {
            // Each system has at least one of the two ways to hold it.
            let modes =
                if hold { [CursorGrabMode::Locked, CursorGrabMode::Confined] } else { [CursorGrabMode::None; 2] };
            let _ = self.window.set_cursor_grab(modes[0]).or_else(|_| self.window.set_cursor_grab(modes[1]));
        }
    }

    /// Draws `scene` in `viewport` and the panels over it. Returns when they want to be drawn again.
    pub(super) fn show(
        &mut self,
        scene: &crate::Scene,
        viewport: egui::Rect,
        mut output: egui::FullOutput,
    ) -> Result<Duration> {
        if self.holds_pointer {
            output.platform_output.cursor_icon = egui::CursorIcon::None;
        }
        if let Some((window, state)) = &mut self.listener.input {
            state.handle_platform_output(window, output.platform_output);
        }
        let again = output.viewport_output.values().map(|viewport| viewport.repaint_delay).min();
        self.canvas.update_textures(&mut output.textures_delta);
        self.listener.owes_frame = self.is_hidden();
        if !self.listener.owes_frame {
            let started = Instant::now();
            let shapes = self.context.tessellate(output.shapes, output.pixels_per_point);
            self.canvas.painting_time = started.elapsed();
            let drawn = self.canvas.draw(scene, viewport, shapes, output.pixels_per_point);
            if !self.canvas.has_presented {
                // The surface would not take it, so it is tried again.
                self.listener.stirred |= drawn.is_ok();
            } else if self.is_wayland {
                self.listener.awaits_turn = true;
                self.window.request_redraw();
            }
            drawn?;
        }
        Ok(again.unwrap_or(Duration::MAX))
    }
}
