//! Making the files that a run leaves behind.

use std::fmt::Display;
use std::fs::{self, File};
use std::path::Path;

use crate::error::{Error, Result};

/// Makes the file's folder too, if it is missing.
pub(crate) fn create(path: &Path) -> Result<File> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| File::create(path)).map_err(|error| cannot_write(path, error))
}

pub(crate) fn cannot_write(path: &Path, cause: impl Display) -> Error {
    Error::new(format!("can't write the file: {cause}")).in_file(path)
}
