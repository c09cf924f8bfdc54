//! Saved games. [`sinew_core::saved`] describes the format.
//!
//! Loading has two steps, so that a script can run an actor's behavior in between. First each member of the save's
//! [`Cast`] is found by name, or spawned. Then [`World::load_state`] overwrites the state of them all.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sinew_core::error::{Error, Result};
use sinew_core::saved::SavedGame;
use sinew_core::world::{Loader, Saver};
use sinew_core::{ActorId, PlaybackId};

use crate::controller::Controllers;
use crate::ground::SavedGround;
use crate::input::SavedInput;
use crate::physics::{Bodies, SavedBodies};
use crate::sound::SavedEmitter;
use crate::{Camera, SavedModel, World};

/// The actors of a saved game, with their models.
#[derive(Debug, Serialize, Deserialize)]
pub struct Cast {
    /// The models that the actors have.
    pub models: Vec<SavedModel>,
    /// Each actor's name and the index of its model, oldest first.
    pub actors: Vec<(Arc<str>, usize)>,
}

impl Cast {
    /// Reads the cast of a save.
    pub fn read(loader: &mut Loader<'_>) -> Result<Self> {
        loader.get("cast")
    }

    /// Finds or spawns one of the [`actors`](Self::actors), and gives it its model.
    pub fn spawn(&self, world: &mut World, (name, model): &(Arc<str>, usize)) -> Result<ActorId> {
        let model =
            self.models.get(*model).ok_or_else(|| Error::new("the saved game is damaged: a model is missing"))?;
        let live = world.find(name);
        let instead = live.and_then(|id| Some(world.actor(id).ok()?.model()));
        let model = world.find_saved_model(model, instead)?;
        match live {
            Some(id) => world.set_model(id, model).map(|()| id),
            None => world.spawn(name, model),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Surroundings {
    bodies: SavedBodies,
    controllers: Controllers,
    input: SavedInput,
    sounds: Vec<SavedEmitter>,
    camera: Camera,
}

impl World {
    /// Saves the game: the clock, every actor, the ground, the camera and the sounds. Call it between ticks. Models and
    /// clips are only named.
    pub fn save_game(&self) -> Result<Vec<u8>> {
        self.begin_save(Path::new(""), &[])?.finish()
    }

    /// Carries on from a [saved game](Self::save_game), with the same results as if the game had never stopped. If it
    /// fails, nothing has changed.
    ///
    /// Run the game's set-up first: it declares clips, blend spaces, slots and state machines, which a save doesn't
    /// hold. Handles to actors, layers, modifiers, hitboxes and boxes stay valid if the save has one of the same name.
    /// Ask a layer for its playback again. Skinning matrices come with the next tick.
    pub fn load_game(&mut self, bytes: &[u8]) -> Result<()> {
        let save = SavedGame::read(bytes)?;
        let (mut loader, mut loaded) = (Loader::new(&save, Path::new("")), self.clone());
        let cast = Cast::read(&mut loader)?;
        cast.actors.iter().try_for_each(|actor| cast.spawn(&mut loaded, actor).map(drop))?;
        loaded.load_state(&mut loader, &[])?;
        *self = loaded;
        Ok(())
    }

    /// Writes the world to a save that the caller can add sections to. See [`Saver::new`] for the arguments.
    pub fn begin_save(&self, folder: &Path, setup_playbacks: &[PlaybackId]) -> Result<Saver> {
        let Self {
            animation,
            bodies,
            controllers,
            input,
            camera,
            // Methods of the world save these.
            sources: _,
            ground: _,
            solids: _,
            sounds: _,
            // Set-up supplies this.
            assets: _,
            // Each tick starts these afresh.
            drawings: _,
            hits: _,
            has_collided: _,
        } = self;
        let (mut cast, mut numbers) = (Cast { models: Vec::new(), actors: Vec::new() }, BTreeMap::new());
        for actor in self.actors() {
            let number = *numbers.entry(actor.model()).or_insert(cast.models.len());
            if number == cast.models.len() {
                let blame = |error: Error| error.during(format_args!("the actor \"{}\" can't be saved", actor.name()));
                cast.models.push(self.saved_model(actor.model()).map_err(blame)?);
            }
            cast.actors.push((actor.shared_name(), number));
        }
        let surroundings = Surroundings {
            bodies: bodies.save(&self.ground),
            controllers: controllers.clone(),
            input: input.save(),
            sounds: self.save_sounds(),
            camera: camera.clone(),
        };
        let mut saver = Saver::new(animation, folder, setup_playbacks)?;
        saver.put("cast", &cast)?;
        self.save_ground(&mut saver)?;
        saver.put("surroundings", &surroundings)?;
        Ok(saver)
    }

    /// Takes on the state in a save, once its [`Cast`] has been spawned. See [`Loader::load_actors`].
    pub fn load_state(&mut self, loader: &mut Loader<'_>, setup_playbacks: &[PlaybackId]) -> Result<()> {
        self.settle();
        self.load_pieces(loader)?;
        loader.load_actors(&mut self.animation, setup_playbacks)?;
        self.load_ground(loader.get::<SavedGround>("ground")?);
        let Surroundings { bodies, controllers, input, sounds, camera } = loader.get("surroundings")?;
        (self.bodies, self.controllers, self.camera) = (Bodies::load(bodies, &self.ground), controllers, camera);
        (self.drawings, self.hits) = Default::default();
        self.input.load(input);
        self.load_sounds(sounds);
        Ok(())
    }
}
