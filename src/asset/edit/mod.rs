//! Clip edits: pure functions from keyframes to keyframes, run once when a clip is declared.
//!
//! A declaration applies them in this order: [`bind`] or [`retarget`], [`cut`], [`close_loop`], [`mirror`],
//! [`reduce`], [`additive`]. Where an edit is a linear map of each key (`keys`), key times and interpolation survive
//! and the result is exact. The others pose the whole skeleton frame by frame and record new keys (`frames`).

mod additive;
mod bind;
mod close_loop;
mod cut;
mod feet;
mod frames;
mod humanoid;
mod keys;
mod mirror;
mod names;
mod reduce;
mod retarget;
mod symmetry;
#[cfg(test)]
mod tests;
mod thin;
mod travel;
mod vocabulary;

pub(crate) use additive::additive;
pub(crate) use bind::bind;
pub(crate) use close_loop::close_loop;
pub(crate) use cut::{cut, cut_curve, first_key};
pub(crate) use feet::travel_from_feet;
pub(crate) use frames::{Recorder, moments, twist};
pub(crate) use keys::{mapped, moves, turned};
pub(crate) use mirror::mirror;
pub(crate) use names::{mirror_name, words};
pub(crate) use reduce::{reduce, reduce_for_playback};
pub(crate) use retarget::{forward, retarget};
pub(crate) use travel::{headings, longest_moving, motion_joint};
pub(crate) use vocabulary::is_foot_name;
