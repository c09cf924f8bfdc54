//! What one actor did over a run.

use std::sync::Arc;

use glam::{DMat3, DVec3, Quat};
use sinew_core::asset::{ClipData, Keys, ModelFile, Property, PropertyTrack, Value, edit};
use sinew_core::error::{Result, ensure};
use sinew_core::exact::ExactSum;
use sinew_core::pose::{Channel, JointTrack, Skeleton, Transform};
use sinew_core::world::Actor;
use sinew_import::glb::Figure;
use sinew_stage::World;

use super::looks::MaterialHistory;
use super::series::Series;

/// Shear below this share of an actor's scale gives no warning.
const SHEAR_TOLERANCE: f64 = 1e-3;

/// Nodes are numbered as in a [`Figure`]: the actor itself is 0, and its model's nodes follow.
pub(super) struct Take {
    name: Arc<str>,
    file: Arc<ModelFile>,
    nodes: Vec<NodeTake>,
    /// The actor's world transform in its first frame.
    placement: Option<Transform>,
    /// The time of the last frame in which the actor existed.
    seen: Option<f32>,
    looks: MaterialHistory,
    is_sheared: bool,
}

#[derive(Clone, Default)]
struct NodeTake {
    translation: Series<3>,
    rotation: Series<4>,
    scale: Series<3>,
    morphs: Vec<Series<1>>,
    /// Each change, from time 0.
    visible: Vec<(f32, Value)>,
}

impl NodeTake {
    fn push(&mut self, time: f32, transform: Transform) -> usize {
        let turn = transform.rotation;
        let flips = self.rotation.last().is_some_and(|last| Quat::from_array(last).exact_dot(turn) < 0.0);
        self.translation.push(time, transform.translation.into())
            + self.rotation.push(time, if flips { -turn } else { turn }.into())
            + self.scale.push(time, transform.scale.into())
    }

    fn show(&mut self, time: f32, visible: Value) {
        if self.visible.last().is_none_or(|(_, last)| *last != visible) {
            self.visible.push((if self.visible.is_empty() { 0.0 } else { time }, visible));
        }
    }

    fn vanish(&mut self, time: f32, switch: f32) {
        self.scale.push(time, [0.0; 3]);
        self.show(switch, false.into());
    }
}

/// The time for a visibility switch: halfway between two frames, so that rounding can't put a frame on the wrong side.
fn switch_time(before: Option<f32>, time: f32) -> f32 {
    before.map_or(time, |before| before.midpoint(time))
}

impl Take {
    pub fn new(actor: &Actor) -> Self {
        let file = actor.rig().file.clone();
        let morphs = std::iter::once(0).chain(file.nodes.iter().map(|node| node.morph_weights.len()));
        Self {
            name: actor.shared_name(),
            nodes: morphs
                .map(|count| NodeTake { morphs: vec![Series::default(); count], ..NodeTake::default() })
                .collect(),
            placement: None,
            seen: None,
            looks: MaterialHistory::new(actor),
            is_sheared: false,
            file,
        }
    }

    pub fn starting_bytes(actor: &Actor) -> usize {
        actor.pose().len() * size_of::<NodeTake>()
    }

    /// Whether the actor has this take's model.
    pub fn fits(&self, actor: &Actor) -> bool {
        let (own, other) = (&self.file, &actor.rig().file);
        let morphs = |file: &ModelFile| file.nodes.iter().map(|node| node.morph_weights.len()).collect::<Vec<_>>();
        Arc::ptr_eq(own, other)
            || (own.path == other.path && own.skeleton.rest() == other.skeleton.rest() && morphs(own) == morphs(other))
    }

    /// Adds the frame at `time`; `before` is the previous frame's time. Returns the number of bytes added.
    pub fn add(&mut self, world: &World, actor: &Actor, before: Option<f32>, time: f32) -> Result<usize> {
        self.file = actor.rig().file.clone();
        let placement = self.placement_of(world, actor);
        self.placement.get_or_insert(placement);
        if let Some(before) = before.filter(|_| self.seen != before) {
            self.nodes[0].vanish(before, before);
        }
        let mut bytes = self.looks.add(actor, self.seen.replace(time), time);

        let value = |property| actor.property(property);
        let switch = switch_time(before, time);
        for (index, take) in self.nodes.iter_mut().enumerate() {
            let node = index.checked_sub(1);
            let local = node.map_or(placement, |node| actor.pose().get(node));
            let mut finite = local.translation.is_finite() && local.rotation.is_finite() && local.scale.is_finite();
            bytes += take.push(time, local);
            take.show(switch, node.map_or(world.is_shown(actor).into(), |node| value(Property::Visible { node })));
            for (target, series) in take.morphs.iter_mut().enumerate() {
                let weight = value(Property::Morph { node: index - 1, target }).numbers().unwrap_or_default().x as f32;
                finite &= weight.is_finite();
                bytes += series.push(time, [weight]);
            }
            ensure!(finite, "at {time} s the pose of actor \"{}\" is too large for 32-bit numbers", self.name);
        }
        Ok(bytes)
    }

    /// An actor that was not in the frame shrinks to nothing, which hides it in every viewer.
    pub fn end_frame(&mut self, before: Option<f32>, time: f32) {
        if self.seen != Some(time) {
            self.nodes[0].vanish(time, switch_time(before, time));
        }
    }

    fn placement_of(&mut self, world: &World, actor: &Actor) -> Transform {
        let (matrix, rotation) = world.frame(actor);
        let stretch = DMat3::from_quat(rotation).transpose() * matrix.matrix3;
        let scale = DVec3::new(stretch.x_axis.x, stretch.y_axis.y, stretch.z_axis.z);
        let allowed = scale.abs().max_element() * SHEAR_TOLERANCE;
        self.is_sheared |= !stretch.abs_diff_eq(DMat3::from_diagonal(scale), allowed);
        Transform { translation: matrix.translation.as_vec3(), rotation: rotation.as_quat(), scale: scale.as_vec3() }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let problems = [
            (
                self.looks.changes_otherwise,
                "its materials change in more than their numbers and colours; the rest is baked as it was at first",
            ),
            (self.is_sheared, "what it is attached to shears it, which glTF can't hold"),
        ];
        problems.into_iter().filter(|(has, _)| *has).map(|(_, problem)| format!("actor \"{}\": {problem}", self.name))
    }

    pub fn finish(self, duration: f32, metres: f32) -> Figure {
        let own = &self.file.skeleton;
        let below = (0..own.len()).map(|node| {
            (own.name(node).to_owned(), Some(own.parent(node).map_or(0, |parent| parent + 1)), own.rest()[node])
        });
        let placement = self.placement.unwrap_or(Transform::IDENTITY);
        let skeleton = Skeleton::new(std::iter::once((self.name.to_string(), None, placement)).chain(below));

        let mut clip = ClipData { duration, ..ClipData::default() };
        for (node, take) in self.nodes.into_iter().enumerate() {
            let rest = skeleton.rest()[node];
            let curves = [
                // The actor's translation is always kept, so that the clip has a channel even if nothing moves.
                (Channel::Translation, take.translation.curve((node > 0).then(|| rest.translation.into()))),
                (Channel::Rotation, take.rotation.curve(Some(rest.rotation.into()))),
                (Channel::Scale, take.scale.curve(Some(rest.scale.into()))),
            ];
            let track =
                |(channel, curve): (_, Option<_>)| Some(JointTrack { node, channel, component: None, curve: curve? });
            clip.joints.extend(curves.into_iter().filter_map(track));

            let morphs = take.morphs.into_iter().enumerate().filter_map(|(target, series)| {
                let curve = series.curve(Some([self.file.nodes[node - 1].morph_weights[target]]))?;
                Some((Property::Morph { node, target }, Keys::Numbers(curve)))
            });
            let visibility = (Property::Visible { node }, Keys::Held(take.visible.into()));
            let tracks =
                morphs.chain([visibility]).map(|(property, keys)| PropertyTrack { property, component: None, keys });
            clip.properties.extend(tracks);
        }
        let materials = self.looks.finish(&mut clip.properties);
        let radii = Vec::from_iter(std::iter::once(0.0).chain(edit::skin_radii(&self.file)));
        Figure { clip: edit::reduce(&clip, &skeleton, &radii, metres), skeleton, file: self.file, materials }
    }
}
