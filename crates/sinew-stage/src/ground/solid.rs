//! Solid actors, whose unskinned meshes are part of the ground and follow their nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::{Arc, Weak};

use glam::{DAffine3, DVec3};
use sinew_core::asset::{Mesh, ModelFile, Topology};
use sinew_core::error::{Result, ensure};
use sinew_core::pose::{Pose, model_matrices};
use sinew_core::{Actor, ActorId, ModelId};
use smallvec::SmallVec;

use super::Terrain;
use super::piece::{Piece, PlacedMesh};
use crate::World;
use crate::physics::{self, TriangleMesh};

/// A mesh that moves further than this many metres at once may have landed around a character.
const JUMP: f64 = 0.25;

/// A world's solid actors.
#[derive(Clone, Debug, Default)]
pub(crate) struct Solids {
    all: BTreeMap<ActorId, Solid>,
    /// Those that may have changed since their meshes were placed.
    stale: BTreeSet<ActorId>,
    /// Whether a mesh has appeared or jumped since the controllers last moved.
    pub have_jumped: bool,
    /// The versions of files that could not be made solid.
    refused: Vec<Weak<ModelFile>>,
}

#[derive(Clone, Debug)]
struct Solid {
    /// The newest version of the actor's file that was looked at.
    file: Arc<ModelFile>,
    /// Whether that version was refused, so that the pieces are those of an older one and stay where they were.
    is_outdated: bool,
    /// For each of the file's meshes that an unskinned node holds, its triangles.
    meshes: Arc<[Option<Arc<TriangleMesh>>]>,
    /// The id of each piece, and its node.
    pieces: Arc<[(u64, usize)]>,
    /// The actor's matrix and pose when the pieces were placed.
    placed: Option<(DAffine3, Arc<Pose>)>,
    /// Whether pose handlers or modifiers changed its pose in the last tick.
    is_posed_late: bool,
    /// The actor and those that carry it, as the ground has them listed.
    owners: SmallVec<[ActorId; 2]>,
}

/// The triangles of a mesh that have an area, or `None` if there are none.
fn triangles_of(mesh: &Mesh) -> Result<Option<Arc<TriangleMesh>>> {
    let (mut vertices, mut triangles) = (Vec::<DVec3>::new(), Vec::new());
    for primitive in mesh.primitives.iter().filter(|primitive| primitive.topology == Topology::Triangles) {
        let first = vertices.len() as u32;
        vertices.extend(primitive.positions.iter().map(|position| position.as_dvec3()));
        triangles.extend(primitive.indices.as_chunks::<3>().0.iter().map(|indices| indices.map(|index| first + index)));
    }
    for (index, triangle) in triangles.iter().enumerate() {
        let [a, b, c] = triangle.map(|vertex| vertices[vertex as usize]);
        ensure!((a + b + c).is_finite(), "triangle {index} has a corner that is not finite");
    }
    // Exporters often leave a few degenerate triangles. They block nothing, and have no normal.
    triangles.retain(|triangle| {
        let [a, b, c] = triangle.map(|vertex| vertices[vertex as usize]);
        (b - a).cross(c - a) != DVec3::ZERO
    });
    (!triangles.is_empty()).then(|| TriangleMesh::new(vertices, triangles).map(Arc::new)).transpose()
}

fn meshes_of(file: &ModelFile) -> Result<Arc<[Option<Arc<TriangleMesh>>]>> {
    let mut meshes = vec![None; file.meshes.len()];
    for (index, node) in file.nodes.iter().enumerate().filter(|(_, node)| node.skin.is_none()) {
        if let Some(mesh) = node.mesh.filter(|&mesh| meshes[mesh].is_none()) {
            meshes[mesh] = triangles_of(&file.meshes[mesh])
                .map_err(|error| error.during(format_args!("the mesh of \"{}\"", file.skeleton.name(index))))?;
        }
    }
    ensure!(meshes.iter().any(Option::is_some), "it has no triangles that aren't skinned, and only those can be solid");
    Ok(meshes.into())
}

impl Solid {
    /// Puts the pieces where the actor's nodes are. Returns whether any appeared or jumped.
    fn place(&mut self, ground: &mut Terrain, actor: &Actor, matrix: DAffine3, keeps_pose: bool) -> bool {
        let kept = self.placed.as_ref().filter(|(_, pose)| keeps_pose || **pose == *actor.pose());
        if self.is_outdated || kept.is_some_and(|(placed, _)| *placed == matrix) {
            return false;
        }
        let pose = kept.map_or_else(|| Arc::new(actor.pose().clone()), |(_, pose)| pose.clone());
        let (mut matrices, mut has_jumped) = (Vec::new(), false);
        model_matrices(&self.file.skeleton, &pose, &mut matrices);
        for &(id, node) in self.pieces.iter() {
            let content = &self.file.nodes[node];
            let Some(mesh) = content.mesh.and_then(|mesh| self.meshes[mesh].as_ref()) else { continue };
            let entry = &self.file.palette[content.palette.start];
            let matrix = matrix * (matrices[entry.node] * entry.inverse_bind).as_daffine3();
            let before = ground.piece(id).and_then(Piece::mesh);
            if before.is_none_or(|before| before.matrix != matrix) {
                has_jumped |= before.is_none_or(|before| !before.matrix.abs_diff_eq(matrix, JUMP));
                let placed = PlacedMesh::new(actor.id(), node, mesh, matrix, before);
                ground.put(id, placed.map(|placed| Piece::Mesh(Arc::new(placed))));
            }
        }
        self.placed = Some((matrix, pose));
        has_jumped
    }
}

impl Terrain {
    /// Lists a solid actor under `owners` instead of `before`.
    fn change_owners(&mut self, solid: ActorId, before: &[ActorId], owners: &[ActorId]) {
        let carried = Arc::make_mut(&mut self.carried);
        for owner in before {
            carried.entry(*owner).or_default().retain(|other| *other != solid);
            if carried[owner].is_empty() {
                carried.remove(owner);
            }
        }
        for owner in owners {
            carried.entry(*owner).or_default().push(solid);
        }
    }
}

impl Solids {
    #[inline]
    pub fn note_change(&mut self, ground: &Terrain, id: ActorId) {
        if !self.all.is_empty() {
            self.stale.extend(ground.solids_of(id));
        }
    }

    /// Remembers the files that `newer` refused, when the world goes back to before that.
    pub fn keep_refusals_of(&mut self, newer: Self) {
        self.refused = newer.refused;
    }

    pub fn actors(&self) -> impl Iterator<Item = ActorId> {
        self.all.keys().copied()
    }

    pub fn snapshot_bytes(&self) -> usize {
        self.all.len() * size_of::<Solid>()
    }
}

impl World {
    /// Makes an actor's unskinned meshes part of the ground, or takes them out. They move with their nodes, and are
    /// solid whether or not they are visible. It fails if the model has no such mesh, or has a NaN vertex.
    pub fn set_solid(&mut self, id: ActorId, solid: bool) -> Result<()> {
        let file = self.animation.actor_mut(id)?.rig().file.clone();
        if !solid {
            self.remove_solid(id);
        } else if self.solids.all.get(&id).is_none_or(|known| known.is_outdated || !Arc::ptr_eq(&known.file, &file)) {
            self.build_solid(id, file)?;
            self.place_solid(id, false);
        }
        Ok(())
    }

    /// Whether an actor is [solid](Self::set_solid).
    pub fn is_solid(&self, id: ActorId) -> bool {
        self.solids.all.contains_key(&id)
    }

    /// Whether a model has a solid actor, and this version of its file has already been refused for one.
    pub(crate) fn has_refused(&self, model: ModelId, file: &Arc<ModelFile>) -> bool {
        self.solids.refused.iter().any(|refused| refused.as_ptr() == Arc::as_ptr(file))
            && self.actors_of(model).any(|actor| self.is_solid(actor))
    }

    /// Moves the meshes of the solid actors that have been changed through [`actor_mut`](Self::actor_mut), removed or
    /// restored, or whose carriers have. Every tick does this; call it to have a query meet them in their new places
    /// sooner.
    #[inline]
    pub fn update_ground(&mut self) {
        while let Some(id) = self.solids.stale.pop_first() {
            self.place_solid(id, false);
        }
    }

    /// Brings all of the ground up to date after many changes, such as a reload, and arranges it for quick queries.
    /// Boxes with a mass that the changes have buried in a mesh are put on top of it.
    pub fn settle_ground(&mut self) {
        self.solids.stale.extend(self.solids.all.keys());
        self.update_ground();
        if self.solids.have_jumped && self.tick_count() > 0 {
            self.ground.resurface_rigid_bodies();
        }
        self.ground.store.share_still_pieces();
    }

    /// Follows the poses that have just been evaluated. A pose that is changed later in each tick is followed only
    /// then, or its meshes would jump to and fro.
    pub(crate) fn follow_evaluated_solids(&mut self) {
        self.solids.stale.clear();
        self.for_each_solid(|world, id| world.place_solid(id, world.solids.all[&id].is_posed_late));
    }

    /// Follows what has moved since [`follow_evaluated_solids`](Self::follow_evaluated_solids).
    pub(crate) fn follow_finished_solids(&mut self) {
        self.for_each_solid(|world, id| {
            let is_posed_late = world.actor(id).is_ok_and(Actor::is_pose_edited);
            world.solids.all.entry(id).and_modify(|solid| solid.is_posed_late = is_posed_late);
            world.place_solid(id, !is_posed_late);
        });
    }

    fn for_each_solid(&mut self, mut job: impl FnMut(&mut Self, ActorId)) {
        let mut next = self.solids.all.keys().next().copied();
        while let Some(id) = next {
            job(self, id);
            next = self.solids.all.range((Bound::Excluded(id), Bound::Unbounded)).next().map(|(&id, _)| id);
        }
    }

    fn build_solid(&mut self, id: ActorId, file: Arc<ModelFile>) -> Result<()> {
        physics::require("a solid actor")?;
        let twin = self.solids.all.values().rev().find(|other| Arc::ptr_eq(&other.file, &file) && !other.is_outdated);
        let meshes = match twin {
            Some(twin) => twin.meshes.clone(),
            None => meshes_of(&file).map_err(|error| {
                self.solids.refused.retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(&file));
                self.solids.refused.push(Arc::downgrade(&file));
                error.during(file.path.display()).during("solid")
            })?,
        };
        self.remove_solid(id);
        let nodes = file.nodes.iter().enumerate().filter(|(_, node)| node.skin.is_none() && node.mesh.is_some());
        let pieces = nodes.map(|(index, _)| (self.ground.next_id(), index)).collect();
        let solid = Solid {
            file,
            is_outdated: false,
            meshes,
            pieces,
            placed: None,
            is_posed_late: false,
            owners: SmallVec::new(),
        };
        self.solids.all.insert(id, solid);
        Ok(())
    }

    fn remove_solid(&mut self, id: ActorId) {
        let Some(solid) = self.solids.all.remove(&id) else { return };
        self.ground.change_owners(id, &solid.owners, &[]);
        for &(piece, _) in solid.pieces.iter() {
            self.ground.put(piece, None);
        }
    }

    fn place_solid(&mut self, id: ActorId, keeps_pose: bool) {
        let Ok(file) = self.animation.actor(id).map(|actor| &actor.rig().file) else { return self.remove_solid(id) };
        if self.solids.all.get(&id).is_some_and(|solid| !Arc::ptr_eq(&solid.file, file)) {
            let file = file.clone();
            if let Err(error) = self.build_solid(id, file.clone()) {
                self.animation.warn(format!("{error}; the last good meshes stay solid"));
                self.solids.all.entry(id).and_modify(|solid| (solid.file, solid.is_outdated) = (file, true));
            }
        }
        if let (Some(solid), Ok(actor), Ok(matrix)) =
            (self.solids.all.get_mut(&id), self.animation.actor(id), self.animation.actor_matrix(id))
        {
            let owners = std::iter::once(id).chain(self.animation.carriers(actor).map(|(carrier, _)| carrier.id()));
            let owners: SmallVec<[ActorId; 2]> = owners.collect();
            if owners != solid.owners {
                self.ground.change_owners(id, &solid.owners, &owners);
                solid.owners = owners;
            }
            self.solids.have_jumped |= solid.place(&mut self.ground, actor, matrix, keeps_pose);
        }
    }
}

/// A solid actor in a saved game. Its meshes are placed again from its pose.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct SavedSolid {
    actor: ActorId,
    is_posed_late: bool,
}

impl World {
    /// The solid actors, and the id, actor and node of each of their pieces.
    pub(super) fn save_solids(&self) -> (Vec<SavedSolid>, Vec<(u64, ActorId, usize)>) {
        let Solids { all, stale: _, have_jumped: _, refused: _ } = &self.solids;
        let solids = all.iter().filter(|&(&actor, _)| self.actor(actor).is_ok());
        let pieces = solids.clone().flat_map(|(&actor, it)| it.pieces.iter().map(move |&(id, node)| (id, actor, node)));
        (solids.map(|(&actor, it)| SavedSolid { actor, is_posed_late: it.is_posed_late }).collect(), pieces.collect())
    }

    /// The id of the piece that a node of a solid actor has, making the actor solid if it isn't.
    pub(super) fn piece_of_solid(&mut self, actor: ActorId, node: usize) -> Result<Option<u64>> {
        self.set_solid(actor, true)?;
        let pieces = self.solids.all.get(&actor).map_or(&[][..], |solid| &solid.pieces);
        Ok(pieces.binary_search_by_key(&node, |&(_, node)| node).ok().map(|index| pieces[index].0))
    }

    /// Leaves only the saved actors solid, and moves their meshes to where the actors now are.
    pub(super) fn load_solids(&mut self, saved: &[SavedSolid]) {
        let saved: BTreeMap<ActorId, bool> = saved.iter().map(|solid| (solid.actor, solid.is_posed_late)).collect();
        self.for_each_solid(|world, id| match saved.get(&id) {
            Some(&is_posed_late) => {
                world.solids.all.entry(id).and_modify(|solid| solid.is_posed_late = is_posed_late);
                world.place_solid(id, false);
            }
            None => world.remove_solid(id),
        });
    }
}
