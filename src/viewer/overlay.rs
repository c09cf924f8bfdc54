//! The scene of the tick on screen, with what the window adds to it: ghosts, trails and the chosen joint.

use glam::{Vec3, Vec4};
use sinew_core::world::Actor;
use sinew_stage::World;

use super::Viewer;
use super::ghost::{add_dot, add_ghosts_and_trails};

/// Linear RGBA.
const CHOSEN: Vec4 = Vec4::new(1.0, 0.1, 0.25, 1.0);
/// With more actors than this, opening the Joints panel doesn't show their skeletons.
const FEW_ACTORS: usize = 8;

/// Whether two actors stand and are posed exactly alike.
pub(super) fn same_pose(one: (&World, &Actor), other: (&World, &Actor)) -> bool {
    let (pose, other_pose) = (&one.1.pose(), &other.1.pose());
    one.0.frame(one.1).0 == other.0.frame(other.1).0
        && pose.len() == other_pose.len()
        && (0..pose.len()).all(|node| pose.get(node) == other_pose.get(node))
}

pub(super) fn node_position(world: &World, actor: &str, node: &sinew_core::asset::NodeKey) -> Option<Vec3> {
    let actor = world.actor(world.find(actor)?).ok()?;
    Some(world.node_matrix(actor.id(), node.index(actor.rig())?).ok()?.translation.as_vec3())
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
            scene.camera = self.controls.orbit.free_view(scene);
            world.fill_scene(scene, player.between(), aspect);
            self.controls.orbit.aim(scene, world, player.is_live());
            self.controls.orbit.look_along_axis(scene, player, world, aspect);
            if player.preview.is_active() {
                // The script's text, ghosts and trails are about the run.
                scene.labels.clear();
            } else {
                add_ghosts_and_trails(scene, player, world, panels.are_open);
            }
            panels.hide_meshes(scene);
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
                add_dot(scene, centre, 0.02, CHOSEN);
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

    /// Turns the camera on the actor that it follows, or else on the selected one.
    pub(super) fn recentre(&mut self) {
        let centre = self.player.shown(|world| {
            let followed = world.followed_actor().map(|actor| actor.id()).and_then(|id| world.actor(id).ok());
            followed.or(self.player.selection.actor(world)).map(|actor| world.middle_of(actor).as_vec3())
        });
        self.controls.orbit.recentre(centre.unwrap_or(Vec3::ZERO));
    }
}
