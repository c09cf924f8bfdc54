//! Planted feet: their options, and what they keep between ticks.

use std::sync::Arc;

use glam::DVec3;
use smallvec::SmallVec;

use super::body::Body;
use super::foot::Foot;
use crate::animator::{ActorId, Amount};
use crate::asset::{Legs, NodeKey, Rig};
use crate::error::{Error, Location, Result, ensure};
use crate::options;
use crate::world::{Actor, AnimationWorld, NodePath};

const MAX_FEET: usize = 64;
const MAX_JOINTS: usize = 256;

options! {
    /// Options for planted feet. A rig with legs needs none.
    pub struct FeetOptions {
        /// The ankles or paws, each at the end of its leg. By default, those that the rig was found to have.
        feet: Vec<NodePath>,
        /// The node that is raised and lowered. By default a humanoid's hips, or the lowest that all legs hang from.
        hips: NodePath,
        /// How many joints above each foot turn. By default a humanoid's two, or up to three, skipping twist bones.
        joints: usize,
        /// Whether a foot that is down is held in place. True by default.
        lock: bool,
        /// How strongly the feet are planted, from 0 to 1. By default 1.
        weight: Amount,
    }
}

/// The nodes that were chosen for an actor's legs. Whatever is `None` is found from the rig.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct LegNodes {
    /// The ankles or paws.
    pub feet: Option<Vec<NodeKey>>,
    /// The node that is raised and lowered.
    pub hips: Option<NodeKey>,
    /// How many joints above each foot turn.
    pub joints: Option<usize>,
}

/// An actor's planted feet.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Feet {
    /// Whether a foot that is down is held in place.
    pub lock: bool,
    /// The script line that declared the feet.
    pub source: Option<Location>,
    pub(super) weight: Amount,
    /// A weight that a tool forces on the pose, from 0 to 1. Scripts still read [`weight`](Self::weight).
    #[serde(skip)]
    pub held_weight: Option<f32>,
    /// False for the feet that a stride brings with it.
    pub(super) is_declared: bool,
    pub(super) is_airborne: bool,
    /// `None` if a new version of the model has lost the legs.
    #[serde(skip)]
    pub(super) legs: Option<Arc<Legs>>,
    pub(super) body: Body,
    /// One for each leg. Empty when the feet are to start afresh.
    pub(super) states: SmallVec<[Foot; 2]>,
    nodes: Arc<LegNodes>,
    /// The rig that `legs` was measured on.
    #[serde(skip, default = "crate::saved::no_rig")]
    rig: Arc<Rig>,
}

impl LegNodes {
    fn measure(&self, rig: &Rig) -> Result<Arc<Legs>> {
        if *self == Self::default() {
            return rig.legs().cloned();
        }
        let find = |node: &NodeKey| node.index(rig).map_or_else(|| rig.skeleton().find(node.name()), Ok);
        let ankles: Vec<usize> = match &self.feet {
            Some(feet) => feet.iter().map(find).collect::<Result<_>>()?,
            None if rig.file.anatomy.feet.is_empty() => return rig.legs().cloned(),
            None => rig.file.anatomy.feet.iter().map(|foot| foot.ankle).collect(),
        };
        ensure!(!ankles.is_empty(), "the option \"feet\" must list the feet, or be left out");
        ensure!(ankles.len() <= MAX_FEET, "an actor has at most {MAX_FEET} feet");
        for (index, &ankle) in ankles.iter().enumerate() {
            ensure!(!ankles[..index].contains(&ankle), "\"{}\" is listed twice", rig.skeleton().name(ankle));
        }
        if let Some(joints) = self.joints {
            ensure!((1..=MAX_JOINTS).contains(&joints), "joints is from 1 to {MAX_JOINTS}, not {joints}");
        }
        let legs = Legs::new(&rig.file, &ankles, self.hips.as_ref().map(find).transpose()?, self.joints)?;
        // A crowd is quicker if it shares one copy.
        Ok(rig.legs().ok().filter(|own| ***own == legs).cloned().unwrap_or_else(|| Arc::new(legs)))
    }
}

impl Feet {
    /// Feet with the default options, which do nothing on a rig with no legs.
    pub(super) fn implied(rig: &Arc<Rig>) -> Box<Self> {
        Box::new(Self {
            lock: true,
            source: None,
            weight: Amount::Number(1.0),
            held_weight: None,
            is_declared: false,
            is_airborne: false,
            legs: rig.legs().ok().cloned(),
            body: Body::default(),
            states: SmallVec::new(),
            nodes: Arc::default(),
            rig: rig.clone(),
        })
    }

    /// How strongly the feet are planted: a number from 0 to 1, or a slot.
    pub fn weight(&self) -> &Amount {
        &self.weight
    }

    /// The nodes that the options chose.
    pub fn nodes(&self) -> &LegNodes {
        &self.nodes
    }

    /// The node of each ankle or paw.
    pub fn ankles(&self) -> impl Iterator<Item = usize> {
        self.legs.iter().flat_map(|legs| legs.legs.iter().map(|leg| legs.links.node(leg.ankle)))
    }

    /// The node that is raised and lowered, unless a new version of the model has lost the legs.
    pub fn hips(&self) -> Option<usize> {
        self.legs.as_ref().map(|legs| legs.links.node(legs.hips))
    }

    /// The rise of the ground under the body for each metre of travel. It is 0 in the air, and at a standstill.
    pub(super) fn grade(&self) -> f64 {
        let (speed, size) = (self.body.velocity.length(), self.legs.as_ref().map_or(1.0, |legs| legs.size.into()));
        if self.states.is_empty() { 0.0 } else { self.body.climb_rate() * speed / (speed * speed + 0.05 * size * size) }
    }

    /// The actor's horizontal velocity over what it stands on, in the last tick.
    pub(super) fn ground_velocity(&self) -> Option<DVec3> {
        self.body.last_velocity.filter(|_| !self.states.is_empty())
    }

    pub(super) fn restarted(mut self: Box<Self>) -> Box<Self> {
        self.states.clear();
        self
    }

    pub(super) fn footprint(&self) -> usize {
        size_of::<Self>() + if self.states.spilled() { size_of_val(&self.states[..]) } else { 0 }
    }
}

impl Actor {
    /// The actor's planted feet, if they have been declared.
    pub fn feet(&self) -> Option<&Feet> {
        self.locomotion.as_ref()?.feet.as_deref().filter(|feet| feet.is_declared)
    }

    /// Borrows the planted feet to change them. Fails if the actor has none.
    pub fn feet_mut(&mut self) -> Result<&mut Feet> {
        let feet = self.locomotion.as_mut().and_then(|locomotion| locomotion.feet.as_deref_mut());
        feet.filter(|feet| feet.is_declared).ok_or_else(|| Error::new("the feet have been removed"))
    }

    /// Sets how strongly the feet are planted.
    pub fn set_feet_weight(&mut self, weight: Amount) -> Result<()> {
        weight.check(&self.model)?;
        self.feet_mut()?.weight = weight;
        Ok(())
    }

    /// Chooses the nodes of the planted feet. If that changes the legs, the feet start afresh.
    pub fn set_leg_nodes(&mut self, nodes: LegNodes) -> Result<()> {
        let legs = Some(nodes.measure(&self.model.rig)?);
        let feet = self.feet_mut()?;
        if feet.legs != legs {
            feet.states.clear();
        }
        (feet.nodes, feet.legs) = (Arc::new(nodes), legs);
        Ok(())
    }

    /// Gives the feet back to the animation. A stride goes on planting them, with the default options.
    pub fn remove_feet(&mut self) {
        let Some(locomotion) = &mut self.locomotion else { return };
        if locomotion.stride.is_none() {
            locomotion.feet = None;
        } else if locomotion.feet.as_ref().is_none_or(|feet| feet.is_declared) {
            locomotion.feet = Some(Feet::implied(&self.model.rig));
        }
    }

    /// Says whether the actor is in the air. While it is, its feet let go of the ground. A controller calls this.
    pub fn set_airborne(&mut self, is_airborne: bool) {
        if let Some(feet) = self.locomotion.as_mut().and_then(|locomotion| locomotion.feet.as_mut()) {
            feet.is_airborne = is_airborne;
        }
    }

    /// Measures the legs again, for use when the rig changes. Feet that are down stay where they are.
    pub(in crate::world) fn follow_legs(&mut self) {
        let Some(feet) = self.locomotion.as_mut().and_then(|locomotion| locomotion.feet.as_mut()) else { return };
        if !Arc::ptr_eq(&feet.rig, &self.model.rig) {
            (feet.rig, feet.legs) = (self.model.rig.clone(), feet.nodes.measure(&self.model.rig).ok());
            if feet.legs.as_ref().is_none_or(|legs| legs.legs.len() != feet.states.len()) {
                feet.states.clear();
            }
        }
    }

    /// The name, weight and source line of the stride and the feet, for each that moves `node`.
    pub(in crate::world) fn explain_legs(&self, node: usize) -> Vec<(&'static str, f64, Option<&Location>)> {
        let Some(locomotion) = &self.locomotion else { return Vec::new() };
        let Some((feet, legs)) = locomotion.feet.as_ref().and_then(|feet| Some((feet, feet.legs.as_ref()?))) else {
            return Vec::new();
        };
        let in_spine = legs.spine.iter().any(|&link| legs.links.node(link) == node);
        let stride = locomotion.stride.as_ref().filter(|_| in_spine || legs.moves(node));
        let stride = stride.map(|stride| ("stride", self.present_weight(stride.weight()), stride.source.as_ref()));
        let feet = (feet.is_declared && legs.moves(node)).then(|| {
            ("feet", feet.held_weight.map_or(self.present_weight(&feet.weight), f64::from), feet.source.as_ref())
        });
        stride.into_iter().chain(feet).collect()
    }

    /// The present value of a weight, from 0 to 1.
    pub fn present_weight(&self, weight: &Amount) -> f64 {
        self.animator.slots.amount(weight).clamp(0.0, 1.0)
    }
}

impl AnimationWorld {
    /// Plants an actor's feet on the ground, in place of any feet that it had. Options that are not given take their
    /// defaults. If any is invalid, nothing changes.
    pub fn plant(&mut self, actor: ActorId, options: &FeetOptions) -> Result<()> {
        self.actor_mut(actor)?.plant(options).map_err(|error| error.during("feet"))
    }
}

impl Actor {
    fn plant(&mut self, options: &FeetOptions) -> Result<()> {
        let rig = &self.model.rig;
        let feet = options.feet.as_ref().map(|feet| feet.iter().map(|foot| foot.find(rig)).collect());
        let hips = options.hips.as_ref().map(|hips| hips.find(rig));
        let nodes = LegNodes { feet: feet.transpose()?, hips: hips.transpose()?, joints: options.joints };
        let weight = options.weight.clone().unwrap_or(Amount::Number(1.0));
        weight.check(&self.model)?;
        nodes.measure(rig)?;
        let feet = self.locomotion.get_or_insert_default().feet.get_or_insert_with(|| Feet::implied(rig));
        (feet.is_declared, feet.lock, feet.weight) = (true, options.lock.unwrap_or(true), weight);
        self.set_leg_nodes(nodes)
    }
}
