//! A simulation in a saved game.
//!
//! Contacts, warm-start impulses and sleep timers are private to Rapier, and the next step's bits depend on them. They
//! are saved as one opaque block, which only the same version of Rapier reads. Any other build ignores the block and
//! starts a new simulation from our own record of each body.

use ciborium::Value as Tree;
use glam::DVec3;
use rapier3d_f64::prelude::RigidBodyHandle;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sinew_core::saved::checksum;
use sinew_core::{ActorId, SupportId};

use super::{Body, Frame, Key, Shape, Simulation};
use crate::Terrain;
use crate::physics::ragdolls::{LimbShape, user_data};

#[derive(Serialize, Deserialize)]
pub(in crate::physics) struct SavedSimulation {
    members: Vec<Member>,
    rapier_version: String,
    /// Bytes of CBOR.
    rapier: Tree,
}

#[derive(Serialize, Deserialize)]
struct Member {
    key: SavedKey,
    /// The index and generation of the body in Rapier's block.
    handle: (u32, u32),
    shape: SavedShape,
    mass: Option<f64>,
    frame: Frame,
    is_awake: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum SavedKey {
    Ground(SupportId),
    Controller(ActorId),
    Limb(ActorId, u8),
    Patch(ActorId, u8, bool),
    Slab(SupportId, u8),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum SavedShape {
    Floor,
    Box { size: DVec3 },
    Torso { radius: f64, length: f64 },
    Mesh,
    Limb(LimbShape),
}

fn encode(value: &impl Serialize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).ok().map(|()| bytes)
}

/// Replaces each triangle mesh in Rapier's serialised colliders. A level is not copied into a save: a checksum stands
/// in for it, which also tells whether the level has changed since.
fn replace_meshes(tree: &mut Tree, replace: &mut impl FnMut(&Tree) -> Option<Tree>) -> Option<()> {
    match tree {
        Tree::Array(items) => items.iter_mut().try_for_each(|item| replace_meshes(item, replace)),
        Tree::Map(entries) => entries.iter_mut().try_for_each(|(key, value)| match key.as_text() {
            Some("TriMesh") => replace(value).map(|new| *value = new),
            _ => replace_meshes(value, replace),
        }),
        _ => Some(()),
    }
}

impl Simulation {
    pub fn save(&self) -> SavedSimulation {
        let Self {
            members,
            islands,
            broad_phase,
            narrow_phase,
            bodies,
            colliders,
            joints,
            multibodies,
            soft_bodies,
            continuous,
        } = self;
        let rapier = || {
            let mut colliders = Tree::serialized(colliders).ok()?;
            replace_meshes(&mut colliders, &mut |mesh| checksum(mesh).map(Tree::from))?;
            encode(&(
                colliders,
                islands,
                broad_phase,
                narrow_phase,
                bodies,
                joints,
                multibodies,
                soft_bodies,
                continuous,
            ))
        };
        let member = |(&key, (handle, Body { shape, mass, frame })): (&Key, &(RigidBodyHandle, Body))| Member {
            key: match key {
                Key::Ground(id) => SavedKey::Ground(SupportId(id)),
                Key::Controller(actor) => SavedKey::Controller(actor),
                Key::Limb(actor, index) => SavedKey::Limb(actor, index),
                Key::Patch(actor, index, side) => SavedKey::Patch(actor, index, side),
                Key::Slab(id, ray) => SavedKey::Slab(SupportId(id), ray),
            },
            handle: handle.into_raw_parts(),
            shape: match *shape {
                Shape::Floor => SavedShape::Floor,
                Shape::Box { size } => SavedShape::Box { size },
                Shape::Torso { radius, length } => SavedShape::Torso { radius, length },
                Shape::Mesh(_) => SavedShape::Mesh,
                Shape::Limb(limb) => SavedShape::Limb(limb),
            },
            mass: *mass,
            frame: *frame,
            is_awake: mass.is_some() && !bodies[*handle].is_sleeping(),
        };
        SavedSimulation {
            members: members.iter().map(member).collect(),
            rapier_version: rapier3d_f64::VERSION.into(),
            rapier: rapier().map_or(Tree::Null, Tree::Bytes),
        }
    }
}

impl SavedSimulation {
    /// The ids of the boxes that were moving.
    pub fn awake_boxes(&self) -> impl Iterator<Item = u64> {
        let awake = self.members.iter().filter(|member| member.is_awake);
        awake.filter_map(|member| if let SavedKey::Ground(id) = member.key { Some(id.0) } else { None })
    }

    /// The simulation exactly as it was, or `None` if Rapier or the level has changed.
    pub fn resume(&self, ground: &Terrain) -> Option<Simulation> {
        let bytes = self.rapier.as_bytes().filter(|_| self.rapier_version == rapier3d_f64::VERSION)?;
        let (mut members, mut meshes) = (std::collections::BTreeMap::new(), FxHashMap::default());
        for &Member { key, handle, shape, mass, frame, is_awake: _ } in &self.members {
            let shape = match (shape, key) {
                (SavedShape::Floor, _) => Shape::Floor,
                (SavedShape::Box { size }, _) => Shape::Box { size },
                (SavedShape::Torso { radius, length }, _) => Shape::Torso { radius, length },
                (SavedShape::Mesh, SavedKey::Ground(id)) => {
                    let shape = &ground.piece(id.0)?.mesh()?.shape;
                    let mesh = Tree::serialized(shape.shape().as_trimesh()?).ok()?;
                    meshes.insert(checksum(&mesh)?, mesh);
                    Shape::Mesh(shape.clone())
                }
                (SavedShape::Limb(limb), _) => Shape::Limb(limb),
                (SavedShape::Mesh, _) => return None,
            };
            let key = match key {
                SavedKey::Ground(id) => Key::Ground(id.0),
                SavedKey::Controller(actor) => Key::Controller(actor),
                SavedKey::Limb(actor, index) => Key::Limb(actor, index),
                SavedKey::Patch(actor, index, side) => Key::Patch(actor, index, side),
                SavedKey::Slab(id, ray) => Key::Slab(id.0, ray),
            };
            members.insert(key, (RigidBodyHandle::from_raw_parts(handle.0, handle.1), Body { shape, mass, frame }));
        }
        let (mut colliders, islands, broad_phase, narrow_phase, bodies, joints, multibodies, soft_bodies, continuous) =
            ciborium::from_reader(&bytes[..]).ok()?;
        replace_meshes(&mut colliders, &mut |sum| meshes.get(&u32::try_from(sum.as_integer()?).ok()?).cloned())?;
        let colliders = Tree::deserialized(&colliders).ok()?;
        let mut simulation = Simulation {
            members,
            islands,
            broad_phase,
            narrow_phase,
            bodies,
            colliders,
            joints,
            multibodies,
            soft_bodies,
            continuous,
        };
        // Actors and pieces have new ids.
        for (&key, (handle, _)) in &simulation.members {
            let collider = *simulation.bodies.get(*handle)?.colliders().first()?;
            if simulation.colliders.get(collider)?.user_data != user_data(key) {
                simulation.colliders.get_mut(collider)?.user_data = user_data(key);
            }
        }
        let handles: rustc_hash::FxHashSet<_> = simulation.members.values().map(|(handle, _)| *handle).collect();
        let is_whole = [handles.len(), simulation.bodies.len()] == [simulation.members.len(); 2];
        (is_whole && handles.iter().all(|&handle| simulation.bodies.contains(handle))).then_some(simulation)
    }
}
