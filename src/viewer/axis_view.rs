//! Front, side and top views of the selected actor. They change only the picture: the script's camera stays as it is.

use glam::{Vec2, Vec3, Vec4};
use sinew_core::pose::{heading_of, model_matrix};
use sinew_core::world::Actor;
use sinew_stage::World;
use sinew_stage::scene::{Bounds, Scene, ShapeRole, Viewpoint};

/// So long a lens that what is a metre nearer looks under 1% larger.
const FIELD_OF_VIEW: f32 = 0.02;
/// The height of the picture, in sizes of the actor.
const ROOM: f32 = 1.45;
const ZOOMS: (f32, f32) = (0.02, 50.0);
/// How far a clip can carry the body from its actor before the view goes along, in sizes of the actor.
const SLACK: f32 = 0.5;
/// How far the actor is taken to reach towards the camera, and how far the likes of its stairs may, in its sizes.
const DEPTH: f32 = 0.6;
const SURROUNDINGS: f32 = 2.5;
/// Linear RGBA.
const FINE_LINE: Vec4 = Vec4::new(1.0, 1.0, 1.0, 0.035);
const COARSE_LINE: Vec4 = Vec4::new(1.0, 1.0, 1.0, 0.13);
const GROUND_LINE: Vec4 = Vec4::new(1.0, 1.0, 1.0, 0.55);
const MAX_LINES: f32 = 200.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Direction {
    Front,
    Side,
    Top,
}

impl Direction {
    pub const ALL: [Self; 3] = [Self::Front, Self::Side, Self::Top];

    pub fn name(self) -> &'static str {
        ["Front", "Side", "Top"][self as usize]
    }

    /// The view that the key goes to from `current`, where `None` is the free camera.
    pub fn after(current: Option<Self>) -> Option<Self> {
        Self::ALL.get(current.map_or(0, |direction| direction as usize + 1)).copied()
    }
}

#[derive(Clone, Copy)]
pub(super) struct AxisView {
    pub direction: Direction,
    /// From the target to the eye. It stays as the actor turns, or the whole scene would spin.
    pub back: Vec3,
    zoom: f32,
    /// Right and up from the actor, in sizes of the actor.
    pan: Vec2,
}

/// How far a clip has carried the body from its actor, in the world.
fn travel_in_pose(world: &World, actor: &Actor) -> Vec3 {
    let (skeleton, joint) = (actor.rig().skeleton(), actor.rig().file.anatomy.motion_joint);
    if joint >= skeleton.len() || actor.ragdoll_share() > 0.0 {
        return Vec3::ZERO;
    }
    let moved = model_matrix(skeleton, actor.pose(), joint).translation - skeleton.rest_matrix(joint).translation;
    world.frame(actor).0.as_affine3a().transform_vector3(moved.into()).with_y(0.0)
}

impl AxisView {
    pub fn new(direction: Direction, world: &World, actor: &Actor) -> Self {
        let (sin, cos) = libm::sincosf(heading_of(world.frame(actor).1) as f32);
        let forward = Vec3::new(sin, 0.0, cos);
        let back = match direction {
            Direction::Front => forward,
            // The actor faces to the right of the picture.
            Direction::Side => forward.cross(Vec3::Y),
            // The slight tilt makes it face up the picture.
            Direction::Top => (Vec3::Y - forward * 0.005).normalize(),
        };
        Self { direction, back, zoom: 1.0, pan: Vec2::ZERO }
    }

    pub fn zoom(&mut self, factor: f32) {
        self.zoom = (self.zoom * factor).clamp(ZOOMS.0, ZOOMS.1);
    }

    /// Moves the view right and up, in heights of the picture.
    pub fn slide(&mut self, by: Vec2) {
        self.pan += by * ROOM * self.zoom;
    }

    pub fn recentre(&mut self) {
        (self.zoom, self.pan) = (1.0, Vec2::ZERO);
    }

    /// Aims a filled scene at an actor, whose middle is drawn at `middle`.
    pub fn apply(&self, scene: &mut Scene, world: &World, actor: &Actor, middle: Vec3, aspect: f32) {
        let (rig, scale) = (actor.rig(), world.frame(actor).0.matrix3.y_axis.length() as f32);
        let size = (rig.standing_size().1.max(2.0 * rig.standing_reach()) * scale).max(1e-3);
        let travel = travel_in_pose(world, actor);
        // `middle` is that of the joints, and a cartoon's stop at its chin.
        let body = middle + travel + Vec3::Y * (rig.standing_size().1 / 2.0 - rig.middle_height).max(0.0) * scale;
        let centre = body - travel.clamp_length_max(SLACK * size);

        let mut view = Viewpoint { position: self.back, target: Vec3::ZERO, field_of_view: FIELD_OF_VIEW };
        let (axes, height) = (view.axes(), size * ROOM * self.zoom);
        view.target = centre + axes * self.pan.extend(0.0) * size;
        // Zoomed far in, the eye would otherwise enter the body.
        let distance = (height / 2.0 / view.slope()).max(4.0 * size);
        view.field_of_view = 2.0 * libm::atanf(height / 2.0 / distance);
        view.position = view.target + self.back * distance;
        scene.camera = view;

        let depth = body.dot(self.back);
        cut_away(scene, self.back, body, size);
        if self.direction != Direction::Top {
            scene.hides_floor = true;
            let behind = view.target + self.back * (depth - size * DEPTH - view.target.dot(self.back));
            add_grid(scene, behind, axes.x_axis, Vec2::new(aspect, 1.0) * height * 0.52);
        }
    }
}

/// Removes the meshes and boxes that would hide a `body` of this size from an eye that is far along `back`.
fn cut_away(scene: &mut Scene, back: Vec3, body: Vec3, size: f32) {
    let (limit, far) = (body.dot(back) + size * DEPTH, body.dot(back) + size * SURROUNDINGS);
    let stays = |bounds: Bounds| {
        let (middle, reach) = (bounds.centre().dot(back), bounds.half_size().dot(back.abs()));
        // One mesh may hold all of a level's trees, on both sides of the actor.
        middle - reach < limit && (middle + reach < far || bounds.max.y < body.y)
    };
    scene.parts.retain(|part| stays(part.bounds));
    scene.shapes.retain(|shape| {
        let (axes, centre) = (shape.transform.matrix3, Vec3::from(shape.transform.translation));
        let reach: f32 = [axes.x_axis, axes.y_axis, axes.z_axis].iter().map(|axis| axis.dot(back.into()).abs()).sum();
        shape.role != ShapeRole::Terrain || centre.dot(back) - reach < limit
    });
}

/// Adds upright graph paper that is fixed in the world, with a bold line at y = 0. It reaches `half` from `centre`.
fn add_grid(scene: &mut Scene, centre: Vec3, right: Vec3, half: Vec2) {
    let cell = libm::exp10f(libm::log10f(half.y / 2.5).floor());
    for (along, across, reach, length) in [(right, Vec3::Y, half.x, half.y), (Vec3::Y, right, half.y, half.x)] {
        let middle = centre.dot(along);
        let first = ((middle - reach) / cell).ceil() as i64;
        for count in (first..).take((2.0 * reach / cell + 1.0).min(MAX_LINES) as usize) {
            let point = centre + along * (count as f32 * cell - middle);
            let color = match count {
                0 if along == Vec3::Y => GROUND_LINE,
                _ if count % 10 == 0 => COARSE_LINE,
                _ => FINE_LINE,
            };
            scene.add_line(point - across * length, point + across * length, color);
        }
    }
}
