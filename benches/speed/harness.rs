//! A folder of workloads, running them in turn, and printing what they took.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use tempfile::TempDir;

use crate::crowd_model::crowd_model;

pub const MOCAP_SECONDS: f32 = 60.0;

/// What every script starts with. The folder holds `crowd.glb`, `generated.glb` and `assets/mannequin.glb`.
const HEAD: &str = r#"
local function gaits(path, options)
  local model = sinew.model(path, options)
  model:slot("gait", { default = 0.4 })
  model:blend("move", { by = "gait", { 0, "walk" }, { 1, "run" } })
  return model
end

local function crowd(model, count, each)
  for index = 1, count do
    local actor = sinew.actor { model = model, position = vec3(index % 32, 0, index // 32) }
    actor:play("move").phase = index * 0.6180339887 % 1
    if each then each(actor, index) end
  end
end
"#;

pub struct Bench {
    folder: TempDir,
    pub rounds: usize,
    pub peer: Option<PathBuf>,
}

/// One run's times, in nanoseconds a tick.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub tick: f64,
    pub pose: f64,
    pub p99: f64,
}

/// Something to time.
pub enum Workload {
    Script { path: PathBuf, ticks: usize, threads: usize },
    Peer { actors: usize, ticks: usize },
}

/// A figure from each round.
pub struct Figures(Vec<f64>);

impl Bench {
    pub fn new() -> Self {
        let setting = |name| std::env::var(format!("SINEW_BENCH_{name}")).ok();
        let rounds = setting("ROUNDS").map_or(7, |text| text.parse().expect("SINEW_BENCH_ROUNDS is a whole number"));
        let bench = Self { folder: tempfile::tempdir().unwrap(), rounds, peer: setting("PEER").map(PathBuf::from) };
        let generated = crowd_model(Some(MOCAP_SECONDS));
        let given = setting("MODEL").map(|path| std::fs::read(&path).unwrap_or_else(|error| panic!("{path}: {error}")));
        bench.write("crowd.glb", given.unwrap_or_else(|| crowd_model(None)));
        bench.write("generated.glb", generated);
        bench.write("assets/mannequin.glb", include_bytes!("../../assets/mannequin.glb"));
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Writes a script, under a name that no other has.
    pub fn script(&self, body: &str) -> PathBuf {
        let count = std::fs::read_dir(self.folder.path()).unwrap().count();
        self.write(&format!("workload{count}.lua"), [HEAD, body].concat())
    }

    pub fn workload(&self, body: &str, ticks: usize) -> Workload {
        Workload::Script { path: self.script(body), ticks, threads: 1 }
    }

    /// Each workload's times in each round.
    pub fn in_turn<const N: usize>(&self, workloads: [Workload; N]) -> [Vec<Times>; N] {
        self.in_turn_for(self.rounds, workloads)
    }

    /// Like [`in_turn`](Self::in_turn), for slow workloads: it runs at most this many rounds.
    pub fn in_turn_for<const N: usize>(&self, rounds: usize, workloads: [Workload; N]) -> [Vec<Times>; N] {
        let mut times = std::array::from_fn(|_| Vec::new());
        for _ in 0..rounds.min(self.rounds) {
            times.iter_mut().zip(&workloads).for_each(|(times, workload)| times.extend(self.run(workload)));
        }
        times
    }

    fn run(&self, workload: &Workload) -> Option<Times> {
        match workload {
            Workload::Script { path, ticks, threads } => {
                let mut command = headless(path, *ticks);
                let output = command.args(["--stats", "--threads", &threads.to_string()]).output().unwrap();
                let text = String::from_utf8_lossy(&output.stderr);
                assert!(output.status.success(), "{text}");
                let stats: serde_json::Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
                let [tick, pose, p99] = ["tick_ns", "pose_ns", "tick_p99_ns"].map(|key| stats[key].as_f64().unwrap());
                Some(Times { tick, pose, p99 })
            }
            Workload::Peer { actors, ticks } => {
                let output = Command::new(self.peer.as_ref()?).args([actors, ticks].map(usize::to_string)).output();
                let text = String::from_utf8(output.expect("SINEW_BENCH_PEER is a program").stdout).unwrap();
                let median = text.split_whitespace().find_map(|word| word.strip_prefix("median_ns=")?.parse().ok());
                let tick = median.expect("the peer prints median_ns=N");
                Some(Times { tick, pose: tick, p99: f64::NAN })
            }
        }
    }
}

pub fn sinew_run(script: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sinew"));
    command.arg("run").arg(script).arg("--headless");
    command
}

pub fn headless(script: &Path, ticks: usize) -> Command {
    let mut command = sinew_run(script);
    command.args(["--seconds", &(ticks as f64 / 60.0).to_string(), "--max-script-time", "60"]).stdout(Stdio::null());
    command
}

/// How many seconds `job` takes.
pub fn seconds(job: impl FnOnce()) -> f64 {
    let start = Instant::now();
    job();
    start.elapsed().as_secs_f64()
}

impl FromIterator<f64> for Figures {
    fn from_iter<I: IntoIterator<Item = f64>>(figures: I) -> Self {
        let mut figures = Vec::from_iter(figures);
        figures.sort_by(f64::total_cmp);
        Self(figures)
    }
}

impl Figures {
    pub fn of(times: &[Times], figure: impl Fn(Times) -> f64) -> Self {
        times.iter().copied().map(figure).collect()
    }

    /// A figure of two workloads, from each round's pair.
    pub fn paired(a: &[Times], b: &[Times], figure: impl Fn(Times, Times) -> f64) -> Self {
        a.iter().zip(b).map(|(a, b)| figure(*a, *b)).collect()
    }

    pub fn quantile(&self, share: f64) -> f64 {
        self.0[((self.0.len() as f64 * share).ceil() as usize).clamp(1, self.0.len()) - 1]
    }
}

/// The median, and then the least and the most.
impl std::fmt::Display for Figures {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        let (digits, [median, least, most]) = (f.precision().unwrap_or(0), [0.5, 0.0, 1.0].map(|at| self.quantile(at)));
        write!(f, "{median:.digits$} ({least:.digits$} to {most:.digits$})")
    }
}

pub fn table(headings: &[&str]) {
    println!("| {} |\n|{}", headings.join(" | "), " --- |".repeat(headings.len()));
}
