//! Motion matching databases: clips cut into frames, which are searched by pose and trajectory.
//!
//! ```text
//! clips and files --gather--> Clip --body, root, glitches, analysis--> Stretch --features--> Index --> Database
//! ```
//!
//! Each step is cached: retargeted and mirrored clips by the rig, an `Analysis` by its animation, and an `Index` by the
//! rig again. So a new weight only sorts the frames again, and an unchanged database costs next to nothing. `paces` and
//! `standing` make up for what a set of clips lacks. The animator's `matching` plays a database.

mod analysis;
mod body;
mod coverage;
mod features;
mod gather;
mod glitches;
mod index;
mod memory;
mod options;
mod paces;
mod root;
mod standing;
mod stretch;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use analysis::{Analysis, AnalysisKey};
pub use coverage::{Coverage, SpeedBand};
pub use features::FEATURES;
pub(crate) use features::features;
pub(crate) use index::{Group, Index};
pub use options::{DatabaseEntry, DatabaseOptions, FeatureWeights, FilePatterns, Tuning};
pub(crate) use stretch::{PoseFeatures, RootState, Stretch, turned};

use super::{Clip, ClipLibrary, Model};
use crate::error::{Error, Result, bail};
use crate::pose::{Kernels, Point};

/// A declared motion matching database. It plays like a clip.
#[derive(Debug)]
pub struct Database {
    /// The database's name.
    pub name: Arc<str>,
    /// Its options for searching and playing.
    pub tuning: Tuning,
    /// Problems that were found in its clips.
    pub(crate) warnings: Vec<String>,
    /// The length that speeds and distances are judged by: about the height of the hips.
    pub(crate) size: f64,
    /// Its own versions of its clips, each with an [`Analysis`].
    pub(crate) clips: Vec<Arc<Clip>>,
    /// The name of each interval event that any of them has.
    pub(crate) interval_names: Vec<Arc<str>>,
    pub(crate) index: Arc<Index>,
}

/// What a clip that belongs to a database has besides.
#[derive(Debug)]
pub(crate) struct Membership {
    pub database: Arc<str>,
    /// The clip's index in the database.
    pub number: usize,
    pub is_mirrored: bool,
    pub analysis: Arc<Analysis>,
}

/// A moment of a database: the number of a clip, and a time in played seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Spot {
    pub clip: usize,
    pub time: f64,
}

impl Database {
    pub(super) fn declare(
        model: &Model,
        library: Option<&dyn ClipLibrary>,
        name: &str,
        options: &DatabaseOptions,
    ) -> Result<Self> {
        let (name, tuning, body) = (Arc::<str>::from(name), Tuning::new(options)?, body::Body::new(&model.rig)?);
        let (sources, warnings) = gather::gather(model, library, options, &body)?;
        let index = Index::of(&model.rig, &sources, &tuning, &body)?;
        let made = index.made.iter().map(|(animation, analysis)| {
            (Arc::new(Clip::plain(standing::NAME, animation.clone(), &model.rig)), analysis.clone(), false)
        });
        let clips = sources.into_iter().map(|source| (source.clip, source.analysis, source.is_mirrored)).chain(made);
        let member = |(number, (clip, analysis, is_mirrored)): (usize, (Arc<Clip>, _, _))| {
            Arc::new(clip.as_member(Membership { database: name.clone(), number, is_mirrored, analysis }))
        };
        let clips: Vec<Arc<Clip>> = clips.enumerate().map(member).collect();
        let intervals = clips.iter().flat_map(|clip| &clip.events).filter(|event| event.end.is_some());
        let interval_names = Vec::from_iter(BTreeSet::from_iter(intervals.map(|event| event.name.clone())));
        Ok(Self { name, tuning, warnings, size: body.size.into(), clips, interval_names, index })
    }

    /// Its own versions of its clips, with their mirrored copies.
    pub fn clips(&self) -> &[Arc<Clip>] {
        &self.clips
    }

    /// The names of its clips, without their mirrored copies.
    pub fn clip_names(&self) -> impl Iterator<Item = &str> {
        let given = &self.clips[..self.clips.len() - self.index.made.len()];
        given.iter().filter(|clip| !clip.is_mirrored_copy()).map(|clip| clip.name())
    }

    /// The clip of this name, or its mirrored copy. If several have the name, the one with this number is preferred.
    pub(crate) fn find_clip(&self, name: &str, is_mirrored: bool, number: usize) -> Option<usize> {
        let is_same = |clip: &Arc<Clip>| clip.name() == name && clip.is_mirrored_copy() == is_mirrored;
        self.clips.get(number).is_some_and(is_same).then_some(number).or_else(|| self.clips.iter().position(is_same))
    }

    /// How many frames a search can choose from, at 30 a second.
    pub fn frame_count(&self) -> usize {
        self.index.frames.len()
    }

    /// Each set of tags that some of its clips have.
    pub fn tag_sets(&self) -> impl Iterator<Item = &[String]> {
        self.index.groups.iter().map(|group| &group.tags[..])
    }

    /// The index of the group that has exactly these tags.
    pub(crate) fn group(&self, tags: &[impl AsRef<str>]) -> Result<usize> {
        let is_same = |own: &[String]| {
            own.iter().all(|tag| tags.iter().any(|it| it.as_ref() == tag))
                && tags.iter().all(|tag| own.iter().any(|it| it == tag.as_ref()))
        };
        if let Some(group) = self.tag_sets().position(is_same) {
            return Ok(group);
        }
        let known = options::tag_set(&Vec::from_iter(self.tag_sets().flatten()));
        if let Some(tag) = tags.iter().map(AsRef::as_ref).find(|tag| !known.iter().any(|it| it == tag)) {
            return Err(Error::unknown("tag", tag, known).during(format_args!("database \"{}\"", self.name)));
        }
        let show =
            |tags: &[String]| format!("{{ {} }}", Vec::from_iter(tags.iter().map(|it| format!("{it:?}"))).join(", "));
        let choices = Vec::from_iter(self.tag_sets().map(|tags| show(tags).replace("{  }", "{}")));
        let (name, choices) = (&self.name, crate::text::listed(&choices, 8));
        if tags.is_empty() {
            bail!("every clip of the database \"{name}\" has tags, so play it with the option `tags`: {choices}");
        }
        bail!(
            "no clip of the database \"{name}\" has exactly the tags {}; they have {choices}",
            show(&options::tag_set(tags))
        )
    }

    pub(crate) fn spot(&self, id: u32) -> Spot {
        let (clip, time) = self.index.frames[id as usize];
        Spot { clip: clip as usize, time: time.into() }
    }

    /// The frame that a playback of this group starts on.
    pub(crate) fn start(&self, group: usize) -> Spot {
        self.spot(self.index.groups[group].start)
    }

    #[inline]
    pub(crate) fn stretch(&self, spot: Spot) -> &Stretch {
        self.clips[spot.clip].analysed().stretch(spot.time)
    }

    /// Each feature's part of the cost of a frame. Only a switch pays for a frame's ending, and `to_stand` then says
    /// whether the search was among the standing frames.
    pub(crate) fn costs(&self, query: &Point, spot: Spot, to_stand: Option<bool>) -> [f32; 6] {
        let stretch = self.stretch(spot);
        let ending = to_stand.map_or(0.0, |to_stand| index::ending(stretch, spot.time, to_stand).unwrap_or(1.0));
        self.index.scales.costs(query, &stretch.features(spot.time, &self.tuning.trajectory, ending))
    }

    /// The allowed frame of a group that costs least, if any costs less than `limit`.
    pub(crate) fn search(
        &self,
        kernels: Kernels,
        (group, to_stand): (&Group, bool),
        query: &Point,
        limit: f32,
        is_allowed: impl Fn(Spot) -> bool,
    ) -> Option<(Spot, f32)> {
        let (tree, query) = (if to_stand { &group.standing } else { &group.all }, self.index.scales.apply(query));
        kernels.nearest(tree, &query, limit, &|id| is_allowed(self.spot(id))).map(|(id, cost)| (self.spot(id), cost))
    }
}

/// The search on its own, for tools that study a database or compare its search with another.
impl Database {
    /// Each frame's clip and its features, normalised and weighted. A cost is the squared distance between such features.
    /// The frames of a clip come together, in the order played.
    pub fn frames(&self) -> impl Iterator<Item = (&Arc<Clip>, [f32; 32])> {
        (0..self.frame_count() as u32).map(|id| {
            let (spot, stretch) = (self.spot(id), self.stretch(self.spot(id)));
            let ending = index::ending(stretch, spot.time, false).unwrap_or(1.0);
            (
                &self.clips[spot.clip],
                self.index.scales.apply(&stretch.features(spot.time, &self.tuning.trajectory, ending)),
            )
        })
    }

    /// The index in [`frames`](Self::frames) and the cost of the cheapest frame, if any costs less than `limit`. It
    /// searches the frames of all tags.
    pub fn cheapest_frame(&self, kernels: Kernels, query: &[f32; 32], limit: f32) -> Option<(usize, f32)> {
        let search = |best: Option<(u32, f32)>, group: &Group| {
            kernels.nearest(&group.all, query, best.map_or(limit, |(_, cost)| cost), &|_| true).or(best)
        };
        self.index.groups.iter().fold(None, search).map(|(id, cost)| (id as usize, cost))
    }

    /// The index in [`frames`](Self::frames) of the frame nearest to `spot`.
    pub(crate) fn frame_near(&self, spot: Spot) -> usize {
        let is_near = |&(clip, time): &(u32, f32)| {
            clip as usize == spot.clip && f64::from(time) >= spot.time - 0.5 / analysis::RATE
        };
        let last = || self.index.frames.iter().rposition(|frame| frame.0 as usize == spot.clip);
        self.index.frames.iter().position(is_near).or_else(last).unwrap_or(0)
    }

    pub(crate) fn scaled(&self, query: &Point) -> Point {
        self.index.scales.apply(query)
    }
}
