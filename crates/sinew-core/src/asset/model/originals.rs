//! What packing loses of a clip's joint tracks, so that the tracks themselves need not be kept.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::asset::edit::at_times;
use crate::pose::{Channel, Curve, EvenTimes, Interpolation, JointTrack, PackedClip, time_bits};
use crate::tally::Tally;

/// Each track's own key times and, unless the clip is reduced, the bits in which its packed values differ from its own.
#[derive(Debug, Default)]
pub(super) struct Originals {
    timings: Box<[(Times, Interpolation)]>,
    /// A [`place`], and the index of the timing that all tracks have from there up to the next place listed.
    runs: Box<[(u32, u32)]>,
    /// Sorted by place.
    corrections: Box<[(u32, Correction)]>,
}

#[derive(Debug)]
enum Times {
    Even(EvenTimes),
    Listed(Arc<[f32]>),
}

#[derive(Debug)]
enum Correction {
    /// Packing flips and normalises quaternions. `signs` is empty or has a bit for each number, set if it was flipped.
    /// `patches` has the index and the value of each number that differs in more than its sign.
    Numbers { signs: Box<[u8]>, patches: Box<[(u32, f32)]> },
    /// The tracks of this place, whole. The packed clip shares their keys, or has a constant for them.
    Tracks(Box<[JointTrack]>),
}

/// A number for a channel of a node. Neighbouring nodes tend to have the same key times in each channel.
fn place(track: &JointTrack) -> u32 {
    (track.channel as u32) << 30 | track.node as u32
}

impl Originals {
    /// Only the key times of `tracks`, for a reduced clip.
    pub fn timings(tracks: &[JointTrack]) -> Self {
        Self::with_times(tracks, |times| EvenTimes::of(times).map_or_else(|| Times::Listed(times.clone()), Times::Even))
    }

    /// All that is needed to get `tracks` back, bit for bit, from the clip that was packed from them.
    pub fn exact(tracks: &[JointTrack], packed: &PackedClip) -> Self {
        let timings = Self::with_times(tracks, |times| Times::Listed(times.clone()));
        let (own, unpacked) = (by_place(tracks.to_vec()), by_place(timings.tracks(packed, &|_| true)));
        let correction = |own: &[JointTrack]| {
            let start = unpacked.partition_point(|track| place(track) < place(&own[0]));
            let unpacked = unpacked[start..].chunk_by(|a, b| place(a) == place(b)).next().unwrap_or_default();
            Some((place(&own[0]), Correction::between(unpacked, own)?))
        };
        Self { corrections: own.chunk_by(|a, b| place(a) == place(b)).filter_map(correction).collect(), ..timings }
    }

    fn with_times(tracks: &[JointTrack], keep: impl Fn(&Arc<[f32]>) -> Times) -> Self {
        let (mut timings, mut runs) = (Vec::new(), Vec::<(u32, u32)>::new());
        let (mut by_address, mut by_value) = (FxHashMap::default(), FxHashMap::default());
        for track in by_place(tracks.to_vec()).chunk_by(|a, b| place(a) == place(b)).map(|tracks| &tracks[0]) {
            let Curve { times, interpolation, .. } = &track.curve;
            let timing = *by_address.entry((times.as_ptr(), *interpolation as u8)).or_insert_with(|| {
                *by_value.entry((time_bits(times), *interpolation as u8)).or_insert_with(|| {
                    timings.push((keep(times), *interpolation));
                    timings.len() as u32 - 1
                })
            });
            if runs.last().is_none_or(|&(_, last)| last != timing) {
                runs.push((place(track), timing));
            }
        }
        Self { timings: timings.into(), runs: runs.into(), corrections: Box::default() }
    }

    /// The tracks of the nodes that are `wanted`, with their own key times, sorted by node and channel.
    pub fn tracks(&self, packed: &PackedClip, wanted: &dyn Fn(usize) -> bool) -> Vec<JointTrack> {
        let (mut lists, mut tracks) = (FxHashMap::default(), Vec::new());
        for unpacked in packed.tracks(wanted).chunk_by(|a, b| place(a) == place(b)) {
            let found = self.corrections.binary_search_by_key(&place(&unpacked[0]), |&(place, _)| place);
            match (found.ok().map(|index| &self.corrections[index].1), unpacked) {
                (Some(Correction::Tracks(own)), _) => tracks.extend_from_slice(own),
                (correction, [track]) => {
                    let timing = self.runs[self.runs.partition_point(|&(first, _)| first <= place(track)) - 1].1;
                    let (times, interpolation) = &self.timings[timing as usize];
                    let times = lists.entry(timing).or_insert_with(|| times.listed()).clone();
                    let mut curve = at_times(&track.curve, track.channel == Channel::Rotation, times, *interpolation);
                    if let Some(Correction::Numbers { signs, patches }) = correction {
                        correct(Arc::make_mut(&mut curve.values), signs, patches);
                    }
                    tracks.push(JointTrack { curve, ..*track });
                }
                (_, axes) => tracks.extend_from_slice(axes),
            }
        }
        tracks
    }

    pub fn count(&self, tally: &mut Tally) {
        tally.add(size_of_val(&*self.timings) + size_of_val(&*self.runs) + size_of_val(&*self.corrections));
        for (times, _) in &self.timings {
            if let Times::Listed(times) = times {
                tally.shared(times);
            }
        }
        for (_, correction) in &self.corrections {
            match correction {
                Correction::Numbers { signs, patches } => tally.add(signs.len() + size_of_val(&**patches)),
                Correction::Tracks(tracks) => {
                    tally.add(size_of_val(&**tracks));
                    tracks.iter().for_each(|track| track.curve.count(tally));
                }
            }
        }
    }
}

fn by_place(mut tracks: Vec<JointTrack>) -> Vec<JointTrack> {
    tracks.sort_by_key(place);
    tracks
}

impl Times {
    fn listed(&self) -> Arc<[f32]> {
        match self {
            Self::Even(times) => times.listed(),
            Self::Listed(times) => times.clone(),
        }
    }
}

impl Correction {
    /// What turns the tracks of one place, as they are unpacked, into the clip's own. `None` if they are the same.
    fn between(unpacked: &[JointTrack], own: &[JointTrack]) -> Option<Self> {
        let shape = |track: &JointTrack| (track.component, track.curve.width, track.curve.values.len());
        let (got, wanted) = match (unpacked, own) {
            ([got], [wanted]) if shape(got) == shape(wanted) => (&got.curve.values, &wanted.curve.values),
            _ => return Some(Self::Tracks(own.into())),
        };
        let (mut signs, mut patches) = (Vec::new(), Vec::new());
        for (index, (got, &wanted)) in got.iter().zip(wanted.iter()).enumerate() {
            if (-got).to_bits() == wanted.to_bits() {
                signs.resize(own[0].curve.values.len().div_ceil(8), 0);
                signs[index / 8] |= 1 << (index % 8);
            } else if got.to_bits() != wanted.to_bits() {
                patches.push((index as u32, wanted));
            }
        }
        if size_of_val(&*patches) > size_of_val(&**wanted) {
            return Some(Self::Tracks(own.into()));
        }
        (signs.len() + patches.len() > 0).then(|| Self::Numbers { signs: signs.into(), patches: patches.into() })
    }
}

fn correct(numbers: &mut [f32], signs: &[u8], patches: &[(u32, f32)]) {
    for (numbers, signs) in numbers.chunks_mut(8).zip(signs) {
        for (bit, number) in numbers.iter_mut().enumerate() {
            *number = f32::from_bits(number.to_bits() ^ u32::from(signs >> bit) << 31);
        }
    }
    for &(index, number) in patches {
        numbers[index as usize] = number;
    }
}
