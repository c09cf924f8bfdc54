//! Boxes with a mass, and the step that moves them and ragdolls together.
//!
//! The ground is the record of where every box is. Rapier is given only the boxes that are awake, the boxes that touch
//! those, and the scenery and controllers within their reach. So the cost of a tick and of a clone follows what moves,
//! and once everything is at rest there is no simulation at all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use glam::{DQuat, DVec3};
use sinew_core::world::LentRagdoll;
use sinew_core::{Ground, SupportId};

use super::Tree;
use super::ragdolls::{Ragdolls, WAKING_SPEED};
use super::simulation::saved::SavedSimulation;
use super::simulation::{Body, GRAVITY, Key, Shape, Simulation};
use super::slabs::{Footings, add_slabs};
use crate::controller::Standing;
use crate::ground::FLOOR;
use crate::ground::geometry::Aabb;
use crate::ground::piece::Piece;
use crate::{Block, Terrain};

/// Bounds that are closer than this many metres count as touching.
const MARGIN: f64 = 0.1;
/// A controller is a little thinner here, and has no legs. It stops at a box or steps onto it before touching it, and
/// so pushes only as hard as it chooses to.
const CONTROLLER_THICKNESS: f64 = 0.995;
/// A box whose centre is inside this many simulated boxes waits until they have moved apart. Every pair of boxes in one
/// place is a contact, so without a limit their cost grows with the square of their number.
const MAX_OVERLAPS: usize = 4;
/// About what Rapier keeps for a body, with its collider and contacts.
const BODY_BYTES: usize = 4096;

/// A world's rigid bodies.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bodies {
    simulation: Option<Arc<Simulation>>,
    /// The boxes to wake in the next step.
    woken: BTreeSet<u64>,
    lacked_floor: bool,
    /// Whether boxes had to wait in the last step.
    was_crowded: bool,
    footings: Footings,
    ragdolls: Ragdolls,
}

fn body_of(piece: &Piece) -> Body {
    match piece {
        Piece::Block(block) => Body { shape: Shape::Box { size: block.size }, mass: block.mass, frame: piece.frame() },
        Piece::Mesh(placed) => Body { shape: Shape::Mesh(placed.shape.clone()), mass: None, frame: piece.frame() },
    }
}

fn body_of_controller(&Standing { axis: [_, head], radius, knee, .. }: &Standing) -> Body {
    let shape = Shape::Torso { radius: radius * CONTROLLER_THICKNESS, length: (head.y - knee - 0.01).max(0.001) };
    Body { shape, mass: None, frame: (head, DQuat::IDENTITY) }
}

/// Whether an edit changed nothing but a box's colour.
fn is_recoloured(before: Option<&Piece>, now: Option<&Piece>) -> bool {
    let (before, now) = (before.and_then(Piece::block), now.and_then(Piece::block));
    before.zip(now).is_some_and(|(before, now)| Block { color: now.color, ..before.clone() } == *now)
}

impl Bodies {
    /// Wakes the rigid bodies in `bounds`, in the next step.
    pub fn wake(&mut self, ground: &Terrain, bounds: &Aabb) {
        if ground.has_rigid_bodies() {
            ground.pieces_within(bounds, |id, piece| self.woken.extend(piece.rigid_body().map(|_| id)));
        }
    }

    /// The ragdolls that the next step moves. The caller fills the list before the step, and empties it after.
    pub fn ragdolls(&mut self) -> &mut Vec<LentRagdoll> {
        &mut self.ragdolls.lent
    }

    /// Moves the rigid bodies on by `dt` seconds. `controllers` is called only if any of them could meet one.
    /// Returns a warning when boxes start having to wait for room.
    pub fn step(
        &mut self,
        ground: &mut Terrain,
        game_ground: Option<&dyn Ground>,
        controllers: impl FnOnce() -> Vec<Standing>,
        dt: f64,
    ) -> Option<String> {
        if dt < 1e-9 {
            return None;
        }
        let edits = ground.take_edits();
        self.wake_around_edits(ground, &edits);
        self.woken.extend(game_ground.map(|game| self.footings.take_changed(ground, game)).unwrap_or_default());
        let mut vacated = Vec::new();
        self.ragdolls.wake_unsupported((ground, game_ground), |bounds| vacated.push(*bounds));
        vacated.iter().for_each(|bounds| self.wake(ground, bounds));
        self.ragdolls.recall(&mut self.simulation, ground);
        let is_idle = self.simulation.is_none() && self.woken.is_empty() && !self.ragdolls.any_awake();
        if is_idle && !self.ragdolls.any_asleep() {
            return None;
        }
        let controllers = controllers();
        if is_idle && controllers.iter().all(|controller| controller.speed <= WAKING_SPEED) {
            return None;
        }
        let (mut simulation, woken) = (self.simulation.take().unwrap_or_default(), std::mem::take(&mut self.woken));
        let mut moving = woken.clone();
        for (key, is_awake) in simulation.dynamic_bodies() {
            if let (Key::Ground(id), true) = (key, is_awake) {
                moving.insert(id);
            }
        }
        if self.ragdolls.any_asleep() {
            self.ragdolls.wake_near(fast_movers(ground, &moving, &controllers, dt), dt);
        }
        let mut reaches = self.ragdolls.reaches(dt);
        let mut wanted = bodies_around(ground, moving, &controllers, dt, &mut reaches, &mut self.woken);
        if let Some(game) = game_ground {
            wanted.retain(|key, body| !matches!(key, Key::Ground(_)) || body.mass.is_some());
            add_slabs(&mut wanted, &simulation, (ground, game), dt);
        }
        self.ragdolls.add_bodies(&mut wanted, &reaches, (ground, game_ground), dt);
        let was_crowded = std::mem::replace(&mut self.was_crowded, !self.woken.is_empty());
        if reaches.is_empty() {
            return None;
        }

        let stepped = Arc::make_mut(&mut simulation);
        self.ragdolls.forget_moved(stepped);
        let mut changed = stepped.keep_only(wanted);
        changed.extend(edits.keys().map(|&id| Key::Ground(id)));
        for key in changed {
            self.ragdolls.place_limb(stepped, key);
            let Key::Ground(id) = key else { continue };
            let Some(now) = ground.piece(id).and_then(Piece::rigid_body) else { continue };
            let before = edits.get(&id).and_then(|before| before.as_ref()?.block()).unwrap_or(now);
            let is_teleported = (before.centre, before.rotation) != (now.centre, now.rotation);
            let kept = |before: DVec3, now: DVec3| if is_teleported && before == now { DVec3::ZERO } else { now };
            let (velocity, spin) = (kept(before.velocity, now.velocity), kept(before.spin, now.spin));
            stepped.set_motion(key, (now.centre, now.rotation), velocity, spin);
        }
        for id in woken {
            stepped.wake(Key::Ground(id));
        }
        stepped.step(dt, &mut self.ragdolls, (ground, game_ground));
        copy_motion(stepped, ground);
        if let Some(game) = game_ground {
            self.footings.note(stepped, ground, game);
        }
        self.ragdolls.remember(&simulation);
        self.simulation = Some(simulation);
        let name = &ground.piece(*self.woken.first().filter(|_| !was_crowded)?)?.block()?.name;
        Some(format!(
            "the box \"{name}\" is inside {MAX_OVERLAPS} or more other boxes with a mass, so it waits for them to move \
             apart; give each box a position of its own"
        ))
    }

    fn wake_around_edits(&mut self, ground: &Terrain, edits: &BTreeMap<u64, Option<Piece>>) {
        for (&id, before) in edits.iter().filter(|&(&id, before)| !is_recoloured(before.as_ref(), ground.piece(id))) {
            // A rigid body brings its own neighbours into the simulation.
            let (body, scenery) = match ground.piece(id) {
                Some(piece) if piece.rigid_body().is_some() => (Some(id), None),
                other => (None, other),
            };
            self.woken.extend(body);
            for piece in before.iter().chain(scenery) {
                self.wake(ground, &piece.bounds().grown(MARGIN));
            }
        }
        if std::mem::replace(&mut self.lacked_floor, !ground.has_floor()) == ground.has_floor() {
            self.wake(ground, &Aabb::around(DVec3::ZERO, DVec3::MAX));
        }
    }

    /// About how many bytes a clone adds.
    pub fn snapshot_bytes(&self) -> usize {
        self.simulation.as_ref().map_or(0, |simulation| simulation.len() * BODY_BYTES)
    }
}

/// All that a box could touch in the next `dt` seconds.
fn reach_of(piece: &Piece, block: &Block, dt: f64) -> Aabb {
    piece.bounds().grown(MARGIN + (block.top_speed() + GRAVITY * dt) * dt)
}

/// The reach of each box and controller that moves fast enough to wake a ragdoll.
fn fast_movers(ground: &Terrain, moving: &BTreeSet<u64>, controllers: &[Standing], dt: f64) -> Vec<Aabb> {
    let boxes = moving.iter().filter_map(|&id| {
        let piece = ground.piece(id)?;
        piece.rigid_body().filter(|block| block.top_speed() > WAKING_SPEED).map(|block| reach_of(piece, block, dt))
    });
    let above_knee = |it: &Standing| Aabb { min: it.bounds().min.with_y(it.knee), ..it.bounds() };
    boxes.chain(controllers.iter().filter(|it| it.speed > WAKING_SPEED).map(above_knee)).collect()
}

/// The `moving` boxes, all boxes with a mass that those could set moving in `dt`, and whatever any of them could meet.
/// `reaches` has the bounds of other moving things, which count in the same way; the boxes' are added to it. Boxes that
/// are past [`MAX_OVERLAPS`] go in `left_out` instead.
fn bodies_around(
    ground: &Terrain,
    moving: BTreeSet<u64>,
    controllers: &[Standing],
    dt: f64,
    reaches: &mut Vec<Aabb>,
    left_out: &mut BTreeSet<u64>,
) -> BTreeMap<Key, Body> {
    let crowd = Tree::new(controllers.iter().map(Standing::bounds));
    let (mut bodies, mut seen, mut waiting) =
        (BTreeMap::new(), moving.clone(), Vec::from_iter(moving.into_iter().rev()));
    let mut meet = |reach: &Aabb, bodies: &mut BTreeMap<Key, Body>, waiting: &mut Vec<u64>| {
        ground.pieces_within(reach, |other, piece| {
            if piece.rigid_body().is_none() {
                bodies.entry(Key::Ground(other)).or_insert_with(|| body_of(piece));
            } else if seen.insert(other) {
                waiting.push(other);
            }
        });
        crowd.within(reach, |index| {
            bodies.insert(Key::Controller(controllers[index].actor), body_of_controller(&controllers[index]));
        });
    };
    reaches.iter().for_each(|reach| meet(reach, &mut bodies, &mut waiting));
    let (mut taken, mut taken_bounds) = (Vec::<&Piece>::new(), Tree::default());
    while let Some(id) = waiting.pop() {
        let Some((piece, block)) = ground.piece(id).and_then(|piece| Some((piece, piece.rigid_body()?))) else {
            continue;
        };
        let mut overlaps = 0;
        taken_bounds.within(&Aabb::around(block.centre, DVec3::ZERO), |other| {
            overlaps += usize::from(taken[other].encloses(block.centre));
        });
        if overlaps >= MAX_OVERLAPS {
            left_out.insert(id);
            continue;
        }
        taken_bounds.insert(taken.len(), piece.bounds());
        taken.push(piece);
        let reach = reach_of(piece, block, dt);
        bodies.insert(Key::Ground(id), body_of(piece));
        meet(&reach, &mut bodies, &mut waiting);
        reaches.push(reach);
    }
    if ground.has_floor() && !reaches.is_empty() {
        let floor = Body { shape: Shape::Floor, mass: None, frame: (DVec3::ZERO, DQuat::IDENTITY) };
        bodies.insert(Key::Ground(FLOOR), floor);
    }
    bodies
}

fn copy_motion(simulation: &Simulation, ground: &mut Terrain) {
    for (key, is_awake) in simulation.dynamic_bodies() {
        let (Key::Ground(id), Some(((centre, rotation), velocity, spin))) = (key, simulation.motion(key)) else {
            continue;
        };
        let Some(block) = ground.piece(id).and_then(Piece::block) else { continue };
        let [velocity, spin] = if is_awake { [velocity, spin] } else { [DVec3::ZERO; 2] };
        if let (Ok(rotation), true) = (sinew_core::world::unit(rotation), centre.as_vec3().is_finite()) {
            ground.put_simulated(id, Block { centre, rotation, velocity, spin, ..block.clone() });
        }
    }
}

/// [`Bodies`] in a saved game. The ground has each box's position and velocity.
#[derive(Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct SavedBodies {
    simulation: Option<SavedSimulation>,
    woken: Vec<SupportId>,
    lacked_floor: bool,
    was_crowded: bool,
    footings: Vec<(SupportId, f64)>,
}

impl Bodies {
    pub fn save(&self, ground: &Terrain) -> SavedBodies {
        let Self { ref simulation, ref woken, lacked_floor, was_crowded, ref footings, ragdolls: _ } = *self;
        let (simulation, woken) = (simulation.as_deref().map(Simulation::save), woken.iter().copied().map(SupportId));
        SavedBodies { simulation, woken: woken.collect(), lacked_floor, was_crowded, footings: footings.save(ground) }
    }

    /// If Rapier's own state can't be used, the boxes that were awake carry on from what the ground says of them.
    pub fn load(saved: SavedBodies, ground: &Terrain) -> Self {
        let SavedBodies { simulation: saved, woken, lacked_floor, was_crowded, footings } = saved;
        let mut woken: BTreeSet<u64> = woken.into_iter().map(|id| id.0).collect();
        let simulation = saved.as_ref().and_then(|saved| saved.resume(ground)).map(Arc::new);
        if simulation.is_none() {
            woken.extend(saved.iter().flat_map(SavedSimulation::awake_boxes));
        }
        Self {
            simulation,
            woken,
            lacked_floor,
            was_crowded,
            footings: Footings::load(footings),
            ragdolls: Ragdolls::default(),
        }
    }
}
