//! An unbroken part of a clip, as frames: where its root goes, and what its feet and hips do.
//!
//! A vector on the ground is a `DVec2` of x and z. Times are in played seconds, which count the clip's own speed.

use glam::{DVec2, Vec2, Vec3};

use crate::pose::prefetch_near;

/// A turn that is under way at the end of a clip is taken to go on for about this many seconds.
const TURN_SECONDS: f64 = 0.7;

/// Turns a vector on the ground about Y.
#[inline]
pub(crate) fn turned(vector: DVec2, angle: f64) -> DVec2 {
    // The turns of one tick are small, and `libm` is slow.
    let squared = angle * angle;
    let (sin, cos) = if squared < 1e-2 {
        let sin = angle * (1.0 - squared / 6.0 * (1.0 - squared / 20.0 * (1.0 - squared / 42.0)));
        (sin, (1.0 - sin * sin).sqrt())
    } else {
        libm::sincos(angle)
    };
    DVec2::new(cos, -sin).rotate(vector)
}

/// The positions of two feet, their velocities, and the velocity of the hips, all in the root's axes.
pub(crate) type PoseFeatures = [Vec3; 5];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Frame {
    /// The root's position and heading in the clip. The heading is not wrapped.
    pub position: Vec2,
    pub heading: f32,
    /// The root's velocity in its own axes, and the mean of that over about a step.
    pub velocity: Vec2,
    pub pace: Vec2,
    /// For how many seconds from now the character stands still.
    pub stands_for: f32,
}

/// How a root is moving.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RootState {
    /// In radians, from an arbitrary start.
    pub heading: f64,
    /// In its own axes.
    pub velocity: DVec2,
}

#[derive(Debug)]
pub(crate) struct Stretch {
    /// The time of the first frame.
    pub(super) start: f64,
    /// Frames a second.
    pub(super) rate: f64,
    /// Whether the last frame is the first one again, so that the stretch never ends.
    pub is_cycle: bool,
    /// At least two.
    pub(super) frames: Vec<Frame>,
    /// One for each frame. Only a search reads them, so they are kept out of the way of what every tick reads.
    pub(super) poses: Vec<PoseFeatures>,
}

impl Stretch {
    /// The time of a frame.
    pub(super) fn time(&self, frame: usize) -> f64 {
        self.start + frame as f64 / self.rate
    }

    /// The seconds that can still be played after `time`.
    #[inline]
    pub fn remaining(&self, time: f64) -> f64 {
        if self.is_cycle { f64::INFINITY } else { self.time(self.frames.len() - 1) - time }
    }

    /// The frames on either side of a time, the share of the second, and how many cycles have passed.
    #[inline]
    fn locate(&self, time: f64) -> (&Frame, &Frame, f32, f64) {
        let (frame, share, cycles) = self.index_at(time);
        (&self.frames[frame], &self.frames[frame + 1], share, cycles)
    }

    /// Prefetches the frames around a time, and the one after.
    #[inline]
    pub fn prefetch(&self, time: f64) {
        prefetch_near(&self.frames, ((time - self.start) * self.rate) as usize, 3);
    }

    /// Like [`locate`](Self::locate), with the index of the first of the two frames.
    #[inline]
    fn index_at(&self, time: f64) -> (usize, f32, f64) {
        let (spans, at) = (self.frames.len() - 1, (time - self.start) * self.rate);
        let cycles = if self.is_cycle { (at / spans as f64).floor() } else { 0.0 };
        let at = (at - cycles * spans as f64).max(0.0).min(spans as f64);
        let frame = (at as usize).min(spans - 1);
        (frame, (at - frame as f64) as f32, cycles)
    }

    fn ends(&self) -> [&Frame; 2] {
        [&self.frames[0], &self.frames[self.frames.len() - 1]]
    }

    /// How much further the root turns in the `seconds` after the last frame.
    fn turn_past_end(&self, seconds: f64) -> f64 {
        let [.., before, last] = &self.frames[..] else { return 0.0 };
        f64::from(last.heading - before.heading) * self.rate * seconds / (1.0 + seconds / TURN_SECONDS)
    }

    #[inline]
    pub fn root(&self, time: f64) -> RootState {
        let (from, to, share, cycles) = self.locate(time);
        let mut heading = f64::from(from.heading + (to.heading - from.heading) * share);
        if cycles != 0.0 {
            heading += cycles * f64::from(self.ends()[1].heading - self.ends()[0].heading);
        } else if self.remaining(time) < 0.0 {
            heading += self.turn_past_end(-self.remaining(time));
        }
        RootState { heading, velocity: from.velocity.lerp(to.velocity, share).as_dvec2() }
    }

    /// The root's position. Past the end of a clip it carries on as it was going, so that a clip's last second can be
    /// compared with a trajectory like any other.
    fn position(&self, time: f64) -> DVec2 {
        let ((from, to, share, cycles), [first, last]) = (self.locate(time), self.ends());
        let mut position = from.position.as_dvec2().lerp(to.position.as_dvec2(), share.into());
        for _ in 0..(cycles as usize).min(1000) {
            let turn = f64::from(last.heading - first.heading);
            position = last.position.as_dvec2() + turned(position - first.position.as_dvec2(), turn);
        }
        let past = -self.remaining(time);
        if past > 0.0 {
            let heading = f64::from(last.heading) + self.turn_past_end(past / 2.0);
            position += turned(last.velocity.as_dvec2(), heading) * past;
        }
        position
    }

    /// A function from seconds ahead to where the root then is and how far it has turned, as seen from the root at `time`.
    pub fn path(&self, time: f64) -> impl Fn(f64) -> (DVec2, f64) {
        let (origin, heading) = (self.position(time), self.root(time).heading);
        let into_own_axes = turned(DVec2::X, -heading);
        move |ahead| {
            (into_own_axes.rotate(self.position(time + ahead) - origin), self.root(time + ahead).heading - heading)
        }
    }

    /// The velocity that the steps at this time are made for, in the root's axes.
    #[inline]
    pub fn pace(&self, time: f64) -> DVec2 {
        let (from, to, share, _) = self.locate(time);
        from.pace.lerp(to.pace, share).as_dvec2()
    }

    pub fn pose(&self, time: f64) -> PoseFeatures {
        let (frame, share, _) = self.index_at(time);
        std::array::from_fn(|index| self.poses[frame][index].lerp(self.poses[frame + 1][index], share))
    }

    /// For how many seconds after `time` the character stands still.
    #[inline]
    pub fn stands_for(&self, time: f64) -> f64 {
        self.locate(time).0.stands_for.into()
    }
}
