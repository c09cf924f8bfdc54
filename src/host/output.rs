//! Making the files that a run leaves behind.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::asset::identity;
use crate::error::{Error, Result};

/// A file that grows as the run goes on. Makes its folder too, if that is missing.
pub(super) fn create(path: &Path) -> Result<File> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| File::create(path)).map_err(|error| cannot_write(path, error))
}

/// Writes a whole file, or leaves the one that was there. Makes its folder too, if that is missing.
pub(crate) fn write_whole(path: &Path, content: &[u8]) -> Result<()> {
    let (replacement, mut file) = Replacement::begin(path)?;
    file.write_all(content).map_err(|error| cannot_write(path, error))?;
    replacement.commit(file)
}

#[cfg(feature = "gpu")]
pub(crate) fn write_png(path: &Path, picture: &image::RgbaImage) -> Result<()> {
    let mut png = io::Cursor::new(Vec::new());
    picture.write_to(&mut png, image::ImageFormat::Png).map_err(|error| cannot_write(path, error))?;
    write_whole(path, png.get_ref())
}

/// One name for a file, whichever folders and links lead to it.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| identity(path))
}

pub(crate) fn cannot_write(path: &Path, cause: impl Display) -> Error {
    Error::new(format!("can't write the file: {cause}")).in_file(path)
}

/// A file that takes the place of another only once it is whole. Dropped before that, it leaves no trace.
pub(crate) struct Replacement {
    path: PathBuf,
    /// The temporary file and where it goes. A device or a pipe is written directly, and has none.
    swap: Option<(TempPath, PathBuf)>,
}

impl Replacement {
    pub fn begin(path: &Path) -> Result<(Self, File)> {
        let (swap, file) = if path.exists() && !path.is_file() {
            (None, create(path)?)
        } else {
            // A link stays, and what it leads to is replaced.
            let target = real_path(path);
            let (file, temporary) = beside(&target).map_err(|error| cannot_write(path, error))?;
            (Some((temporary, target)), file)
        };
        Ok((Self { path: path.to_owned(), swap }, file))
    }

    pub fn commit(self, file: File) -> Result<()> {
        let Some((temporary, target)) = self.swap else { return Ok(()) };
        file.sync_all().map_err(|error| cannot_write(&self.path, error))?;
        drop(file);
        temporary.persist(target).map_err(|error| cannot_write(&self.path, error.error))
    }
}

fn beside(target: &Path) -> io::Result<(File, TempPath)> {
    let folder = Path::new(".").join(target.parent().unwrap_or(target));
    fs::create_dir_all(&folder)?;
    // Opened here, since `tempfile` would make it readable only to its owner.
    let made = tempfile::Builder::new().prefix(".sinew-").make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(target) {
        // Some file systems have no permissions to set.
        drop(made.as_file().set_permissions(old.permissions()));
    }
    Ok(made.into_parts())
}
