//! The scene of the tick on screen, with what the window adds to it: ghosts, trails and the chosen joint.

use glam::{Affine3A, Quat, Vec3, Vec4};
use sinew_core::pose::model_matrices;
use sinew_core::world::Actor;
use sinew_stage::World;
use sinew_stage::scene::{Scene, Shape, ShapeKind, ShapeRole};

use super::Viewer;
use super::history::History;

/// Linear RGBA.
const GHOST: Vec4 = Vec4::new(1.0, 0.42, 0.08, 0.4);
const OLD_TRAIL: Vec4 = Vec4::new(1.0, 0.42, 0.08, 1.0);
const NEW_TRAIL: Vec4 = Vec4::new(0.1, 0.5, 1.0, 1.0);
const CHOSEN: Vec4 = Vec4::new(1.0, 0.1, 0.25, 1.0);
const MAX_GHOSTS: usize = 32;
/// With more actors than this, opening the Joints panel doesn't show their skeletons.
const FEW_ACTORS: usize = 8;
const TRAIL_SECONDS: f64 = 0.75;
/// As many as a person has hands, feet and head.
const TRAILS: usize = 5;
/// How many points from a joint a click may be.
const PICK_RADIUS: f32 = 40.0;

/// Whether two actors stand and are posed exactly alike.
pub(super) fn same_pose(one: (&World, &Actor), other: (&World, &Actor)) -> bool {
    let (pose, other_pose) = (&one.1.pose(), &other.1.pose());
    one.0.frame(one.1).0 == other.0.frame(other.1).0
        && pose.len() == other_pose.len()
        && (0..pose.len()).all(|node| pose.get(node) == other_pose.get(node))
}

fn node_position(world: &World, actor: &str, node: &sinew_core::asset::NodeKey) -> Option<Vec3> {
    let actor = world.actor(world.find(actor)?).ok()?;
    Some(world.node_matrix(actor.id(), node.index(actor.rig())?).ok()?.translation.as_vec3())
}

/// The joints that lie furthest from the middle and from one another at rest.
fn extremities(actor: &Actor) -> Vec<usize> {
    let (file, skeleton) = (&actor.rig().file, actor.rig().skeleton());
    let rest = |node: usize| Vec3::from(skeleton.rest_matrix(node).translation);
    let is_tip = |&node: &usize| skeleton.children(node).is_empty() && file.nodes[node].mesh.is_none();
    let middle = Vec3::Y * actor.rig().middle_height;
    let mut tips: Vec<_> = (0..skeleton.len()).filter(is_tip).map(|node| (node, rest(node).distance(middle))).collect();
    let next = || {
        let (node, _) = tips.iter().copied().filter(|tip| tip.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))?;
        tips.iter_mut().for_each(|(tip, gap)| *gap = gap.min(rest(*tip).distance(rest(node))));
        Some(node)
    };
    std::iter::from_fn(next).take(TRAILS).collect()
}

fn add_trail(scene: &mut Scene, history: &History, actor: &Actor, node: usize, ticks: (u64, u64), color: Vec4) {
    let node = actor.rig().key(node);
    let mut positions =
        history.between(ticks.0, ticks.1).filter_map(|moment| node_position(&moment.world, actor.name(), &node));
    let Some(mut last) = positions.next() else { return };
    for position in positions {
        scene.add_line(std::mem::replace(&mut last, position), position, color);
    }
}

impl Viewer<'_> {
    pub(super) fn fill_scene(&mut self) {
        let Self { player, scene, panels, .. } = self;
        let aspect = if self.viewport.is_positive() { self.viewport.aspect_ratio() } else { 1.0 };
        player.shown(|world| {
            scene.shows_skeletons =
                panels.shows_skeletons || (panels.shows_joints() && world.actor_count() <= FEW_ACTORS);
            // Until a tick takes the user's view, the picture is not from the world's camera.
            scene.culling = (!self.controls.orbit.has_moved()).then(crate::Renderer::culling);
            world.fill_scene(scene, player.between(), aspect);
            self.controls.orbit.aim(scene, world, player.is_live());
            if !panels.are_open && player.ghost.is_none() {
                return;
            }
            let Some(actor) = player.selection.actor(world) else { return };
            if panels.are_open {
                super::matching::add_trajectories(scene, world, actor);
            }
            let node = player.selection.node(actor);
            if let Some(key) = node.filter(|_| panels.are_open).map(|node| actor.rig().key(node))
                && let Some(now) = node_position(world, actor.name(), &key)
            {
                let before = player.history.between(world.tick_count().saturating_sub(1), world.tick_count()).next();
                let before = before.and_then(|moment| node_position(&moment.world, actor.name(), &key)).unwrap_or(now);
                let centre = before.lerp(now, player.between());
                let size = Vec3::splat(centre.distance(scene.camera.position) * 0.008);
                let transform = Affine3A::from_scale_rotation_translation(size, Quat::IDENTITY, centre);
                scene.shapes.push(Shape {
                    kind: ShapeKind::Sphere,
                    transform,
                    color: CHOSEN,
                    role: ShapeRole::Overlay,
                });
            }
            let ghost =
                player.ghost.as_ref().filter(|ghost| ghost.span().is_some_and(|(_, last)| world.tick_count() <= last));
            let Some((ghost, then)) = ghost.and_then(|ghost| Some((ghost, &ghost.at(world.tick_count())?.world)))
            else {
                return;
            };
            let twin = |old: &Actor| world.actor(world.find(old.name())?).ok();
            let changed =
                |old: &&Actor| old.is_visible() && !twin(old).is_some_and(|new| same_pose((then, old), (world, new)));
            for old in then.actors().filter(changed).take(MAX_GHOSTS) {
                drop(then.add_ghost(scene, old.id(), GHOST));
            }
            let length = (TRAIL_SECONDS / player.session.host.dt()) as u64;
            let ticks = (world.tick_count().saturating_sub(length), world.tick_count());
            for node in node.map_or_else(|| extremities(actor), |node| vec![node]) {
                add_trail(scene, ghost, actor, node, ticks, OLD_TRAIL);
                add_trail(scene, &player.history, actor, node, ticks, NEW_TRAIL);
            }
        });
    }

    /// Where in the window a point of the world is drawn, unless it is behind the camera.
    pub(super) fn project(&self, point: Vec3) -> Option<egui::Pos2> {
        let camera = &self.scene.camera;
        let seen = camera.axes().transpose() * (point - camera.position);
        let scale = self.viewport.height() / 2.0 / (camera.slope() * -seen.z);
        (seen.z < 0.0).then(|| self.viewport.center() + egui::vec2(seen.x, -seen.y) * scale)
    }

    pub(super) fn pick(&mut self, at: egui::Pos2) {
        let nearest = self.player.shown(|world| {
            let (mut nearest, mut matrices) = (None, Vec::new());
            let mut least = PICK_RADIUS;
            for actor in world.actors().filter(|actor| actor.is_visible()) {
                model_matrices(actor.rig().skeleton(), actor.pose(), &mut matrices);
                let frame = world.frame(actor).0.as_affine3a();
                for (node, matrix) in matrices.iter().enumerate() {
                    let position = self.project(frame.transform_point3(matrix.translation.into()));
                    if let Some(distance) =
                        position.map(|position| position.distance(at)).filter(|&distance| distance < least)
                    {
                        (nearest, least) = (Some((actor.id(), node)), distance);
                    }
                }
            }
            nearest
        });
        if let Some((actor, node)) = nearest {
            self.player.select(actor, Some(node));
            self.panels.reveal_joint();
        }
    }

    /// Turns the camera on the actor that it follows, or else on the selected one.
    pub(super) fn recentre(&mut self) {
        let centre = self.player.shown(|world| {
            let followed = world.followed_actor().map(|actor| actor.id()).and_then(|id| world.actor(id).ok());
            followed.or(self.player.selection.actor(world)).map(|actor| world.middle_of(actor).as_vec3())
        });
        self.controls.orbit.recentre(centre.unwrap_or(Vec3::ZERO));
    }
}
