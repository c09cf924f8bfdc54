//! The model's materials. All are plain metallic-roughness, without textures.

use serde_json::{Value, json};

/// In the order of the file's materials.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Material {
    Skin,
    Shirt,
    Shorts,
    Trim,
    Hair,
    EyeWhite,
    Iris,
    Ink,
    Lips,
    Wood,
    Brass,
    Flame,
}

pub fn materials() -> Vec<Value> {
    let material = |name: &str, [r, g, b]: [f64; 3], metallic: f64, roughness: f64| {
        let surface =
            json!({ "baseColorFactor": [r, g, b, 1], "metallicFactor": metallic, "roughnessFactor": roughness });
        json!({ "name": name, "pbrMetallicRoughness": surface })
    };
    let mut flame = material("flame", [0.9, 0.3, 0.02], 0.0, 1.0);
    flame["emissiveFactor"] = json!([1.0, 0.42, 0.04]);
    vec![
        material("skin", [0.64, 0.38, 0.23], 0.0, 0.55),
        material("shirt", [0.015, 0.27, 0.33], 0.0, 0.75),
        material("shorts", [0.022, 0.028, 0.048], 0.0, 0.65),
        material("trim", [0.9, 0.27, 0.04], 0.0, 0.65),
        material("hair", [0.055, 0.026, 0.014], 0.0, 0.6),
        material("eye_white", [0.88, 0.86, 0.82], 0.0, 0.35),
        material("iris", [0.05, 0.15, 0.17], 0.0, 0.3),
        material("ink", [0.018, 0.008, 0.007], 0.0, 0.7),
        material("lips", [0.5, 0.21, 0.15], 0.0, 0.5),
        material("wood", [0.14, 0.06, 0.025], 0.0, 0.8),
        material("brass", [0.78, 0.57, 0.25], 1.0, 0.4),
        flame,
        // No mesh uses this one: it is for scripts that swap materials.
        material("gold", [1.0, 0.77, 0.34], 1.0, 0.3),
    ]
}
