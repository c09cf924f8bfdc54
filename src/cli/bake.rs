//! `sinew bake`: what a script did, as a glTF clip.

use std::io::BufWriter;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use super::engine::{catch_interrupt, exit_when_stuck};
use super::run::{HEADLESS_SECONDS, RunInputs, at_full_speed, output_named, progress_bar};
use super::{note, wrong_usage};
use crate::asset::write_glb;
use crate::error::{Result, ensure};
use crate::host::output::{Replacement, cannot_write};
use crate::host::{Baker, Launch};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A Lua script, or a model whose preview to bake
    script: PathBuf,
    /// The file to write; one that is there is replaced only if the bake succeeds
    #[arg(short, long, value_name = "OUT.glb", value_parser = output_named("glb"))]
    output: PathBuf,
    /// The clip's name [default: the script's]
    #[arg(long)]
    name: Option<String>,
    /// Drop keys as long as no joint strays further than this
    #[arg(long, value_name = "METRES", default_value_t = 0.00005, value_parser = parse_error, allow_negative_numbers = true)]
    reduce: f32,
    #[command(flatten)]
    inputs: RunInputs,
}

fn parse_error(text: &str) -> Result<f32, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|metres| (0.0..=f32::MAX).contains(metres))
        .ok_or("expected a distance of 0 or more")
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let Args { script, output, inputs, .. } = args;
    exit_when_stuck();
    let mut session = inputs.start(Launch::file(script, inputs.engine.options())?)?;
    let ticks = inputs.length_or(&session, HEADLESS_SECONDS);
    let (interrupted, progress) = (catch_interrupt(), progress_bar("baking", &session, ticks));
    let mut baker = Baker::start(&session)?;
    let code = at_full_speed(&mut session, ticks, interrupted, |session| {
        progress.inc(1);
        baker.add_tick(session)
    });
    progress.finish_and_clear();
    let code = code?;
    ensure!(!interrupted.load(Ordering::Relaxed), "interrupted, so nothing was written");
    if code != ExitCode::SUCCESS {
        note("the script quit with a code other than 0, so nothing was written");
        return Ok(code);
    }

    // Asked last, since a script may load a model at any time.
    if let Some(clash) = inputs.clash(&session, &[("--output", Some(output))]) {
        return Ok(wrong_usage(clash));
    }
    let script = session.launch.subject();
    let name = args.name.clone().unwrap_or_else(|| script.file_stem().unwrap_or_default().to_string_lossy().into());
    let (figures, warnings) = baker.finish(args.reduce).map_err(|error| error.in_file(script))?;
    warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
    let (replacement, file) = Replacement::begin(output)?;
    let mut out = BufWriter::new(file);
    write_glb(&figures, &name, &mut out).map_err(|error| cannot_write(output, error))?;
    replacement.commit(out.into_inner().map_err(|error| cannot_write(output, error))?)?;
    let seconds = (f64::from(figures[0].clip.duration) * 1e3).round() / 1e3;
    let actors = if figures.len() == 1 { "1 actor".to_owned() } else { format!("{} actors", figures.len()) };
    note(format_args!("wrote {}: the clip \"{name}\", {seconds} s of {actors}", output.display()));
    Ok(code)
}
