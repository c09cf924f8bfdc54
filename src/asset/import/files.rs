//! Where bytes come from, and finding a file whose name was written on another system.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::MAX_DECODED;
use crate::error::{Result, ensure};

/// Reads whole files. Sinew reads no model or script any other way, so a game can serve them from its own archives.
pub trait Files: Send + Sync {
    /// A file's content. One that is missing must give [`io::ErrorKind::NotFound`].
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>>;

    /// Whether it is the file on disk that is read, so that saving that should reload.
    fn can_change(&self, _path: &Path) -> bool {
        true
    }
}

/// The regular files of the file system.
pub(crate) struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        // Asked before opening, since opening a pipe blocks.
        let metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder, not a file"));
        }
        if !metadata.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
        }
        if metadata.len() > MAX_DECODED {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than the limit of 1 GiB"));
        }
        // Reading no more than the stated size keeps out the endless files under /proc.
        let mut bytes: Arc<[u8]> = std::iter::repeat_n(0, metadata.len() as usize).collect();
        File::open(path)?.read_exact(Arc::make_mut(&mut bytes))?;
        Ok(bytes)
    }
}

pub(super) fn refuse_lfs_pointer(bytes: &[u8]) -> Result<()> {
    ensure!(
        !crate::text::beginning(bytes).starts_with("version https://git-lfs"),
        "it is a Git LFS pointer, not the file itself; run `git lfs pull`"
    );
    Ok(())
}

/// Finds files as Windows and macOS would. Each folder is listed once.
#[derive(Default)]
pub(super) struct Spellings(RefCell<FxHashMap<PathBuf, FxHashMap<String, OsString>>>);

impl Spellings {
    /// The path on disk that differs from `path` only in letter case, in how accents are encoded or in its slashes.
    pub fn find(&self, path: &Path) -> Option<PathBuf> {
        let slashed = PathBuf::from(path.to_str()?.replace('\\', "/"));
        let mut found = PathBuf::new();
        for part in slashed.components() {
            match part {
                Component::Normal(name) if !found.join(name).exists() => {
                    let mut folders = self.0.borrow_mut();
                    let names = folders.entry(found.clone()).or_insert_with(|| list(&found));
                    found.push(names.get(&fold(name.to_str()?))?);
                }
                _ => found.push(part),
            }
        }
        (found != path).then_some(found)
    }
}

fn list(folder: &Path) -> FxHashMap<String, OsString> {
    let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let mut names: Vec<OsString> = entries.map(|entry| entry.file_name()).collect();
    // Of two that fold alike, the same one wins on every machine.
    names.sort();
    names.into_iter().map(|name| (fold(&name.to_string_lossy()), name)).collect()
}

/// Lower case, with accented Latin letters split into letter and mark, as macOS stores them.
fn fold(name: &str) -> String {
    const ACCENTS: [(char, &str, &str); 9] = [
        ('\u{300}', "àèìòù", "aeiou"),
        ('\u{301}', "áéíóúýćńśź", "aeiouycnsz"),
        ('\u{302}', "âêîôû", "aeiou"),
        ('\u{303}', "ãñõ", "ano"),
        ('\u{308}', "äëïöüÿ", "aeiouy"),
        ('\u{30a}', "åů", "au"),
        ('\u{30c}', "čďěňřšťž", "cdenrstz"),
        ('\u{327}', "çş", "cs"),
        ('\u{328}', "ąę", "ae"),
    ];
    let split = |letter: char| {
        ACCENTS.iter().find_map(|&(mark, accented, plain)| {
            accented.chars().zip(plain.chars()).find(|&(one, _)| one == letter).map(|(_, plain)| [plain, mark])
        })
    };
    let mut folded = String::new();
    for letter in name.chars().flat_map(char::to_lowercase) {
        match if letter.is_ascii() { None } else { split(letter) } {
            Some(pair) => folded.extend(pair),
            None => folded.push(letter),
        }
    }
    folded
}
