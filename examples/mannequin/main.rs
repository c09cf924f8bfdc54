//! Writes `assets/mannequin.glb`: `cargo run --example mannequin [-- OUTPUT]`. Every run gives the same bytes.
//!
//! - The figure: `body` and `head` sculpt a solid round the `skeleton` out of `shapes`; `surface` and `remesh` turn it
//!   into triangles; `skin` dresses it, `weights` binds it and `face` adds features and morphs.
//! - The motion: `gait`, `gestures` and `leaps` give a `pose` for any time, and `clips` samples them.
//! - The file: `model` puts it all together through `glb`.

mod body;
mod clips;
mod face;
mod gait;
mod gestures;
mod glb;
mod head;
mod leaps;
mod materials;
mod math;
mod mesh;
mod model;
mod pose;
mod remesh;
mod shapes;
mod skeleton;
mod skin;
mod surface;
mod torch;
mod weights;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

fn main() -> ExitCode {
    let asset = || Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/mannequin.glb");
    let path = std::env::args_os().nth(1).map_or_else(asset, PathBuf::from);
    let bytes = model::mannequin();
    if let Err(error) = std::fs::write(&path, &bytes) {
        eprintln!("can't write {}: {error}", path.display());
        return ExitCode::FAILURE;
    }
    println!("wrote {} ({} bytes)", path.display(), bytes.len());
    ExitCode::SUCCESS
}
