//! Where actors were, and how they were posed, at any moment inside the tick that is ending.
//!
//! A copy of each chosen actor is taken just before playbacks advance. To look at a moment, that copy is advanced by a
//! part of the tick and evaluated, and its IK and aims are solved, so clips, fades and root motion follow their real
//! curves. Whatever else moved the actor (its script, a controller, feet, springs, pose handlers, moving targets) is
//! known only at the tick's two ends. There it is measured as the difference from the replay, and that difference is
//! interpolated.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use glam::{DAffine3, DQuat, DVec3};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::evaluate::with_scratch;
use super::frames::FrameCache;
use super::{Actor, AnimationWorld, Attachment, Controller, Placement, Scale};
use crate::animator::{ActorId, Crossing, EventKind};
use crate::exact::{ExactRotation, ExactSum};
use crate::pose::{Pose, Transform};

/// A script that moves an actor faster than this, in metres a second, has teleported it.
const MAX_SCRIPTED_SPEED: f64 = 200.0;

/// A record of one tick, from which chosen actors can be posed at any moment of that tick.
///
/// Call [`begin`](Self::begin) as the tick begins and [`record`](Self::record) just before playbacks advance. Right
/// after the tick is finished, call [`sample`](Self::sample). An actor that was not recorded stands as it does at the tick's end.
#[derive(Clone, Debug, Default)]
pub struct Substeps {
    /// The tick's length in seconds, before any time scale.
    dt: f64,
    /// Where each actor was as the tick began, and what that placement is relative to.
    origins: FxHashMap<ActorId, (Placement, Option<Box<Attachment>>)>,
    records: FxHashMap<ActorId, Box<Record>>,
}

/// A part of a tick for which an interval event was open. Its times are shares of the tick, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OpenSpan {
    /// When the span starts.
    pub from: f64,
    /// When the span stops.
    pub to: f64,
    /// Whether the interval began at `from`. If not, it was open before this tick.
    pub begins: bool,
}

#[derive(Clone, Debug)]
struct Record {
    /// The actor just before its playbacks advanced, still in the last tick's finished pose.
    start: Actor,
    /// Where the actor's movement in this tick starts.
    origin: Placement,
    /// Whether the animation cut to another pose, which the actor did not move to from the last one.
    is_cut: bool,
    /// The events that the script caused before playbacks advanced, as indices of the actor's queue.
    early_events: Range<usize>,
    corrections: OnceLock<Corrections>,
}

/// What must be added to the replay at the start and at the end of the tick, to get what really happened.
#[derive(Clone, Debug)]
struct Corrections {
    position: [DVec3; 2],
    rotation: [DQuat; 2],
    /// Only the joints that need any.
    joints: Vec<(usize, [Transform; 2])>,
}

impl Substeps {
    /// Forgets the last tick, and notes where these actors and those that carry them are. `dt` is the tick's length.
    /// What moves an actor from now on is movement; what moved it between the ticks was a teleport.
    pub fn begin<'a>(&mut self, world: &'a AnimationWorld, dt: f64, actors: impl Iterator<Item = &'a Actor>) {
        self.clear();
        self.dt = dt;
        for actor in actors {
            for link in with_carriers(world, actor).filter(|link| link.has_ticked()) {
                if self.origins.insert(link.id, (link.placement, link.attachment.clone())).is_some() {
                    break;
                }
            }
        }
    }

    /// Forgets all that was recorded.
    pub fn clear(&mut self) {
        self.origins.clear();
        self.records.clear();
    }

    /// Where an actor was as the tick began, if [`begin`](Self::begin) noted that.
    pub fn origin(&self, actor: &Actor) -> Option<DVec3> {
        self.origins.get(&actor.id).map(|(placement, _)| placement.position)
    }

    /// Records an actor and those that carry it. Call this just before the world's playbacks advance.
    pub fn record(&mut self, world: &mut AnimationWorld, id: ActorId) {
        world.group_actors();
        let mut next = Some(id);
        while let Some(&index) = next.filter(|id| !self.records.contains_key(id)).and_then(|id| world.indices.get(&id))
        {
            let actor = &mut world.actors[index];
            let (known, queue) = (self.origins.get(&actor.id), &actor.animator.queue);
            let has_moved = |(origin, attachment): &&(Placement, Option<Box<Attachment>>)| {
                // Writing the position of an actor with a controller always teleports it.
                let limit = if actor.controller().is_some_and(Controller::is_enabled) {
                    0.0
                } else {
                    MAX_SCRIPTED_SPEED * self.dt
                };
                *attachment == actor.attachment && origin.position.distance(actor.placement.position) <= limit
            };
            let record = Record {
                origin: known.filter(has_moved).map_or(actor.placement, |&(origin, _)| origin),
                is_cut: known.is_none() || actor.animator.has_cut(),
                early_events: queue.events.len() - queue.unsealed().len()..queue.events.len(),
                start: actor.copy_to_replay(),
                corrections: OnceLock::new(),
            };
            self.records.insert(actor.id, Box::new(record));
            next = actor.attachment.as_ref().map(|attachment| attachment.parent);
        }
    }

    /// The parts of this tick for which a recorded actor had an interval with this name open, in order. Call this after
    /// playbacks have advanced, and before their events are drained.
    pub fn open_spans(&self, actor: &Actor, interval: &str) -> SmallVec<[OpenSpan; 2]> {
        let early = self.records.get(&actor.id).map_or(usize::MAX..usize::MAX, |record| record.early_events.clone());
        let events = actor.animator.queue.events.iter().enumerate().skip(early.start);
        let edges = events.filter_map(|(index, event)| match &event.kind {
            EventKind::Clip(fired) if fired.crossing != Crossing::Point && fired.name() == interval => {
                // When a script advances a playback, the pose gets there over the whole tick.
                let ends_late = index < early.end && fired.crossing == Crossing::End && !fired.interrupted;
                Some((if ends_late { 1.0 } else { event.moment }, fired.crossing == Crossing::Begin))
            }
            _ => None,
        });
        let step = |begins: bool| if begins { 1 } else { -1 };
        let (change, lowest) = edges.clone().fold((0, 0), |(depth, lowest): (i32, i32), (_, begins)| {
            (depth + step(begins), lowest.min(depth + step(begins)))
        });
        let is_open_now = actor.animator.playbacks().any(|playback| playback.is_open(interval));
        let mut depth = (-lowest).max(i32::from(is_open_now) - change);
        let (mut spans, mut open) =
            (SmallVec::new(), (depth > 0).then_some(OpenSpan { from: 0.0, to: 1.0, begins: false }));
        for (moment, begins) in edges {
            depth += step(begins);
            if begins || depth == 0 {
                let closed = open.take().map(|span| OpenSpan { to: moment.max(span.from), ..span });
                spans.extend(closed.filter(|span| span.begins || span.to > span.from));
            }
            if begins {
                open = Some(OpenSpan { from: moment, to: 1.0, begins });
            }
        }
        spans.extend(open);
        spans
    }

    /// An actor's matrix from model space to the world, and its local pose, at a share of the tick from 0 to 1.
    pub fn sample<'a>(&'a self, world: &'a AnimationWorld, actor: &'a Actor, share: f64) -> (DAffine3, Cow<'a, Pose>) {
        let (placement, pose) = self.state(world, actor, share);
        if actor.attachment.is_none() {
            return (placement.matrix(), pose);
        }
        let carriers: FxHashMap<ActorId, _> =
            world.carriers(actor).map(|(carrier, _)| (carrier.id, self.state(world, carrier, share))).collect();
        let (matrix, _) = world.frame_with(
            actor,
            &FrameCache::default(),
            |link| carriers.get(&link.id).map_or(placement, |(placement, _)| *placement),
            |carrier| &carriers[&carrier.id].1,
        );
        (matrix, pose)
    }

    fn state<'a>(&'a self, world: &AnimationWorld, actor: &'a Actor, share: f64) -> (Placement, Cow<'a, Pose>) {
        let still_fits = |record: &&Record| {
            Arc::ptr_eq(&record.start.model.rig, &actor.model.rig) && record.start.attachment == actor.attachment
        };
        match self.records.get(&actor.id).map(Box::as_ref).filter(still_fits) {
            Some(record) if share <= 0.0 && !record.is_cut => (record.origin, Cow::Borrowed(record.start.pose())),
            Some(record) if share < 1.0 => {
                let (placement, pose) = record.corrected(world, actor, share);
                (placement, Cow::Owned(pose))
            }
            _ => (actor.placement, Cow::Borrowed(actor.pose())),
        }
    }
}

fn with_carriers<'a>(world: &'a AnimationWorld, actor: &'a Actor) -> impl Iterator<Item = &'a Actor> {
    std::iter::once(actor).chain(world.carriers(actor).map(|(carrier, _)| carrier))
}

/// A replayed actor's pose once it is put at `placement` and given the IK and aims of the `finished` actor.
fn solved(mut replayed: Actor, placement: Placement, finished: &Actor) -> Pose {
    replayed.placement = placement;
    with_scratch(|scratch| replayed.solve_like(finished, &mut scratch.solving));
    replayed.pose
}

impl Record {
    /// The actor as a tick of this share of the real one would have left it, before modifiers.
    fn replay(&self, world: &AnimationWorld, share: f64) -> Actor {
        let (kernels, dt, mut actor) = (world.kernels(), world.scaled_dt() * share, self.start.clone());
        if actor.advance(kernels, dt, 0) {
            let led = |playback: &crate::animator::Playback| Some((playback.id.clone(), playback.leader.clone()?));
            for (follower, leader) in actor.animator.playbacks().filter_map(led).collect::<Vec<_>>() {
                let (pace, dt) =
                    (world.playback(&leader).map(|(leader, _)| leader.pace().part(share)), actor.own_time(dt));
                actor.animator.follow(&actor.model, &follower, pace.as_ref(), dt);
            }
            actor.end_advance(kernels);
        }
        with_scratch(|scratch| actor.evaluate(kernels, scratch, None));
        actor
    }

    fn corrected(&self, world: &AnimationWorld, actor: &Actor, share: f64) -> (Placement, Pose) {
        let Corrections { position, rotation, joints } = self.corrections.get_or_init(|| self.measure(world, actor));
        let replayed = self.replay(world, share);
        let placement = Placement {
            position: replayed.position() + position[0].lerp(position[1], share),
            rotation: (rotation[0].exact_slerp(rotation[1], share) * replayed.rotation()).normalize(),
            scale: Scale::Axes(self.origin.scale.axes().lerp(actor.scale(), share)),
        };
        let mut pose = solved(replayed, placement, actor);
        for &(joint, [first, last]) in joints {
            let (local, share) = (pose.get(joint), share as f32);
            let corrected = Transform {
                translation: local.translation + first.translation.lerp(last.translation, share),
                rotation: (local.rotation * first.rotation.exact_slerp(last.rotation, share)).to_unit_quat(),
                scale: local.scale + first.scale.lerp(last.scale, share),
            };
            pose.set(joint, corrected);
        }
        (placement, pose)
    }

    /// Compares the replay at the tick's two ends with what really happened. `actor` is as the tick left it.
    fn measure(&self, world: &AnimationWorld, actor: &Actor) -> Corrections {
        let (first, last) = (self.replay(world, 0.0), self.replay(world, 1.0));
        let placements = [(first.placement, self.origin), (last.placement, actor.placement)];
        let (first, last) = (solved(first, self.origin, actor), solved(last, actor.placement, actor));
        let at_end = (&last, actor.pose());
        let poses = [if self.is_cut { at_end } else { (&first, self.start.pose()) }, at_end];
        let joint = |joint: usize| {
            let pairs = poses.map(|(replayed, real)| (replayed.get(joint), real.get(joint)));
            let difference = |(replayed, real): (Transform, Transform)| Transform {
                translation: real.translation - replayed.translation,
                rotation: (replayed.rotation.conjugate() * real.rotation).to_unit_quat(),
                scale: real.scale - replayed.scale,
            };
            pairs.iter().any(|(replayed, real)| replayed != real).then(|| (joint, pairs.map(difference)))
        };
        Corrections {
            position: placements.map(|(replayed, real)| real.position - replayed.position),
            rotation: placements.map(|(replayed, real)| (real.rotation * replayed.rotation.conjugate()).normalize()),
            joints: (0..actor.pose.len()).filter_map(joint).collect(),
        }
    }
}

impl Actor {
    /// A copy with only what advancing and evaluating need. Without a controller, root motion moves it directly.
    pub(super) fn copy_to_replay(&mut self) -> Self {
        use std::mem::take;
        let events = take(&mut self.animator.queue.events);
        let spare = (take(&mut self.vars), self.previous.take(), self.modifiers.take(), self.hit_shapes.take());
        let (controller, ragdoll) = (self.controller.take(), self.ragdoll.take());
        let copy = self.clone();
        (self.vars, self.previous, self.modifiers, self.hit_shapes) = spare;
        (self.animator.queue.events, self.controller, self.ragdoll) = (events, controller, ragdoll);
        copy
    }

    /// Whether an interval with this name is open, or may open in the tick that is about to advance. It errs towards
    /// true.
    pub fn may_open(&self, interval: &str) -> bool {
        self.playbacks_outdated || self.animator.playbacks().any(|playback| playback.may_open(interval))
    }
}
