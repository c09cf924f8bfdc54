//! Finds the joint under the pointer, to name it or to select it.

use egui::Pos2;
use sinew_core::animator::ActorId;
use sinew_core::pose::model_matrices;
use sinew_core::world::Actor;
use sinew_stage::World;

use super::Viewer;

/// How many points from a joint a click may be, and the pointer for the joint to be named.
const CLICK_RADIUS: f32 = 40.0;
const HOVER_RADIUS: f32 = 20.0;
/// A node that deforms no mesh, such as an IK control, counts as this many points further away. Rigs often put those
/// exactly on a bone.
const HELPER_PENALTY: f32 = 3.0;
/// In a crowd, only this many actors are searched: those that stand nearest to the pointer on screen.
const MAX_ACTORS: usize = 16;

/// The joint under the pointer.
pub(super) struct HoveredJoint {
    pub position: Pos2,
    pub name: String,
    /// Its humanoid role and, unless it is the selected actor's, whose it is.
    pub note: String,
}

impl Viewer<'_> {
    fn nearest_joint(&self, world: &World, at: Pos2, radius: f32) -> Option<(ActorId, usize, Pos2)> {
        let mut actors: Vec<&Actor> = world.actors().filter(|actor| world.is_shown(actor)).collect();
        if actors.len() > MAX_ACTORS {
            let gap = |actor: &Actor| self.project(world.middle_of(actor).as_vec3()).map(|seen| seen.distance(at));
            actors.sort_by_cached_key(|actor| gap(actor).map_or(u32::MAX, |gap| gap as u32));
            actors.truncate(MAX_ACTORS);
        }
        let (mut nearest, mut least, mut matrices) = (None, radius, Vec::new());
        for actor in actors {
            let (rig, frame) = (actor.rig(), world.frame(actor).0.as_affine3a());
            let mut is_bone = vec![false; rig.skeleton().len()];
            rig.skin_extremes().iter().for_each(|skin| is_bone[skin.node] = true);
            model_matrices(rig.skeleton(), actor.pose(), &mut matrices);
            for (node, matrix) in matrices.iter().enumerate() {
                let Some(seen) = self.project(frame.transform_point3(matrix.translation.into())) else { continue };
                let distance = seen.distance(at) + if is_bone[node] { 0.0 } else { HELPER_PENALTY };
                if distance < least {
                    (nearest, least) = (Some((actor.id(), node, seen)), distance);
                }
            }
        }
        nearest
    }

    pub(super) fn pick(&mut self, at: Pos2) {
        if let Some((actor, node, _)) = self.player.shown(|world| self.nearest_joint(world, at, CLICK_RADIUS)) {
            self.player.select(actor, Some(node));
            self.panels.reveal_joint();
        }
    }

    pub(super) fn hovered_joint(&self, context: &egui::Context) -> Option<HoveredJoint> {
        let is_on_scene = |at: &Pos2| {
            self.viewport.contains(*at) && context.layer_id_at(*at).is_none_or(|it| it.order == egui::Order::Background)
        };
        let at = self.controls.resting_pointer().filter(|_| self.panels.are_open).filter(is_on_scene)?;
        self.player.shown(|world| {
            let (id, node, position) = self.nearest_joint(world, at, HOVER_RADIUS)?;
            let actor = world.actor(id).ok()?;
            let name = actor.rig().skeleton().name(node);
            let role = actor.rig().file.anatomy.roles.iter().find(|(role, own)| *own == node && role != name);
            let is_selected = self.player.selection.actor(world).is_some_and(|selected| selected.id() == id);
            let notes = [role.map(|(role, _)| role.clone()), (!is_selected).then(|| format!("of {}", actor.name()))];
            let note = Vec::from_iter(notes.into_iter().flatten()).join(" ");
            Some(HoveredJoint { position, name: name.to_owned(), note })
        })
    }
}
