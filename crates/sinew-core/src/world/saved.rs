//! Writing a world's actors to a [saved game](crate::saved), and putting them back.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::tick::Clock;
use super::{Actor, AnimationWorld, Lod, SupportId};
use crate::animator::{PlaybackId, PlaybackStatus};
use crate::asset::Model;
use crate::error::{Error, Result, ensure};
use crate::saved::{self, Context, Loading, SavedGame, Saving, damaged};

/// What tells whether the node and property indices of a saved actor still mean the same.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Layout {
    nodes: usize,
    checksum: u32,
}

impl Layout {
    fn of(model: &Model) -> Self {
        let (file, mut hasher) = (&model.rig.file, crc32fast::Hasher::new());
        for (index, node) in file.nodes.iter().enumerate() {
            let (parent, rest) =
                (file.skeleton.parent(index).map_or(0, |parent| parent + 1), model.rig.rest.get(index));
            let primitives = node.mesh.map_or(0, |mesh| file.meshes[mesh].primitives.len());
            let counts = [parent, primitives, node.morph_weights.len()].map(|count| (count as u32).to_le_bytes());
            hasher.update(file.skeleton.name(index).as_bytes());
            hasher.update(counts.as_flattened());
            let numbers =
                [&rest.translation.to_array()[..], &rest.rotation.to_array(), &rest.scale.to_array()].concat();
            numbers.iter().for_each(|number| hasher.update(&number.to_le_bytes()));
        }
        for field in &model.fields {
            hasher.update(format!("{}.{} {:?}", field.component, field.name, field.kind).as_bytes());
        }
        Self { nodes: file.skeleton.len(), checksum: hasher.finalize() }
    }
}

#[derive(Serialize, Deserialize)]
struct Overview {
    clock: Clock,
    #[serde(default)]
    lod: Lod,
    #[serde(default)]
    viewer: glam::DVec3,
    layouts: Vec<Layout>,
    /// Each actor's name and the index of its layout, in the order of the section `actors`.
    actors: Vec<(Arc<str>, usize)>,
}

/// An actor's skinning matrices are not saved, only whether it has any. They are laid out again in the next tick.
pub(super) mod has_ticked {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::world::PaletteRef;

    pub fn serialize<S: Serializer>(palette: &Option<PaletteRef>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bool(palette.is_some())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PaletteRef>, D::Error> {
        Ok(bool::deserialize(deserializer)?.then_some(PaletteRef { offset: 0, stride: 1 }))
    }
}

/// Writes a saved game, section by section.
pub struct Saver {
    world: AnimationWorld,
    context: Context,
    count: u8,
    sections: Vec<u8>,
}

impl Saver {
    /// Starts a save with the actors of `world`. Paths are written relative to `folder`. `setup_playbacks` are those
    /// that set-up has started, in order, and will start again before the save is loaded.
    pub fn new(world: &AnimationWorld, folder: &Path, setup_playbacks: &[PlaybackId]) -> Result<Self> {
        let mut world = world.clone();
        world.settle();
        world.actors.iter_mut().for_each(Actor::store_present_pose);
        let AnimationWorld {
            clock,
            lod,
            viewer,
            actors: _,
            // Set-up supplies these.
            settings: _,
            models: _,
            slot_settings: _,
            known_slot_actors: _,
            release_timer: _,
            // These follow from the actors.
            indices: _,
            names: _,
            batches: _,
            palettes: _,
            had_followers: _,
            last_id: _,
            joints: _,
            attached: _,
            frames: _,
            hit_shape_owners: _,
            ragdoll_owners: _,
            needed_poses: _,
            // `finish` writes the statuses that are still needed.
            final_statuses: _,
            // These are news for the game that is running now.
            events_of_removed_actors: _,
            state_changes: _,
            warnings: _,
        } = &world;
        let mut saving = Saving { folder: folder.into(), ..Saving::default() };
        saving.setup_playbacks.extend(setup_playbacks.iter().cloned());
        let mut overview = Overview {
            clock: clock.clone(),
            lod: lod.clone(),
            viewer: *viewer,
            layouts: Vec::new(),
            actors: Vec::new(),
        };
        let mut numbers = FxHashMap::default();
        for actor in world.actors() {
            let number = *numbers.entry(Arc::as_ptr(&actor.model)).or_insert_with(|| {
                overview.layouts.push(Layout::of(&actor.model));
                overview.layouts.len() - 1
            });
            overview.actors.push((actor.name.clone(), number));
            saving.rigs.entry(actor.rig().id()).or_insert(number);
            saving.actors.insert(actor.id, actor.name.clone());
        }
        let context = Context { saving: Some(saving), loading: None };
        let mut saver = Self { world: AnimationWorld::default(), context, count: 0, sections: Vec::new() };
        saver.put("setup_playbacks", &setup_playbacks)?;
        saver.put("overview", &overview)?;
        saver.put("actors", &Vec::from_iter(world.actors()))?;
        Ok(Self { world, ..saver })
    }

    /// Adds a section.
    pub fn put(&mut self, name: &str, content: &impl Serialize) -> Result<()> {
        self.count += 1;
        let written = self.context.lend(|| {
            ciborium::into_writer(name, &mut self.sections)?;
            ciborium::into_writer(content, &mut self.sections)
        });
        written.map_err(|error| Error::new(format!("the game can't be saved: {error}")))
    }

    /// The bytes of the save.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        let written = self.context.saving.iter().flat_map(|saving| &saving.playbacks);
        let ended = written.filter(|id| self.world.playback(id).is_none());
        let statuses: Vec<_> = ended.map(|id| (id.clone(), self.world.status(id))).collect();
        self.put("ended_playbacks", &statuses)?;
        Ok(saved::write(self.count, &self.sections))
    }
}

/// Reads a saved game, section by section. A handle can be read once [`load_actors`](Self::load_actors) has run.
pub struct Loader<'a> {
    save: &'a SavedGame,
    context: Context,
}

impl<'a> Loader<'a> {
    /// Starts to read a save, whose paths are relative to `folder`.
    pub fn new(save: &'a SavedGame, folder: &Path) -> Self {
        let loading = Loading { folder: folder.into(), ..Loading::default() };
        Self { save, context: Context { saving: None, loading: Some(loading) } }
    }

    fn loading(&mut self) -> &mut Loading {
        self.context.loading.get_or_insert_default()
    }

    /// Whether the save has a section.
    pub fn has(&self, name: &str) -> bool {
        self.save.sections.tree(name).is_some()
    }

    /// Reads a section.
    pub fn get<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let tree =
            self.save.sections.tree(name).ok_or_else(|| damaged(format_args!("it has no section \"{name}\"")))?;
        self.read(tree).map_err(|error| damaged(error.during(name)))
    }

    fn read<T: DeserializeOwned>(&mut self, tree: &ciborium::Value) -> Result<T> {
        self.context.lend(|| tree.deserialized()).map_err(|ciborium::value::Error::Custom(why)| Error::new(why))
    }

    /// Says which id a part of the ground has now, for the feet and controllers that stood on it.
    pub fn rename_support(&mut self, saved: SupportId, now: SupportId) {
        self.loading().supports.insert(saved.0, now.0);
    }

    /// Gives `world` the save's clock, and each actor the state of its namesake in the save. The world must have an
    /// actor of each saved name, with its model; its other actors are removed. A saved playback that set-up started
    /// takes its handle from `setup_playbacks`. If this fails the world is left half loaded, so use a clone.
    pub fn load_actors(&mut self, world: &mut AnimationWorld, setup_playbacks: &[PlaybackId]) -> Result<()> {
        let Overview { clock, lod, viewer, layouts, actors } = self.get("overview")?;
        let trees = self.save.sections.tree("actors").and_then(ciborium::Value::as_array);
        let trees = trees.filter(|trees| trees.len() == actors.len()).ok_or_else(|| damaged("actors are missing"))?;
        if !clock.is_sound() || actors.iter().any(|&(_, layout)| layout >= layouts.len()) {
            return Err(damaged("its overview contradicts itself"));
        }
        world.settle();
        let (loading, mut known_layouts, mut found) = (self.loading(), FxHashMap::default(), Vec::new());
        for (name, number) in actors {
            let id = world.find(&name).ok_or_else(|| damaged(format_args!("the actor \"{name}\" has no model")))?;
            let live = world.actor(id)?;
            let layout = *known_layouts.entry(Arc::as_ptr(&live.model)).or_insert_with(|| Layout::of(&live.model));
            if layout == layouts[number] {
                loading.unchanged_rigs.insert(number, live.rig().clone());
            }
            loading.layers.extend(live.layers().iter().map(|layer| ((id, layer.id.name().into()), layer.id.clone())));
            loading.actors.insert(name, id);
            found.push((id, layouts[number].nodes, layout == layouts[number]));
        }
        for id in setup_playbacks {
            loading.setup_playbacks.entry(id.layer().clone()).or_default().push(id.clone());
        }
        let unsaved = world.actors().filter(|actor| !loading.actors.contains_key(&actor.name));
        for id in Vec::from_iter(unsaved.map(Actor::id)) {
            world.remove(id)?;
        }
        self.get::<Vec<PlaybackId>>("setup_playbacks")?;

        (world.batches, world.clock, world.lod, world.viewer) = (None, clock, lod, viewer);
        (world.palettes, world.attached, world.events_of_removed_actors, world.state_changes) = Default::default();
        world.ragdoll_owners.clear();
        let mut attachments = Vec::new();
        for ((id, nodes, is_same_rig), tree) in found.into_iter().zip(trees) {
            let live = &mut world.actors[world.indices[&id]];
            (self.loading().model, self.loading().nodes) = (Some(live.model.clone()), nodes);
            let blame = |error: Error| damaged(error.during(format_args!("the actor \"{}\"", live.name)));
            let mut actor: Actor = self.read(tree).map_err(blame)?;
            actor.playbacks_outdated = std::mem::take(&mut self.loading().has_edited_clips);
            let mut next_id = || {
                world.last_id += 1;
                world.last_id
            };
            actor.hit_shapes_after_load(live, &mut world.hit_shape_owners, &mut next_id);
            actor.modifiers_after_load(live, &mut next_id);
            let machines = actor.layers().iter().filter(|layer| layer.machine.is_some());
            let machines = Vec::from_iter(machines.map(|layer| layer.id.clone()));
            actor.after_load(live, is_same_rig).map_err(blame)?;
            for lost in actor.layers().iter().filter(|layer| layer.machine.is_none() && machines.contains(&layer.id)) {
                let (layer, actor) = (lost.id.name(), &actor.name);
                world.warnings.push(format!(
                    "the saved game has a state machine on the layer \"{layer}\" of \"{actor}\", but set-up makes none"
                ));
            }
            attachments.extend(actor.attachment.take().map(|attachment| (id, attachment)));
            world.ragdoll_owners.extend(actor.ragdoll().map(|_| id));
            *live = actor;
            world.adopt_file_modifiers(world.indices[&id]);
        }
        self.loading().model = None;
        for (id, attachment) in attachments {
            let carrier = world.actor(attachment.parent).map_err(damaged)?;
            if carrier.id == id || world.carriers(carrier).any(|(above, _)| above.id == id) {
                return Err(damaged("an actor carries itself"));
            }
            world.attached.insert((attachment.parent, id));
            world.actors[world.indices[&id]].attachment = Some(attachment);
        }
        for (id, status) in self.get::<Vec<(PlaybackId, PlaybackStatus)>>("ended_playbacks")? {
            world.final_statuses.insert(&id, status);
        }
        world.pose_changed_rigs();
        Ok(())
    }
}

impl Actor {
    /// Rebuilds what a save leaves out. `live` is the actor that this one replaces.
    fn after_load(&mut self, live: &Self, is_same_rig: bool) -> Result<()> {
        ensure!((self.id, &self.name) == (live.id, &live.name), "it has another actor's name");
        (self.model_id, self.model) = (live.model_id, live.model.clone());
        self.playbacks_outdated |= !self.animator.after_load(&self.model, &live.animator)?;
        self.properties.follow(&self.model, &self.model);
        self.properties.drop_undeclared(&self.model);
        self.pacing.after_load(&live.pacing);
        self.find_root();
        self.follow_legs();
        self.resolve_limits();
        self.check_loaded_ragdoll();
        if !is_same_rig {
            // The saved rig is gone. An empty one plays its part, so that the actor changes rig as in a reload.
            (self.model, self.pose) = (saved::no_model(), saved::no_rig().rest.clone());
            self.bind(live.model.clone());
        }
        self.settle();
        Ok(())
    }
}
