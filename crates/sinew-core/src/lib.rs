//! Sinew's animation, as plain data and pure Rust. It knows nothing of file formats, scripts, input or cameras.
//!
//! Each module uses only those above it:
//!
//! | Module | Job |
//! | --- | --- |
//! | [`pose`] | skeletons, poses and keyframes, and the SIMD kernels that sample, blend and skin them |
//! | [`asset`] | what a model holds; rig analysis, retargeting and other clip edits; declarations |
//! | [`animator`] | decides what one actor plays, and writes that down as a plan. It does no pose maths |
//! | [`world`] | [`AnimationWorld`]: actors, modifiers, and the phases of a tick, which run the plans |
//! | [`saved`] | the format of saved games, which the types above write themselves in |
//!
//! This makes a model of two joints in memory, gives it a clip, and plays that for half a second:
//!
//! ```
//! use std::sync::Arc;
//!
//! use sinew_core::asset::{ModelFile, Rig};
//! use sinew_core::glam::{Quat, Vec3};
//! use sinew_core::pose::Skeleton;
//! use sinew_core::*;
//!
//! let elbow = Transform { translation: Vec3::Y, ..Transform::IDENTITY };
//! let skeleton = Skeleton::new([("arm".into(), None, Transform::IDENTITY), ("elbow".into(), Some(0), elbow)]);
//! let rig = Rig::new(Arc::new(ModelFile::of_skeleton("arm", skeleton)), RotationMode::default());
//!
//! let mut world = AnimationWorld::default();
//! let model = world.add_model(Model::new(Arc::new(rig), ModelOptions::default())?);
//! let keys = [(0.0, Quat::IDENTITY), (1.0, Quat::from_rotation_z(2.0))];
//! let swing = Track::new("arm@Transform.rotation", TrackInterpolation::Linear, keys);
//! world.declare_clip(model, "swing", ClipOptions::default().tracks([swing]))?;
//!
//! let actor = world.spawn("robot", model)?;
//! let base = world.actor(actor)?.base_layer();
//! world.play(&base, "swing", &PlayOptions::default())?;
//! world.step(0.5, &FlatGround);
//!
//! let elbow = world.node_matrix(actor, world.actor(actor)?.node("elbow")?)?.translation;
//! assert!((elbow.x + 1f64.sin()).abs() < 1e-4);
//! # Ok::<(), Error>(())
//! ```
//!
//! Units are seconds, metres and radians. Y is up, and a character faces +Z. Options are builders that start from
//! `default()`. The `sinew` crate adds model files, scripts and drawing, and is where most programs start.

#![cfg_attr(test, allow(clippy::disallowed_methods, reason = "tests compare within a tolerance"))]

pub mod animator;
pub mod asset;
pub mod error;
pub mod exact;
#[cfg(test)]
mod fixtures;
pub mod lock;
mod options;
pub mod pose;
pub mod saved;
pub mod tally;
pub mod text;
pub mod world;

pub use animator::{
    ActorId, Amount, Crossing, Ease, EndReason, Event, EventKind, FiredEvent, LayerId, Mask, PlayOptions, PlaybackId,
    PlaybackStatus, RootMotion, WarpOptions, Warps,
};
pub use animator::{
    CallbackId, Cause, Comparison, Condition, Machine, MachineSpec, State, StateChange, StateGraph, Transition,
};
pub use asset::{
    Additive, BlendBy, BlendChild, BlendOptions, Clip, ClipEvent, ClipOptions, ClipRootMotion, ClipSource, Footfall,
    Looping, Mirror, Model, ModelOptions, SlotBinding, SlotOptions, Space, Track, TrackInterpolation, Travel, Value,
};
pub use asset::{Capsule, LimitOptions, NodeCapsule};
pub use asset::{Database, DatabaseEntry, DatabaseOptions, FeatureWeights};
pub use error::{Error, ErrorKind, Result};
pub use glam;
pub use pose::{Bend, Effector, JointLimit, RotationMode, Transform, wrap_angle};
#[doc(hidden)]
pub use serde;
pub use world::{
    Actor, AimOptions, Animatable, AnimatableField, AnimationWorld, Collider, ConstraintOptions, Contribution,
    Controller, ControllerOptions, FeetOptions, FlatGround, Ground, Hit, IkOptions, ModelId, ModifierId, NodePath,
    SavedActor, SpringOptions, StrideOptions, SupportId, Target,
};
pub use world::{BodyOptions, Ragdoll, RagdollOptions};
pub use world::{Callbacks, MachineOwner};
pub use world::{CapsuleOptions, Hitbox, HitboxId, HitboxOptions, Hurtbox, HurtboxOptions};
pub use world::{CharacterMove, CharacterMoved, ClipHandle, Jobs, NodeHandle, PropertyHandle, SlotHandle};
pub use world::{Lod, ReachOptions, ReachTarget};
