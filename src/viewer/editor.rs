//! Opening a line of a script in the user's editor. The editor is started directly, never through a shell, so no name
//! of a file can be taken for a command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sinew_core::error::{Error, Location, Result, bail, ensure};

/// Editors that open a window of their own, with the arguments that open a file at a line. Those that are installed
/// are preferred in this order.
const EDITORS: [(&[&str], &str); 8] = [
    (&["code", "codium", "code-insiders", "cursor"], "--goto {file}:{line}"),
    (&["zed", "zeditor", "subl"], "{file}:{line}"),
    (&["idea", "clion", "rider", "rustrover", "kate"], "--line {line} {file}"),
    (&["gvim", "mvim"], "--remote-silent +{line} {file}"),
    (&["emacsclient"], "--no-wait +{line} {file}"),
    (&["gedit", "gnome-text-editor", "geany", "pluma", "xed"], "+{line} {file}"),
    (&["notepad++"], "-n{line} {file}"),
    (&["mousepad", "notepad"], "{file}"),
];
/// Editors that are used only if the user names them, since they need a running server or have a namesake.
const ONLY_IF_NAMED: [&str; 2] = ["emacsclient", "xed"];

/// What the environment says of the user's editor.
#[derive(Default)]
pub(super) struct Editor {
    /// `SINEW_EDITOR`: a command, in which `{file}` and `{line}` are replaced.
    pub command: Option<String>,
    /// `VISUAL` and `EDITOR`. These often need a terminal, so they count only if they are among [`EDITORS`].
    pub preferred: Vec<String>,
    /// `PATH`.
    pub folders: Vec<PathBuf>,
}

impl Editor {
    pub fn from_environment() -> Self {
        let setting = |name| std::env::var(name).ok().filter(|text| !text.trim().is_empty());
        let folders = std::env::var_os("PATH").map(|path| std::env::split_paths(&path).collect());
        Self {
            command: setting("SINEW_EDITOR"),
            preferred: ["VISUAL", "EDITOR"].into_iter().filter_map(setting).collect(),
            folders: folders.unwrap_or_default(),
        }
    }

    /// Starts the editor, and returns its name.
    pub fn open(&self, location: &Location) -> Result<String> {
        let (program, arguments) = self.command_line(location)?;
        let name = program.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let started = Command::new(&program).args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).spawn();
        let mut child =
            started.map_err(|error| Error::new(format!("{} can't be started: {error}", program.display())))?;
        std::thread::spawn(move || child.wait());
        Ok(name)
    }

    fn command_line(&self, location: &Location) -> Result<(PathBuf, Vec<OsString>)> {
        // An absolute path can't be taken for an option.
        let file = std::path::absolute(&location.file).ok().filter(|file| file.is_file());
        let file = file.ok_or_else(|| Error::new("there is no such file to open").in_file(&*location.file))?;
        let (program, arguments) = self.choose()?;
        let fill = |argument: &String| {
            let argument = argument.replace("{line}", &location.line.to_string());
            argument.split("{file}").map(OsString::from).collect::<Vec<_>>().join(file.as_os_str())
        };
        Ok((program, arguments.iter().map(fill).collect()))
    }

    fn choose(&self) -> Result<(PathBuf, Vec<String>)> {
        if let Some(command) = &self.command {
            let mut arguments = words(command);
            ensure!(!arguments.is_empty(), "SINEW_EDITOR names no program");
            let name = arguments.remove(0);
            let Some(program) = self.find(&name) else { bail!("SINEW_EDITOR: there is no program named \"{name}\"") };
            if !command.contains("{file}") {
                arguments.extend(words(arguments_of(&name).unwrap_or("{file}")));
            }
            return Ok((program, arguments));
        }
        let preferred = self.preferred.iter().filter_map(|command| words(command).into_iter().next());
        let installed = EDITORS.iter().flat_map(|(names, _)| *names).filter(|name| !ONLY_IF_NAMED.contains(name));
        let mut names = preferred.chain(installed.map(|name| (*name).to_owned()));
        let found = names.find_map(|name| Some((self.find(&name)?, words(arguments_of(&name)?))));
        let text_edit = || cfg!(target_os = "macos").then(|| ("/usr/bin/open".into(), words("-t {file}")));
        found.or_else(text_edit).ok_or_else(|| {
            Error::new("no editor was found; set SINEW_EDITOR to a command such as \"code --goto {file}:{line}\"")
        })
    }

    /// The program that a name or a path stands for.
    fn find(&self, name: &str) -> Option<PathBuf> {
        let places = match Path::new(name).components().count() {
            1 => self.folders.iter().filter(|folder| folder.is_absolute()).map(|folder| folder.join(name)).collect(),
            _ => vec![PathBuf::from(name)],
        };
        places.into_iter().find_map(|path| {
            if !cfg!(windows) {
                return path.is_file().then_some(path);
            }
            // Windows runs a batch file through its shell. `code.cmd` is one, and `Code.exe` is in the folder above.
            let program = path.with_extension("exe");
            let above = path.parent()?.parent().zip(program.file_name()).map(|(folder, name)| folder.join(name));
            let above = above.filter(|_| path.with_extension("cmd").is_file());
            [Some(program), above].into_iter().flatten().find(|program| program.is_file())
        })
    }
}

fn arguments_of(program: &str) -> Option<&'static str> {
    let name = Path::new(program).file_stem()?.to_str()?.to_lowercase();
    EDITORS.iter().find(|(names, _)| names.contains(&name.as_str())).map(|(_, arguments)| *arguments)
}

/// Splits a command at the spaces that are not between quotes. A backslash is an ordinary letter, as paths on Windows
/// need.
fn words(command: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for letter in command.chars() {
        match letter {
            '"' | '\'' if quote.is_none() => quote = Some(letter),
            _ if quote == Some(letter) => quote = None,
            _ if quote.is_none() && letter.is_whitespace() => words.push(String::new()),
            _ => words.last_mut().expect("there is always a word").push(letter),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_editor_is_the_one_that_is_set_or_else_one_with_a_window() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["vim", "kate", "code", "my editor", "a {line} b.lua"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let location = Location { file: folder.path().join("a {line} b.lua").into(), line: 7 };
        let line_of = |command: Option<&str>, preferred: &str, folders: &[PathBuf]| {
            let (command, preferred) = (command.map(str::to_owned), vec![preferred.to_owned()]);
            match (Editor { command, preferred, folders: folders.to_vec() }).command_line(&location) {
                Ok((program, arguments)) => format!("{program:?} {arguments:?}"),
                Err(error) => error.to_string(),
            }
            .replace(&format!("{}/", folder.path().display()), "")
        };
        let path = [folder.path().to_owned()];
        assert_eq!(line_of(None, "vim", &path), r#""code" ["--goto", "a {line} b.lua:7"]"#);
        assert_eq!(line_of(None, "kate --block", &path), r#""kate" ["--line", "7", "a {line} b.lua"]"#);
        assert_eq!(line_of(Some("code -r"), "kate", &path), r#""code" ["-r", "--goto", "a {line} b.lua:7"]"#);
        assert_eq!(line_of(Some("'my editor' +{line} {file}"), "", &path), r#""my editor" ["+7", "a {line} b.lua"]"#);
        assert_eq!(line_of(Some("cdoe"), "", &path), "SINEW_EDITOR: there is no program named \"cdoe\"");
        assert!(line_of(None, "vim", &[]).starts_with("no editor was found; set SINEW_EDITOR"));
    }
}
