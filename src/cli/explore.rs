//! `sinew explore`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use sinew_core::error::{Error, Result};
use sinew_core::text::{listed, printable, short_path, shortened};

use super::engine::{EngineArgs, catch_interrupt, cores, exit_when_stuck};
use super::{print, wrong_usage};
use crate::scenario::explore::{Finding, Limits, Progress, ScriptFile, Search, Summary};
use crate::scenario::{Shard, is_spec};

#[derive(clap::Args)]
#[command(
    mut_arg("threads", |threads| threads.help("Threads that evaluate poses in each run [default: 1]")),
    mut_arg("seed", |seed| seed.help("Seed the generated input [default: 0]").help_heading(None))
)]
pub(super) struct Args {
    /// The script, or a folder with a main.lua
    script: PathBuf,
    /// How many runs to play
    #[arg(long, value_name = "N", default_value_t = Search::DEFAULT_RUNS, value_parser = clap::value_parser!(u64).range(1..=1_000_000_000), allow_negative_numbers = true)]
    runs: u64,
    /// The most simulated seconds of input in one run
    #[arg(long, value_name = "S", default_value_t = Search::DEFAULT_SECONDS, value_parser = parse_span, allow_negative_numbers = true)]
    seconds: f64,
    /// Report a node whose velocity changes by more than this in one tick
    #[arg(long, value_name = "M/S", value_parser = parse_limit, allow_negative_numbers = true)]
    pop: Option<f64>,
    /// Report a planted foot that slides further than this
    #[arg(long, value_name = "M", value_parser = parse_limit, allow_negative_numbers = true)]
    slide: Option<f64>,
    /// Report a state machine that no input moves, or an interval that stays open, for this many seconds
    #[arg(long, value_name = "S", value_parser = parse_span, allow_negative_numbers = true)]
    stuck: Option<f64>,
    /// A state or an interval that --stuck lets last for ever, such as "dead"; may be repeated
    #[arg(long, value_name = "NAME", requires = "stuck")]
    lasting: Vec<String>,
    /// Report a reload that changes the run
    #[arg(long)]
    reloads: bool,
    /// The folder for the specs that show the findings
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    /// Stop after this many findings
    #[arg(long, value_name = "N", default_value = "20", value_parser = clap::value_parser!(u16).range(1..), allow_negative_numbers = true)]
    max_findings: u16,
    /// How many runs are played at once; the findings are the same for any number [default: the machine's cores]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), allow_negative_numbers = true)]
    jobs: Option<u16>,
    /// Play the I-th of N shares of the runs
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    engine: EngineArgs,
}

fn parse_limit(text: &str) -> Result<f64, String> {
    let limit = text.trim().parse().ok().filter(|limit: &f64| limit.is_finite() && *limit > 0.0);
    limit.ok_or_else(|| "expected a number that is more than 0".to_owned())
}

fn parse_span(text: &str) -> Result<f64, String> {
    let seconds = parse_limit(text).ok().filter(|&seconds| seconds <= Search::MAX_SECONDS);
    seconds.ok_or_else(|| format!("expected more than 0 seconds, and at most {}", Search::MAX_SECONDS))
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let path = if args.script.is_dir() { args.script.join("main.lua") } else { args.script.clone() };
    if is_spec(&path) || path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("lua")) {
        let tip = if is_spec(&path) { "; in a spec, call scenario.explore" } else { "" };
        return Ok(wrong_usage(format_args!("{} is not a script{tip}", path.display())));
    }
    std::fs::File::open(&path).map_err(|error| Error::new(format!("can't read the script: {error}")).in_file(&path))?;
    if let Some(file) = args.out.ancestors().find(|path| path.exists()).filter(|path| !path.is_dir()) {
        return Ok(wrong_usage(format_args!("--out: {} is not a folder", file.display())));
    }
    let search = Search {
        runs: args.runs,
        seconds: args.seconds,
        seed: args.engine.seed.unwrap_or(0),
        limits: Limits {
            pop: args.pop,
            slide: args.slide,
            stuck: args.stuck,
            lasting: args.lasting.clone(),
            measured: None,
        },
        reloads: args.reloads,
        shard: args.shard,
        max_findings: args.max_findings.into(),
    };
    // The script's own random numbers are those of `sinew test`, so that the specs need no flag.
    let host = args.engine.options().threads(args.engine.threads.unwrap_or(1).into()).seed(0_u64);
    let (interrupted, start) = (catch_interrupt(), Instant::now());
    exit_when_stuck();
    let script = ScriptFile::new(&path, host, args.jobs.map_or_else(cores, usize::from), interrupted);

    let bar = progress_bar(args.runs);
    let summary = script.explore(&search, |progress| {
        match progress {
            Progress::Played(Summary { runs, planned_runs, reached, findings, .. }) => {
                bar.set_length(*planned_runs);
                bar.set_position(*runs);
                bar.set_message(format!("{reached} situations, {}", counted(*findings as u64, "finding")));
            }
            Progress::Shrinking(error) => {
                let line = error.cause().lines().next().unwrap_or_default();
                bar.set_message(format!("shrinking: {}", printable(&shortened(line, 40))));
            }
            Progress::Found(finding) => {
                bar.suspend(|| show(finding, &script.steps(&search, finding)))?;
                let spec = script.save(&search, finding, &args.out)?;
                bar.suspend(|| say(&format!("  wrote {}\n", short_path(&spec).display())))?;
            }
        }
        Ok(())
    });
    bar.finish_and_clear();
    let summary = summary?;
    say(&closing_words(&summary, interrupted.load(Ordering::Relaxed), start.elapsed()))?;
    Ok(if summary.findings > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// A progress bar that shows only on a terminal.
fn progress_bar(runs: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len} runs, {elapsed}, {wide_msg}");
    let bar = ProgressBar::new(runs).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}

fn say(text: &str) -> Result<()> {
    print(|out| writeln!(out, "{}", printable(text)))
}

fn show(finding: &Finding, steps: &[String]) -> Result<()> {
    let report = finding.error().report().replace('\n', "\n  ");
    let inputs = counted(finding.input_count() as u64, "input");
    let steps: String = steps.iter().map(|step| format!("\n    {step}")).collect();
    say(&format!("FOUND {report}\n  in run {}, shrunk to {inputs}{steps}", finding.run))
}

fn closing_words(summary: &Summary, is_interrupted: bool, time: Duration) -> String {
    let inputs = match &summary.inputs[..] {
        [] => "the script asked about no key or axis".to_owned(),
        inputs => format!("inputs: {}", listed(inputs, 24)),
    };
    let unreached = match &summary.states.unreached()[..] {
        [] => String::new(),
        states => format!("states that no run reached: {}\n", listed(states, 24)),
    };
    let stopped = if is_interrupted { "stopped after " } else { "" };
    let (runs, findings) = (counted(summary.runs, "run"), counted(summary.findings as u64, "finding"));
    format!(
        "{inputs}\n{unreached}{stopped}{runs}, {:.0} simulated seconds in {:.1} s: {findings}",
        summary.seconds,
        time.as_secs_f64()
    )
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
