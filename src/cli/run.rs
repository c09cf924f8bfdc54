//! `sinew run`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::note;
use crate::error::Result;
use crate::host::{Host, HostOptions};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A Lua script
    file: PathBuf,
    /// Run with no window, as fast as possible
    #[arg(long)]
    headless: bool,
    /// How long to run for
    #[arg(long, value_name = "S", default_value_t = 5.0)]
    seconds: f64,
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let host = Host::new(HostOptions::default().watchdog(true))?;
    host.load(&args.file)?;
    for _ in 0..(args.seconds / host.dt).round() as u64 {
        host.world_mut().take_warnings().iter().for_each(|warning| note(format_args!("warning: {warning}")));
        if let Some(code) = host.exit_code() {
            return Ok(code.into());
        }
        host.tick()?;
    }
    Ok(host.exit_code().unwrap_or(0).into())
}
