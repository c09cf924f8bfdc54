//! Models as actors use them: a file's shared, immutable data, plus what a script has declared about it.
//!
//! A `Rig` is a model file prepared for animation. A [`Model`] adds declarations to a rig: [`Clip`]s, blend spaces,
//! slots (named parameters) and components (custom properties). `declarations` holds the options as they were given,
//! and the other files check them and build the results. Declarations are kept, so that they can be applied again when
//! the file is reloaded.

mod animation;
mod avatar;
mod blend;
mod clip;
mod database;
mod declarations;
mod frame_rate;
mod full_body;
mod gait;
mod legs;
mod limits;
mod memory;
mod originals;
mod path;
mod recipe;
mod rig;
mod rounded_path;
mod scatter;
mod slot;
mod source;
mod steps;
#[cfg(test)]
mod tests;
mod tracks;
mod travel;

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) use animation::Animation;
pub use animation::widen;
pub use blend::{Blend, Child, Layout};
pub use clip::Clip;
pub(crate) use clip::{Edge, Extraction, Side};
pub use database::{
    Coverage, Database, DatabaseEntry, DatabaseOptions, FEATURES, FeatureWeights, FilePatterns, SpeedBand, Tuning,
};
pub(crate) use database::{PoseFeatures, RootState, Spot, Stretch, features, turned};
pub use declarations::{
    Additive, BlendBy, BlendChild, BlendOptions, ClipEvent, ClipOptions, ClipRootMotion, ClipSource, Declaration,
    Declarations, Looping, Mirror, ModelOptions, SlotBinding, SlotOptions, Space, Track, TrackInterpolation,
};
pub(crate) use gait::Stance;
pub(crate) use legs::{Leg, Legs, contact_height};
pub use limits::LimitOptions;
pub use path::PropertyPath;
pub(crate) use path::{Kind, Target};
pub use recipe::ClipLibrary;
pub use rig::{NodeKey, Rig};
pub(crate) use slot::{Binding, Reach};
pub use slot::{Slot, slots_from_json};
pub(super) use source::next_serial;
pub use steps::Footfall;
pub use travel::Travel;

use super::{Expression, Value};
use crate::error::{Error, Location, Result, bail, ensure};

const MAX_DECLARATIONS: usize = 4096;
const MAX_BLEND_DEPTH: usize = 16;
/// The most clips and blend spaces in one blend tree, counting each as often as it appears.
const MAX_BLEND_SIZE: usize = 4096;

/// A file's nodes, meshes and clips, with the clips, blend spaces, slots and components declared for it.
#[derive(Clone, Debug)]
pub struct Model {
    /// The file's data, prepared for animation.
    pub rig: Arc<Rig>,
    /// The options that the file was loaded with.
    pub options: ModelOptions,
    /// The slots, in the order they were declared. An index into this list identifies a slot.
    pub slots: Vec<Arc<Slot>>,
    /// The bindings of all slots, sorted by slot.
    pub(crate) bindings: Vec<Binding>,
    /// The weights of the file's expressions, and then the fields of all declared components.
    pub fields: Vec<Field>,
    slot_indices: FxHashMap<Arc<str>, usize>,
    motions: IndexMap<Arc<str>, Motion, FxBuildHasher>,
    has_databases: bool,
    declared: Declarations,
}

/// Something that can be played: a clip, a blend space or a database.
#[derive(Clone, Debug)]
pub enum Motion {
    /// A clip.
    Clip(Arc<Clip>),
    /// A blend space.
    Blend(Arc<Blend>),
    /// A motion matching database.
    Database(Arc<Database>),
}

/// One field of a declared component.
#[derive(Clone, Debug)]
pub struct Field {
    /// The component's name.
    pub component: String,
    /// The field's name. A nested field has dots in its name.
    pub(crate) name: String,
    /// The type of value that the field holds.
    pub(crate) kind: Kind,
    /// The value until something sets or animates the field.
    pub(crate) default: Value,
}

impl Motion {
    /// The name of the clip or blend space.
    pub(crate) fn name(&self) -> &Arc<str> {
        match self {
            Self::Clip(clip) => &clip.name,
            Self::Blend(blend) => &blend.name,
            Self::Database(database) => &database.name,
        }
    }
}

impl Model {
    /// Creates a model with only the declarations that its file contains.
    pub fn new(rig: Arc<Rig>, options: ModelOptions) -> Result<Self> {
        let file = rig.file.clone();
        let (slots, bindings) = Default::default();
        let weight = |expression: &Expression| Field {
            component: Expression::COMPONENT.to_owned(),
            name: expression.name.clone(),
            kind: Kind::Number,
            default: Value::Number(0.0),
        };
        let fields = file.avatar.expressions.iter().map(weight).collect();
        let mut model = Self {
            rig,
            options,
            slots,
            bindings,
            fields,
            slot_indices: FxHashMap::default(),
            motions: IndexMap::default(),
            has_databases: false,
            declared: Declarations::default(),
        };
        let add_context = |error: Error| error.during("extras.sinew.slots").in_file(&file.path);
        for (name, options) in
            file.slots.as_ref().map(slots_from_json).transpose().map_err(add_context)?.unwrap_or_default()
        {
            model
                .declare_slot(&name, &options, None)
                .map_err(|error| add_context(error.during(format_args!("slot \"{name}\""))))?;
        }
        Ok(model)
    }

    /// Creates a model with the same declarations on another version of the file.
    pub fn redeclared(&self, library: Option<&dyn ClipLibrary>, rig: Arc<Rig>, options: ModelOptions) -> Result<Self> {
        let mut model = Self::new(rig, options)?;
        let failures = self.declared.repeat(|name, declaration| model.declare(library, name, declaration.clone()));
        failures.into_iter().next().map_or(Ok(model), |(.., error)| Err(error))
    }

    /// Creates a model with the same declarations, apart from those of one clip or blend space.
    pub(crate) fn without_motion(&self, library: Option<&dyn ClipLibrary>, name: &str) -> Result<Self> {
        let noun = match self.motion(name)? {
            Motion::Clip(_) => Declaration::Clip(Box::default()).noun(),
            Motion::Blend(_) => Declaration::Blend(BlendOptions::default()).noun(),
            Motion::Database(_) => Declaration::Database(Box::default()).noun(),
        };
        let mut rest = self.clone();
        rest.declared.remove(noun, name.to_owned());
        let model = rest.redeclared(library, self.rig.clone(), self.options.clone());
        model.map_err(|error| error.during(format_args!("\"{name}\" is still needed")))
    }

    /// Merges `given` over the earlier options for `name`. Returns `None` if that would change nothing.
    pub(crate) fn merged(&self, name: &str, given: &Declaration) -> Option<Declaration> {
        self.declared.merged(name, given)
    }

    /// Adds a declaration, or replaces the declaration of that name and kind. On failure the model is unchanged.
    pub fn declare(&mut self, library: Option<&dyn ClipLibrary>, name: &str, declaration: Declaration) -> Result<()> {
        let has_room = self.declared.len() < MAX_DECLARATIONS || self.declared.has(declaration.noun(), name);
        ensure!(has_room, "a model has at most {MAX_DECLARATIONS} declarations");
        let outcome = match &declaration {
            Declaration::Clip(options) => self.declare_clip(library, name, options),
            Declaration::Blend(options) => self.declare_blend(name, options),
            Declaration::Database(options) => self.declare_database(library, name, options),
            Declaration::Slot(options, source) => self.declare_slot(name, options, source.clone()),
            Declaration::Component(fields) => self.declare_component(name, fields),
        };
        outcome.map_err(|error| error.during(format_args!("{} \"{name}\"", declaration.noun())))?;
        self.declared.insert(name, declaration);
        Ok(())
    }

    /// Each humanoid role, such as `left_hand`, with its node's path. `None` if the model is not a humanoid.
    pub fn humanoid(&self) -> Option<impl Iterator<Item = (&str, String)>> {
        let (skeleton, anatomy) = (self.rig.skeleton(), &self.rig.file.anatomy);
        anatomy.is_humanoid.then(|| anatomy.roles.iter().map(|(role, node)| (role.as_str(), skeleton.path(*node))))
    }

    /// The node paths of the model's ankles or paws. A humanoid's left foot comes first.
    pub fn feet(&self) -> impl Iterator<Item = String> {
        self.rig.file.anatomy.feet.iter().map(|foot| self.rig.skeleton().path(foot.ankle))
    }

    /// The names of the model's nodes, parents first.
    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.rig.skeleton().names().iter().map(String::as_str)
    }

    /// The names of the file's clips, followed by those of the declared clips.
    pub fn clip_names(&self) -> impl Iterator<Item = &str> {
        let declared = self.motions.iter().filter(|(_, motion)| matches!(motion, Motion::Clip(_)));
        let declared = declared.map(|(name, _)| &**name).filter(|name| self.file_clip_index(name).is_none());
        self.rig.file.clips.iter().map(|clip| clip.name.as_str()).chain(declared)
    }

    /// The clip with this name. `AnimN` is the file's N-th clip, from 0.
    pub fn clip(&self, name: &str) -> Result<Arc<Clip>> {
        match self.find_motion(name)? {
            Some(Motion::Clip(clip)) => Ok(clip),
            Some(Motion::Blend(_)) => bail!("\"{name}\" is a blend space, not a clip"),
            Some(Motion::Database(_)) => bail!("\"{name}\" is a database, not a clip"),
            None => Err(Error::unknown("clip", name, self.clip_names())),
        }
    }

    /// The clip, blend space or database with this name. The error suggests similar names.
    pub fn motion(&self, name: &str) -> Result<Motion> {
        let declared = self.motions.iter().filter(|(_, motion)| !matches!(motion, Motion::Clip(_)));
        let names = || self.clip_names().chain(declared.map(|(name, _)| &**name));
        self.find_motion(name)?.ok_or_else(|| Error::unknown("clip", name, names()))
    }

    /// Whether a clip or blend space has been declared with this name. The file's undeclared clips don't count.
    pub fn declares_clip(&self, name: &str) -> bool {
        self.motions.contains_key(name)
    }

    /// Whether a blend space has this name.
    pub fn has_blend(&self, name: &str) -> bool {
        matches!(self.motions.get(name), Some(Motion::Blend(_)))
    }

    /// The blend spaces, in the order they were declared.
    pub fn blends(&self) -> impl Iterator<Item = &Arc<Blend>> {
        self.motions.values().filter_map(|motion| if let Motion::Blend(blend) = motion { Some(blend) } else { None })
    }

    /// The motion matching databases, in the order they were declared.
    pub fn databases(&self) -> impl Iterator<Item = &Arc<Database>> {
        self.motions.values().filter_map(|motion| if let Motion::Database(it) = motion { Some(it) } else { None })
    }

    #[inline]
    pub(crate) fn has_databases(&self) -> bool {
        self.has_databases
    }

    /// The index of the slot with this name.
    pub fn find_slot(&self, name: &str) -> Option<usize> {
        self.slot_indices.get(name).copied()
    }

    /// Like [`find_slot`](Self::find_slot), with an error that suggests similar names.
    pub fn slot_index(&self, name: &str) -> Result<usize> {
        self.find_slot(name).ok_or_else(|| Error::unknown("slot", name, self.slots.iter().map(|slot| &slot.name)))
    }

    /// The length in seconds of the clip with this name. Unlike [`clip`](Self::clip), this doesn't prepare the clip for
    /// playback, so it suits a list of all clips.
    pub fn clip_duration(&self, name: &str) -> Option<f64> {
        match self.declared_motion(name) {
            Some(Motion::Clip(clip)) => Some(clip.duration()),
            Some(_) => None,
            None => self.rig.file.find_clip(name).map(|clip| widen(clip.duration)),
        }
    }

    fn declared_motion(&self, name: &str) -> Option<&Motion> {
        self.motions.get(name).or_else(|| self.motions.get(self.own_name(name)?))
    }

    fn find_motion(&self, name: &str) -> Result<Option<Motion>> {
        match self.declared_motion(name) {
            Some(motion) => Ok(Some(motion.clone())),
            None => self.file_clip_index(name).map(|index| self.rig.file_clip(index).map(Motion::Clip)).transpose(),
        }
    }

    /// The file's name for a clip, where `name` may be an alias such as `Anim0`.
    fn own_name(&self, name: &str) -> Option<&str> {
        self.rig.file.find_clip(name).map(|clip| clip.name.as_str())
    }

    fn file_clip_index(&self, name: &str) -> Option<usize> {
        let data = self.rig.file.find_clip(name)?;
        self.rig.file.clips.iter().position(|clip| std::ptr::eq(clip, data))
    }

    fn declare_clip(&mut self, library: Option<&dyn ClipLibrary>, name: &str, options: &ClipOptions) -> Result<()> {
        ensure!(!matches!(self.motions.get(name), Some(Motion::Blend(_))), "a blend space has that name");
        ensure!(!matches!(self.motions.get(name), Some(Motion::Database(_))), "a database has that name");
        let clip = Arc::new(Clip::declare(self, library, self.own_name(name).unwrap_or(name), options)?);
        // A database has its own versions of its clips, so it is made again from the new one.
        let users = self.databases().filter(|database| database.clip_names().any(|own| *own == *clip.name));
        let users: Vec<_> = users
            .filter_map(|database| Some((database.name.clone(), self.declared.database(&database.name)?)))
            .collect();
        let before = (!users.is_empty()).then(|| self.motions.clone());
        self.motions.insert(clip.name.clone(), Motion::Clip(clip));
        let outcome = users.into_iter().try_for_each(|(name, options)| {
            self.declare_database(library, &name, &options)
                .map_err(|error| error.during(format_args!("database \"{name}\"")))
        });
        outcome.inspect_err(|_| self.motions = before.unwrap_or_default())
    }

    fn declare_database(
        &mut self,
        library: Option<&dyn ClipLibrary>,
        name: &str,
        options: &DatabaseOptions,
    ) -> Result<()> {
        ensure!(self.clip_duration(name).is_none(), "a clip has that name");
        ensure!(!self.has_blend(name), "a blend space has that name");
        let database = Arc::new(Database::declare(self, library, name, options)?);
        self.motions.insert(name.into(), Motion::Database(database));
        self.has_databases = true;
        Ok(())
    }

    fn declare_blend(&mut self, name: &str, options: &BlendOptions) -> Result<()> {
        ensure!(self.clip_duration(name).is_none(), "a clip has that name");
        ensure!(!matches!(self.motions.get(name), Some(Motion::Database(_))), "a database has that name");
        let blend = Arc::new(Blend::declare(self, name, options)?);
        let old = self.motions.insert(name.into(), Motion::Blend(blend.clone()));
        // An updated blend space may be nested in others, so check their sizes too.
        let affected = if old.is_none() { vec![&blend] } else { self.blends().collect() };
        let outcome = affected.into_iter().try_for_each(|blend| self.measure_blend(blend, 1, &mut 0));
        outcome.inspect_err(|_| match old {
            Some(old) => drop(self.motions.insert(name.into(), old)),
            None => drop(self.motions.pop()),
        })
    }

    fn measure_blend(&self, blend: &Blend, depth: usize, size: &mut usize) -> Result<()> {
        ensure!(
            depth <= MAX_BLEND_DEPTH,
            "blend spaces nest at most {MAX_BLEND_DEPTH} deep, and none may contain itself"
        );
        *size += blend.children.len();
        ensure!(*size <= MAX_BLEND_SIZE, "a blend space holds at most {MAX_BLEND_SIZE} clips, nested ones included");
        blend.children.iter().try_for_each(|child| match self.motions.get(child.name.as_str()) {
            Some(Motion::Blend(child)) => self.measure_blend(child, depth + 1, size),
            _ => Ok(()),
        })
    }

    fn declare_slot(&mut self, name: &str, given: &SlotOptions, source: Option<Location>) -> Result<()> {
        let from_file = self.rig.file.slots.as_ref().filter(|_| self.find_slot(name).is_some());
        let from_file = from_file.map(slots_from_json).transpose()?.unwrap_or_default();
        let mut options = from_file.into_iter().find(|slot| slot.0 == name).map(|slot| slot.1).unwrap_or_default();
        options.merge(given);

        let slot = Arc::new(Slot::declare(name, &options, source)?);
        let index = self.find_slot(name).unwrap_or(self.slots.len());
        let declare = |(number, binding)| {
            Binding::declare(self, index, binding).map_err(|error| error.during(format_args!("binding {number}")))
        };
        let bindings = (1..).zip(options.bindings.iter().flatten()).map(declare).collect::<Result<Vec<_>>>()?;
        self.slot_indices.insert(slot.name.clone(), index);
        self.slots.splice(index..self.slots.len().min(index + 1), [slot]);
        let [start, end] = [index, index + 1].map(|slot| self.bindings.partition_point(|binding| binding.slot < slot));
        self.bindings.splice(start..end, bindings);
        Ok(())
    }

    fn declare_component(&mut self, component: &str, fields: &[(String, Value)]) -> Result<()> {
        ensure!(!path::BUILT_IN_COMPONENTS.contains(&component), "that component is built in");
        ensure!(!component.is_empty() && !component.contains(['.', '@']), "its name can't be empty or hold . or @");
        let known = self.fields.iter().enumerate().filter(|(_, field)| field.component == component);
        let mut indices: FxHashMap<String, usize> = known.map(|(index, field)| (field.name.clone(), index)).collect();
        let field = |(name, default): &(String, Value)| {
            let Some(kind) = Kind::of(default) else { bail!("field \"{name}\" needs a default, which gives its type") };
            let default = kind.accept(self, default).map_err(|error| error.during(format_args!("field \"{name}\"")))?;
            Ok(Field { component: component.to_owned(), name: name.clone(), kind, default })
        };
        for field in fields.iter().map(field).collect::<Result<Vec<_>>>()? {
            let index = *indices.entry(field.name.clone()).or_insert(self.fields.len());
            match self.fields.get_mut(index) {
                Some(known) => *known = field,
                None => self.fields.push(field),
            }
        }
        Ok(())
    }
}
