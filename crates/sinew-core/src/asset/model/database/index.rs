//! The searchable form of a database's frames.

use std::sync::Arc;

use super::analysis::Analysis;
use super::body::Body;
use super::features::Scales;
use super::options::Tuning;
use super::paces::Paces;
use super::standing::{self, standing_clip};
use super::stretch::Stretch;
use crate::asset::{Animation, Clip, Rig};
use crate::error::Result;
use crate::lock::lock;
use crate::pose::{Point, PointTree};

/// A frame can be switched to if at least this many seconds of its clip are left, or a third of a short clip.
const MIN_REMAINING: f64 = 0.3;
/// Frames that have fewer seconds than this left cost more, since another switch must soon follow.
const LONG_ENOUGH: f64 = 1.0;
/// The same two limits for how long a frame stands, where the actor is to stand.
const MIN_STANDING: f64 = 0.8;
const LONG_STANDING: f64 = 4.0;
/// Clips that never stand for this many seconds have no idle. Their pauses would repeat too often to pass for one.
const MIN_IDLE: f64 = 1.5;
/// A short stand costs this many times as much as a short clip, since its repeats would look like fidgeting.
const STANDING_PENALTY: f64 = 2.0;
/// How many unused indices a rig keeps, so that an edit that is undone, or the next scenario, need not build one again.
const MAX_UNUSED: usize = 2;

/// A clip for a database, analysed, with its tags.
pub(super) struct Source {
    pub clip: Arc<Clip>,
    pub analysis: Arc<Analysis>,
    pub tags: Vec<String>,
    pub is_mirrored: bool,
}

/// It holds no clips, so it is shared by databases that differ only in names, events and how they are played.
#[derive(Debug)]
pub(crate) struct Index {
    /// What the index was built from.
    sources: Vec<(Arc<Analysis>, Vec<String>)>,
    weights: [f64; 5],
    times: Vec<f64>,
    /// The standing clips that were made for groups that had none. They are numbered after the sources.
    pub(super) made: Vec<(Arc<Animation>, Arc<Analysis>)>,
    /// For each id in a tree, the number of its clip and its played time there.
    pub(super) frames: Vec<(u32, f32)>,
    pub(super) scales: Scales,
    pub groups: Vec<Group>,
}

/// The frames that have one set of tags.
#[derive(Debug)]
pub(crate) struct Group {
    pub tags: Vec<String>,
    pub paces: Paces,
    /// If its clips have no idle, the number of the clip that was made in place of one.
    pub made_idle: Option<usize>,
    pub(super) all: PointTree,
    /// Only the frames that stand still. There is at least one.
    pub(super) standing: PointTree,
    /// The id of the frame that stands for longest, where a playback starts.
    pub(super) start: u32,
}

/// How little a frame is worth switching to because it ends soon. `None` if it can't be switched to.
pub(super) fn ending(stretch: &Stretch, time: f64, to_stand: bool) -> Option<f64> {
    let (left, least, enough) = match to_stand {
        true => (stretch.stands_for(time), MIN_STANDING, LONG_STANDING),
        false => {
            (stretch.remaining(time), MIN_REMAINING.min(stretch.remaining(stretch.start) * 2.0 / 3.0), LONG_ENOUGH)
        }
    };
    (left >= least).then(|| (1.0 - left / enough).max(0.0) * if to_stand { STANDING_PENALTY } else { 1.0 })
}

impl Index {
    /// Builds the index of these clips, or returns the one that their rig has cached.
    pub(super) fn of(rig: &Arc<Rig>, sources: &[Source], tuning: &Tuning, body: &Body<'_>) -> Result<Arc<Self>> {
        let is_same = |index: &Arc<Self>| {
            let same_source = |((analysis, tags), source): (&(_, _), &Source)| {
                Arc::ptr_eq(analysis, &source.analysis) && *tags == source.tags
            };
            (index.weights, &index.times, index.sources.len()) == (tuning.weights, &tuning.trajectory, sources.len())
                && index.sources.iter().zip(sources).all(same_source)
        };
        let mut cached = lock(&rig.indices);
        let index = match cached.iter().position(is_same) {
            Some(found) => cached.remove(found),
            None => Arc::new(Self::new(rig, sources, tuning, body)?),
        };
        cached.insert(0, index.clone());
        let mut unused = 0;
        cached.retain(|index| {
            unused += usize::from(Arc::strong_count(index) == 1);
            Arc::strong_count(index) > 1 || unused <= MAX_UNUSED
        });
        Ok(index)
    }

    fn new(rig: &Arc<Rig>, sources: &[Source], tuning: &Tuning, body: &Body<'_>) -> Result<Self> {
        let mut tag_sets: Vec<&Vec<String>> = sources.iter().map(|source| &source.tags).collect();
        tag_sets.sort();
        tag_sets.dedup();
        let (mut frames, mut made, mut drafts) = (Vec::new(), Vec::new(), Vec::new());
        for tags in tag_sets {
            let members = || sources.iter().enumerate().filter(|(_, source)| source.tags == *tags);
            let mut draft = Draft::default();
            for (number, source) in members() {
                draft.add(&mut frames, number, &source.analysis, &tuning.trajectory);
            }
            let is_restless = draft.longest.1 < MIN_IDLE;
            if let Some(animation) = is_restless.then(|| standing_clip(members().map(|(_, it)| it), body)).flatten() {
                (draft.standing, draft.made_idle) = (Vec::new(), Some(sources.len() + made.len()));
                let analysis = Analysis::of(&Clip::plain(standing::NAME, animation.clone(), rig), body)?;
                draft.add(&mut frames, sources.len() + made.len(), &analysis, &tuning.trajectory);
                made.push((animation, analysis));
            }
            let stretches = members().flat_map(|(_, source)| &source.analysis.stretches);
            drafts.push((tags.clone(), Paces::new(stretches, body.size.into()), draft));
        }
        let points = drafts.iter().flat_map(|(.., draft)| &draft.all).map(|(_, point)| point);
        let scales = Scales::new(points, &tuning.weights, tuning.trajectory.len(), body.size.into());
        let tree = |mut points: Vec<(u32, Point)>| {
            points.iter_mut().for_each(|(_, point)| *point = scales.apply(point));
            PointTree::new(points)
        };
        let group = |(tags, paces, Draft { all, standing, longest, made_idle })| Group {
            made_idle,
            tags,
            paces,
            all: tree(all),
            standing: tree(standing),
            start: longest.0,
        };
        Ok(Self {
            sources: sources.iter().map(|source| (source.analysis.clone(), source.tags.clone())).collect(),
            weights: tuning.weights,
            times: tuning.trajectory.clone(),
            groups: drafts.into_iter().map(group).collect(),
            made,
            frames,
            scales,
        })
    }

    /// About how many bytes the index and its analyses take.
    pub fn bytes(&self) -> usize {
        const ANALYSED_FRAME: usize = 180;
        let trees = self.groups.iter().map(|group| group.all.bytes() + group.standing.bytes());
        trees.sum::<usize>() + self.frames.len() * ANALYSED_FRAME
    }
}

/// A group's points, before they are scaled.
#[derive(Default)]
struct Draft {
    all: Vec<(u32, Point)>,
    standing: Vec<(u32, Point)>,
    /// The frame that stands for longest, and for how many seconds.
    longest: (u32, f64),
    made_idle: Option<usize>,
}

impl Draft {
    fn add(&mut self, frames: &mut Vec<(u32, f32)>, clip: usize, analysis: &Analysis, times: &[f64]) {
        for stretch in &analysis.stretches {
            // A switch needs the frame before, for its velocity. A cycle's first frame is the same as its last.
            for time in (1..stretch.frames.len()).map(|frame| stretch.time(frame) as f32) {
                let (id, at) = (frames.len() as u32, f64::from(time));
                let Some(ends) = ending(stretch, at, false) else { continue };
                frames.push((clip as u32, time));
                self.all.push((id, stretch.features(at, times, ends)));
                if let Some(ends) = ending(stretch, at, true) {
                    self.standing.push((id, stretch.features(at, times, ends)));
                    if stretch.stands_for(at) > self.longest.1 {
                        self.longest = (id, stretch.stands_for(at));
                    }
                }
            }
        }
    }
}
