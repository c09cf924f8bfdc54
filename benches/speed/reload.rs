//! How soon a save shows, what a reload costs, and whether many of them wear a run down.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use sinew::{Host, HostOptions};

use crate::crowd::scripted;
use crate::harness::{Bench, Figures, seconds, sinew_run};

const DEMO: &str = include_str!("../../scripts/demo.lua");

fn write_demo_assets(bench: &Bench) {
    bench.write("scripts/demo.toml", include_str!("../../scripts/demo.toml"));
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/assets")).unwrap().map(Result::unwrap) {
        bench.write(&format!("assets/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
}

/// The demo with a slot that lifts the head by `lift` metres. It prints each new height that it sees in the pose.
fn demo(bench: &Bench, lift: usize) -> std::path::PathBuf {
    let probe = format!(
        r#"
do
  local actor, seen = sinew.actor("hero"), sinew.state {{ height = -1 }}
  actor.model:slot("lift", {{ {{ node = "head", translate = vec3.y }} }})
  actor.slots.lift = {lift}
  actor:on_pose(function()
    local height = math.floor(actor:node("head").position.y)
    if height ~= seen.height then print("height " .. height) end
    seen.height = height
  end)
end"#
    );
    bench.write("scripts/demo.lua", [DEMO, &probe].concat())
}

pub fn from_save_to_pose(bench: &Bench) {
    const SAVES: usize = 100;
    write_demo_assets(bench);
    let mut command = sinew_run(&demo(bench, 0));
    let mut child = command.arg("--watch").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (lines, (sender, printed)) = (BufReader::new(child.stdout.take().unwrap()).lines(), mpsc::channel());
    std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send((line, Instant::now()))));
    let shown = |lift: usize| {
        let mut lines = std::iter::from_fn(|| printed.recv_timeout(Duration::from_secs(5)).ok());
        lines.find(|(line, _)| *line == format!("height {lift}")).map(|(_, at)| at)
    };
    let wait = |lift: usize| {
        // Saves fall on every part of a tick.
        std::thread::sleep(Duration::from_micros(40_000 + lift as u64 * 10_301 % 16_667));
        demo(bench, lift);
        let saved = Instant::now();
        Some((shown(lift)? - saved).as_secs_f64() * 1e3)
    };
    let waits: Option<Figures> = shown(0).and_then(|_| (1..=SAVES).map(wait).collect());
    child.kill().and_then(|()| child.wait()).unwrap();
    let waits = waits.expect("a save never showed");
    println!("from the end of a write to the changed pose: {waits:.1} ms; 95th percentile {:.1}", waits.quantile(0.95));
}

fn started(script: &Path) -> Host {
    let host = Host::new(HostOptions::default().watchdog(true)).unwrap();
    host.load(script).and_then(|()| host.tick()).unwrap();
    host
}

/// A reload, and the tick after it, which has some of its work to finish.
fn reload(host: &Host) {
    host.reload().and_then(|_| host.tick()).unwrap();
}

pub fn work(bench: &Bench) {
    let host = started(&bench.script(&scripted(1000, r#""move", { fade = 0.2 }"#)));
    let times: Figures = (0..50).map(|_| seconds(|| reload(&host)) * 1e3).collect();
    println!("a reload of 1,000 actors with a handler on each, and the next tick: {times:.1} ms");
}

/// The demo, without its printing, after 100 reloads and after 10,000.
pub fn ageing(bench: &Bench) {
    write_demo_assets(bench);
    let script = bench.write("scripts/quiet.lua", ["local function print() end ", DEMO].concat());
    let (young, old) = (started(&script), started(&script));
    let age = |host: &Host, reloads| (0..reloads).for_each(|_| reload(host));
    age(&young, 100);
    age(&old, 100);
    let before = resident_kib();
    age(&old, 9_900);
    if let Some((before, after)) = before.zip(resident_kib()) {
        println!("resident memory: {before} KiB after 100 reloads, {after} KiB after 10,000");
    }
    // The two then take the same ticks of the tour, in turn.
    (0..9_900).for_each(|_| young.tick().unwrap());
    let ticks = |host: &Host| seconds(|| (0..100).for_each(|_| host.tick().unwrap()));
    let ratios: Figures = (0..100).map(|_| ticks(&old) / ticks(&young)).collect();
    println!("the tick after 10,000 reloads, over that after 100: {ratios:.3}");
}

/// This process's, on Linux. Run the section alone, or what earlier ones freed may hide a leak.
fn resident_kib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok())
}
