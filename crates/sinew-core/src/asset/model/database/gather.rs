//! Collects a database's clips from its model and its files, and analyses each.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::analysis::{Analysis, RATE};
use super::body::Body;
use super::index::Source;
use super::options::{DatabaseEntry, DatabaseOptions, EntrySource};
use crate::asset::model::recipe::source_file;
use crate::asset::{Clip, ClipLibrary, ClipOptions, ClipSource, Mirror, Model};
use crate::error::{Error, Result, ensure};
use crate::text::{listed, short_path};

/// The most frames of a database, mirrored ones included: over 18 hours.
const MAX_FRAMES: f64 = 2e6;
const NAMES_LISTED: usize = 5;

/// A clip that is to be in the database.
struct Wanted<'a> {
    name: String,
    from: ClipSource,
    tags: &'a [String],
    /// Its length when played, in seconds.
    seconds: f64,
}

/// The clips that have usable frames, and warnings about the clips.
pub(super) fn gather(
    model: &Model,
    library: Option<&dyn ClipLibrary>,
    options: &DatabaseOptions,
    body: &Body<'_>,
) -> Result<(Vec<Source>, Vec<String>)> {
    let untagged = options.files.iter().flat_map(|files| &files.0);
    let mut wanted = Vec::new();
    // A file that an entry gives tags to is not added again by `files`.
    for (index, entry) in options.entries.iter().flatten().chain(untagged).enumerate() {
        let mut found = list(model, library, entry)?;
        let is_rest = index >= options.entries.as_ref().map_or(0, Vec::len);
        found.retain(|new| {
            !wanted.iter().any(|old: &Wanted<'_>| old.from == new.from && (is_rest || old.tags == new.tags))
        });
        wanted.append(&mut found);
    }
    ensure!(!wanted.is_empty(), "it needs at least one clip, or `files`");
    let mirrors = [Mirror::No].into_iter().chain(options.mirror.clone().filter(|mirror| *mirror != Mirror::No));
    let frames = wanted.iter().map(|clip| clip.seconds * RATE).sum::<f64>() * mirrors.clone().count() as f64;
    ensure!(
        frames <= MAX_FRAMES,
        "a database has at most {MAX_FRAMES} frames, at {RATE} a second, and this has {frames:.0}"
    );

    let (mut sources, mut warnings, mut unusable) = (Vec::new(), Vec::new(), Vec::new());
    let mut failures = Vec::new();
    for Wanted { name, from, tags, .. } in &wanted {
        let blame = |error: Error| match from {
            ClipSource::File(path, _) => error.during(short_path(path).display()),
            ClipSource::Clip(_) => error.during(format_args!("\"{name}\"")),
        };
        for mirror in mirrors.clone() {
            let is_mirrored = mirror != Mirror::No;
            // The mirrored copy of a reduced clip is reduced alike.
            let reduce = match from {
                ClipSource::Clip(name) if is_mirrored && options.reduce.is_none() => {
                    model.clip(name)?.animation.reduced.map(f64::from)
                }
                _ => options.reduce,
            };
            let made = ClipOptions { footfall_event: options.footfall_event.clone(), reduce, ..ClipOptions::default() };
            // A clip that had its parent's name would start from the file's version of that parent.
            let mut clip = match Clip::declare(model, library, "", &made.from(from.clone()).mirror(mirror)) {
                // One take that can't be retargeted doesn't spoil a whole folder.
                Err(error) if matches!(from, ClipSource::File(..)) && !is_mirrored => {
                    failures.push(blame(error));
                    break;
                }
                declared => declared.map_err(blame)?,
            };
            clip.name = name.as_str().into();
            let analysis = Analysis::of(&clip, body).map_err(blame)?;
            if analysis.stretches.is_empty() {
                unusable.push(name.as_str());
                break;
            }
            for warning in clip.animation.warnings.iter().filter(|_| matches!(from, ClipSource::File(..))) {
                if warnings.len() < NAMES_LISTED && !warnings.contains(warning) {
                    warnings.push(warning.clone());
                }
            }
            sources.push(Source { clip: Arc::new(clip), analysis, tags: tags.to_vec(), is_mirrored });
        }
    }
    if let Some(error) = failures.first().filter(|_| sources.is_empty()) {
        return Err(error.clone());
    }
    warnings.extend(failures.iter().take(NAMES_LISTED).map(|error| format!("left out {error}")));
    if failures.len() > NAMES_LISTED {
        warnings.push(format!("left out {} more clips that could not be made", failures.len() - NAMES_LISTED));
    }
    let why = "a quarter of a second of motion with no jump and no T-pose";
    ensure!(!sources.is_empty(), "it has nothing usable: none of {} has {why}", listed(&unusable, NAMES_LISTED));
    if !unusable.is_empty() {
        warnings.push(format!("left out {}, for want of {why}", listed(&unusable, NAMES_LISTED)));
    }
    Ok((sources, warnings))
}

fn list<'a>(model: &Model, library: Option<&dyn ClipLibrary>, entry: &'a DatabaseEntry) -> Result<Vec<Wanted<'a>>> {
    let tags = &entry.tags[..];
    let pattern = match &entry.source {
        EntrySource::Files(pattern) => pattern,
        EntrySource::Clip(name) => {
            let clip = model.clip(name)?;
            ensure!(clip.animation.additive.is_none(), "\"{name}\" is additive, so it can't be matched");
            ensure!(clip.speed() != 0.0, "\"{name}\" has a speed of 0, so it can't be matched");
            let (name, seconds) = (clip.name.to_string(), clip.played_duration());
            return Ok(vec![Wanted { from: ClipSource::Clip(name.clone()), name, tags, seconds }]);
        }
    };
    let library = library.ok_or_else(|| Error::new("files: this world has no clip library to take files from"))?;
    let paths = library.find(pattern).map_err(|error| error.during("files"))?;
    let folder = common_folder(&paths);
    let mut wanted = Vec::new();
    for path in &paths {
        let file = source_file(model, library, path, false)?;
        let stem = path.strip_prefix(&folder).unwrap_or(path).with_extension("").to_string_lossy().replace('\\', "/");
        let moving: Vec<_> = file.clips.iter().filter(|clip| clip.moves()).collect();
        wanted.extend(moving.iter().map(|clip| Wanted {
            name: if moving.len() == 1 { stem.clone() } else { format!("{stem}#{}", clip.name) },
            from: ClipSource::File(path.clone(), Some(clip.name.clone())),
            tags,
            seconds: clip.duration.into(),
        }));
    }
    ensure!(!wanted.is_empty(), "files: {} has no clip that moves", short_path(pattern).display());
    Ok(wanted)
}

/// The deepest folder that all of these files are in.
fn common_folder(paths: &[PathBuf]) -> PathBuf {
    let mut folders = paths.first().into_iter().flat_map(|path| path.ancestors().skip(1));
    folders.find(|folder| paths.iter().all(|path| path.starts_with(folder))).map_or_else(PathBuf::new, Path::to_owned)
}
