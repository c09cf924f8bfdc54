//! What to draw, as plain data with no GPU in it.
//!
//! A [`Scene`] is reused from frame to frame. `fill` clears it, writes the skinning palettes, then adds instances,
//! shapes, lines and labels. `instance` splits a model into drawable parts, `skeleton` draws a model's joints as bones,
//! `capsules` outlines hit shapes and controllers, `bounds` computes bounding boxes of skinned meshes, and `culling`
//! finds the actors that are off screen.

mod bounds;
mod capsules;
mod culling;
mod fill;
mod instance;
mod skeleton;
#[cfg(test)]
mod tests;
mod viewpoint;

use std::ops::Range;

use glam::{Affine3A, Quat, Vec2, Vec3, Vec4};

pub use bounds::Bounds;
pub use capsules::Outline;
pub use culling::Culling;
pub use instance::{Instance, Part, Winding};
pub use skeleton::SkeletonStyle;
pub use viewpoint::Viewpoint;

use sinew_core::asset::{Light, Material};

use crate::HudStyle;

/// Everything to draw in one frame: filled by [`World::fill_scene`](crate::World::fill_scene), and drawn by a renderer.
///
/// A scene borrows nothing from the world, so another thread can draw it during the next tick. Reuse it from frame to
/// frame: it keeps its allocations, its measurements of each model, and the automatic camera's framing.
#[derive(Debug, Default)]
pub struct Scene {
    /// The camera. Filling the scene sets its position and target, and its field of view if the world has set one.
    pub camera: Viewpoint,
    /// Where the camera would be if no ground were in its way. The user's orbiting starts from here.
    pub wanted_camera: Viewpoint,
    /// While the world sets the field of view, the one that the scene had before.
    own_field_of_view: Option<f32>,
    /// Every instance's skinning matrices; see [`PaletteRef`].
    pub palettes: Vec<f32>,
    /// Every instance's morph target weights; see [`Part::morph_weights`].
    pub morph_weights: Vec<f32>,
    /// The posed models: one for each visible actor that was not culled, and one for each ghost.
    pub instances: Vec<Instance>,
    /// The visible mesh primitives of all instances.
    pub parts: Vec<Part>,
    /// Copies of the materials whose factors or textures an instance has changed, one for each affected part.
    changed_materials: Vec<Material>,
    /// The world bounds of each instance and each solid skeleton. The automatic camera and the shadow map are fitted to
    /// these.
    pub subjects: Vec<Bounds>,
    /// The world bounds of each solid actor. These cast shadows, but the camera frames them only if there are no subjects.
    pub scenery: Vec<Bounds>,
    /// The instance of the actor that the camera follows, and its parts while they are left out.
    followed: Option<usize>,
    hidden_parts: Vec<Part>,
    /// The built-in meshes: boxes, debug spheres, and the bones and joints of skeletons.
    pub shapes: Vec<Shape>,
    /// The debug lines.
    pub lines: Vec<Line>,
    /// The capsules that are drawn as outlines.
    pub outlines: Vec<Outline>,
    /// The texts and bars; see [`text_of`](Self::text_of).
    pub labels: Vec<Label>,
    label_text: String,
    /// The lights that the instances' models contain.
    pub lights: Vec<PlacedLight>,
    /// Whether the plane y = 0 is left out of the picture.
    pub hides_floor: bool,
    /// Whether filling the scene draws every actor's posed skeleton over its mesh.
    pub shows_skeletons: bool,
    /// Whether filling the scene draws every actor's rest skeleton over its mesh.
    pub shows_rest_poses: bool,
    /// Whether filling the scene outlines every actor's hurtbox, hitboxes and controller.
    pub shows_capsules: bool,
    /// If set, filling the scene leaves out the actors that can't be seen, and saves the time that skinning them takes.
    /// Don't draw the scene from any other view.
    pub culling: Option<Culling>,
    /// How many actors [`culling`](Self::culling) left out.
    pub culled: usize,
    /// The box that the automatic camera framed in the last frame.
    framed: Option<Bounds>,
    models: instance::Models,
    scratch: fill::Scratch,
}

/// A built-in mesh in one colour.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Which mesh to draw.
    pub kind: ShapeKind,
    /// From the mesh's space to world space.
    pub transform: Affine3A,
    /// Linear RGBA.
    pub color: Vec4,
    /// How the shape is drawn.
    pub role: ShapeRole,
}

/// The built-in meshes. Each fills the cube from -1 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShapeKind {
    /// A cube.
    Cube,
    /// A sphere.
    Sphere,
    /// A bone of a skeleton, pointing along +Y.
    Bone,
}

/// How a [`Shape`] is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShapeRole {
    /// Part of the ground: casts a shadow, and is cut off at the ground plane.
    Terrain,
    /// An opaque object that casts a shadow.
    Solid,
    /// A debug marker: casts no shadow, and may be translucent.
    Marker,
    /// Drawn on top of everything else.
    Overlay,
}

/// A debug line segment.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// The two end points, in world space.
    pub ends: [Vec3; 2],
    /// Linear RGBA.
    pub color: Vec4,
}

/// A text or a bar, drawn over the picture.
#[derive(Clone, Debug)]
pub struct Label {
    /// What it shows.
    pub content: LabelContent,
    /// Its place, and its colours in linear RGBA.
    pub style: HudStyle,
}

/// What a [`Label`] shows. Sizes are in pixels of a picture that is 720 high.
#[derive(Clone, Debug)]
pub enum LabelContent {
    /// Text, which [`Scene::text_of`] returns.
    Text {
        /// Where the text is among the scene's.
        bytes: Range<usize>,
        /// The height of a line.
        size: f32,
    },
    /// A bar that fills from the left.
    Bar {
        /// How full it is, from 0 to 1.
        share: f32,
        /// Its width and height.
        size: Vec2,
    },
}

/// A model's light, positioned in the world.
#[derive(Clone, Debug)]
pub struct PlacedLight {
    /// The light's kind, colour and intensity.
    pub light: Light,
    /// The light's position in world space.
    pub position: Vec3,
    /// The unit vector along which the light shines, in world space.
    pub direction: Vec3,
}

const BOX_COLOR: Vec4 = Vec4::new(0.27, 0.275, 0.29, 1.0);
/// How far a framed subject may sway without moving the camera, as a share of its radius.
const FRAMING_MARGIN: f32 = 0.06;

impl Scene {
    /// Empties the scene for the next frame, keeping the camera and the allocations.
    pub fn clear(&mut self) {
        self.palettes.clear();
        self.morph_weights.clear();
        self.instances.clear();
        self.parts.clear();
        self.changed_materials.clear();
        self.subjects.clear();
        self.scenery.clear();
        self.followed = None;
        self.hidden_parts.clear();
        self.shapes.clear();
        self.lines.clear();
        self.outlines.clear();
        self.labels.clear();
        self.label_text.clear();
        self.lights.clear();
        self.culled = 0;
        self.models.forget_dropped();
    }

    fn hide_followed_actor(&mut self) {
        self.hidden_parts.extend(self.parts.extract_if(.., |part| Some(part.instance) == self.followed));
    }

    /// Puts back the followed actor, if it was left out because the ground pushed the camera into it. Call this after
    /// moving the [`camera`](Self::camera) elsewhere.
    pub fn show_followed_actor(&mut self) {
        self.parts.append(&mut self.hidden_parts);
    }

    /// The bounding box of the subjects or, if there are none, of the scenery. Empty if there is neither.
    pub fn bounds(&self) -> Bounds {
        let framed = if self.subjects.is_empty() { &self.scenery } else { &self.subjects };
        framed.iter().fold(Bounds::EMPTY, |all, &subject| all.union(subject))
    }

    /// Returns a box that contains `subject` but changes as little as possible between frames, so that the automatic
    /// camera doesn't sway with every step. The box keeps the largest size seen, and moves only when the subject pushes
    /// on it. It is reset when the subject becomes far smaller.
    fn steady(&mut self, subject: Bounds) -> Bounds {
        let held = self.framed.filter(|held| !subject.is_empty() && held.radius() < 2.0 * subject.radius());
        let held = held.unwrap_or(subject);
        let half = held.half_size().max(subject.half_size() + subject.radius() * FRAMING_MARGIN);
        let centre = held.centre().max(subject.max - half).min(subject.min + half);
        self.framed = Some(Bounds { min: centre - half, max: centre + half }).filter(|steady| !steady.is_empty());
        self.framed.unwrap_or(Bounds::EMPTY)
    }

    /// Adds a box of terrain. `size` is its full extent along each axis.
    pub fn add_box(&mut self, centre: Vec3, size: Vec3, rotation: Quat, color: Option<Vec4>) {
        let transform = Affine3A::from_scale_rotation_translation(size.abs() / 2.0, rotation, centre);
        let color = color.unwrap_or(BOX_COLOR);
        self.shapes.push(Shape { kind: ShapeKind::Cube, transform, color, role: ShapeRole::Terrain });
    }

    /// Adds a debug sphere. `color` is linear RGBA.
    pub fn add_sphere(&mut self, centre: Vec3, radius: f32, color: Vec4) {
        let transform = Affine3A::from_scale_rotation_translation(Vec3::splat(radius.abs()), Quat::IDENTITY, centre);
        self.shapes.push(Shape { kind: ShapeKind::Sphere, transform, color, role: ShapeRole::Marker });
    }

    /// Adds a debug line. `color` is linear RGBA.
    pub fn add_line(&mut self, from: Vec3, to: Vec3, color: Vec4) {
        self.lines.push(Line { ends: [from, to], color });
    }

    /// Adds text whose lines are `size` high. The style's colours are linear RGBA.
    pub fn add_text(&mut self, text: &str, size: f32, style: HudStyle) {
        let start = self.label_text.len();
        self.label_text.push_str(text);
        self.labels.push(Label { content: LabelContent::Text { bytes: start..self.label_text.len(), size }, style });
    }

    /// Adds a bar. The style's colours are linear RGBA.
    pub fn add_bar(&mut self, share: f32, size: Vec2, style: HudStyle) {
        let share = if share > 0.0 { share.min(1.0) } else { 0.0 };
        self.labels.push(Label { content: LabelContent::Bar { share, size }, style });
    }

    /// The text of one of this scene's labels. A bar has none.
    pub fn text_of(&self, label: &Label) -> &str {
        if let LabelContent::Text { bytes, .. } = &label.content { &self.label_text[bytes.clone()] } else { "" }
    }
}
