//! A Godot 4 extension that animates imported characters with Sinew's Lua scripts. `docs/godot.md` is its manual.
//!
//! | Module | Job |
//! | --- | --- |
//! | `animator` | `SinewAnimator`, the node that users add |
//! | `stage` | one physics frame of a script and its characters, and the signals that follow |
//! | `figure` | a character's bones and nodes in the scene tree |
//! | `colliders`, `body` | Godot's physics space as Sinew's ground, and a `CharacterBody3D` as its controller |
//! | `floor_check` | the warning for a character with no collider under it |
//! | `input` | Godot's input events as Sinew's |
//! | `files`, `export` | reading from `res://`, and getting what scripts need into an exported game |
//! | `convert` | values, in both directions |

mod animator;
mod body;
mod colliders;
mod convert;
mod export;
mod figure;
mod files;
mod floor_check;
mod input;
mod stage;

use godot::prelude::*;

struct Extension;

// SAFETY: this is the library's only entry point, and it calls Godot only from the main thread.
#[gdextension(entry_symbol = sinew_init)]
unsafe impl ExtensionLibrary for Extension {}
