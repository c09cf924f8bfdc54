//! `sinew run`: sets a session up from the flags, and hands it to the window or to the loops in `headless`.

mod headless;
mod pictures;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use super::engine::{EngineArgs, catch_interrupt, exit_when_stuck, parse_seconds};
use super::{note, wrong_usage};
use crate::asset::{Disk, identity};
use crate::error::{Error, Result};
use crate::host::{Launch, Recording, Session, Stats};
pub(super) use headless::report_warnings;
use pictures::Pictures;

const HEADLESS_SECONDS: f64 = 5.0;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A Lua script, or a model whose clips to preview
    file: PathBuf,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub(super) struct Flags {
    /// Run with no window, as fast as possible
    #[arg(long)]
    headless: bool,
    /// Run with no window in real time, reloading on save, until --seconds or Ctrl-C
    #[arg(long)]
    watch: bool,
    /// How long to run for [default: headless 5, or the length of --replay]
    #[arg(long, value_name = "S", value_parser = parse_seconds, allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// Take slot values from this file, over any that the script names
    #[arg(long, value_name = "FILE.toml")]
    slots: Option<PathBuf>,
    /// Save a picture of the last tick
    #[arg(long, value_name = "FILE.png")]
    screenshot: Option<PathBuf>,
    /// The size of the window or the pictures [default: 1280x720]
    #[arg(long, value_name = "WxH", value_parser = pictures::parse_size)]
    size: Option<[u32; 2]>,
    /// Write each tick's playbacks, weights, slots, events and pose hashes
    #[arg(long, value_name = "FILE.jsonl")]
    trace: Option<PathBuf>,
    /// Write the input down, to replay it later
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Take the input, the seed and the rate from a recording
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// At exit, print timings as one line of JSON on stderr
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let Args { file, flags } = args;
    let launch =
        Launch { script: file.clone(), previewed: None, options: flags.engine.options(), files: Arc::new(Disk) };
    flags.run(launch, HEADLESS_SECONDS)
}

impl Flags {
    fn run(&self, mut launch: Launch, headless_seconds: f64) -> Result<ExitCode> {
        if let Some(clash) = self.clash(launch.previewed.as_ref().unwrap_or(&launch.script)) {
            return Ok(wrong_usage(clash));
        }
        exit_when_stuck();
        let windowed = !self.headless && !self.watch && has_window();
        let live = windowed || self.watch;
        (launch.options.watch, launch.options.slots_file) = (Some(live), self.slots.clone());
        let mut session = start(launch, self.replay.as_deref())?;
        let mut pictures = Pictures::new(self)?;
        self.record.iter().try_for_each(|path| session.record_to(path))?;
        self.trace.iter().try_for_each(|path| session.trace_to(path))?;
        session.stats = self.stats.then(Stats::default);

        let ticks = length(&session, self.seconds).filter(|_| !windowed || self.seconds.is_some());
        let interrupted = catch_interrupt();
        let outcome = if live {
            headless::in_real_time(&mut session, ticks, interrupted)
        } else {
            let ticks = ticks.unwrap_or_else(|| session.ticks_in(headless_seconds));
            headless::at_full_speed(&mut session, ticks, interrupted, |_| Ok(()))
        };
        let outcome = outcome.and_then(|code| pictures.finish(&session.host.world()).map(|()| code));
        let code = outcome.unwrap_or_else(super::failure);
        session.stats.iter().for_each(|stats| note(stats.json(&session.host.world())));
        Ok(code)
    }

    /// Why the files named can't all be used, if one would be written over another.
    fn clash(&self, subject: &Path) -> Option<String> {
        let mut taken = vec![("the file to run", identity(subject))];
        let read = [("--slots", &self.slots), ("--replay", &self.replay)];
        taken.extend(read.into_iter().filter_map(|(flag, path)| Some((flag, identity(path.as_ref()?)))));
        for (flag, path) in [("--record", &self.record), ("--trace", &self.trace), ("--screenshot", &self.screenshot)] {
            let Some(path) = path.as_ref().filter(|path| path.is_file() || !path.exists()) else { continue };
            if let Some((other, _)) = taken.iter().find(|(_, other)| *other == identity(path)) {
                return Some(format!("{flag} would write over {}, which is also {other}", path.display()));
            }
            taken.push((flag, identity(path)));
        }
        None
    }
}

/// Starts a session. A script that is broken is an error, unless the session can wait for a save.
pub(super) fn start(mut launch: Launch, replay: Option<&Path>) -> Result<Session> {
    let replay = replay.map(|path| Recording::read(path, &Disk)).transpose()?;
    if let Some(Recording { seed, hz, .. }) = replay {
        let used = (*launch.options.seed.get_or_insert(seed), *launch.options.hz.get_or_insert(hz));
        if used != (seed, hz) {
            note(format_args!("warning: the recording was made with --seed {seed} --hz {hz}, so this run may differ"));
        }
    }
    let subject = launch.previewed.as_ref().unwrap_or(&launch.script);
    let can_wait = launch.options.watch == Some(true) && subject.is_file();
    let mut session = Session::start(launch)?;
    session.replay = replay;
    report_warnings(&mut session);
    session.error().filter(|_| !can_wait).cloned().map_or(Ok(session), Err::<_, Error>)
}

/// How many ticks `--seconds` or the replay asks for.
pub(super) fn length(session: &Session, seconds: Option<f64>) -> Option<u64> {
    seconds.map(|seconds| session.ticks_in(seconds)).or(session.replay.as_ref().map(|replay| replay.ticks))
}

/// Whether a window can be opened. If not, it says so.
fn has_window() -> bool {
    let set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let lacking = if !cfg!(feature = "window") {
        "this build has no window"
    } else if cfg!(all(unix, not(target_os = "macos"))) && !set("DISPLAY") && !set("WAYLAND_DISPLAY") {
        "there is no display"
    } else {
        return true;
    };
    note(format_args!("{lacking}, so this runs headless"));
    false
}
