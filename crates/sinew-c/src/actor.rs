//! Actors: finding and placing them, their slots, properties and variables, and playing clips.

use std::ffi::c_char;

use glam::{DAffine3, DMat4, Quat, Vec3};
use sinew_core::{Actor, Error, LayerId, Looping, PlayOptions};

use crate::host::SinewHost;
use crate::pointers::{List, optional_text, read, read_optional, text, write};
use crate::registry::{handle_from, outside_callbacks, with_actor, with_actor_mut, with_host};
use crate::status::Result;
use crate::value::{SinewValue, read_value};

/// An actor's state after the last tick or phase.
#[repr(C)]
pub struct SinewActorInfo {
    /// Its name.
    pub name: *const c_char,
    /// Its model's handle.
    pub model: u64,
    /// From its model space to the world, with any attachment.
    pub matrix: [f64; 16],
    /// How it really moved in the last tick, in the world, in metres a second.
    pub velocity: [f32; 3],
    /// The last tick's root motion, in its own space.
    pub root_travel: [f32; 3],
    /// The last tick's root motion about Y.
    pub root_turn: f32,
    /// Whether it is to be drawn.
    pub visible: bool,
    /// Whether it has a controller that stands on something.
    pub grounded: bool,
}

/// How a clip is played. A field that is zero has its default.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SinewPlayOptions {
    /// The name of the layer to play on; the base layer by default.
    pub layer: *const c_char,
    /// The length of the crossfade, in seconds.
    pub fade: f64,
    /// The playback rate; 1 by default.
    pub speed: f64,
    /// The time in the clip to start at.
    pub time: f64,
    /// Plays once and holds the last pose, whatever the clip's own looping mode.
    pub once: bool,
    /// Starts again even if the layer is already playing this clip.
    pub restart: bool,
    /// Uses inertialization instead of a crossfade.
    pub inertial: bool,
}

unsafe fn find_layer(actor: &Actor, name: *const c_char) -> Result<LayerId> {
    Ok(optional_text(name, "layer")?.map_or_else(|| Ok(actor.base_layer()), |name| actor.layer(name))?)
}

pub(crate) unsafe fn read_play_options(
    actor: &Actor,
    given: *const SinewPlayOptions,
) -> Result<(LayerId, PlayOptions)> {
    let Some(given) = read_optional(given, "options")? else { return Ok((actor.base_layer(), PlayOptions::default())) };
    let unless_zero = |number: f64| (number != 0.0).then_some(number);
    let options = PlayOptions {
        fade: unless_zero(given.fade),
        speed: unless_zero(given.speed).map(Into::into),
        time: unless_zero(given.time),
        looping: given.once.then_some(Looping::Once),
        restart: given.restart.then_some(true),
        inertial: given.inertial.then_some(true),
        ..PlayOptions::default()
    };
    Ok((find_layer(actor, given.layer)?, options))
}

fn columns(matrix: DAffine3) -> [f64; 16] {
    DMat4::from(matrix).to_cols_array()
}

/// The handle of the actor with this name, or 0. It lasts through reloads, until the actor is removed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_find(host: *mut SinewHost, name: *const c_char) -> u64 {
    handle_from(host, |entry| {
        let (world, name) = (entry.host.world(), text(name, "name")?);
        let id = world.find(name).ok_or_else(|| Error::unknown("actor", name, world.actors().map(Actor::name)))?;
        Ok(entry.actor_handle(id))
    })
}

/// Lists the handles of all actors, oldest first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_host_actors(
    host: *mut SinewHost,
    out: *mut u64,
    capacity: usize,
    count: *mut usize,
) -> i32 {
    with_host(host, |entry| {
        List(out, capacity, count).fill(entry.host.world().actors().map(|actor| entry.actor_handle(actor.id())))
    })
}

/// Makes an actor of a model, at the origin. Returns its handle, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_spawn(host: *mut SinewHost, name: *const c_char, model: u64) -> u64 {
    handle_from(host, |entry| {
        let (name, model) = (text(name, "name")?, entry.model(model)?);
        Ok(entry.actor_handle(entry.host.world_mut().spawn(name, model)?))
    })
}

/// Removes an actor. A callback can't.
#[unsafe(no_mangle)]
pub extern "C" fn sinew_actor_remove(host: *mut SinewHost, actor: u64) -> i32 {
    outside_callbacks(host, |entry| Ok(entry.host.world_mut().remove(entry.actor(actor)?)?))
}

/// Reads an actor's name, model, matrix and movement.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_info(host: *mut SinewHost, actor: u64, out: *mut SinewActorInfo) -> i32 {
    with_actor(host, actor, |entry, actor| {
        let info = SinewActorInfo {
            name: entry.returned.text(actor.name()),
            model: entry.model_handle(actor.model()),
            matrix: columns(entry.host.world().frame(actor).0),
            velocity: actor.velocity().as_vec3().into(),
            root_travel: actor.root_delta().position.as_vec3().into(),
            root_turn: actor.root_delta().turn as f32,
            visible: entry.host.world().is_shown(actor),
            grounded: actor.controller().is_some_and(|controller| controller.is_grounded()),
        };
        write(out, info)
    })
}

/// Reads an actor's position: in the world, or relative to the node that it is attached to.
///
/// cbindgen:ptrs-as-arrays=[[out; 3]]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_position(host: *mut SinewHost, actor: u64, out: *mut f32) -> i32 {
    with_actor(host, actor, |_, actor| write(out.cast(), actor.position().as_vec3().to_array()))
}

/// Sets an actor's position.
///
/// cbindgen:ptrs-as-arrays=[[position; 3]]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_set_position(host: *mut SinewHost, actor: u64, position: *const f32) -> i32 {
    with_actor_mut(host, actor, |_, actor| {
        Ok(actor.set_position(Vec3::from_array(read(position.cast(), "position")?).as_dvec3())?)
    })
}

/// Reads an actor's rotation: in the world, or relative to the node that it is attached to.
///
/// cbindgen:ptrs-as-arrays=[[out; 4]]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_rotation(host: *mut SinewHost, actor: u64, out: *mut f32) -> i32 {
    with_actor(host, actor, |_, actor| write(out.cast(), actor.rotation().as_quat().to_array()))
}

/// Sets an actor's rotation.
///
/// cbindgen:ptrs-as-arrays=[[rotation; 4]]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_set_rotation(host: *mut SinewHost, actor: u64, rotation: *const f32) -> i32 {
    with_actor_mut(host, actor, |_, actor| {
        Ok(actor.set_rotation(Quat::from_array(read(rotation.cast(), "rotation")?).as_dquat())?)
    })
}

/// Reads how many ticks there are from one of an actor's poses to the next, as set for it or by the script's `sinew.lod`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_pose_every(host: *mut SinewHost, actor: u64, out: *mut u32) -> i32 {
    with_actor(host, actor, |_, actor| write(out, actor.pose_every() as u32))
}

/// Poses an actor on only every n-th tick, to save time. 0 leaves that to the script's `sinew.lod`. Events and root
/// motion don't change, and reading the actor's pose still gives the present one.
#[unsafe(no_mangle)]
pub extern "C" fn sinew_actor_set_pose_every(host: *mut SinewHost, actor: u64, ticks: u32) -> i32 {
    with_actor_mut(host, actor, |_, actor| Ok(actor.set_pose_every((ticks > 0).then_some(ticks as usize))?))
}

/// Reads the matrix from a node's space to the world, as for a socket.
///
/// cbindgen:ptrs-as-arrays=[[out; 16]]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_node_matrix(host: *mut SinewHost, actor: u64, node: usize, out: *mut f64) -> i32 {
    with_actor(host, actor, |entry, actor| {
        write(out.cast(), columns(entry.host.world().node_matrix(actor.id(), node)?))
    })
}

/// Finds a node's index by its name, path or humanoid role. The index holds until the model's file is reloaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_node(
    host: *mut SinewHost,
    actor: u64,
    name: *const c_char,
    out: *mut usize,
) -> i32 {
    with_actor(host, actor, |_, actor| write(out, actor.node(text(name, "name")?)?))
}

/// Reads a slot (a parameter), after smoothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_slot(host: *mut SinewHost, actor: u64, slot: *const c_char, out: *mut f64) -> i32 {
    with_actor(host, actor, |_, actor| write(out, actor.slot(text(slot, "slot")?)?))
}

/// Sets the value that a slot heads for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_set_slot(
    host: *mut SinewHost,
    actor: u64,
    slot: *const c_char,
    value: f64,
) -> i32 {
    with_actor_mut(host, actor, |_, actor| Ok(actor.set_slot(text(slot, "slot")?, Some(value))?))
}

/// Reads a property such as `"Face@Morph.smile"`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_get(
    host: *mut SinewHost,
    actor: u64,
    path: *const c_char,
    out: *mut SinewValue,
) -> i32 {
    with_actor(host, actor, |entry, actor| {
        write(out, SinewValue::of_value(&entry.returned, &actor.get(text(path, "path")?)?))
    })
}

/// Sets a property's base value, which clips blend over. Null or nil restores its default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_set(
    host: *mut SinewHost,
    actor: u64,
    path: *const c_char,
    value: *const SinewValue,
) -> i32 {
    with_actor_mut(host, actor, |_, actor| Ok(actor.set(text(path, "path")?, read_value(value)?)?))
}

/// Reads one of the actor's `vars`. One that isn't set is nil.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_var(
    host: *mut SinewHost,
    actor: u64,
    name: *const c_char,
    out: *mut SinewValue,
) -> i32 {
    with_actor(host, actor, |entry, actor| {
        write(out, SinewValue::of_value(&entry.returned, actor.var(text(name, "name")?)))
    })
}

/// Sets one of the actor's `vars`. Null or nil removes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_set_var(
    host: *mut SinewHost,
    actor: u64,
    name: *const c_char,
    value: *const SinewValue,
) -> i32 {
    with_actor_mut(host, actor, |_, actor| Ok(actor.set_var(text(name, "name")?, read_value(value)?)?))
}

/// Plays a clip or blend space. If the layer is playing it already, only a given speed applies. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_play(
    host: *mut SinewHost,
    actor: u64,
    clip: *const c_char,
    options: *const SinewPlayOptions,
) -> i32 {
    with_host(host, |entry| {
        let mut world = entry.host.world_mut();
        let (layer, options) = read_play_options(world.actor(entry.actor(actor)?)?, options)?;
        Ok(world.play(&layer, text(clip, "clip")?, &options).map(drop)?)
    })
}

/// Fades out what a layer plays, over `fade` seconds. A null `layer` is the base layer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_stop(host: *mut SinewHost, actor: u64, layer: *const c_char, fade: f64) -> i32 {
    with_host(host, |entry| {
        let mut world = entry.host.world_mut();
        let layer = find_layer(world.actor(entry.actor(actor)?)?, layer)?;
        Ok(world.stop(&layer, fade)?)
    })
}

/// Reads the state that a layer's machine is in, or null if it has no machine. A null `layer` is the base layer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_actor_state(
    host: *mut SinewHost,
    actor: u64,
    layer: *const c_char,
    out: *mut *const c_char,
) -> i32 {
    with_actor(host, actor, |entry, actor| {
        let world = entry.host.world();
        let state = world.layer(&find_layer(actor, layer)?)?.machine().and_then(|machine| machine.state());
        write(out, state.map_or(std::ptr::null(), |state| entry.returned.text(state)))
    })
}
