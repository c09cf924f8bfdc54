//! How long a large suite takes: `cargo bench --bench scenarios`.
//!
//! Each scenario loads `support/walker.lua`, presses keys for 5 simulated seconds and measures the hero's feet. The
//! times are those of the whole `sinew test` process, from its start to its exit.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const FILES: usize = 50;
const TESTS_IN_A_FILE: usize = 20;
const RUNS: usize = 3;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    for file in ["benches/support/walker.lua", "assets/mannequin.glb"].map(Path::new) {
        let original = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
        std::fs::copy(original, folder.path().join(file.file_name().unwrap())).unwrap();
    }
    for file in 0..FILES {
        std::fs::write(folder.path().join(format!("walker{file}_spec.lua")), spec(file)).unwrap();
    }
    println!("{} scenarios of 5 s\n", FILES * TESTS_IN_A_FILE);
    println!("| jobs | median, s | worst, s | simulated seconds a second |");
    println!("| --- | --- | --- | --- |");
    for jobs in [1, 2] {
        let mut times: Vec<f64> = (0..RUNS).map(|_| run(folder.path(), jobs).as_secs_f64()).collect();
        times.sort_by(f64::total_cmp);
        let (median, worst) = (times[RUNS / 2], times[RUNS - 1]);
        println!("| {jobs} | {median:.2} | {worst:.2} | {:.0} |", (5 * FILES * TESTS_IN_A_FILE) as f64 / median);
    }
}

fn spec(file: usize) -> String {
    let mut text = format!("describe('the walker, part {file}', function()\n");
    for test in 0..TESTS_IN_A_FILE {
        // The lane ahead of the hero and behind it is open.
        let key = ["w", "s"][(file + test) % 2];
        let walking = 1.0 + (file * TESTS_IN_A_FILE + test) as f64 / 1000.0;
        writeln!(
            text,
            r#"  it("walks and then runs, {test}", function()
    scenario.load("walker.lua")
    local hero = sinew.actor("hero")
    local feet = scenario.measure(hero, {{ feet = {{ "foot_l", "foot_r" }} }})
    scenario.press("{key}")
    scenario.press("shift")
    scenario.run({walking})
    scenario.release("shift")
    scenario.tap("e")
    scenario.run(5 - sinew.time)
    assert.equal(300, feet.ticks)
    assert.near(4, hero.slots.speed, 0.05)
    assert.truthy(#scenario.events("step") >= 8)
    assert.truthy(feet.planted > 0 and feet.slide < 1)
  end)"#
        )
        .unwrap();
    }
    text + "end)\n"
}

fn run(folder: &Path, jobs: usize) -> Duration {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sinew"));
    command.args(["test", "--jobs", &jobs.to_string()]).current_dir(folder);
    let start = Instant::now();
    let output = command.output().unwrap();
    let (time, report) = (start.elapsed(), String::from_utf8_lossy(&output.stdout));
    assert!(report.ends_with(&format!("\n{} passed, 0 failed\n", FILES * TESTS_IN_A_FILE)), "{report}");
    time
}
