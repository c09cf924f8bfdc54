//! Motion warping: bends a playback's root motion so that the actor reaches a given position and heading at a given
//! moment.
//!
//! Inside the window the actor follows the clip's own path, moved so that it ends on the goal, plus an offset that
//! shrinks to zero. The offset is measured again in each step. So the step size doesn't matter, and any other movement
//! of the actor, such as from a clip that is fading out, is corrected by the end.
//!
//! One playback may have several warps, in windows that don't overlap.

use glam::{DQuat, DVec3, FloatExt};

use super::event::EndReason;
use super::playback::Playback;
use super::root_motion::Root;
use super::settings::INSTANT;
use super::sync::flipped;
use super::voices::phase_tolerance;
use super::{Animator, Layer, PlaybackId};
use crate::asset::{Looping, Travel};
use crate::error::{Error, Result, ensure};
use crate::options;
use crate::pose::{heading_of, wrap_angle};

/// The window is sampled in this many equal parts.
const PARTS: usize = 32;
/// If a clip travels fewer metres than this in the window, the offset shrinks partly by time instead of by distance.
const SHORT_TRAVEL: f64 = 0.25;
/// The most warps that one playback has waiting.
const MAX_WARPS: usize = 64;

options! {
    /// The target of a motion warp: where a playback's root motion should take its actor.
    pub struct WarpOptions {
        /// The actor's position at the end of the window.
        position: DVec3,
        /// The actor's rotation at the end of the window. Only its heading is used.
        rotation: DQuat,
        /// The start and end of the warp, in seconds of clip time. By default the whole clip.
        window: [f64; 2],
    }
}

/// The motion warps that a playback has still to finish.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Warps {
    playback: PlaybackId,
    pending: Vec<Warp>,
    /// Whether a warp bent the last tick's root motion.
    pub(crate) is_active: bool,
    /// The position that the active warp leads to, if it has one.
    pub(crate) active_goal: Option<DVec3>,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct Warp {
    position: Option<DVec3>,
    rotation: Option<DQuat>,
    /// The window as it was given.
    seconds: [f64; 2],
    /// The start and end of the warp, as positions in the playback's cycle.
    window: [f64; 2],
    /// The fraction of the offset that remains at each boundary between the window's parts.
    #[serde(with = "crate::saved::array")]
    left: [f64; PARTS + 1],
    /// The goal in the actor's space.
    goal: Travel,
}

impl Playback {
    /// The playback's unwarped root motion between two positions in its cycle.
    fn unwarped_travel(&self, root: Root, from: f64, to: f64) -> Travel {
        Travel::mix(self.voices.weighted_clips().filter(|(voice, _)| voice.clock == 0).filter_map(|(voice, clip)| {
            let [from, to] = [from, to].map(|position| flipped(voice.map.apply(position), clip.is_reversed()));
            Some((root.of(clip)?.travel(from, to, voice.looping), voice.weight))
        }))
    }

    fn is_cut_short(&self) -> bool {
        !matches!(self.ended, None | Some(EndReason::Finished))
    }
}

impl Animator {
    /// The position of a warp whose window has begun and not ended, whether or not its playback is moving.
    pub(crate) fn unfinished_warp_goal(&self) -> Option<DVec3> {
        let warps = self.warp.as_ref()?;
        let (playback, _) = self.playback(&warps.playback).filter(|(playback, _)| !playback.is_cut_short())?;
        let clock = playback.voices.root();
        let now = flipped(clock.span.1, playback.is_reversed());
        let has_begun = |warp: &&Warp| warp.window_after(now, clock.looping).is_some_and(|[start, _]| start < now);
        warps.pending.iter().find(has_begun)?.position
    }

    /// Adds a warp to a playback, in place of any whose window it overlaps. `scale` is the actor's scale.
    pub fn start_warp(&mut self, id: &PlaybackId, options: &WarpOptions, scale: DVec3) -> Result<()> {
        let WarpOptions { position, rotation, window } = *options;
        ensure!(position.is_some() || rotation.is_some(), "give a position, a rotation or both");
        ensure!(position.is_none_or(|position| position.as_vec3().is_finite()), "the position is not finite");
        ensure!(rotation.is_none_or(|rotation| rotation.normalize().is_finite()), "the rotation is not a rotation");
        let root = self.root.ok_or_else(|| Error::new("the actor has no root motion; give it root_motion = true"))?;
        ensure!(*id.layer() == self.layers[0].id, "only a playback on the base layer moves its actor");
        let Some((playback, _)) = self.playback(id).filter(|(playback, _)| !playback.is_cut_short()) else {
            return Ok(());
        };
        let length = playback.voices.length(0);
        let [start, end] = window.unwrap_or([0.0, length]);
        ensure!(
            0.0 <= start && start < end && start < length && end <= length + INSTANT * length.max(1.0),
            "the window must run forwards within the clip's {length:.3} s, and is from {start} to {end}"
        );
        let [first, last] = [start / length, (end / length).min(1.0)];
        let window = if playback.is_reversed() { [1.0 - last, 1.0 - first] } else { [first, last] };

        // The offset shrinks with the distance that the clip covers, so the feet don't slide while the clip stands
        // still.
        let at = |part: usize| window[0] + (window[1] - window[0]) * part as f64 / PARTS as f64;
        let mut ahead = [0.0; PARTS + 1];
        for part in (0..PARTS).rev() {
            ahead[part] =
                ahead[part + 1] + (playback.unwarped_travel(root, at(part), at(part + 1)).position * scale).length();
        }
        let by_time = 4.0 * (SHORT_TRAVEL - ahead[0]).max(0.0);
        let left = std::array::from_fn(|part| {
            let time = 1.0 - part as f64 / PARTS as f64;
            (ahead[part] + by_time * time.smoothstep(0.0, 1.0)) / (ahead[0] + by_time)
        });
        let warp = Warp { position, rotation, seconds: [start, end], window, left, goal: Travel::NONE };

        self.warp.take_if(|warps| warps.playback != *id);
        let warps = self.warp.get_or_insert_with(|| {
            Box::new(Warps { playback: id.clone(), pending: Vec::new(), is_active: false, active_goal: None })
        });
        warps.pending.retain(|other| !other.overlaps(&warp));
        ensure!(warps.pending.len() < MAX_WARPS, "a playback has at most {MAX_WARPS} warps");
        warps.pending.push(warp);
        Ok(())
    }
}

impl Warps {
    /// The playback that the warps belong to.
    pub fn playback(&self) -> &PlaybackId {
        &self.playback
    }

    /// About how many bytes the warps take.
    pub(crate) fn footprint(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.pending[..])
    }

    /// Readies the warps for a step from the actor's current transform. Returns whether any are left.
    pub(crate) fn prepare(&mut self, position: DVec3, rotation: DQuat, scale: DVec3) -> bool {
        (self.is_active, self.active_goal) = (false, None);
        for warp in &mut self.pending {
            warp.aim_from(position, rotation, scale);
        }
        !self.pending.is_empty()
    }

    /// Bends a layer's last step, which took the actor from `before` to `after`, by each warp whose window it crossed.
    #[inline(never)]
    pub(super) fn bend(
        &mut self,
        layer: &Layer,
        root: Root,
        moved: impl Fn(&Playback) -> bool,
        mut before: Travel,
        after: &mut Travel,
    ) {
        let playback = layer.playbacks().map(|(playback, _)| playback).find(|playback| playback.id == self.playback);
        let Some(playback) = playback.filter(|playback| !playback.is_cut_short()) else { return self.pending.clear() };
        if !moved(playback) {
            return;
        }
        let (clock, near) = (playback.voices.root(), phase_tolerance(playback.voices.length(0)));
        let [first, to] = [clock.span.0, clock.span.1].map(|position| flipped(position, playback.is_reversed()));
        let own = |from, to| playback.unwarped_travel(root, from, to);
        let mut from = first;
        loop {
            let windows = self.pending.iter().map(|warp| warp.window_after(first + near, clock.looping)).enumerate();
            let windows = windows.filter_map(|(index, window)| Some((index, window?)));
            let next = windows.min_by(|(_, [a, _]), (_, [b, _])| a.total_cmp(b));
            let Some((index, [start, end])) = next.filter(|(_, [start, _])| to > from.max(*start)) else { return };
            let (warp, arrives) = (&self.pending[index], to >= end - near);
            (self.is_active, self.active_goal) = (true, warp.position);
            warp.bend(own, [start, end], [from, to], arrives, before, after);
            if !arrives {
                return;
            }
            self.pending.remove(index);
            (before, from) = (after.then(own(end, to).inverse()), end);
        }
    }
}

impl Warp {
    fn overlaps(&self, other: &Self) -> bool {
        let ([start, end], [other_start, other_end]) = (self.seconds, other.seconds);
        self.seconds == other.seconds || end.min(other_end) - start.max(other_start) > INSTANT
    }

    /// The window, as it next comes for a playback at `position`. In a clip that loops, a window that has passed is
    /// used in the next cycle.
    fn window_after(&self, position: f64, looping: Looping) -> Option<[f64; 2]> {
        if position < self.window[1] {
            return Some(self.window);
        }
        (looping != Looping::Once).then(|| self.window.map(|edge| edge + looping.period()))
    }

    /// Converts the goal to the actor's space, given the actor's current transform.
    fn aim_from(&mut self, position: DVec3, rotation: DQuat, scale: DVec3) {
        let way = rotation.conjugate() * (self.position.unwrap_or(position) - position) / scale;
        let facing = rotation.conjugate() * self.rotation.unwrap_or(rotation).normalize();
        let position = DVec3::select(way.is_finite_mask(), way, DVec3::ZERO);
        self.goal = Travel { position, turn: heading_of(facing) };
    }

    /// The fraction of the offset that remains at fraction `share` of the window.
    fn left_at(&self, share: f64) -> f64 {
        let parts = share.clamp(0.0, 1.0) * PARTS as f64;
        let part = (parts as usize).min(PARTS - 1);
        self.left[part] + (self.left[part + 1] - self.left[part]) * (parts - part as f64)
    }

    /// Bends a step of the playback from `from` to `to`, which took the actor from `before` to `after`. `own` gives the
    /// playback's unwarped root motion.
    fn bend(
        &self,
        own: impl Fn(f64, f64) -> Travel,
        [start, end]: [f64; 2],
        [from, to]: [f64; 2],
        arrives: bool,
        before: Travel,
        after: &mut Travel,
    ) {
        let entry = from.max(start);
        let (entered, rest) = (before.then(own(from, entry)), own(entry, end));
        let goal = Travel {
            position: self.goal.position,
            turn: match self.rotation {
                Some(_) => entered.turn + rest.turn + wrap_angle(self.goal.turn - entered.turn - rest.turn),
                None => entered.turn + rest.turn,
            },
        };
        let (was, unbent) = (goal.then(rest.inverse()), before.then(own(from, to)));
        let is = if to < end { goal.then(own(to, end).inverse()) } else { goal.then(own(end, to)) };
        let [left, left_before] = [to, entry].map(|at| self.left_at((at - start) / (end - start)));
        let kept = if arrives || left_before <= 0.0 { 0.0 } else { left / left_before };

        let turn = is.turn + (entered.turn - was.turn + after.turn - unbent.turn) * kept;
        after.position = match self.position {
            Some(_) => is.position + (entered.position - was.position + after.position - unbent.position) * kept,
            None => {
                let halfway = Travel { turn: (turn - after.turn) / 2.0, ..Travel::NONE };
                before.position + halfway.rotation() * (after.position - before.position)
            }
        };
        after.turn = turn;
    }
}
