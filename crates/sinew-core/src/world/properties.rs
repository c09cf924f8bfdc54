//! An actor's properties: base values, which are set or tweened, and the animated values that clips blend over them.

use std::sync::Arc;

use glam::{DVec4, Vec4};

use super::layers::check_seconds;
use super::{Actor, mix};
use crate::animator::Animator;
use crate::animator::plan::Plan;
use crate::animator::{Ease, Progress};
use crate::asset::{Kind, Material, Model, Property, PropertyPath, Target, Value};
use crate::error::{Result, ensure};
use crate::pose::{Channel, Pose, Transform};

/// The property values of one actor.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Properties {
    /// The values that clips produced in the last tick, sorted by property.
    pub animated: Vec<(Property, Value)>,
    base: Option<Box<Base>>,
}

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
struct Base {
    /// In the order written, so that a component set later (`.x`) applies on top of a whole value set earlier.
    overrides: Vec<Override>,
    writes: u64,
    /// The rest pose with the overrides applied, if any of them targets a node's transform.
    #[serde(skip)]
    pose: Option<Pose>,
    /// While the model is being redeclared: the old version, to which the field indices in `animated` still refer.
    #[serde(skip)]
    evaluated_with: Option<Arc<Model>>,
}

/// A property's base value as set by [`Actor::set`] or [`Actor::tween`], with any tween in progress.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Override {
    /// The property path, as it was last spelled.
    pub text: Arc<str>,
    /// `None` while the model has no such property.
    #[serde(skip)]
    path: Option<PropertyPath>,
    value: Value,
    /// The start value and progress of a running tween.
    tween: Option<(Value, Progress)>,
    write: u64,
}

impl Override {
    fn now(&self) -> Value {
        self.tween.as_ref().map_or_else(
            || self.value.clone(),
            |(from, progress)| mix::between(from, &self.value, progress.amount(), true),
        )
    }

    /// Applies this override to `whole`, replacing either the value or one of its components.
    fn over(&self, whole: &Value) -> Value {
        let (part, now) = (self.path.as_ref().and_then(|path| path.component), self.now());
        match (part, whole.numbers(), now.numbers()) {
            (Some(part), Some(mut numbers), Some(new)) => {
                numbers[part] = new.x;
                whole.with_numbers(numbers)
            }
            _ => now,
        }
    }
}

impl Properties {
    fn overrides(&self) -> impl Iterator<Item = (&Override, &Target)> {
        let all = self.base.iter().flat_map(|base| &base.overrides);
        all.filter_map(|written| Some((written, &written.path.as_ref()?.target)))
    }

    /// The rest pose with the overrides applied, or `None` if no node's transform is overridden.
    pub fn base_pose(&self) -> Option<&Pose> {
        self.base.as_ref()?.pose.as_ref()
    }

    /// Every property whose value may differ from the model's default. A property may be listed twice.
    pub fn touched(&self, model: &Model) -> impl Iterator<Item = Property> {
        let set = self
            .overrides()
            .filter_map(|(_, target)| if let Target::Properties(all) = target { Some(all) } else { None });
        let with_binds = |property: Property| {
            let expressions = &model.rig.file.avatar.expressions;
            let expression = if let Property::Field(index) = property { expressions.get(index) } else { None };
            std::iter::once(property).chain(expression.into_iter().flat_map(|it| &it.binds).map(|bind| bind.0))
        };
        self.animated.iter().map(|entry| entry.0).chain(set.flatten().copied()).flat_map(with_binds)
    }

    /// Every animated value and every override's value.
    pub(super) fn values(&self) -> impl Iterator<Item = &Value> {
        self.animated.iter().map(|(_, value)| value).chain(self.overrides().map(|(written, _)| &written.value))
    }

    /// A property's current value: as animated in the last tick, or else its base value, with expressions added.
    pub fn value(&self, model: &Model, property: Property) -> Value {
        let value = match self.animated.binary_search_by_key(&property, |entry| entry.0) {
            Ok(at) => self.animated[at].1.clone(),
            Err(_) => self.base(model, property),
        };
        self.with_expressions(model, property, value)
    }

    /// A property's base value, which clips blend over: the model's default with the overrides applied.
    pub fn base(&self, model: &Model, property: Property) -> Value {
        let sets = |target: &Target| matches!(target, Target::Properties(all) if all.contains(&property));
        let overrides = self.overrides().filter(|(_, target)| sets(target));
        overrides.fold(self.default_value(model, property), |value, (written, _)| written.over(&value))
    }

    /// The model's material that a primitive currently uses, without any changes to its factors or textures.
    pub fn material<'a>(&self, model: &'a Model, node: usize, primitive: usize) -> Option<&'a Material> {
        let own = own_material(model, node, primitive)?;
        match self.value(model, Property::Material { node, primitive }) {
            Value::Text(name) if *name != own.name => {
                model.rig.file.materials.iter().find(|material| material.name == *name)
            }
            _ => Some(own),
        }
    }

    /// Whether a primitive is drawn with another material than its own.
    pub(super) fn is_swapped(&self, model: &Model, node: usize, primitive: usize) -> bool {
        self.material(model, node, primitive).map(|it| &it.name)
            != own_material(model, node, primitive).map(|it| &it.name)
    }

    fn default_value(&self, model: &Model, property: Property) -> Value {
        let file = &model.rig.file;
        let value = || match property {
            Property::Morph { node, target } => {
                Some(Value::Number(f64::from(*file.nodes.get(node)?.morph_weights.get(target)?)))
            }
            Property::Visible { node } => Some(Value::Bool(file.nodes.get(node)?.visible)),
            Property::Material { node, primitive } => Some(own_material(model, node, primitive)?.name.as_str().into()),
            Property::Factor { node, primitive, factor } => {
                let numbers = self.material(model, node, primitive)?.factors[factor as usize].as_dvec4();
                Some(match factor.width() {
                    1 => Value::Number(numbers.x),
                    3 => Value::Vec3(numbers.truncate()),
                    _ => Value::Vec4(numbers),
                })
            }
            Property::Texture { node, primitive, slot } => {
                let texture = self.material(model, node, primitive)?.textures[slot as usize]?.texture;
                Some(file.textures[texture].name.as_str().into())
            }
            Property::TextureTransform { node, primitive, slot } => {
                let used = self.material(model, node, primitive)?.textures[slot as usize];
                Some(used.map_or(Vec4::new(1.0, 1.0, 0.0, 0.0), |used| used.scale_and_offset()).into())
            }
            Property::Field(index) => Some(model.fields.get(index)?.default.clone()),
        };
        value().unwrap_or_default()
    }

    /// Computes the animated values. Properties are sorted, so a material is swapped before its factors and textures
    /// take their defaults from it.
    #[inline]
    pub(super) fn evaluate(&mut self, plan: &Plan, animator: &Animator, model: &Model, list: &mut Vec<Property>) {
        self.animated.clear();
        mix::list_animated(plan, animator, list);
        for &property in &*list {
            let value = mix::value(plan, animator, model, property, self.base(model, property));
            self.animated.push((property, value));
        }
    }

    /// Resolves the overrides' paths again in a new version of the model.
    pub(super) fn follow(&mut self, old: &Arc<Model>, model: &Model) {
        if self.animated.iter().any(|entry| matches!(entry.0, Property::Field(_))) {
            self.base.get_or_insert_default().evaluated_with.get_or_insert_with(|| old.clone());
        }
        for written in self.base.iter_mut().flat_map(|base| &mut base.overrides) {
            let fits =
                |path: &PropertyPath| written.value == Value::Absent || path.kind.accept(model, &written.value).is_ok();
            written.path = model.property(&written.text).ok().filter(fits);
        }
        self.rebuild_pose(model);
    }

    /// Drops the overrides and animated fields that the new model lacks, and renumbers the remaining fields.
    pub(super) fn drop_undeclared(&mut self, model: &Model) {
        let Some(base) = &mut self.base else { return };
        base.overrides.retain(|written| written.path.is_some());
        let Some(old) = base.evaluated_with.take() else { return };
        let renumbered = |index: usize| {
            let was = old.fields.get(index)?;
            model
                .fields
                .iter()
                .position(|field| (&field.component, &field.name, field.kind) == (&was.component, &was.name, was.kind))
        };
        self.animated.retain_mut(|(property, _)| match property {
            Property::Field(index) => renumbered(*index).map(|new| *index = new).is_some(),
            _ => true,
        });
        self.animated.sort_by_key(|entry| entry.0);
    }

    fn rebuild_pose(&mut self, model: &Model) {
        let mut spare = self.base.as_mut().and_then(|base| base.pose.take());
        let mut pose = None;
        for (written, target) in self.overrides() {
            let &Target::Joint { node, channel } = target else { continue };
            let pose = pose.get_or_insert_with(|| {
                let mut pose = spare.take().unwrap_or_default();
                pose.copy_from(&model.rig.rest);
                pose
            });
            write_channel(pose, node, channel, &written.over(&read_channel(pose.get(node), channel)));
        }
        if let Some(base) = &mut self.base {
            base.pose = pose;
        }
    }
}

fn own_material(model: &Model, node: usize, primitive: usize) -> Option<&Material> {
    let file = &model.rig.file;
    file.materials.get(file.meshes[file.nodes.get(node)?.mesh?].primitives.get(primitive)?.material)
}

fn read_channel(transform: Transform, channel: Channel) -> Value {
    match channel {
        Channel::Translation => Value::Vec3(transform.translation.as_dvec3()),
        Channel::Rotation => Value::Quat(transform.rotation.as_dquat()),
        Channel::Scale => Value::Vec3(transform.scale.as_dvec3()),
    }
}

fn write_channel(pose: &mut Pose, node: usize, channel: Channel, value: &Value) {
    let (mut transform, numbers) = (pose.get(node), value.numbers().unwrap_or(DVec4::W).as_vec4());
    match channel {
        Channel::Translation => transform.translation = numbers.truncate(),
        Channel::Rotation => transform.rotation = glam::Quat::from_vec4(numbers),
        Channel::Scale => transform.scale = numbers.truncate(),
    }
    pose.set(node, transform);
}

impl Actor {
    /// The current value of a property, such as `Face@Morph.smile`.
    pub fn get(&self, path: &str) -> Result<Value> {
        Ok(self.get_resolved(&self.resolve(path)?))
    }

    pub(super) fn get_resolved(&self, path: &PropertyPath) -> Value {
        let pose = if matches!(path.target, Target::Joint { .. }) { self.pose() } else { &self.pose };
        self.read(path, pose, |property| self.properties.value(&self.model, property))
    }

    /// Sets a property's base value, which clips blend over. [`Value::Absent`] restores the model's default.
    pub fn set(&mut self, path: &str, value: impl Into<Value>) -> Result<()> {
        self.tween(path, value, 0.0, Ease::Linear)
    }

    /// Tweens a property's base value to `to` over `seconds`. Repeating the call while that tween runs changes nothing.
    pub fn tween(&mut self, text: &str, to: impl Into<Value>, seconds: f64, ease: Ease) -> Result<()> {
        check_seconds(seconds)?;
        let (path, to) = (self.resolve(text)?, to.into());
        if to == Value::Absent {
            ensure!(seconds == 0.0, "property \"{text}\": a tween needs a value to go to");
            return self.set_override(text, None);
        }
        let value =
            path.kind.accept(&self.model, &to).map_err(|error| error.during(format_args!("property \"{text}\"")))?;
        let old = self.find_override(&path);
        let under_way = |old: &Override| {
            old.tween.as_ref().is_some_and(|(_, progress)| (progress.seconds, progress.ease) == (seconds, ease))
        };
        if old.is_some_and(|old| old.value == value && under_way(old)) {
            return Ok(());
        }
        let from = || self.read(&path, self.base_pose(), |property| self.properties.base(&self.model, property));
        let tween = (seconds > 0.0).then(|| (from(), Progress::new(seconds, ease)));
        let text: Arc<str> = old.filter(|old| *old.text == *text).map_or_else(|| text.into(), |old| old.text.clone());
        let base = self.properties.base.get_or_insert_default();
        base.writes += 1;
        let written = Override { text: text.clone(), path: Some(path), value, tween, write: base.writes };
        self.set_override(&text, Some(written))
    }

    /// A copy of the override for a property path, if its base value has been set.
    pub fn override_at(&self, path: &str) -> Result<Option<Override>> {
        Ok(self.find_override(&self.resolve(path)?).cloned())
    }

    /// Restores an override that [`override_at`](Self::override_at) returned. `None` removes the path's override.
    pub fn set_override(&mut self, path: &str, written: Option<Override>) -> Result<()> {
        let path = self.resolve(path)?;
        let overrides = &mut self.properties.base.get_or_insert_default().overrides;
        overrides.retain(|old| old.path.as_ref() != Some(&path));
        if let Some(written) = written {
            let index = overrides.partition_point(|other| other.write < written.write);
            overrides.insert(index, Override { path: Some(path.clone()), ..written });
        }
        if let Target::Joint { node, channel } = path.target {
            self.keep_present_pose();
            self.properties.rebuild_pose(&self.model);
            // Write the value into the pose so that it reads back at once, unless a playing clip animates the channel.
            let mut clips = self.animator.playbacks().flat_map(|playback| playback.voices.weighted_clips());
            if self.palette.is_none() || !clips.any(|(_, clip)| clip.animation.packed.keys_channel(node, channel)) {
                drop(clips);
                let value = read_channel(self.base_pose().get(node), channel);
                write_channel(self.present_pose_mut(), node, channel, &value);
            }
        }
        Ok(())
    }

    pub(super) fn advance_tweens(&mut self, dt: f64) {
        let Some(base) = &mut self.properties.base else { return };
        let mut moves_a_node = false;
        for written in &mut base.overrides {
            let Some((_, progress)) = &mut written.tween else { continue };
            progress.advance(dt);
            written.tween.take_if(|(_, progress)| progress.is_complete());
            moves_a_node |= matches!(written.path, Some(PropertyPath { target: Target::Joint { .. }, .. }));
        }
        if moves_a_node {
            self.properties.rebuild_pose(&self.model);
        }
    }

    /// Resolves a property path, reusing the result from an override with the same spelling.
    fn resolve(&self, text: &str) -> Result<PropertyPath> {
        let known = self.properties.overrides().find(|(written, _)| *written.text == *text);
        known.and_then(|(written, _)| written.path.clone()).map_or_else(|| self.model.property(text), Ok)
    }

    fn find_override(&self, path: &PropertyPath) -> Option<&Override> {
        self.properties.overrides().map(|(written, _)| written).find(|written| written.path.as_ref() == Some(path))
    }

    fn read(&self, path: &PropertyPath, pose: &Pose, value_of: impl Fn(Property) -> Value) -> Value {
        let whole = match &path.target {
            Target::Joint { node, channel } => read_channel(pose.get(*node), *channel),
            Target::Properties(all) => value_of(all[0]),
        };
        match (path.component, whole.numbers()) {
            (Some(part), Some(numbers)) if path.kind == Kind::Number => Value::Number(numbers[part]),
            _ => whole,
        }
    }
}
