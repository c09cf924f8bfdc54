//! The options of a motion matching database.

use std::path::PathBuf;

use super::features::MAX_TIMES;
use crate::asset::Mirror;
use crate::error::{Result, ensure};
use crate::options;

options! {
    saved:
    /// A motion matching database: a set of clips that are searched for the frame that best suits where an actor is
    /// meant to go.
    pub struct DatabaseOptions {
        /// Clips and files, each with its tags.
        entries: Vec<DatabaseEntry>,
        /// Patterns of files whose clips are all added, with no tags. See [`DatabaseEntry::files`].
        files: FilePatterns,
        /// Adds a mirrored copy of every clip.
        mirror: Mirror,
        /// Adds an event of this name to every clip, with a `foot` key, wherever a foot lands.
        footfall_event: String,
        /// Shrinks every clip, keeping the error within this many metres. See [`ClipOptions::reduce`](crate::ClipOptions::reduce).
        reduce: f64,
        /// How much each feature counts in a search.
        weights: FeatureWeights,
        /// The one to four times ahead at which trajectories are compared, in seconds. By default 0.3, 0.6 and 1.
        trajectory: Vec<f64>,
        /// How quickly the actor follows a change of velocity or facing. At 2 it takes half as long as at 1, the default.
        responsiveness: f64,
        /// The seconds between searches while the actor's wishes stay the same. By default 0.2.
        interval: f64,
        /// The seconds over which a switch is smoothed by inertialization. By default 0.25.
        fade: f64,
    }
}

options! {
    saved:
    /// How much each feature counts in a search. Each is 1 by default, and 0 ignores the feature.
    pub struct FeatureWeights {
        /// Where the feet are.
        foot_position: f64,
        /// How the feet move.
        foot_velocity: f64,
        /// How the hips move.
        hip_velocity: f64,
        /// Where the actor will be.
        position: f64,
        /// Which way the actor will face.
        facing: f64,
    }
}

/// A clip or some files in a database, and the tags of their frames.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct DatabaseEntry {
    pub(super) source: EntrySource,
    pub(super) tags: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) enum EntrySource {
    Clip(String),
    Files(#[serde(with = "crate::saved::path")] PathBuf),
}

/// One pattern of files, made from a string or a path, or several, collected from an iterator.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct FilePatterns(pub(super) Vec<DatabaseEntry>);

impl<P: Into<PathBuf>> From<P> for FilePatterns {
    fn from(pattern: P) -> Self {
        Self::from_iter([pattern])
    }
}

impl<P: Into<PathBuf>> FromIterator<P> for FilePatterns {
    fn from_iter<I: IntoIterator<Item = P>>(patterns: I) -> Self {
        Self(patterns.into_iter().map(DatabaseEntry::files).collect())
    }
}

impl DatabaseEntry {
    /// A clip of the model.
    pub fn clip(name: &str) -> Self {
        Self { source: EntrySource::Clip(name.to_owned()), tags: Vec::new() }
    }

    /// Every clip that moves, in a file, a folder, or the files that fit a glob such as `mocap/*/*.bvh`. The clips are
    /// retargeted if they need to be.
    pub fn files(pattern: impl Into<PathBuf>) -> Self {
        Self { source: EntrySource::Files(pattern.into()), tags: Vec::new() }
    }

    /// Lets these frames be chosen only by a playback that has exactly these tags.
    #[must_use]
    pub fn tags(self, tags: &[impl AsRef<str>]) -> Self {
        Self { tags: tag_set(tags), ..self }
    }
}

/// Tags in the form that they are compared in: sorted, and each once.
pub(super) fn tag_set(tags: &[impl AsRef<str>]) -> Vec<String> {
    let mut tags: Vec<String> = tags.iter().map(|tag| tag.as_ref().to_owned()).collect();
    tags.sort();
    tags.dedup();
    tags
}

/// A database's options for searching and playing, checked and with their defaults filled in.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tuning {
    /// The weights, in the order of [`FEATURES`](super::FEATURES).
    pub weights: [f64; 5],
    /// See [`DatabaseOptions::trajectory`].
    pub trajectory: Vec<f64>,
    /// See [`DatabaseOptions::responsiveness`].
    pub responsiveness: f64,
    /// See [`DatabaseOptions::interval`].
    pub interval: f64,
    /// See [`DatabaseOptions::fade`].
    pub fade: f64,
}

const INTERVAL: f64 = 0.2;
const FADE: f64 = 0.25;

impl Tuning {
    pub(super) fn new(options: &DatabaseOptions) -> Result<Self> {
        let within = |name: &str, value: f64, least: f64, most: f64| -> Result<f64> {
            ensure!((least..=most).contains(&value), "{name} is from {least} to {most}, not {value}");
            Ok(value)
        };
        let FeatureWeights { foot_position, foot_velocity, hip_velocity, position, facing } =
            options.weights.clone().unwrap_or_default();
        let weights = [foot_position, foot_velocity, hip_velocity, position, facing].map(|it| it.unwrap_or(1.0));
        for (name, weight) in super::FEATURES.into_iter().zip(weights) {
            within(name, weight, 0.0, 1000.0).map_err(|error| error.during("weights"))?;
        }
        let trajectory = options.trajectory.clone().unwrap_or_else(|| vec![0.3, 0.6, 1.0]);
        ensure!(
            (1..=MAX_TIMES).contains(&trajectory.len()),
            "trajectory lists from 1 to {MAX_TIMES} times, not {}",
            trajectory.len()
        );
        for &time in &trajectory {
            within("a time in trajectory", time, 0.01, 5.0)?;
        }
        ensure!(trajectory.is_sorted_by(|a, b| a < b), "the times in trajectory must rise");
        Ok(Self {
            weights,
            trajectory,
            responsiveness: within("responsiveness", options.responsiveness.unwrap_or(1.0), 0.1, 100.0)?,
            interval: within("interval", options.interval.unwrap_or(INTERVAL), 0.0, 10.0)?,
            fade: within("fade", options.fade.unwrap_or(FADE), 0.0, 2.0)?,
        })
    }
}
