//! An earlier run, drawn over the present one, and the trails of joints.

use glam::{Affine3A, Quat, Vec3, Vec4};
use sinew_core::asset::NodeKey;
use sinew_core::world::Actor;
use sinew_stage::World;
use sinew_stage::scene::{Scene, Shape, ShapeKind, ShapeRole};

use super::history::History;
use super::overlay::{node_position, same_pose};
use super::player::Player;

/// Linear RGBA.
const GHOST: Vec4 = Vec4::new(1.0, 0.42, 0.08, 0.4);
const OLD_TRAIL: Vec4 = Vec4::new(1.0, 0.42, 0.08, 1.0);
pub(super) const NEW_TRAIL: Vec4 = Vec4::new(0.1, 0.5, 1.0, 1.0);
pub(super) const TRAIL_AHEAD: Vec4 = Vec4::new(0.62, 0.78, 0.9, 1.0);
pub(super) const FAULT: Vec4 = Vec4::new(1.0, 0.75, 0.0, 1.0);
const MAX_GHOSTS: usize = 32;
const TRAIL_SECONDS: f64 = 0.75;
/// At a high tick rate a trail leaves ticks out, to have no more points than this.
const MAX_TRAIL_POINTS: usize = 100;
/// As many as a person has hands, feet and head.
const TRAILS: usize = 5;

/// A run that a replay has replaced.
pub(super) struct Ghost {
    pub history: History,
    /// Whether it stays through further replays and restarts.
    pub is_pinned: bool,
}

impl Player<'_> {
    pub(super) fn toggle_pin(&mut self) {
        match &mut self.ghost {
            Some(ghost) => ghost.is_pinned ^= true,
            None => self.log.tell("there is no ghost to pin; a save leaves one while replay on save (F9) is on"),
        }
    }

    pub(super) fn drop_unpinned_ghost(&mut self) {
        self.ghost.take_if(|ghost| !ghost.is_pinned);
    }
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

/// Adds a ball that shows through meshes. `size` is its radius as a share of half the picture's height.
pub(super) fn add_dot(scene: &mut Scene, centre: Vec3, size: f32, color: Vec4) {
    let size = Vec3::splat(centre.distance(scene.camera.position) * scene.camera.slope() * size);
    let transform = Affine3A::from_scale_rotation_translation(size, Quat::IDENTITY, centre);
    scene.shapes.push(Shape { kind: ShapeKind::Sphere, transform, color, role: ShapeRole::Overlay });
}

/// The path of one joint.
struct Trail<'a> {
    actor: &'a str,
    node: NodeKey,
    /// Whether each tick gets a dot, whose spacing shows the joint's speed.
    has_dots: bool,
}

impl Trail<'_> {
    fn add(&self, scene: &mut Scene, history: &History, (from, to): (u64, u64), color: Vec4) {
        let (moments, mut last) = (history.between(from, to), None);
        let step = moments.len().div_ceil(MAX_TRAIL_POINTS).max(1);
        for position in moments.rev().step_by(step).filter_map(|it| node_position(&it.world, self.actor, &self.node)) {
            if let Some(last) = last.replace(position) {
                scene.add_line(last, position, color);
            }
            if self.has_dots {
                add_dot(scene, position, 0.009, color);
            }
        }
    }
}

/// Adds the ghost of each actor that differs, and the trails of the selected joint or else of a ghost's extremities.
pub(super) fn add_ghosts_and_trails(scene: &mut Scene, player: &Player<'_>, world: &World, panels_are_open: bool) {
    let tick = world.tick_count();
    let ghost = player.ghost.as_ref().map(|ghost| &ghost.history);
    let ghost = ghost.filter(|ghost| ghost.span().is_some_and(|(first, last)| (first..=last).contains(&tick)));
    if let Some(then) = ghost.and_then(|ghost| ghost.at(tick)).map(|moment| &moment.world) {
        let twin = |old: &Actor| world.actor(world.find(old.name())?).ok();
        let changed =
            |old: &&Actor| then.is_shown(old) && !twin(old).is_some_and(|new| same_pose((then, old), (world, new)));
        for old in then.actors().filter(changed).take(MAX_GHOSTS) {
            drop(then.add_ghost(scene, old.id(), GHOST));
        }
    }
    let Some(actor) = player.selection.actor(world).filter(|_| panels_are_open || ghost.is_some()) else { return };
    let chosen = player.selection.node(actor);
    let nodes = if chosen.is_none() && ghost.is_some() { extremities(actor) } else { Vec::from_iter(chosen) };
    let length = (TRAIL_SECONDS / player.session.host.dt()) as u64;
    for node in nodes {
        let trail = Trail { actor: actor.name(), node: actor.rig().key(node), has_dots: chosen.is_some() };
        if let Some(ghost) = ghost {
            trail.add(scene, ghost, (tick.saturating_sub(length), tick), OLD_TRAIL);
        }
        if chosen.is_some() && player.cursor.is_some() {
            trail.add(scene, &player.history, (tick, tick + length), TRAIL_AHEAD);
        }
        trail.add(scene, &player.history, (tick.saturating_sub(length), tick), NEW_TRAIL);
    }
    if panels_are_open && player.is_stopped() {
        let nodes = player.lanes.activity.faults.nodes_at(tick);
        for position in nodes.filter_map(|node| world.node_position(actor.id(), node).ok()) {
            add_dot(scene, position.as_vec3(), 0.018, FAULT);
        }
    }
}
