//! The weights of layers and modifiers as the user has held, muted and soloed them. They change only the pose.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sinew_core::animator::{ActorId, Amount};
use sinew_core::error::{Location, Result};
use sinew_core::world::Actor;
use sinew_stage::World;

/// Something that has a weight, by a name that survives reloads and restarts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weighted {
    Layer(Arc<str>),
    Feet,
    /// The modifier's kind and name, as in `aim look`.
    Modifier(Arc<str>),
}

/// One weight of an actor, as the script has it.
pub(super) struct Weight<'a> {
    pub of: Weighted,
    pub amount: &'a Amount,
    pub value: f64,
    pub source: Option<&'a Location>,
}

pub(super) enum WeightEdit {
    Hold(f32),
    ToggleMute,
    ToggleSolo,
}

/// What the user has done to one actor's weights.
#[derive(Default)]
pub(super) struct Mixer {
    pub held: BTreeMap<Weighted, f32>,
    pub muted: BTreeSet<Weighted>,
    pub soloed: BTreeSet<Weighted>,
}

/// Each actor's mixer, by the actor's name. An emptied mixer stays, since `actor:restore` may bring held weights back.
#[derive(Default)]
pub(super) struct Weights(BTreeMap<Arc<str>, Mixer>);

impl Weighted {
    pub fn name(&self) -> &str {
        match self {
            Self::Layer(name) | Self::Modifier(name) => name,
            Self::Feet => "feet",
        }
    }

    pub fn is_layer(&self) -> bool {
        matches!(self, Self::Layer(_))
    }
}

/// An actor's weights, in the order that they apply.
pub(super) fn weights_of(actor: &Actor) -> Vec<Weight<'_>> {
    let layers = actor.layers().iter().map(|layer| Weight {
        of: Weighted::Layer(layer.id.name().into()),
        amount: layer.weight.target(),
        value: layer.weight.now(actor.slots()),
        source: None,
    });
    let feet = actor.feet().map(|feet| (Weighted::Feet, feet.weight(), feet.source.as_ref()));
    let modifiers = actor.modifiers().iter();
    let modifiers = modifiers.map(|it| (Weighted::Modifier(it.kind().key(&it.name)), &it.weight, it.source.as_ref()));
    let others = feet.into_iter().chain(modifiers);
    layers
        .chain(others.map(|(of, amount, source)| Weight { of, amount, value: actor.present_weight(amount), source }))
        .collect()
}

impl Mixer {
    pub fn is_empty(&self) -> bool {
        self.held.is_empty() && self.muted.is_empty() && self.soloed.is_empty()
    }

    /// The weight to force on each of `weights`, if any. A soloed layer silences all else, and a soloed modifier only
    /// the other modifiers, since it needs a pose to work on.
    pub fn forced(&self, weights: &[Weight<'_>]) -> Vec<Option<f32>> {
        let soloed = || weights.iter().map(|weight| &weight.of).filter(|of| self.soloed.contains(of));
        let (has_solo, has_solo_layer) = (soloed().next().is_some(), soloed().any(Weighted::is_layer));
        let forced = |Weight { of, .. }: &Weight<'_>| {
            let is_left_out = !self.soloed.contains(of) && if of.is_layer() { has_solo_layer } else { has_solo };
            if is_left_out || self.muted.contains(of) { Some(0.0) } else { self.held.get(of).copied() }
        };
        weights.iter().map(forced).collect()
    }

    fn apply(&self, world: &mut World, id: ActorId) -> Result<()> {
        let actor = world.actor(id)?;
        let mut forced = self.forced(&weights_of(actor)).into_iter();
        let layers: Vec<_> = actor.layers().iter().map(|layer| layer.id.clone()).collect();
        let modifiers: Vec<_> = actor.modifiers().iter().map(|modifier| modifier.id).collect();
        for layer in &layers {
            world.layer_mut(layer)?.held_weight = forced.next().flatten();
        }
        if let Ok(feet) = world.actor_mut(id)?.feet_mut() {
            feet.held_weight = forced.next().flatten();
        }
        for modifier in modifiers {
            world.modifier_mut(modifier)?.held_weight = forced.next().flatten();
        }
        Ok(())
    }
}

impl Weights {
    pub fn is_empty(&self) -> bool {
        self.0.values().all(Mixer::is_empty)
    }

    pub fn of(&self, actor: &Actor) -> Option<&Mixer> {
        self.0.get(actor.name())
    }

    pub fn edit(&mut self, actor: &Actor, weighted: Weighted, edit: WeightEdit) {
        let mixer = self.0.entry(actor.shared_name()).or_default();
        match edit {
            WeightEdit::Hold(weight) => _ = mixer.held.insert(weighted, weight.clamp(0.0, 1.0)),
            WeightEdit::ToggleMute => mixer.muted = &mixer.muted ^ &BTreeSet::from([weighted]),
            WeightEdit::ToggleSolo => mixer.soloed = &mixer.soloed ^ &BTreeSet::from([weighted]),
        }
    }

    pub fn clear(&mut self) {
        self.0.values_mut().for_each(|mixer| *mixer = Mixer::default());
    }

    pub fn apply(&self, world: &mut World) {
        for (actor, mixer) in &self.0 {
            if let Some(actor) = world.find(actor) {
                drop(mixer.apply(world, actor));
            }
        }
    }
}
