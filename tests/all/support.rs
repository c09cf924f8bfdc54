//! Runs the `sinew` binary in a folder of its own.

use std::io::{BufRead, BufReader, Lines, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};

use serde_json::Value;

/// A temporary folder to put files in and run `sinew` from.
pub struct Project(tempfile::TempDir);

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        command_in(self.0.path(), args)
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        finish(self.command(args))
    }
}

impl Outcome {
    /// Checks the exit code, showing the output if it is wrong.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }
}

/// Whether a run failed for want of a graphics adapter, so that its test should skip. With `CI` set it never should.
pub fn lacks_gpu(outcome: &Outcome) -> bool {
    let no_adapter = outcome.stderr.contains("no graphics adapter") && std::env::var_os("CI").is_none();
    let lacks = no_adapter || !cfg!(feature = "gpu");
    if lacks {
        eprintln!("skipped: there is no graphics adapter");
    }
    lacks
}

/// The checkout's top folder.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// `sinew`, with no display to open a window on.
pub fn command_in(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sinew"));
    command.args(args).current_dir(folder).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command
}

pub fn finish(mut command: Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Outcome { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

pub const WALKER: &str = r#"sinew.actor("hero", { model = "man.glb", root_motion = true }):play("walk")"#;

/// A project with the mannequin as `man.glb`, and this as `main.lua`.
pub fn project_with(script: &str) -> Project {
    let project = Project::new();
    project.write("man.glb", std::fs::read(checkout().join("assets/mannequin.glb")).unwrap()).write("main.lua", script);
    project
}

pub fn stats_in(stderr: &str) -> Value {
    serde_json::from_str(stderr.lines().last().unwrap()).unwrap()
}

/// A `--watch` run, which ends with the test.
pub struct Watching {
    pub child: Child,
    lines: Lines<BufReader<ChildStderr>>,
}

impl Watching {
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(&["run", "main.lua", "--watch", "--seconds", "120"]);
        let mut child = command.args(flags).stderr(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stderr.take().unwrap()).lines(), child }
    }

    /// Reads stderr up to the first line that holds `text`.
    #[track_caller]
    pub fn until(&mut self, text: &str) -> String {
        self.lines.by_ref().map(Result::unwrap).find(|line| line.contains(text)).expect(text)
    }

    /// Its exit code and what it printed.
    pub fn end(&mut self) -> (Option<i32>, String) {
        let mut printed = String::new();
        self.child.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
        (self.child.wait().unwrap().code(), printed)
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
