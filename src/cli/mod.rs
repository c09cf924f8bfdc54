//! The command line. Each subcommand is a file with its `Args` and a `run` that takes them.
//!
//! Exit codes: 0 fine; 1 a script error, a bad asset or a failed test; 2 wrong usage, or no test found. An `Err` from
//! `run` is printed here and gives 1.

mod engine;
mod inspect;
mod pose;
mod run;
mod test;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{Error, Result};

/// A scriptable animation runtime: skeletons and GPU skinning, driven by hot-reloaded Lua.
#[derive(Parser)]
#[command(name = "sinew", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a script, reloading it on save
    Run(run::Args),
    /// Run Lua specs, headless
    Test(test::Args),
    /// List a model's nodes, meshes, clips and slots, with warnings about the file
    Inspect(inspect::Args),
    /// Print a model's poses as JSON
    Pose(pose::Args),
}

/// Runs the command that the process's arguments ask for.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Inspect(args) => inspect::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Test(args) => test::run(&args),
        Command::Pose(args) => pose::run(&args),
    };
    outcome.unwrap_or_else(failure)
}

fn failure(error: Error) -> ExitCode {
    note(format_args!("error: {}", error.report()));
    ExitCode::FAILURE
}

fn wrong_usage(cause: impl std::fmt::Display) -> ExitCode {
    note(format_args!("error: {cause}"));
    ExitCode::from(2)
}

/// Writes to stdout. A reader that has gone away, as `head` does, ends the output and is no error.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error.downcast().unwrap_or_else(|error| Error::new(format!("cannot write the output: {error}"))))
        }
        _ => Ok(()),
    }
}

/// Writes a line to stderr, which may be closed.
fn note(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{}", crate::text::printable(&line.to_string()));
}
