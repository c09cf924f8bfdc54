//! The Lua API, with one file for each type that scripts see. A binding converts its arguments, makes one call to the
//! world and converts the result back.
//!
//! A type is declared as a list of [`Member`](class::Member)s, which `class` turns into a metatable. `objects` keeps
//! one Lua object for each actor, layer and so on. A write that set-up may make goes through a
//! [`Field`](super::setup::Field), so that a reload can compare or undo it. `shortcut` has fast paths for the few calls
//! that crowds make on every tick.

mod actor;
mod block;
mod camera;
mod class;
mod clip;
mod colliders;
mod controller;
mod database;
mod declared;
#[cfg(test)]
mod definitions;
mod draw;
mod feet;
mod ground;
mod hitbox;
mod hurtbox;
mod input;
mod layer;
mod limit;
mod lod;
mod machine;
mod machine_spec;
mod model;
mod modifier;
mod node;
mod objects;
mod play_options;
mod playback;
mod ragdoll;
mod reach;
mod saved;
mod shortcut;
mod sinew;
mod sound;
mod spawn;
mod stride;
mod subscription;
mod values;

use std::path::Path;

use mlua::{MultiValue, Table};

pub(super) use actor::{actor_object, is_actor, read_actor};
pub(super) use feet::module as feet_module;
pub(super) use hitbox::deliver_hits;
pub(super) use machine::module as machine_module;
pub(super) use machine_spec::read as read_machine;
pub(super) use node::path as read_node_path;
pub(super) use objects::Objects;
pub(super) use playback::{FIELDS as PLAYBACK_FIELDS, event_table};
pub(super) use saved::{SavedObject, anchor_actor, reset_field};
pub(super) use sinew::instead_of_module;
pub(super) use sound::FIELDS as EMITTER_FIELDS;

use super::Cx;
use super::vm::beside_caller;
use crate::script::Result;

/// Makes fresh globals that have `sinew` and the functions that the embedder added.
pub(super) fn globals(cx: Cx<'_>, root: &Path) -> Result<Table> {
    let globals = cx.vm().fresh_globals(root)?;
    globals.raw_set("sinew", sinew::table(cx)?)?;
    for (name, function) in cx.host_functions.borrow().clone() {
        let key = name.clone();
        let call =
            move |lua: &mlua::Lua, arguments: MultiValue| Cx::enter(lua, |cx| function.call(cx, &name, &arguments));
        globals.raw_set(key, cx.lua.create_function(call)?)?;
    }
    Ok(globals)
}

/// The members of the type or namespace with this name, each with whether it is a function.
pub(super) fn members_of(name: &str) -> Vec<(String, bool)> {
    let members = described_types().into_iter().find(|described| described.0 == name).map(|described| described.1);
    members.into_iter().flatten().map(|(name, is_function)| (name.to_owned(), is_function)).collect()
}

/// A type's name in the editor's definitions, its members with whether each is a function, and how many arguments each
/// method takes.
type Described = (&'static str, Vec<(&'static str, bool)>, Vec<(&'static str, usize)>);

fn described_types() -> Vec<Described> {
    use class::{Class, Member, names};
    fn described<T>(name: &'static str, members: &[Member<T>]) -> Described {
        let listed = names(members).zip(members.iter().map(Member::is_function));
        (name, listed.collect(), members.iter().filter_map(Member::arity).collect())
    }
    fn of<C: Class>() -> Described {
        described(C::NAME, C::MEMBERS)
    }
    vec![
        described("sinew", sinew::MEMBERS),
        described("input", input::MEMBERS),
        described("draw", draw::MEMBERS),
        of::<actor::Actor>(),
        of::<block::Block>(),
        of::<camera::Camera>(),
        of::<hitbox::Hitbox>(),
        of::<hurtbox::Hurtbox>(),
        of::<clip::Clip>(),
        of::<controller::Controller>(),
        of::<database::Database>(),
        of::<declared::Blend>(),
        of::<declared::Slot>(),
        of::<declared::Component>(),
        of::<sinew_core::animator::LayerId>(),
        of::<machine::Machine>(),
        of::<sinew_core::world::ModelId>(),
        of::<limit::Limit>(),
        of::<modifier::Ik>(),
        of::<modifier::Reach>(),
        of::<reach::Targets>(),
        of::<modifier::Aim>(),
        of::<modifier::Spring>(),
        of::<modifier::Constraint>(),
        of::<feet::Feet>(),
        of::<ragdoll::Ragdoll>(),
        of::<stride::Stride>(),
        of::<node::Node>(),
        of::<sinew_core::animator::PlaybackId>(),
        of::<sinew_stage::Sound>(),
        of::<super::setup::EmitterHandle>(),
        of::<subscription::Subscription>(),
    ]
}
