//! The processor time that the window's panels take in a frame, on the demo at 1280×720: `cargo bench --bench panels`.
//!
//! It needs no display and no GPU. The history is full, and a tick runs before each frame. A frame's time is all that the
//! window does but the tick and the GPU's commands: reading input, laying out and tessellating the panels, and filling the
//! scene. `SINEW_BENCH_FRAMES` sets how many frames each row has; 600 by default.

use std::path::Path;
use std::time::Duration;

use egui::{Event, Key, Modifiers, MouseWheelUnit, TouchPhase, vec2};
use sinew::{DisplaylessWindow, Result};

/// The 60 s that the history holds.
const HISTORY_TICKS: usize = 3600;
/// Frames in which lanes catch up and animations end.
const SETTLING_FRAMES: usize = 30;

#[cfg(unix)]
fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec` that lives until after the call.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The wall clock stands in.
#[cfg(not(unix))]
fn processor_time() -> Duration {
    static START: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
    START.elapsed()
}

fn row(window: &mut DisplaylessWindow<'_>, name: &str, frames: usize) {
    let (mut times, mut triangles) = (Vec::new(), 0);
    for _ in 0..frames {
        window.tick();
        let started = processor_time();
        triangles = window.draw(Vec::new());
        times.push((processor_time() - started).as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    let [median, high, worst] = [0.5, 0.99, 1.0].map(|share| times[(frames as f64 * share).ceil() as usize - 1]);
    println!("| {name} | {median:.2} | {high:.2} | {worst:.2} | {triangles} |");
}

fn rows(window: &mut DisplaylessWindow<'_>, frames: usize) -> Result<()> {
    let settled = |window: &mut DisplaylessWindow<'_>, name: &str| {
        (0..SETTLING_FRAMES).for_each(|_| _ = window.draw(Vec::new()));
        row(window, name, frames);
    };
    let f1 =
        |pressed| Event::Key { key: Key::F1, physical_key: None, pressed, repeat: false, modifiers: Modifiers::NONE };
    (0..HISTORY_TICKS).for_each(|_| window.tick());
    settled(window, "closed");
    window.draw(vec![f1(true), f1(false)]);
    row(window, "the first frames after F1, which index the history", 14);
    settled(window, "Actor, and 8 s of the timeline");
    window.click("Machine")?;
    settled(window, "Machine");
    ["Data", "Script time by handler"].into_iter().try_for_each(|text| window.click(text))?;
    settled(window, "Data, with the script's time");
    let clicks = ["Joints", "hips", "Height", "Speed", "Angle", "Curves", "speed", "Curves"];
    clicks.into_iter().try_for_each(|text| window.click(text))?;
    settled(window, "Joints, with a trail and four curves");

    let ruler = window.find("Now")? + vec2(300.0, 5.0);
    let (unit, delta, phase) = (MouseWheelUnit::Point, vec2(0.0, -1000.0), TouchPhase::Move);
    window.draw(vec![Event::PointerMoved(ruler)]);
    window.draw(vec![Event::MouseWheel {
        unit,
        delta,
        phase,
        source: egui::MouseWheelSource::Wheel,
        modifiers: Modifiers::NONE,
    }]);
    settled(window, "the same, zoomed out to all 60 s");
    ["Actor", "WEIGHTS", "Clip"].into_iter().try_for_each(|text| window.click(text))?;
    settled(window, "Actor with its weights, and Clip");
    Ok(())
}

fn main() -> Result<()> {
    let frames = std::env::var("SINEW_BENCH_FRAMES");
    let frames = frames.map_or(600, |text| text.parse().expect("SINEW_BENCH_FRAMES is a whole number")).max(1);
    println!("| panels | median, ms | 99th percentile | worst | triangles |\n| --- | --- | --- | --- | --- |");
    let demo = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/demo.lua");
    DisplaylessWindow::run(&demo, |window| rows(window, frames))?
}
