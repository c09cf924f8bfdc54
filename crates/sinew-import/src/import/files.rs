//! File access, which an embedder can replace.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use sinew_core::error::{Result, ensure};

use super::MAX_DECODED;

/// Reads whole files. Sinew reads no model or script any other way, so a game can serve them from its own archives.
pub trait Files: Send + Sync {
    /// Reads a whole file. A missing file must give [`io::ErrorKind::NotFound`].
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>>;

    /// Reads a model's file once more, to get back keys that were freed. Override it only if [`read`](Self::read) keeps a
    /// record, which this must leave alone. Sinew checks that the keys are the same as before.
    fn read_again(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        self.read(path)
    }

    /// The names of the files and folders in `folder`; an empty path means the working directory. Sinew uses the list
    /// to find files named in the wrong letter case. The default lists nothing, so names must be exact.
    fn list(&self, _folder: &Path) -> Vec<OsString> {
        Vec::new()
    }

    /// Whether this path is read from disk, so that saving the file there should trigger a reload.
    fn can_change(&self, _path: &Path) -> bool {
        true
    }
}

/// Reads regular files from the file system.
pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        // Check before opening, since opening a pipe blocks.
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

    fn list(&self, folder: &Path) -> Vec<OsString> {
        let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name()).collect()
    }
}

pub(crate) fn refuse_lfs_pointer(bytes: &[u8]) -> Result<()> {
    ensure!(
        !sinew_core::text::beginning(bytes).starts_with("version https://git-lfs"),
        "it is a Git LFS pointer, not the file itself; run `git lfs pull`"
    );
    Ok(())
}
