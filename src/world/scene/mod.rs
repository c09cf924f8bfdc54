//! What to draw, as plain data with no GPU in it.
//!
//! A [`Scene`] is kept from frame to frame. `fill` clears it, writes its palettes, then adds instances, shapes, lines
//! and labels. `instance` turns a model into drawable parts, `skeleton` turns one into bones, and `bounds` follows
//! skins wherever their joints go.

mod bounds;
mod fill;
mod instance;
mod skeleton;
#[cfg(test)]
mod tests;
mod viewpoint;

use std::ops::Range;

use glam::{Affine3A, Quat, Vec3, Vec4};

pub(crate) use bounds::Bounds;
pub(crate) use instance::{Instance, PaletteRef, Part, Winding};
pub(crate) use skeleton::SkeletonStyle;
pub use viewpoint::Viewpoint;

use crate::asset::{Light, Material};

/// One frame's picture: filled by [`World::fill_scene`](crate::World::fill_scene), and drawn by a `Renderer`.
///
/// It borrows nothing from the world, so another thread can draw it during the next tick. Keep it from frame to frame:
/// it holds on to its memory, to what it has measured of each model, and to where a framing camera has settled.
#[derive(Debug, Default)]
pub struct Scene {
    /// Where the picture is taken from. Filling the scene sets the position and the target, and leaves the rest.
    pub camera: Viewpoint,
    /// Every instance's skinning matrices; see [`PaletteRef`].
    pub(crate) palettes: Vec<f32>,
    pub(crate) morph_weights: Vec<f32>,
    pub(crate) instances: Vec<Instance>,
    pub(crate) parts: Vec<Part>,
    /// The materials that some instance changed, each a copy for one part.
    changed_materials: Vec<Material>,
    /// The extent of each instance and each solid skeleton: what a camera frames and a shadow stays sharp on.
    pub(crate) subjects: Vec<Bounds>,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) lines: Vec<Line>,
    pub(crate) labels: Vec<Label>,
    label_text: String,
    pub(crate) lights: Vec<PlacedLight>,
    /// Whether filling it lays every actor's posed skeleton, or its rest pose, over the mesh.
    pub(crate) shows_skeletons: bool,
    pub(crate) shows_rest_poses: bool,
    /// What the camera framed in the last frame.
    framed: Option<Bounds>,
    models: instance::Models,
    scratch: fill::Scratch,
}

/// A built-in mesh in one colour.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub kind: ShapeKind,
    pub transform: Affine3A,
    /// Linear RGBA.
    pub color: Vec4,
    pub role: ShapeRole,
}

/// Each fills the cube from -1 to 1; a bone points along +Y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShapeKind {
    Cube,
    Sphere,
    Bone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShapeRole {
    /// Casts a shadow, and ends at the ground.
    Terrain,
    /// Casts a shadow.
    Solid,
    /// Casts none, and may be translucent.
    Marker,
    /// Shows through everything else.
    Overlay,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Line {
    pub ends: [Vec3; 2],
    /// Linear RGBA.
    pub color: Vec4,
}

#[derive(Clone, Debug)]
pub(crate) struct Label {
    text: Range<usize>,
    /// With none it is stacked in the corner.
    pub position: Option<Vec3>,
}

#[derive(Clone, Debug)]
pub(crate) struct PlacedLight {
    pub light: Light,
    pub position: Vec3,
    /// The unit vector that it shines along.
    pub direction: Vec3,
}

const BOX_COLOR: Vec4 = Vec4::new(0.27, 0.275, 0.29, 1.0);
/// How far a framed subject may sway without moving the camera, as a share of its radius.
const SLACK: f32 = 0.06;

impl Scene {
    /// Empties it for the next frame, keeping the camera and the memory.
    pub(crate) fn clear(&mut self) {
        self.palettes.clear();
        self.morph_weights.clear();
        self.instances.clear();
        self.parts.clear();
        self.changed_materials.clear();
        self.subjects.clear();
        self.shapes.clear();
        self.lines.clear();
        self.labels.clear();
        self.label_text.clear();
        self.lights.clear();
        self.models.forget_dropped();
    }

    /// The box around the actors as they are posed; empty if there are none.
    pub(crate) fn bounds(&self) -> Bounds {
        self.subjects.iter().fold(Bounds::EMPTY, |all, &subject| all.union(subject))
    }

    /// A box that holds `subject` but changes only when it must, so that a camera that frames it doesn't sway with
    /// every step. It takes the largest size seen and is pushed along by the subject. A far smaller one starts anew.
    fn steady(&mut self, subject: Bounds) -> Bounds {
        let held = self.framed.filter(|held| !subject.is_empty() && held.radius() < 2.0 * subject.radius());
        let held = held.unwrap_or(subject);
        let half = held.half_size().max(subject.half_size() + subject.radius() * SLACK);
        let centre = held.centre().max(subject.max - half).min(subject.min + half);
        self.framed = Some(Bounds { min: centre - half, max: centre + half }).filter(|steady| !steady.is_empty());
        self.framed.unwrap_or(Bounds::EMPTY)
    }

    /// A box to stand on.
    pub(crate) fn add_box(&mut self, centre: Vec3, size: Vec3, rotation: Quat) {
        let transform = Affine3A::from_scale_rotation_translation(size.abs() / 2.0, rotation, centre);
        self.shapes.push(Shape { kind: ShapeKind::Cube, transform, color: BOX_COLOR, role: ShapeRole::Terrain });
    }

    pub(crate) fn add_sphere(&mut self, centre: Vec3, radius: f32, color: Vec4) {
        let transform = Affine3A::from_scale_rotation_translation(Vec3::splat(radius.abs()), Quat::IDENTITY, centre);
        self.shapes.push(Shape { kind: ShapeKind::Sphere, transform, color, role: ShapeRole::Marker });
    }

    pub(crate) fn add_line(&mut self, from: Vec3, to: Vec3, color: Vec4) {
        self.lines.push(Line { ends: [from, to], color });
    }

    /// Text above a point of the world or, without one, under the corner's earlier labels.
    pub(crate) fn add_label(&mut self, text: &str, position: Option<Vec3>) {
        let start = self.label_text.len();
        self.label_text.push_str(text);
        self.labels.push(Label { text: start..self.label_text.len(), position });
    }

    pub(crate) fn text_of(&self, label: &Label) -> &str {
        &self.label_text[label.text.clone()]
    }
}
