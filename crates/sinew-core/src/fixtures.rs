//! A character for tests, made in memory.

use std::sync::Arc;

use crate::asset::edit::tests::human::PLAIN;
use crate::asset::{ClipData, FileClip, Rig};
use crate::{Actor, ActorId, AnimationWorld, FlatGround, LayerId, Model, ModelId, ModelOptions, RotationMode};

/// A humanoid. Its clips "walk", "run" and "wave" are one second of walking, and "idle" is four seconds of nothing.
pub fn model() -> Model {
    let mut file = PLAIN.file();
    file.clips.push(ClipData { name: "idle".into(), duration: 4.0, ..ClipData::default() }.into());
    file.clips
        .extend(["walk", "run", "wave"].map(|name| FileClip::from(ClipData { name: name.into(), ..PLAIN.walk() })));
    let rig = Rig::new(Arc::new(file.analysed()), RotationMode::default());
    Model::new(Arc::new(rig), ModelOptions::default()).unwrap()
}

/// A world with one actor of [`model`].
pub struct Hero {
    pub world: AnimationWorld,
    pub model: ModelId,
    pub id: ActorId,
    pub base: LayerId,
}

impl Hero {
    pub fn new() -> Self {
        let mut world = AnimationWorld::default();
        let model = world.add_model(model());
        let id = world.spawn("hero", model).unwrap();
        Self { base: world.actor(id).unwrap().base_layer(), world, model, id }
    }

    pub fn actor(&self) -> &Actor {
        self.world.actor(self.id).unwrap()
    }

    pub fn step(&mut self, dt: f64) {
        self.world.step(dt, &FlatGround);
    }
}
