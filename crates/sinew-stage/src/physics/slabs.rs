//! Lets boxes with a mass land on a game's own ground, which answers only rays.
//!
//! A moving box casts rays from its centre through its corners, and through the middles of its edges and faces. Each
//! plane that they meet becomes a slab that only this box touches. More rays find where the plane ends under the box, so
//! that the box tips over a ledge.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DMat3, DQuat, DVec3, IVec3};
use sinew_core::{Ground, SupportId};
use smallvec::SmallVec;

use super::simulation::{Body, GRAVITY, Key, Shape, Simulation};
use crate::ground::geometry::Aabb;
use crate::ground::piece::Piece;
use crate::{Block, Terrain};

/// Rays go this many metres further than the box can in a tick.
const LOOKAHEAD: f64 = 0.1;
/// A slab reaches this many metres beyond what the rays met.
const RIM: f64 = 0.02;
/// Lengths and unit vectors that differ by less than this count as the same. A slab that moved would keep its box awake.
const TOLERANCE: f64 = 0.002;
/// The most rays that look for one edge of a plane.
const MAX_PROBES: usize = 6;

/// One plane of the game's ground, and the part of it that rays have met, along the plane's own axes.
struct Face {
    /// The first ray that met it, which names the slab from tick to tick.
    ray: u8,
    point: DVec3,
    /// Y is the normal.
    axes: DMat3,
    bounds: Aabb,
}

fn faces(block: &Block, game: &dyn Ground, dt: f64) -> SmallVec<[Face; 4]> {
    let (mut faces, turned) = (SmallVec::<[Face; 4]>::new(), DMat3::from_quat(block.rotation));
    for ray in 0..27_u8 {
        let side = (IVec3::new(ray.into(), (ray / 9).into(), (ray / 3).into()) % 3 - 1).as_dvec3();
        let now = block.centre + turned * (side * block.size / 2.0);
        let next = now + (block.velocity_at(now) - DVec3::Y * GRAVITY * dt) * dt;
        let Some(way) = (next - block.centre).try_normalize().filter(|_| side != DVec3::ZERO) else { continue };
        let hit = game.raycast(block.centre, way, next.distance(block.centre) + LOOKAHEAD);
        let hit =
            hit.filter(|hit| hit.point.is_finite()).and_then(|hit| Some((hit.point, hit.normal.try_normalize()?)));
        let Some((point, normal)) = hit else { continue };
        let holds = |face: &Face| {
            face.axes.y_axis.distance(normal) < TOLERANCE && normal.dot(point - face.point).abs() < TOLERANCE
        };
        let index = faces.iter().position(holds).unwrap_or_else(|| {
            let along = if turned.x_axis.dot(normal).abs() < 0.8 { turned.x_axis } else { turned.z_axis };
            let along = along.reject_from_normalized(normal).normalize();
            let axes = DMat3::from_cols(along, normal, along.cross(normal));
            faces.push(Face { ray, point, axes, bounds: Aabb::NOWHERE });
            faces.len() - 1
        });
        let face = &mut faces[index];
        for covered in [point, now, next] {
            let on_plane = (face.axes.transpose() * (covered - face.point)).with_y(0.0);
            face.bounds = face.bounds.union(Aabb::around(on_plane, DVec3::new(RIM, 0.0, RIM)));
        }
    }
    for face in &mut faces {
        face.find_edges(block, game);
    }
    faces
}

impl Face {
    /// Widens the bounds as far as the box reaches, or to where the plane ends if that is nearer.
    fn find_edges(&mut self, block: &Block, game: &dyn Ground) {
        let (to_plane, normal, middle) =
            (self.axes.transpose(), self.axes.y_axis, self.bounds.min.midpoint(self.bounds.max));
        let half = (to_plane * DMat3::from_quat(block.rotation)).abs() * block.size / 2.0;
        let shadow = Aabb::around(to_plane * (block.centre - self.point), half);
        for (axis, sign) in [(0, -1.0), (0, 1.0), (2, -1.0), (2, 1.0)] {
            let is_on_plane = |along: f64| {
                let mut place = middle;
                place[axis] = along;
                let from = self.point + self.axes * place + normal * RIM;
                game.raycast(from, -normal, 2.0 * RIM)
                    .is_some_and(|hit| normal.dot(hit.point - self.point).abs() < TOLERANCE)
            };
            let (known, mut beyond) = match sign < 0.0 {
                true => (&mut self.bounds.min[axis], shadow.min[axis]),
                false => (&mut self.bounds.max[axis], shadow.max[axis]),
            };
            let mut probe = beyond;
            for _ in 0..MAX_PROBES {
                if (beyond - *known) * sign < RIM / 2.0 {
                    break;
                }
                *(if is_on_plane(probe) { &mut *known } else { &mut beyond }) = probe;
                probe = known.midpoint(beyond);
            }
        }
    }
}

/// Adds the slabs for each box with a mass among `wanted`. Those of `simulation` are kept if they still fit.
pub(super) fn add_slabs(
    wanted: &mut BTreeMap<Key, Body>,
    simulation: &Simulation,
    (ground, game): (&Terrain, &dyn Ground),
    dt: f64,
) {
    for (id, block) in Vec::from_iter(boxes(wanted.keys().copied(), ground)) {
        for Face { ray, point, axes, bounds } in faces(block, game, dt) {
            let thickness = block.size.max_element();
            let mut size = (bounds.max - bounds.min).with_y(thickness);
            let centre = point + axes * bounds.min.midpoint(bounds.max).with_y(-thickness / 2.0);
            let (key, mut frame) = (Key::Slab(id, ray), (centre, DQuat::from_mat3(&axes).normalize()));
            if let Some(&Body { shape: Shape::Box { size: old_size }, frame: old, .. }) = simulation.member(key) {
                if old_size.distance(size) < RIM {
                    size = old_size;
                }
                let (shift, turn) = (old.0 - centre, old.1 * frame.1.conjugate());
                let is_level = axes.y_axis.distance(old.1 * DVec3::Y) + axes.y_axis.dot(shift).abs() < TOLERANCE / 4.0;
                if is_level && shift.length() + turn.xyz().length() * size.length() < RIM / 2.0 {
                    frame = old;
                }
            }
            wanted.insert(key, Body { shape: Shape::Box { size }, mass: None, frame });
        }
    }
}

fn boxes(keys: impl Iterator<Item = Key>, ground: &Terrain) -> impl Iterator<Item = (u64, &Block)> {
    keys.filter_map(|key| if let Key::Ground(id) = key { Some((id, ground.piece(id)?.rigid_body()?)) } else { None })
}

/// How far the game's ground was under the centre of each box that rests on it. The game doesn't say when its ground
/// changes, so each of them casts that ray again in every tick.
#[derive(Clone, Debug, Default)]
pub(super) struct Footings(Arc<BTreeMap<u64, f64>>);

fn footing(block: &Block, game: &dyn Ground) -> f64 {
    let reach = block.size.length() / 2.0 + LOOKAHEAD;
    let hit = game.raycast(block.centre, DVec3::NEG_Y, reach);
    hit.map_or(reach, |hit| (block.centre.y - hit.point.y).min(reach))
}

impl Footings {
    /// Call after a step.
    pub fn note(&mut self, simulation: &Simulation, ground: &Terrain, game: &dyn Ground) {
        for (key, is_awake) in simulation.dynamic_bodies() {
            let Some((id, block)) = boxes([key].into_iter(), ground).next() else { continue };
            if is_awake == self.0.contains_key(&id) {
                let all = Arc::make_mut(&mut self.0);
                if is_awake {
                    all.remove(&id)
                } else {
                    all.insert(id, footing(block, game))
                };
            }
        }
    }

    /// Forgets the boxes that are gone or whose ground has moved, and returns their ids.
    pub fn take_changed(&mut self, ground: &Terrain, game: &dyn Ground) -> Vec<u64> {
        let has_changed = |&(&id, &before): &(&u64, &f64)| {
            let block = ground.piece(id).and_then(Piece::rigid_body);
            block.is_none_or(|block| (footing(block, game) - before).abs() > TOLERANCE)
        };
        let changed = Vec::from_iter(self.0.iter().filter(has_changed).map(|(&id, _)| id));
        for id in &changed {
            Arc::make_mut(&mut self.0).remove(id);
        }
        changed
    }

    pub fn save(&self, ground: &Terrain) -> Vec<(SupportId, f64)> {
        let present = self.0.iter().filter(|&(&id, _)| ground.piece(id).is_some());
        present.map(|(&id, &depth)| (SupportId(id), depth)).collect()
    }

    pub fn load(saved: Vec<(SupportId, f64)>) -> Self {
        Self(Arc::new(saved.into_iter().map(|(id, depth)| (id.0, depth)).collect()))
    }
}
