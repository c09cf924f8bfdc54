//! The benchmarks' character, as the bytes of a GLB: 67 joints in a human hierarchy and a token skinned mesh.
//!
//! Its clips have the shape of an exported game cycle. Every joint has translation, rotation and scale keys at
//! 30 Hz, but only 23 rotations and 4 translations move. The optional long clip, like motion capture, turns every joint.

#[path = "../../examples/mannequin/glb.rs"]
mod glb;

use glam::{Quat, Vec3, vec3};
use glb::{Glb, Track};
use serde_json::json;

const JOINTS: usize = 67;
const KEYS_PER_SECOND: f32 = 30.0;

/// A model with the loops `walk` (4/3 s) and `run` (2/3 s) and, given its length in seconds, the clip `mocap`.
pub fn crowd_model(mocap_seconds: Option<f32>) -> Vec<u8> {
    let joints = joints();
    assert_eq!(joints.len(), JOINTS);
    let mut glb = Glb::new("Sinew's benchmarks");
    let skin = glb.skeleton(&Vec::from_iter(joints.iter().map(|joint| (&*joint.name, joint.parent, joint.position))));

    // One small triangle on each joint, so that the whole palette is needed.
    let corners = [Vec3::ZERO, Vec3::X * 0.03, Vec3::Y * 0.03];
    let positions = Vec::from_iter(joints.iter().flat_map(|joint| corners.map(|corner| joint.position + corner)));
    let bound = Vec::from_iter((0..JOINTS as u8).flat_map(|joint| [[joint, 0, 0, 0]; 3]));
    let mut primitive = glb.primitive(&positions, &[Vec3::Z; 3 * JOINTS], &Vec::from_iter(0..3 * JOINTS as u16));
    glb.bind(&mut primitive, &bound, &[[255, 0, 0, 0]; 3 * JOINTS]);
    let mesh = glb.push::<gltf::json::Mesh>(json!({ "primitives": [primitive] }));
    glb.node(None, json!({ "name": "Body", "mesh": mesh, "skin": skin }));

    glb.animation("walk", &tracks(&joints, 40, Motion::Cycle { vigour: 1.0 }));
    glb.animation("run", &tracks(&joints, 20, Motion::Cycle { vigour: 1.7 }));
    if let Some(seconds) = mocap_seconds {
        let frames = (seconds * KEYS_PER_SECOND).round().max(1.0) as usize;
        glb.animation("mocap", &tracks(&joints, frames, Motion::Captured));
    }
    glb.finish()
}

struct Joint {
    name: String,
    parent: Option<usize>,
    /// In model space.
    position: Vec3,
    /// How far it turns in a walk, in radians, and how far it shifts, in metres.
    swing: f32,
    shift: f32,
}

fn joints() -> Vec<Joint> {
    let mut joints: Vec<Joint> = Vec::new();
    let mut add = |name: &str, parent: Option<usize>, offset: Vec3, swing: f32, shift: f32| {
        let position = offset + parent.map_or(Vec3::ZERO, |parent| joints[parent].position);
        joints.push(Joint { name: name.into(), parent, position, swing, shift });
        Some(joints.len() - 1)
    };
    let root = add("root", None, Vec3::ZERO, 0.02, 0.0);
    let hips = add("hips", root, Vec3::Y * 0.98, 0.08, 0.02);
    let mut chest = add("pelvis", hips, Vec3::Y * 0.01, 0.03, 0.0);
    for (name, shift) in [("spine_1", 0.002), ("spine_2", 0.0), ("spine_3", 0.0), ("chest", 0.0)] {
        chest = add(name, chest, Vec3::Y * 0.1, 0.04, shift);
    }
    let neck = add("neck", chest, Vec3::Y * 0.11, 0.04, 0.0);
    let head = add("head", neck, Vec3::Y * 0.1, 0.05, 0.0);
    add("head_end", head, Vec3::Y * 0.2, 0.0, 0.0);
    add("back_socket", chest, Vec3::Z * -0.12, 0.0, 0.0);
    for (side, sign) in [("l", 1.0), ("r", -1.0)] {
        let mut limb = |name: &str, parent, [x, y, z]: [f32; 3], swing, shift| {
            add(&format!("{name}_{side}"), parent, vec3(x * sign, y, z), swing, shift)
        };
        let clavicle = limb("clavicle", chest, [0.03, 0.06, 0.0], 0.05, 0.0);
        let upper_arm = limb("upper_arm", clavicle, [0.15, 0.0, 0.0], 0.35, 0.0);
        let forearm = limb("forearm", upper_arm, [0.05, -0.29, 0.0], 0.3, 0.0);
        let hand = limb("hand", forearm, [0.02, -0.26, 0.0], 0.1, 0.0);
        for (digit, z) in [("thumb", 0.02), ("index", 0.01), ("middle", 0.0), ("ring", -0.01), ("little", -0.02)] {
            (1..=4).fold(hand, |parent, bone| limb(&format!("{digit}_{bone}"), parent, [0.0, -0.04, z], 0.0, 0.0));
        }
        let thigh = limb("thigh", hips, [0.09, -0.04, 0.0], 0.45, 0.003);
        let shin = limb("shin", thigh, [0.0, -0.43, 0.0], 0.5, 0.0);
        let foot = limb("foot", shin, [0.0, -0.43, 0.0], 0.25, 0.0);
        limb("toe", foot, [0.0, -0.06, 0.13], 0.0, 0.0);
    }

    joints
}

#[derive(Clone, Copy, PartialEq)]
enum Motion {
    Cycle { vigour: f32 },
    Captured,
}

impl Motion {
    /// A smooth signal of about unit size on each axis, different for each `seed`.
    fn signal(self, seed: usize, frame: usize, frames: usize) -> Vec3 {
        // Each wave is a rate (per loop, or per second) and a strength.
        let (at, waves) = match self {
            Motion::Cycle { vigour } => {
                ((frame % frames) as f64 / frames as f64, [(1.0, 0.8 * vigour), (2.0, 0.25 * vigour), (3.0, 0.05)])
            }
            Motion::Captured => (frame as f64 / f64::from(KEYS_PER_SECOND), [(0.173, 0.7), (0.937, 0.4), (4.71, 0.02)]),
        };
        let axis = |axis: usize| -> f32 {
            let phase = |rate: f64| rate * (at + 0.618_034 * (3 * seed + axis) as f64);
            waves.iter().map(|&(rate, strength)| strength * libm::sin(phase(rate) * std::f64::consts::TAU) as f32).sum()
        };
        vec3(axis(0), 0.3 * axis(1), 0.2 * axis(2))
    }
}

fn tracks(joints: &[Joint], frames: usize, motion: Motion) -> Vec<Track> {
    let times = Vec::from_iter((0..=frames).map(|frame| frame as f32 / KEYS_PER_SECOND));
    let mut tracks = Vec::new();
    for (node, joint) in joints.iter().enumerate() {
        let offset = joint.position - joint.parent.map_or(Vec3::ZERO, |parent| joints[parent].position);
        let swing = if motion == Motion::Captured { joint.swing.max(0.15) } else { joint.swing };
        // Still joints hold a bend of their own, as curled fingers do, so that they are not all at rest.
        let held = Motion::Captured.signal(node, frames, frames) * 0.1;
        let signals = || (0..=frames).map(|frame| motion.signal(node, frame, frames));
        let turn = |signal: Vec3| Quat::from_vec4(((held + signal * swing) / 2.0).extend(1.0).normalize());
        let mut add = |path, values| tracks.push(Track { node, path, times: times.clone(), values });
        add("translation", signals().flat_map(|signal| (offset + signal * joint.shift).to_array()).collect());
        add("rotation", signals().flat_map(|signal| turn(signal).to_array()).collect());
        add("scale", vec![1.0; 3 * times.len()]);
    }
    tracks
}
