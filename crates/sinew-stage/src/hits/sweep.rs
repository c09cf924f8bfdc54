//! Follows open hitboxes and the hurtboxes near them through a tick, in substeps.
//!
//! Substeps are 1/240 s long at any tick rate that divides 240, so those rates all look at the same moments. Between
//! two moments each end of a capsule moves in a straight line, and the test is continuous.

use glam::{Affine3A, DMat3};
use sinew_core::asset::{Capsule, NodeCapsule};
use sinew_core::pose::model_matrix;
use sinew_core::world::Actor;

use super::contact::{Touch, between, first_touch};
use super::range::Ranger;
use super::{Strike, Swing, bounds_of, place};
use crate::World;
use crate::ground::geometry::Aabb;
use crate::physics::Tree;

const SUBSTEPS_A_SECOND: f64 = 240.0;
/// The most substeps in one tick. A longer tick has longer substeps.
const MAX_SUBSTEPS: f64 = 1024.0;
/// A hitbox that turns by more than this many radians in a substep is followed in several pieces. A chord of this angle
/// cuts its arc by 0.3% of the radius.
const MAX_TURN: f64 = 0.15;
const MAX_PIECES: f64 = 16.0;
/// A hurtbox's bounds for the tick are taken from its places this many substeps apart.
const SUBSTEPS_BETWEEN_BOUNDS: usize = 16;
/// How far a limb may stray from those places in between, as a share of the body's size.
const STRAY: f64 = 0.5;
/// The most pairs of a swing and a hurtbox that one tick tests.
const MAX_PAIRS: usize = 100_000;

pub(super) struct Sweeper<'a> {
    world: &'a World,
    substeps: usize,
    matrices: Vec<Affine3A>,
}

#[derive(Default)]
pub(super) struct Found {
    /// In time order, each with the index of its swing.
    pub strikes: Vec<(usize, Strike)>,
    pub warning: Option<String>,
}

/// One hurtbox, with its capsules in the world at the end of each substep that has been needed.
struct Victim<'a> {
    actor: &'a Actor,
    capsules: &'a [NodeCapsule],
    placed: Vec<Option<Vec<Capsule>>>,
}

impl<'a> Sweeper<'a> {
    pub fn new(world: &'a World) -> Self {
        let substeps = (world.scaled_dt() * SUBSTEPS_A_SECOND - 1e-6).ceil().clamp(1.0, MAX_SUBSTEPS) as usize;
        Self { world, substeps, matrices: Vec::new() }
    }

    /// Fills in each swing's path, and finds what the swings hit.
    pub fn run(&mut self, swings: &mut [Swing]) -> Found {
        for swing in swings.iter_mut() {
            swing.path = self.path(swing).unwrap_or_default();
        }
        let (world, mut found) = (self.world, Found::default());
        let swept = swings.iter().map(|swing| bounds_of(swing.path.iter().map(|(_, capsule)| capsule)));
        let (swept, mut ranger) = (Tree::new(swept.filter(|bounds| !bounds.is_empty())), Ranger::default());
        let is_in_range = |actor: &&Actor| {
            let (Some(hurtbox), recorded) = (actor.exposed_hurtbox(world), &world.hits.recorded) else { return false };
            let before =
                recorded.binary_search_by_key(&actor.id(), |&(id, _)| id).map_or(Aabb::NOWHERE, |at| recorded[at].1);
            swept.meets(&ranger.bounds(world, actor, &hurtbox.capsules(actor.rig())).union(before))
        };
        let targets =
            world.actors_with_hurtboxes().filter(is_in_range).filter_map(|actor| Some((self.bounds(actor)?, actor)));
        let (bounds, targets): (Vec<Aabb>, Vec<&Actor>) = targets.unzip();
        let mut pairs = self.pairs(swings, &targets, &Tree::new(bounds.into_iter()));
        if pairs.len() > MAX_PAIRS {
            pairs.truncate(MAX_PAIRS);
            found.warning = Some(format!(
                "hits were dropped: a tick tests at most {MAX_PAIRS} pairs of an open hitbox and a hurtbox near it"
            ));
        }
        pairs.sort_unstable();
        for same_victim in pairs.chunk_by(|a, b| a.0 == b.0) {
            let actor = targets[same_victim[0].0];
            let capsules = actor.hurtbox().map(|hurtbox| hurtbox.capsules(actor.rig())).unwrap_or_default();
            let mut victim = Victim { actor, capsules: &capsules, placed: vec![None; self.substeps + 1] };
            for &(_, index) in same_victim {
                found.strikes.extend(self.strike(&swings[index], &mut victim).map(|strike| (index, strike)));
            }
        }
        found.strikes.sort_by(|(i, a), (j, b)| a.moment.total_cmp(&b.moment).then((i, a.actor).cmp(&(j, b.actor))));
        found
    }

    /// The hitbox's places from the start of its span to the end. `None` if the hitbox or its node is gone.
    fn path(&self, swing: &Swing) -> Option<Vec<(f64, Capsule)>> {
        let (world, span, substeps) = (self.world, swing.span, self.substeps as f64);
        let actor = world.actor(swing.hitbox.actor()).ok()?;
        let (capsule, skeleton) = (world.hitbox(swing.hitbox).ok()?.capsule(actor.rig())?, actor.rig().skeleton());
        let at = |share: f64| {
            let (matrix, pose) = world.hits.substeps.sample(world, actor, share);
            let matrix = matrix * model_matrix(skeleton, &pose, capsule.node).as_daffine3();
            (capsule.placed(skeleton, &matrix), matrix.matrix3)
        };
        let inner = (1..self.substeps).map(|step| step as f64 / substeps).filter(|&it| span.from < it && it < span.to);
        let (first, mut axes) = at(span.from);
        let (mut path, mut last) = (vec![(span.from, first)], span.from);
        for share in inner.chain([span.to]) {
            let (capsule, next_axes) = at(share);
            let pieces = (turn_between(axes, next_axes) / MAX_TURN).ceil().min(MAX_PIECES) as usize;
            let within = (1..pieces).map(|piece| last + (share - last) * piece as f64 / pieces as f64);
            path.extend(within.map(|share| (share, at(share).0)));
            path.push((share, capsule));
            (axes, last) = (next_axes, share);
        }
        Some(path)
    }

    /// A box that holds an actor's hurtbox throughout the tick. `None` if the hurtbox is disabled, hidden or empty.
    fn bounds(&mut self, actor: &Actor) -> Option<Aabb> {
        let capsules = actor.exposed_hurtbox(self.world)?.capsules(actor.rig());
        let steps = (0..self.substeps).step_by(SUBSTEPS_BETWEEN_BOUNDS).chain([self.substeps]);
        let at_step = |step: usize| {
            let bounds = bounds_of(&self.place(actor, &capsules, step));
            // A lone capsule on a hand swings as far as the whole arm lets it.
            let height = self.world.middle_of(actor).distance(self.world.frame(actor).0.translation) * 2.0;
            bounds.grown(STRAY * bounds.longest_side().max(height))
        };
        Some(steps.map(at_step).fold(Aabb::NOWHERE, Aabb::union)).filter(|bounds| !bounds.is_empty())
    }

    fn place(&mut self, actor: &Actor, capsules: &[NodeCapsule], step: usize) -> Vec<Capsule> {
        let (matrix, pose) = self.world.hits.substeps.sample(self.world, actor, step as f64 / self.substeps as f64);
        place(actor, capsules, (matrix, &pose), &mut self.matrices)
    }

    /// The indices of each of `targets` and of a swing that may hit it. It stops soon after [`MAX_PAIRS`].
    fn pairs(&self, swings: &[Swing], targets: &[&Actor], tree: &Tree) -> Vec<(usize, usize)> {
        let (world, mut pairs) = (self.world, Vec::new());
        let top_carrier = |actor: &Actor| world.chain(actor).last().map(Actor::id);
        for (index, swing) in swings.iter().enumerate() {
            let (Ok(owner), Ok(hitbox)) = (world.actor(swing.hitbox.actor()), world.hitbox(swing.hitbox)) else {
                continue;
            };
            let (swept, wielder) = (bounds_of(swing.path.iter().map(|(_, capsule)| capsule)), top_carrier(owner));
            tree.within(&swept, |target| {
                let victim = targets[target];
                if (swing.span.begins || !hitbox.struck.contains(&victim.id())) && top_carrier(victim) != wielder {
                    pairs.push((target, index));
                }
            });
            if pairs.len() > MAX_PAIRS {
                break;
            }
        }
        pairs
    }

    /// The first touch of a swing on a hurtbox that is not behind a wall.
    fn strike(&mut self, swing: &Swing, victim: &mut Victim<'_>) -> Option<Strike> {
        let substeps = self.substeps as f64;
        swing.path.windows(2).find_map(|piece| {
            let ((start, first), (end, last)) = (piece[0], piece[1]);
            let step = ((start.midpoint(end) * substeps) as usize).min(self.substeps - 1);
            for step in [step, step + 1] {
                victim.placed[step].get_or_insert_with(|| self.place(victim.actor, victim.capsules, step));
            }
            let [before, after] = [step, step + 1].map(|step| victim.placed[step].as_deref().unwrap_or_default());
            let touch_on = |index: usize| {
                let target =
                    [start, end].map(|share| between([before[index], after[index]], share * substeps - step as f64));
                Some((first_touch([first, last], target).filter(|_| target[0].radius > 0.0)?, index))
            };
            let mut touches: Vec<(Touch, usize)> = (0..before.len()).filter_map(touch_on).collect();
            touches.sort_by(|a, b| a.0.order(&b.0));
            let (touch, index) = touches.into_iter().find(|(touch, _)| {
                !self.world.is_walled_off(swing.hitbox, victim.actor, touch.point, start + (end - start) * touch.share)
            })?;
            let Touch { share, point, normal, .. } = touch;
            Some(Strike {
                hitbox: swing.hitbox,
                hitbox_name: self.world.hitbox(swing.hitbox).ok()?.name().clone(),
                actor: victim.actor.id(),
                node: victim.actor.rig().key(victim.capsules[index].node),
                point,
                normal,
                velocity: Some(touch.travel / ((end - start) * self.world.scaled_dt()))
                    .filter(|it| it.is_finite())
                    .unwrap_or_default(),
                moment: start + (end - start) * share,
            })
        })
    }
}

/// About the angle between two sets of axes, in radians, if it is small.
fn turn_between(a: DMat3, b: DMat3) -> f64 {
    (0..3).map(|axis| a.col(axis).normalize_or_zero().distance(b.col(axis).normalize_or_zero())).fold(0.0, f64::max)
}
